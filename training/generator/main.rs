//! Renders random scenes for training the denoiser. `training/train.py` runs it.
//!
//!     training_pictures FOLDER FIRST_SEED END_SEED SIDE MOST_SAMPLES SECONDS
//!
//! Each seed gives a file, unless that is there already. It starts no scene after SECONDS. `training/pictures.py` has the format.

mod dice;
mod materials;
mod patterns;
mod scenes;
mod shapes;
mod skies;

use anyhow::{Context, Result, bail};
use dice::Dice;
use exr::prelude::f16;
use meanlight::gpu::{Gpu, Instance};
use meanlight::{Renderer, Settings};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Each is the other's target (Lehtinen et al., "Noise2Noise", 2018), so no picture needs to converge.
const RUNS: u32 = 2;
/// The means that are kept of a run before its last.
const EARLY_MEANS: usize = 3;
/// The samples at which the runs end, as a share of the most, with their weights.
const LENGTHS: [(u32, f32); 5] = [(16, 36.0), (8, 36.0), (4, 17.0), (2, 7.0), (1, 4.0)];

struct Job {
    folder: PathBuf,
    next_seed: AtomicU64,
    end_seed: u64,
    side: u32,
    most_samples: u32,
    deadline: Instant,
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, first_seed, end_seed, side, most_samples, seconds] = &arguments[..] else {
        bail!("usage: training_pictures FOLDER FIRST_SEED END_SEED SIDE MOST_SAMPLES SECONDS");
    };
    let job = Job {
        folder: folder.into(),
        next_seed: first_seed.parse::<u64>()?.into(),
        end_seed: end_seed.parse()?,
        side: side.parse()?,
        most_samples: most_samples.parse()?,
        deadline: Instant::now() + Duration::from_secs(seconds.parse()?),
    };
    std::fs::create_dir_all(&job.folder)?;
    let gpu = Gpu::headless(&Instance::new(None)?, None)?;
    // While some threads build a scene or compile, the others keep the device busy.
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..rayon::current_num_threads()).map(|_| scope.spawn(|| job.work(&gpu))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}

impl Job {
    fn work(&self, gpu: &Arc<Gpu>) -> Result<()> {
        let mut renderer = Renderer::new(gpu, Settings::new(meanlight::Scene::spheres(), [self.side; 2]))?;
        loop {
            let seed = self.next_seed.fetch_add(1, Ordering::Relaxed);
            if seed >= self.end_seed || Instant::now() > self.deadline {
                return Ok(());
            }
            let path = self.folder.join(format!("{seed}.scene"));
            if !path.exists() {
                let bytes = self.render(&mut renderer, seed).with_context(|| format!("scene {seed}"))?;
                std::fs::write(path.with_extension("part"), bytes)?;
                std::fs::rename(path.with_extension("part"), path)?;
            }
        }
    }

    fn render(&self, renderer: &mut Renderer, seed: u64) -> Result<Vec<u8>> {
        let (mut settings, mut dice) = (scenes::random_settings(seed, [self.side; 2])?, Dice::new(!seed));
        settings.look.denoise = true;
        let length = (self.most_samples / dice.weighted(&LENGTHS)).max(2);
        let (mut counts, mut means) = (Vec::new(), Vec::new());
        for run in 0..RUNS {
            settings.integral.seed = run;
            let mut own: Vec<_> = (0..EARLY_MEANS).map(|_| early_count(&mut dice, length)).chain([length]).collect();
            own.sort_unstable();
            for samples in own {
                settings.schedule.frames = samples;
                renderer.apply(&settings)?;
                while !renderer.is_finished() {
                    renderer.advance()?;
                }
                counts.push(samples);
                means.push(planes(renderer)?);
            }
        }
        // Half floats have little range, and the network sees only ratios.
        let last = &means[means.len() - 1][1];
        let lit: Vec<_> = last.iter().filter(|&&green| green > 0.0).map(|green| green.powf(0.25)).collect();
        let usual = if lit.is_empty() { 1.0 } else { (lit.iter().sum::<f32>() / lit.len() as f32).powi(4) };
        let mut bytes: Vec<_> = counts.iter().flat_map(|count| count.to_le_bytes()).collect();
        for (index, plane) in means.iter().flat_map(|planes| planes.iter().enumerate()) {
            let scale = if LIGHT_PLANES.contains(&index) { 1.0 / usual } else { 1.0 };
            bytes.extend(plane.iter().flat_map(|value| f16::from_f32((scale * value).clamp(-6e4, 6e4)).to_le_bytes()));
        }
        Ok(bytes)
    }
}

/// Often a power of two, at which Sobol's points are at their best and users stop.
fn early_count(dice: &mut Dice, length: u32) -> u32 {
    let count = dice.scale(0.9, length as f32 / 2.0).round().max(1.0) as u32;
    if dice.chance(0.6) { count.next_power_of_two() } else { count }
}

/// Those of [`planes`] that scale with the light.
const LIGHT_PLANES: [usize; 5] = [0, 1, 2, 4, 9];

fn planes(renderer: &mut Renderer) -> Result<Vec<Vec<f32>>> {
    let mean = renderer.read_mean()?.values;
    let coverage = renderer.read_coverage()?.map_or(vec![[0.0; 4]; mean.len()], |pixels| pixels.values);
    let [surface, shape] = renderer.read_auxiliary()?.map(|pixels| pixels.values);
    let plane = |pixels: &[[f32; 4]], channel: usize| pixels.iter().map(|pixel| pixel[channel]).collect::<Vec<_>>();
    let backdrop_shown = coverage.iter().map(|[_, backdrop, shadow, _]| backdrop - shadow).collect();
    let raw = (0..3).map(|channel| plane(&mean, channel)).chain([backdrop_shown, plane(&mean, 3), plane(&coverage, 3)]);
    Ok(raw.chain([surface, shape].iter().flat_map(|layer| (0..4).map(|channel| plane(layer, channel)))).collect())
}
