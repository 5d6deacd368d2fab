//! Says in a sentence what the edits of each barrier have done.

use super::barrier_edit::{Edit, Field, SITES, Site};
use super::hazards::{Findings, Hazard, Invalid, Lack, Situation, Touch, Wait, analyse};
use super::scopes::{WRITES, first_scope, named_accesses, second_scope};
use super::script::Script;
use super::steps;
use crate::gpu::Message;
use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Grade {
    Right,
    /// With what it holds back for nothing.
    Wider(String),
    Hazard(Hazard),
    Invalid(Invalid),
}

/// For the edits of one barrier, beside all the others.
pub struct Verdict {
    pub edits: Vec<Edit>,
    pub grade: Grade,
}

#[derive(Default)]
pub struct Judgement {
    pub verdicts: Vec<Verdict>,
    pub findings: Findings,
}

impl Judgement {
    pub fn of(script: &Script, edits: &[Edit]) -> Self {
        let findings = analyse(&script.commands(edits));
        let judge = |site: Site| {
            let (own, others): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.site == site);
            if own.is_empty() {
                return None;
            }
            let [alone, without, unedited] = [&own[..], &others, &[]].map(|edits| analyse(&script.commands(edits)));
            let grade = if let Some(invalid) = caused(&findings.invalid, &alone.invalid, &without.invalid) {
                Grade::Invalid(invalid.clone())
            } else if let Some(hazard) = caused(&findings.hazards, &alone.hazards, &without.hazards) {
                Grade::Hazard(hazard.clone())
            } else if without.hazards.len() > findings.hazards.len() {
                // Another edit needs this one.
                Grade::Right
            } else {
                let is_new = |wait: &&Wait| !without.waits.contains(wait) && !unedited.waits.contains(wait);
                let needless = findings.waits.iter().find(is_new).map(describe_wait);
                needless.or_else(|| wider_field(script, site, &own)).map_or(Grade::Right, Grade::Wider)
            };
            Some(Verdict { edits: own, grade })
        };
        Self { verdicts: SITES.into_iter().filter_map(judge).collect(), findings }
    }

    pub fn is_invalid(&self) -> bool {
        !self.findings.invalid.is_empty()
    }

    /// The layer's message that says most nearly what the first verdict against the edits says.
    pub fn fitting_message<'a>(&self, messages: &'a [Message]) -> Option<&'a Message> {
        let fit = |message: &&Message| match self.findings.hazards.first() {
            Some(hazard) if !self.is_invalid() => [
                message.id.ends_with(hazard.layers_name()),
                // The trace's counter has the same hazards as its image, but teaches less.
                !message.text.contains("rejected"),
                message.text.contains(&format!("[{}]", hazard.image)),
            ],
            _ => [!message.id.starts_with("SYNC-HAZARD"); 3],
        };
        messages.iter().rev().max_by_key(fit)
    }
}

/// The first finding that goes with a barrier's edits, or that they bring about by themselves too.
fn caused<'a, T: PartialEq>(all: &'a [T], alone: &[T], without: &[T]) -> Option<&'a T> {
    all.iter().find(|finding| !without.contains(finding) || alone.contains(finding))
}

fn wider_field(script: &Script, site: Site, edits: &[Edit]) -> Option<String> {
    let (right, edited) = (script.values(site, &[])?, script.values(site, edits)?);
    site.fields().iter().find_map(|&field| {
        let [right, edited] = [&right, &edited].map(|entry| field.of(entry));
        let accesses: fn(u64) -> u64 = |mask| named_accesses(Access::from_raw(mask)).as_raw();
        let (verb, scope): (_, fn(u64) -> u64) = match field {
            Field::SrcStage => ("waits for", |mask| first_scope(Stage::from_raw(mask)).as_raw()),
            Field::DstStage => ("holds back", |mask| second_scope(Stage::from_raw(mask)).as_raw()),
            Field::SrcAccess => ("flushes", accesses),
            Field::DstAccess => ("makes the write visible to", accesses),
            Field::OldLayout | Field::NewLayout => return None,
        };
        let (surplus, lack) = (scope(edited) & !scope(right), scope(right) & !scope(edited));
        let (edited, right) = (field.spell(edited), field.spell(right));
        (surplus != 0 && lack == 0).then(|| match field {
            Field::SrcAccess if surplus & WRITES.as_raw() == 0 => {
                format!("it names a read as a source, where {right} is enough, as a read leaves nothing to flush")
            }
            _ => format!("it {verb} {edited}, where {right} is enough"),
        })
    })
}

