//! Drivers and systems that cannot be run here, as the stand-in loader plays them or as the compiled shaders show.

use crate::support::desktop::Desktop;
use crate::support::program::{BINARY, Folder, faulty_loader, run};
use meanlight::gpu::Instance;
use meanlight::internals::FRAME;

#[test]
fn an_integrated_gpu_with_a_small_heap_uses_the_hosts_memory_for_a_4k_picture() {
    let folder = Folder::new();
    let render = |kind| {
        let mut command = folder.faulty("render --size 3840x2160 --frames 1 --depth 1 --validate -o a.jpg");
        run(command.env("SMALL_HEAP", "1").env("POSE_AS_GPU", kind))
    };
    render("discrete").exits(1).says("has 269 MB");
    render("integrated").exits_clean();
    assert_eq!(folder.png("a.jpg").dimensions(), (3840, 2160));
}

#[test]
fn a_device_without_buffer_addresses_or_with_small_limits_says_so() {
    let folder = Folder::new();
    run(folder.faulty("render -o a.png").env("NO_ADDRESSES", "1")).exits(1).says("macOS 13");
    let least = |arguments| run(folder.faulty(arguments).env("LEAST_LIMITS", "1"));
    least("render --size 4097x8 -o a.png").exits(1).says("4096");
    least("devices --check").exits(0).says("65536 texels and 1073 MB in a buffer").says("no timestamps");
}

#[test]
fn the_first_submit_is_small_and_timestamps_of_zero_are_not_believed() {
    let folder = Folder::new();
    let mut command = folder.faulty("render --size 1920x1080 --frames 4 --json --validate -o a.jpg");
    let ran = run(command.env("POSE_AS_GPU", "1").env("ZERO_TIMESTAMPS", "1").env("CALL_LOG", "calls")).exits_clean();
    assert!(ran.json()["gpu_seconds"].as_f64().unwrap() > 0.01);
    // Believing them would take the whole render in the fourth submit.
    let calls = String::from_utf8(folder.read("calls")).unwrap();
    assert!(calls.matches("vkGetQueryPoolResults").count() > 5);
}

#[test]
fn a_share_that_cannot_sync_is_written_to_all_the_same() {
    let folder = Folder::new();
    let mut command = folder.faulty("render --size 8x8 --frames 1 -o a.png");
    run(command.env("LD_PRELOAD", faulty_loader())).exits(0).says("into fsync");
    assert_eq!(folder.png("a.png").dimensions(), (8, 8));
}

#[test]
fn a_false_warning_at_the_start_fails_no_lesson_and_no_check() {
    let folder = Folder::new();
    let with_old_loader = |arguments| run(folder.faulty(arguments).env("OLD_LOADER", "1"));
    with_old_loader("render --size 8x8 --frames 1 --validate -o a.png").exits(3).says("vkGetDeviceProcAddr");
    with_old_loader("lab no-barrier-after-trace").exits(0).says("The fault showed");
    with_old_loader("lab over-synchronised --size 32x32").exits(0).says("The fault showed");
    with_old_loader("devices --check").exits(0).says("note  WARNING").says("All checks passed");
}

#[test]
fn the_check_reports_a_device_that_fails() {
    let folder = Folder::new();
    let mut command = folder.faulty("devices --check");
    run(command.env("FAULTS", "vkCreateComputePipelines:1:-2")).exits(1).says("FAIL  spheres").says("ok    known rays");
}

#[test]
fn mesas_amd_compiler_spills_no_register() {
    let folder = Folder::new();
    let mut command = folder.program(std::path::Path::new(BINARY).with_file_name("examples/amd_registers"));
    run(command.args(["cornell", "materials"])).exits(0).says("| materials | light, by ray queries |");
}

#[test]
fn the_layers_best_practices_have_nothing_to_say() {
    let desktop = Desktop::new();
    for arguments in
        ["render cornell --size 32x32 --frames 2 --passes normal -o a.exr", "cornell --size 200x200 --frames 2 --exit"]
    {
        let mut command = desktop.on_display(desktop.folder.command(&format!("{arguments} --validate")));
        // The newer layer has a variable of its own.
        let is_older = Instance::validation_layer_version().unwrap() < Some([1, 4, 0]);
        let ran = run(match is_older {
            true => command.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT"),
            false => command.env("VK_LAYER_VALIDATE_BEST_PRACTICES", "1"),
        });
        // The older one objects to the very extensions by which it is set up and heard. That shows that the checks are on.
        let said: Vec<_> = ran.err.lines().filter(|line| line.starts_with("validation [")).collect();
        assert!(
            said.is_empty() != is_older && said.iter().all(|line| line.contains("specialuse-extension")),
            "{}",
            ran.err
        );
        ran.exits(if is_older { 3 } else { 0 });
    }
}

/// The opcodes of the function whose name starts so, each with whether it is `precise`.
fn instructions_of(spirv: &[u8], function: &str) -> Vec<(u32, bool)> {
    const NAME: u32 = 5;
    const FUNCTION: u32 = 54;
    const FUNCTION_END: u32 = 56;
    const DECORATE: u32 = 71;
    const NO_CONTRACTION: u32 = 42;
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&spirv[20..]);
    let mut rest = &words[..];
    let all: Vec<_> = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize))
        .map(|instruction| (instruction[0] & 0xFFFF, &instruction[1..]))
        .collect();
    let is_its_name =
        |operands: &[u32]| bytemuck::cast_slice::<_, u8>(&operands[1..]).starts_with(format!("{function}(").as_bytes());
    let id = all.iter().find(|(opcode, operands)| *opcode == NAME && is_its_name(operands)).unwrap().1[0];
    let is_precise = |result: &u32| all.contains(&(DECORATE, &[*result, NO_CONTRACTION]));
    all.iter()
        .skip_while(|(opcode, operands)| *opcode != FUNCTION || operands[1] != id)
        .take_while(|(opcode, _)| *opcode != FUNCTION_END)
        .map(|(opcode, operands)| (*opcode, operands.get(1).is_some_and(is_precise)))
        .collect()
}

#[test]
fn the_triangle_test_is_not_precise_and_the_guard_against_nan_is_no_test_of_a_floats_class() {
    let has_precise =
        |function| instructions_of(&FRAME.trace_model, function).iter().any(|(_, is_precise)| *is_precise);
    assert!(has_precise("add_with_dither") && !has_precise("hit_triangle") && !has_precise("align"));
    const EQUAL_OR_NOT: std::ops::RangeInclusive<u32> = 170..=171;
    const IS_NAN_OR_INFINITE: std::ops::RangeInclusive<u32> = 156..=157;
    const UNSIGNED_LESS: u32 = 176;
    let guard: Vec<_> =
        instructions_of(&FRAME.trace_model, "is_finite").into_iter().map(|(opcode, _)| opcode).collect();
    assert!(
        guard.contains(&UNSIGNED_LESS)
            && !guard.iter().any(|one| EQUAL_OR_NOT.contains(one) || IS_NAN_OR_INFINITE.contains(one))
    );
}
