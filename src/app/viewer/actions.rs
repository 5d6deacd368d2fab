//! Carries out what the user has changed or asked for.

use super::controls::{Action, Tab};
use super::export::Export;
use super::loader::{Loaded, Loading};
use super::open_window::Viewer;
use super::picture_check::PictureCheck;
use crate::files::header::Recipe;
use crate::files::output::{self, Format};
use crate::files::whole_file;
use crate::gpu;
use crate::interactive::Direction;
use crate::lab::Experiment;
use crate::scene::Scene;
use crate::settings::{Integral, Look, Settings, View};
use crate::shaders::Quantity;
use crate::text::note;
use anyhow::{Result, bail};
use glam::DVec2;
use std::path::{Path, PathBuf};
use std::time::Instant;
use winit::dpi::PhysicalSize;

impl Viewer {
    /// `settings` are as the panel and the mouse have left them.
    pub(super) fn follow_controls(&mut self, settings: Settings) -> Result<()> {
        self.tolerating(|viewer| viewer.want(settings))?;
        self.tolerating(Self::follow_pose)?;
        self.tolerating(Self::follow_pending)?;
        // All else keeps its turn until a change has been made.
        if !self.is_changing()
            && let Some(loaded) = self.controls.loading.as_mut().and_then(Loading::poll)
        {
            self.controls.loading = None;
            self.tolerating(|viewer| viewer.adopt(loaded?))?;
            self.repaint_at = Some(Instant::now());
        }
        if let Some(ended) = self.controls.export.as_mut().and_then(Export::poll) {
            self.controls.export = None;
            self.tolerating(|viewer| ended.map(|news| viewer.controls.tell(news)))?;
            self.repaint_at = Some(Instant::now());
        }
        for action in std::mem::take(&mut self.controls.actions) {
            if self.must_wait(&action) {
                let is_repeat =
                    |other: &Action| matches!((other, &action), (Action::Save(a), Action::Save(b)) if a == b);
                if !self.controls.actions.iter().any(is_repeat) {
                    self.controls.actions.push(action);
                }
                continue;
            }
            self.tolerating(|viewer| viewer.act(action))?;
            self.repaint_at = Some(Instant::now());
        }
        if !self.held_saves.is_empty() && !self.session.hold_until_denoised() {
            self.tolerating(Self::finish_held_saves)?;
        }
        match self.controls.pointer {
            Some(position) if self.controls.magnifier => self.session.magnify(position.floor().as_ivec2().into()),
            _ => Ok(()),
        }
    }

    fn must_wait(&mut self, action: &Action) -> bool {
        match action {
            // It is of the picture on view, which the change is about to replace. A draft is about to end.
            Action::Save(_) if !self.session.has_own_samples() => {
                const WAITING: &str = "Saving as soon as the camera rests and the first sample is complete";
                // This is asked again in each frame.
                if self.controls.notice.as_ref().is_none_or(|notice| notice.text != WAITING) {
                    self.controls.tell(WAITING.into());
                }
                true
            }
            // Whoever has just switched the denoiser on wants this picture denoised.
            Action::Save(_) => {
                let (wanted, present) = (self.wanted_settings(), self.session.settings());
                wanted.look.denoise && !present.look.denoise && wanted.integral == present.integral
            }
            _ if self.is_changing() => true,
            _ => action.picks() && self.start_preparing(&self.session.settings().clone(), Some(Quantity::Pick)),
        }
    }

    /// If the device cannot take this size, the old picture stays, stretched over the window.
    pub(super) fn resize(&mut self, size: [u32; 2]) -> Result<()> {
        self.tolerating(|viewer| viewer.change(|settings| settings.integral.size = size))
    }

    pub(super) fn follow_motion(&mut self, is_button_down: bool) -> Result<()> {
        // A draft that is slow to come is still worth waiting for.
        if !self.session.is_draft() || self.session.renderer().progress().samples > 0 {
            self.moving_until.take_if(|until| *until <= Instant::now());
        }
        if self.moving_until.is_none() && !is_button_down && !self.is_changing() {
            self.session.end_gesture();
        }
        self.session.set_reprojection(self.controls.reprojects);
        self.session.set_moving(self.moving_until.is_some() && self.lab.allows_drafts())
    }

