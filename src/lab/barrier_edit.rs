//! `--barrier NAME.FIELD=VALUE`: how an edit is spelt, and what it makes of a call.

use super::events::{Call, Dependency, Transition, flags};
use super::{scopes, steps};
use anyhow::{Context, Result, bail, ensure};
use ash::vk::{AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use std::fmt;
use std::str::FromStr;

/// A barrier of the frame, or the submit's wait for the acquired image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub name: &'static str,
    pub step: u32,
}

pub const SITES: [Site; 7] = [
    Site { name: "after-trace", step: 4 },
    Site { name: "before-resolve", step: 6 },
    Site { name: "after-resolve", step: 8 },
    Site { name: "before-blit", step: 9 },
    Site { name: "before-panel", step: 11 },
    Site { name: "before-present", step: 13 },
    Site { name: "acquire", step: steps::SUBMIT },
];

impl Site {
    pub fn at_step(step: u32) -> Option<Self> {
        SITES.into_iter().find(|site| site.step == step)
    }

    pub fn fields(self) -> &'static [Field] {
        if self.step == steps::SUBMIT { &[Field::DstStage] } else { &FIELDS }
    }

    /// Whether a fault here may be one against the screen, which only a window can show.
    pub fn meets_swapchain(self) -> bool {
        self.step >= steps::BLIT - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    SrcStage,
    SrcAccess,
    DstStage,
    DstAccess,
    OldLayout,
    NewLayout,
}

const FIELDS: [Field; 6] =
    [Field::SrcStage, Field::SrcAccess, Field::DstStage, Field::DstAccess, Field::OldLayout, Field::NewLayout];

const LAYOUTS: [Layout; 16] = [
    Layout::UNDEFINED,
    Layout::GENERAL,
    Layout::TRANSFER_SRC_OPTIMAL,
    Layout::TRANSFER_DST_OPTIMAL,
    Layout::COLOR_ATTACHMENT_OPTIMAL,
    Layout::PRESENT_SRC_KHR,
    Layout::ATTACHMENT_OPTIMAL,
    Layout::SHADER_READ_ONLY_OPTIMAL,
    Layout::READ_ONLY_OPTIMAL,
    Layout::PREINITIALIZED,
    Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    Layout::DEPTH_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_READ_ONLY_OPTIMAL,
    Layout::STENCIL_ATTACHMENT_OPTIMAL,
    Layout::STENCIL_READ_ONLY_OPTIMAL,
];

