//! The measurements that show the faults which no layer can see.

use crate::render::Pixels;
use crate::render::Renderer;
use crate::settings::Settings;
use crate::settings::{Sampler, Spp, View};
use crate::shaders::GROUP;
use anyhow::Result;
use glam::DVec3;
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Measurement {
    Error,
    /// The same, when the camera was elsewhere for as many frames before.
    Ghost,
    EdgeError,
    Bias,
    Drift,
    NotFinite,
    Race,
    /// With the pixel at this offset.
    Shared([i32; 2]),
    Repeats,
}

impl Measurement {
    pub fn description(self) -> &'static str {
        match self {
            Self::Error | Self::Ghost => "RMS error against a converged picture",
            Self::EdgeError => "RMS error on edges against a converged picture",
            Self::Bias => "error in brightness against a converged picture",
            Self::Drift => "RMS distance from the exact mean of the same samples",
            Self::NotFinite => "pixels that are not a number",
            Self::Race => "RMS distance from the same sums done on the CPU",
            Self::Shared(_) => "pixels with the very random numbers of their neighbour",
            Self::Repeats => "random numbers that repeat an earlier one",
        }
    }

    pub fn size(self) -> [u32; 2] {
        // Thousands of frames are quick only when they are tiny.
        if self == Self::Drift { [32, 18] } else { [160, 90] }
    }

    /// What to compare with, made by a renderer with no fault.
    pub fn reference(self, renderer: &mut Renderer, settings: &Settings) -> Result<Vec<f64>> {
        let mut better = settings.clone();
        better.schedule.spp = Spp::Fixed(16);
        match self {
            Self::Error | Self::Ghost | Self::EdgeError | Self::Bias => {
                (better.integral.sampler, better.integral.seed, better.schedule.frames) = (Sampler::Sobol, 1, 8);
                render(renderer, &better)?;
                Ok(shown(&renderer.read_srgb()?))
            }
            Self::Drift => {
                better.schedule.frames /= 16;
                render(renderer, &better)?;
                Ok(red(&renderer.read_mean()?))
            }
            Self::Race => {
                let mut sample = |frames| {
                    (better.schedule.spp, better.schedule.frames, better.look.view) =
                        (Spp::Fixed(1), frames, View::Sample);
                    render(renderer, &better).and_then(|()| Ok(red(&renderer.read_linear()?)))
                };
                let (first, second, width) = (sample(1)?, sample(2)?, self.size()[0] as usize);
                Ok((0..first.len()).map(|i| 0.5 * (first[i.checked_sub(width).unwrap_or(i)] + second[i])).collect())
            }
            Self::NotFinite | Self::Shared(_) | Self::Repeats => Ok(Vec::new()),
        }
    }

    /// Renders, and returns the measurement as a fraction, with the picture.
    pub fn measure(self, renderer: &mut Renderer, settings: &Settings, reference: &[f64]) -> Result<(f64, Pixels<u8>)> {
        let mut other = settings.clone();
        if self == Self::Race && !renderer.gpu().adapter.is_software() {
            // A GPU runs all of so small a picture at once, so every read would come before every write.
            renderer.fix_submit_size((self.size()[0] * GROUP[1]).into());
        }
        if self == Self::Ghost {
            other.integral.camera.fly(DVec3::X * 0.35);
            render(renderer, &other)?;
        }
        render(renderer, settings)?;
        let picture = renderer.read_srgb()?;
        let (values, width) = (shown(&picture), picture.size[0] as usize);
        let mut randoms = || {
            other.look.view = View::Random;
            render(renderer, &other).and_then(|()| Ok(red(&renderer.read_linear()?)))
        };
        let fraction = match self {
            Self::Error | Self::Ghost | Self::Race => rms(&values, reference, |_| true),
            Self::EdgeError => {
                rms(&values, reference, |i| i >= width && (reference[i] - reference[i - width]).abs() > 0.08)
            }
            Self::Bias => (mean(values.iter().copied()) / mean(reference.iter().copied()) - 1.0).abs(),
            Self::Drift => rms(&red(&renderer.read_mean()?), reference, |_| true),
            Self::NotFinite => mean(red(&renderer.read_mean()?).iter().map(|value| f64::from(!value.is_finite()))),
            Self::Shared([x, y]) => {
                let (randoms, offset) = (randoms()?, (y * width as i32 + x).unsigned_abs() as usize);
                mean(randoms.iter().zip(&randoms[offset..]).map(|(a, b)| f64::from(a == b)))
            }
            Self::Repeats => {
                let mut seen = HashSet::new();
                mean(randoms()?.iter().map(|value| f64::from(!seen.insert(value.to_bits()))))
            }
        };
        Ok((fraction, picture))
    }
}

fn render(renderer: &mut Renderer, settings: &Settings) -> Result<()> {
    renderer.apply(settings)?;
    renderer.finish()
}

/// The scene is grey, so one channel says it all.
fn red(pixels: &Pixels<f32>) -> Vec<f64> {
    pixels.values.iter().map(|pixel| pixel[0].into()).collect()
}

/// The light that a screen gives off for the picture.
fn shown(pixels: &Pixels<u8>) -> Vec<f64> {
    pixels.values.iter().map(|pixel| crate::colour::from_srgb(f32::from(pixel[0]) / 255.0).into()).collect()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Over the chosen pixels, and relative to the reference's mean.
fn rms(values: &[f64], reference: &[f64], chosen: impl Fn(usize) -> bool) -> f64 {
    let squares = (0..values.len()).filter(|&i| chosen(i)).map(|i| (values[i] - reference[i]).powi(2));
    mean(squares).sqrt() / mean(reference.iter().copied())
}
