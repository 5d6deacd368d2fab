//! Tracers that have been replaced, but that frames in flight may still use.

use super::tracer::Tracer;
use crate::gpu::{Commands, Gpu};
use anyhow::Result;
use std::sync::Arc;

/// Each stands behind an empty submit, whose fence says when all before it is done. Dropping one waits for that.
#[derive(Default)]
pub struct Retired(Vec<(Commands, Tracer)>);

impl Retired {
    /// Keeps its objects alive for all that has been submitted so far.
    pub fn add(&mut self, gpu: &Arc<Gpu>, tracer: &Tracer) -> Result<()> {
        self.free_finished()?;
        self.0.push((Commands::start_once(gpu, "end of a scene", |_, _| {})?, tracer.clone()));
        Ok(())
    }

    pub fn free_finished(&mut self) -> Result<()> {
        while self.0.first().map_or(Ok(false), |(marker, _)| marker.is_done())? {
            self.0.remove(0);
        }
        Ok(())
    }
}
