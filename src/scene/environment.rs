//! Light from far away: a constant, a built-in sky or studio, or an equirectangular picture.

use super::distribution::running_shares;
use super::files;
use super::provenance::Provenance;
use super::radiance_file;
use super::radiance_picture::{RadiancePicture, checked_size};
use super::skies;
use crate::limits;
use anyhow::{Context, Result, anyhow, ensure};
use glam::{Vec3, Vec4};
use rayon::prelude::*;
use std::f32::consts::{PI, TAU};
use std::path::Path;

/// Wider maps are averaged down to this, which is half a gigabyte on the device.
const WIDEST: usize = 8192;
const STUDIO: &str = "studio";

pub struct Environment {
    provenance: Provenance,
    /// The radiance if there is no map, and otherwise 1.
    factor: f32,
    map: Option<EnvironmentMap>,
    warnings: Vec<String>,
}

pub struct EnvironmentMap {
    pub size: [u32; 2],
    /// Radiance, and the probability for a unit of the map's area.
    pub texels: Vec<[f32; 4]>,
    /// Over the rows, then over each row's texels. Empty if the map is too even to be worth aiming at.
    pub cdfs: Vec<f32>,
    /// The radiance that it gives a level, white surface.
    level_radiance: Vec3,
}

impl Environment {
    /// From a value of `--env`: `studio`, `sky`, a number, or a file.
    pub fn open(source: &Path) -> Result<Self> {
        source.to_str().and_then(Self::built_in).unwrap_or_else(|| {
            Self::read(source).with_context(|| format!("cannot read the environment {}", source.display()))
        })
    }

