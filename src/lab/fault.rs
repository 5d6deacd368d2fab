//! What the lab can do to the frame's calls.

use super::events::Dependency;
use ash::vk;

/// Barriers are found by the label of their step.
#[derive(Clone, Default)]
pub enum Fault {
    #[default]
    None,
    DropBarrier(&'static str),
    /// Keeps only a barrier's first entry.
    DropSecondEntry(&'static str),
    /// Changes a barrier's first entry.
    AlterBarrier(&'static str, fn(&mut Dependency)),
    WaitForImageAt(vk::PipelineStageFlags2),
    SemaphoreForEachFrame,
    SkipFenceWait,
    /// Swaps after the first frame, and never again.
    NoSwap,
    /// Every trace writes the image that the first one wrote.
    WriteOneImage,
    /// The sample counters run on through a restart.
    NoRestart,
}

impl Fault {
    /// Keeps a barrier's change of layout, and takes away its source.
    pub fn wait_for_nothing(barrier: &mut Dependency) {
        barrier.src_stage = vk::PipelineStageFlags2::NONE;
        barrier.src_access = vk::AccessFlags2::NONE;
    }

    pub fn stops_the_swap(&self) -> bool {
        matches!(self, Self::NoSwap | Self::WriteOneImage)
    }
}
