//! `meanlight lab --audit`: finds every barrier in a recorded frame, and drops each in turn.

use super::barrier_edit::{Edit, Field, Site};
use super::events::Call;
use super::fault::{Fault, Mistake};
use super::isolate::{self, Errand};
use super::report::Report;
use super::rig::{Rig, Venue};
use super::steps;
use crate::gpu::NoDisplay;
use crate::gpu::{Instance, ValidationLog};
use crate::shaders::FRAME;
use anyhow::{Result, ensure};

/// Silence from the layer proves nothing, so what draws none needs a reason from the specification.
const EXPLAINED_SILENCE: [(&str, &str); 2] = [
    (
        "without barrier before present, only its source",
        "the panel's writes, its store operation included, happen in COLOR_ATTACHMENT_OUTPUT, and a change of \
         layout must come after them. Layer 1.3.239 does not see it; 1.4.341 does",
    ),
    (
        "without barrier after resolve, only its second entry",
        "by the specification, the next frame's barrier after the trace orders the resolve's read too. Without the \
         entry, layer 1.3.239 reports a false hazard whenever the swapchain's images take turns, as under Wayland",
    ),
];

pub fn audit(venue: Venue) -> Result<Report> {
    if Instance::validation_layer_version()?.is_none() {
        return Ok(Report::cannot_show(crate::gpu::NO_LAYER));
    }
    if !venue.is_isolated {
        return Errand::invalid(vec!["--audit".into()]).run();
    }
    match Rig::open(venue, true, Some(ValidationLog::collecting()), drop_each) {
        Err(error) if error.is::<NoDisplay>() => Ok(Report::cannot_show("it needs a window, and there is no display")),
        other => other,
    }
}

fn drop_each(rig: &mut Rig) -> Result<Report> {
    isolate::check_expendable(rig.renderer.gpu())?;
    let run = |rig: &mut Rig, fault| {
        // SAFETY: checked above to be on a software device, in a child process.
        unsafe { rig.reset(fault, FRAME) }?;
        rig.messages();
        rig.frames(4)?;
        anyhow::Ok(rig.messages())
    };
    ensure!(run(rig, Fault::default())?.is_empty(), "the frame draws objections with every barrier in place");

    let mut report = Report { text: String::new(), exit_code: 0 };
    for event in rig.record(|rig| rig.frames(1))? {
        let Call::Barrier(entries) = event.call else { continue };
        let (step, Some(site)) = (&event.step, steps::number(&event.step).and_then(Site::at_step)) else { continue };
        let mut trials = vec![(format!("without {step}"), Fault::of_edits(&[Edit { site, setting: None }]))];
        // Dropping a change of layout draws an objection whatever the masks are, so they are tried alone too.
        if entries[0].image.is_some() {
            let no_source = [Field::SrcStage, Field::SrcAccess].map(|field| Edit { site, setting: Some((field, 0)) });
            trials.push((format!("without {step}, only its source"), Fault::of_edits(&no_source)));
        }
        if entries.len() > 1 {
            let fault = Fault { edits: Vec::new(), mistake: Mistake::DropSecondEntry(site.step) };
            trials.push((format!("without {step}, only its second entry"), fault));
        }
        for (name, fault) in trials {
            let reason = EXPLAINED_SILENCE.iter().find(|(known, _)| *known == name).map(|(_, reason)| reason);
            let result = match (run(rig, fault)?.first(), reason) {
                (Some(message), _) => format!("objection, {}", message.id),
                (None, Some(reason)) => format!("silence, explained: {reason}"),
                (None, None) => {
                    report.exit_code = 1;
                    "SILENCE, with no known reason".into()
                }
            };
            report.text += &format!("{name}: {result}\n");
        }
    }
    Ok(report)
}
