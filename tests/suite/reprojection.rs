//! What a window shows while a model's camera moves.

use crate::support::models::{scene, settings};
use crate::support::*;
use glam::{DAffine3, DVec2, DVec3, Vec3, dvec3};
use meanlight::internals::Session;
use meanlight::render::Pixels;
use meanlight::scene::{Camera, Description, Environment, Material, builtin};
use meanlight::settings::{Schedule, Spp};
use meanlight::{Renderer, Scene, Settings};

const SIZE: [u32; 2] = [128, 96];
const PIXELS: u64 = (SIZE[0] * SIZE[1]) as u64;

fn cornell() -> Settings {
    let mut settings = Settings::new(Scene::open("cornell").unwrap(), SIZE);
    (settings.schedule.frames, settings.schedule.spp, settings.integral.depth) = (1000, Spp::Fixed(1), 4);
    settings
}

/// One that has rested for at least this many samples, with submits of this many paths.
fn rested(gpu: &CheckedGpu, settings: &Settings, samples: u32, paths: u64) -> Session {
    let mut resting = settings.clone();
    resting.schedule.frames = samples;
    let mut renderer = Renderer::new(gpu, resting).unwrap();
    renderer.fix_submit_size(paths);
    let mut session = Session::new(renderer).unwrap();
    finish(&mut session);
    session.apply(settings).unwrap();
    session
}

/// One frame for each step, as the window makes them.
fn travel(session: &mut Session, frames: u32, step: impl Fn(&mut Camera)) {
    for _ in 0..frames {
        let mut settings = session.settings().clone();
        step(&mut settings.integral.camera);
        session.apply(&settings).unwrap();
        session.set_moving(true).unwrap();
        session.advance().unwrap();
    }
}

fn orbit(camera: &mut Camera) {
    camera.orbit(DVec2::X * 0.004);
}

fn converged(gpu: &CheckedGpu, settings: &Settings, samples: u32) -> Pixels<u8> {
    let mut settings = settings.clone();
    (settings.schedule.frames, settings.integral.seed) = (samples, 1 << 30);
    finished(gpu, &settings).read_srgb().unwrap()
}

/// The RMS difference, in levels of sRGB.
fn distance(a: &Pixels<u8>, b: &Pixels<u8>) -> f64 {
    let levels = |pixels: &Pixels<u8>| pixels.values.iter().flat_map(|pixel| pixel[..3].to_vec()).collect::<Vec<_>>();
    mean(levels(a).into_iter().zip(levels(b)).map(|(a, b)| f64::from(a.abs_diff(b)).powi(2))).sqrt()
}

/// Pictures go here for a look, if `PICTURES` names a folder.
fn keep(name: &str, picture: &Pixels<u8>) {
    if let Some(folder) = std::env::var_os("PICTURES") {
        let (path, [width, height]) = (std::path::Path::new(&folder).join(format!("{name}.png")), picture.size);
        image::save_buffer(path, picture.values.as_flattened(), width, height, image::ColorType::Rgba8).unwrap();
    }
}

/// The MSE of what is shown after an orbit at one sample a frame, over that with no reprojection.
fn share_of_raw_error(name: &str, settings: &Settings, rest: u32, paths: u64) -> f64 {
    let gpu = gpu();
    let [mut with, mut without] = [(); 2].map(|()| rested(&gpu, settings, rest, paths));
    without.set_reprojection(false);
    travel(&mut with, 40, orbit);
    without.apply(with.settings()).unwrap();
    travel(&mut without, 1, |_| ());
    assert_eq!([&with, &without].map(|session| session.renderer().progress().samples), [1, 1]);

    let right = converged(&gpu, with.settings(), 128);
    let [shown, raw] = [with, without].map(|mut session| session.read_screen().unwrap());
    for (kind, picture) in [("shown", &shown), ("raw", &raw), ("right", &right)] {
        keep(&format!("{name}-{kind}"), picture);
    }
    println!("{name}: {} against {}", distance(&shown, &right), distance(&raw, &right));
    (distance(&shown, &right) / distance(&raw, &right)).powi(2)
}

