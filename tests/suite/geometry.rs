//! The trees and the triangle test.

use crate::support::models::{face_on, lamp, scene, settings, squares};
use crate::support::*;
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3};
use meanlight::scene::{Description, Environment, Image, Material, Primitive, Texture, TextureSlot, Wrap, builtin};
use meanlight::settings::Traversal;
use meanlight::{Scene, Settings};

/// Repeatable numbers from -1 to 1.
fn scatter(index: u32) -> DVec3 {
    DVec3::from_array(
        [0, 1, 2].map(|axis| f64::from(xxhash_rust::xxh32::xxh32(&index.to_le_bytes(), axis) as i32) / 2f64.powi(31)),
    )
}

fn thicket() -> Description {
    // Every twentieth is long, so that the builder splits some.
    let corner = |i: u32| (scatter(i / 3) + scatter(9000 + i) * if i % 60 < 3 { 1.0 } else { 0.15 }).as_vec3();
    let soup = Primitive {
        positions: (0..900).map(corner).collect(),
        triangles: (0..300).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        ..Default::default()
    };
    let mut description = Description::default();
    description.place(soup.clone(), Material::default(), DAffine3::from_scale(DVec3::splat(3.0)));
    description.place(soup, Material::default(), DAffine3::IDENTITY);
    description.place(builtin::cube(), Material::default(), DAffine3::from_translation(DVec3::X * 2.5));
    let placed = |i| {
        DAffine3::from_scale_rotation_translation(
            scatter(i) * 1.5,
            DQuat::from_scaled_axis(scatter(i + 50) * 3.0),
            scatter(i + 100) * 3.0,
        )
    };
    description.placements.extend((0..12).map(|i| (1, placed(i))));
    description
}

#[test]
fn the_trees_find_what_brute_force_finds() {
    let description = thicket();
    let mut triangles = Vec::new();
    for (mesh, map) in &description.placements {
        let Primitive { positions, triangles: indices, .. } = &description.meshes[*mesh][0];
        triangles.extend(
            indices
                .iter()
                .map(|corners| corners.map(|index| map.transform_point3(positions[index as usize].as_dvec3()))),
        );
    }
    let scene = scene(description, Environment::constant(1.0));
    let origin = scene.origin();
    // One ray in four runs along an axis.
    let body = "seed_random(pixel, 0, 0);
        Ray ray = Ray(4.0 * on_sphere(random2()) * random2().x, pixel.x % 4 == 0 ? -mat3(1)[pixel.y % 3] : on_sphere(random2()));
        Hit hit = intersect(ray, FAR, NO_TRIANGLE, Query(trace.depth == 2 ? FOR_SHADOW : FOR_BOUNCE, 0, 0));
        return vec4(trace.depth == 1 ? ray.origin : ray.direction, hit.t);";
    let gpu = gpu();
    let mut probe = probe::storing(&gpu, &settings(scene, [48, 48], 1), body);
    let mut hits = 0;
    for (nearest, any) in probe::ask(&mut probe, 1, 0).into_iter().zip(probe::ask(&mut probe, 2, 0)) {
        let (from, direction) = (nearest.truncate().as_dvec3() + origin, any.truncate().as_dvec3());
        let distance = |[a, b, c]: &[DVec3; 3]| {
            let [u, v, t] = (glam::DMat3::from_cols(b - a, c - a, -direction).inverse() * (from - a)).to_array();
            (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && t > 0.0).then_some(t)
        };
        match triangles.iter().filter_map(distance).reduce(f64::min) {
            Some(t) => assert!((f64::from(nearest.w) - t).abs() < 1e-3 && any.w < 1e30, "{t} {nearest} {any}"),
            None => assert!(nearest.w > 1e30 && any.w > 1e30),
        }
        hits += u32::from(nearest.w < 1e30);
    }
    assert!((600..2000).contains(&hits), "{hits}");
}

