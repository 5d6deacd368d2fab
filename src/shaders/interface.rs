//! The Rust side of the shaders' push constants and buffers. A test reflects the SPIR-V and compares
//! each field's offset with the one here.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// Pixels in a workgroup, as in `shaders/bindings.glsl`.
pub const GROUP: [u32; 2] = [8, 8];

pub fn groups_covering([width, height]: [u32; 2]) -> [u32; 2] {
    [width.div_ceil(GROUP[0]), height.div_ceil(GROUP[1])]
}

/// See `shaders/constants.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct TraceConstants {
    pub eye: Vec3,
    pub first_sample: u32,
    pub corner: Vec3,
    pub sample_count: u32,
    pub right: Vec3,
    pub samples_held: u32,
    pub down: Vec3,
    pub seed: u32,
    pub size: [u32; 2],
    pub tile_origin: [u32; 2],
    pub depth: u32,
    pub orthographic: u32,
    pub lens_radius: f32,
    pub focus_distance: f32,
    pub guide_address: u64,
}

/// What a sample measures: see `shaders/passes/pass.glsl`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Quantity {
    #[default]
    Radiance,
    Normal,
    Albedo,
    Random,
    Pick,
    /// The albedo, and in a second layer the normal and the depth.
    Surface,
    Guide,
    /// See `shaders/shape.glsl`.
    Shape,
    /// For the denoiser: the albedo and the glow, and in a second layer the normal and the nearness.
    Auxiliary,
}

/// See `shaders/resolve.comp`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct ResolveConstants {
    pub size: [u32; 2],
    pub samples: u32,
    pub exposure: f32,
    pub dark: f32,
    pub backdrop_radiance: f32,
    pub padding: [u32; 2],
    pub backdrop: Vec3,
}

/// What the resolve puts behind a model: its specialization constant 3.
#[derive(Clone, Copy)]
pub enum BackdropKind {
    None,
    Colour,
    Chequers,
    Alpha,
}

/// What the resolve takes the mean to be: its specialization constant 0.
#[derive(Clone, Copy)]
pub enum Content {
    Light,
    Colour,
    Data,
    Noise,
    NoiseValues,
}

/// See `shaders/measure_noise.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct NoiseConstants {
    pub size: [u32; 2],
    pub samples: u32,
    pub brightness_is_known: u32,
    pub all_is_subject: u32,
    pub has_backdrop: u32,
    pub backdrop_radiance: f32,
}

pub const NOISE_GROUPS: usize = 256;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct NoiseSums {
    pub light_sums: [f32; NOISE_GROUPS],
    pub pixel_counts: [f32; NOISE_GROUPS],
    pub brightness_sums: [f32; NOISE_GROUPS],
    pub noise_sums: [f32; NOISE_GROUPS],
}

/// See `shaders/magnify.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct MagnifyConstants {
    pub size: [u32; 2],
    pub centre: [i32; 2],
}

pub const MAGNIFIER_SIDE: usize = 15;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct MagnifiedPixels {
    pub pixels: [[[f32; 4]; MAGNIFIER_SIDE]; MAGNIFIER_SIDE],
}

/// See `shaders/reproject.comp`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ReprojectConstants {
    pub now: Sight,
    pub last: Sight,
    pub moved: Vec3,
    pub kept: f32,
    pub mean_size: [u32; 2],
    pub samples: u32,
    pub orthographic: u32,
    pub most_samples: f32,
    pub first_row: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Sight {
    pub right: Vec3,
    pub width: u32,
    pub down: Vec3,
    pub height: u32,
}

/// See `shaders/denoise/step.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct DenoiseConstants {
    pub picture_size: [u32; 2],
    pub tile_origin: [u32; 2],
    pub size: [u32; 2],
    pub other_size: [u32; 2],
    pub kept_from: [u32; 2],
    pub kept_to: [u32; 2],
    pub first_group: u32,
    pub samples: u32,
    pub has_backdrop: u32,
    pub has_lens: u32,
    pub has_coarser: u32,
    pub source_planes: u32,
    pub first_weight: u32,
}

/// The invocations in one of its workgroups.
pub const DENOISE_GROUP: u32 = 64;
/// The pixels for one invocation of `convolve.comp`.
pub const DENOISE_ROWS: u32 = 8;
/// The groups of a step that goes over the whole picture.
pub const DENOISE_PICTURE_GROUPS: u32 = 256;

/// See `shaders/panel.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct PanelConstants {
    pub atlas: u64,
    pub atlas_size: [u32; 2],
    pub screen_size: [f32; 2],
    pub target_encodes_srgb: u32,
    pub padding: u32,
}

/// See `shaders/lab/tear.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct TearConstants {
    pub size: [u32; 2],
    pub tile_origin: [u32; 2],
    pub action: u32,
    pub is_in_cache: u32,
}
