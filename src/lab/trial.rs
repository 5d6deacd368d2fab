//! `meanlight lab NAME`: runs the real frame twice, with the lesson's fix and without, and weighs the evidence.

use super::barrier_edit::as_flags;
use super::fault::Fault;
use super::isolate::{self, Errand};
use super::lessons::{Lesson, Proof};
use super::report::{Report, quote};
use super::rig::{self, Rig, Venue};
use super::verdict::{Grade, Judgement};
use super::worst_case::Harm;
use super::{cost, side_by_side};
use crate::gpu::{Instance, Message, NoDisplay, ValidationLog};
use crate::render::Pixels;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;

/// One of the two runs.
struct Take {
    judgement: Judgement,
    messages: Vec<Message>,
    measured: f64,
    picture: Pixels<u8>,
    /// What its last frames blitted, if it had no window.
    shown: Vec<Pixels<u8>>,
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
                return Errand::invalid([lesson.name.into()].into_iter().chain(picture).collect()).run();
            }
            Some(_) => {}
        }
    }

    let (window, log) = (lesson.needs().is_some_and(|needs| needs.window), layer.map(|_| ValidationLog::collecting()));
    let takes = match Rig::open(Venue { size: None, ..venue }, window, log, |rig| play(lesson, rig, picture)) {
        Err(error) if error.is::<NoDisplay>() => {
            return Ok(Report::cannot_show("it needs a window, and there is no display"));
        }
        other => other?,
    };
    let cost = matches!(lesson.proof, Proof::Cost).then(|| cost::measure(venue)).transpose()?;
    Ok(weigh(lesson, &takes, layer.is_some(), cost, picture.is_some()))
}

fn play(lesson: &Lesson, rig: &mut Rig, picture: Option<&Path>) -> Result<[Take; 2]> {
    let (settings, reference) = match lesson.proof {
        Proof::Layer { .. } | Proof::Cost => (rig.renderer.settings().clone(), Vec::new()),
        Proof::Measured { measurement, frames, .. } => {
            let settings = rig::settings(measurement.size(rig.renderer.gpu()), frames);
            let reference = measurement.reference(&mut rig.renderer, &settings)?;
            (settings, reference)
        }
    };
    let mut take = |fault: Fault, shaders| {
        let (judgement, mistake) = (Judgement::of(&rig.script, &fault.edits), fault.mistake);
        if lesson.needs_isolation() || judgement.is_invalid() {
            isolate::check_expendable(rig.renderer.gpu())?;
        }
        rig.renderer.apply(&settings)?;
        // SAFETY: invalid calls have been checked above to run on a software device, in a child process.
        unsafe { rig.reset(fault, shaders) }?;
        if let Proof::Measured { measurement, .. } = lesson.proof {
            let (measured, picture) = measurement.measure(&mut rig.renderer, &settings, &reference, mistake)?;
            return Ok(Take { judgement, messages: rig.messages(), measured, picture, shown: Vec::new() });
        }
        rig.frames_of_every_kind()?;
        let (shown, picture) = (rig.pictures_shown()?, rig.renderer.read_srgb()?);
        anyhow::Ok(Take { judgement, messages: rig.messages(), measured: 0.0, picture, shown })
    };
    let [right_shaders, broken_shaders] = lesson.shaders()?;
    let [right, broken] = [take(lesson.fixed(), right_shaders)?, take(lesson.fault(), broken_shaders)?];
    match picture {
        Some(path) if is_simulated(&broken) => side_by_side::save_worst_case(path, rig, &broken.judgement)?,
        Some(path) => side_by_side::save(path, [&right.picture, &broken.picture])?,
        None => {}
    }
    Ok([right, broken])
}

/// Whether the lesson is one on a missing dependency, whose picture shows the worst case.
fn is_simulated(broken: &Take) -> bool {
    !broken.judgement.is_invalid() && !Harm::of(&broken.judgement.findings).is_none()
}

