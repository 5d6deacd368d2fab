//! The panel and the camera, driven with the mouse and keys. Widgets are found by their labels.

use crate::support::desktop::{Desktop, Window};
use crate::support::gltf::Gltf;
use crate::support::program::{eventually, within_one_level};
use serde_json::json;

/// Clicks "Copy command", and returns the clipboard without the program's name and the output.
pub fn copied_arguments(desktop: &Desktop, window: &Window) -> String {
    let copies = || window.log().matches("Copied: ").count();
    let before = copies();
    window.press("Save");
    window.press("Copy command");
    eventually("the copy", || (copies() > before).then_some(()));
    let logged = window.log().rsplit_once("Copied: ").unwrap().1.lines().next().unwrap().to_owned();
    eventually("the clipboard", || {
        (desktop.tool("xclip -o -selection clipboard").stdout == logged.as_bytes()).then_some(())
    });
    logged.strip_prefix("meanlight render ").unwrap().strip_suffix(" --output meanlight.png").unwrap().to_owned()
}

#[test]
fn every_camera_move_restarts_and_the_copied_command_reproduces_it() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 800x450 --frames 2 --spp 1");
    let moves: [&dyn Fn(); 5] = [
        &|| window.drag(1, [450, 250], [500, 270]),
        &|| window.drag(3, [450, 250], [420, 240]),
        &|| drop((window.point([450, 250]), window.xdo("click 5 sleep 1"))),
        &|| drop(window.xdo("keydown a sleep 0.4 keyup a sleep 0.3")),
        &|| window.key("f"),
    ];
    let mut before = copied_arguments(&desktop, &window);
    for action in moves {
        action();
        window.await_title(&["2 frames", "done"]);
        let arguments = copied_arguments(&desktop, &window);
        assert!(arguments.contains("--eye") && arguments != before, "{arguments}");
        window.await_picture_beside_panel(&desktop.rendered(&arguments));
        before = arguments;
    }
    window.close().exits_clean();
}

#[test]
fn sliders_work_and_input_over_the_panel_leaves_the_camera_alone() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 800x450 --frames 2 --spp 1");
    window.await_title(&["2 frames", "done"]);
    // Merely opening a tab must change nothing.
    ["Camera", "Scene", "Lab", "Render"].into_iter().for_each(|tab| window.press(tab));
    let on_panel = window.widget("Render").centre();
    window.drag(1, on_panel, [400, 300]);
    window.point(on_panel);
    window.xdo("click 4");
    window.slide("Exposure", 0.37);
    window.slide("Max Frames", 0.1);
    eventually("a higher Max Frames", || (window.frames() > 2 && window.title().contains("done")).then_some(()));
    let arguments = copied_arguments(&desktop, &window);
    let words: Vec<_> = arguments.split(' ').map(|word| word.trim_matches('\'')).collect();
    assert!(
        matches!(words[..], ["spheres", "--size", _, "--frames", _, "--spp", "1", exposure] if exposure.starts_with("--exposure=-")),
        "{arguments}"
    );
    assert!(window.frames() <= 20);
    window.await_picture_beside_panel(&desktop.rendered(&arguments));

    // A click on the small sphere opens its parameters.
    window.click([520, 330]);
    window.slide("Radius", 0.55);
    window.await_title(&["done"]);
    let arguments = copied_arguments(&desktop, &window);
    assert!(arguments.contains("small.radius="), "{arguments}");
    window.close().exits_clean();
}

#[test]
fn the_scrubber_shows_the_first_frame_and_letting_go_loses_nothing() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 800x450 --frames 12 --spp 1");
    window.await_title(&["12 frames", "done"]);
    let scrubber = window.widget("Past frames");
    window.hold(1, scrubber.at(0.99), scrubber.at(0.01));
    window.await_picture_beside_panel(&desktop.rendered("--size 800x450 --frames 1"));
    // The sixth of twelve notches.
    window.point(scrubber.at(5.0 / 11.0));
    window.await_picture_beside_panel(&desktop.rendered("--size 800x450 --frames 6"));
    window.xdo("mouseup 1");
    window.await_picture_beside_panel(&desktop.rendered("--size 800x450 --frames 12"));
    window.close().exits_clean();
}

#[test]
fn pause_step_restart_tab_and_resize() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 800x450 --spp 1");
    window.key("space");
    window.await_title(&["paused"]);
    window.key("r");
    window.await_title(&[" 1 frames", "paused"]);
    window.key("n");
    window.await_title(&[" 2 frames"]);
    window.press("Step");
    window.await_title(&[" 3 frames"]);
    window.key("Tab");
    window.await_picture(&desktop.rendered("--size 800x450 --frames 3"));
    window.xdo("windowsize --sync WINDOW 500 400");
    window.await_picture(&desktop.rendered("--size 500x400 --frames 1"));
    window.point([400, 300]);
    window.key("m");
    eventually("the magnifier", || (window.screenshot()[(485, 60)].0 == [24, 26, 31]).then_some(()));
    window.close().exits_clean();
}

