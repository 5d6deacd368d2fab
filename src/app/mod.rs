//! The command line and the window. Only this folder knows clap, winit and egui.

mod bench;
mod cli;
mod commands;
mod picture;
mod render;
mod signals;
mod values;
mod viewer;

pub use commands::main;
