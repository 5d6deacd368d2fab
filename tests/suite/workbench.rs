//! Edited barriers in `render`, `explain` and the window, the worst case, and the times of the steps.

use crate::support::desktop::Desktop;
use crate::support::program::{Folder, eventually, run};
use crate::support::*;
use image::RgbImage;

const PICTURE: &str = "--size 160x90";

/// The share of its pixels that have something of the undefined magenta. The spheres are grey.
fn torn_share(picture: &RgbImage) -> f64 {
    mean(picture.pixels().map(|pixel| f64::from(pixel[0] > pixel[1].saturating_add(20))))
}

#[test]
fn a_hazard_changes_the_exit_code_only_under_validate() {
    let desktop = Desktop::new();
    for command in ["render --frames 4 -o a.png", "--frames 4 --spp 1 --exit"] {
        let command = format!("{command} {PICTURE} --barrier after-trace=none");
        let ran = desktop.run(&command).exits(0).says("Hazard on mean B").says("SYNC-HAZARD-READ-AFTER-WRITE");
        assert!(!ran.err.contains("validation message"), "{}", ran.err);
        desktop.run(&format!("{command} --validate")).exits(3);
        desktop
            .run(&format!("{} --validate", command.replace("=none", ".dst_stage=ALL_COMMANDS")))
            .exits_clean()
            .says("wider");
    }
    let explained = desktop.run("explain --barrier before-blit.dst_access=NONE").exits(0);
    explained.says("\n+ ").says("NONE -> NONE\n+").says("Hazard on the swapchain image").says("SYNC-HAZARD");
    desktop.run("render -o a.png --barrier after-trace.stage=BLIT").exits(2).says("src_stage");
}

#[test]
fn invalid_calls_are_made_only_in_a_child_on_a_software_device() {
    let desktop = Desktop::new();
    let invalid = "--barrier before-blit.new_layout=GENERAL";
    desktop.run(&format!("render {PICTURE} {invalid} -o a.png")).exits(1).says("Invalid").says("child process");
    // The one message is the child's, so this process has made no such call.
    for command in ["render -o a.png", "--frames 4 --exit"] {
        desktop.run(&format!("{command} {PICTURE} {invalid} --validate")).exits(3).says("\n1 validation message\n");
    }
    assert!(!desktop.folder.path("a.png").exists());

    let on_a_gpu = |arguments: &str| run(desktop.folder.faulty(arguments).env("POSE_AS_GPU", "1"));
    on_a_gpu(&format!("lab {invalid}")).exits(0).says("Invalid").says("there is none");
    on_a_gpu(&format!("lab {invalid} --isolated")).exits(1).says("only on a software device");
    on_a_gpu("lab --barrier after-trace=none").exits(0).says("SYNC-HAZARD");
}

#[test]
fn with_right_barriers_the_worst_case_is_the_usual_picture() {
    let folder = Folder::new();
    let render = |flags: &str| {
        folder.run(&format!("render cornell --size 32x18 --frames 6 {flags} -o a.exr --validate")).exits_clean();
        folder.exr("a.exr").values.into_iter().map(|[r, g, b, _]| [r, g, b].map(f32::to_bits)).collect::<Vec<_>>()
    };
    let usual = render("");
    assert!(usual == render("--worst-case"));
    assert!(usual == render("--worst-case --barrier after-trace.src_stage=ALL_COMMANDS"));
    assert!(usual != render("--worst-case --barrier after-trace=none"));
}

