//! A renderer that somebody is watching: one frame a submit, paced for a screen.

mod undoing;

use super::clock::TracingClock;
use super::denoise_turns::DenoiseTurns;
use super::history::History;
use super::magnifier::{Magnified, Magnifier};
use super::picking::{self, Pick};
use super::reprojection::Reprojection;
use super::undo::UndoStacks;
use crate::frame_parts::Outcome;
use crate::render::{Pixels, Prepared, Progress, Quota, Renderer, StandIn, Window};
use crate::settings::{Integral, Schedule, Settings, Spp, View};
use anyhow::Result;
use glam::DVec2;

pub use undoing::UnsavedWork;

/// The most that a draft is shrunk by, each way.
const COARSEST_DRAFT: u32 = 32;

pub struct Session {
    // First, because dropping it waits for the work that uses the rest.
    renderer: Renderer,
    history: History,
    magnifier: Magnifier,
    reprojection: Reprojection,
    wants_reprojection: bool,
    /// Counts the drafts that have been blended, each of which has a seed of its own.
    drafts_blended: u32,
    denoise_turns: DenoiseTurns,
    /// As last told to [`Self::set_moving`].
    is_moving: bool,
    /// For the next frame: see [`Self::hold_until_denoised`].
    is_held: bool,
    undo: UndoStacks,
    clock: TracingClock,
    /// Set from a change until [`Self::end_gesture`]. One undo takes back all the changes of a gesture.
    is_in_gesture: bool,
    /// While the lab has broken the frame, nothing is kept to go back to.
    is_broken: bool,
    /// While set, the picture is this many times smaller each way, and its frames are as short as need be.
    draft: Option<u32>,
    /// While paused, the frame count at which to stand still.
    paused_at: Option<u32>,
}

impl Session {
    pub fn new(mut renderer: Renderer) -> Result<Self> {
        let gpu = renderer.gpu().clone();
        // A software device needs as long again for the resolve, the blit and the panel.
        renderer.pace_to(if gpu.adapter.is_software() { 0.022 } else { 0.014 });
        let history = History::new(&gpu, renderer.mean().image_size())?;
        let mut reprojection = Reprojection::default();
        reprojection.restart(&renderer, None);
        Ok(Self {
            renderer,
            reprojection,
            wants_reprojection: true,
            drafts_blended: 0,
            denoise_turns: DenoiseTurns::default(),
            is_moving: false,
            is_held: false,
            history,
            magnifier: Magnifier::new(&gpu)?,
            undo: UndoStacks::new(&gpu)?,
            clock: TracingClock::default(),
            is_in_gesture: false,
            is_broken: false,
            draft: None,
            paused_at: None,
        })
    }

    pub fn renderer(&self) -> &Renderer {
        &self.renderer
    }

    pub fn settings(&self) -> &Settings {
        self.renderer.settings()
    }

    /// For reading the picture. Whatever restarts the mean goes through the session.
    pub fn read<T>(&mut self, read: impl FnOnce(&mut Renderer) -> Result<T>) -> Result<T> {
        self.aim_passes()?;
        read(&mut self.renderer)
    }

    /// Takes new settings, and returns whether the mean restarted. After an error the old ones hold.
    pub fn apply(&mut self, settings: &Settings) -> Result<bool> {
        self.apply_prepared(settings, None)
    }

    /// The same, with or without the result of the renderer's preparation for them.
    pub(crate) fn apply_prepared(&mut self, settings: &Settings, mut prepared: Option<Prepared>) -> Result<bool> {
        settings.check()?;
        let restarts = settings.integral != self.settings().integral;
        let mut apply = |session: &mut Self| {
            session.with_room(|renderer| renderer.apply_prepared(settings, prepared.take())).map(drop)
        };
        match restarts {
            true => self.undoably(apply)?,
            false => apply(self)?,
        }
        Ok(restarts)
    }

    /// Starts again from no samples.
    pub fn restart(&mut self) -> Result<()> {
        self.reprojection.forget();
        self.undoably(|_| Ok(()))
    }

    /// Lets the lab break the frame or mend it, and restarts.
    pub fn tamper(&mut self, breaks: bool, change: impl FnOnce(&mut Renderer) -> Result<()>) -> Result<()> {
        self.reprojection.forget();
        self.undoably(|session| change(&mut session.renderer))?;
        self.is_broken = breaks;
        Ok(())
    }

    /// Lets the lab put other shaders in, and restarts. The means that undo has kept are of the old ones, and go.
    pub fn change_shaders(&mut self, change: impl FnOnce(&mut Renderer) -> Result<()>) -> Result<()> {
        change(&mut self.renderer)?;
        self.undo.forget_means()?;
        self.reprojection.forget();
        self.start_anew()
    }

    /// Lets the lab watch the frame. It must not restart the mean.
    pub fn instrument(&mut self, change: impl FnOnce(&mut Renderer) -> Result<()>) -> Result<()> {
        change(&mut self.renderer)
    }

