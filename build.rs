//! Compiles the GLSL in `shaders/` to SPIR-V, which `src/shaders.rs` embeds in the program.

use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, process};

/// Each shader's name, source file and stage, and the macro defined for it.
const SHADERS: [(&str, &str, ShaderKind, Option<&str>); 5] = [
    ("trace-spheres", "trace.comp", ShaderKind::Compute, None),
    ("resolve", "resolve.comp", ShaderKind::Compute, None),
    ("measure", "measure.comp", ShaderKind::Compute, None),
    ("panel-vertex", "panel.vert", ShaderKind::Vertex, None),
    ("panel-fragment", "panel.frag", ShaderKind::Fragment, None),
];

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    if let Err(error) = compile_all() {
        // shaderc's errors start with the file and the line.
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
        process::exit(1);
    }
}

fn compile_all() -> Result<(), Box<dyn Error>> {
    let (compiler, folder) = (Compiler::new()?, PathBuf::from(env::var("OUT_DIR")?));
    for (name, file, kind, define) in SHADERS {
        let mut options = CompileOptions::new()?;
        options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
        options.set_warnings_as_errors();
        options.set_include_callback(|file, _, _, _| source(file));
        if let Some(define) = define {
            options.add_macro_definition(define, None);
        }
        // Left unoptimised: drivers optimise anyway, and debuggers can show the variables' names.
        let main = source(file)?;
        let spirv = compiler.compile_into_spirv(&main.content, kind, &main.resolved_name, "main", Some(&options))?;
        fs::write(folder.join(format!("{name}.spv")), spirv.as_binary_u8())?;
    }
    Ok(())
}

fn source(file: &str) -> Result<ResolvedInclude, String> {
    let resolved_name = format!("shaders/{file}");
    let content = fs::read_to_string(&resolved_name).map_err(|error| format!("{resolved_name}: {error}"))?;
    Ok(ResolvedInclude { resolved_name, content })
}
