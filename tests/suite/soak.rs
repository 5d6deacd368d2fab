//! The window under random abuse. `scripts/soak` runs this for ten minutes.

use crate::support::desktop::Desktop;
use crate::support::program::eventually;
use std::time::{Duration, Instant};

#[test]
fn the_window_stays_clean_and_does_not_grow() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(30, |text| text.parse().unwrap());
    let desktop = Desktop::new();
    let mut command = desktop.folder.faulty("--size 800x480 --validate");
    command.env("CALL_LOG", "calls");
    let window = desktop.open_command(command);

    let mut draws = 0u32;
    let mut below = |limit: i32| {
        draws += 1;
        (xxhash_rust::xxh32::xxh32(&draws.to_le_bytes(), 7) % limit as u32) as i32
    };
    let choose_scene = |index: i32| {
        window.press("Scene");
        window.choose("Scene", meanlight::scene::BUILT_IN[index as usize]);
    };
    // Ctrl+Z may bring back any earlier size, so each must leave room for all controls.
    let resize = |width: i32, height: i32| {
        assert!(height >= 480);
        window.xdo(&format!("windowsize --sync WINDOW {width} {height}"));
        window.settle();
    };
    // The same state each time: a new size gives back the view's images and the cache of past frames.
    let at_rest = || {
        resize(800, 480);
        for (index, is_model) in [(1, true), (0, false)] {
            choose_scene(index);
            // The status names the traversal of a model, once that is being traced.
            eventually("the scene", || (window.shows(" · ") == is_model).then_some(()));
        }
        // Paused, it traces one frame at the new size, however fast the machine is.
        window.key("n");
        resize(590, 480);
        std::thread::sleep(Duration::from_secs(1));
        let calls = std::fs::read_to_string(desktop.folder.path("calls")).unwrap();
        let count = |name: &str| calls.lines().filter(|line| line.split(' ').next() == Some(name)).count() as i64;
        let status = std::fs::read_to_string(format!("/proc/{}/status", window.process.0.id())).unwrap();
        let kilobytes: i64 = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
        let alive = |kind: &str| count(&format!("vkCreate{kind}")) - count(&format!("vkDestroy{kind}"));
        (alive("DescriptorPool"), alive("Image"), count("vkAllocateMemory") - count("vkFreeMemory"), kilobytes / 1024)
    };

    let mut rests = Vec::new();
    for _ in 0..3 {
        resize(800, 480);
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(seconds / 3) {
            match below(8) {
                0 => resize(600 + below(380), 480 + below(140)),
                1 => choose_scene(below(3)),
                2 => {
                    let scrubber = window.widget("Past frames");
                    window.drag(1, scrubber.centre(), scrubber.at(f64::from(below(100)) / 100.0));
                }
                3 => window.drag(1 + 2 * below(2) as u8, [450, 250], [400 + below(100), 200 + below(100)]),
                4 => {
                    window.press("Render");
                    window.slide(["Samples", "Depth", "Exposure"][below(3) as usize], f64::from(below(30)) / 100.0);
                }
                5 => {
                    window.press("Render");
                    window.choose("View", ["mean", "sample", "random", "noise"][below(4) as usize]);
                }
                6 => window.click([300 + below(250), 170 + below(150)]),
                _ => window.key(["space", "n", "r", "m", "f", "ctrl+z", "ctrl+y"][below(7) as usize]),
            }
        }
        rests.push(at_rest());
        window.key("space");
    }
    println!("descriptor pools, images, allocations and resident MB after each third: {rests:?}");
    let (first, last) = (rests[0], rests[2]);
    assert!((last.0, last.1) == (first.0, first.1) && last.2 <= first.2 + 2 && last.3 <= first.3 + 200, "{rests:?}");
    assert!(window.close().exits_clean().err.matches("Opened ").count() >= 6);
}
