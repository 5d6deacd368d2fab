//! The scene on the device, and the pipelines that trace it.

use super::learners::{Learners, Recipe};
use super::syllabus::Term;
use super::upload::UploadedModel;
use crate::accumulation;
use crate::gpu::{Binding, Buffer, DescriptorSet, Gpu, Pipeline, Resource};
use crate::scene::Scene;
use crate::scene::packed::{bits, code};
use crate::settings::{Integral, Sampler, Traversal};
use crate::shaders::{FrameShaders, GROUP, Quantity, Spirv, TraceConstants};
use anyhow::Result;
use ash::vk;
use std::collections::HashMap;
use std::sync::Arc;

const TURNS_AN_INVOCATION: f32 = 65_535.0;
/// With the shadow rays, and for the slowest of the invocations that run in step. Hair takes less.
const TURNS_A_FORK: f32 = 6.0;
const TURNS_A_SEGMENT: f32 = 250.0;
const MOST_LEGS: f32 = 16.0;
/// In pixels. Above this, sharing them costs more than it gains.
const SMALL_PICTURE: u32 = 300_000;
const MOST_SHARERS: u32 = 32;

/// The shaders, and the specialization constants before the quantity and after it.
#[derive(Clone, PartialEq)]
struct Variant {
    radiance_shader: Spirv,
    pass_shader: Spirv,
    learning_shaders: [Spirv; 2],
    constants: Vec<u32>,
    relay_legs: u32,
    shares_pixels: bool,
}

/// Cloning one is cheap. It can be made on any thread.
#[derive(Clone)]
pub struct Tracer {
    set: Arc<DescriptorSet>,
    bindings: Vec<Binding>,
    _uniforms: Arc<Buffer>,
    model: Option<Arc<UploadedModel>>,
    traversal: Traversal,
    variant: Variant,
    pipelines: HashMap<Quantity, Arc<Pipeline>>,
    learners: Arc<Learners>,
    gpu: Arc<Gpu>,
}

impl Tracer {
    /// Uploads the scene. Whatever has not changed since `previous` is shared with it. `traversal` is never `Auto`.
    pub fn new(
        gpu: &Arc<Gpu>,
        shaders: &FrameShaders,
        integral: &Integral,
        traversal: Traversal,
        previous: Option<&Self>,
    ) -> Result<Self> {
        let (uniforms, model) = match &integral.scene {
            Scene::Spheres(spheres) => (Buffer::with_data_on_its_way(gpu, "scene", &[*spheres])?, None),
            Scene::Model(scene) => {
                let model =
                    UploadedModel::new(gpu, scene, traversal, previous.and_then(|previous| previous.model.as_deref()))?;
                (Buffer::with_data_on_its_way(gpu, "scene", &[model.uniforms(integral.clamp)])?, Some(model))
            }
        };
        let relay_legs = relay_legs(gpu, integral, traversal);
        let (radiance_shader, pass_shader) = match model {
            None => (shaders.trace_spheres.clone(), shaders.trace_spheres_pass.clone()),
            Some(_) if traversal == Traversal::Hardware => {
                (shaders.trace_model_queries.clone(), shaders.trace_model_queries_pass.clone())
            }
            Some(_) if relay_legs > 1 => (shaders.trace_model_relay.clone(), shaders.trace_model_pass.clone()),
            Some(_) => (shaders.trace_model.clone(), shaders.trace_model_pass.clone()),
        };
        let features = model.as_ref().map_or(0, |model| model.features(gpu))
            | bits([(code::FEATURE_CLAMP, integral.clamp.is_some())]);
        let learn = if traversal == Traversal::Hardware { &shaders.learn_queries } else { &shaders.learn };
        let variant = Variant {
            radiance_shader,
            pass_shader,
            learning_shaders: [learn.clone(), shaders.digest.clone()],
            constants: [&switches(integral)[..], &[features]].concat(),
            relay_legs,
            shares_pixels: shares_pixels(gpu, integral),
        };
        let geometry = model.iter().flat_map(UploadedModel::geometry);
        let resources: Vec<_> = [Resource::UniformBuffer(&uniforms)].into_iter().chain(geometry).collect();
        let alike = previous.filter(|old| old.variant == variant);
        let bindings: Vec<_> = resources.iter().map(Resource::binding).collect();
        let new_learners = || {
            // Their paths have no pixel over which to spread Sobol's points.
            let (shaders, constants) = (variant.learning_shaders.clone(), [&[0], &variant.constants[1..]].concat());
            // A software driver has no core to spare before the first picture.
            let in_background = model.is_some() && !gpu.adapter.is_software() && Term::comes_soon(integral.size);
            let recipe = Recipe { gpu: gpu.clone(), shaders, scene_bindings: bindings.clone(), constants };
            Arc::new(Learners::new(recipe, in_background))
        };
        let mut tracer = Self {
            learners: alike.map_or_else(new_learners, |old| old.learners.clone()),
            bindings,
            set: Arc::new(DescriptorSet::new(gpu, "scene set", &resources)?),
            _uniforms: Arc::new(uniforms),
            model: model.map(Arc::new),
            traversal,
            pipelines: alike.map(|old| old.pipelines.clone()).unwrap_or_default(),
            variant,
            gpu: gpu.clone(),
        };
        tracer.prepare(Quantity::Radiance)?;
        Ok(tracer)
    }

