//! Broken, oversized and overreaching files. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run the random ones at length.

use crate::poses::animate;
use crate::support::gltf::*;
use crate::support::models::settings;
use crate::support::program::{BINARY, Folder, run};
use crate::support::*;
use meanlight::Scene;
use meanlight::scene::packed::NONE;
use meanlight::scene::{Moment, Pose};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// `info` under a memory cap of 4 GB, and a cap on CPU time that a busy machine does not disturb.
fn capped_info(folder: &Folder, name: &str) -> program::Ran {
    run(folder.program("sh").args(["-c", "ulimit -v 4000000; ulimit -t 2; exec \"$0\" info \"$1\"", BINARY, name]))
}

/// The start of a PNG that claims this size.
fn png_claiming(side: u32) -> String {
    let mut bytes = png(1, &[[0; 4]]);
    bytes[16..24].copy_from_slice(&[side.to_be_bytes(); 2].concat());
    let checksum = !bytes[12..29]
        .iter()
        .fold(!0u32, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1))));
    bytes[29..33].copy_from_slice(&checksum.to_be_bytes());
    data_uri(&bytes)
}

#[test]
fn a_broken_or_oversized_file_is_refused_quickly_with_the_part_named() {
    let cases: [(&str, Change); 20] = [
        ("more than there is", &|file| {
            file.json["accessors"][0] = json!({"type": "VEC3", "componentType": FLOAT, "count": 149_999_997});
            file.primitive()["indices"] = json!(null);
        }),
        ("node 0 is part of a cycle", &|file| file.json["nodes"][0]["children"] = json!([0])),
        ("node 1 has two parents", &|file| {
            file.json["nodes"] = json!([{"children": [1]}, {"children": [2]}, {"children": [1]}])
        }),
        ("node 7", &|file| file.json["scenes"][0]["nodes"] = json!([7])),
        ("mesh 3", &|file| file.json["nodes"][0]["mesh"] = 3.into()),
        ("material 9", &|file| file.primitive()["material"] = 9.into()),
        ("POSITION: accessor 44", &|file| file.primitive()["attributes"]["POSITION"] = 44.into()),
        ("(\"Panel\"), primitive 0: its index 4", &|file| {
            file.primitive()["indices"] = file.accessor("SCALAR", 5125, &[0u32, 1, 4]).into()
        }),
        ("accessor 0: its 5 elements", &|file| file.json["accessors"][0]["count"] = 5.into()),
        ("bufferView 1", &|file| file.json["bufferViews"][1]["byteOffset"] = u64::MAX.into()),
        ("accessors[0].count", &|file| file.json["accessors"][0]["count"] = json!(-1)),
        ("POSITION of vertex 1", &|file| file.binary[12..16].copy_from_slice(&f32::NAN.to_le_bytes())),
        ("node 0: its transform", &|file| file.json["nodes"][0]["scale"] = json!([1e300, 1, 1])),
        ("glTF 1.0", &|file| file.json["asset"]["version"] = "1.0".into()),
        ("triangles or more, and the limit", &|file| {
            file.json["accessors"][1] = json!({"type": "SCALAR", "componentType": 5125, "count": 3_000_000_000u64})
        }),
        ("instances or more, and the limit", &|file| {
            let zeros = file.push("accessors", json!({"type": "VEC3", "componentType": FLOAT, "count": 2_000_000_000}));
            file.json["nodes"][0]["extensions"] =
                json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": zeros}}});
        }),
        ("nested nodes", &|file| {
            file.json["nodes"] = (1..=100_000)
                .map(|next| json!({"children": Vec::from_iter((next < 100_000).then_some(next))}))
                .collect()
        }),
        ("image 0: it has 60,000 texels a side", &|file| *file = Gltf::textured(&png_claiming(60_000))),
        ("texels in all", &|file| {
            *file = Gltf::textured(&png_claiming(16_000));
            for index in 1..40 {
                file.push("images", json!({"uri": png_claiming(16_000)}));
                file.push("textures", json!({"source": index}));
                file.push("materials", json!({"emissiveTexture": {"index": index}}));
                file.json["meshes"][0]["primitives"]
                    .as_array_mut()
                    .unwrap()
                    .push(json!({"attributes": {"POSITION": 0}, "material": index}));
            }
        }),
        ("meshopt data is too short", &|file| {
            let packing =
                json!({"buffer": 0, "byteLength": 40, "byteStride": 256, "count": 16_000_000, "mode": "ATTRIBUTES"});
            file.json["bufferViews"][0]["extensions"] = json!({"EXT_meshopt_compression": packing});
        }),
    ];
    let folder = Folder::new();
    for (reason, damage) in cases {
        let mut file = Gltf::square();
        damage(&mut file);
        folder.write("model.glb", file.glb());
        capped_info(&folder, "model.glb").exits(1).says("model.glb").says(reason);
    }
}

