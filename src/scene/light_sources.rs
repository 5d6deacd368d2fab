//! A model's lamps and punctual lights, sorted into their trees.

use super::lamps::{Lamp, Lamps};
use super::light_tree::{Leaves, LightTree, Source};
use super::material::Material;
use super::model::Model;
use super::packed::{LampName, PackedLight, Triangle};
use glam::Vec3;

/// Beyond about this many leaves, neighbouring lamps are told apart by their power alone.
const LAMP_LEAVES: usize = 1 << 14;
/// In the tree, a directional light stands this many times as far away as the model reaches.
const SUN_DISTANCE: f64 = 100.0;

pub struct LightSources {
    /// In the order of their tree.
    pub lamps: Vec<Triangle>,
    /// In the order of the placements, and then of their triangles.
    pub lamp_names: Vec<LampName>,
    /// See [`Lamps::densities`].
    pub lamp_densities: Vec<f32>,
    /// See [`Lamps::power`].
    pub lamp_power: f64,
    pub lamp_tree: LightTree,
    pub punctual_tree: LightTree,
}

impl LightSources {
    pub fn new(model: &Model, materials: &[Material]) -> Self {
        let Lamps { list, densities, power, .. } = model.lamps(materials);
        let source = |(index, lamp): (u32, &Lamp)| {
            let Triangle { a, b, c, material, id: is_mirrored, .. } = lamp.triangle;
            let normal = (b - a).as_dvec3().cross((c - a).as_dvec3()).normalize_or_zero().as_vec3();
            let front = if is_mirrored != 0 { -normal } else { normal };
            let facing = if materials[material as usize].double_sided { Vec3::ZERO } else { front };
            Source { min: a.min(b).min(c), max: a.max(b).max(c), facing, power: lamp.power, index }
        };
        let mut sources: Vec<_> = (0..).zip(&list).map(source).collect();
        let lamp_tree = LightTree::new(&mut sources, Leaves::Stretches { about: LAMP_LEAVES });
        let mut lamp_names = vec![LampName::default(); list.len()];
        for (lamp, source) in (0..).zip(&sources) {
            let [placement, triangle] = list[source.index as usize].name;
            lamp_names[source.index as usize] =
                LampName { placement, triangle, lamp, cluster: lamp_tree.cluster_of(lamp) };
        }

        let meshes = model.meshes();
        let reach = meshes.bounds.radius() + meshes.bounds.centre().distance(meshes.origin);
        let mut lights: Vec<_> =
            (0..).zip(model.lights()).map(|(index, light)| punctual(light, index, reach)).collect();
        Self {
            lamps: sources.iter().map(|source| list[source.index as usize].triangle).collect(),
            lamp_names,
            lamp_densities: densities,
            lamp_power: power,
            lamp_tree,
            punctual_tree: LightTree::new(&mut lights, Leaves::Single),
        }
    }

    /// False if each tree is at most one leaf.
    pub fn needs_trees(&self) -> bool {
        self.lamp_tree.cluster_count > 1 || self.punctual_tree.cluster_count > 1
    }
}

fn punctual(light: &PackedLight, index: u32, model_reach: f64) -> Source {
    let intensity = light.intensity.as_dvec3().element_sum();
    let distance = SUN_DISTANCE * model_reach;
    // A sun is as large as the model, so that every point sees some of it in its true direction.
    let (place, size, power) = match light.directional {
        0 => (light.position, 0.0, intensity),
        _ => (-light.direction * distance as f32, model_reach as f32, intensity * distance * distance),
    };
    let facing = if light.cone_scale > 0.0 { light.direction } else { Vec3::ZERO };
    Source { min: place - size, max: place + size, facing, power, index }
}
