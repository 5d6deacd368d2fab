//! The command line and the window. Only this folder knows clap, winit and egui.

mod bench;
mod cli;
pub mod command;
mod device_check;
mod entry;
mod job;
mod picture;
mod render;
mod resume;
mod shell;
mod signals;
mod values;
mod viewer;
mod workbench;

pub use entry::main;
