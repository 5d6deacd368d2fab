//! Turntables, animations, several models, and the recipes.

use crate::poses::animate;
use crate::support::desktop::Running;
use crate::support::docs::repository;
use crate::support::gltf::{Gltf, png};
use crate::support::program::{Folder, eventually, within_one_level};
use image::AnimationDecoder;
use meanlight::internals::Saved;
use serde_json::json;

const SMALL: &str = "--size 32x24 --frames 2";

/// A two-sided square that rises by 4 between 1 and 3 seconds.
fn rising() -> Gltf {
    let mut model = Gltf::square();
    model.json["materials"] =
        json!([{"doubleSided": true, "pbrMetallicRoughness": {"baseColorFactor": [0.6, 0.1, 0.1, 1]}}]);
    animate(&mut model, 0, "translation", "LINEAR", &[0.0, 0.0, 0.0, 0.0, 4.0, 0.0]);
    model
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("model.gltf", rising().text());
    folder
}

fn pictures_in(folder: &Folder, name: &str) -> Vec<image::Frame> {
    let decoder = image::codecs::png::PngDecoder::new(std::io::Cursor::new(folder.read(name))).unwrap();
    decoder.apng().unwrap().into_frames().collect_frames().unwrap()
}

fn names_in(folder: &Folder, within: &str) -> Vec<String> {
    let entries = folder.path(within).read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_turntable_goes_once_round_with_the_studio() {
    let folder = folder();
    let ran = folder.run(&format!(
        "render model.gltf {SMALL} --eye 0,0,6 --target 0,0,0 --turntable 6 --json --validate -o 't-##.png'"
    ));
    assert_eq!(ran.exits_clean().out.lines().count(), 6);
    assert_eq!(folder.names()[1..], ["t-00.png", "t-01.png", "t-02.png", "t-03.png", "t-04.png", "t-05.png"]);
    folder.run(&format!("render model.gltf {SMALL} --eye {},0,3 --target 0,0,0 -o still.png", 27f64.sqrt())).exits(0);
    assert!(within_one_level(&folder.png("t-01.png"), &folder.png("still.png")));
    folder.run("render model.gltf --turntable 6 -o t.png").exits(2).says("###");
}

#[test]
fn the_camera_and_the_floor_of_a_sequence_suit_all_its_pictures() {
    let folder = folder();
    for (flags, count) in [
        ("--fps 2", 6),
        ("--fps 1 --time 1.5", 2),
        ("--turntable 5 --orbit 80,10", 5),
        ("--turntable 4 --fps 1 --time 0", 4),
    ] {
        let _ = std::fs::remove_dir_all(folder.path("out"));
        folder.run(&format!("render model.gltf --size 24x48 --frames 1 --passes depth {flags} -o out/")).exits(0);
        assert_eq!(
            names_in(&folder, "out"),
            (0..count).map(|index| format!("model-{index:03}.exr")).collect::<Vec<_>>()
        );
        let mut floors = Vec::new();
        for name in names_in(&folder, "out").iter().map(|name| format!("out/{name}")) {
            let depth = folder.channel(&name, "Z");
            let seen: Vec<_> = (0..24 * 48).filter(|&index| depth[index] < 1e9).collect();
            let is_inside = |index: &usize| (1..23).contains(&(index % 24)) && (1..47).contains(&(index / 24));
            assert!(!seen.is_empty() && seen.iter().all(is_inside), "{flags} {name}");
            floors.push(Saved::read(&folder.path(&name)).unwrap().header.recipe.picture.staging.floor_height);
        }
        assert!(floors.iter().all(|floor| *floor == floors[0] && floor.is_some() == flags.contains("fps")));
    }
    folder.write("still.gltf", Gltf::square().text());
    folder.run("render still.gltf --fps 5 -o a.apng").exits(2).says("has none");
    folder.run("render model.gltf --fps 1000 --time -1000 -o a.apng").exits(2).says("limit is 100,000");
}

#[test]
fn an_animated_png_holds_the_same_pictures_as_numbered_files_and_stills() {
    let folder = folder();
    let flags =
        format!("render model.gltf {SMALL} --eye 3,3,12 --target 0,2,0 --floor-height -1 --background transparent");
    folder.run(&format!("{flags} --fps 2.5 --validate -o a.apng")).exits_clean();
    folder.run(&format!("{flags} --fps 2.5 -o '#.png'")).exits(0);
    let pictures = pictures_in(&folder, "a.apng");
    assert_eq!(pictures.len(), 8);
    for (index, picture) in pictures.iter().enumerate() {
        assert!(*picture.buffer() == image::open(folder.path(&format!("{index}.png"))).unwrap().into_rgba8());
        assert_eq!(std::time::Duration::from(picture.delay()).as_millis(), 400);
    }
    folder.run(&format!("{flags} --time 2 -o still.png")).exits(0);
    assert!(folder.read("still.png") == folder.read("5.png") && folder.read("4.png") != folder.read("5.png"));
}

#[test]
fn what_a_cut_off_sequence_has_finished_is_whole_and_nothing_else_passes_for_finished() {
    let folder = folder();
    let flags = "render model.gltf --size 64x48 --frames 8 --eye 0,1,6 --target 0,0,0 --turntable 5000";
    let cut_off = |output: &str, awaited: &str, signal| {
        let mut command = folder.command(&format!("{flags} {output}"));
        let mut process = Running::start(command.stderr(std::process::Stdio::null()));
        eventually(awaited, || folder.path(awaited).exists().then_some(()));
        process.signal(signal);
        process.0.wait().unwrap().code()
    };
    assert_eq!(cut_off("--format exr -o out/", "out/model-0002.exr", libc::SIGINT), Some(130));
    for name in names_in(&folder, "out") {
        assert_eq!(Saved::read(&folder.path(&format!("out/{name}"))).unwrap().header.samples, 8, "{name}");
    }

    folder.write("a.apng", "precious");
    assert_eq!(cut_off("--checkpoint-seconds 0 -o a.apng", "a.unfinished.apng", libc::SIGKILL), None);
    assert_eq!(cut_off("--checkpoint-seconds 0 -o a.apng", "a.unfinished-2.apng", libc::SIGTERM), Some(143));
    assert!(["a.unfinished.apng", "a.unfinished-2.apng"].iter().all(|name| !pictures_in(&folder, name).is_empty()));
    assert_eq!(folder.read("a.apng"), b"precious");
    folder.run("render model.gltf --size 8x8 --frames 1 --turntable 3 --checkpoint-seconds 0 -o b.apng").exits(0);
    assert!(pictures_in(&folder, "b.apng").len() == 3 && !folder.path("b.unfinished.apng").exists());
}

#[test]
fn one_bad_model_does_not_stop_the_rest() {
    let folder = folder();
    folder.write("bad.glb", "nonsense");
    folder.write("other/model.gltf", Gltf::square().text());
    let ran =
        folder.run(&format!("render model.gltf bad.glb other/model.gltf cornell {SMALL} --validate -o new/pictures/"));
    ran.exits(1).says("cannot open bad.glb").says("1 of 4 models failed: bad.glb").says("0 validation messages");
    assert_eq!(names_in(&folder, "new/pictures"), ["cornell.png", "model.png", "other-model.png"]);
    folder.run(&format!("render other/model.gltf {SMALL} -o alone.png")).exits(0);
    assert!(folder.read("alone.png") == folder.read("new/pictures/other-model.png"));
    folder.run(&format!("render model.gltf cornell {SMALL} --format jpg -o new")).exits(0);
    assert_eq!(folder.png("new/cornell.jpg").dimensions(), (32, 24));
    folder.run("render model.gltf cornell -o a.png").exits(2).says("folder");
}

#[test]
fn one_models_picture_never_replaces_anothers_texture() {
    let folder = folder();
    let texture = png(1, &[[9, 8, 7, 255]]);
    folder.write("model.png", &texture);
    folder.write("textured.gltf", Gltf::textured("model.png").text());
    folder.run(&format!("render model.gltf textured.gltf {SMALL} -o ./")).exits(1).says("inputs");
    assert!(folder.read("model.png") == texture && folder.path("textured.png").exists());
}

#[test]
fn every_recipe_runs() {
    let (folder, page) = (Folder::new(), repository("docs/recipes.md"));
    ["chair.glb", "fox.glb", "models/a.glb", "models/b.glb"]
        .iter()
        .for_each(|name| _ = folder.write(name, rising().glb()));
    let commands: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("    meanlight ")).collect();
    assert!(commands.len() >= 6);
    for command in commands {
        // The same but smaller, and shorter where it has no end of its own.
        let mut words = shlex::split(&command.replace("models/*.glb", "models/a.glb models/b.glb")).unwrap();
        if !command.contains("--resume") {
            words.iter().position(|word| word == "--size").map(|at| words.drain(at..at + 2).count());
            words.extend(["--size=16x16", "--frames=2"].map(String::from));
        }
        folder.run(&format!("{} --validate", shlex::try_join(words.iter().map(String::as_str)).unwrap())).exits_clean();
        let output = &words[words.iter().position(|word| word == "-o").unwrap() + 1];
        assert!(folder.path(&output.replace("###", "001")).exists(), "{command}");
    }
}
