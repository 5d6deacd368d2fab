//! The work of one submit: frames cut into sweeps over the picture, and slow sweeps into tiles.
//!
//! Tiles depend on measured time, and so do a model's sweeps. Neither changes a pixel, so a render repeats bit for bit.

use super::progress::{Progress, Sweep};
use crate::frame_parts::Dispatch;
use crate::scene::packed::code;
use crate::shaders::{GROUP, TraceConstants, groups_covering};

/// Keeps a submit of tiny dispatches short, and the validation layer's work bounded.
const MOST_DISPATCHES: usize = 128;

/// How far a batch may take a mean.
#[derive(Clone, Copy)]
pub struct Quota {
    pub frames: u32,
    /// A frame is cut short rather than go past this many samples.
    pub samples: u32,
    /// No frame starts once there are this many samples.
    pub no_frame_from: u32,
    pub samples_a_frame: u32,
    /// Whether a frame was sized for one submit, and so is not cut up for being a little over the budget.
    pub stays_whole: bool,
}

impl Quota {
    /// No further than the end of the next frame, or of the one under way.
    pub fn one_frame(self, progress: Progress) -> Self {
        Self { frames: self.frames.min(progress.frames + 1), ..self }
    }

    pub fn allows_more(&self, progress: Progress) -> bool {
        self.samples_to_end_of_frame(progress).is_some()
    }

    /// How many whole frames may follow, up to `samples` together.
    fn whole_frames_within(&self, samples: u32, progress: Progress) -> u32 {
        let may_start = self.no_frame_from.saturating_sub(progress.samples).div_ceil(self.samples_a_frame);
        let fitting = samples.min(self.samples.saturating_sub(progress.samples)) / self.samples_a_frame;
        fitting.min(may_start).min(self.frames - progress.frames)
    }

    /// The samples that the frame under way still lacks, or those of the next frame if one may start.
    fn samples_to_end_of_frame(&self, progress: Progress) -> Option<u32> {
        if progress.frames >= self.frames {
            None
        } else if !progress.between_frames() {
            Some(progress.missing_from_frame)
        } else if progress.samples < self.samples.min(self.no_frame_from) {
            Some(self.samples_a_frame.min(self.samples - progress.samples))
        } else {
            None
        }
    }
}

/// How a tracer likes its samples dispatched.
#[derive(Clone, Copy)]
pub struct Split {
    pub most_samples_a_sweep: u32,
    /// A sweep of several whole frames may have this many. 0 if each frame must end a sweep.
    pub most_samples_of_several_frames: u32,
    pub shares_pixels: bool,
    /// The batch ends when the mean has this many samples, even within a frame.
    pub end: u32,
}

impl Split {
    /// As `shaders/model/trace.comp` counts them.
    fn invocations_a_pixel(&self, samples: u32) -> u32 {
        if self.shares_pixels { samples.div_ceil(code::SAMPLES_A_SHARER).next_power_of_two() } else { 1 }
    }
}

pub struct Batch {
    /// If set, there are no dispatches, because the guide must first have had this many rounds.
    pub rounds_to_learn: Option<u32>,
    pub dispatches: Vec<Dispatch>,
    pub paths: u64,
    /// The progress once it is submitted.
    pub progress: Progress,
}

impl Batch {
    pub fn empty(progress: Progress) -> Self {
        Self { rounds_to_learn: None, dispatches: Vec::new(), paths: 0, progress }
    }

    /// Adds dispatches until the quota is met, or about `budget` paths are spent. `common` has the
    /// picture's size and the index of the mean's first sample.
    pub fn fill(&mut self, quota: &Quota, common: TraceConstants, split: Split, mut budget: u64) {
        if quota.stays_whole {
            let groups: u32 = groups_covering(common.size).iter().product();
            budget = budget.max(u64::from(groups * GROUP[0] * GROUP[1]) * u64::from(quota.samples_a_frame));
        }
        while self.dispatches.len() < MOST_DISPATCHES && self.progress.samples < split.end {
            // A sweep of several frames is begun anew if the quota no longer allows them all.
            if self.progress.sweep.is_some_and(|sweep| {
                sweep.further_frames > 0 && self.progress.frames + sweep.further_frames >= quota.frames
            }) {
                self.progress = self.progress.without_tiles();
            }
            let Some(missing) = quota.samples_to_end_of_frame(self.progress) else { return };
            let sweep = self.progress.sweep.unwrap_or_else(|| self.next_sweep(quota, split, missing));
            let Some(tile) = self.next_tile(groups_covering(common.size), sweep, budget) else { return };
            self.progress.missing_from_frame = missing;
            self.add(tile, sweep, split, common);
        }
    }

