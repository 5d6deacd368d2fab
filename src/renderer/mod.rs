//! Decides what each frame traces and shows, and when the mean restarts.
//!
//! The *main* run holds the mean. Whatever else is on view (normals, one frame's samples, a past
//! frame) is traced by a *side* run with its own image pair, so looking never disturbs the mean.

mod history;
mod meter;
mod pacer;
mod plan;
mod readback;
mod resolver;
mod run;
mod side;
mod tracer;
mod transfer;
mod upload;

pub use meter::{Magnified, Reading};
pub use plan::Progress;
pub use readback::{Pick, Pixels};

use crate::accumulation::Accumulation;
use crate::frame::{Outcome, Panel};
use crate::gpu::{Calls, Gpu, Lap, Swapchain};
use crate::limits;
use crate::settings::{Settings, Spp};
use crate::shaders::{self, FrameShaders};
use anyhow::Result;
use history::History;
use meter::{Meter, Question, next_checkpoint};
use plan::Goal;
use resolver::{Encoding, Resolver};
use run::{Held, Run, Series, Target};
use side::Side;
use std::sync::Arc;
use tracer::Tracer;

/// Below this many samples the noise estimate is too rough to stop on.
const FEWEST_SAMPLES_TO_STOP: u32 = 16;

/// Renders one [`Settings`] at a time on one device.
pub struct Renderer {
    // First, because dropping it waits for the work that uses the rest.
    main: Run,
    side: Side,
    meter: Meter,
    history: Option<History>,
    tracer: Tracer,
    resolver: Resolver,
    shaders: FrameShaders,
    settings: Settings,
    /// While set, the picture is this many times smaller each way.
    draft: Option<u32>,
    /// While paused, the frame count at which to stand still.
    paused_at: Option<u32>,
    /// The last question to the magnifier, and what it was asked about.
    magnifying: Option<([i32; 2], Held, bool)>,
    side_drew_last: bool,
    gpu: Arc<Gpu>,
}

impl Renderer {
    pub fn new(gpu: &Arc<Gpu>, settings: Settings) -> Result<Self> {
        settings.check()?;
        let mut renderer = Self {
            main: Run::new(gpu, "mean", settings.integral.size)?,
            side: Side::default(),
            meter: Meter::new(gpu)?,
            history: None,
            tracer: Tracer::new(gpu, &shaders::FRAME, &settings.integral, None)?,
            resolver: Resolver::new(gpu, shaders::FRAME.resolve),
            shaders: shaders::FRAME,
            settings,
            draft: None,
            paused_at: None,
            magnifying: None,
            side_drew_last: false,
            gpu: gpu.clone(),
        };
        renderer.restart();
        Ok(renderer)
    }

    /// Suits the renderer to a window: one frame a submit, sized for the screen, with a record of past frames.
    pub fn make_interactive(&mut self) -> Result<()> {
        // A software device needs as long again for the resolve, the blit and the panel.
        self.main.pacer.target = if self.gpu.adapter.is_software() { 0.022 } else { 0.013 };
        self.history = Some(History::new(&self.gpu)?);
        Ok(())
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// Takes new settings, and returns whether the mean restarted. After an error the old ones hold.
    pub fn apply(&mut self, settings: &Settings) -> Result<bool> {
        settings.check()?;
        let (old, new) = (&self.settings.integral, &settings.integral);
        let restarts = old != new;
        if restarts {
            let images = (old.size != new.size)
                .then(|| Accumulation::new(&self.gpu, "mean", run::extent(new.size)))
                .transpose()?;
            let tracer = (!Tracer::serves_both(old, new))
                .then(|| Tracer::new(&self.gpu, &self.shaders, new, Some(&self.tracer)))
                .transpose()?;
            if images.is_some() || tracer.is_some() {
                self.gpu.wait_idle()?;
            }
            if new.depth > 2 * old.depth || tracer.as_ref().is_some_and(|tracer| !tracer.costs_like(&self.tracer)) {
                self.main.pacer.forget();
                self.side.forget_costs();
            }
            if let Some(tracer) = tracer {
                self.tracer = tracer;
            }
            if let Some(images) = images {
                self.main.replace_images(images);
                self.side = Side::default();
                self.history.iter_mut().for_each(History::release);
            }
        }
        if self.settings != *settings {
            self.settings = settings.clone();
        }
        if restarts {
            self.restart();
        }
        Ok(restarts)
    }

    /// Starts again from no samples.
    pub fn restart(&mut self) {
        self.main.restart(&self.settings.integral, self.traced_size(), Series::default());
        self.side.restart();
        self.meter.restart();
        self.history.iter_mut().for_each(History::restart);
        self.magnifying = None;
        // Even a paused renderer traces one frame, or the old picture would stay.
        self.paused_at = self.paused_at.map(|_| 1);
    }

    /// Says whether the picture is changing all the time. A device that cannot keep up then traces a
    /// smaller one, and restarts at full size when it comes to rest.
    pub fn set_moving(&mut self, moving: bool) {
        let fitting = |divisor: u32| self.main.fitting(self.settings.integral.size.map(|side| side.div_ceil(divisor)));
        let spp = match self.settings.schedule.spp {
            Spp::Auto => 1,
            Spp::Fixed(spp) => spp.min(self.main.samples_a_pass(&self.tracer)),
        };
        let draft = match self.draft {
            _ if !moving => None,
            // Keep a draft that is filling in; each restart picks its size anew.
            Some(divisor) if self.main.progress.samples > 0 => Some(divisor),
            _ => (fitting(1) < spp.into()).then(|| (1..32).find(|&divisor| fitting(divisor) >= 1.0).unwrap_or(32)),
        };
        if draft != self.draft {
            self.draft = draft;
            self.restart();
        }
    }

    pub fn is_draft(&self) -> bool {
        self.draft.is_some()
    }

    fn traced_size(&self) -> [u32; 2] {
        self.settings.integral.size.map(|side| side.div_ceil(self.draft.unwrap_or(1)))
    }

    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused_at = paused.then(|| self.main.progress.frames.max(1));
    }

