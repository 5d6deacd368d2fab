//! Work that would hold up the window, on a thread of its own.

use anyhow::{Context, Result, anyhow};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

const FAILURE: &str = "the work in the background failed";

/// Dropping it waits for the work, which may be using the device.
pub struct Background<T> {
    result: Receiver<Result<T>>,
    /// Most work is quick, and then shows in the very frame that asked for it.
    patience: Duration,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let thread = std::thread::spawn(move || drop(sender.send(work())));
        Self { result, patience: Duration::from_millis(8), thread: Some(thread) }
    }

    /// The result, once there is one.
    pub fn poll(&mut self) -> Option<Result<T>> {
        match self.result.recv_timeout(std::mem::take(&mut self.patience)) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(anyhow!(FAILURE))),
        }
    }

    pub fn wait(self) -> Result<T> {
        self.result.recv().context(FAILURE)?
    }

    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
