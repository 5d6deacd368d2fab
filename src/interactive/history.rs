//! The past frames that the scrubber offers, and a cache of some of their means.
//!
//! Renders repeat exactly, so any past frame can be traced again. The cache only shortens the way there.

use crate::gpu::{Commands, Gpu};
use crate::render::{Accumulator, Progress, Snapshot};
use anyhow::Result;
use std::sync::Arc;

const CACHE_BYTES: usize = 480_000_000;
const EVERY_FRAME_UP_TO: u32 = 48;
/// A mean that can be traced again this quickly is not worth its memory.
const WORTH_KEEPING_SECONDS: f64 = 0.01;

pub struct History {
    /// Used in turn, so that a copy seldom waits for the one before.
    commands: Vec<Commands>,
    /// Oldest first.
    frames: Vec<Progress>,
    /// Sorted by their samples.
    cached: Vec<Snapshot>,
    spare: Vec<Snapshot>,
    /// Of the image that the snapshots have room for.
    size: [u32; 2],
    gpu: Arc<Gpu>,
}

impl History {
    pub fn new(gpu: &Arc<Gpu>, size: [u32; 2]) -> Result<Self> {
        let commands = (0..3).map(|index| Commands::new(gpu, &format!("history {index}"))).collect::<Result<_>>()?;
        Ok(Self { commands, frames: Vec::new(), cached: Vec::new(), spare: Vec::new(), size, gpu: gpu.clone() })
    }

    pub fn frames(&self) -> &[Progress] {
        &self.frames
    }

    /// Starts again, for a mean whose images have this size, and that has passed these frames.
    pub fn restart(&mut self, size: [u32; 2], frames: Vec<Progress>) -> Result<()> {
        self.frames = frames;
        self.spare.append(&mut self.cached);
        if size != self.size {
            self.free_cache()?;
            self.size = size;
        }
        Ok(())
    }

    pub fn free_cache(&mut self) -> Result<()> {
        self.commands.iter().try_for_each(Commands::wait)?;
        self.cached.clear();
        self.spare.clear();
        Ok(())
    }

    pub fn cached_bytes(&self) -> usize {
        (self.cached.len() + self.spare.len()) * Snapshot::bytes_for(self.size)
    }

    /// Notes the frame that the mean has just completed, if it is due.
    pub fn record(&mut self, mean: &Accumulator) -> Result<()> {
        let last = self.frames.last().map_or(0, |progress| progress.frames);
        let due = if last < EVERY_FRAME_UP_TO { last + 1 } else { last + last / 10 };
        if mean.progress().frames < due {
            return Ok(());
        }
        self.frames.push(mean.progress());
        self.cache(mean)
    }

    /// Keeps a copy of the accumulator's mean, if tracing it again would be slow.
    pub fn cache(&mut self, mean: &Accumulator) -> Result<()> {
        let samples = mean.progress().samples;
        let missing = samples - self.nearest(samples).map_or(0, |snapshot| snapshot.progress().samples);
        if mean.pacer.seconds_for(u64::from(missing) * mean.pixel_count()) < WORTH_KEEPING_SECONDS {
            return Ok(());
        }
        let Some(mut snapshot) = self.free_snapshot() else { return Ok(()) };
        self.commands.rotate_left(1);
        let taken = snapshot.take(&self.commands[0], mean);
        // After a failure too it stays alive, as an earlier copy may still be using it.
        match taken {
            Ok(()) => self.cached.insert(self.cached.partition_point(|one| one.progress().samples < samples), snapshot),
            Err(_) => self.spare.push(snapshot),
        }
        taken
    }

    /// Moves a replay on to the latest cached mean that has at most `samples`, if that is a gain.
    pub fn fast_forward(&mut self, replay: &mut Accumulator, samples: u32) -> Result<()> {
        self.commands.rotate_left(1);
        match self.nearest(samples) {
            Some(snapshot) if snapshot.progress().samples > replay.progress().samples => {
                snapshot.restore(&self.commands[0], replay)
            }
            _ => Ok(()),
        }
    }

    fn nearest(&self, samples: u32) -> Option<&Snapshot> {
        self.cached.iter().rfind(|snapshot| snapshot.progress().samples <= samples)
    }

    /// A spare one, a new one, or the one whose loss leaves the smallest gap on the scrubber.
    fn free_snapshot(&mut self) -> Option<Snapshot> {
        if let Some(spare) = self.spare.pop() {
            return Some(spare);
        }
        // A device with no memory to spare simply has a smaller cache.
        let room = CACHE_BYTES.min(self.gpu.adapter.memory as usize / 4);
        if self.cached_bytes() + Snapshot::bytes_for(self.size) <= room
            && let Ok(snapshot) = Snapshot::on_device(&self.gpu, self.size)
        {
            return Some(snapshot);
        }
        let notch = |index: usize| match self.cached.get(index) {
            Some(snapshot) => self.frames.partition_point(|frame| frame.samples < snapshot.progress().samples),
            None => self.frames.len(),
        };
        let gap_without = |index: &usize| notch(index + 1) - index.checked_sub(1).map_or(0, notch);
        (0..self.cached.len()).min_by_key(gap_without).map(|index| self.cached.remove(index))
    }
}
