//! `meanlight render`: from the flags to files, with no window.

use super::cli::{PictureArgs, RenderArgs, Usage};
use super::job::{self, Job, JobBar, Output, Report, Sequence, Supervisor};
use super::resume::Resumption;
use super::signals::Signals;
use crate::files::destination::Destination;
use crate::files::output::{Format, check_fit, check_not_an_input};
use crate::files::whole_file::cannot_write;
use crate::gpu::{Gpu, ValidationLog};
use crate::lab::Live;
use crate::render::{Renderer, readable_exposure};
use crate::scene::{Asset, Environment};
use crate::settings::{DEFAULT_FRAMES, Settings};
use crate::text::note;
use anyhow::{Context, Result, bail, ensure};
use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// The command line as a job's supervisor.
struct Terminal {
    signals: Signals,
    is_deferring: Cell<bool>,
    prints_json: bool,
}

impl Supervisor for Terminal {
    fn tracing_begins(&self) -> Result<()> {
        if self.is_deferring.replace(true) { Ok(()) } else { self.signals.defer(|| {}) }
    }

    fn wants_to_stop(&self) -> bool {
        self.signals.received().is_some()
    }

    fn picture_is_saved(&self, report: &Report) -> Result<()> {
        let line = serde_json::to_string(report)?;
        match self.prints_json.then(|| writeln!(io::stdout(), "{line}")) {
            // The pictures are wanted also if their figures no longer are. After a hang-up there is no terminal.
            Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe && !self.wants_to_stop() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Returns the exit code.
pub fn run(arguments: &RenderArgs, log: &Arc<ValidationLog>) -> Result<u8> {
    let terminal = Terminal { signals: Signals::catch()?, is_deferring: Cell::new(false), prints_json: arguments.json };
    to_files(arguments, log, None, &terminal, JobBar::on_terminal()?)?;
    Ok(terminal.signals.received().map_or(0, |signal| 128 + signal))
}

/// With no `gpu`, it opens the one that the arguments name.
pub fn to_files(
    arguments: &RenderArgs,
    log: &Arc<ValidationLog>,
    gpu: Option<Arc<Gpu>>,
    supervisor: &dyn Supervisor,
    bar: JobBar,
) -> Result<()> {
    let outputs = outputs(arguments).context(Usage)?;
    arguments.picture.check_fixed_samples(if arguments.resume.is_some() { 1 } else { DEFAULT_FRAMES })?;
    let mut command = Command { arguments, log, supervisor, bar, gpu };
    match arguments.folder() {
        None => command.render(&arguments.picture, &outputs[0], None),
        Some(folder) => command.render_all(folder, &outputs),
    }
}

/// One for each model.
fn outputs(arguments: &RenderArgs) -> Result<Vec<Output>> {
    let RenderArgs { output, format, sequence, resume, .. } = arguments;
    let Some(folder) = arguments.folder() else {
        ensure!(arguments.models().len() == 1, "several models go to a folder, such as -o pictures/");
        ensure!(format.is_none(), "--format is for a folder. A file's name gives its format");
        return Ok(vec![
            Output::named(output, sequence.is_given()).with_context(|| format!("-o {}", output.display()))?,
        ]);
    };
    ensure!(resume.is_none(), "--resume needs a file to write to, and not a folder");
    let default = if arguments.picture.passes.is_empty() { Format::Png } else { Format::Exr };
    job::in_folder(folder, &arguments.models(), format.unwrap_or(default), sequence.is_given())
}

struct Command<'a> {
    arguments: &'a RenderArgs,
    log: &'a Arc<ValidationLog>,
    supervisor: &'a dyn Supervisor,
    bar: JobBar,
    gpu: Option<Arc<Gpu>>,
}

/// What the models of a folder have in common.
struct Batch {
    environment: Option<Arc<Environment>>,
    /// Of all of them: one model's picture must not replace another's texture.
    inputs: Vec<PathBuf>,
}

impl Command<'_> {
    fn gpu(&mut self) -> Result<Arc<Gpu>> {
        let gpu = self.gpu.take().map_or_else(|| self.arguments.device.open_headless(self.log), Ok)?;
        Ok(self.gpu.insert(gpu).clone())
    }

    /// A model that fails does not stop the rest.
    fn render_all(&mut self, folder: &Path, outputs: &[Output]) -> Result<()> {
        let (flags, models) = (&self.arguments.picture, self.arguments.models());
        let inputs = models.iter().flat_map(|model| Asset::inputs_of(model, &flags.allow_dir)).collect();
        let batch = Batch { environment: flags.environment()?, inputs };
        self.gpu()?;
        std::fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;

        let mut failed = Vec::new();
        for (index, (model, output)) in
            (0..).zip(models.iter().zip(outputs)).take_while(|_| !self.supervisor.wants_to_stop())
        {
            self.bar.model = [index, models.len() as u32];
            match self.render(&PictureArgs { scene: Some(model.clone()), ..flags.clone() }, output, Some(&batch)) {
                Err(error) if models.len() == 1 || crate::gpu::is_lost(&error) => return Err(error),
                Err(error) => {
                    self.bar.aside(|| note!("meanlight: {error:#}"));
                    failed.push(model.display().to_string());
                }
                Ok(()) => {}
            }
        }
        if !failed.is_empty() && !self.supervisor.wants_to_stop() {
            bail!("{} of {} models failed: {}", failed.len(), models.len(), failed.join(", "));
        }
        Ok(())
    }

    /// All that can be refused is refused before any sample is traced.
    fn render(&mut self, flags: &PictureArgs, output: &Output, batch: Option<&Batch>) -> Result<()> {
        let arguments = self.arguments;
        let mut destination = output.is_one_file().then(|| Destination::claim(&output.path)).transpose()?;
        let (mut settings, resumption) = self.bar.aside(|| match (&arguments.resume, batch) {
            (Some(file), _) => Resumption::open(file, flags).map(|(settings, resumption)| (settings, Some(resumption))),
            (None, Some(batch)) => Ok((flags.settings_in(batch.environment.clone())?, None)),
            (None, None) => Ok((flags.settings()?, None)),
        })?;
        ensure_fit(output.format, flags, &settings).context(Usage)?;
        if resumption.is_none() {
            settings.schedule = flags.with_open_end(settings.schedule).for_view_alone(settings.look.view);
        }
        let may_reframe = flags.leaves_framing_open(&settings.integral.scene);
        let sequence =
            arguments.sequence.is_given().then(|| Sequence::new(settings.clone(), &arguments.sequence, may_reframe));
        let sequence = sequence.transpose().context(Usage)?;
        if let Some(batch) = batch {
            let count = sequence.as_ref().map_or(1, |sequence| sequence.count);
            let files = (0..count).map(|index| output.file(index, count));
            files.filter(|file| file.exists()).try_for_each(|file| check_not_an_input(&file, batch.inputs.clone()))?;
        }

        let gpu = self.gpu()?;
        let mut lab = Live::default();
        let mut renderer = match resumption {
            Some(_) => Renderer::new(&gpu, settings)?,
            None => Renderer::for_view_alone(&gpu, settings)?,
        };
        arguments.workbench.set_up(&mut lab, &mut renderer)?;
        destination.as_mut().map(|destination| destination.prepare(&mut renderer)).transpose()?;
        let mut job = Job {
            supervisor: self.supervisor,
            bar: self.bar.clone(),
            checkpoint_interval: Duration::from_secs(arguments.checkpoint_seconds),
            exposure: expose(&mut renderer, flags, resumption.as_ref(), output.format)?,
            is_experiment: lab.has_tampered(),
        };
        match (destination, sequence) {
            (None, Some(sequence)) => job.numbered(&mut renderer, &sequence, output),
            (Some(destination), Some(sequence)) => job.animated(&mut renderer, &sequence, destination),
            (Some(destination), None) => {
                let mut destination = if self.bar.model[1] > 1 { destination.among_others() } else { destination };
                let mut recipe = job.recipe(&renderer);
                resumption
                    .map(|resumption| resumption.go_on(&mut renderer, &mut recipe, &mut destination))
                    .transpose()?;
                job.still(&mut renderer, &recipe, destination)
            }
            (None, None) => unreachable!("only a sequence is numbered"),
        }
    }
}

fn ensure_fit(format: Format, flags: &PictureArgs, settings: &Settings) -> Result<()> {
    ensure!(flags.passes.is_empty() || format == Format::Exr, "--passes needs an .exr, which alone has room for them");
    check_fit(format, settings)
}

/// Settles the exposure, and returns it unless it has been left open, as it is for an EXR.
fn expose(
    renderer: &mut Renderer,
    flags: &PictureArgs,
    resumption: Option<&Resumption>,
    format: Format,
) -> Result<Option<f32>> {
    let mut settings = renderer.settings().clone();
    let is_balanced = settings.integral.scene.as_model().is_some_and(|scene| scene.is_balanced());
    let known = flags.exposure.or(resumption.and_then(Resumption::exposure)).or(is_balanced.then_some(0.0));
    if known.is_some() || format == Format::Exr || !renderer.holds_light() {
        return Ok(known);
    }
    settings.look.exposure = match resumption.and_then(Resumption::exposure_without_scene) {
        Some(stops) => stops,
        None => readable_exposure(renderer)?,
    };
    renderer.apply(&settings)?;
    Ok(Some(settings.look.exposure))
}
