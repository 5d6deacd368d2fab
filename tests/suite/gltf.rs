//! One model in the many forms in which people have it. None of this needs a device.

use crate::support::gltf::*;
use crate::support::program::{Folder, run};
use glam::{DVec3, Vec3};
use image::ImageFormat;
use meanlight::Scene;
use meanlight::scene::{Model, Pose, TextureSlot};
use serde_json::json;

#[test]
fn every_way_to_store_the_triangles_gives_the_same_ones() {
    let forms: [(&str, Change); 12] = [
        ("integers written as floats", &|file| {
            (file.json["accessors"][0]["count"], file.primitive()["indices"], file.json["scene"]) =
                (json!(4.0), json!(1.0), json!(0.0))
        }),
        ("a mirrored skin", &|file| {
            file.primitive()["attributes"]["JOINTS_0"] = file.accessor("VEC4", 5121, &[[0u8; 4]; 4]).into();
            file.primitive()["attributes"]["WEIGHTS_0"] = file.accessor("VEC4", 5121, &[[255u8, 0, 0, 0]; 4]).into();
            file.primitive()["indices"] = file.accessor("SCALAR", 5121, &[1u8, 3, 0, 1, 2, 3]).into();
            (file.json["skins"], file.json["nodes"]) =
                (json!([{"joints": [1]}]), json!([{"mesh": 0, "skin": 0}, {"scale": [-1, 1, 1]}]));
        }),
        ("strip", &|file| {
            (file.primitive()["indices"], file.primitive()["mode"]) =
                (file.accessor("SCALAR", 5121, &[1u8, 2, 0, 3]).into(), 5.into())
        }),
        ("fan", &|file| (file.primitive()["indices"], file.primitive()["mode"]) = (json!(null), 6.into())),
        ("no indices", &|file| {
            let positions = file.accessor("VEC3", FLOAT, &[0, 1, 2, 0, 2, 3].map(|corner| SQUARE[corner]));
            *file.primitive() = json!({"attributes": {"POSITION": positions}});
        }),
        ("interleaved", &|file| {
            let view = file.view(bytemuck::cast_slice(&SQUARE.map(|[x, y, z]| [7.0, x, y, z, 7.0])));
            file.json["bufferViews"][view]["byteStride"] = 20.into();
            (file.json["accessors"][0]["bufferView"], file.json["accessors"][0]["byteOffset"]) =
                (view.into(), 4.into());
        }),
        ("normalised", &|file| {
            let view =
                file.view(bytemuck::cast_slice(&SQUARE.map(|corner| corner.map(|value| (value * 32768.0) as i16))));
            file.json["accessors"][0] =
                json!({"bufferView": view, "type": "VEC3", "componentType": 5122, "normalized": true, "count": 4});
        }),
        ("quantised", &|file| {
            file.primitive()["attributes"]["POSITION"] = file
                .accessor("VEC3", 5121, &SQUARE.map(|corner| corner.map(|value| (100.0 + 100.0 * value) as u8)))
                .into();
            file.json["nodes"][0] = json!({"mesh": 0, "scale": [0.01, 0.01, 0.01], "translation": [-1, -1, -1]});
        }),
        ("sparse alone", &|file| {
            let indices = json!({"bufferView": file.view(&[0, 1, 2, 3]), "componentType": 5121});
            file.json["accessors"][0] = json!({"type": "VEC3", "componentType": FLOAT, "count": 4, "sparse": {"count": 4, "indices": indices, "values": {"bufferView": 0}}});
        }),
        ("sparse over a base", &|file| {
            let base = file.accessor("VEC3", FLOAT, &[SQUARE[0], [9.0; 3], SQUARE[2], SQUARE[3]]);
            let indices = json!({"bufferView": file.view(&[1]), "componentType": 5121});
            file.json["accessors"][base]["sparse"] =
                json!({"count": 1, "indices": indices, "values": {"bufferView": 0, "byteOffset": 12}});
            file.primitive()["attributes"]["POSITION"] = base.into();
        }),
        ("meshopt", &|file| {
            let packed = [
                meshopt::encode_vertex_buffer(&SQUARE).unwrap(),
                meshopt::encode_index_buffer(&[0, 1, 2, 0, 2, 3], 4).unwrap(),
            ];
            for (view, (bytes, (mode, stride, count))) in
                packed.iter().zip([("ATTRIBUTES", 12, 4), ("TRIANGLES", 2, 6)]).enumerate()
            {
                let stored = file.view(bytes);
                let mut packing = file.json["bufferViews"][stored].clone();
                (packing["mode"], packing["byteStride"], packing["count"]) = (mode.into(), stride.into(), count.into());
                file.json["bufferViews"][view] =
                    json!({"buffer": 1, "extensions": {"EXT_meshopt_compression": packing}});
            }
        }),
        ("two mirrors, no scene, lines and a broken animation", &|file| {
            file.json["nodes"] = json!([{"mesh": 0, "scale": [-1, 1, 1]}, {"children": [0], "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}]);
            (file.json["scene"], file.json["scenes"], file.json["animations"]) =
                (json!(null), json!([]), json!([{"channels": [{"target": {}}]}]));
            file.json["meshes"][0]["primitives"]
                .as_array_mut()
                .unwrap()
                .extend([json!({"attributes": {"POSITION": 0}, "mode": 1}), json!({"attributes": {}})]);
        }),
    ];
    let expected = triangles(&Gltf::square().model());
    assert_eq!(expected[0], [[-1000, -1000, 0], [1000, -1000, 0], [1000, 1000, 0]]);
    for (name, change) in forms {
        let mut file = Gltf::square();
        change(&mut file);
        assert_eq!(triangles(&file.model()), expected, "{name}");
    }
    assert_eq!(triangles(&model_of(Scene::open(fixture("draco-square.glb")))), expected);
}

#[test]
fn instances_share_their_mesh() {
    let mut file = Gltf::square();
    let places = file.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 0.0], [5.0, 0.0, 0.0], [0.0, 0.0, 7.0]]);
    file.json["nodes"][0] = json!({"mesh": 0, "scale": [2, 2, 2], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}});
    let model = file.model();
    let meshes = model.meshes();
    assert_eq!(
        (meshes.distinct_triangles, meshes.placed_triangles(), meshes.bounds.max),
        (2, 6, DVec3::new(12.0, 2.0, 14.0))
    );
}

