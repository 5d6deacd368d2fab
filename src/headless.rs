//! `meanlight render`: a run from start to file, with no window.

use crate::{Renderer, note, output};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use std::path::Path;
use std::time::Instant;

/// What `--json` prints.
#[derive(Debug, Serialize)]
pub struct Report {
    pub device: String,
    pub width: u32,
    pub height: u32,
    pub frames: u32,
    /// For each pixel.
    pub samples: u32,
    pub gpu_seconds: f64,
    pub wall_seconds: f64,
    pub rejected_samples: u64,
    pub noise: Option<f32>,
}

impl Report {
    /// The figures of a run that began at `start`.
    pub fn of(renderer: &mut Renderer, start: Instant) -> Result<Self> {
        let ([width, height], progress) = (renderer.settings().integral.size, renderer.progress());
        Ok(Self {
            device: renderer.gpu().adapter.name.clone(),
            width,
            height,
            frames: progress.frames,
            samples: progress.samples,
            gpu_seconds: renderer.gpu_seconds()?,
            rejected_samples: renderer.rejected_samples()?,
            noise: renderer.read_noise()?.noise,
            wall_seconds: start.elapsed().as_secs_f64(),
        })
    }
}

pub fn render(renderer: &mut Renderer, path: &Path) -> Result<Report> {
    let start = Instant::now();
    // It hides itself when stderr is no terminal.
    let style = ProgressStyle::with_template("{wide_bar} frame {human_pos} of {human_len}, {eta} left")?;
    let bar = ProgressBar::new(renderer.settings().schedule.frames.into()).with_style(style);
    while renderer.is_busy() {
        renderer.advance()?;
        bar.set_position(renderer.progress().frames.into());
    }
    bar.finish_and_clear();
    output::save(renderer, path)?;

    let report = Report::of(renderer, start)?;
    let noise = report.noise.map(|noise| format!(", noise {:.2}%", 100.0 * noise)).unwrap_or_default();
    note!(
        "{}: {} samples a pixel in {:.1} s on {}{noise}",
        path.display(),
        report.samples,
        report.wall_seconds,
        report.device
    );
    if report.rejected_samples > 0 {
        note!("warning: {} samples were not finite, and counted as black", report.rejected_samples);
    }
    Ok(report)
}
