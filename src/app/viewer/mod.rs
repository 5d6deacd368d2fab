//! The window: winit's event loop, the camera's controls and the egui panel.

mod actions;
mod changes;
mod controls;
mod event_loop;
mod export;
mod lab_actions;
mod loader;
mod navigation;
mod open_window;
#[allow(unsafe_code)]
mod painter;
mod panel;
mod picture_check;
mod title;
mod visibility;
mod widget_list;
mod window;

pub use event_loop::{run, with_bare_window};