#[test]
fn skins_and_morph_targets_take_their_default_pose() {
    let mut file = Gltf::square();
    file.primitive()["targets"] = json!([{"POSITION": file.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 4.0]; 4])}]);
    file.json["meshes"][0]["weights"] = json!([0.5]);
    assert_eq!(file.model().meshes().bounds.max, DVec3::new(1.0, 1.0, 2.0));

    file.primitive()["attributes"]["JOINTS_0"] = file.accessor("VEC4", 5121, &[[0u8; 4]; 4]).into();
    file.primitive()["attributes"]["WEIGHTS_0"] = file.accessor("VEC4", FLOAT, &[[1.0f32, 0.0, 0.0, 0.0]; 4]).into();
    let bind = file.accessor("MAT4", FLOAT, &[glam::Mat4::from_scale(Vec3::splat(100.0))]);
    file.json["skins"] = json!([{"joints": [2], "inverseBindMatrices": bind}]);
    file.json["nodes"] = json!([
        {"mesh": 0, "skin": 0, "weights": [0.25], "translation": [50, 50, 50]},
        {"scale": [0.01, 0.01, 0.01], "children": [2]},
        {"translation": [300, 0, 0]},
    ]);
    assert!(file.model().meshes().bounds.max.distance(DVec3::new(4.0, 1.0, 1.0)) < 1e-5);
}

