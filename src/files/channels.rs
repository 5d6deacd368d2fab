//! The channels of an EXR file, and the pictures that they hold. `docs/resume.md` lists them.

use crate::limits;
use crate::render::{Pixels, composite};
use crate::settings::{Backdrop, Pass, Settings};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use xxhash_rust::xxh3::Xxh3;

pub const PICTURE: [&str; 4] = ["R", "G", "B", "A"];
/// With a dot in a name, Blender would take the file for one of several layers.
pub const NOISE: &str = "halfDifference";
pub const PLAIN_MEAN: [&str; 4] = ["R", "G", "B", NOISE];
/// With a floor, a backdrop or the denoiser, the picture is made from the mean, which is then kept beside it.
pub const SEPARATE_MEAN: [&str; 4] = ["meanR", "meanG", "meanB", NOISE];
pub const COVERAGE: [&str; 4] = ["coverage", "backdrop", "shadow", "backdropDifference"];

pub fn of_pass(pass: Pass) -> &'static [&'static str] {
    match pass {
        Pass::Albedo => &["albedo.R", "albedo.G", "albedo.B"],
        Pass::Normal => &["normal.X", "normal.Y", "normal.Z"],
        Pass::Depth => &["Z"],
    }
}

/// How many a resumable file of these settings has.
pub fn count(settings: &Settings) -> usize {
    let is_separate = settings.integral.scene.staging().alters_background() || settings.look.denoise;
    let separate = if is_separate { 3 } else { 0 };
    let backdrop =
        settings.backdrop().map_or(0, |backdrop| COVERAGE.len() + usize::from(backdrop == Backdrop::Transparent));
    PLAIN_MEAN.len() + separate + backdrop + settings.passes.iter().map(|&pass| of_pass(pass).len()).sum::<usize>()
}

pub struct Channels {
    pub size: [u32; 2],
    /// By name, each row by row.
    pub planes: BTreeMap<String, Vec<f32>>,
}

impl Channels {
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, planes: BTreeMap::new() }
    }

    /// Adds the pixels' first components, one for each name.
    pub fn add(&mut self, names: &[&str], pixels: &Pixels<f32>) -> Result<()> {
        for (component, &name) in names.iter().enumerate() {
            let mut plane = limits::reserve("the picture", pixels.values.len())?;
            plane.extend(pixels.values.iter().map(|pixel| pixel[component]));
            self.planes.insert(name.to_owned(), plane);
        }
        Ok(())
    }

    pub fn add_picture(&mut self, picture: &Pixels<f32>, has_alpha: bool) -> Result<()> {
        self.add(&PICTURE[..if has_alpha { 4 } else { 3 }], picture)
    }

    /// Adds the picture, which is the denoised one if that is given, and all that is needed to go on from it.
    pub fn add_mean(
        &mut self,
        (light, coverage): (Pixels<f32>, Option<Pixels<f32>>),
        denoised: Option<Pixels<f32>>,
        settings: &Settings,
    ) -> Result<()> {
        if !settings.integral.scene.staging().alters_background() && denoised.is_none() {
            return self.add(&PLAIN_MEAN, &light);
        }
        self.add(&SEPARATE_MEAN, &light)?;
        coverage.iter().try_for_each(|coverage| self.add(&COVERAGE, coverage))?;
        let picture = denoised.unwrap_or_else(|| composite(light, coverage.as_ref(), settings.look.backdrop));
        self.add_picture(&picture, settings.backdrop() == Some(Backdrop::Transparent))
    }

    /// The reverse of [`Self::add`]. Further components are zero.
    pub fn pixels(&self, names: &[&str]) -> Result<Pixels<f32>> {
        let count = self.size[0] as usize * self.size[1] as usize;
        let mut values = limits::reserve("its pixels", count)?;
        values.resize(count, [0.0; 4]);
        for (component, &name) in names.iter().enumerate() {
            let plane = self.planes.get(name).with_context(|| format!("its channel {name} is missing"))?;
            values.iter_mut().zip(plane).for_each(|(pixel, &value)| pixel[component] = value);
        }
        Ok(Pixels { size: self.size, values })
    }

    /// Of the header's JSON and then the channels, since a wrong count would spoil a mean as a wrong pixel would.
    pub fn checksum(&self, state: &[u8]) -> String {
        const PIXELS_AT_ONCE: usize = 4096;
        let mut hasher = Xxh3::new();
        hasher.update(state);
        let first: Vec<_> = PLAIN_MEAN.iter().filter_map(|&name| self.planes.get(name)).collect();
        let others = self.planes.iter().filter(|(name, _)| !PLAIN_MEAN.contains(&name.as_str()));
        for interleaved in [first].into_iter().chain(others.map(|(_, plane)| vec![plane])) {
            let count = interleaved.iter().map(|plane| plane.len()).min().unwrap_or(0);
            for start in (0..count).step_by(PIXELS_AT_ONCE) {
                let mut values = vec![[0; 4]; PIXELS_AT_ONCE.min(count - start) * interleaved.len()];
                for (place, plane) in interleaved.iter().enumerate() {
                    let own = values[place..].iter_mut().step_by(interleaved.len());
                    own.zip(&plane[start..]).for_each(|(bytes, value)| *bytes = value.to_le_bytes());
                }
                hasher.update(values.as_flattened());
            }
        }
        format!("{:032x}", hasher.digest128())
    }
}
