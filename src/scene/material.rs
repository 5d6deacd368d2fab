//! glTF's material with its extensions, and how it is packed for the shaders.

use super::packed::{NONE, PackedMaterial, PackedTexture, bits, code};
use crate::colour;
use glam::{Affine2, Vec3};

/// Thin glass at most this rough counts as smooth, so that shadow rays pass it.
const PANE_ROUGHNESS: f32 = 0.05;

#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub name: String,
    pub colour: Vec3,
    pub alpha: f32,
    pub alpha_mode: AlphaMode,
    pub metallic: f32,
    pub roughness: f32,
    pub emission: Vec3,
    pub emission_strength: f32,
    pub ior: f32,
    pub specular: f32,
    pub specular_colour: Vec3,
    pub transmission: f32,
    /// For a volume, how fast each channel fades with distance. `None` for a thin sheet.
    pub absorption: Option<Vec3>,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub sheen: Vec3,
    pub sheen_roughness: f32,
    pub double_sided: bool,
    pub unlit: bool,
    pub textures: Vec<Texture>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    Opaque,
    /// With its cutoff.
    Mask(f32),
    Blend,
}

/// What a texture multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum TextureSlot {
    Base = code::SLOT_BASE,
    Emission = code::SLOT_EMISSION,
    MetalRough = code::SLOT_METAL_ROUGH,
    Normal = code::SLOT_NORMAL,
    Transmission = code::SLOT_TRANSMISSION,
    Specular = code::SLOT_SPECULAR,
    SpecularColour = code::SLOT_SPECULAR_COLOUR,
    SpecularGloss = code::SLOT_SPECULAR_GLOSS,
    Clearcoat = code::SLOT_CLEARCOAT,
    ClearcoatRough = code::SLOT_CLEARCOAT_ROUGH,
    ClearcoatNormal = code::SLOT_CLEARCOAT_NORMAL,
    SheenColour = code::SLOT_SHEEN_COLOUR,
    SheenRough = code::SLOT_SHEEN_ROUGH,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Wrap {
    Repeat = code::WRAP_REPEAT,
    Clamp = code::WRAP_CLAMP,
    Mirror = code::WRAP_MIRROR,
}

/// One use of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    pub slot: TextureSlot,
    pub image: usize,
    /// Which of a vertex's two coordinate sets.
    pub uv_set: u32,
    pub transform: Affine2,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
    /// For normal maps.
    pub scale: f32,
}

/// RGBA texels, row by row from the top.
#[derive(Clone, Debug)]
pub struct Image {
    pub size: [u32; 2],
    pub texels: Vec<u8>,
}

impl Default for Material {
    /// glTF's default material: a rough white metal.
    fn default() -> Self {
        Self {
            name: String::new(),
            colour: Vec3::ONE,
            alpha: 1.0,
            alpha_mode: AlphaMode::Opaque,
            metallic: 1.0,
            roughness: 1.0,
            emission: Vec3::ZERO,
            emission_strength: 1.0,
            ior: 1.5,
            specular: 1.0,
            specular_colour: Vec3::ONE,
            transmission: 0.0,
            absorption: None,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            sheen: Vec3::ZERO,
            sheen_roughness: 0.0,
            double_sided: false,
            unlit: false,
            textures: Vec::new(),
        }
    }
}

impl Material {
    /// Exactly Lambertian.
    pub fn matte(colour: Vec3) -> Self {
        Self { colour, metallic: 0.0, specular: 0.0, ..Self::default() }
    }

    pub fn texture(&self, slot: TextureSlot) -> Option<&Texture> {
        self.textures.iter().find(|texture| texture.slot == slot)
    }

    pub fn emitted(&self) -> Vec3 {
        if self.unlit { Vec3::ZERO } else { self.emission * self.emission_strength }
    }

    fn is_pane(&self) -> bool {
        self.transmission > 0.0 && self.absorption.is_none() && self.roughness <= PANE_ROUGHNESS && !self.unlit
    }

