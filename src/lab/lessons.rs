//! The lessons: each one's rule, how it is broken, and what counts as proof.

use super::barrier_edit::{Edit, parse_all};
use super::cost;
use super::fault::{Fault, Mistake};
use super::measure::Measurement;
use crate::shaders::{self, FrameShaders, Patched};
use anyhow::{Result, anyhow};

pub struct Lesson {
    pub name: &'static str,
    pub summary: &'static str,
    pub rule: &'static str,
    pub change: &'static str,
    pub fix: &'static str,
    /// Edits of barriers with spaces between them: those that make the fault, and those of the fix. The right
    /// run has both, so each run of a lesson tests its fix.
    edits: &'static str,
    fix_edits: &'static str,
    mistake: Mistake,
    pub(crate) proof: Proof,
    /// The text of the line to read. Lessons with a shader patch of their own name point there instead.
    line: &'static str,
    /// A patch for the right run, where that needs one to be comparable.
    right_patch: &'static str,
}

#[derive(Clone, Copy)]
pub enum Proof {
    /// A message whose id contains one of `ids`.
    Layer { ids: &'static [&'static str], needs: Needs },
    /// After `frames` frames, the right run measures below `limit` and the broken one above it.
    Measured { measurement: Measurement, frames: u32, limit: f64 },
    /// Both runs are right, and are timed.
    Cost,
}

#[derive(Clone, Copy)]
pub struct Needs {
    pub window: bool,
    /// The calls are invalid, and could hang a GPU. (A data race only gives a wrong picture.)
    pub isolation: bool,
    /// The first version of the layer that is known to see the fault.
    pub layer: [u32; 3],
}

const ANYWHERE: Needs = Needs { window: false, isolation: false, layer: [0, 0, 0] };
const WINDOW: Needs = Needs { window: true, ..ANYWHERE };
const HAZARD: &[&str] = &["SYNC-HAZARD"];
const READ_AFTER_WRITE: &[&str] = &["SYNC-HAZARD-READ-AFTER-WRITE"];
const WRITE_AFTER_READ: &[&str] = &["SYNC-HAZARD-WRITE-AFTER-READ"];
const WRITE_AFTER_WRITE: &[&str] = &["SYNC-HAZARD-WRITE-AFTER-WRITE"];
const SOURCES: [(&str, &str); 3] = [
    ("src/frame.rs", include_str!("../frame.rs")),
    ("shaders/reproject.comp", include_str!("../../shaders/reproject.comp")),
    ("src/render/renderer.rs", include_str!("../render/renderer.rs")),
];

const LESSON: Lesson = Lesson {
    name: "",
    summary: "",
    rule: "",
    change: "",
    fix: "",
    edits: "",
    fix_edits: "",
    mistake: Mistake::None,
    proof: Proof::Layer { ids: HAZARD, needs: ANYWHERE },
    line: "",
    right_patch: "",
};

const fn measured(measurement: Measurement, frames: u32, limit: f64) -> Proof {
    Proof::Measured { measurement, frames, limit }
}

/// Removing such a barrier outright would also leave the image in the wrong layout: another lesson.
const ONLY_LAYOUT: &str = "The barrier keeps its change of layout, but waits for nothing.";

