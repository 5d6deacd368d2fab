use crate::support::program::{Folder, Ran, run};
use crate::support::*;
use std::process::Stdio;

#[test]
fn render_writes_both_formats_and_one_line_of_json() {
    let folder = Folder::new();
    let report =
        folder.run("render --size 33X17 --frames 3 --spp 2 --seed 4 -o a.EXR --json --validate").exits_clean().json();
    for (key, value) in [("width", 33), ("height", 17), ("frames", 3), ("samples", 6), ("rejected_samples", 0)] {
        assert_eq!(report[key], value);
    }
    let number = |key: &str| report[key].as_f64().unwrap();
    assert!(report["device"].is_string() && number("noise") > 0.0);
    assert!(0.0 < number("gpu_seconds") && number("gpu_seconds") < number("wall_seconds"));

    let mut settings = spheres([33, 17], 3, 2);
    settings.integral.seed = 4;
    assert_eq!(rgb(&folder.exr("a.EXR")), rgb(&render(&gpu(), &settings)));
    assert!(
        folder.run("render --size 33x17 --frames 3 --spp 2 --seed 4 -o a.png --validate").exits_clean().out.is_empty()
    );
    for (level, linear) in folder.png("a.png").iter().zip(rgb(&folder.exr("a.EXR"))) {
        assert!((f64::from(meanlight::internals::from_srgb(f32::from(*level) / 255.0)) - linear).abs() < 0.005);
    }
}

#[test]
fn bad_flags_exit_with_2_and_need_no_vulkan() {
    let folder = Folder::new();
    let flags = [
        "--size 0x5",
        "--size 640",
        "--size 99999x5",
        "--frames 0",
        "--spp 0",
        "--spp auto",
        "--spp 100000",
        "--depth 0",
        "--depth 9999",
        "--frames 5000 --spp 5000",
        "--fov 180",
        "--fov nan",
        "--eye 1,2",
        "--eye 1,1,1 --target 1,1,1",
        "--exposure inf",
        "--exposure 900",
        "--until-noise 0",
        "--view nothing",
        "--set large.radius=-1",
        "--set moon.radius=1",
        "--aperture -1",
        "--up 0,0,0",
        "--bogus",
    ];
    for arguments in flags
        .map(|flags| format!("render -o a.png {flags}"))
        .into_iter()
        .chain(["render -o a.gif".into(), "render".into()])
    {
        let ran = run(folder.command(&arguments).env("VK_ICD_FILENAMES", "/nonexistent"));
        assert_eq!(ran.code, 2, "{arguments}: {}", ran.err);
    }
    assert!(folder.names().is_empty());
}

#[test]
fn negative_values_are_values() {
    let folder = Folder::new();
    folder.run("render --size 8x8 --frames 1 -o a.png --eye -1,2,3 --target -0.5,0,0 --exposure -2").exits(0);
    folder.run("render --size 8x8 --frames 1 -o b.png '--eye=-1, 2, 3' --target=-.5,0,0 --exposure=-2").exits(0);
    assert_eq!(folder.png("a.png"), folder.png("b.png"));
}

#[test]
fn an_unwritable_output_is_reported_before_rendering() {
    let folder = Folder::new();
    folder.write("folder.png/file", "");
    for output in ["missing/a.png", "folder.png", "/proc/a.png"] {
        folder.run(&format!("render --frames 16000000 -o {output}")).exits(1).says("cannot write").says(output);
    }
}

#[test]
fn each_missing_piece_has_its_own_message() {
    let folder = Folder::new();
    let render = "render --size 8x8 --frames 1 -o a.png";
    run(folder.command(render).env("VK_ICD_FILENAMES", "/nonexistent")).exits(1).says("no Vulkan driver");
    run(folder.command("devices").env("VK_ICD_FILENAMES", "/nonexistent")).exits(1).says("no Vulkan driver");
    run(folder.command(&format!("{render} --validate")).env("VK_LAYER_PATH", "/nonexistent"))
        .exits(1)
        .says("validation layer was not found");
    run(folder.command(render).env("VK_LAYER_PATH", "/nonexistent")).exits(0);
    folder.run("").exits(1).says("no display").says("meanlight render");
    folder.run(&format!("{render} --device no-such-card")).exits(1).says("no device matches").says("0: ");
    // A file that is no library ends the search for one.
    folder.write("broken/libvulkan.so.1", "not a library");
    run(folder.command(render).env("LD_LIBRARY_PATH", folder.path("broken"))).exits(1).says("loader was not found");
    run(folder.command("--help").env("LD_LIBRARY_PATH", folder.path("broken"))).exits(0).says("Examples:");
}

#[test]
fn the_small_commands_work() {
    let folder = Folder::new();
    folder.run("devices").exits(0).says("0: ").says("Vulkan 1.");
    folder.run("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
    for shell in ["bash", "zsh", "fish"] {
        folder.run(&format!("completions {shell}")).exits(0).says("until-noise");
    }
    let help = |no_color| run(folder.command("--help").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color)).out;
    assert!(help("").contains('\x1b') && !help("1").contains('\x1b'));
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = Folder::new();
    for arguments in ["lab", "devices", "completions bash", "explain", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(Ran::of(output).exits(0).err, "", "{arguments}");
    }
}

#[test]
fn bench_agrees_with_the_true_error_and_with_the_clock() {
    let (folder, picture) = (Folder::new(), "spheres --size 320x180 --sampler hash --frames 8 --spp 4");
    let start = std::time::Instant::now();
    let figures = folder.run(&format!("bench {picture} --json --validate")).exits_clean().json();
    let (wall_seconds, number) = (start.elapsed().as_secs_f64(), |key: &str| figures[key].as_f64().unwrap());

    // Against Mitsuba's converged picture, of which bench knows nothing.
    let rendered = folder.run(&format!("render {picture} --seed 9 -o a.exr --json")).exits(0).json();
    let truth = rgb(&folder.exr(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/references/spheres.exr")));
    let errors = rgb(&folder.exr("a.exr"))
        .into_iter()
        .zip(truth)
        .map(|(got, truth)| (got - truth).powi(2) / (truth * truth + 0.01));
    let true_mse = mean(errors);
    assert_close(number("relative_mse"), true_mse, 0.1);
    assert_close(number("noise"), rendered["noise"].as_f64().unwrap(), 0.05);

    // Both of its runs lie within the process's life, and other tests may slow either program down.
    let (seconds, render_seconds) = (number("gpu_seconds"), rendered["gpu_seconds"].as_f64().unwrap());
    assert!(
        2.0 * seconds < wall_seconds && seconds > render_seconds / 20.0,
        "{seconds} {render_seconds} {wall_seconds}"
    );
    assert_close(number("paths_per_second"), 320.0 * 180.0 * 32.0 / seconds, 1e-9);
    assert_close(number("efficiency"), 1.0 / (true_mse * seconds), 0.1);
    folder.run("bench cornell --size 16x9 --frames 1").exits(0).says("efficiency");
    folder.run("bench --denoise").exits(2).says("raw mean");
}

#[test]
fn the_example_renders_through_the_library() {
    let folder = Folder::new();
    run(&mut folder.program(std::path::Path::new(program::BINARY).with_file_name("examples/render")))
        .exits(0)
        .says("64 samples");
    assert_eq!(folder.png("meanlight-example.png").dimensions(), (320, 180));
}
