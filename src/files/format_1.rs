//! Reads the header of format 1, which release 0.1.0 wrote. `docs/resume.md` describes it.

use super::header::{Goal, Header, Recipe};
use super::picture::{Input, Picture, Projection};
use crate::settings::DEFAULT_FRAMES;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::str::FromStr;

pub const NOISE_CHANNEL: &str = "noise.halfDifference";

/// It names no model, and tells each by a hash of structs that are long gone. These two are worth knowing.
const BUILT_IN: [(&str, &str); 3] = [
    ("spheres", "spheres"),
    ("8dda755b61f20a53f9db235c57f72eba", "cornell"),
    ("ad9f4f633ba415333f7115f630ef6176", "materials"),
];
const HASH_DIGITS: usize = 32;

#[derive(Deserialize)]
struct State {
    samples: u32,
    rejected_samples: u64,
    /// By the names of the flags.
    settings: BTreeMap<String, String>,
}

/// `None` if it is damaged.
pub fn parse(json: &[u8]) -> Option<Header> {
    let State { samples, rejected_samples, settings } = serde_json::from_slice(json).ok()?;
    let picture = picture(&settings)?;
    // It does not say how far the render was to go. Without `--frames`, it was this far.
    let goal = Some(Goal { frames: DEFAULT_FRAMES, until_noise: None, time_limit: None });
    let recipe = Recipe {
        revision: 1,
        picture,
        allowed_folders: Vec::new(),
        exposure: None,
        tonemap: None,
        view: None,
        backdrop: None,
        denoise: false,
        passes: Default::default(),
        goal,
        is_experiment: false,
    };
    Some(Header { samples, rejected_samples, folder: String::new(), recipe })
}

fn picture(settings: &BTreeMap<String, String>) -> Option<Picture> {
    let text = |name: &str| settings.get(name).map(String::as_str);
    let scene = BUILT_IN.into_iter().find(|(hash, _)| text("scene") == Some(hash));
    let environment = |value: &str| match value.len() == HASH_DIGITS && !value.contains('.') {
        true => Input::Unidentified,
        false => Input::BuiltIn(value.into()),
    };
    Some(Picture {
        scene: scene.map_or(Input::Unidentified, |(_, name)| Input::BuiltIn(name.into())),
        env: text("env").map(environment),
        env_strength: text("env-strength")?.parse().ok()?,
        env_rotation: text("env-rotation").map(str::parse).transpose().ok()?,
        scene_index: None,
        variant: None,
        moment: None,
        set: text("set").unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        size: list(text("size")?, 'x')?,
        spp: text("spp")?.parse().ok()?,
        depth: text("depth")?.parse().ok()?,
        seed: text("seed")?.parse().ok()?,
        sampler: serde_json::from_value(text("sampler")?.into()).ok()?,
        eye: list(text("eye")?, ',')?,
        target: list(text("target")?, ',')?,
        up: list(text("up")?, ',')?,
        projection: match text("ortho") {
            Some(height) => Projection::Ortho(height.parse().ok()?),
            None => Projection::Fov(text("fov")?.parse().ok()?),
        },
        aperture: text("aperture")?.parse().ok()?,
        focus: text("focus").map(str::parse).transpose().ok()?,
        staging: Default::default(),
        clamp: None,
    })
}

fn list<T: FromStr, const N: usize>(text: &str, separator: char) -> Option<[T; N]> {
    text.split(separator).map(|number| number.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}
