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

/// A frame of `Spp::Auto`.
#[derive(Clone, Copy)]
pub(super) struct AutoFrame {
    samples: u32,
    stays_whole: bool,
}

impl AutoFrame {
    /// `affordable` is the samples a pixel that fit a submit's time. What is left of that time is not lost on a
    /// software device, which goes straight on. A GPU would wait for the screen, idle for up to half of it.
    pub(super) fn new(affordable: f64, frames_done: u32, is_software: bool) -> Self {
        /// Until then the picture may be about to restart, and each frame shows a gain.
        const YOUNG_FRAMES: u32 = 4;
        /// A slow frame is spread over about this many submits, of which only the last is not full.
        const SUBMITS: f64 = 12.0;
        const GOLDEN_RATIO: f64 = 1.618_033_988_75;
        let (samples, stays_whole) = match affordable {
            _ if is_software || frames_done < YOUNG_FRAMES => (affordable, false),
            // Rounded up or down in turn, so as to be right on average. The queue of frames evens that out.
            1.0.. => (affordable + (GOLDEN_RATIO * f64::from(frames_done)).fract(), true),
            _ => (SUBMITS * affordable, false),
        };
        Self { samples: (samples as u32).clamp(1, MOST_AUTO_SAMPLES), stays_whole }
    }
}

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

    /// How far the next submit may go, if anywhere. `auto_frame` is the next one for `Spp::Auto`.
    pub(super) fn quota(
        &self,
        progress: Progress,
        meter: &NoiseMeter,
        traced: Duration,
        auto_frame: AutoFrame,
    ) -> Option<Quota> {
        if self.is_met(progress, meter, traced) {
            return None;
        }
        let samples_a_frame = match self.spp {
            Spp::Fixed(spp) => spp,
            Spp::Auto => auto_frame.samples,
        };
        let mut quota = Quota {
            frames: self.frames,
            samples: limits::SAMPLES,
            no_frame_from: limits::SAMPLES,
            samples_a_frame,
            stays_whole: self.spp == Spp::Auto && auto_frame.stays_whole,
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpus_automatic_frames_fill_its_submits() {
        for affordable in [0.3, 0.55, 0.9, 1.1, 1.9, 7.5] {
            let frames = (4..104).map(|done| AutoFrame::new(affordable, done, false));
            let submits =
                |frame: AutoFrame| if frame.stays_whole { 1.0 } else { (f64::from(frame.samples) / affordable).ceil() };
            let share = frames.clone().map(|frame| f64::from(frame.samples)).sum::<f64>()
                / affordable
                / frames.map(submits).sum::<f64>();
            assert!((0.9..1.02).contains(&share), "{affordable}: {share}");
        }
    }
}
