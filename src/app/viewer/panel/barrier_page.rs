//! The drop-downs that edit a barrier.

use super::theme::{ACCENT, TEXT, hint, row};
use crate::app::viewer::controls::{Action, Controls};
use crate::lab::{Edit, Experiment, Field, Live, SITES, Site, as_flags};
use egui::{ComboBox, RichText, Ui};

const LIST_WIDTH: f32 = 160.0;

pub fn show(ui: &mut Ui, controls: &mut Controls, has_layer: bool, live: &Live) {
    let name = |site: Site| format!("{}. {}", site.step, site.name);
    row(ui, "Barrier", "Or click one in the diagram.", |ui| {
        ComboBox::from_id_salt("site").width(LIST_WIDTH).selected_text(name(controls.site)).show_ui(ui, |ui| {
            SITES.into_iter().for_each(|site| _ = ui.selectable_value(&mut controls.site, site, name(site)));
        });
    });
    let (site, edits) = (controls.site, live.experiment.all_edits());
    let Some(right) = live.unedited_values(site) else { return ui.request_repaint() };
    // Editing a lesson makes its edits the user's own.
    let mut ask_for = |mut edits: Vec<Edit>, replaces: &dyn Fn(&Edit) -> bool, new: Option<Edit>| {
        edits.retain(|edit| edit.site != site || !replaces(edit));
        edits.extend(new);
        controls.actions.push(Action::Experiment(Experiment { lesson: None, edits, ..live.experiment }));
    };

    let drop = Edit { site, setting: None };
    let mut is_dropped = edits.contains(&drop);
    if ui.checkbox(&mut is_dropped, "Drop it").changed() {
        ask_for(edits.clone(), &|_| true, is_dropped.then_some(drop));
    }
    let Some(values) = live.values(site) else { return };
    for &field in site.fields() {
        row(ui, field.name(), "", |ui| {
            if let Some(value) = drop_down(ui, field, field.of(&values), field.of(&right)) {
                let is_edit = is_dropped || value != field.of(&right);
                let new = is_edit.then_some(Edit { site, setting: Some((field, value)) });
                ask_for(edits.clone(), &|edit| edit.setting.is_some_and(|(edited, _)| edited == field), new);
            }
        });
    }
    hint(ui, "Shift-click adds a flag, or takes it out.");
    if !has_layer {
        hint(ui, "Start with --validate to have the layer's message under the verdict.");
    }
    if !edits.is_empty() && ui.button("Copy as flags").clicked() {
        ui.copy_text(as_flags(&edits));
    }
}

/// The new value, if one has been chosen.
fn drop_down(ui: &mut Ui, field: Field, value: u64, right: u64) -> Option<u64> {
    let text = RichText::new(field.spell(value)).size(10.5).color(if value == right { TEXT } else { ACCENT });
    let (adds, mut chosen) = (field.is_mask() && ui.input(|input| input.modifiers.shift), None);
    // The frame's own value comes first, so that one click goes back to it.
    let choices = [right].into_iter().chain(field.choices().into_iter().filter(|&choice| choice != right));
    let list = ComboBox::from_id_salt(field.name()).width(LIST_WIDTH).height(320.0).truncate().selected_text(text);
    let shown = list.show_ui(ui, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        for choice in choices {
            let is_part = choice == value || (field.is_mask() && choice != 0 && value & choice == choice);
            if ui.selectable_label(is_part, field.spell(choice)).clicked() {
                chosen = Some(if adds { value ^ choice } else { choice });
            }
        }
    });
    shown.response.on_hover_text(field.spell(value));
    chosen.filter(|&chosen| chosen != value)
}
