//! `meanlight explain`: two frames in a row, from the calls that they really made.

use super::barrier_edit::as_flags;
use super::events::{Call, Change, Event};
use super::experiment::Experiment;
use super::fault::Mistake;
use super::rig::{Rig, Venue};
use super::stopwatch::FRAMES_KEPT;
use super::verdict::Judgement;
use super::{second_opinion, timeline};
use crate::files::whole_file;
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::shaders::FRAME;
use anyhow::Result;
use std::path::Path;

/// The text for stdout. The SVG, if one is wanted, is written here. Edits are made only to time them.
pub fn explain(venue: Venue, experiment: &Experiment, is_timed: bool, svg: Option<&Path>) -> Result<String> {
    Rig::open_either_way(venue, None, |rig| {
        let events = record(rig, experiment)?;
        let mut text = match rig.has_window() {
            true => "Two frames in a window.\n".to_owned(),
            false => "There is no display, so these two frames blit to an ordinary image.\n".to_owned(),
        };
        let lesson = experiment.lesson.map(|lesson| format!("{}: {} ", lesson.name, lesson.change)).unwrap_or_default();
        let caption = (lesson + &as_flags(&experiment.edits)).trim().to_owned();
        if !caption.is_empty() {
            text += &format!("Changed: {caption}\n{}", describe_marks(experiment, &events));
        }
        for (number, frame) in (1..).zip(frames(&events)) {
            text += &format!("\nFrame {number}\n{}", list(frame));
        }
        if is_timed {
            text += &time(rig, experiment)?;
        }
        let edits = experiment.fault().edits;
        if !edits.is_empty() {
            text += &format!(
                "\n{}",
                second_opinion::verdicts_and_message(&rig.script, &edits, rig.renderer.gpu(), true).text
            );
        }
        if let Some(path) = svg {
            whole_file::write(path, timeline::svg(&frames(&events), &caption).as_bytes())?;
        }
        Ok(text)
    })
}

fn record(rig: &mut Rig, experiment: &Experiment) -> Result<Vec<Event>> {
    rig.rehearse(experiment.fault())?;
    // The very first frame reads nothing, so it would be a poor example.
    rig.frames(2)?;
    rig.record(|rig| {
        if experiment.fault().mistake == Mistake::NoRestart {
            rig.renderer.restart();
        }
        rig.frames(2)
    })
}

fn describe_marks(experiment: &Experiment, events: &[Event]) -> String {
    let patch = experiment.lesson.and_then(|lesson| lesson.patch());
    let remark = match patch {
        _ if events.iter().any(|event| event.change != Change::None) => "",
        Some(_) => "The calls are the same: the fault is in a shader.\n",
        None => "That changes none of these calls.\n",
    };
    format!(
        "Lines marked - are the right ones, and those marked + take their place.\n{}{remark}",
        patch.unwrap_or_default()
    )
}

fn list(frame: &[Event]) -> String {
    let mut text = String::new();
    for (index, event) in frame.iter().enumerate() {
        let mark = match event.change {
            Change::None => ' ',
            Change::Removed => '-',
            Change::Added => '+',
        };
        let mut step =
            if index > 0 && frame[index - 1].step == event.step { String::new() } else { event.numbered_step() };
        for line in event.call.to_string().lines() {
            text += &format!("{mark} {:28}{line}\n", std::mem::take(&mut step));
        }
    }
    text
}

fn time(rig: &mut Rig, experiment: &Experiment) -> Result<String> {
    let is_invalid = Judgement::of(&rig.script, &experiment.all_edits()).is_invalid()
        || experiment.lesson.is_some_and(|lesson| lesson.needs_isolation());
    if !is_invalid {
        // SAFETY: valid calls.
        unsafe { rig.reset(experiment.fault(), FRAME) }?;
    }
    let calls =
        if experiment.breaks_the_frame() && !is_invalid { "with the calls marked +" } else { "of the real frame" };
    rig.interception.set_timed(true)?;
    rig.frames((FRAMES_KEPT + FRAMES_IN_FLIGHT) as u32)?;
    let ([width, height], device) = (rig.renderer.settings().integral.size, &rig.renderer.gpu().adapter.name);
    let mut text = format!("\nThe time of each step {calls}, at {width}x{height} on {device} ");
    text += &format!("(the median of {FRAMES_KEPT} frames)\n");
    for time in rig.interception.times().unwrap_or_default() {
        let step = format!("{}. {}", time.step, time.label());
        text += &format!("  {step:28}{:8.3} ms on the {}\n", 1e3 * time.seconds, time.processor());
    }
    Ok(text)
}

/// Each frame starts with its wait. One that then got no image is left out.
fn frames(events: &[Event]) -> Vec<&[Event]> {
    let frames = events.chunk_by(|_, next| !matches!(next.call, Call::WaitForFence(_)));
    frames.filter(|frame| frame.iter().any(|event| event.step == "submit")).collect()
}
