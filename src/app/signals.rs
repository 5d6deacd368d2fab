//! Lets a render or the window save before it ends on a signal.

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// `timeout` signals its child and then its whole group. Signals this close together count as one.
const ECHO: Duration = Duration::from_millis(20);

/// Ctrl-C, SIGTERM and SIGHUP. They end the program at once until [`Self::defer`] is called.
pub struct Signals {
    interrupt_is_fatal: Arc<AtomicBool>,
    hang_up_is_fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
    caught: Vec<i32>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let fatal = || Arc::new(AtomicBool::new(true));
        let mut signals = Self {
            interrupt_is_fatal: fatal(),
            hang_up_is_fatal: fatal(),
            received: Arc::default(),
            caught: Vec::new(),
        };
        signals.register(SIGINT, signals.interrupt_is_fatal.clone())?;
        signals.register(SIGTERM, signals.interrupt_is_fatal.clone())?;
        #[cfg(unix)]
        {
            // Under `nohup`, the render is meant to outlive its terminal.
            if !is_ignored(libc::SIGHUP) {
                signals.register(libc::SIGHUP, signals.hang_up_is_fatal.clone())?;
            }
            // With any handler, passing `ulimit -f` is an error of the write and not the end of the program.
            flag::register(libc::SIGXFSZ, Arc::default())?;
        }
        Ok(signals)
    }

    fn register(&mut self, signal: i32, is_fatal: Arc<AtomicBool>) -> Result<()> {
        flag::register_conditional_shutdown(signal, 128 + signal, is_fatal)?;
        self.caught.push(signal);
        flag::register_usize(signal, self.received.clone(), signal as usize)?;
        Ok(())
    }

    /// From now on the first signal is only noted. A second Ctrl-C or SIGTERM still ends the program, but
    /// a second SIGHUP does not: a closing terminal and its shell each send one. Another thread calls `wake`.
    pub fn defer(&self, wake: impl FnOnce() + Send + 'static) -> Result<()> {
        let await_signal = self.waiter()?;
        self.hang_up_is_fatal.store(false, Ordering::SeqCst);
        self.interrupt_is_fatal.store(false, Ordering::SeqCst);
        let is_fatal = self.interrupt_is_fatal.clone();
        std::thread::spawn(move || {
            await_signal();
            wake();
            std::thread::sleep(ECHO);
            is_fatal.store(true, Ordering::SeqCst);
        });
        Ok(())
    }

    /// A function that sleeps until the first signal.
    #[cfg(unix)]
    fn waiter(&self) -> Result<impl FnOnce() + use<>> {
        let mut signals = signal_hook::iterator::Signals::new(&self.caught)?;
        Ok(move || _ = signals.forever().next())
    }

    #[cfg(not(unix))]
    fn waiter(&self) -> Result<impl FnOnce() + use<>> {
        let received = self.received.clone();
        Ok(move || {
            while received.load(Ordering::SeqCst) == 0 {
                std::thread::sleep(ECHO);
            }
        })
    }

    pub fn received(&self) -> Option<u8> {
        Some(self.received.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}