fn describe_wait(wait: &Wait) -> String {
    let (later, earlier) = (wait.later.name(), wait.earlier.name_seen_from(wait.later));
    format!("{}it holds back {later} until {earlier} is done, for nothing", wait.situation.preface())
}

impl Situation {
    fn preface(self) -> &'static str {
        match self {
            Self::Ordinary => "",
            Self::Paused => "when a frame skips the resolve, as in a paused window, ",
            Self::NewLook => "when a frame skips the trace, as for a new exposure in a paused window, ",
            Self::Tiled => "when the picture is traced in tiles, ",
        }
    }
}

impl Touch {
    fn noun(self) -> String {
        match self.step {
            steps::TRACE | steps::RESOLVE | steps::BLIT | steps::PANEL | steps::PRESENT => {
                format!("{} (step {})", steps::label(self.step), self.step)
            }
            steps::ACQUIRE => format!("screen (step {})", self.step),
            step => format!("change of layout (step {step})"),
        }
    }

    fn name(self) -> String {
        format!("the {}", self.noun())
    }

    fn name_seen_from(self, later: Self) -> String {
        if self.frame < later.frame { format!("the last frame's {}", self.noun()) } else { self.name() }
    }
}

impl Hazard {
    fn layers_name(&self) -> &'static str {
        match (self.later.writes, self.earlier.writes) {
            _ if self.later.step == steps::PRESENT => "PRESENT-AFTER-WRITE",
            (false, _) => "READ-AFTER-WRITE",
            (true, false) => "WRITE-AFTER-READ",
            (true, true) => "WRITE-AFTER-WRITE",
        }
    }
}

fn image_name(image: &str) -> &str {
    match image {
        "display" => "the display image",
        mean if mean.starts_with("mean") => mean,
        _ => "the swapchain image",
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Right => out.write_str("Right: each access still waits for those that it must."),
            Self::Wider(needless) => write!(out, "Right, but wider than needed: {needless}."),
            Self::Hazard(Hazard { image, earlier, later, lack, situation }) => {
                let (first, second) = (earlier.name_seen_from(*later), later.name());
                let (touch, touching) =
                    (if later.writes { "write" } else { "read" }, if earlier.writes { "writing" } else { "reading" });
                let race = match lack {
                    Lack::Order if later.step == steps::PRESENT => {
                        format!(
                            "{second} may read it while {first} is still writing it, as that does not chain to the stage at which the submit signals `drawn`"
                        )
                    }
                    Lack::Order => format!("{second} may {touch} it while {first} is still {touching} it"),
                    Lack::Availability => {
                        format!("{second} waits for {first}, but no source access flushes that write")
                    }
                    Lack::Visibility => {
                        format!("{second} waits for {first}, but no destination access makes that write visible to it")
                    }
                    Lack::Contents => {
                        format!("{first} comes from UNDEFINED, and may throw away the pixels that {second} needs")
                    }
                };
                write!(out, "Hazard on {}: {}{race}.", image_name(image), situation.preface())
            }
            Self::Invalid(Invalid::Mask { step, names }) => write!(out, "Invalid: step {step} names {names}."),
            Self::Invalid(Invalid::Layout { step, image, claimed, real }) => {
                let (image, label) = (image_name(image), steps::label(*step));
                write!(
                    out,
                    "Invalid: the {label} (step {step}) takes {image} to be in {claimed:?}, but finds it in {real:?}."
                )
            }
        }
    }
}

impl Verdict {
    pub fn subject(&self) -> String {
        self.edits.iter().map(Edit::to_string).collect::<Vec<_>>().join(", ")
    }
}

/// One line for each edited barrier.
impl fmt::Display for Judgement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.verdicts.iter().try_for_each(|verdict| writeln!(out, "{}: {}", verdict.subject(), verdict.grade))
    }
}
