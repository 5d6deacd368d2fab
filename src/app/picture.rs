//! From the flags that describe a picture to its settings.

use super::cli::{DEFAULT_SIZE, PictureArgs, Usage};
use crate::limits;
use crate::scene::{Environment, Scene};
use crate::settings::{Integral, Schedule, Settings, Spp};
use crate::text::note;
use anyhow::{Context, Result, bail};
use glam::DVec3;
use std::path::Path;
use std::sync::Arc;

impl PictureArgs {
    /// Loads the scene and applies the flags to its defaults, which are those of `render`.
    pub fn settings(&self) -> Result<Settings> {
        self.check_before_loading()?;
        self.settings_in(self.environment()?)
    }

    fn check_before_loading(&self) -> Result<()> {
        if let (Some(frames), Some(Spp::Fixed(spp))) = (self.frames, self.spp) {
            check_samples(frames, spp)?;
        }
        if self.scene_name() == "spheres" {
            self.check_fit_for_spheres().context(Usage)?;
        }
        Ok(())
    }

    fn scene_name(&self) -> &Path {
        self.scene.as_deref().unwrap_or("spheres".as_ref())
    }

    /// The same, given what [`Self::environment`] gave.
    pub fn settings_in(&self, environment: Option<Arc<Environment>>) -> Result<Settings> {
        let scene = Scene::open_chosen(
            self.scene_name(),
            &self.allow_dir,
            environment,
            &self.choices.or(Default::default()),
            &|_| {},
        )?;
        scene.warnings().iter().for_each(|warning| note!("warning: {warning}"));
        let mut settings = Settings::new(scene, self.size.unwrap_or(DEFAULT_SIZE));
        self.apply_to(&mut settings).context(Usage)?;
        if let (Scene::Model(scene), None) = (&mut settings.integral.scene, self.env_rotation) {
            scene.turn_studio_to(&settings.integral.camera);
        }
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
        let for_models = [
            ("--env", self.env.is_some()),
            ("--env-rotation", self.env_rotation.is_some()),
            ("--camera", self.camera.is_some()),
            ("--background", self.background.is_some_and(|given| given.0.is_some())),
            ("--floor", self.floor || self.floor_height.is_some()),
            ("--light-strength", self.light_strength.is_some()),
            ("--emission-strength", self.emission_strength.is_some()),
            ("--clamp", self.clamp.is_some()),
        ];
        match for_models.into_iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => bail!("spheres has its own sky, floor and camera; {flag} is for models"),
            None => Ok(()),
        }
    }

    /// For runs with no window, whose number of samples must be known beforehand.
    pub fn check_fixed_samples(&self, default_frames: u32) -> Result<()> {
        match self.spp {
            Some(Spp::Auto) => Err(anyhow::anyhow!("--spp auto is for the window; give a number").context(Usage)),
            Some(Spp::Fixed(spp)) => {
                let has_own_end = self.until_noise.is_some() || self.time_limit.is_some();
                check_samples(self.frames.unwrap_or(if has_own_end { 1 } else { default_frames }), spp)
            }
            None => Ok(()),
        }
    }

    /// With `--until-noise` or `--time-limit` and no `--frames`, only the limit on samples is left.
    pub fn with_open_end(&self, schedule: Schedule) -> Schedule {
        let is_open = self.frames.is_none() && (self.until_noise.is_some() || self.time_limit.is_some());
        if is_open { Schedule { frames: limits::SAMPLES / schedule.spp.at_least(), ..schedule } } else { schedule }
    }

    /// Whether the camera's place comes from the model's shape, and not from its file or a flag.
    pub fn leaves_framing_open(&self, scene: &Scene) -> bool {
        let has_no_camera = scene.as_model().is_some_and(|scene| scene.model().cameras().is_empty());
        let is_placed = self.eye.is_some() || self.target.is_some() || self.fov.is_some();
        self.ortho.is_none() && (self.orbit.is_some() || (has_no_camera && !is_placed))
    }

    /// Changes only what a flag was given for.
    pub fn apply_to(&self, settings: &mut Settings) -> Result<()> {
        self.background.inspect(|given| settings.set_backdrop(given.0));
        let Settings { integral, look, schedule, passes } = settings;
        for edit in &self.set {
            integral.scene.set(edit).with_context(|| format!("--set {edit}"))?;
        }
        if let Scene::Model(scene) = &mut integral.scene {
            let staging = &mut scene.staging;
            staging.floor = (staging.floor || self.floor || self.floor_height.is_some()) && !self.no_floor;
            staging.floor_height = self.floor_height.or(staging.floor_height);
            replace(&mut staging.light_strength, self.light_strength);
            replace(&mut staging.emission_strength, self.emission_strength);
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
        integral.clamp = self.clamp.or(integral.clamp);

        self.place_camera(integral)?;

        replace(&mut look.exposure, self.exposure);
        replace(&mut look.tonemap, self.tonemap);
        replace(&mut look.view, self.view);
        look.denoise = (look.denoise || self.denoise) && !self.no_denoise;
        replace(&mut schedule.frames, self.frames);
        replace(&mut schedule.spp, self.spp);
        schedule.until_noise = self.until_noise.or(schedule.until_noise);
        schedule.time_limit = self.time_limit.or(schedule.time_limit);
        passes.extend(&self.passes);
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
