//! `meanlight info`: what a scene holds, with no need of a device.

use super::Scene;
use super::gltf::Support;
use super::packed::{LampName, PackedMaterial, Triangle};
use super::pose::NamedAnimation;
use crate::text::{grouped, printable};
use serde::Serialize;
use std::fmt;

/// Its fields are the keys of `info --json`. Each list is in the order of the indices that flags take.
#[derive(Default, Serialize)]
pub struct Contents {
    scene: String,
    triangles: u64,
    distinct_triangles: u64,
    instances: usize,
    bounds: Corners,
    materials: Vec<Named>,
    textures: usize,
    texels: u64,
    punctual_lights: usize,
    emissive_triangles: u64,
    has_own_light: bool,
    is_staged: bool,
    cameras: Vec<CameraEntry>,
    scenes: Vec<Named>,
    variants: Vec<Named>,
    animations: Vec<NamedAnimation>,
    device_bytes: u64,
    extensions: Vec<ExtensionEntry>,
    warnings: Vec<String>,
    #[serde(skip)]
    is_spheres: bool,
}

#[derive(Default, Serialize)]
struct Corners {
    min: [f32; 3],
    max: [f32; 3],
}

#[derive(Serialize)]
struct Named {
    name: String,
}

#[derive(Serialize)]
struct CameraEntry {
    name: String,
    projection: &'static str,
}

#[derive(Serialize)]
struct ExtensionEntry {
    name: String,
    support: &'static str,
}

pub fn describe(scene: &Scene) -> Contents {
    let bounds = Corners { min: scene.bounds().min.as_vec3().into(), max: scene.bounds().max.as_vec3().into() };
    let Some(model) = scene.as_model().map(|scene| scene.model()) else {
        return Contents { scene: scene.provenance().to_string(), bounds, is_spheres: true, ..Contents::default() };
    };
    let (asset, meshes, named) = (model.asset(), model.meshes(), |name: &String| Named { name: name.clone() });
    let lamps = model.lamps(asset.materials());
    let tables = lamps.list.len() * (size_of::<Triangle>() + size_of::<LampName>() + 4)
        + asset.materials().len() * size_of::<PackedMaterial>();
    let camera = |named: &super::description::NamedCamera| CameraEntry {
        name: named.name.clone(),
        projection: if named.camera.orthographic.is_some() { "orthographic" } else { "perspective" },
    };
    let extension =
        |(name, support): &(String, Support)| ExtensionEntry { name: name.clone(), support: support.word() };
    Contents {
        scene: scene.provenance().to_string(),
        triangles: meshes.placed_triangles(),
        distinct_triangles: meshes.distinct_triangles,
        instances: model.placement_count(),
        bounds,
        materials: asset.materials().iter().map(|material| named(&material.name)).collect(),
        textures: asset.images().len(),
        texels: asset.images().iter().map(|image| image.texels.len() as u64 / 4).sum(),
        punctual_lights: model.lights().len(),
        emissive_triangles: lamps.emissive_triangles,
        has_own_light: model.has_own_light(),
        is_staged: model.is_staged_by_default(),
        cameras: model.cameras().iter().map(camera).collect(),
        scenes: asset.scenes().iter().map(named).collect(),
        variants: asset.variants().iter().map(named).collect(),
        animations: asset.animations().to_vec(),
        device_bytes: model.buffer_sizes(true).iter().sum::<u64>() + tables as u64,
        extensions: asset.extensions().iter().map(extension).collect(),
        warnings: asset.warnings(),
        is_spheres: false,
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |label: &str, value: String| writeln!(out, "{label:11}{}", printable(value.trim_end()));
        row("scene", self.scene.clone())?;
        if self.is_spheres {
            return row("triangles", "0: two spheres and a plane, traced by a shader of their own".into());
        }
        let Corners { min, max } = &self.bounds;
        let added = match (self.is_staged, self.has_own_light) {
            (true, _) => "; it gets the studio",
            (false, true) => "",
            (false, false) => "; it gets the sky",
        };
        let joined = |values: [f32; 3], between| values.map(|value| value.to_string()).join(between);
        row("triangles", format!("{} ({} distinct)", self.triangles, self.distinct_triangles))?;
        row("instances", self.instances.to_string())?;
        row("size", joined([0, 1, 2].map(|axis| max[axis] - min[axis]), " x "))?;
        row("bounds", format!("{} to {}", joined(*min, ","), joined(*max, ",")))?;
        row("textures", format!("{} ({} texels)", self.textures, grouped(self.texels)))?;
        row(
            "lights",
            format!("{} punctual, {} emissive triangles{added}", self.punctual_lights, self.emissive_triangles),
        )?;

        let names = |list: &[Named]| list.iter().map(|one| one.name.clone()).collect::<Vec<_>>();
        for (label, entries) in [
            ("materials", names(&self.materials)),
            ("cameras", self.cameras.iter().map(|one| format!("{} {}", one.projection, one.name)).collect()),
            ("scenes", names(&self.scenes)),
            ("variants", names(&self.variants)),
            ("animations", self.animations.iter().map(|one| format!("{} ({} s)", one.name, one.seconds)).collect()),
        ] {
            row(label, entries.len().to_string())?;
            entries
                .iter()
                .enumerate()
                .try_for_each(|(index, entry)| row("", format!("{index}: {}", entry.trim_start())))?;
        }
        let megabytes = self.device_bytes as f64 / 1e6;
        row(
            "memory",
            format!(
                "{megabytes:.1} MB on the device, and {} bytes for each pixel of the picture",
                if self.is_staged { 80 } else { 48 }
            ),
        )?;
        self.extensions.iter().try_for_each(|one| row("extension", format!("{}: {}", one.name, one.support)))?;
        self.warnings.iter().try_for_each(|warning| row("warning", warning.clone()))
    }
}
