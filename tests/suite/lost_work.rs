//! Each way in which a render could be lost: signals, checkpoints, and files that cannot be written.

use crate::support::desktop::Running;
use crate::support::gltf::{Gltf, png};
use crate::support::program::{BINARY, Folder, Ran, eventually, run};
use meanlight::internals::Saved;
use serde_json::json;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

const SMALL: &str = "--size 64x36 --spp 3";
const ENDLESS: &str = "--frames 5000000";

/// A render that has got as far as tracing samples.
struct Rendering<'a> {
    folder: &'a Folder,
    process: Running,
}

impl<'a> Rendering<'a> {
    fn start(folder: &'a Folder, arguments: &str) -> Self {
        Self::of(folder, folder.faulty(&format!("render {arguments}")))
    }

    fn of(folder: &'a Folder, command: Command) -> Self {
        let mut rendering = Self::launch(folder, command);
        rendering.await_more_frames();
        rendering
    }

    fn launch(folder: &'a Folder, mut command: Command) -> Self {
        folder.write("logs/calls", "");
        command.env("CALL_LOG", folder.path("logs/calls"));
        let process = Running::start(command.stderr(std::fs::File::create(folder.path("logs/stderr")).unwrap()));
        Self { folder, process }
    }

    fn await_more_frames(&mut self) {
        let dispatches = || String::from_utf8(self.folder.read("logs/calls")).unwrap().matches("Dispatch").count();
        let before = dispatches();
        eventually("some frames", || {
            assert!(
                self.process.0.try_wait().unwrap().is_none(),
                "{:?}",
                String::from_utf8(self.folder.read("logs/stderr"))
            );
            (dispatches() > before + 140).then_some(())
        });
    }

    fn end(self, signal: i32) -> Ran {
        self.process.signal(signal);
        self.end_under(|_| {})
    }

    fn end_under(mut self, meanwhile: impl Fn(&Running)) -> Ran {
        let status = eventually("the exit", || {
            self.process.0.try_wait().unwrap().or_else(|| (meanwhile(&self.process), None).1)
        });
        Ran::of(Output { status, stdout: Vec::new(), stderr: self.folder.read("logs/stderr") })
    }
}

fn samples(folder: &Folder, name: &str) -> u32 {
    Saved::read(&folder.path(name)).unwrap().header.samples
}

/// All that the program has left, the tests' own folders aside.
fn files(folder: &Folder) -> Vec<String> {
    folder.names().into_iter().filter(|name| !["loader", "logs"].contains(&name.as_str())).collect()
}

#[test]
fn each_signal_saves_the_mean_so_far() {
    for (signal, output, mean) in [
        (libc::SIGINT, "a.exr", "a.exr"),
        (libc::SIGTERM, "a.png", "a.checkpoint.exr"),
        (libc::SIGHUP, "a.exr", "a.exr"),
    ] {
        let folder = Folder::new();
        let ran = Rendering::start(&folder, &format!("{SMALL} {ENDLESS} -o {output}")).end(signal);
        ran.exits(128 + signal).says(&format!("meanlight render --resume {mean} -o {output}"));
        folder.run(&format!("render {SMALL} --frames {} -o whole.exr", samples(&folder, mean) / 3)).exits(0);
        assert!(folder.path(output).exists() && folder.channels(mean) == folder.channels("whole.exr"));
    }
}

#[test]
fn an_interrupted_exr_is_denoised_like_a_finished_one() {
    let folder = Folder::new();
    let ran = Rendering::start(&folder, &format!("{SMALL} {ENDLESS} --denoise -o a.exr")).end(libc::SIGINT);
    ran.exits(130).says("denoised, interrupted").says("--resume a.exr -o a.exr");
    let frames = samples(&folder, "a.exr") / 3;
    folder.run(&format!("render {SMALL} --frames {frames} --denoise -o whole.exr")).exits(0);
    assert!(folder.channels("a.exr") == folder.channels("whole.exr"));
}

