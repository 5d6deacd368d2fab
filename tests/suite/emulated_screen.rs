//! The window on an emulated swapchain, which also serves a GPU that has no display.

use crate::support::desktop::{Desktop, Window};
use crate::support::program::{eventually, within_one_level};
use crate::support::screen::{Pace, Screen};
use crate::viewer::copied_arguments;
use std::thread::sleep;
use std::time::Duration;

/// `SCENES=A,B` gives these tests others.
fn scenes() -> Vec<String> {
    std::env::var("SCENES").unwrap_or("spheres,cornell".into()).split(',').map(String::from).collect()
}

/// Drags the slider beside a text from one share of its length to another, in small steps as a hand does.
fn sweep(window: &Window, text: &str, [from, to]: [f64; 2]) {
    let slider = window.beside(text);
    let steps = (0..=30).map(|step| slider.at(from + (to - from) * f64::from(step) / 30.0));
    let moves: Vec<_> = steps.map(|[x, y]| format!("mousemove --window WINDOW {x} {y} sleep 0.03")).collect();
    window.xdo(&format!("{} mousedown 1 {} mouseup 1", moves[0], moves.join(" ")));
    eventually("the change", || (!window.title().contains("preparing")).then_some(()));
}

#[test]
fn resizing_the_panel_and_scrubbing_show_what_render_makes() {
    for scene in scenes() {
        let desktop = Desktop::new();
        let screen = Screen(&desktop);
        let window = screen.open(&format!("{scene} --size 300x200 --frames 3 --spp 1 --depth 3 --validate"));
        for size in ["333 201", "1 1", "800 450"] {
            window.xdo(&format!("windowsize --sync WINDOW {size} sleep 0.2"));
        }
        window.press("Scene");
        sweep(&window, "Sky strength", [0.5, 0.6]);
        let shows = |frames: &str| {
            let arguments = copied_arguments(&desktop, &window);
            assert!(arguments.contains(frames) && arguments.contains("--env-strength"), "{arguments}");
            let expected = desktop.rendered(&arguments);
            window.key("Tab");
            eventually("the expected picture", || within_one_level(&screen.picture(), &expected).then_some(()));
            window.key("Tab");
        };
        window.await_title(&["done"]);
        shows("--frames 3");
        window.press("Pause");
        let scrubber = window.widget("Past frames");
        window.drag(1, scrubber.at(0.99), scrubber.at(0.01));
        shows("--frames 1");
        window.close().exits_clean();
    }
}

#[test]
fn a_covered_window_goes_on_converging() {
    let desktop = Desktop::new();
    let screen = Screen(&desktop);
    desktop.folder.write("covered", "");
    let window = screen.open("--size 64x48 --frames 600 --spp 1 --no-panel --validate");
    // At a second a frame, this would take ten minutes.
    window.await_title(&["600 frames", "done"]);
    std::fs::remove_file(desktop.folder.path("covered")).unwrap();
    let expected = desktop.rendered("--size 64x48 --frames 600");
    eventually("the finished picture", || within_one_level(&screen.picture(), &expected).then_some(()));
    window.close().exits_clean();
}

#[test]
#[ignore = "needs a real GPU: see docs/platforms.md"]
fn a_gpu_keeps_sixty_frames_a_second_and_never_stalls() {
    let mut misses = Vec::new();
    for scene in scenes() {
        let desktop = Desktop::new();
        let screen = Screen(&desktop);
        let window = screen.open(&format!("{scene} --size 1920x1080"));
        let mut measure = |what: &str, holds: fn(&Pace) -> bool, action: &dyn Fn()| {
            let pace = screen.during(|| {
                action();
                sleep(Duration::from_millis(500));
            });
            println!("{scene}, {what}: {pace:.2?}");
            misses.extend((!holds(&pace)).then(|| format!("{scene}, {what}")));
        };
        let is_smooth = |pace: &Pace| pace.longest_gap_ms <= 100.0;
        sleep(Duration::from_secs(2));
        measure("at rest", |pace| pace.frames_a_second > 59.0 && pace.tracing >= 0.75, &|| {
            sleep(Duration::from_secs(4))
        });
        measure("exposure", is_smooth, &|| sweep(&window, "Exposure", [0.4, 0.5]));
        measure("depth", is_smooth, &|| sweep(&window, "Depth", [0.2, 0.6]));
        measure("tone map", is_smooth, &|| window.choose("Tone map", "agx"));
        measure("orbit", is_smooth, &|| window.drag(1, [900, 500], [1000, 520]));
        measure("orbit again", is_smooth, &|| window.drag(1, [1000, 520], [900, 500]));
        window.press("Scene");
        measure("sky strength", is_smooth, &|| sweep(&window, "Sky strength", [0.4, 0.55]));
        if scene != "spheres" {
            measure("a click", is_smooth, &|| window.click([960, 540]));
            for dial in ["Roughness", "Transmission", "Anisotropy", "Iridescence", "Clearcoat"] {
                measure(dial, is_smooth, &|| sweep(&window, dial, [0.1, 0.7]));
            }
        }
        screen.picture().save(std::env::temp_dir().join("meanlight-window.png")).unwrap();
        window.close().exits(0);
    }
    assert!(misses.is_empty(), "{misses:?}");
}
