//! `--shaders`, `--barrier` and `--worst-case` for `render`.

use super::cli::WorkbenchArgs;
use crate::lab::Live;
use crate::render::Renderer;
use crate::shaders::ShaderFolder;
use crate::text::note;
use anyhow::{Result, bail};

#[derive(Debug)]
pub struct InvalidEdits;

impl std::fmt::Display for InvalidEdits {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("these calls are invalid and could hang a GPU, so nothing is rendered")
    }
}

impl WorkbenchArgs {
    /// `lab` must outlive the renderer.
    pub fn set_up(&self, lab: &mut Live, renderer: &mut Renderer) -> Result<()> {
        if let Some(folder) = &self.shaders {
            let (_, shaders) = ShaderFolder::watch(folder)?;
            lab.use_shaders(renderer, shaders?)?;
        }
        if self.barrier.is_empty() && !self.worst_case {
            return Ok(());
        }
        lab.switch(renderer, self.experiment())?;
        if !self.barrier.is_empty() {
            note!("{}", lab.judgement);
            lab.print_opinion(renderer.gpu());
        }
        if lab.is_invalid() {
            bail!(InvalidEdits);
        }
        lab.caption().iter().for_each(|caption| note!("{caption} It shows what a window would."));
        Ok(())
    }
}
