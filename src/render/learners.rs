//! The pipelines of `learn.comp` and `digest.comp`. The first samples do without them, so nothing waits for them until then.

use super::background::Background;
use crate::accumulation;
use crate::gpu::{Binding, Gpu, Pipeline};
use crate::shaders::{Spirv, TraceConstants};
use anyhow::Result;
use std::sync::{Arc, Mutex, OnceLock};

/// All that it takes to make them.
#[derive(Clone)]
pub struct Recipe {
    pub gpu: Arc<Gpu>,
    pub shaders: [Spirv; 2],
    pub scene_bindings: Vec<Binding>,
    pub constants: Vec<u32>,
}

pub struct Learners {
    recipe: Recipe,
    compiler: Mutex<Option<Background<[Pipeline; 2]>>>,
    pipelines: OnceLock<[Pipeline; 2]>,
}

impl Learners {
    /// With `in_background` they are made from now on, and otherwise when they are first asked for.
    pub fn new(recipe: Recipe, in_background: bool) -> Self {
        let compiler = in_background.then(|| recipe.clone()).map(|recipe| Background::start(move || recipe.compile()));
        Self { recipe, compiler: Mutex::new(compiler), pipelines: OnceLock::new() }
    }

    pub fn are_on_their_way(&self) -> bool {
        self.compiler.lock().unwrap().as_ref().is_some_and(|compiler| !compiler.is_finished())
    }

    /// Unlike [`Self::pipelines`], it does not make them if they were left for later.
    pub fn wait_if_on_their_way(&self) -> Result<()> {
        if self.are_on_their_way() { self.pipelines().map(drop) } else { Ok(()) }
    }

    /// Waits for them.
    pub fn pipelines(&self) -> Result<&[Pipeline; 2]> {
        if let Some(pipelines) = self.pipelines.get() {
            return Ok(pipelines);
        }
        let compiler = self.compiler.lock().unwrap().take();
        let pipelines = compiler.map_or_else(|| self.recipe.compile(), Background::wait)?;
        Ok(self.pipelines.get_or_init(|| pipelines))
    }
}

impl Recipe {
    fn compile(&self) -> Result<[Pipeline; 2]> {
        let (sets, [learn, digest]) = ([accumulation::BINDINGS, &self.scene_bindings], &self.shaders);
        let compile =
            |name, shader| Pipeline::compute::<TraceConstants>(&self.gpu, name, shader, &sets, &self.constants);
        Ok([compile("learn", learn)?, compile("digest", digest)?])
    }
}
