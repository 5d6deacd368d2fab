//! A surface with a swapchain that is rebuilt whenever it no longer fits.

use super::adapter::DeviceWish;
use super::device::Gpu;
use super::surface::Surface;
use super::swapchain::Swapchain;
use anyhow::Result;
use std::sync::Arc;

pub struct Screen {
    /// `None` while the window has no area.
    pub swapchain: Option<Swapchain>,
    /// Set by a resize, and when a frame finds the swapchain out of date.
    pub stale: bool,
    pub gpu: Arc<Gpu>,
    surface: Arc<Surface>,
}

impl Screen {
    /// On the best device that can really present there, or the one that `wish` names.
    pub fn open(surface: &Arc<Surface>, wish: DeviceWish) -> Result<Self> {
        Gpu::presenting(surface, wish, |gpu| {
            let mut screen = Self { swapchain: None, stale: true, gpu, surface: surface.clone() };
            screen.refresh()?;
            Ok(screen)
        })
    }

    /// Rebuilds the swapchain if it is stale.
    pub fn refresh(&mut self) -> Result<()> {
        if self.stale {
            // A window can have only one, so the old one goes first. That waits for the device.
            self.swapchain = None;
            self.swapchain = Swapchain::new(&self.gpu, &self.surface)?;
            self.stale = false;
        }
        Ok(())
    }

    pub fn size(&self) -> Option<[u32; 2]> {
        self.swapchain.as_ref().map(|swapchain| [swapchain.extent.width, swapchain.extent.height])
    }
}

/// The error when no window can be opened. winit's own names a line of its source, and no remedy.
#[derive(Debug)]
pub struct NoDisplay;

impl std::fmt::Display for NoDisplay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(
            "no display could be opened. Run this in a desktop, with DISPLAY or WAYLAND_DISPLAY set and the \
             X11 or Wayland libraries installed, or make a picture with: meanlight render -o picture.png",
        )
    }
}