#[test]
fn cameras_are_found_by_name_and_index_and_ignore_scale() {
    let mut file = Gltf::square();
    file.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 0.5}}, {"name": "Plan", "type": "orthographic", "orthographic": {"ymag": 3}}]);
    file.json["nodes"] = json!([{"mesh": 0}, {"name": "Top", "camera": 1, "translation": [0, 0, 9]}, {"camera": 0, "translation": [0, 0, 4], "scale": [5, 5, 5]}]);
    file.json["scenes"][0]["nodes"] = json!([0, 1, 2]);
    let model = file.model();
    let first = model.first_camera([4, 4]);
    assert_eq!((first.eye, first.target, first.fov), (DVec3::Z * 4.0, DVec3::ZERO, 0.5f64.to_degrees()));
    assert!(["1", "Top", "Plan"].iter().all(|wish| model.camera(wish).unwrap().orthographic == Some(6.0)));
    assert!(model.camera("2").unwrap_err().to_string().contains("1: Top"));
}

#[test]
fn material_extensions_are_read() {
    let mut file = Gltf::textured(&data_uri(&png(1, &[[255; 4]])));
    file.json["materials"][0] = json!({"extensions": {
        "KHR_materials_ior": {"ior": 1.3}, "KHR_materials_transmission": {"transmissionFactor": 0.9},
        "KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 2, "attenuationColor": [1, 0.25, 1]},
        "KHR_materials_clearcoat": {"clearcoatFactor": 0.7, "clearcoatNormalTexture": {"index": 0}},
        "KHR_materials_sheen": {"sheenColorFactor": [0, 0, 1], "sheenRoughnessFactor": 0.2},
    }});
    let material = file.model().asset().materials()[0].clone();
    assert_eq!(
        (material.ior, material.transmission, material.clearcoat, material.sheen, material.sheen_roughness),
        (1.3, 0.9, 0.7, Vec3::Z, 0.2)
    );
    assert!(
        ((-2.0 * material.absorption.unwrap().y).exp() - 0.25).abs() < 1e-6
            && material.texture(TextureSlot::ClearcoatNormal).is_some()
    );

    let old = json!({"diffuseTexture": {"index": 0}, "specularFactor": [0.5, 0.5, 0.5], "glossinessFactor": 0.75});
    file.json["materials"][0] = json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": old}});
    let material = file.model().asset().materials()[0].clone();
    assert!((0.04 * material.specular_colour).distance(Vec3::splat(0.5)) < 1e-6);
    assert!((material.metallic, material.roughness) == (0.0, 0.25) && material.texture(TextureSlot::Base).is_some());
}

#[test]
fn names_encodings_and_containers_make_no_difference() {
    let (folder, texture) = (Folder::new(), png(2, &[[10, 20, 30, 255], [200, 100, 50, 255]]));
    let clean = Gltf::textured(&data_uri(&texture));
    let content = |model: &Model| {
        let asset = model.asset();
        (triangles(model), model.meshes().vertices.clone(), asset.materials().clone(), asset.images()[0].texels.clone())
    };
    let expected = content(&clean.model());
    let mut files = vec![
        folder.write("mark.gltf", format!("\u{FEFF}{}", clean.text().replace('\n', "\r\n"))),
        folder.write("UPPER.GLB", clean.glb()),
        folder.write("binary.gltf", clean.glb()),
        folder.write("text.glb", clean.text()),
    ];
    let names = [
        ("a b.png", "a%20b.png"),
        ("c d.png", "c d.png"),
        ("10%.png", "10%.png"),
        ("caf%E9.png", "caf%E9.png"),
        ("木.png", "%E6%9C%A8.png"),
        ("é.png", "é.png"),
        ("maps/e.png", "maps\\e.png"),
        ("Maps2/F.PNG", "./maps2/f.png"),
        ("png.jpg", "png.jpg"),
    ];
    for (index, (name, uri)) in names.into_iter().enumerate() {
        folder.write(&format!("my módels/{name}"), &texture);
        folder.write("my módels/100%.bin", &clean.binary);
        files.push(
            folder.write(&format!("my módels/{index}.gltf"), Gltf::textured(uri).text_with_buffer(Some("100%.bin"))),
        );
    }
    for file in files {
        assert_eq!(content(&model_of(Scene::open(&file))), expected, "{}", file.display());
    }
}

