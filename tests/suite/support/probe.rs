//! Runs a test's own GLSL, which can include the product's, in place of the trace shader.

use meanlight::gpu::Gpu;
use meanlight::internals::{FRAME, FrameShaders};
use meanlight::settings::Traversal;
use meanlight::{Renderer, Settings};
use std::borrow::Cow;
use std::sync::Arc;

/// A trace shader, with `edit` applied to the text of each file.
fn compile(entry: &str, traversal: Traversal, edit: &dyn Fn(&str, String) -> String) -> Cow<'static, [u8]> {
    let source = |file: &str| {
        edit(file, std::fs::read_to_string(format!("{}/shaders/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap())
    };
    let mut options = shaderc::CompileOptions::new().unwrap();
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_3 as u32);
    if traversal == Traversal::Hardware {
        options.add_macro_definition("RAY_QUERIES", None);
    }
    options.set_include_callback(|file, _, _, _| {
        Ok(shaderc::ResolvedInclude { resolved_name: file.into(), content: source(file) })
    });
    let compiler = shaderc::Compiler::new().unwrap();
    let spirv =
        compiler.compile_into_spirv(&source(entry), shaderc::ShaderKind::Compute, entry, "main", Some(&options));
    spirv.unwrap_or_else(|error| panic!("{error}")).as_binary_u8().to_vec().into()
}

fn entry_point(settings: &Settings) -> &'static str {
    if settings.integral.scene.as_model().is_some() { "model/trace.comp" } else { "trace.comp" }
}

/// A finished renderer whose trace shader has, for each edit, the old text in a file replaced by the new.
pub fn patched(gpu: &Arc<Gpu>, settings: &Settings, edits: &[[&str; 3]]) -> Renderer {
    let edit = |name: &str, text: String| {
        edits.iter().filter(|[file, ..]| *file == name).fold(text, |text, [file, old, new]| {
            assert_eq!(text.matches(old).count(), 1, "`{old}` must stand once in {file}");
            text.replace(old, new)
        })
    };
    let mut renderer = Renderer::new(gpu, settings.clone()).unwrap();
    let spirv = compile(entry_point(settings), renderer.traversal(), &edit);
    let [trace_spheres, trace_model, trace_model_relay, trace_model_queries] = [(); 4].map(|()| spirv.clone());
    let shaders = FrameShaders { trace_spheres, trace_model, trace_model_relay, trace_model_queries, ..FRAME };
    // SAFETY: the patched shader keeps the bindings and constants of the real one.
    unsafe { renderer.replace_shaders(shaders) }.unwrap();
    renderer.finish().unwrap();
    renderer
}

/// Averages what `body` returns as a `vec3` for each `pixel` and sample `index`. The generator is seeded.
pub fn sampling(gpu: &Arc<Gpu>, settings: &Settings, body: &str) -> Renderer {
    let entry = entry_point(settings);
    let probe = format!(
        "vec3 probe(uvec2 pixel, uint index) {{ seed_random(pixel, index, trace.seed); {body} }}
         void main() {{"
    );
    let mut edits = vec![[entry, "void main() {", &probe]];
    edits.extend(match entry {
        "trace.comp" => vec![[entry, "samples, take_sample(", "samples, probe("]],
        _ => vec![
            [entry, "Hit hit = trace_rays(ray, path_goes_on);", ""],
            [entry, "bounce(ray, hit)", "false"],
            [entry, "result_of(path)", "PathResult(probe(pixel, index), 0.0, 0.0, false, true)"],
        ],
    });
    patched(gpu, settings, &edits)
}

/// Stores what `body` returns as a `vec4` for each `pixel`. It also sees the newest `mean`.
pub fn storing(gpu: &Arc<Gpu>, settings: &Settings, body: &str) -> Renderer {
    let main = format!(
        "vec4 probe(uvec2 pixel, vec4 mean) {{ {body} }}
         void main() {{
             uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
             if (any(greaterThanEqual(pixel, trace.size))) return;
             seed_random(pixel, trace.first_sample, trace.seed);
             imageStore(next_mean, ivec2(pixel), probe(pixel, trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel))));
         }}
         void unused() {{"
    );
    patched(gpu, settings, &[[entry_point(settings), "void main() {", &main]])
}

/// Runs a probe again. It can tell what is asked of it from `trace.depth` and `trace.seed`.
pub fn ask(renderer: &mut Renderer, depth: u32, seed: u32) -> Vec<glam::Vec4> {
    let mut settings = renderer.settings().clone();
    (settings.integral.depth, settings.integral.seed) = (depth, seed);
    renderer.apply(&settings).unwrap();
    renderer.finish().unwrap();
    renderer.read_mean().unwrap().values.into_iter().map(glam::Vec4::from).collect()
}
