//! What the user has set or asked for. The panel and the mouse write here; the window carries it out.

use super::loader::{Loading, Request};
use super::panel::Figures;
use crate::lab::Lesson;
use crate::output::Format;
use crate::renderer::{Magnified, Pick};
use crate::text::printable;
use crate::{Settings, note};
use egui_file_dialog::{DialogState, FileDialog};
use glam::DVec2;
use std::time::Instant;

pub enum Action {
    TogglePause,
    Step,
    Restart,
    ShowPast(Option<usize>),
    Save(Format),
    Open(Request),
    Lesson(Option<&'static Lesson>),
    /// A click on the picture, in pixels.
    Pick(DVec2),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Render,
    Camera,
    Scene,
    Lab,
    Save,
}

pub struct Notice {
    pub text: String,
    pub is_error: bool,
    pub since: Instant,
}

pub struct Controls {
    pub settings: Settings,
    pub actions: Vec<Action>,
    pub panel_visible: bool,
    pub tab: Tab,
    /// The part of the scene whose dials are shown.
    pub part: usize,
    pub magnifier: bool,
    pub magnifier_at: Option<[i32; 2]>,
    pub magnified: Option<Magnified>,
    /// Where to save, without the ending.
    pub file_stem: String,
    pub notice: Option<Notice>,
    pub loading: Option<Loading>,
    /// Made when first wanted, since that looks at the machine's disks.
    pub file_dialog: Option<FileDialog>,
    pub figures_shown: Option<Figures>,
}

impl Controls {
    pub fn new(settings: Settings, panel_visible: bool) -> Self {
        Self {
            settings,
            actions: Vec::new(),
            panel_visible,
            tab: Tab::Render,
            part: 0,
            magnifier: false,
            magnifier_at: None,
            magnified: None,
            file_stem: "meanlight".into(),
            notice: None,
            loading: None,
            file_dialog: None,
            figures_shown: None,
        }
    }

    pub fn browse(&mut self) {
        let new = || {
            let dialog = FileDialog::new()
                .title("Open a model or an environment")
                .default_size([560.0, 320.0])
                .show_new_folder_button(false);
            dialog.anchor(egui::Align2::CENTER_CENTER, [0.0, 0.0])
        };
        self.file_dialog.get_or_insert_with(new).pick_file();
    }

    pub fn is_browsing(&self) -> bool {
        self.file_dialog.as_ref().is_some_and(|dialog| *dialog.state() == DialogState::Open)
    }

    pub fn file_name(&self, format: Format) -> String {
        let typed = self.file_stem.trim();
        let stem = if Format::of(typed.as_ref()).is_ok() { &typed[..typed.len() - 4] } else { typed };
        format!("{}.{}", if stem.is_empty() { "meanlight" } else { stem }, format.extension())
    }

    /// With the Camera tab open a click focuses. Otherwise it shows the surface's dials.
    pub fn picked(&mut self, pick: Option<Pick>) {
        match pick {
            // A pinhole has nothing to focus, and the restart would throw the picture away for nothing.
            Some(_) if self.tab == Tab::Camera && self.settings.integral.camera.aperture == 0.0 => {}
            Some(pick) if self.tab == Tab::Camera => self.settings.integral.camera.focus = Some(pick.depth),
            Some(pick) => (self.part, self.tab) = (pick.part, Tab::Scene),
            None => {}
        }
    }

    pub fn tell(&mut self, text: String) {
        self.notify(&text, false);
    }

    pub fn complain(&mut self, text: String) {
        self.notify(&text, true);
    }

    fn notify(&mut self, text: &str, is_error: bool) {
        let text = printable(text);
        // A window that is too large for the device fails anew in each frame.
        if self.notice.as_ref().is_none_or(|notice| notice.text != text) {
            note!("{text}");
        }
        self.notice = Some(Notice { text, is_error, since: Instant::now() });
    }
}
