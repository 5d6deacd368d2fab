//! Copies between an image and a buffer, with their barriers: for saving, resuming and the scrubber.
//!
//! These go in submits of their own. A barrier's "earlier" and "later" span the whole queue, so
//! they fit between two frames without the frame knowing.

use crate::gpu::{Buffer, COLOR_LAYER, Commands, Image, WHOLE_IMAGE};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

/// What last wrote an image that is to be downloaded.
#[derive(Clone, Copy)]
pub enum Writer {
    Shader,
    Blit,
}

/// Submits a copy of the image into the buffer. Both must live until `commands` has finished.
pub fn download(commands: &Commands, image: &Image, writer: Writer, buffer: &Buffer) -> Result<()> {
    let (src_stage_mask, src_access_mask, old_layout) = match writer {
        Writer::Shader => (Stage::COMPUTE_SHADER, Access::SHADER_STORAGE_WRITE, Layout::GENERAL),
        Writer::Blit => (Stage::BLIT, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL),
    };
    // The frame's barriers show the image to shaders only. The copy needs to see it too.
    let written = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask,
        src_access_mask,
        dst_stage_mask: Stage::COPY,
        dst_access_mask: Access::TRANSFER_READ,
        old_layout,
        new_layout: Layout::TRANSFER_SRC_OPTIMAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // Back to the shaders, none of which may overwrite it while the copy still reads.
    let read = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::COPY,
        src_access_mask: Access::NONE,
        dst_stage_mask: Stage::COMPUTE_SHADER,
        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
        old_layout: Layout::TRANSFER_SRC_OPTIMAL,
        new_layout: Layout::GENERAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // The host may read the buffer, or another copy read or refill it.
    let filled = [vk::BufferMemoryBarrier2 {
        buffer: *buffer.raw,
        src_stage_mask: Stage::COPY,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::HOST | Stage::COPY,
        dst_access_mask: Access::HOST_READ | Access::TRANSFER_READ | Access::TRANSFER_WRITE,
        size: vk::WHOLE_SIZE,
        ..Default::default()
    }];
    // SAFETY: callers size the buffer for the image, and keep both alive.
    commands.submit(|device, cmd| unsafe {
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&written));
        device.cmd_copy_image_to_buffer(cmd, *image.raw, Layout::TRANSFER_SRC_OPTIMAL, *buffer.raw, &[all_of(image)]);
        device.cmd_pipeline_barrier2(
            cmd,
            &vk::DependencyInfo::default().image_memory_barriers(&read).buffer_memory_barriers(&filled),
        );
    })
}

/// Submits a copy of the buffer into one of the two means. Both must live until `commands` has finished.
pub fn upload(commands: &Commands, buffer: &Buffer, image: &Image) -> Result<()> {
    // Shaders may still be reading or writing what is about to be replaced.
    let in_use = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::COMPUTE_SHADER,
        src_access_mask: Access::SHADER_STORAGE_WRITE,
        dst_stage_mask: Stage::COPY,
        dst_access_mask: Access::TRANSFER_WRITE,
        old_layout: Layout::UNDEFINED,
        new_layout: Layout::TRANSFER_DST_OPTIMAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // Leaves the image as the barrier after a trace would. A download's first barrier chains to this
    // one, which keeps it from refilling the buffer while this copy still reads.
    let replaced = [vk::ImageMemoryBarrier2 {
        image: *image.raw,
        src_stage_mask: Stage::COPY,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::COMPUTE_SHADER,
        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
        old_layout: Layout::TRANSFER_DST_OPTIMAL,
        new_layout: Layout::GENERAL,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    // SAFETY: as in `download`. What the host wrote before a submit is visible to it with no barrier.
    commands.submit(|device, cmd| unsafe {
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&in_use));
        device.cmd_copy_buffer_to_image(cmd, *buffer.raw, *image.raw, Layout::TRANSFER_DST_OPTIMAL, &[all_of(image)]);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&replaced));
    })
}

fn all_of(image: &Image) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default().image_subresource(COLOR_LAYER).image_extent(image.extent.into())
}
