//! A command buffer with the fence that says when it is free again.

use super::{Gpu, Owned};
use anyhow::{Context, Result};
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Submits take milliseconds. This long is for a software driver, which compiles inside the first one.
pub const FENCE_TIMEOUT_NS: u64 = 180_000_000_000;

/// One reusable command buffer. Dropping it waits for the device, so as a struct's first field it
/// also protects the fields after it.
pub struct Commands {
    pub buffer: vk::CommandBuffer,
    /// Signalled whenever the buffer is not in use, and so from the start.
    pub fence: Owned<vk::Fence>,
    /// Set by a [`Self::submit`] that succeeded. After one that failed, the fence would never be signalled.
    was_submitted: AtomicBool,
    /// Made by [`Self::start_once`]. Dropping it waits for that one submit alone.
    is_for_one_submit: bool,
    /// It has no other buffer, so resetting it resets just that one.
    pub pool: Owned<vk::CommandPool>,
}

impl Commands {
    pub fn new(gpu: &Arc<Gpu>, name: &str) -> Result<Self> {
        let device = &gpu.vk.device;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        let fence = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        // SAFETY: valid create infos; the buffer is freed with its pool.
        let commands = unsafe {
            let pool = Owned::new(gpu, &format!("{name} pool"), device.create_command_pool(&pool, None))?;
            let fence = Owned::new(gpu, &format!("{name} fence"), device.create_fence(&fence, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            Self {
                buffer: device.allocate_command_buffers(&info)?[0],
                fence,
                was_submitted: AtomicBool::new(false),
                is_for_one_submit: false,
                pool,
            }
        };
        gpu.set_name(commands.buffer, &format!("{name} commands"))?;
        Ok(commands)
    }

    /// Records, submits and waits.
    pub fn run_once(gpu: &Arc<Gpu>, name: &str, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<()> {
        Self::start_once(gpu, name, record)?.wait()
    }

    /// Records and submits. Once that is done, so is all that was submitted before it.
    pub fn start_once(
        gpu: &Arc<Gpu>,
        name: &str,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<Self> {
        let mut commands = Self::new(gpu, name)?;
        commands.submit(record)?;
        commands.is_for_one_submit = true;
        Ok(commands)
    }

    /// Waits for this buffer's last use, records it anew and submits it.
    pub fn submit(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<()> {
        self.wait()?;
        self.was_submitted.store(false, Relaxed);
        let gpu = &self.fence.gpu;
        let device = &gpu.vk.device;
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(self.buffer)];
        let submit = vk::SubmitInfo2::default().command_buffer_infos(&buffers);
        // SAFETY: after the wait, neither the buffer nor the fence is in use.
        unsafe {
            device.reset_command_pool(*self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(self.buffer, &begin)?;
            record(device, self.buffer);
            device.end_command_buffer(self.buffer)?;
            device.reset_fences(&[*self.fence])?;
            device.queue_submit2(*gpu.lock_queue(), &[submit], *self.fence)?;
        }
        self.was_submitted.store(true, Relaxed);
        Ok(())
    }

    /// Waits for the last [`Self::submit`].
    pub fn wait(&self) -> Result<()> {
        if !self.was_submitted.load(Relaxed) {
            return Ok(());
        }
        // SAFETY: the fence is alive.
        unsafe { self.fence.gpu.vk.device.wait_for_fences(&[*self.fence], true, FENCE_TIMEOUT_NS) }
            .context("waiting for the device")
    }

    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the fence is alive.
        Ok(!self.was_submitted.load(Relaxed) || unsafe { self.fence.gpu.vk.device.get_fence_status(*self.fence) }?)
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // Otherwise not the fence: after a failed submit it would never be signalled. A lost device counts as idle.
        if !self.is_for_one_submit || self.wait().is_err() {
            let _ = self.fence.gpu.wait_idle();
        }
        self.fence.gpu.forget_name(self.buffer);
    }
}
