//! The Save tab's renders: `meanlight render` itself, on another thread and on the window's device.

use crate::app::cli::{Cli, Command, SequenceArgs};
use crate::app::job::{JobBar, Supervisor};
use crate::app::{command, render};
use crate::files::output::Format;
use crate::files::whole_file;
use crate::gpu::{Gpu, ValidationLog};
use crate::settings::{DEFAULT_FRAMES, Settings};
use anyhow::{Result, anyhow, bail};
use clap::Parser;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

/// What the Save tab is to render.
pub struct ExportForm {
    pub size: [u32; 2],
    pub samples: u32,
    pub format: Format,
    pub sequence: SequenceArgs,
}

impl Default for ExportForm {
    fn default() -> Self {
        Self { size: [1920, 1080], samples: DEFAULT_FRAMES, format: Format::Png, sequence: SequenceArgs::default() }
    }
}

impl ExportForm {
    /// The arguments, from `render` on, for the window's picture. `file` has this form's ending.
    pub fn arguments(&self, settings: &Settings, file: &str) -> Vec<String> {
        let mut settings = settings.clone();
        settings.integral.size = self.size;
        let output = match self.sequence.is_given() && self.format != Format::Apng {
            true => free_folder(file).join(format!("####.{}", self.format.extension())),
            false => whole_file::free_name(file.as_ref()),
        };
        let mut arguments = command::render_arguments(&settings, [self.samples, 1], &output.to_string_lossy());
        arguments.extend(self.common_flags(&settings));
        arguments
    }

    /// The same for other models, each as it would open.
    pub fn arguments_for(&self, models: Vec<PathBuf>, settings: &Settings, file: &str) -> Vec<OsString> {
        let [width, height] = self.size;
        let flags = [
            format!("--output={}/", free_folder(file).display()),
            format!("--format={}", self.format.extension()),
            format!("--size={width}x{height}"),
            format!("--frames={}", self.samples),
        ];
        let background = settings.backdrop().map(|backdrop| format!("--background={backdrop}"));
        let look = background.into_iter().chain(settings.look.denoise.then(|| "--denoise".to_owned()));
        let words = ["render".to_owned()].into_iter().chain(flags).chain(look).chain(self.common_flags(settings));
        words.map(OsString::from).chain(models.into_iter().map(OsString::from)).collect()
    }

    fn common_flags(&self, Settings { schedule, .. }: &Settings) -> impl Iterator<Item = String> + use<> {
        let flags = [
            schedule.until_noise.map(|noise| format!("--until-noise={noise}")),
            schedule.time_limit.map(|seconds| format!("--time-limit={seconds}")),
            self.sequence.turntable.map(|count| format!("--turntable={count}")),
            self.sequence.fps.map(|rate| format!("--fps={rate}")),
        ];
        flags.into_iter().flatten()
    }
}

/// Many files go to a new folder, so that none replaces another.
fn free_folder(file: &str) -> PathBuf {
    whole_file::free_name(&Path::new(file).with_extension(""))
}

/// Dropping it interrupts the render, which saves what it has.
pub struct Export {
    pub output: PathBuf,
    pub bar: JobBar,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Supervisor for AtomicBool {
    fn wants_to_stop(&self) -> bool {
        self.load(Ordering::Relaxed)
    }
}

impl Export {
    pub fn start(gpu: &Arc<Gpu>, arguments: Vec<OsString>) -> Result<Self> {
        let Some(Command::Render(arguments)) =
            Cli::try_parse_from(["meanlight".into()].into_iter().chain(arguments))?.command
        else {
            bail!("it is no render")
        };
        if arguments.sequence.is_given() && Format::of(&arguments.output).is_ok_and(|format| format != Format::Apng) {
            std::fs::create_dir(whole_file::folder_of(&arguments.output))?;
        }
        let (output, bar, stop) = (arguments.output.clone(), JobBar::hidden(), Arc::new(AtomicBool::new(false)));
        let (gpu, own_bar, own_stop) = (gpu.clone(), bar.clone(), stop.clone());
        let render = move || render::to_files(&arguments, &ValidationLog::printing(), Some(gpu), &*own_stop, own_bar);
        Ok(Self { output, bar, stop, thread: Some(std::thread::spawn(render)) })
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    /// Once it has ended, what to tell the user.
    pub fn poll(&mut self) -> Option<Result<String>> {
        let ended = self.thread.take_if(|thread| thread.is_finished())?.join();
        let how = if self.stop.wants_to_stop() { "Stopped rendering" } else { "Rendered" };
        let output = std::path::absolute(&self.output).unwrap_or(self.output.clone());
        Some(
            ended.unwrap_or_else(|_| Err(anyhow!("the render failed"))).map(|()| format!("{how} {}", output.display())),
        )
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.stop();
        if let Some(Ok(Err(error))) = self.thread.take().map(JoinHandle::join) {
            crate::text::note!("meanlight: {error:#}");
        }
    }
}
