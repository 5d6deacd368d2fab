//! From the flags that describe a picture to its settings.

use super::cli::{DEFAULT_SIZE, PictureArgs, Usage};
use crate::limits;
use crate::scene::{Environment, Scene};
use crate::settings::{Settings, Spp};
use crate::text::note;
use anyhow::{Context, Result};
use glam::DVec3;
use std::sync::Arc;

impl PictureArgs {
    /// Loads the scene and applies the flags to its defaults, which are those of `render`.
    pub fn settings(&self) -> Result<Settings> {
        let frames_by_spp = self.frames.zip(self.spp);
        if let Some((frames, Spp::Fixed(spp))) = frames_by_spp {
            check_samples(frames, spp)?;
        }
        let name = self.scene.as_deref().unwrap_or("spheres".as_ref());
        if name == "spheres" && (self.env.is_some() || self.env_rotation.is_some() || self.camera.is_some()) {
            return Err(anyhow::anyhow!(
                "spheres has its own sky and camera; --env, --env-rotation and --camera are for models"
            )
            .context(Usage));
        }
        let environment = match self.env.as_deref().map(|source| (source, Environment::open(source))) {
            Some((source, opened)) if source.to_string_lossy().parse::<f32>().is_ok() => Some(opened.context(Usage)?),
            other => other.map(|(_, opened)| opened).transpose()?,
        };
        let scene = Scene::open_with(name, &self.allow_dir, environment.map(Arc::new), &|_| {})?;
        scene.warnings().iter().for_each(|warning| note!("warning: {warning}"));
        self.apply_to(scene).context(Usage)
    }

    /// For runs with no window, whose number of samples must be known beforehand.
    pub fn check_fixed_samples(&self, default_frames: u32) -> Result<()> {
        match self.spp {
            Some(Spp::Auto) => Err(anyhow::anyhow!("--spp auto is for the window; give a number").context(Usage)),
            Some(Spp::Fixed(spp)) => check_samples(self.frames.unwrap_or(default_frames), spp),
            None => Ok(()),
        }
    }

    fn apply_to(&self, scene: Scene) -> Result<Settings> {
        let mut settings = Settings::new(scene, self.size.unwrap_or(DEFAULT_SIZE));
        let Settings { integral, look, schedule, .. } = &mut settings;
        for edit in &self.set {
            integral.scene.set(edit).with_context(|| format!("--set {edit}"))?;
        }
        if let Scene::Model(scene) = &mut integral.scene {
            replace(&mut scene.environment_rotation, self.env_rotation);
            replace(&mut integral.camera, self.camera.as_deref().map(|wish| scene.model().camera(wish)).transpose()?);
        }
        replace(integral.scene.sky_strength_mut(), self.env_strength);
        replace(&mut integral.depth, self.depth);
        replace(&mut integral.sampler, self.sampler);
        integral.seed = self.seed;

        let camera = &mut integral.camera;
        replace(&mut camera.eye, self.eye);
        replace(&mut camera.target, self.target);
        replace(&mut camera.up, self.up.or(self.eye.or(self.target).map(|_| DVec3::Y)));
        replace(&mut camera.fov, self.fov);
        replace(&mut camera.aperture, self.aperture);
        camera.orthographic = self.ortho.or(camera.orthographic.filter(|_| self.fov.is_none()));
        camera.focus = self.focus;

        replace(&mut look.exposure, self.exposure);
        replace(&mut look.tonemap, self.tonemap);
        replace(&mut look.view, self.view);
        replace(&mut schedule.frames, self.frames);
        replace(&mut schedule.spp, self.spp);
        schedule.until_noise = self.until_noise;
        settings.check()?;
        Ok(settings)
    }
}

fn check_samples(frames: u32, spp: u32) -> Result<()> {
    if u64::from(frames) * u64::from(spp) <= limits::SAMPLES.into() {
        return Ok(());
    }
    Err(anyhow::anyhow!("--frames {frames} times --spp {spp} is past the limit of {} samples a pixel", limits::SAMPLES)
        .context(Usage))
}

fn replace<T>(value: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *value = given;
    }
}
