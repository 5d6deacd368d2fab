//! What an EXR file says of its mean. `docs/resume.md` has the format.

use super::picture::Picture;
use crate::render::{REVISION, Renderer};
use crate::settings::{Backdrop, Pass, Spp, Tonemap, View};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub const FORMAT_VERSION: i32 = 2;
pub const VERSION_ATTRIBUTE: &str = "meanlight:format";
pub const STATE_ATTRIBUTE: &str = "meanlight:state";
pub const CHECKSUM_ATTRIBUTE: &str = "meanlight:checksum";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// For each pixel.
    pub samples: u32,
    pub rejected_samples: u64,
    /// Where the file was saved. If it has moved since, its inputs may have moved with it.
    pub folder: String,
    pub recipe: Recipe,
}

/// All that stays the same while a render runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// That of the renderer which traced the samples.
    pub revision: u32,
    pub picture: Picture,
    pub allowed_folders: Vec<String>,
    /// `None` where the render left it to the default, or where format 1 does not say.
    pub exposure: Option<f32>,
    pub tonemap: Option<Tonemap>,
    pub view: Option<View>,
    pub backdrop: Option<Backdrop>,
    #[serde(default)]
    pub denoise: bool,
    #[serde(default)]
    pub passes: BTreeSet<Pass>,
    /// Where an unfinished render was going to stop.
    pub goal: Option<Goal>,
    /// A mean of edited shaders or barriers is saved with no header, so that it can never be resumed.
    #[serde(skip)]
    pub is_experiment: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub frames: u32,
    pub until_noise: Option<f32>,
    pub time_limit: Option<f32>,
}

impl Recipe {
    /// For the mean that is on view, taken as finished.
    pub fn of(renderer: &Renderer) -> Self {
        let (settings, shown) = (renderer.settings(), renderer.progress_shown());
        let was_kept_to = |spp: u32| {
            shown.samples == 0
                || (shown.samples / spp == shown.frames && (shown.even_spp() == spp || !shown.between_frames()))
        };
        let spp = match settings.schedule.spp {
            Spp::Fixed(spp) if was_kept_to(spp) => spp,
            // The count has varied, as it can in the window. This is the one that "Copy command" gives.
            _ => shown.even_spp(),
        };
        let model = settings.integral.scene.as_model();
        let allowed_folders = model.into_iter().flat_map(|scene| scene.model().asset().allowed_folders());
        Self {
            revision: REVISION,
            picture: Picture::of(&settings.integral, spp),
            allowed_folders: allowed_folders.map(|folder| folder.display().to_string()).collect(),
            exposure: Some(settings.look.exposure),
            tonemap: Some(settings.look.tonemap),
            view: Some(settings.look.view),
            backdrop: settings.backdrop(),
            denoise: settings.look.denoise,
            passes: settings.passes.clone(),
            goal: None,
            is_experiment: false,
        }
    }
}
