//! Animations, variants, hidden nodes and a file's other scenes.

use crate::support::desktop::Desktop;
use crate::support::gltf::{FLOAT, Gltf, model_of, triangles};
use crate::support::program::{Folder, eventually};
use crate::viewer::copied_arguments;
use glam::{DVec3, dvec3};
use meanlight::Scene;
use meanlight::scene::{Model, Moment, Pose};
use serde_json::{Value, json};
use std::f32::consts::FRAC_1_SQRT_2;

/// Adds an animation with one channel, whose keys are at 1 and 3 seconds.
pub fn animate(file: &mut Gltf, node: usize, path: &str, interpolation: &str, values: &[f32]) {
    let input = file.accessor("SCALAR", FLOAT, &[1.0f32, 3.0]);
    let output = match path {
        "weights" => file.accessor("SCALAR", FLOAT, values),
        "rotation" => file.accessor("VEC4", FLOAT, values.as_chunks::<4>().0),
        _ => file.accessor("VEC3", FLOAT, values.as_chunks::<3>().0),
    };
    file.json.as_object_mut().unwrap().entry("animations").or_insert(json!([]));
    let (samplers, channels) = (
        json!([{"input": input, "output": output, "interpolation": interpolation}]),
        json!([{"sampler": 0, "target": {"node": node, "path": path}}]),
    );
    file.push("animations", json!({"name": path, "samplers": samplers, "channels": channels}));
}

fn at(model: &Model, seconds: f32) -> Model {
    model.posed(&Pose { moment: Some(Moment { animation: 0, seconds }), ..Pose::default() }).unwrap()
}

fn centre(model: &Model) -> DVec3 {
    model.meshes().bounds.min.midpoint(model.meshes().bounds.max)
}

#[track_caller]
fn assert_at(place: DVec3, expected: DVec3) {
    assert!(place.distance(expected) < 1e-4, "{place} is not {expected}");
}

const ALONG_X: [f32; 6] = [2.0, 0.0, 0.0, 10.0, 0.0, 0.0];

#[test]
fn each_interpolation_follows_its_formula_and_the_end_keys_hold() {
    // The cubic leaves with the slope 1 and arrives with the slope -2.
    let cubic = [99.0, 2.0, 1.0, -2.0, 10.0, 99.0].map(|x| [x, 0.0, 0.0]);
    let bent = 0.84375 * 2.0 + 0.140625 * 2.0 * 1.0 + 0.15625 * 10.0 - 0.046875 * 2.0 * -2.0;
    for (interpolation, values, a_quarter_on) in
        [("STEP", &ALONG_X[..], 2.0), ("LINEAR", &ALONG_X, 4.0), ("CUBICSPLINE", cubic.as_flattened(), bent)]
    {
        let mut file = Gltf::square();
        animate(&mut file, 0, "translation", interpolation, values);
        let model = file.model();
        assert_at(centre(&model), DVec3::ZERO);
        for (seconds, x) in [(0.0, 2.0), (1.5, a_quarter_on), (3.0, 10.0), (7.0, 10.0)] {
            assert_at(centre(&at(&model, seconds)), DVec3::X * x);
        }
    }
}

#[test]
fn a_rotation_takes_the_short_way_at_an_even_pace() {
    let mut file = Gltf::square();
    file.json["nodes"] = json!([{"children": [1]}, {"mesh": 0, "translation": [1, 0, 0]}]);
    animate(&mut file, 0, "rotation", "LINEAR", &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, -FRAC_1_SQRT_2, -FRAC_1_SQRT_2]);
    let (sine, cosine) = 22.5f64.to_radians().sin_cos();
    assert_at(centre(&at(&file.model(), 1.5)), dvec3(cosine, sine, 0.0));
}

