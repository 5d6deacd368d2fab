//! The Vulkan side of a window.

use super::{Adapter, Instance, ValidationLog};
use anyhow::{Context, Result, bail};
use ash::{khr, vk};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use std::sync::Arc;

pub trait Window: HasDisplayHandle + HasWindowHandle + Send + Sync {
    /// In physical pixels.
    fn size(&self) -> [u32; 2];
}

/// A surface, which keeps its window and its instance alive.
pub struct Surface {
    pub(super) raw: vk::SurfaceKHR,
    pub(super) calls: khr::surface::Instance,
    pub(super) instance: Arc<Instance>,
    pub(super) window: Arc<dyn Window>,
}

impl Instance {
    /// An instance that can make surfaces on this display.
    pub(crate) fn for_display(display: &impl HasDisplayHandle, log: Option<Arc<ValidationLog>>) -> Result<Arc<Self>> {
        Self::with_extensions(ash_window::enumerate_required_extensions(display.display_handle()?.as_raw())?, log)
    }
}

impl Surface {
    pub fn new(instance: &Arc<Instance>, window: Arc<dyn Window>) -> Result<Arc<Self>> {
        let (display, handle) = (window.display_handle()?.as_raw(), window.window_handle()?.as_raw());
        // SAFETY: the surface holds the window, so the handles stay valid for as long as it lives.
        let raw = unsafe { ash_window::create_surface(&instance.entry, &instance.raw, display, handle, None) }
            .context("cannot create a surface for the window")?;
        let calls = khr::surface::Instance::new(&instance.entry, &instance.raw);
        Ok(Arc::new(Self { raw, calls, instance: instance.clone(), window }))
    }

    pub(super) fn presenting_family(&self, adapter: &Adapter) -> Result<u32> {
        for family in adapter.capable_families() {
            // SAFETY: the device and the surface belong to one instance.
            if unsafe { self.calls.get_physical_device_surface_support(adapter.handle, family, self.raw) }? {
                return Ok(family);
            }
        }
        bail!("it cannot present to this window")
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: a swapchain holds an `Arc` of its surface, so none is left.
        unsafe { self.calls.destroy_surface(self.raw, None) };
    }
}
