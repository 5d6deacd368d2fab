//! Textures, alpha and normal maps, from glTF files to pixels.

use crate::support::gltf::{FLOAT, Gltf, data_uri, png};
use crate::support::models::{face_on, overhead, scene, settings, squares};
use crate::support::*;
use glam::{Vec3, vec3};
use meanlight::scene::{AlphaMode, Environment, Material, builtin};
use meanlight::settings::View;
use serde_json::json;

/// The square, filling the picture, with one sample through the centre of each pixel.
fn seen(gpu: &CheckedGpu, file: &Gltf, side: u32, view: View) -> Vec<Vec3> {
    let mut settings = face_on(settings(file.open().unwrap(), [side, side], 1), 3.0, 2.0);
    settings.look.view = view;
    render(gpu, &settings).values.iter().map(|pixel| Vec3::from_slice(pixel)).collect()
}

#[track_caller]
fn assert_near(got: &[Vec3], expected: &[Vec3]) {
    assert!(
        got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| a.distance(*b) < 0.01),
        "{got:?}\n{expected:?}"
    );
}

const RED: Vec3 = Vec3::X;
const GREEN: Vec3 = Vec3::Y;
const BLUE: Vec3 = Vec3::Z;
const GREY: Vec3 = Vec3::splat(0.5);

fn quarters() -> Gltf {
    Gltf::textured(&data_uri(&png(2, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [188, 188, 188, 255]])))
}

#[test]
fn samplers_transforms_and_the_second_coordinate_set_are_obeyed() {
    let gpu = gpu();
    let with = |sampler, transform| {
        let mut file = quarters();
        file.json["samplers"][0] = sampler;
        file.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] =
            json!({"KHR_texture_transform": transform});
        let flipped = file.accessor("VEC2", FLOAT, &[[0.0f32, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]);
        file.primitive()["attributes"]["TEXCOORD_1"] = flipped.into();
        seen(&gpu, &file, 2, View::Mean)
    };
    assert_near(&with(json!({}), json!({})), &[RED, GREEN, BLUE, GREY]);
    assert_near(&with(json!({}), json!({"texCoord": 1})), &[BLUE, GREY, RED, GREEN]);
    assert_near(&with(json!({}), json!({"offset": [-1.5, 0]})), &[GREEN, RED, GREY, BLUE]);
    assert_near(&with(json!({"wrapS": 33071}), json!({"offset": [1, 0]})), &[GREEN, GREEN, GREY, GREY]);
    assert_near(&with(json!({"wrapT": 33648}), json!({"offset": [0, 1]})), &[BLUE, GREY, RED, GREEN]);
    assert_near(&with(json!({}), json!({"rotation": std::f32::consts::FRAC_PI_2})), &[BLUE, RED, GREY, GREEN]);
    // Filtering is done on linear values, also across the seam.
    assert_near(&with(json!({}), json!({"offset": [0.25, 0]}))[..2], &[RED.midpoint(GREEN); 2]);
    assert_near(&with(json!({"magFilter": 9728}), json!({"offset": [0.2, 0]})), &[RED, GREEN, BLUE, GREY]);
}

#[test]
fn hundreds_of_textures_of_mixed_sizes_work() {
    let mut file = quarters();
    for list in ["images", "textures", "materials", "meshes", "nodes"] {
        file.json[list] = json!([]);
    }
    file.json["scenes"][0]["nodes"] = (0..256).collect();
    for index in 0..256u32 {
        let (width, height) = (1 + index % 37, 1 + index % 23);
        file.push(
            "images",
            json!({"uri": data_uri(&png(width, &vec![[index as u8, 0, 0, 255]; (width * height) as usize]))}),
        );
        file.push("textures", json!({"source": index}));
        file.push("materials", json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}}));
        file.push(
            "meshes",
            json!({"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 2}, "indices": 1, "material": index}]}),
        );
        let place = [(f64::from(index % 16) - 7.5) / 8.0, (7.5 - f64::from(index / 16)) / 8.0, 0.0];
        file.push("nodes", json!({"mesh": index, "translation": place, "scale": [0.0625, 0.0625, 0.0625]}));
    }
    let expected: Vec<_> =
        (0..=255u8).map(|level| RED * meanlight::internals::from_srgb(f32::from(level) / 255.0)).collect();
    assert_near(&seen(&gpu(), &file, 16, View::Albedo), &expected);
}

#[test]
fn vertex_colours_and_emissive_textures_multiply() {
    let (gpu, mut file) = (gpu(), quarters());
    let colours = file.accessor("VEC4", 5121, &[[255u8, 51, 0, 255]; 4]);
    file.primitive()["attributes"]["COLOR_0"] = colours.into();
    assert_near(&seen(&gpu, &file, 2, View::Mean), &[RED, 0.2 * GREEN, Vec3::ZERO, vec3(0.5, 0.1, 0.0)]);

    file.json["materials"][0] = json!({
        "pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1], "metallicFactor": 0}, "emissiveFactor": [1, 0.5, 1], "emissiveTexture": {"index": 0},
        "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 2}, "KHR_materials_specular": {"specularFactor": 0}},
    });
    assert_near(&seen(&gpu, &file, 2, View::Mean), &[2.0 * RED, GREEN, 2.0 * BLUE, vec3(1.0, 0.5, 1.0)]);
}

