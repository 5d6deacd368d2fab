//! The studio, the floor's shadow, backdrops and alpha, and what a model gets with no flags.

use crate::support::gltf::Gltf;
use crate::support::program::Folder;
use crate::support::*;
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3, vec3};
use meanlight::render::Pixels;
use meanlight::scene::{Camera, Description, Environment, Light, Material, Staging, builtin};
use meanlight::settings::{Backdrop, Tonemap};
use meanlight::{Scene, Settings};
use serde_json::json;

fn ball(material: Material) -> Description {
    let mut description = Description::default();
    description.place(builtin::sphere(16), material, DAffine3::from_translation(DVec3::Y));
    description
}

fn glass(colour: Vec3) -> Material {
    Material { colour, metallic: 0.0, roughness: 0.0, transmission: 1.0, ..Material::default() }
}

fn stage(settings: &mut Settings, floor: bool, backdrop: Option<Backdrop>) {
    let Scene::Model(scene) = &mut settings.integral.scene else { panic!() };
    scene.staging = Staging { floor, ..scene.staging };
    settings.set_backdrop(backdrop);
}

fn point_light(position: DVec3, intensity: Vec3) -> Light {
    Light { position: Some(position), direction: Vec3::NEG_Y, intensity, range: None, cone: None }
}

/// The mean colour of the model itself, before a backdrop.
fn models_colour(gpu: &CheckedGpu, settings: &Settings) -> Vec3 {
    let mut renderer = finished(gpu, settings);
    let covered: f32 = renderer.read_coverage().unwrap().unwrap().values.iter().map(|pixel| pixel[0]).sum();
    renderer.read_mean().unwrap().values.iter().map(|pixel| Vec3::from_slice(pixel)).sum::<Vec3>() / covered
}

#[test]
fn in_the_studio_a_base_colour_comes_out_as_itself() {
    let (gpu, colour) = (gpu(), vec3(0.6, 0.3, 0.1));
    let mut settings =
        models::settings(models::scene(ball(Material::matte(colour)), Environment::studio()), [32, 32], 32);
    stage(&mut settings, false, Some(Backdrop::Transparent));
    let ratio = models_colour(&gpu, &settings) / colour;
    assert!((ratio - 1.0).abs().max_element() < 0.03 && ratio.max_element() - ratio.min_element() < 1e-3, "{ratio}");
}

/// From straight above, around a ball on the floor: one minus the alpha, and a real white floor with the ball over
/// the same without it. Both are averaged in blocks, which leave the ball out.
fn shadows(albedo: f32, environment: fn() -> Environment, lights: &[Light], reach: f64) -> Vec<[f64; 2]> {
    const SIDE: usize = 32;
    let gpu = gpu();
    let from_above = |description: Description, is_caught| {
        let description = Description { lights: lights.to_vec(), ..description };
        let mut settings = models::settings(models::scene(description, environment()), [SIDE as u32; 2], 256);
        settings.integral.camera =
            Camera { orthographic: Some(2.0 * reach), ..Camera::looking_at(DVec3::Y * 9.0, DVec3::ZERO, 40.0) };
        stage(&mut settings, is_caught, is_caught.then_some(Backdrop::Transparent));
        render(&gpu, &settings)
    };
    let on_real_floor = |mut description: Description| {
        let level = DQuat::from_rotation_arc(DVec3::Z, DVec3::Y);
        let map = DAffine3::from_scale_rotation_translation(DVec3::splat(300.0), level, DVec3::Y * -1e-4);
        description.place(builtin::square(), Material::matte(Vec3::ONE), map);
        from_above(description, false)
    };
    let model = || ball(Material::matte(Vec3::splat(albedo)));
    let (caught, real, bare) =
        (from_above(model(), true), on_real_floor(model()), on_real_floor(Description::default()));
    let block = |index: usize| {
        let pixels = (0..16).map(move |within| (index / 8 * 4 + within / 4) * SIDE + index % 8 * 4 + within % 4);
        let grey = |picture: &Pixels<f32>, at: usize| mean(picture.values[at][..3].iter().map(|&value| value.into()));
        let shaded = pixels.clone().map(|at| (1.0 - f64::from(caught.values[at][3])) * grey(&bare, at));
        let unshaded = mean(pixels.clone().map(|at| grey(&bare, at)));
        [mean(shaded) / unshaded, mean(pixels.map(|at| grey(&real, at))) / unshaded]
    };
    let is_beside_ball =
        |index: &usize| [index % 8, index / 8].iter().any(|&at| (at as f64 - 3.5).abs() - 0.5 >= 4.0 / reach);
    (0..64).filter(is_beside_ball).map(block).collect()
}

