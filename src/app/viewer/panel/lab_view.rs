//! The Lab tab, and the banner that says what the lab is doing to the frame.

use super::theme::{ACCENT, ALARM, GOOD, QUIET, TEXT, WELL, hint};
use super::{barrier_page, live_diagram};
use crate::app::viewer::controls::{Action, Controls, LabPage};
use crate::lab::{Experiment, Grade, LESSONS, Live};
use crate::render::Renderer;
use egui::{Align, Layout, RichText, Sense, Ui, vec2};

pub fn tab(ui: &mut Ui, controls: &mut Controls, renderer: &Renderer, live: &Live) {
    ui.horizontal(|ui| {
        for (page, name) in [(LabPage::Lessons, "Lessons"), (LabPage::Barriers, "Barriers"), (LabPage::Cost, "Cost")] {
            ui.selectable_value(&mut controls.lab_page, page, name);
        }
    });
    let has_layer = renderer.gpu().instance.log.is_some();
    match controls.lab_page {
        LabPage::Lessons => lessons(ui, controls, has_layer, live),
        LabPage::Barriers => barrier_page::show(ui, controls, has_layer, live),
        LabPage::Cost => cost(ui, live),
    }
}

fn lessons(ui: &mut Ui, controls: &mut Controls, has_layer: bool, live: &Live) {
    let more = if has_layer { "" } else { " Start with --validate for the lessons on barriers." };
    hint(ui, &format!("Break one rule of the frame.{more}"));
    let mut choose = |lesson| {
        controls.actions.push(Action::Experiment(Experiment { lesson, edits: Vec::new(), ..live.experiment }));
    };
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.with_layout(Layout::top_down_justified(Align::LEFT), |ui| {
        let is_broken = live.experiment.breaks_the_frame();
        if ui.selectable_label(!is_broken, "nothing broken").clicked() && is_broken {
            choose(None);
        }
        for lesson in LESSONS.iter().filter(|lesson| has_layer || lesson.needs().is_none()) {
            let running = live.experiment.lesson.is_some_and(|running| running.name == lesson.name);
            if ui.selectable_label(running, lesson.name).on_hover_text(lesson.summary).clicked() {
                choose(Some(lesson).filter(|_| !running));
            }
        }
    });
}

fn cost(ui: &mut Ui, live: &Live) {
    hint(ui, "Milliseconds for each step, the median of the latest frames that had it.");
    let times = live.times().unwrap_or_default();
    let longest = times.iter().map(|time| time.seconds).fold(f64::MIN_POSITIVE, f64::max);
    ui.spacing_mut().item_spacing.y = 0.0;
    for time in times {
        let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), 19.0), Sense::hover());
        let bar = row.shrink2(vec2(0.0, 1.0)).with_max_x(row.left() + row.width() * (time.seconds / longest) as f32);
        ui.painter().rect_filled(bar, 3, if time.processor() == "GPU" { ACCENT.gamma_multiply(0.25) } else { WELL });
        let mut place =
            |layout, text: RichText| ui.new_child(egui::UiBuilder::new().max_rect(row).layout(layout)).label(text);
        place(Layout::left_to_right(Align::Center), RichText::new(format!("{}. {}", time.step, time.label())).small());
        let figure = format!("{:.3} {}", 1e3 * time.seconds, time.processor());
        place(Layout::right_to_left(Align::Center), RichText::new(figure).monospace());
    }
}

pub fn has_banner(controls: &Controls, live: &Live) -> bool {
    let has_news = !live.messages.is_empty() || controls.shader_error.is_some();
    live.experiment.breaks_the_frame() || live.experiment.worst_case || has_news || controls.shows(LabPage::Barriers)
}

pub fn banner(ui: &mut Ui, controls: &mut Controls, live: &Live) {
    if let Some(error) = &controls.shader_error {
        ui.label(RichText::new("The shaders have an error, so the last good ones go on").size(15.0).color(ALARM));
        let first_lines: Vec<_> = error.lines().take(6).collect();
        ui.monospace(first_lines.join("\n"));
    }
    heading(ui, controls, live);
    if let Some(diagram) = live.diagram().filter(|_| controls.shows(LabPage::Barriers)) {
        live_diagram::show(ui, &diagram, &mut controls.site);
    }
    let room = 0.4 * ui.ctx().content_rect().height();
    egui::ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
        if let Some(caption) = live.caption() {
            ui.label(RichText::new(caption).color(ACCENT));
        }
        let lesson = live.experiment.lesson;
        if let Some(lesson) = lesson.filter(|_| live.child_report.is_none()) {
            ui.label(lesson.rule);
            ui.label(RichText::new(format!("{} ({})", lesson.change, lesson.place().unwrap_or_default())).color(QUIET));
        }
        for verdict in &live.judgement.verdicts {
            let colour = match verdict.grade {
                Grade::Right => GOOD,
                Grade::Wider(_) => ACCENT,
                Grade::Hazard(_) | Grade::Invalid(_) => ALARM,
            };
            if lesson.is_none() {
                ui.label(RichText::new(verdict.subject()).monospace().color(QUIET));
            }
            ui.label(RichText::new(verdict.grade.to_string()).color(colour));
        }
        if live.is_waiting() && live.is_invalid() {
            hint(ui, "These calls are invalid, so they are running in a child process on a software device.");
        }
        if let Some(report) = &live.child_report {
            ui.label(RichText::new(report.text.trim()).small());
        }
        for message in &live.messages {
            ui.label(RichText::new(&message.id).monospace().color(ALARM));
            ui.label(RichText::new(&message.text).small());
        }
    });
}

fn heading(ui: &mut Ui, controls: &mut Controls, live: &Live) {
    let experiment = &live.experiment;
    let (title, colour) = match experiment.lesson {
        Some(lesson) => (format!("Broken: {}", lesson.name), ALARM),
        None if experiment.breaks_the_frame() => ("Edited barriers".into(), TEXT),
        None if !live.messages.is_empty() => ("The validation layer objects".into(), ALARM),
        None if experiment.worst_case || controls.shows(LabPage::Barriers) => ("The real frame".into(), TEXT),
        None => return,
    };
    ui.horizontal(|ui| {
        if experiment.breaks_the_frame() && ui.button("Mend").clicked() {
            controls.actions.push(Action::Experiment(Experiment::default()));
        }
        let (mut worst_case, help) =
            (experiment.worst_case, "Play the least helpful GPU that the specification allows");
        let is_offered = worst_case || !live.judgement.verdicts.is_empty();
        if is_offered && ui.checkbox(&mut worst_case, "Worst case").on_hover_text(help).changed() {
            controls.actions.push(Action::Experiment(Experiment { worst_case, ..experiment.clone() }));
        }
        ui.add_space(if is_offered { 8.0 } else { 0.0 });
        ui.add(egui::Label::new(RichText::new(title).size(15.0).color(colour)).truncate());
    });
}
