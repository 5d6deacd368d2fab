//! Copies to and from a mean, with their barriers: for saving, resuming, undoing and the scrubber.
//!
//! These go in submits of their own. A barrier's "earlier" and "later" span the whole queue, so they
//! fit between two frames without the frame knowing.

use crate::gpu::{COLOR_LAYER, Commands, Image, WHOLE_IMAGE};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

/// Submits the copies or fills that `record` makes, between two barriers.
pub fn between_frames(commands: &Commands, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<()> {
    // The frame's barriers show what a trace wrote to shaders only. A copy needs to see it too, and must
    // not overwrite what shaders still read.
    let before = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::COMPUTE_SHADER,
        src_access_mask: Access::SHADER_STORAGE_WRITE,
        dst_stage_mask: Stage::ALL_TRANSFER | Stage::HOST,
        dst_access_mask: Access::TRANSFER_READ | Access::TRANSFER_WRITE | Access::HOST_READ,
        ..Default::default()
    }];
    // On to whoever comes next: a shader, another copy, or the host. A fence tells the host that work is
    // done, but makes nothing visible. (What the host writes before a submit needs no barrier.)
    let after = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::ALL_TRANSFER,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::COMPUTE_SHADER | Stage::ALL_TRANSFER | Stage::HOST,
        dst_access_mask: Access::MEMORY_READ | Access::MEMORY_WRITE,
        ..Default::default()
    }];
    // SAFETY: `cmd` is recording.
    commands.submit(|device, cmd| unsafe {
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&before));
        record(device, cmd);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&after));
    })
}

/// The same for copies from or to an image, which has `layout` for them and `GENERAL` before and after.
pub fn with_image(
    commands: &Commands,
    image: &Image,
    layout: Layout,
    record: impl FnOnce(&ash::Device, vk::CommandBuffer),
) -> Result<()> {
    let is_written = layout == Layout::TRANSFER_DST_OPTIMAL;
    let for_copies = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::COMPUTE_SHADER,
        src_access_mask: Access::SHADER_STORAGE_WRITE,
        dst_stage_mask: Stage::COPY,
        dst_access_mask: if is_written { Access::TRANSFER_WRITE } else { Access::TRANSFER_READ },
        old_layout: Layout::GENERAL,
        new_layout: layout,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // Leaves the image as the barrier after a trace would.
    let for_shaders = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::COPY,
        src_access_mask: if is_written { Access::TRANSFER_WRITE } else { Access::NONE },
        dst_stage_mask: Stage::COMPUTE_SHADER,
        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
        old_layout: layout,
        new_layout: Layout::GENERAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // SAFETY: `cmd` is recording, and the image's owner waits for the device before dropping it.
    between_frames(commands, |device, cmd| unsafe {
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&for_copies));
        record(device, cmd);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&for_shaders));
    })
}

/// Leaves an image that the frame's blit wrote as a mean would be, so that it can be read like one.
pub fn after_blit(commands: &Commands, image: &Image) -> Result<()> {
    let blitted = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::BLIT,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::COMPUTE_SHADER,
        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
        old_layout: Layout::TRANSFER_DST_OPTIMAL,
        new_layout: Layout::GENERAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // SAFETY: `cmd` is recording, and the image's owner waits for the device before dropping it.
    commands.submit(|device, cmd| unsafe {
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&blitted));
    })
}

/// A rectangle of an image, packed from the start of a buffer.
pub fn rectangle([left, top]: [u32; 2], [width, height]: [u32; 2]) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default()
        .image_subresource(COLOR_LAYER)
        .image_offset(vk::Offset3D { x: left as i32, y: top as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height, depth: 1 })
}