#[test]
fn the_shadow_is_that_on_a_real_floor() {
    let lamp = [point_light(dvec3(3.0, 5.0, 1.0), Vec3::splat(60.0))];
    for (name, darkest, blocks) in [
        ("even light, with the ball's own bounce", 0.97, shadows(0.8, || Environment::constant(1.0), &[], 4.0)),
        ("a sun", 0.7, shadows(0.0, Environment::sky, &[], 4.0)),
        ("the studio", 0.8, shadows(0.0, Environment::studio, &[], 4.0)),
        ("a point light", 0.3, shadows(0.0, || Environment::constant(0.0), &lamp, 4.0)),
        ("both", 0.7, shadows(0.0, || Environment::constant(0.5), &lamp, 4.0)),
        ("where it fades out", 0.995, shadows(0.0, || Environment::constant(1.0), &[], 12.0)),
    ] {
        assert!(blocks.iter().all(|[caught, real]| (caught - real).abs() < 0.015), "{name}: {blocks:.3?}");
        assert!(blocks.iter().any(|&[_, real]| real < darkest), "{name} casts no shadow: {blocks:.3?}");
    }
}

/// A red ball, a glass one and a tinted pane.
fn still_life(environment: Environment) -> Settings {
    let mut description = ball(Material::matte(vec3(0.7, 0.1, 0.1)));
    let solid = Material { absorption: Some(Vec3::ZERO), ..glass(Vec3::ONE) };
    description.place(builtin::sphere(16), solid, DAffine3::from_translation(dvec3(2.2, 1.0, 0.0)));
    description.place(builtin::square(), glass(vec3(0.5, 0.9, 0.7)), DAffine3::from_translation(dvec3(-2.2, 1.0, 0.0)));
    models::settings(models::scene(description, environment), [48, 32], 16)
}

#[test]
fn alpha_composites_to_the_picture_with_that_background() {
    let (gpu, mut settings) = (gpu(), still_life(Environment::constant(1.0)));
    for floor in [false, true] {
        let mut before = |backdrop| {
            stage(&mut settings, floor, backdrop);
            render(&gpu, &settings)
        };
        let transparent = before(Some(Backdrop::Transparent));
        let over = |colour: Vec3| Pixels {
            values: transparent
                .values
                .iter()
                .map(|pixel| (Vec3::from_slice(pixel) + (1.0 - pixel[3]) * colour).extend(1.0).into())
                .collect(),
            ..transparent.clone()
        };
        let blue = Backdrop::Colour([20, 90, 200]);
        assert!(largest_difference(&over(blue.linear()), &before(Some(blue))) < 1e-6);
        // They differ only where a pixel's samples have so far found more than the whole backdrop.
        let (over_white, in_environment) = (over(Vec3::ONE), before(None));
        let is_equal = |(a, b): &(f64, f64)| (a - b).abs() < 1e-4;
        let (equal, unequal): (Vec<_>, Vec<_>) =
            rgb(&over_white).into_iter().zip(rgb(&in_environment)).partition(is_equal);
        assert!(
            equal.len() > 5 * unequal.len() && unequal.iter().all(|(composited, whole)| composited < whole),
            "{floor}"
        );
        assert_close(mean(rgb(&over_white)), mean(rgb(&in_environment)), 0.003);
        let see_through = transparent.values.iter().filter(|pixel| (0.03..0.7).contains(&pixel[3]) && pixel[1] > 0.02);
        assert!(see_through.count() > 100, "the glass is not seen through");
    }
}

#[test]
fn a_colour_is_exact_whatever_the_tone_map_and_the_exposure() {
    let (gpu, mut settings) = (gpu(), still_life(Environment::studio()));
    stage(&mut settings, true, Some(Backdrop::Transparent));
    let mut renderer = finished(&gpu, &settings);
    assert_eq!(renderer.read_srgb().unwrap().values[0], [0; 4]);
    for (index, level) in (0..=255).enumerate() {
        let colour = [level, 255 - level, level / 3];
        settings.look.tonemap = [Tonemap::None, Tonemap::Neutral, Tonemap::Agx][index % 3];
        (settings.look.backdrop, settings.look.exposure) = (Backdrop::Colour(colour), index as f32 % 5.0 - 2.0);
        assert!(!renderer.apply(&settings).unwrap());
        assert!(renderer.read_srgb().unwrap().values[..48].iter().all(|pixel| pixel[..3] == colour && pixel[3] == 255));
    }
}

