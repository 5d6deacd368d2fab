//! The Scene tab's rows for what stands around a model.

use super::theme::{number, row, slider};
use crate::limits;
use crate::scene::Scene;
use crate::settings::{Backdrop, Settings};
use egui::{ComboBox, Ui};

pub fn show(ui: &mut Ui, settings: &mut Settings) {
    if settings.integral.scene.as_model().is_some() {
        row(ui, "Background", "What is seen behind the model, whatever lights it.", |ui| background(ui, settings));
    }
    let Scene::Model(scene) = &mut settings.integral.scene else { return };
    let (mut height, radius) = (scene.floor_height(), scene.model().meshes().bounds.radius());
    let has_lights = !scene.model().lights().is_empty();
    let has_emitters = scene.materials().iter().any(|material| material.emitted().max_element() > 0.0);
    let staging = &mut scene.staging;
    row(ui, "Floor", "An unseen floor that catches the shadow, and its height.", |ui| {
        ui.checkbox(&mut staging.floor, "");
        let field = number(&mut height).speed(0.002 * radius).range(-limits::COORDINATE..=limits::COORDINATE);
        if ui.add_enabled(staging.floor, field).changed() {
            staging.floor_height = Some(height);
        }
    });
    let strengths = [
        (has_lights, "Own lights", "A factor on the model's punctual lights.", &mut staging.light_strength),
        (has_emitters, "Emitters", "A factor on the model's emitters.", &mut staging.emission_strength),
    ];
    for (_, label, help, strength) in strengths.into_iter().filter(|(is_of_use, ..)| *is_of_use) {
        row(ui, label, help, |ui| _ = ui.add(slider(strength, 0.0..=1e3).logarithmic(true).smallest_positive(1e-5)));
    }
}

fn background(ui: &mut Ui, settings: &mut Settings) {
    let colour = Some(settings.look.backdrop).filter(|&last| last != Backdrop::Transparent).unwrap_or_default();
    let offers = [("environment", None), ("colour", Some(colour)), ("transparent", Some(Backdrop::Transparent))];
    let mut chosen = offers.iter().position(|(_, offer)| *offer == settings.backdrop()).unwrap_or(0);
    ComboBox::from_id_salt("background").width(96.0).show_index(ui, &mut chosen, offers.len(), |index| offers[index].0);
    let mut backdrop = offers[chosen].1;
    if let Some(Backdrop::Colour(levels)) = &mut backdrop {
        ui.color_edit_button_srgb(levels);
    }
    settings.set_backdrop(backdrop);
}
