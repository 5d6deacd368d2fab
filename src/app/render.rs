//! `meanlight render`: from the flags to a file, with no window.

use super::cli::{RenderArgs, Usage};
use super::resume::Resumption;
use super::signals::Signals;
use crate::files::destination::Destination;
use crate::files::header::{Goal, Recipe};
use crate::files::output::Format;
use crate::gpu::ValidationLog;
use crate::lab::Live;
use crate::render::{Renderer, readable_exposure, why_black};
use crate::settings::{DEFAULT_FRAMES, Schedule};
use crate::text::note;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What `--json` prints.
#[derive(Debug, Serialize)]
struct Report {
    device: String,
    width: u32,
    height: u32,
    frames: u32,
    /// For each pixel.
    samples: u32,
    gpu_seconds: f64,
    wall_seconds: f64,
    rejected_samples: u64,
    noise: Option<f32>,
}

struct Job {
    renderer: Renderer,
    recipe: Recipe,
    destination: Destination,
}

/// Returns the exit code.
pub fn run(arguments: &RenderArgs, log: &Arc<ValidationLog>) -> Result<u8> {
    let signals = Signals::catch()?;
    let mut lab = Live::default();
    let mut job = Job::prepare(arguments, log, &mut lab)?;
    signals.defer(|| {})?;
    let start = Instant::now();
    let traced = job.trace(Duration::from_secs(arguments.checkpoint_seconds), &signals);
    let report = traced.and_then(|()| job.save(start));
    if let Some((file, samples)) = job.destination.latest_mean().filter(|_| !job.recipe.is_experiment) {
        let [file, output] = [file, &arguments.output].map(|path| quoted(&path.to_string_lossy()));
        note!("{file} holds {samples} samples a pixel. To go on: meanlight render --resume {file} -o {output}");
    }
    let printed = match report? {
        Some(report) if arguments.json => writeln!(io::stdout(), "{}", serde_json::to_string(&report)?),
        _ => Ok(()),
    };
    // After a hang-up there may be no terminal to print on.
    signals.received().map_or_else(|| Ok(printed.map(|()| 0)?), |signal| Ok(128 + signal))
}

fn quoted(word: &str) -> String {
    let word = if word.starts_with('-') { format!("./{word}") } else { word.to_owned() };
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

impl Job {
    /// All that can be refused is refused here, before any sample is traced.
    fn prepare(arguments: &RenderArgs, log: &Arc<ValidationLog>, lab: &mut Live) -> Result<Self> {
        let (flags, output) = (&arguments.picture, &arguments.output);
        let format = Format::of(output).with_context(|| format!("-o {}", output.display())).context(Usage)?;
        flags.check_fixed_samples(if arguments.resume.is_some() { 1 } else { DEFAULT_FRAMES })?;
        let mut destination = Destination::claim(output)?;
        let (settings, resumption) = match &arguments.resume {
            Some(file) => Resumption::open(file, flags).map(|(settings, resumption)| (settings, Some(resumption)))?,
            None => (flags.settings()?, None),
        };

        let mut renderer = Renderer::new(&arguments.device.open_headless(log)?, settings)?;
        arguments.workbench.set_up(lab, &mut renderer)?;
        destination.prepare(&mut renderer)?;
        let mut exposure = flags.exposure.or(resumption.as_ref().and_then(Resumption::exposure));
        if exposure.is_none() && format == Format::Png {
            let mut settings = renderer.settings().clone();
            settings.look.exposure = match resumption.as_ref().and_then(Resumption::exposure_without_scene) {
                Some(stops) => stops,
                None => readable_exposure(&mut renderer)?,
            };
            renderer.apply(&settings)?;
            exposure = Some(settings.look.exposure);
        }

        let Schedule { frames, until_noise, .. } = renderer.settings().schedule;
        let (goal, is_experiment) = (Some(Goal { frames, until_noise }), lab.has_tampered());
        let mut recipe = Recipe { exposure, goal, is_experiment, ..Recipe::of(&renderer) };
        if let Some(resumption) = resumption {
            resumption.go_on(&mut renderer, &mut recipe, &mut destination)?;
        }
        Ok(Self { renderer, recipe, destination })
    }

    /// Until it is finished or interrupted.
    fn trace(&mut self, checkpoint_interval: Duration, signals: &Signals) -> Result<()> {
        let Self { renderer, recipe, destination } = self;
        // It hides itself when stderr is no terminal.
        let style = ProgressStyle::with_template("{wide_bar} frame {human_pos} of {human_len}, {eta} left")?;
        let bar = ProgressBar::new(renderer.settings().schedule.frames.into());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        bar.set_position(renderer.progress().frames.into());
        bar.reset_eta();

        let mut last_checkpoint = Instant::now();
        while renderer.is_busy() && signals.received().is_none() {
            renderer.advance()?;
            bar.set_position(renderer.progress().frames.into());
            let is_under_way = renderer.progress().samples > 0 && !renderer.is_finished();
            if is_under_way && last_checkpoint.elapsed() >= checkpoint_interval {
                // A failure is no reason to stop: the disk may have room again by the end.
                if let Err(error) = destination.checkpoint(renderer, recipe) {
                    bar.suspend(|| note!("warning: no checkpoint: {error:#}"));
                }
                last_checkpoint = Instant::now();
            }
        }
        Ok(())
    }

    /// `None` if there was nothing to save.
    fn save(&mut self, start: Instant) -> Result<Option<Report>> {
        let Self { renderer, recipe, destination } = self;
        let (samples, finished) = (renderer.progress().samples, renderer.is_finished());
        if samples == 0 {
            note!("Interrupted before the first sample was complete. Nothing was written.");
            return Ok(None);
        }
        let Schedule { frames, until_noise, .. } = renderer.settings().schedule;
        // A mean that was only written out still has the rest of its way to go.
        let goal = recipe.goal.filter(|goal| goal.frames > frames);
        let path = match finished {
            true => destination.save_finished(renderer, &Recipe { goal, ..recipe.clone() })?,
            false => destination.save_unfinished(renderer, recipe)?,
        };

        let [width, height] = recipe.picture.size;
        let report = Report {
            device: renderer.gpu().adapter().name.clone(),
            width,
            height,
            frames: samples / recipe.picture.spp,
            samples,
            gpu_seconds: renderer.gpu_seconds()?,
            rejected_samples: renderer.rejected_samples()?,
            noise: renderer.read_noise()?.noise,
            wall_seconds: start.elapsed().as_secs_f64(),
        };
        let Report { device, wall_seconds, rejected_samples, .. } = &report;
        let noise = report.noise.map(|noise| format!(", noise {:.2}%", 100.0 * noise)).unwrap_or_default();
        let ending = if finished { "" } else { ", interrupted" };
        note!("{}: {samples} samples a pixel in {wall_seconds:.1} s on {device}{noise}{ending}", path.display());
        if finished && until_noise.is_some_and(|wanted| report.noise.is_none_or(|noise| noise > wanted)) {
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
        Ok(Some(report))
    }
}
