//! The controls, tab by tab.

use super::theme::{hint, number, row, slider, triple};
use super::{lab_view, scene_tab};
use crate::app::command;
use crate::app::viewer::controls::{Action, Controls, Tab};
use crate::files::output::Format;
use crate::lab::Live;
use crate::limits;
use crate::render::Renderer;
use crate::settings::{Integral, Settings, Spp, View};
use clap::ValueEnum;
use egui::Ui;

/// The first two thirds of the Max Frames slider go from 1 to here, one by one.
const EASY_FRAMES: f64 = 100.0;

pub fn show(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls, renderer: &Renderer, live: &Live) {
    match controls.tab {
        Tab::Render => render(ui, settings, controls, renderer),
        Tab::Camera => camera(ui, &mut settings.integral),
        Tab::Scene => scene_tab::show(ui, settings, controls),
        Tab::Lab => lab_view::tab(ui, controls, renderer, live),
        Tab::Save => save(ui, settings, controls, renderer),
    }
}

fn render(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls, renderer: &Renderer) {
    let Settings { integral, look, schedule, .. } = settings;
    row(ui, "Samples", "Samples a pixel in each frame. Auto fills a frame's time.", |ui| {
        let (mut auto, mut count) = match schedule.spp {
            Spp::Auto => (true, renderer.progress().frame_samples.max(1)),
            Spp::Fixed(count) => (false, count),
        };
        (ui.spacing_mut().slider_width, ui.spacing_mut().interact_size.x) = (68.0, 36.0);
        auto &= !ui.add(slider(&mut count, 1..=256).logarithmic(true)).changed();
        ui.toggle_value(&mut auto, "auto");
        schedule.spp = if auto { Spp::Auto } else { Spp::Fixed(count) };
    });
    row(ui, "Max Frames", "Tracing stops here. Raising it keeps the mean.", |ui| max_frames(ui, &mut schedule.frames));
    row(ui, "Depth", "Segments in a path, the camera's included.", |ui| {
        ui.add(slider(&mut integral.depth, 1..=limits::DEPTH).logarithmic(true));
    });
    row(ui, "Seed", "The seed, and where the random numbers come from.", |ui| {
        ui.add(number(&mut integral.seed).speed(0.1));
        choice(ui, "sampler", 96.0, &mut integral.sampler);
    });
    ui.separator();
    row(ui, "View", "Changing the view keeps the mean.", |ui| choice(ui, "view", 154.0, &mut look.view));
    row(ui, "Exposure", "In stops. Not applied to EXR files.", |ui| {
        let reach = if renderer.settings().look.exposure.abs() > 8.0 { 24.0 } else { 8.0 };
        ui.add(slider(&mut look.exposure, -reach..=reach).max_decimals(1));
    });
    row(ui, "Tone map", "None is plain sRGB. Not applied to EXR files.", |ui| {
        choice(ui, "tonemap", 154.0, &mut look.tonemap)
    });
    row(ui, "Magnifier", "Shows the pixels under the pointer (M).", |ui| {
        ui.checkbox(&mut controls.magnifier, "");
    });
}

fn max_frames(ui: &mut Ui, frames: &mut u32) {
    let (count, decades) = (f64::from(*frames), (f64::from(limits::SAMPLES) / EASY_FRAMES).log10());
    let mut position =
        if count <= EASY_FRAMES { count / EASY_FRAMES } else { 1.0 + 0.5 * (count / EASY_FRAMES).log10() / decades };
    ui.spacing_mut().slider_width = 84.0;
    if ui.add(slider(&mut position, 0.01..=1.5).show_value(false).smart_aim(false)).changed() {
        let count = if position <= 1.0 { position } else { 10f64.powf(2.0 * (position - 1.0) * decades) };
        *frames = ((count * EASY_FRAMES).round() as u32).clamp(1, limits::SAMPLES);
    }
    ui.add(number(frames).range(1..=limits::SAMPLES).speed(0.2));
}

fn choice<T: ValueEnum + PartialEq + ToString>(ui: &mut Ui, id: &str, width: f32, value: &mut T) {
    egui::ComboBox::from_id_salt(id).width(width).selected_text(value.to_string()).show_ui(ui, |ui| {
        for option in T::value_variants() {
            let help = option.to_possible_value().and_then(|option| option.get_help().map(ToString::to_string));
            ui.selectable_value(value, option.clone(), option.to_string()).on_hover_text(help.unwrap_or_default());
        }
    });
}

