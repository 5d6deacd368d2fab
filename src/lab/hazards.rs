//! Follows a queue's commands by the specification's rules, and finds what is invalid and what races.
//!
//! For each access to an image it keeps three things, which every later barrier may add to: the stages
//! that wait for it and, for a write, the stages that wait for its flush and the accesses that see it.
//! A barrier whose source meets such a stage carries the wait on to its own destination. That is a chain.
//!
//! An image counts as one piece of memory, as it does for the validation layer.

use super::events::Dependency;
use super::scopes::{self, OUTSIDE_STAGES, WRITES, first_scope, named_accesses, named_stages, second_scope};
use super::steps;
use ash::vk::{AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use std::collections::HashMap;

pub enum Command {
    /// The CPU has seen this frame's fence. The next submit makes all that the frame wrote visible.
    Finished {
        frame: usize,
    },
    /// The screen may still be reading the image. The submit holds these stages back for it.
    Acquire {
        image: String,
        waiting: Stage,
    },
    Use {
        image: String,
        stage: Stage,
        access: Access,
        layout: Layout,
    },
    Barrier(Vec<Dependency>),
    /// The semaphore for the present is signalled after these stages.
    Signal(Stage),
    Present {
        image: String,
    },
}

/// What kind of frame a command stands in, or follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Situation {
    Ordinary,
    Paused,
    /// A resolve with no trace before it.
    NewLook,
    Tiled,
}

pub struct Placed {
    pub frame: usize,
    pub step: u32,
    pub situation: Situation,
    pub command: Command,
}

