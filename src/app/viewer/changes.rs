//! Takes changed settings to the renderer. Where that needs trees, uploads or a new pipeline, those are made in the
//! background. Meanwhile the old picture goes on, and the panel shows and edits what is wanted.

use super::open_window::{Pending, SETTLE, Viewer};
use super::picture_check::PictureCheck;
use crate::gpu;
use crate::render::Background;
use crate::render::{Prepared, readable_exposure};
use crate::settings::Settings;
use crate::shaders::Quantity;
use anyhow::Result;
use std::time::Instant;

impl Viewer {
    pub(super) fn wanted_settings(&self) -> &Settings {
        self.pending.as_ref().map_or(self.session.settings(), |pending| &pending.wanted)
    }

    pub(super) fn is_changing(&self) -> bool {
        self.pending.is_some() || self.controls.wanted_pose.is_some()
    }

    pub(super) fn change(&mut self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.wanted_settings().clone();
        change(&mut settings);
        self.want(settings)
    }

    pub(super) fn want(&mut self, settings: Settings) -> Result<()> {
        settings.check()?;
        if let Some(pending) = &mut self.pending {
            pending.wanted = settings;
        } else if !self.start_preparing(&settings, None) {
            self.apply(&settings, None)?;
        }
        Ok(())
    }

    /// Returns whether there is anything to wait for. Nothing may be pending.
    pub(super) fn start_preparing(&mut self, settings: &Settings, extra: Option<Quantity>) -> bool {
        self.pending = self.session.renderer().preparation(settings, extra).map(|preparation| Pending {
            work: Background::start(|| preparation.run()),
            prepared_for: settings.clone(),
            wanted: settings.clone(),
            opens_scene: false,
            is_for_picking: extra.is_some(),
        });
        self.pending.is_some()
    }

    /// After an error, all that was wanted meanwhile is forgotten.
    pub(super) fn follow_pending(&mut self) -> Result<()> {
        let Some(result) = self.pending.as_mut().and_then(|pending| pending.work.poll()) else { return Ok(()) };
        let Some(Pending { prepared_for, mut wanted, opens_scene, is_for_picking, .. }) = self.pending.take() else {
            return Ok(());
        };
        self.repaint_at = Some(Instant::now());
        match result {
            Err(error) if gpu::is_lost(&error) => return Err(error),
            Err(error) if is_for_picking => {
                self.controls.actions.retain(|action| !action.picks());
                return self.want(wanted).and(Err(error));
            }
            // The session tries again, with its caches freed if need be. A pose may be of the scene that has failed.
            result => self.apply(&prepared_for, result.ok()).inspect_err(|_| self.controls.wanted_pose = None)?,
        }
        if opens_scene {
            self.greet_scene(&mut wanted)?;
        }
        self.want(wanted)
    }

    /// For a scene that has just been opened. It gets its exposure in `settings`.
    pub(super) fn greet_scene(&mut self, settings: &mut Settings) -> Result<()> {
        self.controls.tell(format!("Opened {}", settings.integral.scene.provenance()));
        self.controls.warn(&settings.integral.scene.warnings());
        self.picture_check = PictureCheck::default();
        settings.look.exposure = self.session.read(readable_exposure)?;
        Ok(())
    }

    /// One pose at a time is made, of the latest that is wanted.
    pub(super) fn follow_pose(&mut self) -> Result<()> {
        let model = self.wanted_settings().integral.scene.as_model().map(|scene| scene.model().clone());
        self.controls
            .wanted_pose
            .take_if(|pose| self.posing.is_none() && model.as_ref().is_none_or(|model| model.pose() == pose));
        let (Some(pose), Some(model)) = (self.controls.wanted_pose.clone(), model) else { return Ok(()) };
        // The next pose should find this one's trees.
        if self.pending.is_some() {
            return Ok(());
        }
        let warned = self.wanted_settings().integral.scene.warnings();
        let start = || Background::start(move || Ok((model.posed(&pose)?, warned)));
        let Some(result) = self.posing.get_or_insert_with(start).poll() else { return Ok(()) };
        self.posing = None;
        let (posed, warned) = result.inspect_err(|_| self.controls.wanted_pose = None)?;
        self.controls.wanted_pose.take_if(|wanted| wanted == posed.pose());

        let mut settings = self.wanted_settings().clone();
        settings.integral = settings.integral.with_posed(posed);
        let new: Vec<_> =
            settings.integral.scene.warnings().into_iter().filter(|warning| !warned.contains(warning)).collect();
        self.controls.warn(&new);
        self.want(settings)
    }

    fn apply(&mut self, settings: &Settings, prepared: Option<Prepared>) -> Result<()> {
        if settings != self.session.settings() {
            self.finish_held_saves()?;
        }
        if self.session.apply_prepared(settings, prepared)? {
            self.moving_until = Some(Instant::now() + SETTLE);
        }
        Ok(())
    }
}
