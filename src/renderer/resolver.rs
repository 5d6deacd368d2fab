//! The resolve's pipelines. What it does is fixed by specialization constants, because software
//! drivers run both sides of every branch.

use super::meter::Reading;
use super::run::Held;
use crate::accumulation;
use crate::frame::Resolve;
use crate::gpu::{Gpu, Pipeline, Swapchain};
use crate::settings::{Look, View};
use crate::shaders::{Content, Quantity, ResolveConstants};
use anyhow::Result;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

/// What the blit's target is to receive.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Srgb,
    /// Colours for a target that encodes by itself.
    Linear,
    /// Plain numbers rather than colours that stand for them.
    Values,
}

impl Encoding {
    /// sRGB is encoded exactly once: by the resolve, or else by the blit.
    pub fn of(swapchain: &Swapchain) -> Self {
        if swapchain.encodes_srgb { Self::Linear } else { Self::Srgb }
    }
}

pub struct Resolver {
    spirv: &'static [u8],
    pipelines: HashMap<[u32; 3], Pipeline>,
    gpu: Arc<Gpu>,
}

impl Resolver {
    pub fn new(gpu: &Arc<Gpu>, spirv: &'static [u8]) -> Self {
        Self { spirv, pipelines: HashMap::new(), gpu: gpu.clone() }
    }

    pub fn resolve(
        &mut self,
        held: Held,
        look: &Look,
        readings: &[Reading],
        encoding: Encoding,
    ) -> Result<Resolve<'_>> {
        let content = match (held.output, look.view) {
            (Quantity::Radiance, View::Noise) if encoding == Encoding::Values => Content::NoiseValues,
            (Quantity::Radiance, View::Noise) => Content::Noise,
            (Quantity::Radiance, _) => Content::Light,
            (Quantity::Albedo, _) => Content::Colour,
            (Quantity::Normal | Quantity::Random | Quantity::Pick, _) => Content::Data,
        };
        let key = [content as u32, look.tonemap as u32, u32::from(encoding == Encoding::Srgb)];
        let pipeline = match self.pipelines.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Pipeline::compute::<ResolveConstants>(
                &self.gpu,
                "resolve",
                self.spirv,
                &[accumulation::BINDINGS],
                &key,
            )?),
        };
        // The same floor as in `measure.comp`, from the reading nearest to the mean on view.
        let reading = readings.iter().min_by_key(|reading| reading.samples.abs_diff(held.samples));
        let dark = reading.filter(|_| look.view == View::Noise).map_or(0.1, |reading| 0.25 * reading.brightness);
        Ok(Resolve {
            pipeline,
            needed: true,
            constants: ResolveConstants {
                size: held.size,
                samples: held.samples,
                exposure: look.exposure.exp2(),
                dark,
            },
        })
    }
}
