//! Plain Vulkan: instance, device, memory, pipelines and the swapchain. Nothing here knows path tracing.
//!
//! One `Arc<Gpu>` holds the device. Every owner holds that `Arc` and frees its object in `Drop`, so a
//! constructor that fails half way leaks nothing. Dropping does not wait: whoever submits work waits
//! for it before dropping what it uses.

mod adapter;
mod commands;
mod device;
mod instance;
mod memory;
mod owned;
mod pipeline;
mod surface;
mod swapchain;
mod timing;
mod validation;

pub use adapter::{Adapter, adapters};
pub use commands::{Commands, FENCE_TIMEOUT_NS};
pub use device::{Calls, Gpu};
pub use instance::{Instance, NO_LAYER};
pub use memory::{Buffer, COLOR_LAYER, Image, TexelBuffer, WHOLE_IMAGE};
pub use owned::{Owned, PendingSignal};
pub use pipeline::{Binding, DescriptorSet, Pipeline, Resource};
pub use surface::Surface;
pub use swapchain::{Swapchain, SwapchainImage};
pub use timing::{Lap, Timing};
pub use validation::{Message, ValidationLog};
