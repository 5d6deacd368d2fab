//! The panel's colours and measures, and the few widgets that all its parts share.

use clap::ValueEnum;
use egui::{Align2, Color32, CornerRadius, FontId, RichText, Stroke, TextStyle, Ui, Vec2, vec2};

pub const CARD: Color32 = Color32::from_rgb(24, 26, 31);
pub const WELL: Color32 = Color32::from_rgb(43, 46, 54);
pub const TEXT: Color32 = Color32::from_rgb(226, 228, 233);
pub const QUIET: Color32 = Color32::from_rgb(146, 152, 164);
/// For what is live or being written.
pub const ACCENT: Color32 = Color32::from_rgb(255, 184, 76);
/// For what is being read.
pub const COOL: Color32 = Color32::from_rgb(110, 180, 255);
pub const GOOD: Color32 = Color32::from_rgb(132, 214, 150);
pub const ALARM: Color32 = Color32::from_rgb(255, 122, 112);

/// Between a card and the window's edge, or the next card.
pub const GAP: f32 = 10.0;
pub const PADDING: f32 = 10.0;
const LABEL_WIDTH: f32 = 84.0;

pub fn install_theme(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        style.text_styles = [
            (TextStyle::Small, FontId::proportional(11.0)),
            (TextStyle::Body, FontId::proportional(13.0)),
            (TextStyle::Button, FontId::proportional(13.0)),
            (TextStyle::Heading, FontId::proportional(18.0)),
            (TextStyle::Monospace, FontId::monospace(11.5)),
        ]
        .into();
        // A slow device has no frames to spare for fades.
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(6.0, 5.0);
        style.spacing.button_padding = vec2(7.0, 2.0);
        style.spacing.interact_size = vec2(52.0, 20.0);
        style.spacing.slider_width = 96.0;
        style.spacing.slider_rail_height = 4.0;

        let visuals = &mut style.visuals;
        (visuals.window_fill, visuals.panel_fill, visuals.extreme_bg_color) =
            (CARD, CARD, Color32::from_rgb(14, 15, 18));
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (Color32::from_rgb(150, 104, 36), Color32::WHITE);
        (visuals.slider_trailing_fill, visuals.weak_text_color) = (true, Some(QUIET));
        visuals.handle_shape = egui::style::HandleShape::Rect { aspect_ratio: 0.5 };
        let widgets = &mut visuals.widgets;
        (widgets.noninteractive.fg_stroke.color, widgets.inactive.fg_stroke.color) = (TEXT, TEXT);
        (widgets.inactive.weak_bg_fill, widgets.inactive.bg_fill) = (WELL, Color32::from_rgb(64, 68, 79));
        widgets.noninteractive.bg_stroke = Stroke::new(1.0, WELL);
        for widget in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active, &mut widgets.open] {
            widget.corner_radius = CornerRadius::same(4);
        }
    });
}

/// A rounded box that floats over the picture, `width` wide in all.
pub fn card(
    ui: &Ui,
    name: &str,
    anchor: Align2,
    offset: Vec2,
    width: f32,
    contents: impl FnOnce(&mut Ui),
) -> egui::Rect {
    let frame = egui::Frame::new().fill(CARD).corner_radius(8).inner_margin(PADDING);
    let area = egui::Area::new(name.to_owned().into()).anchor(anchor, offset).constrain(false);
    let shown = area.show(ui.ctx(), |ui| {
        frame.show(ui, |ui| {
            ui.set_width(width - 2.0 * PADDING);
            contents(ui);
        })
    });
    shown.response.rect
}

/// A label with a tooltip, and its widgets to the right.
pub fn row(ui: &mut Ui, label: &str, help: &str, contents: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, 20.0), *ui.layout(), |ui| {
            ui.set_width(LABEL_WIDTH);
            let label = ui.add(egui::Label::new(RichText::new(label).color(QUIET)).truncate());
            if !help.is_empty() {
                label.on_hover_text(help);
            }
        });
        contents(ui);
    });
}

pub fn hint(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).small().color(QUIET));
}

/// A slider that leaves its value alone until it is touched. egui's default rounds it at once, which
/// would restart the mean just because a tab was opened.
pub fn slider<'a, T: egui::emath::Numeric>(value: &'a mut T, range: std::ops::RangeInclusive<T>) -> egui::Slider<'a> {
    egui::Slider::new(value, range).clamping(egui::SliderClamping::Edits).update_while_editing(false)
}

pub fn number<T: egui::emath::Numeric>(value: &mut T) -> egui::DragValue<'_> {
    egui::DragValue::new(value).clamp_existing_to_range(false).update_while_editing(false)
}

/// Three numbers in a row.
pub fn triple<T: egui::emath::Numeric>(ui: &mut Ui, values: &mut [T], speed: f64, range: std::ops::RangeInclusive<T>) {
    (ui.spacing_mut().interact_size.x, ui.spacing_mut().item_spacing.x) = (49.0, 3.0);
    for value in values {
        let digits = (-speed.log10()).clamp(0.0, 7.0) as usize;
        ui.add(
            number(value)
                .speed(speed)
                .range(range.clone())
                .custom_formatter(move |value, _| format!("{value:.digits$}")),
        );
    }
}

/// A list of a flag's values.
pub fn choice<T: ValueEnum + PartialEq + ToString>(ui: &mut Ui, id: &str, width: f32, value: &mut T) {
    egui::ComboBox::from_id_salt(id).width(width).selected_text(value.to_string()).show_ui(ui, |ui| {
        for option in T::value_variants() {
            let help = option.to_possible_value().and_then(|option| option.get_help().map(ToString::to_string));
            ui.selectable_value(value, option.clone(), option.to_string()).on_hover_text(help.unwrap_or_default());
        }
    });
}

/// A number that can be switched off. Switched on, it starts as `usual`.
pub fn optional<T: egui::emath::Numeric>(
    ui: &mut Ui,
    value: &mut Option<T>,
    usual: T,
    range: std::ops::RangeInclusive<T>,
    speed: f64,
) {
    let (mut is_on, mut shown) = (value.is_some(), value.unwrap_or(usual));
    ui.checkbox(&mut is_on, "");
    ui.add_enabled(is_on, number(&mut shown).range(range).speed(speed));
    *value = is_on.then_some(shown);
}
