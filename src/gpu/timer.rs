//! Times the work of each frame in flight.

use super::{Commands, Gpu, Timestamps};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;
use std::time::Instant;

/// How long the device took over an amount of work.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedWork {
    pub work: u64,
    pub seconds: f64,
    /// Whether the host's clock stood in for timestamps. The time then includes waiting in the queue.
    pub is_upper_bound: bool,
}

/// A pair of timestamps for each of several command buffers.
pub struct Timer {
    timestamps: Timestamps,
    running: Vec<Option<(u64, Instant)>>,
    /// What has been collected, oldest first, for the owner to take.
    pub finished: Vec<TimedWork>,
    gpu: Arc<Gpu>,
}

impl Timer {
    pub fn new(gpu: &Arc<Gpu>, name: &str, buffers: usize) -> Result<Self> {
        let timestamps = Timestamps::new(gpu, name, 2 * buffers as u32)?;
        Ok(Self { timestamps, running: vec![None; buffers], finished: Vec::new(), gpu: gpu.clone() })
    }

    /// Starts timing, unless there is no `work`.
    ///
    /// # Safety
    /// `cmd` must be recording, and this command buffer's last submit must have finished.
    pub unsafe fn start(&mut self, cmd: vk::CommandBuffer, index: usize, work: u64) {
        self.running[index] = (work > 0).then(|| (work, Instant::now()));
        if work > 0 {
            // SAFETY: passed on to the caller.
            unsafe {
                self.timestamps.reset(cmd, 2 * index as u32, 2);
                self.timestamps.write(cmd, 2 * index as u32);
            }
        }
    }

    /// # Safety
    /// `cmd` and `index` must be those given to [`Self::start`].
    pub unsafe fn stop(&self, cmd: vk::CommandBuffer, index: usize) {
        if self.running[index].is_some() {
            // SAFETY: passed on to the caller.
            unsafe { self.timestamps.write(cmd, 2 * index as u32 + 1) };
        }
    }

    /// For a submit that failed, whose timestamps will never be taken.
    pub fn cancel(&mut self, index: usize) {
        self.running[index] = None;
    }

    /// A command buffer's time, if its submit has finished and that time has not been taken yet. It does not wait.
    pub fn take_if_done(&mut self, index: usize, commands: &Commands) -> Result<Option<TimedWork>> {
        if self.running[index].is_some() && commands.is_done()? {
            self.collect(index)?;
        }
        Ok(self.finished.pop())
    }

    /// Reads a command buffer's time, once its submit has finished.
    pub fn collect(&mut self, index: usize) -> Result<()> {
        let Some((work, recorded)) = self.running[index].take() else { return Ok(()) };
        // Some of Apple's GPUs promise timestamps, and then give zero for all.
        let stamped = self.timestamps.intervals(2 * index as u32, 2, true)?.pop().filter(|&seconds| seconds > 0.0);
        let seconds = stamped.unwrap_or(recorded.elapsed().as_secs_f64());
        self.finished.push(TimedWork { work, seconds, is_upper_bound: stamped.is_none() });
        Ok(())
    }

    /// Waits for the device and reads every time.
    pub fn collect_all(&mut self) -> Result<()> {
        self.gpu.wait_idle()?;
        (0..self.running.len()).try_for_each(|index| self.collect(index))
    }
}