    /// Traces one more frame and pauses.
    pub fn step(&mut self) {
        self.paused_at = Some(self.main.progress.frames + 1);
    }

    pub fn progress(&self) -> Progress {
        self.main.progress
    }

    /// The noise measurements since the last restart, oldest first.
    pub fn readings(&self) -> &[Reading] {
        &self.meter.readings
    }

    /// Device time and paths of the latest submit that has been timed.
    pub fn latest_lap(&self) -> Lap {
        self.main.latest
    }

    /// Which image the next trace reads: 0 for A, 1 for B. It writes the other.
    pub fn image_read_next(&self) -> usize {
        self.main.accumulation.newest
    }

    /// Whether the mean has reached the frame limit, the sample limit or the wanted noise.
    pub fn is_finished(&self) -> bool {
        let (progress, schedule) = (&self.main.progress, &self.settings.schedule);
        let clean = |reading: &Reading| {
            reading.samples == progress.samples
                && reading.samples >= FEWEST_SAMPLES_TO_STOP
                && reading.noise.zip(schedule.until_noise).is_some_and(|(noise, wanted)| noise <= wanted)
        };
        let done = progress.frames >= schedule.frames || progress.samples >= limits::SAMPLES;
        !self.is_draft() && (done || self.readings().last().is_some_and(clean))
    }

    /// Whether another frame would change anything.
    pub fn is_busy(&self) -> bool {
        self.main_goal().is_some() || self.meter.is_busy() || self.view_is_behind()
    }

    fn main_goal(&self) -> Option<Goal> {
        let (progress, schedule) = (&self.main.progress, &self.settings.schedule);
        let mut frames = schedule.frames.min(self.paused_at.unwrap_or(u32::MAX));
        let stops_on_noise = schedule.until_noise.is_some();
        // The verdict on a checkpoint comes before the next sample, so that the stopping frame repeats.
        let awaits_verdict =
            stops_on_noise && self.meter.last_asked() > self.readings().last().map_or(0, |last| last.samples);
        if self.is_finished() || progress.frames >= frames || awaits_verdict || self.side.past.is_some() {
            return None;
        }
        if self.history.is_some() {
            frames = progress.frames + 1;
        }
        let checkpoint = if stops_on_noise { next_checkpoint(progress.samples) } else { limits::SAMPLES };
        let fitting = (self.main.fitting(self.traced_size()) as u32).clamp(1, 4096);
        let (samples_a_frame, samples) = match self.settings.schedule.spp {
            Spp::Fixed(spp) if !self.is_draft() => (spp, limits::SAMPLES),
            _ => (fitting, checkpoint.min(limits::SAMPLES)),
        };
        // A frame under way may already have passed a checkpoint, so it ends the submit.
        if stops_on_noise && !progress.between_frames() {
            frames = progress.frames + 1;
        }
        let samples_a_pass = self.main.samples_a_pass(&self.tracer);
        Some(Goal { frames, samples, pause_at: checkpoint, samples_a_frame, samples_a_pass })
    }

