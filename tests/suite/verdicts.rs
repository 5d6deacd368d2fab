//! The verdicts on edited barriers, by themselves and beside the newer layer's.

use crate::support::desktop::Desktop;
use crate::support::docs::{rows, section};
use crate::support::program::{Folder, run};
use meanlight::gpu::Instance;
use meanlight::internals::MYSTERIES;
use rayon::prelude::*;

fn flags(edits: &str) -> String {
    edits.split(' ').map(|edit| format!("--barrier '{edit}' ")).collect()
}

/// With no layer, so that only our own words are in it.
fn verdict(edits: &str) -> String {
    run(Folder::new().command(&format!("lab {}", flags(edits))).env("VK_LAYER_PATH", "/nonexistent")).exits(0).out
}

#[test]
fn a_verdict_names_the_image_and_the_steps_or_what_waits_for_nothing() {
    let cases = [
        ("after-trace=none", "Hazard on mean B: the resolve (step 7) may read it while the trace (step 3) is still"),
        ("after-trace.src_access=NONE", "no source access flushes that write"),
        ("after-trace.dst_access=SHADER_STORAGE_READ", "in tiles, the trace (step 3) waits for the last frame's trace"),
        ("after-trace.src_access=SHADER_WRITE", "Right: "),
        ("after-trace.dst_stage=ALL_COMMANDS", "holds back the blit (step 10) until the trace (step 3) is done"),
        ("after-trace.dst_access=MEMORY_READ|MEMORY_WRITE", "Right, but wider than needed: it makes the write visible"),
        ("after-trace.src_stage=GEOMETRY_SHADER", "Invalid: step 4 names GEOMETRY_SHADER, which needs a feature"),
        ("after-trace.new_layout=TRANSFER_SRC_OPTIMAL", "Invalid: the resolve (step 7) takes mean B to be in GENERAL"),
        ("after-trace.old_layout=GENERAL", "Right: "),
        // Through step 11, which puts the blit before that stage.
        ("before-resolve.src_stage=COLOR_ATTACHMENT_OUTPUT", "the resolve (step 7) until the last frame's panel"),
        ("before-resolve.src_stage=BOTTOM_OF_PIPE", "Right, but wider"),
        ("before-resolve.src_stage=TOP_OF_PIPE", "Hazard on the display image"),
        ("after-resolve.old_layout=UNDEFINED", "may throw away the pixels that the blit (step 10) needs"),
        ("before-blit=none", "Invalid: the blit (step 10)"),
        ("before-present.dst_stage=NONE", "the present (step 15) may read it while the change of layout (step 13)"),
        ("acquire=none", "while the screen (step 2) is still reading it"),
        // Through steps 4 and 8, of which a paused frame has neither.
        ("acquire.dst_stage=COMPUTE_SHADER", "Hazard on the swapchain image: when a frame skips the resolve"),
    ];
    cases
        .par_iter()
        .for_each(|(edit, words)| assert!(verdict(edit).lines().next().unwrap().contains(words), "{}", verdict(edit)));
}

