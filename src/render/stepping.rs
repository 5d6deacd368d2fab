//! The parts of [`Renderer::advance`], for a window and for the lab, which take them at a pace of their own.

use super::accumulator::{Accumulator, Target};
use super::batch::Quota;
use super::noise::{NoiseReading, Subject, next_reading_after};
use super::passes::Purpose;
use super::progress::Progress;
use super::renderer::Renderer;
use super::resolver::{Appearance, Encoding, StandIn};
use super::schedule::AutoFrame;
use super::snapshot::Snapshot;
use crate::frame_parts::{Outcome, Panel};
use crate::gpu::{Calls, Commands, Image, Swapchain};
use crate::settings::Schedule;
use anyhow::Result;
use std::time::Duration;

/// Where a frame is presented, and what is drawn over it.
pub type Window<'a> = (&'a Swapchain, Panel<'a>);

pub(super) enum Shown<'a> {
    InWindow(&'a Swapchain, Panel<'a>),
    InImage(&'a Image),
}

impl Renderer {
    pub(crate) fn mean(&self) -> &Accumulator {
        &self.mean
    }

    /// The accumulator whose image the resolve shows.
    pub(crate) fn on_view(&self) -> &Accumulator {
        self.passes.get(Purpose::View).unwrap_or(&self.mean)
    }

    /// For a window, which pauses, and so keeps the time itself.
    pub(crate) fn set_time_traced(&mut self, traced: Duration) {
        self.traced = traced;
    }

    /// Restarts, and goes on from a snapshot of the same integral.
    pub(crate) fn restore(&mut self, commands: &Commands, mean: &Snapshot, noise: Vec<NoiseReading>) -> Result<()> {
        self.restart();
        mean.restore(commands, &mut self.mean)?;
        self.meter.restart(noise);
        Ok(())
    }

    pub(crate) fn past(&self) -> Option<Progress> {
        self.past
    }

    /// The frame that is on view.
    pub(crate) fn progress_shown(&self) -> Progress {
        self.past.unwrap_or(self.progress())
    }

    /// The accumulator that is tracing a past mean again, if one is.
    pub(crate) fn replay(&mut self) -> Option<&mut Accumulator> {
        self.passes.replay()
    }

    /// How far the next submit may take the mean under this schedule, if anywhere.
    pub(crate) fn quota(&self, schedule: &Schedule) -> Option<Quota> {
        let affordable = self.mean.affordable_samples(self.mean.size());
        let auto_frame = AutoFrame::new(affordable, self.progress().frames, self.gpu.adapter.is_software());
        schedule.quota(self.progress(), &self.meter, self.traced, auto_frame).filter(|_| self.past.is_none())
    }

    pub(crate) fn samples_a_sweep(&self) -> u32 {
        self.mean.samples_a_sweep(&self.tracer)
    }

    /// Runs one batch of the mean through the frame, and in a window also presents what is on view.
    pub(crate) fn trace_mean(&mut self, quota: Option<Quota>, window: Option<Window>) -> Result<Outcome> {
        self.trace_mean_behind(None, quota, window)
    }

    /// The same with another picture on view, if there is one.
    pub(crate) fn trace_mean_behind(
        &mut self,
        stand_in: Option<StandIn>,
        quota: Option<Quota>,
        window: Option<Window>,
    ) -> Result<Outcome> {
        self.retired.free_finished()?;
        match window {
            Some((swapchain, panel)) => {
                self.show(stand_in, quota, Encoding::of(swapchain), Shown::InWindow(swapchain, panel))
            }
            None => self.mean.submit(&self.tracer, &self.mean.next_batch(&self.tracer, quota), Target::Nowhere),
        }
    }

    /// Submits one batch of somebody else's accumulator, whose quantity has been prepared.
    pub(crate) fn advance_other(&self, other: &mut Accumulator, samples: u32) -> Result<()> {
        other.advance_to(&self.tracer, samples)
    }

