//! Fences that say when a present has finished with its semaphore and its swapchain.
//!
//! Waiting for the device does not say that: it covers submits, and a present is no submit. Such fences
//! need `VK_EXT_swapchain_maintenance1`. `docs/compute.md` says what is done without it.

use super::{Gpu, Owned};
use anyhow::Result;
use ash::vk;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

/// A present that failed for want of memory never signals its fence.
const TIMEOUT_NS: u64 = 1_000_000_000;

/// More than a swapchain has images, so that the oldest present is all but sure to be over.
const FENCES_IN_TURN: usize = 5;

/// Dropping it waits for the presents.
pub struct PresentFences {
    are_offered: bool,
    /// The oldest comes first.
    in_use: RefCell<VecDeque<Owned<vk::Fence>>>,
    gpu: Arc<Gpu>,
}

impl PresentFences {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self { are_offered: gpu.has_present_fences, in_use: RefCell::default(), gpu: gpu.clone() }
    }

    /// As on a device without the extension.
    pub fn none(gpu: &Arc<Gpu>) -> Self {
        Self { are_offered: false, in_use: RefCell::default(), gpu: gpu.clone() }
    }

    /// A fence for the next present, if the device takes one. It never waits: a new fence is cheaper.
    pub fn next(&self) -> Result<Option<vk::Fence>> {
        if !self.are_offered {
            return Ok(None);
        }
        let (device, mut in_use) = (&self.gpu.vk.device, self.in_use.borrow_mut());
        // SAFETY: a fence is reset only once it has been signalled.
        unsafe {
            match in_use.front().filter(|_| in_use.len() >= FENCES_IN_TURN) {
                Some(oldest) if device.get_fence_status(**oldest)? => {
                    device.reset_fences(&[**oldest])?;
                    in_use.rotate_left(1);
                }
                _ => in_use.push_back(Owned::new(
                    &self.gpu,
                    "present fence",
                    device.create_fence(&Default::default(), None),
                )?),
            }
        }
        Ok(in_use.back().map(|fence| **fence))
    }
}

impl Drop for PresentFences {
    fn drop(&mut self) {
        let fences: Vec<_> = self.in_use.get_mut().iter().map(|fence| **fence).collect();
        if !fences.is_empty() {
            // SAFETY: the fences are alive. After an error there is nothing better to wait for.
            let _ = unsafe { self.gpu.vk.device.wait_for_fences(&fences, true, TIMEOUT_NS) };
        }
    }
}
