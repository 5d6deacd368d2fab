//! All that must be the same for more samples to belong in a saved mean.

use crate::scene::{Camera, Choices, Moment, Provenance, Scene, Staging};
use crate::settings::{Integral, Sampler};
use crate::text::printable;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

/// Part of the format: see `docs/resume.md`. The fields are named as the flags are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub scene: Input,
    /// `None` for the spheres, which have a sky of their own.
    pub env: Option<Input>,
    pub env_strength: f32,
    pub env_rotation: Option<f32>,
    pub scene_index: Option<usize>,
    pub variant: Option<usize>,
    pub moment: Option<Moment>,
    pub set: Vec<String>,
    pub size: [u32; 2],
    pub spp: u32,
    pub depth: u32,
    pub seed: u32,
    pub sampler: Sampler,
    pub eye: [f64; 3],
    pub target: [f64; 3],
    pub up: [f64; 3],
    pub projection: Projection,
    pub aperture: f64,
    pub focus: Option<f64>,
    #[serde(default)]
    pub staging: Staging,
    pub clamp: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    Fov(f64),
    Ortho(f64),
}

/// A scene or an environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    BuiltIn(String),
    /// Told by its bytes, so that it can be moved and renamed. The path is only a hint.
    File {
        digest: String,
        path: String,
    },
    /// A file that format 1 told in another way, or something made or posed in code.
    Unidentified,
}

impl Input {
    pub fn of(provenance: &Provenance) -> Self {
        match provenance {
            Provenance::BuiltIn(name) => Self::BuiltIn(name.clone()),
            Provenance::File { path, digest } => {
                Self::File { digest: format!("{digest:032x}"), path: path.display().to_string() }
            }
            Provenance::Code => Self::Unidentified,
        }
    }

    /// Where a file was when the picture was saved.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::File { path, .. } => Some(path),
            _ => None,
        }
    }

    /// False if `now` is known to be something else.
    pub fn may_be(&self, now: &Self) -> bool {
        match (self, now) {
            (Self::File { digest, .. }, Self::File { digest: now, .. }) => digest == now,
            // Format 1's hash of these two can depend on the system's sine.
            (Self::Unidentified, Self::BuiltIn(name)) => name == "cornell" || name == "materials",
            (Self::Unidentified, _) => true,
            _ => self == now,
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::BuiltIn(name) => name,
            Self::File { path, .. } => path,
            Self::Unidentified => "a file",
        })
    }
}

impl Picture {
    pub fn of(integral: &Integral, spp: u32) -> Self {
        // No `..` in these patterns: a new setting does not compile until it is listed.
        let &Integral { ref scene, camera, size, depth, seed, sampler, clamp } = integral;
        let Camera { eye, target, up, fov, orthographic, aperture, focus } = camera;
        let model = scene.as_model().map(|scene| scene.model());
        Self {
            scene: match scene.as_model() {
                Some(scene) if scene.model().pose().is_made_in_code() => Input::Unidentified,
                _ => Input::of(&scene.provenance()),
            },
            env: scene.as_model().map(|scene| Input::of(scene.environment.provenance())),
            env_strength: scene.sky_strength(),
            env_rotation: scene.as_model().map(|scene| scene.environment_rotation),
            scene_index: model.and_then(|model| model.asset().scene_index()),
            variant: model.and_then(|model| model.pose().variant),
            moment: model.and_then(|model| model.pose().moment),
            set: scene.edits(),
            size,
            spp,
            depth,
            seed,
            sampler,
            eye: eye.into(),
            target: target.into(),
            up: up.into(),
            projection: orthographic.map_or(Projection::Fov(fov), Projection::Ortho),
            aperture,
            focus,
            staging: scene.staging(),
            clamp,
        }
    }

    /// How its scene is to be opened.
    pub fn choices(&self) -> Choices {
        Choices {
            scene_index: self.scene_index,
            variant: self.variant.map(|index| index.to_string()),
            animation: self.moment.map(|moment| moment.animation.to_string()),
            time: self.moment.map(|moment| moment.seconds),
        }
    }

