//! The [`Renderer`]: apply settings, advance the mean, read the picture.
//!
//! An `Accumulator` is one mean in the making, fed by the frame. One holds the picture. Each other
//! *pass* (normals, albedo, one frame's samples) has its own, so looking never disturbs the mean.

mod accumulator;
mod background;
mod batch;
mod composite;
mod darkness;
mod denoise;
mod denoising;
mod exposure;
#[cfg(test)]
mod failure_test;
mod guide;
mod known_rays;
mod layers;
mod learners;
mod measure;
mod noise;
mod pacer;
mod passes;
mod picture_images;
mod preparation;
mod progress;
mod read;
mod readback;
mod renderer;
mod reprojector;
mod resolver;
mod resume;
mod retired;
mod schedule;
mod snapshot;
mod stepping;
mod structures;
mod syllabus;
mod tracer;
mod transfer;
mod upload;

pub use darkness::why_black;
pub use exposure::readable_exposure;
#[doc(hidden)]
pub use guide::GUIDE_BYTES;
pub use noise::NoiseReading;
pub use progress::Progress;
pub use readback::Pixels;
pub use renderer::Renderer;

pub(crate) use accumulator::{Accumulator, Contents, Series};
pub(crate) use background::Background;
pub(crate) use batch::Quota;
pub(crate) use composite::composite;
pub(crate) use exposure::exposure_for;
pub(crate) use known_rays::check_known_rays;
pub(crate) use layers::Layers;
pub(crate) use measure::Measurer;
pub(crate) use preparation::Prepared;
pub(crate) use reprojector::Reprojector;
pub(crate) use resolver::StandIn;
pub(crate) use snapshot::Snapshot;
pub(crate) use stepping::Window;

/// Saved renders hold this. Raise it with any change after which the same settings converge to another
/// picture, so that an older mean is tried before it is added to. A change in the noise alone is none.
pub(crate) const REVISION: u32 = 2;
