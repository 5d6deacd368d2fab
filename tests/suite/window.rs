//! The window itself: presenting, resizing, idling and closing.

use crate::support::desktop::{Desktop, Running};
use crate::support::program::{Folder, eventually, run};
use std::time::Duration;

#[test]
fn three_hundred_frames_with_resizes_and_a_minimise_equal_the_render() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 200x120 --frames 300 --spp 1 --no-panel");
    for size in ["333 201", "1 1", "120 300", "241 135"] {
        window.xdo(&format!("windowsize --sync WINDOW {size}"));
        std::thread::sleep(Duration::from_millis(200));
    }
    window.xdo("windowminimize --sync WINDOW sleep 0.5 windowactivate --sync WINDOW");
    window.await_picture(&desktop.rendered("--size 241x135 --frames 300"));
    window.await_title(&["300 frames, 300 samples a pixel", "ms a frame", "done"]);
    window.close().exits_clean();
}

#[test]
fn a_finished_window_sleeps_keeps_its_mean_and_repaints_when_exposed() {
    let desktop = Desktop::new();
    let mut command = desktop.folder.faulty("--size 320x180 --frames 40 --spp 1 --no-panel --validate");
    command.env("CALL_LOG", "calls");
    let window = desktop.open_command(command);
    let calls = || std::fs::read_to_string(desktop.folder.path("calls")).unwrap();
    let expected = desktop.rendered("--size 320x180 --frames 40");
    window.await_picture(&expected);

    // Between the first frame and the last, nothing may wait for the whole device.
    let from_first_present = calls().split_once("vkQueuePresentKHR").unwrap().1.to_owned();
    assert!(!from_first_present.contains("vkDeviceWaitIdle"));

    eventually("a whole second of sleep", || {
        let before = (window.cpu_ticks(), calls().len());
        std::thread::sleep(Duration::from_secs(1));
        (before == (window.cpu_ticks(), calls().len())).then_some(())
    });

    let dispatches = calls().matches("vkCmdDispatch").count();
    window.xdo("windowminimize --sync WINDOW sleep 0.3 windowactivate --sync WINDOW");
    window.await_picture(&expected);
    assert_eq!(calls().matches("vkCmdDispatch").count(), dispatches);
    window.close().exits_clean();
}

#[test]
fn a_sliders_tick_and_a_new_feature_never_wait_for_the_whole_device() {
    let desktop = Desktop::new();
    let mut command = desktop.folder.faulty("cornell --size 800x600 --frames 1 --spp 1 --depth 2 --validate");
    command.env("CALL_LOG", "calls");
    let window = desktop.open_command(command);
    window.await_title(&["done"]);
    window.press("Scene");
    let count = |name| String::from_utf8(desktop.folder.read("calls")).unwrap().matches(name).count();
    let (waits, pipelines) = (count("vkDeviceWaitIdle"), count("vkCreateComputePipelines"));
    window.slide("Metallic", 0.5);
    window.await_title(&["done"]);
    assert!(count("vkCreateComputePipelines") > pipelines);
    assert_eq!(count("vkDeviceWaitIdle"), waits);
    window.close().exits_clean();
}

#[test]
fn a_pick_whose_pipeline_fails_is_given_up_and_the_window_goes_on() {
    let desktop = Desktop::new();
    let open = |faults: &str| {
        let mut command = desktop.folder.faulty("--size 800x450 --frames 1 --spp 1 --validate");
        command.env("CALL_LOG", "calls").envs((!faults.is_empty()).then_some(("FAULTS", faults)));
        let window = desktop.open_command(command);
        window.await_title(&["done"]);
        window
    };
    open("").close().exits_clean();
    let at_start = String::from_utf8(desktop.folder.read("calls")).unwrap().matches("vkCreateComputePipelines").count();
    let window = open(&format!("vkCreateComputePipelines:{}:-1", at_start + 1));
    window.click([400, 250]);
    eventually("the complaint", || window.shows("cannot create").then_some(()));
    window.close().exits_clean();
}

