//! GLSL to SPIR-V, for `build.rs` and for `--shaders` alike.

use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};

/// A file that includes itself would otherwise overflow shaderc's stack.
const DEEPEST_INCLUDE: usize = 32;

/// Ray queries need modules of their own, which devices that lack them never see.
const RAY_QUERIES: &[&str] = &["RAY_QUERIES"];

/// The frame's shaders, named as the fields of `FrameShaders`, with their files and the macros to define.
pub const FRAME_FILES: [(&str, &str, &[&str]); 11] = [
    ("trace_spheres", "trace.comp", &[]),
    ("trace_model", "model/trace.comp", &[]),
    ("trace_model_relay", "model/relay.comp", &[]),
    ("trace_model_queries", "model/trace.comp", RAY_QUERIES),
    ("trace_spheres_pass", "passes/spheres.comp", &[]),
    ("trace_model_pass", "passes/model.comp", &[]),
    ("trace_model_queries_pass", "passes/model.comp", RAY_QUERIES),
    ("resolve", "resolve.comp", &[]),
    ("learn", "guide/learn.comp", &[]),
    ("learn_queries", "guide/learn.comp", RAY_QUERIES),
    ("digest", "guide/digest.comp", &[]),
];

/// Gives a file's text, and the name by which errors are to call it.
pub type Read<'a> = &'a dyn Fn(&str) -> Result<ResolvedInclude, String>;

/// Each line of an error starts with its file and line. `with_source` puts the GLSL and its line numbers
/// into the SPIR-V, for a debugger such as RenderDoc's.
pub fn compile(
    compiler: &Compiler,
    file: &str,
    macros: &[&str],
    read: Read,
    with_source: bool,
) -> Result<Vec<u8>, String> {
    let mut options = CompileOptions::new().map_err(|error| error.to_string())?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_3 as u32);
    options.set_warnings_as_errors();
    macros.iter().for_each(|name| options.add_macro_definition(name, None));
    options.set_include_callback(|file, _, _, depth| match depth {
        ..DEEPEST_INCLUDE => read(file),
        _ => Err(format!("{file} includes itself")),
    });
    if with_source {
        options.set_generate_debug_info();
    }
    let kind = match file.rsplit('.').next() {
        Some("vert") => ShaderKind::Vertex,
        Some("frag") => ShaderKind::Fragment,
        _ => ShaderKind::Compute,
    };
    // Left unoptimised: drivers optimise anyway, and debuggers can show the variables' names.
    let main = read(file)?;
    match compiler.compile_into_spirv(&main.content, kind, &main.resolved_name, "main", Some(&options)) {
        Ok(spirv) => Ok(spirv.as_binary_u8().to_vec()),
        Err(shaderc::Error::CompilationError(_, message)) => Err(message.trim().to_owned()),
        Err(other) => Err(format!("{}: {other}", main.resolved_name)),
    }
}
