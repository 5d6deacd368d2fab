//! The noise against the samples, log-log, beside the line that independent samples would follow.

use super::theme::{ACCENT, COOL, QUIET, WELL};
use crate::render::Renderer;
use egui::{Align2, FontId, Pos2, RichText, Sense, Shape, Stroke, Ui, pos2, remap, vec2};

pub fn show(ui: &mut Ui, renderer: &Renderer) {
    let known = renderer
        .noise_readings()
        .iter()
        .filter_map(|reading| Some((reading.samples, reading.noise.filter(|&noise| noise > 0.0)?)));
    let points: Vec<Pos2> = known.map(|(samples, noise)| pos2((samples as f32).log10(), noise.log10())).collect();
    ui.horizontal(|ui| {
        ui.label(RichText::new("Noise").color(QUIET)).on_hover_text("The estimated relative RMS error of the mean.");
        let latest = points.last().map_or("-".into(), |point| format!("{:.2}%", 100.0 * 10f32.powf(point.y)));
        ui.label(RichText::new(latest).size(15.0).color(ACCENT));
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            ui.label(RichText::new("- - 1/√n").small().color(QUIET));
        });
    });

    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), 100.0), Sense::hover());
    let plot = egui::Rect::from_min_max(area.min + vec2(34.0, 5.0), area.max - vec2(8.0, 15.0));
    let right = points.last().map_or(0.0, |point| point.x).ceil().max(2.0);
    let top = points.iter().map(|point| point.y).reduce(f32::max).unwrap_or(0.0).ceil();
    let bottom = points.iter().map(|point| point.y).fold(top - 2.0, f32::min).floor();
    let place =
        |point: Pos2| pos2(remap(point.x, 0.0..=right, plot.x_range()), remap(point.y, top..=bottom, plot.y_range()));

    let (painter, font, grid) = (ui.painter(), FontId::proportional(10.0), Stroke::new(1.0, WELL));
    for (decade, name) in
        ["1", "10", "100", "1k", "10k", "100k", "1M", "10M"].into_iter().enumerate().take(right as usize + 1)
    {
        let foot = place(pos2(decade as f32, bottom));
        painter.vline(foot.x, plot.y_range(), grid);
        painter.text(foot + vec2(0.0, 3.0), Align2::CENTER_TOP, name, font.clone(), QUIET);
    }
    for decade in bottom as i32..=top as i32 {
        let (start, digits) = (place(pos2(0.0, decade as f32)), (-2 - decade).max(0) as usize);
        painter.hline(plot.x_range(), start.y, grid);
        let label = format!("{:.digits$}%", 10f32.powi(decade + 2));
        painter.text(start - vec2(4.0, 0.0), Align2::RIGHT_CENTER, label, font.clone(), QUIET);
    }

    let painter = painter.with_clip_rect(plot.expand(3.0));
    // The first few readings are rough, so the line is anchored a little later.
    if let Some(anchor) = points.get(2).or(points.last()) {
        let ends = [0.0, right].map(|x| place(pos2(x, anchor.y - 0.5 * (x - anchor.x))));
        painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, QUIET), 4.0, 3.0));
    }
    painter.line(points.iter().copied().map(place).collect(), Stroke::new(1.8, ACCENT));
    if let Some(&latest) = points.last() {
        painter.circle_filled(place(latest), 2.8, ACCENT);
    }
    if renderer.past().is_some() {
        let x = place(pos2((renderer.progress_shown().samples as f32).log10(), top)).x;
        painter.vline(x, plot.y_range(), Stroke::new(1.5, COOL));
    }
}
