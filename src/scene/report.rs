//! `meanlight info`: what a scene holds, with no need of a device.

use super::gltf::Support;
use super::packed::{PackedMaterial, Triangle};
use super::{Model, Scene};
use crate::text::{grouped, printable};

pub fn describe(scene: &Scene) -> String {
    let rows = match scene {
        Scene::Spheres(_) => {
            vec![("triangles", "0: two spheres and a plane, traced by a shader of their own".to_owned())]
        }
        Scene::Model(scene) => rows(scene.model()),
    };
    let lines = [("scene", scene.provenance().to_string())]
        .into_iter()
        .chain(rows)
        .map(|(label, value)| format!("{label:11}{}\n", printable(&value)));
    lines.collect()
}

fn rows(model: &Model) -> Vec<(&'static str, String)> {
    let (asset, meshes) = (model.asset(), model.meshes());
    let lamps = model.lamps(asset.materials());
    let texels: u64 = asset.images().iter().map(|image| image.texels.len() as u64 / 4).sum();
    let tables =
        lamps.triangles.len() * (size_of::<Triangle>() + 4) + asset.materials().len() * size_of::<PackedMaterial>();
    let bytes = model.buffer_sizes().iter().sum::<u64>() + tables as u64;
    let [x, y, z] = (meshes.bounds.max - meshes.bounds.min).to_array().map(|side| side as f32);
    let sky = if model.has_own_light() { "" } else { "; it gets the sky" };
    let mut rows = vec![
        ("triangles", format!("{} ({} distinct)", meshes.placed_triangles(), meshes.distinct_triangles)),
        ("instances", model.placement_count().to_string()),
        ("size", format!("{x} x {y} x {z}")),
        ("materials", asset.materials().len().to_string()),
        ("textures", format!("{} ({} texels)", asset.images().len(), grouped(texels))),
        ("lights", format!("{} punctual, {} emissive triangles{sky}", model.lights().len(), lamps.triangles.len())),
        ("cameras", model.cameras().len().to_string()),
    ];
    rows.extend(model.cameras().iter().enumerate().map(|(index, named)| {
        let kind = if named.camera.orthographic.is_some() { "orthographic" } else { "perspective" };
        ("", format!("{index}: {kind} {}", named.name).trim_end().to_owned())
    }));
    rows.push((
        "memory",
        format!("{:.1} MB on the device, and 48 bytes for each pixel of the picture", bytes as f64 / 1e6),
    ));
    rows.extend(asset.extensions().iter().map(|(name, support)| {
        let verdict = match support {
            Support::Rendered => "rendered",
            Support::Approximated => "approximated",
            Support::Ignored => "ignored",
        };
        ("extension", format!("{name}: {verdict}"))
    }));
    rows.extend(asset.warnings().into_iter().map(|warning| ("warning", warning)));
    rows
}
