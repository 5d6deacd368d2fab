//! The renderer's state, and the two things that change it: new settings, and more samples.

use super::accumulator::{Accumulator, Series, Target};
use super::batch::Quota;
use super::noise::{NoiseMeter, NoiseReading, next_reading_after};
use super::passes::{self, Passes, Purpose, Requests};
use super::progress::Progress;
use super::readback::{Pixels, Readback};
use super::resolver::{Appearance, Encoding, Resolver};
use super::snapshot::Snapshot;
use super::tracer::Tracer;
use crate::accumulation::Accumulation;
use crate::frame_parts::{Display, Outcome, Panel};
use crate::gpu::{Calls, Commands, Gpu, Image, Swapchain};
use crate::limits;
use crate::settings::{Schedule, Settings, Spp};
use crate::shaders::{self, FrameShaders};
use anyhow::{Result, ensure};
use std::sync::Arc;

/// Renders one [`Settings`] at a time on one device. It holds the only lasting copy of them, and
/// changes that only in [`Self::apply`].
///
/// An error loses no sample: unless the device is lost, the renderer can go on, or be read.
pub struct Renderer {
    // First, because dropping it waits for the work that uses the rest.
    pub(super) mean: Accumulator,
    pub(super) passes: Passes,
    pub(super) meter: NoiseMeter,
    pub(super) resolver: Resolver,
    pub(super) readback: Readback,
    /// The blit's target when there is no window.
    pub(super) output: Option<Image>,
    pub(super) tracer: Tracer,
    shaders: FrameShaders,
    settings: Settings,
    /// The earlier frame that is on view in place of the present one.
    past: Option<Progress>,
    gpu: Arc<Gpu>,
}

/// Where a frame is presented, and what is drawn over it.
pub type Window<'a> = (&'a Swapchain, Panel<'a>);

impl Renderer {
    pub fn new(gpu: &Arc<Gpu>, settings: Settings) -> Result<Self> {
        settings.check()?;
        let size = settings.integral.size;
        check_room(gpu, size)?;
        let mut renderer = Self {
            mean: Accumulator::new(gpu, "mean", size)?,
            passes: Passes::default(),
            meter: NoiseMeter::new(gpu)?,
            resolver: Resolver::new(gpu, shaders::FRAME.resolve, size)?,
            readback: Readback::new(gpu)?,
            output: None,
            tracer: Tracer::new(gpu, &shaders::FRAME, &settings.integral, None)?,
            shaders: shaders::FRAME,
            settings,
            past: None,
            gpu: gpu.clone(),
        };
        renderer.show_past(None)?;
        renderer.restart();
        Ok(renderer)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// Takes new settings, and returns whether the mean restarted. After an error the old ones hold.
    pub fn apply(&mut self, settings: &Settings) -> Result<bool> {
        if *settings == self.settings {
            return Ok(false);
        }
        settings.check()?;
        let (gpu, old, new) = (&self.gpu, &self.settings.integral, &settings.integral);
        let restarts = old != new;

        // First all that can fail, beside what it will replace.
        let mut tracer = match Tracer::serves_both(old, new) {
            true => None,
            false => Some(Tracer::new(gpu, &self.shaders, new, Some(&self.tracer))?),
        };
        let mut resized = (old.size != new.size).then(|| PictureImages::new(gpu, new.size)).transpose()?;
        let requests = passes::requests(settings, self.progress(), self.past.filter(|_| !restarts));
        let passes = resized.as_mut().map_or(&mut self.passes, |resized| &mut resized.passes);
        passes.prepare(gpu, tracer.as_mut().unwrap_or(&mut self.tracer), new.size, &requests)?;
        if tracer.is_some() || resized.is_some() {
            gpu.wait_idle()?;
        }

        if new.depth > 2 * old.depth || tracer.as_ref().is_some_and(|tracer| !tracer.costs_like(&self.tracer)) {
            self.mean.pacer.forget();
            self.passes.forget_costs();
        }
        if let Some(tracer) = tracer {
            self.tracer = tracer;
        }
        if let Some(resized) = resized {
            self.replace_images(resized);
        }
        self.settings = settings.clone();
        if restarts {
            self.restart();
        }
        Ok(restarts)
    }

    /// Starts again from no samples.
    pub fn restart(&mut self) {
        self.restart_at(self.settings.integral.size);
    }

    /// Goes on from a mean that [`Self::read_mean`] gave for the same integral.
    pub fn resume(&mut self, mean: &Pixels<f32>, samples: u32, rejected_samples: u64) -> Result<()> {
        ensure!(mean.size == self.settings.integral.size, "the mean has another size");
        ensure!((1..=limits::SAMPLES).contains(&samples), "a mean has 1 to {} samples", limits::SAMPLES);
        let progress = match self.settings.schedule.spp {
            Spp::Fixed(spp) => Progress::at(samples, spp),
            Spp::Auto => Progress::at(samples, samples),
        };
        let snapshot = Snapshot::of_pixels(&self.gpu, mean, progress, rejected_samples)?;
        // Dropped before the snapshot, which waits for the copy.
        let commands = Commands::new(&self.gpu, "resume")?;
        self.restore(&commands, &snapshot, Vec::new())?;
        self.ask_for_noise_if_due(false)
    }

    pub fn progress(&self) -> Progress {
        self.mean.progress()
    }

    /// Whether the mean has reached the frame limit, the sample limit or the wanted noise.
    pub fn is_finished(&self) -> bool {
        self.settings.schedule.is_met(self.progress(), &self.meter)
    }

    /// Whether [`Self::advance`] has anything left to do, for the mean or for a pass.
    pub fn is_busy(&self) -> bool {
        self.quota(&self.settings.schedule).is_some() || self.has_work_beside_mean()
    }

    /// Traces some more with no window. It returns quickly, usually with the device still working.
    pub fn advance(&mut self) -> Result<()> {
        let (schedule, before) = (self.settings.schedule, self.progress());
        self.meter.collect(self.quota(&schedule).is_none())?;
        let quota = self.quota(&schedule);
        let mut requests = self.requests();
        if quota.is_some() {
            self.trace_mean(quota, None)?;
            // Nobody sees the view before the end.
            requests.remove(&Purpose::View);
        }
        if self.progress().ends_a_frame_since(before) {
            self.ask_for_noise_if_due(false)?;
        }
        self.passes.aim(&requests, &self.settings.integral, &self.mean, quota.is_some());
        self.trace_passes()
    }

    /// Renders to the end, with no window.
    pub fn finish(&mut self) -> Result<()> {
        while self.is_busy() {
            self.advance()?;
        }
        Ok(())
    }
}

/// The parts of `advance`, for a window and for the lab, which take them at a pace of their own.
impl Renderer {
    pub(crate) fn mean(&self) -> &Accumulator {
        &self.mean
    }