    fn start_anew(&mut self) -> Result<()> {
        let Integral { size, mut seed, .. } = self.settings().integral;
        if self.is_draft() && self.reprojection.is_carrying() {
            self.drafts_blended = self.drafts_blended.wrapping_add(1);
            seed = seed.wrapping_add(self.drafts_blended);
        }
        self.renderer.restart_at(size.map(|side| side.div_ceil(self.draft.unwrap_or(1))), seed);
        // Even a paused session traces one frame, or the old picture would stay.
        self.paused_at = self.paused_at.map(|_| 1);
        self.clock = TracingClock::default();
        self.reprojection.restart(&self.renderer, self.draft);
        self.history.restart(self.renderer.mean().image_size(), Vec::new())
    }

    /// Gives back the device memory that only makes things quicker.
    pub fn free_caches(&mut self) -> Result<()> {
        self.history.free_cache()?;
        self.reprojection.free();
        self.renderer.free_unused()
    }

    /// If it fails, it may be for want of the memory that the caches hold. So it gets that, and a second try.
    fn with_room<T>(&mut self, mut attempt: impl FnMut(&mut Renderer) -> Result<T>) -> Result<T> {
        attempt(&mut self.renderer).or_else(|_| {
            self.free_caches()?;
            attempt(&mut self.renderer)
        })
    }

    /// Says whether the picture is changing all the time. A device that cannot keep up then traces a
    /// draft, and restarts at full size when it comes to rest. So does any device whose frames are being blended.
    pub fn set_moving(&mut self, moving: bool) -> Result<()> {
        self.is_moving = moving;
        let draft = match self.draft {
            _ if !moving => None,
            // Keep a draft that is filling in; each restart picks its size anew.
            Some(divisor) if self.renderer.progress().samples > 0 => Some(divisor),
            _ => self.draft_needed().or((self.reprojects() && self.reprojection.is_carrying()).then_some(1)),
        };
        if std::mem::replace(&mut self.draft, draft) != draft { self.start_anew() } else { Ok(()) }
    }

    /// `None` if one submit can show something of the real picture.
    fn draft_needed(&self) -> Option<u32> {
        let Settings { integral, schedule, .. } = self.settings();
        let affordable =
            |divisor| self.renderer.mean().affordable_samples(integral.size.map(|side| side.div_ceil(divisor)));
        let first_sweep = match schedule.spp {
            Spp::Auto => 1,
            Spp::Fixed(spp) => spp.min(self.renderer.samples_a_sweep()),
        };
        let finest = || (1..COARSEST_DRAFT).find(|&divisor| affordable(divisor) >= 1.0).unwrap_or(COARSEST_DRAFT);
        (affordable(1) < first_sweep.into()).then(finest)
    }

    /// Whether a model's last picture is carried along when the camera moves.
    pub fn set_reprojection(&mut self, is_wanted: bool) {
        if std::mem::replace(&mut self.wants_reprojection, is_wanted) && !is_wanted {
            self.reprojection.free();
        }
    }

    /// Lets the lab break the reprojection, or mend it.
    pub(crate) fn reproject_in_place(&mut self, is_in_place: bool) {
        self.reprojection.set_in_place(is_in_place);
    }

    /// Whoever pauses, looks at another view or breaks the frame wants to see just what is there.
    fn reprojects(&self) -> bool {
        let Settings { integral, look, .. } = self.settings();
        let shows_mean = look.view == View::Mean && self.renderer.past().is_none();
        self.wants_reprojection
            && integral.scene.as_model().is_some()
            && shows_mean
            && !self.is_paused()
            && (!self.is_broken || self.reprojection.is_in_place())
    }

    fn stand_in(&self) -> Option<StandIn> {
        self.reprojection.stand_in().filter(|_| self.reprojects() && !self.is_finished() && !self.shows_denoised())
    }

    /// Whether the screen has a denoised picture of the present mean.
    pub fn shows_denoised(&self) -> bool {
        self.has_own_samples() && self.renderer.denoised().is_some()
    }

    /// For saving with no stall. If what is on view has yet to be denoised, it gets no samples in the next frame.
    /// Returns whether that is so.
    pub fn hold_until_denoised(&mut self) -> bool {
        let is_behind = self.renderer.denoiser_is_behind() || self.renderer.passes_are_behind();
        self.is_held = self.settings().look.shows_denoised() && is_behind;
        self.is_held
    }

    /// What the last frame showed, or would have shown in a window.
    pub fn read_screen(&mut self) -> Result<Pixels<u8>> {
        self.renderer.read_screen(self.stand_in())
    }

    pub fn is_draft(&self) -> bool {
        self.draft.is_some()
    }

