//! `meanlight render`: a run from start to file, with no window.

use super::cli::{RenderArgs, Usage};
use super::signals::Signals;
use crate::files::output::{self, Format};
use crate::files::resume::{self, Header};
use crate::gpu::ValidationLog;
use crate::render::{Renderer, readable_exposure};
use crate::settings::View;
use crate::text::note;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

const CHECKPOINT_ENDING: &str = "checkpoint.exr";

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
    fn of(renderer: &mut Renderer, start: Instant) -> Result<Self> {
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

pub fn run(arguments: &RenderArgs, log: &Arc<ValidationLog>) -> Result<u8> {
    let signals = Signals::catch()?;
    Format::of(&arguments.output).with_context(|| format!("-o {}", arguments.output.display())).context(Usage)?;
    arguments.picture.check_fixed_samples(256)?;
    output::check_writable(&arguments.output)?;
    let settings = arguments.picture.settings()?;
    output::check_not_an_input(&arguments.output, &settings.integral.scene)?;
    let saved = arguments.resume.as_deref().map(|path| resume::read(path, &settings)).transpose()?;

    let mut renderer = Renderer::new(&arguments.device.open_headless(log)?, settings)?;
    if arguments.picture.exposure.is_none() && Format::of(&arguments.output)? == Format::Png {
        let mut settings = renderer.settings().clone();
        settings.look.exposure = readable_exposure(&mut renderer)?;
        renderer.apply(&settings)?;
    }
    if let Some(saved) = saved {
        renderer.resume(&saved.mean, saved.progress.samples, saved.rejected_samples)?;
    }
    signals.defer_the_first();
    let report = render(
        &mut renderer,
        &arguments.output,
        arguments.resume.as_deref(),
        Duration::from_secs(arguments.checkpoint_seconds),
        &|| signals.received().is_some(),
    )?;
    if let Some(report) = report.filter(|_| arguments.json) {
        writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?;
    }
    Ok(signals.received().map_or(0, |signal| 128 + signal))
}

/// Renders until finished or `interrupted`, and saves. `None` if that left nothing to save.
pub fn render(
    renderer: &mut Renderer,
    path: &Path,
    resumed_from: Option<&Path>,
    checkpoint_interval: Duration,
    interrupted: &dyn Fn() -> bool,
) -> Result<Option<Report>> {
    let start = Instant::now();
    let resumable = Format::of(path)? == Format::Exr && renderer.settings().look.view == View::Mean;
    // A render that goes on from its own checkpoint carries on with that file.
    let own = resumed_from.filter(|file| !resumable && *file == path.with_extension(CHECKPOINT_ENDING));
    let written = own.map(|file| (file.to_owned(), renderer.progress().samples));
    let mut checkpoint =
        Checkpoint { output: path, beside: !resumable, written, interval: checkpoint_interval, last: start };
    let result = trace(renderer, &mut checkpoint, interrupted)
        .and_then(|finished| save(renderer, &mut checkpoint, finished, start));
    if let Some((file, samples)) = &checkpoint.written {
        note!("{} holds {samples} samples a pixel. To go on, give the same command with: --resume {0}", file.display());
    }
    result
}

/// Returns whether it got to the end.
fn trace(renderer: &mut Renderer, checkpoint: &mut Checkpoint, interrupted: &dyn Fn() -> bool) -> Result<bool> {
    // It hides itself when stderr is no terminal.
    let style = ProgressStyle::with_template("{wide_bar} frame {human_pos} of {human_len}, {eta} left")?;
    let bar = ProgressBar::new(renderer.settings().schedule.frames.into())
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    bar.set_position(renderer.progress().frames.into());
    bar.reset_eta();
    while renderer.is_busy() && !interrupted() {
        renderer.advance()?;
        bar.set_position(renderer.progress().frames.into());
        if checkpoint.last.elapsed() >= checkpoint.interval
            && renderer.progress().samples > 0
            && !renderer.is_finished()
        {
            let bytes = Checkpoint::encode(renderer)?;
            bar.suspend(|| checkpoint.write(&bytes, renderer.progress().samples));
        }
    }
    Ok(renderer.is_finished())
}

fn save(
    renderer: &mut Renderer,
    checkpoint: &mut Checkpoint,
    finished: bool,
    start: Instant,
) -> Result<Option<Report>> {
    let (path, samples) = (checkpoint.output, renderer.progress().samples);
    if samples == 0 {
        note!("Interrupted before the first sample was complete. Nothing was written.");
        return Ok(None);
    }
    if !finished && checkpoint.beside {
        checkpoint.write(&Checkpoint::encode(renderer)?, samples);
    }
    output::save(renderer, path)?;
    match checkpoint.written.take() {
        Some((sibling, _)) if finished && checkpoint.beside => drop(std::fs::remove_file(sibling)),
        _ if finished => {}
        written => checkpoint.written = if checkpoint.beside { written } else { Some((path.to_owned(), samples)) },
    }

    let report = Report::of(renderer, start)?;
    let noise = report.noise.map(|noise| format!(", noise {:.2}%", 100.0 * noise)).unwrap_or_default();
    let ending = if finished { "" } else { ", interrupted" };
    note!(
        "{}: {samples} samples a pixel in {:.1} s on {}{noise}{ending}",
        path.display(),
        report.wall_seconds,
        report.device
    );
    if report.rejected_samples > 0 {
        note!(
            "warning: {} samples were not finite or were cut short by the driver, and counted as black",
            report.rejected_samples
        );
    }
    Ok(Some(report))
}

/// Keeps the mean on disk while a render runs: in the output if that is a resumable EXR, and else beside it.
struct Checkpoint<'a> {
    output: &'a Path,
    beside: bool,
    /// The file, and the samples in it.
    written: Option<(PathBuf, u32)>,
    interval: Duration,
    last: Instant,
}

impl Checkpoint<'_> {
    fn encode(renderer: &mut Renderer) -> Result<Vec<u8>> {
        resume::encode(&renderer.read_mean()?, Some(&Header::of(renderer)?))
    }

    /// A failure is no reason to stop: the disk may have room again by the end.
    fn write(&mut self, bytes: &[u8], samples: u32) {
        let written = match &self.written {
            None if self.beside => output::write_new(&self.output.with_extension(CHECKPOINT_ENDING), bytes),
            None => output::write(self.output, bytes).map(|()| self.output.to_owned()),
            Some((file, _)) => output::write(file, bytes).map(|()| file.clone()),
        };
        match written {
            Ok(file) => self.written = Some((file, samples)),
            Err(error) => note!("warning: no checkpoint: {error:#}"),
        }
        self.last = Instant::now();
    }
}
