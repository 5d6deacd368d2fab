//! Draws two frames from left to right, with a lane for each image and a bar for each barrier.

use super::theme::{ACCENT, ALARM, COOL, QUIET, TEXT, WELL};
use crate::lab::{ColumnKind, Diagram, LANES, Site};
use egui::{Align2, FontId, Rangef, Rect, Sense, Shape, Stroke, Ui, WidgetInfo, WidgetType, pos2, vec2};

const LANE_HEIGHT: f32 = 19.0;
const HEADER_HEIGHT: f32 = 14.0;
const NAMES_WIDTH: f32 = 56.0;
/// Of a barrier's column, beside that of a step which does work.
const BARRIER_SHARE: f32 = 0.4;

/// A click on a barrier makes it the `chosen` one.
pub fn show(ui: &mut Ui, diagram: &Diagram, chosen: &mut Site) {
    let height = 2.0 * HEADER_HEIGHT + LANE_HEIGHT * LANES.len() as f32;
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    let (painter, font) = (ui.painter(), FontId::proportional(10.0));
    let lanes = |first: usize, last: usize| {
        let top_of = |lane| area.top() + HEADER_HEIGHT + LANE_HEIGHT * lane as f32;
        Rangef::new(top_of(first), top_of(last + 1))
    };
    for (lane, name) in LANES.into_iter().enumerate() {
        let y = lanes(lane, lane).center();
        painter.text(pos2(area.left(), y), Align2::LEFT_CENTER, name, font.clone(), QUIET);
        painter.hline(area.left() + NAMES_WIDTH..=area.right(), y, Stroke::new(1.0, WELL));
    }

    let spans = column_spans(diagram, Rangef::new(area.left() + NAMES_WIDTH, area.right()));
    for (index, (column, &span)) in diagram.columns.iter().zip(&spans).enumerate() {
        let (x, is_roomy) = (span.center(), span.span() > 37.0);
        let mut number_colour = QUIET;
        match column.kind {
            ColumnKind::Work { name, ref touches } => {
                let name = if is_roomy { name } else { &name[..3] };
                painter.text(pos2(x, area.top()), Align2::CENTER_TOP, name, font.clone(), QUIET);
                for &(lane, writes) in touches {
                    let (word, colour) = if writes { ("write", ACCENT) } else { ("read", COOL) };
                    let cell = Rect::from_x_y_ranges(span, lanes(lane, lane)).shrink2(vec2(1.0, 2.0));
                    painter.rect_filled(cell, 3, WELL.lerp_to_gamma(colour, 0.2));
                    painter.text(
                        cell.center(),
                        Align2::CENTER_CENTER,
                        if is_roomy { word } else { &word[..1] },
                        font.clone(),
                        colour,
                    );
                }
            }
            ColumnKind::Barrier { site, lane, is_dropped } => {
                let response =
                    ui.interact(Rect::from_x_y_ranges(span, area.y_range()), ui.id().with(index), Sense::CLICK);
                response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, site.name));
                if response.clicked() {
                    *chosen = site;
                }
                number_colour = if site == *chosen || response.hovered() { TEXT } else { QUIET };
                let whole = lanes(0, LANES.len() - 1);
                if is_dropped {
                    let line = [pos2(x, whole.min), pos2(x, whole.max)];
                    painter.extend(Shape::dashed_line(&line, Stroke::new(1.0, ALARM), 3.0, 3.0));
                } else {
                    // It orders every lane, and flushes and changes the layout only where it is thick.
                    painter.vline(x, whole, Stroke::new(1.0, number_colour));
                    painter.vline(
                        x,
                        lane.map_or(lanes(0, 1), |lane| lanes(lane, lane)),
                        Stroke::new(4.0, number_colour),
                    );
                }
                response.on_hover_text(site.name);
            }
        }
        painter.text(pos2(x, area.bottom()), Align2::CENTER_BOTTOM, column.step, font.clone(), number_colour);
    }

    for hazard in &diagram.hazards {
        let ends = [hazard.from, hazard.to]
            .map(|column| Rect::from_x_y_ranges(spans[column], lanes(hazard.lane, hazard.lane)));
        ends.iter().for_each(|&end| {
            _ = painter.rect_stroke(end.shrink(0.5), 3, Stroke::new(1.5, ALARM), egui::StrokeKind::Inside)
        });
        painter.line_segment([ends[0].right_center(), ends[1].left_center()], Stroke::new(2.0, ALARM));
    }
}

fn column_spans(diagram: &Diagram, room: Rangef) -> Vec<Rangef> {
    let share = |kind: &ColumnKind| if matches!(kind, ColumnKind::Barrier { .. }) { BARRIER_SHARE } else { 1.0 };
    let unit = room.span() / diagram.columns.iter().map(|column| share(&column.kind)).sum::<f32>();
    let mut left = room.min;
    let next_span = |width: f32| {
        left += width;
        Rangef::new(left - width, left)
    };
    diagram.columns.iter().map(|column| unit * share(&column.kind)).map(next_span).collect()
}
