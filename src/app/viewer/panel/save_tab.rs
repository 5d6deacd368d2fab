//! The Save tab: the picture as it is, its command, and renders at another size or of many pictures.

use super::theme::{ACCENT, choice, hint, number, optional, row};
use crate::app::command;
use crate::app::viewer::controls::{Action, Controls};
use crate::files::output::Format;
use crate::limits;
use crate::render::Renderer;
use crate::settings::{Pass, Settings, View};
use clap::ValueEnum;
use egui::Ui;

pub fn show(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls, renderer: &Renderer) {
    row(ui, "File name", "In the working folder, or a path.", |ui| {
        ui.text_edit_singleline(&mut controls.file_stem);
    });
    row(ui, "Passes", "Added to an EXR, for compositing.", |ui| {
        (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (3.0, 5.0);
        for &pass in Pass::value_variants() {
            if ui.selectable_label(settings.passes.contains(&pass), pass.to_string()).clicked()
                && !settings.passes.remove(&pass)
            {
                settings.passes.insert(pass);
            }
        }
    });
    ui.horizontal(|ui| {
        let buttons = [
            ("Save PNG", "Ctrl+S", Format::Png),
            ("Save EXR", "Ctrl+E", Format::Exr),
            ("Save JPEG", "With no alpha", Format::Jpeg),
        ];
        for (name, help, format) in buttons {
            if ui.button(name).on_hover_text(help).clicked() {
                controls.actions.push(Action::Save(format));
            }
        }
    });
    hint(ui, "A name that is taken gets a number. Nothing is overwritten.");
    this_pictures_command(ui, settings, controls, renderer);
    ui.separator();
    export(ui, settings, controls);
}

fn this_pictures_command(ui: &mut Ui, settings: &Settings, controls: &mut Controls, renderer: &Renderer) {
    let (shown, format) =
        (renderer.progress_shown(), if settings.passes.is_empty() { Format::Png } else { Format::Exr });
    let command = command::render_command(settings, shown, &controls.file_name(format));
    if ui.button("Copy command").on_hover_text(command.as_deref().unwrap_or_default()).clicked() {
        copy(ui, controls, command);
    }
    if settings.look.view == View::Sample && shown.even_spp() != shown.frame_samples {
        hint(ui, "This frame's samples are no even share of the run, so the command shows only the last of them.");
    }
}

fn copy(ui: &mut Ui, controls: &mut Controls, command: Option<String>) {
    match command {
        Some(command) => {
            ui.copy_text(command.clone());
            controls.tell(format!("Copied: {command}"));
        }
        None => controls.complain(
            "A file name here has a sign in it that a shell would act on, so no command is safe to paste".into(),
        ),
    }
}

fn export(ui: &mut Ui, settings: &Settings, controls: &mut Controls) {
    if let Some(export) = &controls.export {
        let (share, words) = export.bar.state();
        ui.add(egui::ProgressBar::new(share).desired_height(5.0).fill(ACCENT));
        hint(ui, &words);
        if ui.button("Stop").on_hover_text("What has been rendered is kept.").clicked() {
            export.stop();
        }
        return;
    }
    let form = &mut controls.export_form;
    row(ui, "Size", "The camera's vertical field of view is kept.", |ui| {
        form.size.iter_mut().for_each(|side| _ = ui.add(number(side).range(1..=limits::PICTURE_SIDE)));
    });
    row(ui, "Samples", "The Render tab's noise and time limits hold too.", |ui| {
        ui.add(number(&mut form.samples).range(1..=limits::SAMPLES));
        choice(ui, "format", 96.0, &mut form.format);
    });
    row(ui, "Turntable", "Pictures, once round the camera's target.", |ui| {
        optional(ui, &mut form.sequence.turntable, 36, 1..=limits::PICTURES, 0.2);
    });
    row(ui, "Animation", "Pictures a second, from the Scene tab's time on.", |ui| {
        optional(ui, &mut form.sequence.fps, 24.0, 0.01..=1000.0, 0.1);
    });
    let arguments = |controls: &Controls| {
        controls.export_form.arguments(settings, &controls.file_name(controls.export_form.format))
    };
    ui.horizontal(|ui| {
        if ui.button("Render to file").clicked() {
            controls.actions.push(Action::Export(arguments(controls).into_iter().map(Into::into).collect()));
        }
        if ui.button("Copy that").on_hover_text("The command for that render.").clicked() {
            copy(ui, controls, command::quoted(&arguments(controls)));
        }
        if ui.button("Batch…").on_hover_text("Render other models like this, each in its own staging.").clicked() {
            controls.browse(true);
        }
    });
}
