//! Chooses the job, and turns its result into an exit code.

use super::cli::{Cli, Command, DEFAULT_SIZE, ExplainArgs, LabArgs, Usage};
use super::workbench::InvalidEdits;
use super::{bench, device_check, render, viewer};
use crate::files::output::Format;
use crate::files::whole_file;
use crate::gpu::{self, Instance, ValidationLog};
use crate::lab::{self, Experiment, LESSONS, Report, Venue};
use crate::scene::{self, NoSuchChoice, Scene};
use crate::text::note;
use anyhow::{Context, Result};
use ash::vk;
use clap::{CommandFactory, Parser};
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

const FAILURE: u8 = 1;
const USAGE: u8 = 2;
const VALIDATION_MESSAGES: u8 = 3;

/// The whole `meanlight` program.
///
/// # Safety
/// It must be called by that program's `main`, before any other thread is started: it may set an
/// environment variable, and the lab starts the running executable again with arguments of its own.
#[allow(unsafe_code)]
pub unsafe fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.may_validate() {
        // SAFETY: passed on to the caller. If Vulkan is missing, the command says so when it needs it.
        let _ = unsafe { Instance::prepare_older_layers() };
    }
    let log = ValidationLog::printing();
    let result = run(cli, &log);
    if let Err(error) = &result {
        complain(error);
    }
    // By now the device is gone, so the count includes anything that leaked.
    if log.was_used() {
        note!("{} validation {}", log.count(), if log.count() == 1 { "message" } else { "messages" });
    }
    ExitCode::from(match result {
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) if error.is::<Usage>() || error.is::<NoSuchChoice>() => USAGE,
        Err(error) if error.is::<InvalidEdits>() && log.count() > 0 => VALIDATION_MESSAGES,
        Err(_) => FAILURE,
        Ok(0) if log.count() > 0 => VALIDATION_MESSAGES,
        Ok(code) => code,
    })
}

fn run(cli: Cli, log: &Arc<ValidationLog>) -> Result<u8> {
    let mut out = io::stdout();
    match cli.command {
        None => return viewer::run(&cli.window, log),
        Some(Command::Render(arguments)) => return render::run(&arguments, log),
        Some(Command::Lab(arguments)) => return teach(&arguments),
        Some(Command::Explain(arguments)) => out.write_all(explain(&arguments)?.as_bytes())?,
        Some(Command::Info { file, allow_dir, json, choices }) => {
            let contents = scene::describe(&Scene::open_chosen(
                &file,
                &allow_dir,
                None,
                &choices.or(Default::default()),
                &|_| {},
            )?);
            write!(out, "{}", if json { serde_json::to_string(&contents)? + "\n" } else { contents.to_string() })?;
        }
        Some(Command::Bench(arguments)) => {
            let figures = bench::run(&arguments, log)?;
            writeln!(out, "{}", if arguments.json { serde_json::to_string(&figures)? } else { figures.to_string() })?;
        }
        Some(Command::Devices { check: true }) => return Ok(if device_check::run(&mut out)? { 0 } else { FAILURE }),
        Some(Command::Devices { check: false }) => {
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

fn venue(device: &Option<String>, size: Option<[u32; 2]>, is_isolated: bool) -> Venue<'_> {
    Venue { device: device.as_deref(), size, is_isolated, open_window: viewer::with_bare_window }
}

fn explain(arguments: &ExplainArgs) -> Result<String> {
    arguments.svg.as_deref().map(whole_file::check_writable).transpose()?;
    let experiment = Experiment { lesson: arguments.fault, edits: arguments.barrier.clone(), worst_case: false };
    let size = arguments.size.or(arguments.time.then_some(DEFAULT_SIZE));
    lab::explain(venue(&arguments.device, size, false), &experiment, arguments.time, arguments.svg.as_deref())
}

fn teach(arguments: &LabArgs) -> Result<u8> {
    if let Some(path) = &arguments.output {
        Format::of(path).ok().filter(|&format| format == Format::Png).context("-o must end in .png").context(Usage)?;
        whole_file::check_writable(path)?;
    }
    let (venue, picture) = (venue(&arguments.device, arguments.size, arguments.isolated), arguments.output.as_deref());
    let report = match (arguments.lesson, arguments.mystery, &arguments.barrier[..]) {
        (Some(lesson), ..) => lab::teach(lesson, venue, picture)?,
        (_, Some(number), guess) => lab::mystery(number.into(), guess, venue, picture)?,
        (.., edits @ [_, ..]) => lab::examine(edits, venue, !arguments.no_window, picture)?,
        _ if arguments.audit => lab::audit(venue)?,
        _ => Report {
            text: LESSONS.iter().map(|lesson| format!("{:27}{}\n", lesson.name, lesson.summary)).collect(),
            exit_code: 0,
        },
    };
    io::stdout().write_all(report.text.as_bytes())?;
    Ok(report.exit_code)
}

/// As with `meanlight devices | head -1`: the reader has all it wants.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn complain(error: &anyhow::Error) {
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
