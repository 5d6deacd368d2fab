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
        // Dropping a tracer also waits for its compiler.
        let is_free = |(marker, tracer): &(Commands, Tracer)| match tracer.learners().are_on_their_way() {
            true => Ok(false),
            false => marker.is_done(),
        };
        while self.0.first().map_or(Ok(false), is_free)? {
            self.0.remove(0);
        }
        Ok(())
    }
}
