//! What becomes of each extension. `docs/scenes.md` has the same as a table.

use super::schema::Document;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    Rendered,
    Approximated,
    Ignored,
}

const RENDERED: [&str; 16] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
];

fn support(name: &str) -> Support {
    match name {
        _ if RENDERED.contains(&name) => Support::Rendered,
        "KHR_materials_pbrSpecularGlossiness" => Support::Approximated,
        _ => Support::Ignored,
    }
}

/// Lists the file's extensions, or refuses it for one that it cannot do without.
pub fn check(document: &Document) -> Result<Vec<(String, Support)>> {
    if let Some(name) = document.extensions_required.iter().find(|name| support(name) == Support::Ignored) {
        let remedy = match name.as_str() {
            "KHR_texture_basisu" => {
                "Re-export it with PNG, JPEG or WebP textures, or convert it: gltf-transform ktxdecompress IN.glb OUT.glb"
            }
            "MSFT_texture_dds" | "EXT_texture_avif" => "Re-export it with PNG, JPEG or WebP textures",
            _ => "Re-export it without that extension, for example from Blender with File > Export > glTF 2.0",
        };
        bail!("it requires the extension {}, which is not supported. {remedy}", crate::text::printable(name));
    }
    let names: BTreeSet<_> = document.extensions_used.iter().chain(&document.extensions_required).collect();
    Ok(names.into_iter().map(|name| (name.clone(), support(name))).collect())
}
