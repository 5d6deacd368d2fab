//! `meanlight bench`: how soon a device gets a scene clean, measured as `benches/race.py` does.

use super::cli::{BenchArgs, Usage};
use crate::gpu::ValidationLog;
use crate::render::{Pixels, Renderer};
use crate::settings::{Spp, Traversal};
use crate::text::{grouped, printable};
use anyhow::{Result, anyhow};
use serde::Serialize;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

const FRAMES: u32 = 16;

#[derive(Serialize)]
pub struct Figures {
    pub device: String,
    pub traversal: Traversal,
    pub scene: String,
    pub width: u32,
    pub height: u32,
    pub samples: u32,
    /// From the start until the scene is on the device.
    pub load_seconds: f64,
    /// The faster of two runs.
    pub gpu_seconds: f64,
    pub paths_per_second: f64,
    /// meanlight's own estimate of the relative RMS error.
    pub noise: Option<f32>,
    /// Measured between the two runs, whose seeds differ.
    pub relative_mse: f64,
    /// 1 / (relative MSE x GPU seconds).
    pub efficiency: f64,
}

pub fn run(arguments: &BenchArgs, log: &Arc<ValidationLog>) -> Result<Figures> {
    let (start, mut picture) = (Instant::now(), arguments.picture.clone());
    picture.check_fixed_samples(FRAMES)?;
    if picture.denoise {
        return Err(anyhow!("bench measures the raw mean. render --denoise --json times the denoiser").context(Usage));
    }
    let gpu = arguments.device.open_headless(log)?;
    picture.size.get_or_insert(if gpu.adapter.is_software() { [320, 180] } else { [1920, 1080] });
    picture.frames.get_or_insert(FRAMES);
    picture.spp.get_or_insert(Spp::Fixed(4));
    let mut settings = picture.settings()?;
    let mut renderer = Renderer::new(&gpu, settings.clone())?;
    let load_seconds = start.elapsed().as_secs_f64();

    // The first run also pays for a software driver's compiling, and for a GPU's waking up.
    let mut timed = || {
        settings.integral.seed = settings.integral.seed.wrapping_add(1);
        renderer.apply(&settings)?;
        renderer.finish()?;
        anyhow::Ok((renderer.gpu_seconds()?, renderer.read_mean()?))
    };
    let ((first_seconds, first), (second_seconds, second)) = (timed()?, timed()?);
    let (gpu_seconds, relative_mse) = (first_seconds.min(second_seconds), relative_mse(&first, &second));
    let ([width, height], samples) = (first.size, renderer.progress().samples);
    Ok(Figures {
        device: gpu.adapter.name.clone(),
        traversal: renderer.traversal(),
        scene: settings.integral.scene.provenance().to_string(),
        width,
        height,
        samples,
        load_seconds,
        gpu_seconds,
        paths_per_second: f64::from(width * height) * f64::from(samples) / gpu_seconds,
        noise: renderer.read_noise()?.noise,
        relative_mse,
        efficiency: 1.0 / (relative_mse * gpu_seconds),
    })
}

fn relative_mse(a: &Pixels<f32>, b: &Pixels<f32>) -> f64 {
    let pairs = a
        .values
        .iter()
        .zip(&b.values)
        .flat_map(|(a, b)| [0, 1, 2].map(|channel| (f64::from(a[channel]), f64::from(b[channel]))));
    pairs.map(|(a, b)| 0.5 * (a - b).powi(2) / (a.midpoint(b).powi(2) + 0.01)).sum::<f64>()
        / (3 * a.values.len()) as f64
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "{} at {}x{}, {} samples a pixel, on {}",
            printable(&self.scene),
            self.width,
            self.height,
            self.samples,
            self.device
        )?;
        writeln!(out, "traversal       {}", self.traversal)?;
        writeln!(out, "loading         {:.2} s", self.load_seconds)?;
        writeln!(out, "GPU time        {:.4} s", self.gpu_seconds)?;
        writeln!(out, "paths a second  {}", grouped(self.paths_per_second as u64))?;
        writeln!(
            out,
            "noise           {}",
            self.noise.map_or("unknown".into(), |noise| format!("{:.2}%", 100.0 * noise))
        )?;
        writeln!(out, "relative MSE    {:.3e}", self.relative_mse)?;
        write!(out, "efficiency      {:.1}, which is 1 / (relative MSE x GPU seconds)", self.efficiency)
    }
}
