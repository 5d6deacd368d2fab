//! No lost work: signals, checkpoints, whole files, and resuming.

use crate::bad_files::{config, odd_value};
use crate::support::desktop::Running;
use crate::support::gltf::{Gltf, encoded, fixture, png};
use crate::support::program::{BINARY, Folder, Ran, eventually, run};
use crate::support::*;
use exr::prelude::{AttributeValue, Text, WritableImage};
use meanlight::internals::resume;
use proptest::prelude::*;
use proptest::sample::Index;
use std::path::Path;

#[test]
fn a_resumed_render_equals_an_unbroken_one_bit_for_bit() {
    let folder = Folder::new();
    for picture in [
        "--size 33x20 --spp 3 --seed 9",
        "cornell --size 12x9 --spp 2 --aperture 0.05 --set material3.metallic=1 --env sky",
    ] {
        folder.run(&format!("render {picture} --frames 7 -o whole.exr")).exits(0);
        folder.run(&format!("render {picture} --frames 3 -o parts.exr")).exits(0);
        let report = folder
            .run(&format!("render {picture} --frames 7 --resume parts.exr -o parts.exr --json --validate"))
            .exits_clean()
            .json();
        assert_eq!(report["frames"], 7);
        assert!(all_channels(&folder.path("whole.exr")) == all_channels(&folder.path("parts.exr")));
        folder.run(&format!("render {picture} --frames 7 --resume parts.exr -o again.png --exposure 1")).exits(0);
        folder
            .run(&format!("render {picture} --frames 6 --resume parts.exr -o again.png"))
            .exits(1)
            .says("already holds 7 frames");
    }
}

fn all_channels(path: &Path) -> Vec<(String, Vec<f32>)> {
    let layer = exr::prelude::read_first_flat_layer_from_file(path).unwrap().layer_data;
    let channels: Vec<_> = layer
        .channel_data
        .list
        .iter()
        .map(|one| (one.name.to_string(), one.sample_data.values_as_f32().collect()))
        .collect();
    assert!(channels.iter().map(|(name, _)| name).eq(["B", "G", "R", "noise.halfDifference"]));
    channels
}

#[test]
fn any_other_picture_is_refused_by_name_and_a_moved_one_is_not() {
    let folder = Folder::new();
    for (place, level) in [("a", 10), ("b", 10), ("c", 11)] {
        folder.write(&format!("{place}/model.gltf"), Gltf::textured("map.png").text());
        folder.write(&format!("{place}/map.png"), png(1, &[[level, 0, 0, 255]]));
        folder.write(
            &format!("{place}/sky.hdr"),
            encoded(image::Rgb32FImage::from_pixel(4, 2, image::Rgb([level.into(); 3])), image::ImageFormat::Hdr),
        );
    }
    folder.run("render a/model.gltf --env a/sky.hdr --size 8x8 --frames 2 -o saved.exr").exits(0);
    let resumed = |picture: &str| folder.run(&format!("render {picture} --frames 4 --resume saved.exr -o more.exr"));
    resumed("c/model.gltf --env a/sky.hdr --size 8x8").exits(1).says("scene's content");
    resumed("a/model.gltf --env c/sky.hdr --size 8x8").exits(1).says("--env (the environment)");
    resumed("a/model.gltf --env a/sky.hdr --size 8x9").exits(1).says("--size was 8x8 and is now 8x9");
    let flags = [
        "--spp 2",
        "--seed 1",
        "--depth 2",
        "--sampler hash",
        "--eye 1,2,3",
        "--target 0,1,0",
        "--up 1,1,0",
        "--fov 20",
        "--ortho 2",
        "--aperture 0.1",
        "--focus 2",
        "--env-rotation 5",
        "--env-strength 2",
        "--set material0.colour=0,1,0",
    ];
    for flag in flags {
        resumed(&format!("a/model.gltf --env a/sky.hdr --size 8x8 {flag}"))
            .exits(1)
            .says(&format!("{} was", flag.split(' ').next().unwrap()));
    }
    assert!(!folder.path("more.exr").exists());
    resumed("b/model.gltf --env b/sky.hdr --size 8x8").exits(0);

    for input in ["a/map.png", "b/../a/map.png"] {
        folder.run(&format!("render a/model.gltf -o {input}")).exits(1).says("one of the scene's inputs");
    }
    folder.run("render cornell --env saved.exr -o ./saved.exr").exits(1).says("one of the scene's inputs");
}

