//! What the validation layer says to edited barriers.
//!
//! It is asked in a child process. Invalid calls need one, and the process that asks may have no layer
//! loaded, or no second window to give.

use super::barrier_edit::Edit;
use super::fault::Fault;
use super::isolate::{self, Errand};
use super::report::{Report, quote};
use super::rig::{Rig, Venue};
use super::script::Script;
use super::verdict::Judgement;
use crate::gpu::{Gpu, Instance, NO_LAYER, ValidationLog};

use crate::shaders::FRAME;
use anyhow::Result;

/// The child's exit code if the layer has objected.
pub const OBJECTION: u8 = 3;

/// What the child is to do for the edits that have been judged.
pub fn errand(judgement: &Judgement, gpu: &Gpu, may_open_window: bool) -> Errand {
    let edits = || judgement.verdicts.iter().flat_map(|verdict| &verdict.edits);
    Errand {
        arguments: edits().map(|edit| format!("--barrier={edit}").into()).collect(),
        trusted_device: (!judgement.is_invalid()).then(|| gpu.adapter.name.clone()),
        hides_display: !may_open_window,
    }
}

/// Whatever goes wrong is only said: the verdict stands without the layer.
pub fn ask(errand: &Errand) -> Report {
    let answer = Instance::validation_layer_version().and_then(|layer| layer.map(|_| errand.run()).transpose());
    match answer {
        Ok(Some(report)) => report,
        Ok(None) => Report { text: format!("There is no message from the layer, as {NO_LAYER}.\n"), exit_code: 0 },
        Err(error) => Report { text: format!("There is no message from the layer: {error:#}\n"), exit_code: 0 },
    }
}

/// The verdicts, with the layer's message under them.
pub fn verdicts_and_message(script: &Script, edits: &[Edit], gpu: &Gpu, may_open_window: bool) -> Report {
    let judgement = Judgement::of(script, edits);
    let opinion = ask(&errand(&judgement, gpu, may_open_window));
    Report { text: format!("{judgement}{}", opinion.text), ..opinion }
}

/// The child's side.
pub fn give(edits: &[Edit], venue: Venue, may_open_window: bool) -> Result<Report> {
    let [major, minor, patch] = Instance::validation_layer_version()?.unwrap_or_default();
    let play = |rig: &mut Rig| {
        let judgement = Judgement::of(&rig.script, edits);
        if judgement.is_invalid() {
            isolate::check_expendable(rig.renderer.gpu())?;
        }
        // SAFETY: invalid calls have been checked above to run on a software device, in a child process.
        unsafe { rig.reset(Fault::of_edits(edits), FRAME) }?;
        rig.frames_of_every_kind()?;
        let messages = rig.messages();
        let is_partial = !rig.has_window() && edits.iter().any(|edit| edit.site.meets_swapchain());
        let caveat = if is_partial { " (on frames that blit to an ordinary image, and not to a window)" } else { "" };
        let said = judgement.fitting_message(&messages).map_or("no message".into(), quote);
        let mut text = format!("Layer {major}.{minor}.{patch}{caveat}: {said}\n");
        match (judgement.is_invalid() || !judgement.findings.hazards.is_empty(), messages.is_empty()) {
            (true, true) => text += "The layer does not see every fault: docs/workbench.md has the known cases.\n",
            (false, false) => text += "That is most likely one of the false reports that docs/validation.md lists.\n",
            _ => {}
        }
        Ok(Report { text, exit_code: if messages.is_empty() { 0 } else { OBJECTION } })
    };
    let log = Some(ValidationLog::collecting());
    if may_open_window { Rig::open_either_way(venue, log, play) } else { Rig::open(venue, false, log, play) }
}
