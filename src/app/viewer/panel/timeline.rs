//! The card at the bottom: pause, step, restart, and the scrubber.

use super::theme::{ACCENT, COOL, QUIET, WELL};
use crate::app::viewer::controls::{Action, Controls};
use crate::interactive::Session;
use crate::text::grouped;
use egui::{Rect, RichText, Sense, Stroke, Ui, WidgetInfo, WidgetType, pos2, vec2};

pub fn show(ui: &mut Ui, controls: &mut Controls, session: &Session) {
    ui.horizontal(|ui| {
        let buttons = [
            (if session.is_paused() { "Play" } else { "Pause" }, "Space", Action::TogglePause),
            ("Step", "One frame (N)", Action::Step),
            ("Restart", "From no samples (R)", Action::Restart),
        ];
        for (name, help, action) in buttons {
            if ui.add_sized(vec2(56.0, 22.0), egui::Button::new(name)).on_hover_text(help).clicked() {
                controls.actions.push(action);
            }
        }
        ui.add_space(6.0);
        scrubber(ui, controls, session);
        let state = match session.past_shown() {
            Some(_) if session.renderer().passes_are_behind() => RichText::new("tracing").color(QUIET),
            Some(_) => {
                RichText::new(format!("frame {}", grouped(session.renderer().progress_shown().frames))).color(COOL)
            }
            None if session.is_draft() => RichText::new("draft").color(QUIET),
            None if session.is_finished() => RichText::new("done").color(QUIET),
            None if session.is_paused() => RichText::new("paused").color(QUIET),
            None => RichText::new("live").color(ACCENT),
        };
        ui.add_sized(ui.available_size(), egui::Label::new(state).truncate());
    });
}

/// One notch for each past frame, and the present at the right end.
fn scrubber(ui: &mut Ui, controls: &mut Controls, session: &Session) {
    let (area, response) = ui.allocate_exact_size(vec2((ui.available_width() - 84.0).max(20.0), 22.0), Sense::DRAG);
    let present = session.past_frames().partition_point(|frame| frame.frames < session.renderer().progress().frames);
    let rail = area.x_range().shrink(5.0);
    if let Some(pointer) =
        response.interact_pointer_pos().filter(|_| response.is_pointer_button_down_on() || response.drag_stopped())
    {
        let notch = egui::remap_clamp(pointer.x, rail, 0.0..=present as f32).round() as usize;
        // While paused, a past frame stays on view, to be magnified or saved.
        let held = response.is_pointer_button_down_on() || session.is_paused();
        let wanted = Some(notch).filter(|&notch| held && notch < present);
        if wanted != session.past_shown() {
            controls.actions.push(Action::ShowPast(wanted));
        }
    }

    let x_of = |notch: usize| if present == 0 { rail.max } else { egui::lerp(rail, notch as f32 / present as f32) };
    let (notch, colour) = session.past_shown().map_or((present, ACCENT), |frame| (frame, COOL));
    for tick in 0..present {
        let shade = if tick <= notch { colour.gamma_multiply(0.55) } else { WELL };
        ui.painter().vline(x_of(tick), area.y_range().shrink(7.0), Stroke::new(1.0, shade));
    }
    ui.painter().hline(rail, area.center().y, Stroke::new(2.0, WELL));
    ui.painter().hline(rail.min..=x_of(notch), area.center().y, Stroke::new(2.0, colour));
    ui.painter().rect_filled(Rect::from_center_size(pos2(x_of(notch), area.center().y), vec2(8.0, 18.0)), 3, colour);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Slider, true, "Past frames"));
    response.on_hover_text("Drag back through the run. The mean is not touched.");
}
