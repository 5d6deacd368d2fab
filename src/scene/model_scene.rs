//! A model with its light and its edits.

use super::camera::{Camera, THREE_QUARTER_VIEW};
use super::environment::Environment;
use super::light_sources::LightSources;
use super::material::Material;
use super::model::Model;
use super::packed::{bits, code};
use super::pose::Pose;
use super::staging::{Staging, floor_under, is_pale};
use anyhow::Result;
use std::sync::Arc;

#[derive(Clone)]
pub struct ModelScene {
    model: Arc<Model>,
    /// The asset's own until they are edited. An edit changes only numbers, never which textures there are.
    pub(super) materials: Arc<Vec<Material>>,
    pub environment: Arc<Environment>,
    /// Degrees about +Y, counter-clockwise seen from above.
    pub environment_rotation: f32,
    pub environment_strength: f32,
    pub staging: Staging,
    /// Whether its light is the studio's, in the balance that [`Self::new`] found.
    is_balanced: bool,
}

impl PartialEq for ModelScene {
    fn eq(&self, other: &Self) -> bool {
        let Self { model, materials, environment, environment_rotation, environment_strength, staging, is_balanced: _ } =
            self;
        Arc::ptr_eq(model, &other.model)
            && (Arc::ptr_eq(materials, &other.materials) || *materials == other.materials)
            && Arc::ptr_eq(environment, &other.environment)
            && *environment_rotation == other.environment_rotation
            && *environment_strength == other.environment_strength
            && *staging == other.staging
    }
}

impl ModelScene {
    /// With no environment given, it is staged in the studio, unless [`Model::is_staged_by_default`] says otherwise.
    pub fn new(model: Arc<Model>, environment: Option<Arc<Environment>>) -> Self {
        let is_balanced = environment.is_none() && model.is_staged_by_default();
        let default = || match (is_balanced, model.has_own_light()) {
            (true, _) => Environment::studio(),
            (false, true) => Environment::constant(0.0),
            (false, false) => Environment::sky(),
        };
        let (staging, environment_strength) =
            if is_balanced { Staging::in_studio(&model) } else { (Staging::default(), 1.0) };
        let mut scene = Self {
            materials: model.asset().materials().clone(),
            environment: environment.unwrap_or_else(|| Arc::new(default())),
            model,
            environment_rotation: 0.0,
            environment_strength,
            staging,
            is_balanced,
        };
        scene.turn_studio_to(&scene.model.first_camera([1, 1]));
        scene
    }

    /// Takes another environment. Unless the staging has been changed since [`Self::new`], that goes, and the
    /// environment is also the background, as if it had been given there.
    pub(crate) fn light_with(&mut self, environment: Arc<Environment>) {
        if std::mem::take(&mut self.is_balanced) && self.staging == Staging::in_studio(&self.model).0 {
            (self.staging, self.environment_strength, self.environment_rotation) = (Staging::default(), 1.0, 0.0);
        }
        self.environment = environment;
    }

    /// If the environment is the studio, turns it so that its key light is over this camera's shoulder.
    pub fn turn_studio_to(&mut self, camera: &Camera) {
        if self.environment.is_studio() {
            // Adding zero makes -0 into 0.
            self.environment_rotation = (camera.side().azimuth - THREE_QUARTER_VIEW.azimuth).round() as f32 + 0.0;
        }
    }

    /// Whether its light was chosen to suit an exposure of 0.
    pub fn is_balanced(&self) -> bool {
        self.is_balanced && self.environment.is_studio()
    }

    /// Whether it stands before a backdrop, and would vanish if that were nearly white.
    pub(crate) fn needs_grey_backdrop(&self) -> bool {
        self.staging.has_backdrop && is_pale(&self.model)
    }

    /// Where the floor is, if it has one.
    pub fn floor_height(&self) -> f64 {
        self.staging.floor_height.unwrap_or_else(|| floor_under(&self.model.meshes().extremes))
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn materials(&self) -> &[Material] {
        &self.materials
    }

    /// The same light and edits, with the asset in another pose.
    pub fn posed(&self, pose: &Pose) -> Result<Self> {
        Ok(self.with_posed(self.model.posed(pose)?))
    }

    pub(crate) fn with_posed(&self, model: Model) -> Self {
        Self { model: Arc::new(model), ..self.clone() }
    }

    /// For `benches/amd_registers.rs`.
    #[doc(hidden)]
    pub fn shader_features(&self) -> u32 {
        self.features(&LightSources::new(&self.model, &self.materials))
    }

    /// The parts of the shaders that it needs.
    pub(crate) fn features(&self, sources: &LightSources) -> u32 {
        let map = self.environment.map();
        let own = bits([
            (code::FEATURE_INSTANCES, self.model.meshes().instance_count() > 0),
            (code::FEATURE_VERTICES, !self.model.meshes().vertices.is_empty()),
            (code::FEATURE_VAST, self.model.meshes().is_vast),
            (code::FEATURE_FLOOR, self.staging.floor),
            (code::FEATURE_BACKDROP, self.staging.has_backdrop),
            (code::FEATURE_ENVIRONMENT_MAP, map.is_some()),
            (code::FEATURE_PEAKS, map.is_some_and(|map| !map.cdfs.is_empty())),
            (code::FEATURE_LIGHT_TREES, sources.needs_trees()),
            (code::LIGHT_ENVIRONMENT, !self.environment.is_black()),
            (code::LIGHT_LAMPS, !sources.lamps.is_empty()),
            (code::LIGHT_PUNCTUAL, !self.model.lights().is_empty()),
        ]);
        self.model.meshes().reaches.keys().fold(own, |all, &used| all | self.materials[used].features())
    }
}
