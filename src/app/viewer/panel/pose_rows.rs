//! The Scene tab's rows for a model's variants and animations.

use super::theme::{row, slider};
use crate::app::viewer::controls::Controls;
use crate::scene::{Model, Moment, Pose};
use crate::text::printable;
use egui::{ComboBox, Ui};

pub fn show(ui: &mut Ui, controls: &mut Controls, model: &Model, list_width: f32) {
    let shown = controls.wanted_pose.as_ref().unwrap_or(model.pose());
    let (asset, mut pose) = (model.asset(), shown.clone());
    let list = |ui: &mut Ui, label: &str, unset: &str, names: Vec<&str>, chosen: &mut Option<usize>| {
        let name = |entry: usize| {
            entry.checked_sub(1).map_or(unset.into(), |index| format!("{index}: {}", printable(names[index])))
        };
        let mut entry = chosen.map_or(0, |index| index + 1);
        if !names.is_empty() {
            row(ui, label, "", |ui| {
                ComboBox::from_id_salt(label).width(list_width).truncate().show_index(
                    ui,
                    &mut entry,
                    names.len() + 1,
                    name,
                );
            });
        }
        *chosen = entry.checked_sub(1);
    };
    list(ui, "Variant", "default", asset.variants().iter().map(String::as_str).collect(), &mut pose.variant);

    let mut animation = pose.moment.map(|moment| moment.animation);
    list(ui, "Animation", "at rest", asset.animations().iter().map(|one| one.name.as_str()).collect(), &mut animation);
    let mut seconds =
        pose.moment.filter(|moment| Some(moment.animation) == animation).map_or(0.0, |moment| moment.seconds);
    if let Some(played) = asset.animations().get(animation.unwrap_or(0)) {
        row(ui, "Time", "Seconds into the animation.", |ui| {
            if ui.add(slider(&mut seconds, 0.0..=played.seconds)).changed() {
                animation.get_or_insert(0);
            }
        });
    }
    let pose = Pose { moment: animation.map(|animation| Moment { animation, seconds }), ..pose };
    if pose != *shown {
        controls.wanted_pose = Some(pose);
    }
}