pub static LESSONS: &[Lesson] = &[
    Lesson {
        name: "no-barrier-after-trace",
        summary: "the resolve and the next trace read an image that is still being written",
        rule: "Commands start in order but may overlap, also across submits. A read needs a barrier after the write that it is meant to see.",
        change: "The barrier after the trace is dropped. The first to read the new mean is this frame's resolve, and the second is the next frame's trace.",
        fix: "After the dispatch: COMPUTE_SHADER and SHADER_STORAGE_WRITE to COMPUTE_SHADER and both SHADER_STORAGE_READ and SHADER_STORAGE_WRITE. The write is for a trace that writes the same image next, as the next tile does.",
        edits: "after-trace=none",
        fix_edits: "after-trace.src_stage=COMPUTE_SHADER after-trace.src_access=SHADER_STORAGE_WRITE \
            after-trace.dst_stage=COMPUTE_SHADER after-trace.dst_access=SHADER_STORAGE_READ|SHADER_STORAGE_WRITE",
        proof: Proof::Layer { ids: READ_AFTER_WRITE, needs: ANYWHERE },
        line: "c\"barrier after trace\"",
        ..LESSON
    },
    Lesson {
        name: "no-barrier-before-resolve",
        summary: "the display image changes its layout while the last frame's blit still reads it",
        rule: "A write must wait for earlier reads, those of the frame before included. A change of layout is a write, and here it comes first: the resolve only follows it.",
        change: ONLY_LAYOUT,
        fix: "Name BLIT as the source stage. A read needs no source access.",
        edits: "before-resolve.src_stage=NONE",
        fix_edits: "before-resolve.src_stage=BLIT",
        proof: Proof::Layer { ids: WRITE_AFTER_READ, needs: ANYWHERE },
        line: "c\"barrier before resolve\"",
        ..LESSON
    },
    Lesson {
        name: "no-barrier-after-resolve",
        summary: "the display image changes its layout for the blit while the resolve still writes it",
        rule: "A change of layout is a write, and waits only for the barrier's source. The blit waits for that change, and so for the resolve only if the change does.",
        change: ONLY_LAYOUT,
        fix: "Name COMPUTE_SHADER and SHADER_STORAGE_WRITE as the source.",
        edits: "after-resolve.src_stage=NONE after-resolve.src_access=NONE",
        fix_edits: "after-resolve.src_stage=COMPUTE_SHADER after-resolve.src_access=SHADER_STORAGE_WRITE",
        proof: Proof::Layer { ids: WRITE_AFTER_WRITE, needs: ANYWHERE },
        line: "c\"barrier after resolve\"",
        ..LESSON
    },
    Lesson {
        name: "no-barrier-before-panel",
        summary: "the swapchain image changes its layout for the panel while the blit still writes it",
        rule: "Two writes to one image need a dependency between them, or the earlier may land last. A change of layout is a write, and beginning dynamic rendering is no barrier.",
        change: ONLY_LAYOUT,
        fix: "Name BLIT and TRANSFER_WRITE as the source.",
        edits: "before-panel.src_stage=NONE before-panel.src_access=NONE",
        fix_edits: "before-panel.src_stage=BLIT before-panel.src_access=TRANSFER_WRITE",
        proof: Proof::Layer { ids: WRITE_AFTER_WRITE, needs: WINDOW },
        line: "c\"barrier before panel\"",
        ..LESSON
    },
    Lesson {
        name: "wrong-stage",
        summary: "a barrier that waits for a stage in which the trace does not run",
        rule: "A barrier waits for the stage that it names and for earlier stages of the same pipeline. Compute shaders are not part of the graphics pipeline.",
        change: "The barrier after the trace names FRAGMENT_SHADER as its source stage, so the resolve does not wait for the trace.",
        fix: "Name the stage that did the writing: COMPUTE_SHADER.",
        edits: "after-trace.src_stage=FRAGMENT_SHADER",
        fix_edits: "after-trace.src_stage=COMPUTE_SHADER",
        proof: Proof::Layer { ids: READ_AFTER_WRITE, needs: ANYWHERE },
        line: "c\"barrier after trace\"",
        ..LESSON
    },
    Lesson {
        name: "no-access-mask",
        summary: "the right order, but the write stays in a cache",
        rule: "Stages give order. In a barrier, only the access masks make a write available, and visible to its reader.",
        change: "The barrier after the trace keeps its stages, and has no access masks.",
        fix: "Name the write as the source access, and as the destination access both the read and the write that can come next.",
        edits: "after-trace.src_access=NONE after-trace.dst_access=NONE",
        fix_edits: "after-trace.src_access=SHADER_STORAGE_WRITE after-trace.dst_access=SHADER_STORAGE_READ|SHADER_STORAGE_WRITE",
        proof: Proof::Layer { ids: READ_AFTER_WRITE, needs: ANYWHERE },
        line: "c\"barrier after trace\"",
        ..LESSON
    },
    Lesson {
        name: "no-layout-before-blit",
        summary: "blitting to an image that is in the wrong layout",
        rule: "The layout passed to a command is a claim, not a request. Only a barrier or a render pass changes it.",
        change: "The barrier that moves the blit's target to TRANSFER_DST_OPTIMAL is dropped.",
        fix: "Change the layout from UNDEFINED to TRANSFER_DST_OPTIMAL before every blit, from BLIT to BLIT and TRANSFER_WRITE.",
        edits: "before-blit=none",
        fix_edits: "before-blit.old_layout=UNDEFINED before-blit.new_layout=TRANSFER_DST_OPTIMAL before-blit.src_stage=BLIT \
            before-blit.dst_stage=BLIT before-blit.dst_access=TRANSFER_WRITE",
        proof: Proof::Layer { ids: &["InvalidImageLayout", "09600"], needs: Needs { isolation: true, ..ANYWHERE } },
        line: "c\"barrier before blit\"",
        ..LESSON
    },
    Lesson {
        name: "no-layout-before-present",
        summary: "presenting an image that is in the wrong layout",
        rule: "An image must be in PRESENT_SRC_KHR when it is presented. Dynamic rendering does not put it there.",
        change: "The barrier before the present is dropped.",
        fix: "Change the layout from COLOR_ATTACHMENT_OPTIMAL to PRESENT_SRC_KHR after the last draw, from COLOR_ATTACHMENT_OUTPUT and COLOR_ATTACHMENT_WRITE to the stage at which the submit signals.",
        edits: "before-present=none",
        fix_edits: "before-present.old_layout=COLOR_ATTACHMENT_OPTIMAL before-present.new_layout=PRESENT_SRC_KHR \
            before-present.src_stage=COLOR_ATTACHMENT_OUTPUT before-present.src_access=COLOR_ATTACHMENT_WRITE \
            before-present.dst_stage=COLOR_ATTACHMENT_OUTPUT",
        proof: Proof::Layer { ids: &["pImageIndices"], needs: Needs { isolation: true, ..WINDOW } },
        line: "c\"barrier before present\"",
        ..LESSON
    },
    Lesson {
        name: "acquire-wrong-stage",
        summary: "the wait for the screen and the image's first barrier name different stages",
        rule: "The image's first change of layout waits for the screen only through a chain: its source stage must be one that the submit holds back. Which stage that is matters less than that the two match.",
        change: "The submit waits for the image at COLOR_ATTACHMENT_OUTPUT, as a triangle's does, while step 9 still names BLIT as its source.",
        fix: "Make them match. Wait at BLIT, as the frame does, or keep this wait and name COLOR_ATTACHMENT_OUTPUT as the source stage of step 9:",
        edits: "acquire.dst_stage=COLOR_ATTACHMENT_OUTPUT",
        fix_edits: "before-blit.src_stage=COLOR_ATTACHMENT_OUTPUT",
        proof: Proof::Layer { ids: HAZARD, needs: WINDOW },
        line: ".semaphore(acquired).stage_mask(Stage::BLIT)",
        ..LESSON
    },
    Lesson {
        name: "semaphore-per-frame",
        summary: "a present semaphore for each frame in flight, not each image",
        rule: "The frame's fence covers its submit but not its present. Without an extension, only acquiring the same image again, and waiting for that acquire, shows that the present has finished with its semaphore.",
        change: "The semaphore between submit and present is chosen by the frame in flight.",
        fix: "Keep one such semaphore for each swapchain image, and choose it by the acquired index.",
        mistake: Mistake::SemaphoreForEachFrame,
        proof: Proof::Layer {
            ids: &["03868", "00067"],
            needs: Needs { window: true, isolation: true, layer: [1, 4, 313] },
        },
        line: ".semaphore(*target.drawn)",
        ..LESSON
    },
    Lesson {
        name: "no-fence-wait",
        summary: "a command buffer is recorded while the GPU may still run it",
        rule: "A command buffer must not be touched while it is pending, and the host cannot know that it no longer is without waiting.",
        change: "The wait for the frame's fence is dropped.",
        fix: "Wait for the fence of this frame in flight before resetting its command buffer.",
        mistake: Mistake::SkipFenceWait,
        proof: Proof::Layer { ids: &["vkResetCommandPool"], needs: Needs { isolation: true, ..ANYWHERE } },
        line: "wait_for_fences(",
        ..LESSON
    },
    Lesson {
        name: "over-synchronised",
        summary: "every barrier waits for everything, and the CPU for the GPU",
        rule: "Waiting for too much is never wrong, so no layer objects. It takes away overlap: of commands on the GPU, and of the GPU with the CPU that records the next frame.",
        change: "Every stage mask is ALL_COMMANDS, every access mask is MEMORY_READ|MEMORY_WRITE, and each frame starts with vkDeviceWaitIdle.",
        fix: "Name only the stages and accesses that meet, and wait only for the fence of the frame before last.",
        mistake: Mistake::WaitIdle,
        proof: Proof::Cost,
        line: "wait_for_fences(",
        ..LESSON
    },
    Lesson {
        name: "no-swap",
        summary: "every frame starts again from the same old mean",
        rule: "Each frame must read what the one before wrote.",
        change: "From the second frame on, the same descriptor set is bound each time.",
        fix: "Bind the mirrored set after every trace.",
        mistake: Mistake::NoSwap,
        proof: measured(Measurement::Error, 64, 0.1),
        line: "means.newest = 1 - means.newest",
        ..LESSON
    },
    Lesson {
        name: "one-image",
        summary: "one image as both input and output",
        rule: "Vulkan, unlike WebGL, lets an invocation read and then write its own texel of one image. What the second image buys is that the last frame stays whole: for neighbours, for history, and for display. Reading a neighbour's texel of the image being written is a race within one dispatch, which the layer cannot see.",
        change: "Both runs take their history from the pixel above, as a reprojection might. The broken one reads it from the image that it writes. (On a GPU the rows are traced a few at a time, as those of a large picture would be.)",
        fix: "Read one image and write the other.",
        mistake: Mistake::WriteOneImage,
        proof: measured(Measurement::Race, 2, 0.01),
        right_patch: "read-neighbour",
        ..LESSON
    },
    Lesson {
        name: "reproject-in-place",
        summary: "a moving camera's last picture is overwritten while it is still being read",
        rule: "A pixel's history lies wherever its point was in the last frame, and so in another pixel. With one image, that pixel may already hold this frame's result, which is then moved a second time. No barrier can help, since it is all one dispatch.",
        change: "A model's reprojection reads the image that it writes. (In the window, open a model and drag it.)",
        fix: "Read the last picture from one image, write the new one to another, and swap them for each new view.",
        mistake: Mistake::ReprojectInPlace,
        proof: measured(Measurement::Smear, 16, 0.01),
        line: "uniform readonly image2D last_picture",
        ..LESSON
    },
    Lesson {
        name: "empty-image-votes",
        summary: "the black start counts as a sample",
        rule: "The first sample's weight is 1. If the empty image has a vote, n samples give n/(n+1) of the light.",
        change: "The mean is taken to hold one sample more than it does.",
        fix: "Count from zero, so that the first frame replaces the image.",
        proof: measured(Measurement::Bias, 4, 0.02),
        ..LESSON
    },
    Lesson {
        name: "fixed-alpha",
        summary: "a blend whose noise stops falling",
        rule: "A blend with weight 1/(n+1) is the exact mean. With a fixed weight a it is an exponential average, which forgets: its noise stays at that of (2-a)/a samples.",
        change: "Each frame gets the weight 0.2, so the picture never gets cleaner than with 9 samples.",
        fix: "Give the new sample the weight 1/(n+1).",
        proof: measured(Measurement::Error, 128, 0.04),
        ..LESSON
    },
    Lesson {
        name: "no-restart",
        summary: "the camera moves and the old picture stays as a ghost",
        rule: "Samples of two different pictures do not belong in one mean.",
        change: "The sample counter runs on when the camera moves. (In the window, drag the picture.)",
        fix: "Set the count to zero whenever anything that the samples depend on changes.",
        mistake: Mistake::NoRestart,
        proof: measured(Measurement::Ghost, 64, 0.055),
        line: "let restarts = old != new",
        ..LESSON
    },
    Lesson {
        name: "average-after-gamma",
        summary: "averaging encoded values darkens whatever is noisy",
        rule: "Light adds up linearly. The gamma curve is concave, so the mean of encoded samples is below the encoded mean, however many there are.",
        change: "Each sample is encoded before it joins the mean.",
        fix: "Keep the mean linear, and encode only what is shown.",
        proof: measured(Measurement::Bias, 32, 0.01),
        ..LESSON
    },
    Lesson {
        name: "gamma-twice",
        summary: "a washed-out picture",
        rule: "sRGB is encoded exactly once. A blit to an SRGB image encodes by itself; one to a UNORM image does not.",
        change: "The resolve encodes once too often, so linear 0.5 shows as level 223 and not 188.",
        fix: "Encode in the resolve for a UNORM swapchain, and leave it to the blit for an SRGB one.",
        proof: measured(Measurement::Bias, 16, 0.02),
        ..LESSON
    },
    Lesson {
        name: "half-float-mean",
        summary: "a mean in half floats stalls",
        rule: "Sample n moves the mean by (x - mean)/n. Once that is below half of the last bit, it is rounded away: with 10 bits, after about a thousand samples.",
        change: "The mean is rounded to a half float's precision whenever it is stored.",
        fix: "Keep the mean in 32-bit floats.",
        proof: measured(Measurement::Drift, 2048, 0.001),
        ..LESSON
    },
    Lesson {
        name: "unguarded-nan",
        summary: "one NaN spoils its pixel for good",
        rule: "Any sum with a NaN in it is NaN, so no later sample can mend the pixel.",
        change: "In both runs one sample in 4,096 is NaN. The broken one does not test for it.",
        fix: "Test each sample's exponent bits, add zero in its place, and count it.",
        proof: measured(Measurement::NotFinite, 32, 1e-9),
        right_patch: "guarded-nan",
        ..LESSON
    },
    Lesson {
        name: "one-seed",
        summary: "all pixels draw the same random numbers",
        rule: "Pixels with the same random numbers make the same error. The picture still converges, but through bands and hard shadows, not fine noise.",
        change: "The pixel is left out of the hash.",
        fix: "Hash the pixel's coordinates into the seed.",
        proof: measured(Measurement::Shared([1, 0]), 4, 0.01),
        ..LESSON
    },
    Lesson {
        name: "no-frame-in-seed",
        summary: "every frame repeats the same sample",
        rule: "The mean of one sample taken many times is that sample.",
        change: "The sample's index is left out of the hash.",
        fix: "Hash the sample's index into the seed.",
        proof: measured(Measurement::Error, 64, 0.1),
        ..LESSON
    },
    Lesson {
        name: "summed-coordinates",
        summary: "x + y + frame as the seed gives diagonal stripes",
        rule: "A hash cannot tell apart inputs that were added together first. (x + 1, y) and (x, y + 1) get one stream.",
        change: "The coordinates and the index are summed, and only the sum is hashed.",
        fix: "Mix each input into the hash in a round of its own.",
        proof: measured(Measurement::Shared([1, -1]), 4, 0.01),
        ..LESSON
    },
    Lesson {
        name: "fract-sin",
        summary: "fract(sin(x) * 43758.5453) keeps about 8 bits",
        rule: "A float near 43758 spends 16 of its 24 bits before the point, and fract() throws those away. Vulkan also leaves sin() inexact, so devices disagree.",
        change: "The random numbers go through fract(sin(x) * 43758.5453).",
        fix: "Hash integers, and turn the top bits into a float.",
        proof: measured(Measurement::Repeats, 4, 0.02),
        ..LESSON
    },
    Lesson {
        name: "no-jitter",
        summary: "edges stay jagged however long it runs",
        rule: "A pixel is the mean over its area. Samples through its centre alone converge to the wrong value wherever an edge crosses it.",
        change: "Every sample goes through its pixel's centre.",
        fix: "Move each sample to a random point in the pixel.",
        proof: measured(Measurement::EdgeError, 128, 0.05),
        ..LESSON
    },
];

