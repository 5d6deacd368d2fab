//! Times each step of the frame: the GPU's by timestamps between them, and the CPU's by its clock.

use super::steps;
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Gpu, Timestamps};
use anyhow::Result;
use ash::vk;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// Enough for a submit of the most dispatches, with a barrier after each.
const STAMPS_A_FRAME: u32 = 272;
/// A step's time is the median of this many frames.
pub const FRAMES_KEPT: usize = 64;

pub struct StepTime {
    pub step: u32,
    pub seconds: f64,
}

impl StepTime {
    pub fn label(&self) -> &'static str {
        steps::label(self.step)
    }

    pub fn processor(&self) -> &'static str {
        if (steps::TRACE..steps::SUBMIT).contains(&self.step) { "GPU" } else { "CPU" }
    }
}

pub struct Stopwatch {
    timestamps: Timestamps,
    /// For each frame in flight, the step that follows each of its timestamps.
    stamped: [Vec<u32>; FRAMES_IN_FLIGHT],
    in_flight: usize,
    seconds: BTreeMap<u32, VecDeque<f64>>,
    gpu: Arc<Gpu>,
}

impl Stopwatch {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            timestamps: Timestamps::new(gpu, "stopwatch", STAMPS_A_FRAME * FRAMES_IN_FLIGHT as u32)?,
            stamped: Default::default(),
            in_flight: 0,
            seconds: BTreeMap::new(),
            gpu: gpu.clone(),
        })
    }

    pub fn times(&self) -> Vec<StepTime> {
        let median = |seconds: &VecDeque<f64>| {
            let mut sorted = Vec::from(seconds.clone());
            *sorted.select_nth_unstable_by(seconds.len() / 2, f64::total_cmp).1
        };
        self.seconds.iter().map(|(&step, seconds)| StepTime { step, seconds: median(seconds) }).collect()
    }

    pub fn note(&mut self, step: u32, seconds: f64) {
        let latest = self.seconds.entry(step).or_default();
        latest.push_front(seconds);
        latest.truncate(FRAMES_KEPT);
    }

    /// Reads the times of the frame before last, and takes over its timestamps.
    ///
    /// # Safety
    /// `cmd` must be recording, and the frame must have waited for its fence.
    pub unsafe fn begin_frame(&mut self, cmd: vk::CommandBuffer) {
        let (first, stamped) = (self.first_stamp(), std::mem::take(&mut self.stamped[self.in_flight]));
        // A frame that failed has no times, and an error of the device is the frame's to report.
        let intervals = self.timestamps.intervals(first, stamped.len() as u32, false).unwrap_or_default();
        let mut sums = BTreeMap::new();
        stamped.into_iter().zip(intervals).for_each(|(step, seconds)| *sums.entry(step).or_default() += seconds);
        sums.into_iter().for_each(|(step, seconds)| self.note(step, seconds));
        // SAFETY: passed on to the caller.
        unsafe { self.timestamps.reset(cmd, first, STAMPS_A_FRAME) };
    }

    /// Marks the end of one step and the start of another.
    ///
    /// # Safety
    /// `cmd` must be the one given to [`Self::begin_frame`], and outside any rendering.
    pub unsafe fn begin_step(&mut self, cmd: vk::CommandBuffer, step: u32) {
        let count = self.stamped[self.in_flight].len() as u32;
        if step != steps::SWAP && count < STAMPS_A_FRAME {
            // SAFETY: passed on to the caller.
            unsafe {
                self.timestamps.write(cmd, self.first_stamp() + count);
                // Lavapipe leaves a timestamp to a thread that may not get a core until the step is over. It
                // waits for that thread at any barrier, even one with nothing in it.
                if self.gpu.adapter.is_software() {
                    self.gpu.vk.device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default());
                }
            }
            self.stamped[self.in_flight].push(step);
        }
    }

    /// # Safety
    /// As for [`Self::begin_step`].
    pub unsafe fn end_frame(&mut self, cmd: vk::CommandBuffer) {
        // SAFETY: passed on to the caller.
        unsafe { self.begin_step(cmd, steps::SUBMIT) };
        self.in_flight = (self.in_flight + 1) % FRAMES_IN_FLIGHT;
    }

    fn first_stamp(&self) -> u32 {
        STAMPS_A_FRAME * self.in_flight as u32
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        // A lost device counts as idle.
        let _ = self.gpu.wait_idle();
    }
}