/// These files must open in every later release. Never make them anew.
#[test]
fn files_of_format_1_resume() {
    let folder = Folder::new();
    let model = format!(
        "{} --env {} --eye 0.5,0.2,4 --target 0,0,0",
        fixture("format-1.gltf").display(),
        fixture("dwaa.exr").display()
    );
    for (name, picture) in [("format-1-spheres.exr", "spheres --set large.radius=0.4"), ("format-1-model.exr", &model)]
    {
        let render = |rest: &str| folder.run(&format!("render {picture} --size 16x9 --spp 2 {rest}")).exits(0);
        render(&format!("--frames 32 --resume {} -o same.exr", fixture(name).display()));
        assert!(all_channels(&folder.path("same.exr")) == all_channels(&fixture(name)));
        render(&format!("--frames 64 --resume {} -o resumed.exr", fixture(name).display()));
        render("--frames 64 -o whole.exr");
        // The file may come from another device, so not bit for bit.
        assert!(rms_difference(&folder.exr("resumed.exr"), &folder.exr("whole.exr")) < 0.01);
    }
}

fn with_attribute(name: &str, change: impl FnOnce(&mut AttributeValue)) -> Vec<u8> {
    let mut image = exr::prelude::read_first_flat_layer_from_file(fixture("format-1-spheres.exr")).unwrap();
    change(image.layer_data.attributes.other.get_mut(&Text::from(name)).unwrap());
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

#[test]
fn newer_and_foreign_files_are_refused() {
    let folder = Folder::new();
    folder.write("newer.exr", with_attribute("meanlight:format", |version| *version = AttributeValue::I32(2)));
    folder.run("render --size 8x8 --frames 1 --view normals -o normals.exr").exits(0);
    folder.write("text.exr", "hello");
    for (name, reason) in [
        ("newer.exr", "format version 2"),
        ("normals.exr", "not a mean"),
        ("text.exr", "no whole OpenEXR"),
        ("none.exr", "none.exr"),
    ] {
        folder.run(&format!("render --resume {name} -o a.exr")).exits(1).says(reason);
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn a_mutated_file_resumes_sanely_or_names_itself(
        field in prop::sample::select(vec!["", "", "", "/samples", "/rejected_samples", "/settings", "/settings/size", "/settings/spp"]),
        value in odd_value(), changes in prop::collection::vec(any::<(Index, u8)>(), 0..3),
    ) {
        let mut bytes = with_attribute("meanlight:state", |state| {
            let mut json: serde_json::Value = serde_json::from_slice(state.to_text().unwrap().as_slice()).unwrap();
            json.pointer_mut(field).filter(|_| !field.is_empty()).into_iter().for_each(|old| *old = value.clone());
            *state = AttributeValue::Text(json.to_string().as_str().into());
        });
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        let mut settings = spheres([16, 9], 64, 2);
        settings.integral.scene.set("large.radius=0.4").unwrap();
        match resume::read(&Folder::new().write("saved.exr", bytes), &settings) {
            Ok(saved) => prop_assert!((1..=128).contains(&saved.progress.samples) && saved.mean.values.len() == 144),
            Err(error) => prop_assert!(error.to_string().contains("saved.exr")),
        }
    }
}

/// Starts an endless render, and signals it once samples are being traced. With `again` it keeps on signalling.
fn signalled(folder: &Folder, arguments: &str, signal: i32, again: bool) -> Ran {
    let _ = std::fs::remove_file(folder.path("calls"));
    let mut command = folder.faulty(&format!("render --frames 5000000 {arguments}"));
    let mut process =
        Running::start(command.env("CALL_LOG", "calls").stderr(std::fs::File::create(folder.path("log")).unwrap()));
    eventually("some frames", || {
        std::fs::read_to_string(folder.path("calls")).ok().filter(|calls| calls.matches("Dispatch").count() > 80)
    });
    process.signal(signal);
    let status = eventually("the exit", || {
        process.0.try_wait().unwrap().or_else(|| again.then(|| process.signal(signal)).and(None))
    });
    Ran::of(std::process::Output { status, stdout: Vec::new(), stderr: std::fs::read(folder.path("log")).unwrap() })
}

#[test]
fn a_signal_saves_the_mean_so_far_and_a_second_quits_at_once() {
    let folder = Folder::new();
    for (signal, output, resumable) in [(libc::SIGINT, "a.exr", "a.exr"), (libc::SIGTERM, "b.png", "b.checkpoint.exr")]
    {
        let ran = signalled(&folder, &format!("--size 64x36 --spp 3 -o {output}"), signal, false)
            .exits(128 + signal)
            .says(&format!("--resume {resumable}"));
        let samples: u32 = ran.err.split(' ').nth(1).unwrap().parse().unwrap();
        folder.run(&format!("render --size 64x36 --spp 3 --frames {} -o whole.exr", samples / 3)).exits(0);
        assert!(
            folder.path(output).exists()
                && all_channels(&folder.path(resumable)) == all_channels(&folder.path("whole.exr"))
        );
    }
    let frames =
        resume::read(&folder.path("b.checkpoint.exr"), &spheres([64, 36], 5_000_000, 3)).unwrap().progress.frames;
    folder
        .run(&format!("render --size 64x36 --spp 3 --frames {} -o b.png --resume b.checkpoint.exr", frames + 1))
        .exits(0);
    assert!(!folder.path("b.checkpoint.exr").exists());

    // Saving a picture of this size takes far longer than the next signal does.
    assert!(
        !signalled(&folder, "--size 3000x2000 -o c.exr", libc::SIGINT, true)
            .exits(130)
            .err
            .contains("Nothing was written")
    );
    assert!(!folder.path("c.exr").exists());
}

#[test]
fn checkpoints_can_be_resumed_overwrite_nothing_and_go_at_the_end() {
    for (output, checkpoint) in [("a.png", "a.checkpoint-2.exr"), ("a.exr", "a.exr")] {
        let folder = Folder::new();
        folder.write("a.checkpoint.exr", "precious");
        let render = format!("render --size 16x16 --checkpoint-seconds 0 -o {output}");
        let killed = Running::start(&mut folder.command(&format!("{render} --frames 5000000")));
        eventually("a checkpoint", || folder.path(checkpoint).exists().then_some(()));
        drop(killed);
        let saved = resume::read(&folder.path(checkpoint), &spheres([16, 16], 5_000_000, 1)).unwrap();
        folder.run(&format!("{render} --frames {} --resume {checkpoint}", saved.progress.frames + 1)).exits(0);
        assert_eq!(std::fs::read(folder.path("a.checkpoint.exr")).unwrap(), b"precious");
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("a.exr", "the old picture");
    // A cap on the size of files stands in for a full disk. Mesa needs a little room of its own.
    let script = "trap '' XFSZ; ulimit -f 200; exec \"$0\" render --size 320x180 --frames 2 -o a.exr";
    let ran = run(folder.program("sh").args(["-c", script, BINARY]).env("MESA_SHADER_CACHE_DISABLE", "true"));
    ran.exits(1).says("cannot write a.exr");
    assert_eq!(
        (folder.names(), std::fs::read(folder.path("a.exr")).unwrap()),
        (vec!["a.exr".to_owned()], b"the old picture".to_vec())
    );
}
