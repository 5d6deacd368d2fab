//! `meanlight lab --barrier EDIT`: the verdict, the layer's message, and what this device makes of the edit.

use super::barrier_edit::Edit;
use super::fault::Fault;
use super::report::Report;
use super::rig::{Rig, Venue};
use super::verdict::Judgement;
use super::worst_case::Harm;
use super::{second_opinion, side_by_side};
use crate::shaders::FRAME;
use anyhow::Result;
use std::path::Path;

const FRAMES: u32 = 16;

pub fn examine(edits: &[Edit], venue: Venue, may_open_window: bool, picture: Option<&Path>) -> Result<Report> {
    if venue.is_isolated {
        return second_opinion::give(edits, venue, may_open_window);
    }
    // With no layer, which would slow the CPU down and so keep the frames apart.
    Rig::open(venue, false, None, |rig| {
        let judgement = Judgement::of(&rig.script, edits);
        let mut text =
            second_opinion::verdicts_and_message(&rig.script, edits, rig.renderer.gpu(), may_open_window).text;
        let races_offscreen = judgement.findings.hazards.iter().any(|hazard| !hazard.image.starts_with("swapchain"));
        if races_offscreen && !judgement.is_invalid() {
            text += &race_for_real(rig, edits)?;
        }
        if picture.is_some() && judgement.is_invalid() {
            text += "Invalid calls may do anything at all, so there is no picture of them.\n";
        } else if let Some(path) = picture {
            side_by_side::save_worst_case(path, rig, &judgement)?;
            text += &format!("The second picture: {}\n", Harm::of(&judgement.findings).caption());
        }
        Ok(Report { text, exit_code: 0 })
    })
}

/// The edits must be valid.
fn race_for_real(rig: &mut Rig, edits: &[Edit]) -> Result<String> {
    let mut shown = |edits| {
        // SAFETY: valid calls; at worst they race for pixels.
        unsafe { rig.reset(Fault::of_edits(edits), FRAME) }?;
        rig.frames(FRAMES)?;
        anyhow::Ok(rig.pictures_shown()?.into_iter().flat_map(|picture| picture.values).collect::<Vec<_>>())
    };
    let (right, edited) = (shown(&[])?, shown(edits)?);
    let wrong = right.iter().zip(&edited).filter(|(right, edited)| right != edited).count();
    let harm = match wrong {
        0 => "no pixel came out wrong this time, which proves nothing".into(),
        _ => format!("{:.2}% of the pixels came out wrong", 100.0 * wrong as f64 / right.len() as f64),
    };
    Ok(format!("On {}, in the last 3 of {FRAMES} frames with no window, {harm}.\n", rig.renderer.gpu().adapter.name))
}