    /// The reverse, given the scene as it opens.
    pub fn integral(&self, mut scene: Scene) -> Result<Integral> {
        for edit in &self.set {
            scene.set(edit).with_context(|| printable(&format!("its edit {edit} does not fit the scene")))?;
        }
        *scene.sky_strength_mut() = self.env_strength;
        if let Scene::Model(scene) = &mut scene {
            scene.environment_rotation = self.env_rotation.unwrap_or_default();
            scene.staging = self.staging;
        }
        let (fov, orthographic) = match self.projection {
            Projection::Fov(fov) => (fov, None),
            Projection::Ortho(height) => (scene.first_camera(self.size).fov, Some(height)),
        };
        let Self { size, depth, seed, sampler, eye, target, up, aperture, focus, clamp, .. } = *self;
        let camera =
            Camera { eye: eye.into(), target: target.into(), up: up.into(), fov, orthographic, aperture, focus };
        Ok(Integral { scene, camera, size, depth, seed, sampler, clamp })
    }

    /// Whether its scene and environment can be recognised without rendering them.
    pub fn is_identified(&self) -> bool {
        self.scene != Input::Unidentified && self.env != Some(Input::Unidentified)
    }

    /// Each flag with its value, which is empty for a switch, but for the scene, `--env` and `--background`.
    /// Floats print with enough digits to parse back exactly.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let triple = |[x, y, z]: [f64; 3]| format!("{x},{y},{z}");
        let mut flags = vec![
            ("size", format!("{}x{}", self.size[0], self.size[1])),
            ("depth", self.depth.to_string()),
            ("seed", self.seed.to_string()),
            ("sampler", self.sampler.to_string()),
            ("eye", triple(self.eye)),
            ("target", triple(self.target)),
            ("up", triple(self.up)),
            match self.projection {
                Projection::Fov(degrees) => ("fov", degrees.to_string()),
                Projection::Ortho(height) => ("ortho", height.to_string()),
            },
            ("aperture", self.aperture.to_string()),
            ("env-strength", self.env_strength.to_string()),
        ];
        flags.extend(self.env_rotation.map(|degrees| ("env-rotation", degrees.to_string())));
        flags.extend(self.focus.map(|distance| ("focus", distance.to_string())));
        let Staging { floor, floor_height, has_backdrop: _, light_strength, emission_strength } = self.staging;
        flags.extend(floor.then(|| ("floor", String::new())));
        flags.extend(floor_height.filter(|_| floor).map(|height| ("floor-height", height.to_string())));
        let strengths = [("light-strength", light_strength), ("emission-strength", emission_strength)];
        flags.extend(
            strengths.into_iter().filter(|flag| flag.1 != 1.0).map(|(name, factor)| (name, factor.to_string())),
        );
        flags.extend(self.clamp.map(|most| ("clamp", most.to_string())));
        let Choices { scene_index, variant, animation, time } = self.choices();
        flags.extend(scene_index.map(|index| ("scene-index", index.to_string())));
        flags.extend(variant.map(|index| ("variant", index)));
        flags.extend(animation.map(|index| ("animation", index)));
        flags.extend(time.map(|seconds| ("time", seconds.to_string())));
        flags.extend(self.set.iter().map(|edit| ("set", edit.clone())));
        flags.push(("spp", self.spp.to_string()));
        flags
    }

    /// A line for each flag that `wanted` gives another value.
    pub fn differences(&self, wanted: &Self) -> Vec<String> {
        let [saved, wanted] = [self, wanted].map(|picture| {
            let background = if picture.staging.has_backdrop { "a colour or transparent" } else { "env" };
            [picture.flags(), vec![("background", background.into())]].concat()
        });
        let value = |flags: &[(&str, String)], name: &str| {
            let values: Vec<_> = flags.iter().filter(|flag| flag.0 == name).map(|flag| flag.1.as_str()).collect();
            match values[..] {
                [] => "not given".to_owned(),
                [""] => "given".to_owned(),
                _ => values.join(" "),
            }
        };
        let difference = |name| {
            let (then, now) = (value(&saved, name), value(&wanted, name));
            (then != now).then(|| printable(&format!("--{name} was {then} and is now {now}")))
        };
        let names: BTreeSet<_> = saved.iter().chain(&wanted).map(|flag| flag.0).collect();
        names.into_iter().filter_map(difference).collect()
    }
}
