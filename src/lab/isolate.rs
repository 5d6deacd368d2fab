//! Runs the lab in a child process, under a timeout. Invalid calls are made nowhere else, and there only on
//! a software device.

use super::report::Report;
use crate::gpu::{self, Gpu, Instance};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(60);

/// What the child is to run.
#[derive(Default)]
pub struct Errand {
    /// Those after `meanlight lab`.
    pub arguments: Vec<OsString>,
    /// For calls that are valid. Without it they run on a software device.
    pub trusted_device: Option<String>,
    pub hides_display: bool,
}

impl Errand {
    pub fn invalid(arguments: Vec<OsString>) -> Self {
        Self { arguments, ..Self::default() }
    }

    /// The lab is reached only through `app::main`, so this program is known to be `meanlight` and not
    /// somebody's own.
    pub fn run(&self) -> Result<Report> {
        if let Some(device) = &self.trusted_device {
            return self.run_on(device);
        }
        let adapters = gpu::adapters(&*Instance::new(None)?)?;
        let Some(software) = adapters.iter().find(|adapter| adapter.is_software() && adapter.shortcoming().is_none())
        else {
            return Ok(Report::cannot_show(
                "its calls are invalid and could hang a GPU, so it runs only on a software device, and there is none \
                 (Debian and Ubuntu: apt install mesa-vulkan-drivers)",
            ));
        };
        let mut report = self.run_on(&software.name)?;
        report.text += &format!("(This ran in a child process on {}: the calls are invalid.)\n", software.name);
        Ok(report)
    }

    fn run_on(&self, device: &str) -> Result<Report> {
        // A file, because a pipe that nobody is reading yet could fill up and stall the child.
        let mut output = tempfile::tempfile()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("lab").args(&self.arguments).args(["--isolated", "--device", device]);
        if self.hides_display {
            command.arg("--no-window");
        }
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let (mut child, started) = (command.spawn().context("cannot start the child process")?, Instant::now());
        while child.try_wait()?.is_none() {
            if started.elapsed() > TIMEOUT {
                child.kill()?;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let (status, mut text) = (child.wait()?, String::new());
        output.rewind()?;
        output.read_to_string(&mut text)?;
        let code = status
            .code()
            .with_context(|| format!("the child process crashed or ran out of time ({status})\n{text}"))?;
        Ok(Report { text, exit_code: code as u8 })
    }
}

/// The child's own guard, for whoever passes `--isolated` by hand.
pub fn check_expendable(gpu: &Gpu) -> Result<()> {
    ensure!(gpu.adapter.is_software(), "invalid calls are made only on a software device");
    Ok(())
}
