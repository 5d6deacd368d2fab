//! From the flags that describe a picture to its settings.

use super::cli::{DEFAULT_SIZE, PictureArgs, Usage};
use crate::limits;
use crate::scene::{Environment, Scene};
use crate::settings::{Integral, Settings, Spp};
use crate::text::note;
use anyhow::{Context, Result, ensure};
use glam::DVec3;
use std::path::Path;
use std::sync::Arc;

impl PictureArgs {
    /// Loads the scene and applies the flags to its defaults, which are those of `render`.
    pub fn settings(&self) -> Result<Settings> {
        if let (Some(frames), Some(Spp::Fixed(spp))) = (self.frames, self.spp) {
            check_samples(frames, spp)?;
        }
        let name = self.scene.as_deref().unwrap_or("spheres".as_ref());
        if name == "spheres" {
            self.check_fit_for_spheres().context(Usage)?;
        }
        let scene = Scene::open_chosen(
            name,
            &self.allow_dir,
            self.environment()?,
            &self.choices.or(Default::default()),
            &|_| {},
        )?;
        scene.warnings().iter().for_each(|warning| note!("warning: {warning}"));
        let mut settings = Settings::new(scene, self.size.unwrap_or(DEFAULT_SIZE));
        self.apply_to(&mut settings).context(Usage)?;
        Ok(settings)
    }

    pub fn environment(&self) -> Result<Option<Arc<Environment>>> {
        let open = |source: &Path| match source.to_str().and_then(Environment::built_in) {
            Some(built_in) => built_in.context(Usage),
            None => Environment::open(source),
        };
        Ok(self.env.as_deref().map(open).transpose()?.map(Arc::new))
    }

    fn check_fit_for_spheres(&self) -> Result<()> {
        ensure!(
            self.env.is_none() && self.env_rotation.is_none() && self.camera.is_none(),
            "spheres has its own sky and camera; --env, --env-rotation and --camera are for models"
        );
        Ok(())
    }

    /// For runs with no window, whose number of samples must be known beforehand.
    pub fn check_fixed_samples(&self, default_frames: u32) -> Result<()> {
        match self.spp {
            Some(Spp::Auto) => Err(anyhow::anyhow!("--spp auto is for the window; give a number").context(Usage)),
            Some(Spp::Fixed(spp)) => check_samples(self.frames.unwrap_or(default_frames), spp),
            None => Ok(()),
        }
    }

    /// Changes only what a flag was given for.
    pub fn apply_to(&self, settings: &mut Settings) -> Result<()> {
        let Settings { integral, look, schedule, .. } = settings;
        for edit in &self.set {
            integral.scene.set(edit).with_context(|| format!("--set {edit}"))?;
        }
        if let Scene::Model(scene) = &mut integral.scene {
            replace(&mut scene.environment_rotation, self.env_rotation);
            replace(&mut integral.camera, self.camera.as_deref().map(|wish| scene.model().camera(wish)).transpose()?);
        } else {
            self.check_fit_for_spheres()?;
        }
        replace(&mut integral.size, self.size);
        replace(integral.scene.sky_strength_mut(), self.env_strength);
        replace(&mut integral.depth, self.depth);
        replace(&mut integral.sampler, self.sampler);
        replace(&mut integral.seed, self.seed);

        self.place_camera(integral)?;

        replace(&mut look.exposure, self.exposure);
        replace(&mut look.tonemap, self.tonemap);
        replace(&mut look.view, self.view);
        replace(&mut schedule.frames, self.frames);
        replace(&mut schedule.spp, self.spp);
        schedule.until_noise = self.until_noise.or(schedule.until_noise);
        settings.check()
    }

    fn place_camera(&self, Integral { scene, camera, size, .. }: &mut Integral) -> Result<()> {
        replace(&mut camera.fov, self.fov);
        replace(&mut camera.aperture, self.aperture);
        camera.orthographic = self.ortho.or(camera.orthographic.filter(|_| self.fov.is_none()));
        replace(&mut camera.eye, self.eye);
        replace(&mut camera.target, self.target);
        if let Some(side) = self.orbit {
            camera.check()?;
            camera.frame_from(side, &scene.extremes(), *size);
            camera.orthographic = self.ortho.or(camera.orthographic);
        }
        replace(&mut camera.up, self.up.or(self.eye.or(self.target).map(|_| DVec3::Y)));
        camera.focus = self.focus.or(camera.focus);
        camera.check()
    }
}

pub fn check_samples(frames: u32, spp: u32) -> Result<()> {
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
