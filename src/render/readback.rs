//! Brings images to the host, a strip at a time, so that a large picture needs no large buffer.

use super::transfer;
use crate::gpu::{Buffer, Commands, Gpu, Image};
use crate::limits;
use anyhow::Result;
use ash::vk;
use bytemuck::Pod;
use std::sync::Arc;

/// Sixteen rows of the widest picture.
const STRIP_BYTES: usize = 16 * 16 * limits::PICTURE_SIDE as usize;

const TRANSFER_SRC: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;

/// RGBA values, row by row from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels<T> {
    pub size: [u32; 2],
    pub values: Vec<[T; 4]>,
}

pub struct Readback {
    pub commands: Commands,
    strip: Buffer,
}

impl Readback {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            commands: Commands::new(gpu, "readback")?,
            strip: Buffer::mapped(gpu, "readback strip", STRIP_BYTES)?,
        })
    }

    /// Waits for the pixels of an image that has four `T` in each and the layout `GENERAL`.
    pub fn read<T: Pod>(&self, image: &Image) -> Result<Pixels<T>> {
        self.read_part(image, [0, 0], image.size())
    }

    /// The same for a rectangle of it.
    pub fn read_part<T: Pod>(
        &self,
        image: &Image,
        [left, top]: [u32; 2],
        [width, height]: [u32; 2],
    ) -> Result<Pixels<T>> {
        assert!(left + width <= image.size()[0] && top + height <= image.size()[1]);
        let mut values = limits::reserve("the picture", width as usize * height as usize)?;
        let strip_height = STRIP_BYTES / (width as usize * size_of::<[T; 4]>());
        for done in (0..height).step_by(strip_height) {
            let rows = (height - done).min(strip_height as u32);
            let region = [transfer::rectangle([left, top + done], [width, rows])];
            // SAFETY: the strip has room for these rows, and the image's owner waits before dropping it.
            transfer::with_image(&self.commands, image, TRANSFER_SRC, |device, cmd| unsafe {
                device.cmd_copy_image_to_buffer(cmd, *image.raw, TRANSFER_SRC, *self.strip.raw, &region);
            })?;
            self.commands.wait()?;
            values.extend_from_slice(&self.strip.contents()[..(rows * width) as usize]);
        }
        Ok(Pixels { size: [width, height], values })
    }
}