fn camera(ui: &mut Ui, integral: &mut Integral) {
    let (camera, bounds) = (&mut integral.camera, integral.scene.bounds());
    if let Some(model) =
        integral.scene.as_model().map(|scene| scene.model()).filter(|model| !model.cameras().is_empty())
    {
        row(ui, "From the file", "", |ui| {
            egui::ComboBox::from_id_salt("camera").width(154.0).selected_text("Choose a camera").show_ui(ui, |ui| {
                for (index, named) in model.cameras().iter().enumerate() {
                    if ui.selectable_label(false, format!("{index}: {}", crate::text::printable(&named.name))).clicked()
                    {
                        *camera = model.camera(&index.to_string()).unwrap_or(*camera);
                    }
                }
            });
        });
    }
    let speed = 0.005 * bounds.radius();
    for (name, point) in [("Eye", &mut camera.eye), ("Target", &mut camera.target)] {
        row(ui, name, "", |ui| triple(ui, point.as_mut(), speed, -limits::COORDINATE..=limits::COORDINATE));
    }
    match &mut camera.orthographic {
        Some(height) => row(ui, "Height", "What the orthographic camera covers.", |ui| {
            ui.add(number(height).speed(speed).range(1e-3 * speed..=limits::COORDINATE));
        }),
        None => {
            row(ui, "Field of view", "Vertical, in degrees.", |ui| {
                ui.add(slider(&mut camera.fov, 5.0..=120.0).custom_formatter(|fov, _| format!("{fov:.1}")));
            });
            row(ui, "Aperture", "The lens's radius. Above 0 gives depth of field.", |ui| {
                ui.add(slider(&mut camera.aperture, 0.0..=0.15 * bounds.radius()));
            });
            row(ui, "Focus", "The distance that is sharp. It takes an aperture.", |ui| {
                if camera.aperture == 0.0 {
                    ui.disable();
                }
                let mut distance = camera.focus_distance();
                if ui.add(number(&mut distance).speed(speed).range(1e-3 * speed..=limits::COORDINATE)).changed() {
                    camera.focus = Some(distance);
                }
                hint(ui, "or click the picture");
            });
        }
    }
    ui.horizontal(|ui| {
        if ui.button("Frame the scene").on_hover_text("F").clicked() {
            integral.camera.fit_to(&integral.scene.extremes(), integral.size);
        }
        if ui.button("Reset").clicked() {
            integral.camera = integral.scene.first_camera(integral.size);
        }
    });
    hint(ui, "Drag to orbit, right-drag to pan, scroll to dolly. WASD, Q and E fly; Shift is faster.");
}

fn save(ui: &mut Ui, settings: &Settings, controls: &mut Controls, renderer: &Renderer) {
    row(ui, "File name", "In the working folder, or a path.", |ui| {
        ui.text_edit_singleline(&mut controls.file_stem);
    });
    ui.horizontal(|ui| {
        for (name, keys, format) in [("Save PNG", "Ctrl+S", Format::Png), ("Save EXR", "Ctrl+E", Format::Exr)] {
            if ui.button(name).on_hover_text(keys).clicked() {
                controls.actions.push(Action::Save(format));
            }
        }
    });
    hint(ui, "A name that is taken gets a number. Nothing is overwritten.");
    ui.separator();
    let clicked = ui.button("Copy command").on_hover_text("The command that renders this very picture.").clicked();
    match command::render_command(settings, renderer.progress_shown(), &controls.file_name(Format::Png)) {
        Some(command) => {
            ui.label(egui::RichText::new(&command).monospace().weak());
            let shown = renderer.progress_shown();
            if settings.look.view == View::Sample && shown.even_spp() != shown.frame_samples {
                hint(
                    ui,
                    "This frame's samples are no even share of the run, so the command shows only the last of them.",
                );
            }
            if clicked {
                ui.copy_text(command.clone());
                controls.tell(format!("Copied: {command}"));
            }
        }
        None => hint(ui, "A file name here has a control character in it, so no command is safe to paste."),
    }
}
