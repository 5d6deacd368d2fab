//! The lab in the panel: the list of lessons, and the banner of the one that is running.

use super::theme::{ALARM, QUIET, hint};
use crate::app::viewer::controls::{Action, Controls};
use crate::lab::{LESSONS, Live};
use crate::render::Renderer;
use egui::{RichText, Ui};

pub fn tab(ui: &mut Ui, controls: &mut Controls, renderer: &Renderer, live: &Live) {
    let validating = renderer.gpu().instance.log.is_some();
    hint(
        ui,
        if validating {
            "Break one rule of the frame."
        } else {
            "Break one rule of the frame. Start with --validate for the lessons on barriers."
        },
    );
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.with_layout(egui::Layout::top_down_justified(egui::Align::LEFT), |ui| {
        if ui.selectable_label(live.lesson.is_none(), "nothing broken").clicked() && live.lesson.is_some() {
            controls.actions.push(Action::Lesson(None));
        }
        for lesson in LESSONS.iter().filter(|lesson| validating || lesson.needs().is_none()) {
            let running = live.lesson.is_some_and(|running| running.name == lesson.name);
            if ui.selectable_label(running, lesson.name).on_hover_text(lesson.summary).clicked() {
                controls.actions.push(Action::Lesson(Some(lesson).filter(|_| !running)));
            }
        }
    });
}

pub fn banner(ui: &mut Ui, controls: &mut Controls, live: &Live) {
    ui.horizontal(|ui| {
        let title =
            live.lesson.map_or("The validation layer objects".into(), |lesson| format!("Broken: {}", lesson.name));
        if live.lesson.is_some() && ui.button("Mend").clicked() {
            controls.actions.push(Action::Lesson(None));
        }
        ui.add(egui::Label::new(RichText::new(title).size(15.0).color(ALARM)).truncate());
    });
    let room = 0.4 * ui.ctx().content_rect().height();
    egui::ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
        if let Some(lesson) = live.lesson.filter(|_| live.child_report.is_none()) {
            ui.label(lesson.rule);
            ui.label(RichText::new(format!("{} ({})", lesson.change, lesson.place().unwrap_or_default())).color(QUIET));
        }
        if live.is_waiting() {
            hint(ui, "These calls are invalid, so they are running in a child process on a software device.");
        }
        if let Some(report) = &live.child_report {
            ui.monospace(report.text.trim());
        }
        for message in &live.messages {
            ui.label(RichText::new(&message.id).monospace().color(ALARM));
            ui.label(RichText::new(&message.text).small());
        }
    });
}
