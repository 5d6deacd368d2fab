//! Two ordinary frames of the script, boiled down to what the panel's live diagram draws.

use super::barrier_edit::{Edit, Site};
use super::hazards::{Command, Situation, Touch};
use super::scopes::WRITES;
use super::script::Script;
use super::steps;
use super::verdict::{Grade, Judgement};
use std::ops::RangeInclusive;

/// The first two read less than later ones do, or follow a frame that did.
const FRAMES: RangeInclusive<usize> = 2..=3;
pub const LANES: [&str; 4] = ["mean A", "mean B", "display", "swapchain"];

pub struct Diagram {
    /// In the order in which they run.
    pub columns: Vec<Column>,
    /// Each from a column to a later one, along a lane.
    pub hazards: Vec<Arrow>,
}

pub struct Column {
    pub step: u32,
    pub kind: ColumnKind,
    frame: usize,
}

pub enum ColumnKind {
    /// With each lane that it touches, and whether it writes there.
    Work { name: &'static str, touches: Vec<(usize, bool)> },
    /// With its one lane, if it names an image.
    Barrier { site: Site, lane: Option<usize>, is_dropped: bool },
}

pub struct Arrow {
    pub lane: usize,
    pub from: usize,
    pub to: usize,
}

fn lane_of(image: &str) -> usize {
    LANES.iter().position(|lane| image.starts_with(lane)).expect("the script has no other images")
}

impl Diagram {
    pub fn of(script: &Script, edits: &[Edit], judgement: &Judgement) -> Self {
        let mut columns: Vec<Column> = Vec::new();
        for placed in script.commands(edits).into_iter().filter(|placed| FRAMES.contains(&placed.frame)) {
            let (step, frame) = (placed.step, placed.frame);
            let touch = match (placed.command, Site::at_step(step)) {
                (Command::Use { image, access, .. }, _) => (lane_of(&image), access.intersects(WRITES)),
                (Command::Acquire { image, .. } | Command::Present { image }, _) => (lane_of(&image), false),
                (Command::Barrier(entries), Some(site)) => {
                    let lane = entries.first().and_then(|entry| entry.image.as_ref()).map(|one| lane_of(&one.image));
                    let kind = ColumnKind::Barrier { site, lane, is_dropped: entries.is_empty() };
                    columns.push(Column { step, kind, frame });
                    continue;
                }
                _ => continue,
            };
            match columns.last_mut().filter(|last| last.step == step) {
                Some(Column { kind: ColumnKind::Work { touches, .. }, .. }) => touches.push(touch),
                _ => columns.push(Column {
                    step,
                    kind: ColumnKind::Work { name: steps::label(step), touches: vec![touch] },
                    frame,
                }),
            }
        }

        // The verdict's hazard, where it comes again in the second frame.
        let column_of =
            |touch: Touch| columns.iter().position(|one| (one.frame, one.step) == (touch.frame, touch.step));
        let arrow = |grade: &Grade| {
            let Grade::Hazard(first) = grade else { return None };
            let ordinary = judgement.findings.hazards.iter().filter(|hazard| hazard.situation == Situation::Ordinary);
            let mut again =
                ordinary.filter(|one| (one.earlier.step, one.later.step) == (first.earlier.step, first.later.step));
            again.find_map(|one| {
                Some(Arrow { lane: lane_of(&one.image), from: column_of(one.earlier)?, to: column_of(one.later)? })
            })
        };
        let hazards = judgement.verdicts.iter().filter_map(|verdict| arrow(&verdict.grade)).collect();
        Self { columns, hazards }
    }
}
