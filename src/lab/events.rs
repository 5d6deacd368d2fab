//! The frame's calls as the lab records them, with objects called by their names.

use super::steps;
use crate::gpu::WHOLE_IMAGE;
use ash::vk;
use std::fmt;

/// One entry of a barrier.
#[derive(Clone, Default, PartialEq)]
pub struct Dependency {
    pub src_stage: vk::PipelineStageFlags2,
    pub src_access: vk::AccessFlags2,
    pub dst_stage: vk::PipelineStageFlags2,
    pub dst_access: vk::AccessFlags2,
    /// `None` for a barrier on all memory.
    pub image: Option<Transition>,
}

#[derive(Clone, PartialEq)]
pub struct Transition {
    pub handle: vk::Image,
    pub image: String,
    pub old_layout: vk::ImageLayout,
    pub new_layout: vk::ImageLayout,
}

impl Transition {
    /// One that leaves a mean as it is.
    pub fn of_mean(handle: vk::Image, name: &str) -> Self {
        let general = vk::ImageLayout::GENERAL;
        Self { handle, image: name.to_owned(), old_layout: general, new_layout: general }
    }
}

/// The mean that a descriptor set of this name reads, and the one that it writes.
pub fn means_of_set(name: &str) -> [&'static str; 2] {
    if name.ends_with("B to A") { ["mean B", "mean A"] } else { ["mean A", "mean B"] }
}

impl Dependency {
    pub fn of_memory(entry: &vk::MemoryBarrier2) -> Self {
        Self {
            src_stage: entry.src_stage_mask,
            src_access: entry.src_access_mask,
            dst_stage: entry.dst_stage_mask,
            dst_access: entry.dst_access_mask,
            image: None,
        }
    }

    pub fn of_image(entry: &vk::ImageMemoryBarrier2, name: String) -> Self {
        let vk::ImageMemoryBarrier2 { image: handle, old_layout, new_layout, .. } = *entry;
        Self {
            src_stage: entry.src_stage_mask,
            src_access: entry.src_access_mask,
            dst_stage: entry.dst_stage_mask,
            dst_access: entry.dst_access_mask,
            image: Some(Transition { handle, image: name, old_layout, new_layout }),
        }
    }

    pub fn as_memory(&self) -> Option<vk::MemoryBarrier2<'static>> {
        self.image.is_none().then(|| vk::MemoryBarrier2 {
            src_stage_mask: self.src_stage,
            src_access_mask: self.src_access,
            dst_stage_mask: self.dst_stage,
            dst_access_mask: self.dst_access,
            ..Default::default()
        })
    }

    pub fn as_image(&self) -> Option<vk::ImageMemoryBarrier2<'static>> {
        self.image.as_ref().map(|transition| vk::ImageMemoryBarrier2 {
            image: transition.handle,
            src_stage_mask: self.src_stage,
            src_access_mask: self.src_access,
            dst_stage_mask: self.dst_stage,
            dst_access_mask: self.dst_access,
            old_layout: transition.old_layout,
            new_layout: transition.new_layout,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        })
    }
}

/// A semaphore, and the stage at which a submit waits for it or signals it.
#[derive(Clone, PartialEq)]
pub struct SemaphoreUse {
    pub name: String,
    pub stage: vk::PipelineStageFlags2,
}

#[derive(Clone, PartialEq)]
pub enum Call {
    WaitForFence(String),
    WaitIdle,
    Acquire {
        image: u32,
        semaphore: String,
    },
    Begin(String),
    BindPipeline(String),
    BindSets(Vec<String>),
    /// With the samples it adds and those already held, for a trace.
    Dispatch {
        groups: [u32; 2],
        samples: Option<[u32; 2]>,
    },
    /// The entries for images come first.
    Barrier(Vec<Dependency>),
    Swap,
    Blit {
        from: String,
        to: String,
        layouts: [vk::ImageLayout; 2],
    },
    Render {
        view: String,
        layout: vk::ImageLayout,
    },
    ResetFence(String),
    Submit {
        wait: Option<SemaphoreUse>,
        signal: Option<SemaphoreUse>,
        fence: String,
    },
    Present {
        image: u32,
        semaphore: String,
    },
}

/// What a fault did to a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    None,
    Removed,
    Added,
}

#[derive(Clone)]
pub struct Event {
    /// The label that `frame.rs` gave this step.
    pub step: String,
    pub call: Call,
    pub change: Change,
}

impl Event {
    pub fn numbered_step(&self) -> String {
        steps::number(&self.step).map_or(self.step.clone(), |number| format!("{number}. {}", self.step))
    }
}

/// Flags without the spaces, and `NONE` rather than nothing.
pub fn flags(value: impl fmt::Debug) -> String {
    Some(format!("{value:?}").replace(" | ", "|")).filter(|text| !text.is_empty()).unwrap_or("NONE".into())
}

impl fmt::Display for Dependency {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = self.image.as_ref().map_or("all memory", |transition| &transition.image);
        write!(out, "{object}\n  stages    {} -> {}", flags(self.src_stage), flags(self.dst_stage))?;
        write!(out, "\n  accesses  {} -> {}", flags(self.src_access), flags(self.dst_access))?;
        match &self.image {
            Some(Transition { old_layout, new_layout, .. }) => {
                write!(out, "\n  layouts   {old_layout:?} -> {new_layout:?}")
            }
            None => Ok(()),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitForFence(fence) => write!(out, "wait for \"{fence}\""),
            Self::WaitIdle => out.write_str("wait for the whole device"),
            Self::Acquire { image, semaphore } => {
                write!(out, "acquire swapchain image {image}, to signal semaphore \"{semaphore}\"")
            }
            Self::Begin(commands) => write!(out, "begin \"{commands}\""),
            Self::BindPipeline(pipeline) => write!(out, "bind pipeline \"{pipeline}\""),
            Self::BindSets(sets) => write!(out, "bind \"{}\"", sets.join("\", \"")),
            Self::Dispatch { groups: [x, y], samples: None } => write!(out, "dispatch {x} x {y} groups"),
            Self::Dispatch { groups: [x, y], samples: Some([count, held]) } => {
                write!(out, "dispatch {x} x {y} groups: add {count} to {held} samples")
            }
            Self::Barrier(entries) => {
                let entries: Vec<_> = entries.iter().map(Dependency::to_string).collect();
                write!(out, "pipeline barrier on {}", entries.join("\nand on "))
            }
            Self::Swap => out.write_str("swap the two images' roles (no GPU command)"),
            Self::Blit { from, to, .. } => write!(out, "blit \"{from}\" to \"{to}\""),
            Self::Render { view, .. } => write!(out, "draw on \"{view}\""),
            Self::ResetFence(fence) => write!(out, "reset \"{fence}\""),
            Self::Submit { wait, signal, fence } => {
                write!(out, "submit, to signal \"{fence}\"")?;
                for (verb, semaphore) in [("wait for", wait), ("signal", signal)] {
                    if let Some(SemaphoreUse { name, stage }) = semaphore {
                        write!(out, "\n  {verb} semaphore \"{name}\" at {}", flags(stage))?;
                    }
                }
                Ok(())
            }
            Self::Present { image, semaphore } => {
                write!(out, "present swapchain image {image}, after semaphore \"{semaphore}\"")
            }
        }
    }
}
