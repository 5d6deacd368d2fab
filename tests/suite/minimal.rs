//! `examples/minimal.rs`: as it is, copied into a crate of its own, and with the worksheet's blur.

use crate::support::desktop::Desktop;
use crate::support::docs::{repository, section};
use crate::support::mean;
use crate::support::program::{BINARY, Folder, eventually, run};
use image::RgbImage;
use std::path::{Path, PathBuf};

/// Runs a program under the layer, with the variables that `docs/minimal.md` gives. Returns its window's
/// picture after a resize and at least 128 samples, and all that it printed.
fn watch(desktop: &Desktop, program: &Path) -> (RgbImage, String) {
    let page = section("docs/minimal.md", "Validate it");
    let (for_newer, for_older) = page.split_once("layer 1.3.239").unwrap();
    let is_newer = meanlight::gpu::Instance::validation_layer_version().unwrap().unwrap() >= [1, 4, 0];
    let (mut command, variables) = (desktop.folder.program(program), if is_newer { for_newer } else { for_older });
    command.envs(variables.lines().filter_map(|line| line.trim().strip_prefix("export ")?.split_once('=')));
    let window = desktop.open_command(command);
    for size in ["333 201", "1 1", "160 90"] {
        window.xdo(&format!("windowsize --sync WINDOW {size} sleep 0.2"));
    }
    window.xdo("windowminimize --sync WINDOW sleep 0.3 windowactivate --sync WINDOW");
    eventually("a picture of the new size", || {
        Some(window.screenshot()).filter(|shot| shot.dimensions() == (160, 90) && shot[(0, 0)][0] > 0)
    });
    eventually("128 samples", || Some(()).filter(|()| window.frames() >= 128));
    let picture = window.screenshot();
    (picture, window.close().exits(0).err)
}

fn mean_difference(a: &RgbImage, b: &RgbImage) -> f64 {
    mean(a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b).into()))
}

/// The largest step in brightness from one row to the next.
fn sharpness(picture: &RgbImage) -> u8 {
    picture.iter().zip(&picture.as_raw()[3 * 160..]).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

fn build(folder: &Folder) -> PathBuf {
    // It is kept from run to run, since building winit takes a minute.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("minimal");
    let mut cargo = folder.program(env!("CARGO"));
    run(cargo.args(["build", "--offline"]).env("CARGO_TARGET_DIR", &target).env("CARGO_PROFILE_DEV_DEBUG", "false"))
        .exits(0);
    target.join("debug/minimal")
}

#[test]
fn it_draws_the_spheres_resizes_and_exits_with_nothing_to_report() {
    let desktop = Desktop::new();
    let (picture, printed) = watch(&desktop, &Path::new(BINARY).with_file_name("examples/minimal"));
    assert_eq!(printed, "");
    // The noise of 128 samples is 1.3 levels.
    let difference = mean_difference(&picture, &desktop.rendered("--size 160x90 --frames 256"));
    assert!(difference < 2.0, "{difference}");
}

#[test]
fn it_builds_in_an_empty_crate_and_takes_the_worksheets_blur() {
    let (folder, desktop) = (Folder::new(), Desktop::new());
    folder.follow(&section("docs/minimal.md", "Copy it out"));
    folder.write("src/main.rs", repository("examples/minimal.rs"));
    folder.write("src/minimal.comp", repository("examples/minimal.comp"));
    // For the versions that have been downloaded.
    folder.write("Cargo.lock", repository("Cargo.lock"));
    let (sharp, printed) = watch(&desktop, &build(&folder));
    assert_eq!(printed, "");

    folder.follow(&section("docs/worksheet.md", "5."));
    let (blurred, printed) = watch(&desktop, &build(&folder));
    assert_eq!(printed, "");
    let ([before, after], change) = ([&sharp, &blurred].map(sharpness), mean_difference(&sharp, &blurred));
    assert!(after < before / 2 && change < 6.0, "{before} {after} {change}");

    // The silence above means something only if the layer misses a barrier.
    folder.edit("src/main.rs", "memory_barriers(&blurred)", "memory_barriers(&blurred[..0])");
    assert!(watch(&desktop, &build(&folder)).1.contains("SYNC-HAZARD-READ-AFTER-WRITE"));
}
