//! Asks before the window closes on a long mean that has not been saved.

use super::theme::hint;
use crate::app::viewer::controls::{Action, Controls};
use crate::files::output::Format;
use crate::interactive::UnsavedWork;
use egui::{Key, Modal, Ui};

pub fn show(ui: &mut Ui, controls: &mut Controls, work: Option<UnsavedWork>) {
    let (tracing, is_present) = work.map_or((Default::default(), true), |work| (work.tracing, work.way.is_empty()));
    let subject = if is_present { "It" } else { "The picture that you have just left" };
    let modal = Modal::new("close".into()).show(ui.ctx(), |ui| {
        ui.set_max_width(360.0);
        ui.heading("Save the picture first?");
        ui.label(format!("{subject} has {} of tracing that would be lost.", indicatif::HumanDuration(tracing)));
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