#[test]
fn no_ray_escapes_a_closed_mesh_through_a_corner_or_an_edge() {
    let gpu = gpu();
    let slanted =
        DAffine3::from_scale_rotation_translation(dvec3(1.0, 3.0, 0.7), DQuat::from_rotation_z(0.3), DVec3::ZERO);
    for (shape, map, instanced) in [
        (builtin::sphere(16), slanted, false),
        (builtin::sphere(16), slanted, true),
        (builtin::cube(), DAffine3::IDENTITY, false),
    ] {
        let mut description = Description::default();
        description.place(shape, Material::default(), map);
        description.placements.extend(
            instanced.then_some((0, map * DAffine3::from_rotation_y(1.0) * DAffine3::from_scale(DVec3::splat(1.5)))),
        );
        let scene = scene(description, Environment::constant(1.0));
        let model = scene.as_model().unwrap().model();
        let count = match traversal() {
            Traversal::Hardware => model.meshes().distinct_triangles as u32,
            _ => model.trees().leaf_triangle_count() as u32,
        };
        let body = "Triangle t = triangle_at(pixel.x);
            vec3 targets[6] = {t.a, t.b, t.c, mix(t.a, t.b, 0.5), mix(t.b, t.c, 0.5), mix(t.c, t.a, 0.5)};
            vec3 target = INSTANCES ? vec4(targets[pixel.y % 6], 1) * scene.instances.at[0].to_world : targets[pixel.y % 6];
            vec3 from = pixel.y < 6 ? vec3(0) : 0.3 * on_sphere(random2());
            return vec4(intersect(Ray(from, normalize(target - from)), FAR, NO_TRIANGLE, Query(FOR_BOUNCE, 0, 0)).t / length(target - from));";
        let reached = probe::storing(&gpu, &settings(scene, [count, 24], 1), body).read_mean().unwrap();
        assert!(reached.values.iter().all(|share| share[0] < 1.001));
    }
}

#[test]
fn a_room_looks_the_same_at_any_scale_and_far_from_the_origin() {
    let gpu = gpu();
    let [plain, others @ ..] = [(1.0, 0.0), (1e-4, 0.0), (1e4, 0.0), (1.0, 1e4), (1e-3, 1e5)].map(|(scale, shift)| {
        let (mut room, map) = (
            builtin::cornell(),
            DAffine3::from_translation(DVec3::splat(shift)) * DAffine3::from_scale(DVec3::splat(scale)),
        );
        // The second block becomes an instance of the first.
        room.placements[6].0 = 5;
        room.placements.iter_mut().for_each(|(_, placed)| *placed = map * *placed);
        let camera = &mut room.cameras[0].camera;
        (camera.eye, camera.target) = (map.transform_point3(camera.eye), map.transform_point3(camera.target));
        render(&gpu, &settings(scene(room, Environment::constant(0.0)), [24, 24], 16))
    });
    for other in others {
        assert_close(mean(rgb(&other)), mean(rgb(&plain)), 2e-3);
        assert!(rms_difference(&other, &plain) < 0.01);
    }
}

#[test]
fn of_two_coincident_faces_the_one_that_faces_the_ray_is_seen() {
    let mut description = squares([lamp(1.0)]);
    description.place(builtin::square(), lamp(2.0), DAffine3::from_rotation_y(std::f64::consts::PI));
    let (gpu, settings) = (gpu(), settings(scene(description, Environment::constant(0.0)), [8, 8], 4));
    for (distance, radiance) in [(3.0, 1.0), (-3.0, 2.0)] {
        assert!(
            rgb(&render(&gpu, &face_on(settings.clone(), distance, 1.0)))
                .iter()
                .all(|value| (value - radiance).abs() < 1e-5)
        );
    }
}

#[test]
fn a_model_repeats_exactly_whatever_the_threads_tiles_and_frames() {
    let build = |threads| {
        let mut description = thicket();
        description.place(builtin::sphere(200), Material::matte(Vec3::ONE), DAffine3::IDENTITY);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| scene(description, Environment::sky()))
    };
    let (gpu, scenes) = (gpu(), [build(1), build(7)]);
    let nodes =
        |scene: &Scene| bytemuck::cast_slice::<_, u8>(&scene.as_model().unwrap().model().trees().nodes).to_vec();
    assert!(nodes(&scenes[0]) == nodes(&scenes[1]));

    let mut settings = settings(scenes[0].clone(), [21, 13], 6);
    let whole = render(&gpu, &settings);
    (settings.schedule.frames, settings.schedule.spp) = (2, meanlight::settings::Spp::Fixed(3));
    let mut tiled = meanlight::Renderer::new(&gpu, settings).unwrap();
    tiled.fix_submit_size(64);
    tiled.finish().unwrap();
    assert!(rgb(&tiled.read_linear().unwrap()) == rgb(&whole));
}

#[test]
fn a_walk_that_the_driver_cuts_short_is_counted_and_never_passes_for_right() {
    let (mut sheets, mut description) = (builtin::square(), Description::default());
    sheets.triangles = sheets.triangles.repeat(40_000);
    let cut_out = Material { alpha: 0.0, alpha_mode: meanlight::scene::AlphaMode::Mask(0.5), ..Material::default() };
    description.place(sheets, cut_out, DAffine3::from_translation(DVec3::Z));
    description.place(builtin::square(), lamp(1.0), DAffine3::IDENTITY);
    let gpu = gpu();
    let mut renderer =
        finished(&gpu, &face_on(settings(scene(description, Environment::constant(0.5)), [1, 1], 1), 3.0, 1.0));
    let outcome = (renderer.read_mean().unwrap().values[0][0], renderer.rejected_samples().unwrap());
    assert!(outcome == (1.0, 0) || outcome == (0.0, 1), "{outcome:?}");
}

