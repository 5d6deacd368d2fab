//! Random shapes. Each fits roughly in the cube from -1 to 1, and has normals and texture coordinates.

use crate::dice::Dice;
use crate::patterns::clouds;
use glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};
use meanlight::scene::{Primitive, Vertex};
use std::f32::consts::{PI, TAU};

/// A surface over the unit square.
fn sheet([columns, rows]: [u32; 2], point: impl Fn(Vec2) -> Vec3) -> Primitive {
    const STEP: f32 = 2e-3;
    let count = (columns + 1) * (rows + 1);
    let uvs =
        (0..count).map(|i| vec2((i % (columns + 1)) as f32 / columns as f32, (i / (columns + 1)) as f32 / rows as f32));
    let vertex = |uv: Vec2| {
        let inner = uv.clamp(Vec2::splat(2.0 * STEP), Vec2::splat(1.0 - 2.0 * STEP));
        let along = |axis: Vec2| (point(inner + STEP * axis) - point(inner - STEP * axis)) / STEP;
        let normal = along(Vec2::X).cross(along(Vec2::Y)).normalize_or_zero();
        let mut vertex = Vertex { uvs: [uv; 2], normal, ..Vertex::default() };
        vertex.set_tangent(along(Vec2::X).extend(1.0));
        vertex
    };
    let quad = |index: u32| {
        let (first, up) = (index / columns * (columns + 1) + index % columns, columns + 1);
        [[first, first + 1, first + up + 1], [first, first + up + 1, first + up]]
    };
    Primitive {
        positions: uvs.clone().map(&point).collect(),
        vertices: uvs.map(vertex).collect(),
        triangles: (0..columns * rows).flat_map(quad).collect(),
        material: 0,
    }
}

fn joined(parts: impl IntoIterator<Item = (Primitive, Affine3A)>) -> Primitive {
    let mut whole = Primitive::default();
    for (part, map) in parts {
        let first = whole.positions.len() as u32;
        whole.positions.extend(part.positions.iter().map(|&position| map.transform_point3(position)));
        whole.vertices.extend(part.vertices.iter().map(|vertex| vertex.transformed(&map.as_daffine3())));
        whole.triangles.extend(part.triangles.iter().map(|triangle| triangle.map(|index| first + index)));
    }
    whole
}

pub fn placed(half_size: Vec3, centre: Vec3) -> Affine3A {
    Affine3A::from_scale_rotation_translation(half_size, Quat::IDENTITY, centre)
}

/// It faces +Z.
pub fn square() -> Primitive {
    sheet([1, 1], |uv| (2.0 * uv - 1.0).extend(0.0))
}

pub fn cube() -> Primitive {
    let face = |out| Affine3A::from_rotation_translation(Quat::from_rotation_arc(Vec3::Z, out), out);
    joined([Vec3::X, Vec3::Y, Vec3::Z].into_iter().flat_map(|axis| [axis, -axis]).map(|out| (square(), face(out))))
}

/// The point at a radius and a height, this share of the way round.
fn revolved(share: f32, radius: f32, height: f32) -> Vec3 {
    vec3(radius * (TAU * share.fract()).sin(), height, radius * (TAU * share.fract()).cos())
}

fn on_sphere(uv: Vec2) -> Vec3 {
    revolved(uv.x, (PI * uv.y).sin().max(0.0), -(PI * uv.y).cos())
}

pub fn ball() -> Primitive {
    sheet([24, 12], on_sphere)
}

/// A closed one, which can be of solid glass.
pub fn solid(dice: &mut Dice) -> Primitive {
    let (seed, detail) = (dice.bits(), dice.pick(&[12, 24, 48, 48]));
    let mut shape = match dice.below(6) {
        0 => cube(),
        1 => {
            let power = dice.scale(2.0, 12.0);
            let rounded = |point: Vec3| point / point.abs().powf(power).element_sum().powf(1.0 / power);
            sheet([64, 32], |uv| rounded(on_sphere(uv)))
        }
        2 => {
            let thickness = dice.scale(0.05, 0.4);
            let ring = |uv: Vec2| Vec2::from_angle(TAU * uv.y.fract()) * thickness + vec2(1.0 - thickness, 0.0);
            sheet([detail, 16], |uv| revolved(uv.x, ring(uv).x, ring(uv).y))
        }
        3 => {
            let (waves, flutes) = (dice.between(1.0, 5.0), dice.pick(&[0.0, 0.0, 8.0, 16.0]));
            let radius = |uv: Vec2| {
                let ends = (20.0 * uv.y.min(1.0 - uv.y)).min(1.0);
                ends * (0.15 + 0.8 * clouds(vec2(waves * uv.y, 0.0), seed, 2, 0.3))
                    * (1.0 + 0.05 * (TAU * flutes * uv.x).sin())
            };
            sheet([2 * detail, 40], |uv| revolved(uv.x, radius(uv), (2.2 * uv.y - 1.1).clamp(-1.0, 1.0)))
        }
        _ => {
            // Lumps, from a pebble's to a carving's.
            let (octaves, roughness, depth) =
                (1 + dice.below(5) as u32, dice.between(0.35, 0.65), dice.between(0.1, 0.6));
            let lumps = |p: Vec3| clouds(2.0 * vec2(p.x + 0.6 * p.z, p.y - 0.7 * p.z) + 9.0, seed, octaves, roughness);
            sheet([32 * octaves, 16 * octaves], |uv| on_sphere(uv) * (1.0 - depth * lumps(on_sphere(uv))))
        }
    };
    if dice.chance(0.15) {
        shape.vertices.iter_mut().for_each(|vertex| vertex.normal = Vec3::ZERO);
    }
    shape
}

