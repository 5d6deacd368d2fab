//! The lessons, the audit of all barriers, `explain`, and the docs that quote them.

use crate::support::desktop::Desktop;
use crate::support::docs::{blocks, repository};
use crate::support::program::{Folder, run};
use meanlight::gpu::Instance;
use meanlight::internals::LESSONS;

#[test]
fn every_lesson_shows_its_fault() {
    let (desktop, layer) = (Desktop::new(), Instance::validation_layer_version().unwrap().unwrap());
    let listing = desktop.run("lab").exits(0).out;
    assert!(listing.lines().map(|line| line.split(' ').next().unwrap()).eq(LESSONS.iter().map(|lesson| lesson.name)));
    for lesson in LESSONS {
        let ran = desktop.run(&format!("lab {0} -o {0}.png", lesson.name));
        if lesson.needs().is_some_and(|needs| layer < needs.layer) {
            ran.exits(4).says("does not see this fault");
            continue;
        }
        let out = ran
            .exits(0)
            .says("The fault showed")
            .says(lesson.fix)
            .says(&lesson.place().unwrap())
            .says("no validation messages")
            .out;
        let picture = desktop.folder.png(&format!("{}.png", lesson.name));
        assert_eq!(picture.dimensions(), (968, 270));
        let is_missing_a_dependency = lesson.needs().is_some_and(|needs| !needs.isolation);
        let is_torn = picture.pixels().filter(|pixel| pixel[0] > pixel[1].saturating_add(20)).count() > 968 * 270 / 10;
        // The spheres are grey, but the Cornell box has a red wall.
        assert!(is_torn == is_missing_a_dependency || lesson.name == "reproject-in-place", "{out}");
        assert_eq!(out.contains("Simulation"), is_missing_a_dependency, "{out}");
        // What the driver did with a window's images, or with invalid calls, is not known.
        let may_get_away = is_missing_a_dependency && lesson.needs().is_some_and(|needs| !needs.window);
        assert!(may_get_away || !out.contains("got away"), "{out}");
    }
}

#[test]
fn the_layer_sees_a_missing_barrier_between_two_submits() {
    Folder::new()
        .run("lab no-barrier-before-resolve")
        .exits(0)
        .says("SYNC-HAZARD-WRITE-AFTER-READ")
        .says("vkQueueSubmit");
}

#[test]
fn the_evidence_is_about_what_the_lesson_says() {
    let folder = Folder::new();
    for (lesson, verdict, evidence) in [
        ("no-barrier-after-trace", "the resolve (step 7) may read it while the trace", "view of mean"),
        ("wrong-stage", "the resolve (step 7) may read it while the trace", "view of mean"),
        ("no-access-mask", "no source access flushes", "view of mean"),
        ("no-barrier-before-resolve", "layout (step 6) may write it while the last frame's blit", "vkCmdBlitImage"),
        ("no-barrier-after-resolve", "layout (step 8) may write it while the resolve", "[display]"),
    ] {
        let out = folder.run(&format!("lab {lesson}")).exits(0).says(verdict).out;
        assert!(out.split_once("Broken:").unwrap().1.contains(evidence), "{out}");
    }
}

#[test]
fn every_barrier_of_a_windowed_frame_is_missed_when_dropped() {
    let desktop = Desktop::new();
    let audit = desktop.run("lab --audit").exits(0).out;
    let whole_calls: Vec<_> =
        audit.lines().filter(|line| line.starts_with("without") && !line.contains(", only")).collect();
    assert_eq!(whole_calls.len(), repository("src/frame.rs").matches("cmd_pipeline_barrier2(").count(), "{audit}");
    assert!(whole_calls.iter().all(|line| line.contains(": objection")), "{audit}");
}

#[test]
fn what_cannot_be_shown_says_why_and_exits_with_4() {
    let folder = Folder::new();
    folder.run("lab acquire-wrong-stage").exits(4).says("no display");
    folder.run("lab no-layout-before-present").exits(4).says("no display");
    run(folder.command("lab wrong-stage").env("VK_LAYER_PATH", "/nonexistent")).exits(4).says("layer was not found");
    run(folder.command("lab gamma-twice").env("VK_LAYER_PATH", "/nonexistent")).exits(0).says("not validated");
    folder.run("lab no-such-lesson").exits(2);
}

#[test]
fn break_runs_a_lesson_in_the_window() {
    let desktop = Desktop::new();
    let broken = |lesson: &str| desktop.run(&format!("--break {lesson} --size 320x180 --frames 6 --spp 1 --exit"));
    broken("no-barrier-before-panel").exits(3).says("SYNC-HAZARD");
    broken("no-fence-wait").exits(3).says("child process").says("vkResetCommandPool");
    for lesson in ["no-swap", "one-image", "no-restart", "fixed-alpha"] {
        broken(lesson).exits_clean();
    }
}

#[test]
fn explain_prints_the_recorded_calls_and_marks_a_fault() {
    let desktop = Desktop::new();
    let text = desktop.run("explain").exits(0).out;
    let mut rest = text.as_str();
    for set in ["mean A to B", "mean B to A"] {
        for words in [
            "fence",
            "acquire",
            set,
            "dispatch",
            "SHADER_STORAGE_WRITE",
            "swap",
            "resolve",
            "blit",
            "PRESENT_SRC_KHR",
            "at BLIT",
            "present",
        ] {
            rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words} in its place:\n{text}")).1;
        }
    }
    assert!(!text.contains("\n-") && !text.contains("\n+"));
    assert!((1..=15).all(|step| text.matches(&format!("  {step}. ")).count() == 2), "{text}");

    for lesson in LESSONS {
        let marked = desktop.run(&format!("explain --break {} --svg broken.svg", lesson.name)).exits(0).out;
        let is_beside_the_frame = lesson.name == "reproject-in-place";
        let sign = if is_beside_the_frame { "changes none of these calls" } else { "\n- " };
        assert!(marked.contains(sign), "{}:\n{marked}", lesson.name);
    }
    let headless = desktop.folder.run("explain").exits(0).says("no display").says("Frame 2").says("blit").out;
    assert!(!headless.contains("acquire"));
}

#[test]
fn the_timeline_in_the_docs_is_up_to_date() {
    let desktop = Desktop::new();
    desktop.run("explain --svg frame.svg").exits(0);
    let drawn = std::fs::read_to_string(desktop.folder.path("frame.svg")).unwrap();
    assert!(drawn == repository("docs/images/frame.svg"), "run: meanlight explain --svg docs/images/frame.svg");
}

/// A block that follows `<!-- from FILE -->` must stand in that file, white space aside.
#[test]
fn code_quoted_in_the_docs_is_up_to_date() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    for page in ["docs/frame.md", "docs/sampling.md", "docs/validation.md", "docs/compute.md"] {
        let text = repository(page);
        let quotes = blocks(&text, "from");
        assert!(
            !quotes.is_empty() && quotes.len() == text.matches("```rust").count() + text.matches("```glsl").count(),
            "{page}"
        );
        for (file, code) in quotes {
            assert!(
                squeezed(&repository(file)).contains(&squeezed(code)),
                "{page} quotes what {file} no longer has:\n{code}"
            );
        }
    }
    let lab = repository("docs/lab.md");
    assert!(LESSONS.iter().all(|lesson| lab.contains(&format!("`{}`", lesson.name))));
}
