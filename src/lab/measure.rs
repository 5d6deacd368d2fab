//! The measurements that show the faults which no layer can see.

use super::fault::Mistake;
use crate::gpu::Gpu;
use crate::interactive::Reprojection;
use crate::render::Pixels;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::settings::Settings;
use crate::settings::{Sampler, Spp, View};
use crate::shaders::GROUP;
use anyhow::Result;
use glam::{DVec2, DVec3};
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
    /// Of a model's picture, after one step of the camera.
    Smear,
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
            Self::Smear => "RMS distance from the picture that two images give",
            Self::Shared(_) => "pixels with the very random numbers of their neighbour",
            Self::Repeats => "random numbers that repeat an earlier one",
        }
    }

    pub fn size(self, gpu: &Gpu) -> [u32; 2] {
        match self {
            // Thousands of frames are quick only when they are tiny.
            Self::Drift => [32, 18],
            // A GPU runs all of a small picture at once, so every read would come before every write.
            Self::Smear if !gpu.adapter.is_software() => [1920, 1080],
            _ => [160, 90],
        }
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
                let (first, second, width) = (sample(1)?, sample(2)?, settings.integral.size[0] as usize);
                Ok((0..first.len()).map(|i| 0.5 * (first[i.checked_sub(width).unwrap_or(i)] + second[i])).collect())
            }
            Self::Smear => Ok(shown(&reprojected(renderer, settings, false)?)),
            Self::NotFinite | Self::Shared(_) | Self::Repeats => Ok(Vec::new()),
        }
    }

    /// Renders, and returns the measurement as a fraction, with the picture.
    pub fn measure(
        self,
        renderer: &mut Renderer,
        settings: &Settings,
        reference: &[f64],
        mistake: Mistake,
    ) -> Result<(f64, Pixels<u8>)> {
        let mut other = settings.clone();
        if self == Self::Race && !renderer.gpu().adapter.is_software() {
            // A GPU runs all of so small a picture at once, so every read would come before every write.
            renderer.fix_submit_size((settings.integral.size[0] * GROUP[1]).into());
        }
        if self == Self::Ghost {
            other.integral.camera.fly(DVec3::X * 0.35);
            render(renderer, &other)?;
        }
        let picture = match self {
            Self::Smear => reprojected(renderer, settings, mistake == Mistake::ReprojectInPlace)?,
            _ => render(renderer, settings).and_then(|()| renderer.read_srgb())?,
        };
        let (values, width) = (shown(&picture), picture.size[0] as usize);
        let mut randoms = || {
            other.look.view = View::Random;
            render(renderer, &other).and_then(|()| Ok(red(&renderer.read_linear()?)))
        };
        let fraction = match self {
            Self::Error | Self::Ghost | Self::Race | Self::Smear => rms(&values, reference, |_| true),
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

/// What a window would show of the Cornell box, just after that has slid down by a fifth of the picture.
fn reprojected(renderer: &mut Renderer, settings: &Settings, is_in_place: bool) -> Result<Pixels<u8>> {
    let mut settings =
        Settings { schedule: settings.schedule, ..Settings::new(Scene::open("cornell")?, settings.integral.size) };
    settings.integral.depth = 3;
    let mut reprojection = Reprojection::default();
    reprojection.set_in_place(is_in_place);
    for _ in ["at rest", "moved"] {
        renderer.apply(&settings)?;
        reprojection.restart(renderer, None);
        renderer.finish()?;
        while reprojection.is_busy(renderer) {
            reprojection.advance(renderer)?;
        }
        settings.integral.camera.pan(DVec2::Y * 0.2);
        settings.schedule.frames = 1;
    }
    renderer.read_screen(reprojection.stand_in())
}

/// The spheres are grey, so one channel says it all.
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