#[test]
fn every_kind_of_image_gives_the_same_texels() {
    let colour = image::DynamicImage::from(image::RgbImage::from_pixel(16, 16, image::Rgb([200, 100, 50])));
    let grey = image::DynamicImage::from(image::GrayImage::from_pixel(16, 16, image::Luma([77])));
    let stored = |name| std::fs::read(fixture(name)).unwrap();
    let cases = [
        (encoded(colour.to_rgb16(), ImageFormat::Png), [200, 100, 50], 0),
        (encoded(colour.clone(), ImageFormat::WebP), [200, 100, 50], 0),
        (encoded(colour, ImageFormat::Jpeg), [200, 100, 50], 2),
        (encoded(grey.to_luma_alpha16(), ImageFormat::Png), [77; 3], 0),
        (encoded(grey, ImageFormat::Png), [77; 3], 0),
        (stored("palette.png"), [200, 100, 50], 0),
        (stored("progressive.jpg"), [200, 100, 50], 2),
        (stored("cmyk.jpg"), [200, 100, 50], 2),
    ];
    for (index, (bytes, expected, levels)) in cases.into_iter().enumerate() {
        let texel = Gltf::textured(&data_uri(&bytes)).model().asset().images()[0].texels[..4].to_vec();
        assert!(
            texel[3] == 255 && texel.iter().zip(expected).all(|(got, expected)| got.abs_diff(expected) <= levels),
            "case {index}: {texel:?}"
        );
    }
}

#[test]
fn info_needs_no_device_and_says_what_becomes_of_each_extension() {
    let (folder, mut file) = (Folder::new(), Gltf::textured("gone.png"));
    file.json["extensionsUsed"] =
        json!(["KHR_materials_unlit", "KHR_materials_pbrSpecularGlossiness", "EXT_texture_avif"]);
    folder.write("model.gltf", file.text());
    let report = run(folder.command("info model.gltf").env("VK_ICD_FILENAMES", "/nonexistent")).exits(0);
    let report = report
        .says("triangles  2")
        .says("unlit: rendered")
        .says("Glossiness: approximated")
        .says("avif: ignored")
        .says("gone.png");
    assert!(
        ["instances", "materials", "textures", "lights", "cameras", "memory"]
            .iter()
            .all(|label| report.out.contains(label))
    );
    folder
        .run("render model.gltf --size 8x8 --frames 1 -o a.png --validate")
        .exits_clean()
        .says("EXT_texture_avif is ignored")
        .says("gone.png");

    file.json["extensionsRequired"] = json!(["EXT_texture_avif"]);
    folder.write("model.gltf", file.text());
    folder.run("info model.gltf").exits(1).says("EXT_texture_avif").says("Re-export");
}

#[test]
fn another_pose_moves_nodes_and_morphs_without_the_files() {
    let mut file = Gltf::square();
    file.primitive()["targets"] = json!([{"POSITION": file.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 4.0]; 4])}]);
    file.json["nodes"] = json!([{"children": [1]}, {"mesh": 0, "translation": [0, 1, 0]}]);
    let folder = Folder::new();
    folder.write("model.bin", &file.binary);
    let scene = Scene::open(folder.write("model.gltf", file.text_with_buffer(Some("model.bin")))).unwrap();
    drop(folder);

    let pose = Pose {
        transforms: [(0, glam::DAffine3::from_translation(DVec3::X * 10.0))].into(),
        morph_weights: [(1, vec![0.5])].into(),
        ..Pose::default()
    };
    let posed = Scene::Model(scene.as_model().unwrap().posed(&pose).unwrap());
    assert_eq!([scene.bounds().max, posed.bounds().max], [DVec3::new(1.0, 2.0, 0.0), DVec3::new(11.0, 2.0, 2.0)]);

    // A saved mean must not pass for one of the file as it stands.
    let is_identified =
        |scene| meanlight::internals::Picture::of(&meanlight::Settings::new(scene, [8, 8]).integral, 1).is_identified();
    assert_eq!([scene, posed].map(is_identified), [true, false]);
}

