//! Lamps, punctual lights and environments, against formulas and against bouncing alone.

use crate::bsdf::{assert_follows_density, sampler_probe};
use crate::support::gltf::{encoded, fixture};
use crate::support::models::{face_on, lamp, overhead, scene, settings, squares};
use crate::support::program::Folder;
use crate::support::*;
use glam::{DAffine3, DVec3, Vec3, dvec3};
use meanlight::scene::{Camera, Description, Environment, Light, Material, builtin};
use meanlight::{Renderer, Scene, Settings};
use std::f64::consts::PI;

fn white_floor() -> Description {
    squares([Material::matte(Vec3::ONE)])
}

/// The middle of the floor, seen from just above it.
fn floor_settings(description: Description, environment: Environment, samples: u32) -> Settings {
    face_on(settings(scene(description, environment), [8, 8], samples), 0.1, 1e-3)
}

fn floor_radiance(description: Description, environment: Environment, samples: u32) -> f64 {
    mean(rgb(&render(&gpu(), &floor_settings(description, environment, samples))))
}

fn point(position: DVec3, candela: f32) -> Light {
    Light { position: Some(position), direction: Vec3::NEG_Z, intensity: Vec3::splat(candela), range: None, cone: None }
}

#[test]
fn punctual_lights_follow_their_formulas() {
    let spot = |x: f64| Light { cone: Some([0.3, 0.9]), ..point(dvec3(x, 0.0, 1.0), 1.0) };
    let in_penumbra = ((0.5f64.sqrt() - 0.9f64.cos()) / (0.3f64.cos() - 0.9f64.cos())).powi(2) * 0.5f64.sqrt() / 2.0;
    let cases = [
        (vec![point(DVec3::Z, 1.0)], 1.0),
        (vec![point(dvec3(3.0, 0.0, 4.0), 50.0)], 50.0 * 0.8 / 25.0),
        (vec![Light { range: Some(2.0), ..point(DVec3::Z, 1.0) }], 15.0 / 16.0),
        (vec![Light { position: None, direction: Vec3::new(0.6, 0.0, -0.8), ..point(DVec3::Z, 3.0) }], 3.0 * 0.8),
        (vec![spot(0.0), spot(5.0), point(DVec3::NEG_Z, 9.0)], 1.0),
        (vec![spot(1.0)], in_penumbra),
        ((1..=20).map(|height| point(DVec3::Z * f64::from(height), (height * height) as f32)).collect(), 20.0),
    ];
    for (lights, irradiance) in cases {
        assert_close(
            floor_radiance(Description { lights, ..white_floor() }, Environment::constant(0.0), 2),
            irradiance / PI,
            1e-3,
        );
    }
}

#[test]
fn a_lamp_shines_from_its_front_unless_it_is_double_sided_and_mirrors_keep_the_front() {
    // The form factor of a square lamp of half side 1 at height 1.
    let lit = 4.0 * 0.5f64.sqrt() * 0.5f64.sqrt().atan() / PI;
    let (mirror, away) = (DAffine3::from_scale(dvec3(-1.0, 1.0, 1.0)), DAffine3::from_translation(DVec3::Z));
    let cases = [
        (overhead(1.0, 1.0), false, lit),
        (mirror * overhead(1.0, 1.0), false, lit),
        (away, false, 0.0),
        (mirror * away, false, 0.0),
        (away, true, lit),
    ];
    for ((map, double_sided, expected), instanced) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let mut description = white_floor();
        description.place(builtin::square(), Material { double_sided, ..lamp(1.0) }, map);
        description.placements.extend(instanced.then_some((1, DAffine3::from_translation(DVec3::NEG_Z * 9.0))));
        assert_close(floor_radiance(description, Environment::constant(0.0), 128), expected, 0.015);
    }
}

#[test]
fn a_vast_floor_is_lit_at_a_slant_as_a_small_one_is() {
    let [small, vast] = [3.0, 3000.0].map(|half_side| {
        let mut description = Description::default();
        description.place(builtin::square(), Material::matte(Vec3::ONE), DAffine3::from_scale(DVec3::splat(half_side)));
        description.place(
            builtin::square(),
            lamp(100.0),
            DAffine3::from_translation(DVec3::X * 4.0) * overhead(2.0, 0.2),
        );
        floor_radiance(description, Environment::constant(0.0), 16)
    });
    assert_close(small, 100.0 * 0.16 * 4.0 / (20.0 * 20.0) / PI, 0.02);
    assert_close(vast, small, 1e-3);
}

