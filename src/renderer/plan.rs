//! Cuts a run into frames, frames into passes over the picture, and slow passes into tiles.
//!
//! Only the tiles depend on measured time, and they change no pixel. So a run repeats bit for bit.

use crate::frame::Dispatch;
use crate::shaders::{GROUP, TraceConstants, groups_covering};

/// Keeps a submit of tiny dispatches short, and the validation layer's work bounded.
const MOST_DISPATCHES: usize = 128;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// Whole frames traced.
    pub frames: u32,
    /// Samples a pixel in the mean.
    pub samples: u32,
    /// Samples a pixel that the latest frame has added, so far.
    pub frame_samples: u32,
    /// Samples still missing from the frame under way.
    frame_rest: u32,
    /// Whether `frame_samples` speaks of the frame under way, or still of the one before.
    frame_open: bool,
    /// The pass under way: its samples, and the workgroups done.
    pass: Option<(u32, u32)>,
}

/// When to stop, and how to get there.
#[derive(Clone, Copy)]
pub struct Goal {
    pub frames: u32,
    /// No frame goes past this many samples.
    pub samples: u32,
    /// No frame starts at or after this many samples.
    pub pause_at: u32,
    pub samples_a_frame: u32,
    pub samples_a_pass: u32,
}

/// The work of one submit.
#[derive(Default)]
pub struct Plan {
    pub dispatches: Vec<Dispatch>,
    pub paths: u64,
    /// The progress once it is submitted.
    pub progress: Progress,
}

impl Progress {
    /// The state of a run with `samples_a_frame` that has reached `samples`.
    pub fn at(samples: u32, samples_a_frame: u32) -> Self {
        let (frames, begun) = (samples / samples_a_frame, samples % samples_a_frame);
        let (frame_samples, frame_rest) =
            if begun == 0 { (samples_a_frame.min(samples), 0) } else { (begun, samples_a_frame - begun) };
        Self { frames, samples, frame_samples, frame_rest, frame_open: begun > 0, pass: None }
    }

    /// A count of samples a frame with which whole frames reach the same samples. How samples were
    /// really split matters only for rounding, and for the last frame's own view.
    pub fn even_spp(&self) -> u32 {
        Some(self.frame_samples).filter(|&spp| spp > 0 && self.samples.is_multiple_of(spp)).unwrap_or(1)
    }

    pub fn between_frames(&self) -> bool {
        self.frame_rest == 0
    }

    /// The samples in the mean once the frame under way is complete.
    pub fn samples_committed(&self) -> u32 {
        self.samples + self.frame_rest
    }

    /// The samples of the pass that is being tiled, or 1 if there is none.
    pub fn samples_in_pass(&self) -> u32 {
        self.pass.map_or(1, |(count, _)| count)
    }

    /// The next `budget` paths or so towards the goal. `base` has the size and the run's first sample.
    pub fn plan(mut self, goal: &Goal, base: TraceConstants, budget: u64) -> Plan {
        let ([width, height], [columns, rows]) = (base.size, groups_covering(base.size));
        let mut plan = Plan::default();
        while self.frames < goal.frames && plan.dispatches.len() < MOST_DISPATCHES {
            if self.between_frames() && self.samples >= goal.samples.min(goal.pause_at) {
                break;
            }
            let rest = if self.between_frames() {
                goal.samples_a_frame.min(goal.samples - self.samples)
            } else {
                self.frame_rest
            };
            let (count, done) = self.pass.unwrap_or((rest.min(goal.samples_a_pass), 0));

            let group_paths = u64::from(GROUP[0] * GROUP[1] * count);
            let affordable =
                (budget.saturating_sub(plan.paths) / group_paths).min(u64::from(columns * rows - done)) as u32;
            // A pass that the next submit can take whole is not worth cutting up.
            let cut_needlessly =
                done == 0 && affordable < columns * rows && budget >= group_paths * u64::from(columns * rows);
            if !plan.dispatches.is_empty() && (affordable == 0 || cut_needlessly) {
                break;
            }
            let [column, row] = [done % columns, done / columns];
            let groups = if column == 0 && affordable >= columns {
                [columns, affordable / columns]
            } else if column == 0 && !plan.dispatches.is_empty() && budget >= group_paths * u64::from(columns) {
                break;
            } else {
                [affordable.clamp(1, columns - column), 1]
            };

            let [x, y] = [column * GROUP[0], row * GROUP[1]];
            let pixels = (groups[0] * GROUP[0]).min(width - x) * (groups[1] * GROUP[1]).min(height - y);
            let done = done + groups[0] * groups[1];
            let constants = TraceConstants {
                first_sample: base.first_sample + self.samples,
                sample_count: count,
                samples_held: self.samples,
                tile_origin: [x, y],
                ..base
            };
            plan.dispatches.push(Dispatch { constants, groups, completes_image: done == columns * rows });
            plan.paths += u64::from(pixels) * u64::from(count);

            (self.frame_rest, self.pass) = (rest, Some((count, done)));
            if done == columns * rows {
                self.complete_pass(count);
            }
        }
        plan.progress = self;
        plan
    }

    fn complete_pass(&mut self, count: u32) {
        self.frame_samples = if self.frame_open { self.frame_samples + count } else { count };
        self.samples += count;
        self.frame_rest -= count;
        self.frames += u32::from(self.frame_rest == 0);
        self.frame_open = self.frame_rest > 0;
        self.pass = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_pixel_gets_every_sample_once(
            width in 1u32..70, height in 1u32..40, frames in 1u32..4, samples_a_frame in 1u32..8,
            samples_a_pass in 1u32..5, budgets in prop::collection::vec(1u64..9000, 1..6),
        ) {
            let goal = Goal { frames, samples: u32::MAX, pause_at: u32::MAX, samples_a_frame, samples_a_pass };
            let base = TraceConstants { size: [width, height], ..Default::default() };
            let (mut progress, mut held, mut paths) = (Progress::default(), vec![0; (width * height) as usize], 0);
            for &budget in budgets.iter().cycle() {
                let plan = progress.plan(&goal, base, budget);
                if plan.dispatches.is_empty() {
                    break;
                }
                for Dispatch { constants, groups, completes_image } in plan.dispatches {
                    let [left, top] = constants.tile_origin;
                    for y in top..height.min(top + groups[1] * GROUP[1]) {
                        for x in left..width.min(left + groups[0] * GROUP[0]) {
                            prop_assert_eq!(held[(y * width + x) as usize], constants.first_sample);
                            held[(y * width + x) as usize] += constants.sample_count;
                        }
                    }
                    prop_assert_eq!(completes_image, held.iter().all(|&samples| samples == held[0]));
                }
                (progress, paths) = (plan.progress, paths + plan.paths);
            }
            prop_assert_eq!(progress, Progress::at(frames * samples_a_frame, samples_a_frame));
            prop_assert_eq!(paths, u64::from(width * height * frames * samples_a_frame));
        }
    }
}
