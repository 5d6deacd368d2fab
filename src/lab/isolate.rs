//! Runs invalid calls where they can do no harm: in a child process, on a software device, under a timeout.

use super::report::Report;
use crate::gpu::{self, Gpu, Instance};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Runs `meanlight lab ARGUMENTS` in the child. The lab is reached only through `app::main`, so this
/// program is known to be `meanlight` and not somebody's own.
pub fn in_child(arguments: &[OsString]) -> Result<Report> {
    let adapters = gpu::adapters(&*Instance::new(None)?)?;
    let Some(software) = adapters.iter().find(|adapter| adapter.is_software() && adapter.shortcoming().is_none())
    else {
        return Ok(Report::cannot_show(
            "its calls are invalid and could hang a GPU, so it runs only on a software device, and there is none \
             (Debian and Ubuntu: apt install mesa-vulkan-drivers)",
        ));
    };
    // A file, because a pipe that nobody is reading yet could fill up and stall the child.
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new(std::env::current_exe()?)
        .arg("lab")
        .args(arguments)
        .args(["--isolated", "--device", &software.name])
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()
        .context("cannot start the child process")?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > TIMEOUT {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let (status, mut text) = (child.wait()?, String::new());
    output.rewind()?;
    output.read_to_string(&mut text)?;
    let code =
        status.code().with_context(|| format!("the child process crashed or ran out of time ({status})\n{text}"))?;
    Ok(Report {
        text: format!("{text}(This ran in a child process on {}: the calls are invalid.)\n", software.name),
        exit_code: code as u8,
    })
}

/// The child's own guard, for whoever passes `--isolated` by hand.
pub fn check_expendable(gpu: &Gpu) -> Result<()> {
    ensure!(gpu.adapter.is_software(), "invalid calls are made only on a software device");
    Ok(())
}
