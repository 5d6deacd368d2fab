//! What becomes of each extension. `docs/scenes.md` has the same as a table.

use super::schema::Document;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    Rendered,
    Approximated,
    /// It has nothing to say about a picture.
    Irrelevant,
    Ignored,
}

impl Support {
    pub fn word(self) -> &'static str {
        match self {
            Self::Rendered => "rendered",
            Self::Approximated => "approximated",
            Self::Irrelevant => "no part of the picture",
            Self::Ignored => "ignored",
        }
    }
}

const RENDERED: [&str; 23] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];

const IRRELEVANT: [&str; 10] = [
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_mesh_manifold",
    "EXT_structural_metadata",
    "KHR_implicit_shapes",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_physics_rigid_bodies",
    "KHR_xmp",
    "KHR_xmp_json_ld",
];

fn support(name: &str) -> Support {
    match name {
        _ if RENDERED.contains(&name) => Support::Rendered,
        _ if IRRELEVANT.contains(&name) => Support::Irrelevant,
        "KHR_materials_pbrSpecularGlossiness" => Support::Approximated,
        _ => Support::Ignored,
    }
}

/// Lists the file's extensions, or refuses it for one that it cannot do without.
pub fn check(document: &Document) -> Result<Vec<(String, Support)>> {
    if let Some(name) = document.extensions_required.iter().find(|name| support(name) == Support::Ignored) {
        let remedy = match name.as_str() {
            "MSFT_texture_dds" | "EXT_texture_avif" => "Re-export it with PNG, JPEG, WebP or KTX2 textures",
            _ => "Re-export it without that extension, for example from Blender with File > Export > glTF 2.0",
        };
        bail!("it requires the extension {}, which is not supported. {remedy}", crate::text::printable(name));
    }
    let names: BTreeSet<_> = document.extensions_used.iter().chain(&document.extensions_required).collect();
    Ok(names.into_iter().map(|name| (name.clone(), support(name))).collect())
}
