//! When the renderer denoises, and what it then shows.

use super::denoise::{Denoiser, Sources};
use super::passes::{FEWEST_AUXILIARY_SAMPLES, Purpose};
use super::renderer::Renderer;
use super::resolver::StandIn;
use anyhow::Result;

impl Renderer {
    /// The denoised picture of the mean on view, and its samples. While that mean moves on, they may be fewer than it has.
    pub(crate) fn denoised(&self) -> Option<(StandIn, u32)> {
        let picture = self.active_denoiser()?.finished(self.on_view().contents());
        picture.filter(|&(_, samples)| self.past().is_none_or(|past| past.samples == samples))
    }

    /// Whether the mean is finished, and denoised too if the settings ask for that.
    pub(crate) fn is_complete(&self) -> bool {
        self.is_finished() && !self.denoiser_is_behind()
    }

    /// Whether what is on view has yet to be denoised as it is now.
    pub(crate) fn denoiser_is_behind(&self) -> bool {
        let Some(denoiser) = self.active_denoiser().filter(|_| self.has_a_picture()) else { return false };
        !self.denoisers_sources().is_some_and(|sources| denoiser.has_finished(sources))
    }

    /// If so, any more samples of the mean or of a pass would make it begin anew.
    pub(crate) fn is_denoising(&self) -> bool {
        self.active_denoiser()
            .zip(self.denoisers_sources())
            .is_some_and(|(denoiser, from)| denoiser.is_working_on(from))
    }

    /// Submits the denoiser's next piece of work, if it has any and its sources are there. Returns whether it did.
    pub(crate) fn advance_denoiser(&mut self) -> Result<bool> {
        if !self.denoiser_is_behind() || self.denoisers_sources().is_none() {
            return Ok(false);
        }
        let mut denoiser = self.denoiser.take().expect("it is behind");
        (denoiser.pacer.target, denoiser.pacer.fixed) = (self.mean.pacer.target, self.mean.pacer.fixed);
        let advanced = denoiser.advance(self.denoisers_sources().expect("checked above"));
        self.denoiser = Some(denoiser);
        advanced.map(|()| true)
    }

    /// The seconds that the device spent on the latest denoised picture, without its auxiliary pass.
    pub fn denoise_seconds(&mut self) -> Result<Option<f64>> {
        let has_one = self.denoised().is_some();
        self.denoiser.as_mut().filter(|_| has_one).map(Denoiser::gpu_seconds).transpose()
    }

    pub(super) fn active_denoiser(&self) -> Option<&Denoiser> {
        self.denoiser.as_ref().filter(|_| self.settings().look.shows_denoised())
    }

    fn denoisers_sources(&self) -> Option<Sources<'_>> {
        let (mean, auxiliary) = (self.on_view(), self.passes.get_current(Purpose::Auxiliary)?);
        let is_ready = self.has_a_picture()
            && mean.contents().samples == self.progress_shown().samples
            && auxiliary.progress().samples >= FEWEST_AUXILIARY_SAMPLES
            && [mean, auxiliary].iter().all(|source| source.contents().size == self.settings().integral.size);
        is_ready.then_some([mean, auxiliary])
    }
}
