//! The chain on a given picture, with no scene.

use super::denoiser::Denoiser;
use super::network::{Network, widened};
use super::tiles::tiles;
use crate::gpu::{Commands, Gpu, Instance, ValidationLog};
use crate::render::accumulator::{Accumulator, Series};
use crate::render::layers::{Layers, second_layer_origin};
use crate::render::progress::Progress;
use crate::render::readback::{Pixels, Readback};
use crate::render::snapshot::Snapshot;
use crate::{Scene, Settings};
use std::sync::Arc;

/// `training/record.py` has the format.
const RECORDS: &[u8] = include_bytes!("../../../tests/fixtures/denoised-by-pytorch.f16");
const RECORD_SIZE: [u32; 2] = [49, 33];
const RECORD_PLANES: u32 = 22;

/// A picture, and what PyTorch made of it.
struct Record {
    samples: u32,
    planes: Vec<f32>,
}

impl Record {
    fn all() -> Vec<Self> {
        let length = 1 + RECORD_PLANES * RECORD_SIZE[0] * RECORD_SIZE[1];
        let of = |values: &[f32]| Self { samples: values[0] as u32, planes: values[1..].to_vec() };
        widened(RECORDS).chunks(length as usize).map(of).collect()
    }

    /// Repeated to fill this size. `pixel` is given a pixel's planes.
    fn layer(&self, size: [u32; 2], pixel: impl Fn(&[f32]) -> [f32; 4]) -> Pixels<f32> {
        let [width, height] = RECORD_SIZE;
        let at = |index: u32| {
            let place = (index / size[0] % height * width + index % size[0] % width) as usize;
            pixel(&self.planes[place..].iter().copied().step_by((width * height) as usize).collect::<Vec<_>>())
        };
        Pixels { size, values: (0..size[0] * size[1]).map(at).collect() }
    }
}

struct Bench {
    gpu: Arc<Gpu>,
    log: Arc<ValidationLog>,
    network: Arc<Network>,
}

impl Bench {
    fn new() -> Self {
        let log = ValidationLog::printing();
        let gpu = Gpu::headless(&Instance::new(Some(log.clone())).unwrap(), None).unwrap();
        Self { network: Arc::new(Network::new(&gpu).unwrap()), gpu, log }
    }

    fn accumulator(&self, samples: u32, [first, second]: [Pixels<f32>; 2]) -> Accumulator {
        let mut accumulator = Accumulator::new(&self.gpu, "source", first.size, Layers::Two).unwrap();
        accumulator.restart(&Settings::new(Scene::spheres(), first.size).integral, first.size, Series::default());
        let progress = Progress::at(samples, 1);
        let snapshot = Snapshot::of_pixels(&self.gpu, &[&first, &second], progress, 0).unwrap();
        snapshot.restore(&Commands::new(&self.gpu, "source").unwrap(), &mut accumulator).unwrap();
        accumulator
    }

    /// The light, and in alpha the share of the backdrop that shows.
    fn denoise(
        &self,
        record: &Record,
        size: [u32; 2],
        brightness: f32,
        most_tile_pixels: u32,
        budget: u64,
    ) -> Vec<[f32; 4]> {
        let mean = self.accumulator(
            record.samples,
            [
                record.layer(size, |planes| [0, 1, 2, 4].map(|plane| brightness * planes[plane])),
                record.layer(size, |planes| [1.0, planes[3], 0.0, planes[5]]),
            ],
        );
        let auxiliary = self.accumulator(
            record.samples,
            [
                record.layer(size, |planes| [planes[6], planes[7], planes[8], brightness * planes[9]]),
                record.layer(size, |planes| [10, 11, 12, 13].map(|plane| planes[plane])),
            ],
        );
        let (image_size, tiles) = (Layers::Two.image_size(size), tiles(size, most_tile_pixels));
        let mut denoiser = Denoiser::with_tiles(&self.gpu, self.network.clone(), image_size, tiles).unwrap();
        denoiser.pacer.fixed = Some(budget);
        while !denoiser.has_finished([&mean, &auxiliary]) {
            denoiser.advance([&mean, &auxiliary]).unwrap();
        }
        let readback = Readback::new(&self.gpu).unwrap();
        let read = |origin| readback.read_part::<f32>(denoiser.picture(), origin, size).unwrap().values;
        let layers = read([0, 0]).into_iter().zip(read(second_layer_origin(size)));
        layers.map(|([red, green, blue, _], [_, backdrop, shadow, _])| [red, green, blue, backdrop - shadow]).collect()
    }
}

/// Relative, where 1 is the record's usual brightness.
fn differences(picture: &[[f32; 4]], other: &[[f32; 4]]) -> impl Iterator<Item = f32> {
    let pairs = picture.as_flattened().iter().zip(other.as_flattened());
    pairs.map(|(a, b)| (a - b).abs() / (0.05 + b.abs()))
}

fn distance(picture: &[[f32; 4]], other: &[[f32; 4]]) -> f32 {
    differences(picture, other).map(|difference| difference * difference).sum::<f32>().sqrt()
}

#[test]
fn the_shaders_give_what_pytorch_gave_at_any_exposure_and_in_any_tiles() {
    let (bench, records) = (Bench::new(), Record::all());
    assert_eq!(records.len(), 4);
    for (record, brightness) in
        records.iter().flat_map(|record| [1.0, 3e-9, 7e8].map(|brightness| (record, brightness)))
    {
        let raw = record.layer(RECORD_SIZE, |planes| [0, 1, 2, 3].map(|plane| planes[plane])).values;
        let recorded = record
            .layer(RECORD_SIZE, |planes| [0, 1, 2, 3].map(|plane| planes[14 + plane] + planes[18 + plane]))
            .values;
        assert!(record.samples > 16 || differences(&raw, &recorded).any(|difference| difference > 0.5));
        let mut picture = bench.denoise(record, RECORD_SIZE, brightness, u32::MAX, u64::MAX);
        picture.iter_mut().flat_map(|pixel| &mut pixel[..3]).for_each(|value| *value /= brightness);
        // PyTorch kept its planes in full floats.
        let greatest = differences(&picture, &recorded).max_by(f32::total_cmp).unwrap();
        let share_of_change = distance(&picture, &recorded) / distance(&raw, &recorded);
        assert!(greatest < 0.02, "{greatest} at {} samples and {brightness}", record.samples);
        assert!(share_of_change < 0.02, "{share_of_change} at {} samples and {brightness}", record.samples);
    }

    for size in [[401, 21], [21, 401]] {
        assert_eq!(tiles(size, 21 * 320).len(), 2);
        let denoised = |most_tile_pixels, budget| bench.denoise(&records[1], size, 1.0, most_tile_pixels, budget);
        assert!(denoised(21 * 320, 500) == denoised(u32::MAX, u64::MAX));
    }
    assert_eq!(bench.log.count(), 0);
}
