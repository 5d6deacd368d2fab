//! The window's controls for a finished picture.

use crate::support::desktop::{Desktop, Window};
use crate::support::gltf::Gltf;
use crate::support::program::eventually;
use crate::viewer::copied_arguments;
use glam::DVec3;
use serde_json::json;

fn open(desktop: &Desktop) -> Window<'_> {
    let mut model = Gltf::square();
    model.json["materials"] =
        json!([{"pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.05, 0.05, 1], "metallicFactor": 0}}]);
    desktop.folder.write("card.gltf", model.text());
    let window = desktop.open("card.gltf --size 800x450 --frames 1 --spp 1 --depth 2");
    window.await_title(&["done"]);
    window
}

/// What the window shows is what its command renders. Returns that command's arguments.
#[track_caller]
fn reproduced(desktop: &Desktop, window: &Window) -> String {
    window.await_title(&["done"]);
    let arguments = copied_arguments(desktop, window);
    window.await_picture_beside_panel(&desktop.rendered(&arguments));
    arguments
}

fn point(arguments: &str, flag: &str) -> DVec3 {
    let text = arguments.split_once(flag).unwrap().1[1..].split(' ').next().unwrap().trim_matches('\'');
    DVec3::from_slice(&text.split(',').map(|number| number.parse().unwrap()).collect::<Vec<_>>())
}

#[test]
fn a_staged_model_is_clear_of_the_panel_and_its_command_follows_each_control() {
    let desktop = Desktop::new();
    let window = open(&desktop);
    assert!(reproduced(&desktop, &window).contains("--floor --"));
    let picture = desktop.folder.png("expected.png");
    let red: Vec<_> =
        picture.enumerate_pixels().filter(|(.., pixel)| pixel[0] / 2 > pixel[1]).map(|(x, ..)| x).collect();
    assert!(red.len() > 10_000 && red.iter().all(|x| (282..518).contains(x)));

    window.press("Render");
    window.click(window.beside("Clamp").centre());
    // Each of these changes needs a new shader, and lavapipe holds up the window for it. A click could be lost meanwhile.
    window.await_title(&["done"]);
    window.press("Scene");
    window.choose("Background", "environment");
    window.await_title(&["done"]);
    window.choose("Environment", "clear sky");
    let arguments = reproduced(&desktop, &window);
    assert!(
        ["--clamp 10", "--floor", "--env sky"].iter().all(|flag| arguments.contains(flag))
            && !arguments.contains("--background"),
        "{arguments}"
    );

    window.press("Scene");
    window.click(window.beside("Floor").centre());
    window.await_title(&["done"]);
    window.choose("Background", "transparent");
    window.await_title(&["done"]);
    let arguments = copied_arguments(&desktop, &window);
    assert!(arguments.contains("--background transparent") && !arguments.contains("--floor"), "{arguments}");
    window.press("Save PNG");
    eventually("the file", || window.log().contains("Saved ").then_some(()));
    desktop.rendered(&arguments);
    assert!(desktop.folder.read("meanlight.png") == desktop.folder.read("expected.png"));
    window.close().exits_clean();
}

#[test]
fn looking_around_keeps_the_eye_a_double_click_moves_the_target_and_a_material_can_be_reset() {
    let desktop = Desktop::new();
    let window = open(&desktop);
    let before = copied_arguments(&desktop, &window);
    window.press("Camera");
    window.press("looks around");
    window.drag(1, [400, 225], [420, 230]);
    let looked = reproduced(&desktop, &window);
    assert!(
        point(&looked, "--eye") == point(&before, "--eye") && point(&looked, "--target") != point(&before, "--target")
    );

    window.point([380, 200]);
    window.xdo("click --repeat 2 --delay 60 1");
    let target = eventually("the new target", || {
        Some(point(&copied_arguments(&desktop, &window), "--target"))
            .filter(|&target| target != point(&looked, "--target"))
    });
    assert!(target.z.abs() < 1e-4 && target.x < 0.0 && target.y > 0.0, "{target}");

    window.press("Camera");
    window.click([400, 225]);
    window.slide("Roughness", 0.3);
    assert!(copied_arguments(&desktop, &window).contains("material0.roughness"));
    window.click([400, 225]);
    window.press("Reset");
    assert!(!copied_arguments(&desktop, &window).contains("--set"));
    window.close().exits_clean();
}

#[test]
fn the_save_tab_renders_at_another_size() {
    let desktop = Desktop::new();
    desktop.folder.write("meanlight.png", "precious");
    let window = open(&desktop);
    window.xdo("windowsize --sync WINDOW 800 700");
    window.press("Save");
    let enter = |label: &str, text: &str| {
        window.click(window.beside(label).centre());
        window.key("ctrl+a");
        window.xdo(&format!("type {text}"));
        window.key("Return");
    };
    enter("Size", "24");
    enter("Samples", "2");
    window.press("Copy that");
    window.press("Render to file");
    eventually("the render", || window.log().contains("Rendered ").then_some(()));
    let command = window.log().split_once("Copied: meanlight ").unwrap().1.lines().next().unwrap().to_owned();
    window.close().exits_clean();

    let folder = &desktop.folder;
    assert!(folder.read("meanlight.png") == b"precious" && folder.png("meanlight-2.png").dimensions() == (24, 1080));
    folder.run(&command.replace("meanlight-2.png", "again.png")).exits(0);
    assert!(folder.read("again.png") == folder.read("meanlight-2.png"));
}