#[test]
fn light_passes_thin_smooth_glass() {
    let mut description = Description { lights: vec![point(DVec3::Z * 2.0, 4.0)], ..white_floor() };
    let pane =
        Material { colour: Vec3::splat(0.5), metallic: 0.0, roughness: 0.0, transmission: 1.0, ..Material::default() };
    description.place(builtin::square(), pane.clone(), overhead(0.5, 0.01));
    description.place(builtin::square(), pane, overhead(1.0, 0.01));
    assert_close(floor_radiance(description, Environment::constant(0.0), 2), (0.5f64 * 0.96).powi(2) / PI, 2e-3);
}

fn map(size @ [width, height]: [usize; 2], radiance: impl Fn(usize, usize) -> f32) -> Environment {
    let pixels = (0..width * height).map(|index| Vec3::splat(radiance(index % width, index / width)));
    Environment::from_pixels(size, pixels.collect()).unwrap()
}

#[test]
fn a_single_texel_of_sun_gives_its_irradiance_and_odd_maps_stay_finite() {
    // Three quarters of the way across is +Z, which the floor faces.
    let (around, down) = (2.0 * PI * (90.5 / 128.0 - 0.5), PI * 20.5 / 64.0);
    let irradiance = 1e6 * (2.0 * PI / 128.0) * (PI / 64.0) * down.sin() * (down.sin() * around.sin());
    let sun = |x, y| if (x, y) == (90, 20) { 1e6 } else { 0.0 };
    assert_close(floor_radiance(white_floor(), map([128, 64], sun), 64), irradiance / PI, 0.01);
    assert_eq!(floor_radiance(white_floor(), map([16, 8], |_, _| 0.0), 2), 0.0);
    assert_close(
        floor_radiance(white_floor(), map([16, 8], |x, _| if x == 12 { f32::INFINITY } else { 2.0 }), 2),
        2.0,
        1e-5,
    );
    assert_eq!(floor_radiance(white_floor(), map([16, 8], |x, _| [f32::NAN, -1.0][x % 2]), 2), 0.0);
}

#[test]
fn the_middle_of_the_map_is_at_plus_x_and_rotation_turns_it_counter_clockwise() {
    let gpu = gpu();
    let mut settings = settings(scene(Description::default(), map([64, 32], |x, y| (x + 100 * y) as f32)), [1, 1], 1);
    *settings.integral.scene.sky_strength_mut() = 2.0;
    let cases = [
        (DVec3::X, 0.0, 31.5, 15.5),
        (DVec3::Z, 0.0, 47.5, 15.5),
        (dvec3(1.0, 1.0, 0.0), 0.0, 31.5, 7.5),
        (DVec3::NEG_Z, 90.0, 31.5, 15.5),
    ];
    for (direction, rotation, x, y) in cases {
        settings.integral.camera = Camera::looking_at(DVec3::ZERO, direction, 40.0);
        let Scene::Model(scene) = &mut settings.integral.scene else { unreachable!() };
        scene.environment_rotation = rotation;
        assert_close(mean(rgb(&render(&gpu, &settings))), 2.0 * (x + 100.0 * y), 2e-4);
    }
}

#[test]
fn environment_files_open_whatever_their_form() {
    let folder = Folder::new();
    let grey = image::Rgb32FImage::from_pixel(8, 4, image::Rgb([0.5; 3]));
    let hdr = encoded(grey, image::ImageFormat::Hdr);
    let channels = exr::prelude::SpecificChannels::build().with_channel("Y").with_pixel_fn(|_| (0.5f32,));
    exr::prelude::WritableImage::write(&exr::prelude::Image::from_channels((8, 4), channels))
        .to_file(folder.path("grey.exr"))
        .unwrap();
    let files = [
        folder.write("plain.HDR", &hdr),
        folder.write("rgbe.hdr", [b"#?RGBE", &hdr[b"#?RADIANCE".len()..]].concat()),
        folder.write("misnamed.exr", &hdr),
        folder.write("png.hdr", crate::support::gltf::png(2, &[[188; 4]; 2])),
        folder.path("grey.exr"),
        fixture("dwaa.exr"),
    ];
    for file in files {
        assert_close(Environment::open(&file).unwrap().map().unwrap().texels[1][1].into(), 0.5, 0.01);
    }
    assert_eq!(map([16_384, 2], |_, _| 1.0).map().unwrap().size, [8192, 1]);
    folder.write("cut.hdr", &hdr[..hdr.len() - 9]);
    folder.write("huge.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 60000 +X 60000\n");
    for (name, reason) in [("cut.hdr", "cut.hdr"), ("huge.hdr", "limit"), ("missing.hdr", "missing.hdr")] {
        folder.run(&format!("render cornell -o a.png --env {name}")).exits(1).says(reason);
    }
}

