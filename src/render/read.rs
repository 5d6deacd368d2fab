//! Brings pictures and figures back to the host. Everything here waits for the device.

use super::accumulator::{Accumulator, Contents, Series};
use super::composite::composite;
use super::layers::{Layers, second_layer_origin};
use super::noise::{NoiseReading, Subject};
use super::passes::{Purpose, Requests};
use super::readback::Pixels;
use super::renderer::Renderer;
use super::resolver::{Encoding, StandIn};
use super::stepping::Shown;
use super::transfer;
use crate::gpu::Image;
use crate::settings::{Integral, Pass, View};
use anyhow::{Context, Result, ensure};
use ash::vk;
use bytemuck::Pod;

impl Renderer {
    /// The mean itself, whatever is on view. Alpha is the state of the noise estimate. Before a backdrop, it is
    /// the model's light alone.
    pub fn read_mean(&mut self) -> Result<Pixels<f32>> {
        self.expect_a_picture()?;
        self.read(&self.mean)
    }

    /// What goes with the mean before a backdrop: the fields of `Coverage` in `shaders/backdrop.glsl`.
    pub fn read_coverage(&mut self) -> Result<Option<Pixels<f32>>> {
        self.expect_a_picture()?;
        self.read_second_layer(&self.mean)
    }

    /// One of the passes that the settings ask for. The depth is in the first component.
    pub fn read_pass(&mut self, pass: Pass) -> Result<Pixels<f32>> {
        ensure!(self.settings().passes.contains(&pass), "the settings ask for no {pass}");
        self.complete_passes()?;
        let surface = self.passes.get(Purpose::Surface).context("the passes have no samples")?;
        let mut pixels = match pass {
            Pass::Albedo => self.read(surface)?,
            Pass::Normal | Pass::Depth => self.read_second_layer(surface)?.context("the passes have one layer")?,
        };
        for pixel in &mut pixels.values {
            *pixel = if pass == Pass::Depth { [pixel[3], 0.0, 0.0, 0.0] } else { [pixel[0], pixel[1], pixel[2], 0.0] };
        }
        Ok(pixels)
    }

    /// The linear values of what is on view, with no exposure or tone map. Before a backdrop, alpha is the
    /// opacity, and the colours are premultiplied.
    pub fn read_linear(&mut self) -> Result<Pixels<f32>> {
        self.complete_view()?;
        match self.settings().look.view {
            View::Noise => self.read_resolved(None, Encoding::Values),
            View::Mean | View::Sample => {
                let (light, coverage) = match self.active_denoiser() {
                    Some(denoiser) => self.read_layers(denoiser.picture(), self.on_view().contents())?,
                    None => self.read_layers_on_view()?,
                };
                Ok(composite(light, coverage.as_ref(), self.settings().look.backdrop))
            }
            View::Random | View::Normals | View::Albedo | View::Guide => self.read(self.on_view()),
        }
    }

    /// The mean that is on view, which may be a past one, and its coverage.
    pub(crate) fn read_layers_on_view(&mut self) -> Result<(Pixels<f32>, Option<Pixels<f32>>)> {
        self.complete_passes()?;
        self.read_layers(self.on_view().images().newest_image(), self.on_view().contents())
    }

    /// For `training/`: both layers of the pass that the denoiser reads, if the settings ask for that.
    #[doc(hidden)]
    pub fn read_auxiliary(&mut self) -> Result<[Pixels<f32>; 2]> {
        self.complete(&self.requests())?;
        let pass = self.passes.get(Purpose::Auxiliary).context("the settings do not ask for the denoiser")?;
        Ok([self.read(pass)?, self.read_second_layer(pass)?.context("the pass has one layer")?])
    }

    /// What is on view as a window shows it, through the same resolve and blit, but with straight alpha in place
    /// of the window's chequers.
    pub fn read_srgb(&mut self) -> Result<Pixels<u8>> {
        self.complete_view()?;
        self.read_resolved(None, Encoding::Srgb)
    }

    /// What a window would show just now, be that a draft or another picture in place of the mean.
    pub(crate) fn read_screen(&mut self, stand_in: Option<StandIn>) -> Result<Pixels<u8>> {
        self.read_resolved(stand_in, Encoding::Srgb)
    }

    /// Measures the noise of the mean as it is now.
    pub fn read_noise(&mut self) -> Result<NoiseReading> {
        self.expect_a_picture()?;
        self.meter.read(&self.mean, Subject::of(self.settings()))
    }

    /// The seconds that the device has spent on the mean since its last restart, by its timestamps.
    pub fn gpu_seconds(&mut self) -> Result<f64> {
        self.mean.gpu_seconds()
    }

    /// How many of the mean's samples could not be used, and count as black.
    pub fn rejected_samples(&mut self) -> Result<u64> {
        self.mean.rejected_samples()
    }

