//! Plain Vulkan: instance, device, memory, pipelines and the swapchain. Nothing here knows path tracing.
//!
//! One `Arc<Gpu>` holds the device. Every owner holds that `Arc` and frees its object in `Drop`, so a
//! constructor that fails half way leaks nothing. Dropping does not wait: whoever submits work waits
//! for it before dropping what it uses.
//!
//! Only opening a device is public. The rest is sound only as the renderer uses it.

mod acceleration;
mod adapter;
mod commands;
mod device;
mod instance;
mod memory;
mod owned;
mod pipeline;
mod present_fences;
mod screen;
mod surface;
mod swapchain;
mod timer;
mod timestamps;
mod validation;

pub use adapter::{Adapter, DeviceWish, adapters};
pub use device::Gpu;
pub use instance::Instance;
pub use validation::{Message, ValidationLog};

pub(crate) use acceleration::{Geometry, Structure};
pub(crate) use commands::{Commands, FENCE_TIMEOUT_NS};
pub(crate) use device::Calls;
pub(crate) use instance::NO_LAYER;
pub(crate) use memory::{Buffer, COLOR_LAYER, Image, TexelBuffer, WHOLE_IMAGE};
pub(crate) use owned::Owned;
pub(crate) use pipeline::{Binding, DescriptorSet, Pipeline, Resource};
pub(crate) use screen::{NoDisplay, Screen};
pub(crate) use surface::{Surface, Window};
pub(crate) use swapchain::{Swapchain, SwapchainImage};
pub(crate) use timer::{TimedWork, Timer};
pub(crate) use timestamps::Timestamps;

/// Whether an error means that the device will do no more work.
pub(crate) fn is_lost(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(&(ash::vk::Result::ERROR_DEVICE_LOST | ash::vk::Result::TIMEOUT)))
}
