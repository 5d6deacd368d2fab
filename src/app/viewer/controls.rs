//! The state of the panel, and what the user has asked for. The window carries that out.

use super::loader::{Loading, Request};
use crate::files::output::Format;
use crate::interactive::Direction;
use crate::lab::{Experiment, SITES, Site};
use crate::scene::Pose;
use crate::text::{note, printable};
use egui_file_dialog::{DialogState, FileDialog};
use glam::DVec2;
use std::time::Instant;

pub enum Action {
    TogglePause,
    Step,
    Restart,
    Travel(Direction),
    ShowPast(Option<usize>),
    Save(Format),
    SaveAndClose,
    Close,
    Open(Request),
    Experiment(Experiment),
    Pose(Pose),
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

#[derive(Clone, Copy, PartialEq)]
pub enum LabPage {
    Lessons,
    Barriers,
    Cost,
}

pub struct Notice {
    pub text: String,
    pub is_error: bool,
    pub since: Instant,
}

pub struct Controls {
    pub actions: Vec<Action>,
    pub panel_visible: bool,
    pub tab: Tab,
    pub lab_page: LabPage,
    /// The barrier whose fields are shown.
    pub site: Site,
    /// Why the shaders as last saved cannot be used.
    pub shader_error: Option<String>,
    /// The part of the scene whose parameters are shown.
    pub part: usize,
    pub magnifier: bool,
    /// Where the pointer last was on the picture, in pixels.
    pub pointer: Option<DVec2>,
    /// Where to save, without the ending.
    pub file_stem: String,
    pub is_asking_to_close: bool,
    pub notice: Option<Notice>,
    pub loading: Option<Loading>,
    /// Made when first wanted, since that looks at the machine's disks.
    pub file_dialog: Option<FileDialog>,
}

impl Controls {
    pub fn new(panel_visible: bool) -> Self {
        Self {
            actions: Vec::new(),
            panel_visible,
            tab: Tab::Render,
            lab_page: LabPage::Lessons,
            site: SITES[0],
            shader_error: None,
            part: 0,
            magnifier: false,
            pointer: None,
            file_stem: "meanlight".into(),
            is_asking_to_close: false,
            notice: None,
            loading: None,
            file_dialog: None,
        }
    }

    pub fn shows(&self, page: LabPage) -> bool {
        self.panel_visible && self.tab == Tab::Lab && self.lab_page == page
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

    /// Whether a dialog is open, and so has the keyboard.
    pub fn is_in_dialog(&self) -> bool {
        self.is_asking_to_close || self.file_dialog.as_ref().is_some_and(|dialog| *dialog.state() == DialogState::Open)
    }

    pub fn file_name(&self, format: Format) -> String {
        let typed = self.file_stem.trim();
        let stem = if Format::of(typed.as_ref()).is_ok() { &typed[..typed.len() - 4] } else { typed };
        format!("{}.{}", if stem.is_empty() { "meanlight" } else { stem }, format.extension())
    }

    pub fn tell(&mut self, text: String) {
        self.notify(&text, false);
    }

    pub fn complain(&mut self, text: String) {
        self.notify(&text, true);
    }

    /// Shows the first of some warnings, which have been printed already.
    pub fn show_warnings(&mut self, warnings: &[String]) {
        let text = match warnings {
            [] => return,
            [only] => printable(only),
            [first, rest @ ..] => format!("{} (and {} more: see meanlight info)", printable(first), rest.len()),
        };
        self.notice = Some(Notice { text, is_error: true, since: Instant::now() });
    }

    fn notify(&mut self, text: &str, is_error: bool) {
        let text = printable(text);
        // A change that is refused may be made anew in each frame of a drag.
        if !is_error || self.notice.as_ref().is_none_or(|notice| notice.text != text) {
            note!("{text}");
        }
        self.notice = Some(Notice { text, is_error, since: Instant::now() });
    }
}
