//! The reprojection's images, and its one dispatch between two frames.
//!
//! ```text
//!              trace  | shapes | reproject | resolve |      trace  | shapes | reproject | resolve
//! mean         WRITE             read                       WRITE             read
//! shapes A              WRITE    read                                         read
//! shapes B                       read                                WRITE    read
//! picture A                      WRITE       read                             read
//! picture B                      read                                         WRITE       read
//! ```

use super::accumulator::{Accumulator, Contents};
use super::layers::Layers;
use super::resolver::StandIn;
use crate::accumulation::{self, Accumulation};
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Commands, DescriptorSet, Gpu, Pipeline, Resource};
use crate::shaders::{self, ReprojectConstants, groups_covering};
use anyhow::{Result, ensure};
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::bytes_of;
use std::sync::Arc;

/// Three sets of two. Vulkan promises only four.
const STORAGE_IMAGES: u32 = 6;

pub struct Reprojector {
    // First, because dropping them waits for the work that uses the rest. They are used in turn, from the front.
    commands: Vec<Commands>,
    pub shapes: Accumulator,
    pictures: Accumulation,
    /// Which of the two has the last view's picture. The other has the present one's.
    last: usize,
    layers: Layers,
    pipeline: Pipeline,
}

impl Reprojector {
    pub fn new(gpu: &Arc<Gpu>, size: [u32; 2], layers: Layers) -> Result<Self> {
        let most_images = gpu.adapter.properties.limits.max_per_stage_descriptor_storage_images;
        ensure!(most_images >= STORAGE_IMAGES, "a shader of this device can have only {most_images} storage images");
        let constants = [u32::from(layers == Layers::Two)];
        let sets = [accumulation::BINDINGS; 3];
        let commands = (0..=FRAMES_IN_FLIGHT).map(|index| Commands::new(gpu, &format!("reprojection {index}")));
        Ok(Self {
            commands: commands.collect::<Result<_>>()?,
            shapes: Accumulator::new(gpu, "shapes", size, Layers::One)?,
            pictures: Accumulation::new(gpu, "reprojected", layers.image_size(size))?,
            last: 0,
            layers,
            pipeline: Pipeline::compute::<ReprojectConstants>(gpu, "reproject", shaders::REPROJECT, &sets, &constants)?,
        })
    }

    /// Gives up the present picture and its shapes, and makes the last ones the present ones again.
    pub fn swap_back(&mut self) {
        self.swap();
        self.shapes.take_back_sweep();
    }

    /// For a lesson: both sets read the very image that they write.
    pub fn with_one_image(mut self, gpu: &Arc<Gpu>) -> Result<Self> {
        let image = Resource::StorageImage(&self.pictures.means[0]);
        let set =
            || DescriptorSet::new(gpu, "one image", &[image, image, Resource::StorageBuffer(&self.pictures.rejected)]);
        self.pictures.sets = [set()?, set()?];
        Ok(self)
    }

    /// Makes the present picture the last one. The shapes' own frame has just done the same for those.
    pub fn swap(&mut self) {
        self.last = 1 - self.last;
    }

    /// The present picture, once all its rows have been blended.
    pub fn picture(&self, size: [u32; 2]) -> StandIn {
        StandIn { contents: Contents::of_other_picture(size, self.layers), set: self.pictures.sets[1 - self.last].raw }
    }

    /// Makes some rows of the present picture anew, from the last one and the mean. `mean_set` may read a stand-in for that.
    pub fn blend(&mut self, mean_set: vk::DescriptorSet, constants: &ReprojectConstants, rows: u32) -> Result<()> {
        // The barrier after each trace has shown the mean and the shapes to this dispatch, as the denoiser's has its picture.
        // But the last resolve may still be reading the picture that it overwrites, which takes only order.
        let was_read = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::NONE,
            ..Default::default()
        }];
        // The resolve reads what it writes, and so does the next one. The stages also hold back the traces that will
        // overwrite what it has read.
        let blended = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
            ..Default::default()
        }];
        let sets = [self.pictures.sets[self.last].raw, mean_set, self.shapes.images().set()];
        let (layout, [columns, rows]) = (*self.pipeline.layout, groups_covering([constants.now.width, rows]));
        // SAFETY: the renderer waits for the device before it replaces or drops the mean's images or the denoiser's.
        self.commands[0].submit(|device, cmd| unsafe {
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&was_read));
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *self.pipeline.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(constants));
            device.cmd_dispatch(cmd, columns, rows, 1);
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&blended));
        })?;
        self.commands.rotate_left(1);
        Ok(())
    }
}
