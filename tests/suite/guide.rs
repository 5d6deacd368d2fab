//! Finding the light: the light tree and the guide lower the noise, and change nothing else.

use crate::support::models::{lamp, overhead, scene, settings};
use crate::support::program::{Folder, run};
use crate::support::*;
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3};
use meanlight::internals::Session;
use meanlight::render::Pixels;
use meanlight::scene::{Camera, Description, Environment, Light, Material, builtin};
use meanlight::settings::{Spp, View};
use meanlight::{Renderer, Settings};

const UNGUIDED: [[&str; 3]; 1] = [["guide/guide.glsl", "if (trace.guide_address == uvec2(0)) return", "return"]];

/// A square with this half side that faces `normal`.
fn facing(normal: DVec3, centre: DVec3, half_side: f64) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(
        DVec3::splat(half_side),
        DQuat::from_rotation_arc(DVec3::Z, normal),
        centre,
    )
}

/// A cube from -1 to 1, whose wall at +X leaves this much of a gap at one end.
fn room(gap: f64) -> Description {
    let mut description = Description::default();
    for normal in [DVec3::X, DVec3::Y, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Y, DVec3::NEG_Z] {
        let shift = if normal == DVec3::NEG_X { gap * DVec3::Z } else { DVec3::ZERO };
        description.place(builtin::square(), Material::matte(Vec3::splat(0.5)), facing(normal, shift - normal, 1.0));
    }
    description
}

/// From under the top of the room, towards its bottom at -Z.
fn looking_down(description: Description, environment: Environment, side: u32, samples: u32) -> Settings {
    let mut settings = settings(scene(description, environment), [side, side], samples);
    settings.integral.camera = Camera::looking_at(DVec3::Z * 0.5, DVec3::NEG_Z, 60.0);
    settings.integral.depth = 4;
    settings
}

fn with_seed(settings: &Settings, seed: u32) -> Settings {
    let mut settings = settings.clone();
    settings.integral.seed = seed;
    settings
}

fn point(position: DVec3, candela: f32) -> Light {
    Light { position: Some(position), direction: Vec3::NEG_Z, intensity: Vec3::splat(candela), range: None, cone: None }
}

/// Evenly spread over the half of a sphere above the plane z = 0.
fn far_places() -> impl Iterator<Item = DVec3> {
    (0..1000).map(|index| {
        let (height, angle) = ((f64::from(index) + 0.5) / 1000.0, 2.399_963 * f64::from(index));
        300.0 * ((1.0 - height * height).sqrt() * glam::DVec2::from_angle(angle)).extend(height)
    })
}

/// The relative RMS error, from two seeds.
fn error(description: Description) -> f64 {
    let (gpu, settings) = (gpu(), looking_down(description, Environment::constant(0.0), 32, 256));
    let [a, b] = [1, 2].map(|seed| render(&gpu, &with_seed(&settings, seed)));
    rms_difference(&a, &b) / 2f64.sqrt() / mean(rgb(&a))
}

fn assert_at_most_twice(crowded: Description, alone: Description) {
    let [crowded, alone] = [crowded, alone].map(error);
    println!("{crowded} against {alone}");
    assert!(crowded < 2.0 * alone, "{crowded} against {alone}");
}

fn open_floor() -> Description {
    let mut description = Description::default();
    description.place(builtin::square(), Material::matte(Vec3::splat(0.5)), facing(DVec3::Z, DVec3::NEG_Z, 2.0));
    description.place(builtin::square(), Material::matte(Vec3::splat(0.5)), facing(DVec3::X, DVec3::NEG_X, 1.0));
    description
}

#[test]
fn a_near_point_light_is_found_among_a_thousand_far_ones() {
    let near = point(dvec3(0.2, 0.1, 0.7), 1.0);
    let crowd = far_places().map(|place| point(place, 1.0)).chain([near]).collect();
    assert_at_most_twice(
        Description { lights: crowd, ..open_floor() },
        Description { lights: vec![near], ..open_floor() },
    );
}

#[test]
fn a_near_lamp_is_found_among_a_thousand_far_ones() {
    let [mut crowded, mut alone] = [open_floor(), open_floor()];
    for description in [&mut crowded, &mut alone] {
        description.place(builtin::square(), lamp(100.0), overhead(0.7, 0.05));
    }
    let mesh = crowded.placements.last().unwrap().0;
    crowded.placements.extend(far_places().map(|place| (mesh, facing(-place.normalize(), place, 0.05))));
    assert_at_most_twice(crowded, alone);
}