    /// Whether there is a picture that can be saved.
    pub fn has_own_samples(&self) -> bool {
        !self.is_draft() && self.renderer.progress().samples > 0
    }

    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused_at = paused.then(|| self.renderer.progress().frames.max(1));
    }

    /// Traces one more frame and pauses.
    pub fn step(&mut self) {
        self.paused_at = Some(self.renderer.progress().frames + 1);
    }

    /// The past frames that can be shown, oldest first.
    pub fn past_frames(&self) -> &[Progress] {
        self.history.frames()
    }

    /// The device memory that past frames take.
    pub fn past_frames_bytes(&self) -> usize {
        self.history.cached_bytes()
    }

    /// Shows one of [`Self::past_frames`], or with `None` the present.
    pub fn show_past(&mut self, index: Option<usize>) -> Result<()> {
        let past = index.and_then(|index| self.past_frames().get(index)).copied();
        self.with_room(|renderer| renderer.show_past(past))
    }

    pub fn past_shown(&self) -> Option<usize> {
        let past = self.renderer.past()?;
        self.past_frames().iter().position(|&frame| frame == past)
    }

    /// Asks for the pixels on view around a position of the picture.
    pub fn magnify(&mut self, centre: [i32; 2]) -> Result<()> {
        if self.is_draft() { Ok(()) } else { self.magnifier.point_at(self.renderer.on_view(), centre) }
    }

    pub fn magnified(&self) -> Option<&Magnified> {
        self.magnifier.latest.as_ref()
    }

    /// What is seen at a position of the picture, in pixels.
    pub fn pick(&mut self, position: DVec2) -> Result<Option<Pick>> {
        picking::pick(&mut self.renderer, position)
    }

    pub fn is_finished(&self) -> bool {
        !self.is_draft() && self.renderer.is_finished()
    }

    /// Whether another frame would change anything.
    pub fn is_busy(&self) -> bool {
        let is_reprojecting = self.reprojects() && self.reprojection.is_busy(&self.renderer);
        self.quota().is_some() || self.renderer.has_work_beside_mean() || self.magnifier.is_busy() || is_reprojecting
    }

    /// One frame with no window to show it in.
    pub fn advance(&mut self) -> Result<()> {
        self.frame(None).map(drop)
    }

    pub(crate) fn draw(&mut self, window: Window) -> Result<Outcome> {
        self.frame(Some(window))
    }

    fn frame(&mut self, window: Option<Window>) -> Result<Outcome> {
        self.renderer.collect_noise(window.is_none() && self.quota().is_none())?;
        self.magnifier.collect()?;
        self.aim_passes()?;
        let quota = self.quota();
        self.is_held = false;
        let is_denoising = !self.is_moving && self.denoise_turns.take_frame(&mut self.renderer, quota.is_some())?;
        if !is_denoising {
            self.trace_passes()?;
        }

        let before = self.renderer.progress();
        let outcome = self.trace_and_show(quota.filter(|_| !is_denoising), window);
        self.reprojection.note_samples(&self.renderer);
        let outcome = outcome?;
        if self.renderer.progress().ends_a_frame_since(before) && !self.is_draft() {
            self.renderer.ask_for_noise_if_due(true)?;
            self.history.record(self.renderer.mean())?;
        }
        self.clock.tick(self.quota().is_some());
        self.renderer.set_time_traced(self.clock.traced);
        Ok(outcome)
    }

    fn trace_and_show(&mut self, mut quota: Option<Quota>, window: Option<Window>) -> Result<Outcome> {
        if !self.reprojects() {
            self.reprojection.set_aside();
            return self.renderer.trace_mean(quota, window);
        }
        // A draft is blended between its trace and its resolve. At rest, the blend can be a frame behind.
        if self.is_draft() && self.reprojection.is_carrying() {
            self.renderer.trace_mean(quota.take(), None)?;
        }
        self.reprojection.advance(&mut self.renderer)?;
        self.renderer.trace_mean_behind(self.stand_in(), quota, window)
    }

    fn quota(&self) -> Option<Quota> {
        let schedule = self.settings().schedule;
        let schedule = Schedule {
            frames: schedule.frames.min(self.paused_at.unwrap_or(u32::MAX)),
            spp: if self.is_draft() { Spp::Auto } else { schedule.spp },
            ..schedule
        };
        let quota = self.renderer.quota(&schedule).filter(|_| !self.is_held);
        quota.map(|quota| quota.one_frame(self.renderer.progress()))
    }

    fn aim_passes(&mut self) -> Result<()> {
        self.renderer.aim_passes(self.quota().is_some());
        match (self.renderer.past(), self.renderer.replay()) {
            (Some(past), Some(replay)) => self.history.fast_forward(replay, past.samples),
            _ => Ok(()),
        }
    }

    fn trace_passes(&mut self) -> Result<()> {
        match self.is_moving {
            true => self.renderer.trace_passes_in_motion()?,
            false => self.renderer.trace_passes()?,
        }
        match (self.renderer.past(), self.renderer.replay()) {
            (Some(past), Some(replay)) if replay.progress().samples == past.samples => self.history.cache(replay),
            _ => Ok(()),
        }
    }
}
