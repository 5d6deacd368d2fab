//! Shares the window's frames between the mean and the denoiser. While the denoiser has a picture under way, the mean waits.

use crate::render::Renderer;
use anyhow::Result;
use std::time::Instant;

/// A picture is denoised anew when it has this many times the samples.
const GROWTH: f64 = 1.25;

#[derive(Default)]
pub struct DenoiseTurns {
    began: Option<Instant>,
    /// After a picture the mean gets as long as that took, so that it has at least half of the time.
    rests_until: Option<Instant>,
}

impl DenoiseTurns {
    /// Gives this frame to the denoiser if it is its turn, and returns whether it did.
    pub fn take_frame(&mut self, renderer: &mut Renderer, mean_moves_on: bool) -> Result<bool> {
        if !renderer.is_denoising() {
            if !self.is_due(renderer, mean_moves_on) {
                return Ok(false);
            }
            self.began = Some(Instant::now());
        }
        let has_worked = renderer.advance_denoiser()?;
        if has_worked {
            self.rests_until = self.began.map(|began| Instant::now() + began.elapsed());
        }
        Ok(has_worked)
    }

    fn is_due(&self, renderer: &Renderer, mean_moves_on: bool) -> bool {
        if !mean_moves_on {
            return !renderer.passes_are_behind();
        }
        let has_rested = self.rests_until.is_none_or(|until| until <= Instant::now());
        let has_grown = |samples| f64::from(renderer.progress().samples) >= GROWTH * f64::from(samples);
        renderer.denoised().is_none_or(|(_, samples)| has_rested && has_grown(samples))
    }
}
