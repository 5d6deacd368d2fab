//! The top of the main card: the device, the figures, and which image is read and which written.

use super::theme::{ACCENT, COOL, QUIET, TEXT};
use crate::render::Renderer;
use crate::text::grouped;
use egui::{Align2, RichText, Sense, Stroke, Ui, pos2, vec2};

pub fn show(ui: &mut Ui, renderer: &Renderer) {
    // The traversal comes first, since a long name is cut short.
    let device = match renderer.settings().integral.scene.as_model() {
        Some(_) => format!("{} · {}", renderer.traversal(), renderer.gpu().adapter.name),
        None => renderer.gpu().adapter.name.clone(),
    };
    ui.horizontal(|ui| {
        ui.label(RichText::new("meanlight").heading().color(ACCENT));
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            ui.add(egui::Label::new(RichText::new(device).small().color(QUIET)).truncate());
        });
    });

    let (shown, submit) = (renderer.progress_shown(), renderer.mean().latest_submit());
    let rate = if submit.seconds > 0.0 { submit.work as f64 / submit.seconds } else { 0.0 };
    let rate = match rate {
        1e9.. => format!("{:.1} G", rate / 1e9),
        1e6.. => format!("{:.1} M", rate / 1e6),
        _ => format!("{:.0} k", rate / 1e3),
    };
    let count = |n: u32| if n < 1_000_000 { grouped(n) } else { format!("{:.2} M", f64::from(n) / 1e6) };
    let figures = [
        ("frame", count(shown.frames)),
        ("samples", count(shown.samples)),
        ("GPU ms", format!("{:.1}", submit.seconds * 1e3)),
        ("paths/s", rate),
    ];
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), 32.0), Sense::hover());
    for (column, (name, value)) in figures.into_iter().enumerate() {
        let x = area.left() + area.width() * column as f32 / 4.0;
        ui.painter().text(pos2(x, area.top()), Align2::LEFT_TOP, value, egui::FontId::proportional(15.0), TEXT);
        ui.painter().text(pos2(x, area.bottom()), Align2::LEFT_BOTTOM, name, egui::FontId::proportional(11.0), QUIET);
    }
    ping_pong(ui, renderer.mean().images().newest);
}

/// The two images, and an arrow from the one that the next trace reads to the one that it writes.
fn ping_pong(ui: &mut Ui, read: usize) {
    let (area, response) = ui.allocate_exact_size(vec2(ui.available_width(), 20.0), Sense::hover());
    response.on_hover_text("The next trace reads one image and writes the other. Pause and step to watch them swap.");
    let chips = [area.with_max_x(area.center().x - 20.0), area.with_min_x(area.center().x + 20.0)];
    for (index, (chip, name)) in chips.into_iter().zip(["A", "B"]).enumerate() {
        let (role, colour) = if index == read { ("read", COOL) } else { ("written", ACCENT) };
        ui.painter().rect_filled(chip, 4, colour.gamma_multiply(0.14));
        ui.painter().text(
            chip.center(),
            Align2::CENTER_CENTER,
            format!("{name} is {role}"),
            egui::FontId::proportional(12.0),
            colour,
        );
    }
    let (way, stroke) = (if read == 0 { 1.0 } else { -1.0 }, Stroke::new(1.5, QUIET));
    ui.painter().arrow(area.center() - vec2(11.0 * way, 0.0), vec2(22.0 * way, 0.0), stroke);
}