#[test]
fn environment_and_lamps_draw_directions_with_the_densities_that_they_state() {
    let gpu = gpu();
    let blotchy = map([16, 8], |x, y| ((x * 7 + y * 3) % 5).pow(2) as f32);
    let draw = "direction = sample_peaks(random2()).direction;";
    assert_follows_density(
        &mut sampler_probe(&gpu, scene(white_floor(), blotchy), "", draw, "density = environment(direction).w;"),
        0,
        "environment",
    );

    let mut description = Description::default();
    description.place(builtin::square(), lamp(1.0), DAffine3::from_rotation_x(1.1) * overhead(1.0, 0.8));
    description.place(builtin::square(), lamp(3.0), DAffine3::from_rotation_y(2.0) * overhead(2.0, 1.0));
    let scene = scene(description, Environment::constant(0.0));
    let set_up =
        format!("vec3 from = vec3({:?}, {:?}, {:?});", -scene.origin().x, -scene.origin().y, -scene.origin().z);
    let weigh = "Hit hit = intersect(Ray(from, direction), FAR, NO_TRIANGLE, Query(FOR_BOUNCE, 0, 0)); density = 0.0;
        if (hit.triangle != NONE) { Surface at = surface_at(hit, Ray(from, direction)); uint cluster;
            density = favour_of(at.triangle, NOWHERE, from, cluster) * lamp_density(at.material, hit.t, dot(direction, at.normal)); }";
    let draw = "Surface receiver; receiver.position = from;
        direction = choose_light(LIGHT_LAMPS, 1.0, NOWHERE, receiver, random2()).light.direction;";
    assert_follows_density(&mut sampler_probe(&gpu, scene, &set_up, draw, weigh), 0, "lamps");
}

#[test]
fn aiming_at_lights_agrees_with_bouncing_alone() {
    let plastic = Material { colour: Vec3::splat(0.6), metallic: 0.0, roughness: 0.4, ..Material::default() };
    let materials = [
        Material::matte(Vec3::splat(0.6)),
        Material { metallic: 1.0, ..plastic.clone() },
        Material {
            clearcoat: 1.0,
            clearcoat_roughness: 0.2,
            sheen: Vec3::splat(0.5),
            sheen_roughness: 0.5,
            ..plastic.clone()
        },
        Material { transmission: 1.0, ..plastic.clone() },
        Material { transmission: 1.0, absorption: Some(Vec3::splat(0.2)), ..plastic.clone() },
    ];
    let mut description = squares(materials);
    let shifted = |x: f64| DAffine3::from_translation(DVec3::X * x);
    description.place(builtin::square(), lamp(2.0), shifted(0.0) * overhead(2.0, 1.5));
    description.place(builtin::square(), lamp(1.0), shifted(7.0) * overhead(2.5, 1.5));
    description.place(builtin::square(), lamp(2.0), DAffine3::from_translation(dvec3(7.0, 0.0, -1.0)));
    description.place(
        builtin::square(),
        Material { transmission: 1.0, roughness: 0.0, ..plastic },
        shifted(2.0) * overhead(1.0, 3.0),
    );
    let mut settings =
        face_on(settings(scene(description, map([16, 8], |x, y| ((x + y) % 4) as f32 / 4.0)), [40, 8], 160), 0.5, 2.0);
    settings.integral.camera.fly(DVec3::X * 4.0);
    settings.integral.depth = 3;

    let gpu = gpu();
    let edits = [
        [
            "model/path.glsl",
            "direct_light(surface, bsdf, place, path.throughput, path_is(SCATTERED), without_model);",
            "vec3(0);",
        ],
        ["model/path.glsl", "path.density = density;", ""],
    ];
    let (both, bouncing) = (render(&gpu, &settings), probe::patched(&gpu, &settings, &edits).read_mean().unwrap());
    for square in 0..5 {
        let [both, bouncing] = [&both, &bouncing].map(|picture| {
            mean(picture.values.chunks(8).skip(square).step_by(5).flatten().map(|pixel| pixel[0].into()))
        });
        assert_close(both, bouncing, 0.03);
    }
}

