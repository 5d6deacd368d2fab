//! The built-in environments, as the radiance from each direction.

use super::camera::{Orbit, THREE_QUARTER_VIEW};
use glam::{FloatExt, Vec3};
use std::f32::consts::PI;

/// A clear day: a blue gradient, a sun over the viewer's left shoulder, and plain ground.
pub fn clear_day(direction: Vec3) -> Vec3 {
    // Far larger than the real one: shadows are soft, and its mirror images are less noisy.
    const SUN_RADIUS: f32 = 0.12;
    let sun = Vec3::new(-0.25, 0.72, 0.65).normalize();
    let (haze, from_sun) = (Vec3::new(0.66, 0.70, 0.76), direction.distance(sun));
    if direction.y < 0.0 {
        return Vec3::new(0.21, 0.20, 0.19).lerp(haze, (9.0 * direction.y).exp());
    }
    let disc = (8.0 * (1.0 - from_sun / SUN_RADIUS) + 0.5).clamp(0.0, 1.0) * 2.2 / (PI * SUN_RADIUS * SUN_RADIUS);
    Vec3::new(0.22, 0.35, 0.62).lerp(haze, (-3.0 * direction.y).exp())
        + Vec3::new(1.0, 0.93, 0.82) * (disc + 0.6 * (-6.0 * from_sun).exp())
}

struct SoftBox {
    /// In degrees. The azimuth is counted from the camera's.
    azimuth: f64,
    elevation: f64,
    /// Half its sides, one unit away.
    half_size: [f32; 2],
    radiance: f32,
}

/// A key light, a fill light and a top light. They hang high, so that their shadows end near the model.
const SOFT_BOXES: [SoftBox; 3] = [
    SoftBox { azimuth: -52.0, elevation: 44.0, half_size: [0.36, 0.28], radiance: 6.96 },
    SoftBox { azimuth: 50.0, elevation: 36.0, half_size: [0.26, 0.24], radiance: 4.25 },
    SoftBox { azimuth: 150.0, elevation: 76.0, half_size: [0.40, 0.20], radiance: 2.61 },
];

/// Soft boxes in a dim room with a light floor, all without colour. A matte ball that is seen from the
/// three-quarter view has, on average, its base colour as its radiance.
pub fn studio(direction: Vec3) -> Vec3 {
    const CEILING: f32 = 0.155;
    const GROUND: f32 = 0.695;
    let room = GROUND.lerp(CEILING, smoothstep(-0.2, 0.25, direction.y));
    Vec3::splat(room + SOFT_BOXES.iter().map(|soft_box| soft_box.radiance_from(direction)).sum::<f32>())
}

impl SoftBox {
    fn radiance_from(&self, direction: Vec3) -> f32 {
        let place = Orbit { azimuth: THREE_QUARTER_VIEW.azimuth + self.azimuth, elevation: self.elevation };
        let centre = place.direction().as_vec3();
        let (across, ahead) = (Vec3::Y.cross(centre).normalize(), direction.dot(centre).max(1e-6));
        let within = |axis: Vec3, half_side: f32| smoothstep(1.08, 0.92, direction.dot(axis).abs() / ahead / half_side);
        self.radiance * within(across, self.half_size[0]) * within(centre.cross(across), self.half_size[1])
    }
}

fn smoothstep(zero_at: f32, one_at: f32, value: f32) -> f32 {
    let share = f32::inverse_lerp(zero_at, one_at, value).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