    /// Traces a picture of the loaded scene in an accumulator of its own.
    pub(crate) fn preview(&mut self, integral: &Integral, series: Series, samples: u32) -> Result<Pixels<f32>> {
        self.tracer.prepare(series.quantity)?;
        let mut preview = Accumulator::new(self.gpu(), "preview", integral.size, Layers::of(integral))?;
        preview.restart(integral, integral.size, series);
        preview.trace_to(&self.tracer, samples)?;
        self.read(&preview)
    }

    /// Traces other samples of the picture in the mean's own images, and restarts.
    pub(crate) fn trace_in_place(&mut self, series: Series, samples: u32) -> Result<Pixels<f32>> {
        let integral = self.settings().integral.clone();
        self.mean.restart(&integral, integral.size, series);
        let pixels = self.mean.trace_to(&self.tracer, samples).and_then(|()| self.read(&self.mean));
        self.restart();
        pixels
    }

    /// Takes now the device memory that reading the view will need, in sRGB or as linear values.
    pub(crate) fn prepare_to_read(&mut self, in_srgb: bool) -> Result<()> {
        match self.settings().look.view {
            _ if in_srgb => self.prepare_output(Encoding::Srgb),
            View::Noise => self.prepare_output(Encoding::Values),
            _ => Ok(()),
        }
    }

    pub(super) fn has_a_picture(&self) -> bool {
        let Integral { size, seed, .. } = self.settings().integral;
        let is_draft = (self.mean.size(), self.mean.seed()) != (size, seed);
        self.progress().samples > 0 && !is_draft
    }

    fn expect_a_picture(&self) -> Result<()> {
        ensure!(self.has_a_picture(), "the first sample is not complete yet");
        Ok(())
    }

    fn complete_view(&mut self) -> Result<()> {
        self.complete(&self.requests())?;
        while self.denoiser_is_behind() {
            ensure!(self.advance_denoiser()?, "the denoiser has nothing to work from");
        }
        Ok(())
    }

    /// A checkpoint does not wait for the denoiser's.
    fn complete_passes(&mut self) -> Result<()> {
        self.complete(&self.requests_but_the_denoisers())
    }

    fn complete(&mut self, requests: &Requests) -> Result<()> {
        self.expect_a_picture()?;
        self.aim_passes(false);
        while self.passes.are_behind(requests) {
            self.passes.advance(&self.tracer, requests)?;
        }
        Ok(())
    }

    fn read(&self, accumulator: &Accumulator) -> Result<Pixels<f32>> {
        self.readback.read_part(accumulator.images().newest_image(), [0, 0], accumulator.contents().size)
    }

    fn read_second_layer(&self, accumulator: &Accumulator) -> Result<Option<Pixels<f32>>> {
        self.read_second_layer_of(accumulator.images().newest_image(), accumulator.contents())
    }

    fn read_second_layer_of(&self, image: &Image, contents: Contents) -> Result<Option<Pixels<f32>>> {
        let Contents { size, layers, .. } = contents;
        (layers == Layers::Two).then(|| self.readback.read_part(image, second_layer_origin(size), size)).transpose()
    }

    fn read_layers(&self, image: &Image, contents: Contents) -> Result<(Pixels<f32>, Option<Pixels<f32>>)> {
        Ok((self.readback.read_part(image, [0, 0], contents.size)?, self.read_second_layer_of(image, contents)?))
    }

    fn prepare_output(&mut self, encoding: Encoding) -> Result<()> {
        let format = match encoding {
            Encoding::Values => vk::Format::R32G32B32A32_SFLOAT,
            Encoding::Srgb | Encoding::Linear => vk::Format::R8G8B8A8_UNORM,
        };
        // After a failed read, the last blit to the image may still be pending.
        self.gpu().wait_idle()?;
        if self.output.as_ref().is_none_or(|image| image.format != format) {
            self.output = None;
            self.output = Some(Image::new(self.gpu(), "output image", self.settings().integral.size, format)?);
        }
        Ok(())
    }

    fn read_resolved<T: Pod>(&mut self, stand_in: Option<StandIn>, encoding: Encoding) -> Result<Pixels<T>> {
        self.prepare_output(encoding)?;
        let output = self.output.take().expect("prepared above");
        let shown = self.show(stand_in, None, encoding, Shown::InImage(&output));
        let output = self.output.insert(output);
        shown?;
        transfer::after_blit(&self.readback.commands, output)?;
        self.readback.read(output)
    }

    /// # Safety
    /// The image must be of this device, and the frame's blit the last to have used it.
    pub(crate) unsafe fn read_blitted(&self, image: &Image) -> Result<Pixels<u8>> {
        transfer::after_blit(&self.readback.commands, image)?;
        self.readback.read(image)
    }
}