fn weigh(
    lesson: &Lesson,
    [right, broken]: &[Take; 2],
    validated: bool,
    cost: Option<String>,
    has_picture: bool,
) -> Report {
    let layers_word = |take: &Take| match take.messages.first() {
        Some(message) => quote(message),
        None if validated => "no validation messages".into(),
        None => "not validated, as the layer is not installed".into(),
    };
    let is_wider = |take: &Take| take.judgement.verdicts.iter().any(|verdict| matches!(verdict.grade, Grade::Wider(_)));
    let (right_text, broken_text, right_holds, fault_showed) = match lesson.proof {
        Proof::Layer { ids, .. } => {
            let is_expected = |message: &&Message| ids.iter().any(|id| message.id.contains(id));
            let expected: Vec<_> = broken.messages.iter().filter(is_expected).cloned().collect();
            let objection = broken.judgement.fitting_message(&expected);
            let broken_text = objection.map_or("the layer did not object as expected".into(), quote);
            (layers_word(right), broken_text, true, objection.is_some())
        }
        Proof::Measured { measurement, frames, limit } => {
            let [right_text, broken_text] = [right, broken].map(|take| {
                format!("{:.3}% {}, after {frames} frames", 100.0 * take.measured, measurement.description())
            });
            let right_text = format!("{right_text}; {}", layers_word(right));
            (right_text, broken_text, right.measured < limit, broken.measured > limit)
        }
        Proof::Cost => {
            let is_alike = broken.messages.is_empty() && right.shown == broken.shown;
            let broken_text =
                format!("{}, and {} picture", layers_word(broken), if is_alike { "the same" } else { "another" });
            (layers_word(right), broken_text, true, is_alike && is_wider(broken))
        }
    };
    let fix_is_exact = right.judgement.verdicts.iter().all(|verdict| verdict.grade == Grade::Right);
    let right_holds = right_holds && right.messages.is_empty() && fix_is_exact;
    // Only a race that could have reached the pictures compared earns that remark.
    let got_away = is_simulated(broken) && !broken.shown.is_empty() && right.shown == broken.shown;
    let conclusion = match (right_holds, fault_showed) {
        (false, _) => "FAILED: the right run was not clean.",
        (true, false) => "FAILED: the fault did not show.",
        (true, true) if got_away => {
            "The fault showed, though not in this driver's own picture: it got away with it this time. Another may not."
        }
        (true, true) if cost.is_some() => {
            "The fault showed: right, but wider than needed. The times say what that costs here."
        }
        (true, true) => "The fault showed.",
    };

    let verdicts: Vec<_> = broken
        .judgement
        .verdicts
        .iter()
        .map(|verdict| format!("{}: {}", verdict.edits[0].site.name, verdict.grade))
        .collect();
    let caption = format!("The second picture: {}", Harm::of(&broken.judgement.findings).caption());
    let rows = [
        ("Rule", lesson.rule.to_owned()),
        ("Changed", format!("{}\n{}{}", lesson.change, lesson.patch().unwrap_or_default(), as_flags(&lesson.edits()))),
        ("Read", lesson.place().unwrap_or_default()),
        ("Verdict", verdicts.join("\n")),
        ("Right", right_text),
        ("Broken", broken_text),
        ("Cost", cost.unwrap_or_default()),
        ("Picture", if has_picture && is_simulated(broken) { caption } else { String::new() }),
        ("Fix", format!("{}\n{}", lesson.fix, as_flags(&lesson.fix_edits()))),
    ];
    let line = |(label, text): (&str, String)| {
        format!("{:9}{}\n", format!("{label}:"), text.trim().replace('\n', "\n         "))
    };
    let rows: String = rows.into_iter().filter(|(_, text)| !text.is_empty()).map(line).collect();
    Report {
        text: format!("{}: {}\n\n{rows}\n{conclusion}\n", lesson.name, lesson.summary),
        exit_code: u8::from(!(right_holds && fault_showed)),
    }
}
