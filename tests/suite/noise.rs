//! The noise estimate against the true error, and stopping on it.

use crate::support::program::Folder;
use crate::support::*;
use glam::DAffine3;
use meanlight::scene::{Description, Environment, Material, builtin};
use meanlight::settings::{Sampler, Spp, View};
use meanlight::{Scene, Settings};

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
    assert_estimate_holds(Settings::new(Scene::open("cornell").unwrap(), [24, 24]), 128);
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

#[test]
fn more_empty_background_does_not_stop_a_render_sooner() {
    let gpu = gpu();
    for environment in [|| None, || Some(Environment::sky().into()), || Some(Environment::constant(3.0).into())] {
        let noises = [24, 240].map(|width| {
            let mut description = Description::default();
            description.place(
                builtin::sphere(8),
                Material { roughness: 0.5, ..Material::default() },
                DAffine3::IDENTITY,
            );
            let scene = Scene::from_description(description, environment()).unwrap();
            finished(&gpu, &models::settings(scene, [width, 24], 32)).read_noise().unwrap().noise.unwrap()
        });
        assert_close(noises[1].into(), noises[0].into(), 0.25);
    }
}

#[test]
fn with_a_noise_or_a_time_to_reach_there_is_no_frame_limit_but_a_black_picture_gives_up() {
    let folder = Folder::new();
    let samples = |flags: &str, words: &str| {
        let ran = folder.run(&format!("render {flags} --json --validate -o a.exr")).exits_clean().says(words);
        (ran.json()["samples"].as_u64().unwrap(), ran.json()["wall_seconds"].as_f64().unwrap())
    };
    assert!(samples("--size 16x9 --until-noise 0.002", "noise 0.").0 > 256);
    assert!(matches!(samples("--size 16x9 --spp 7 --time-limit 2", "samples a pixel"), (257.., 2.0..10.0)));
    let held = samples("--resume a.exr", "samples a pixel").0;
    assert!(samples("--resume a.exr --time-limit 1", "samples a pixel").0 > held);
    assert!(samples("--size 200x200 --spp 100000 --time-limit 0.001", "samples a pixel").0 < 1000);
    for end in ["--until-noise 0.01", "--time-limit 1000"] {
        assert!(samples(&format!("--size 16x9 --env-strength 0 {end}"), "the sky gives no light").0 < 1000);
    }
    assert_eq!(folder.names(), ["a.exr"]);
}
