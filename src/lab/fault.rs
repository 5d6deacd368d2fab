//! What the lab can do to the frame's calls.

use super::barrier_edit::Edit;

#[derive(Clone, Default)]
pub struct Fault {
    pub edits: Vec<Edit>,
    pub mistake: Mistake,
}

/// What no edit of a barrier can express.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mistake {
    #[default]
    None,
    /// The barrier of this step keeps only its first entry.
    DropSecondEntry(u32),
    SemaphoreForEachFrame,
    SkipFenceWait,
    /// Each frame starts by waiting for the whole device.
    WaitIdle,
    /// Swaps after the first frame, and never again.
    NoSwap,
    /// Every trace writes the image that the first one wrote.
    WriteOneImage,
    /// The sample counters run on through a restart.
    NoRestart,
    /// The reprojection reads the image that it writes.
    ReprojectInPlace,
}

impl Fault {
    pub fn of_edits(edits: &[Edit]) -> Self {
        Self { edits: edits.to_vec(), mistake: Mistake::None }
    }
}

impl Mistake {
    pub fn stops_the_swap(self) -> bool {
        matches!(self, Self::NoSwap | Self::WriteOneImage)
    }
}
