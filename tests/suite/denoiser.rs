//! The denoiser as a view of the mean: its pictures, its files and its turns in a window. `src/render/denoise/tests.rs`
//! holds its shaders against PyTorch.

use crate::support::desktop::Desktop;
use crate::support::models::settings;
use crate::support::program::{Folder, eventually, within_one_level};
use crate::support::*;
use glam::{DAffine3, Vec3, dvec3};
use meanlight::internals::{Direction, Session};
use meanlight::render::Pixels;
use meanlight::scene::{Description, Material, builtin};
use meanlight::settings::{Backdrop, View};
use meanlight::{Renderer, Scene, Settings};

fn denoised(settings: &Settings) -> Settings {
    let mut settings = settings.clone();
    settings.look.denoise = true;
    settings
}

fn with_samples(settings: &Settings, samples: u32, seed: u32) -> Settings {
    let mut settings = settings.clone();
    (settings.schedule.frames, settings.integral.seed) = (samples, seed);
    settings
}

/// The raw picture and the denoised one.
fn both(gpu: &CheckedGpu, settings: &Settings) -> [Pixels<f32>; 2] {
    let mut renderer = finished(gpu, settings);
    let (raw, mean) = (renderer.read_linear().unwrap(), renderer.read_mean().unwrap());
    assert!(!renderer.apply(&denoised(settings)).unwrap());
    let clean = renderer.read_linear().unwrap();
    assert!(renderer.read_mean().unwrap() == mean);
    [raw, clean]
}

/// As `benches/denoise.py` has it.
fn error(picture: &Pixels<f32>, references: &[Pixels<f32>; 2]) -> f64 {
    let [own, a, b] = [picture, &references[0], &references[1]]
        .map(|pixels| rgb(pixels).into_iter().map(|value| (value / (1.0 + value)).sqrt()).collect::<Vec<_>>());
    mean((0..own.len()).map(|i| (own[i] - a[i]) * (own[i] - b[i])))
}

#[test]
fn it_lowers_the_error_keeps_the_mean_and_fades_as_that_converges() {
    let gpu = gpu();
    let references = [1, 2].map(|seed| {
        let mut long = spheres([48, 27], 256, 64);
        long.integral.seed = seed;
        render(&gpu, &long)
    });
    for (frames, spp, most_error, most_change) in
        [(1, 1, 0.05, 1.0), (4, 1, 0.3, 1.0), (33, 1, 0.5, 0.03), (32, 64, 1.0, 1e-3)]
    {
        let [raw, clean] = both(&gpu, &spheres([48, 27], frames, spp));
        let (share, change) = (error(&clean, &references) / error(&raw, &references), rms_difference(&raw, &clean));
        assert!(share < most_error && change < most_change, "{share} and {change} at {frames}x{spp}");
        assert_close(mean(rgb(&clean)), mean(rgb(&raw)), 0.01);
    }
    let [raw, clean] = both(&gpu, &spheres([48, 27], 1024, 64));
    assert!(rms_difference(&raw, &clean) < 1e-6);
}

#[test]
fn a_black_picture_an_even_sky_and_a_single_pixel_stay_as_they_are() {
    let (gpu, mut black) = (gpu(), spheres([24, 16], 4, 1));
    *black.integral.scene.sky_strength_mut() = 0.0;
    let even_sky = |samples| {
        let mut settings = spheres([24, 16], samples, 1);
        let camera = &mut settings.integral.camera;
        (camera.eye, camera.target) = (dvec3(0.0, -5.0, 0.0), dvec3(1.0, -9.0, 0.0));
        settings
    };
    for picture in [black, even_sky(1), even_sky(4), even_sky(5), spheres([1, 1], 4, 1)] {
        let [raw, clean] = both(&gpu, &picture);
        assert!(largest_difference(&raw, &clean) < 1e-6, "{}", largest_difference(&raw, &clean));
    }
}

#[test]
fn a_lamp_gets_no_halo_but_what_it_lights_is_filled_in() {
    let gpu = gpu();
    let black_pixels = |depth, samples| {
        let mut picture = settings(Scene::open("cornell").unwrap(), [48, 48], samples);
        picture.integral.depth = depth;
        both(&gpu, &picture).map(|pixels| pixels.values.iter().filter(|pixel| pixel[..3] == [0.0; 3]).count())
    };
    // At a depth of 1, only the lamp shows.
    for samples in [16, 64] {
        let [raw, clean] = black_pixels(1, samples);
        assert!(raw > 2000 && clean == raw, "{raw} and {clean} at {samples} samples");
    }
    let ([raw, clean], [always, _]) = (black_pixels(3, 1), black_pixels(3, 64));
    assert!(raw > always + 100 && clean <= always, "{raw}, {clean} and {always}");
}

