//! Lays the cards out over the picture: status and tabs, the timeline, and notices.

use super::controls::{Action, Controls, Tab};
use super::loader::Request;
use super::theme::{self, ACCENT, ALARM, COOL, GAP, PADDING, QUIET, TEXT, WELL};
use super::{lab_view, magnifier, plot, tabs};
use crate::Renderer;
use crate::lab::Live;
use crate::renderer::Progress;
use crate::text::grouped;
use egui::{Align2, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use std::time::Duration;

const WIDTH: f32 = 272.0;
const SIDE_WIDTH: f32 = 216.0;
const TIMELINE_HEIGHT: f32 = 42.0;
const NOTICE_TIME: Duration = Duration::from_secs(6);

/// Enough of the renderer's state to tell whether the panel is up to date.
pub type Figures = (Progress, usize, bool);

pub fn figures(renderer: &Renderer) -> Figures {
    (renderer.progress(), renderer.readings().len(), renderer.is_busy())
}

pub fn show(ui: &mut Ui, controls: &mut Controls, renderer: &Renderer, live: &Live) {
    controls.figures_shown = Some(figures(renderer));
    let screen = ui.max_rect();
    let mut side_top = GAP;
    if controls.panel_visible {
        theme::card(ui, "main", Align2::LEFT_TOP, vec2(GAP, GAP), WIDTH, |ui| {
            status(ui, renderer);
            tab_bar(ui, &mut controls.tab);
            let room = (screen.bottom() - ui.cursor().top() - TIMELINE_HEIGHT - 2.0 * GAP - PADDING).max(40.0);
            let scroll =
                egui::ScrollArea::vertical().max_height(room).min_scrolled_height(room).auto_shrink([false, true]);
            scroll.id_salt(controls.tab as u8).show(ui, |ui| tabs::show(ui, controls, renderer, live));
        });
        let width = (screen.width() - 2.0 * GAP).clamp(WIDTH, 960.0);
        theme::card(ui, "timeline", Align2::CENTER_BOTTOM, vec2(0.0, -GAP), width, |ui| {
            timeline(ui, controls, renderer)
        });
        if screen.width() > WIDTH + SIDE_WIDTH + 3.0 * GAP {
            let card =
                theme::card(ui, "noise", Align2::RIGHT_TOP, vec2(-GAP, GAP), SIDE_WIDTH, |ui| plot::show(ui, renderer));
            side_top = card.bottom() + GAP;
        }
    }
    if controls.magnifier {
        theme::card(ui, "magnifier", Align2::RIGHT_TOP, vec2(-GAP, side_top), SIDE_WIDTH, |ui| {
            magnifier::show(ui, controls)
        });
    }
    if live.lesson.is_some() || !live.messages.is_empty() {
        let [left, right] = if controls.panel_visible { [WIDTH + 2.0 * GAP, SIDE_WIDTH + 2.0 * GAP] } else { [GAP; 2] };
        let width = (screen.width() - left - right).clamp(140.0, 720.0);
        theme::card(ui, "banner", Align2::LEFT_TOP, vec2(left, GAP), width, |ui| lab_view::banner(ui, controls, live));
    }
    notice(ui, controls);
    if let Some(loading) = &controls.loading {
        theme::card(ui, "loading", Align2::CENTER_CENTER, vec2(0.0, 0.0), SIDE_WIDTH, |ui| {
            ui.add(egui::Label::new(&loading.name).truncate());
            ui.add(egui::ProgressBar::new(loading.steps.max(1) as f32 / 5.0).desired_height(5.0).fill(ACCENT));
            theme::hint(ui, loading.stage);
        });
    }
    if let Some(dialog) = &mut controls.file_dialog {
        dialog.update(ui.ctx());
        controls.actions.extend(dialog.take_picked().map(Request::for_file).map(Action::Open));
    }
}

fn status(ui: &mut Ui, renderer: &Renderer) {
    let device = &renderer.gpu().adapter.name;
    ui.horizontal(|ui| {
        ui.label(RichText::new("meanlight").heading().color(ACCENT));
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            ui.add(egui::Label::new(RichText::new(device).small().color(QUIET)).truncate());
        });
    });

    let (shown, lap) = (renderer.progress_shown(), renderer.latest_lap());
    let rate = if lap.seconds > 0.0 { lap.work as f64 / lap.seconds } else { 0.0 };
    let rate = match rate {
        1e9.. => format!("{:.1} G", rate / 1e9),
        1e6.. => format!("{:.1} M", rate / 1e6),
        _ => format!("{:.0} k", rate / 1e3),
    };
    let count = |n: u32| if n < 1_000_000 { grouped(n) } else { format!("{:.2} M", f64::from(n) / 1e6) };
    let figures = [
        ("frame", count(shown.frames)),
        ("samples", count(shown.samples)),
        ("GPU ms", format!("{:.1}", lap.seconds * 1e3)),
        ("paths/s", rate),
    ];
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), 32.0), Sense::hover());
    for (column, (name, value)) in figures.into_iter().enumerate() {
        let x = area.left() + area.width() * column as f32 / 4.0;
        ui.painter().text(pos2(x, area.top()), Align2::LEFT_TOP, value, egui::FontId::proportional(15.0), TEXT);
        ui.painter().text(pos2(x, area.bottom()), Align2::LEFT_BOTTOM, name, egui::FontId::proportional(11.0), QUIET);
    }
    ping_pong(ui, renderer.image_read_next());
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