/// A field's value is Vulkan's own number: the bits of a mask, or a layout.
impl Field {
    pub fn name(self) -> &'static str {
        ["src_stage", "src_access", "dst_stage", "dst_access", "old_layout", "new_layout"][self as usize]
    }

    pub fn is_mask(self) -> bool {
        !matches!(self, Self::OldLayout | Self::NewLayout)
    }

    /// The values that are worth offering, those of the frame first.
    pub fn choices(self) -> Vec<u64> {
        match self {
            Self::SrcStage | Self::DstStage => [0].into_iter().chain(scopes::STAGES.map(Stage::as_raw)).collect(),
            Self::SrcAccess | Self::DstAccess => {
                [0].into_iter().chain(scopes::ACCESSES.map(|(access, _)| access.as_raw())).collect()
            }
            Self::OldLayout | Self::NewLayout => LAYOUTS.map(|layout| layout.as_raw() as u64).into(),
        }
    }

    pub fn spell(self, value: u64) -> String {
        match self {
            Self::SrcStage | Self::DstStage => flags(Stage::from_raw(value)),
            Self::SrcAccess | Self::DstAccess => flags(Access::from_raw(value)),
            Self::OldLayout | Self::NewLayout => flags(Layout::from_raw(value as i32)),
        }
    }

    /// A barrier that names no image is there for the means, which are always `GENERAL`.
    pub fn of(self, entry: &Dependency) -> u64 {
        let [old, new] =
            entry.image.as_ref().map_or([Layout::GENERAL; 2], |image| [image.old_layout, image.new_layout]);
        match self {
            Self::SrcStage => entry.src_stage.as_raw(),
            Self::SrcAccess => entry.src_access.as_raw(),
            Self::DstStage => entry.dst_stage.as_raw(),
            Self::DstAccess => entry.dst_access.as_raw(),
            Self::OldLayout => old.as_raw() as u64,
            Self::NewLayout => new.as_raw() as u64,
        }
    }

    fn set(self, entry: &mut Dependency, value: u64) {
        match (self, &mut entry.image) {
            (Self::SrcStage, _) => entry.src_stage = Stage::from_raw(value),
            (Self::SrcAccess, _) => entry.src_access = Access::from_raw(value),
            (Self::DstStage, _) => entry.dst_stage = Stage::from_raw(value),
            (Self::DstAccess, _) => entry.dst_access = Access::from_raw(value),
            (Self::OldLayout, Some(image)) => image.old_layout = Layout::from_raw(value as i32),
            (Self::NewLayout, Some(image)) => image.new_layout = Layout::from_raw(value as i32),
            (Self::OldLayout | Self::NewLayout, None) => {}
        }
    }

    fn parse_one(self, word: &str) -> Result<u64> {
        let core = |name: &str| {
            let prefixes = ["VK_", "PIPELINE_STAGE_", "ACCESS_", "IMAGE_LAYOUT_", "2_"];
            let name = name.trim().to_uppercase().replace("_BIT", "").replace("_KHR", "");
            prefixes.into_iter().fold(name.as_str(), |name, prefix| name.trim_start_matches(prefix)).to_owned()
        };
        let name = match core(word).as_str() {
            "TRANSFER" => "ALL_TRANSFER".to_owned(),
            other => other.to_owned(),
        };
        // Masks of extensions are understood too, so that they can get a verdict.
        let single_bits = (0..u64::BITS).map(|bit| 1 << bit).filter(|_| self.is_mask());
        self.choices().into_iter().chain(single_bits).find(|&value| core(&self.spell(value)) == name).with_context(
            || {
                let names: Vec<_> = self.choices().into_iter().map(|value| self.spell(value)).collect();
                format!("{} has no value `{word}`. It takes {}", self.name(), names.join(", "))
            },
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit {
    pub site: Site,
    /// `None` drops the barrier. Edits after that build a new one, from empty masks.
    pub setting: Option<(Field, u64)>,
}

impl FromStr for Edit {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (target, value) = text.split_once('=').context("expected NAME.FIELD=VALUE or NAME=none")?;
        let target = target.trim().to_lowercase();
        let (name, field) = target.split_once('.').map_or((&*target, None), |(name, field)| (name, Some(field)));
        let site = SITES.into_iter().find(|site| site.name == name.replace('_', "-")).with_context(|| {
            format!("there is no barrier `{name}`. The names are {}", SITES.map(|site| site.name).join(", "))
        })?;
        let names = site.fields().iter().map(|field| field.name()).collect::<Vec<_>>().join(", ");
        let field = match (field, site.fields()) {
            (None, _) if value.trim().eq_ignore_ascii_case("none") => return Ok(Self { site, setting: None }),
            (None, &[only]) => only,
            (None, _) => bail!("expected {name}=none or {name}.FIELD=VALUE, where the fields are {names}"),
            (Some(wish), fields) => {
                let is_it = |field: &&Field| field.name() == wish.replace('-', "_").trim_end_matches("_mask");
                *fields.iter().find(is_it).with_context(|| format!("{name} has no field `{wish}`, only {names}"))?
            }
        };
        ensure!(field.is_mask() || !value.contains('|'), "an image has one layout at a time");
        let value = value.split('|').try_fold(0, |mask, word| field.parse_one(word).map(|bits| mask | bits))?;
        Ok(Self { site, setting: Some((field, value)) })
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.setting {
            Some((field, value)) => write!(out, "{}.{}={}", self.site.name, field.name(), field.spell(value)),
            None => write!(out, "{}=none", self.site.name),
        }
    }
}

/// For the lab's own edits, which stand in one string with spaces between them.
pub fn parse_all(edits: &str) -> Vec<Edit> {
    edits.split_whitespace().map(|edit| edit.parse().expect("the tests run each of the lab's own edits")).collect()
}

/// The flags that give these edits, ready for a shell.
pub fn as_flags(edits: &[Edit]) -> String {
    let flag = |edit: &Edit| match edit.to_string() {
        text if text.contains('|') => format!("--barrier '{text}'"),
        text => format!("--barrier {text}"),
    };
    edits.iter().map(flag).collect::<Vec<_>>().join(" ")
}

/// The entries of a step's barrier, once edited. Only the first entry is the picture's. `written_mean` is
/// the image that the barrier after a trace names, should it be given a layout.
pub fn edit_barrier(edits: &[Edit], step: u32, right: &[Dependency], written_mean: &Transition) -> Vec<Dependency> {
    let mut entries = right.to_vec();
    for edit in edits.iter().filter(|edit| edit.site.step == step) {
        let Some((field, value)) = edit.setting else {
            entries.clear();
            continue;
        };
        if entries.is_empty() {
            entries.push(right[0].clone());
            FIELDS.into_iter().for_each(|field| field.set(&mut entries[0], 0));
        }
        if !field.is_mask() && entries[0].image.is_none() {
            entries.insert(0, Dependency { image: Some(written_mean.clone()), ..entries[0] });
        }
        let own_entries = if right[0].image.is_some() { 1 } else { entries.len() };
        entries[..own_entries].iter_mut().for_each(|entry| field.set(entry, value));
    }
    entries
}

/// The stage at which the submit waits for `acquired`. With `acquire=none` it still takes the semaphore's
/// signal, as it must, but holds nothing back for it.
pub fn edit_wait_stage(edits: &[Edit], right: Stage) -> Stage {
    let last = edits.iter().rfind(|edit| edit.site.step == steps::SUBMIT);
    last.map_or(right, |edit| edit.setting.map_or(Stage::NONE, |(_, value)| Stage::from_raw(value)))
}

/// The part of a call that edits reach, as a barrier's entry.
pub fn editable_part(call: &Call) -> Option<Dependency> {
    match call {
        Call::Barrier(entries) => entries.first().cloned(),
        Call::Submit { wait: Some(wait), .. } => Some(Dependency { dst_stage: wait.stage, ..Dependency::default() }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(text: &str) -> String {
        text.parse::<Edit>().map_or_else(|error| error.to_string(), |edit| edit.to_string())
    }

    #[test]
    fn every_value_reads_back_as_it_is_spelt() {
        for (site, &field) in SITES.into_iter().flat_map(|site| site.fields().iter().map(move |field| (site, field))) {
            for value in field.choices() {
                let edit = Edit { site, setting: Some((field, value)) };
                assert_eq!(edit.to_string().parse::<Edit>().unwrap(), edit);
            }
        }
    }

    #[test]
    fn names_may_be_spelt_as_in_c_or_in_small_letters() {
        for (given, meant) in [
            ("After-Trace.dst_stage_mask=VK_PIPELINE_STAGE_2_BLIT_BIT | copy", "after-trace.dst_stage=COPY|BLIT"),
            ("before-blit.src_stage=TRANSFER", "before-blit.src_stage=ALL_TRANSFER"),
            ("before-present.new_layout=PRESENT_SRC", "before-present.new_layout=PRESENT_SRC_KHR"),
            ("acquire=COMPUTE_SHADER", "acquire.dst_stage=COMPUTE_SHADER"),
            ("after-trace=NONE", "after-trace=none"),
        ] {
            assert_eq!(spelt(given), meant);
        }
    }

    #[test]
    fn a_mistake_gets_the_choices() {
        for (given, hint) in [
            ("trace=none", "after-trace, before-resolve"),
            ("after-trace", "NAME.FIELD=VALUE"),
            ("after-trace=BLIT", "src_stage, src_access"),
            ("acquire.src_stage=BLIT", "only dst_stage"),
            ("after-trace.src_stage=COMPUTE", "COMPUTE_SHADER"),
            ("after-trace.src_stage=", "COMPUTE_SHADER"),
            ("before-blit.new_layout=GENERAL|UNDEFINED", "one layout"),
        ] {
            assert!(spelt(given).contains(hint), "{given}: {}", spelt(given));
        }
    }
}
