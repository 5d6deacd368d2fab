//! How long somebody has waited for a mean, which is what losing it would cost.

use std::time::{Duration, Instant};

/// A longer time between two frames was spent on something other than tracing.
const LONGEST_FRAME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
pub struct TracingClock {
    pub traced: Duration,
    /// The part of it since the picture was last saved.
    pub unsaved: Duration,
    /// Set from one frame to the next while the mean is being traced.
    last_frame: Option<Instant>,
}

impl TracingClock {
    /// Notes a frame, after which the tracing either goes on or rests.
    pub fn tick(&mut self, goes_on: bool) {
        let elapsed = self.last_frame.map_or(Duration::ZERO, |last| last.elapsed().min(LONGEST_FRAME));
        self.traced += elapsed;
        self.unsaved += elapsed;
        self.last_frame = goes_on.then(Instant::now);
    }

    pub fn stopped(self) -> Self {
        Self { last_frame: None, ..self }
    }
}
