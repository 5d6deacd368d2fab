//! The past frames that the scrubber offers, and a cache of some of their means.
//!
//! Runs repeat exactly, so any past frame can be traced again. The cache only shortens the way there.

use super::plan::Progress;
use super::run::Run;
use super::transfer::{self, Writer};
use crate::gpu::{Buffer, Commands, Gpu};
use anyhow::Result;
use std::sync::Arc;

const CACHE_BYTES: u64 = 480_000_000;
const EVERY_FRAME_UP_TO: u32 = 48;
/// A mean that can be traced again this quickly is not worth its memory.
const WORTH_KEEPING_SECONDS: f64 = 0.01;

struct Snapshot {
    stop: usize,
    mean: Buffer,
}

pub struct History {
    /// Used in turn, so that a copy seldom waits for the one before.
    commands: Vec<Commands>,
    pub stops: Vec<Progress>,
    /// Sorted by stop.
    snapshots: Vec<Snapshot>,
    spare: Vec<Buffer>,
    gpu: Arc<Gpu>,
}

impl History {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let commands = (0..3).map(|index| Commands::new(gpu, &format!("history {index}"))).collect::<Result<_>>()?;
        Ok(Self { commands, stops: Vec::new(), snapshots: Vec::new(), spare: Vec::new(), gpu: gpu.clone() })
    }

    pub fn restart(&mut self) {
        self.stops.clear();
        self.spare.extend(self.snapshots.drain(..).map(|snapshot| snapshot.mean));
    }

    /// Gives the cache's memory back. The device must be idle.
    pub fn release(&mut self) {
        self.snapshots.clear();
        self.spare.clear();
    }

    /// Notes the frame that the run has just completed, if it is due.
    pub fn record(&mut self, run: &Run) -> Result<()> {
        let last = self.stops.last().map_or(0, |stop| stop.frames);
        let due = if last < EVERY_FRAME_UP_TO { last + 1 } else { last + last / 10 };
        if run.progress.frames < due {
            return Ok(());
        }
        self.stops.push(run.progress);
        self.keep(self.stops.len() - 1, run)
    }

    /// Caches the run's mean as that of a stop, if tracing it again would be slow.
    pub fn keep(&mut self, stop: usize, run: &Run) -> Result<()> {
        let from = self.nearest(self.stops[stop].samples).map_or(0, |snapshot| self.stops[snapshot.stop].samples);
        let paths = u64::from(self.stops[stop].samples - from) * run.pixels();
        if paths as f64 / run.pacer.budget() as f64 * run.pacer.target < WORTH_KEEPING_SECONDS {
            return Ok(());
        }
        let Some(mean) = self.free_buffer(16 * run.pixels()) else { return Ok(()) };
        let position = self.snapshots.partition_point(|snapshot| snapshot.stop < stop);
        self.snapshots.insert(position, Snapshot { stop, mean });
        self.commands.rotate_left(1);
        transfer::download(
            &self.commands[0],
            run.accumulation.newest_image(),
            Writer::Shader,
            &self.snapshots[position].mean,
        )
    }

    /// Moves the run forward to the latest cached mean that has at most `samples`, if that is a gain.
    pub fn fast_forward(&mut self, run: &mut Run, samples: u32) -> Result<()> {
        self.commands.rotate_left(1);
        if let Some(snapshot) =
            self.nearest(samples).filter(|snapshot| self.stops[snapshot.stop].samples > run.progress.samples)
        {
            transfer::upload(&self.commands[0], &snapshot.mean, run.accumulation.newest_image())?;
            run.continue_from(Progress::at(self.stops[snapshot.stop].samples, 1));
        }
        Ok(())
    }

    pub fn cached_bytes(&self) -> u64 {
        self.snapshots.iter().map(|snapshot| &snapshot.mean).chain(&self.spare).map(|buffer| buffer.size as u64).sum()
    }

    fn nearest(&self, samples: u32) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| self.stops[snapshot.stop].samples <= samples)
    }

    /// A spare buffer, a new one, or the one whose loss leaves the smallest gap on the scrubber.
    fn free_buffer(&mut self, bytes: u64) -> Option<Buffer> {
        if let Some(spare) = self.spare.pop() {
            return Some(spare);
        }
        // A device with no memory to spare simply has a smaller cache.
        if self.cached_bytes() + bytes <= CACHE_BYTES.min(self.gpu.adapter.memory / 4)
            && let Ok(buffer) = Buffer::on_device(&self.gpu, "past frame", bytes as usize)
        {
            return Some(buffer);
        }
        let stop = |index: usize| self.snapshots.get(index).map_or(self.stops.len(), |snapshot| snapshot.stop);
        let gap = |index: &usize| stop(index + 1) - index.checked_sub(1).map_or(0, stop);
        (0..self.snapshots.len()).min_by_key(gap).map(|index| self.snapshots.remove(index).mean)
    }
}