#[test]
fn out_of_date_and_suboptimal_lose_and_repeat_no_sample() {
    const OUT_OF_DATE: i32 = -1000001004;
    const SUBOPTIMAL: i32 = 1000001003;
    const TIMEOUT: i32 = 2;
    let desktop = Desktop::new();
    let acquires =
        [(1, OUT_OF_DATE), (4, OUT_OF_DATE), (5, OUT_OF_DATE), (7, SUBOPTIMAL), (9, TIMEOUT), (14, SUBOPTIMAL)];
    let presents = [(2, SUBOPTIMAL), (7, OUT_OF_DATE), (8, OUT_OF_DATE), (11, SUBOPTIMAL)];
    let faults = acquires.map(|(call, code)| format!("vkAcquireNextImageKHR:{call}:{code}")).into_iter();
    let faults: Vec<_> =
        faults.chain(presents.map(|(call, code)| format!("vkQueuePresentKHR:{call}:{code}"))).collect();
    let mut command = desktop.folder.faulty("--size 160x90 --frames 20 --spp 1 --no-panel --validate");
    command.env("FAULTS", faults.join(","));
    let window = desktop.open_command(command);
    window.await_title(&["20 frames", "done"]);
    window.key("ctrl+e");
    eventually("the saved file", || desktop.folder.path("meanlight.exr").exists().then_some(()));
    assert_eq!(window.close().exits_clean().err.matches("injected").count(), faults.len());
    desktop.folder.run("render --size 160x90 --frames 20 -o expected.exr").exits(0);
    assert!(desktop.folder.exr("meanlight.exr") == desktop.folder.exr("expected.exr"));
}

#[test]
fn both_kinds_of_surface_show_the_same_colours() {
    let desktop = Desktop::new();
    let picture = "--size 800x450 --frames 2 --spp 1 --set large.colour=1,0,0";
    let [unorm, srgb] = ["UNORM_TOO", "SRGB_ONLY"].map(|switch| {
        let mut command = desktop.folder.faulty(&format!("{picture} --validate"));
        command.env(switch, "1");
        let window = desktop.open_command(command);
        window.await_picture_beside_panel(&desktop.rendered(picture));
        let card = window.screenshot()[(14, 200)];
        window.close().exits_clean();
        card
    });
    assert_eq!((unorm.0, srgb.0), ([24, 26, 31], [24, 26, 31]));
}

#[test]
fn it_presents_under_wayland_at_both_scales_and_closes_cleanly() {
    for scale in [1, 2] {
        let folder = Folder::new();
        let mut weston = folder.program("weston");
        weston.args(["--backend=headless-backend.so", "--no-config", "--socket=test", "--log=weston.log"]);
        // Weston 10's software renderer crashes when any winit window's decorations change scale.
        weston.args((scale == 1).then_some("--use-pixman"));
        let weston = Running::start(weston.arg(format!("--scale={scale}")).env("XDG_RUNTIME_DIR", folder.path("")));
        eventually("weston", || folder.path("test").exists().then_some(()));
        for size in ["333x201", "900x600", "64x64"] {
            let mut command = folder.faulty(&format!("--size {size} --frames 8 --spp 1 --exit --validate"));
            run(command
                .env("XDG_RUNTIME_DIR", folder.path(""))
                .env("WAYLAND_DISPLAY", "test")
                .env("CALL_LOG", "calls"))
            .exits_clean();
        }
        assert!(std::fs::read_to_string(folder.path("calls")).unwrap().matches("vkQueuePresentKHR").count() >= 6);
        // Wayland sends the next redraw only after a present, and this one never arrives.
        let mut command = folder.faulty("--size 64x64 --frames 8 --spp 1 --exit --validate");
        command.env("XDG_RUNTIME_DIR", folder.path("")).env("WAYLAND_DISPLAY", "test").env("CALL_LOG", "refused");
        run(command.env("FAULTS", "vkQueuePresentKHR:2:-1000001004").env("REFUSED_IS_UNSEEN", "1")).exits_clean();
        assert!(std::fs::read_to_string(folder.path("refused")).unwrap().matches("vkQueuePresentKHR").count() > 2);
        drop(weston);
    }
}