#[test]
fn skins_morph_weights_cameras_and_lights_move() {
    let mut morphed = Gltf::square();
    morphed.primitive()["targets"] = json!([{"POSITION": morphed.accessor("VEC3", FLOAT, &[[0.0f32, 0.0, 4.0]; 4])}]);
    animate(&mut morphed, 0, "weights", "LINEAR", &[0.0, 1.0]);
    assert_at(centre(&at(&morphed.model(), 2.0)), DVec3::Z * 2.0);

    let mut file = Gltf::square();
    file.primitive()["attributes"]["JOINTS_0"] = file.accessor("VEC4", 5121, &[[0u8, 1, 0, 0]; 4]).into();
    file.primitive()["attributes"]["WEIGHTS_0"] = file.accessor("VEC4", FLOAT, &[[0.5f32, 0.5, 0.0, 0.0]; 4]).into();
    let joint = json!({"camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}});
    file.json["nodes"] = json!([{"mesh": 0, "skin": 0}, joint, {}]);
    file.json["scenes"][0]["nodes"] = json!([0, 1, 2]);
    file.json["skins"] = json!([{"joints": [1, 2]}]);
    file.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    file.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "point"}]}});
    animate(&mut file, 1, "translation", "LINEAR", &[0.0, 0.0, 2.0, 0.0, 0.0, 6.0]);
    let posed = at(&file.model(), 2.0);
    assert_at(centre(&posed), DVec3::Z * 2.0);
    assert_at(posed.camera("0").unwrap().eye, DVec3::Z * 4.0);

    // The light is 1 from the square at first, and 3 in the end.
    file.json["materials"][0] = json!({
        "pbrMetallicRoughness": {"metallicFactor": 0}, "extensions": {"KHR_materials_specular": {"specularFactor": 0}},
    });
    let folder = Folder::new();
    folder.write("lit.gltf", file.text());
    for (seconds, distance) in [(1, 1.0), (3, 3.0)] {
        folder.run(&format!("render lit.gltf --time {seconds} --fov 1 --size 4x4 --frames 1 -o lit.exr")).exits(0);
        let radiance = folder.exr("lit.exr").values[5][0].into();
        crate::support::assert_close(radiance, 1.0 / (std::f64::consts::PI * distance * distance), 0.01);
    }
}

#[test]
fn a_new_pose_builds_only_the_trees_that_changed() {
    let mut file = Gltf::square();
    let mut morphing = file.json["meshes"][0].clone();
    morphing["primitives"][0]["targets"] = json!([{"POSITION": 0}]);
    file.push("meshes", morphing);
    file.json["nodes"] = json!([{"mesh": 0, "translation": [0, 0, -1]}, {"mesh": 1}]);
    file.json["scenes"][0]["nodes"] = json!([0, 1]);
    let (mut moved, mut morphed) = (file.clone(), file);
    animate(&mut moved, 0, "translation", "LINEAR", &ALONG_X);
    animate(&mut morphed, 1, "weights", "LINEAR", &[0.0, 1.0]);
    let rebuilt = |file: Gltf| {
        let earlier = at(&file.model(), 1.5);
        earlier.trees();
        at(&earlier, 2.0).trees().rebuilt_triangles
    };
    assert_eq!([moved, morphed].map(rebuilt), [0, 2]);
}

