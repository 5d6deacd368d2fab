//! `meanlight lab NAME`: runs the real frame twice, right and then broken, and weighs the evidence.

use super::fault::Fault;
use super::isolate;
use super::lessons::{Lesson, Proof};
use super::report::Report;
use super::rig::{self, Rig, Venue};
use crate::files::{encode, whole_file};
use crate::gpu::NoDisplay;
use crate::gpu::{Instance, Message, ValidationLog};
use crate::render::Pixels;
use crate::shaders;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;

const PICTURE_WIDTH: u32 = 480;
const GUTTER: u32 = 8;

/// One of the two runs.
struct Take {
    messages: Vec<Message>,
    measured: f64,
    picture: Pixels<u8>,
}

pub fn teach(lesson: &Lesson, venue: Venue, picture: Option<&Path>) -> Result<Report> {
    if let Err(reason) = lesson.shaders() {
        return Ok(Report::cannot_show(reason.to_string()));
    }
    let layer = Instance::validation_layer_version()?;
    if let Some(needs) = lesson.needs() {
        let dotted = |[major, minor, patch]: [u32; 3]| format!("{major}.{minor}.{patch}");
        match layer {
            None => return Ok(Report::cannot_show(crate::gpu::NO_LAYER)),
            Some(version) if version < needs.layer => {
                let (has, wants) = (dotted(version), dotted(needs.layer));
                return Ok(Report::cannot_show(format!(
                    "validation layer {has} does not see this fault; {wants} and later do"
                )));
            }
            Some(_) if needs.isolation && !venue.is_isolated => {
                let picture = picture.iter().map(|path| OsString::from_iter(["--output=".as_ref(), path.as_os_str()]));
                return isolate::in_child(&[lesson.name.into()].into_iter().chain(picture).collect::<Vec<_>>());
            }
            Some(_) => {}
        }
    }

    let (window, log) = (lesson.needs().is_some_and(|needs| needs.window), layer.map(|_| ValidationLog::collecting()));
    let takes = match Rig::open(venue, window, log, |rig| play(lesson, rig)) {
        Err(error) if error.is::<NoDisplay>() => {
            return Ok(Report::cannot_show("it needs a window, and there is no display"));
        }
        other => other?,
    };
    if let Some(path) = picture {
        whole_file::write(path, &encode::png(&side_by_side(&takes))?)?;
    }
    Ok(judge(lesson, &takes, layer.is_some()))
}

fn play(lesson: &Lesson, rig: &mut Rig) -> Result<[Take; 2]> {
    if lesson.needs_isolation() {
        isolate::check_expendable(rig.renderer.gpu())?;
    }
    let (settings, reference) = match lesson.proof {
        Proof::Layer { .. } => (rig::settings(rig::SIZE, 256), Vec::new()),
        Proof::Measured { measurement, frames, .. } => {
            let settings = rig::settings(measurement.size(), frames);
            let reference = measurement.reference(&mut rig.renderer, &settings)?;
            (settings, reference)
        }
    };
    let mut take = |fault, shaders| {
        rig.renderer.apply(&settings)?;
        // SAFETY: invalid calls have been checked above to run on a software device, in a child process.
        unsafe { rig.reset(fault, shaders) }?;
        let (measured, picture) = match lesson.proof {
            Proof::Layer { .. } => (0.0, rig.frames(6).and_then(|()| rig.renderer.read_srgb())?),
            Proof::Measured { measurement, .. } => measurement.measure(&mut rig.renderer, &settings, &reference)?,
        };
        anyhow::Ok(Take { messages: rig.messages(), measured, picture })
    };
    let [right, broken] = lesson.shaders()?;
    let takes = [take(Fault::None, right)?, take(lesson.fault.clone(), broken)?];
    // SAFETY: no fault.
    unsafe { rig.reset(Fault::None, shaders::FRAME) }?;
    Ok(takes)
}

fn judge(lesson: &Lesson, [right, broken]: &[Take; 2], validated: bool) -> Report {
    let quote = |message: &Message| format!("[{}] {}", message.id, message.text.trim());
    let (mut right_text, broken_text, right_holds, fault_showed) = match lesson.proof {
        Proof::Layer { ids, .. } => {
            let objection = broken.messages.iter().find(|message| ids.iter().any(|id| message.id.contains(id)));
            (
                String::new(),
                objection.map_or("the layer did not object as expected".into(), quote),
                true,
                objection.is_some(),
            )
        }
        Proof::Measured { measurement, frames, limit } => {
            let [right_text, broken_text] = [right, broken].map(|take| {
                format!("{:.3}% {}, after {frames} frames", 100.0 * take.measured, measurement.description())
            });
            (right_text + "; ", broken_text, right.measured < limit, broken.measured > limit)
        }
    };
    right_text += &match right.messages.first() {
        Some(message) => quote(message),
        None if validated => "no validation messages".into(),
        None => "not validated, as the layer is not installed".into(),
    };
    let right_holds = right_holds && right.messages.is_empty();
    let conclusion = match (right_holds, fault_showed) {
        (false, _) => "FAILED: the right run was not clean.",
        (true, false) => "FAILED: the fault did not show.",
        (true, true) if lesson.needs().is_some() && right.picture == broken.picture => {
            "The fault showed, though not in the picture: this driver got away with it. Another may not."
        }
        (true, true) => "The fault showed.",
    };
    let change = format!("{}\n{}", lesson.change, lesson.patch().unwrap_or_default());
    let place = lesson.place().unwrap_or_default();
    let rows = [
        ("Rule", lesson.rule),
        ("Changed", &change),
        ("Read", &place),
        ("Right", &right_text),
        ("Broken", &broken_text),
        ("Fix", lesson.fix),
    ];
    let rows =
        rows.map(|(label, text)| format!("{:9}{}\n", format!("{label}:"), text.trim().replace('\n', "\n         ")));
    Report {
        text: format!("{}: {}\n\n{}\n{conclusion}\n", lesson.name, lesson.summary, rows.concat()),
        exit_code: u8::from(!(right_holds && fault_showed)),
    }
}

/// The right picture on the left and the broken one beside it, enlarged so that pixels can be seen.
fn side_by_side(takes: &[Take; 2]) -> Pixels<u8> {
    let [width, height] = takes[0].picture.size;
    let zoom = PICTURE_WIDTH / width;
    let size = [2 * PICTURE_WIDTH + GUTTER, height * zoom];
    let pixel = |index: u32| {
        let (x, y) = (index % size[0], index / size[0]);
        let (take, x) = (&takes[(x / (PICTURE_WIDTH + GUTTER)) as usize], x % (PICTURE_WIDTH + GUTTER));
        if x < PICTURE_WIDTH { take.picture.values[(y / zoom * width + x / zoom) as usize] } else { [255; 4] }
    };
    Pixels { size, values: (0..size[0] * size[1]).map(pixel).collect() }
}
