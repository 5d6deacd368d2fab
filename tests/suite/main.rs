//! All integration tests, in one binary so that they link once. They need a Vulkan device, the
//! validation layer, Xvfb and weston, and fail without them: `scripts/test` installs all of it.
#![allow(unsafe_code)]

mod support;

mod cli;
mod lab;
mod layouts;
mod mean;
mod noise;
mod random;
mod settings;
mod viewer;
mod window;
