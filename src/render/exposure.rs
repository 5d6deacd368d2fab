//! A starting exposure for scenes whose own lights may be in any units.

use super::accumulator::Series;
use super::readback::Pixels;
use super::renderer::Renderer;
use crate::settings::EXPOSURE_RANGE;
use anyhow::Result;

const WELL_LIT: f32 = 0.35;
const TOLERATED_STOPS: f32 = 3.0;
const TRIAL_SAMPLES: u32 = 8;

/// In stops: 0, unless the scene's own lights make a small trial picture far too bright or too dark at that.
pub fn readable_exposure(renderer: &mut Renderer) -> Result<f32> {
    let integral = &renderer.settings().integral;
    if !integral.scene.as_model().is_some_and(|scene| scene.model().has_own_light() && !scene.is_balanced()) {
        return Ok(0.0);
    }
    let trial = integral.trial();
    Ok(exposure_for(&renderer.preview(&trial, Series::default(), TRIAL_SAMPLES)?))
}

pub fn exposure_for(picture: &Pixels<f32>) -> f32 {
    let brightnesses = picture.values.iter().map(|[r, g, b, _]| (r + g + b) / 3.0);
    let mut lit: Vec<_> = brightnesses.filter(|&value| value > 0.0).collect();
    lit.sort_by(f32::total_cmp);
    let floor = lit.get(lit.len() * 99 / 100).map_or(0.0, |bright| bright / 1000.0);
    lit.retain(|&value| value >= floor);
    // Of the lit pixels, one that is brighter than most: neither a lamp nor a shadow should decide.
    let stops = lit.get(lit.len() * 7 / 10).map_or(0.0, |typical| (WELL_LIT / typical).log2());
    if stops.abs() > TOLERATED_STOPS {
        stops.round().clamp(*EXPOSURE_RANGE.start(), *EXPOSURE_RANGE.end())
    } else {
        0.0
    }
}
