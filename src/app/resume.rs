//! `render --resume`: takes from the file whatever the flags do not give, and refuses those that disagree.

use super::cli::{PictureArgs, Usage};
use super::picture::check_samples;
use crate::files::destination::Destination;
use crate::files::header::{Header, Recipe};
use crate::files::likeness;
use crate::files::picture::{Input, Picture};
use crate::files::saved::Saved;
use crate::limits;
use crate::render::{REVISION, Renderer, exposure_for};
use crate::scene::{BUILT_IN, Description, Environment, NoSuchChoice, Scene};
use crate::settings::{Schedule, Settings, Spp, View};
use crate::text::{note, printable};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Resumption {
    file: PathBuf,
    saved: Saved,
    /// Why the scene or its environment could not be had. The mean can then only be written out as it is.
    missing: Option<String>,
}

impl Resumption {
    pub fn open(file: &Path, flags: &PictureArgs) -> Result<(Settings, Self)> {
        let mut resumption = Self { file: file.to_owned(), saved: Saved::read(file)?, missing: None };
        let settings = resumption.settings(flags).with_context(|| resumption.failure())?;
        Ok((settings, resumption))
    }

    pub fn exposure(&self) -> Option<f32> {
        self.saved.header.recipe.exposure
    }

    /// What stands in for a readable exposure, if there is no scene to try.
    pub fn exposure_without_scene(&self) -> Option<f32> {
        let lights_itself = self.saved.header.recipe.picture.env == Some(Input::BuiltIn("0".into()));
        self.missing.as_ref().map(|_| if lights_itself { exposure_for(&self.saved.mean) } else { 0.0 })
    }

    /// Puts the mean into the renderer. If no sample is to be added, the recipe stays that of the file.
    pub fn go_on(self, renderer: &mut Renderer, recipe: &mut Recipe, destination: &mut Destination) -> Result<()> {
        let Header { samples, rejected_samples, recipe: saved, .. } = &self.saved.header;
        let (frames, spp) = (renderer.settings().schedule.frames, saved.picture.spp);
        let mut adds_samples = frames > samples / spp;

        let inputs = [Some(&saved.picture.scene), saved.picture.env.as_ref()].into_iter().flatten();
        destination.check_spares(inputs.filter_map(Input::path).flat_map(|path| self.saved.places_for(path)))?;
        // A look at a mean, or another view of it, must not take its checkpoint away.
        let is_same_view = saved.view.is_none_or(|view| Some(view) == recipe.view);
        // One that was stopped in the denoiser has all its samples already.
        let lacks_only_denoising = saved.denoise && saved.goal.is_some_and(|goal| goal.frames <= samples / spp);
        destination.resume_from(&self.file, *samples, is_same_view && (adds_samples || lacks_only_denoising))?;

        // The denoiser would take the edges and textures of whatever scene it is given.
        let needs_right_surfaces = renderer.settings().look.shows_denoised() && !saved.picture.is_identified();
        if (adds_samples || needs_right_surfaces)
            && let Err(error) = self.check_same_picture(renderer)
        {
            if needs_right_surfaces && !error.is::<ash::vk::Result>() {
                return Err(anyhow!("{error:#}, given --no-denoise too").context(self.failure()));
            }
            // Part of a frame counts as that frame, so that every file has a count at which it opens.
            if frames > samples.div_ceil(spp) || error.is::<ash::vk::Result>() {
                return Err(error.context(self.failure()));
            }
            note!("warning: its last frame stays incomplete: {error:#}");
            let mut settings = renderer.settings().clone();
            settings.schedule = Schedule { spp: Spp::Fixed(1), frames: *samples, until_noise: None, time_limit: None };
            renderer.apply(&settings)?;
            adds_samples = false;
        }
        if !adds_samples {
            (recipe.revision, recipe.goal) = (saved.revision, saved.goal);
        }
        if !adds_samples && (self.missing.is_some() || !saved.picture.is_identified()) {
            (recipe.picture, recipe.allowed_folders) = (saved.picture.clone(), saved.allowed_folders.clone());
        }
        recipe.picture.spp = spp;
        renderer.resume(&self.saved.mean, self.saved.coverage.as_ref(), *samples, *rejected_samples)?;
        renderer.resume_passes(&self.saved.passes)
    }

