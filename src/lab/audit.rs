//! `meanlight lab --audit`: finds every barrier in a recorded frame, and drops each in turn.

use super::events::Call;
use super::intercept::Fault;
use super::stage::Stage;
use super::{Verdict, isolate};
use crate::cli::LabArgs;
use crate::gpu::{Instance, ValidationLog};
use crate::shaders::FRAME;
use crate::viewer::NoDisplay;
use anyhow::{Result, ensure};

/// Silence from the layer proves nothing, so what draws none needs a reason from the specification.
/// Each is for one entry of a barrier or, with `None`, for its source.
const EXPLAINED_SILENCE: [(&str, Option<usize>, &str); 4] = [
    (
        "barrier before present",
        None,
        "the panel's writes, its store operation included, happen in COLOR_ATTACHMENT_OUTPUT, and a change of \
         layout must come after them. Layer 1.3.239 does not see it; 1.4.341 does",
    ),
    (
        "barrier after resolve",
        Some(1),
        "by the specification, the next frame's barrier after the trace orders this read too. Without the entry, \
         layer 1.3.239 reports a false hazard whenever the swapchain's images take turns, as under Wayland",
    ),
    (
        "barrier after trace",
        Some(1),
        "write after read needs only an execution dependency. The specification scopes those by stage and not by \
         image, so the call's other entries give it too. Layer 1.3.239 asks for the entry all the same",
    ),
    (
        "barrier after trace",
        Some(2),
        "the host reads this buffer, which the layer cannot see. By the specification, a fence covers only \
         the device's accesses, and a write reaches the host through a barrier with HOST_READ",
    ),
];

pub fn audit(arguments: &LabArgs) -> Result<Verdict> {
    if Instance::validation_layer_version()?.is_none() {
        return Ok(Verdict::cannot_show(crate::gpu::NO_LAYER));
    }
    if !arguments.isolated {
        return isolate::in_child(&["--audit".into()]);
    }
    match Stage::open(true, arguments.device.as_deref(), Some(ValidationLog::collecting()), drop_each) {
        Err(error) if error.is::<NoDisplay>() => Ok(Verdict::cannot_show("it needs a window, and there is no display")),
        other => other,
    }
}

fn drop_each(stage: &mut Stage) -> Result<Verdict> {
    isolate::check_expendable(stage.renderer.gpu())?;
    let run = |stage: &mut Stage, fault| {
        // SAFETY: checked above to be on a software device, in a child process.
        unsafe { stage.reset(fault, FRAME) }?;
        stage.messages();
        stage.frames(4)?;
        anyhow::Ok(stage.messages())
    };
    ensure!(run(stage, Fault::None)?.is_empty(), "the frame draws objections with every barrier in place");

    let mut verdict = Verdict { text: String::new(), code: 0 };
    for event in stage.record(|stage| stage.frames(1))? {
        let Call::Barrier(dependencies) = event.call else { continue };
        let step: &'static str = event.step.leak();
        let reason =
            |entry| EXPLAINED_SILENCE.iter().find(|known| (known.0, known.1) == (step, entry)).map(|known| known.2);
        let mut trials = vec![(format!("without {step}"), Fault::DropBarrier(step), None)];
        // Dropping a change of layout draws an objection whatever the masks are, so they are tried alone too.
        if dependencies.iter().any(|one| one.layouts.is_some_and(|[old, new]| old != new)) {
            trials.push((
                format!("without {step}, only its source"),
                Fault::AlterBarrier(step, Fault::wait_for_nothing),
                reason(None),
            ));
        }
        for (entry, dependency) in dependencies.iter().enumerate().filter(|_| dependencies.len() > 1) {
            trials.push((
                format!("without {step}, only \"{}\"", dependency.object),
                Fault::DropEntry(step, entry),
                reason(Some(entry)),
            ));
        }
        for (name, fault, reason) in trials {
            let result = match (run(stage, fault)?.first(), reason) {
                (Some(message), _) => format!("objection, {}", message.id),
                (None, Some(reason)) => format!("silence, explained: {reason}"),
                (None, None) => {
                    verdict.code = 1;
                    "SILENCE, with no known reason".into()
                }
            };
            verdict.text += &format!("{name}: {result}\n");
        }
    }
    Ok(verdict)
}
