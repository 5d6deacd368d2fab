//! The window: winit's event loop, the camera's controls and the egui panel. Nothing else knows them.

mod controls;
mod magnifier;
mod navigation;
#[allow(unsafe_code)]
mod painter;
mod panel;
mod plot;
mod screen;
mod tabs;
mod theme;
mod window;

use crate::cli::WindowArgs;
use crate::gpu::{Instance, ValidationLog};
use anyhow::{Result, anyhow};
use std::sync::Arc;
use window::Viewer;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::WindowId;

/// Opens the window, and returns when it is closed.
pub fn run(arguments: &WindowArgs, log: &Arc<ValidationLog>) -> Result<()> {
    let settings = arguments.settings()?;
    let event_loop = event_loop()?;
    let instance = Instance::for_display(&event_loop, arguments.device.validate.then(|| log.clone()))?;
    let mut settings = Some(settings);
    let mut open = |event_loop: &ActiveEventLoop| {
        settings.take().map(|settings| Viewer::new(event_loop, &instance, arguments, settings))
    };
    let mut app = App { open: &mut open, viewer: None, result: Ok(()) };
    event_loop.run_app(&mut app)?;
    app.result
}

fn event_loop() -> Result<EventLoop<()>> {
    // winit's own text names a line of its source, and nothing that a user could act on.
    EventLoop::new().map_err(|_| {
        anyhow!(
            "no display could be opened. Run this in a desktop, with DISPLAY or WAYLAND_DISPLAY set and the \
             X11 or Wayland libraries installed, or make a picture with: meanlight render -o picture.png"
        )
    })
}

struct App<'a> {
    /// winit makes windows only once its loop runs.
    open: &'a mut dyn FnMut(&ActiveEventLoop) -> Option<Result<Viewer>>,
    viewer: Option<Viewer>,
    result: Result<()>,
}

impl App<'_> {
    fn with_viewer(&mut self, event_loop: &ActiveEventLoop, action: impl FnOnce(&mut Viewer) -> Result<()>) {
        if let Some(viewer) = self.viewer.as_mut().filter(|_| !event_loop.exiting()) {
            self.result = action(viewer);
            if self.result.is_err() || viewer.wants_to_close() {
                event_loop.exit();
            }
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match (self.open)(event_loop) {
            Some(Ok(viewer)) => self.viewer = Some(viewer),
            Some(Err(error)) => {
                self.result = Err(error);
                event_loop.exit();
            }
            None => {}
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.with_viewer(event_loop, |viewer| viewer.on_event(event));
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        self.with_viewer(event_loop, |viewer| viewer.before_waiting().map(|flow| event_loop.set_control_flow(flow)));
    }

    /// On Wayland, the clipboard, the swapchain and the surface must go while the connection is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.viewer = None;
    }
}
