//! Finds the likely reason why a picture is black, or nearly so.

use super::accumulator::Series;
use super::exposure::exposure_for;
use super::readback::Pixels;
use super::renderer::Renderer;
use crate::settings::View;
use crate::shaders::Quantity;
use anyhow::Result;

/// A pixel below this, after the exposure, is darker than level 25 of 255.
const DARK: f32 = 0.01;
/// A picture with a smaller share of brighter pixels counts as black.
const LEAST_LIT_SHARE: f32 = 0.002;

/// A sentence with the cause and what to try, if the mean is that dark. It waits for the device.
pub fn why_black(renderer: &mut Renderer) -> Result<Option<String>> {
    let look = renderer.settings().look;
    let dark = DARK / look.exposure.exp2();
    if look.view != View::Mean || renderer.read_noise()?.brightness > dark {
        return Ok(None);
    }
    let mean = renderer.read_mean()?;
    if share_above(&mean, dark) >= LEAST_LIT_SHARE {
        return Ok(None);
    }
    let how_dark = if share_above(&mean, 0.0) > 0.0 { "nearly black" } else { "black" };
    let what =
        if renderer.settings().backdrop().is_some() { "but for its backdrop, the picture" } else { "the picture" };
    Ok(Some(format!("{what} is {how_dark}: {}", cause(renderer, &mean)?)))
}

fn share_above(picture: &Pixels<f32>, level: f32) -> f32 {
    picture.values.iter().filter(|[r, g, b, _]| r.max(*g).max(*b) > level).count() as f32 / picture.values.len() as f32
}

fn cause(renderer: &mut Renderer, mean: &Pixels<f32>) -> Result<String> {
    let (trial, stops) = (renderer.settings().integral.trial(), exposure_for(mean));
    if share_above(mean, 0.0) > 0.02 && stops > renderer.settings().look.exposure {
        return Ok(format!(
            "its light is very dim for this exposure. Try --exposure {stops}, which a PNG shows and an EXR does not"
        ));
    }
    let Some(scene) = trial.scene.as_model() else { return Ok("the sky gives no light. Try --env-strength 1".into()) };
    let model = scene.model();
    let has_sky = scene.environment_strength > 0.0 && !scene.environment.is_black();
    let has_lights = !model.lights().is_empty() || model.lamps(scene.materials()).power > 0.0;
    let mut seen = |quantity| {
        renderer.preview(&trial, Series { quantity, first_sample: 0 }, 1).map(|seen| share_above(&seen, 0.0))
    };

    let sentence = if model.meshes().distinct_triangles == 0 {
        "the scene has no triangles. meanlight info says what the file holds"
    } else if !has_sky && !has_lights {
        "nothing gives light. Try --env sky"
    } else if seen(Quantity::Pick)? < 0.01 {
        "the camera sees next to nothing of the model, or only the backs of single-sided faces. Try another --camera, or --eye and --target"
    } else if seen(Quantity::Albedo)? == 0.0 {
        "all that the camera sees has a black material. Try --view normals, or --set to change a colour"
    } else if trial.depth == 1 {
        "at --depth 1, light is not reflected at all. Try a greater depth"
    } else if has_sky {
        "a closed surface, such as a dome or a room, keeps the environment's light out. Try --view albedo to see \
         it, and --set MATERIAL.emission=1,1,1 to make it glow, or move --eye outside"
    } else {
        "the model's own lights do not reach what the camera sees. They may be shut inside opaque geometry, such \
         as a bulb, or point away. Try --env sky, or --set MATERIAL.transmission=1 with MATERIAL.metallic=0"
    };
    Ok(sentence.into())
}
