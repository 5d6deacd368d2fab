//! The mouse and keys on the picture itself. It is a widget under all others, so input over the panel
//! never reaches it.

use super::controls::{Action, Controls};
use crate::files::output::Format;
use crate::interactive::Direction;
use crate::settings::{Integral, Settings};
use egui::{Key, Modifiers, PointerButton, Sense, Ui};
use glam::{DVec2, DVec3};

const RADIANS_A_PICTURE_HEIGHT: f64 = 3.0;
const SCENE_RADII_A_SECOND: f64 = 0.8;
const FLIGHT: [(Key, DVec3); 6] = [
    (Key::W, DVec3::Z),
    (Key::S, DVec3::NEG_Z),
    (Key::A, DVec3::NEG_X),
    (Key::D, DVec3::X),
    (Key::E, DVec3::Y),
    (Key::Q, DVec3::NEG_Y),
];

pub fn steer(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls) {
    mouse(ui, &mut settings.integral, controls);
    if !ui.ctx().text_edit_focused() && !controls.is_in_dialog() {
        keys(ui, settings, controls);
    }
}

fn mouse(ui: &mut Ui, integral: &mut Integral, controls: &mut Controls) {
    let picture = ui.interact(ui.max_rect(), ui.id().with("picture"), Sense::CLICK | Sense::DRAG);
    // The picture is stretched over the window, if it could not take the window's size.
    let pixels_a_point = egui::Vec2::from(integral.size.map(|side| side as f32)) / picture.rect.size();
    let in_pixels = |at: egui::Pos2| glam::vec2(at.x * pixels_a_point.x, at.y * pixels_a_point.y).as_dvec2();
    let drag = picture.drag_delta() / picture.rect.height();
    let drag = DVec2::new(drag.x.into(), drag.y.into());
    if drag != DVec2::ZERO {
        let (modifiers, angles) = (ui.input(|input| input.modifiers), drag * DVec2::new(1.0, -1.0));
        if !picture.dragged_by(PointerButton::Primary) || modifiers.shift {
            integral.camera.pan(drag);
        } else if controls.looks_around != modifiers.command {
            // The picture follows the pointer.
            integral.camera.look_around(-angles * integral.camera.fov.to_radians());
        } else {
            integral.camera.orbit(angles * RADIANS_A_PICTURE_HEIGHT);
        }
    }
    if let Some(position) = picture.hover_pos() {
        controls.pointer = Some(in_pixels(position));
        let scroll = ui.input(|input| input.smooth_scroll_delta.y);
        if scroll != 0.0 {
            integral.camera.dolly((-0.003 * f64::from(scroll)).exp(), integral.scene.bounds().radius());
        }
    }
    match picture.interact_pointer_pos().map(in_pixels) {
        Some(position) if picture.double_clicked() || picture.triple_clicked() => {
            controls.actions.push(Action::CentreOn(position))
        }
        Some(position) if picture.clicked() && controls.panel_visible => controls.actions.push(Action::Pick(position)),
        _ => {}
    }
}

fn keys(ui: &mut Ui, Settings { integral, look, .. }: &mut Settings, controls: &mut Controls) {
    let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
    let shortcuts = [
        (Modifiers::COMMAND, Key::S, Action::Save(Format::Png)),
        (Modifiers::COMMAND, Key::E, Action::Save(Format::Exr)),
        // Before plain Ctrl+Z, which egui also takes to match with Shift down.
        (Modifiers::COMMAND | Modifiers::SHIFT, Key::Z, Action::Travel(Direction::Redo)),
        (Modifiers::COMMAND, Key::Y, Action::Travel(Direction::Redo)),
        (Modifiers::COMMAND, Key::Z, Action::Travel(Direction::Undo)),
        (Modifiers::NONE, Key::Space, Action::TogglePause),
        (Modifiers::NONE, Key::N, Action::Step),
        (Modifiers::NONE, Key::R, Action::Restart),
    ];
    controls.actions.extend(
        shortcuts.into_iter().filter(|(modifiers, key, _)| pressed(*modifiers, *key)).map(|(.., action)| action),
    );
    controls.magnifier ^= pressed(Modifiers::NONE, Key::M);
    look.denoise ^= pressed(Modifiers::NONE, Key::C);

    if pressed(Modifiers::NONE, Key::F) {
        controls.frame(integral);
    }
    // A key flies only if it went down without Ctrl: letting go of Ctrl first after Ctrl+S must not
    // move the camera and so throw the picture away.
    let id = ui.id().with("flying");
    let mut flying: [bool; 6] = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let velocity = ui.input(|input| {
        let mut direction = DVec3::ZERO;
        for (flying, (key, way)) in flying.iter_mut().zip(FLIGHT) {
            let tapped = input.events.iter().any(|event| {
                matches!(event, egui::Event::Key { key: went_down, pressed: true, repeat: false, modifiers, .. }
                    if *went_down == key && !modifiers.command)
            });
            *flying = (*flying || tapped) && input.key_down(key);
            direction += if *flying || tapped { way } else { DVec3::ZERO };
        }
        direction * f64::from(input.stable_dt.min(0.1)) * if input.modifiers.shift { 4.0 } else { 1.0 }
    });
    ui.data_mut(|data| data.insert_temp(id, flying));
    if velocity != DVec3::ZERO {
        integral.camera.fly(velocity * SCENE_RADII_A_SECOND * integral.scene.bounds().radius());
        ui.request_repaint();
    }
}