/// A step that touches an image. A barrier's step does so by changing its layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub frame: usize,
    pub step: u32,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lack {
    Order,
    /// The order is right, but nothing flushes the write.
    Availability,
    /// The write is flushed, but the later access is not made to see it.
    Visibility,
    /// The earlier step is a change of layout from `UNDEFINED`, and the later one wants the old pixels.
    Contents,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hazard {
    pub image: String,
    pub earlier: Touch,
    pub later: Touch,
    pub lack: Lack,
    pub situation: Situation,
}

/// One step waits for another, whether it needs to or not.
#[derive(Clone, Copy, PartialEq)]
pub struct Wait {
    pub earlier: Touch,
    pub later: Touch,
    pub situation: Situation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Invalid {
    /// What the step's masks name that they may not.
    Mask {
        step: u32,
        names: String,
    },
    Layout {
        step: u32,
        image: String,
        claimed: Layout,
        real: Layout,
    },
}

/// Each list is in the order of the commands.
#[derive(Default)]
pub struct Findings {
    pub invalid: Vec<Invalid>,
    pub hazards: Vec<Hazard>,
    pub waits: Vec<Wait>,
}

/// An access that is not known to be over.
struct Pending {
    image: String,
    touch: Touch,
    stage: Stage,
    access: Access,
    holds_back: Stage,
    flush_holds_back: Stage,
    visible_to: Vec<(Stage, Access)>,
    is_signalled: bool,
}

impl Pending {
    fn new(image: &str, touch: Touch, stage: Stage, access: Access) -> Self {
        Self {
            image: image.to_owned(),
            touch,
            stage,
            access,
            holds_back: Stage::NONE,
            flush_holds_back: Stage::NONE,
            visible_to: Vec::new(),
            is_signalled: false,
        }
    }

    fn comes_before(&self, source: Stage) -> bool {
        first_scope(source).intersects(self.stage | self.holds_back)
    }

    fn is_covered_by(&self, entry: &Dependency) -> bool {
        entry.image.as_ref().is_none_or(|transition| transition.image == self.image)
    }

    /// By the entry itself, or by an earlier one with which it chains.
    fn is_flushed_for(&self, entry: &Dependency) -> bool {
        let is_named = named_stages(entry.src_stage).contains(self.stage)
            && named_accesses(entry.src_access).intersects(self.access & WRITES);
        (is_named && self.is_covered_by(entry)) || first_scope(entry.src_stage).intersects(self.flush_holds_back)
    }

    fn follow_flush(&mut self, entry: &Dependency) {
        self.flush_holds_back |= second_scope(entry.dst_stage) | OUTSIDE_STAGES;
        if self.is_covered_by(entry) {
            self.visible_to.push((named_stages(entry.dst_stage), named_accesses(entry.dst_access)));
        }
    }

    fn lack_for_use(&self, stage: Stage, access: Access) -> Option<Lack> {
        let sees = self.visible_to.iter().filter(|(stages, _)| stages.contains(stage));
        if !self.holds_back.contains(stage) {
            Some(Lack::Order)
        } else if !self.touch.writes || sees.fold(Access::NONE, |all, &(_, more)| all | more).contains(access) {
            None
        } else if self.flush_holds_back.contains(stage) {
            Some(Lack::Visibility)
        } else {
            Some(Lack::Availability)
        }
    }

    /// A change of layout sees every write that has been flushed.
    fn lack_for_transition(&self, entry: &Dependency) -> Option<Lack> {
        if !self.comes_before(entry.src_stage) {
            Some(Lack::Order)
        } else {
            (self.touch.writes && !self.is_flushed_for(entry)).then_some(Lack::Availability)
        }
    }
}

struct Queue {
    pending: Vec<Pending>,
    layouts: HashMap<String, Layout>,
    /// The images whose pixels have been thrown away, and by which change of layout.
    discarded: HashMap<String, Touch>,
    situation: Situation,
    findings: Findings,
}

pub fn analyse(commands: &[Placed]) -> Findings {
    let mut queue = Queue {
        pending: Vec::new(),
        layouts: ["mean A", "mean B"].map(|mean| (mean.to_owned(), Layout::GENERAL)).into(),
        discarded: HashMap::new(),
        situation: Situation::Ordinary,
        findings: Findings::default(),
    };
    for &Placed { frame, step, situation, ref command } in commands {
        let touch = |writes| Touch { frame, step, writes };
        queue.situation = situation;
        match *command {
            Command::Finished { frame } => queue.pending.retain(|pending| pending.touch.frame > frame),
            Command::Acquire { ref image, waiting } => queue.acquire(image, touch(false), waiting),
            Command::Use { ref image, stage, access, layout } => {
                queue.expect_layout(step, image, layout);
                queue.use_image(image, touch(access.intersects(WRITES)), stage, access);
            }
            Command::Barrier(ref entries) => queue.barrier(touch(true), entries),
            Command::Signal(stage) => {
                queue.pending.iter_mut().for_each(|one| one.is_signalled |= one.comes_before(stage))
            }
            Command::Present { ref image } => {
                queue.expect_layout(step, image, Layout::PRESENT_SRC_KHR);
                queue.expect_contents(image, touch(false));
                queue.check(image, touch(false), |earlier| (!earlier.is_signalled).then_some(Lack::Order));
            }
        }
    }
    queue.findings
}

impl Queue {
    fn acquire(&mut self, image: &str, touch: Touch, waiting: Stage) {
        self.expect_fitting(steps::SUBMIT, waiting, Access::NONE);
        // The image's last present has waited for all that came before it.
        self.pending.retain(|pending| pending.image != image);
        let screen = Pending::new(image, touch, Stage::NONE, Access::NONE);
        self.pending.push(Pending { holds_back: second_scope(waiting), ..screen });
    }

    fn use_image(&mut self, image: &str, touch: Touch, stage: Stage, access: Access) {
        if WRITES.contains(access) {
            self.discarded.remove(image);
        }
        self.expect_contents(image, touch);
        self.check(image, touch, |earlier| earlier.lack_for_use(stage, access));
        let waited_for =
            self.pending.iter().filter(|one| one.stage != OUTSIDE_STAGES && one.holds_back.contains(stage));
        let situation = self.situation;
        self.findings.waits.extend(waited_for.map(|earlier| Wait { earlier: earlier.touch, later: touch, situation }));
        self.pending.push(Pending::new(image, touch, stage, access));
    }

    fn barrier(&mut self, touch: Touch, entries: &[Dependency]) {
        let transitions: Vec<_> = entries.iter().filter_map(|entry| self.begin_entry(touch, entry)).collect();
        for pending in &mut self.pending {
            // The entries of one call do not chain with each other, so all are weighed before any is applied.
            let ordering: Vec<_> = entries.iter().filter(|entry| pending.comes_before(entry.src_stage)).collect();
            let flushing: Vec<_> = entries.iter().filter(|entry| pending.is_flushed_for(entry)).collect();
            ordering.into_iter().for_each(|entry| pending.holds_back |= second_scope(entry.dst_stage));
            flushing.into_iter().for_each(|entry| pending.follow_flush(entry));
        }
        self.pending.extend(transitions);
    }

    /// Checks one entry of a barrier, and returns its change of layout if it has one.
    fn begin_entry(&mut self, touch: Touch, entry: &Dependency) -> Option<Pending> {
        self.expect_fitting(touch.step, entry.src_stage, entry.src_access);
        self.expect_fitting(touch.step, entry.dst_stage, entry.dst_access);
        // With two equal layouts there is no change, and neither is looked at.
        let transition = entry.image.as_ref().filter(|transition| transition.old_layout != transition.new_layout)?;
        let (image, old, new) = (&transition.image, transition.old_layout, transition.new_layout);
        let mut refuse = |names: String| self.findings.invalid.push(Invalid::Mask { step: touch.step, names });
        if matches!(new, Layout::UNDEFINED | Layout::PREINITIALIZED) {
            refuse(format!("{new:?} as the new layout, which only a new image can have"));
        }
        if entry.src_stage.contains(Stage::HOST) && !matches!(old, Layout::UNDEFINED | Layout::GENERAL) {
            refuse(format!("HOST as a source, though the host cannot touch an image in {old:?}"));
        }
        match old {
            Layout::UNDEFINED => _ = self.discarded.insert(image.clone(), touch),
            claimed => self.expect_layout(touch.step, image, claimed),
        }
        self.layouts.insert(image.clone(), new);
        self.check(image, touch, |earlier| earlier.lack_for_transition(entry));

        // It is a write that is flushed by itself.
        let mut pending = Pending::new(image, touch, OUTSIDE_STAGES, Access::NONE);
        pending.holds_back = second_scope(entry.dst_stage);
        pending.follow_flush(entry);
        Some(pending)
    }

    /// A read must follow the last write. A write must follow the reads since then or, with none, that write.
    fn check(&mut self, image: &str, later: Touch, lack: impl Fn(&Pending) -> Option<Lack>) {
        let newest_first = || self.pending.iter().rev().filter(|pending| pending.image == image);
        let mut rivals: Vec<_> = newest_first().take_while(|one| later.writes && !one.touch.writes).collect();
        if rivals.is_empty() {
            rivals.extend(newest_first().find(|one| one.touch.writes));
        }
        let situation = self.situation;
        let hazard = |earlier: &Pending| {
            Some(Hazard { image: image.to_owned(), earlier: earlier.touch, later, lack: lack(earlier)?, situation })
        };
        self.findings.hazards.extend(rivals.into_iter().filter_map(hazard));
    }

    fn expect_contents(&mut self, image: &str, later: Touch) {
        if let Some(&earlier) = self.discarded.get(image) {
            let (image, situation) = (image.to_owned(), self.situation);
            self.findings.hazards.push(Hazard { image, earlier, later, lack: Lack::Contents, situation });
        }
    }

    fn expect_layout(&mut self, step: u32, image: &str, claimed: Layout) {
        // `ATTACHMENT_OPTIMAL` stands for the attachment layout that fits the image's format.
        let meaning =
            |layout| if layout == Layout::ATTACHMENT_OPTIMAL { Layout::COLOR_ATTACHMENT_OPTIMAL } else { layout };
        let real = self.layouts.get(image).copied().unwrap_or(Layout::UNDEFINED);
        if meaning(real) != meaning(claimed) {
            self.findings.invalid.push(Invalid::Layout { step, image: image.to_owned(), claimed, real });
        }
    }

    fn expect_fitting(&mut self, step: u32, stages: Stage, accesses: Access) {
        self.findings.invalid.extend(scopes::misfit(stages, accesses).map(|names| Invalid::Mask { step, names }));
    }
}