    fn failure(&self) -> String {
        format!("cannot resume {}", self.file.display())
    }

    fn check_same_picture(&self, renderer: &mut Renderer) -> Result<()> {
        let Header { samples, recipe, .. } = &self.saved.header;
        let way_out = format!("With --frames {} it is written out as it is", (samples / recipe.picture.spp).max(1));
        if let Some(reason) = &self.missing {
            bail!("{reason}. {way_out}");
        }
        let suspect = match (recipe.revision == REVISION, recipe.picture.is_identified()) {
            (true, true) => return Ok(()),
            (true, false) => "the scene's content or the environment's is not what it was",
            (false, true) => "this release draws the scene differently from the one that saved it",
            (false, false) => "the scene's content is not what it was, or this release draws it differently",
        };
        match likeness::difference(renderer, &self.saved.mean, *samples)? {
            Some(place) => bail!("{suspect}: a trial render differs by more than noise in {place}. {way_out}"),
            None => note!("Only a trial render says that this is the same picture, and it can miss a small change."),
        }
        Ok(())
    }

    fn settings(&mut self, flags: &PictureArgs) -> Result<Settings> {
        let scene = self.scene(flags)?;
        let recipe = &self.saved.header.recipe;
        let mut picture = recipe.picture.clone();
        let mut settings = match scene {
            Some(scene) => Settings::new(scene, picture.size),
            None => {
                ensure!(flags.set.is_empty() && flags.camera.is_none(), self.missing.clone().unwrap_or_default());
                picture = Picture { set: Vec::new(), scene_index: None, variant: None, moment: None, ..picture };
                Settings::new(Scene::from_description(Description::default(), Some(darkness()))?, picture.size)
            }
        };
        settings.integral = picture.integral(settings.integral.scene)?;
        settings.look.exposure = recipe.exposure.unwrap_or_default();
        settings.look.tonemap = recipe.tonemap.unwrap_or(settings.look.tonemap);
        settings.look.view = recipe.view.unwrap_or(View::Mean);
        settings.look.backdrop = recipe.backdrop.unwrap_or_default();
        settings.look.denoise = recipe.denoise;
        settings.passes = recipe.passes.clone();
        settings.schedule = self.schedule(flags);
        settings.check().context("its header is damaged")?;

        // The file gives the way up and the lens, also when the eye or the camera is given again.
        let up = flags.up.or(flags.eye.or(flags.target).map(|_| picture.up.into()));
        let (aperture, focus) = (flags.aperture.or(Some(picture.aperture)), flags.focus.or(picture.focus));
        let flags = PictureArgs { up, aperture, focus, ..flags.clone() };
        flags.apply_to(&mut settings).context(Usage)?;
        let Schedule { spp: Spp::Fixed(spp), frames, .. } = settings.schedule else {
            bail!("resuming needs a fixed --spp")
        };
        let differences = picture.differences(&Picture::of(&settings.integral, spp));
        ensure!(differences.is_empty(), "it is another picture:\n  {}", differences.join("\n  "));

        check_samples(frames, spp)?;
        let held = self.saved.header.samples / spp;
        ensure!(frames >= held, "it already holds {held} frames. --frames is the number wanted in all");
        let needs_scene = !matches!(settings.look.view, View::Mean | View::Noise) || settings.passes != recipe.passes;
        match &self.missing {
            Some(reason) if needs_scene => bail!("{reason}"),
            Some(reason) if settings.look.shows_denoised() => {
                bail!("{reason}. The denoiser needs its surfaces. With --no-denoise the raw mean is written out")
            }
            _ => Ok(settings),
        }
    }

    /// As far as the render was going, or for a finished one as far as it got.
    fn schedule(&self, flags: &PictureArgs) -> Schedule {
        let Header { samples, recipe, .. } = &self.saved.header;
        let spp = recipe.picture.spp;
        let wanted = recipe.goal.map_or(0, |goal| goal.frames).min(limits::SAMPLES / spp);
        let goal = recipe.goal.filter(|_| flags.frames.is_none());
        flags.with_open_end(Schedule {
            spp: Spp::Fixed(spp),
            frames: wanted.max(samples.div_ceil(spp)),
            until_noise: goal.and_then(|goal| goal.until_noise),
            time_limit: goal.and_then(|goal| goal.time_limit),
        })
    }

