//! The lab's pictures: the right one on the left, and the broken one beside it.

use super::rig::Rig;
use super::verdict::Judgement;
use crate::files::{encode, whole_file};
use crate::render::Pixels;
use anyhow::Result;
use std::path::Path;

/// A smaller picture is enlarged to this, so that its pixels can be seen.
const LEAST_WIDTH: u32 = 480;
const GUTTER: u32 = 8;
const SIMULATED_FRAMES: u32 = 16;

pub fn save(path: &Path, pictures: [&Pixels<u8>; 2]) -> Result<()> {
    let [width, height] = pictures[0].size;
    let zoom = (LEAST_WIDTH / width).max(1);
    let (half, size) = (width * zoom + GUTTER, [2 * width * zoom + GUTTER, height * zoom]);
    let pixel = |index: u32| {
        let (x, y) = (index % size[0], index / size[0] / zoom);
        let (picture, x) = (pictures[(x / half) as usize], x % half / zoom);
        if x < width { picture.values[(y * width + x) as usize] } else { [255; 4] }
    };
    whole_file::write(path, &encode::png(&Pixels { size, values: (0..size[0] * size[1]).map(pixel).collect() }, false)?)
}

/// The broken picture is the worst that these findings allow.
pub fn save_worst_case(path: &Path, rig: &mut Rig, judgement: &Judgement) -> Result<()> {
    let mut picture = |judgement: &Judgement| {
        rig.simulate(judgement)?;
        rig.frames(SIMULATED_FRAMES)?;
        rig.renderer.read_srgb()
    };
    save(path, [&picture(&Judgement::default())?, &picture(judgement)?])
}