#[test]
fn each_barrier_gets_its_own_verdict_beside_the_other_edits() {
    let grades = |edits| {
        let verdicts = verdict(edits);
        verdicts
            .lines()
            .filter(|line| line.contains('='))
            .map(|line| line.split(": ").nth(1).unwrap()[..5].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(grades("acquire=COLOR_ATTACHMENT_OUTPUT before-blit.src_stage=COLOR_ATTACHMENT_OUTPUT"), ["Right"; 2]);
    // The first would mend the second, but for the frames that have no trace and so no step 4.
    assert_eq!(
        grades("after-trace.src_stage=ALL_COMMANDS before-resolve.src_stage=COMPUTE_SHADER"),
        ["Right", "Hazar"]
    );
    assert_eq!(
        grades("after-trace=none before-blit.src_stage=ALL_TRANSFER before-present=none"),
        ["Hazar", "Right", "Inval"]
    );
}

#[test]
fn the_worksheets_verdicts_and_mysteries_are_right() {
    let predictions = rows(&section("docs/worksheet.md", "3."));
    assert!(predictions.len() >= 8);
    predictions.par_iter().for_each(|row| assert!(verdict(&row[0]).contains(&format!(": {}", row[1])), "{row:?}"));

    let answers = rows(&section("docs/worksheet.md", "4."));
    assert_eq!(answers.len(), MYSTERIES.len());
    answers.par_iter().zip(MYSTERIES).for_each(|(row, hidden)| {
        let (folder, lab) = (Folder::new(), format!("lab --mystery {}", row[0]));
        let clue = folder.run(&format!("{lab} -o clue.png")).exits(0).says("SYNC-HAZARD").out;
        assert!(!clue.contains(hidden.split_once('=').unwrap().0), "{clue}");
        folder.run(&format!("{lab} --barrier after-trace.src_stage=ALL_COMMANDS")).exits(1).says("Not yet");
        folder.run(&format!("{lab} {}", flags(&row[1]))).exits(0).says("Solved").says(": Right: ");
    });
}

/// Why the layer is silent about an edit that we find fault with. `docs/workbench.md` says the same.
fn known_silence(edit: &str) -> Option<&'static str> {
    let (target, value) = edit.split_once('=')?;
    match (target.split_once('.')?, value) {
        (("after-trace" | "after-resolve" | "before-panel" | "before-present", "old_layout"), "UNDEFINED") => {
            Some("throwing pixels away is legal, and the layer does not follow what an image holds")
        }
        (("before-panel", "dst_access"), "COLOR_ATTACHMENT_READ" | "MEMORY_READ") => {
            Some("the layer lets the attachment's load stand for the writes that follow it")
        }
        (
            ("before-blit" | "before-panel", "src_stage") | ("after-resolve" | "before-blit" | "acquire", "dst_stage"),
            "ALL_GRAPHICS",
        ) => Some("the layer counts transfers among ALL_GRAPHICS, and the specification's list does not"),
        (("acquire", _), "DRAW_INDIRECT") => {
            Some("the layer takes DRAW_INDIRECT to come before BLIT, though no pipeline has both")
        }
        _ => None,
    }
}

#[test]
#[ignore = "it needs a newer layer than Debian 12's, on which scripts/test runs it"]
fn single_edits_get_the_newer_layers_verdict_or_a_reason_why_not() {
    assert!(Instance::validation_layer_version().unwrap().unwrap() >= [1, 4, 313]);
    let desktop = Desktop::new();
    let values = |field: &str| match field.rsplit('_').next().unwrap() {
        _ if std::env::var_os("ALL_EDITS").is_some() => {
            let refusal = desktop.run(&format!("lab --barrier after-trace.{field}=?")).exits(2).err;
            refusal.split_once("It takes ").unwrap().1.lines().next().unwrap().replace(',', "")
        }
        "stage" => "NONE COMPUTE_SHADER BLIT COLOR_ATTACHMENT_OUTPUT ALL_COMMANDS ALL_GRAPHICS TOP_OF_PIPE".into(),
        "access" => "NONE MEMORY_READ MEMORY_WRITE SHADER_READ TRANSFER_WRITE".into(),
        _ => "UNDEFINED GENERAL".into(),
    };
    let mut edits = vec!["acquire.dst_stage=DRAW_INDIRECT".to_owned()];
    for field in ["src_stage", "src_access", "dst_stage", "dst_access", "old_layout", "new_layout"] {
        let barriers =
            ["after-trace", "before-resolve", "after-resolve", "before-blit", "before-panel", "before-present"];
        for name in barriers.into_iter().chain((field == "dst_stage").then_some("acquire")) {
            edits.extend(values(field).split(' ').map(|value| format!("{name}.{field}={value}")));
        }
    }

    let compare = |edit: &String| {
        let out = desktop.run(&format!("lab --barrier {edit}")).exits(0).out;
        let ours =
            ["Right", "Hazard", "Invalid"].into_iter().find(|grade| out.starts_with(&format!("{edit}: {grade}")));
        let layers = match out.lines().nth(1).unwrap().split_once(": ").unwrap().1 {
            "no message" => "Right",
            message if message.starts_with("[SYNC-HAZARD") => "Hazard",
            message if message.starts_with("[VUID") || message.starts_with("[UNASSIGNED") => "Invalid",
            _ => panic!("{out}"),
        };
        match known_silence(edit) {
            None => assert_eq!(ours, Some(layers), "{out}"),
            Some(reason) => {
                assert!(ours != Some("Right") && layers == "Right", "it no longer holds that {reason}:\n{out}")
            }
        }
        ours.unwrap()
    };
    let grades: Vec<_> = edits.par_iter().map(compare).collect();
    let count = |grade| grades.iter().filter(|&&given| given == grade).count();
    assert!(["Right", "Hazard", "Invalid"].map(count).iter().all(|&count| count >= 35), "{grades:?}");
}