#[test]
fn the_worst_case_tears_the_picture_by_the_hazard_and_repeats_exactly() {
    let folder = Folder::new();
    let render = |flags: &str| {
        folder
            .run(&format!("render {PICTURE} {flags} --worst-case -o a.png --validate"))
            .exits_clean()
            .says("Simulation");
        folder.png("a.png")
    };
    for frames in [1, 2, 3, 4, 256] {
        let flags = format!("--frames {frames} --barrier after-trace=none");
        let picture = render(&flags);
        assert!(torn_share(&picture) > 0.4 && torn_share(&picture) < 0.6 && picture == render(&flags), "{frames}");
    }
    let [unordered, unseen] =
        ["=none", ".dst_access=NONE"].map(|edit| render(&format!("--frames 8 --barrier after-trace{edit}")));
    assert!(torn_share(&unseen) > 0.25 && unseen != unordered);
    assert!(unordered == render("--frames 8 --barrier after-trace.src_stage=VERTEX_SHADER"));
    for edit in [
        "before-resolve.src_stage=NONE",
        "after-resolve.dst_access=NONE",
        "before-panel.old_layout=UNDEFINED",
        "acquire=none",
    ] {
        assert!(torn_share(&render(&format!("--frames 2 --barrier {edit}"))) > 0.25, "{edit}");
    }
}

#[test]
fn a_mean_of_edited_barriers_or_of_a_lesson_cannot_be_resumed() {
    let desktop = Desktop::new();
    let refused =
        |file: &str| desktop.run(&format!("render --resume {file} --frames 9 -o more.exr")).exits(1).says("--barrier");
    desktop.run(&format!("render {PICTURE} --frames 4 --barrier after-trace=none -o edited.exr")).exits(0);
    refused("edited.exr");
    desktop.run("render --resume edited.exr --barrier after-trace=none -o more.exr").exits(2);

    let window = desktop.open(&format!("{PICTURE} --frames 4 --spp 1 --break no-swap"));
    window.await_title(&["done"]);
    window.key("ctrl+e");
    eventually("the saved file", || desktop.folder.path("meanlight.exr").exists().then_some(()));
    window.close();
    refused("meanlight.exr");
}

#[test]
fn the_lab_tab_edits_a_barrier_simulates_it_and_times_the_steps() {
    let desktop = Desktop::new();
    // Tall enough to leave some of the picture beside the banner.
    let picture = "--size 800x720 --frames 3 --spp 1";
    let window = desktop.open(picture);
    let await_text = |text: &str| eventually(text, || window.shows(text).then_some(()));
    ["Lab", "Barriers", "before-resolve"].into_iter().for_each(|label| window.press(label));
    window.choose("src_stage", "ALL_COMMANDS");
    await_text("Right, but wider than needed");
    assert!(!window.log().contains("validation ["));
    window.choose("src_stage", "NONE");
    ["Hazard on the display image", "SYNC-HAZARD-WRITE-AFTER-READ"].into_iter().for_each(await_text);

    window.press("Worst case");
    await_text("Simulation");
    eventually("the torn picture", || (torn_share(&window.screenshot()) > 0.15).then_some(()));
    window.xdo("windowsize --sync WINDOW 900 500 sleep 0.5 windowsize --sync WINDOW 800 720");
    window.press("Mend");
    window.press("Cost");
    window.await_picture_beside_panel(&desktop.rendered(picture));
    window.key("r");
    ["3. trace", "10. blit", "15. present"].into_iter().for_each(await_text);
    let log = window.close().exits(3).err;
    assert!(
        log.lines().filter(|line| line.starts_with("validation [")).all(|line| line.contains("SYNC-HAZARD")),
        "{log}"
    );
}

#[test]
fn explain_times_each_step_and_the_trace_follows_the_pictures_size() {
    let desktop = Desktop::new();
    let times = |size: &str| {
        let out = desktop.run(&format!("explain --time --size {size}")).exits(0).out;
        let time = |line: &str| {
            (line.trim().split_once('.').unwrap().0.parse().unwrap(), line[30..38].trim().parse().unwrap())
        };
        out.lines().filter(|line| line.contains(" ms on the ")).map(time).collect::<Vec<(u32, f64)>>()
    };
    let (small, large) = (times("32x18"), times("480x270"));
    assert!(small.iter().map(|time| time.0).eq((1..=15).filter(|&step| step != 5)));
    assert!(large[2].1 > 3.0 * small[2].1 && large[2].1 > large[3].1, "{small:?} {large:?}");
}