#[test]
fn a_slow_orbit_shows_a_quarter_of_the_raw_frames_error() {
    assert!(share_of_raw_error("orbit", &cornell(), 1, PIXELS) <= 0.25);
}

#[test]
fn so_does_one_of_a_staged_model_with_its_shadow() {
    let plastic = Material { colour: Vec3::new(0.2, 0.4, 0.8), metallic: 0.0, roughness: 0.4, ..Material::default() };
    let mut description = Description::default();
    description.place(builtin::sphere(16), plastic, DAffine3::IDENTITY);
    description.place(builtin::cube(), Material::matte(Vec3::splat(0.5)), DAffine3::from_translation(DVec3::X * 2.5));
    let Scene::Model(mut staged) = scene(description, Environment::studio()) else { unreachable!() };
    (staged.staging.floor, staged.staging.has_backdrop) = (true, true);
    let settings = Settings { schedule: cornell().schedule, ..Settings::new(Scene::Model(staged), SIZE) };
    assert!(share_of_raw_error("staged", &settings, 1, PIXELS) <= 0.25);
}

#[test]
fn a_denoised_picture_is_what_is_carried_along() {
    let (gpu, plain) = (gpu(), cornell());
    let mut clean = plain.clone();
    clean.look.denoise = true;
    let mut sessions = [&plain, &clean, &clean].map(|settings| rested(&gpu, settings, 2, PIXELS));
    // The last is switched back before it moves.
    sessions[2].apply(&Settings { schedule: Schedule { frames: 2, ..plain.schedule }, ..plain.clone() }).unwrap();
    sessions[2].advance().unwrap();
    finish(&mut sessions[2]);
    sessions.iter_mut().for_each(|session| travel(session, 2, orbit));

    let right = converged(&gpu, sessions[0].settings(), 128);
    let [raw, denoised, raw_again] = sessions.map(|mut session| session.read_screen().unwrap());
    keep("from-denoised", &denoised);
    println!("from a denoised picture: {} against {}", distance(&denoised, &right), distance(&raw, &right));
    assert!(distance(&denoised, &right) < 0.5 * distance(&raw, &right));
    assert!(distance(&raw_again, &right) > 0.8 * distance(&raw, &right));
}

#[test]
fn a_slow_devices_draft_keeps_much_of_the_picture_at_rest() {
    assert!(share_of_raw_error("draft", &cornell(), 8, PIXELS / 12) <= 0.33);
}

/// A white post passes before a black sky. Behind its top is a black wall, and behind its foot a floor at a grazing angle.
#[test]
fn what_has_passed_leaves_no_ghost() {
    let place =
        |centre, half_sides: DVec2| DAffine3::from_translation(centre) * DAffine3::from_scale(half_sides.extend(1.0));
    let mut description = Description::default();
    description.place(
        builtin::square(),
        Material::matte(Vec3::ZERO),
        place(dvec3(0.0, 2.0, -4.0), DVec2::new(9.0, 2.0)),
    );
    let level = DAffine3::from_translation(DVec3::NEG_Y * 0.1) * DAffine3::from_rotation_x(-90f64.to_radians());
    description.place(builtin::square(), Material::matte(Vec3::ZERO), level * place(DVec3::Y * 5.0, DVec2::splat(4.0)));
    description.place(builtin::square(), models::lamp(1.0), place(DVec3::ZERO, DVec2::new(0.2, 2.0)));
    let mut settings = settings(scene(description, Environment::constant(0.0)), SIZE, 1000);
    settings.integral.camera = Camera::looking_at(dvec3(-0.3, 0.0, 1.0), dvec3(-0.3, 0.0, 0.0), 60.0);

    let gpu = gpu();
    let mut session = rested(&gpu, &settings, 64, PIXELS);
    let step = |camera: &mut Camera| (camera.eye.x, camera.target.x) = (camera.eye.x + 0.013, camera.target.x + 0.013);
    travel(&mut session, 20, step);
    let edge = |picture: Pixels<u8>| (0..SIZE[0] as usize).rfind(|&x| picture.values[x][0] > 0).unwrap();
    let passed = edge(converged(&gpu, session.settings(), 16));
    travel(&mut session, 10, step);
    let shown = session.read_screen().unwrap();
    keep("ghost", &shown);
    let brightest = shown.values.chunks(SIZE[0] as usize).flat_map(|row| &row[passed..]).map(|pixel| pixel[0]).max();
    assert!(brightest <= Some(1) && shown.values.iter().any(|pixel| pixel[0] > 200), "{brightest:?}");
}

