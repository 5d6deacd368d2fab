//! Puts pictures that were read from a renderer back into one.

use super::passes::{Purpose, surface_samples};
use super::progress::Progress;
use super::readback::Pixels;
use super::renderer::Renderer;
use super::snapshot::Snapshot;
use crate::gpu::Commands;
use crate::limits;
use crate::settings::{Pass, Spp};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

impl Renderer {
    /// Goes on from a mean that [`Self::read_mean`] and [`Self::read_coverage`] gave for the same integral.
    pub fn resume(
        &mut self,
        mean: &Pixels<f32>,
        coverage: Option<&Pixels<f32>>,
        samples: u32,
        rejected_samples: u64,
    ) -> Result<()> {
        ensure!(mean.size == self.settings().integral.size, "the mean has another size");
        ensure!((1..=limits::SAMPLES).contains(&samples), "a mean has 1 to {} samples", limits::SAMPLES);
        let progress = match self.settings().schedule.spp {
            Spp::Fixed(spp) => Progress::at(samples, spp),
            Spp::Auto => Progress::at(samples, samples),
        };
        let layers: Vec<_> = [mean].into_iter().chain(coverage).collect();
        let snapshot = Snapshot::of_pixels(self.gpu(), &layers, progress, rejected_samples)?;
        // Dropped before the snapshot, which waits for the copy.
        let commands = Commands::new(self.gpu(), "resume")?;
        self.restore(&commands, &snapshot, Vec::new())?;
        self.ask_for_noise_if_due(false)
    }

    /// After [`Self::resume`], the same for what [`Self::read_pass`] gave. Unless all that the settings ask for are
    /// there, they are traced anew.
    pub(crate) fn resume_passes(&mut self, saved: &BTreeMap<Pass, Pixels<f32>>) -> Result<()> {
        let wanted = &self.settings().passes;
        let Some(any) = saved.values().next().filter(|_| wanted.iter().all(|pass| saved.contains_key(pass))) else {
            return Ok(());
        };
        let layer = |pass| saved.get(&pass).unwrap_or(any);
        let mut second = layer(Pass::Normal).clone();
        second.values.iter_mut().zip(&layer(Pass::Depth).values).for_each(|(pixel, depth)| pixel[3] = depth[0]);
        let progress = Progress::at(surface_samples(self.progress().samples), 1);
        let snapshot = Snapshot::of_pixels(self.gpu(), &[layer(Pass::Albedo), &second], progress, 0)?;
        let commands = Commands::new(self.gpu(), "resume")?;
        self.aim_passes(false);
        self.passes.get_mut(Purpose::Surface).map_or(Ok(()), |surface| snapshot.restore(&commands, surface))
    }
}
