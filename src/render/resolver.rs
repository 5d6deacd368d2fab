//! The resolve's pipelines and its display image. What a pipeline does is fixed by specialization
//! constants, because software drivers run both sides of every branch.

use super::accumulator::Contents;
use super::layers::Layers;
use super::noise::{NoiseReading, Subject};
use crate::accumulation;
use crate::frame_parts::{Display, Resolve};
use crate::gpu::{Binding, Gpu, Pipeline, Swapchain};
use crate::settings::{Backdrop, Settings, View};
use crate::shaders::{BackdropKind, Content, Quantity, ResolveConstants};
use anyhow::Result;
use ash::vk;
use std::borrow::Cow;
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

/// Another picture to show in place of the mean. Whoever wrote it has put a barrier after that.
#[derive(Clone, Copy)]
pub struct StandIn {
    pub contents: Contents,
    /// One that reads it as a mean's set would. Its owner waits for the device before dropping it.
    pub set: vk::DescriptorSet,
}

/// All that decides what the display image holds.
#[derive(Clone, Copy, PartialEq)]
pub struct Appearance {
    contents: Contents,
    specialization: [u32; 4],
    constants: ResolveConstants,
}

impl Appearance {
    /// With `keeps_alpha` a transparent backdrop stays so. A screen gets chequers.
    pub fn new(
        contents: Contents,
        settings: &Settings,
        readings: &[NoiseReading],
        encoding: Encoding,
        keeps_alpha: bool,
    ) -> Self {
        let look = &settings.look;
        let backdrop = match look.backdrop {
            _ if contents.layers == Layers::One || contents.samples == 0 => BackdropKind::None,
            Backdrop::Colour(_) => BackdropKind::Colour,
            Backdrop::Transparent if keeps_alpha => BackdropKind::Alpha,
            Backdrop::Transparent => BackdropKind::Chequers,
        };
        let content = match (contents.quantity, look.view) {
            (Quantity::Radiance, View::Noise) if encoding == Encoding::Values => Content::NoiseValues,
            (Quantity::Radiance, View::Noise) => Content::Noise,
            (Quantity::Radiance, _) => Content::Light,
            (Quantity::Albedo | Quantity::Surface | Quantity::Auxiliary, _) => Content::Colour,
            (Quantity::Normal | Quantity::Random | Quantity::Pick | Quantity::Guide | Quantity::Shape, _) => {
                Content::Data
            }
        };
        let Contents { size, samples, .. } = contents;
        // The same floor as in `measure_noise.comp`, from the reading nearest to the mean on view.
        let reading = readings.iter().min_by_key(|reading| reading.samples.abs_diff(samples));
        let dark =
            reading.filter(|_| look.view == View::Noise).map_or(0.1, |reading| 0.25 * reading.subject_brightness);
        Self {
            contents,
            specialization: [
                content as u32,
                look.tonemap as u32,
                u32::from(encoding == Encoding::Srgb),
                backdrop as u32,
            ],
            constants: ResolveConstants {
                size,
                samples,
                exposure: look.exposure.exp2(),
                dark,
                backdrop_radiance: Subject::of(settings).backdrop_radiance,
                padding: [0; 2],
                backdrop: look.backdrop.linear(),
            },
        }
    }
}

pub struct Resolver {
    display: Display,
    /// What the last resolve that was submitted left there.
    pub on_display: Option<Appearance>,
    spirv: Cow<'static, [u8]>,
    pipelines: HashMap<[u32; 4], Pipeline>,
    gpu: Arc<Gpu>,
}

impl Resolver {
    pub fn new(gpu: &Arc<Gpu>, spirv: Cow<'static, [u8]>, size: [u32; 2]) -> Result<Self> {
        Ok(Self {
            display: Display::new(gpu, size)?,
            on_display: None,
            spirv,
            pipelines: HashMap::new(),
            gpu: gpu.clone(),
        })
    }

    /// Takes a display image of another size. The device must be idle.
    pub fn replace_display(&mut self, display: Display) {
        (self.display, self.on_display) = (display, None);
    }

    /// The device must be idle.
    pub fn replace_shader(&mut self, spirv: Cow<'static, [u8]>) {
        (self.spirv, self.on_display) = (spirv, None);
        self.pipelines.clear();
    }

    /// The frame's resolve, of the mean or of the image that another set reads.
    pub fn resolve(
        &mut self,
        appearance: Appearance,
        instead_of_mean: Option<vk::DescriptorSet>,
    ) -> Result<Resolve<'_>> {
        let Appearance { specialization, constants, .. } = appearance;
        let pipeline = match self.pipelines.entry(specialization) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let sets = [accumulation::BINDINGS, &[Binding::STORAGE_IMAGE]];
                new.insert(Pipeline::compute::<ResolveConstants>(
                    &self.gpu,
                    "resolve",
                    &self.spirv,
                    &sets,
                    &specialization,
                )?)
            }
        };
        let needed = self.on_display != Some(appearance);
        Ok(Resolve { pipeline, constants, instead_of_mean, display: &self.display, needed })
    }
}
