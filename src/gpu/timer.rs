//! Times work on the device with timestamp queries.

use super::{Gpu, Owned};
use anyhow::{Context, Result};
use ash::vk;
use std::sync::Arc;
use std::time::Instant;

/// For each command buffer: the start, the stop, and one that is never read.
const QUERIES: u32 = 3;

/// How long the device took over an amount of work.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedWork {
    pub work: u64,
    pub seconds: f64,
}

/// A pair of timestamps for each of several command buffers.
pub struct Timer {
    pool: Owned<vk::QueryPool>,
    valid_bits: u32,
    running: Vec<Option<(u64, Instant)>>,
    /// What has been collected, oldest first, for the owner to take.
    pub finished: Vec<TimedWork>,
}

impl Timer {
    pub fn new(gpu: &Arc<Gpu>, name: &str, buffers: usize) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(QUERIES * buffers as u32);
        // SAFETY: a valid create info.
        let pool =
            Owned::new(gpu, &format!("{name} timestamps"), unsafe { gpu.vk.device.create_query_pool(&info, None) })?;
        let valid_bits = gpu.adapter.queue_families[gpu.queue_family as usize].timestamp_valid_bits;
        Ok(Self { pool, valid_bits, running: vec![None; buffers], finished: Vec::new() })
    }

    /// Starts timing, unless there is no `work`. A timestamp waits for earlier commands but holds no
    /// later ones back, so it cannot stand in for a missing barrier.
    ///
    /// # Safety
    /// `cmd` must be recording, and this command buffer's last submit must have finished.
    pub unsafe fn start(&mut self, cmd: vk::CommandBuffer, index: usize, work: u64) {
        self.running[index] = (work > 0).then(|| (work, Instant::now()));
        if work > 0 && self.valid_bits > 0 {
            let (device, first) = (&self.pool.gpu.vk.device, QUERIES * index as u32);
            // SAFETY: passed on to the caller.
            unsafe {
                device.cmd_reset_query_pool(cmd, *self.pool, first, QUERIES);
                device.cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, *self.pool, first);
                // Once it has drawn, lavapipe takes a timestamp only when the next one flushes it.
                device.cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, *self.pool, first + 2);
            }
        }
    }

    /// # Safety
    /// `cmd` and `index` must be those given to [`Self::start`].
    pub unsafe fn stop(&self, cmd: vk::CommandBuffer, index: usize) {
        if self.running[index].is_some() && self.valid_bits > 0 {
            let (device, second) = (&self.pool.gpu.vk.device, QUERIES * index as u32 + 1);
            // SAFETY: passed on to the caller.
            unsafe { device.cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, *self.pool, second) };
        }
    }

    /// Reads a command buffer's time, once its submit has finished.
    pub fn collect(&mut self, index: usize) -> Result<()> {
        let Some((work, recorded)) = self.running[index].take() else { return Ok(()) };
        let seconds = if self.valid_bits == 0 {
            // Timestamps are optional in Vulkan 1.3. The host's clock gives an upper bound.
            recorded.elapsed().as_secs_f64()
        } else {
            let (gpu, mut ticks) = (&self.pool.gpu, [0u64; 2]);
            // SAFETY: the slice has room for the command buffer's two 64-bit results.
            unsafe {
                gpu.vk.device.get_query_pool_results(
                    *self.pool,
                    QUERIES * index as u32,
                    &mut ticks,
                    vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT,
                )
            }
            .context("reading timestamps")?;
            let ticks = ticks[1].wrapping_sub(ticks[0]) & (u64::MAX >> (64 - self.valid_bits));
            ticks as f64 * f64::from(gpu.adapter.properties.limits.timestamp_period) * 1e-9
        };
        self.finished.push(TimedWork { work, seconds });
        Ok(())
    }

    /// Waits for the device and reads every time.
    pub fn collect_all(&mut self) -> Result<()> {
        self.pool.gpu.wait_idle()?;
        (0..self.running.len()).try_for_each(|index| self.collect(index))
    }
}
