//! Small scenes made in code.

use glam::{DAffine3, DVec3, Vec3};
use meanlight::scene::{Camera, Description, Environment, Material, builtin};
use meanlight::{Scene, Settings};
use std::sync::Arc;

pub fn scene(description: Description, environment: Environment) -> Scene {
    Scene::from_description(description, Some(Arc::new(environment))).unwrap()
}

pub fn settings(scene: Scene, size: [u32; 2], samples: u32) -> Settings {
    let mut settings = Settings::new(scene, size);
    settings.schedule.frames = samples;
    settings
}

/// Looks down -Z with parallel rays, at a patch of this height around the axis.
pub fn face_on(mut settings: Settings, distance: f64, height: f64) -> Settings {
    settings.integral.camera =
        Camera { orthographic: Some(height), ..Camera::looking_at(DVec3::Z * distance, DVec3::ZERO, 40.0) };
    settings
}

/// One square in the plane z = 0 for each material, side by side from the origin on.
pub fn squares(materials: impl IntoIterator<Item = Material>) -> Description {
    let mut description = Description::default();
    for (index, material) in (0..).zip(materials) {
        description.place(builtin::square(), material, DAffine3::from_translation(DVec3::X * 2.0 * f64::from(index)));
    }
    description
}

pub fn lamp(radiance: f32) -> Material {
    Material { emission: Vec3::ONE, emission_strength: radiance, ..Material::matte(Vec3::ZERO) }
}

/// Puts the square at a height, with this half side, facing the plane z = 0.
pub fn overhead(height: f64, half_side: f64) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(
        DVec3::splat(half_side),
        glam::DQuat::from_rotation_x(std::f64::consts::PI),
        DVec3::Z * height,
    )
}
