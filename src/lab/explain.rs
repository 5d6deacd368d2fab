//! `meanlight explain`: two frames in a row, from the calls that they really made.

use super::events::{Call, Change, Event};
use super::fault::Fault;
use super::lessons::Lesson;
use super::rig::{Rig, Venue};
use super::timeline;
use crate::files::whole_file;
use crate::gpu::NoDisplay;
use crate::shaders;
use anyhow::Result;
use std::path::Path;

/// The text for stdout. The SVG, if one is wanted, is written here.
pub fn explain(venue: Venue, lesson: Option<&Lesson>, svg: Option<&Path>) -> Result<String> {
    let fault = lesson.map_or(Fault::None, |lesson| lesson.fault.clone());
    let record = |window| Rig::open(venue, window, None, |rig| record(rig, &fault));
    let (events, mut text) = match record(true) {
        Err(error) if error.is::<NoDisplay>() => {
            (record(false)?, "There is no display, so these are two headless frames and their output.\n".to_owned())
        }
        other => (other?, "Two frames in a window.\n".to_owned()),
    };

    let mut caption = String::new();
    if let Some(lesson) = lesson {
        caption = format!("{}: {}", lesson.name, lesson.change);
        text +=
            &format!("Broken, {caption}\nLines marked - are the right ones, and those marked + take their place.\n");
        text += lesson.patch().unwrap_or_default();
        if events.iter().all(|event| event.change == Change::None) {
            text += if lesson.patch().is_some() {
                "The calls are the same: the fault is in a shader.\n"
            } else {
                "The fault does not touch these calls.\n"
            };
        }
    }
    for (number, submit) in (1..).zip(submits(&events)) {
        let traces = submit.iter().any(|event| event.step == "trace");
        text += &if traces { format!("\nFrame {number}\n") } else { "\nOutput\n".into() };
        for (index, event) in submit.iter().enumerate() {
            let mark = match event.change {
                Change::None => ' ',
                Change::Removed => '-',
                Change::Added => '+',
            };
            let mut step = if index > 0 && submit[index - 1].step == event.step { "" } else { &event.step };
            for line in event.call.to_string().lines() {
                text += &format!("{mark} {:24}{line}\n", std::mem::take(&mut step));
            }
        }
    }
    if let Some(path) = svg {
        whole_file::write(path, timeline::svg(&submits(&events), &caption).as_bytes())?;
    }
    Ok(text)
}

fn record(rig: &mut Rig, fault: &Fault) -> Result<Vec<Event>> {
    // SAFETY: no fault reaches the device; it is only rehearsed.
    unsafe { rig.reset(Fault::None, shaders::FRAME) }?;
    rig.interception.rehearse(fault.clone());
    // The very first frame reads nothing, so it would be a poor example.
    rig.frames(2)?;
    rig.record(|rig| {
        if matches!(fault, Fault::NoRestart) {
            rig.renderer.restart();
        }
        rig.frames(2)?;
        if rig.has_window() { Ok(()) } else { rig.renderer.read_srgb().map(drop) }
    })
}

/// Each frame starts with its wait. One that then got no image is left out.
fn submits(events: &[Event]) -> Vec<&[Event]> {
    let frames = events.chunk_by(|_, next| !matches!(next.call, Call::WaitForFence(_)));
    frames.filter(|frame| frame.len() > 1).collect()
}
