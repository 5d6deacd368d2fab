//! Tells whether this renderer draws the picture that a saved mean holds, where the header cannot.
//!
//! It traces the mean's last few samples again, and compares the two pictures in square blocks of every
//! size. Noise cancels within a block, and a real difference does not.

use crate::render::{Pixels, Renderer, Series};
use anyhow::Result;
use glam::{DVec3, DVec4, Vec4};
use std::ops::Add;

const SMALLEST_BLOCK: u32 = 8;
/// A difference of this share of a block's light passes as rounding, however sure it is.
const TOLERANCE: f64 = 0.005;
/// The same for black blocks, as a share of the whole picture's brightness.
const DARK_TOLERANCE: f64 = 1e-4;
/// How often noise alone may be taken for a difference.
const FALSE_ALARMS: f64 = 1e-5;

/// Where the two pictures differ, in words, if they do. The renderer must have the settings of the saved
/// mean, which has this many samples. It restarts.
pub fn difference(renderer: &mut Renderer, saved: &Pixels<f32>, samples: u32) -> Result<Option<String>> {
    let paths: usize = if renderer.gpu().adapter().is_software() { 1 << 21 } else { 1 << 27 };
    let affordable = ((paths / saved.values.len()) as u32).clamp(4, 1024);
    // The same samples share their noise, unless the renderer has come to draw them otherwise. Then more of them tell more.
    match trial(renderer, saved, samples, affordable.min(samples))? {
        None if affordable / 2 >= samples => trial(renderer, saved, samples, affordable),
        verdict => Ok(verdict),
    }
}

fn trial(renderer: &mut Renderer, saved: &Pixels<f32>, samples: u32, fresh_samples: u32) -> Result<Option<String>> {
    let last_few = Series { first_sample: samples.saturating_sub(fresh_samples), ..Series::default() };
    let fresh = renderer.trace_in_place(last_few, fresh_samples)?;

    let mut blocks = Blocks::new(saved, samples, &fresh, fresh_samples);
    let brightness =
        blocks.all.iter().map(|block| block.light.element_sum()).sum::<f64>() / (3 * saved.values.len()) as f64;
    // Hoeffding's bound, shared out among two trials and three channels of all the blocks.
    let comparisons = 8.0 * blocks.all.len() as f64;
    let deviations = (2.0 * (comparisons / FALSE_ALARMS).ln()).sqrt();
    loop {
        if let Some(index) = blocks.all.iter().position(|block| block.differs(deviations, brightness)) {
            let [x, y] = [index as u32 % blocks.columns, index as u32 / blocks.columns].map(|at| at * blocks.side);
            return Ok(Some(format!("the {0}x{0} pixels from {x},{y}", blocks.side)));
        }
        if blocks.all.len() == 1 {
            return Ok(None);
        }
        blocks = blocks.doubled();
    }
}

/// Sums over a block's pixels, for each channel.
#[derive(Clone, Copy, Default)]
struct Block {
    pixels: f64,
    light: DVec3,
    difference: DVec3,
    squared_differences: DVec3,
    /// What the saved noise estimate says of the difference's variance. It knows of rare bright paths
    /// that a short render finds none of.
    expected_variance: DVec3,
}

impl Block {
    fn of_pixel(saved: DVec4, samples: u32, fresh: DVec4, fresh_samples: u32) -> Self {
        let (light, difference) = (saved.truncate(), (saved - fresh).truncate());
        let brightness = light.element_sum() / 3.0;
        // As in `shaders/noise.glsl`. It is the brightness's error, so a strong channel's is larger.
        let error = saved.w - f64::from(samples % 2) * brightness / f64::from(samples);
        let errors = error * (light / brightness.max(f64::MIN_POSITIVE)).clamp(DVec3::ONE, DVec3::splat(3.0));
        let expected_variance = errors * errors * (f64::from(samples) / f64::from(fresh_samples) - 1.0).abs();
        Self { pixels: 1.0, light, difference, squared_differences: difference * difference, expected_variance }
    }

    fn differs(&self, deviations: f64, picture_brightness: f64) -> bool {
        // By this measure a few pixels cannot decide, however much they differ: a firefly, or a lamp's edge.
        let noise = self.squared_differences.max(self.expected_variance).map(f64::sqrt);
        let allowed =
            deviations * noise + TOLERANCE * self.light.abs() + DARK_TOLERANCE * picture_brightness * self.pixels;
        self.difference.abs().cmpgt(allowed).any()
    }
}

impl Add for Block {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            pixels: self.pixels + other.pixels,
            light: self.light + other.light,
            difference: self.difference + other.difference,
            squared_differences: self.squared_differences + other.squared_differences,
            expected_variance: self.expected_variance + other.expected_variance,
        }
    }
}

struct Blocks {
    /// Row by row.
    all: Vec<Block>,
    columns: u32,
    /// In pixels.
    side: u32,
}

impl Blocks {
    fn new(saved: &Pixels<f32>, samples: u32, fresh: &Pixels<f32>, fresh_samples: u32) -> Self {
        let wide = |pixel: &[f32; 4]| Vec4::from(*pixel).as_dvec4();
        let pairs = saved.values.iter().zip(&fresh.values);
        let pixels = pairs.map(|(saved, fresh)| Block::of_pixel(wide(saved), samples, wide(fresh), fresh_samples));
        Self::gather(pixels, saved.size, SMALLEST_BLOCK, SMALLEST_BLOCK)
    }

    fn doubled(self) -> Self {
        let size = [self.columns, self.all.len() as u32 / self.columns];
        Self::gather(self.all.into_iter(), size, 2, 2 * self.side)
    }

    /// Sums a grid of parts in squares of `factor` by `factor`.
    fn gather(parts: impl Iterator<Item = Block>, [width, height]: [u32; 2], factor: u32, side: u32) -> Self {
        let columns = width.div_ceil(factor);
        let mut all = vec![Block::default(); (columns * height.div_ceil(factor)) as usize];
        for (index, part) in (0..).zip(parts) {
            let block = &mut all[(index / width / factor * columns + index % width / factor) as usize];
            *block = *block + part;
        }
        Self { all, columns, side }
    }
}