#[test]
fn an_interrupt_after_the_last_sample_leaves_a_checkpoint_that_only_needs_denoising() {
    const PICTURE: &str = "--size 480x270 --frames 1";
    let folder = Folder::new();
    folder.run(&format!("render {PICTURE} -o raw.exr")).exits(0);
    // The file that is there must not give way to a raw picture.
    let earlier = folder.read("raw.exr");
    folder.write("a.exr", &earlier);
    let command = folder.command(&format!("render {PICTURE} --denoise --checkpoint-seconds 0 -o a.exr"));
    let rendering = Rendering::launch(&folder, command);
    eventually("the only sample", || folder.path("a.checkpoint.exr").exists().then_some(()));
    rendering.end(libc::SIGINT).exits(130).says("--resume a.checkpoint.exr -o a.exr");
    assert!(folder.read("a.exr") == earlier);

    let report = folder.run("render --resume a.checkpoint.exr -o a.exr --json").exits(0).json();
    assert!(report["gpu_seconds"] == 0.0 && report["denoise_seconds"].is_number(), "{report}");
    assert!(folder.channel("a.exr", "meanG") == folder.channel("raw.exr", "G"));
    assert_eq!(files(&folder), ["a.exr", "raw.exr"]);
}

#[test]
fn a_second_interrupt_quits_at_once_but_a_second_hang_up_does_not() {
    for (signal, is_saved) in [(libc::SIGINT, false), (libc::SIGHUP, true)] {
        let folder = Folder::new();
        // Saving a picture of this size takes far longer than the next signal does.
        let mut rendering = Rendering::start(&folder, &format!("--size 2000x1500 --depth 1 {ENDLESS} -o a.exr"));
        rendering.await_more_frames();
        let ran = rendering.end_under(|process| process.signal(signal)).exits(128 + signal);
        assert!(!ran.err.contains("Nothing was written"));
        assert_eq!(folder.path("a.exr").exists(), is_saved);
    }
}

#[test]
fn under_nohup_a_render_outlives_its_terminal() {
    let folder = Folder::new();
    let mut command = folder.faulty(&format!("render {SMALL} {ENDLESS} -o a.exr"));
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_IGN))) };
    let mut rendering = Rendering::of(&folder, command);
    rendering.process.signal(libc::SIGHUP);
    rendering.await_more_frames();
    rendering.await_more_frames();
    rendering.end(libc::SIGTERM).exits(128 + libc::SIGTERM);
}

#[test]
fn an_unfinished_render_replaces_only_the_file_that_it_resumed() {
    for (output, left) in
        [("a.exr", &["a.checkpoint.exr", "a.exr"][..]), ("a.png", &["a.checkpoint.exr", "a.png", "a.unfinished.png"])]
    {
        let folder = Folder::new();
        folder.run(&format!("render {SMALL} --frames 2 -o {output}")).exits(0);
        let finished = folder.read(output);
        let rendering = Rendering::start(&folder, &format!("{SMALL} {ENDLESS} --checkpoint-seconds 0 -o {output}"));
        rendering.end(libc::SIGINT).exits(130).says("--resume a.checkpoint.exr");
        assert!(folder.read(output) == finished && files(&folder) == left, "{:?}", files(&folder));

        // With no flags, it goes on towards the same end.
        let (before, resumed) = (samples(&folder, "a.checkpoint.exr"), "--resume a.checkpoint.exr -o a.checkpoint.exr");
        Rendering::start(&folder, resumed).end(libc::SIGINT).exits(130);
        assert!(samples(&folder, "a.checkpoint.exr") > before && files(&folder) == left);
    }
}

#[test]
fn another_view_never_takes_the_place_of_the_mean() {
    let folder = Folder::new();
    folder.run("render --size 8x8 --frames 2 -o a.checkpoint.exr").exits(0);
    let mean = folder.read("a.checkpoint.exr");
    symlink("a.checkpoint.exr", folder.path("link.exr")).unwrap();
    for output in ["a.checkpoint.exr", "./a.checkpoint.exr", "link.exr"] {
        folder
            .run(&format!("render --resume a.checkpoint.exr --view normals -o {output}"))
            .exits(1)
            .says("would replace it");
    }
    folder.run("render --resume a.checkpoint.exr --frames 3 --view normals -o a.png").exits(0);
    assert!(folder.read("a.checkpoint.exr") == mean);
}

