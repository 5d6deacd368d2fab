//! The slow part of taking new settings: building trees, uploading and compiling. It can run on another thread.

use super::denoise::Network;
use super::known_rays::traversal_for;
use super::tracer::Tracer;
use crate::gpu::Gpu;
use crate::settings::Integral;
use crate::shaders::{FrameShaders, Quantity};
use anyhow::Result;
use std::sync::Arc;

pub struct Preparation {
    pub(super) gpu: Arc<Gpu>,
    pub(super) shaders: FrameShaders,
    pub(super) present: Tracer,
    /// `None` if the present tracer lacks only pipelines.
    pub(super) integral: Option<Integral>,
    pub(super) quantities: Vec<Quantity>,
    pub(super) lacks_network: bool,
}

/// It is good for the settings that it was made for, while the renderer has the same shaders.
pub struct Prepared {
    pub(super) tracer: Tracer,
    pub(super) network: Option<Arc<Network>>,
}

impl Preparation {
    pub fn run(self) -> Result<Prepared> {
        let Self { gpu, shaders, present, integral, quantities, lacks_network } = self;
        let mut tracer = match integral {
            Some(integral) => {
                Tracer::new(&gpu, &shaders, &integral, traversal_for(&gpu, &integral.scene)?, Some(&present))?
            }
            None => present,
        };
        quantities.into_iter().try_for_each(|quantity| tracer.prepare(quantity))?;
        Ok(Prepared { tracer, network: lacks_network.then(|| Network::new(&gpu).map(Arc::new)).transpose()? })
    }
}