#[test]
fn other_kinds_of_file_are_named_with_what_to_do() {
    let (folder, whole) = (Folder::new(), Gltf::square().glb());
    let cases: [(&str, &[u8], &str); 9] = [
        ("empty.glb", b"", "empty"),
        ("cut.glb", &whole[..whole.len() - 9], "cut short"),
        ("head.glb", &whole[..14], "cut short"),
        ("car.OBJ", b"v 0 0 0", "Wavefront OBJ file, and meanlight reads glTF"),
        ("car.fbx", b"; FBX", "FBX file"),
        ("fbx.glb", b"Kaydara FBX Binary", "FBX file"),
        ("car.blend", b"\x28\xB5\x2F\xFD", "File > Export"),
        ("car.zip", b"PK\x03\x04", "Unpack it"),
        ("lfs.glb", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ];
    for (name, bytes, reason) in cases {
        folder.write(name, bytes);
        capped_info(&folder, name).exits(1).says(name).says(reason);
    }
    folder.run("render cornel -o a.png").exits(1).says("no such file").says("cornell");
}

#[test]
fn singular_and_empty_scenes_render() {
    let (folder, mut file) = (Folder::new(), Gltf::square());
    file.json["nodes"] = json!([{"mesh": 0, "scale": [1, 1, 0]}, {"name": "Hidden", "mesh": 0, "scale": [0, 0, 0]}, {"mesh": 0, "scale": [1, 0, 1]}]);
    for (roots, triangles) in [(json!([0, 1, 2]), 2), (json!([1]), 0)] {
        file.json["scenes"][0]["nodes"] = roots;
        assert_eq!(file.model().meshes().placed_triangles(), triangles);
        folder.write("model.gltf", file.text());
        let ran = folder
            .run("render model.gltf --size 8x8 --frames 2 -o a.png --validate --json")
            .exits_clean()
            .says("model.gltf: node 1 (\"Hidden\") has a singular");
        assert_eq!(ran.json()["rejected_samples"], 0);
    }
}

#[test]
fn a_model_reads_only_regular_files_in_its_own_or_a_granted_folder() {
    let folder = Folder::new();
    let outside = folder.write("outside/secret.png", png(1, &[[1, 2, 3, 255]]));
    folder.write("model/model.gltf", "");
    std::os::unix::fs::symlink(&outside, folder.path("model/link.png")).unwrap();
    for uri in [
        "../outside/secret.png",
        "..\\outside\\secret.png",
        "%2E%2E/outside/secret.png",
        "link.png",
        outside.to_str().unwrap(),
        &format!("file://{}", outside.display()),
    ] {
        folder.write("model/model.gltf", Gltf::textured(uri).text());
        folder.run("info model/model.gltf").exits(1).says(&format!("--allow-dir {}", folder.path("outside").display()));
        folder.run("info model/model.gltf --allow-dir outside").exits(0).says("textures   1");
    }

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    run(folder.program("mkfifo").arg("model/pipe.bin")).exits(0);
    for (uri, reason) in [
        (format!("http://{}/a.bin", listener.local_addr().unwrap()), "network"),
        ("pipe.bin".into(), "not a regular file"),
        (".".into(), "not a regular file"),
    ] {
        folder.write("model/model.gltf", Gltf::square().text_with_buffer(Some(&uri)));
        folder.run("info model/model.gltf").exits(1).says(reason);
    }
    folder.run("info model/pipe.bin").exits(1).says("not a regular file");
    assert!(listener.accept().is_err());
}

#[test]
fn names_from_a_file_cannot_steer_the_terminal() {
    let (folder, name) = (Folder::new(), "\x1b]0;title\x07\n\u{202E}");
    let mut file = Gltf::textured(name);
    file.json["extensionsUsed"] = json!([name]);
    file.json["cameras"] = json!([{"name": name, "perspective": {"yfov": 1}}]);
    file.json["nodes"][0]["camera"] = 0.into();
    folder.write("model.gltf", file.text());
    file.json["accessors"][0]["type"] = name.into();
    folder.write("broken.gltf", file.text());
    for arguments in ["info model.gltf", "render model.gltf --camera none -o a.png", "info broken.gltf"] {
        let ran = folder.run(arguments).says("title");
        assert!(!(ran.out + &ran.err).contains(['\x1b', '\x07', '\u{202E}']));
    }
}

/// A model with a little of everything.
fn rich_model() -> Gltf {
    let mut file = Gltf::textured(&data_uri(&png(2, &[[9, 99, 199, 128]; 4])));
    let (normals, weights) =
        (file.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 1.0]; 4]), file.accessor("VEC4", FLOAT, &[[0.25f32; 4]; 4]));
    let joints = file.accessor("VEC4", 5121, &[[0u8, 1, 0, 0]; 4]);
    file.json["accessors"][normals]["sparse"] =
        json!({"count": 1, "indices": {"bufferView": 1, "componentType": SHORT}, "values": {"bufferView": 0}});
    let packed = file.view(&meshopt::encode_vertex_buffer(&SQUARE).unwrap());
    let mut packing = file.json["bufferViews"][packed].clone();
    (packing["mode"], packing["byteStride"], packing["count"]) = ("ATTRIBUTES".into(), 12.into(), 4.into());
    file.json["bufferViews"][0]["extensions"] = json!({"EXT_meshopt_compression": packing});
    *file.primitive() = json!({
        "attributes": {"POSITION": 0, "TEXCOORD_0": 2, "NORMAL": normals, "COLOR_0": weights, "JOINTS_0": joints, "WEIGHTS_0": weights},
        "indices": 1, "material": 0, "mode": 4, "targets": [{"POSITION": normals}],
    });
    let texture = json!({"index": 0, "texCoord": 0, "scale": 1, "extensions": {"KHR_texture_transform": {"rotation": 1, "scale": [2, 2]}}});
    file.json["materials"][0] = json!({
        "pbrMetallicRoughness": {"baseColorTexture": texture, "roughnessFactor": 0.5, "metallicFactor": 0.5}, "normalTexture": texture,
        "emissiveFactor": [1, 1, 1], "emissiveTexture": texture, "alphaMode": "BLEND",
        "extensions": {
            "KHR_materials_transmission": {"transmissionFactor": 0.5}, "KHR_materials_ior": {"ior": 1.4},
            "KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 1, "attenuationColor": [0.5, 0.5, 0.5]},
            "KHR_materials_emissive_strength": {"emissiveStrength": 2}, "KHR_materials_clearcoat": {"clearcoatFactor": 1},
            "KHR_materials_iridescence": {"iridescenceFactor": 1, "iridescenceIor": 1.3, "iridescenceThicknessMaximum": 400, "iridescenceThicknessTexture": texture},
            "KHR_materials_anisotropy": {"anisotropyStrength": 0.5, "anisotropyRotation": 1, "anisotropyTexture": texture},
            "KHR_materials_dispersion": {"dispersion": 1}, "KHR_materials_diffuse_transmission": {"diffuseTransmissionFactor": 0.5},
        },
    });
    file.json["nodes"] = json!([
        {"children": [1, 2, 3], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1], "translation": [0, 0, 0]},
        {"mesh": 0, "weights": [0.5], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0, "ROTATION": weights}}}},
        {"mesh": 0, "skin": 0},
        {"camera": 0, "translation": [0, 0, 5], "extensions": {"KHR_lights_punctual": {"light": 0}}},
    ]);
    file.json["skins"] = json!([{"joints": [0, 1]}]);
    file.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    file.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "spot", "intensity": 9, "range": 20, "spot": {"outerConeAngle": 1}}]}});
    file.json["extensions"]["KHR_materials_variants"] = json!({"variants": [{"name": "Other"}]});
    file.primitive()["extensions"] =
        json!({"KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}});
    animate(&mut file, 1, "weights", "CUBICSPLINE", &[0.5; 6]);
    animate(&mut file, 0, "rotation", "LINEAR", &[0.5; 8]);
    file
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Array(entries) => {
            entries.iter().enumerate().for_each(|(index, entry)| pointers(entry, format!("{path}/{index}"), all))
        }
        Value::Object(entries) => entries.iter().for_each(|(key, entry)| pointers(entry, format!("{path}/{key}"), all)),
        _ => {}
    }
    all.extend(Some(path).filter(|path| !path.is_empty()));
}