#[test]
fn a_checkpoint_survives_a_kill_and_goes_when_its_render_ends_however_it_is_spelt() {
    let folder = Folder::new();
    folder.write("a.checkpoint.exr", "precious");
    symlink(".", folder.path("here")).unwrap();
    let absolute = folder.path("a.checkpoint-2.exr").display().to_string();
    for spelling in ["a.checkpoint-2.exr", "./a.checkpoint-2.exr", "here/a.checkpoint-2.exr", &absolute] {
        drop(Rendering::start(&folder, &format!("{SMALL} {ENDLESS} --checkpoint-seconds 0 -o a.png")));
        let frames = samples(&folder, "a.checkpoint-2.exr") / 3;
        folder.run(&format!("render --resume {spelling} --frames {frames} -o a.png")).exits(0);
        assert!(folder.path("a.checkpoint-2.exr").exists(), "a look at it does not end the render");
        folder.run(&format!("render --resume {spelling} --frames {} -o a.png", frames + 1)).exits(0);
        assert!(!folder.path("a.checkpoint-2.exr").exists(), "{spelling}");
    }
    folder.run(&format!("render {SMALL} --frames 300 --checkpoint-seconds 0 -o a.png")).exits(0);
    assert!(!folder.path("a.checkpoint-2.exr").exists() && folder.read("a.checkpoint.exr") == b"precious");
}

#[test]
fn writing_a_mean_out_keeps_its_file_and_its_goal() {
    let folder = Folder::new();
    folder.run("render --size 8x8 --frames 300 -o a.checkpoint.exr").exits(0);
    folder.run("render --resume a.checkpoint.exr -o a.png").exits(0);
    folder
        .run("render --resume a.checkpoint.exr --until-noise 0.00001 --frames 300 -o a.png")
        .exits(0)
        .says("A higher --frames");
    assert_eq!(samples(&folder, "a.checkpoint.exr"), 300);

    Rendering::start(&folder, &format!("{SMALL} {ENDLESS} -o b.exr")).end(libc::SIGINT).exits(130);
    folder.run(&format!("render --resume b.exr --frames {} -o copy.exr", samples(&folder, "b.exr") / 3)).exits(0);
    assert_eq!(Saved::read(&folder.path("copy.exr")).unwrap().header.recipe.goal.unwrap().frames, 5_000_000);
}

#[test]
fn an_interrupted_png_is_written_even_if_its_checkpoint_has_no_room() {
    let folder = Folder::new();
    let script = format!(
        "ulimit -f 400; exec timeout --preserve-status -s INT 4 \"$0\" render --size 320x180 {ENDLESS} -o a.png"
    );
    run(folder.program("sh").args(["-c", &script, BINARY]).env("MESA_SHADER_CACHE_DISABLE", "true"))
        .exits(1)
        .says("The picture so far is in a.png");
    assert_eq!(folder.png("a.png").dimensions(), (320, 180));
}

#[test]
fn a_second_render_to_a_file_being_rendered_is_refused() {
    let folder = Folder::new();
    symlink("a.exr", folder.path("link.exr")).unwrap();
    let first = Rendering::start(&folder, &format!("{SMALL} {ENDLESS} -o a.exr"));
    let second = |output: &str| folder.run(&format!("render --size 8x8 --frames 1 -o {output}"));
    for output in ["a.exr", "./a.exr", "link.exr"] {
        second(output).exits(1).says("another meanlight is rendering to it");
    }
    second("b.exr").exits(0);
    drop(first);
    second("a.exr").exits(0);
    assert_eq!(files(&folder), ["a.exr", "b.exr", "link.exr"]);
}

