//! What `frame.rs` works with: the objects that a frame owns, and the plain values that it is handed.

use crate::gpu::{Calls, Commands, DescriptorSet, Gpu, Image, Owned, Pipeline, Resource, Timer};
use crate::shaders::{ResolveConstants, TraceConstants};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// The CPU records one frame while the GPU runs the one before.
pub const FRAMES_IN_FLIGHT: usize = 2;

/// The frame loop, with one of each thing that a frame in flight needs for itself.
pub struct Frame {
    pub commands: [Commands; FRAMES_IN_FLIGHT],
    /// Signalled when the screen has let go of the acquired swapchain image.
    pub acquired: [Owned<vk::Semaphore>; FRAMES_IN_FLIGHT],
    /// Which of each the next frame uses.
    pub in_flight: usize,
    pub timer: Timer,
    /// Vulkan's functions. The lab puts its own here.
    pub vk: Calls,
    pub gpu: Arc<Gpu>,
}

impl Frame {
    pub fn new(gpu: &Arc<Gpu>, name: &str) -> Result<Self> {
        let commands = |index| Commands::new(gpu, &format!("{name} {index}"));
        let acquired = |index| Owned::semaphore(gpu, &format!("{name} {index} acquired"));
        Ok(Self {
            commands: [commands(0)?, commands(1)?],
            acquired: [acquired(0)?, acquired(1)?],
            in_flight: 0,
            timer: Timer::new(gpu, name, FRAMES_IN_FLIGHT)?,
            vk: gpu.vk.clone(),
            gpu: gpu.clone(),
        })
    }
}

/// What to trace. How much fits in one submit is decided elsewhere.
pub struct Trace<'a> {
    pub pipeline: &'a Pipeline,
    pub scene: vk::DescriptorSet,
    /// Usually one. None while paused; several for many samples, or for the tiles of a slow picture.
    pub dispatches: &'a [Dispatch],
    /// How many paths they trace in all, to go with the time they take.
    pub paths: u64,
}

/// One dispatch of `trace.comp`, over the whole picture or over one tile of it.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub constants: TraceConstants,
    pub groups: [u32; 2],
    /// False for every tile but the last.
    pub completes_image: bool,
}

/// What to turn into colours, and how.
pub struct Resolve<'a> {
    pub pipeline: &'a Pipeline,
    pub constants: ResolveConstants,
    /// The set of another image to show, such as the normals. Whoever wrote it has put a barrier after that.
    pub instead_of_mean: Option<vk::DescriptorSet>,
    pub display: &'a Display,
    /// False when the display image already holds this very picture, as in a paused window.
    pub needed: bool,
}

/// The image that the resolve writes and the blit reads.
pub struct Display {
    /// Set 1 of `resolve.comp`.
    pub set: DescriptorSet,
    pub image: Image,
}

impl Display {
    pub fn new(gpu: &Arc<Gpu>, size: [u32; 2]) -> Result<Self> {
        let image = Image::new(gpu, "display", size, vk::Format::R32G32B32A32_SFLOAT)?;
        Ok(Self { set: DescriptorSet::new(gpu, "display set", &[Resource::StorageImage(&image)])?, image })
    }
}

/// Records draw commands. It is told which frame in flight this is, and may reuse that frame's buffers.
pub type Panel<'a> = &'a mut dyn FnMut(vk::CommandBuffer, usize) -> Result<()>;

/// What became of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// If not, nothing was traced or swapped, and the same work can be offered again.
    pub submitted: bool,
    /// The swapchain no longer fits the window, and should be rebuilt.
    pub swapchain_is_stale: bool,
}

impl Outcome {
    pub const OUT_OF_DATE: Self = Self { submitted: false, swapchain_is_stale: true };
    pub const NO_IMAGE: Self = Self { submitted: false, swapchain_is_stale: false };
}
