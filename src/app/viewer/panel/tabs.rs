//! The controls, tab by tab.

use super::theme::{choice, hint, number, optional, row, slider, triple};
use super::{lab_view, save_tab, scene_tab};
use crate::app::viewer::controls::{Controls, Tab};
use crate::lab::Live;
use crate::limits;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::settings::{Integral, Settings, Spp};
use egui::Ui;

/// The first two thirds of the Max Frames slider go from 1 to here, one by one.
const EASY_FRAMES: f64 = 100.0;

pub fn show(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls, renderer: &Renderer, live: &Live) {
    match controls.tab {
        Tab::Render => render(ui, settings, controls, renderer),
        Tab::Camera => camera(ui, &mut settings.integral, controls),
        Tab::Scene => scene_tab::show(ui, settings, controls),
        Tab::Lab => lab_view::tab(ui, controls, renderer, live),
        Tab::Save => save_tab::show(ui, settings, controls, renderer),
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
    row(ui, "Until noise", "Tracing stops at this relative error.", |ui| {
        optional(ui, &mut schedule.until_noise, 0.01, 1e-5..=1.0, 2e-4)
    });
    row(ui, "Time limit", "Tracing stops after this many seconds.", |ui| {
        optional(ui, &mut schedule.time_limit, 60.0, 0.1..=1e7, 0.5)
    });
    row(ui, "Depth", "Segments in a path, the camera's included.", |ui| {
        ui.add(slider(&mut integral.depth, 1..=limits::DEPTH).logarithmic(true));
    });
    if integral.scene.as_model().is_some() {
        row(ui, "Clamp", "The most light that a sample brings by bouncing. It darkens.", |ui| {
            optional(ui, &mut integral.clamp, 10.0, 0.01..=1e9, 0.05)
        });
    }
    row(ui, "Seed", "The seed, and where the random numbers come from.", |ui| {
        ui.add(number(&mut integral.seed).speed(0.1));
        choice(ui, "sampler", 96.0, &mut integral.sampler);
    });
    ui.separator();
    row(ui, "View", "Changing the view keeps the mean.", |ui| choice(ui, "view", 154.0, &mut look.view));
    row(ui, "Denoise", "Cleans the picture on view and in saved files. The mean stays as it is (C).", |ui| {
        ui.checkbox(&mut look.denoise, "");
    });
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

fn camera(ui: &mut Ui, integral: &mut Integral, controls: &mut Controls) {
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
                ui.toggle_value(&mut controls.picks_focus, "pick").on_hover_text("Then click the picture.");
            });
        }
    }
    row(ui, "Orbit", "Frames the scene from this azimuth and elevation.", |ui| orbit(ui, integral, controls));
    row(ui, "A drag", "Ctrl gives the other one.", |ui| {
        ui.selectable_value(&mut controls.looks_around, false, "orbits");
        ui.selectable_value(&mut controls.looks_around, true, "looks around");
    });
    if integral.scene.as_model().is_some() {
        row(ui, "Reproject", "Carries the last picture along while the camera moves. It is never saved.", |ui| {
            ui.checkbox(&mut controls.reprojects, "");
        });
    }
    ui.horizontal(|ui| {
        if ui.button("Frame the scene").on_hover_text("F").clicked() {
            controls.frame(integral);
        }
        if ui.button("Reset").clicked() {
            controls.reset_camera(integral);
        }
    });
    hint(
        ui,
        "Double-click to orbit about a point. Right-drag pans, scrolling dollies. WASD, Q and E fly; Shift is faster.",
    );
}

fn orbit(ui: &mut Ui, integral: &mut Integral, controls: &Controls) {
    let mut side = integral.camera.side();
    let mut angle =
        |degrees, most: f64| ui.add(number(degrees).range(-most..=most).max_decimals(0).suffix("°")).changed();
    if angle(&mut side.azimuth, 360.0) | angle(&mut side.elevation, 90.0) {
        integral.camera.frame_from(side, &integral.scene.extremes(), integral.size);
        controls.frame(integral);
        if let Scene::Model(scene) = &mut integral.scene {
            scene.turn_studio_to(&integral.camera);
        }
    }
}
