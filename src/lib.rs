//! A progressive path tracer on raw Vulkan, written to be read.
//!
//! Read in this order:
//!
//! 1. [`frame`]: every barrier, the dispatch, the swap and the blit.
//! 2. [`accumulation`]: the two images and the two mirrored descriptor sets.
//! 3. `shaders/trace.comp`, `shaders/mean.glsl` and `shaders/spheres.glsl`: what the dispatch does.
//! 4. [`renderer`]: decides what each frame traces, and when the mean restarts.
//!
//! [`gpu`] is the Vulkan set-up and knows no path tracing; [`scene`] is the reverse. [`viewer`] and
//! [`headless`] are the two ways to run a [`Renderer`], and [`lab`] breaks one on purpose.

// `unsafe` is denied everywhere but in the modules that call Vulkan.
#[allow(unsafe_code)]
pub mod accumulation;
#[allow(unsafe_code)]
pub mod frame;
#[allow(unsafe_code)]
pub mod gpu;
#[allow(unsafe_code)]
pub mod lab;
#[allow(unsafe_code)]
pub mod renderer;

pub mod bench;
pub mod cli;
pub mod colour;
pub mod command;
pub mod headless;
pub mod limits;
pub mod output;
pub mod resume;
pub mod scene;
pub mod settings;
pub mod shaders;
pub mod text;
pub mod viewer;

pub use renderer::Renderer;
pub use scene::Scene;
pub use settings::Settings;