#[test]
fn a_dangling_link_is_followed() {
    let folder = Folder::new();
    folder.write("store/other", "");
    symlink("store/a.exr", folder.path("first.exr")).unwrap();
    symlink("first.exr", folder.path("a.exr")).unwrap();
    Rendering::start(&folder, &format!("{SMALL} {ENDLESS} -o a.exr")).end(libc::SIGINT).exits(130);
    assert!(samples(&folder, "store/a.exr") > 0);
    std::fs::remove_file(folder.path("store/a.exr")).unwrap();
    folder.run("render --size 8x8 --frames 2 -o a.exr").exits(0);
    assert!(samples(&folder, "store/a.exr") == 2 && folder.path("a.exr").is_symlink());

    symlink("circle.exr", folder.path("circle.exr")).unwrap();
    folder.run("render -o circle.exr").exits(1).says("circle");
}

#[test]
fn any_file_that_the_scene_names_is_an_input() {
    let (folder, mut model) = (Folder::new(), Gltf::textured("used.png"));
    for uri in ["unused%20one.png", "missing.png", "../outside.png"] {
        model.push("images", json!({"uri": uri}));
    }
    folder.write("m/model.gltf", model.text());
    for name in ["m/used.png", "m/unused one.png", "outside.png"] {
        folder.write(name, png(1, &[[1, 2, 3, 255]]));
    }
    for input in ["m/used.png", "m/../m/used.png", "'m/unused one.png'", "m/missing.png", "outside.png"] {
        folder.run(&format!("render m/model.gltf --size 8x8 -o {input}")).exits(1).says("one of the scene's inputs");
    }
    folder.run("render --size 8x4 --frames 1 -o sky.exr").exits(0);
    folder.run("render cornell --env sky.exr -o ./sky.exr").exits(1).says("one of the scene's inputs");
    folder.run("render m/model.gltf --env sky.exr --size 8x8 --frames 1 -o a.exr").exits(0);
    std::fs::remove_file(folder.path("m/model.gltf")).unwrap();
    folder.run("render --resume a.exr -o sky.exr").exits(1).says("one of the scene's inputs");
}

/// These renders would take days, so each must be refused before it starts.
#[test]
fn a_long_name_a_full_disk_and_too_little_memory_are_found_before_tracing() {
    let folder = Folder::new();
    folder.run(&format!("render {ENDLESS} -o {}.png", "n".repeat(252))).exits(1).says("too long");

    folder.write("a.exr", "the old picture");
    let limited = |limit: &str, arguments: &str| {
        let script = format!("ulimit {limit}; exec \"$0\" render {ENDLESS} {arguments} -o a.exr");
        run(folder.program("sh").args(["-c", &script, BINARY]).env("MESA_SHADER_CACHE_DISABLE", "true"))
    };
    // A cap on the size of files stands in for a full disk. Mesa needs a little room of its own.
    limited("-f 200", "--size 320x180").exits(1).says("cannot write a.exr: there is no room");
    // The picture's images take 1.9 GB of this, and saving it another 1.3 GB.
    limited("-v 3000000", "--size 8000x5000").exits(1).says("cannot write a.exr").says("memory");
    assert!(files(&folder) == ["a.exr"] && folder.read("a.exr") == b"the old picture");
}

#[test]
fn the_longest_name_still_gets_its_checkpoint() {
    let (folder, output) = (Folder::new(), format!("{}.png", "é".repeat(125)));
    Rendering::start(&folder, &format!("{SMALL} {ENDLESS} -o {output}")).end(libc::SIGINT).exits(130);
    assert!(samples(&folder, &format!("{}.checkpoint.exr", "é".repeat(100))) > 0);
}

#[test]
fn if_the_last_write_fails_the_picture_is_saved_somewhere_else() {
    for (frames, signal, rescued) in
        [(ENDLESS, libc::SIGINT, "a.checkpoint.exr"), ("--frames 9000", libc::SIGCONT, "a.rescued.exr")]
    {
        let folder = Folder::new();
        std::fs::create_dir(folder.path("out")).unwrap();
        let rendering = Rendering::start(&folder, &format!("{SMALL} {frames} -o out/a.exr"));
        std::fs::remove_dir_all(folder.path("out")).unwrap();
        let ran = rendering.end(signal).exits(1).says("cannot write out/a");
        ran.says(&format!("It was saved as {}", folder.path(rescued).display()));
        assert!(samples(&folder, rescued) > 0);
    }
}
