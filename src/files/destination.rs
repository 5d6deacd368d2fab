//! Where a render's files go, so that no work is lost. `docs/resume.md` has the rules.

use super::channels;
use super::claim::Claim;
use super::encode::{Format, most_bytes};
use super::header::Recipe;
use super::output::{check_not_an_input, mean_bytes, view_bytes};
use super::whole_file::{self, cannot_write, folder_of, is_same_file, real_path};
use crate::limits;
use crate::render::Renderer;
use crate::settings::{Backdrop, Settings, View};
use anyhow::{Context, Result, anyhow, ensure};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// What is kept of a long name in the names made from it, which leaves room for their endings.
const LONGEST_STEM: usize = 200;
/// For the encoders' own buffers.
const SPARE_MEMORY: usize = 32 << 20;

pub struct Destination {
    /// As the user spelt it.
    output: PathBuf,
    format: Format,
    /// Whether the output is an EXR of the mean, and so can be its own checkpoint.
    holds_mean: bool,
    /// Whether this render has resumed the output or written it. Only then may it replace it unfinished.
    owns_output: bool,
    /// Among the files of a sequence or a folder, an unfinished one would pass for finished.
    is_among_others: bool,
    /// This render's checkpoint beside the output.
    beside: Option<PathBuf>,
    /// The file to go on from, and its samples.
    latest_mean: Option<(PathBuf, u32)>,
    /// Held from before the first sample until they are needed.
    reserved_disk: Option<File>,
    reserved_memory: Vec<u8>,
    claims: Vec<Claim>,
}

impl Destination {
    /// Refuses an output that cannot be written, or that another render is writing.
    pub fn claim(output: &Path) -> Result<Self> {
        whole_file::check_writable(output)?;
        Ok(Self {
            output: output.to_owned(),
            format: Format::of(output)?,
            holds_mean: false,
            owns_output: false,
            is_among_others: false,
            beside: None,
            latest_mean: None,
            reserved_disk: None,
            reserved_memory: Vec::new(),
            claims: vec![claim(output)?],
        })
    }

    /// Its name then goes only to a finished picture.
    pub fn among_others(self) -> Self {
        Self { is_among_others: true, ..self }
    }

    pub fn output(&self) -> &Path {
        &self.output
    }

    /// Finds out now, before any work is done, whether this renderer's picture can be saved.
    pub fn prepare(&mut self, renderer: &mut Renderer) -> Result<()> {
        let settings = renderer.settings();
        self.check_spares(settings.integral.scene.inputs())?;
        self.holds_mean = self.format == Format::Exr && settings.look.view == View::Mean;
        let for_each_pixel = match self.format {
            Format::Exr => 4 * channels::count(settings),
            _ if settings.backdrop() == Some(Backdrop::Transparent) => 4,
            _ => 3,
        };
        let bytes = most_bytes(settings.integral.size, for_each_pixel) as u64;
        let mut reserve = || {
            // A file with no name, so that a kill leaves nothing behind.
            let mut file = tempfile::tempfile_in(folder_of(&real_path(&self.output)?))?;
            let filled = io::copy(&mut io::repeat(0).take(bytes), &mut file);
            filled.with_context(|| format!("there is no room for its {:.1} MB", bytes as f64 / 1e6))?;
            self.reserved_disk = Some(file);
            self.reserved_memory = reserve_memory(renderer.settings())?;
            renderer.prepare_to_read(self.format != Format::Exr)
        };
        reserve().with_context(|| cannot_write(&self.output))
    }

    /// Refuses an output that is one of these inputs.
    pub fn check_spares(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        check_not_an_input(&self.output, inputs)
    }

    /// Notes the file that the render goes on from. With `is_same_render`, it may be this output's checkpoint.
    pub fn resume_from(&mut self, file: &Path, samples: u32, is_same_render: bool) -> Result<()> {
        if is_same_file(file, &self.output) {
            ensure!(
                self.holds_mean,
                "{}: it is the mean that is being resumed, and the view that is being rendered would replace it. \
                 Give -o another name, or --view mean",
                cannot_write(&self.output)
            );
            self.owns_output = true;
        } else if is_same_render && self.is_own_checkpoint(file) {
            self.claims.push(claim(file)?);
            self.beside = Some(file.to_owned());
        }
        self.latest_mean = Some((file.to_owned(), samples));
        Ok(())
    }