pub fn find(name: &str) -> Option<&'static Lesson> {
    LESSONS.iter().find(|lesson| lesson.name == name)
}

fn patched(name: &str) -> Option<&'static Patched> {
    shaders::PATCHED.iter().find(|patched| patched.name == name)
}

impl Lesson {
    pub fn needs(&self) -> Option<Needs> {
        match self.proof {
            Proof::Layer { needs, .. } => Some(needs),
            Proof::Measured { .. } | Proof::Cost => None,
        }
    }

    pub fn edits(&self) -> Vec<Edit> {
        parse_all(self.edits)
    }

    pub fn fix_edits(&self) -> Vec<Edit> {
        parse_all(self.fix_edits)
    }

    pub(super) fn fault(&self) -> Fault {
        let edits = if matches!(self.proof, Proof::Cost) { cost::all_commands_everywhere() } else { self.edits() };
        Fault { edits, mistake: self.mistake }
    }

    /// The fault with the fix on top of it.
    pub(super) fn fixed(&self) -> Fault {
        Fault::of_edits(&[self.edits(), self.fix_edits()].concat())
    }

    pub fn needs_isolation(&self) -> bool {
        self.needs().is_some_and(|needs| needs.isolation)
    }

    pub fn patch(&self) -> Option<&'static str> {
        patched(self.name).map(|patched| patched.patch)
    }

    /// The shaders of the right run and of the broken one. An error if its patch no longer fits them.
    pub fn shaders(&self) -> Result<[FrameShaders; 2]> {
        let [right, broken] = [self.right_patch, self.name].map(|name| match patched(name) {
            Some(patched) => patched.shaders.clone().map_err(|reason| anyhow!("this lesson is unavailable: {reason}")),
            None => Ok(shaders::FRAME),
        });
        Ok([right?, broken?])
    }

    /// The file and line to read, found in the source that this program was built from.
    pub fn place(&self) -> Option<String> {
        let in_source = |(file, text): (&str, &str)| {
            text.lines().position(|line| line.contains(self.line)).map(|at| format!("{file}:{}", at + 1))
        };
        match patched(self.name) {
            Some(patched) => Some(patched.place.to_owned()),
            None => SOURCES.into_iter().filter(|_| !self.line.is_empty()).find_map(in_source),
        }
    }
}