    /// `None` unless the text is `studio`, `sky` or a number.
    pub(crate) fn built_in(text: &str) -> Option<Result<Self>> {
        if text.eq_ignore_ascii_case("sky") {
            return Some(Ok(Self::sky()));
        }
        if text.eq_ignore_ascii_case(STUDIO) {
            return Some(Ok(Self::studio()));
        }
        let radiance: f32 = text.trim().parse().ok()?;
        Some(match (0.0..=1e9).contains(&radiance) {
            true => Ok(Self::constant(radiance)),
            false => Err(anyhow!("--env {text}: a radiance goes from 0 to 1e9")),
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let bytes = files::read_regular(path, limits::FILE_BYTES)?;
        let digest = xxhash_rust::xxh3::xxh3_128(&bytes);
        let RadiancePicture { size, pixels, warnings } = radiance_file::decode(&bytes)?;
        drop(bytes);
        Ok(Self {
            warnings,
            ..Self::with_map(Provenance::File { path: std::path::absolute(path)?, digest }, size, pixels)
        })
    }

    pub fn constant(radiance: f32) -> Self {
        Self {
            provenance: Provenance::BuiltIn(radiance.to_string()),
            factor: radiance,
            map: None,
            warnings: Vec::new(),
        }
    }

    /// A clear day with a large, soft sun.
    pub fn sky() -> Self {
        Self::painted("sky", skies::clear_day)
    }

    /// Neutral soft boxes, in which a base colour comes out as itself.
    pub fn studio() -> Self {
        Self::painted(STUDIO, skies::studio)
    }

    pub fn is_studio(&self) -> bool {
        matches!(&self.provenance, Provenance::BuiltIn(name) if name == STUDIO)
    }

    fn painted(name: &str, radiance: fn(Vec3) -> Vec3) -> Self {
        const WIDTH: usize = 512;
        const HEIGHT: usize = 256;
        let texel = |index: usize| {
            let around = TAU * (((index % WIDTH) as f32 + 0.5) / WIDTH as f32 - 0.5);
            let down = PI * ((index / WIDTH) as f32 + 0.5) / HEIGHT as f32;
            radiance(Vec3::new(down.sin() * around.cos(), down.cos(), down.sin() * around.sin()))
        };
        let texels = (0..WIDTH * HEIGHT).into_par_iter().map(texel).collect();
        Self::with_map(Provenance::BuiltIn(name.into()), [WIDTH, HEIGHT], texels)
    }

    /// From an equirectangular picture, row by row from the top.
    pub fn from_pixels([width, height]: [usize; 2], pixels: Vec<Vec3>) -> Result<Self> {
        let size = checked_size((width, height))?;
        ensure!(pixels.len() == width * height, "the map is {width}x{height}, but has {} pixels", pixels.len());
        Ok(Self::with_map(Provenance::Code, size, pixels))
    }

    fn with_map(provenance: Provenance, mut size: [usize; 2], mut pixels: Vec<Vec3>) -> Self {
        // A sun that overflowed a half float is still the brightest thing there.
        let brightest =
            pixels.iter().flat_map(|pixel| pixel.to_array()).filter(|value| value.is_finite()).fold(0.0, f32::max);
        pixels.par_iter_mut().for_each(|pixel| {
            *pixel = pixel.map(|value| if value > 0.0 { value.min(brightest).min(1e18) } else { 0.0 })
        });
        while size[0] > WIDEST {
            (size, pixels) = halved(size, &pixels);
        }
        Self { provenance, factor: 1.0, map: Some(EnvironmentMap::new(size, &pixels)), warnings: Vec::new() }
    }

    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// Where it may differ from what its file means. Each names the file.
    pub fn warnings(&self) -> Vec<String> {
        self.provenance.name_in(&self.warnings)
    }

    pub(crate) fn is_black(&self) -> bool {
        self.factor == 0.0 || self.map.as_ref().is_some_and(|map| map.texels.iter().all(|texel| texel[..3] == [0.0; 3]))
    }

    pub(crate) fn factor(&self) -> f32 {
        self.factor
    }

    /// The radiance that it gives a level, white surface.
    pub(crate) fn level_radiance(&self) -> Vec3 {
        self.map.as_ref().map_or(Vec3::splat(self.factor), |map| map.level_radiance)
    }

    #[doc(hidden)]
    pub fn map(&self) -> Option<&EnvironmentMap> {
        self.map.as_ref()
    }
}

impl EnvironmentMap {
    fn new([width, height]: [usize; 2], pixels: &[Vec3]) -> Self {
        let sine = |y: usize| f64::from((PI * (y as f32 + 0.5) / height as f32).sin());
        let brightness = |x: usize, y: usize| f64::from(pixels[y * width + x].element_sum());
        let row_sum = |y: usize| {
            sine(y) * pixels[y * width..][..width].iter().map(|pixel| f64::from(pixel.element_sum())).sum::<f64>()
        };
        let energy: f64 = (0..height).map(row_sum).sum();
        let mean = energy / ((0..height).map(sine).sum::<f64>() * width as f64);

        // Bouncing finds even light well enough, so only what stands out above the mean is aimed at
        // (Karlík et al., "MIS Compensation", 2019).
        let rows: Vec<_> = (0..height)
            .into_par_iter()
            .map(|y| running_shares((0..width).map(|x| sine(y) * (brightness(x, y) - mean).max(0.0))))
            .collect();
        let (over_rows, standing_out) = running_shares(rows.iter().map(|(_, total)| *total));
        let aimed = standing_out > 0.05 * energy;
        // From the rounded tables, since those are what the shader really draws from.
        let density = |x: usize, y: usize| {
            (over_rows[y + 1] - over_rows[y]) * (rows[y].0[x + 1] - rows[y].0[x]) * (width * height) as f32
        };
        let texel = |(index, pixel): (usize, &Vec3)| {
            Vec4::from((*pixel, if aimed { density(index % width, index / width) } else { 0.0 })).into()
        };
        Self {
            size: [width as u32, height as u32],
            texels: pixels.par_iter().enumerate().map(texel).collect(),
            cdfs: over_rows.iter().chain(rows.iter().flat_map(|(row, _)| row)).copied().filter(|_| aimed).collect(),
            level_radiance: level_radiance(width, pixels),
        }
    }
}

fn level_radiance(width: usize, pixels: &[Vec3]) -> Vec3 {
    // The share of a level surface's light that comes from above a row's upper edge.
    let above = |row: usize| (PI * (row as f32 / (pixels.len() / width) as f32).min(0.5)).sin().powi(2);
    let mean = |row: &[Vec3]| (row.iter().map(|pixel| pixel.as_dvec3()).sum::<glam::DVec3>() / width as f64).as_vec3();
    pixels.chunks(width).enumerate().map(|(y, row)| (above(y + 1) - above(y)) * mean(row)).sum()
}

fn halved([width, height]: [usize; 2], pixels: &[Vec3]) -> ([usize; 2], Vec<Vec3>) {
    let size = [width.div_ceil(2), height.div_ceil(2)];
    let block = |index: usize| {
        let (x, y) = (2 * (index % size[0]), 2 * (index / size[0]));
        (0..4)
            .map(|corner| pixels[(y + corner / 2).min(height - 1) * width + (x + corner % 2).min(width - 1)])
            .sum::<Vec3>()
            / 4.0
    };
    (size, (0..size[0] * size[1]).into_par_iter().map(block).collect())
}
