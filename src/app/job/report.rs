//! What is said of a picture once it has been saved.

use crate::render::{Renderer, why_black};
use crate::settings::{Schedule, Traversal};
use crate::text::note;
use anyhow::Result;
use serde::Serialize;
use std::path::Path;
use std::time::Instant;

/// What `--json` prints.
#[derive(Debug, Serialize)]
pub struct Report {
    pub output: String,
    device: String,
    traversal: Traversal,
    width: u32,
    height: u32,
    frames: u32,
    /// For each pixel.
    samples: u32,
    gpu_seconds: f64,
    denoise_seconds: Option<f64>,
    wall_seconds: f64,
    rejected_samples: u64,
    noise: Option<f32>,
}

impl Report {
    /// `spp` is the samples in each of its frames.
    pub fn new(renderer: &mut Renderer, output: &Path, spp: u32, start: Instant) -> Result<Self> {
        let ([width, height], samples) = (renderer.settings().integral.size, renderer.progress().samples);
        Ok(Self {
            output: output.display().to_string(),
            device: renderer.gpu().adapter().name.clone(),
            traversal: renderer.traversal(),
            width,
            height,
            frames: samples / spp,
            samples,
            gpu_seconds: renderer.gpu_seconds()?,
            denoise_seconds: renderer.denoise_seconds()?,
            rejected_samples: renderer.rejected_samples()?,
            noise: renderer.read_noise()?.noise,
            wall_seconds: start.elapsed().as_secs_f64(),
        })
    }

    /// A line on stderr, and a warning for each thing that fell short.
    pub fn print(&self, renderer: &mut Renderer, was_complete: bool) {
        let Self { output, device, samples, wall_seconds, rejected_samples, .. } = self;
        let noise = self.noise.map(|noise| format!(", noise {:.2}%", 100.0 * noise)).unwrap_or_default();
        let denoised = if renderer.denoised().is_some() { ", then denoised" } else { "" };
        let ending = if was_complete { "" } else { ", interrupted" };
        note!("{output}: {samples} samples a pixel in {wall_seconds:.1} s on {device}{noise}{denoised}{ending}");

        let Schedule { frames, until_noise, .. } = renderer.settings().schedule;
        let is_too_noisy = until_noise.is_some_and(|wanted| self.noise.is_none_or(|noise| noise > wanted));
        if is_too_noisy && renderer.progress().frames >= frames {
            note!("warning: it stopped at {frames} frames, short of --until-noise. A higher --frames lets it go on");
        }
        if *rejected_samples > 0 {
            note!(
                "warning: {rejected_samples} samples were not finite or were cut short by the driver, and counted as black"
            );
        }
        // The picture is safe by now, so a failure to explain it is none of the render's.
        if let Ok(Some(reason)) = why_black(renderer) {
            note!("warning: {reason}");
        }
    }
}
