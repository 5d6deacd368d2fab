//! Finds the surface under a position of the picture.

use crate::render::{Renderer, Series};
use crate::settings::Integral;
use crate::shaders::Quantity;
use anyhow::Result;
use glam::{DVec2, DVec3};

#[derive(Clone, Copy, Debug)]
pub struct Pick {
    /// Along the camera's axis, as a focus distance is measured.
    pub depth: f64,
    pub point: DVec3,
    /// An index into [`crate::Scene::parts`].
    pub part: usize,
}

/// `position` is in pixels.
pub fn pick(renderer: &mut Renderer, position: DVec2) -> Result<Option<Pick>> {
    let Integral { camera, size, .. } = renderer.settings().integral;
    let aimed = camera.aimed_at(position, size);
    // The very first sample goes through the centre of its pixel.
    let one_pixel = Integral { camera: aimed, size: [1, 1], ..renderer.settings().integral.clone() };
    let series = Series { quantity: Quantity::Pick, first_sample: 0 };
    let [distance, part_from_one, ..] = renderer.preview(&one_pixel, series, 1)?.values[0];
    let depth = f64::from(distance) * aimed.axes()[2].dot(camera.axes()[2]);
    let point = aimed.eye + f64::from(distance) * aimed.axes()[2];
    Ok((part_from_one.round() as usize).checked_sub(1).map(|part| Pick { depth, point, part }))
}
