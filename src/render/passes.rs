//! The passes that accumulate beside the mean, each in an accumulator of its own.

use super::accumulator::{Accumulator, Series};
use super::layers::Layers;
use super::progress::Progress;
use super::tracer::Tracer;
use crate::gpu::Gpu;
use crate::settings::{Integral, Settings, View};
use crate::shaders::Quantity;
use anyhow::Result;
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

/// Surfaces have only edges and blur to smooth, so they get few of the samples that the light gets.
pub fn surface_samples(light_samples: u32) -> u32 {
    light_samples.clamp(1, (light_samples / 8).clamp(32, 256))
}

/// From these the denoiser knows edges and textures better than a few samples of light show them.
pub const FEWEST_AUXILIARY_SAMPLES: u32 = 16;
/// Up to this it has as many as the mean. With fewer, it would bring noise of its own to a fine texture.
const MOST_AUXILIARY_SAMPLES: u32 = 256;

pub fn surface_quantity(view: View) -> Option<Quantity> {
    match view {
        View::Normals => Some(Quantity::Normal),
        View::Albedo => Some(Quantity::Albedo),
        View::Mean | View::Sample | View::Random | View::Noise | View::Guide => None,
    }
}

/// What a pass is traced for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// It is shown in place of the mean.
    View,
    /// The settings ask for passes, all of which come from this one.
    Surface,
    /// The denoiser reads it.
    Auxiliary,
}

/// A series, and how many of its samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub series: Series,
    pub samples: u32,
}

pub type Requests = BTreeMap<Purpose, Request>;

/// The passes that go with a mean which has come this far. With `past`, the view is of that earlier frame.
pub fn requests(settings: &Settings, present: Progress, past: Option<Progress>) -> Requests {
    let request = |quantity, first_sample, samples| Request { series: Series { quantity, first_sample }, samples };
    let shown = past.unwrap_or(present);
    let surface = |quantity| request(quantity, 0, surface_samples(shown.samples));
    let (samples, latest) = (shown.samples.max(1), shown.frame_samples.max(1));
    let view = match settings.look.view {
        View::Mean | View::Noise => past.map(|_| request(Quantity::Radiance, 0, samples)),
        View::Sample => Some(request(Quantity::Radiance, samples - latest, latest)),
        View::Random => Some(request(Quantity::Random, samples - 1, 1)),
        View::Guide => Some(request(Quantity::Guide, samples - 1, 1)),
        view @ (View::Normals | View::Albedo) => surface_quantity(view).map(surface),
    };
    let kept = (!settings.passes.is_empty()).then(|| (Purpose::Surface, surface(Quantity::Surface)));
    let auxiliary =
        request(Quantity::Auxiliary, 0, shown.samples.clamp(FEWEST_AUXILIARY_SAMPLES, MOST_AUXILIARY_SAMPLES));
    let auxiliary = settings.look.shows_denoised().then_some((Purpose::Auxiliary, auxiliary));
    kept.into_iter().chain(view.map(|view| (Purpose::View, view))).chain(auxiliary).collect()
}

#[derive(Default)]
pub struct Passes(BTreeMap<Purpose, PassInProgress>);

struct PassInProgress {
    accumulator: Accumulator,
    /// `None` while it is unused, or holds samples from before the mean's last restart.
    request: Option<Request>,
}

impl PassInProgress {
    fn is_behind(&self) -> bool {
        self.request.is_some_and(|request| self.accumulator.progress().samples != request.samples)
    }
}

impl Passes {
    /// Makes the images and the pipelines that the requests need, unless they exist.
    pub fn prepare(
        &mut self,
        gpu: &Arc<Gpu>,
        tracer: &mut Tracer,
        integral: &Integral,
        requests: &Requests,
    ) -> Result<()> {
        for (&purpose, request) in requests {
            tracer.prepare(request.series.quantity)?;
            let (name, layers) = match purpose {
                Purpose::View => ("view", Layers::of(integral)),
                Purpose::Surface => ("surface", Layers::Two),
                Purpose::Auxiliary => ("auxiliary", Layers::Two),
            };
            let pass = match self.0.entry(purpose) {
                Entry::Occupied(occupied) => occupied.into_mut(),
                Entry::Vacant(vacant) => {
                    let accumulator = Accumulator::new(gpu, name, integral.size, layers)?;
                    vacant.insert(PassInProgress { accumulator, request: None })
                }
            };
            pass.accumulator.prepare_for(tracer, request.series.quantity)?;
        }
        Ok(())
    }

