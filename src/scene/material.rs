//! glTF's material with its extensions, and how it is packed for the shaders.

use super::layout::{NONE, PackedMaterial, PackedTexture, bits, feature, flag};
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

/// What a texture multiplies, in the order of `shaders/texture.glsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Base,
    Emission,
    MetalRough,
    Normal,
    Transmission,
    Specular,
    SpecularColour,
    SpecularGloss,
    Clearcoat,
    ClearcoatRough,
    ClearcoatNormal,
    SheenColour,
    SheenRough,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

/// One use of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    pub slot: Slot,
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

    pub fn texture(&self, slot: Slot) -> Option<&Texture> {
        self.textures.iter().find(|texture| texture.slot == slot)
    }

    pub fn emitted(&self) -> Vec3 {
        if self.unlit { Vec3::ZERO } else { self.emission * self.emission_strength }
    }

    fn is_pane(&self) -> bool {
        self.transmission > 0.0 && self.absorption.is_none() && self.roughness <= PANE_ROUGHNESS && !self.unlit
    }

    /// The parts of the shaders that it needs.
    pub fn features(&self) -> u32 {
        let layers = self.clearcoat > 0.0 || self.sheen != Vec3::ZERO;
        bits([
            (feature::TEXTURES, !self.textures.is_empty()),
            (feature::CUTOUTS, self.alpha_mode != AlphaMode::Opaque),
            (feature::GLOSS, self.metallic > 0.0 || self.specular > 0.0 || self.transmission > 0.0 || layers),
            (feature::TRANSMISSION, self.transmission > 0.0),
            (feature::PANES, self.is_pane()),
            (feature::LAYERS, layers),
        ])
    }

    /// Its textures are to stand, in order, from `first_texture` on.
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
                (flag::DOUBLE_SIDED, self.double_sided),
                (flag::MASK, matches!(self.alpha_mode, AlphaMode::Mask(_))),
                (flag::BLEND, self.alpha_mode == AlphaMode::Blend),
                (flag::UNLIT, self.unlit),
                (flag::VOLUME, self.absorption.is_some()),
                (flag::PANE, self.is_pane()),
            ]),
            first_texture,
            texture_count: self.textures.len() as u32,
            base_texture: index(Slot::Base),
            emission_texture: index(Slot::Emission),
            padding: 0,
        }
    }
}

impl Texture {
    pub fn pack(&self, size: [u32; 2], texels: u64) -> PackedTexture {
        let srgb = matches!(
            self.slot,
            Slot::Base | Slot::Emission | Slot::SpecularColour | Slot::SpecularGloss | Slot::SheenColour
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
            flags: bits([(1, srgb), (2, self.nearest)]),
            scale: self.scale,
        }
    }
}

impl Image {
    /// The mean of its linear colours, estimated from a few thousand texels.
    pub fn brightness(&self) -> f32 {
        let texels = self.texels.chunks_exact(4).step_by((self.texels.len() / 4 / 4099) | 1);
        let count = 3 * texels.len();
        texels.flat_map(|texel| &texel[..3]).map(|&level| colour::from_srgb(f32::from(level) / 255.0)).sum::<f32>()
            / count as f32
    }
}
