//! The Scene tab: which scene, in which light, and the parameters of its parts.

use super::theme::{hint, row, slider, triple};
use super::{pose_rows, staging_rows};
use crate::app::viewer::controls::{Action, Controls};
use crate::app::viewer::loader::{Request, file_name};
use crate::scene::{BUILT_IN, Parameter, ParameterKind, Scene};
use crate::settings::Settings;
use crate::text::printable;
use egui::{ComboBox, Ui};
use glam::Vec3;

const BOX_WIDTH: f32 = 154.0;
const ENVIRONMENTS: [(&str, &str); 4] =
    [("studio", "studio"), ("clear sky", "sky"), ("even white", "1"), ("darkness", "0")];
/// For the parameters whose names do not fit beside their dials.
const SHORT_NAMES: [(&str, &str); 5] = [
    ("diffuse-transmission", "translucency"),
    ("diffuse-transmission-colour", "its colour"),
    ("anisotropy-rotation", "its angle"),
    ("iridescence-ior", "film ior"),
    ("iridescence-thickness", "film in nm"),
];
/// An open picker goes through hue and back, and reports that rounding as a change. Its finest step is 3e-4.
const PICKER_ROUNDING: f32 = 1e-5;

pub fn show(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls) {
    let scene = &settings.integral.scene;
    let (name, environment) =
        (scene.provenance().to_string(), scene.as_model().map(|scene| scene.environment.provenance().to_string()));
    row(ui, "Scene", "Or drop a file on the window.", |ui| {
        chooser(ui, controls, "scene", &name, &BUILT_IN.map(|name| (name, name)), Request::Scene);
    });
    if let Some(environment) = environment {
        row(ui, "Environment", "Or drop an .hdr or .exr on the window.", |ui| {
            chooser(ui, controls, "environment", &environment, &ENVIRONMENTS, Request::Environment);
        });
    }
    row(ui, "", "", |ui| {
        if ui.button("Open a file…").on_hover_text("A model, or an environment for this one.").clicked() {
            controls.browse(false);
        }
    });

    let scene = &mut settings.integral.scene;
    row(ui, "Sky strength", "A factor on the light from far away.", |ui| {
        ui.add(slider(scene.sky_strength_mut(), 0.0..=100.0).logarithmic(true).smallest_positive(0.01));
    });
    if let Scene::Model(scene) = scene {
        row(ui, "Sky rotation", "Degrees about the vertical.", |ui| {
            ui.add(slider(&mut scene.environment_rotation, -180.0..=180.0));
        });
        pose_rows::show(ui, controls, scene.model(), BOX_WIDTH);
    }
    staging_rows::show(ui, settings);
    let divider = ui.separator();
    if std::mem::take(&mut controls.scrolls_to_part) {
        divider.scroll_to_me_animation(Some(egui::Align::TOP), egui::style::ScrollAnimation::none());
    }
    parts(ui, &mut settings.integral.scene, &mut controls.part);
}

/// Each offer is a name to show, and what it opens.
fn chooser(
    ui: &mut Ui,
    controls: &mut Controls,
    id: &str,
    current: &str,
    offers: &[(&str, &str)],
    request: fn(std::path::PathBuf) -> Request,
) {
    let shown = match offers.iter().find(|(_, source)| *source == current) {
        Some((name, _)) => name.to_string(),
        None if current.parse::<f32>().is_ok() => format!("even light of {current}"),
        None => printable(&file_name(current)),
    };
    ComboBox::from_id_salt(id).width(BOX_WIDTH).truncate().selected_text(shown).show_ui(ui, |ui| {
        for &(name, source) in offers {
            if ui.selectable_label(source == current, name).clicked() && source != current {
                controls.actions.push(Action::Open(request(source.into())));
            }
        }
    });
}

fn parts(ui: &mut Ui, scene: &mut Scene, part: &mut usize) {
    let names: Vec<_> = match scene.as_model() {
        Some(scene) => scene
            .materials()
            .iter()
            .enumerate()
            .map(|(index, material)| format!("{index}: {}", printable(&material.name)))
            .collect(),
        None => scene.parts(),
    };
    let Some(last) = names.len().checked_sub(1) else { return };
    *part = last.min(*part);
    row(ui, if scene.as_model().is_some() { "Material" } else { "Object" }, "Or click a surface.", |ui| {
        // A long name is cut only where the room ends.
        ui.scope(|ui| {
            ui.set_max_width(BOX_WIDTH - 54.0);
            let list = ComboBox::from_id_salt("part").width(ui.available_width()).truncate();
            list.show_index(ui, part, names.len(), |index| &names[index]);
        });
        if ui.button("Reset").on_hover_text("Back to the values that it was opened with.").clicked() {
            scene.reset(*part);
        }
    });
    scene.parameters(*part).into_iter().for_each(|one| parameter(ui, one));
    let textures = scene.as_model().into_iter().flat_map(|scene| &scene.materials()[*part].textures);
    let slots: Vec<_> = textures.map(|texture| format!("{:?}", texture.slot)).collect();
    if !slots.is_empty() {
        hint(ui, &format!("Textures multiply these factors: {}.", slots.join(", ")));
    }
}

fn parameter(ui: &mut Ui, parameter: Parameter) {
    let short = SHORT_NAMES.iter().find(|(name, _)| *name == parameter.name).map_or(parameter.name, |(_, short)| short);
    let label = short[..1].to_uppercase() + &short[1..].replace('-', " ");
    row(ui, &label, &format!("For --set: {}", parameter.name), |ui| match (parameter.kind, parameter.values) {
        (ParameterKind::Colour, [red, green, blue]) => {
            let before = Vec3::new(*red, *green, *blue);
            let mut colour = before.to_array();
            ui.spacing_mut().interact_size.x = BOX_WIDTH;
            ui.color_edit_button_rgb(&mut colour);
            if !before.abs_diff_eq(colour.into(), PICKER_ROUNDING) {
                [*red, *green, *blue] = colour.map(|channel| channel.clamp(0.0, 1.0));
            }
        }
        (kind, [value]) => {
            let wide = *kind.range().end() > 5.0 && *kind.range().start() >= 0.0;
            ui.add(slider(value, kind.range()).logarithmic(wide).smallest_positive(0.01));
        }
        (kind, values) => triple(ui, values, 0.005, kind.range()),
    });
}
