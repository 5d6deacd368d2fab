//! Runs winit's event loop around the viewer, or around a bare window for the lab.

use super::open_window::Viewer;
use super::window;
use crate::app::cli::WindowArgs;
use crate::app::signals::Signals;
use crate::gpu::{DeviceWish, Instance, NoDisplay, Screen, ValidationLog};
use crate::limits;
use crate::settings::{Spp, Traversal};
use anyhow::{Context, Result};
use std::sync::Arc;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::WindowId;

/// Opens the window, and returns the exit code when it is closed.
pub fn run(arguments: &WindowArgs, log: &Arc<ValidationLog>) -> Result<u8> {
    let signals = Signals::catch()?;
    let event_loop = EventLoop::new().ok().context(NoDisplay)?;
    let instance = Instance::for_display(&event_loop, log_for(arguments, log)?)?;
    let mut settings = arguments.picture.settings()?;
    settings.schedule.frames = arguments.picture.frames.unwrap_or(limits::SAMPLES);
    settings.schedule.spp = arguments.picture.spp.unwrap_or(Spp::Auto);
    let proxy = event_loop.create_proxy();
    App::run(event_loop, |event_loop| {
        let viewer = Viewer::new(event_loop, &instance, arguments, settings)?;
        signals.defer(move || _ = proxy.send_event(()))?;
        Ok(Some(viewer))
    })?;
    Ok(signals.received().map_or(0, |signal| 128 + signal))
}

/// Where the layer's messages go, if it is to be loaded. Only those in `counted` decide the exit code.
fn log_for(arguments: &WindowArgs, counted: &Arc<ValidationLog>) -> Result<Option<Arc<ValidationLog>>> {
    let is_installed = || Instance::validation_layer_version().map(|version| version.is_some());
    Ok(match arguments.fault {
        _ if arguments.device.validate => Some(counted.clone()),
        // `--break` implies `--validate`, but a lesson that needs no layer runs without one too.
        Some(lesson) if lesson.needs().is_some() || is_installed()? => Some(counted.clone()),
        // For the message under the verdict.
        None if !arguments.workbench.barrier.is_empty() && is_installed()? => Some(ValidationLog::collecting()),
        _ => None,
    })
}

/// Opens a bare window that takes no input, for as long as `work` runs.
pub fn with_bare_window(
    log: Option<Arc<ValidationLog>>,
    device: Option<&str>,
    [width, height]: [u32; 2],
    work: &mut dyn FnMut(Screen) -> Result<()>,
) -> Result<()> {
    let event_loop = EventLoop::new().ok().context(NoDisplay)?;
    let instance = Instance::for_display(&event_loop, log)?;
    App::run(event_loop, |event_loop| {
        let wish = DeviceWish { name: device, traversal: Traversal::Compute };
        let (_, screen) = window::open(event_loop, &instance, wish, PhysicalSize::new(width, height).into())?;
        work(screen).map(|()| None)
    })
}

/// Makes the viewer, or does its whole job and gives none.
type Open<'a> = Box<dyn FnOnce(&ActiveEventLoop) -> Result<Option<Viewer>> + 'a>;

struct App<'a> {
    /// winit makes windows only once its loop runs.
    open: Option<Open<'a>>,
    viewer: Option<Viewer>,
    result: Result<()>,
}

impl<'a> App<'a> {
    fn run(
        event_loop: EventLoop<()>,
        open: impl FnOnce(&ActiveEventLoop) -> Result<Option<Viewer>> + 'a,
    ) -> Result<()> {
        let mut app = Self { open: Some(Box::new(open)), viewer: None, result: Ok(()) };
        let ended = event_loop.run_app(&mut app);
        app.result.and(ended.context("the connection to the display was lost"))
    }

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
        if let Some(open) = self.open.take() {
            self.result = open(event_loop).map(|viewer| self.viewer = viewer);
        }
        if self.viewer.is_none() {
            event_loop.exit();
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.with_viewer(event_loop, |viewer| viewer.on_event(event));
    }

    /// A signal has come.
    fn user_event(&mut self, event_loop: &ActiveEventLoop, (): ()) {
        event_loop.exit();
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        self.with_viewer(event_loop, |viewer| viewer.before_waiting().map(|flow| event_loop.set_control_flow(flow)));
    }

    /// On Wayland, the clipboard, the swapchain and the surface must go while the connection is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(mut viewer) = self.viewer.take().filter(|viewer| !viewer.wants_to_close()) {
            viewer.rescue();
        }
    }
}
