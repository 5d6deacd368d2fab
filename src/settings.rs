//! Everything that a user can set, sorted by what changing it does to the mean.

use crate::limits;
use crate::scene::{Camera, Scene};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub integral: Integral,
    pub look: Look,
    pub schedule: Schedule,
    /// What to accumulate beside the mean, for [`crate::Renderer::read_pass`].
    pub passes: BTreeSet<Pass>,
}

/// What the samples estimate, and which samples they are. The mean restarts when this value changes
/// and at no other time, so a setting that is put here cannot forget to restart it.
#[derive(Clone, PartialEq)]
pub struct Integral {
    pub scene: Scene,
    pub camera: Camera,
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// Segments in a path, the camera's included.
    pub depth: u32,
    pub seed: u32,
    pub sampler: Sampler,
}

/// How the mean is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// In stops.
    pub exposure: f32,
    pub tonemap: Tonemap,
    pub view: View,
}

/// How fast samples are added, and until when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    pub spp: Spp,
    pub frames: u32,
    /// Stop as soon as the noise estimate is this low.
    pub until_noise: Option<f32>,
}

/// Samples a pixel in each frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spp {
    /// As many as fit in a frame's time.
    Auto,
    Fixed(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum Sampler {
    /// Owen-scrambled Sobol points: less noise for the same samples
    Sobol,
    /// Independent random numbers from xxHash32
    Hash,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum Tonemap {
    /// Plain sRGB; anything above 1 clips
    None,
    /// Khronos PBR Neutral: true colours, soft highlights
    Neutral,
    /// AgX: filmic, with a wide range
    Agx,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum View {
    /// The mean of all samples
    Mean,
    /// The last frame's samples alone
    #[cfg_attr(feature = "app", value(alias = "samples", alias = "frame"))]
    Sample,
    /// Each pixel's first three random numbers
    Random,
    /// The estimated relative error of each pixel
    Noise,
    /// Shading normals, as 0.5 * normal + 0.5
    Normals,
    /// Base colours
    Albedo,
}

/// A picture of the first surface that each path meets, over at most 64 samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Shading normals, as 0.5 * normal + 0.5.
    Normals,
    /// Base colours.
    Albedo,
}

/// Prints a choice as the command line spells it.
macro_rules! display_in_lower_case {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_in_lower_case!(Sampler, Tonemap, View, Pass);

/// Russian roulette ends nearly every path long before this.
pub const DEFAULT_MODEL_DEPTH: u32 = 128;
pub const DEFAULT_FRAMES: u32 = 256;
pub const EXPOSURE_RANGE: std::ops::RangeInclusive<f32> = -40.0..=40.0;

impl Integral {
    /// The same view, small enough to be traced in a moment.
    pub(crate) fn trial(&self) -> Self {
        const LONGER_SIDE: u32 = 48;
        let size = self.size.map(|side| (side * LONGER_SIDE).div_ceil(self.size[0].max(self.size[1])));
        Self { size, seed: 0, ..self.clone() }
    }
}

impl Settings {
    /// What `meanlight render` uses for this scene when given no other flag.
    pub fn new(scene: Scene, size: [u32; 2]) -> Self {
        let (depth, tonemap) = match scene {
            Scene::Spheres(_) => (3, Tonemap::None),
            Scene::Model(_) => (DEFAULT_MODEL_DEPTH, Tonemap::Neutral),
        };
        Self {
            integral: Integral {
                camera: scene.first_camera(size),
                scene,
                size,
                depth,
                seed: 0,
                sampler: Sampler::Sobol,
            },
            look: Look { exposure: 0.0, tonemap, view: View::Mean },
            schedule: Schedule { spp: Spp::Fixed(1), frames: DEFAULT_FRAMES, until_noise: None },
            passes: BTreeSet::new(),
        }
    }

    /// Refuses values that cannot be rendered.
    pub fn check(&self) -> Result<()> {
        let Integral { size, depth, camera, .. } = &self.integral;
        let side = limits::PICTURE_SIDE;
        ensure!(size.iter().all(|n| (1..=side).contains(n)), "a picture has 1 to {side} pixels a side");
        ensure!((1..=limits::DEPTH).contains(depth), "the depth must be from 1 to {}", limits::DEPTH);
        ensure!(self.schedule.frames > 0 && self.schedule.spp != Spp::Fixed(0), "a picture needs at least one sample");
        ensure!(EXPOSURE_RANGE.contains(&self.look.exposure), "the exposure must be from -40 to 40 stops");
        camera.check()
    }
}