#[test]
fn a_png_has_straight_alpha_and_no_fringe() {
    let folder = Folder::new();
    let mut model = Gltf::square();
    model.json["materials"] = json!([{"pbrMetallicRoughness": {"baseColorFactor": [1, 0.5, 0.05, 1]}, "extensions": {"KHR_materials_unlit": {}}}]);
    folder.write("card.gltf", model.text());
    // A tall picture has its coverage beside the mean, and a wide one below.
    for size in ["40x30", "30x40"] {
        let flags =
            format!("render card.gltf --size {size} --frames 32 --no-floor --background transparent --validate");
        folder.run(&format!("{flags} -o a.png")).exits_clean();
        folder.run(&format!("{flags} -o a.exr")).exits_clean();
        let (png, exr) = (image::open(folder.path("a.png")).unwrap().into_rgba8(), folder.exr("a.exr"));
        let inside = png.pixels().find(|pixel| pixel[3] == 255).unwrap();
        for (straight, &[red, green, _, alpha]) in png.pixels().zip(&exr.values) {
            assert!(
                (f32::from(straight[3]) - 255.0 * alpha).abs() <= 0.51
                    && (red - alpha).abs() + (green - 0.5 * alpha).abs() < 1e-5
            );
            assert!(straight[3] == 0 || (0..3).all(|channel| straight[channel].abs_diff(inside[channel]) <= 1));
        }
        assert!(png.pixels().filter(|pixel| (1..255).contains(&pixel[3])).count() > 40);
    }
    assert!(folder.read("a.png").windows(4).any(|bytes| bytes == b"sRGB"));
    folder.run("render card.gltf --background transparent -o a.jpg").exits(2).says("no alpha");
    folder.run("render card.gltf --background fff -o a.png").exits(2).says("six hexadecimal digits");
    folder.run("render card.gltf --size 64x48 --frames 4 --background '#2060C0' -o a.jpg").exits(0);
    assert!(
        folder.png("a.jpg")[(0, 0)]
            .0
            .into_iter()
            .zip([0x20, 0x60, 0xC0])
            .all(|(got, wanted)| got.abs_diff(wanted) <= 2)
    );
}

#[test]
fn a_model_is_staged_unless_it_is_built_in_or_has_a_camera_and_light_or_an_environment_is_given() {
    let staging = |has_camera: bool, has_light: bool, environment: Option<Environment>| {
        let mut description = ball(Material::matte(Vec3::splat(0.4)));
        description.cameras.extend(builtin::cornell().cameras.into_iter().filter(|_| has_camera));
        description.lights.extend(has_light.then(|| point_light(DVec3::Y * 5.0, Vec3::ONE)));
        let scene = Scene::from_description(description, environment.map(Into::into)).unwrap();
        (
            scene.as_model().unwrap().environment.provenance().to_string(),
            scene.staging().floor,
            scene.staging().has_backdrop,
        )
    };
    for (has_camera, has_light) in [(false, false), (true, false), (false, true)] {
        assert_eq!(staging(has_camera, has_light, None), ("studio".into(), true, true));
    }
    assert_eq!(staging(true, true, None), ("0".into(), false, false));
    assert_eq!(staging(false, false, Some(Environment::studio())), ("studio".into(), false, false));
    for name in ["cornell", "materials"] {
        assert_eq!(Scene::open(name).unwrap().staging(), Staging::default());
    }
    let backdrop = |albedo| {
        Settings::new(Scene::from_description(ball(Material::matte(Vec3::splat(albedo))), None).unwrap(), [8, 8])
            .backdrop()
    };
    assert_eq!([0.4, 0.9].map(backdrop), [0xF4, 0xCC].map(|level| Some(Backdrop::Colour([level; 3]))));
}

#[test]
fn a_models_own_light_shows_beside_the_studio_in_any_units() {
    let gpu = gpu();
    let grey_ball = || ball(Material::matte(Vec3::splat(0.5)));
    let lit = |candela: f32| Description {
        lights: vec![point_light(dvec3(2.0, 3.0, 4.0), Vec3::X * candela)],
        ..grey_ball()
    };
    let mut beside_an_emitter = grey_ball();
    let lamp = Material { emission: Vec3::X, emission_strength: 1e5, ..Material::matte(Vec3::splat(0.5)) };
    let behind_the_camera =
        DAffine3::from_scale_rotation_translation(DVec3::splat(0.3), DQuat::IDENTITY, dvec3(0.0, 3.0, 6.0));
    beside_an_emitter.place(builtin::cube(), lamp, behind_the_camera);
    for description in [lit(1e-3), lit(50.0), lit(1e6), beside_an_emitter] {
        let mut settings = models::settings(Scene::from_description(description, None).unwrap(), [24, 24], 32);
        settings.integral.camera = Camera::looking_at(dvec3(1.0, 2.0, 4.0), DVec3::Y, 32.0);
        let colour = models_colour(&gpu, &settings);
        assert!((0.3..0.5).contains(&colour.y) && (0.08..0.4).contains(&(colour.x - colour.y)), "{colour}");
        assert_eq!(meanlight::render::readable_exposure(&mut finished(&gpu, &settings)).unwrap(), 0.0);
    }
}

