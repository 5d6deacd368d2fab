//! How far a mean has come.
//!
//! A *frame* adds the schedule's samples to every pixel. It does so in one or more *sweeps* over the
//! picture, each of which ends in a swap. A slow sweep is traced in tiles, and a quick one may hold several frames.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// Whole frames traced.
    pub frames: u32,
    /// Samples a pixel in the mean.
    pub samples: u32,
    /// Samples a pixel that the latest frame has added, so far.
    pub frame_samples: u32,
    /// Samples that the frame under way has yet to add. Zero between frames.
    pub(super) missing_from_frame: u32,
    /// Whether `frame_samples` speaks of the frame under way, or still of the one before.
    frame_has_samples: bool,
    /// The sweep of which some tiles are traced.
    pub(super) sweep: Option<Sweep>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sweep {
    pub samples: u32,
    /// The frames that follow the one under way, and that it also completes. They all have the same samples.
    pub further_frames: u32,
    /// Workgroups, counted row by row.
    pub groups_done: u32,
}

impl Progress {
    /// The state of a mean that has reached `samples`, with this many in each frame.
    pub fn at(samples: u32, samples_a_frame: u32) -> Self {
        let (frames, begun) = (samples / samples_a_frame, samples % samples_a_frame);
        let between_frames = Self { frames, samples, frame_samples: samples_a_frame.min(samples), ..Self::default() };
        match begun {
            0 => between_frames,
            _ => Self {
                frame_samples: begun,
                missing_from_frame: samples_a_frame - begun,
                frame_has_samples: true,
                ..between_frames
            },
        }
    }

    /// A count of samples a frame with which whole frames reach the same samples. How samples were
    /// really split matters only for rounding, and for the last frame's own view.
    pub(crate) fn even_spp(&self) -> u32 {
        Some(self.frame_samples).filter(|&spp| spp > 0 && self.samples.is_multiple_of(spp)).unwrap_or(1)
    }

    pub(crate) fn between_frames(&self) -> bool {
        self.missing_from_frame == 0
    }

    /// Whether a frame has been completed since `earlier`, and no other begun.
    pub(crate) fn ends_a_frame_since(&self, earlier: Self) -> bool {
        self.frames > earlier.frames && self.between_frames()
    }

    /// What holds for the newest image alone. The tiles of a sweep under way are in the other.
    pub(super) fn without_tiles(self) -> Self {
        Self { sweep: None, ..self }
    }

    pub(super) fn complete_sweep(&mut self, sweep: Sweep) {
        let samples = sweep.samples / (1 + sweep.further_frames);
        self.frames += sweep.further_frames;
        self.frame_samples = if self.frame_has_samples { self.frame_samples + samples } else { samples };
        self.samples += sweep.samples;
        self.missing_from_frame -= samples;
        self.frames += u32::from(self.between_frames());
        self.frame_has_samples = !self.between_frames();
        self.sweep = None;
    }
}
