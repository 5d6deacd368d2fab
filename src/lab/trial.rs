//! `meanlight lab NAME`: runs the real frame twice, right and then broken, and weighs the evidence.

use super::intercept::Fault;
use super::lessons::{Lesson, Proof};
use super::stage::{self, Stage};
use super::{Verdict, isolate};
use crate::cli::LabArgs;
use crate::gpu::{Instance, Message, ValidationLog};
use crate::renderer::Pixels;
use crate::viewer::NoDisplay;
use crate::{output, shaders};
use anyhow::Result;
use std::ffi::OsString;

const PICTURE_WIDTH: u32 = 480;
const GUTTER: u32 = 8;

/// One of the two runs.
struct Take {
    messages: Vec<Message>,
    measured: f64,
    picture: Pixels<u8>,
}

pub fn teach(lesson: &Lesson, arguments: &LabArgs) -> Result<Verdict> {
    let layer = Instance::validation_layer_version()?;
    if let Some(needs) = lesson.needs() {
        let dotted = |[major, minor, patch]: [u32; 3]| format!("{major}.{minor}.{patch}");
        match layer {
            None => return Ok(Verdict::cannot_show(crate::gpu::NO_LAYER)),
            Some(version) if version < needs.layer => {
                let (has, wants) = (dotted(version), dotted(needs.layer));
                return Ok(Verdict::cannot_show(format!(
                    "validation layer {has} does not see this fault; {wants} and later do"
                )));
            }
            Some(_) if needs.isolation && !arguments.isolated => {
                let picture =
                    arguments.output.iter().map(|path| OsString::from_iter(["--output=".as_ref(), path.as_os_str()]));
                return isolate::in_child(&[lesson.name.into()].into_iter().chain(picture).collect::<Vec<_>>());
            }
            Some(_) => {}
        }
    }

    let (window, log) = (lesson.needs().is_some_and(|needs| needs.window), layer.map(|_| ValidationLog::collecting()));
    let takes = match Stage::open(window, arguments.device.as_deref(), log, |stage| play(lesson, stage)) {
        Err(error) if error.is::<NoDisplay>() => {
            return Ok(Verdict::cannot_show("it needs a window, and there is no display"));
        }
        other => other?,
    };
    if let Some(path) = &arguments.output {
        output::write(path, &output::png(&side_by_side(&takes))?)?;
    }
    Ok(judge(lesson, &takes, layer.is_some()))
}

fn play(lesson: &Lesson, stage: &mut Stage) -> Result<[Take; 2]> {
    if lesson.needs_isolation() {
        isolate::check_expendable(stage.renderer.gpu())?;
    }
    let (settings, reference) = match lesson.proof {
        Proof::Layer { .. } => (stage::settings(stage::SIZE, 256), Vec::new()),
        Proof::Measured { quantity, frames, .. } => {
            let settings = stage::settings(quantity.size(), frames);
            let reference = quantity.reference(&mut stage.renderer, &settings)?;
            (settings, reference)
        }
    };
    let mut take = |fault, shaders| {
        stage.renderer.apply(&settings)?;
        // SAFETY: invalid calls have been checked above to run on a software device, in a child process.
        unsafe { stage.reset(fault, shaders) }?;
        let (measured, picture) = match lesson.proof {
            Proof::Layer { .. } => (0.0, stage.frames(6).and_then(|()| stage.renderer.read_srgb())?),
            Proof::Measured { quantity, .. } => quantity.measure(&mut stage.renderer, &settings, &reference)?,
        };
        anyhow::Ok(Take { messages: stage.messages(), measured, picture })
    };
    let [right, broken] = lesson.shaders();
    let takes = [take(Fault::None, right)?, take(lesson.fault.clone(), broken)?];
    // SAFETY: no fault.
    unsafe { stage.reset(Fault::None, shaders::FRAME) }?;
    Ok(takes)
}

fn judge(lesson: &Lesson, [right, broken]: &[Take; 2], validated: bool) -> Verdict {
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
        Proof::Measured { quantity, frames, limit } => {
            let [right_text, broken_text] = [right, broken]
                .map(|take| format!("{:.3}% {}, after {frames} frames", 100.0 * take.measured, quantity.description()));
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
    Verdict {
        text: format!("{}: {}\n\n{}\n{conclusion}\n", lesson.name, lesson.summary, rows.concat()),
        code: u8::from(!(right_holds && fault_showed)),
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