    /// Traces some more with no window. It returns quickly, usually with the device still working.
    pub fn advance(&mut self) -> Result<()> {
        self.meter.collect(self.main_goal().is_none())?;
        if self.main_goal().is_some() { self.submit_main(None).map(drop) } else { self.advance_side() }
    }

    /// Renders to the end, with no window.
    pub fn finish(&mut self) -> Result<()> {
        while self.is_busy() {
            self.advance()?;
        }
        Ok(())
    }

    /// One frame in a window.
    pub fn draw(&mut self, swapchain: &Swapchain, panel: Panel) -> Result<Outcome> {
        self.meter.collect(false)?;
        self.aim_side()?;
        // Each run has its own fences, so neither knows when the other is done with the panel's buffers.
        if std::mem::replace(&mut self.side_drew_last, self.side.is_on_view()) != self.side.is_on_view() {
            self.gpu.wait_idle()?;
        }
        if !self.side.is_on_view() {
            self.advance_side()?;
            return self.submit_main(Some((swapchain, panel)));
        }
        if self.main_goal().is_some() {
            self.submit_main(None)?;
            self.aim_side()?;
        }
        self.submit_side(Some((swapchain, panel)))
    }

    fn submit_main(&mut self, window: Option<(&Swapchain, Panel)>) -> Result<Outcome> {
        let (plan, before) = (self.main.plan(self.main_goal()), self.main.progress);
        let held = self.main.held_after(&plan);
        let target = match window {
            Some((swapchain, panel)) => {
                let resolve =
                    self.resolver.resolve(held, &self.settings.look, &self.meter.readings, Encoding::of(swapchain))?;
                Target::Window(resolve, swapchain, panel)
            }
            None => Target::Nowhere,
        };
        let outcome = self.main.submit(&self.tracer, &plan, target)?;

        let after = self.main.progress;
        if after.frames > before.frames && after.between_frames() && !self.is_draft() {
            self.measure_if_due()?;
            if let Some(history) = &mut self.history {
                history.record(&self.main)?;
            }
        }
        Ok(outcome)
    }

    /// Asks for the noise if the frame just completed has passed a checkpoint, or is the last.
    fn measure_if_due(&mut self) -> Result<()> {
        let progress = self.main.progress;
        let at_checkpoint = next_checkpoint(progress.samples - progress.frame_samples) <= progress.samples;
        let watched = self.history.is_some() || self.settings.schedule.until_noise.is_some();
        if progress.between_frames() && ((at_checkpoint && watched) || self.is_finished()) {
            self.meter.ask(&self.main, Question::Noise)?;
        }
        Ok(())
    }

    /// The pixels on view around a position of the picture, as of a frame or two ago.
    pub fn magnify(&mut self, centre: [i32; 2]) -> Result<Option<&Magnified>> {
        let run = self.side.on_view().unwrap_or(&self.main);
        let question = Some((centre, run.held, self.side.is_on_view()));
        if question != self.magnifying && run.held.samples > 0 && !self.is_draft() {
            self.meter.ask(run, Question::Magnify(centre))?;
            self.magnifying = question;
        }
        Ok(self.meter.magnified.as_ref())
    }

    /// Makes the frame call Vulkan through other tables and dispatch other shaders, and restarts.
    ///
    /// # Safety
    /// The shaders must be valid and keep the interface of [`shaders::FRAME`], and the calls must be
    /// safe to make on this device.
    pub unsafe fn interpose(&mut self, calls: Calls, shaders: FrameShaders) -> Result<()> {
        let tracer = Tracer::new(&self.gpu, &shaders, &self.settings.integral, Some(&self.tracer))?;
        let images = Accumulation::new(&self.gpu, "mean", run::extent(self.settings.integral.size))?;
        self.main.drain()?;
        self.main.replace_images(images);
        self.main.pacer.forget();
        self.side = Side::default();
        self.resolver = Resolver::new(&self.gpu, shaders.resolve);
        (self.tracer, self.shaders, self.main.frame.vk) = (tracer, shaders, calls);
        self.restart();
        Ok(())
    }

    /// Gives every submit this many paths, whatever time they take. A small number forces tiles.
    pub fn fix_submit_size(&mut self, paths: u64) {
        self.main.pacer.fixed = Some(paths);
    }
}
