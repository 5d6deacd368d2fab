//! What is rendered: cameras, geometry, materials and light. Nothing here knows Vulkan.
//!
//! A model goes from a file (`gltf`) or from code ([`builtin`]) to a [`Description`], and from there
//! to a [`Model`] whose arrays are ready to upload.

pub mod albedo;
pub mod builtin;
mod bvh;
mod camera;
mod description;
mod dials;
mod environment;
pub(crate) mod files;
mod geometry;
mod gltf;
mod lamps;
mod material;
mod model;
pub mod packed;
mod radiance_file;
mod report;
mod spheres;

pub use camera::{Bounds, Camera, Film};
pub use description::{About, Description, Light, NamedCamera, Primitive, Support};
pub use dials::{Dial, DialKind};
pub use environment::{Environment, EnvironmentMap};
pub use geometry::Geometry;
pub use lamps::Lamps;
pub use material::{AlphaMode, Image, Material, Texture, TextureSlot, Wrap};
pub use model::{Model, ModelScene};
pub use report::describe;
pub use spheres::{Sphere, Spheres};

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

    /// The same, for a model that may also read the `granted` folders, and is to stand in `environment`
    /// and not in its default one. `progress` is told what is being done.
    pub fn open_with(
        name: &Path,
        granted: &[PathBuf],
        environment: Option<Arc<Environment>>,
        progress: &dyn Fn(&'static str),
    ) -> Result<Self> {
        let failure = || format!("cannot open {}", name.display());
        let (source, description) = match name.to_str() {
            Some("spheres") => return Ok(Self::spheres()),
            Some(name @ "cornell") => (name.to_owned(), builtin::cornell()),
            Some(name @ "materials") => (name.to_owned(), builtin::materials()),
            _ => {
                let description = gltf::read(name, granted, progress).with_context(failure)?;
                (std::path::absolute(name)?.display().to_string(), description)
            }
        };
        progress("Building the BVH");
        let model = Model::build(source, granted, description).with_context(failure)?;
        Ok(Self::Model(ModelScene::new(Arc::new(model), environment)))
    }

    pub fn as_model(&self) -> Option<&ModelScene> {
        match self {
            Self::Spheres(_) => None,
            Self::Model(scene) => Some(scene),
        }
    }

    /// The argument that opens this scene again.
    pub fn source(&self) -> String {
        self.as_model().map_or("spheres".into(), |scene| scene.model.source.clone())
    }

    /// What was left out of the file, or looked wrong in it. Each names the file.
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.as_model().into_iter().flat_map(|scene| &scene.model.about.warnings);
        warnings
            .map(|warning| {
                format!("{}: {warning}", Path::new(&self.source()).file_name().unwrap_or_default().display())
            })
            .collect()
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Spheres(spheres) => spheres.bounds(),
            Self::Model(scene) => scene.model.geometry.bounds,
        }
    }

    /// The points that a camera must see to see it all.
    pub fn extremes(&self) -> Vec<DVec3> {
        self.as_model().map_or(self.bounds().corners().into(), |scene| scene.model.geometry.extremes.clone())
    }

    /// The point that the shaders' coordinates are measured from.
    pub fn origin(&self) -> DVec3 {
        self.as_model().map_or(DVec3::ZERO, |scene| scene.model.geometry.origin)
    }

    /// The camera that the scene opens with, in a picture of this size.
    pub fn first_camera(&self, size: [u32; 2]) -> Camera {
        self.as_model().map_or_else(Spheres::camera, |scene| scene.model.first_camera(size))
    }

    /// A factor on the light that comes from far away.
    pub fn sky_strength(&mut self) -> &mut f32 {
        match self {
            Self::Spheres(spheres) => &mut spheres.sky_strength,
            Self::Model(scene) => &mut scene.environment_strength,
        }
    }
}