    pub fn latest_mean(&self) -> Option<(&Path, u32)> {
        self.latest_mean.as_ref().map(|(file, samples)| (file.as_path(), *samples))
    }

    /// Saves the mean so far, while the render goes on.
    pub fn checkpoint(&mut self, renderer: &mut Renderer, recipe: &Recipe) -> Result<()> {
        self.reserved_memory = Vec::new();
        let written = mean_bytes(renderer, recipe, &self.output).and_then(|bytes| self.write_mean(&bytes));
        self.reserved_memory = reserve_memory(renderer.settings()).unwrap_or_default();
        self.latest_mean = Some((written?, renderer.progress().samples));
        Ok(())
    }

    /// Saves an interrupted render: its mean, and also what is on view if that is another thing. Returns
    /// where the picture went. One among others only brings its checkpoint up to date, if it is old enough to have one.
    pub fn save_unfinished(&mut self, renderer: &mut Renderer, recipe: &Recipe) -> Result<Option<PathBuf>> {
        self.release_reserves();
        match (self.is_among_others, renderer.holds_light()) {
            (true, _) if self.latest_mean.is_none() => Ok(None),
            (true, _) => self.save_last_mean(renderer, recipe).map(|_| None),
            (false, true) => self.save_mean_and_view(renderer, recipe).map(Some),
            (false, false) => self.save_unfinished_view(renderer).map(Some),
        }
    }

    /// Keeps the finished pictures of an animation beside its output, in place of those that it kept before.
    pub fn keep_unfinished(&mut self, bytes: &[u8]) -> Result<PathBuf> {
        self.release_reserves();
        self.write_beside(&format!("unfinished.{}", self.format.extension()), bytes)
    }

    fn save_mean_and_view(&mut self, renderer: &mut Renderer, recipe: &Recipe) -> Result<PathBuf> {
        let mean = self.save_last_mean(renderer, recipe);
        if self.holds_mean {
            // Only now, as the denoiser takes time, and whoever has sent the signal may not wait for that.
            if self.owns_output && mean.is_ok() && renderer.settings().look.denoise {
                whole_file::write(&self.output, &view_bytes(renderer, Some(recipe), self.format, &self.output)?)?;
            }
            return mean;
        }
        // The picture may be far smaller than the mean, so it gets its try whatever became of that.
        let picture = self.save_unfinished_view(renderer);
        match (mean, picture) {
            (Err(error), Ok(path)) => Err(anyhow!("{error:#}. The picture so far is in {}", path.display())),
            (mean, picture) => mean.and(picture),
        }
    }

    fn save_last_mean(&mut self, renderer: &mut Renderer, recipe: &Recipe) -> Result<PathBuf> {
        let bytes = mean_bytes(renderer, recipe, &self.output)?;
        let mean = self.write_mean(&bytes).map_err(|error| self.rescue(error, "checkpoint.exr", &bytes))?;
        self.latest_mean = Some((mean.clone(), renderer.progress().samples));
        Ok(mean)
    }

    fn save_unfinished_view(&self, renderer: &mut Renderer) -> Result<PathBuf> {
        let bytes = view_bytes(renderer, None, self.format, &self.output)?;
        match self.write_output_if_free(&bytes)? {
            true => Ok(self.output.clone()),
            false => whole_file::write_new(&self.sibling(&format!("unfinished.{}", self.format.extension())), &bytes),
        }
    }

    /// Replaces the output, and removes the checkpoint.
    pub fn save_finished(&mut self, renderer: &mut Renderer, recipe: &Recipe) -> Result<PathBuf> {
        self.release_reserves();
        self.save_bytes(&view_bytes(renderer, Some(recipe), self.format, &self.output)?)
    }

