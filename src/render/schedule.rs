//! What a [`Schedule`] means for the next submit: whether to go on, and how far.

use super::batch::Quota;
use super::noise::{NoiseMeter, next_reading_after};
use super::passes::{surface_quantity, surface_samples};
use super::progress::Progress;
use crate::limits;
use crate::settings::{Schedule, Spp, View};
use std::time::Duration;

/// Below this many samples the noise estimate is too rough to stop on.
const FEWEST_SAMPLES_TO_STOP: u32 = 16;
const MOST_AUTO_SAMPLES: u32 = 4096;

impl Schedule {
    /// What [`super::Renderer::for_view_alone`] needs to show what any other would show at the end of this.
    pub(crate) fn for_view_alone(self, view: View) -> Self {
        let frames = surface_samples(self.frames.saturating_mul(self.spp.at_least()));
        if surface_quantity(view).is_some() {
            Self { spp: Spp::Fixed(1), frames, until_noise: None, ..self }
        } else {
            self
        }
    }

    /// Whether the mean has reached the frame limit, the sample limit, the time limit or the wanted noise.
    pub(super) fn is_met(&self, progress: Progress, meter: &NoiseMeter, traced: Duration) -> bool {
        let current = meter.readings().last().filter(|reading| reading.samples == progress.samples);
        let is_clean = match (current.and_then(|reading| reading.noise), self.until_noise) {
            (Some(noise), Some(wanted)) => noise <= wanted && progress.samples >= FEWEST_SAMPLES_TO_STOP,
            _ => false,
        };
        let is_out_of_time = progress.samples > 0 && self.time_limit.is_some_and(|limit| traced.as_secs_f32() >= limit);
        is_clean || is_out_of_time || progress.frames >= self.frames || progress.samples >= limits::SAMPLES
    }

    /// How far the next submit may go, if anywhere. `affordable` is the samples a pixel that fit its time.
    pub(super) fn quota(
        &self,
        progress: Progress,
        meter: &NoiseMeter,
        traced: Duration,
        affordable: u32,
    ) -> Option<Quota> {
        if self.is_met(progress, meter, traced) {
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
