//! Random materials of every kind that the renderer has.

use crate::dice::Dice;
use crate::patterns::{self, Pattern, Ramp};
use glam::{Affine2, Vec2, Vec3, Vec4, vec3};
use meanlight::scene::{AlphaMode, Image, Material, Texture, TextureSlot, Wrap};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Matte,
    Plastic,
    Metal,
    /// No real thing is, but many models are.
    PartlyMetal,
    Paint,
    Velvet,
    CutOut,
    /// Blended by one alpha all over.
    Veil,
    Unlit,
    Glass,
    Pane,
    Prism,
    Translucent,
    Iridescent,
    Brushed,
}

/// The kinds that a scene draws from, with their weights. There are few, since each needs pipelines of its own.
pub type Palette = &'static [(Kind, f32)];

pub const MATTE: Palette = &[(Kind::Matte, 1.0)];
pub const GLOSSY: Palette = EVERYTHING.split_at(9).0;
pub const EVERYTHING: Palette = &[
    (Kind::Matte, 3.0),
    (Kind::Plastic, 8.0),
    (Kind::Metal, 3.5),
    (Kind::PartlyMetal, 3.0),
    (Kind::Paint, 3.0),
    (Kind::Velvet, 1.5),
    (Kind::CutOut, 1.0),
    (Kind::Veil, 0.8),
    (Kind::Unlit, 0.4),
    (Kind::Glass, 2.5),
    (Kind::Pane, 1.5),
    (Kind::Prism, 0.3),
    (Kind::Translucent, 0.6),
    (Kind::Iridescent, 0.6),
    (Kind::Brushed, 0.8),
];

/// Makes materials, and keeps the images that they name.
pub struct Workshop {
    pub images: Vec<Image>,
    /// The chance that a material has textures.
    pub texturing: f32,
}

impl Workshop {
    pub fn material(&mut self, kind: Kind, dice: &mut Dice) -> Material {
        let roughness = if dice.chance(0.3) { dice.between(0.0, 0.12) } else { dice.between(0.1, 0.9) };
        let plastic = Material { colour: dice.colour(), metallic: 0.0, roughness, ..Material::default() };
        let metal = Material { metallic: 1.0, roughness: 0.7 * roughness, ..plastic.clone() };
        let pale = dice.pick(&[0.0, 0.0, 0.2, 1.0]);
        let pane = Material {
            colour: dice.tint(pale),
            transmission: 1.0,
            roughness: if dice.chance(0.7) { 0.0 } else { dice.between(0.02, 0.4) },
            ior: dice.between(1.3, 1.8),
            ..plastic.clone()
        };
        let glass = Material { absorption: Some(3.0 * (1.0 - dice.tint(pale))), thickness: 0.1, ..pane.clone() };
        let mut material = match kind {
            Kind::Matte => Material::matte(plastic.colour),
            Kind::Plastic | Kind::CutOut => plastic,
            Kind::Metal => Material { colour: metal.colour.lerp(Vec3::ONE, dice.between(0.0, 0.8)), ..metal },
            Kind::PartlyMetal => Material { metallic: dice.between(0.2, 0.95), ..metal },
            Kind::Paint => Material {
                metallic: dice.pick(&[0.0, 0.5, 1.0]),
                roughness: dice.between(0.2, 0.6),
                clearcoat: 1.0,
                clearcoat_roughness: dice.pick(&[0.0, 0.03, 0.1, 0.2]),
                ..plastic
            },
            Kind::Velvet => {
                Material { sheen: dice.colour(), sheen_roughness: dice.between(0.2, 0.8), roughness: 0.8, ..plastic }
            }
            Kind::Veil => Material { alpha: dice.between(0.1, 0.8), alpha_mode: AlphaMode::Blend, ..plastic },
            Kind::Unlit => Material { unlit: true, ..plastic },
            Kind::Glass => glass,
            Kind::Pane => pane,
            Kind::Prism => Material { dispersion: dice.between(0.3, 2.0), ..glass },
            Kind::Translucent => Material { diffuse_transmission: dice.between(0.2, 0.8), ..plastic },
            Kind::Iridescent => {
                Material { iridescence: 1.0, iridescence_thickness: dice.between(200.0, 800.0), ..metal }
            }
            Kind::Brushed => {
                Material { anisotropy: dice.between(0.3, 1.0), roughness: dice.between(0.1, 0.5), ..metal }
            }
        };
        material.double_sided = material.absorption.is_none();
        let is_clear = material.transmission > 0.0;
        if kind == Kind::CutOut || dice.chance(self.texturing * if is_clear { 0.3 } else { 1.0 }) {
            self.add_textures(&mut material, kind, dice);
        }
        material
    }

    /// A lamp's, which may have a pattern as a screen does.
    pub fn glowing(&mut self, radiance: Vec3, dice: &mut Dice) -> Material {
        let mut material = Material { emission: radiance, double_sided: true, ..Material::matte(dice.colour()) };
        if dice.chance(0.2) {
            self.add_textures(&mut material, Kind::Matte, dice);
            material.textures.truncate(1);
            material.textures[0].slot = TextureSlot::Emission;
            material.colour = Vec3::splat(0.1);
        }
        material
    }

    fn add_textures(&mut self, material: &mut Material, kind: Kind, dice: &mut Dice) {
        let (pattern, ramp, side) = (Pattern::new(dice), Ramp::new(dice), dice.pick(&[64, 128, 256, 256]));
        let transform = Affine2::from_scale(Vec2::splat(dice.scale(0.3, 4.0)));
        let nearest = dice.chance(0.04);
        let mut add = |slot, scale, levels: &dyn Fn(Vec2) -> Vec4| {
            self.images.push(patterns::image(side, levels));
            let (image, wrap) = (self.images.len() - 1, [Wrap::Mirror; 2]);
            material.textures.push(Texture { slot, image, uv_set: 0, transform, wrap, nearest, scale });
        };

        let is_coloured = matches!(kind, Kind::CutOut | Kind::Matte | Kind::Unlit) || dice.chance(0.75);
        let is_blended = dice.chance(0.25);
        if is_coloured {
            let alpha = |value: f32| if is_blended { value } else { f32::from(value > 0.45) };
            add(TextureSlot::Base, 1.0, &|point| {
                let value = pattern.at(point);
                ramp.at(value).powf(1.0 / 2.2).extend(if kind == Kind::CutOut { alpha(value) } else { 1.0 })
            });
        }
        let relief = if dice.chance(0.5) { pattern } else { Pattern::new(dice) };
        if !is_coloured || dice.chance(0.3) {
            let (step, height) = (1.0 / side as f32, dice.scale(0.2, 3.0));
            add(TextureSlot::Normal, 1.0, &|point| {
                let slope = |axis: Vec2| height * (relief.at(point) - relief.at(point + step * axis));
                (0.5 * vec3(slope(Vec2::X), slope(Vec2::Y), 1.0).normalize() + 0.5).extend(1.0)
            });
        }
        if kind != Kind::Matte && dice.chance(0.35) {
            let (least, has_bare_spots) = (dice.between(0.1, 0.8), dice.chance(0.3));
            add(TextureSlot::MetalRough, 1.0, &|point| {
                let value = relief.at(point);
                Vec4::new(1.0, least + (1.0 - least) * value, f32::from(!has_bare_spots || value < 0.5), 1.0)
            });
        }
        if is_coloured {
            material.colour = Vec3::ONE;
        }
        if kind == Kind::CutOut {
            material.alpha_mode = if is_blended { AlphaMode::Blend } else { AlphaMode::Mask(0.5) };
        }
    }
}