#[test]
fn a_bright_lamp_outside_a_closed_room_does_not_starve_the_one_within() {
    let [mut crowded, mut alone] = [room(0.0), room(0.0)];
    for description in [&mut crowded, &mut alone] {
        description.place(builtin::square(), lamp(100.0), overhead(0.9, 0.05));
    }
    crowded.place(builtin::square(), lamp(1e5), overhead(4.0, 1.0));
    assert_at_most_twice(crowded, alone);
}

/// The means of a picture's four quarters.
fn quarters(picture: &Pixels<f32>) -> [f64; 4] {
    let side = picture.size[0] as usize;
    let quarter = |index: usize| 2 * (index / side * 2 / side) + index % side * 2 / side;
    let own = |wanted| picture.values.iter().enumerate().filter(move |(index, _)| quarter(*index) == wanted);
    [0, 1, 2, 3].map(|wanted| mean(own(wanted).map(|(_, pixel)| pixel[1].into())))
}

/// Holds the guided picture against the unguided one, and returns how many times lower its MSE is.
fn gain_without_bias(settings: &Settings) -> f64 {
    let gpu = gpu();
    let guided = [1, 2].map(|seed| render(&gpu, &with_seed(settings, seed)));
    let mut renderer = probe::patched(&gpu, &with_seed(settings, 3), &UNGUIDED);
    let first = renderer.read_linear().unwrap();
    renderer.apply(&with_seed(settings, 4)).unwrap();
    renderer.finish().unwrap();
    let unguided = [first, renderer.read_linear().unwrap()];

    let [guided_mse, unguided_mse] = [&guided, &unguided].map(|[a, b]| rms_difference(a, b).powi(2) / 2.0);
    let sigma = ((guided_mse + unguided_mse) / 2.0 / (guided[0].values.len() / 4) as f64).sqrt();
    let [guided, unguided] = [guided, unguided].map(|pair| pair.map(|picture| quarters(&picture)));
    for quarter in 0..4 {
        let [guided, unguided] = [guided, unguided].map(|[a, b]| a[quarter].midpoint(b[quarter]));
        println!("{guided} against {unguided}, sigma {sigma}, gain {}", unguided_mse / guided_mse);
        assert!(sigma < 0.01 * unguided, "too noisy to show a bias: {sigma} of {unguided}");
        assert!((guided - unguided).abs() < 5.0 * sigma, "{guided} against {unguided}, give or take {sigma}");
    }
    unguided_mse / guided_mse
}

#[test]
fn the_sky_is_found_through_a_gap() {
    assert!(gain_without_bias(&looking_down(room(0.4), Environment::constant(10.0), 128, 64)) > 1.5);
}

#[test]
fn every_kind_of_light_and_surface_comes_out_the_same_with_the_guide() {
    let mut description =
        Description { lights: vec![point(dvec3(0.5, 0.5, 0.0), 0.2), point(DVec3::Z * 3.0, 50.0)], ..room(0.5) };
    let plastic = Material { colour: Vec3::splat(0.6), metallic: 0.0, roughness: 0.4, ..Material::default() };
    // It mirrors nothing, or the point light's rare glint in it would decide which picture is noisier.
    let pane = Material { transmission: 1.0, roughness: 0.0, specular: 0.0, ..plastic.clone() };
    description.place(builtin::square(), plastic, facing(dvec3(0.6, 0.0, 0.8), dvec3(-0.4, 0.3, -0.7), 0.3));
    description.place(builtin::square(), pane, facing(DVec3::X, dvec3(0.95, 0.0, -0.6), 0.4));
    // Lamps that shine at the top, so that most of their light is indirect. Some are hidden outside.
    description.place(builtin::square(), lamp(20.0), facing(DVec3::Z, dvec3(0.6, -0.6, 0.7), 0.15));
    let mesh = description.placements.last().unwrap().0;
    let places = [dvec3(-0.7, 0.7, 0.6), dvec3(-3.0, 0.0, 0.0), dvec3(0.0, -3.0, 1.0)];
    description.placements.extend(places.map(|place| (mesh, facing(-place.normalize(), place, 0.1))));
    assert!(gain_without_bias(&looking_down(description, Environment::sky(), 64, 96)) > 1.0);
}

/// It learns before its samples 4 and 32.
fn twice_taught() -> Settings {
    let mut description = room(0.3);
    description.place(builtin::square(), lamp(20.0), facing(DVec3::Z, dvec3(0.6, -0.6, 0.7), 0.15));
    let mut settings = looking_down(description, Environment::constant(10.0), 128, 36);
    (settings.schedule.spp, settings.integral.depth) = (Spp::Fixed(1), 3);
    settings
}

