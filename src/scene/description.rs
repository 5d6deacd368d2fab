//! A model as code describes it, and the parts that a file is read into.

use super::camera::Camera;
use super::material::{Image, Material};
use super::packed::{PackedLight, Vertex};
use super::pose::Pose;
use crate::limits;
use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DVec3, Vec3, Vec4};
use std::collections::BTreeSet;

/// A model for [`super::Asset::from_description`].
#[derive(Default)]
pub struct Description {
    pub meshes: Vec<Vec<Primitive>>,
    /// A mesh's index, and the map from its space to the world's.
    pub placements: Vec<(usize, DAffine3)>,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub lights: Vec<Light>,
    pub cameras: Vec<NamedCamera>,
}

impl Description {
    /// Adds a shape with a material of its own.
    pub fn place(&mut self, shape: Primitive, material: Material, map: DAffine3) {
        self.placements.push((self.meshes.len(), map));
        self.meshes.push(vec![Primitive { material: self.materials.len(), ..shape }]);
        self.materials.push(material);
    }

    /// The shaders follow these indices by address, with no check of their own.
    pub(super) fn check(&self) -> Result<()> {
        for (index, mesh) in self.meshes.iter().enumerate() {
            for primitive in mesh {
                primitive.check(self.materials.len()).with_context(|| format!("mesh {index}"))?;
            }
        }
        limits::check("instances", self.placements.len() as u64, limits::INSTANCES)?;
        for (mesh, _) in &self.placements {
            ensure!(*mesh < self.meshes.len(), "mesh {mesh} is placed, but there are only {}", self.meshes.len());
        }
        for texture in self.materials.iter().flat_map(|material| &material.textures) {
            let (image, count) = (texture.image, self.images.len());
            ensure!(image < count, "image {image} is named, but there are only {count}");
        }
        for (index, Image { size, texels }) in self.images.iter().enumerate() {
            let [width, height] = size.map(u64::from);
            limits::check("texels a side", width.max(height), limits::TEXTURE_SIDE)?;
            let is_whole = !texels.is_empty() && texels.len() as u64 == 4 * width * height;
            ensure!(is_whole, "image {index} is {width}x{height}, but has {} bytes", texels.len());
        }
        self.cameras.iter().try_for_each(|named| named.camera.check())
    }
}

/// What a pose makes of an asset.
#[derive(Clone)]
pub struct Arrangement {
    /// Morphed and skinned.
    pub meshes: Vec<Vec<Primitive>>,
    pub placements: Vec<(usize, DAffine3)>,
    /// The meshes that this pose moves or bends, and the next one probably will.
    pub moving: BTreeSet<usize>,
    pub lights: Vec<Light>,
    pub cameras: Vec<NamedCamera>,
}

impl Arrangement {
    /// With the placements as the pose's nodes.
    pub fn in_pose(&self, pose: &Pose) -> Result<Self> {
        let mut posed = self.clone();
        for (index, (mesh, map)) in posed.placements.iter_mut().enumerate() {
            posed.moving.extend(pose.transforms.contains_key(&index).then_some(*mesh));
            *map = pose.transforms.get(&index).copied().unwrap_or(*map);
            check_transform(map).with_context(|| format!("placement {index}"))?;
        }
        Ok(posed)
    }
}

/// Triangles of one material.
#[derive(Clone, Default)]
pub struct Primitive {
    pub positions: Vec<Vec3>,
    /// Empty, or one for each position.
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    pub material: usize,
}

impl Primitive {
    fn check(&self, material_count: usize) -> Result<()> {
        let (material, count) = (self.material, self.positions.len());
        ensure!(material < material_count, "material {material} is named, but there are only {material_count}");
        ensure!([0, count].contains(&self.vertices.len()), "it has {count} positions, but not as many vertices");
        ensure!(
            self.positions.iter().all(|position| is_in_range(*position)),
            "a position is not finite, or too far out"
        );
        let in_range = self.triangles.as_flattened().iter().all(|&index| (index as usize) < count);
        ensure!(in_range, "an index is out of range: there are {count} vertices");
        Ok(())
    }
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
    pub(super) fn pack(&self, origin: DVec3) -> PackedLight {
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

pub fn is_in_range(position: Vec3) -> bool {
    position.is_finite() && f64::from(position.abs().max_element()) <= limits::COORDINATE
}

pub fn check_transform(map: &DAffine3) -> Result<()> {
    let in_range = map.to_cols_array().iter().all(|value| value.abs() <= limits::COORDINATE);
    ensure!(in_range, "its transform is not finite, or past the limit of {:.0e}", limits::COORDINATE);
    Ok(())
}

/// Whether a map squashes space so flat that its inverse is of no use.
pub fn is_singular(map: &DAffine3) -> bool {
    let longest = [map.x_axis, map.y_axis, map.z_axis].map(DVec3::length).into_iter().fold(0.0, f64::max);
    map.matrix3.determinant().abs() <= 1e-12 * longest.powi(3) || longest < 1e-12
}
