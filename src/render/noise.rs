//! The noise estimate of the picture's subject, read at a fixed series of sample counts.

use super::accumulator::Accumulator;
use super::layers::Layers;
use super::measure::Measurer;
use crate::gpu::Gpu;
use crate::settings::{Backdrop, Settings};
use crate::shaders::{self, NOISE_GROUPS, NoiseConstants, NoiseSums};
use anyhow::Result;
use std::sync::Arc;

/// The noise of a mean.
#[derive(Clone, Copy, Debug)]
pub struct NoiseReading {
    pub samples: u32,
    /// The relative RMS error of the pixels that show the model, or of all in `spheres`. Unknown for a single
    /// sample, and while they are all black.
    pub noise: Option<f32>,
    /// The mean of all pixels and channels, with no backdrop.
    pub brightness: f32,
    /// That of the pixels whose noise this is.
    pub subject_brightness: f32,
}

/// Which pixels count, and what shows through them.
#[derive(Clone, Copy)]
pub struct Subject {
    is_everything: bool,
    /// The radiance that would look as bright as the backdrop does.
    pub backdrop_radiance: f32,
}

impl Subject {
    pub fn of(Settings { integral, look, .. }: &Settings) -> Self {
        let shown =
            if look.backdrop == Backdrop::Transparent { 0.5 } else { look.backdrop.linear().element_sum() / 3.0 };
        Self { is_everything: integral.scene.as_model().is_none(), backdrop_radiance: shown / look.exposure.exp2() }
    }
}

pub struct NoiseMeter {
    measurer: Measurer<NoiseConstants, NoiseSums>,
    /// Since the last restart, oldest first.
    readings: Vec<NoiseReading>,
}

/// The first sample count above `samples` at which a reading is due. They are at most 20% apart.
pub fn next_reading_after(samples: u32) -> u32 {
    let mut due = 1;
    while due <= samples {
        due += (due / 5).max(1);
    }
    due
}

impl NoiseMeter {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let measurer = Measurer::new(gpu, "noise meter", shaders::MEASURE_NOISE, [NOISE_GROUPS as u32, 1])?;
        Ok(Self { measurer, readings: Vec::new() })
    }

    pub fn readings(&self) -> &[NoiseReading] {
        &self.readings
    }

    /// Starts again from these readings. Those on their way are dropped.
    pub fn restart(&mut self, readings: Vec<NoiseReading>) {
        self.measurer.forget_questions();
        self.readings = readings;
    }

    pub fn ask(&mut self, mean: &Accumulator, subject: Subject) -> Result<()> {
        let step = |brightness_is_known| NoiseConstants {
            size: mean.contents().size,
            samples: mean.contents().samples,
            brightness_is_known,
            all_is_subject: subject.is_everything.into(),
            has_backdrop: (mean.contents().layers == Layers::Two).into(),
            backdrop_radiance: subject.backdrop_radiance,
        };
        self.measurer.ask(mean, &[0, 1].map(step))
    }

    /// Takes in the readings that are ready or, with `wait`, all of them.
    pub fn collect(&mut self, wait: bool) -> Result<()> {
        self.readings.extend(self.measurer.collect(wait)?.iter().map(|(question, sums)| reading(question, sums)));
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        self.measurer.is_busy()
    }

    /// Waits for a reading of the mean as it is now.
    pub fn read(&mut self, mean: &Accumulator, subject: Subject) -> Result<NoiseReading> {
        self.collect(true)?;
        if let Some(known) = self.readings.last().filter(|last| last.samples == mean.contents().samples) {
            return Ok(*known);
        }
        self.ask(mean, subject)?;
        // Not kept: an extra reading must not move the frame at which a render stops.
        let (question, sums) = self.measurer.collect(true)?[0];
        Ok(reading(&question, &sums))
    }
}

fn reading(&NoiseConstants { size, samples, .. }: &NoiseConstants, sums: &NoiseSums) -> NoiseReading {
    let total = |sums: &[f32]| sums.iter().copied().map(f64::from).sum::<f64>();
    let brightness = (total(&sums.light_sums) / f64::from(size[0] * size[1])) as f32;
    // A picture of the environment alone has no subject, and no noise to wait for.
    let (subject_brightness, noise) = match total(&sums.pixel_counts) {
        0.0 => (brightness, 0.0),
        count => ((total(&sums.brightness_sums) / count) as f32, (total(&sums.noise_sums) / count).sqrt() as f32),
    };
    let is_known = noise.is_finite() && samples > 1 && subject_brightness > 0.0;
    NoiseReading { samples, noise: is_known.then_some(noise), brightness, subject_brightness }
}

#[cfg(test)]
mod tests {
    #[test]
    fn readings_are_at_most_a_quarter_apart() {
        let mut samples = 4;
        while samples < crate::limits::SAMPLES {
            let next = super::next_reading_after(samples);
            assert!(next > samples && next - samples <= samples / 4, "{samples} {next}");
            samples = next;
        }
    }
}
