//! Opens a winit window, with a swapchain on it.

use crate::gpu::{self, DeviceWish, Instance, Screen, Surface};
use anyhow::{Context, Result};
use std::sync::Arc;
use winit::dpi::Size;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

impl gpu::Window for Window {
    fn size(&self) -> [u32; 2] {
        self.inner_size().into()
    }
}

pub fn open(
    event_loop: &ActiveEventLoop,
    instance: &Arc<Instance>,
    device: DeviceWish,
    size: Size,
) -> Result<(Arc<Window>, Screen)> {
    let attributes = Window::default_attributes().with_title("meanlight").with_inner_size(size);
    let window = Arc::new(event_loop.create_window(attributes).context("cannot open a window")?);
    let screen = Screen::open(&Surface::new(instance, window.clone())?, device)?;
    Ok((window, screen))
}
