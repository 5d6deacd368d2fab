//! All integration tests, in one binary so that they link once. They need a Vulkan device, the
//! validation layer, Xvfb and weston, and fail without them: `scripts/test` installs all of it.
#![allow(unsafe_code)]

mod support;

mod bad_files;
mod bsdf;
mod cli;
mod denoiser;
mod drivers;
mod emulated_screen;
mod failures;
mod geometry;
mod gltf;
mod guide;
mod known_values;
mod ktx;
mod lab;
mod layouts;
mod lights;
mod live_shaders;
mod lost_work;
mod mean;
mod minimal;
mod noise;
mod passes;
mod poses;
mod random;
mod ray_queries;
mod reprojection;
mod resume;
mod sequences;
mod session;
mod settings;
mod soak;
mod staging;
mod structure;
mod textures;
mod verdicts;
mod viewer;
mod window;
mod window_staging;
mod window_work;
mod workbench;
