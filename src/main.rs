//! Chooses the job, and turns its result into an exit code.

use anyhow::{Context, Result};
use ash::vk;
use clap::{CommandFactory, Parser};
use meanlight::cli::{Cli, Command, LabArgs, RenderArgs, Usage};
use meanlight::gpu::{self, Instance, ValidationLog};
use meanlight::lab::{self, LESSONS, Verdict};
use meanlight::output::Format;
use meanlight::scene::{self, Scene};
use meanlight::{Renderer, bench, headless, note, output, resume, viewer};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

const FAILURE: u8 = 1;
const USAGE: u8 = 2;
const VALIDATION_MESSAGES: u8 = 3;
/// `timeout` signals its child and then its whole group. Signals this close together count as one.
const ECHO: Duration = Duration::from_millis(20);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = ValidationLog::printing();
    let result = run(cli, &log);
    if let Err(error) = &result {
        report(error);
    }
    // By now the device is gone, so the count includes anything that leaked.
    if log.was_used() {
        note!("{} validation {}", log.count(), if log.count() == 1 { "message" } else { "messages" });
    }
    ExitCode::from(match result {
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) if error.is::<Usage>() => USAGE,
        Err(_) => FAILURE,
        Ok(0) if log.count() > 0 => VALIDATION_MESSAGES,
        Ok(code) => code,
    })
}

fn run(cli: Cli, log: &Arc<ValidationLog>) -> Result<u8> {
    let mut out = io::stdout();
    match cli.command {
        None => viewer::run(&cli.window, log)?,
        Some(Command::Render(arguments)) => return render(&arguments, log),
        Some(Command::Lab(arguments)) => return teach(&arguments),
        Some(Command::Explain(arguments)) => {
            arguments.svg.as_deref().map(output::check_writable).transpose()?;
            out.write_all(lab::explain(&arguments)?.as_bytes())?;
        }
        Some(Command::Info { file, allow_dir }) => {
            out.write_all(scene::describe(&Scene::open_with(&file, &allow_dir, None, &|_| {})?).as_bytes())?;
        }
        Some(Command::Bench(arguments)) => {
            let figures = bench::run(&arguments, log)?;
            writeln!(out, "{}", if arguments.json { serde_json::to_string(&figures)? } else { figures.to_string() })?;
        }
        Some(Command::Devices) => {
            for adapter in gpu::adapters(&*Instance::new(None)?)? {
                writeln!(out, "{adapter}")?;
            }
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "meanlight", &mut script);
            out.write_all(&script)?;
        }
    }
    Ok(0)
}

fn render(arguments: &RenderArgs, log: &Arc<ValidationLog>) -> Result<u8> {
    let signals = Signals::catch()?;
    arguments.check()?;
    output::check_writable(&arguments.output)?;
    let settings = arguments.picture.settings()?;
    output::check_not_an_input(&arguments.output, &settings.integral.scene)?;
    let saved = arguments.resume.as_deref().map(|path| resume::read(path, &settings)).transpose()?;

    let mut renderer = Renderer::new(&arguments.device.open_headless(log)?, settings)?;
    if arguments.picture.exposure.is_none() && Format::of(&arguments.output)? == Format::Png {
        renderer.expose_readably()?;
    }
    if let Some(saved) = saved {
        renderer.resume(&saved.mean, saved.progress, saved.rejected_samples)?;
    }
    signals.defer_the_first();
    let report =
        headless::render(&mut renderer, &arguments.output, arguments.resume.as_deref(), CHECKPOINT_INTERVAL, &|| {
            signals.received().is_some()
        })?;
    if let Some(report) = report.filter(|_| arguments.json) {
        writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?;
    }
    Ok(signals.received().map_or(0, |signal| 128 + signal))
}

/// Ctrl-C and SIGTERM. They end the program at once, unless one has been deferred and is the first.
#[derive(Default)]
struct Signals {
    fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

impl Signals {
    fn catch() -> Result<Self> {
        let signals = Self { fatal: Arc::new(true.into()), ..Self::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 128 + signal, signals.fatal.clone())?;
            flag::register_usize(signal, signals.received.clone(), signal as usize)?;
        }
        Ok(signals)
    }

    fn defer_the_first(&self) {
        self.fatal.store(false, Ordering::SeqCst);
        let (fatal, received) = (self.fatal.clone(), self.received.clone());
        std::thread::spawn(move || {
            while received.load(Ordering::SeqCst) == 0 {
                std::thread::sleep(ECHO);
            }
            std::thread::sleep(ECHO);
            fatal.store(true, Ordering::SeqCst);
        });
    }

    fn received(&self) -> Option<u8> {
        Some(self.received.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
    }
}

fn teach(arguments: &LabArgs) -> Result<u8> {
    if let Some(path) = &arguments.output {
        Format::of(path).ok().filter(|&format| format == Format::Png).context("-o must end in .png").context(Usage)?;
        output::check_writable(path)?;
    }
    let verdict = match arguments.lesson {
        Some(lesson) => lab::teach(lesson, arguments)?,
        None if arguments.audit => lab::audit(arguments)?,
        None => Verdict {
            text: LESSONS.iter().map(|lesson| format!("{:27}{}\n", lesson.name, lesson.summary)).collect(),
            code: 0,
        },
    };
    io::stdout().write_all(verdict.text.as_bytes())?;
    Ok(verdict.code)
}

/// As with `meanlight devices | head -1`: the reader has all it wants.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn report(error: &anyhow::Error) {
    if is_closed_pipe(error) {
        return;
    }
    note!("meanlight: {error:#}");
    let advice = match error.downcast_ref::<vk::Result>().copied() {
        Some(vk::Result::ERROR_DEVICE_LOST | vk::Result::TIMEOUT) => {
            "The device was lost or has stopped answering. Close other programs that use it, update its driver, or try another --device."
        }
        Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY) => {
            "Memory ran out. Close other programs, or try a smaller --size or scene."
        }
        Some(vk::Result::ERROR_SURFACE_LOST_KHR) => "The window was lost. `meanlight render` needs none.",
        _ => return,
    };
    note!("{advice}");
}