pub fn any(dice: &mut Dice) -> Primitive {
    match dice.below(12) {
        0 => cloth(dice),
        1 => wire(dice),
        2 => foliage(dice),
        3 => rack(dice),
        4 => table(dice),
        5 => heap(dice),
        _ => solid(dice),
    }
}

fn cloth(dice: &mut Dice) -> Primitive {
    let (seed, folds, depth) = (dice.bits(), vec2(dice.scale(2.0, 16.0), dice.scale(1.0, 4.0)), dice.scale(0.1, 0.8));
    sheet([80, 40], |uv| (2.0 * uv - 1.0).extend(depth * (clouds(uv * folds, seed, 2, 0.4) - 0.5)))
}

fn wire(dice: &mut Dice) -> Primitive {
    let (rates, radius) = (dice.within(Vec3::splat(3.0), Vec3::splat(25.0)), dice.scale(0.008, 0.1));
    let axis = |along: f32| 0.9 * (rates * along + vec3(0.0, 1.0, 2.0)).map(f32::sin);
    sheet([6, 160], |uv| {
        let ahead = (axis(uv.y + 1e-3) - axis(uv.y - 1e-3)).normalize();
        let aside = ahead.cross(vec3(0.3, 0.9, 0.1)).normalize_or(Vec3::X);
        axis(uv.y) + Quat::from_axis_angle(ahead, TAU * uv.x) * aside * radius
    })
}

fn foliage(dice: &mut Dice) -> Primitive {
    let (count, length) = (dice.scale(30.0, 1500.0), dice.scale(1.0, 6.0));
    let size = 1.1 / count.sqrt() * vec3(length.sqrt(), 1.0 / length.sqrt(), 1.0);
    let mut leaf = || {
        let centre = dice.direction() * dice.between(0.3, 0.9);
        Affine3A::from_scale_rotation_translation(size, dice.rotation(), centre)
    };
    joined((0..count as u32).map(|_| (square(), leaf())))
}

/// Slats, shelves or a grille.
fn rack(dice: &mut Dice) -> Primitive {
    let (count, depth, is_crossed) = (dice.scale(3.0, 24.0) as u32, dice.scale(0.03, 1.0), dice.chance(0.5));
    let half_size = vec3(1.0, dice.between(0.08, 0.6) / count as f32, depth);
    let slat = |index: u32| placed(half_size, Vec3::Y * (2.0 * index as f32 / (count - 1) as f32 - 1.0));
    let upright = Affine3A::from_rotation_z(0.5 * PI) * placed(vec3(0.99, 1.0, 0.9), Vec3::ZERO);
    let maps = (0..count).map(slat).chain((0..count).filter(|_| is_crossed).map(|index| upright * slat(index)));
    joined(maps.map(|map| (cube(), map)))
}

fn table(dice: &mut Dice) -> Primitive {
    let (top, leg) = (dice.scale(0.02, 0.15), dice.scale(0.02, 0.12));
    let corners = [vec2(1.0, 1.0), vec2(1.0, -1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0)];
    let legs = corners.map(|at| placed(vec3(leg, 1.0 - 0.5 * top, leg), vec3(0.8 * at.x, -0.5 * top, 0.8 * at.y)));
    joined(legs.into_iter().chain([placed(vec3(1.0, top, 1.0), Vec3::Y * (1.0 - top))]).map(|map| (cube(), map)))
}

fn heap(dice: &mut Dice) -> Primitive {
    let (count, piece) = (dice.scale(8.0, 60.0), if dice.chance(0.5) { cube() } else { ball() });
    let mut map = || {
        let size = dice.within(Vec3::splat(0.2), Vec3::ONE) * 0.8 / count.cbrt();
        Affine3A::from_scale_rotation_translation(
            size,
            dice.rotation(),
            dice.within(Vec3::splat(-0.8), Vec3::splat(0.8)),
        )
    };
    joined((0..count as u32).map(|_| (piece.clone(), map())))
}
