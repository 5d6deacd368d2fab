//! Puts a model's linear light in front of its backdrop, for files. The resolve does the same for the screen.

use super::readback::Pixels;
use crate::settings::Backdrop;
use glam::Vec3;

/// With coverage, alpha becomes the opacity. Without, it is left as it is.
pub fn composite(mut light: Pixels<f32>, coverage: Option<&Pixels<f32>>, backdrop: Backdrop) -> Pixels<f32> {
    // The estimate of a deep shadow on the floor can overshoot while it has few samples.
    light
        .values
        .iter_mut()
        .flat_map(|pixel| &mut pixel[..3])
        .filter(|value| **value < 0.0)
        .for_each(|value| *value = 0.0);
    let (colour, is_transparent) = (backdrop.linear(), backdrop == Backdrop::Transparent);
    let coverage = coverage.map_or(&[][..], |coverage| &coverage.values);
    for (pixel, &[_, unshadowed, shadow, _]) in light.values.iter_mut().zip(coverage) {
        // As `backdrop_shown` in shaders/backdrop.glsl.
        let shown = (unshadowed - shadow.max(0.0)).clamp(0.0, 1.0);
        *pixel =
            (Vec3::from_slice(pixel) + shown * colour).extend(if is_transparent { 1.0 - shown } else { 1.0 }).into();
    }
    light
}
