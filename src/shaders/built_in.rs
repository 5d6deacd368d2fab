//! The SPIR-V that `build.rs` made.

use std::borrow::Cow;

macro_rules! spirv {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".spv"))
    };
}

pub type Spirv = Cow<'static, [u8]>;

/// The shaders that the frame dispatches.
#[derive(Clone)]
pub struct FrameShaders {
    pub trace_spheres: Spirv,
    pub trace_model: Spirv,
    /// The same picture, for paths that are too long for one invocation of lavapipe's.
    pub trace_model_relay: Spirv,
    /// The same picture by ray queries.
    pub trace_model_queries: Spirv,
    /// These three average something other than light.
    pub trace_spheres_pass: Spirv,
    pub trace_model_pass: Spirv,
    pub trace_model_queries_pass: Spirv,
    pub resolve: Spirv,
    /// These three run between frames, and learn where a model's light is.
    pub learn: Spirv,
    pub learn_queries: Spirv,
    pub digest: Spirv,
}

pub const FRAME: FrameShaders = FrameShaders {
    trace_spheres: Cow::Borrowed(spirv!("trace_spheres")),
    trace_model: Cow::Borrowed(spirv!("trace_model")),
    trace_model_relay: Cow::Borrowed(spirv!("trace_model_relay")),
    trace_model_queries: Cow::Borrowed(spirv!("trace_model_queries")),
    trace_spheres_pass: Cow::Borrowed(spirv!("trace_spheres_pass")),
    trace_model_pass: Cow::Borrowed(spirv!("trace_model_pass")),
    trace_model_queries_pass: Cow::Borrowed(spirv!("trace_model_queries_pass")),
    resolve: Cow::Borrowed(spirv!("resolve")),
    learn: Cow::Borrowed(spirv!("learn")),
    learn_queries: Cow::Borrowed(spirv!("learn_queries")),
    digest: Cow::Borrowed(spirv!("digest")),
};
pub const MEASURE_NOISE: &[u8] = spirv!("measure_noise");
pub const MAGNIFY: &[u8] = spirv!("magnify");
pub const REPROJECT: &[u8] = spirv!("reproject");
pub const PANEL: [&[u8]; 2] = [spirv!("panel_vertex"), spirv!("panel_fragment")];
pub const LAB_LATE_WRITE: &[u8] = spirv!("lab_late_write");
pub const LAB_UNDEFINED: &[u8] = spirv!("lab_undefined");

/// Those of `shaders/denoise/`.
pub struct DenoiseShaders {
    pub measure: &'static [u8],
    pub describe: &'static [u8],
    pub convolve: &'static [u8],
    pub halve: &'static [u8],
    pub sketch: &'static [u8],
    pub filter: &'static [u8],
    pub finish: &'static [u8],
    pub balance: &'static [u8],
}

pub const DENOISE: DenoiseShaders = DenoiseShaders {
    measure: spirv!("denoise_measure"),
    describe: spirv!("denoise_describe"),
    convolve: spirv!("denoise_convolve"),
    halve: spirv!("denoise_halve"),
    sketch: spirv!("denoise_sketch"),
    filter: spirv!("denoise_filter"),
    finish: spirv!("denoise_finish"),
    balance: spirv!("denoise_balance"),
};

/// One of the patches in `shaders/faults/`.
pub struct Patched {
    pub name: &'static str,
    pub patch: &'static str,
    /// The file and line of its first edit.
    pub place: &'static str,
    /// The frame's shaders with it applied, or why it no longer fits them.
    pub shaders: Result<FrameShaders, &'static str>,
}

pub static PATCHED: &[Patched] = include!(concat!(env!("OUT_DIR"), "/patched.rs"));