pub fn odd_value() -> impl Strategy<Value = Value> {
    let odd = json!([
        null,
        -1,
        0.5,
        1e-30,
        1e9,
        1e30,
        -1e38,
        1e300,
        255,
        5121,
        5125,
        65536,
        4294967295u32,
        u64::MAX,
        "",
        "VEC4",
        [],
        {},
        true
    ]);
    prop_oneof![(0..8).prop_map(Value::from), prop::sample::select(odd.as_array().unwrap().clone())]
}

/// Seeded, unless the environment gives a seed or a number of cases.
pub fn config(cases: u32) -> ProptestConfig {
    let (defaults, is_set) = (ProptestConfig::default(), |name| std::env::var_os(name).is_some());
    ProptestConfig {
        cases: if is_set("PROPTEST_CASES") { defaults.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { defaults.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..defaults
    }
}

fn mutated_model() -> impl Strategy<Value = Gltf> {
    let edits =
        (prop::collection::vec((any::<Index>(), odd_value()), 0..3), prop::collection::vec(any::<(Index, u8)>(), 0..3));
    edits.prop_map(|(values, bytes)| {
        let (mut file, mut paths) = (rich_model(), Vec::new());
        pointers(&file.json, String::new(), &mut paths);
        for (path, value) in values {
            file.json.pointer_mut(path.get::<String>(&paths)).into_iter().for_each(|old| *old = value.clone());
        }
        bytes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file.binary) = byte);
        file
    })
}