    /// The parts of the shaders that it needs.
    pub(super) fn features(&self) -> u32 {
        let layers = self.clearcoat > 0.0 || self.sheen != Vec3::ZERO;
        bits([
            (code::FEATURE_TEXTURES, !self.textures.is_empty()),
            (code::FEATURE_CUTOUTS, self.alpha_mode != AlphaMode::Opaque),
            (code::FEATURE_GLOSS, self.metallic > 0.0 || self.specular > 0.0 || self.transmission > 0.0 || layers),
            (code::FEATURE_TRANSMISSION, self.transmission > 0.0),
            (code::FEATURE_PANES, self.is_pane()),
            (code::FEATURE_LAYERS, layers),
        ])
    }

    /// Its textures are to stand, in order, from `first_texture` on.
    #[doc(hidden)]
    pub fn pack(&self, first_texture: u32, lamp_density: f32) -> PackedMaterial {
        let index = |slot| {
            self.textures.iter().position(|texture| texture.slot == slot).map_or(NONE, |at| first_texture + at as u32)
        };
        PackedMaterial {
            base_colour: self.colour.extend(self.alpha).into(),
            emission: self.emitted(),
            lamp_density,
            f0: ((self.ior - 1.0) / (self.ior + 1.0)).powi(2) * self.specular_colour,
            specular: self.specular,
            sheen_colour: self.sheen,
            sheen_roughness: self.sheen_roughness,
            absorption: self.absorption.unwrap_or_default(),
            // With no change of index at all, a refracted ray would have no facet to belong to.
            ior: self.ior.max(1.01),
            metallic: self.metallic,
            roughness: self.roughness,
            transmission: self.transmission,
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            alpha_cutoff: if let AlphaMode::Mask(cutoff) = self.alpha_mode { cutoff } else { 0.0 },
            flags: bits([
                (code::MATERIAL_DOUBLE_SIDED, self.double_sided),
                (code::MATERIAL_MASK, matches!(self.alpha_mode, AlphaMode::Mask(_))),
                (code::MATERIAL_BLEND, self.alpha_mode == AlphaMode::Blend),
                (code::MATERIAL_UNLIT, self.unlit),
                (code::MATERIAL_VOLUME, self.absorption.is_some()),
                (code::MATERIAL_PANE, self.is_pane()),
            ]),
            first_texture,
            texture_count: self.textures.len() as u32,
            base_texture: index(TextureSlot::Base),
            emission_texture: index(TextureSlot::Emission),
            padding: 0,
        }
    }
}

impl Texture {
    pub(crate) fn pack(&self, size: [u32; 2], texels: u64) -> PackedTexture {
        let srgb = matches!(
            self.slot,
            TextureSlot::Base
                | TextureSlot::Emission
                | TextureSlot::SpecularColour
                | TextureSlot::SpecularGloss
                | TextureSlot::SheenColour
        );
        let row = |axis| self.transform.matrix2.row(axis).extend(self.transform.translation[axis]);
        PackedTexture {
            u_row: row(0),
            slot: self.slot as u32,
            v_row: row(1),
            uv_set: self.uv_set,
            texels,
            size,
            wrap: self.wrap.map(|wrap| wrap as u32),
            flags: bits([(code::TEXTURE_SRGB, srgb), (code::TEXTURE_NEAREST, self.nearest)]),
            scale: self.scale,
        }
    }
}

impl Image {
    /// The mean of its linear colours, estimated from a few thousand texels.
    pub(super) fn brightness(&self) -> f32 {
        let texels = self.texels.chunks_exact(4).step_by((self.texels.len() / 4 / 4099) | 1);
        let count = 3 * texels.len();
        texels.flat_map(|texel| &texel[..3]).map(|&level| colour::from_srgb(f32::from(level) / 255.0)).sum::<f32>()
            / count as f32
    }
}
