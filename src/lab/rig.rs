//! The rig on which a lesson is played: a small renderer whose frame is intercepted, with or without a window.

use super::events::Event;
use super::fault::Fault;
use super::hooks::Interception;
use super::interceptor::Delivery;
use super::script::Script;
use super::verdict::Judgement;
use super::worst_case::{Harm, WorstCase};
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Gpu, Image, Instance, Message, NoDisplay, Screen, ValidationLog};
use crate::render::{Pixels, Quota, Renderer};
use crate::scene::Scene;
use crate::settings::{Sampler, Settings};
use crate::shaders::{FRAME, FrameShaders};
use anyhow::{Context, Result, bail};
use ash::vk;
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
    /// The picture's size, where the user has chosen one.
    pub size: Option<[u32; 2]>,
    /// Whether this is the child process, in which invalid calls may be made.
    pub is_isolated: bool,
    pub open_window: OpenWindow,
}

pub struct Rig {
    // First, because dropping it waits for the work that uses the rest.
    pub renderer: Renderer,
    pub interception: Interception,
    pub script: Script,
    screen: Option<Screen>,
    /// With no window, the frames blit to these in turn, from the front.
    targets: Vec<Image>,
}

/// The spheres, with the plain random numbers that the lessons speak of.
pub fn settings(size: [u32; 2], frames: u32) -> Settings {
    let mut settings = Settings::new(Scene::spheres(), size);
    (settings.integral.sampler, settings.schedule.frames) = (Sampler::Hash, frames);
    settings
}

impl Rig {
    /// Sets up, and calls `play`. With a window but no display, the error is [`NoDisplay`].
    pub fn open<T>(
        venue: Venue,
        with_window: bool,
        log: Option<Arc<ValidationLog>>,
        mut play: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let size = venue.size.unwrap_or(SIZE);
        let mut start = |gpu: Arc<Gpu>, screen: Option<Screen>| {
            let target = |index| Image::new(&gpu, &format!("target {index}"), size, vk::Format::R8G8B8A8_UNORM);
            let targets = (0..=FRAMES_IN_FLIGHT).filter(|_| screen.is_none()).map(target).collect::<Result<_>>()?;
            let script = Script::record(&gpu)?;
            let renderer = Renderer::new(&gpu, settings(size, crate::limits::SAMPLES))?;
            let mut rig = Self { renderer, interception: Interception::new(&gpu), script, screen, targets };
            rig.cut_into_tiles(1);
            // What the layer says while the device is opened, as of an old loader, has nothing to do with any fault.
            rig.messages();
            play(&mut rig)
        };
        if !with_window {
            return start(Gpu::headless(&Instance::new(log)?, venue.device)?, None);
        }
        let mut result = None;
        (venue.open_window)(log, venue.device, size, &mut |screen| {
            result = Some(start(screen.gpu.clone(), Some(screen))?);
            Ok(())
        })?;
        result.context("the window never opened")
    }

    /// With a window if there is a display, and otherwise without.
    pub fn open_either_way<T>(
        venue: Venue,
        log: Option<Arc<ValidationLog>>,
        mut play: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        match Self::open(venue, true, log.clone(), &mut play) {
            Err(error) if error.is::<NoDisplay>() => Self::open(venue, false, log, play),
            other => other,
        }
    }

    /// Starts afresh, with new images and a new swapchain, so that no fault reaches into the next run.
    ///
    /// # Safety
    /// As for [`Interception::set_fault`].
    pub unsafe fn reset(&mut self, fault: Fault, shaders: FrameShaders) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.reset_with(fault, Delivery::Whole, shaders) }
    }

    /// The same with a fault that is only logged.
    pub fn rehearse(&mut self, fault: Fault) -> Result<()> {
        // SAFETY: the device gets the right calls.
        unsafe { self.reset_with(fault, Delivery::Nothing, FRAME) }
    }

    /// The same with the worst that these edits allow.
    pub fn simulate(&mut self, judgement: &Judgement) -> Result<()> {
        let size = self.renderer.settings().integral.size;
        let worst_case = WorstCase::new(self.renderer.gpu(), Harm::of(&judgement.findings), size)?;
        // SAFETY: the device gets the right barriers, and the size is the renderer's.
        unsafe { self.reset_with(Fault::default(), Delivery::Simulated(worst_case), FRAME) }
    }

    unsafe fn reset_with(&mut self, fault: Fault, delivery: Delivery, shaders: FrameShaders) -> Result<()> {
        if let Some(screen) = &mut self.screen {
            screen.stale = true;
        }
        // SAFETY: the shaders are the frame's own or patches of them; the caller vouches for the fault.
        unsafe {
            self.renderer.replace_shaders(shaders)?;
            self.renderer.call_vulkan_through(self.interception.calls());
            self.interception.set_fault(fault, delivery);
        }
        Ok(())
    }

    /// With 1, every frame makes the same calls, however long it takes.
    fn cut_into_tiles(&mut self, tiles: u64) {
        let pixels = self.renderer.mean().pixel_count();
        self.renderer.fix_submit_size(if tiles == 1 { u32::MAX.into() } else { pixels / tiles });
    }

    /// Traces frames, each in a submit of its own, with no wait between them but the frame's.
    pub fn frames(&mut self, count: u32) -> Result<()> {
        let goal = self.renderer.progress().frames + count;
        for _ in 0..100 * count {
            let quota = self.renderer.quota(&self.renderer.settings().schedule);
            self.submit(quota.map(|quota| quota.one_frame(self.renderer.progress())))?;
            if self.renderer.progress().frames == goal {
                return Ok(());
            }
        }
        bail!("the lab's window never took a frame")
    }

    /// Ordinary frames, paused ones and one in tiles, as in the script.
    pub fn frames_of_every_kind(&mut self) -> Result<()> {
        self.frames(4)?;
        self.submit(None)?;
        self.frames(1)?;
        for exposure in [1.0, 0.0] {
            let mut settings = self.renderer.settings().clone();
            settings.look.exposure = exposure;
            self.renderer.apply(&settings)?;
            self.submit(None)?;
        }
        self.frames(1)?;
        self.cut_into_tiles(3);
        self.frames(1)?;
        self.cut_into_tiles(1);
        self.frames(3)
    }

    fn submit(&mut self, quota: Option<Quota>) -> Result<()> {
        let Some(screen) = &mut self.screen else {
            self.targets.rotate_left(1);
            // SAFETY: the frame waits for the one before last, and this image was last used before that.
            return unsafe { self.renderer.trace_mean_into(quota, &self.targets[FRAMES_IN_FLIGHT]) }.map(drop);
        };
        screen.refresh()?;
        let draw = |swapchain| self.renderer.trace_mean(quota, Some((swapchain, &mut |_, _| Ok(()))));
        let drawn = screen.swapchain.as_ref().map(draw).transpose()?;
        screen.stale = drawn.is_none_or(|outcome| outcome.swapchain_is_stale);
        Ok(())
    }

    /// What the last few frames showed, the latest last. Nothing with a window, whose images cannot be read.
    pub fn pictures_shown(&mut self) -> Result<Vec<Pixels<u8>>> {
        // SAFETY: the rig runs more frames than it has targets, so a blit was the last to use each.
        self.targets.iter().map(|target| unsafe { self.renderer.read_blitted(target) }).collect()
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
