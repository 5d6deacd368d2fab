//! The side run: traces whatever is on view when that is not the present mean.

use super::Renderer;
use super::plan::{Goal, Progress};
use super::resolver::Encoding;
use super::run::{Run, Series, Target};
use crate::frame::{Outcome, Panel};
use crate::gpu::Swapchain;
use crate::settings::View;
use crate::shaders::Quantity;
use anyhow::Result;

/// Normals and albedo have only edges to smooth, and this many samples do that.
const SURFACE_SAMPLES: u32 = 64;

#[derive(Default)]
pub struct Side {
    /// Made when first needed.
    pub run: Option<Run>,
    /// The scrubber's stop, while it is back in the past.
    pub past: Option<usize>,
    /// What the run is working towards: a series, and how many of its samples.
    aim: Option<(Series, u32)>,
    /// Set once the run has something to show, so that switching views never flashes an old picture.
    on_view: bool,
}

impl Side {
    pub fn restart(&mut self) {
        (self.past, self.aim) = (None, None);
    }

    pub fn forget_costs(&mut self) {
        self.run.iter_mut().for_each(|run| run.pacer.forget());
    }

    pub fn is_on_view(&self) -> bool {
        self.on_view
    }

    pub fn on_view(&self) -> Option<&Run> {
        self.run.as_ref().filter(|_| self.on_view)
    }

    fn has_arrived(&self) -> bool {
        self.aim.zip(self.run.as_ref()).is_some_and(|((_, samples), run)| run.progress.samples == samples)
    }
}

impl Renderer {
    /// The past frames that can be shown, oldest first.
    pub fn past_frames(&self) -> &[Progress] {
        self.history.as_ref().map_or(&[], |history| &history.stops)
    }

    /// Shows one of [`Self::past_frames`], or with `None` the present. Meanwhile the mean waits, untouched.
    pub fn show_past(&mut self, stop: Option<usize>) {
        self.side.past = stop.filter(|&stop| stop < self.past_frames().len());
    }

    pub fn past_shown(&self) -> Option<usize> {
        self.side.past
    }

    /// The frame that is on view.
    pub fn progress_shown(&self) -> Progress {
        self.side.past.map_or(self.main.progress, |stop| self.past_frames()[stop])
    }

    /// The device memory that past frames take.
    pub fn past_frames_bytes(&self) -> u64 {
        self.history.as_ref().map_or(0, |history| history.cached_bytes())
    }

    fn side_wanted(&self) -> Option<(Series, u32)> {
        let shown = self.progress_shown();
        let (samples, latest) = (shown.samples.max(1), shown.frame_samples.max(1));
        let (output, first_sample, count) = match self.settings.look.view {
            View::Mean | View::Noise => self.side.past.map(|_| (Quantity::Radiance, 0, samples))?,
            View::Sample => (Quantity::Radiance, samples - latest, latest),
            View::Random => (Quantity::Random, samples - 1, 1),
            View::Normals => (Quantity::Normal, 0, samples.min(SURFACE_SAMPLES)),
            View::Albedo => (Quantity::Albedo, 0, samples.min(SURFACE_SAMPLES)),
        };
        Some((Series { output, first_sample }, count))
    }

    /// Whether what is on view is still being traced.
    pub fn view_is_behind(&self) -> bool {
        let wanted = self.side_wanted();
        wanted.is_some() && (wanted != self.side.aim || !self.side.has_arrived())
    }

    /// Gets what the view or the past frame needs. If the device has no room even without the cache of
    /// past frames, the present mean is shown instead, and the error says why.
    pub fn prepare_view(&mut self) -> Result<()> {
        let prepared = self.aim_side().or_else(|_| {
            self.gpu.wait_idle()?;
            self.history.iter_mut().for_each(|history| history.release());
            self.aim_side()
        });
        prepared.inspect_err(|_| (self.side.past, self.settings.look.view) = (None, View::Mean))
    }

    /// Points the side run at what should be on view.
    pub(super) fn aim_side(&mut self) -> Result<()> {
        let Some((series, samples)) = self.side_wanted() else {
            (self.side.aim, self.side.on_view) = (None, false);
            return Ok(());
        };
        self.tracer.prepare(series.output)?;
        let follows_the_present = self.side.past.is_none() && self.main_goal().is_some();
        let same_output = self.side.aim.is_some_and(|(aim, _)| aim.output == series.output);
        // Chasing a mean that moves on faster than a picture is traced would never show anything.
        if self.side.aim == Some((series, samples)) || (follows_the_present && same_output && !self.side.has_arrived())
        {
            return Ok(());
        }
        let size = self.traced_size();
        let run = match &mut self.side.run {
            Some(run) => run,
            none => none.insert(Run::new(&self.gpu, "side", self.settings.integral.size)?),
        };
        run.pacer.target = self.main.pacer.target;
        if self.side.aim.is_none() || run.series != series || run.progress.samples_committed() > samples {
            run.restart(&self.settings.integral, size, series);
        }
        if let Some(history) = self.history.as_mut().filter(|_| series == Series::default()) {
            history.fast_forward(run, samples)?;
        }
        self.side.on_view |= run.progress.samples > 0;
        self.side.aim = Some((series, samples));
        Ok(())
    }

    /// Traces some more of what should be on view, if anything is missing.
    pub(super) fn advance_side(&mut self) -> Result<()> {
        self.aim_side()?;
        if self.view_is_behind() {
            self.submit_side(None)?;
        }
        Ok(())
    }

    pub(super) fn submit_side(&mut self, window: Option<(&Swapchain, Panel)>) -> Result<Outcome> {
        let aimed = self.side.run.as_ref().zip(self.side.aim);
        let (run, (series, samples)) = aimed.expect("the side run has been aimed");
        let (samples_a_frame, frames) = (run.samples_a_pass(&self.tracer), u32::MAX);
        let plan = run.plan(Some(Goal {
            frames,
            samples,
            pause_at: samples,
            samples_a_frame,
            samples_a_pass: samples_a_frame,
        }));
        let held = run.held_after(&plan);
        let target = match window {
            Some((swapchain, panel)) => {
                let resolve =
                    self.resolver.resolve(held, &self.settings.look, &self.meter.readings, Encoding::of(swapchain))?;
                Target::Window(resolve, swapchain, panel)
            }
            None => Target::Nowhere,
        };
        let run = self.side.run.as_mut().expect("the side run has been aimed");
        let outcome = run.submit(&self.tracer, &plan, target)?;
        self.side.on_view |= run.progress.samples > 0;

        let just_arrived =
            !plan.dispatches.is_empty() && run.progress.samples == samples && series == Series::default();
        if let Some((history, stop)) = self.history.as_mut().zip(self.side.past).filter(|_| just_arrived) {
            history.keep(stop, run)?;
        }
        Ok(outcome)
    }
}