    pub fn free_unused(&mut self, requests: &Requests) {
        self.0.retain(|purpose, _| requests.contains_key(purpose));
    }

    pub fn restart(&mut self) {
        self.0.values_mut().for_each(|pass| pass.request = None);
    }

    pub fn forget_costs(&mut self) {
        self.0.values_mut().for_each(|pass| pass.accumulator.forget_costs());
    }

    /// Points each pass at its request, for which it has been prepared.
    pub fn aim(&mut self, requests: &Requests, integral: &Integral, mean: &Accumulator, mean_moves_on: bool) {
        for (purpose, pass) in &mut self.0 {
            let Some(&request) = requests.get(purpose) else {
                // Or this picture would flash up when the pass is next shown.
                pass.accumulator.forget_contents();
                pass.request = None;
                continue;
            };
            // Chasing a mean that moves on faster than a pass is traced would never show anything.
            let same_quantity = pass.accumulator.series().quantity == request.series.quantity;
            if mean_moves_on && same_quantity && pass.is_behind() {
                continue;
            }
            let progress = pass.accumulator.progress();
            let has_gone_past = progress.samples + progress.missing_from_frame > request.samples;
            if pass.request.is_none() {
                pass.accumulator.restart(integral, mean.size(), request.series);
            } else if pass.accumulator.series() != request.series || has_gone_past {
                pass.accumulator.restart_series(request.series);
            }
            pass.accumulator.pacer.target = mean.pacer.target;
            pass.request = Some(request);
        }
    }

    /// Whether any pass has yet to reach what is requested of it.
    pub fn are_behind(&self, requests: &Requests) -> bool {
        let has_reached = |pass: &PassInProgress, request| pass.request == Some(request) && !pass.is_behind();
        requests.iter().any(|(purpose, &request)| !self.0.get(purpose).is_some_and(|pass| has_reached(pass, request)))
    }

    /// Submits one batch of each of these passes that is behind.
    pub fn advance(&mut self, tracer: &Tracer, requests: &Requests) -> Result<()> {
        for (_, pass) in self.0.iter_mut().filter(|(purpose, pass)| requests.contains_key(purpose) && pass.is_behind())
        {
            pass.request.map_or(Ok(()), |request| pass.accumulator.advance_to(tracer, request.samples))?;
        }
        Ok(())
    }

    /// The pass, once it has something to show.
    pub fn get(&self, purpose: Purpose) -> Option<&Accumulator> {
        self.0.get(&purpose).map(|pass| &pass.accumulator).filter(|accumulator| accumulator.contents().samples > 0)
    }

    /// The same, unless what it shows is from before the mean's last restart.
    pub fn get_current(&self, purpose: Purpose) -> Option<&Accumulator> {
        let is_current = |pass: &&PassInProgress| pass.request.is_some() && pass.accumulator.progress().samples > 0;
        self.0.get(&purpose).filter(is_current).map(|pass| &pass.accumulator)
    }

    pub fn get_mut(&mut self, purpose: Purpose) -> Option<&mut Accumulator> {
        self.0.get_mut(&purpose).map(|pass| &mut pass.accumulator)
    }

    /// The view's accumulator, if it is tracing the mean itself again.
    pub fn replay(&mut self) -> Option<&mut Accumulator> {
        let is_replay =
            |pass: &&mut PassInProgress| pass.request.is_some_and(|request| request.series == Series::default());
        self.0.get_mut(&Purpose::View).filter(is_replay).map(|pass| &mut pass.accumulator)
    }
}