    /// The accumulator whose image the resolve shows.
    pub(crate) fn on_view(&self) -> &Accumulator {
        self.passes.get(Purpose::View).unwrap_or(&self.mean)
    }

    /// The noise measurements since the last restart, oldest first.
    pub fn noise_readings(&self) -> &[NoiseReading] {
        self.meter.readings()
    }

    /// Restarts with a picture that may be smaller than the settings', to be stretched by the blit.
    pub(crate) fn restart_at(&mut self, size: [u32; 2]) {
        self.mean.restart(&self.settings.integral, size, Series::default());
        self.passes.restart();
        self.meter.restart(Vec::new());
        self.past = None;
    }

    /// Restarts, and goes on from a snapshot of the same integral.
    pub(crate) fn restore(&mut self, commands: &Commands, mean: &Snapshot, noise: Vec<NoiseReading>) -> Result<()> {
        self.restart();
        mean.restore(commands, &mut self.mean)?;
        self.meter.restart(noise);
        Ok(())
    }

    /// Puts an earlier frame on view, or with `None` the present one. Meanwhile the mean waits, untouched.
    pub(crate) fn show_past(&mut self, past: Option<Progress>) -> Result<()> {
        let requests = passes::requests(&self.settings, self.progress(), past);
        self.passes.prepare(&self.gpu, &mut self.tracer, self.settings.integral.size, &requests)?;
        self.past = past;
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
        let affordable = self.mean.affordable_samples(self.mean.size()) as u32;
        schedule.quota(self.progress(), &self.meter, affordable).filter(|_| self.past.is_none())
    }

    pub(crate) fn samples_a_sweep(&self) -> u32 {
        self.mean.samples_a_sweep(&self.tracer)
    }

    /// Runs one batch of the mean through the frame, and in a window also presents what is on view.
    pub(crate) fn trace_mean(&mut self, quota: Option<Quota>, window: Option<Window>) -> Result<Outcome> {
        match window {
            Some((swapchain, panel)) => self.show(quota, Encoding::of(swapchain), Shown::InWindow(swapchain, panel)),
            None => self.mean.submit(&self.tracer, &self.mean.next_batch(&self.tracer, quota), Target::Nowhere),
        }
    }

