//! The noise estimate of the whole picture, read at a fixed series of sample counts.

use super::accumulator::Accumulator;
use super::measure::Measurer;
use crate::gpu::Gpu;
use crate::shaders::{self, NOISE_GROUPS, NoiseConstants, NoiseSums};
use anyhow::Result;
use std::sync::Arc;

/// The noise of a mean.
#[derive(Clone, Copy, Debug)]
pub struct NoiseReading {
    pub samples: u32,
    /// The relative RMS error. Unknown for a single sample, and while the picture is all black.
    pub noise: Option<f32>,
    /// The mean of all pixels and channels.
    pub brightness: f32,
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

    pub fn ask(&mut self, mean: &Accumulator) -> Result<()> {
        let (size, samples) = (mean.contents().size, mean.contents().samples);
        self.measurer
            .ask(mean, &[0, 1].map(|brightness_is_known| NoiseConstants { size, samples, brightness_is_known }))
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
    pub fn read(&mut self, mean: &Accumulator) -> Result<NoiseReading> {
        self.collect(true)?;
        if let Some(known) = self.readings.last().filter(|last| last.samples == mean.contents().samples) {
            return Ok(*known);
        }
        self.ask(mean)?;
        // Not kept: an extra reading must not move the frame at which a render stops.
        let (question, sums) = self.measurer.collect(true)?[0];
        Ok(reading(&question, &sums))
    }
}

fn reading(&NoiseConstants { size, samples, .. }: &NoiseConstants, sums: &NoiseSums) -> NoiseReading {
    let mean = |sums: &[f32]| sums.iter().copied().map(f64::from).sum::<f64>() / f64::from(size[0] * size[1]);
    let (brightness, noise) = (mean(&sums.brightness_sums) as f32, mean(&sums.noise_sums).sqrt() as f32);
    let is_known = noise.is_finite() && samples > 1 && brightness > 0.0;
    NoiseReading { samples, noise: is_known.then_some(noise), brightness }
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
