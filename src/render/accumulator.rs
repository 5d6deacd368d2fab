//! One mean in the making: its image pair, the frame loop that feeds it, and how far it has come.

use super::batch::{Batch, Quota, Split};
use super::guide::Guide;
use super::layers::Layers;
use super::pacer::Pacer;
use super::progress::Progress;
use super::syllabus::Term;
use super::tracer::Tracer;
use super::transfer;
use crate::accumulation::Accumulation;
use crate::frame_parts::{Frame, Outcome, Panel, Resolve, Trace};
use crate::gpu::{Calls, Commands, Gpu, Image, Swapchain, TimedWork};
use crate::settings::Integral;
use crate::shaders::{GROUP, Quantity, TraceConstants, groups_covering};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Which samples an accumulator averages. The default is those of the picture itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Series {
    pub quantity: Quantity,
    pub first_sample: u32,
}

/// What the newest image holds. After a restart it is the old picture until the first sweep is complete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contents {
    pub size: [u32; 2],
    pub samples: u32,
    pub quantity: Quantity,
    pub layers: Layers,
    /// Tells this mean from any other with the same figures.
    mean_id: u64,
}

impl Contents {
    /// For a picture of light that is no mean, and that differs from any before it.
    pub fn of_other_picture(size: [u32; 2], layers: Layers) -> Self {
        Self { size, samples: 1, quantity: Quantity::Radiance, layers, mean_id: new_mean_id() }
    }

    /// Whether they differ in no more than their number of samples.
    pub fn is_same_mean(self, other: Self) -> bool {
        Self { samples: other.samples, ..self } == other
    }
}

fn new_mean_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Where a submit's picture goes.
pub enum Target<'a> {
    Nowhere,
    Image(Resolve<'a>, &'a Image),
    Window(Resolve<'a>, &'a Swapchain, Panel<'a>),
}

pub struct Accumulator {
    // First, because dropping it waits for the work that uses the rest.
    frame: Frame,
    /// For clearing the count of rejected samples, and for reading it.
    count_commands: Commands,
    images: Accumulation,
    /// Made by [`Self::prepare_for`], and made anew after an error.
    guide: Option<Guide>,
    pub pacer: Pacer,
    /// If so, its frames go on while the guide's pipelines compile. Otherwise there is nothing to do but wait for those.
    pub is_watched: bool,
    series: Series,
    /// All that its dispatches have in common.
    constants: TraceConstants,
    progress: Progress,
    contents: Contents,
    mean_id: u64,
    /// Whether the count of rejected samples is still that of the mean before.
    count_is_stale: bool,
    /// A frame that fails may leave a fence and timestamps that nothing will ever signal.
    frame_has_failed: bool,
    name: String,
    /// Device time since the last restart.
    seconds: f64,
    latest_submit: TimedWork,
}

impl Accumulator {
    /// `name` tells its objects from another's in validation messages.
    pub fn new(gpu: &Arc<Gpu>, name: &str, size: [u32; 2], layers: Layers) -> Result<Self> {
        Ok(Self {
            frame: Frame::new(gpu, &format!("{name} frame"))?,
            count_commands: Commands::new(gpu, &format!("{name} count"))?,
            images: Accumulation::new(gpu, name, layers.image_size(size))?,
            guide: None,
            pacer: Pacer::new(&gpu.adapter),
            is_watched: false,
            series: Series::default(),
            constants: TraceConstants::default(),
            progress: Progress::default(),
            contents: Contents { size, samples: 0, quantity: Quantity::Radiance, layers, mean_id: 0 },
            mean_id: 0,
            count_is_stale: true,
            frame_has_failed: false,
            name: name.to_owned(),
            seconds: 0.0,
            latest_submit: TimedWork::default(),
        })
    }

    /// Takes the memory that it will need for this quantity, so that a lack of it does not show in the middle of a render.
    pub fn prepare_for(&mut self, tracer: &Tracer, quantity: Quantity) -> Result<()> {
        if tracer.is_guided(quantity) {
            self.guide = Some(self.take_guide()?);
        }
        Ok(())
    }

    fn take_guide(&mut self) -> Result<Guide> {
        self.guide.take().map_or_else(|| Guide::new(&self.frame.gpu, &format!("{} guide", self.name)), Ok)
    }

    pub fn images(&self) -> &Accumulation {
        &self.images
    }

