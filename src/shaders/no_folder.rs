//! What stands in for `folder.rs` in a build without shaderc.

use super::built_in::FrameShaders;
use anyhow::{Result, bail};
use std::path::Path;

pub enum ShaderFolder {}

impl ShaderFolder {
    pub fn watch(_: &Path) -> Result<(Self, Result<FrameShaders>)> {
        bail!("--shaders needs a build with the cargo feature live-shaders, which scripts/run turns on")
    }

    pub fn news(&self) -> Option<Result<FrameShaders>> {
        match *self {}
    }
}
