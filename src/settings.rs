//! Everything that a user can set, sorted by what changing it does to the mean.

use crate::colour::from_srgb;
use crate::limits;
use crate::scene::{Camera, Model, Pose, Scene};
use anyhow::{Result, ensure};
use glam::Vec3;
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
    /// The most light that one of a model's samples may bring by bouncing.
    pub clamp: Option<f32>,
}

/// How the mean is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// In stops.
    pub exposure: f32,
    pub tonemap: Tonemap,
    pub view: View,
    /// It shows only if the scene's staging has a backdrop.
    pub backdrop: Backdrop,
    /// It changes only the view of the mean, and never the mean.
    pub denoise: bool,
}

impl Look {
    pub fn shows_denoised(&self) -> bool {
        self.denoise && self.view == View::Mean
    }
}

/// What stands behind a model in place of its environment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backdrop {
    Transparent,
    /// In sRGB.
    Colour([u8; 3]),
}

impl Default for Backdrop {
    fn default() -> Self {
        Self::Colour([0xF4; 3])
    }
}

impl Backdrop {
    /// For a model that is itself nearly white.
    const GREY: Self = Self::Colour([0xCC; 3]);

    /// Black if it is transparent.
    pub fn linear(self) -> Vec3 {
        match self {
            Self::Transparent => Vec3::ZERO,
            Self::Colour(levels) => levels.map(|level| from_srgb(f32::from(level) / 255.0)).into(),
        }
    }
}

impl fmt::Display for Backdrop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transparent => out.write_str("transparent"),
            Self::Colour([red, green, blue]) => write!(out, "{red:02x}{green:02x}{blue:02x}"),
        }
    }
}

/// How fast samples are added, and until when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    pub spp: Spp,
    pub frames: u32,
    /// Stop as soon as the noise estimate is this low.
    pub until_noise: Option<f32>,
    /// Stop after tracing for this many seconds, once there is a sample.
    pub time_limit: Option<f32>,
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
    /// What has been learned about a model's light: red for lights, green for bounces, blue for the sky
    Guide,
}

/// A picture of the surfaces that the camera sees. Where it sees none, albedo and normal are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum Pass {
    /// Base colours, past smooth glass and mirrors
    Albedo,
    /// The same surfaces' shading normals in the world, from -1 to 1
    #[cfg_attr(feature = "app", value(alias = "normals"))]
    Normal,
    /// Along the camera's axis, to the first surface in each pixel's centre
    Depth,
}

/// How rays find a model's triangles. It is chosen when a device is opened, and changes no picture but for its noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum Traversal {
    /// In hardware, on a real GPU that has it and that passes a short check
    #[default]
    Auto,
    /// By meanlight's own tree, in the compute shader
    Compute,
    /// By the device's ray queries
    Hardware,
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
display_in_lower_case!(Sampler, Tonemap, View, Pass, Traversal);

/// Russian roulette ends nearly every path long before this.
pub const DEFAULT_MODEL_DEPTH: u32 = 128;
pub const DEFAULT_FRAMES: u32 = 256;
pub const EXPOSURE_RANGE: std::ops::RangeInclusive<f32> = -40.0..=40.0;

impl Spp {
    pub(crate) fn at_least(self) -> u32 {
        match self {
            Self::Auto => 1,
            Self::Fixed(spp) => spp,
        }
    }
}

impl Schedule {
    /// Whether anything but a count ends it.
    pub(crate) fn has_own_end(&self) -> bool {
        self.until_noise.is_some() || self.time_limit.is_some()
    }
}

impl Integral {
    /// The same with the model in another pose. A camera that stands where one of the file's does moves with that.
    pub fn posed(&self, pose: &Pose) -> Result<Self> {
        let Scene::Model(scene) = &self.scene else { return Ok(self.clone()) };
        Ok(self.with_posed(scene.model().posed(pose)?))
    }

    /// The quick half of that. The model must be of the same asset.
    pub(crate) fn with_posed(&self, model: Model) -> Self {
        let Scene::Model(scene) = &self.scene else { return self.clone() };
        let (posed, mut camera) = (scene.with_posed(model), self.camera);
        let place = |camera: Camera| (camera.eye, camera.target, camera.up);
        let is_in_use = |index: &String| scene.model().camera(index).is_ok_and(|own| place(own) == place(camera));
        let followed = (0..scene.model().cameras().len()).map(|index| index.to_string()).find(is_in_use);
        if let Some(moved) = followed.and_then(|index| posed.model().camera(&index).ok()) {
            (camera.eye, camera.target, camera.up) = place(moved);
        }
        Self { scene: Scene::Model(posed), camera, ..*self }
    }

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
        let is_pale = scene.as_model().is_some_and(|scene| scene.needs_grey_backdrop());
        let backdrop = if is_pale { Backdrop::GREY } else { Backdrop::default() };
        Self {
            integral: Integral {
                camera: scene.first_camera(size),
                scene,
                size,
                depth,
                seed: 0,
                sampler: Sampler::Sobol,
                clamp: None,
            },
            look: Look { exposure: 0.0, tonemap, view: View::Mean, backdrop, denoise: false },
            schedule: Schedule { spp: Spp::Fixed(1), frames: DEFAULT_FRAMES, until_noise: None, time_limit: None },
            passes: BTreeSet::new(),
        }
    }

    /// `None` where the environment is seen.
    pub fn backdrop(&self) -> Option<Backdrop> {
        self.integral.scene.staging().has_backdrop.then_some(self.look.backdrop)
    }

    /// The spheres have no backdrop, whatever is set.
    pub fn set_backdrop(&mut self, backdrop: Option<Backdrop>) {
        if let Scene::Model(scene) = &mut self.integral.scene {
            scene.staging.has_backdrop = backdrop.is_some();
        }
        self.look.backdrop = backdrop.unwrap_or(self.look.backdrop);
    }

    /// Refuses values that cannot be rendered.
    pub fn check(&self) -> Result<()> {
        let Integral { scene, size, depth, camera, clamp, .. } = &self.integral;
        let side = limits::PICTURE_SIDE;
        ensure!(size.iter().all(|n| (1..=side).contains(n)), "a picture has 1 to {side} pixels a side");
        ensure!((1..=limits::DEPTH).contains(depth), "the depth must be from 1 to {}", limits::DEPTH);
        ensure!(self.schedule.frames > 0 && self.schedule.spp != Spp::Fixed(0), "a picture needs at least one sample");
        ensure!(EXPOSURE_RANGE.contains(&self.look.exposure), "the exposure must be from -40 to 40 stops");
        ensure!(clamp.is_none_or(|most| most > 0.0 && most.is_finite()), "the clamp must be above 0");
        scene.staging().check()?;
        camera.check()
    }
}
