//! The pictures that changes have replaced, the most valuable of them with their means.

use super::clock::TracingClock;
use crate::gpu::{Commands, Gpu};
use crate::render::{NoiseReading, Progress, Renderer, Snapshot};
use crate::settings::{Integral, Look};
use anyhow::Result;
use std::sync::Arc;
use std::time::Duration;

const MOST_STATES: usize = 64;
const MOST_MEANS: usize = 4;
/// A mean that has taken this long is one to take care of.
pub const LONG: Duration = Duration::from_secs(30);

/// A picture to go back to.
pub struct State {
    pub integral: Integral,
    pub look: Look,
    /// Without one, it is traced anew.
    pub mean: Option<KeptMean>,
}

pub struct KeptMean {
    pub snapshot: Snapshot,
    pub noise: Vec<NoiseReading>,
    pub past_frames: Vec<Progress>,
    pub clock: TracingClock,
}

impl State {
    fn traced(&self) -> Option<Duration> {
        self.mean.as_ref().map(|mean| mean.clock.traced)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

pub struct UndoStacks {
    /// For every copy to and from a snapshot. Each waits for the one before, so only the latest snapshot,
    /// which [`trim`] spares, can be in use.
    pub commands: Commands,
    /// The next to come back is the last.
    earlier: Vec<State>,
    later: Vec<State>,
}

impl UndoStacks {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self { commands: Commands::new(gpu, "undo")?, earlier: Vec::new(), later: Vec::new() })
    }

    /// Starts a copy of the renderer's mean, into the host's memory.
    pub fn snapshot(&self, renderer: &Renderer) -> Result<Snapshot> {
        let mut snapshot = Snapshot::on_host(renderer.gpu(), renderer.mean().image_size())?;
        snapshot.take(&self.commands, renderer.mean())?;
        Ok(snapshot)
    }

    /// Takes the state that a change has just replaced with `now`.
    pub fn push(&mut self, state: State, now: &Integral) {
        // What was undone is usually forgotten at the next change, but a long mean is not.
        self.earlier.extend(self.later.drain(..).filter(|undone| undone.traced() >= Some(LONG)));
        // Each state holds its model in memory, so those of a model that is left go unless they have a mean.
        if state.integral.scene.provenance() != now.scene.provenance() {
            self.earlier.retain(|older| older.mean.is_some());
        }
        self.earlier.push(state);
        trim(&mut self.earlier);
    }

    /// Lets go of a state that was made for a change which then failed.
    pub fn discard(&self, state: State) -> Result<()> {
        let waited = self.commands.wait();
        drop(state);
        waited
    }

    pub fn forget_means(&mut self) -> Result<()> {
        self.commands.wait()?;
        self.earlier.iter_mut().chain(&mut self.later).for_each(|state| state.mean = None);
        Ok(())
    }

    pub fn next(&self, direction: Direction) -> Option<&State> {
        match direction {
            Direction::Undo => self.earlier.last(),
            Direction::Redo => self.later.last(),
        }
    }

    /// The nearest long mean: its clock, and the way and the number of steps to it.
    pub fn nearest_long(&self) -> Option<(TracingClock, Direction, usize)> {
        let nearest = |(states, direction): (&Vec<State>, Direction)| {
            let (steps, state) = (1..).zip(states.iter().rev()).find(|(_, state)| state.traced() >= Some(LONG))?;
            Some((state.mean.as_ref()?.clock, direction, steps))
        };
        let ways = [(&self.earlier, Direction::Undo), (&self.later, Direction::Redo)];
        ways.into_iter().filter_map(nearest).min_by_key(|&(.., steps)| steps)
    }

    /// The next state in this direction has come back, in place of `left`.
    pub fn step(&mut self, direction: Direction, left: State) -> Result<()> {
        let (from, to) = match direction {
            Direction::Undo => (&mut self.earlier, &mut self.later),
            Direction::Redo => (&mut self.later, &mut self.earlier),
        };
        to.push(left);
        self.commands.wait()?;
        from.pop();
        trim(to);
        Ok(())
    }
}

/// Drops the shortest means, but never the latest one or the latest long one.
fn trim(states: &mut Vec<State>) {
    while states.iter().filter(|state| state.mean.is_some()).count() > MOST_MEANS {
        let latest = states.iter().rposition(|state| state.mean.is_some());
        let latest_long = states.iter().rposition(|state| state.traced() >= Some(LONG));
        let may_go = |index: &usize| states[*index].mean.is_some() && ![latest, latest_long].contains(&Some(*index));
        let Some(shortest) = (0..states.len()).filter(may_go).min_by_key(|&index| states[index].traced()) else {
            break;
        };
        states[shortest].mean = None;
    }
    if states.len() > MOST_STATES
        && let Some(oldest) = states.iter().position(|state| state.mean.is_none())
    {
        states.remove(oldest);
    }
}