/// An unlit square that is red, or green as the variant "Leaf". It can slide to the right, and scene 1 has it twice.
fn shop_model() -> Gltf {
    let mut file = Gltf::square();
    let paint = |name: &str, colour: [u8; 4]| -> Value {
        let extensions = json!({"KHR_materials_unlit": {}});
        json!({"name": name, "pbrMetallicRoughness": {"baseColorFactor": colour}, "extensions": extensions})
    };
    file.json["materials"] = json!([paint("Red paint", [1, 0, 0, 1]), paint("Paint.001", [0, 1, 0, 1])]);
    file.json["extensions"] = json!({"KHR_materials_variants": {"variants": [{"name": "Plain"}, {"name": "Leaf"}]}});
    file.primitive()["extensions"] =
        json!({"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [1]}]}});
    file.json["nodes"] = json!([{"mesh": 0}, {"mesh": 0, "translation": [-3, 0, 0]}]);
    file.json["scenes"] = json!([{"nodes": [0]}, {"name": "Pair", "nodes": [0, 1]}]);
    animate(&mut file, 0, "translation", "LINEAR", &[0.0, 0.0, 0.0, 3.0, 0.0, 0.0]);
    file
}

const ROW_OF_THREE: &str = "--env 0 --eye 0,0,5 --target 0,0,0 --ortho 3 --size 9x3";

#[test]
fn flags_choose_the_variant_the_scene_and_the_moment_and_a_resumed_render_keeps_them() {
    let folder = Folder::new();
    folder.write("shop.gltf", shop_model().text());
    let row = |name: &str| [10, 13, 16].map(|at| [0, 1, 2].map(|channel| folder.exr(name).values[at][channel] as u8));
    let (none, red, green, blue) = ([0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]);
    for (flags, expected) in [
        ("", [none, red, none]),
        ("--variant Plain", [none, red, none]),
        ("--variant 1 --set Paint.001.colour=0,0,1", [none, blue, none]),
        ("--set 'Red paint.colour=0,0,1' --time 3", [none, none, blue]),
        ("--variant Leaf --scene-index 1 --animation translation --time 3", [green, none, green]),
    ] {
        folder.run(&format!("render shop.gltf {ROW_OF_THREE} --frames 1 {flags} -o a.exr")).exits(0);
        folder.run("render --resume a.exr --frames 2 -o b.exr").exits(0);
        assert_eq!([row("a.exr"), row("b.exr")], [expected; 2], "{flags}");
    }
    folder.run("render --resume a.exr --frames 2 --time 2 -o b.exr").exits(1).says("--time");
    folder.run("render shop.gltf --variant Oak -o b.exr").exits(2).says("1: Leaf");
    folder.run("render shop.gltf --animation 4 -o b.exr").exits(2).says("0: translation");
    folder.run("render shop.gltf --scene-index 2 -o b.exr").exits(2).says("1: Pair");
}

#[test]
fn a_hidden_node_hides_what_is_below_it() {
    let mut file = Gltf::square();
    let visible = |is: bool| json!({"KHR_node_visibility": {"visible": is}});
    file.json["nodes"] = json!([
        {"mesh": 0, "children": [1]}, {"children": [2], "extensions": visible(false)},
        {"mesh": 0, "translation": [5, 0, 0], "extensions": visible(true)},
    ]);
    assert_eq!(triangles(&model_of(Scene::open(Folder::new().write("a.glb", file.glb())))).len(), 2);
}

#[test]
fn info_names_what_there_is_to_choose() {
    let folder = Folder::new();
    folder.write("shop.gltf", shop_model().text());
    folder.run("info shop.gltf").exits(0).says("0: Red paint").says("1: Leaf").says("0: translation (3 s)");
    let info = folder.run("info shop.gltf --json").exits(0).json();
    assert_eq!(info["bounds"], json!({"min": [-1.0, -1.0, 0.0], "max": [1.0, 1.0, 0.0]}));
    assert_eq!(info["animations"], json!([{"name": "translation", "seconds": 3.0}]));
    let names = ["materials", "variants", "scenes"].map(|list| info[list][1]["name"].clone());
    assert_eq!(names, ["Paint.001", "Leaf", "Pair"]);
}

#[test]
fn the_window_chooses_a_variant_and_a_time_and_the_copied_command_reproduces_them() {
    let (desktop, folder) = (Desktop::new(), Folder::new());
    let path = folder.write("shop.gltf", shop_model().text());
    let window = desktop.open(&format!("{} --size 800x450 --frames 2 --spp 1", path.display()));
    window.await_title(&["2 frames", "done"]);
    window.press("Scene");
    window.choose("Variant", "1: Leaf");
    window.settle();
    window.slide("Time", 0.55);
    // The command is that of the frame on view.
    let arguments = eventually("the finished picture's command", || {
        Some(copied_arguments(&desktop, &window)).filter(|arguments| arguments.contains("--frames 2"))
    });
    assert!(arguments.contains("--variant") && arguments.contains("--time"), "{arguments}");
    window.await_picture_beside_panel(&desktop.rendered(&arguments));
    window.close().exits_clean();
}