    /// Whether this quantity depends on what has been learned about the light.
    pub fn is_guided(&self, quantity: Quantity) -> bool {
        self.model.is_some() && matches!(quantity, Quantity::Radiance | Quantity::Guide)
    }

    pub fn learners(&self) -> &Learners {
        &self.learners
    }

    pub fn traversal(&self) -> Traversal {
        self.traversal
    }

    /// Whether it can trace the other integral, having been made for the one.
    pub fn serves_both(&self, one: &Integral, other: &Integral) -> bool {
        one.scene == other.scene
            && one.clamp == other.clamp
            && switches(one) == switches(other)
            && relay_legs(&self.gpu, other, self.traversal) == self.variant.relay_legs
            && shares_pixels(&self.gpu, other) == self.variant.shares_pixels
    }

    /// Makes the pipeline for a quantity, unless it exists.
    pub fn prepare(&mut self, quantity: Quantity) -> Result<()> {
        if !self.is_prepared_for(quantity) {
            let sets = [accumulation::BINDINGS, &self.bindings];
            let shared_results =
                if self.variant.shares_pixels { GROUP[0] * GROUP[1] * code::SAMPLES_A_SHARER } else { 1 };
            let constants =
                [&self.variant.constants[..], &[quantity as u32, self.variant.relay_legs, shared_results]].concat();
            let shader =
                if quantity == Quantity::Radiance { &self.variant.radiance_shader } else { &self.variant.pass_shader };
            let pipeline = Pipeline::compute::<TraceConstants>(&self.gpu, "trace", shader, &sets, &constants)?;
            self.pipelines.insert(quantity, Arc::new(pipeline));
        }
        Ok(())
    }

    /// Takes those that it lacks, if the other's fit.
    pub fn take_pipelines(&mut self, other: &Self) {
        for (&quantity, pipeline) in other.pipelines.iter().filter(|_| self.variant == other.variant) {
            self.pipelines.entry(quantity).or_insert_with(|| pipeline.clone());
        }
    }

    pub fn is_prepared_for(&self, quantity: Quantity) -> bool {
        self.pipelines.contains_key(&quantity)
    }

    /// The pipeline for a quantity that has been prepared.
    pub fn pipeline(&self, quantity: Quantity) -> &Pipeline {
        &self.pipelines[&quantity]
    }

    pub fn scene_set(&self) -> vk::DescriptorSet {
        self.set.raw
    }

    /// Whether a path costs about the same in both.
    pub fn costs_like(&self, other: &Self) -> bool {
        let geometry = |tracer: &Self| tracer.model.as_ref().map(|model| Arc::as_ptr(model.scene.model()));
        self.variant == other.variant && geometry(self) == geometry(other)
    }

    /// Lavapipe silently ends an invocation's loops after 65,535 turns in all, so invocations stay short.
    pub fn most_samples_a_dispatch(&self, quantity: Quantity) -> u32 {
        match self.model {
            // The passes' shader has no loop over samples, so their rounding cannot depend on timing.
            _ if quantity != Quantity::Radiance => 1,
            None => 64,
            Some(_) if self.gpu.adapter.is_software() => 1,
            Some(_) if self.variant.shares_pixels => MOST_SHARERS * code::SAMPLES_A_SHARER,
            Some(_) => 16,
        }
    }

    /// Whether no bit of the mean depends on how its samples are split into dispatches.
    pub fn may_split_freely(&self, quantity: Quantity) -> bool {
        self.model.is_some() && quantity == Quantity::Radiance
    }

    /// See `shaders/model/trace.comp`.
    pub fn shares_pixels(&self, quantity: Quantity) -> bool {
        self.variant.shares_pixels && quantity == Quantity::Radiance
    }
}

/// Whether the picture is too small to fill a GPU with one invocation for each pixel.
fn shares_pixels(gpu: &Gpu, Integral { scene, size: [width, height], .. }: &Integral) -> bool {
    scene.as_model().is_some() && !gpu.adapter.is_software() && width * height < SMALL_PICTURE
}

/// How many invocations a path may need on lavapipe: see `shaders/model/relay.comp`. Idle ones cost time too.
fn relay_legs(gpu: &Gpu, integral: &Integral, traversal: Traversal) -> u32 {
    let walks_in_software = gpu.adapter.is_software() && traversal == Traversal::Compute;
    let Some(scene) = integral.scene.as_model().filter(|_| walks_in_software) else { return 1 };
    let room = gpu.adapter.properties.limits.max_compute_work_group_invocations / (GROUP[0] * GROUP[1]);
    let turns = (TURNS_A_SEGMENT + TURNS_A_FORK * scene.model().trees().longest_walk) * integral.depth as f32;
    ((turns / TURNS_AN_INVOCATION).ceil().min(MOST_LEGS) as u32).next_power_of_two().min(room)
}

/// `SOBOL`, `PINHOLE` and `DEPTH`. Only the spheres' paths are so short that fixing the last two pays.
fn switches(Integral { scene, camera, sampler, depth, .. }: &Integral) -> [u32; 3] {
    let spheres = matches!(scene, Scene::Spheres(_));
    let pinhole = camera.orthographic.is_none() && camera.aperture == 0.0;
    [u32::from(*sampler == Sampler::Sobol), u32::from(spheres && pinhole), if spheres { *depth } else { 0 }]
}