/// Everything that a shader will use as an index or a coordinate.
fn assert_fit_for_a_device(scene: &Scene) {
    let model = scene.as_model().unwrap().model();
    let (meshes, trees, asset) = (model.meshes(), model.trees(), model.asset());
    for triangle in &trees.leaf_triangles(meshes) {
        assert!(
            (triangle.material as usize) < asset.materials().len()
                && (triangle.a + triangle.b + triangle.c).is_finite()
        );
        assert!(triangle.corners == NONE || triangle.corners as usize + 3 <= meshes.corners.len());
    }
    assert!(meshes.corners.iter().all(|&index| (index as usize) < meshes.vertices.len()));
    assert!(
        trees.instances.iter().all(|one| [one.to_object, one.to_world]
            .as_flattened()
            .as_flattened()
            .iter()
            .all(|value| value.is_finite()))
    );
    for (index, node) in trees.nodes.iter().enumerate() {
        assert!([node.x, node.y, node.z].as_flattened().iter().all(|value| value.is_finite()));
        // Children come after their parents, so no walk can go round in a circle.
        assert!(
            node.children.iter().all(|&child| child < 0 || (index + 1..trees.nodes.len()).contains(&(child as usize)))
        );
    }
    assert!(
        asset
            .materials()
            .iter()
            .flat_map(|material| &material.textures)
            .all(|texture| !asset.images()[texture.image].texels.is_empty())
    );
    meanlight::Settings::new(scene.clone(), [8, 8]).check().unwrap();
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_mutated_model_opens_fit_for_a_device_or_names_its_file(file in mutated_model()) {
        match file.open() {
            Ok(scene) => {
                assert_fit_for_a_device(&scene);
                for animation in 0..2 {
                    let pose = Pose { variant: Some(0), moment: Some(Moment { animation, seconds: 2.0 }), ..Pose::default() };
                    scene.as_model().unwrap().posed(&pose).map(Scene::Model).iter().for_each(assert_fit_for_a_device);
                }
            }
            Err(error) => prop_assert!(error.to_string().contains("model.gltf")),
        }
    }

    #[test]
    fn mutated_bytes_of_a_container_or_codec_do_no_harm(which in 0..3usize, changes in prop::collection::vec(any::<(Index, u8)>(), 1..4), cut in any::<Option<Index>>()) {
        let mut bytes = std::fs::read(fixture(["draco-square.glb", "progressive.jpg", "dwaa.exr"][which])).unwrap();
        // Half of the changes go to the end, where the compressed data is.
        let tail = bytes.len() - 120;
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes[usize::from(byte % 2) * tail..]) = byte);
        bytes.truncate(cut.filter(|cut| cut.index(4) == 0).map_or(bytes.len(), |cut| cut.index(4 * bytes.len())));
        let folder = Folder::new();
        match which {
            0 => Scene::open(folder.write("model.glb", bytes)).iter().for_each(assert_fit_for_a_device),
            1 => Gltf::textured(&data_uri(&bytes)).open().iter().for_each(assert_fit_for_a_device),
            _ => for map in meanlight::scene::Environment::open(&folder.write("map.exr", bytes)).iter().flat_map(|opened| opened.map()) {
                prop_assert!(map.texels.as_flattened().iter().chain(&map.cdfs).all(|value| value.is_finite() && *value >= 0.0));
            },
        }
    }
}

#[test]
fn mutated_models_that_open_also_render() {
    let gpu = gpu();
    let renderer = std::cell::RefCell::new(finished(&gpu, &settings(rich_model().open().unwrap(), [8, 8], 1)));
    let cases = config(1500).cases / 25;
    proptest!(ProptestConfig { cases, ..config(0) }, |(file in mutated_model())| {
        if let Ok(scene) = file.open() {
            let mut renderer = renderer.borrow_mut();
            renderer.apply(&settings(scene, [8, 8], 2)).unwrap();
            renderer.finish().unwrap();
            prop_assert!(rgb(&renderer.read_mean().unwrap()).iter().all(|value| value.is_finite() && *value >= 0.0));
        }
    });
}
