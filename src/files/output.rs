//! Saves a renderer's picture as a PNG, a JPEG or an EXR. A file appears whole or not at all.

use super::channels::{self, Channels};
use super::encode;
use super::header::{Header, Recipe};
use super::whole_file::{self, cannot_write, folder_of, is_same_file, real_path};
use crate::render::{Pixels, Renderer};
use crate::settings::{Backdrop, Settings, View};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

pub use super::encode::Format;

/// Saves what is on view, in the format that the name's ending gives. It replaces an existing file,
/// unless that is one of the scene's inputs.
pub fn save(renderer: &mut Renderer, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    check_not_an_input(path, renderer.settings().integral.scene.inputs())?;
    let recipe = Recipe::of(renderer);
    whole_file::write(path, &view_bytes(renderer, Some(&recipe), Format::of(path)?, path)?)
}

/// Refuses a format that would lose the picture's alpha.
pub(crate) fn check_fit(format: Format, settings: &Settings) -> Result<()> {
    ensure!(
        format != Format::Jpeg || !has_alpha(settings),
        "a JPEG has no alpha. Save a .png, or choose a background colour"
    );
    Ok(())
}

fn has_alpha(settings: &Settings) -> bool {
    settings.backdrop() == Some(Backdrop::Transparent) && matches!(settings.look.view, View::Mean | View::Sample)
}

/// The file that holds what is on view, to be written to `path`. With no recipe, it cannot be resumed.
pub(crate) fn view_bytes(
    renderer: &mut Renderer,
    recipe: Option<&Recipe>,
    format: Format,
    path: &Path,
) -> Result<Vec<u8>> {
    let settings = renderer.settings().clone();
    check_fit(format, &settings)?;
    match (format, recipe) {
        (Format::Png | Format::Apng, _) => encode::png(&renderer.read_srgb()?, has_alpha(&settings)),
        (Format::Jpeg, _) => encode::jpeg(&renderer.read_srgb()?),
        (Format::Exr, Some(recipe)) if settings.look.view == View::Mean => {
            let denoised = settings.look.denoise.then(|| renderer.read_linear()).transpose()?;
            let layers = renderer.read_layers_on_view()?;
            resumable(renderer, layers, denoised, recipe, path)
        }
        (Format::Exr, _) => {
            let mut channels = passes(renderer)?;
            channels.add_picture(&renderer.read_linear()?, has_alpha(&settings))?;
            encode::exr(channels, None)
        }
    }
}

/// The same for the mean, whatever is on view. It does not wait for the denoiser.
pub(crate) fn mean_bytes(renderer: &mut Renderer, recipe: &Recipe, path: &Path) -> Result<Vec<u8>> {
    let layers = (renderer.read_mean()?, renderer.read_coverage()?);
    resumable(renderer, layers, None, recipe, path)
}

fn resumable(
    renderer: &mut Renderer,
    layers: (Pixels<f32>, Option<Pixels<f32>>),
    denoised: Option<Pixels<f32>>,
    recipe: &Recipe,
    path: &Path,
) -> Result<Vec<u8>> {
    let mut channels = passes(renderer)?;
    channels.add_mean(layers, denoised, renderer.settings())?;
    encode::exr(channels, header(renderer, recipe, path)?.as_ref())
}

fn passes(renderer: &mut Renderer) -> Result<Channels> {
    let mut channels = Channels::new(renderer.settings().integral.size);
    for pass in renderer.settings().passes.clone() {
        channels.add(channels::of_pass(pass), &renderer.read_pass(pass)?)?;
    }
    Ok(channels)
}

fn header(renderer: &mut Renderer, recipe: &Recipe, path: &Path) -> Result<Option<Header>> {
    let header = Header {
        samples: renderer.progress_shown().samples,
        rejected_samples: renderer.rejected_samples()?,
        // A folder that has gone is reported when the file is written.
        folder: real_path(path).map(|path| folder_of(&path).display().to_string()).unwrap_or_default(),
        recipe: recipe.clone(),
    };
    Ok(Some(header).filter(|_| !recipe.is_experiment))
}

/// Refuses a file that the scene names, however it is spelt.
pub(crate) fn check_not_an_input(path: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let check = || {
        ensure!(!inputs.into_iter().any(|input| is_same_file(&input, path)), "it is one of the scene's inputs");
        Ok(())
    };
    check().with_context(|| cannot_write(path))
}
