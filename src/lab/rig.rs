//! The rig on which a lesson is played: a small renderer whose frame is intercepted, with or without a window.

use super::events::Event;
use super::fault::Fault;
use super::hooks::Interception;
use crate::gpu::{Gpu, Instance, Message, Screen, ValidationLog};
use crate::render::Renderer;
use crate::scene::Scene;
use crate::settings::{Sampler, Settings};
use crate::shaders::FrameShaders;
use anyhow::{Context, Result, bail};
use std::sync::Arc;

pub const SIZE: [u32; 2] = [160, 90];

/// Opens a bare window of a size, on a device, for as long as the last argument runs.
pub type OpenWindow =
    fn(Option<Arc<ValidationLog>>, Option<&str>, [u32; 2], &mut dyn FnMut(Screen) -> Result<()>) -> Result<()>;

/// Where the lab runs.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    /// By index or by part of its name.
    pub device: Option<&'a str>,
    /// Whether this is the child process, in which invalid calls may be made.
    pub is_isolated: bool,
    pub open_window: OpenWindow,
}

pub struct Rig {
    pub renderer: Renderer,
    pub interception: Interception,
    screen: Option<Screen>,
}

/// The spheres, with the plain random numbers that the lessons speak of.
pub fn settings(size: [u32; 2], frames: u32) -> Settings {
    let mut settings = Settings::new(Scene::spheres(), size);
    (settings.integral.sampler, settings.schedule.frames) = (Sampler::Hash, frames);
    settings
}

impl Rig {
    /// Sets up, and calls `play`. With a window but no display, the error is [`crate::gpu::NoDisplay`].
    pub fn open<T>(
        venue: Venue,
        with_window: bool,
        log: Option<Arc<ValidationLog>>,
        mut play: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut start = |gpu: Arc<Gpu>, screen| {
            let mut renderer = Renderer::new(&gpu, settings(SIZE, 256))?;
            // No tiles, so that every frame makes the same calls.
            renderer.fix_submit_size(1 << 20);
            play(&mut Self { renderer, interception: Interception::new(&gpu), screen })
        };
        if !with_window {
            return start(Gpu::headless(&Instance::new(log)?, venue.device)?, None);
        }
        let mut result = None;
        (venue.open_window)(log, venue.device, SIZE, &mut |screen| {
            result = Some(start(screen.gpu.clone(), Some(screen))?);
            Ok(())
        })?;
        result.context("the window never opened")
    }

    /// Starts afresh, with new images and a new swapchain, so that no fault reaches into the next run.
    ///
    /// # Safety
    /// As for [`Interception::set_fault`].
    pub unsafe fn reset(&mut self, fault: Fault, shaders: FrameShaders) -> Result<()> {
        if let Some(screen) = &mut self.screen {
            screen.stale = true;
        }
        // SAFETY: the shaders are the frame's own or patches of them; the caller vouches for the fault.
        unsafe {
            self.renderer.replace_shaders(shaders)?;
            self.renderer.call_vulkan_through(self.interception.calls());
            self.interception.set_fault(fault);
        }
        Ok(())
    }

    /// Traces frames, each in a submit of its own, with no wait between them but the frame's.
    pub fn frames(&mut self, count: u32) -> Result<()> {
        let goal = self.renderer.progress().frames + count;
        for _ in 0..100 * count {
            let quota = self.renderer.quota(&self.renderer.settings().schedule);
            let quota = quota.map(|quota| quota.one_frame(self.renderer.progress()));
            match &mut self.screen {
                None => _ = self.renderer.trace_mean(quota, None)?,
                Some(screen) => {
                    screen.refresh()?;
                    let draw = |swapchain| self.renderer.trace_mean(quota, Some((swapchain, &mut |_, _| Ok(()))));
                    let drawn = screen.swapchain.as_ref().map(draw).transpose()?;
                    screen.stale = drawn.is_none_or(|outcome| outcome.swapchain_is_stale);
                }
            }
            if self.renderer.progress().frames == goal {
                return Ok(());
            }
        }
        bail!("the lab's window never took a frame")
    }

    /// The calls that the frame makes during `work`.
    pub fn record(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Event>> {
        self.interception.start_recording();
        work(self)?;
        Ok(self.interception.stop_recording())
    }

    pub fn has_window(&self) -> bool {
        self.screen.is_some()
    }

    /// What the layer has said since the last call.
    pub fn messages(&self) -> Vec<Message> {
        self.renderer.gpu().instance.log.as_ref().map(|log| log.take_unread()).unwrap_or_default()
    }
}
