//! A window with its surface, and a swapchain that is rebuilt whenever it no longer fits.

use crate::gpu::{Gpu, Instance, Surface, Swapchain};
use anyhow::{Context, Result};
use ash::vk;
use std::sync::Arc;
use winit::dpi::Size;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

pub struct Screen {
    /// `None` while the window has no area.
    pub swapchain: Option<Swapchain>,
    /// Set by a resize, and when a frame finds the swapchain out of date.
    pub stale: bool,
    pub gpu: Arc<Gpu>,
    surface: Arc<Surface>,
    pub window: Arc<Window>,
}

impl Screen {
    pub fn open(
        event_loop: &ActiveEventLoop,
        instance: &Arc<Instance>,
        device: Option<&str>,
        size: Size,
    ) -> Result<Self> {
        let attributes = Window::default_attributes().with_title("meanlight").with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes).context("cannot open a window")?);
        let surface = Surface::new(instance, &window)?;
        Gpu::presenting(&surface, device, |gpu| {
            let mut screen =
                Self { swapchain: None, stale: true, gpu, surface: surface.clone(), window: window.clone() };
            screen.refresh()?;
            Ok(screen)
        })
    }

    /// Rebuilds the swapchain if it is stale.
    pub fn refresh(&mut self) -> Result<()> {
        if self.stale {
            // A window can have only one, so the old one goes first. That waits for the device.
            self.swapchain = None;
            let size = self.window.inner_size();
            let extent = vk::Extent2D { width: size.width, height: size.height };
            self.swapchain = Swapchain::new(&self.gpu, &self.surface, extent)?;
            self.stale = false;
        }
        Ok(())
    }

    pub fn size(&self) -> Option<[u32; 2]> {
        self.swapchain.as_ref().map(|swapchain| [swapchain.extent.width, swapchain.extent.height])
    }
}
