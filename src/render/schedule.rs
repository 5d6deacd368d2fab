//! What a [`Schedule`] means for the next submit: whether to go on, and how far.

use super::batch::Quota;
use super::noise::{NoiseMeter, next_reading_after};
use super::progress::Progress;
use crate::limits;
use crate::settings::{Schedule, Spp};

/// Below this many samples the noise estimate is too rough to stop on.
const FEWEST_SAMPLES_TO_STOP: u32 = 16;
const MOST_AUTO_SAMPLES: u32 = 4096;

impl Schedule {
    /// Whether the mean has reached the frame limit, the sample limit or the wanted noise.
    pub(super) fn is_met(&self, progress: Progress, meter: &NoiseMeter) -> bool {
        let current = meter.readings().last().filter(|reading| reading.samples == progress.samples);
        let is_clean = match (current.and_then(|reading| reading.noise), self.until_noise) {
            (Some(noise), Some(wanted)) => noise <= wanted && progress.samples >= FEWEST_SAMPLES_TO_STOP,
            _ => false,
        };
        is_clean || progress.frames >= self.frames || progress.samples >= limits::SAMPLES
    }

    /// How far the next submit may go, if anywhere. `affordable` is the samples a pixel that fit its time.
    pub(super) fn quota(&self, progress: Progress, meter: &NoiseMeter, affordable: u32) -> Option<Quota> {
        if self.is_met(progress, meter) {
            return None;
        }
        let samples_a_frame = match self.spp {
            Spp::Fixed(spp) => spp,
            Spp::Auto => affordable.clamp(1, MOST_AUTO_SAMPLES),
        };
        let mut quota =
            Quota { frames: self.frames, samples: limits::SAMPLES, no_frame_from: limits::SAMPLES, samples_a_frame };
        if self.until_noise.is_none() {
            return Some(quota);
        }

        // For the same command to stop at the same frame, each reading is in before the next sample.
        if meter.is_busy() {
            return None;
        }
        quota.no_frame_from = next_reading_after(progress.samples).min(limits::SAMPLES);
        if self.spp == Spp::Auto {
            quota.samples = quota.no_frame_from;
        }
        // A frame under way may already have passed the count at which a reading is due.
        Some(if progress.between_frames() { quota } else { quota.one_frame(progress) })
    }
}
