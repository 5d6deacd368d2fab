//! Asks before the window closes on a long mean that has not been saved.

use super::theme::hint;
use crate::app::viewer::controls::{Action, Controls};
use crate::files::output::Format;
use egui::{Key, Modal, Ui};
use std::time::Duration;

pub fn show(ui: &mut Ui, controls: &mut Controls, unsaved: Duration) {
    let modal = Modal::new("close".into()).show(ui.ctx(), |ui| {
        ui.set_max_width(360.0);
        ui.heading("Save the picture first?");
        ui.label(format!("It has {} of tracing that would be lost.", indicatif::HumanDuration(unsaved)));
        hint(ui, &format!("{} keeps all of it, and can be resumed.", controls.file_name(Format::Exr)));
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            let enter = ui.input(|input| input.key_pressed(Key::Enter));
            if ui.button("Save and close").on_hover_text("Enter").clicked() || enter {
                controls.actions.push(Action::SaveAndClose);
            }
            if ui.button("Close without saving").clicked() {
                controls.actions.push(Action::Close);
            }
            ui.button("Cancel").on_hover_text("Esc").clicked()
        })
        .inner
    });
    controls.is_asking_to_close = !modal.inner && !modal.should_close();
}
