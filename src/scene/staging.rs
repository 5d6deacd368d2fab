//! What is put around a model: a floor, a backdrop, and a balance between its own light and the studio's.

use super::camera::Bounds;
use super::light_sources::LightSources;
use super::material::{Material, TextureSlot};
use super::meshes::Meshes;
use super::model::Model;
use super::packed::{PackedLight, Triangle};
use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3, Vec3};
use serde::{Deserialize, Serialize};
use std::f32::consts::PI;

/// Beside the studio, each kind of the model's own light gives a white surface in its best-lit parts this radiance.
const OWN_LIGHT: f32 = 0.5;
const SURFACE_POINTS: usize = 1024;
const LAMP_POINTS: usize = 128;

/// The default adds nothing, and leaves the model's light as its file has it. Saved renders hold this.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staging {
    /// An unseen floor that catches the model's shadow.
    pub floor: bool,
    /// `None` for just under the model's lowest point.
    pub floor_height: Option<f64>,
    /// The camera sees the look's backdrop in place of the environment, which still gives its light.
    pub has_backdrop: bool,
    /// Factors on the model's punctual lights, and on its emitters.
    pub light_strength: f32,
    pub emission_strength: f32,
}

impl Default for Staging {
    fn default() -> Self {
        Self { floor: false, floor_height: None, has_backdrop: false, light_strength: 1.0, emission_strength: 1.0 }
    }
}

impl Staging {
    /// For the studio. Returns also a strength for that, which leaves room for the model's own light.
    pub(super) fn in_studio(model: &Model) -> (Self, f32) {
        let plain = Self { floor: true, has_backdrop: true, ..Self::default() };
        if !model.has_own_light() {
            return (plain, 1.0);
        }
        let points = surface_points(model.meshes());
        let (from_lights, from_lamps) = (punctual_level(model, &points), lamp_level(model, &points));
        // Powers of two are easy to read in a command, and come out the same on every machine.
        let to_balance =
            |level: f32| if level > 0.0 { (OWN_LIGHT / level).log2().round().clamp(-60.0, 29.0).exp2() } else { 1.0 };
        // An emitter is seen as well as its light is. So it is never made brighter, nor dimmer than white.
        let materials = model.asset().materials().iter();
        let brightest = materials.map(|material| material.emitted().max_element()).fold(1.0, f32::max);
        let emission_strength = to_balance(from_lamps).clamp((-brightest.log2().floor()).exp2(), 1.0);
        let light_strength = to_balance(from_lights);
        let is_well_lit = light_strength * from_lights + emission_strength * from_lamps > 0.5 * OWN_LIGHT;
        (Self { light_strength, emission_strength, ..plain }, if is_well_lit { 0.75 } else { 1.0 })
    }

    /// Whether the camera sees anything but the plain environment around the model.
    pub fn alters_background(&self) -> bool {
        self.floor || self.has_backdrop
    }

    pub fn check(&self) -> Result<()> {
        let strengths = [self.light_strength, self.emission_strength];
        ensure!(strengths.iter().all(|strength| (0.0..=1e9).contains(strength)), "a strength goes from 0 to 1e9");
        let is_in_reach = |height: f64| height.abs() <= crate::limits::COORDINATE;
        ensure!(self.floor_height.is_none_or(is_in_reach), "the floor is too far from the origin");
        Ok(())
    }
}

/// Whether most of its surface is so nearly white that it would vanish before a white backdrop.
pub(super) fn is_pale(model: &Model) -> bool {
    const PALE: f32 = 0.65;
    let (meshes, asset) = (model.meshes(), model.asset());
    let lightness = |material: &Material| {
        let texture =
            material.texture(TextureSlot::Base).map_or(1.0, |texture| asset.images()[texture.image].brightness());
        material.colour.min_element() * texture * (1.0 - material.transmission)
    };
    let lightnesses: Vec<_> = asset.materials().iter().map(lightness).collect();
    let is_pale = |triangle: &Triangle| {
        let vertex = meshes.corners.get(triangle.corners as usize).map(|&index| meshes.vertices[index as usize]);
        let [red, green, blue, _] = vertex.unwrap_or_default().colour;
        lightnesses[triangle.material as usize] * f32::from(red.min(green).min(blue)) / f32::from(u16::MAX) > PALE
    };
    let chosen = surface_triangles(meshes);
    2 * chosen.iter().filter(|(triangle, _)| is_pale(triangle)).count() > chosen.len()
}

/// The height of a floor for these points. It leaves a gap, in which rays from the model's underside can start.
pub fn floor_under(points: &[DVec3]) -> f64 {
    let bounds = Bounds::around(points.iter().copied());
    bounds.min.y - 1e-4 * bounds.radius()
}

struct Point {
    position: Vec3,
    normal: Vec3,
}

impl Point {
    fn on([a, b, c]: [Vec3; 3], index: usize) -> Self {
        // Two irrational steps spread the points over a triangle that gets several.
        let [u, v] = [0.754_877_7, 0.569_840_3].map(|step: f32| (0.5 + step * index as f32).fract());
        Self { position: a.lerp(b.lerp(c, v), u.sqrt()), normal: (b - a).cross(c - a).normalize_or_zero() }
    }
}

