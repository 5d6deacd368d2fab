//! Lets a render save before it ends on a signal.

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// `timeout` signals its child and then its whole group. Signals this close together count as one.
const ECHO: Duration = Duration::from_millis(20);

/// Ctrl-C and SIGTERM. They end the program at once, unless one has been deferred and is the first.
#[derive(Default)]
pub struct Signals {
    fatal: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let signals = Self { fatal: Arc::new(true.into()), ..Self::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 128 + signal, signals.fatal.clone())?;
            flag::register_usize(signal, signals.received.clone(), signal as usize)?;
        }
        Ok(signals)
    }

    pub fn defer_the_first(&self) {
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

    pub fn received(&self) -> Option<u8> {
        Some(self.received.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
    }
}