    /// The scene in its environment. One that the flags give must be the saved one.
    fn scene(&mut self, flags: &PictureArgs) -> Result<Option<Scene>> {
        let picture = self.saved.header.recipe.picture.clone();
        let environment = match (flags.environment()?, &picture.env) {
            (Some(given), saved) => {
                let now = Input::of(given.provenance());
                let then = saved.as_ref().map_or("not given".into(), Input::to_string);
                let is_same = saved.as_ref().is_some_and(|saved| saved.may_be(&now));
                ensure!(is_same, another("--env (the environment)", &then, &now));
                Some(given)
            }
            (None, Some(saved)) => Some(self.find_environment(saved).unwrap_or_else(|reason| {
                self.missing = Some(format!("{reason:#}. Give its environment with --env"));
                darkness()
            })),
            (None, None) => None,
        };

        // Folders that the file names are allowed only because the digest must then match: whoever wrote
        // the file had the bytes that are read there.
        let mut allowed_folders = flags.allow_dir.clone();
        if matches!(picture.scene, Input::File { .. }) {
            let saved = &self.saved.header.recipe.allowed_folders;
            allowed_folders.extend(saved.iter().flat_map(|folder| self.saved.places_for(folder)));
        }
        let choices = flags.choices.or(picture.choices());
        let open = |name: &Path| Scene::open_chosen(name, &allowed_folders, environment.clone(), &choices, &|_| {});
        let scene = match (&flags.scene, &picture.scene) {
            (Some(given), saved) => {
                let scene = open(given)?;
                let now = Input::of(&scene.provenance());
                ensure!(saved.may_be(&now), another("the scene's content", &saved.to_string(), &now));
                Ok(scene)
            }
            (None, Input::BuiltIn(name)) if BUILT_IN.contains(&name.as_str()) => open(name.as_ref()),
            (None, saved) => self.find(saved, open, |scene| Input::of(&scene.provenance())),
        };
        match scene {
            Ok(scene) => {
                scene.warnings().iter().for_each(|warning| note!("warning: {warning}"));
                Ok(Some(scene))
            }
            Err(reason) if reason.is::<NoSuchChoice>() => Err(reason),
            Err(reason) => {
                let also = if self.missing.is_some() { ", and its environment with --env" } else { "" };
                self.missing = Some(format!("{reason:#}. Give its model after the word render{also}"));
                Ok(None)
            }
        }
    }

    fn find_environment(&self, saved: &Input) -> Result<Arc<Environment>> {
        let found = match saved {
            Input::BuiltIn(name) => Environment::built_in(name).context("its header is damaged")?,
            _ => self.find(saved, Environment::open, |found| Input::of(found.provenance())),
        };
        found.map(Arc::new)
    }

    /// Opens a file where the header's hint leads, if it has the saved bytes.
    fn find<T>(&self, saved: &Input, open: impl Fn(&Path) -> Result<T>, identify: impl Fn(&T) -> Input) -> Result<T> {
        let Input::File { path, .. } = saved else { bail!("it does not store the paths of its inputs") };
        let mut failure = anyhow!("{} is no longer there", printable(path));
        for place in self.saved.places_for(path) {
            failure = match open(&place) {
                Ok(found) if saved.may_be(&identify(&found)) => return Ok(found),
                Ok(_) => anyhow!("the content of {} has changed", place.display()),
                Err(error) => error,
            };
        }
        Err(failure)
    }
}

fn darkness() -> Arc<Environment> {
    Arc::new(Environment::constant(0.0))
}

fn another(what: &str, then: &str, now: &Input) -> String {
    let how =
        if then == now.to_string() { format!("has changed in {now}") } else { format!("was {then} and is now {now}") };
    format!("it is another picture:\n  {}", printable(&format!("{what} {how}")))
}