    /// The same with a resolve, and a blit to an image that no pending work uses, in place of a window.
    ///
    /// # Safety
    /// The image must be of this device, and live until the device is done with it.
    pub(crate) unsafe fn trace_mean_into(&mut self, quota: Option<Quota>, image: &Image) -> Result<Outcome> {
        self.show(quota, Encoding::Srgb, Shown::InImage(image))
    }

    pub(super) fn show(&mut self, quota: Option<Quota>, encoding: Encoding, place: Shown) -> Result<Outcome> {
        let batch = self.mean.next_batch(&self.tracer, quota);
        let (contents, instead_of_mean) = match self.passes.get(Purpose::View) {
            Some(view) => (view.contents(), Some(view.images().set())),
            None => (self.mean.contents_after(&batch), None),
        };
        let appearance = Appearance::new(contents, &self.settings.look, self.meter.readings(), encoding);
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
            self.meter.ask(&self.mean)?;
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
        self.passes.advance(&self.tracer)
    }

    pub(crate) fn passes_are_behind(&self) -> bool {
        self.passes.are_behind(&self.requests())
    }

    pub(crate) fn has_work_beside_mean(&self) -> bool {
        self.meter.is_busy() || self.passes_are_behind()
    }

    /// Gives back the images that nothing needs at present.
    pub(crate) fn free_unused(&mut self) -> Result<()> {
        self.gpu.wait_idle()?;
        self.passes.free_unused(&self.requests());
        self.output = None;
        Ok(())
    }

    /// Sizes submits to take this long.
    pub(crate) fn pace_to(&mut self, seconds: f64) {
        self.mean.pacer.target = seconds;
    }

    /// Gives every submit this many paths, whatever time they take. A small number forces tiles.
    #[doc(hidden)]
    pub fn fix_submit_size(&mut self, paths: u64) {
        self.mean.pacer.fixed = Some(paths);
    }

    /// Dispatches other shaders from now on, and restarts with new images.
    ///
    /// # Safety
    /// The shaders must be valid SPIR-V, keep the interface of the built-in ones, and stay within their buffers.
    #[doc(hidden)]
    pub unsafe fn replace_shaders(&mut self, shaders: FrameShaders) -> Result<()> {
        let (gpu, size) = (&self.gpu, self.settings.integral.size);
        let mut tracer = Tracer::new(gpu, &shaders, &self.settings.integral, Some(&self.tracer))?;
        let mut images = PictureImages::new(gpu, size)?;
        images.passes.prepare(gpu, &mut tracer, size, &self.requests())?;
        self.mean.gpu_seconds()?;
        self.replace_images(images);
        self.resolver.replace_shader(shaders.resolve.clone());
        (self.tracer, self.shaders) = (tracer, shaders);
        self.mean.pacer.forget();
        self.restart();
        Ok(())
    }

    /// Makes the mean's frame call Vulkan through other tables.
    ///
    /// # Safety
    /// The calls must be safe to make on this device.
    pub(crate) unsafe fn call_vulkan_through(&mut self, calls: Calls) {
        // SAFETY: passed on to the caller.
        unsafe { self.mean.call_vulkan_through(calls) }
    }

    fn requests(&self) -> Requests {
        passes::requests(&self.settings, self.progress(), self.past)
    }

    /// The device must be idle.
    fn replace_images(&mut self, PictureImages { passes, means, display }: PictureImages) {
        self.mean.replace_images(means);
        self.resolver.replace_display(display);
        (self.passes, self.output) = (passes, None);
    }
}

pub(super) enum Shown<'a> {
    InWindow(&'a Swapchain, Panel<'a>),
    InImage(&'a Image),
}

/// Everything that has the picture's size.
struct PictureImages {
    passes: Passes,
    means: Accumulation,
    display: Display,
}

impl PictureImages {
    fn new(gpu: &Arc<Gpu>, size: [u32; 2]) -> Result<Self> {
        check_room(gpu, size)?;
        Ok(Self {
            passes: Passes::default(),
            means: Accumulation::new(gpu, "mean", size)?,
            display: Display::new(gpu, size)?,
        })
    }
}

/// For the two means and the display image.
fn check_room(gpu: &Gpu, [width, height]: [u32; 2]) -> Result<()> {
    let image_bytes = 16 * u64::from(width) * u64::from(height);
    gpu.check_room(&format!("a picture of {width}x{height}"), 3 * image_bytes, image_bytes)
}