#[test]
fn the_extensions_of_shop_models_are_read_with_their_textures() {
    let (mut file, map) = (Gltf::textured(&data_uri(&png(1, &[[255; 4]]))), json!({"index": 0}));
    file.json["materials"][0] = json!({"extensions": {
        "KHR_materials_iridescence": {
            "iridescenceFactor": 0.5, "iridescenceIor": 1.8, "iridescenceThicknessMinimum": 200,
            "iridescenceTexture": map, "iridescenceThicknessTexture": map,
        },
        "KHR_materials_anisotropy": {"anisotropyStrength": 0.7, "anisotropyRotation": 1, "anisotropyTexture": map},
        "KHR_materials_dispersion": {"dispersion": 2},
        "KHR_materials_diffuse_transmission": {
            "diffuseTransmissionFactor": 0.3, "diffuseTransmissionColorFactor": [0, 1, 0],
            "diffuseTransmissionTexture": map, "diffuseTransmissionColorTexture": map,
        },
    }});
    let read = file.model().asset().materials()[0].clone();
    let film = [read.iridescence, read.iridescence_ior, read.iridescence_thinnest, read.iridescence_thickness];
    assert_eq!(film, [0.5, 1.8, 200.0, 400.0]);
    assert_eq!([read.anisotropy, read.anisotropy_rotation.round(), read.dispersion], [0.7, 57.0, 2.0]);
    assert_eq!((read.diffuse_transmission, read.diffuse_transmission_colour, read.textures.len()), (0.3, Vec3::Y, 5));
}

#[test]
fn tangents_of_a_great_fan_or_a_collapsed_mesh_take_no_time() {
    const RIM: u32 = 200_000;
    for radius in [1.0, 0.0] {
        let around = |at: u32| glam::Vec2::from_angle(at as f32 / RIM as f32 * std::f32::consts::TAU);
        let mut uvs: Vec<_> = (0..RIM).map(around).collect();
        uvs.push(glam::Vec2::ZERO);
        // Half of the rim stays where it is.
        let place = |(at, uv): (u32, &glam::Vec2)| (uv * if at < RIM / 2 { 1.0 } else { radius }).extend(0.0);
        let positions: Vec<_> = (0..).zip(&uvs).map(place).collect();
        let indices: Vec<_> = (0..RIM).flat_map(|at| [RIM, at, (at + 1) % RIM]).collect();
        let mut file = Gltf::textured(&data_uri(&png(1, &[[128, 128, 255, 255]])));
        file.json["materials"][0] = json!({"normalTexture": {"index": 0}});
        file.primitive()["attributes"] = json!({
            "POSITION": file.accessor("VEC3", FLOAT, &positions), "TEXCOORD_0": file.accessor("VEC2", FLOAT, &uvs),
            "NORMAL": file.accessor("VEC3", FLOAT, &vec![Vec3::Z; uvs.len()]),
        });
        file.primitive()["indices"] = file.accessor("SCALAR", 5125, &indices).into();
        let (folder, start) = (Folder::new(), std::time::Instant::now());
        folder.write("fan.glb", file.glb());
        folder.run("info fan.glb").exits(0);
        assert!(start.elapsed().as_secs() < 20, "{:?}", start.elapsed());
    }
}
