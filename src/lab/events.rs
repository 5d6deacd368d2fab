//! The frame's calls as the lab records them, with objects called by their names.

use ash::vk;
use std::fmt;

/// One image or buffer in a barrier.
#[derive(Clone, PartialEq)]
pub struct Dependency {
    pub object: String,
    pub stages: [vk::PipelineStageFlags2; 2],
    pub accesses: [vk::AccessFlags2; 2],
    /// Buffers have none.
    pub layouts: Option<[vk::ImageLayout; 2]>,
}

/// A semaphore, and the stage at which a submit waits for it or signals it.
pub type Gate = (String, vk::PipelineStageFlags2);

#[derive(Clone, PartialEq)]
pub enum Call {
    WaitForFence(String),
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
    Barrier(Vec<Dependency>),
    Swap,
    Blit {
        from: String,
        to: String,
    },
    Render(String),
    ResetFence(String),
    Submit {
        waits: Vec<Gate>,
        signals: Vec<Gate>,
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

/// Flags without the spaces, and `NONE` rather than nothing.
pub fn flags(value: impl fmt::Debug) -> String {
    Some(format!("{value:?}").replace(" | ", "|")).filter(|text| !text.is_empty()).unwrap_or("NONE".into())
}

impl fmt::Display for Dependency {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([src_stage, dst_stage], [src_access, dst_access]) = (self.stages.map(flags), self.accesses.map(flags));
        write!(
            out,
            "{}\n  stages    {src_stage} -> {dst_stage}\n  accesses  {src_access} -> {dst_access}",
            self.object
        )?;
        self.layouts.map_or(Ok(()), |[old, new]| write!(out, "\n  layouts   {old:?} -> {new:?}"))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WaitForFence(fence) => write!(out, "wait for \"{fence}\""),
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
            Self::Barrier(dependencies) => {
                out.write_str("pipeline barrier")?;
                dependencies.iter().try_for_each(|one| write!(out, "\n  {}", one.to_string().replace('\n', "\n  ")))
            }
            Self::Swap => out.write_str("swap the two images' roles (no GPU command)"),
            Self::Blit { from, to } => write!(out, "blit \"{from}\" to \"{to}\""),
            Self::Render(view) => write!(out, "draw on \"{view}\""),
            Self::ResetFence(fence) => write!(out, "reset \"{fence}\""),
            Self::Submit { waits, signals, fence } => {
                write!(out, "submit, to signal \"{fence}\"")?;
                waits.iter().try_for_each(|(name, stage)| {
                    write!(out, "\n  wait for semaphore \"{name}\" at {}", flags(stage))
                })?;
                signals
                    .iter()
                    .try_for_each(|(name, stage)| write!(out, "\n  signal semaphore \"{name}\" at {}", flags(stage)))
            }
            Self::Present { image, semaphore } => {
                write!(out, "present swapchain image {image}, after semaphore \"{semaphore}\"")
            }
        }
    }
}