#[test]
fn orbit_frames_the_whole_model_from_that_side_and_the_floor_has_no_part_in_it() {
    let folder = Folder::new();
    let mut model = Gltf::square();
    model.json["materials"][0]["doubleSided"] = json!(true);
    model.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1.2, "znear": 0.1}}]);
    model.json["nodes"] = json!([{"mesh": 0}, {"camera": 0, "translation": [50, 0, 1]}]);
    model.json["scenes"][0]["nodes"] = json!([0, 1]);
    folder.write("card.gltf", model.text());
    let seen = |flags: &str| {
        folder.run(&format!("render card.gltf --size 60x60 --frames 1 --passes depth {flags} -o a.exr")).exits(0);
        let depth = folder.channel("a.exr", "Z");
        let picture = meanlight::internals::Saved::read(&folder.path("a.exr")).unwrap().header.recipe.picture;
        let rows: Vec<_> = (0..60).filter(|row| depth[60 * row..][..60].iter().any(|&z| z < 1e9)).collect();
        ((DVec3::from(picture.eye) - DVec3::from(picture.target)).normalize(), rows[0], rows[rows.len() - 1], depth)
    };
    for (flags, direction) in
        [("--orbit 0,0", DVec3::Z), ("--orbit -120,0 --fov 10", dvec3(-0.75f64.sqrt(), 0.0, -0.5))]
    {
        let (side, top, bottom, depth) = seen(flags);
        assert!(
            side.abs_diff_eq(direction, 1e-9) && (3..6).contains(&top) && (54..57).contains(&bottom),
            "{side} {top} {bottom}"
        );
        assert!(depth == seen(&format!("{flags} --no-floor")).3);
    }
    folder.run("render card.gltf --orbit 0,91 -o a.png").exits(2).says("-90 to 90");
    folder.run("render --floor -o a.png").exits(2).says("--floor is for models");
}

#[test]
fn the_clamp_darkens_what_has_bounced_and_spares_what_is_seen() {
    let (gpu, mut settings) = (gpu(), models::settings(Scene::open("cornell").unwrap(), [48, 48], 16));
    let free = rgb(&render(&gpu, &settings));
    settings.integral.clamp = Some(0.3);
    let clamped = rgb(&render(&gpu, &settings));
    assert!(clamped.iter().zip(&free).all(|(clamped, free)| *clamped <= free + 1e-5));
    assert!(clamped.iter().any(|&value| value >= 28.0) && mean(clamped.clone()) < 0.9 * mean(free));
    assert!(clamped[3 * 48 * 12..].iter().all(|&value| value <= 0.30001));
    settings.integral.clamp = Some(1e9);
    assert_close(
        mean(rgb(&render(&gpu, &settings))),
        mean(rgb(&{
            settings.integral.clamp = None;
            render(&gpu, &settings)
        })),
        1e-5,
    );
}

#[test]
fn a_staged_render_resumes_bit_for_bit_and_is_written_out_whole_without_its_model() {
    let folder = Folder::new();
    folder.write("card.gltf", Gltf::square().text());
    for flags in
        ["--background transparent --passes albedo,normal,depth --clamp 3", "--env sky --floor --passes normal", ""]
    {
        let render = |frames, name| {
            folder
                .run(&format!("render card.gltf --size 24x30 --orbit 50,30 {flags} --frames {frames} -o {name}"))
                .exits(0)
        };
        render(9, "part.exr");
        render(40, "whole.exr");
        folder.run("render --resume part.exr --frames 40 --validate -o resumed.exr").exits_clean();
        assert!(folder.channels("resumed.exr") == folder.channels("whole.exr"), "{flags}");
        assert!(folder.exr("whole.exr").values.as_flattened().iter().all(|&value| value >= 0.0));

        folder.run("render --resume part.exr --frames 40 -o whole.png").exits(0);
        std::fs::rename(folder.path("card.gltf"), folder.path("gone")).unwrap();
        folder.run("render --resume whole.exr -o copy.exr").exits(0);
        folder.run("render --resume whole.exr -o copy.png").exits(0);
        assert!(folder.channels("copy.exr") == folder.channels("whole.exr"), "{flags}");
        assert!(folder.read("copy.png") == folder.read("whole.png"), "{flags}");
        std::fs::rename(folder.path("gone"), folder.path("card.gltf")).unwrap();
    }
    folder.run("render --resume whole.exr --background 102030 -o other.png").exits(0);
    assert_eq!(folder.png("other.png")[(0, 0)].0, [0x10, 0x20, 0x30]);
    folder.run("render --resume whole.exr --background env -o other.png").exits(1).says("--background was a colour");
    folder.run("render --resume whole.exr --no-floor -o other.png").exits(1).says("--floor was given");
}
