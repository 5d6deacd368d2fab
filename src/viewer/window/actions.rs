//! Carries out what the user has changed or asked for.

use super::{SETTLE, Viewer};
use crate::lab::Lesson;
use crate::output::{self, Format};
use crate::settings::{Integral, Sampler};
use crate::viewer::controls::Action;
use crate::viewer::loader::{Loaded, Loading};
use crate::{Scene, Settings, resume};
use anyhow::{Result, bail};
use std::time::Instant;

impl Viewer {
    /// Hands the renderer what the user has changed or asked for.
    pub(super) fn follow_controls(&mut self) -> Result<()> {
        if self.controls.settings.integral.size != self.renderer.settings().integral.size {
            self.lab.images_replaced();
        }
        match self.renderer.apply(&self.controls.settings) {
            Ok(true) => self.moving_until = Some(Instant::now() + SETTLE),
            Ok(false) => {}
            Err(error) => {
                self.tolerate(error)?;
                self.controls.settings = self.renderer.settings().clone();
            }
        }
        if let Some(result) = self.controls.loading.as_mut().and_then(Loading::poll) {
            self.controls.loading = None;
            self.repaint_at = Some(Instant::now());
            result.and_then(|loaded| self.adopt(loaded)).or_else(|error| self.tolerate(error))?;
        }
        // A draft that is slow to come is still worth waiting for.
        if !self.renderer.is_draft() || self.renderer.progress().samples > 0 {
            self.moving_until.take_if(|until| *until <= Instant::now());
        }
        self.renderer.set_moving(self.moving_until.is_some() && self.lab.allows_drafts());

        for action in std::mem::take(&mut self.controls.actions) {
            match self.act(action) {
                // A failed Vulkan call may have left a frame half recorded.
                Err(error) if error.is::<ash::vk::Result>() => return Err(error),
                Err(error) => self.tolerate(error)?,
                Ok(()) => {}
            }
            self.repaint_at = Some(Instant::now());
        }
        if let Err(error) = self.renderer.prepare_view() {
            self.controls.settings.look = self.renderer.settings().look;
            self.tolerate(error)?;
        }
        if let Some(centre) = self.controls.magnifier_at.filter(|_| self.controls.magnifier) {
            let magnified = self.renderer.magnify(centre)?;
            if magnified != self.controls.magnified.as_ref() {
                (self.controls.magnified, self.repaint_at) = (magnified.cloned(), Some(Instant::now()));
            }
        }
        Ok(())
    }

    /// Shows what has been loaded. If the device cannot take it, the old scene stays.
    fn adopt(&mut self, loaded: Loaded) -> Result<()> {
        let (mut settings, is_scene) = (self.controls.settings.clone(), matches!(loaded, Loaded::Scene(_)));
        match (loaded, &mut settings.integral.scene) {
            (Loaded::Scene(scene), _) => {
                let Settings { integral, look, .. } = Settings::new(scene, settings.integral.size);
                settings.integral =
                    Integral { seed: settings.integral.seed, sampler: settings.integral.sampler, ..integral };
                settings.look = look;
            }
            (Loaded::Environment(environment), Scene::Model(scene)) => scene.environment = environment,
            (Loaded::Environment(_), Scene::Spheres(_)) => {
                bail!("spheres has its own sky. Open a model first, or cornell or materials")
            }
        }
        self.renderer.apply(&settings)?;
        self.controls.settings = settings;
        self.moving_until = Some(Instant::now() + SETTLE);
        let (scene, sky) = (&self.controls.settings.integral.scene, self.controls.settings.integral.scene.as_model());
        if !is_scene {
            self.environment = sky.map(|scene| scene.environment.clone());
            self.controls.notice = None;
            return Ok(());
        }
        match scene.warnings().split_first() {
            Some((first, [])) => self.controls.complain(first.clone()),
            Some((first, rest)) => {
                self.controls.complain(format!("{first} (and {} more: see meanlight info)", rest.len()))
            }
            None => self.controls.tell(format!("Opened {}", scene.provenance().to_string())),
        }
        self.renderer.expose_readably()?;
        self.controls.settings.look = self.renderer.settings().look;
        Ok(())
    }

    /// Shows an error in the window, which goes on as it was. Only a lost device ends it.
    fn tolerate(&mut self, error: anyhow::Error) -> Result<()> {
        use ash::vk::Result as Code;
        if matches!(error.downcast_ref(), Some(&(Code::ERROR_DEVICE_LOST | Code::TIMEOUT))) {
            return Err(error);
        }
        self.controls.complain(format!("{error:#}"));
        Ok(())
    }

    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::TogglePause => {
                self.renderer.show_past(None);
                self.renderer.set_paused(!self.renderer.is_paused());
            }
            Action::Step => {
                self.renderer.show_past(None);
                self.renderer.step();
            }
            Action::Restart => self.renderer.restart(),
            Action::ShowPast(stop) => self.renderer.show_past(stop),
            // A past frame may take a while to trace again, and the window must not freeze for it.
            Action::Save(_) if self.renderer.past_shown().is_some() && self.renderer.view_is_behind() => {
                self.controls.actions.push(action)
            }
            Action::Save(format) => self.save(format)?,
            Action::Open(request) => {
                self.controls.loading = Some(Loading::start(request, self.granted.clone(), self.environment.clone()))
            }
            Action::Lesson(lesson) => self.switch_lesson(lesson)?,
            Action::Pick(position) => {
                let pick = self.renderer.pick(position)?;
                self.controls.picked(pick);
            }
        }
        Ok(())
    }

    /// The lessons on the mean and on random numbers speak of the plain sampler, so they borrow that setting.
    fn switch_lesson(&mut self, lesson: Option<&'static Lesson>) -> Result<()> {
        let sampler = &mut self.controls.settings.integral.sampler;
        *sampler = self.sampler_before_lesson.take().unwrap_or(*sampler);
        if lesson.is_some_and(|lesson| lesson.patch().is_some()) {
            self.sampler_before_lesson = Some(std::mem::replace(sampler, Sampler::Hash));
        }
        self.renderer.apply(&self.controls.settings)?;
        self.lab.switch(&mut self.renderer, lesson)
    }

    fn save(&mut self, format: Format) -> Result<()> {
        let bytes = match format {
            // A mean that is wrong on purpose must not be resumed.
            Format::Exr if self.lab.lesson.is_some() => resume::encode(&self.renderer.read_linear()?, None)?,
            _ => output::encode(&mut self.renderer, format)?,
        };
        let path = output::write_new(self.controls.file_name(format).as_ref(), &bytes)?;
        self.controls.tell(format!("Saved {}", std::path::absolute(path)?.display()));
        Ok(())
    }
}