#[test]
fn saving_never_overwrites() {
    let desktop = Desktop::new();
    desktop.folder.write("meanlight.png", "precious");
    let window = desktop.open("--size 800x450 --frames 3 --spp 1 --exposure 1");
    window.await_title(&["3 frames", "done"]);
    window.press("Save");
    window.press("Save PNG");
    window.key("ctrl+s");
    window.press("Save EXR");
    eventually("three files", || (window.log().matches("Saved ").count() == 3).then_some(()));
    window.close().exits_clean();

    let (folder, expected) = (&desktop.folder, desktop.rendered("--size 800x450 --frames 3 --exposure 1"));
    assert_eq!(std::fs::read(folder.path("meanlight.png")).unwrap(), b"precious");
    assert!(
        within_one_level(&folder.png("meanlight-2.png"), &expected)
            && within_one_level(&folder.png("meanlight-3.png"), &expected)
    );
    folder.run("render --size 800x450 --frames 3 -o expected.exr").exits(0);
    assert!(folder.exr("meanlight.exr") == folder.exr("expected.exr"));
}

#[test]
fn at_twice_the_scale_the_panel_doubles_and_the_picture_keeps_its_pixels() {
    let desktop = Desktop::new();
    let mut command = desktop.folder.command("--size 1200x700 --frames 1 --spp 1 --validate");
    command.env("WINIT_X11_SCALE_FACTOR", "2");
    let window = desktop.open_command(command);
    window.await_title(&["done"]);
    let is_card = |x, y| window.screenshot()[(x, y)].0 == [24, 26, 31];
    eventually("a doubled panel", || (is_card(558, 100) && !is_card(575, 100)).then_some(()));
    window.press("Step");
    window.await_title(&["done"]);
    window.key("Tab");
    window.await_picture(&desktop.rendered("--size 1200x700 --frames 1"));
    window.close().exits_clean();
}

#[test]
fn a_lesson_runs_live_and_mending_it_restores_a_clean_run() {
    let desktop = Desktop::new();
    let window = desktop.open("--size 800x450 --frames 4 --spp 1");
    window.press("Lab");
    window.press("no-barrier-after-trace");
    eventually("the layer's message", || window.log().contains("SYNC-HAZARD").then_some(()));
    window.press("Mend");
    window.await_picture_beside_panel(&desktop.rendered("--size 800x450 --frames 4"));
    // A message since the mending would have brought the banner back.
    window.key("r");
    window.await_title(&["4 frames", "done"]);
    window.key("Tab");
    window.await_picture(&desktop.rendered("--size 800x450 --frames 4"));
    window.close().exits(3);
}

#[test]
fn a_model_is_opened_and_edited_in_the_panel_and_a_bad_one_keeps_the_old_scene() {
    let desktop = Desktop::new();
    let mut model = Gltf::square();
    model.json["materials"] = json!([{"extensions": {"KHR_materials_specular": {"specularFactor": 0}}, "pbrMetallicRoughness": {"metallicFactor": 0}}]);
    desktop.folder.write("it's a model.gltf", model.text());
    desktop.folder.write("bad.gltf", "{");
    let window = desktop.open("--size 800x450 --frames 1 --spp 1 --depth 2");
    window.press("Scene");

    open_file(&desktop, &window, "bad.gltf");
    eventually("the reason", || window.log().contains("bad.gltf: its JSON").then_some(()));
    window.await_picture_beside_panel(&desktop.rendered("--size 800x450 --frames 1 --depth 2"));

    open_file(&desktop, &window, "it's a model.gltf");
    eventually("the model", || window.log().contains("Opened ").then_some(()));
    window.press("Camera");
    window.slide("Aperture", 0.15);
    window.press("pick");
    window.click([400, 225]);
    window.point([420, 235]);
    window.click([420, 235]);
    window.slide("Metallic", 0.4);
    window.await_title(&["done"]);
    let arguments = copied_arguments(&desktop, &window);
    assert!(arguments.contains("--focus") && arguments.contains("material0.metallic="), "{arguments}");
    window.await_picture_beside_panel(&desktop.rendered(&arguments));
    window.close().exits_clean();
}

/// Through the Scene tab's button and the file dialog, whose path field opens with a slash.
fn open_file(desktop: &Desktop, window: &Window, name: &str) {
    window.press("Open a file…");
    window.key("slash");
    window.key("ctrl+a");
    window.xdo(&format!("type {}", shlex::try_quote(desktop.folder.path(name).to_str().unwrap()).unwrap()));
    window.settle();
    window.key("Return");
}
