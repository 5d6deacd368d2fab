//! The denoiser's pipelines and its trained weights. They are the same for every picture.

use crate::accumulation;
use crate::gpu::{Binding, Gpu, Pipeline, TexelBuffer};
use crate::shaders::{DENOISE, DenoiseConstants};
use anyhow::Result;
use exr::prelude::f16;
use std::sync::Arc;

/// Little-endian half floats, in the order in which `shaders/denoise/convolve.comp` loads them.
pub const WEIGHTS: &[u8] = include_bytes!("weights.f16");
/// In a buffer of 128 MB, which is what every device can bind.
const MOST_TEXELS: u32 = 1 << 24;

/// What a step does. Each is a shader of `shaders/denoise/`, or one form of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Measure,
    FinishMeasuring,
    Describe,
    Convolve3x3,
    Convolve1x1,
    HalvePlanes,
    HalveValues,
    Sketch,
    Filter,
    Finish,
    CountChanges,
    DecideBalance,
    Balance,
}

impl Operation {
    /// How many of the sets of the mean and of the auxiliary pass come before the step's own.
    pub fn sources(self) -> usize {
        match self {
            Self::Describe => 2,
            Self::Measure | Self::FinishMeasuring | Self::CountChanges | Self::DecideBalance | Self::Balance => 1,
            _ => 0,
        }
    }
}

pub struct Network {
    pipelines: Vec<(Operation, Pipeline)>,
    pub(super) weights: TexelBuffer,
}

impl Network {
    /// Compiles, which is slow. Any thread may do it.
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        const BUFFER: Binding = Binding::STORAGE_BUFFER;
        const TEXELS: Binding = Binding::UNIFORM_TEXEL_BUFFER;
        let has_room = gpu.adapter.properties.limits.max_texel_buffer_elements >= MOST_TEXELS;
        let fetches_texels = u32::from(gpu.adapter.is_software() && has_room);
        let for_layers = [BUFFER, BUFFER, BUFFER, BUFFER, TEXELS, TEXELS];
        let for_balance = [Binding::UNIFORM_BUFFER, BUFFER, Binding::STORAGE_IMAGE];
        let compile = |operation: Operation, spirv, own_set: &[Binding], constant| {
            let sets = &[&[accumulation::BINDINGS; 2][..operation.sources()], &[own_set]].concat();
            anyhow::Ok((
                operation,
                Pipeline::compute::<DenoiseConstants>(gpu, "denoise", spirv, sets, &[constant, fetches_texels])?,
            ))
        };
        let pipelines = vec![
            compile(Operation::Measure, DENOISE.measure, &[BUFFER], 0)?,
            compile(Operation::FinishMeasuring, DENOISE.measure, &[BUFFER], 1)?,
            compile(Operation::Describe, DENOISE.describe, &[Binding::UNIFORM_BUFFER, BUFFER, BUFFER], 0)?,
            compile(Operation::Convolve3x3, DENOISE.convolve, &for_layers, 1)?,
            compile(Operation::Convolve1x1, DENOISE.convolve, &for_layers, 0)?,
            compile(Operation::HalvePlanes, DENOISE.halve, &[BUFFER; 2], 0)?,
            compile(Operation::HalveValues, DENOISE.halve, &[BUFFER; 2], 1)?,
            compile(Operation::Sketch, DENOISE.sketch, &[BUFFER; 2], 0)?,
            compile(Operation::Filter, DENOISE.filter, &[BUFFER; 4], 0)?,
            compile(Operation::Finish, DENOISE.finish, &[BUFFER, BUFFER, BUFFER, Binding::STORAGE_IMAGE], 0)?,
            compile(Operation::CountChanges, DENOISE.balance, &for_balance, 0)?,
            compile(Operation::DecideBalance, DENOISE.balance, &for_balance, 1)?,
            compile(Operation::Balance, DENOISE.balance, &for_balance, 2)?,
        ];
        Ok(Self { pipelines, weights: TexelBuffer::with_data(gpu, "denoiser's weights", &widened(WEIGHTS))? })
    }

    pub(super) fn pipeline(&self, operation: Operation) -> &Pipeline {
        &self.pipelines.iter().find(|(own, _)| *own == operation).expect("each has been compiled").1
    }
}

/// From the bytes of half floats.
pub fn widened(halves: &[u8]) -> Vec<f32> {
    halves.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect()
}
