//! What is rendered: cameras, geometry, materials and light. Nothing here knows Vulkan.

mod camera;
mod dials;
mod spheres;

pub use camera::{Bounds, Camera, Film};
pub use dials::{Dial, DialKind};
pub use spheres::{Sphere, Spheres};

use glam::DVec3;

#[derive(Clone, PartialEq)]
pub enum Scene {
    Spheres(Spheres),
}

impl Scene {
    /// The default scene.
    pub fn spheres() -> Self {
        Self::Spheres(Spheres::default())
    }

    /// The argument that opens this scene again.
    pub fn source(&self) -> String {
        match self {
            Self::Spheres(_) => "spheres".into(),
        }
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Spheres(spheres) => spheres.bounds(),
        }
    }

    /// The point that the shaders' coordinates are measured from.
    pub fn origin(&self) -> DVec3 {
        match self {
            Self::Spheres(_) => DVec3::ZERO,
        }
    }

    /// The camera that the scene opens with, in a picture of this size.
    pub fn first_camera(&self, _size: [u32; 2]) -> Camera {
        match self {
            Self::Spheres(_) => Spheres::camera(),
        }
    }

    /// A factor on the light that comes from far away.
    pub fn sky_strength(&mut self) -> &mut f32 {
        match self {
            Self::Spheres(spheres) => &mut spheres.sky_strength,
        }
    }
}
