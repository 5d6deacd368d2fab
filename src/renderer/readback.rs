//! Brings pictures and figures back to the host. Everything here waits for the device.

use super::meter::Question;
use super::plan::{Goal, Progress};
use super::resolver::Encoding;
use super::run::{self, Run, Series, Target};
use super::transfer::{self, Writer};
use super::{Reading, Renderer};
use crate::gpu::{Buffer, Commands, Gpu, Image};
use crate::settings::{Integral, View};
use crate::shaders::Quantity;
use anyhow::{Result, ensure};
use ash::vk;
use bytemuck::Pod;
use glam::DVec2;
use std::sync::Arc;

/// RGBA values, row by row from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels<T> {
    pub size: [u32; 2],
    pub values: Vec<[T; 4]>,
}

/// The surface under a pixel.
#[derive(Clone, Copy, Debug)]
pub struct Pick {
    /// Along the camera's axis, as a focus distance is measured.
    pub depth: f64,
    /// An index into [`crate::Scene::parts`].
    pub part: usize,
}

impl Renderer {
    /// The mean itself, whatever is on view. Alpha is the state of the noise estimate.
    pub fn read_mean(&mut self) -> Result<Pixels<f32>> {
        self.expect_a_picture()?;
        read(&self.gpu, self.main.accumulation.newest_image(), Writer::Shader)
    }

    /// The linear values of what is on view, with no exposure or tone map.
    pub fn read_linear(&mut self) -> Result<Pixels<f32>> {
        self.settle_view()?;
        if self.settings.look.view == View::Noise {
            return self.resolve_to(vk::Format::R32G32B32A32_SFLOAT, Encoding::Values);
        }
        read(&self.gpu, self.side.on_view().unwrap_or(&self.main).accumulation.newest_image(), Writer::Shader)
    }

    /// What is on view as a window shows it: through the same resolve and blit.
    pub fn read_srgb(&mut self) -> Result<Pixels<u8>> {
        self.settle_view()?;
        self.resolve_to(vk::Format::R8G8B8A8_UNORM, Encoding::Srgb)
    }

    /// Goes on from a mean that [`Self::read_mean`] gave for the same integral.
    pub fn resume(&mut self, mean: &Pixels<f32>, progress: Progress, rejected_samples: u64) -> Result<()> {
        let size = self.settings.integral.size;
        ensure!(mean.size == size && mean.values.len() == (size[0] * size[1]) as usize, "the mean has another size");
        self.restart();
        let mut buffer = Buffer::mapped(&self.gpu, "resumed mean", size_of_val(&mean.values[..]))?;
        buffer.bytes_mut().copy_from_slice(bytemuck::cast_slice(&mean.values));
        let commands = Commands::new(&self.gpu, "resume")?;
        transfer::upload(&commands, &buffer, self.main.accumulation.newest_image())?;
        self.gpu.wait_idle()?;
        self.main.accumulation.rejected.bytes_mut().copy_from_slice(&rejected_samples.to_ne_bytes());
        self.main.continue_from(progress);
        self.measure_if_due()
    }

    /// Measures the noise of the mean as it is now.
    pub fn read_noise(&mut self) -> Result<Reading> {
        self.expect_a_picture()?;
        let samples = self.main.progress.samples;
        self.meter.collect(true)?;
        if self.meter.last_asked() == samples {
            return Ok(self.readings()[self.readings().len() - 1]);
        }
        self.meter.ask(&self.main, Question::Noise)?;
        self.meter.collect(true)?;
        // Not kept: an extra reading must not move the frame at which a run stops.
        Ok(self.meter.readings.pop().expect("the answer has been waited for"))
    }

    /// The seconds that the device has spent on the mean, by its timestamps.
    pub fn gpu_seconds(&mut self) -> Result<f64> {
        self.main.drain()?;
        Ok(self.main.total.seconds)
    }

    /// How many samples were not finite, since the picture got its size.
    pub fn rejected_samples(&mut self) -> Result<u64> {
        self.main.drain()?;
        Ok(self.main.accumulation.rejected.contents::<u64>()[0])
    }