    pub fn series(&self) -> Series {
        self.series
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn contents(&self) -> Contents {
        self.contents
    }

    /// The size that is being traced. For a draft it is less than the images' own.
    pub fn size(&self) -> [u32; 2] {
        self.constants.size
    }

    pub fn has_lens(&self) -> bool {
        self.constants.lens_radius > 0.0
    }

    pub fn seed(&self) -> u32 {
        self.constants.seed
    }

    pub fn pixel_count(&self) -> u64 {
        self.size().map(u64::from).iter().product()
    }

    /// The latest submit that has been timed, and was large enough for its time to mean something.
    pub fn latest_submit(&self) -> TimedWork {
        self.latest_submit
    }

    pub fn image_size(&self) -> [u32; 2] {
        self.images.newest_image().size()
    }

    /// Takes other images, for a picture of this size. The device must be idle.
    pub fn replace_images(&mut self, images: Accumulation, size: [u32; 2], layers: Layers) {
        self.contents = Contents { size, samples: 0, layers, ..self.contents };
        self.images = images;
    }

    /// # Safety
    /// The calls must be safe to make on this device.
    pub unsafe fn call_vulkan_through(&mut self, calls: Calls) {
        self.frame.vk = calls;
    }

    /// Starts from no samples. Nothing is cleared and the images keep their roles: the next trace is
    /// told that the mean is empty. `size` may be less than the images' own.
    pub fn restart(&mut self, integral: &Integral, size: [u32; 2], series: Series) {
        let (camera, film) = (&integral.camera, integral.camera.film(size));
        self.constants = TraceConstants {
            eye: (camera.eye - integral.scene.origin()).as_vec3(),
            corner: film.corner.as_vec3(),
            right: film.right.as_vec3(),
            down: film.down.as_vec3(),
            orthographic: camera.orthographic.is_some().into(),
            lens_radius: camera.aperture as f32,
            focus_distance: camera.focus_distance() as f32,
            seed: integral.seed,
            depth: integral.depth,
            size,
            ..Default::default()
        };
        self.guide.iter_mut().for_each(Guide::forget);
        self.restart_series(series);
    }

    /// The same for other samples of the same picture, which keeps what has been learned.
    pub fn restart_series(&mut self, series: Series) {
        self.constants.first_sample = series.first_sample;
        if series.quantity != self.series.quantity {
            self.pacer.forget();
        }
        self.series = series;
        self.progress = Progress::default();
        self.mean_id = new_mean_id();
        self.count_is_stale = true;
        self.seconds = 0.0;
    }

    /// Makes the image from before the last sweep the newest again. A restart must follow.
    pub fn take_back_sweep(&mut self) {
        self.images.newest = 1 - self.images.newest;
    }

    /// For when a path may have come to cost anything.
    pub fn forget_costs(&mut self) {
        self.pacer.forget();
        self.guide.iter_mut().for_each(|guide| guide.pacer.forget());
    }

    /// Takes the old picture, which a restart leaves in place, to be of no more use.
    pub fn forget_contents(&mut self) {
        self.contents.samples = 0;
    }

    /// Goes on from a mean that was copied into the newest image, along with its count.
    pub fn continue_from(&mut self, progress: Progress) {
        self.progress = progress;
        self.contents = self.contents_at(progress.samples);
        self.count_is_stale = false;
    }

    /// How many samples of a picture of this size one submit can take. Submits are filled by whole workgroups.
    pub fn affordable_samples(&self, size: [u32; 2]) -> f64 {
        let [columns, rows] = groups_covering(size);
        self.pacer.budget() as f64 / f64::from(columns * GROUP[0] * rows * GROUP[1])
    }

    /// The most samples in one dispatch. It depends on no measurement, because it decides the spheres' rounding.
    pub fn samples_a_sweep(&self, tracer: &Tracer) -> u32 {
        let most_paths = if self.frame.gpu.adapter.is_software() { 1 << 20 } else { 1 << 26 };
        (most_paths / self.pixel_count()).clamp(1, tracer.most_samples_a_dispatch(self.series.quantity).into()) as u32
    }

    /// The next submit's work. With no quota it is empty.
    pub fn next_batch(&self, tracer: &Tracer, quota: Option<Quota>) -> Batch {
        let mut batch = Batch::empty(self.progress);
        if let Some(quota) = quota {
            let (quantity, affordable) = (self.series.quantity, self.affordable_samples(self.size()) as u32);
            let term = self.term(tracer);
            let guide =
                if term.rounds == 0 { Some(0) } else { self.guide.as_ref().and_then(|guide| guide.after(term.rounds)) };
            let Some(guide) = guide else {
                return Batch { rounds_to_learn: quota.allows_more(self.progress).then_some(term.rounds), ..batch };
            };
            let split = Split {
                most_samples_a_sweep: self.samples_a_sweep(tracer),
                most_samples_of_several_frames: if tracer.may_split_freely(quantity) { affordable } else { 0 },
                shares_pixels: tracer.shares_pixels(quantity),
                end: term.end - self.series.first_sample,
            };
            batch.fill(&quota, TraceConstants { guide_address: guide, ..self.constants }, split, self.pacer.budget());
        }
        batch
    }

    /// That of the next sample.
    fn term(&self, tracer: &Tracer) -> Term {
        match tracer.is_guided(self.series.quantity) {
            true => Term::of_sample(self.series.first_sample + self.progress.samples, self.size()),
            false => Term::UNGUIDED,
        }
    }

    fn learn(&mut self, tracer: &Tracer, rounds: u32) -> Result<()> {
        let mut guide = self.take_guide()?;
        (guide.pacer.target, guide.pacer.fixed) = (self.pacer.target, self.pacer.fixed);
        guide.learn(tracer, self.constants, rounds)?;
        self.guide = Some(guide);
        Ok(())
    }

    /// What the newest image will hold once the batch has run.
    pub fn contents_after(&self, batch: &Batch) -> Contents {
        let samples = batch.progress.samples;
        if samples > self.progress.samples { self.contents_at(samples) } else { self.contents }
    }

    fn contents_at(&self, samples: u32) -> Contents {
        Contents { size: self.size(), samples, quantity: self.series.quantity, mean_id: self.mean_id, ..self.contents }
    }

    /// Runs the batch through the frame. The progress moves if it was submitted and only then, error or not.
    pub fn submit(&mut self, tracer: &Tracer, batch: &Batch, target: Target) -> Result<Outcome> {
        self.replace_failed_frame()?;
        self.guide.iter_mut().try_for_each(Guide::collect_times)?;
        if let Some(rounds) =
            batch.rounds_to_learn.filter(|_| !self.is_watched || !tracer.learners().are_on_their_way())
        {
            self.learn(tracer, rounds)?;
        }
        let count = *self.images.rejected.raw;
        if self.count_is_stale && !batch.dispatches.is_empty() {
            // SAFETY: the buffer lives as long as the images do.
            transfer::between_frames(&self.count_commands, |device, cmd| unsafe {
                device.cmd_fill_buffer(cmd, count, 0, vk::WHOLE_SIZE, 0);
            })?;
            self.count_is_stale = false;
        }

        let pipeline = tracer.pipeline(self.series.quantity);
        let trace = Trace { pipeline, scene: tracer.scene_set(), dispatches: &batch.dispatches, paths: batch.paths };
        let (frame, images) = (&mut self.frame, &mut self.images);
        let (in_flight_before, newest_before) = (frame.in_flight, images.newest);
        // SAFETY: the renderer waits for the device before it replaces or drops any of these, and a
        // frame that has failed is not used again.
        let outcome = unsafe {
            match target {
                Target::Nowhere => frame.draw_offscreen(images, &trace, None),
                Target::Image(resolve, to) => {
                    frame.draw_offscreen(images, &trace, Some((&resolve, *to.raw, to.extent)))
                }
                Target::Window(resolve, swapchain, panel) => frame.draw(images, &trace, &resolve, swapchain, panel),
            }
        };
        self.frame_has_failed = outcome.is_err();
        // A present can fail after the submit, and a submit after the swap.
        if self.frame.in_flight != in_flight_before {
            self.contents = self.contents_after(batch);
            self.progress = batch.progress;
        } else {
            self.images.newest = newest_before;
        }
        self.take_timings();
        outcome
    }

    fn replace_failed_frame(&mut self) -> Result<()> {
        if self.frame_has_failed {
            let vk = self.frame.vk.clone();
            self.frame = Frame { vk, ..Frame::new(&self.frame.gpu, &format!("{} frame", self.name))? };
            self.frame_has_failed = false;
        }
        Ok(())
    }

    /// Submits the next batch towards `samples` in all, with nothing shown.
    pub fn advance_to(&mut self, tracer: &Tracer, samples: u32) -> Result<()> {
        let samples_a_frame = self.samples_a_sweep(tracer);
        let quota = Quota { frames: u32::MAX, samples, no_frame_from: samples, samples_a_frame, stays_whole: false };
        self.submit(tracer, &self.next_batch(tracer, Some(quota)), Target::Nowhere).map(drop)
    }

    /// Submits every batch up to `samples` in all.
    pub fn trace_to(&mut self, tracer: &Tracer, samples: u32) -> Result<()> {
        while self.progress.samples < samples {
            self.advance_to(tracer, samples)?;
        }
        Ok(())
    }

    /// Waits for the device time since the last restart, that of learning included.
    pub fn gpu_seconds(&mut self) -> Result<f64> {
        self.replace_failed_frame()?;
        self.frame.timer.collect_all()?;
        self.take_timings();
        Ok(self.seconds + self.guide.as_mut().map_or(Ok(0.0), Guide::gpu_seconds)?)
    }

    /// Waits for the count of samples that could not be used since the last restart.
    pub fn rejected_samples(&self) -> Result<u64> {
        let count = &self.images.rejected;
        if self.count_is_stale {
            return Ok(0);
        }
        // The barriers alone make the count visible to the host.
        transfer::between_frames(&self.count_commands, |_, _| {})?;
        self.count_commands.wait()?;
        Ok(count.contents::<u64>()[0])
    }

    fn take_timings(&mut self) {
        let sweep_paths = self.pixel_count() * u64::from(self.progress.sweep.map_or(1, |sweep| sweep.samples));
        for timed in std::mem::take(&mut self.frame.timer.finished) {
            self.pacer.observe(timed, sweep_paths);
            self.seconds += timed.seconds;
            // The last tile of a sweep may be a scrap, whose time says little.
            if timed.work >= sweep_paths.min(self.pacer.budget() / 4) {
                self.latest_submit = timed;
            }
        }
    }
}
