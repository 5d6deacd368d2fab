//! Every Vulkan call that can fail, failing in turn.

use crate::support::desktop::Desktop;
use crate::support::program::{Folder, Ran, run};
use crate::support::*;
use rayon::prelude::*;
use std::process::Command;

/// Fails each distinct call stack of a run once. The errors take turns; `FAULT_ROUND=1` gives each site its
/// other one, and `FAULT_HALF=0` or 1 takes only half of the sites. `command` and `check` are told the site, which is 0
/// for the run in which nothing fails.
pub fn fail_each_site(folder: &Folder, command: impl Fn(usize) -> Command + Sync, check: impl Fn(usize, &Ran) + Sync) {
    run(command(0).env("CALL_LOG", "calls")).exits_clean();
    let sites = std::fs::read_to_string(folder.path("calls")).unwrap().matches(" site").count();
    let round = std::env::var("FAULT_ROUND").unwrap_or("0".into());
    let half = std::env::var("FAULT_HALF").ok().map(|half| half.parse::<usize>().unwrap());
    // In pairs, so that each half has both errors.
    let chosen: Vec<_> = (1..=sites).filter(|site| half.is_none_or(|half| site / 2 % 2 == half)).collect();
    let injected = chosen.par_iter().filter(|&&site| {
        let ran = run(command(site).env("FAULTS", format!("site:{site}:{round}")));
        let explained = ran.code == 0 || (ran.code == 1 && ran.err.contains("meanlight: "));
        assert!(explained && !ran.err.contains("validation ["), "site {site} exited with {}:\n{}", ran.code, ran.err);
        check(site, &ran);
        ran.err.contains("injected")
    });
    // A few sites depend on timing, and are not reached in every run.
    let injected = injected.count();
    assert!(sites > 100 && injected > chosen.len() * 9 / 10, "{injected} of {}", chosen.len());
}

#[test]
fn each_failure_of_a_render_ends_in_a_message_or_the_right_picture_and_leaks_nothing() {
    let folder = Folder::new();
    // Just large enough for the guide to learn before the fifth sample.
    folder.run("render cornell --size 96x96 --depth 2 --frames 4 --spp 1 -o start.exr").exits(0);
    fail_each_site_of_render(&folder, "--frames 5 --resume start.exr --exposure 0");
}

#[test]
#[ignore = "its 800 calls take minutes, so run it after a change to the denoiser"]
fn so_does_each_failure_of_a_denoised_one() {
    fail_each_site_of_render(&Folder::new(), "--size 24x16 --frames 2 --denoise");
}

fn fail_each_site_of_render(folder: &Folder, arguments: &str) {
    let render = |site| folder.faulty(&format!("render {arguments} -o {site}.png --validate"));
    fail_each_site(folder, render, |site, ran| {
        let picture = format!("{site}.png");
        if ran.code == 0 || folder.path(&picture).exists() {
            assert!(folder.png(&picture) == folder.png("0.png"), "site {site} left a wrong picture:\n{}", ran.err);
        }
    });
}

#[test]
fn each_failure_of_the_window_ends_in_a_message_and_leaks_nothing() {
    let desktop = Desktop::new();
    let window = "--size 64x64 --frames 4 --spp 1 --view albedo --exit --validate";
    fail_each_site(&desktop.folder, |_| desktop.on_display(desktop.folder.faulty(window)), |_, _| {});
}

#[test]
fn a_lost_device_comes_with_advice() {
    let folder = Folder::new();
    run(folder.faulty("render -o a.png").env("FAULTS", "vkQueueSubmit2:6:-4")).exits(1).says("lost").says("--device");
    assert!(!folder.path("a.png").exists());
}

#[test]
fn a_size_too_large_for_the_device_gets_the_figures() {
    let gpu = gpu();
    let error = gpu.check_room("the scene", gpu.adapter().memory + 1_000_000, 0).unwrap_err().to_string();
    assert!(
        error.contains(&format!("has {} MB", gpu.adapter().memory.div_ceil(1_000_000))) && error.contains("needs"),
        "{error}"
    );
}
