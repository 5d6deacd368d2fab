//! A model with its light and its edits.

use super::environment::Environment;
use super::lamps::Lamps;
use super::material::Material;
use super::model::Model;
use super::packed::{bits, code};
use super::pose::Pose;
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
}

impl PartialEq for ModelScene {
    fn eq(&self, other: &Self) -> bool {
        let Self { model, materials, environment, environment_rotation, environment_strength } = self;
        Arc::ptr_eq(model, &other.model)
            && (Arc::ptr_eq(materials, &other.materials) || *materials == other.materials)
            && Arc::ptr_eq(environment, &other.environment)
            && *environment_rotation == other.environment_rotation
            && *environment_strength == other.environment_strength
    }
}

impl ModelScene {
    /// With no environment given, a model with no light of its own gets the sky, and any other darkness.
    pub fn new(model: Arc<Model>, environment: Option<Arc<Environment>>) -> Self {
        let default = || Arc::new(if model.has_own_light() { Environment::constant(0.0) } else { Environment::sky() });
        let environment = environment.unwrap_or_else(default);
        Self {
            materials: model.asset().materials().clone(),
            model,
            environment,
            environment_rotation: 0.0,
            environment_strength: 1.0,
        }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn materials(&self) -> &[Material] {
        &self.materials
    }

    /// The same light and edits, with the asset in another pose.
    pub fn posed(&self, pose: &Pose) -> Result<Self> {
        Ok(Self { model: Arc::new(self.model.posed(pose)?), ..self.clone() })
    }

    /// The parts of the shaders that it needs.
    pub(crate) fn features(&self, lamps: &Lamps) -> u32 {
        let map = self.environment.map();
        let own = bits([
            (code::FEATURE_INSTANCES, !self.model.trees().instances.is_empty()),
            (code::FEATURE_VERTICES, !self.model.meshes().vertices.is_empty()),
            (code::FEATURE_VAST, self.model.meshes().is_vast),
            (code::FEATURE_ENVIRONMENT_MAP, map.is_some()),
            (code::LIGHT_ENVIRONMENT, map.is_some_and(|map| !map.cdfs.is_empty())),
            (code::LIGHT_LAMPS, !lamps.triangles.is_empty()),
            (code::LIGHT_PUNCTUAL, !self.model.lights().is_empty()),
        ]);
        self.model.meshes().reaches.keys().fold(own, |all, &used| all | self.materials[used].features())
    }
}
