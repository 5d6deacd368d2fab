//! How a session loses no work: what it keeps before a change, going back to that, and what closing would lose.

use super::Session;
use crate::interactive::clock::TracingClock;
use crate::interactive::undo::{Direction, KeptMean, LONG, State};
use crate::settings::Look;
use anyhow::Result;
use std::time::Duration;

/// A change that follows this much tracing starts a gesture of its own, even with the button still down.
const PAUSE_IN_GESTURE: Duration = Duration::from_secs(2);

pub struct UnsavedWork {
    pub tracing: Duration,
    /// The undos or redos that bring it back.
    pub way: Vec<Direction>,
}

impl Session {
    pub fn end_gesture(&mut self) {
        self.is_in_gesture = false;
    }

    /// Goes back to the picture before the last gesture, or forward again. Returns whether there is one.
    pub fn travel(&mut self, direction: Direction) -> Result<bool> {
        let Some(state) = self.undo.next(direction) else { return Ok(false) };
        let mut settings = self.settings().clone();
        // Opening another scene sets the look anew. Otherwise it is no part of what is undone.
        if state.integral.scene.provenance() != settings.integral.scene.provenance() {
            settings.look = Look { denoise: settings.look.denoise, ..state.look };
        }
        settings.integral = state.integral.clone();

        let present = self.present_state()?;
        if let Err(error) = self.with_room(|renderer| renderer.apply(&settings)) {
            return self.undo.discard(present).and(Err(error));
        }
        (self.draft, self.is_in_gesture) = (None, false);
        let restored = self.start_anew().and_then(|()| self.restore_mean(direction));
        self.reprojection.forget();
        if let Err(error) = restored {
            // Both pictures stay within reach.
            self.undo.push(present, &settings.integral);
            return Err(error);
        }
        self.undo.step(direction, present).map(|()| true)
    }

    fn restore_mean(&mut self, direction: Direction) -> Result<()> {
        let Some(mean) = self.undo.next(direction).and_then(|state| state.mean.as_ref()) else { return Ok(()) };
        self.renderer.restore(&self.undo.commands, &mean.snapshot, mean.noise.clone())?;
        self.clock = mean.clock;
        self.renderer.set_time_traced(self.clock.traced);
        self.paused_at = self.paused_at.map(|_| mean.snapshot.progress().frames.max(1));
        self.history.restart(self.renderer.mean().image_size(), mean.past_frames.clone())
    }

    /// Makes a change and restarts, keeping what was there before if this begins a gesture.
    pub(super) fn undoably(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let begins_gesture = !self.is_in_gesture || self.clock.traced > PAUSE_IN_GESTURE;
        let before = (begins_gesture && !self.is_broken).then(|| self.present_state()).transpose()?;
        let changed = change(self);
        match before {
            Some(before) if changed.is_ok() => self.undo.push(before, &self.renderer.settings().integral),
            Some(before) => self.undo.discard(before)?,
            None => {}
        }
        changed?;
        self.is_in_gesture = true;
        self.start_anew()
    }

    /// An error if it has a long mean, and there is no memory to keep that in.
    fn present_state(&mut self) -> Result<State> {
        let mut mean = None;
        if self.has_own_samples() {
            let snapshot = self.undo.snapshot(&self.renderer);
            match snapshot.or_else(|_| self.free_caches().and_then(|()| self.undo.snapshot(&self.renderer))) {
                Ok(snapshot) => {
                    let (noise, past_frames) = (self.renderer.noise_readings().to_vec(), self.past_frames().to_vec());
                    mean = Some(KeptMean { snapshot, noise, past_frames, clock: self.clock.stopped() });
                }
                Err(error) if self.clock.unsaved > LONG => {
                    return Err(error.context("this change could not be undone, so save the picture first"));
                }
                Err(_) => {}
            }
        }
        Ok(State { integral: self.settings().integral.clone(), look: self.settings().look, mean })
    }

    /// The mean that closing would lose: the present one or, if that is young and has never been saved, the
    /// long one that a slip of the hand may just have replaced.
    pub fn unsaved_work(&self) -> Option<UnsavedWork> {
        let TracingClock { traced, unsaved, .. } = self.clock;
        let is_wanted = !self.is_broken && (traced > LONG || unsaved < traced);
        let work = match is_wanted {
            true => UnsavedWork { tracing: unsaved, way: Vec::new() },
            false => {
                let (clock, direction, steps) = self.undo.nearest_long()?;
                UnsavedWork { tracing: clock.unsaved, way: vec![direction; steps] }
            }
        };
        Some(work).filter(|work| work.tracing > LONG)
    }

    pub fn mark_saved(&mut self) {
        self.clock.unsaved = Duration::ZERO;
    }
}
