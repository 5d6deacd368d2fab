//! The script: what a window's frames do to their images, taken from a dry run of `frame.rs`.
//!
//! Nothing of that run reaches the device, so it needs no display, and any edit can be tried on it.

use super::barrier_edit::{Edit, Site, edit_barrier, edit_wait_stage, editable_part};
use super::events::{Call, Dependency, Event, Transition, means_of_set};
use super::hazards::{Command, Placed, Situation};
use super::hooks::Interception;
use super::steps;
use crate::accumulation::Accumulation;
use crate::frame_parts::{Dispatch, Display, Frame, Resolve, Trace};
use crate::gpu::{Binding, Gpu, Pipeline, Swapchain};
use crate::shaders::{self, GROUP, ResolveConstants, TearConstants, TraceConstants};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use std::collections::HashMap;
use std::sync::Arc;

/// What a frame traces. Only a whole image, or the last tile of one, swaps.
#[derive(Clone, Copy, PartialEq)]
enum Traces {
    Nothing,
    Tile,
    ToTheEnd,
}

/// Each frame, with whether it resolves and what it is an example of.
const FRAMES: [(Traces, bool, Situation); 13] = [
    (Traces::ToTheEnd, true, Situation::Ordinary),
    (Traces::ToTheEnd, true, Situation::Ordinary),
    (Traces::ToTheEnd, true, Situation::Ordinary),
    (Traces::ToTheEnd, true, Situation::Ordinary),
    (Traces::Nothing, false, Situation::Paused),
    (Traces::ToTheEnd, true, Situation::Paused),
    (Traces::Nothing, true, Situation::NewLook),
    (Traces::Nothing, true, Situation::NewLook),
    (Traces::ToTheEnd, true, Situation::NewLook),
    (Traces::Tile, false, Situation::Tiled),
    (Traces::Tile, false, Situation::Tiled),
    (Traces::ToTheEnd, true, Situation::Tiled),
    (Traces::ToTheEnd, true, Situation::Tiled),
];

pub struct Script {
    frames: Vec<Vec<Event>>,
}

impl Script {
    pub fn record(gpu: &Arc<Gpu>) -> Result<Self> {
        let (mut means, display) = (Accumulation::new(gpu, "mean", GROUP)?, Display::new(gpu, GROUP)?);
        let swapchain = Swapchain::stand_in(gpu)?;
        // It is never run, so any pipeline will do.
        let pipeline = &Pipeline::compute::<TearConstants>(
            gpu,
            "script",
            shaders::LAB_UNDEFINED,
            &[&[Binding::STORAGE_IMAGE]],
            &[],
        )?;
        let interception = Interception::dry(gpu, swapchain.images.len() as u32);
        let mut frame = Frame { vk: interception.calls(), ..Frame::new(gpu, "frame")? };

        let (mut frames, mut samples_held) = (Vec::new(), 0);
        for (traces, needed, _) in FRAMES {
            let constants = TraceConstants { samples_held, sample_count: 1, ..Default::default() };
            let completes_image = traces == Traces::ToTheEnd;
            let dispatch =
                (traces != Traces::Nothing).then_some(Dispatch { constants, groups: [1, 1], completes_image });
            let trace = Trace { pipeline, scene: vk::DescriptorSet::null(), dispatches: dispatch.as_slice(), paths: 0 };
            let constants = ResolveConstants::default();
            let resolve = Resolve { pipeline, constants, instead_of_mean: None, display: &display, needed };
            interception.start_recording();
            // SAFETY: no call of a dry run reaches the device.
            unsafe { frame.draw(&mut means, &trace, &resolve, &swapchain, &mut |_, _| Ok(())) }?;
            frames.push(interception.stop_recording());
            samples_held += u32::from(completes_image);
        }
        Ok(Self { frames })
    }

    /// A site's values under these edits. `None` if they drop it.
    pub fn values(&self, site: Site, edits: &[Edit]) -> Option<Dependency> {
        let mut calls = self.frames[0].iter().filter(|event| steps::number(&event.step) == Some(site.step));
        let right = calls.find_map(|event| editable_part(&event.call))?;
        match site.step {
            steps::SUBMIT => Some(Dependency { dst_stage: edit_wait_stage(edits, right.dst_stage), ..right }),
            step => edit_barrier(edits, step, &[right], &Transition::of_mean(vk::Image::null(), "")).into_iter().next(),
        }
    }

    /// The frames as edited, in the order in which they take effect.
    pub fn commands(&self, edits: &[Edit]) -> Vec<Placed> {
        let (mut placed, mut frame_of_fence) = (Vec::new(), HashMap::new());
        for (frame, (events, (.., situation))) in self.frames.iter().zip(FRAMES).enumerate() {
            let (mut target, mut means) = (String::new(), [""; 2]);
            let wait = events.iter().find_map(|event| match &event.call {
                Call::Submit { wait, .. } => wait.as_ref().map(|wait| edit_wait_stage(edits, wait.stage)),
                _ => None,
            });
            for event in events {
                let Some(step) = steps::number(&event.step) else { continue };
                let mut add = |command| placed.push(Placed { frame, step, situation, command });
                match &event.call {
                    Call::WaitForFence(fence) => {
                        frame_of_fence.get(fence).into_iter().for_each(|&frame| add(Command::Finished { frame }));
                    }
                    Call::Acquire { image, .. } => {
                        target = format!("swapchain image {image}");
                        add(Command::Acquire { image: target.clone(), waiting: wait.unwrap_or_default() });
                    }
                    Call::BindSets(sets) => means = means_of_set(&sets[0]),
                    Call::Dispatch { samples, .. } => {
                        let by_shader = |image, access| uses(image, Stage::COMPUTE_SHADER, access, Layout::GENERAL);
                        if !matches!(samples, Some([_, 0])) {
                            add(by_shader(means[0], Access::SHADER_STORAGE_READ));
                        }
                        let written = if step == steps::TRACE { means[1] } else { "display" };
                        add(by_shader(written, Access::SHADER_STORAGE_WRITE));
                    }
                    Call::Barrier(right) => {
                        let written_mean = Transition::of_mean(vk::Image::null(), means[1]);
                        add(Command::Barrier(edit_barrier(edits, step, right, &written_mean)));
                    }
                    Call::Blit { from, to, layouts } => {
                        add(uses(from, Stage::BLIT, Access::TRANSFER_READ, layouts[0]));
                        add(uses(to, Stage::BLIT, Access::TRANSFER_WRITE, layouts[1]));
                    }
                    Call::Render { layout, .. } => {
                        let blends = Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE;
                        add(uses(&target, Stage::COLOR_ATTACHMENT_OUTPUT, blends, *layout));
                    }
                    Call::Submit { signal, fence, .. } => {
                        frame_of_fence.insert(fence.clone(), frame);
                        signal.iter().for_each(|signal| add(Command::Signal(signal.stage)));
                    }
                    Call::Present { .. } => add(Command::Present { image: target.clone() }),
                    Call::WaitIdle | Call::Begin(_) | Call::BindPipeline(_) | Call::Swap | Call::ResetFence(_) => {}
                }
            }
        }
        placed
    }
}

fn uses(image: &str, stage: Stage, access: Access, layout: Layout) -> Command {
    Command::Use { image: image.to_owned(), stage, access, layout }
}
