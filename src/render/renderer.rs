//! The renderer's state, and the two things that change it: new settings, and more samples.

use super::accumulator::{Accumulator, Series};
use super::denoise::{Denoiser, Network};
use super::known_rays::traversal_for;
use super::layers::Layers;
use super::noise::{NoiseMeter, NoiseReading};
use super::passes::{self, Passes, Purpose, Requests};
use super::picture_images::{PictureImages, check_room};
use super::preparation::{Preparation, Prepared};
use super::progress::Progress;
use super::readback::Readback;
use super::resolver::Resolver;
use super::retired::Retired;
use super::tracer::Tracer;
use crate::gpu::{Gpu, Image};
use crate::settings::{Integral, Settings, Traversal};
use crate::shaders::{self, FrameShaders, Quantity};
use anyhow::Result;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Renders one [`Settings`] at a time on one device. It holds the only lasting copy of them, and
/// changes that only in [`Self::apply`].
///
/// An error loses no sample: unless the device is lost, the renderer can go on, or be read.
pub struct Renderer {
    // First, because dropping it waits for the work that uses the rest.
    pub(super) mean: Accumulator,
    pub(super) passes: Passes,
    /// There whenever the settings ask for it.
    pub(super) denoiser: Option<Denoiser>,
    pub(super) meter: NoiseMeter,
    pub(super) resolver: Resolver,
    pub(super) readback: Readback,
    /// The blit's target when there is no window.
    pub(super) output: Option<Image>,
    pub(super) tracer: Tracer,
    pub(super) retired: Retired,
    shaders: FrameShaders,
    pub(super) settings: Settings,
    /// The earlier frame that is on view in place of the present one.
    pub(super) past: Option<Progress>,
    is_for_view_alone: bool,
    /// For the time limit: when [`Self::advance`] began this mean, and how long it has been traced for.
    began: Option<Instant>,
    pub(super) traced: Duration,
    pub(super) gpu: Arc<Gpu>,
}

impl Renderer {
    pub fn new(gpu: &Arc<Gpu>, settings: Settings) -> Result<Self> {
        Self::build(gpu, settings, false)
    }

    /// One that traces no light while the view is of normals or albedo. The schedule then counts that view's samples.
    pub(crate) fn for_view_alone(gpu: &Arc<Gpu>, settings: Settings) -> Result<Self> {
        Self::build(gpu, settings, true)
    }

