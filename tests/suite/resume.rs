//! Going on from a saved mean, of either format.

use crate::bad_files::{config, odd_value};
use crate::support::gltf::{Gltf, encoded, fixture, png};
use crate::support::program::Folder;
use crate::support::*;
use exr::prelude::{AttributeValue, Text, WritableImage};
use meanlight::internals::{Channels, PLAIN_MEAN, Saved, encode, from_srgb};
use meanlight::limits::SAMPLES;
use meanlight::render::Pixels;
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
        assert!(folder.channels("whole.exr") == folder.channels("parts.exr"));
        folder.run(&format!("render {picture} --frames 7 --resume parts.exr -o again.png --exposure 1")).exits(0);
        folder
            .run(&format!("render {picture} --frames 6 --resume parts.exr -o again.png"))
            .exits(1)
            .says("already holds 7 frames");
    }
}

#[test]
fn resuming_needs_no_other_flag_even_from_elsewhere_or_after_a_move() {
    let folder = Folder::new();
    folder.write("work/models/model.gltf", Gltf::textured("../maps/map.png").text());
    folder.write("work/maps/map.png", png(1, &[[200, 100, 0, 255]]));
    folder.write("work/sky.hdr", sky(2.0));
    let picture = "work/models/model.gltf --allow-dir work/maps --env work/sky.hdr --env-rotation 20 --env-strength 0.5 \
        --size 12x9 --spp 2 --depth 3 --seed 5 --sampler hash --eye 1,1,4 --target 0,0,0 --up 0.2,1,0 --fov 50 \
        --aperture 0.1 --focus 3 --set material0.colour=1,0.5,1 --exposure -1 --tonemap agx";
    for rest in ["--frames 2 -o work/part.exr", "--frames 5 -o whole.exr", "--frames 5 -o whole.png"] {
        folder.run(&format!("render {picture} {rest}")).exits(0);
    }
    let goes_on = |arguments: &str| {
        folder.run(&format!("render --resume {arguments} --frames 5 -o more.exr")).exits(0);
        assert!(folder.channels("more.exr") == folder.channels("whole.exr"), "{arguments}");
    };
    goes_on("work/part.exr");
    goes_on("work/part.exr --eye 1,1,4 --seed 5");
    folder.run("render --resume more.exr -o more.png").exits(0).says("10 samples");
    assert_eq!(folder.png("more.png"), folder.png("whole.png"));

    std::fs::copy(folder.path("work/part.exr"), folder.path("alone.exr")).unwrap();
    goes_on("alone.exr");
    std::fs::rename(folder.path("work"), folder.path("moved")).unwrap();
    goes_on("moved/part.exr");

    // Left behind, it can still be looked at, and goes on once it is told where its inputs are.
    folder.run("render --resume alone.exr --frames 5 -o more.exr").exits(1).says("no longer there").says("--frames 2");
    folder.run("render --resume alone.exr -o copy.exr").exits(0);
    assert!(folder.channels("copy.exr") == folder.channels("alone.exr"));
    goes_on("copy.exr moved/models/model.gltf --allow-dir moved/maps --env moved/sky.hdr");

    folder.write("moved/maps/map.png", png(1, &[[201, 100, 0, 255]]));
    folder.run("render --resume moved/part.exr --frames 5 -o more.exr").exits(1).says("has changed");
}

#[test]
fn the_lens_comes_from_the_file_when_the_camera_is_named_again() {
    let folder = Folder::new();
    folder.run("render cornell --size 8x8 --frames 2 --camera 0 --aperture 0.1 --focus 2 -o a.exr").exits(0);
    folder.run("render --resume a.exr --camera 0 --frames 3 -o a.exr").exits(0);
}

fn sky(radiance: f32) -> Vec<u8> {
    encoded(image::Rgb32FImage::from_pixel(4, 2, image::Rgb([radiance; 3])), image::ImageFormat::Hdr)
}

#[test]
fn no_channel_of_a_plain_file_has_a_dot_in_its_name() {
    let folder = Folder::new();
    folder.run("render --size 4x4 --frames 2 -o a.exr").exits(0);
    let layer = exr::prelude::read_first_flat_layer_from_file(folder.path("a.exr")).unwrap().layer_data;
    assert!(layer.channel_data.list.iter().map(|one| one.name.to_string()).eq(["B", "G", "R", "halfDifference"]));
}