#[test]
fn a_lens_blurs_all_but_the_plane_in_focus_and_a_pick_finds_that_plane() {
    let gpu = gpu();
    let mut settings = settings(scene(squares([lamp(1.0)]), Environment::constant(0.0)), [16, 16], 64);
    settings.integral.camera = meanlight::scene::Camera::looking_at(DVec3::Z * 2.0, DVec3::Z, 90.0);
    let mut pinhole = meanlight::internals::Session::new(finished(&gpu, &settings)).unwrap();
    let depth = pinhole.pick(glam::dvec2(10.5, 5.5)).unwrap().unwrap().depth;
    assert_close(depth, 2.0, 1e-4);
    assert!(pinhole.pick(glam::dvec2(0.5, 0.5)).unwrap().is_none());
    let [sharp, blurred] = [Some(depth), None].map(|focus| {
        (settings.integral.camera.aperture, settings.integral.camera.focus) = (0.4, focus);
        largest_difference(&render(&gpu, &settings), &pinhole.read(meanlight::Renderer::read_mean).unwrap())
    });
    assert!(sharp < 0.02 && blurred > 0.3, "{sharp} {blurred}");
}

#[test]
fn a_model_made_in_code_is_refused_unless_every_index_fits() {
    fn texture(image: usize) -> Texture {
        let (slot, transform, wrap) = (TextureSlot::Base, Default::default(), [Wrap::Repeat; 2]);
        Texture { slot, image, uv_set: 0, transform, wrap, nearest: false, scale: 1.0 }
    }
    type Flaw = (&'static str, fn(&mut Description));
    let flaws: [Flaw; 9] = [
        ("material 1 is named", |model| model.meshes[0][0].material = 1),
        ("an index is out of range", |model| model.meshes[0][0].triangles[0][0] = 4),
        ("not as many vertices", |model| model.meshes[0][0].vertices.push(Default::default())),
        ("not finite", |model| model.meshes[0][0].positions[0].x = f32::NAN),
        ("not finite", |model| model.placements[0].1.translation.x = f64::NAN),
        ("mesh 1 is placed", |model| model.placements[0].0 = 1),
        ("image 0 is named", |model| model.materials[0].textures.push(texture(0))),
        ("has 4 bytes", |model| model.images.push(Image { size: [2, 2], texels: vec![0; 4] })),
        ("has 0 bytes", |model| model.images.push(Image { size: [0, 0], texels: Vec::new() })),
    ];
    for (reason, spoil) in flaws {
        let mut description = squares([lamp(1.0)]);
        spoil(&mut description);
        let error = Scene::from_description(description, None).err().expect(reason);
        assert!(format!("{error:#}").contains(reason), "{error:#}");
    }
    assert!(Environment::from_pixels([4, 2], vec![glam::Vec3::ONE; 7]).is_err());
    assert!(Environment::from_pixels([0, 0], Vec::new()).is_err());
}

/// White, under an even sky of 1.
fn dense_hair() -> Settings {
    let mut hair = Primitive::default();
    for strand in 0..100_000 {
        let root = scatter(3 * strand);
        let corners = [root, root + 0.4 * scatter(3 * strand + 1), root + 0.004 * scatter(3 * strand + 2)];
        hair.positions.extend(corners.map(|corner| corner.as_vec3()));
        hair.triangles.push([0, 1, 2].map(|corner| 3 * strand + corner));
    }
    let mut description = Description::default();
    description.place(hair, Material { double_sided: true, ..Material::matte(Vec3::ONE) }, DAffine3::IDENTITY);
    face_on(settings(scene(description, Environment::constant(1.0)), [16, 16], 4), 3.0, 1.5)
}

#[test]
fn no_path_through_dense_hair_is_cut_short() {
    assert_close(mean(rgb(&render(&gpu(), &dense_hair()))), 1.0, 0.05);
}

/// With the least limits, the relay is cut to the two legs that fit in a workgroup. Paths this short need no more.
#[test]
fn short_paths_through_dense_hair_fit_in_any_workgroup() {
    let mut settings = dense_hair();
    settings.integral.depth = 16;
    let brightness = mean(rgb(&render(&gpu(), &settings)));
    assert!((0.5..1.0).contains(&brightness), "{brightness}");
}
