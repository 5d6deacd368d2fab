//! The emissive triangles that shadow rays aim at.

use super::material::TextureSlot;
use super::material::{Image, Material};
use super::meshes::Meshes;
use super::packed::Triangle;
use glam::Vec3;

/// Beyond this many, the dimmer materials are left to be found by bouncing: slower, but as right.
const MOST_LAMPS: u64 = 1 << 23;

pub struct Lamp {
    /// In world space. `id` is 1 where a mirror has turned the winding around.
    pub triangle: Triangle,
    /// The number of its placement among those of all groups, and the id that it has there.
    pub name: [u32; 2],
    pub power: f64,
}

#[derive(Default)]
pub struct Lamps {
    /// In the order of their names.
    pub list: Vec<Lamp>,
    /// For each material, the probability for a unit of its area if lamps are drawn by their power.
    pub densities: Vec<f32>,
    /// These two include what is not aimed at. The power is radiance times area.
    pub emissive_triangles: u64,
    pub power: f64,
}

impl Lamps {
    pub fn new(meshes: &Meshes, images: &[Image], materials: &[Material]) -> Self {
        let brightness = |material: &Material| {
            // An estimate may miss a few bright texels, so it is never taken to be zero.
            let texture = material
                .texture(TextureSlot::Emission)
                .map_or(1.0, |texture| images[texture.image].brightness().max(1e-3));
            f64::from(material.emitted().element_sum() / 3.0 * texture)
        };
        let mut radiances: Vec<f64> = materials.iter().map(brightness).collect();
        if radiances.iter().all(|&radiance| radiance == 0.0) {
            return Self { densities: vec![0.0; materials.len()], ..Self::default() };
        }
        let mut groups = Vec::new();
        for group in &meshes.groups {
            let is_emissive = |triangle: &&Triangle| radiances[triangle.material as usize] > 0.0;
            let emissive: Vec<_> = group.triangles.iter().filter(is_emissive).copied().collect();
            groups.push((emissive, &group.maps));
        }

        let (mut counts, mut whole_power) = (vec![0; materials.len()], 0.0);
        for (triangles, maps) in &groups {
            whole_power +=
                Meshes::growth_in_area(maps) * triangles.iter().map(|one| power_of(one, &radiances)).sum::<f64>();
            triangles.iter().for_each(|triangle| counts[triangle.material as usize] += maps.len() as u64);
        }
        let mut brightest_first: Vec<_> = (0..materials.len()).collect();
        brightest_first.sort_by(|&a, &b| radiances[b].total_cmp(&radiances[a]));
        let mut room = MOST_LAMPS;
        for material in brightest_first {
            match room.checked_sub(counts[material]) {
                Some(left) => room = left,
                None => radiances[material] = 0.0,
            }
        }

        let (mut list, mut placement) = (Vec::new(), 0);
        for (mut local, maps) in groups {
            local.retain(|triangle| radiances[triangle.material as usize] > 0.0);
            for map in maps {
                let id = u32::from(map.matrix3.determinant() < 0.0);
                let place = |point: Vec3| map.transform_point3(point.as_dvec3()).as_vec3();
                let lamps = local.iter().map(|one| {
                    let triangle = Triangle { a: place(one.a), b: place(one.b), c: place(one.c), id, ..*one };
                    Lamp { triangle, name: [placement, one.id], power: power_of(&triangle, &radiances) }
                });
                list.extend(lamps.filter(|lamp| lamp.power > 0.0));
                placement += 1;
            }
        }
        let power: f64 = list.iter().map(|lamp| lamp.power).sum();
        Self {
            list,
            densities: radiances
                .iter()
                .map(|radiance| if power > 0.0 { (radiance / power) as f32 } else { 0.0 })
                .collect(),
            emissive_triangles: counts.iter().sum(),
            power: whole_power,
        }
    }
}

fn power_of(triangle: &Triangle, radiances: &[f64]) -> f64 {
    triangle.area() * radiances[triangle.material as usize]
}
