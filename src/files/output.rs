//! Saves a renderer's picture as a PNG or an EXR. A file appears whole or not at all.

use super::encode;
use super::header::{Header, Recipe};
use super::whole_file::{self, cannot_write, folder_of, is_same_file, real_path};
use crate::render::Renderer;
use crate::settings::View;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

pub use super::encode::Format;

/// Saves what is on view, in the format that the name's ending gives. It replaces an existing file,
/// unless that is one of the scene's inputs.
pub fn save(renderer: &mut Renderer, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    check_not_an_input(path, renderer.settings().integral.scene.inputs())?;
    let recipe = Recipe::of(renderer);
    whole_file::write(path, &view_bytes(renderer, Some(&recipe), path)?)
}

/// The file that holds what is on view, to be written to `path`. With no recipe, it cannot be resumed.
pub(crate) fn view_bytes(renderer: &mut Renderer, recipe: Option<&Recipe>, path: &Path) -> Result<Vec<u8>> {
    if Format::of(path)? == Format::Png {
        return encode::png(&renderer.read_srgb()?);
    }
    let pixels = renderer.read_linear()?;
    let recipe = recipe.filter(|_| renderer.settings().look.view == View::Mean);
    encode::exr(&pixels, recipe.map_or(Ok(None), |recipe| header(renderer, recipe, path))?.as_ref())
}

/// The same for the mean, whatever is on view.
pub(crate) fn mean_bytes(renderer: &mut Renderer, recipe: &Recipe, path: &Path) -> Result<Vec<u8>> {
    encode::exr(&renderer.read_mean()?, header(renderer, recipe, path)?.as_ref())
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
