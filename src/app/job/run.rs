//! Traces pictures to their end or until interrupted, and saves them.

use super::names::Output;
use super::progress_bar::JobBar;
use super::report::Report;
use super::sequence::Sequence;
use crate::files::destination::Destination;
use crate::files::encode::{self, Format};
use crate::files::header::{Goal, Recipe};
use crate::files::output::{check_not_an_input, view_bytes};
use crate::limits;
use crate::render::Renderer;
use crate::settings::{DEFAULT_FRAMES, Schedule};
use crate::text::note;
use anyhow::Result;
use std::path::Path;
use std::time::{Duration, Instant};

/// Whoever has asked for the job.
pub trait Supervisor {
    /// From now on there is work to lose.
    fn tracing_begins(&self) -> Result<()> {
        Ok(())
    }

    fn wants_to_stop(&self) -> bool;

    fn picture_is_saved(&self, _: &Report) -> Result<()> {
        Ok(())
    }
}

pub struct Job<'a> {
    pub supervisor: &'a dyn Supervisor,
    pub bar: JobBar,
    pub checkpoint_interval: Duration,
    /// These two are for each picture's recipe.
    pub exposure: Option<f32>,
    pub is_experiment: bool,
}

impl Job<'_> {
    pub fn recipe(&self, renderer: &Renderer) -> Recipe {
        let Schedule { frames, until_noise, time_limit, .. } = renderer.settings().schedule;
        let goal = Some(Goal { frames, until_noise, time_limit });
        Recipe { exposure: self.exposure, goal, is_experiment: self.is_experiment, ..Recipe::of(renderer) }
    }

    /// One picture, to a destination that has been prepared.
    pub fn still(&self, renderer: &mut Renderer, recipe: &Recipe, mut destination: Destination) -> Result<()> {
        let start = Instant::now();
        let traced = self.trace(renderer, &mut |renderer| destination.checkpoint(renderer, recipe));
        if traced.is_err() && renderer.is_finished() && !renderer.is_complete() {
            self.warn_of_no_checkpoint(destination.checkpoint(renderer, recipe));
        }
        let report = self.bar.aside(|| {
            let report = traced.and_then(|()| save(renderer, recipe, &mut destination, start));
            if let Some((file, samples)) = destination.latest_mean().filter(|_| !recipe.is_experiment) {
                let [file, output] = [file, destination.output()].map(quoted);
                note!("{file} holds {samples} samples a pixel. To go on: meanlight render --resume {file} -o {output}");
            }
            report
        })?;
        report.map_or(Ok(()), |report| self.bar.aside(|| self.supervisor.picture_is_saved(&report)))
    }

    /// A file for each picture.
    pub fn numbered(&mut self, renderer: &mut Renderer, sequence: &Sequence, output: &Output) -> Result<()> {
        let inputs = renderer.settings().integral.scene.inputs();
        let files = (0..sequence.count).map(|index| output.file(index, sequence.count));
        files.filter(|file| file.exists()).try_for_each(|file| check_not_an_input(&file, inputs.clone()))?;
        for index in (0..sequence.count).take_while(|_| !self.supervisor.wants_to_stop()) {
            let mut destination = Destination::claim(&output.file(index, sequence.count))?.among_others();
            self.bar.picture = [index, sequence.count];
            turn_to(renderer, sequence, index)?;
            destination.prepare(renderer)?;
            self.still(renderer, &self.recipe(renderer), destination)?;
        }
        Ok(())
    }

    /// All pictures in one file. Whatever ends it early, those that are finished are kept beside it.
    pub fn animated(
        &mut self,
        renderer: &mut Renderer,
        sequence: &Sequence,
        mut destination: Destination,
    ) -> Result<()> {
        let mut stills = Vec::new();
        let traced = self.trace_stills(renderer, sequence, &mut destination, &mut stills);
        if stills.is_empty() {
            return traced.map(|()| {
                self.bar.aside(|| note!("Interrupted before the first picture was finished. Nothing was written."))
            });
        }
        let bytes = encode::animated_png(&stills, sequence.pictures_a_second)?;
        let path = match stills.len() as u32 == sequence.count {
            true => destination.save_bytes(&bytes)?,
            false => destination.keep_unfinished(&bytes)?,
        };
        self.bar.aside(|| note!("{}: {} of {} pictures", path.display(), stills.len(), sequence.count));
        traced
    }

    fn trace_stills(
        &mut self,
        renderer: &mut Renderer,
        sequence: &Sequence,
        destination: &mut Destination,
        stills: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        let mut checkpoint_due = Instant::now() + self.checkpoint_interval;
        for index in (0..sequence.count).take_while(|_| !self.supervisor.wants_to_stop()) {
            self.bar.picture = [index, sequence.count];
            turn_to(renderer, sequence, index)?;
            let start = Instant::now();
            self.trace(renderer, &mut |_| Ok(()))?;
            if !renderer.is_complete() {
                break;
            }
            stills.push(view_bytes(renderer, None, Format::Png, destination.output())?);
            let report =
                Report::new(renderer, destination.output(), renderer.settings().schedule.spp.at_least(), start)?;
            self.bar.aside(|| {
                report.print(renderer, true);
                self.supervisor.picture_is_saved(&report)
            })?;

            if checkpoint_due <= Instant::now() && index + 1 < sequence.count {
                let start = Instant::now();
                let bytes = encode::animated_png(stills, sequence.pictures_a_second);
                self.warn_of_no_checkpoint(bytes.and_then(|bytes| destination.keep_unfinished(&bytes)).map(drop));
                // The file grows, and must not come to take most of the time.
                checkpoint_due = Instant::now() + self.checkpoint_interval.max(10 * start.elapsed());
            }
        }
        Ok(())
    }

    fn trace(&self, renderer: &mut Renderer, checkpoint: &mut dyn FnMut(&mut Renderer) -> Result<()>) -> Result<()> {
        self.supervisor.tracing_begins()?;
        let (start, mut last_checkpoint) = (Instant::now(), Instant::now());
        let schedule = renderer.settings().schedule;
        let mut may_give_up = schedule.has_own_end() && schedule.frames == limits::SAMPLES / schedule.spp.at_least();
        while renderer.is_busy() && !self.supervisor.wants_to_stop() {
            self.bar.show(renderer, start.elapsed());
            renderer.advance()?;
            let is_under_way = renderer.progress().samples > 0 && !renderer.is_finished();
            if is_under_way && renderer.progress().samples >= DEFAULT_FRAMES && std::mem::take(&mut may_give_up) {
                self.give_up_if_black(renderer)?;
            }
            let has_work_to_lose = renderer.progress().samples > 0 && renderer.holds_light() && !renderer.is_complete();
            if has_work_to_lose && last_checkpoint.elapsed() >= self.checkpoint_interval {
                self.warn_of_no_checkpoint(checkpoint(renderer));
                last_checkpoint = Instant::now();
            }
        }
        Ok(())
    }

    /// A black picture has no noise figure, so it would wait for one for ever.
    fn give_up_if_black(&self, renderer: &mut Renderer) -> Result<()> {
        if renderer.read_noise()?.noise.is_none() {
            let mut settings = renderer.settings().clone();
            settings.schedule.time_limit = Some(0.0);
            renderer.apply(&settings)?;
            self.bar.aside(|| note!("warning: {DEFAULT_FRAMES} samples a pixel have found no light, so it gives up"));
        }
        Ok(())
    }

    /// A failure is no reason to stop: the disk may have room again by the end.
    fn warn_of_no_checkpoint(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.bar.aside(|| note!("warning: no checkpoint: {error:#}"));
        }
    }
}

