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
const EXPLAINED_SILENCE: [(&str, Option<usize>, &str); 3] = [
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
        let entries = (0..dependencies.len()).filter(|_| dependencies.len() > 1).map(Some);
        for entry in [None].into_iter().chain(entries) {
            let messages = run(stage, Fault::DropFound(event.step.clone(), entry))?;
            let reason = EXPLAINED_SILENCE.iter().find(|known| (known.0, known.1) == (event.step.as_str(), entry));
            let result = match (messages.first(), reason) {
                (Some(message), _) => format!("objection, {}", message.id),
                (None, Some((.., reason))) => format!("silence, explained: {reason}"),
                (None, None) => {
                    verdict.code = 1;
                    "SILENCE, with no known reason".into()
                }
            };
            let part = entry.map(|entry| format!(", only \"{}\"", dependencies[entry].object)).unwrap_or_default();
            verdict.text += &format!("without {}{part}: {result}\n", event.step);
        }
    }
    Ok(verdict)
}
