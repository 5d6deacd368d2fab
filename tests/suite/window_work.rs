//! The ways in which the window could lose work: a change, a resize, the colour picker, closing.

use crate::support::desktop::{Desktop, Window};
use crate::support::program::eventually;
use crate::viewer::copied_arguments;
use std::time::Duration;

const PICTURE: &str = "--size 800x450 --frames 4 --spp 1";

/// Paused at frame 4, so that a restart shows as frame 1 and tracing cannot pass for an undo.
fn paused_at_the_fourth_frame(window: &Window) {
    window.await_title(&[" 4 frames", "done"]);
    window.key("space");
}

#[test]
fn ctrl_z_brings_the_mean_back_after_each_kind_of_change() {
    let desktop = Desktop::new();
    let (window, expected) = (desktop.open(PICTURE), desktop.rendered(PICTURE));
    paused_at_the_fourth_frame(&window);
    let changes: [&dyn Fn(); 6] = [
        &|| drop((window.point([450, 250]), window.xdo("click 5 sleep 0.6"))),
        &|| window.drag(1, [450, 250], [500, 270]),
        &|| window.key("r"),
        &|| drop(window.xdo("windowsize --sync WINDOW 700 500")),
        &|| {
            window.press("Scene");
            window.choose("Scene", "cornell");
        },
        &|| {
            window.press("Lab");
            window.point(window.widget("wrong-stage").centre());
            window.xdo("click --repeat 20 --delay 10 5 sleep 1");
            window.press("no-jitter");
        },
    ];
    for change in changes {
        change();
        window.await_title(&[" 1 frames, 1 samples", "(paused)"]);
        window.key("ctrl+z");
        window.await_title(&[" 4 frames"]);
        window.await_picture_beside_panel(&expected);
    }
    window.key("ctrl+z");
    eventually("the end of the undos", || window.shows("Nothing to undo").then_some(()));
    window.close().exits_clean();
}

#[test]
fn opening_the_colour_picker_changes_nothing_and_using_it_does() {
    let desktop = Desktop::new();
    let window = desktop.open(&format!("{PICTURE} --set large.colour=0.83,0.21,0.1234"));
    paused_at_the_fourth_frame(&window);
    let before = copied_arguments(&desktop, &window);
    window.press("Scene");
    let button = window.beside("Colour");
    window.click(button.centre());
    eventually("the picker", || window.shows("📋").then_some(()));
    window.key("Escape");
    assert!(window.frames() == 4 && copied_arguments(&desktop, &window) == before);

    window.press("Scene");
    window.click(button.centre());
    // The square of shades is under the picker's first row.
    let [x, y] = window.widget("📋").centre();
    window.click([x + 60, y + 100]);
    window.await_title(&[" 1 frames"]);
    window.key("Escape");
    window.close().exits_clean();
}

#[test]
fn a_failed_resize_is_tried_again_and_then_leaves_the_old_picture_and_live_controls() {
    let desktop = Desktop::new();
    // The first three images are the first picture's.
    let open = |faults: &str| {
        let mut command = desktop.folder.faulty("--size 200x100 --frames 4 --spp 1 --no-panel --validate");
        command.env("FAULTS", faults).env("CALL_LOG", "calls");
        let window = desktop.open_command(command);
        window.await_title(&["done"]);
        window.xdo("windowsize --sync WINDOW 600 300");
        window
    };
    for faults in ["vkCreateImage:4:-2", "vkCreateSwapchainKHR:2:-2"] {
        let window = open(faults);
        window.await_picture(&desktop.rendered("--size 600x300 --frames 4"));
        assert!(!window.close().exits_clean().says("injected").err.contains("cannot create"));
    }

    let window = open(&(4..100).map(|call| format!("vkCreateImage:{call}:-2")).collect::<Vec<_>>().join(","));
    eventually("the complaint", || window.shows("cannot create").then_some(()));
    // The complaint covers the lower half.
    let await_stretched = |arguments: &str| {
        let small = desktop.rendered(&format!("--size 200x100 --frames 4 {arguments}"));
        eventually("the stretched picture", || {
            let shown = window.screenshot();
            let is_shown =
                |(x, y, pixel): (u32, u32, &image::Rgb<u8>)| shown[(3 * x + 1, 3 * y + 1)][0].abs_diff(pixel[0]) <= 1;
            small.enumerate_pixels().filter(|(_, y, _)| *y < 55).all(is_shown).then_some(())
        });
    };
    await_stretched("");
    window.key("f");
    let mut framed = crate::support::spheres([200, 100], 4, 1).integral;
    framed.camera.fit_to(&framed.scene.extremes(), framed.size);
    let triple = |v: glam::DVec3| format!("{},{},{}", v.x, v.y, v.z);
    await_stretched(&format!("--eye={} --target={}", triple(framed.camera.eye), triple(framed.camera.target)));
    assert_eq!(window.close().exits_clean().err.matches("injected").count(), 2);
}

#[test]
fn closing_on_half_a_minute_of_unsaved_tracing_asks_first() {
    let desktops = [(); 4].map(|()| Desktop::new());
    let [asking, saved, scripted, signalled] = [(0, ""), (1, ""), (2, "--exit"), (3, "")]
        .map(|(index, flag)| desktops[index].open(&format!("--size 420x200 --depth 1 --spp 1 --no-panel {flag}")));
    std::thread::sleep(Duration::from_secs(32));

    let escape = |window: &Window| window.xdo("key Escape");
    escape(&scripted);
    scripted.await_exit().exits_clean();
    saved.key("ctrl+s");
    eventually("the PNG", || saved.log().contains("Saved ").then_some(()));
    escape(&saved);
    saved.await_exit().exits_clean();

    signalled.process.signal(libc::SIGTERM);
    signalled.await_exit().exits(143);
    desktops[3].folder.run("render --resume meanlight.exr -o a.png").exits(0);

    asking.key("Escape");
    asking.widget("Save and close");
    asking.key("Escape");
    eventually("the question to go", || (!asking.shows("Save and close")).then_some(()));
    // A slip of the hand restarts the mean, but it is the long one that gets saved.
    let frames = asking.frames();
    asking.key("r");
    eventually("the restart", || (asking.frames() < frames).then_some(()));
    asking.key("Escape");
    asking.widget("Save and close");
    asking.xdo("key Return");
    asking.await_exit().exits_clean();
    let report = desktops[0].folder.run("render --resume meanlight.exr -o a.png --json").exits(0).json();
    assert!(report["frames"].as_u64().unwrap() >= frames.into());
}