fn tab_bar(ui: &mut Ui, current: &mut Tab) {
    let tabs = [
        (Tab::Render, "Render"),
        (Tab::Camera, "Camera"),
        (Tab::Scene, "Scene"),
        (Tab::Lab, "Lab"),
        (Tab::Save, "Save"),
    ];
    let (bar, _) = ui.allocate_exact_size(vec2(ui.available_width(), 26.0), Sense::hover());
    ui.painter().hline(bar.x_range(), bar.bottom(), Stroke::new(1.0, WELL));
    let width = bar.width() / tabs.len() as f32;
    for (index, (tab, name)) in tabs.into_iter().enumerate() {
        let cell = Rect::from_min_size(bar.min + vec2(width * index as f32, 0.0), vec2(width, bar.height()));
        let response = ui.interact(cell, ui.id().with(name), Sense::CLICK);
        if response.clicked() {
            *current = tab;
        }
        let colour = if *current == tab || response.hovered() { TEXT } else { QUIET };
        ui.painter().text(cell.center(), Align2::CENTER_CENTER, name, egui::FontId::proportional(13.0), colour);
        if *current == tab {
            ui.painter().hline(cell.x_range(), bar.bottom(), Stroke::new(2.0, ACCENT));
        }
    }
    ui.add_space(3.0);
}

fn timeline(ui: &mut Ui, controls: &mut Controls, renderer: &Renderer) {
    ui.horizontal(|ui| {
        let buttons = [
            (if renderer.is_paused() { "Play" } else { "Pause" }, "Space", Action::TogglePause),
            ("Step", "One frame (N)", Action::Step),
            ("Restart", "From no samples (R)", Action::Restart),
        ];
        for (name, help, action) in buttons {
            if ui.add_sized(vec2(56.0, 22.0), egui::Button::new(name)).on_hover_text(help).clicked() {
                controls.actions.push(action);
            }
        }
        ui.add_space(6.0);
        scrubber(ui, controls, renderer);
        let state = match renderer.past_shown() {
            Some(_) if renderer.view_is_behind() => RichText::new("tracing").color(QUIET),
            Some(_) => RichText::new(format!("frame {}", grouped(renderer.progress_shown().frames))).color(COOL),
            None if renderer.is_draft() => RichText::new("draft").color(QUIET),
            None if renderer.is_finished() => RichText::new("done").color(QUIET),
            None if renderer.is_paused() => RichText::new("paused").color(QUIET),
            None => RichText::new("live").color(ACCENT),
        };
        ui.add_sized(ui.available_size(), egui::Label::new(state).truncate());
    });
}

/// One notch for each past frame, and the present at the right end.
fn scrubber(ui: &mut Ui, controls: &mut Controls, renderer: &Renderer) {
    let (area, response) = ui.allocate_exact_size(vec2((ui.available_width() - 84.0).max(20.0), 22.0), Sense::DRAG);
    let present = renderer.past_frames().partition_point(|stop| stop.frames < renderer.progress().frames);
    let rail = area.x_range().shrink(5.0);
    if let Some(pointer) =
        response.interact_pointer_pos().filter(|_| response.is_pointer_button_down_on() || response.drag_stopped())
    {
        let notch = egui::remap_clamp(pointer.x, rail, 0.0..=present as f32).round() as usize;
        // While paused, a past frame stays on view, to be magnified or saved.
        let held = response.is_pointer_button_down_on() || renderer.is_paused();
        let wanted = Some(notch).filter(|&notch| held && notch < present);
        if wanted != renderer.past_shown() {
            controls.actions.push(Action::ShowPast(wanted));
        }
    }

    let x_of = |notch: usize| if present == 0 { rail.max } else { egui::lerp(rail, notch as f32 / present as f32) };
    let (notch, colour) = renderer.past_shown().map_or((present, ACCENT), |stop| (stop, COOL));
    for tick in 0..present {
        let shade = if tick <= notch { colour.gamma_multiply(0.55) } else { WELL };
        ui.painter().vline(x_of(tick), area.y_range().shrink(7.0), Stroke::new(1.0, shade));
    }
    ui.painter().hline(rail, area.center().y, Stroke::new(2.0, WELL));
    ui.painter().hline(rail.min..=x_of(notch), area.center().y, Stroke::new(2.0, colour));
    ui.painter().rect_filled(Rect::from_center_size(pos2(x_of(notch), area.center().y), vec2(8.0, 18.0)), 3, colour);
    response.on_hover_text("Drag back through the run. The mean is not touched.");
}

fn notice(ui: &mut Ui, controls: &mut Controls) {
    // An error stays until it is clicked away.
    controls.notice.take_if(|notice| !notice.is_error && notice.since.elapsed() >= NOTICE_TIME);
    let Some(notice) = &controls.notice else { return };
    if !notice.is_error {
        ui.request_repaint_after(NOTICE_TIME.saturating_sub(notice.since.elapsed()));
    }
    let (text, mut dismissed) = (RichText::new(&notice.text).color(if notice.is_error { ALARM } else { TEXT }), false);
    let width = (ui.max_rect().width() - WIDTH - 3.0 * GAP).clamp(200.0, 440.0);
    theme::card(ui, "notice", Align2::RIGHT_BOTTOM, vec2(-GAP, -TIMELINE_HEIGHT - 2.0 * GAP), width, |ui| {
        dismissed =
            ui.add(egui::Label::new(text).wrap().sense(Sense::CLICK)).on_hover_text("Click to dismiss").clicked();
    });
    if dismissed {
        controls.notice = None;
    }
}