    fn build(gpu: &Arc<Gpu>, settings: Settings, is_for_view_alone: bool) -> Result<Self> {
        settings.check()?;
        let (size, layers) = (settings.integral.size, Layers::of(&settings.integral));
        check_room(gpu, size, layers)?;
        let mut renderer = Self {
            mean: Accumulator::new(gpu, "mean", size, layers)?,
            passes: Passes::default(),
            denoiser: None,
            meter: NoiseMeter::new(gpu)?,
            resolver: Resolver::new(gpu, shaders::FRAME.resolve, size)?,
            readback: Readback::new(gpu)?,
            output: None,
            tracer: Tracer::new(
                gpu,
                &shaders::FRAME,
                &settings.integral,
                traversal_for(gpu, &settings.integral.scene)?,
                None,
            )?,
            retired: Retired::default(),
            shaders: shaders::FRAME,
            settings,
            past: None,
            is_for_view_alone,
            began: None,
            traced: Duration::ZERO,
            gpu: gpu.clone(),
        };
        let quantity = renderer.own_quantity(&renderer.settings);
        renderer.tracer.prepare(quantity)?;
        renderer.mean.prepare_for(&renderer.tracer, quantity)?;
        renderer.show_past(None)?;
        renderer.denoiser = renderer.new_denoiser(&renderer.settings, None)?;
        renderer.restart();
        Ok(renderer)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// The one that is in use, which is never `Auto`.
    pub fn traversal(&self) -> Traversal {
        self.tracer.traversal()
    }

    /// Takes new settings, and returns whether the mean restarted. After an error the old ones hold.
    pub fn apply(&mut self, settings: &Settings) -> Result<bool> {
        self.apply_prepared(settings, None)
    }

    /// What [`Self::apply`] would be slow at, if anything. With `extra`, that quantity's pipeline is wanted too.
    pub(crate) fn preparation(&self, settings: &Settings, extra: Option<Quantity>) -> Option<Preparation> {
        let requested = self.requests_for(settings, self.past).into_values().map(|request| request.series.quantity);
        let quantities: Vec<_> = requested.chain(extra).chain([self.own_quantity(settings)]).collect();
        let is_served = self.tracer.serves_both(&self.settings.integral, &settings.integral);
        let is_ready = is_served && quantities.iter().all(|&quantity| self.tracer.is_prepared_for(quantity));
        let lacks_network = settings.look.shows_denoised() && self.denoiser.is_none();
        (!is_ready || lacks_network).then(|| Preparation {
            gpu: self.gpu.clone(),
            shaders: self.shaders.clone(),
            present: self.tracer.clone(),
            integral: (!is_served).then(|| settings.integral.clone()),
            quantities,
            lacks_network,
        })
    }

    /// [`Self::apply`], with or without the result of [`Self::preparation`].
    pub(crate) fn apply_prepared(&mut self, settings: &Settings, prepared: Option<Prepared>) -> Result<bool> {
        if *settings == self.settings && prepared.is_none() {
            return Ok(false);
        }
        settings.check()?;
        let (gpu, old, new) = (&self.gpu, &self.settings.integral, &settings.integral);
        let restarts = old != new || self.own_quantity(settings) != self.own_quantity(&self.settings);
        let keeps_images = old.size == new.size && Layers::of(old) == Layers::of(new);

        // First all that can fail, beside what it will replace.
        let prepared = prepared.map(Ok).or_else(|| self.preparation(settings, None).map(Preparation::run));
        let (mut tracer, network) = prepared.transpose()?.map(|ready| (ready.tracer, ready.network)).unzip();
        let mut resized = (!keeps_images).then(|| PictureImages::new(gpu, new)).transpose()?;
        let requests = self.requests_for(settings, self.past.filter(|_| !restarts));
        let passes = resized.as_mut().map_or(&mut self.passes, |resized| &mut resized.passes);
        passes.prepare(gpu, tracer.as_mut().unwrap_or(&mut self.tracer), new, &requests)?;
        self.mean.prepare_for(tracer.as_ref().unwrap_or(&self.tracer), self.own_quantity(settings))?;
        let keeps_denoiser = keeps_images && self.denoiser.is_some();
        let denoiser = if keeps_denoiser { None } else { self.new_denoiser(settings, network.flatten())? };
        if resized.is_some() {
            gpu.wait_idle()?;
        }
        if tracer.is_some() {
            self.retired.add(gpu, &self.tracer)?;
        }

        if new.depth > 2 * old.depth || tracer.as_ref().is_some_and(|tracer| !tracer.costs_like(&self.tracer)) {
            self.mean.forget_costs();
            self.passes.forget_costs();
        }
        if let Some(tracer) = tracer {
            self.tracer = tracer;
        }
        if let Some(resized) = resized {
            self.replace_images(resized);
        }
        if !keeps_denoiser {
            self.denoiser = denoiser;
        } else if !self.settings.look.shows_denoised() {
            self.denoiser.iter_mut().for_each(|denoiser| denoiser.forget_unless_of(self.mean.contents()));
        }
        self.settings = settings.clone();
        if restarts {
            self.restart();
        }
        Ok(restarts)
    }

    /// Starts again from no samples.
    pub fn restart(&mut self) {
        self.restart_at(self.settings.integral.size, self.settings.integral.seed);
    }

    pub fn progress(&self) -> Progress {
        self.mean.progress()
    }

    /// Whether the mean has reached the frame limit, the sample limit, the time limit or the wanted noise.
    pub fn is_finished(&self) -> bool {
        self.settings.schedule.is_met(self.progress(), &self.meter, self.traced)
    }

    /// Whether [`Self::advance`] has anything left to do, for the mean, a pass or the denoiser.
    pub fn is_busy(&self) -> bool {
        self.quota(&self.settings.schedule).is_some() || self.has_work_beside_mean()
    }

    /// Traces some more with no window. It returns quickly, usually with the device still working.
    pub fn advance(&mut self) -> Result<()> {
        let (schedule, before) = (self.settings.schedule, self.progress());
        // Compiling is no part of a time limit.
        if schedule.time_limit.is_some() {
            self.tracer.learners().wait_if_on_their_way()?;
        }
        self.traced = self.began.get_or_insert_with(Instant::now).elapsed();
        self.meter.collect(self.quota(&schedule).is_none())?;
        let quota = self.quota(&schedule);
        let mut requests = self.requests();
        if quota.is_some() {
            self.trace_mean(quota, None)?;
            // Nobody sees the view before the end.
            requests.retain(|&purpose, _| purpose == Purpose::Surface);
        }
        if self.progress().ends_a_frame_since(before) {
            self.ask_for_noise_if_due(false)?;
        }
        self.passes.aim(&requests, &self.settings.integral, &self.mean, quota.is_some());
        self.trace_passes()?;
        if quota.is_none() && !self.passes_are_behind() {
            self.advance_denoiser()?;
        }
        Ok(())
    }

    /// Renders to the end, with no window.
    pub fn finish(&mut self) -> Result<()> {
        while self.is_busy() {
            self.advance()?;
        }
        Ok(())
    }

    /// The noise measurements since the last restart, oldest first.
    pub fn noise_readings(&self) -> &[NoiseReading] {
        self.meter.readings()
    }

    /// Restarts with what may be a draft: smaller than the settings say, to be stretched by the blit, or of another seed.
    pub(crate) fn restart_at(&mut self, size: [u32; 2], seed: u32) {
        self.mean.restart(
            &Integral { seed, ..self.settings.integral.clone() },
            size,
            Series { quantity: self.own_quantity(&self.settings), first_sample: 0 },
        );
        (self.began, self.traced) = (None, Duration::ZERO);
        self.passes.restart();
        self.meter.restart(Vec::new());
        self.past = None;
    }

    /// False if the mean's images hold a view of the surfaces: see [`Self::for_view_alone`].
    pub(crate) fn holds_light(&self) -> bool {
        self.own_quantity(&self.settings) == Quantity::Radiance
    }

    fn own_quantity(&self, settings: &Settings) -> Quantity {
        passes::surface_quantity(settings.look.view).filter(|_| self.is_for_view_alone).unwrap_or_default()
    }

    /// Puts an earlier frame on view, or with `None` the present one. Meanwhile the mean waits, untouched.
    pub(crate) fn show_past(&mut self, past: Option<Progress>) -> Result<()> {
        let requests = self.requests_for(&self.settings, past);
        self.passes.prepare(&self.gpu, &mut self.tracer, &self.settings.integral, &requests)?;
        self.past = past;
        Ok(())
    }

    /// Takes the pipelines of a [`Self::preparation`] for the present settings, unless those have changed too much since.
    pub(crate) fn take_pipelines(&mut self, prepared: Prepared) {
        self.tracer.take_pipelines(&prepared.tracer);
    }

    /// Gives back the images that nothing needs at present.
    pub(crate) fn free_unused(&mut self) -> Result<()> {
        self.gpu.wait_idle()?;
        self.passes.free_unused(&self.requests());
        self.denoiser.take_if(|_| !self.settings.look.shows_denoised());
        (self.output, self.retired) = (None, Retired::default());
        Ok(())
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
        let (gpu, integral) = (&self.gpu, &self.settings.integral);
        let mut tracer = Tracer::new(gpu, &shaders, integral, self.traversal(), Some(&self.tracer))?;
        tracer.prepare(self.own_quantity(&self.settings))?;
        let mut images = PictureImages::new(gpu, integral)?;
        images.passes.prepare(gpu, &mut tracer, integral, &self.requests())?;
        self.mean.gpu_seconds()?;
        self.replace_images(images);
        self.resolver.replace_shader(shaders.resolve.clone());
        (self.tracer, self.shaders) = (tracer, shaders);
        self.mean.forget_costs();
        self.restart();
        Ok(())
    }

    /// `None` unless the settings ask for one.
    fn new_denoiser(&self, settings: &Settings, network: Option<Arc<Network>>) -> Result<Option<Denoiser>> {
        if !settings.look.shows_denoised() {
            return Ok(None);
        }
        let network = network.or(self.denoiser.as_ref().map(|old| old.network.clone()));
        let network = network.map_or_else(|| Network::new(&self.gpu).map(Arc::new), Ok)?;
        Denoiser::new(&self.gpu, network, settings.integral.size, Layers::of(&settings.integral)).map(Some)
    }

    pub(super) fn requests(&self) -> Requests {
        self.requests_for(&self.settings, self.past)
    }

    pub(super) fn requests_but_the_denoisers(&self) -> Requests {
        self.requests().into_iter().filter(|&(purpose, _)| purpose != Purpose::Auxiliary).collect()
    }

    fn requests_for(&self, settings: &Settings, past: Option<Progress>) -> Requests {
        let mut requests = passes::requests(settings, self.progress(), past);
        requests.retain(|&purpose, _| purpose != Purpose::View || self.own_quantity(settings) == Quantity::Radiance);
        requests
    }

    /// The device must be idle.
    fn replace_images(&mut self, PictureImages { passes, means, layers, display }: PictureImages) {
        self.mean.replace_images(means, display.image.size(), layers);
        self.resolver.replace_display(display);
        (self.passes, self.output) = (passes, None);
    }
}
