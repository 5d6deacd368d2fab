//! Ownership of a single Vulkan handle.

use super::{Calls, Gpu};
use anyhow::{Context, Result};
use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use std::ops::Deref;
use std::sync::Arc;

pub trait Destroy: Handle + Copy {
    /// # Safety
    /// The object must belong to this device, and no pending work may use it.
    unsafe fn destroy(self, vk: &Calls);
}

macro_rules! destroyed_by {
    ($($handle:ident: $table:ident.$function:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, vk: &Calls) {
                // SAFETY: passed on to the caller.
                unsafe { vk.$table.$function(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    AccelerationStructureKHR: acceleration.destroy_acceleration_structure,
    Buffer: device.destroy_buffer,
    BufferView: device.destroy_buffer_view,
    CommandPool: device.destroy_command_pool,
    DescriptorPool: device.destroy_descriptor_pool,
    DescriptorSetLayout: device.destroy_descriptor_set_layout,
    Fence: device.destroy_fence,
    Image: device.destroy_image,
    ImageView: device.destroy_image_view,
    Pipeline: device.destroy_pipeline,
    PipelineLayout: device.destroy_pipeline_layout,
    QueryPool: device.destroy_query_pool,
    Semaphore: device.destroy_semaphore,
    ShaderModule: device.destroy_shader_module,
    SwapchainKHR: swapchain.destroy_swapchain,
}

/// A named Vulkan object that is destroyed on drop. `*owned` is the raw handle.
pub struct Owned<H: Destroy> {
    handle: H,
    pub(super) gpu: Arc<Gpu>,
}

impl<H: Destroy> Owned<H> {
    pub(super) fn new(gpu: &Arc<Gpu>, name: &str, created: VkResult<H>) -> Result<Self> {
        let failure = || format!("cannot create \"{name}\"");
        let owned = Self { handle: created.with_context(failure)?, gpu: gpu.clone() };
        gpu.set_name(owned.handle, name).with_context(failure)?;
        Ok(owned)
    }

    pub(super) fn null(gpu: &Arc<Gpu>) -> Self {
        Self { handle: H::from_raw(0), gpu: gpu.clone() }
    }
}

impl Owned<vk::Semaphore> {
    pub fn semaphore(gpu: &Arc<Gpu>, name: &str) -> Result<Self> {
        // SAFETY: a default create info is valid.
        Self::new(gpu, name, unsafe { gpu.vk.device.create_semaphore(&Default::default(), None) })
    }

    /// For a semaphore that an acquire is going to signal. It may be neither reused nor destroyed
    /// until something has waited for it, so the result does that unless it is told that a submit has.
    pub fn pending_signal(&self) -> PendingSignal {
        PendingSignal { semaphore: Some(self.handle), gpu: self.gpu.clone() }
    }
}

pub struct PendingSignal {
    semaphore: Option<vk::Semaphore>,
    gpu: Arc<Gpu>,
}

impl PendingSignal {
    pub fn was_waited_for(mut self) {
        self.semaphore = None;
    }
}

impl Drop for PendingSignal {
    fn drop(&mut self) {
        let Some(semaphore) = self.semaphore else { return };
        let waits =
            [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
        // SAFETY: a submit with no commands. An error is already on its way to the user.
        let _ = unsafe {
            self.gpu.vk.device.queue_submit2(
                *self.gpu.lock_queue(),
                &[vk::SubmitInfo2::default().wait_semaphore_infos(&waits)],
                vk::Fence::null(),
            )
        };
    }
}

impl<H: Destroy> Deref for Owned<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handle
    }
}

impl<H: Destroy> Drop for Owned<H> {
    fn drop(&mut self) {
        if self.handle.is_null() {
            return;
        }
        self.gpu.forget_name(self.handle);
        // SAFETY: made by this device; whoever submitted work that uses it has waited for that work.
        unsafe { self.handle.destroy(&self.gpu.vk) };
    }
}
