//! One mean in the making: its image pair, the frame loop that feeds it, and how far it has come.

use super::pacer::Pacer;
use super::plan::{Goal, Plan, Progress};
use super::tracer::Tracer;
use crate::accumulation::Accumulation;
use crate::frame::{Frame, Outcome, Panel, Resolve, Trace};
use crate::gpu::{Gpu, Image, Lap, Swapchain};
use crate::settings::Integral;
use crate::shaders::{GROUP, Quantity, ResolveConstants, TraceConstants, groups_covering};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// Which samples a run averages.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Series {
    pub output: Quantity,
    pub first_sample: u32,
}

/// What the newest image holds. After a restart it is the old picture until the first pass is complete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Held {
    pub size: [u32; 2],
    pub samples: u32,
    pub output: Quantity,
    /// Tells this picture from an earlier one with the same figures.
    restarts: u64,
}

/// Where a submit's picture goes.
pub enum Target<'a> {
    Nowhere,
    Image(Resolve<'a>, &'a Image),
    Window(Resolve<'a>, &'a Swapchain, Panel<'a>),
}

pub struct Run {
    // First, because dropping it waits for the work that uses the rest.
    pub frame: Frame,
    pub accumulation: Accumulation,
    pub pacer: Pacer,
    pub series: Series,
    pub progress: Progress,
    pub held: Held,
    /// Device time and paths since the last restart, and of the latest submit alone.
    pub total: Lap,
    pub latest: Lap,
    /// How the display image was made, if it shows the newest mean.
    resolved: Option<(vk::Pipeline, ResolveConstants)>,
    base: TraceConstants,
    restarts: u64,
    software: bool,
}

impl Run {
    pub fn new(gpu: &Arc<Gpu>, name: &str, size: [u32; 2]) -> Result<Self> {
        Ok(Self {
            frame: Frame::new(gpu, &format!("{name} frame"))?,
            accumulation: Accumulation::new(gpu, name, extent(size))?,
            pacer: Pacer::new(&gpu.adapter),
            series: Series::default(),
            progress: Progress::default(),
            held: Held { size, samples: 0, output: Quantity::Radiance, restarts: 0 },
            total: Lap::default(),
            latest: Lap::default(),
            resolved: None,
            base: TraceConstants::default(),
            restarts: 0,
            software: gpu.adapter.is_software(),
        })
    }

    /// Takes images of another size. The device must be idle.
    pub fn replace_images(&mut self, accumulation: Accumulation) {
        let vk::Extent2D { width, height } = accumulation.display.extent;
        self.held = Held { size: [width, height], samples: 0, ..self.held };
        (self.accumulation, self.resolved) = (accumulation, None);
    }

    /// Starts from no samples. Nothing is cleared and the images keep their roles: the next trace is
    /// told that the mean is empty. `size` may be less than the images' own.
    pub fn restart(&mut self, integral: &Integral, size: [u32; 2], series: Series) {
        let (camera, film) = (&integral.camera, integral.camera.film(size));
        self.base = TraceConstants {
            eye: (camera.eye - integral.scene.origin()).as_vec3(),
            corner: film.corner.as_vec3(),
            right: film.right.as_vec3(),
            down: film.down.as_vec3(),
            orthographic: camera.orthographic.is_some().into(),
            lens_radius: camera.aperture as f32,
            focus_distance: camera.focus_distance() as f32,
            first_sample: series.first_sample,
            seed: integral.seed,
            depth: integral.depth,
            size,
            ..Default::default()
        };
        self.restarts += 1;
        if series.output != self.series.output {
            self.pacer.forget();
        }
        (self.series, self.progress, self.total) = (series, Progress::default(), Lap::default());
    }

    /// Goes on from a mean that was copied into the newest image.
    pub fn continue_from(&mut self, progress: Progress) {
        (self.held, self.progress, self.resolved) = (self.held_at(progress.samples), progress, None);
    }

    pub fn pixels(&self) -> u64 {
        self.base.size.map(u64::from).iter().product()
    }

