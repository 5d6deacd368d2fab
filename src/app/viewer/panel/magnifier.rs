//! The pixels under the pointer, enlarged, with the linear values of the middle one.

use super::theme::{ACCENT, QUIET, hint};
use crate::interactive::Session;
use crate::settings::View;
use crate::shaders::MAGNIFIER_SIDE;
use egui::{Color32, Rect, RichText, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};

const CELL: f32 = 8.0;

pub fn show(ui: &mut Ui, session: &Session) {
    let Some(magnified) = session.magnified() else { return hint(ui, "Point at the picture.") };
    let look = session.settings().look;
    let colour = |value: glam::Vec3| match look.view {
        View::Normals | View::Random | View::Guide => {
            let [r, g, b] = value.to_array().map(|channel| (255.0 * channel).round() as u8);
            Color32::from_rgb(r, g, b)
        }
        View::Albedo => egui::Rgba::from_rgb(value.x, value.y, value.z).into(),
        View::Mean | View::Sample | View::Noise => {
            let value = value * look.exposure.exp2();
            egui::Rgba::from_rgb(value.x, value.y, value.z).into()
        }
    };
    ui.horizontal_top(|ui| {
        let (area, _) = ui.allocate_exact_size(Vec2::splat(CELL * MAGNIFIER_SIDE as f32), Sense::hover());
        let cell =
            |x: usize, y: usize| Rect::from_min_size(area.min + CELL * vec2(x as f32, y as f32), Vec2::splat(CELL));
        let mut mesh = egui::Mesh::default();
        for (y, row) in magnified.pixels.iter().enumerate() {
            row.iter().enumerate().for_each(|(x, &value)| mesh.add_colored_rect(cell(x, y), colour(value)));
        }
        ui.painter().add(mesh);
        let middle = MAGNIFIER_SIDE / 2;
        ui.painter().rect_stroke(cell(middle, middle), 0, Stroke::new(1.0, ACCENT), StrokeKind::Outside);

        ui.vertical(|ui| {
            ui.label(RichText::new(format!("{}, {}", magnified.centre[0], magnified.centre[1])).color(QUIET));
            for (name, value) in ["R", "G", "B"].into_iter().zip(magnified.pixels[middle][middle].to_array()) {
                ui.monospace(if value < 10.0 { format!("{name} {value:.5}") } else { format!("{name} {value:.2e}") });
            }
            hint(ui, "linear");
        });
    });
}
