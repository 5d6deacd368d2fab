//! The denoiser's steps in their order, and the buffers between them. `training/network.py` has the same shape.
//!
//! After measuring the picture and before balancing it, each tile takes this way:
//!
//! ```text
//!  level    the network                                      the filter
//!    0      describe, 3x3, 3x3 ------------ 3x3, 3x3, 1x1    sketch ----------------- finish
//!    1         halve, 3x3, 3x3 --------- 3x3, 3x3, 1x1          halve ------------ filter
//!    2            halve, 3x3, 3x3 --- 3x3, 3x3, 1x1                halve ------ filter
//!    3               the same                                         the same
//!    4                  halve, 3x3, 3x3, 1x1                             halve, filter
//! ```

use super::network::{Network, Operation, WEIGHTS};
use crate::gpu::{Buffer, DescriptorSet, Gpu, Image, Resource, TexelBuffer};
use crate::shaders::{DENOISE_GROUP, DENOISE_PICTURE_GROUPS, DENOISE_ROWS};
use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;

/// The network's planes at each level. A plane has four channels.
const PLANES: [u32; LEVELS] = [6, 12, 16, 20, 24];
const LEVELS: usize = 5;
const DESCRIPTION_PLANES: u32 = 6;
/// What level 0 gives: its kernels and the makings of the sketch.
const FINEST_RESULT_PLANES: u32 = 8;
/// What each other level gives, before its planes for the level above.
const COARSE_KERNEL_PLANES: u32 = 4;
/// The raw values, the sketch and the noise.
const FILTERED_PLANES: u32 = 3;

/// The buffers take about this much for each pixel of a tile. The largest takes 64 bytes.
pub const BYTES_A_PIXEL: u64 = 297;

pub struct Step {
    pub operation: Operation,
    pub set: DescriptorSet,
    /// The level that it writes, and the other one that it reads.
    pub level: usize,
    pub other_level: Option<usize>,
    pub source_planes: u32,
    pub planes: u32,
    pub first_weight: u32,
}

impl Step {
    pub fn has_coarser(&self) -> bool {
        self.other_level > Some(self.level)
    }

    /// Along x for the planes, and along y for the pixels.
    pub fn groups(&self, tile_size: [u32; 2]) -> [u32; 2] {
        let [width, height] = size_at(self.level, tile_size);
        match self.operation {
            Operation::Measure | Operation::CountChanges | Operation::Balance => [1, DENOISE_PICTURE_GROUPS],
            Operation::FinishMeasuring | Operation::DecideBalance => [1, 1],
            Operation::Convolve3x3 | Operation::Convolve1x1 => {
                [self.planes / 2, (width * height.div_ceil(DENOISE_ROWS)).div_ceil(DENOISE_GROUP)]
            }
            _ => [self.planes, (width * height).div_ceil(DENOISE_GROUP)],
        }
    }

    /// For all the groups at one y, in multiply-adds or what takes about as long.
    pub fn cost(&self, [width, height]: [u32; 2]) -> u64 {
        let for_each_tap = DENOISE_ROWS * 16 * self.source_planes * self.planes;
        let for_each_invocation = match self.operation {
            Operation::Measure | Operation::CountChanges | Operation::Balance => {
                (width * height).div_ceil(DENOISE_PICTURE_GROUPS * DENOISE_GROUP) * 200
            }
            Operation::Convolve3x3 => 9 * for_each_tap,
            Operation::Convolve1x1 => 2 * for_each_tap,
            Operation::Describe | Operation::Finish => 3000,
            Operation::Filter => 1500,
            _ => 150 * self.planes,
        };
        u64::from(DENOISE_GROUP) * u64::from(for_each_invocation)
    }
}

pub fn size_at(level: usize, tile_size: [u32; 2]) -> [u32; 2] {
    tile_size.map(|side| side.div_ceil(1 << level))
}

fn result_planes(level: usize) -> u32 {
    if level == 0 { FINEST_RESULT_PLANES } else { COARSE_KERNEL_PLANES + PLANES[level - 1] }
}

fn first_planes(level: usize) -> u32 {
    if level == 0 { DESCRIPTION_PLANES } else { PLANES[level - 1] }
}

struct Level {
    /// The layers write these two in turn. The level's results end up in the second.
    planes: [TexelBuffer; 2],
    values: Buffer,
    /// Level 0 has the picture instead, and so this one is empty.
    filtered: Buffer,
}

impl Level {
    fn new(gpu: &Arc<Gpu>, level: usize, tile_size: [u32; 2]) -> Result<Self> {
        let pixels: u32 = size_at(level, tile_size).iter().product();
        let buffer = |name: &str, bytes: u32| {
            Buffer::on_device(gpu, &format!("denoiser's {name} {level}"), pixels as usize * bytes as usize)
        };
        let planes = |name: &str, count: u32| {
            TexelBuffer::of_halves(gpu, &format!("denoiser's planes {name} {level}"), (pixels * count) as usize)
        };
        Ok(Self {
            planes: [
                planes("A", PLANES[level].max(first_planes(level)))?,
                planes("B", PLANES[level].max(result_planes(level)))?,
            ],
            values: buffer("values", 16 * (FILTERED_PLANES + u32::from(level == 0)))?,
            filtered: buffer("filtered values", 16 * if level == 0 { 0 } else { FILTERED_PLANES })?,
        })
    }
}

pub struct Chain {
    pub steps: Vec<Step>,
    /// These are repeated for each tile. The ones before and after them go over the whole picture.
    pub for_each_tile: Range<usize>,
    _levels: Vec<Level>,
    _sums: [Buffer; 2],
}