#[test]
fn a_guided_mean_is_the_same_however_it_is_split_or_resumed() {
    let (gpu, mut settings) = (gpu(), twice_taught());
    let whole = finished(&gpu, &settings).read_mean().unwrap();

    (settings.schedule.spp, settings.schedule.frames) = (Spp::Fixed(3), 12);
    let mut split = Renderer::new(&gpu, settings.clone()).unwrap();
    split.fix_submit_size(3000);
    split.finish().unwrap();
    assert!(split.read_mean().unwrap().values == whole.values);

    let mut resumed = Renderer::new(&gpu, settings.clone()).unwrap();
    settings.schedule.frames = 2;
    resumed.resume(&finished(&gpu, &settings).read_mean().unwrap(), None, 6, 0).unwrap();
    resumed.finish().unwrap();
    assert!(resumed.read_mean().unwrap().values == whole.values);
}

#[test]
fn the_scrubber_shows_a_guided_past_as_it_was() {
    let (gpu, mut settings) = (gpu(), twice_taught());
    let mut session = Session::new(Renderer::new(&gpu, settings.clone()).unwrap()).unwrap();
    finish(&mut session);
    session.free_caches().unwrap();
    for samples in [33, 6] {
        let index = session.past_frames().iter().position(|frame| frame.samples == samples).unwrap();
        session.show_past(Some(index)).unwrap();
        settings.schedule.frames = samples;
        assert!(session.read(Renderer::read_linear).unwrap().values == render(&gpu, &settings).values);
    }
}

#[test]
fn a_new_view_gets_its_first_samples_before_any_learning() {
    let (gpu, mut settings) = (gpu(), twice_taught());
    settings.schedule.spp = Spp::Auto;
    let mut renderer = Renderer::new(&gpu, settings).unwrap();
    renderer.fix_submit_size(6 * 128 * 128);
    let mut session = Session::new(renderer).unwrap();
    session.set_moving(true).unwrap();
    for _ in 0..3 {
        session.restart().unwrap();
        session.advance().unwrap();
        assert_eq!(session.renderer().progress().samples, 4);
    }
}

#[test]
fn the_guides_memory_is_taken_before_the_first_sample() {
    let [before_learning, after] = [4, 5].map(|frames| {
        let folder = Folder::new();
        let render = format!("render cornell --size 128x128 --depth 2 --frames {frames} --spp 1 -o a.png");
        run(folder.faulty(&render).env("CALL_LOG", "calls")).exits(0);
        String::from_utf8(folder.read("calls")).unwrap()
    });
    let further = |call| after.matches(call).count() - before_learning.matches(call).count();
    assert!(further("vkCmdDispatch") > 8 && further("vkCreateBuffer") == 0);
}

#[test]
fn the_guides_view_is_grey_until_it_has_learned_and_then_shows_the_sky() {
    let (gpu, mut settings) = (gpu(), twice_taught());
    settings.look.view = View::Guide;
    let learned = render(&gpu, &settings);
    assert!(mean(learned.values.iter().map(|pixel| pixel[2].into())) > 0.6);
    settings.schedule.frames = 1;
    assert!(rgb(&render(&gpu, &settings)).iter().all(|&value| value == 0.5));
}

#[test]
fn the_guide_stands_aside_in_the_open_but_not_where_a_room_is_in_view() {
    let stands_aside = |description| {
        // Large enough to be judged before its fifth sample.
        let mut settings = looking_down(description, Environment::constant(1.0), 768, 5);
        (settings.look.view, settings.integral.depth) = (View::Guide, 3);
        rgb(&render(&gpu(), &settings)).iter().all(|&value| value == 0.5)
    };
    assert!(stands_aside(open_floor()) && !stands_aside(room(0.4)));

    // The camera looks into this hut through a slit in its roof.
    let mut yard = open_floor();
    let wall = yard.placements[0].0;
    let hut = DAffine3::from_translation(DVec3::NEG_Z * 0.7) * DAffine3::from_scale(DVec3::splat(0.3));
    for normal in [DVec3::X, DVec3::Y, DVec3::NEG_X, DVec3::NEG_Y, DVec3::NEG_Z] {
        let shift = if normal == DVec3::NEG_Z { 0.12 * DVec3::X } else { DVec3::ZERO };
        yard.placements.push((wall, hut * facing(normal, shift - normal, 1.0)));
    }
    assert!(!stands_aside(yard));
}
