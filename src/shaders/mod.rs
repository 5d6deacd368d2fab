//! The shaders: those that `build.rs` compiled, what they expect of the host, and with the feature
//! `live-shaders` those of a folder, compiled while the program runs.

mod built_in;
#[cfg(feature = "live-shaders")]
mod compile;
#[cfg(feature = "live-shaders")]
mod folder;
mod interface;
#[cfg(not(feature = "live-shaders"))]
mod no_folder;
#[cfg(feature = "live-shaders")]
mod reflect;

pub use built_in::{
    DENOISE, FRAME, FrameShaders, LAB_LATE_WRITE, LAB_UNDEFINED, MAGNIFY, MEASURE_NOISE, PANEL, PATCHED, Patched,
    REPROJECT, Spirv,
};
#[cfg(feature = "live-shaders")]
pub use folder::ShaderFolder;
pub use interface::{
    BackdropKind, Content, DENOISE_GROUP, DENOISE_PICTURE_GROUPS, DENOISE_ROWS, DenoiseConstants, GROUP,
    MAGNIFIER_SIDE, MagnifiedPixels, MagnifyConstants, NOISE_GROUPS, NoiseConstants, NoiseSums, PanelConstants,
    Quantity, ReprojectConstants, ResolveConstants, Sight, TearConstants, TraceConstants, groups_covering,
};
#[cfg(not(feature = "live-shaders"))]
pub use no_folder::ShaderFolder;