impl Chain {
    /// For tiles of up to this size. The network and the picture must outlive it.
    pub fn new(gpu: &Arc<Gpu>, network: &Network, tile_size: [u32; 2], picture: &Image) -> Result<Self> {
        use Resource::{StorageBuffer, StorageImage, UniformBuffer};
        let levels: Vec<_> = (0..LEVELS).map(|level| Level::new(gpu, level, tile_size)).collect::<Result<_>>()?;
        let brightness = Buffer::on_device(gpu, "usual brightness", 16 + 8 * DENOISE_PICTURE_GROUPS as usize)?;
        // One float, and a histogram of 64 for the whole picture and for each group, which also has its light.
        let balance = Buffer::on_device(gpu, "balance", 4 * 65 * (1 + DENOISE_PICTURE_GROUPS as usize))?;
        let planes = |level: usize| levels[level].planes.each_ref();
        let results = |level: usize| stored(planes(level)[1]);
        let values = |level: usize| StorageBuffer(&levels[level].values);
        let filtered = |level: usize| StorageBuffer(&levels[level].filtered);
        let mut list = List { gpu, weights: &network.weights, steps: Vec::new(), weights_used: 0 };

        list.add(Operation::Measure, 0, &[StorageBuffer(&brightness)])?;
        list.add(Operation::FinishMeasuring, 0, &[StorageBuffer(&brightness)])?;
        let first_of_tile = list.steps.len();
        list.add(Operation::Describe, 0, &[UniformBuffer(&brightness), stored(planes(0)[0]), values(0)])?;
        for (level, &width) in PLANES.iter().enumerate() {
            let [a, b] = planes(level);
            if let Some(finer) = level.checked_sub(1) {
                let step = list.add(Operation::HalvePlanes, level, &[planes(finer)[0], a].map(stored))?;
                (step.other_level, step.planes) = (Some(finer), PLANES[finer]);
            }
            list.layer(Operation::Convolve3x3, level, [a, b], [first_planes(level), width], None)?;
            list.layer(Operation::Convolve3x3, level, [b, a], [width; 2], None)?;
        }
        for (level, &width) in PLANES.iter().enumerate().rev() {
            let [a, b] = planes(level);
            if level + 1 < LEVELS {
                list.layer(Operation::Convolve3x3, level, [a, b], [width; 2], Some(results(level + 1)))?;
                list.layer(Operation::Convolve3x3, level, [b, a], [width; 2], None)?;
            }
            list.layer(Operation::Convolve1x1, level, [a, b], [width, result_planes(level)], None)?;
        }
        assert_eq!(8 * list.weights_used as usize, WEIGHTS.len(), "the weights are of another network");

        list.add(Operation::Sketch, 0, &[results(0), values(0)])?;
        for level in 1..LEVELS {
            let step = list.add(Operation::HalveValues, level, &[values(level - 1), values(level)])?;
            (step.other_level, step.planes) = (Some(level - 1), FILTERED_PLANES);
        }
        for level in (1..LEVELS).rev() {
            let coarser = Some(level + 1).filter(|&coarser| coarser < LEVELS);
            // A binding that is not read must still be filled.
            let set = [results(level), values(level), coarser.map_or(values(level), filtered), filtered(level)];
            list.add(Operation::Filter, level, &set)?.other_level = coarser;
        }
        list.add(Operation::Finish, 0, &[results(0), values(0), filtered(1), StorageImage(picture)])?.other_level =
            Some(1);
        let for_each_tile = first_of_tile..list.steps.len();

        for operation in [Operation::CountChanges, Operation::DecideBalance, Operation::Balance] {
            list.add(operation, 0, &[UniformBuffer(&brightness), StorageBuffer(&balance), StorageImage(picture)])?;
        }
        Ok(Self { steps: list.steps, for_each_tile, _levels: levels, _sums: [brightness, balance] })
    }
}

fn stored(texels: &TexelBuffer) -> Resource<'_> {
    Resource::StorageBuffer(&texels.buffer)
}

/// The steps so far.
struct List<'a> {
    gpu: &'a Arc<Gpu>,
    weights: &'a TexelBuffer,
    steps: Vec<Step>,
    /// In fours.
    weights_used: u32,
}

impl List<'_> {
    fn add(&mut self, operation: Operation, level: usize, resources: &[Resource]) -> Result<&mut Step> {
        let set = DescriptorSet::new(self.gpu, &format!("denoiser's step {}", self.steps.len()), resources)?;
        let first_weight = self.weights_used;
        Ok(self.steps.push_mut(Step {
            operation,
            set,
            level,
            other_level: None,
            source_planes: 1,
            planes: 1,
            first_weight,
        }))
    }

    /// A layer of the network, to whose sums the results of the level below may be added.
    fn layer(
        &mut self,
        operation: Operation,
        level: usize,
        [source, destination]: [&TexelBuffer; 2],
        [source_planes, planes]: [u32; 2],
        coarser: Option<Resource>,
    ) -> Result<()> {
        let buffers = [stored(source), coarser.unwrap_or(stored(source)), stored(self.weights), stored(destination)];
        let texels = [source, self.weights].map(Resource::TexelBuffer);
        let step = self.add(operation, level, &[&buffers[..], &texels].concat())?;
        (step.source_planes, step.planes, step.other_level) = (source_planes, planes, coarser.map(|_| level + 1));
        let taps = if operation == Operation::Convolve3x3 { 9 } else { 1 };
        self.weights_used += planes * (1 + source_planes * taps * 4);
        Ok(())
    }
}
