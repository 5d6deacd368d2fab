//! The two images that hold the running mean, and the two mirrored descriptor sets that choose
//! which is read and which is written.
//!
//! ```text
//!                   binding 0 (read)   binding 1 (written)
//!     sets[0]           mean A              mean B
//!     sets[1]           mean B              mean A
//! ```
//!
//! Both sets are written once. Swapping the images is nothing more than binding the other set.

use crate::gpu::{Binding, Buffer, Commands, DescriptorSet, Gpu, Image, Resource, WHOLE_IMAGE};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// Full floats: in half floats the mean would stop moving after a few thousand samples.
const FORMAT: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

/// Descriptor set 0 of every compute shader, as `shaders/bindings.glsl` and `rejected.glsl` declare it.
pub const BINDINGS: &[Binding] = &[Binding::STORAGE_IMAGE, Binding::STORAGE_IMAGE, Binding::STORAGE_BUFFER];

/// The two means are always in the `GENERAL` layout.
pub struct Accumulation {
    pub sets: [DescriptorSet; 2],
    /// RGB is the mean. Alpha is the state of the noise estimate (see `shaders/noise.glsl`).
    pub means: [Image; 2],
    /// Which of the two holds the newest mean. Only the swap in `frame.rs` changes it (and a frame that
    /// fails or is given up has that taken back).
    pub newest: usize,
    /// The number of samples that were not finite, as two 32-bit halves.
    pub rejected: Buffer,
}

impl Accumulation {
    /// `name` tells this pair's objects from another's in validation messages.
    pub fn new(gpu: &Arc<Gpu>, name: &str, size: [u32; 2]) -> Result<Self> {
        let a = Image::new(gpu, &format!("{name} A"), size, FORMAT)?;
        let b = Image::new(gpu, &format!("{name} B"), size, FORMAT)?;
        let rejected = Buffer::mapped(gpu, &format!("{name} rejected count"), size_of::<u64>())?;

        let set = |role: &str, read: &Image, written: &Image| {
            let bindings =
                [Resource::StorageImage(read), Resource::StorageImage(written), Resource::StorageBuffer(&rejected)];
            DescriptorSet::new(gpu, &format!("{name} {role}"), &bindings)
        };
        let sets = [set("A to B", &a, &b)?, set("B to A", &b, &a)?];

        // A new image has no layout. Nothing came before, so there is nothing to wait for, and nothing
        // to clear either: the first trace does not read.
        let to_general = [&a, &b].map(|image| {
            vk::ImageMemoryBarrier2::default()
                .image(*image.raw)
                .subresource_range(WHOLE_IMAGE)
                .dst_stage_mask(vk::PipelineStageFlags2::COMPUTE_SHADER)
                .dst_access_mask(vk::AccessFlags2::SHADER_STORAGE_READ | vk::AccessFlags2::SHADER_STORAGE_WRITE)
                .old_layout(vk::ImageLayout::UNDEFINED)
                .new_layout(vk::ImageLayout::GENERAL)
        });
        // SAFETY: the images outlive the wait.
        Commands::run_once(gpu, "first layouts", |device, cmd| unsafe {
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&to_general));
        })?;
        Ok(Self { sets, means: [a, b], newest: 0, rejected })
    }

    /// The set that reads the newest mean and writes the other image.
    pub fn set(&self) -> vk::DescriptorSet {
        self.sets[self.newest].raw
    }

    pub fn newest_image(&self) -> &Image {
        &self.means[self.newest]
    }
}