#[test]
fn a_glint_that_holds_much_of_the_light_is_not_lost() {
    let (gpu, picture) = (gpu(), spheres([48, 27], 16, 1));
    let mut renderer = finished(&gpu, &denoised(&picture));
    let (mut spotted, without) = (renderer.read_mean().unwrap(), renderer.read_linear().unwrap());
    // One sample of the 16 has found it.
    let place = 22 * 48 + 7;
    spotted.values[place] = [40.0; 4];
    renderer.resume(&spotted, None, 16, 0).unwrap();
    let clean = renderer.read_linear().unwrap();
    assert_close(mean(rgb(&clean)), mean(rgb(&spotted)), 0.01);
    assert!(clean.values[place][0] > 20.0);
    assert_close(clean.values[40][0].into(), without.values[40][0].into(), 0.01);
}

fn staged_ball() -> Settings {
    let mut description = Description::default();
    description.place(builtin::sphere(12), Material::matte(Vec3::new(0.7, 0.3, 0.1)), DAffine3::IDENTITY);
    let mut settings = settings(Scene::from_description(description, None).unwrap(), [64, 40], 4);
    settings.integral.camera.eye *= 2.0;
    settings.integral.depth = 3;
    settings.set_backdrop(Some(Backdrop::Transparent));
    settings
}

#[test]
fn alpha_and_the_floors_shadow_are_cleaned_too_and_what_is_clear_or_opaque_stays_so() {
    let (gpu, picture) = (gpu(), staged_ball());
    let ([raw, clean], right) = (both(&gpu, &picture), render(&gpu, &with_samples(&picture, 256, 1)));
    let alpha_error = |pixels: &Pixels<f32>| {
        mean(pixels.values.iter().zip(&right.values).map(|(own, right)| f64::from(own[3] - right[3]).powi(2)))
    };
    assert!(alpha_error(&clean) < 0.2 * alpha_error(&raw), "{} {}", alpha_error(&clean), alpha_error(&raw));
    assert_eq!((clean.values[2 * 64 + 2], clean.values[20 * 64 + 32][3]), ([0.0; 4], 1.0));
}

#[test]
fn an_outline_that_is_out_of_focus_has_no_holes() {
    let (gpu, mut picture) = (gpu(), staged_ball());
    let camera = &mut picture.integral.camera;
    (camera.aperture, camera.focus) = (0.6, Some(0.5 * camera.eye.distance(camera.target)));
    let ([raw, clean], right) = (both(&gpu, &picture), render(&gpu, &with_samples(&picture, 256, 1)));
    let brightest = right.values.iter().map(|pixel| pixel[0]).fold(0.0, f32::max);
    let holes = |pixels: &Pixels<f32>| {
        pixels
            .values
            .iter()
            .zip(&right.values)
            .filter(|(own, right)| own[0] == 0.0 && right[0] > 0.03 * brightest)
            .count()
    };
    assert!(holes(&raw) > 20 && holes(&clean) == 0, "{} and {}", holes(&raw), holes(&clean));
}

#[test]
fn a_denoised_exr_keeps_the_raw_mean_and_resumes() {
    let folder = Folder::new();
    let render = |arguments: &str| folder.run(&format!("render {arguments} --validate --json")).exits_clean().json();
    let picture = "--size 33x20 --frames 5";
    assert!(render(&format!("{picture} -o raw.exr"))["denoise_seconds"].is_null());
    assert!(render(&format!("{picture} --denoise -o clean.exr"))["denoise_seconds"].as_f64().unwrap() > 0.0);
    assert!(folder.channel("clean.exr", "meanG") == folder.channel("raw.exr", "G"));
    assert!(folder.channel("clean.exr", "G") != folder.channel("raw.exr", "G"));

    // A finished render is denoised with no more light traced, and a denoised one goes on as it began.
    assert_eq!(render("--resume raw.exr --denoise -o later.exr")["gpu_seconds"], 0.0);
    assert!(folder.channels("later.exr") == folder.channels("clean.exr"));
    render("--size 33x20 --frames 2 --denoise -o part.exr");
    render("--resume part.exr --frames 5 -o part.exr");
    assert!(folder.channels("part.exr") == folder.channels("clean.exr"));
    render("--resume part.exr --no-denoise -o part.exr");
    assert!(folder.channels("part.exr") == folder.channels("raw.exr"));
}

