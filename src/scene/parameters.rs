//! The values of a scene that can be edited. The panel, `--set` and "Copy command" all use this one list.

use super::{AlphaMode, Scene};
use anyhow::{Context, Result, bail, ensure};
use std::ops::RangeInclusive;
use std::slice::from_mut;
use std::sync::Arc;

/// One editable value of a part of the scene.
pub struct Parameter<'a> {
    pub name: &'static str,
    pub kind: ParameterKind,
    pub values: &'a mut [f32],
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    /// Three linear values from 0 to 1.
    Colour,
    Position,
    Between(f32, f32),
}

impl ParameterKind {
    pub fn range(self) -> RangeInclusive<f32> {
        match self {
            Self::Colour => 0.0..=1.0,
            Self::Position => -100.0..=100.0,
            Self::Between(least, most) => least..=most,
        }
    }
}

fn parameter<'a>(name: &'static str, kind: ParameterKind, values: &'a mut [f32]) -> Parameter<'a> {
    Parameter { name, kind, values }
}

impl Scene {
    /// The names of the parts that have parameters, in the order in which a pick numbers them.
    pub fn parts(&self) -> Vec<String> {
        match self {
            Self::Spheres(_) => ["large", "small", "floor"].map(String::from).into(),
            Self::Model(scene) => (0..scene.materials.len()).map(|index| format!("material{index}")).collect(),
        }
    }

    pub(crate) fn parameters(&mut self, part: usize) -> Vec<Parameter<'_>> {
        use ParameterKind::{Between, Colour, Position};
        match self {
            Self::Spheres(spheres) => {
                let sphere = match part {
                    0 => &mut spheres.large,
                    1 => &mut spheres.small,
                    _ => return vec![parameter("colour", Colour, spheres.floor_albedo.as_mut())],
                };
                vec![
                    parameter("position", Position, sphere.centre.as_mut()),
                    parameter("radius", Between(0.01, 10.0), from_mut(&mut sphere.radius)),
                    parameter("colour", Colour, sphere.albedo.as_mut()),
                ]
            }
            Self::Model(scene) => {
                let material = &mut Arc::make_mut(&mut scene.materials)[part];
                let share = |name, value| parameter(name, Between(0.0, 1.0), from_mut(value));
                let mut parameters = vec![
                    parameter("colour", Colour, material.colour.as_mut()),
                    share("metallic", &mut material.metallic),
                    share("roughness", &mut material.roughness),
                    share("specular", &mut material.specular),
                    parameter("ior", Between(1.0, 3.0), from_mut(&mut material.ior)),
                    share("transmission", &mut material.transmission),
                    parameter("dispersion", Between(0.0, 20.0), from_mut(&mut material.dispersion)),
                    share("diffuse-transmission", &mut material.diffuse_transmission),
                    parameter("diffuse-transmission-colour", Colour, material.diffuse_transmission_colour.as_mut()),
                    share("anisotropy", &mut material.anisotropy),
                    parameter(
                        "anisotropy-rotation",
                        Between(-360.0, 360.0),
                        from_mut(&mut material.anisotropy_rotation),
                    ),
                    share("iridescence", &mut material.iridescence),
                    parameter("iridescence-ior", Between(1.0, 3.0), from_mut(&mut material.iridescence_ior)),
                    parameter(
                        "iridescence-thickness",
                        Between(0.0, 2000.0),
                        from_mut(&mut material.iridescence_thickness),
                    ),
                    share("clearcoat", &mut material.clearcoat),
                    share("coat-roughness", &mut material.clearcoat_roughness),
                    parameter("sheen", Colour, material.sheen.as_mut()),
                    share("sheen-roughness", &mut material.sheen_roughness),
                    parameter("emission", Colour, material.emission.as_mut()),
                    parameter("strength", Between(0.0, 1e6), from_mut(&mut material.emission_strength)),
                ];
                parameters
                    .extend((material.alpha_mode != AlphaMode::Opaque).then(|| share("alpha", &mut material.alpha)));
                parameters
            }
        }
    }

    /// Applies an edit such as `large.radius=0.4`.
    pub fn set(&mut self, edit: &str) -> Result<()> {
        let form = "expected PART.NAME=VALUE, such as large.radius=0.4";
        // From the right, since a material's name may have dots and equals signs.
        let (key, text) = edit.rsplit_once('=').context(form)?;
        let (part, name) = key.trim().rsplit_once('.').context(form)?;
        let index = self.find_part(part)?;
        let parameters = self.parameters(index);
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        let parameter = parameters.into_iter().find(|parameter| parameter.name == name);
        let parameter = parameter.with_context(|| format!("{part} has no \"{name}\"; it has: {}", names.join(", ")))?;

        let (count, range) = (parameter.values.len(), parameter.kind.range());
        let values: Vec<f32> = text.split(',').map(|number| number.trim().parse().unwrap_or(f32::NAN)).collect();
        ensure!(
            values.len() == count && values.iter().all(|value| range.contains(value)),
            "{key} takes {} from {} to {}",
            if count == 1 { "a number" } else { "three numbers" },
            range.start(),
            range.end()
        );
        parameter.values.copy_from_slice(&values);
        Ok(())
    }

    fn find_part(&self, wish: &str) -> Result<usize> {
        let parts = self.parts();
        let materials = self.as_model().map_or(&[][..], |scene| scene.materials());
        let namesakes: Vec<_> = (0..materials.len()).filter(|&index| materials[index].name == wish).collect();
        match (parts.iter().position(|known| known == wish), &namesakes[..], &parts[..]) {
            (Some(index), ..) | (None, &[index], _) => Ok(index),
            (None, [_, _, ..], _) => {
                let numbered: Vec<_> = namesakes.iter().map(|&index| parts[index].as_str()).collect();
                bail!("several materials are called \"{wish}\". Say which: {}", numbered.join(", "))
            }
            (None, [], [first, _, _, .., last]) => {
                bail!(
                    "there is no part \"{wish}\"; they go from {first} to {last}, and meanlight info lists their names"
                )
            }
            (None, [], few) => bail!("there is no part \"{wish}\"; there are: {}", few.join(", ")),
        }
    }

    /// The edits that turn the scene as it was opened into this one.
    pub fn edits(&self) -> Vec<String> {
        let (mut edited, mut original) = (self.clone(), self.unedited());
        let mut edits = Vec::new();
        for (index, part) in self.parts().iter().enumerate() {
            for (now, before) in edited.parameters(index).into_iter().zip(original.parameters(index)) {
                if now.values != before.values {
                    let values: Vec<_> = now.values.iter().map(f32::to_string).collect();
                    edits.push(format!("{part}.{}={}", now.name, values.join(",")));
                }
            }
        }
        edits
    }

    /// Takes back the edits of one part.
    pub(crate) fn reset(&mut self, part: usize) {
        let mut original = self.unedited();
        for (now, before) in self.parameters(part).into_iter().zip(original.parameters(part)) {
            now.values.copy_from_slice(before.values);
        }
    }

    /// The scene with its parameters as they were when it was opened.
    pub(crate) fn unedited(&self) -> Self {
        match self {
            Self::Spheres(_) => Self::spheres(),
            Self::Model(scene) => {
                let mut scene = scene.clone();
                scene.materials = scene.model().asset().materials().clone();
                Self::Model(scene)
            }
        }
    }
}
