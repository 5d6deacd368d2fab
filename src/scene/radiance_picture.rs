//! A picture of linear light, as a file gave it.

use crate::limits;
use anyhow::{Result, ensure};
use glam::Vec3;

pub struct RadiancePicture {
    pub size: [usize; 2],
    /// Row by row from the top.
    pub pixels: Vec<Vec3>,
    pub warnings: Vec<String>,
}

impl RadiancePicture {
    /// Refuses the shapes in which a cube's six faces are laid out. A 1x6 picture is too small to be one.
    pub fn check_is_panorama(&mut self) -> Result<()> {
        let [width, height] = self.size;
        let (long, short) = (width.max(height), width.min(height));
        ensure!(long != 6 * short || short < 2, cube_map("a cube map, as a strip of six faces"));
        // A cross leaves its corners blank.
        let side = short / 3;
        let corners = [[0, 0], [width - side, 0], [0, height - side], [width - side, height - side]];
        let is_blank = |[left, top]: [usize; 2]| {
            (top..top + side)
                .all(|y| self.pixels[y * width + left..][..side].iter().all(|&pixel| pixel == self.pixels[0]))
        };
        let is_cross = 3 * long == 4 * short
            && corners.into_iter().all(is_blank)
            && self.pixels.iter().any(|&pixel| pixel != self.pixels[0]);
        ensure!(!is_cross, cube_map("a cube map, as a cross of six faces"));

        if width.abs_diff(2 * height) > 1 + width / 50 {
            self.warnings.push(format!(
                "it is {width}x{height}, not twice as wide as high, and is stretched over the whole sphere"
            ));
        }
        Ok(())
    }
}

pub fn cube_map(kind: &str) -> String {
    format!("it is {kind}, and meanlight reads only equirectangular maps. Convert it, for example with exrenvmap -l")
}

pub fn checked_size<T: TryInto<u64>>((width, height): (T, T)) -> Result<[usize; 2]> {
    let [width, height] = [width.try_into().unwrap_or(u64::MAX), height.try_into().unwrap_or(u64::MAX)];
    ensure!(width > 0 && height > 0, "it has no pixels");
    limits::check("pixels across", width, limits::ENVIRONMENT_SIZE[0])?;
    limits::check("pixels down", height, limits::ENVIRONMENT_SIZE[1])?;
    Ok([width as usize, height as usize])
}
