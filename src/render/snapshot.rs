//! A copy of a mean, from which an accumulator can go on.

use super::accumulator::Accumulator;
use super::layers::{Layers, second_layer_origin};
use super::progress::Progress;
use super::readback::Pixels;
use super::transfer;
use crate::gpu::{Buffer, Commands, Gpu};
use anyhow::{Result, ensure};
use ash::vk::{self, ImageLayout as Layout};
use std::sync::Arc;

const COUNT_BYTES: usize = size_of::<u64>();

/// The copies in and out are only submitted. Wait for their `commands` before dropping it.
pub struct Snapshot {
    /// The pixels, and then the count of rejected samples.
    buffer: Buffer,
    /// That of the image, with all its layers.
    size: [u32; 2],
    progress: Progress,
}

impl Snapshot {
    pub fn bytes_for([width, height]: [u32; 2]) -> usize {
        16 * width as usize * height as usize + COUNT_BYTES
    }

    /// An empty one in the device's memory.
    pub fn on_device(gpu: &Arc<Gpu>, size: [u32; 2]) -> Result<Self> {
        Ok(Self {
            buffer: Buffer::on_device(gpu, "past frame", Self::bytes_for(size))?,
            size,
            progress: Progress::default(),
        })
    }

    /// An empty one in the host's memory.
    pub fn on_host(gpu: &Arc<Gpu>, size: [u32; 2]) -> Result<Self> {
        Ok(Self {
            buffer: Buffer::on_host(gpu, "kept mean", Self::bytes_for(size))?,
            size,
            progress: Progress::default(),
        })
    }

    /// Of a mean's layers, which are one picture or two of the same size.
    pub fn of_pixels(
        gpu: &Arc<Gpu>,
        layers: &[&Pixels<f32>],
        progress: Progress,
        rejected_samples: u64,
    ) -> Result<Self> {
        let size @ [width, height] = layers[0].size;
        let image_size = if layers.len() == 1 { Layers::One } else { Layers::Two }.image_size(size);
        let mut snapshot = Self { progress, ..Self::on_host(gpu, image_size)? };
        let (pixels, count) = snapshot.buffer.bytes_mut().split_last_chunk_mut().expect("there is room for the count");
        for (layer, [left, top]) in layers.iter().zip([[0, 0], second_layer_origin(size)]) {
            let is_whole = layer.size == size && layer.values.len() == width as usize * height as usize;
            ensure!(is_whole, "the mean does not have the pixels that its size says");
            let rows = pixels.chunks_mut(16 * image_size[0] as usize).skip(top as usize);
            for (row, values) in rows.zip(layer.values.chunks(width as usize)) {
                row[16 * left as usize..][..size_of_val(values)].copy_from_slice(bytemuck::cast_slice(values));
            }
        }
        *count = rejected_samples.to_ne_bytes();
        Ok(snapshot)
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Copies the accumulator's mean into this.
    pub fn take(&mut self, commands: &Commands, from: &Accumulator) -> Result<()> {
        let images = from.images();
        let (image, buffer) = (images.newest_image(), *self.buffer.raw);
        ensure!(image.size() == self.size, "the mean has another size");
        let count = vk::BufferCopy { src_offset: 0, dst_offset: self.count_offset(), size: COUNT_BYTES as u64 };
        // SAFETY: the buffer has room for an image of this size, and for the count.
        transfer::with_image(commands, image, Layout::TRANSFER_SRC_OPTIMAL, |device, cmd| unsafe {
            let all = [transfer::rectangle([0, 0], self.size)];
            device.cmd_copy_image_to_buffer(cmd, *image.raw, Layout::TRANSFER_SRC_OPTIMAL, buffer, &all);
            device.cmd_copy_buffer(cmd, *images.rejected.raw, buffer, &[count]);
        })?;
        self.progress = from.progress().without_tiles();
        Ok(())
    }

    /// Makes the accumulator go on from this. It must have been restarted for the same picture.
    pub fn restore(&self, commands: &Commands, to: &mut Accumulator) -> Result<()> {
        let images = to.images();
        let (image, buffer) = (images.newest_image(), *self.buffer.raw);
        ensure!(image.size() == self.size, "the mean has another size");
        let count = vk::BufferCopy { src_offset: self.count_offset(), dst_offset: 0, size: COUNT_BYTES as u64 };
        // SAFETY: as in `take`.
        transfer::with_image(commands, image, Layout::TRANSFER_DST_OPTIMAL, |device, cmd| unsafe {
            let all = [transfer::rectangle([0, 0], self.size)];
            device.cmd_copy_buffer_to_image(cmd, buffer, *image.raw, Layout::TRANSFER_DST_OPTIMAL, &all);
            device.cmd_copy_buffer(cmd, buffer, *images.rejected.raw, &[count]);
        })?;
        to.continue_from(self.progress);
        Ok(())
    }

    fn count_offset(&self) -> u64 {
        (self.buffer.size - COUNT_BYTES) as u64
    }
}
