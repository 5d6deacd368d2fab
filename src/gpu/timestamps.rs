//! A pool of timestamps.

use super::{Gpu, Owned};
use anyhow::{Context, Result};
use ash::vk;
use std::sync::Arc;

/// Once it has drawn, lavapipe takes a timestamp only when the next one flushes it. So each has a twin.
const QUERIES_A_STAMP: u32 = 2;

pub struct Timestamps {
    pool: Owned<vk::QueryPool>,
    valid_bits: u32,
}

impl Timestamps {
    pub fn new(gpu: &Arc<Gpu>, name: &str, count: u32) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
        // SAFETY: a valid create info.
        let pool = unsafe { gpu.vk.device.create_query_pool(&info.query_count(QUERIES_A_STAMP * count), None) };
        let valid_bits = gpu.adapter.queue_families[gpu.queue_family as usize].timestamp_valid_bits;
        Ok(Self { pool: Owned::new(gpu, &format!("{name} timestamps"), pool)?, valid_bits })
    }

    /// # Safety
    /// `cmd` must be recording, and no pending work may use these timestamps.
    pub unsafe fn reset(&self, cmd: vk::CommandBuffer, first: u32, count: u32) {
        let (device, [first, count]) = (&self.pool.gpu.vk.device, [first, count].map(|n| QUERIES_A_STAMP * n));
        // SAFETY: passed on to the caller.
        unsafe { device.cmd_reset_query_pool(cmd, *self.pool, first, count) };
    }

    /// A timestamp waits for earlier commands but holds no later ones back, so it cannot stand in for a
    /// missing barrier.
    ///
    /// # Safety
    /// `cmd` must be recording, and have reset this timestamp.
    pub unsafe fn write(&self, cmd: vk::CommandBuffer, index: u32) {
        let (device, stage) = (&self.pool.gpu.vk.device, vk::PipelineStageFlags2::BOTTOM_OF_PIPE);
        for query in (QUERIES_A_STAMP * index..QUERIES_A_STAMP * (index + 1)).filter(|_| self.valid_bits > 0) {
            // SAFETY: passed on to the caller.
            unsafe { device.cmd_write_timestamp2(cmd, stage, *self.pool, query) };
        }
    }

    /// The seconds from each of these timestamps to the next. Empty if the queue has no timestamps, which
    /// are optional in Vulkan 1.3. Without `wait`, it is an error if any has yet to be taken.
    pub fn intervals(&self, first: u32, count: u32, wait: bool) -> Result<Vec<f64>> {
        if self.valid_bits == 0 || count == 0 {
            return Ok(Vec::new());
        }
        let (gpu, mut ticks) = (&self.pool.gpu, vec![0u64; (QUERIES_A_STAMP * (count - 1) + 1) as usize]);
        let wait = if wait { vk::QueryResultFlags::WAIT } else { vk::QueryResultFlags::empty() };
        let flags = vk::QueryResultFlags::TYPE_64 | wait;
        // SAFETY: the slice has room for a 64-bit result of each query.
        unsafe { gpu.vk.device.get_query_pool_results(*self.pool, QUERIES_A_STAMP * first, &mut ticks, flags) }
            .context("reading timestamps")?;
        let ticks: Vec<_> = ticks.into_iter().step_by(QUERIES_A_STAMP as usize).collect();
        let tick_seconds = f64::from(gpu.adapter.properties.limits.timestamp_period) * 1e-9;
        let between = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) & (u64::MAX >> (64 - self.valid_bits));
        Ok(ticks.windows(2).map(|pair| between(pair) as f64 * tick_seconds).collect())
    }
}
