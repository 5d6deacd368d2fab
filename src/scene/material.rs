//! glTF's material with its extensions, and how it is packed for the shaders.

use super::packed::{NONE, PackedMaterial, PackedTexture, bits, code};
use crate::colour;
use glam::{Affine2, Vec2, Vec3};

/// As in `shaders/model/bsdf.glsl`, which decides at each hit. Here it only saves looking.
const PANE_ALPHA: f32 = 0.002501;
/// An unlit, single-sided material that is no brighter than this is taken for a toon model's outline.
const BRIGHTEST_OUTLINE: f32 = 0.05;
/// What stands in for glTF's index of refraction 0, which asks for a Fresnel term of 1.
const ENDLESS_IOR: f32 = 1e5;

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
    /// In the mesh's units. It counts only where a volume's mesh is not closed.
    pub thickness: f32,
    /// 20 over the Abbe number.
    pub dispersion: f32,
    pub diffuse_transmission: f32,
    pub diffuse_transmission_colour: Vec3,
    pub iridescence: f32,
    pub iridescence_ior: f32,
    /// The film's thickness in nanometres: where its texture is black, and where that is white or there is none.
    pub iridescence_thinnest: f32,
    pub iridescence_thickness: f32,
    pub anisotropy: f32,
    /// In degrees, counter-clockwise from the tangent.
    pub anisotropy_rotation: f32,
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
    Iridescence = code::SLOT_IRIDESCENCE,
    IridescenceThickness = code::SLOT_IRIDESCENCE_THICKNESS,
    Anisotropy = code::SLOT_ANISOTROPY,
    DiffuseTransmission = code::SLOT_DIFFUSE_TRANSMISSION,
    DiffuseTransmissionColour = code::SLOT_DIFFUSE_TRANSMISSION_COLOUR,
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

/// Where a material is used in one pose.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The box around its triangles, measured from the model's origin.
    pub min: Vec3,
    pub max: Vec3,
    /// The most that a node scales it by.
    pub scale: f32,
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
            thickness: 0.0,
            dispersion: 0.0,
            diffuse_transmission: 0.0,
            diffuse_transmission_colour: Vec3::ONE,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thinnest: 100.0,
            iridescence_thickness: 400.0,
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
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

    /// The texture whose coordinates its tangents follow, if it needs tangents and has such a texture.
    pub(super) fn tangent_texture(&self) -> Option<&Texture> {
        [TextureSlot::Normal, TextureSlot::Anisotropy, TextureSlot::ClearcoatNormal]
            .into_iter()
            .find_map(|slot| self.texture(slot))
    }

    fn real_ior(&self) -> f32 {
        if self.ior == 0.0 { ENDLESS_IOR } else { self.ior.max(1.0) }
    }

    fn is_glass(&self) -> bool {
        self.transmission > 0.0 && !self.unlit
    }

    fn is_volume(&self) -> bool {
        self.absorption.is_some() && (self.transmission > 0.0 || self.diffuse_transmission > 0.0) && !self.unlit
    }

    fn may_be_pane(&self) -> bool {
        let varies = self.texture(TextureSlot::MetalRough).or(self.texture(TextureSlot::SpecularGloss)).is_some();
        let blur = self.roughness.powi(2) * (2.0 * (self.real_ior() - 1.0)).min(1.0);
        self.is_glass() && !self.is_volume() && (varies || blur < PANE_ALPHA)
    }

    fn is_outline(&self) -> bool {
        self.unlit && !self.double_sided && self.colour.max_element() <= BRIGHTEST_OUTLINE
    }

    /// The parts of the shaders that it needs.
    pub(super) fn features(&self) -> u32 {
        let layers = self.clearcoat > 0.0 || self.sheen != Vec3::ZERO;
        let lobes = [self.metallic, self.specular, self.transmission, self.diffuse_transmission, self.iridescence];
        bits([
            (code::FEATURE_TEXTURES, !self.textures.is_empty()),
            (code::FEATURE_CUTOUTS, self.alpha_mode != AlphaMode::Opaque),
            (code::FEATURE_GLOSS, layers || lobes.iter().any(|&share| share > 0.0)),
            (code::FEATURE_SHEETS, self.is_glass() && !self.is_volume()),
            (code::FEATURE_VOLUMES, self.is_volume()),
            (code::FEATURE_LAYERS, layers),
            (code::FEATURE_OUTLINES, self.is_outline()),
            (code::FEATURE_IRIDESCENCE, self.iridescence > 0.0),
            (code::FEATURE_ANISOTROPY, self.anisotropy > 0.0),
            (code::FEATURE_DISPERSION, self.dispersion > 0.0 && self.is_volume()),
            (code::FEATURE_TRANSLUCENCY, self.diffuse_transmission > 0.0),
        ])
    }

    /// Its textures are to stand, in order, from `first_texture` on.
    pub(crate) fn pack(&self, first_texture: u32, lamp_density: f32, reach: Option<Reach>) -> PackedMaterial {
        let index = |slot| {
            self.textures.iter().position(|texture| texture.slot == slot).map_or(NONE, |at| first_texture + at as u32)
        };
        let Reach { min, max, scale } = reach.unwrap_or(Reach { min: Vec3::ZERO, max: Vec3::ZERO, scale: 1.0 });
        PackedMaterial {
            base_colour: self.colour.extend(self.alpha).into(),
            emission: self.emitted(),
            lamp_density,
            specular_colour: self.specular_colour,
            specular: self.specular,
            sheen_colour: self.sheen,
            sheen_roughness: self.sheen_roughness,
            absorption: self.absorption.unwrap_or_default(),
            ior: self.real_ior(),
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
                (code::MATERIAL_VOLUME, self.is_volume()),
                (code::MATERIAL_GLASS, self.is_glass()),
                (code::MATERIAL_MAY_BE_PANE, self.may_be_pane()),
                (code::MATERIAL_OUTLINE, self.is_outline()),
            ]),
            first_texture,
            texture_count: self.textures.len() as u32,
            base_texture: index(TextureSlot::Base),
            emission_texture: index(TextureSlot::Emission),
            clearcoat_texture: index(TextureSlot::Clearcoat),
            volume_min: min,
            thickness: self.thickness * scale,
            volume_max: max,
            dispersion: self.dispersion,
            diffuse_transmission_colour: self.diffuse_transmission_colour,
            diffuse_transmission: self.diffuse_transmission,
            iridescence: self.iridescence,
            iridescence_ior: self.iridescence_ior,
            iridescence_thinnest: self.iridescence_thinnest,
            iridescence_thickness: self.iridescence_thickness,
            anisotropy_direction: Vec2::from_angle(self.anisotropy_rotation.to_radians()),
            anisotropy: self.anisotropy,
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
                | TextureSlot::DiffuseTransmissionColour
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
