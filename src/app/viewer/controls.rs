//! The state of the panel, and what the user has asked for. The window carries that out.

use super::export::{Export, ExportForm};
use super::loader::{ENVIRONMENT_ENDINGS, Loading, MODEL_ENDINGS, Request, has_ending};
use crate::files::output::Format;
use crate::interactive::Direction;
use crate::lab::{Experiment, SITES, Site};
use crate::scene::Pose;
use crate::settings::Integral;
use crate::text::{note, printable};
use egui_file_dialog::{DialogState, FileDialog, Filter};
use glam::DVec2;
use std::ffi::OsString;
use std::path::Path;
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
    /// A click on the picture, in pixels.
    Pick(DVec2),
    /// A double click.
    CentreOn(DVec2),
    /// The arguments of a render, from that word on.
    Export(Vec<OsString>),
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
    /// Set by a click on a surface, until its parameters have been scrolled into view.
    pub scrolls_to_part: bool,
    pub magnifier: bool,
    pub reprojects: bool,
    /// Whether a drag turns the camera about its eye, and not about its target.
    pub looks_around: bool,
    /// Whether the next click on the picture focuses.
    pub picks_focus: bool,
    /// Of the window's width and height, for the rectangle in its middle that the cards leave free.
    pub free_shares: DVec2,
    /// Where the pointer last was on the picture, in pixels.
    pub pointer: Option<DVec2>,
    /// Where to save, without the ending.
    pub file_stem: String,
    /// Set until the model has taken it.
    pub wanted_pose: Option<Pose>,
    pub export_form: ExportForm,
    pub export: Option<Export>,
    pub is_asking_to_close: bool,
    pub notice: Option<Notice>,
    pub loading: Option<Loading>,
    /// Made when first wanted, since that looks at the machine's disks.
    pub file_dialog: Option<FileDialog>,
}

impl Action {
    pub fn picks(&self) -> bool {
        matches!(self, Self::Pick(_) | Self::CentreOn(_))
    }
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
            scrolls_to_part: false,
            magnifier: false,
            reprojects: true,
            looks_around: false,
            picks_focus: false,
            free_shares: DVec2::ONE,
            pointer: None,
            file_stem: "meanlight".into(),
            wanted_pose: None,
            export_form: ExportForm::default(),
            export: None,
            is_asking_to_close: false,
            notice: None,
            loading: None,
            file_dialog: None,
        }
    }

    pub fn shows(&self, page: LabPage) -> bool {
        self.panel_visible && self.tab == Tab::Lab && self.lab_page == page
    }

    /// Moves the camera until the whole scene is seen, clear of the cards.
    pub fn frame(&self, Integral { scene, camera, size, .. }: &mut Integral) {
        camera.fit_to_middle(&scene.extremes(), *size, if self.panel_visible { self.free_shares } else { DVec2::ONE });
    }

    /// The camera that the scene opens with.
    pub fn reset_camera(&self, integral: &mut Integral) {
        integral.camera = integral.scene.first_camera(integral.size);
        if self.panel_visible && integral.scene.as_model().is_some_and(|scene| scene.model().cameras().is_empty()) {
            self.frame(integral);
        }
    }

    /// For a file to open or, with `for_batch`, for models to render.
    pub fn browse(&mut self, for_batch: bool) {
        let (title, kinds) = match for_batch {
            true => ("Render these models", "Models"),
            false => ("Open a model or an environment", "Models and environments"),
        };
        let is_read =
            move |path: &Path| has_ending(path, MODEL_ENDINGS) || (!for_batch && has_ending(path, ENVIRONMENT_ENDINGS));
        let mut dialog = FileDialog::new()
            .title(title)
            .default_size([560.0, 320.0])
            .show_new_folder_button(false)
            .add_file_filter(kinds, Filter::new(is_read))
            .default_file_filter(kinds)
            .show_all_files_filter(false)
            .anchor(egui::Align2::CENTER_CENTER, [0.0, 0.0]);
        if let Some(mut last) = self.file_dialog.take() {
            *dialog.storage_mut() = last.storage_mut().clone();
        }
        if for_batch {
            dialog.pick_multiple()
        } else {
            dialog.pick_file()
        }
        self.file_dialog = Some(dialog);
    }

    /// Whether a dialog is open, and so has the keyboard.
    pub fn is_in_dialog(&self) -> bool {
        self.is_asking_to_close || self.file_dialog.as_ref().is_some_and(|dialog| *dialog.state() == DialogState::Open)
    }

    pub fn file_name(&self, format: Format) -> String {
        let typed = self.file_stem.trim();
        let stem =
            if Format::of(typed.as_ref()).is_ok() { typed.rsplit_once('.').unwrap_or_default().0 } else { typed };
        format!("{}.{}", if stem.is_empty() { "meanlight" } else { stem }, format.extension())
    }

    pub fn tell(&mut self, text: String) {
        self.notify(&text, false);
    }

    pub fn complain(&mut self, text: String) {
        self.notify(&text, true);
    }

    /// Shows the first of some warnings, which have been printed already.
    /// On the terminal too.
    pub fn warn(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| note!("warning: {warning}"));
        self.show_warnings(warnings);
    }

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