    /// How many samples of a picture of this size one submit can take. Submits are filled by whole workgroups.
    pub fn fitting(&self, size: [u32; 2]) -> f64 {
        let [columns, rows] = groups_covering(size);
        self.pacer.budget() as f64 / f64::from(columns * GROUP[0] * rows * GROUP[1])
    }

    /// The most samples in one dispatch. It depends on no measurement, because it decides the rounding.
    pub fn samples_a_pass(&self, tracer: &Tracer) -> u32 {
        if self.series.output != Quantity::Radiance {
            return 1;
        }
        let paths = if self.software { 1 << 20 } else { 1 << 26 };
        (paths / self.pixels()).clamp(1, tracer.most_samples_a_dispatch().into()) as u32
    }

    /// The next submit's work, or none if there is no goal.
    pub fn plan(&self, goal: Option<Goal>) -> Plan {
        match goal {
            Some(goal) => self.progress.plan(&goal, self.base, self.pacer.budget()),
            None => Plan { progress: self.progress, ..Plan::default() },
        }
    }

    /// What the newest image will hold once the plan has run.
    pub fn held_after(&self, plan: &Plan) -> Held {
        if plan.progress.samples > self.progress.samples { self.held_at(plan.progress.samples) } else { self.held }
    }

    fn held_at(&self, samples: u32) -> Held {
        Held { size: self.base.size, samples, output: self.series.output, restarts: self.restarts }
    }

    /// Runs the plan through the frame. The progress moves only if it was submitted.
    pub fn submit(&mut self, tracer: &Tracer, plan: &Plan, mut target: Target) -> Result<Outcome> {
        let mut resolved = self.resolved.filter(|_| plan.progress.samples == self.progress.samples);
        if let Target::Image(resolve, _) | Target::Window(resolve, ..) = &mut target {
            let wanted = Some((*resolve.pipeline.raw, resolve.constants));
            (resolve.needed, resolved) = (resolved != wanted, wanted);
        }
        let pipeline = tracer.pipeline(self.series.output);
        let trace = Trace { pipeline, scene: tracer.scene_set(), dispatches: &plan.dispatches, paths: plan.paths };
        let (frame, accumulation) = (&mut self.frame, &mut self.accumulation);
        let offscreen = |()| Outcome { submitted: true, swapchain_is_stale: false };
        // SAFETY: the renderer waits for the device before it replaces or drops any of these.
        let outcome = unsafe {
            match target {
                Target::Nowhere => frame.draw_offscreen(accumulation, &trace, None).map(offscreen),
                Target::Image(resolve, image) => frame
                    .draw_offscreen(accumulation, &trace, Some((&resolve, *image.raw, image.extent)))
                    .map(offscreen),
                Target::Window(resolve, swapchain, panel) => {
                    frame.draw(accumulation, &trace, &resolve, swapchain, panel)
                }
            }
        }?;
        if outcome.submitted {
            (self.held, self.progress, self.resolved) = (self.held_after(plan), plan.progress, resolved);
        }
        self.take_laps();
        Ok(outcome)
    }

    /// Waits for all submitted work, so that `total` covers it.
    pub fn drain(&mut self) -> Result<()> {
        self.frame.timing.collect_all()?;
        self.take_laps();
        Ok(())
    }

    fn take_laps(&mut self) {
        let whole = self.pixels() * u64::from(self.progress.samples_in_pass());
        for lap in std::mem::take(&mut self.frame.timing.laps) {
            self.pacer.observe(lap, whole);
            self.total = Lap { work: self.total.work + lap.work, seconds: self.total.seconds + lap.seconds };
            // The last tile of a pass may be a scrap, whose time says little.
            if lap.work >= whole.min(self.pacer.budget() / 4) {
                self.latest = lap;
            }
        }
    }
}

pub fn extent([width, height]: [u32; 2]) -> vk::Extent2D {
    vk::Extent2D { width, height }
}