#[test]
fn alpha_at_the_cutoff_is_solid_and_opaque_ignores_alpha() {
    let (gpu, mut file) = (
        gpu(),
        Gltf::textured(&data_uri(&png(2, &[[255, 0, 0, 0], [255, 0, 0, 50], [255, 0, 0, 51], [255, 0, 0, 255]]))),
    );
    file.json["samplers"][0] = json!({"magFilter": 9728});
    assert_near(&seen(&gpu, &file, 2, View::Albedo), &[RED; 4]);
    (file.json["materials"][0]["alphaMode"], file.json["materials"][0]["alphaCutoff"]) = (json!("MASK"), json!(0.2));
    assert_near(&seen(&gpu, &file, 2, View::Albedo), &[Vec3::ZERO, Vec3::ZERO, RED, RED]);
}

#[test]
fn cut_out_sheets_cost_no_light_and_blended_ones_their_share() {
    let gpu = gpu();
    let floor_under = |sheets: u32, alpha, alpha_mode| {
        let mut description = squares([Material::matte(Vec3::ONE)]);
        let light = meanlight::scene::Light {
            position: None,
            direction: Vec3::NEG_Z,
            intensity: Vec3::ONE,
            range: None,
            cone: None,
        };
        description.lights.push(light);
        for sheet in 1..=sheets {
            description.place(
                builtin::square(),
                Material { alpha, alpha_mode, double_sided: true, ..Material::matte(Vec3::ZERO) },
                overhead(f64::from(sheet) / 16.0, 1.0),
            );
        }
        let mut settings = face_on(
            settings(scene(description, Environment::constant(0.0)), [16, 16], if sheets == 1 { 128 } else { 1 }),
            3.0,
            1.0,
        );
        settings.integral.depth = 2;
        mean(rgb(&render(&gpu, &settings))) * std::f64::consts::PI
    };
    assert_close(floor_under(32, 0.4, AlphaMode::Mask(0.5)), 1.0, 1e-4);
    // Once on the way in, and once on the way to the light.
    assert_close(floor_under(1, 0.25, AlphaMode::Blend), 0.75 * 0.75, 0.02);
}

#[test]
fn normal_maps_tilt_the_right_way_with_given_made_mirrored_and_useless_tangents() {
    let gpu = gpu();
    let bumped = |texel: [u8; 4], change: &dyn Fn(&mut Gltf)| {
        let mut file = Gltf::textured(&data_uri(&png(1, &[texel])));
        file.json["materials"][0] = json!({"normalTexture": {"index": 0}});
        let normals = file.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 1.0]; 4]);
        file.primitive()["attributes"]["NORMAL"] = normals.into();
        change(&mut file);
        seen(&gpu, &file, 1, View::Normals)[0] * 2.0 - 1.0
    };
    let attribute = |name: &'static str, kind: &'static str, values: Vec<f32>| {
        move |file: &mut Gltf| {
            let index = file.accessor(kind, FLOAT, &values);
            file.json["accessors"][index]["count"] = 4.into();
            file.primitive()["attributes"][name] = index.into();
        }
    };
    let mirror = |file: &mut Gltf| file.json["nodes"][0]["scale"] = json!([-1, 1, 1]);
    let mirrored_instance = |file: &mut Gltf| {
        mirror(file);
        let other = file.push("nodes", json!({"mesh": 0, "translation": [9, 0, 0]}));
        file.json["scenes"][0]["nodes"] = json!([0, other]);
    };
    let (tilted, [x, y, z]) = ([166, 153, 246, 255], [0.302, 0.2, 0.932]);
    let got = [
        bumped([128, 128, 255, 255], &|_| {}),
        bumped(tilted, &|_| {}),
        bumped(tilted, &|file| _ = file.primitive()["attributes"].as_object_mut().unwrap().remove("NORMAL")),
        bumped(tilted, &attribute("TANGENT", "VEC4", [1.0, 0.0, 0.0, 1.0].repeat(4))),
        bumped(tilted, &attribute("TANGENT", "VEC4", [1.0, 0.0, 0.0, -1.0].repeat(4))),
        bumped(tilted, &attribute("TEXCOORD_0", "VEC2", vec![1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0])),
        bumped(tilted, &mirror),
        bumped(tilted, &mirrored_instance),
        bumped(tilted, &attribute("TANGENT", "VEC4", vec![0.0; 16])),
    ];
    let (plain, across) = (vec3(x, y, z), vec3(-x, y, z));
    assert_near(&got, &[Vec3::Z, plain, plain, plain, vec3(x, -y, z), across, across, across, Vec3::Z]);
    assert!(bumped(tilted, &attribute("TEXCOORD_0", "VEC2", vec![0.5; 8])).is_normalized());
}

#[test]
fn a_bare_triangle_is_visible_at_any_size() {
    let gpu = gpu();
    for size in [1e-3f32, 1e4] {
        let mut file = Gltf::square();
        let positions = file.accessor("VEC3", FLOAT, &[[0.0, 0.0, 0.0], [size, 0.0, 0.0], [0.0, size, 0.0]]);
        *file.primitive() = json!({"attributes": {"POSITION": positions}});
        let mut settings = settings(file.open().unwrap(), [16, 16], 4);
        let lit = render(&gpu, &settings);
        settings.look.view = View::Albedo;
        let covered: Vec<_> = rgb(&render(&gpu, &settings))
            .into_iter()
            .zip(rgb(&lit))
            .filter(|(albedo, _)| *albedo > 0.99)
            .map(|(_, lit)| lit)
            .collect();
        assert!(covered.len() > 3 * 30 && (0.3..1.5).contains(&mean(covered)));
    }
}