    /// What is seen at a position of the picture, in pixels.
    pub fn pick(&mut self, position: DVec2) -> Result<Option<Pick>> {
        let Integral { camera, size, .. } = self.settings.integral;
        let aimed = camera.aimed_at(position, size);
        // The very first sample goes through the centre of its pixel.
        let integral = Integral { camera: aimed, size: [1, 1], ..self.settings.integral.clone() };
        let [distance, number, ..] = self.preview(&integral, Quantity::Pick, 1)?.values[0];
        let depth = f64::from(distance) * aimed.axes()[2].dot(camera.axes()[2]);
        Ok((number.round() as usize).checked_sub(1).map(|part| Pick { depth, part }))
    }

    /// Sets the exposure to 0, unless the scene's own lights, which may be in physical units, make a
    /// small trial picture far too bright or too dark at that.
    pub fn expose_readably(&mut self) -> Result<()> {
        const WELL_LIT: f32 = 0.35;
        const TOLERATED_STOPS: f32 = 3.0;
        let integral = &self.settings.integral;
        if !integral.scene.as_model().is_some_and(|scene| scene.model().has_own_light()) {
            self.settings.look.exposure = 0.0;
            return Ok(());
        }
        let size = integral.size.map(|side| (side * 48).div_ceil(integral.size[0].max(integral.size[1])));
        let trial = self.preview(&Integral { size, seed: 0, ..integral.clone() }, Quantity::Radiance, 8)?;
        // Of the lit pixels, one that is brighter than most: neither a lamp nor a shadow should decide.
        let mut lit: Vec<_> =
            trial.values.iter().map(|[r, g, b, _]| (r + g + b) / 3.0).filter(|&value| value > 0.0).collect();
        lit.sort_by(f32::total_cmp);
        let floor = lit.get(lit.len() * 99 / 100).map_or(0.0, |bright| bright / 1000.0);
        lit.retain(|&value| value >= floor);
        let stops = lit.get(lit.len() * 7 / 10).map_or(0.0, |typical| (WELL_LIT / typical).log2());
        self.settings.look.exposure =
            if stops.abs() > TOLERATED_STOPS { stops.round().clamp(-40.0, 40.0) } else { 0.0 };
        Ok(())
    }

    /// Traces a small picture of the loaded scene in a run of its own.
    fn preview(&mut self, integral: &Integral, output: Quantity, samples: u32) -> Result<Pixels<f32>> {
        self.tracer.prepare(output)?;
        let mut run = Run::new(&self.gpu, "preview", integral.size)?;
        run.restart(integral, integral.size, Series { output, first_sample: 0 });
        let goal = Goal { frames: samples, samples, pause_at: samples, samples_a_frame: 1, samples_a_pass: 1 };
        while run.progress.samples < samples {
            run.submit(&self.tracer, &run.plan(Some(goal)), Target::Nowhere)?;
        }
        read(&self.gpu, run.accumulation.newest_image(), Writer::Shader)
    }

    fn expect_a_picture(&self) -> Result<()> {
        ensure!(self.main.progress.samples > 0 && !self.is_draft(), "the first sample is not complete yet");
        Ok(())
    }

    fn settle_view(&mut self) -> Result<()> {
        self.expect_a_picture()?;
        self.aim_side()?;
        while self.view_is_behind() {
            self.advance_side()?;
        }
        Ok(())
    }

    fn resolve_to<T: Pod>(&mut self, format: vk::Format, encoding: Encoding) -> Result<Pixels<T>> {
        let held = self.side.on_view().unwrap_or(&self.main).held;
        let image = Image::new(&self.gpu, "output image", run::extent(held.size), format)?;
        let run =
            if self.side.is_on_view() { self.side.run.as_mut().unwrap_or(&mut self.main) } else { &mut self.main };
        let resolve = self.resolver.resolve(held, &self.settings.look, &self.meter.readings, encoding)?;
        let submitted = run.submit(&self.tracer, &run.plan(None), Target::Image(resolve, &image));
        let pixels = submitted.and_then(|_| read(&self.gpu, &image, Writer::Blit));
        // Also after a failure, the image must outlive the blit.
        self.gpu.wait_idle()?;
        pixels
    }
}

fn read<T: Pod>(gpu: &Arc<Gpu>, image: &Image, writer: Writer) -> Result<Pixels<T>> {
    let vk::Extent2D { width, height } = image.extent;
    let buffer = Buffer::mapped(gpu, "readback buffer", width as usize * height as usize * size_of::<[T; 4]>())?;
    let commands = Commands::new(gpu, "readback")?;
    transfer::download(&commands, image, writer, &buffer)?;
    commands.wait()?;
    Ok(Pixels { size: [width, height], values: buffer.contents().to_vec() })
}
