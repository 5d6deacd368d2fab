//! Everything on the device that has the picture's size.

use super::layers::Layers;
use super::passes::Passes;
use crate::accumulation::Accumulation;
use crate::frame_parts::Display;
use crate::gpu::Gpu;
use crate::settings::Integral;
use anyhow::{Result, ensure};
use std::sync::Arc;

pub struct PictureImages {
    pub passes: Passes,
    pub means: Accumulation,
    pub layers: Layers,
    pub display: Display,
}

impl PictureImages {
    pub fn new(gpu: &Arc<Gpu>, integral: &Integral) -> Result<Self> {
        let (size, layers) = (integral.size, Layers::of(integral));
        check_room(gpu, size, layers)?;
        Ok(Self {
            passes: Passes::default(),
            means: Accumulation::new(gpu, "mean", layers.image_size(size))?,
            layers,
            display: Display::new(gpu, size)?,
        })
    }
}

/// For the two means and the display image.
pub fn check_room(gpu: &Gpu, size @ [width, height]: [u32; 2], layers: Layers) -> Result<()> {
    let (what, adapter) = (format!("a picture of {width}x{height}"), &gpu.adapter);
    let bytes = |[width, height]: [u32; 2]| 16 * u64::from(width) * u64::from(height);
    let mean_bytes = bytes(layers.image_size(size));
    gpu.check_room(&what, 2 * mean_bytes + bytes(size), mean_bytes)?;
    let most = adapter.properties.limits.max_image_dimension2_d / 2;
    ensure!(
        layers == Layers::One || width.min(height) <= most,
        "{what} is too large for a backdrop or passes, with which {} allows {most} pixels on the shorter side. \
         Try --background env",
        adapter.name
    );
    Ok(())
}
