//! `meanlight lab --mystery`: one field of one barrier is wrong, and the learner has to find out which.

use super::barrier_edit::{Edit, parse_all};
use super::report::Report;
use super::rig::{Rig, Venue};
use super::second_opinion::{self, OBJECTION};
use super::side_by_side;
use super::verdict::{Grade, Judgement};
use super::worst_case::Harm;
use anyhow::Result;
use std::path::Path;

/// Reading on spoils them. Each is valid, and shows without a window.
pub const MYSTERIES: [&str; 6] = [
    "after-resolve.dst_access=NONE",
    "after-trace.src_access=SHADER_STORAGE_READ",
    "before-resolve.src_stage=COMPUTE_SHADER",
    "before-blit.dst_access=TRANSFER_READ",
    "after-trace.dst_stage=FRAGMENT_SHADER",
    "after-resolve.src_stage=VERTEX_SHADER",
];

/// `number` counts from 1. With a `guess`, the exit code says whether it mends the frame.
pub fn mystery(number: usize, guess: &[Edit], venue: Venue, picture: Option<&Path>) -> Result<Report> {
    let hidden = parse_all(MYSTERIES[number - 1]);
    Rig::open(venue, false, None, |rig| {
        let judgement = Judgement::of(&rig.script, &[&hidden, guess].concat());
        let (gpu, how_to_guess) =
            (rig.renderer.gpu(), format!("meanlight lab --mystery {number} --barrier NAME.FIELD=VALUE"));
        let is_solved = !judgement.is_invalid() && judgement.findings.hazards.is_empty();
        let mut text = if is_solved {
            format!("Solved. The hidden edit was {}.\n{judgement}", hidden[0])
        } else if let Some(invalid) = judgement.findings.invalid.first() {
            format!("Not yet. {}\n", Grade::Invalid(invalid.clone()))
        } else {
            let opinion = second_opinion::ask(&second_opinion::errand(&judgement, gpu, false));
            // Without the layer, our own finding has to be the clue.
            let clue = match opinion.exit_code {
                OBJECTION => opinion.text,
                _ => format!("{}\n", Grade::Hazard(judgement.findings.hazards[0].clone())),
            };
            let opening = match guess {
                [] => format!("Mystery {number} of {}: one field of one barrier has been changed.", MYSTERIES.len()),
                _ => "Not yet: there is still a hazard.".into(),
            };
            format!("{opening}\n\n{clue}\nMend it with: {how_to_guess}\n")
        };
        if let Some(path) = picture {
            side_by_side::save_worst_case(path, rig, &judgement)?;
            text += &format!("The second picture: {}\n", Harm::of(&judgement.findings).caption());
        }
        Ok(Report { text, exit_code: u8::from(!guess.is_empty() && !is_solved) })
    })
}
