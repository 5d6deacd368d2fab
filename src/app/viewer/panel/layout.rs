//! Lays the cards out over the picture: status and tabs, the timeline, and notices.

use super::theme::{self, ACCENT, ALARM, GAP, PADDING, QUIET, TEXT, WELL};
use super::{close_question, lab_view, magnifier, plot, status, tabs, timeline};
use crate::app::viewer::controls::{Action, Controls, LabPage, Tab};
use crate::app::viewer::loader::Request;
use crate::interactive::Session;
use crate::lab::Live;
use crate::settings::Settings;
use egui::{Align2, Rect, RichText, Sense, Stroke, Ui, WidgetInfo, WidgetType, vec2};
use glam::DVec2;
use std::time::Duration;

const WIDTH: f32 = 272.0;
const SIDE_WIDTH: f32 = 216.0;
const TIMELINE_HEIGHT: f32 = 42.0;
const NOTICE_TIME: Duration = Duration::from_secs(6);

pub fn show(ui: &mut Ui, settings: &mut Settings, controls: &mut Controls, session: &Session, live: &Live) {
    let renderer = session.renderer();
    let screen = ui.max_rect();
    let mut side_top = GAP;
    if controls.panel_visible {
        theme::card(ui, "main", Align2::LEFT_TOP, vec2(GAP, GAP), WIDTH, |ui| {
            status::show(ui, renderer);
            tab_bar(ui, &mut controls.tab);
            let room = (screen.bottom() - ui.cursor().top() - TIMELINE_HEIGHT - 2.0 * GAP - PADDING).max(40.0);
            let scroll =
                egui::ScrollArea::vertical().max_height(room).min_scrolled_height(room).auto_shrink([false, true]);
            scroll.id_salt(controls.tab as u8).show(ui, |ui| tabs::show(ui, settings, controls, renderer, live));
        });
        let width = (screen.width() - 2.0 * GAP).clamp(WIDTH, 960.0);
        theme::card(ui, "timeline", Align2::CENTER_BOTTOM, vec2(0.0, -GAP), width, |ui| {
            timeline::show(ui, controls, session)
        });
        if screen.width() > WIDTH + SIDE_WIDTH + 3.0 * GAP && !controls.shows(LabPage::Barriers) {
            let card =
                theme::card(ui, "noise", Align2::RIGHT_TOP, vec2(-GAP, GAP), SIDE_WIDTH, |ui| plot::show(ui, renderer));
            side_top = card.bottom() + GAP;
        }
    }
    if controls.magnifier {
        theme::card(ui, "magnifier", Align2::RIGHT_TOP, vec2(-GAP, side_top), SIDE_WIDTH, |ui| {
            magnifier::show(ui, session)
        });
    }
    if lab_view::has_banner(controls, live) {
        let left = if controls.panel_visible { WIDTH + 2.0 * GAP } else { GAP };
        let right = if side_top > GAP || controls.magnifier { SIDE_WIDTH + 2.0 * GAP } else { GAP };
        let width = (screen.width() - left - right).clamp(140.0, 800.0);
        theme::card(ui, "banner", Align2::LEFT_TOP, vec2(left, GAP), width, |ui| lab_view::banner(ui, controls, live));
    }
    notice(ui, controls);
    if let Some(loading) = &controls.loading {
        theme::card(ui, "loading", Align2::CENTER_CENTER, vec2(0.0, 0.0), SIDE_WIDTH, |ui| {
            ui.add(egui::Label::new(&loading.name).truncate());
            ui.add(egui::ProgressBar::new(loading.steps.max(1) as f32 / 5.0).desired_height(5.0).fill(ACCENT));
            theme::hint(ui, loading.activity);
        });
    }
    if controls.is_asking_to_close {
        close_question::show(ui, controls, session.unsaved_work());
    }
    if let Some(dialog) = &mut controls.file_dialog {
        dialog.update(ui.ctx());
        controls.actions.extend(dialog.take_picked().map(Request::for_file).map(Action::Open));
        if let Some(models) = dialog.take_picked_multiple() {
            let form = &controls.export_form;
            controls.actions.push(Action::Export(form.arguments_for(
                models,
                settings,
                &controls.file_name(form.format),
            )));
        }
    }
}

/// The shares of a window's sides, given in points, that the cards leave to a rectangle in its middle.
pub fn free_shares(window: DVec2) -> DVec2 {
    // In a window that is little more than the cards, something has to be covered.
    const LEAST: f64 = 0.2;
    let covered = glam::vec2(WIDTH + GAP, TIMELINE_HEIGHT + GAP).as_dvec2();
    (1.0 - 2.0 * covered / window).max(DVec2::splat(LEAST))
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
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, name));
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