    /// The same with a resolve, and a blit to an image that no pending work uses, in place of a window.
    ///
    /// # Safety
    /// The image must be of this device, and live until the device is done with it.
    pub(crate) unsafe fn trace_mean_into(&mut self, quota: Option<Quota>, image: &Image) -> Result<Outcome> {
        self.show(None, quota, Encoding::Srgb, Shown::InImage(image))
    }

    pub(super) fn show(
        &mut self,
        stand_in: Option<StandIn>,
        quota: Option<Quota>,
        encoding: Encoding,
        place: Shown,
    ) -> Result<Outcome> {
        let batch = self.mean.next_batch(&self.tracer, quota);
        let of_view = |view: &Accumulator| StandIn { contents: view.contents(), set: view.images().set() };
        // This batch may be the first of another mean.
        let is_of_new_mean = self.past.is_none() && self.progress().samples == 0 && batch.progress.samples > 0;
        let denoised = self.denoised().filter(|_| !is_of_new_mean).map(|(picture, _)| picture);
        let (contents, instead_of_mean) = match stand_in.or(denoised).or(self.passes.get(Purpose::View).map(of_view)) {
            Some(StandIn { contents, set }) => (contents, Some(set)),
            None => (self.mean.contents_after(&batch), None),
        };
        let keeps_alpha = matches!(place, Shown::InImage(_));
        let appearance = Appearance::new(contents, &self.settings, self.meter.readings(), encoding, keeps_alpha);
        let resolve = self.resolver.resolve(appearance, instead_of_mean)?;
        let target = match place {
            Shown::InWindow(swapchain, panel) => Target::Window(resolve, swapchain, panel),
            Shown::InImage(image) => Target::Image(resolve, image),
        };
        let outcome = self.mean.submit(&self.tracer, &batch, target);
        match outcome {
            Ok(Outcome { submitted: true, .. }) => self.resolver.on_display = Some(appearance),
            Ok(_) => {}
            Err(_) => self.resolver.on_display = None,
        }
        outcome
    }

    /// Asks for the noise if the frame just completed is the last, or if somebody is watching the
    /// noise and the frame has passed a count at which it is read.
    pub(crate) fn ask_for_noise_if_due(&mut self, plotted: bool) -> Result<()> {
        let progress = self.progress();
        let is_watched = plotted || self.settings.schedule.until_noise.is_some();
        let is_due = next_reading_after(progress.samples - progress.frame_samples) <= progress.samples;
        if progress.between_frames() && ((is_watched && is_due) || self.is_finished()) {
            self.meter.ask(&self.mean, Subject::of(&self.settings))?;
        }
        Ok(())
    }

    pub(crate) fn collect_noise(&mut self, wait: bool) -> Result<()> {
        self.meter.collect(wait)
    }

    pub(crate) fn aim_passes(&mut self, mean_moves_on: bool) {
        self.passes.aim(&self.requests(), &self.settings.integral, &self.mean, mean_moves_on);
    }

    pub(crate) fn trace_passes(&mut self) -> Result<()> {
        self.passes.advance(&self.tracer, &self.requests())
    }

    /// The same without the denoiser's, which is of no use while the picture changes all the time.
    pub(crate) fn trace_passes_in_motion(&mut self) -> Result<()> {
        self.passes.advance(&self.tracer, &self.requests_but_the_denoisers())
    }

    pub(crate) fn passes_are_behind(&self) -> bool {
        self.passes.are_behind(&self.requests())
    }

    pub(crate) fn has_work_beside_mean(&self) -> bool {
        self.meter.is_busy() || self.passes_are_behind() || self.denoiser_is_behind()
    }

    /// For a window: sizes submits to take this long, and lets none wait for a compiler.
    pub(crate) fn pace_to(&mut self, seconds: f64) {
        (self.mean.pacer.target, self.mean.is_watched) = (seconds, true);
    }

    /// Makes the mean's frame call Vulkan through other tables.
    ///
    /// # Safety
    /// The calls must be safe to make on this device.
    pub(crate) unsafe fn call_vulkan_through(&mut self, calls: Calls) {
        // SAFETY: passed on to the caller.
        unsafe { self.mean.call_vulkan_through(calls) }
    }
}