fn assert_shows(session: &mut Session, gpu: &CheckedGpu, settings: &Settings) {
    finish(session);
    assert!(session.read_screen().unwrap() == finished(gpu, settings).read_srgb().unwrap());
}

#[test]
fn a_window_shows_each_mean_denoised_and_never_another_ones() {
    let (gpu, start) = (gpu(), denoised(&spheres([40, 24], 12, 1)));
    let mut renderer = Renderer::new(&gpu, start.clone()).unwrap();
    // The denoiser then takes several frames.
    renderer.fix_submit_size(2000);
    let mut session = Session::new(renderer).unwrap();
    while !session.shows_denoised() {
        session.advance().unwrap();
    }
    assert!(session.renderer().progress().samples < 12, "it was not denoised on the way");
    assert_shows(&mut session, &gpu, &start);

    session.show_past(Some(2)).unwrap();
    assert_shows(&mut session, &gpu, &with_samples(&start, 3, 0));
    session.show_past(None).unwrap();
    assert_shows(&mut session, &gpu, &start);

    let changes: [fn(&mut Settings); 5] = [
        |settings| settings.integral.camera.fov = 20.0,
        |settings| settings.integral.size = [21, 30],
        |settings| settings.look.view = View::Albedo,
        |settings| settings.look.denoise = false,
        |settings| settings.schedule.frames = 20,
    ];
    for change in changes {
        // Each change comes in the middle of a picture.
        session.apply(&with_samples(&start, 12, 7)).unwrap();
        (0..10).for_each(|_| session.advance().unwrap());
        let mut changed = session.settings().clone();
        change(&mut changed);
        if session.apply(&changed).unwrap() {
            session.advance().unwrap();
            assert!(!session.shows_denoised());
        }
        assert_shows(&mut session, &gpu, &changed);
    }

    let before = session.settings().clone();
    session.end_gesture();
    session.apply(&start).unwrap();
    finish(&mut session);
    assert!(session.travel(Direction::Undo).unwrap());
    assert_shows(&mut session, &gpu, &before);
}

#[test]
fn the_key_and_the_switch_work_and_a_saved_picture_is_denoised() {
    const PICTURE: &str = "--size 480x450 --frames 2 --spp 1";
    let desktop = Desktop::new();
    let (window, expected) = (desktop.open(PICTURE), desktop.rendered(&format!("{PICTURE} --denoise")));
    window.await_title(&["done"]);
    // The save comes before the denoiser's pipelines are there.
    window.key("c ctrl+s");
    eventually("the file", || window.log().contains("Saved ").then_some(()));
    assert!(within_one_level(&desktop.folder.png("meanlight.png"), &expected));
    window.await_title(&[", denoised"]);
    window.key("Tab");
    window.await_picture(&expected);

    window.key("Tab");
    window.click(window.beside("Denoise").centre());
    eventually("the switch", || (!window.title().contains("denoised")).then_some(()));
    window.close().exits_clean();
}

#[test]
fn a_save_that_waits_for_the_denoiser_is_of_the_picture_before_a_change() {
    const PICTURE: &str = "--size 400x300 --frames 2 --spp 1";
    let desktop = Desktop::new();
    let expected = desktop.rendered(&format!("{PICTURE} --denoise"));
    let window = desktop.open(&format!("{PICTURE} --no-panel"));
    window.await_title(&["done"]);
    window.point([200, 150]);
    window.xdo("key c ctrl+s");
    eventually("the wait", || window.log().contains("as soon as the picture is denoised").then_some(()));
    window.xdo("click --repeat 3 4");
    eventually("the file", || window.log().contains("Saved ").then_some(()));
    assert!(within_one_level(&desktop.folder.png("meanlight.png"), &expected));
    window.close().exits_clean();
}

#[test]
fn a_lesson_switches_it_off() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 64x64 --frames 2 --spp 1 --denoise --break no-swap");
    window.await_title(&["done"]);
    assert!(!window.title().contains("denoised") && window.log().contains("denoiser has been switched off"));
}