    /// The same for a file that has been encoded already.
    pub fn save_bytes(&mut self, bytes: &[u8]) -> Result<PathBuf> {
        self.release_reserves();
        let rescued = format!("rescued.{}", self.format.extension());
        whole_file::write(&self.output, bytes).map_err(|error| self.rescue(error, &rescued, bytes))?;
        self.latest_mean = None;
        if let Some(checkpoint) = self.beside.take() {
            // The picture is safe, so a checkpoint that will not go is no reason to fail.
            let _ = real_path(&checkpoint).map(fs::remove_file);
        }
        Ok(self.output.clone())
    }

    fn release_reserves(&mut self) {
        (self.reserved_disk, self.reserved_memory) = (None, Vec::new());
    }

    fn write_mean(&mut self, bytes: &[u8]) -> Result<PathBuf> {
        if self.holds_mean && self.owns_output {
            return whole_file::write(&self.output, bytes).map(|()| self.output.clone());
        }
        if self.holds_mean && !self.is_among_others && self.write_output_if_free(bytes)? {
            self.owns_output = true;
            return Ok(self.output.clone());
        }
        self.write_beside("checkpoint.exr", bytes)
    }

    fn write_beside(&mut self, ending: &str, bytes: &[u8]) -> Result<PathBuf> {
        if let Some(checkpoint) = &self.beside {
            return whole_file::write(checkpoint, bytes).map(|()| checkpoint.clone());
        }
        let checkpoint = whole_file::write_new(&self.sibling(ending), bytes)?;
        self.claims.extend(claim(&checkpoint));
        Ok(self.beside.insert(checkpoint).clone())
    }

    fn write_output_if_free(&self, bytes: &[u8]) -> Result<bool> {
        let real = real_path(&self.output).with_context(|| cannot_write(&self.output))?;
        Ok(whole_file::write_first_free([real], bytes)?.is_some())
    }

    /// After the last write has failed, tries other places. The error then says where the file is.
    fn rescue(&self, error: anyhow::Error, ending: &str, bytes: &[u8]) -> anyhow::Error {
        let beside = self.sibling(ending);
        let name = Path::new(beside.file_name().unwrap_or_default());
        let among_temporary_files = |_| {
            // Readable by this user alone, as others share the folder.
            let mut file = tempfile::Builder::new().prefix("meanlight-").suffix(&format!(".{ending}")).tempfile()?;
            file.write_all(bytes)?;
            anyhow::Ok(file.keep()?.1)
        };
        let in_working_folder = |_| whole_file::write_new(name, bytes);
        match whole_file::write_new(&beside, bytes).or_else(in_working_folder).or_else(among_temporary_files) {
            Ok(path) => {
                anyhow!("{error:#}. It was saved as {} instead", std::path::absolute(&path).unwrap_or(path).display())
            }
            Err(_) => error.context("no other place had room either"),
        }
    }

    /// `NAME.ENDING` beside the output.
    fn sibling(&self, ending: &str) -> PathBuf {
        self.output.with_file_name(format!("{}.{ending}", short_stem(&self.output)))
    }

    /// Whether the file has a name that [`Self::write_mean`] gives, beside the output or the file it links to.
    fn is_own_checkpoint(&self, file: &Path) -> bool {
        let Ok(file) = real_path(file) else { return false };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_beside = |output: PathBuf| {
            let rest = name.strip_prefix(&format!("{}.checkpoint", short_stem(&output)));
            let is_named_so = match rest.and_then(|rest| rest.strip_suffix(".exr")) {
                Some("") => true,
                number => number.and_then(|number| number.strip_prefix('-')).is_some_and(|n| n.parse::<u32>().is_ok()),
            };
            is_named_so && is_same_file(folder_of(&output), folder_of(&file))
        };
        is_beside(self.output.clone()) || real_path(&self.output).is_ok_and(is_beside)
    }
}

fn claim(path: &Path) -> Result<Claim> {
    real_path(path).and_then(|real| Claim::take(&real)).with_context(|| cannot_write(path))
}

/// Enough for the mean's channels and their file, which every output needs for its checkpoints.
fn reserve_memory(settings: &Settings) -> Result<Vec<u8>> {
    limits::reserve("saving it", 2 * most_bytes(settings.integral.size, 4 * channels::count(settings)) + SPARE_MEMORY)
}

fn short_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem[..stem.floor_char_boundary(LONGEST_STEM)].to_owned()
}
