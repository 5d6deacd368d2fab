//! A progressive path tracer on raw Vulkan, written to be read.
//!
//! To learn from the source, read in this order:
//!
//! 1. `examples/minimal.rs`: the whole loop in one file, with nothing of this library.
//! 2. `src/frame.rs`: every barrier, the dispatch, the swap and the blit.
//! 3. `src/accumulation.rs`: the two images and the two mirrored descriptor sets.
//! 4. `shaders/trace.comp`, `shaders/mean.glsl` and `shaders/spheres.glsl`: what the dispatch does.
//! 5. `src/render/renderer.rs`: what each frame traces, and when the mean restarts.
//!
//! To use it as a library, open a [`gpu::Gpu`] and a [`Scene`], give [`Settings`] to a [`Renderer`], and
//! [`output::save`] its picture, as `examples/render.rs` does. The default feature `app` is the command
//! line and the window; a library needs neither.

// Without the app, nothing calls the half of the frame that presents.
#![cfg_attr(not(feature = "app"), allow(dead_code, unused_imports))]

// `unsafe` is denied everywhere but in the modules that call Vulkan.
#[allow(unsafe_code)]
mod accumulation;
#[allow(unsafe_code)]
mod frame;
#[allow(unsafe_code)]
pub mod gpu;
#[cfg(feature = "app")]
#[allow(unsafe_code)]
mod lab;
#[allow(unsafe_code)]
pub mod render;

#[cfg(feature = "app")]
#[doc(hidden)]
pub mod app;
mod colour;
mod files;
mod frame_parts;
#[cfg(feature = "app")]
mod interactive;
pub mod limits;
pub mod scene;
pub mod settings;
mod shaders;
mod text;

pub use files::output;
pub use render::Renderer;
pub use scene::Scene;
pub use settings::Settings;

/// What the integration tests reach for. It is as sound as the rest, but may change in any release.
#[cfg(feature = "app")]
#[doc(hidden)]
pub mod internals {
    pub use crate::colour::from_srgb;
    pub use crate::files::channels::{Channels, PLAIN_MEAN};
    pub use crate::files::encode;
    pub use crate::files::picture::Picture;
    pub use crate::files::saved::Saved;
    pub use crate::interactive::{Direction, Session};
    pub use crate::lab::{LESSONS, MYSTERIES};
    pub use crate::shaders::*;
}
