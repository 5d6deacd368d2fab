//! A model as its file or its code describes it, before any tree is built.

use super::packed::{PackedLight, Vertex};
use super::{Camera, Image, Material};
use glam::{DAffine3, DVec3, Vec3, Vec4};
use std::path::PathBuf;

#[derive(Default)]
pub struct Description {
    pub meshes: Vec<Vec<Primitive>>,
    /// A mesh's index, and the map from its space to the world's.
    pub placements: Vec<(usize, DAffine3)>,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub lights: Vec<Light>,
    pub cameras: Vec<NamedCamera>,
    pub about: About,
}

/// What there is to tell of a model's file.
#[derive(Clone, Default)]
pub struct About {
    pub warnings: Vec<String>,
    pub extensions: Vec<(String, Support)>,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    Rendered,
    Approximated,
    Ignored,
}

/// Triangles of one material. All indices are in range.
#[derive(Clone, Default)]
pub struct Primitive {
    pub positions: Vec<Vec3>,
    /// Empty, or one for each position.
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    pub material: usize,
}

#[derive(Clone, Debug)]
pub struct NamedCamera {
    /// Its node's name, which is the one that editors show, and the camera's own.
    pub name: String,
    pub own_name: Option<String>,
    /// Its target gives only the direction.
    pub camera: Camera,
}

/// A light of KHR_lights_punctual.
#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// `None` for a directional light.
    pub position: Option<DVec3>,
    pub direction: Vec3,
    /// In candela, or lux for a directional light.
    pub intensity: Vec3,
    pub range: Option<f32>,
    /// A spot's inner and outer angle, in radians.
    pub cone: Option<[f32; 2]>,
}

impl Light {
    pub fn pack(&self, origin: DVec3) -> PackedLight {
        let [cone_scale, cone_offset] = self.cone.map_or([0.0, 1.0], |[inner, outer]| {
            let scale = 1.0 / (inner.cos() - outer.cos()).max(0.001);
            [scale, -outer.cos() * scale]
        });
        PackedLight {
            position: self.position.map_or(Vec3::ZERO, |position| (position - origin).as_vec3()),
            inverse_range: self.range.map_or(0.0, f32::recip),
            direction: self.direction,
            directional: self.position.is_none().into(),
            intensity: self.intensity,
            cone_scale,
            cone_offset,
            padding: [0; 3],
        }
    }
}

impl Vertex {
    /// Takes a direction with its handedness in w. One that has no length stands for none.
    pub fn set_tangent(&mut self, tangent: Vec4) {
        let unit = tangent.truncate().normalize_or_zero().extend(if tangent.w < 0.0 { -1.0 } else { 1.0 });
        self.tangent = unit.to_array().map(|value| (value * 32767.0).round() as i16);
    }

    /// The same vertex after a linear map.
    pub fn transformed(mut self, map: &DAffine3) -> Self {
        let (m, side) = (map.matrix3, map.matrix3.determinant().signum());
        // The cofactors are the inverse transpose up to a factor, and exist for flattened meshes too.
        let cofactors =
            glam::DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis));
        self.normal = (side * (cofactors * self.normal.as_dvec3())).normalize_or_zero().as_vec3();
        let [x, y, z, w] = self.tangent.map(f64::from);
        self.set_tangent((m * DVec3::new(x, y, z)).normalize_or_zero().as_vec3().extend((w * side) as f32));
        self
    }
}

/// Whether a map squashes space so flat that its inverse is of no use.
pub fn is_singular(map: &DAffine3) -> bool {
    let longest = [map.x_axis, map.y_axis, map.z_axis].map(DVec3::length).into_iter().fold(0.0, f64::max);
    map.matrix3.determinant().abs() <= 1e-12 * longest.powi(3) || longest < 1e-12
}
