//! A model as it lies on the device. `shaders/model/scene.glsl` explains the fields, and a test compares offsets.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat4, Vec2, Vec3};

pub const NONE: u32 = u32::MAX;

/// The constants of `shaders/model/codes.glsl`.
pub mod code {
    include!(concat!(env!("OUT_DIR"), "/codes.rs"));
}

/// The bits whose condition holds.
pub fn bits<const N: usize>(conditions: [(u32, bool); N]) -> u32 {
    conditions.into_iter().filter(|(_, holds)| *holds).fold(0, |all, (bit, _)| all | bit)
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Node {
    pub x: [f32; 4],
    pub y: [f32; 4],
    pub z: [f32; 4],
    pub half_xy: [u32; 4],
    pub half_z: [f32; 4],
    pub children: [i32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Triangle {
    pub a: Vec3,
    pub material: u32,
    pub b: Vec3,
    pub corners: u32,
    pub c: Vec3,
    pub id: u32,
}

impl Triangle {
    pub fn area(&self) -> f64 {
        0.5 * (self.b - self.a).as_dvec3().cross((self.c - self.a).as_dvec3()).length()
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Vertex {
    pub uvs: [Vec2; 2],
    pub colour: [u16; 4],
    pub tangent: [i16; 4],
    pub normal: Vec3,
    pub padding: u32,
}

impl Default for Vertex {
    fn default() -> Self {
        Self { colour: [u16::MAX; 4], ..Self::zeroed() }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Instance {
    pub to_object: [[f32; 4]; 3],
    pub to_world: [[f32; 4]; 3],
    pub root: i32,
    pub placement: u32,
    pub padding: [u32; 2],
}

impl Instance {
    pub fn new(map: &DAffine3, root: i32, placement: usize) -> Self {
        let rows = |map: DAffine3| [0, 1, 2].map(|row| DMat4::from(map).row(row).as_vec4().into());
        Self {
            to_object: rows(map.inverse()),
            to_world: rows(*map),
            root,
            placement: placement as u32,
            padding: [0; 2],
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PackedMaterial {
    pub base_colour: [f32; 4],
    pub emission: Vec3,
    pub lamp_density: f32,
    pub specular_colour: Vec3,
    pub specular: f32,
    pub sheen_colour: Vec3,
    pub sheen_roughness: f32,
    pub absorption: Vec3,
    pub ior: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub transmission: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub alpha_cutoff: f32,
    pub flags: u32,
    pub first_texture: u32,
    pub texture_count: u32,
    pub base_texture: u32,
    pub emission_texture: u32,
    pub clearcoat_texture: u32,
    pub volume_min: Vec3,
    pub thickness: f32,
    pub volume_max: Vec3,
    pub dispersion: f32,
    pub diffuse_transmission_colour: Vec3,
    pub diffuse_transmission: f32,
    pub iridescence: f32,
    pub iridescence_ior: f32,
    pub iridescence_thinnest: f32,
    pub iridescence_thickness: f32,
    pub anisotropy_direction: Vec2,
    pub anisotropy: f32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PackedTexture {
    pub u_row: Vec3,
    pub slot: u32,
    pub v_row: Vec3,
    pub uv_set: u32,
    pub texels: u64,
    pub size: [u32; 2],
    pub wrap: [u32; 2],
    pub flags: u32,
    pub scale: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PackedLight {
    pub position: Vec3,
    pub inverse_range: f32,
    pub direction: Vec3,
    pub directional: u32,
    pub intensity: Vec3,
    pub cone_scale: f32,
    pub cone_offset: f32,
    pub padding: [u32; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct LightNode {
    pub centre: Vec3,
    pub radius: f32,
    pub facing: Vec3,
    pub power: f32,
    pub first: u32,
    pub count: u32,
    pub start: u32,
    pub child_count: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct LampName {
    pub placement: u32,
    pub triangle: u32,
    pub lamp: u32,
    pub cluster: u32,
}

/// The first eighteen fields are device addresses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ModelUniforms {
    pub nodes: u64,
    pub triangles: u64,
    pub corners: u64,
    pub vertices: u64,
    pub instances: u64,
    pub materials: u64,
    pub textures: u64,
    pub lamps: u64,
    pub lamp_cdfs: u64,
    pub lamp_names: u64,
    pub lamp_tree: u64,
    pub lights: u64,
    pub punctual_tree: u64,
    pub environment: u64,
    pub environment_cdfs: u64,
    pub albedo_table: u64,
    pub glass_table: u64,
    pub brushed_table: u64,
    pub environment_size: [u32; 2],
    pub root: i32,
    pub lamp_count: u32,
    pub lamp_clusters: u32,
    pub punctual_clusters: u32,
    pub light_count: u32,
    pub environment_strength: f32,
    pub environment_turns: f32,
    pub light_strength: f32,
    pub clamp: f32,
    pub padding: u32,
    pub guide_corner: Vec3,
    pub guide_side: f32,
    pub footprint: [f32; 4],
    pub open_floor_radiance: Vec3,
    pub floor_material: u32,
    pub floor_height: f32,
    pub floor_reach: f32,
    pub model_height: f32,
    pub triangles_a_part: u32,
}
