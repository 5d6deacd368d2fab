//! Reads the pixels around a position of the picture, without waiting for them.

use crate::gpu::Gpu;
use crate::render::{Accumulator, Contents, Measurer};
use crate::shaders::{self, MAGNIFIER_SIDE, MagnifiedPixels, MagnifyConstants, groups_covering};
use anyhow::Result;
use glam::{Vec3, Vec4};
use std::sync::Arc;

/// The linear values around a pixel, row by row. Outside the picture they are zero.
#[derive(Clone, PartialEq)]
pub struct Magnified {
    pub centre: [i32; 2],
    pub pixels: [[Vec3; MAGNIFIER_SIDE]; MAGNIFIER_SIDE],
}

pub struct Magnifier {
    measurer: Measurer<MagnifyConstants, MagnifiedPixels>,
    last_asked: Option<([i32; 2], Contents)>,
    /// As of a frame or two ago.
    pub latest: Option<Magnified>,
}

impl Magnifier {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let groups = groups_covering([MAGNIFIER_SIDE as u32; 2]);
        Ok(Self {
            measurer: Measurer::new(gpu, "magnifier", shaders::MAGNIFY, groups)?,
            last_asked: None,
            latest: None,
        })
    }

    pub fn point_at(&mut self, picture: &Accumulator, centre: [i32; 2]) -> Result<()> {
        let contents = picture.contents();
        if self.last_asked != Some((centre, contents)) && contents.samples > 0 {
            self.measurer.ask(picture, &[MagnifyConstants { size: contents.size, centre }])?;
            self.last_asked = Some((centre, contents));
        }
        Ok(())
    }

    pub fn collect(&mut self) -> Result<()> {
        if let Some((question, answer)) = self.measurer.collect(false)?.pop() {
            let pixels = answer.pixels.map(|row| row.map(|pixel| Vec4::from(pixel).truncate()));
            self.latest = Some(Magnified { centre: question.centre, pixels });
        }
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        self.measurer.is_busy()
    }
}