    /// Shows an error in the window, which goes on as it was. Only a lost device ends it.
    pub(super) fn tolerating(&mut self, attempt: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Err(error) = attempt(self) else { return Ok(()) };
        if gpu::is_lost(&error) {
            return Err(error);
        }
        self.controls.complain(format!("{error:#}"));
        self.repaint_at = Some(Instant::now());
        Ok(())
    }

    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        if !matches!(action, Action::Save(_) | Action::Close) {
            self.finish_held_saves()?;
        }
        match action {
            Action::TogglePause => {
                self.session.show_past(None)?;
                self.session.set_paused(!self.session.is_paused());
            }
            Action::Step => {
                self.session.show_past(None)?;
                self.session.step();
            }
            Action::Restart => self.session.restart()?,
            Action::Travel(direction) => self.travel(direction)?,
            Action::ShowPast(index) => self.session.show_past(index)?,
            // A past frame may take a while to trace again, and the window must not freeze for it.
            Action::Save(_) if self.session.past_shown().is_some() && self.session.renderer().passes_are_behind() => {
                self.controls.actions.push(action)
            }
            Action::Save(format) if self.session.hold_until_denoised() => {
                self.controls.tell("Saving as soon as the picture is denoised".into());
                self.held_saves.extend((!self.held_saves.contains(&format)).then_some(format));
            }
            Action::Save(format) => self.save(format)?,
            Action::SaveAndClose => {
                self.controls.is_asking_to_close = false;
                self.save_mean()?;
                self.closing = true;
            }
            Action::Close => self.closing = true,
            Action::Open(request) => {
                let loading = Loading::start(request, self.allowed_folders.clone(), self.environment.clone());
                self.controls.loading = Some(loading);
            }
            Action::Experiment(experiment) => self.switch_experiment(experiment)?,
            Action::Pick(position) => self.pick(position)?,
            Action::CentreOn(position) => {
                if let Some(pick) = self.session.pick(position)? {
                    self.controls.looks_around = false;
                    self.change(|settings| settings.integral.camera.centre_on(pick.point))?;
                }
            }
            Action::Export(arguments) => self.controls.export = Some(Export::start(&self.screen.gpu, arguments)?),
        }
        Ok(())
    }

    fn travel(&mut self, direction: Direction) -> Result<()> {
        // A kept mean must not go on through a broken frame.
        if self.lab.experiment.breaks_the_frame() {
            self.switch_experiment(Experiment::default())?;
            self.controls
                .tell("The frame has been mended, to go back to the picture from before it was changed".into());
        }
        if !self.session.travel(direction)? {
            self.controls.tell(format!("Nothing to {}", if direction == Direction::Undo { "undo" } else { "redo" }));
            return Ok(());
        }
        // A draft would replace the mean that has just come back.
        self.moving_until = None;
        let [width, height] = self.session.settings().integral.size;
        if self.screen.size() != Some([width, height]) {
            self.window.set_maximized(false);
            // If the window keeps its size, the picture is stretched over it.
            self.screen.stale |= self.window.request_inner_size(PhysicalSize::new(width, height)).is_some();
        }
        Ok(())
    }

    pub(super) fn close_or_ask(&mut self) {
        if self.exit_when_finished || self.session.unsaved_work().is_none() {
            self.closing = true;
            return;
        }
        note!("The picture has not been saved, so the window asks before it closes.");
        self.controls.is_asking_to_close = true;
        self.window.set_minimized(false);
        self.repaint_at = Some(Instant::now());
    }

    /// For a window that an error, a signal or the loss of its display is about to end.
    pub(super) fn rescue(&mut self) {
        if self.session.unsaved_work().is_some()
            && let Err(error) = self.save_mean()
        {
            note!("The picture could not be saved: {error:#}");
        }
    }

    /// Shows what has been loaded. If the device cannot take it, the old scene stays.
    fn adopt(&mut self, loaded: Loaded) -> Result<()> {
        let environment = match loaded {
            Loaded::Scene(scene) => return self.adopt_scene(scene),
            Loaded::Environment(environment) => environment,
        };
        let mut settings = self.session.settings().clone();
        let Scene::Model(scene) = &mut settings.integral.scene else {
            bail!("spheres has its own sky. Open a model first, or cornell or materials")
        };
        scene.light_with(environment.clone());
        self.want(settings)?;
        (self.controls.notice, self.picture_check) = (None, PictureCheck::default());
        self.controls.warn(&environment.warnings());
        self.environment = Some(environment);
        Ok(())
    }

    pub(super) fn check_picture(&mut self) -> Result<()> {
        if let Some(warning) = self.picture_check.look(&mut self.session)? {
            self.controls.complain(warning);
            self.repaint_at = Some(Instant::now());
        }
        Ok(())
    }

    fn adopt_scene(&mut self, scene: Scene) -> Result<()> {
        let Integral { size, seed, sampler, .. } = self.session.settings().integral;
        let Settings { mut integral, look, .. } = Settings::new(scene, size);
        self.controls.reset_camera(&mut integral);
        let look = Look { denoise: self.wanted_settings().look.denoise, ..look };
        self.change(|settings| (settings.integral, settings.look) = (Integral { seed, sampler, ..integral }, look))?;
        if let Some(pending) = &mut self.pending {
            pending.opens_scene = true;
            return Ok(());
        }
        let mut settings = self.session.settings().clone();
        self.greet_scene(&mut settings)?;
        self.want(settings)
    }

    /// A click shows the surface's parameters, unless the Camera tab is waiting for one to focus on.
    fn pick(&mut self, position: DVec2) -> Result<()> {
        let start = Instant::now();
        let pick = self.session.pick(position)?;
        self.time_picking += start.elapsed();
        let Some(pick) = pick else { return Ok(()) };
        if std::mem::take(&mut self.controls.picks_focus) && self.controls.tab == Tab::Camera {
            return self.change(|settings| settings.integral.camera.focus = Some(pick.depth));
        }
        (self.controls.part, self.controls.tab, self.controls.scrolls_to_part) = (pick.part, Tab::Scene, true);
        Ok(())
    }

    /// It comes before anything that changes the picture, though the window then stalls for the rest of the denoising.
    pub(super) fn finish_held_saves(&mut self) -> Result<()> {
        std::mem::take(&mut self.held_saves).into_iter().try_for_each(|format| self.save(format))
    }

    fn save(&mut self, format: Format) -> Result<()> {
        let name = PathBuf::from(self.controls.file_name(format));
        let recipe = self.recipe();
        let bytes = self.session.read(|renderer| output::view_bytes(renderer, Some(&recipe), format, &name))?;
        self.write(&name, &bytes)?;
        if self.session.settings().look.view == View::Mean && self.session.past_shown().is_none() {
            self.session.mark_saved();
        }
        Ok(())
    }

    /// The mean that closing would lose, whatever is on view.
    fn save_mean(&mut self) -> Result<()> {
        for direction in self.session.unsaved_work().map(|work| work.way).unwrap_or_default() {
            self.travel(direction)?;
        }
        self.session.show_past(None)?;
        let name = PathBuf::from(self.controls.file_name(Format::Exr));
        let recipe = Recipe { view: Some(View::Mean), ..self.recipe() };
        let bytes = self.session.read(|renderer| output::mean_bytes(renderer, &recipe, &name))?;
        self.write(&name, &bytes)
    }

    fn recipe(&self) -> Recipe {
        Recipe { is_experiment: self.lab.has_tampered(), ..Recipe::of(self.session.renderer()) }
    }

    fn write(&mut self, name: &Path, bytes: &[u8]) -> Result<()> {
        let path = whole_file::write_new(name, bytes)?;
        self.controls.tell(format!("Saved {}", std::path::absolute(path)?.display()));
        Ok(())
    }
}
