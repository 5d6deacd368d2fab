//! The emissive triangles, as a table from which the shaders draw them by power.

use super::camera::Bounds;
use super::distribution::running_shares;
use super::material::TextureSlot;
use super::material::{Image, Material};
use super::meshes::Meshes;
use super::packed::{Triangle, code};
use glam::{DVec3, Vec3};

/// Beyond this many, the dimmer materials are left to be found by bouncing: slower, but as right.
const MOST_LAMPS: u64 = 1 << 23;

#[derive(Default)]
pub struct Lamps {
    /// In world space. `id` is 1 where a mirror has turned the winding around.
    pub triangles: Vec<Triangle>,
    /// Over the blocks, then over each block's lamps.
    pub cdf: Vec<f32>,
    /// For each material, the probability for a unit of its area.
    pub densities: Vec<f32>,
    /// These two include what is not aimed at. The power is radiance times area.
    pub emissive_triangles: u64,
    pub power: f64,
    /// How many to draw for each shadow ray.
    pub candidates: u32,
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
            let mut emissive: Vec<_> = group.triangles.iter().filter(is_emissive).copied().collect();
            sort_by_place(&mut emissive);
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

        let mut triangles = Vec::new();
        for (mut local, maps) in groups {
            local.retain(|triangle| radiances[triangle.material as usize] > 0.0);
            for map in maps {
                let id = u32::from(map.matrix3.determinant() < 0.0);
                let place = |point: Vec3| map.transform_point3(point.as_dvec3()).as_vec3();
                triangles.extend(local.iter().map(|one| Triangle {
                    a: place(one.a),
                    b: place(one.b),
                    c: place(one.c),
                    id,
                    ..*one
                }));
            }
        }
        let powers: Vec<_> = triangles.iter().map(|lamp| power_of(lamp, &radiances)).collect();
        let blocks: Vec<_> =
            powers.chunks(code::LAMPS_A_BLOCK as usize).map(|block| running_shares(block.iter().copied())).collect();
        let (mut cdf, power) = running_shares(blocks.iter().map(|(_, power)| *power));
        cdf.extend(blocks.into_iter().flat_map(|(shares, _)| shares));
        triangles.retain(|_| power > 0.0);
        Self {
            candidates: if are_scattered(&triangles, &powers) { 4 } else { 1 },
            triangles,
            cdf,
            densities: radiances
                .iter()
                .map(|radiance| if power > 0.0 { (radiance / power) as f32 } else { 0.0 })
                .collect(),
            emissive_triangles: counts.iter().sum(),
            power: whole_power,
        }
    }
}

/// Makes neighbours in the table neighbours in space, so that evenly spread numbers give evenly spread lamps.
fn sort_by_place(triangles: &mut [Triangle]) {
    if triangles.len() <= 2 {
        return;
    }
    let place = |triangle: &Triangle| (triangle.a + triangle.b + triangle.c).as_dvec3();
    let bounds = Bounds::around(triangles.iter().map(place));
    let (axis, middle) = ((bounds.max - bounds.min).max_position(), triangles.len() / 2);
    triangles.select_nth_unstable_by(middle, |one, other| place(one)[axis].total_cmp(&place(other)[axis]));
    let (first, second) = triangles.split_at_mut(middle);
    rayon::join(|| sort_by_place(first), || sort_by_place(second));
}

fn power_of(triangle: &Triangle, radiances: &[f64]) -> f64 {
    triangle.area() * radiances[triangle.material as usize]
}

/// Whether the light comes from places that are far apart for their size. Only then does it pay to
/// choose among candidates by position.
fn are_scattered(lamps: &[Triangle], powers: &[f64]) -> bool {
    let total: f64 = powers.iter().sum();
    let weighted =
        || lamps.iter().zip(powers).map(|(lamp, power)| ((lamp.a + lamp.b + lamp.c).as_dvec3() / 3.0, power / total));
    let centre: DVec3 = weighted().map(|(place, share)| share * place).sum();
    weighted().map(|(place, share)| share * place.distance_squared(centre)).sum::<f64>()
        > lamps.iter().map(Triangle::area).sum()
}