/// Keeps the renderer's look, so that an exposure which was chosen for the first picture holds for all.
fn turn_to(renderer: &mut Renderer, sequence: &Sequence, index: u32) -> Result<()> {
    let mut settings = sequence.settings(index)?;
    settings.look = renderer.settings().look;
    renderer.apply(&settings)?;
    renderer.restart();
    Ok(())
}

/// `None` if there was nothing to save.
fn save(
    renderer: &mut Renderer,
    recipe: &Recipe,
    destination: &mut Destination,
    start: Instant,
) -> Result<Option<Report>> {
    if renderer.progress().samples == 0 {
        note!(
            "Interrupted before the first sample was complete. Nothing was written to {}.",
            destination.output().display()
        );
        return Ok(None);
    }
    // A mean that was only written out still has the rest of its way to go.
    let goal = recipe.goal.filter(|goal| goal.frames > renderer.settings().schedule.frames);
    let is_complete = renderer.is_complete();
    let path = match is_complete {
        true => Some(destination.save_finished(renderer, &Recipe { goal, ..recipe.clone() })?),
        false => destination.save_unfinished(renderer, recipe)?,
    };
    let Some(path) = path else {
        note!("Interrupted before {} was finished.", destination.output().display());
        return Ok(None);
    };
    let report = Report::new(renderer, &path, recipe.picture.spp, start)?;
    report.print(renderer, is_complete);
    Ok(Some(report))
}

fn quoted(path: &Path) -> String {
    let word = path.to_string_lossy();
    let word = if word.starts_with('-') { format!("./{word}") } else { word.into_owned() };
    crate::app::shell::join(&[word]).unwrap_or("FILE".into())
}