#[test]
fn any_other_picture_is_refused_by_name_and_a_moved_one_is_not() {
    let folder = Folder::new();
    for (place, level) in [("a", 10), ("b", 10), ("c", 11)] {
        folder.write(&format!("{place}/model.gltf"), Gltf::textured("map.png").text());
        folder.write(&format!("{place}/map.png"), png(1, &[[level, 0, 0, 255]]));
        folder.write(&format!("{place}/sky.hdr"), sky(level.into()));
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
    resumed("spheres").exits(1).says("scene's content was");
}

/// The fixtures, each with the flags that its paths take and the rest of those it was made with.
fn format_1_files() -> [(String, String, &'static str); 3] {
    let path = |name| fixture(name).display().to_string();
    let model = format!("{} --env {}", path("format-1.gltf"), path("dwaa.exr"));
    [
        (path("format-1-spheres.exr"), String::new(), "spheres --set large.radius=0.4"),
        (path("format-1-cornell.exr"), String::new(), "cornell"),
        (path("format-1-model.exr"), model, "--eye 0.5,0.2,4 --target 0,0,0"),
    ]
}

/// These files must open in every later release. Never make them anew.
#[test]
fn files_of_format_1_are_written_out_unchanged_with_no_scene() {
    let folder = Folder::new();
    for (file, ..) in format_1_files() {
        folder.run(&format!("render --resume {file} --frames 32 -o same.exr --validate")).exits_clean();
        assert!(folder.channels("same.exr") == folder.channels(&file));
        folder.run(&format!("render --resume {file} --frames 32 --tonemap none --exposure 0 -o same.png")).exits(0);
        for (level, linear) in folder.png("same.png").iter().zip(rgb(&folder.exr(&file))) {
            assert!((f64::from(from_srgb(f32::from(*level) / 255.0)) - linear.min(1.0)).abs() < 0.005);
        }
        folder.run(&format!("render --resume {file} --frames 32 --seed 1 -o same.exr")).exits(1).says("--seed was 0");
    }
}

#[test]
fn files_of_format_1_go_on_given_only_their_paths() {
    let folder = Folder::new();
    for (file, paths, flags) in format_1_files() {
        folder.run(&format!("render {paths} {flags} --size 16x9 --spp 2 --frames 64 -o whole.exr")).exits(0);
        for given in [paths.clone(), format!("{paths} {flags} --size 16x9 --spp 2")] {
            folder.run(&format!("render {given} --frames 64 --resume {file} -o resumed.exr")).exits(0);
            // The file may come from another device, so not bit for bit.
            assert!(rms_difference(&folder.exr("resumed.exr"), &folder.exr("whole.exr")) < 0.01);
        }
        // What has gone on is of format 2, and knows its paths.
        folder.run("render --resume resumed.exr --frames 65 -o resumed.exr").exits(0);
    }
}

/// These too must open in every later release. Never make them anew.
#[test]
fn files_of_format_2_are_written_out_whole_and_go_on_with_no_other_flag() {
    let folder = Folder::new();
    let path = |name| fixture(name).display().to_string();
    let staged = format!(
        "{} --env {} --floor --background transparent --denoise --eye 0.5,1,4 --target 0,0,0 --aperture 0.05 \
        --set material0.roughness=0.3",
        path("format-1.gltf"),
        path("dwaa.exr")
    );
    let staged_channels = "meanR meanG meanB halfDifference coverage backdrop shadow backdropDifference \
        albedo.R albedo.G albedo.B normal.X normal.Y normal.Z Z";
    for (file, flags, channels) in [
        (path("format-2-spheres.exr"), "spheres --set large.radius=0.4", "R G B halfDifference"),
        (path("format-2-staged.exr"), &staged, staged_channels),
    ] {
        folder.run(&format!("render --resume {file} --no-denoise -o same.exr")).exits(0).says("64 samples");
        for channel in channels.split(' ') {
            assert_eq!(folder.channel("same.exr", channel), folder.channel(&file, channel), "{channel}");
        }
        folder.run(&format!("render {flags} --size 16x9 --spp 2 --frames 64 -o whole.exr")).exits(0);
        folder.run(&format!("render --resume {file} --frames 64 -o resumed.exr")).exits(0);
        // The file may come from another device, so not bit for bit.
        assert!(rms_difference(&folder.exr("resumed.exr"), &folder.exr("whole.exr")) < 0.01);
    }
}

#[test]
fn a_file_of_format_1_is_refused_for_another_model_or_environment() {
    let (folder, [.., (file, paths, _)]) = (Folder::new(), format_1_files());
    let resumed = |paths: &str| folder.run(&format!("render {paths} --frames 64 --resume {file} -o resumed.exr"));
    resumed("").exits(1).says("does not store the paths").says("--env").says("--frames 32");

    let (model, environment) = paths.split_once(" --env ").unwrap();
    let text = std::fs::read_to_string(model).unwrap();
    folder.write("dimmer.gltf", text.replace("\"intensity\": 2", "\"intensity\": 1.5"));
    folder.write("brighter.hdr", sky(0.52));
    resumed(&format!("dimmer.gltf --env {environment}")).exits(1).says("scene's content").says("trial render");
    resumed(&format!("{model} --env brighter.hdr")).exits(1).says("trial render");
    resumed(&format!("{model} --env sky")).exits(1).says("--env (the environment)");

    // The denoiser would take the other model's edges, though it adds no sample.
    let denoised = |model: &str| {
        folder.run(&format!("render {model} --env {environment} --frames 32 --resume {file} --denoise -o clean.png"))
    };
    denoised("dimmer.gltf").exits(1).says("trial render").says("--no-denoise");
    denoised(model).exits(0);

    // Writing it out must not pass the other model off as its own.
    folder.run(&format!("render dimmer.gltf --env {environment} --frames 32 --resume {file} -o same.exr")).exits(0);
    folder.run(&format!("render dimmer.gltf --env {environment} --frames 64 --resume same.exr -o more.exr")).exits(1);
}

/// The file with its header and pixels changed, and a checksum to match.
fn forged(path: &Path, change: impl FnOnce(&mut serde_json::Value, &mut Pixels<f32>)) -> Vec<u8> {
    let Saved { header, mut mean, .. } = Saved::read(path).unwrap();
    let mut json = serde_json::to_value(header).unwrap();
    change(&mut json, &mut mean);
    let mut channels = Channels::new(mean.size);
    channels.add(&PLAIN_MEAN, &mean).unwrap();
    encode::exr(channels, Some(&serde_json::from_value(json).unwrap())).unwrap()
}

#[test]
fn a_mean_of_another_revision_goes_on_only_if_it_is_the_same_picture() {
    let folder = Folder::new();
    // So many samples that the trial can afford only some of them.
    folder.run("render --size 160x90 --frames 20 --spp 16 -o own.exr").exits(0);
    for (factor, exit_code) in [(1.0, 0), (1.05, 1)] {
        let older = forged(&folder.path("own.exr"), |header, mean| {
            header["recipe"]["revision"] = 0.into();
            // The green of one corner.
            mean.values
                .chunks_mut(160)
                .skip(64)
                .for_each(|row| row[..32].iter_mut().for_each(|pixel| pixel[1] *= factor));
        });
        folder.write("older.exr", older);
        let ran = folder.run("render --resume older.exr --frames 21 -o more.exr").exits(exit_code);
        assert_eq!(ran.err.contains("draws the scene differently"), exit_code == 1, "{}", ran.err);
        folder.run("render --resume older.exr -o same.exr").exits(0);
        assert_eq!(Saved::read(&folder.path("same.exr")).unwrap().header.recipe.revision, 0);
    }
}

#[test]
fn a_mean_that_stopped_within_a_frame_opens_with_its_scene_gone() {
    let folder = Folder::new();
    folder.write("model.gltf", Gltf::square().text());
    folder.run("render model.gltf --env 1 --size 4x4 --frames 7 -o a.exr").exits(0);
    folder.write("a.exr", forged(&folder.path("a.exr"), |header, _| header["recipe"]["picture"]["spp"] = 10.into()));
    folder.run("render --resume a.exr -o b.exr").exits(0).says("10 samples");
    std::fs::remove_file(folder.path("model.gltf")).unwrap();
    folder.run("render --resume a.exr -o b.exr").exits(0).says("stays incomplete").says("7 samples");
    assert!(folder.channels("a.exr") == folder.channels("b.exr"));
}

#[test]
fn no_damage_to_a_file_goes_unnoticed() {
    let folder = Folder::new();
    folder.run("render --size 6x4 --frames 3 -o a.exr").exits(0);
    let (whole, bytes) = (Saved::read(&folder.path("a.exr")).unwrap(), std::fs::read(folder.path("a.exr")).unwrap());
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        // Some bytes, such as those of the pixels' aspect ratio, mean nothing to a mean.
        if let Ok(read) = Saved::read(&folder.write("damaged.exr", damaged)) {
            assert!(read.mean == whole.mean && read.header == whole.header, "byte {at}");
        }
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
    folder.write("newer.exr", with_attribute("meanlight:format", |version| *version = AttributeValue::I32(3)));
    folder.run("render --size 8x8 --frames 1 --view normals -o normals.exr").exits(0);
    folder.write("text.exr", "hello");
    for (name, reason) in [
        ("newer.exr", "format version 3"),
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
        match Saved::read(&Folder::new().write("saved.exr", bytes)) {
            Ok(saved) => {
                let counts = [saved.header.samples, saved.header.recipe.picture.spp];
                prop_assert!(counts.iter().all(|count| (1..=SAMPLES).contains(count)) && saved.mean.values.len() == 144);
            }
            Err(error) => prop_assert!(error.to_string().contains("saved.exr")),
        }
    }
}
