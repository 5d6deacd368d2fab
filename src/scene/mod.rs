//! What is rendered: cameras, geometry, materials and light. Nothing here knows Vulkan.
//!
//! A model goes from a file or from a [`Description`] to an [`Asset`], and with a [`Pose`] to a
//! [`Model`]. What the shaders follow by index or address is private, and checked when it is built.

pub(crate) mod albedo;
mod asset;
pub mod builtin;
mod bvh;
mod camera;
mod choice;
mod description;
mod distribution;
mod environment;
pub(crate) mod files;
mod gltf;
mod ktx;
mod lamps;
mod light_sources;
mod light_tree;
mod material;
mod meshes;
mod model;
mod model_scene;
mod openexr;
#[doc(hidden)]
pub mod packed;
mod parameters;
mod pose;
mod provenance;
mod radiance_file;
mod radiance_picture;
mod report;
mod skies;
mod spheres;
mod staging;
mod trees;
mod wide_nodes;

pub use asset::Asset;
pub use camera::{Bounds, Camera, Orbit};
pub use choice::{Choices, NoSuchChoice};
pub use description::{Description, Light, NamedCamera, Primitive};
pub use environment::Environment;
pub(crate) use light_sources::LightSources;
pub use material::{AlphaMode, Image, Material, Texture, TextureSlot, Wrap};
pub use model::Model;
pub use model_scene::ModelScene;
pub use packed::Vertex;
pub(crate) use parameters::{Parameter, ParameterKind};
pub use pose::{Moment, NamedAnimation, Pose};
pub use provenance::Provenance;
pub use report::{Contents, describe};
pub use spheres::{Sphere, Spheres};
pub use staging::Staging;
pub(crate) use staging::floor_under;

use anyhow::{Context, Result};
use glam::DVec3;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const BUILT_IN: [&str; 3] = ["spheres", "cornell", "materials"];

/// Cloning one is cheap: a model's data is shared.
#[derive(Clone, PartialEq)]
pub enum Scene {
    Spheres(Spheres),
    Model(ModelScene),
}

impl Scene {
    /// The default scene.
    pub fn spheres() -> Self {
        Self::Spheres(Spheres::default())
    }

    /// One of [`BUILT_IN`], or a glTF file.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(name.as_ref(), &[], None, &|_| {})
    }

    /// The same, for a model that may also read in `allowed_folders`, and is to stand in `environment`
    /// and not in its default one. `progress` is told what is being done.
    pub fn open_with(
        name: &Path,
        allowed_folders: &[PathBuf],
        environment: Option<Arc<Environment>>,
        progress: &dyn Fn(&'static str),
    ) -> Result<Self> {
        Self::open_chosen(name, allowed_folders, environment, &Choices::default(), progress)
    }

    /// The same with another of the file's scenes, a variant, or a moment of an animation.
    pub fn open_chosen(
        name: &Path,
        allowed_folders: &[PathBuf],
        environment: Option<Arc<Environment>>,
        choices: &Choices,
        progress: &dyn Fn(&'static str),
    ) -> Result<Self> {
        if name.to_str().is_some_and(|name| BUILT_IN.contains(&name)) {
            choices.expect_none().with_context(|| format!("cannot open {}", name.display()))?;
        }
        let built_in = |name: &str, description| Asset::described(Provenance::BuiltIn(name.into()), description);
        let asset = match name.to_str() {
            Some("spheres") => return Ok(Self::spheres()),
            Some(name @ "cornell") => built_in(name, builtin::cornell()),
            Some(name @ "materials") => built_in(name, builtin::materials()),
            _ => Asset::open(name, allowed_folders, choices.scene_index, progress),
        };
        let model = asset
            .map(Arc::new)
            .and_then(|asset| Model::build(asset.clone(), &asset.pose_for(choices)?, None, progress));
        let model = model.with_context(|| format!("cannot open {}", name.display()))?;
        Ok(Self::Model(ModelScene::new(Arc::new(model), environment)))
    }

    /// A model that is made in code, at rest.
    pub fn from_description(description: Description, environment: Option<Arc<Environment>>) -> Result<Self> {
        let model = Model::new(Arc::new(Asset::from_description(description)?), &Pose::default())?;
        Ok(Self::Model(ModelScene::new(Arc::new(model), environment)))
    }

    pub fn as_model(&self) -> Option<&ModelScene> {
        match self {
            Self::Spheres(_) => None,
            Self::Model(scene) => Some(scene),
        }
    }

    /// The default for the spheres, which have none.
    pub fn staging(&self) -> Staging {
        self.as_model().map(|scene| scene.staging).unwrap_or_default()
    }

    pub fn provenance(&self) -> Provenance {
        match self {
            Self::Spheres(_) => Provenance::BuiltIn("spheres".into()),
            Self::Model(scene) => scene.model().asset().provenance().clone(),
        }
    }

    /// The model's file, every file that it names, and the environment's file.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let Some(scene) = self.as_model() else { return Vec::new() };
        let mut inputs = scene.model().asset().inputs().to_vec();
        if let Provenance::File { path, .. } = scene.environment.provenance() {
            inputs.push(path.clone());
        }
        inputs
    }

    /// What was left out of the model's file and the environment's, or looked wrong in them. Each names its file.
    pub fn warnings(&self) -> Vec<String> {
        let Some(scene) = self.as_model() else { return Vec::new() };
        [self.provenance().name_in(&scene.model().asset().warnings()), scene.environment.warnings()].concat()
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Spheres(spheres) => spheres.bounds(),
            Self::Model(scene) => scene.model().meshes().bounds,
        }
    }

    /// The points that a camera must see to see it all.
    pub fn extremes(&self) -> Vec<DVec3> {
        self.as_model().map_or(self.bounds().corners().into(), |scene| scene.model().meshes().extremes.clone())
    }

    /// The point that the shaders' coordinates are measured from.
    pub fn origin(&self) -> DVec3 {
        self.as_model().map_or(DVec3::ZERO, |scene| scene.model().meshes().origin)
    }

    /// The camera that the scene opens with, in a picture of this size.
    pub fn first_camera(&self, size: [u32; 2]) -> Camera {
        self.as_model().map_or_else(Spheres::camera, |scene| scene.model().first_camera(size))
    }

    /// A factor on the light that comes from far away.
    pub fn sky_strength(&self) -> f32 {
        match self {
            Self::Spheres(spheres) => spheres.sky_strength,
            Self::Model(scene) => scene.environment_strength,
        }
    }

    pub fn sky_strength_mut(&mut self) -> &mut f32 {
        match self {
            Self::Spheres(spheres) => &mut spheres.sky_strength,
            Self::Model(scene) => &mut scene.environment_strength,
        }
    }
}
