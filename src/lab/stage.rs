//! Where a lesson is played: a small renderer whose frame is intercepted, with or without a window.

use super::events::Event;
use super::intercept::{Fault, Interception};
use crate::gpu::{Gpu, Instance, Message, ValidationLog};
use crate::settings::Sampler;
use crate::shaders::FrameShaders;
use crate::viewer::{self, Screen};
use crate::{Renderer, Scene, Settings};
use anyhow::{Result, bail};
use std::sync::Arc;

pub const SIZE: [u32; 2] = [160, 90];

pub struct Stage {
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

impl Stage {
    /// Sets up, and calls `play`. With a window but no display, the error is [`viewer::NoDisplay`].
    pub fn open<T>(
        window: bool,
        device: Option<&str>,
        log: Option<Arc<ValidationLog>>,
        play: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let start = |gpu: Arc<Gpu>, screen| {
            let mut renderer = Renderer::new(&gpu, settings(SIZE, 256))?;
            // No tiles, so that every frame makes the same calls.
            renderer.fix_submit_size(1 << 20);
            play(&mut Self { renderer, interception: Interception::new(&gpu), screen })
        };
        if window {
            viewer::with_screen(log, device, SIZE, |screen| start(screen.gpu.clone(), Some(screen)))
        } else {
            start(Gpu::headless(&Instance::new(log)?, device)?, None)
        }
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
            self.renderer.interpose(self.interception.calls(), shaders)?;
            self.interception.set_fault(fault);
        }
        Ok(())
    }

    /// Traces frames, each in a submit of its own, with no wait between them but the frame's.
    pub fn frames(&mut self, count: u32) -> Result<()> {
        let goal = self.renderer.progress().frames + count;
        for _ in 0..100 * count {
            self.renderer.step();
            match &mut self.screen {
                None => self.renderer.advance()?,
                Some(screen) => {
                    screen.refresh()?;
                    let drawn =
                        screen.swapchain.as_ref().map(|swapchain| self.renderer.draw(swapchain, &mut |_, _| Ok(())));
                    screen.stale = drawn.transpose()?.is_none_or(|outcome| outcome.swapchain_is_stale);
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