/// `count` of the items at even steps through their weights, each with its number. A heavy one comes several times.
fn spread<T: Copy>(items: impl Iterator<Item = (T, f64)> + Clone, count: usize) -> Vec<(usize, T)> {
    let step = items.clone().map(|(_, weight)| weight).sum::<f64>() / count as f64;
    let (mut chosen, mut passed) = (Vec::new(), 0.0);
    for (item, weight) in items {
        passed += weight;
        while chosen.len() < count && (chosen.len() as f64 + 0.5) * step < passed {
            chosen.push((chosen.len(), item));
        }
    }
    chosen
}

/// Triangles with their places in the world, spread evenly over the surface.
fn surface_triangles(meshes: &Meshes) -> Vec<(&Triangle, DAffine3)> {
    let growths: Vec<_> = meshes.groups.iter().map(|group| Meshes::growth_in_area(&group.maps)).collect();
    let triangles = meshes.groups.iter().zip(&growths).flat_map(|(group, growth)| {
        group.triangles.iter().map(move |triangle| ((triangle, &group.maps), growth * triangle.area()))
    });
    // A large prime spreads them over the instances too.
    let chosen = spread(triangles, SURFACE_POINTS).into_iter();
    chosen.map(|(index, (triangle, maps))| (triangle, maps[index * 7919 % maps.len()])).collect()
}

fn surface_points(meshes: &Meshes) -> Vec<Point> {
    let point = |(index, (triangle, map)): (usize, (&Triangle, DAffine3))| {
        Point::on(
            [triangle.a, triangle.b, triangle.c].map(|corner| map.transform_point3(corner.into()).as_vec3()),
            index,
        )
    };
    surface_triangles(meshes).into_iter().enumerate().map(point).collect()
}

/// The radiance of a white surface that is better lit than most of those that get any light. Shadows are left out.
fn well_lit_level(points: &[Point], irradiance: impl Fn(&Point) -> f32) -> f32 {
    let mut levels: Vec<_> = points.iter().map(irradiance).filter(|level| level.is_normal()).collect();
    levels.sort_by(f32::total_cmp);
    levels.get(levels.len() * 95 / 100).map_or(0.0, |irradiance| irradiance / PI)
}

fn punctual_level(model: &Model, points: &[Point]) -> f32 {
    // As `sample_punctual` in shaders/model/lights.glsl, for either side of the surface.
    let irradiance = |light: &PackedLight, point: &Point| {
        if light.directional != 0 {
            return light.intensity.max_element() * light.direction.dot(point.normal).abs();
        }
        let (direction, distance) = (point.position - light.position).normalize_and_length();
        let cone = (light.cone_offset + light.cone_scale * light.direction.dot(direction)).clamp(0.0, 1.0);
        let within_range = (1.0 - (distance * light.inverse_range).powi(4)).max(0.0);
        light.intensity.max_element() * cone * cone * within_range * direction.dot(point.normal).abs()
            / distance.powi(2)
    };
    well_lit_level(points, |point| model.lights().iter().map(|light| irradiance(light, point)).sum())
}

fn lamp_level(model: &Model, points: &[Point]) -> f32 {
    let materials = model.asset().materials();
    // Sorted for their tree, the lamps are evenly spread in space when they are evenly spread in the list.
    let LightSources { lamps, lamp_densities, lamp_power, .. } = LightSources::new(model, materials);
    let chance = |lamp: &Triangle| lamp.area() * f64::from(lamp_densities[lamp.material as usize]);
    // Each source is a small disc. Its brightest colour counts, as a punctual light's does.
    let source = |(index, lamp): (usize, &Triangle)| {
        let (material, density) = (&materials[lamp.material as usize], lamp_densities[lamp.material as usize]);
        let power = lamp_power as f32 * 3.0 * material.emitted().max_element() / material.emitted().element_sum();
        let corners = if lamp.id == 0 { [lamp.a, lamp.b, lamp.c] } else { [lamp.a, lamp.c, lamp.b] };
        let area = 1.0 / (LAMP_POINTS as f32 * density);
        (Point::on(corners, index), area, power / LAMP_POINTS as f32, material.double_sided)
    };
    let chosen = spread(lamps.iter().map(|lamp| (lamp, chance(lamp))), LAMP_POINTS);
    let sources: Vec<_> = chosen.into_iter().map(source).collect();
    // Only the front of a surface counts, or a glowing ball would light itself.
    let irradiance = |(source, area, power, is_double_sided): &(Point, f32, f32, bool), point: &Point| {
        let (direction, distance) = (source.position - point.position).normalize_and_length();
        let leaving = -direction.dot(source.normal);
        let leaving = if *is_double_sided { leaving.abs() } else { leaving.max(0.0) };
        power * direction.dot(point.normal).max(0.0) * leaving / (distance * distance + area / PI)
    };
    well_lit_level(points, |point| sources.iter().map(|source| irradiance(source, point)).sum())
}
