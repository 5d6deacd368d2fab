//! The noise estimate against the true error, and stopping on it.

use crate::support::*;
use meanlight::Settings;
use meanlight::settings::{Sampler, Spp, View};

/// Checks the estimate from 16 samples up to `most`, against a render with sixteen times as many.
fn assert_estimate_holds(mut settings: Settings, most: u32) {
    let gpu = gpu();
    (settings.schedule.frames, settings.schedule.spp, settings.integral.seed) = (most, Spp::Fixed(16), 99);
    let grey = |values: Vec<f64>| values.chunks(3).map(|pixel| mean(pixel.iter().copied())).collect::<Vec<_>>();
    let truth = grey(rgb(&render(&gpu, &settings)));
    let dark = 0.25 * mean(truth.iter().copied());
    for sampler in [Sampler::Sobol, Sampler::Hash] {
        for samples in [16, 17, 100, 256, 1024].into_iter().filter(|&samples| samples <= most) {
            (settings.schedule.frames, settings.schedule.spp) = (1, Spp::Fixed(samples));
            (settings.integral.seed, settings.integral.sampler) = (0, sampler);
            let mut renderer = finished(&gpu, &settings);
            let picture = grey(rgb(&renderer.read_mean().unwrap()));
            let error = mean(
                picture
                    .iter()
                    .zip(&truth)
                    .map(|(value, truth)| (value - truth).powi(2) / (truth * truth + dark * dark)),
            )
            .sqrt();
            let ratio = f64::from(renderer.read_noise().unwrap().noise.unwrap()) / error;
            assert!((1.0 / 1.5..1.5).contains(&ratio), "{sampler:?} at {samples}: {ratio}");
        }
    }
}

#[test]
fn the_estimate_is_within_half_of_the_true_error() {
    assert_estimate_holds(spheres([64, 36], 1, 1), 1024);
}

#[test]
fn the_estimate_holds_on_cornell_too() {
    assert_estimate_holds(Settings::new(meanlight::Scene::open("cornell").unwrap(), [24, 24]), 128);
}

#[test]
fn the_stopping_frame_repeats_whatever_the_submits_and_the_brightness() {
    let gpu = gpu();
    let stops = [(1.0, 1 << 30), (1.0, 5000), (1.0 / 1024.0, 1 << 30)].map(|(strength, paths)| {
        let mut settings = spheres([64, 36], 10_000, 3);
        (*settings.integral.scene.sky_strength_mut(), settings.schedule.until_noise) = (strength, Some(0.015));
        let mut renderer = meanlight::Renderer::new(&gpu, settings).unwrap();
        renderer.fix_submit_size(paths);
        renderer.finish().unwrap();
        let [.., before, last] = renderer.noise_readings()[..] else { panic!() };
        assert!(
            last.noise.unwrap() <= 0.015 && before.noise.unwrap() > 0.015 && last.samples * 4 <= before.samples * 5
        );
        renderer.progress().frames
    });
    assert!(stops.iter().all(|&frames| frames == stops[0]) && stops[0] < 100, "{stops:?}");
}

#[test]
fn a_picture_that_has_hardly_found_its_light_does_not_count_as_clean() {
    let (gpu, mut settings) = (gpu(), spheres([32, 18], 200, 1));
    settings.schedule.until_noise = Some(0.2);
    for body in ["return vec3(0);", "return vec3(random2().x < 1e-4 ? 10.0 : 0.0);"] {
        assert_eq!(probe::sampling(&gpu, &settings, body).progress().frames, 200);
    }
}

#[test]
fn the_noise_view_agrees_with_the_estimate() {
    let (gpu, mut settings) = (gpu(), spheres([64, 36], 32, 1));
    settings.look.view = View::Noise;
    let mut renderer = finished(&gpu, &settings);
    let per_pixel = mean(rgb(&renderer.read_linear().unwrap()).iter().map(|noise| noise * noise)).sqrt();
    assert_close(per_pixel, renderer.read_noise().unwrap().noise.unwrap().into(), 0.02);
}