#[test]
fn physical_lights_get_a_readable_exposure_and_ordinary_ones_keep_theirs() {
    let gpu = gpu();
    for (candela, adjusted) in [(10_000.0, true), (1.0, false), (0.002, true)] {
        let description =
            Description { lights: vec![Light { cone: Some([0.2, 0.6]), ..point(DVec3::Z, candela) }], ..white_floor() };
        let mut renderer =
            Renderer::new(&gpu, face_on(settings(scene(description, Environment::constant(0.0)), [9, 9], 2), 0.5, 2.0))
                .unwrap();
        let mut exposed = renderer.settings().clone();
        exposed.look.exposure = meanlight::render::readable_exposure(&mut renderer).unwrap();
        renderer.apply(&exposed).unwrap();
        renderer.finish().unwrap();
        assert_eq!(renderer.settings().look.exposure != 0.0, adjusted);
        assert!((100..230).contains(&renderer.read_srgb().unwrap().values[40][0]));
    }
}

#[test]
fn only_a_model_with_no_light_of_its_own_gets_the_sky() {
    let lit = |lights, half_side| {
        let mut description = Description { lights, ..white_floor() };
        description.place(builtin::square(), lamp(1.0), overhead(1.0, half_side));
        scene(description, Environment::constant(0.0)).as_model().unwrap().model().has_own_light()
    };
    assert_eq!([lit(vec![], 0.02), lit(vec![], 1.0), lit(vec![point(DVec3::Z, 1.0)], 0.02)], [false, true, true]);
    let environment = |name| Scene::open(name).unwrap().as_model().unwrap().environment.provenance().to_string();
    assert_eq!([environment("cornell"), environment("materials")], ["0", "sky"]);
}

#[test]
fn more_than_a_million_emissive_triangles_of_one_material_are_aimed_at() {
    // A square, cut into 513 x 1,024 cells.
    let mut grid = builtin::square();
    let corners = std::mem::take(&mut grid.positions);
    let (halves, mut description) = (std::mem::take(&mut grid.triangles), white_floor());
    for cell in 0..513 * 1024 {
        let centre = Vec3::new((cell % 513) as f32, (cell / 513) as f32, 0.0) * 2.0 + Vec3::new(1.0, 1.0, 0.0);
        let place = |&corner: &Vec3| (centre + corner) / Vec3::new(513.0, 1024.0, 1.0) - Vec3::new(1.0, 1.0, 0.0);
        grid.positions.extend(corners.iter().map(place));
        grid.triangles.extend(halves.iter().map(|half| half.map(|corner| corner + 4 * cell)));
    }
    description.place(grid, lamp(100.0), overhead(4.0, 0.1));
    let expected = 100.0 * 0.04 / 16.0 / std::f64::consts::PI;
    assert_close(floor_radiance(description, Environment::constant(0.0), 4), expected, 0.03);
}

#[test]
fn a_cube_map_is_refused_by_name_and_an_exposure_is_told_of() {
    let folder = Folder::new();
    let hdr = |width, height| {
        let is_corner = |x, y| y / 8 != 1 && x / 8 != 1;
        let texel = |x, y| image::Rgb([if is_corner(x, y) { 0.0 } else { 0.5 }; 3]);
        encoded(image::Rgb32FImage::from_fn(width, height, texel), image::ImageFormat::Hdr)
    };
    for [width, height] in [[48, 8], [8, 48], [32, 24]] {
        let error = Environment::open(&folder.write("cube.hdr", hdr(width, height))).err().unwrap();
        assert!(format!("{error:#}").contains("cube map"), "{error:#}");
    }
    let exposed = [b"#?RADIANCE\nEXPOSURE=4", &hdr(32, 16)[b"#?RADIANCE".len()..]].concat();
    let map = Environment::open(&folder.write("exposed.hdr", exposed)).unwrap();
    assert_close(map.map().unwrap().texels[8][0].into(), 0.5, 0.01);
    assert!(scene(white_floor(), map).warnings()[0].contains("--env-strength 0.25"));
}
