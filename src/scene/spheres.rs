//! The default scene, laid out as `shaders/spheres.glsl` reads it.

use super::{Bounds, Camera};
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    pub albedo: Vec3,
    padding: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Spheres {
    pub large: Sphere,
    pub small: Sphere,
    pub floor_albedo: Vec3,
    pub sky_strength: f32,
}

impl Default for Spheres {
    fn default() -> Self {
        let sphere = |centre, radius, albedo| Sphere { centre, radius, albedo: Vec3::splat(albedo), padding: 0.0 };
        Self {
            large: sphere(Vec3::new(-0.45, 0.0, -0.4), 0.5, 0.85),
            small: sphere(Vec3::new(0.5, -0.2, -0.1), 0.3, 0.3),
            floor_albedo: Vec3::splat(0.55),
            sky_strength: 1.0,
        }
    }
}

impl Spheres {
    pub(super) fn camera() -> Camera {
        let fov = 2.0 * (1.0f64 / 1.7).atan().to_degrees();
        Camera::looking_at(DVec3::new(0.0, 0.3, 1.5), DVec3::new(0.0, 0.3, -0.25), fov)
    }

    pub(super) fn bounds(&self) -> Bounds {
        let corners = |sphere: Sphere| [sphere.centre - sphere.radius, sphere.centre + sphere.radius];
        Bounds::around([self.large, self.small].into_iter().flat_map(corners).map(Vec3::as_dvec3))
    }
}