#[test]
fn at_rest_the_exact_mean_takes_over_without_a_jump() {
    let (gpu, mut settings) = (gpu(), cornell());
    settings.schedule.frames = 100;
    let mut session = rested(&gpu, &settings, 1, PIXELS);
    travel(&mut session, 20, orbit);
    assert!(session.read(Renderer::read_mean).is_err(), "a draft must not be saved");
    let mut screens = vec![session.read_screen().unwrap()];
    session.set_moving(false).unwrap();
    while session.is_busy() {
        session.advance().unwrap();
        screens.push(session.read_screen().unwrap());
    }
    let mut plain = finished(&gpu, session.settings());
    assert!(session.read(Renderer::read_mean).unwrap() == plain.read_mean().unwrap());
    let right = plain.read_srgb().unwrap();
    assert!(screens.last() == Some(&right));

    let largest_step = screens.windows(2).map(|pair| distance(&pair[0], &pair[1])).fold(0.0, f64::max);
    let raw_error = distance(&converged(&gpu, session.settings(), 1), &right);
    println!("{largest_step} against {raw_error}");
    assert!(largest_step < 0.15 * raw_error);
}

#[test]
fn a_slow_device_shows_no_hole_before_its_first_samples_at_rest() {
    let (gpu, mut settings) = (gpu(), cornell());
    let Scene::Model(model) = &mut settings.integral.scene else { unreachable!() };
    model.environment = Environment::constant(1.0).into();
    settings.integral.camera.fov = 20.0;
    let mut session = rested(&gpu, &settings, 16, PIXELS / 24);
    let black_pixels = |session: &mut Session| {
        session.read_screen().unwrap().values.iter().filter(|pixel| pixel[..3] == [0; 3]).count() as u64
    };
    // The shapes at rest take a few frames, and then their blend does. Each move cuts in at another point.
    for frames_at_rest in [1, 3, 5, 7, 30] {
        travel(&mut session, 2, orbit);
        session.set_moving(false).unwrap();
        for _ in 0..frames_at_rest {
            assert_eq!(black_pixels(&mut session), 0);
            session.advance().unwrap();
        }
    }

    // With its images gone, a move has nothing to carry over. The draft must then stay.
    session.free_caches().unwrap();
    travel(&mut session, 1, orbit);
    session.set_moving(false).unwrap();
    while session.renderer().progress().samples == 0 {
        session.advance().unwrap();
        assert!(black_pixels(&mut session) < PIXELS / 2);
    }
}

#[test]
fn only_a_move_of_a_models_camera_carries_anything_over() {
    let gpu = gpu();
    let shows_mean = |session: &mut Session| {
        session.advance().unwrap();
        session.read_screen().unwrap() == session.read(Renderer::read_srgb).unwrap()
    };
    let mut session = rested(&gpu, &cornell(), 8, PIXELS);
    let changes: [fn(&mut Session); 3] = [
        |session| session.restart().unwrap(),
        |session| {
            let mut settings = session.settings().clone();
            settings.integral.depth = 2;
            session.apply(&settings).unwrap();
        },
        |session| session.set_paused(true),
    ];
    for change in changes {
        travel(&mut session, 3, orbit);
        session.set_moving(false).unwrap();
        assert!(!shows_mean(&mut session));
        change(&mut session);
        assert!(shows_mean(&mut session));
    }

    let mut session = rested(&gpu, &spheres(SIZE, 1000, 1), 8, PIXELS);
    travel(&mut session, 3, orbit);
    assert!(!session.is_draft() && shows_mean(&mut session));
}