    fn next_sweep(&self, quota: &Quota, split: Split, missing_from_frame: u32) -> Sweep {
        let room = if self.progress.between_frames() { split.most_samples_of_several_frames } else { 0 };
        let most = split.most_samples_a_sweep.min(split.end - self.progress.samples);
        match quota.whole_frames_within(room.min(most), self.progress) {
            0 => Sweep { samples: missing_from_frame.min(most), further_frames: 0, groups_done: 0 },
            frames => Sweep { samples: frames * quota.samples_a_frame, further_frames: frames - 1, groups_done: 0 },
        }
    }

    /// The columns and rows of workgroups to trace next, or `None` to leave them to the next batch. A
    /// tile is either whole rows or part of one row.
    fn next_tile(&self, [columns, rows]: [u32; 2], sweep: Sweep, budget: u64) -> Option<[u32; 2]> {
        let group_paths = u64::from(GROUP[0] * GROUP[1] * sweep.samples);
        let groups_left = columns * rows - sweep.groups_done;
        let affordable = (budget.saturating_sub(self.paths) / group_paths).min(groups_left.into()) as u32;
        let column = sweep.groups_done % columns;

        // What the next batch could take in one piece is not worth cutting up.
        let cuts_needlessly = |groups: u32| affordable < groups && u64::from(groups) * group_paths <= budget;
        let better_left = affordable == 0
            || (sweep.groups_done == 0 && cuts_needlessly(columns * rows))
            || (column == 0 && cuts_needlessly(columns));
        if better_left && !self.dispatches.is_empty() {
            None
        } else if column == 0 && affordable >= columns {
            Some([columns, affordable / columns])
        } else {
            // However small the budget, a batch has at least one workgroup.
            Some([affordable.clamp(1, columns - column), 1])
        }
    }

    fn add(&mut self, groups: [u32; 2], sweep: Sweep, split: Split, common: TraceConstants) {
        let ([width, height], [columns, rows]) = (common.size, groups_covering(common.size));
        let [left, top] = [sweep.groups_done % columns * GROUP[0], sweep.groups_done / columns * GROUP[1]];
        let constants = TraceConstants {
            first_sample: common.first_sample + self.progress.samples,
            sample_count: sweep.samples,
            samples_held: self.progress.samples,
            tile_origin: [left, top],
            ..common
        };
        let groups_done = sweep.groups_done + groups[0] * groups[1];
        let completes_image = groups_done == columns * rows;
        let dispatched = [groups[0] * split.invocations_a_pixel(sweep.samples), groups[1]];
        self.dispatches.push(Dispatch { constants, groups: dispatched, completes_image });

        let pixels = (groups[0] * GROUP[0]).min(width - left) * (groups[1] * GROUP[1]).min(height - top);
        self.paths += u64::from(pixels) * u64::from(sweep.samples);
        if completes_image {
            self.progress.complete_sweep(sweep);
        } else {
            self.progress.sweep = Some(Sweep { groups_done, ..sweep });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_pixel_gets_every_sample_once(
            width in 1u32..70, height in 1u32..40, frames in 1u32..9, samples_a_frame in 1u32..8,
            most_samples_a_sweep in 1u32..12, most_samples_of_several_frames in 0u32..12,
            budgets in prop::collection::vec(1u64..9000, 1..6),
        ) {
            let quota = Quota { frames, samples: u32::MAX, no_frame_from: u32::MAX, samples_a_frame, stays_whole: false };
            let common = TraceConstants { size: [width, height], ..Default::default() };
            let (mut progress, mut held, mut paths) = (Progress::default(), vec![0; (width * height) as usize], 0);
            for &budget in budgets.iter().cycle() {
                let mut batch = Batch::empty(progress);
                let split = Split { most_samples_a_sweep, most_samples_of_several_frames, shares_pixels: false, end: u32::MAX };
                batch.fill(&quota, common, split, budget);
                if batch.dispatches.is_empty() {
                    break;
                }
                for Dispatch { constants, groups, completes_image } in batch.dispatches {
                    let [left, top] = constants.tile_origin;
                    for y in top..height.min(top + groups[1] * GROUP[1]) {
                        for x in left..width.min(left + groups[0] * GROUP[0]) {
                            prop_assert_eq!(held[(y * width + x) as usize], constants.first_sample);
                            held[(y * width + x) as usize] += constants.sample_count;
                        }
                    }
                    prop_assert_eq!(completes_image, held.iter().all(|&samples| samples == held[0]));
                }
                (progress, paths) = (batch.progress, paths + batch.paths);
            }
            prop_assert_eq!(progress, Progress::at(frames * samples_a_frame, samples_a_frame));
            prop_assert_eq!(paths, u64::from(width * height * frames * samples_a_frame));
        }
    }
}
