//! Procedural pictures, for textures and skies. Each gives a value from 0 to 1 at a point of the unit square.

use crate::dice::Dice;
use glam::{FloatExt, IVec2, Vec2, Vec3, Vec4, ivec2, vec2};
use std::f32::consts::TAU;

#[derive(Clone, Copy)]
pub enum Kind {
    Clouds,
    Wood,
    Bricks,
    Cells,
    Lettering,
    Weave,
    /// Discs and squares of all sizes that hide one another, which is much like a photograph (Lee, Mumford and Huang 2001).
    DeadLeaves,
}

pub struct Pattern {
    kind: Kind,
    seed: u32,
    repeats: i32,
    /// What these two mean depends on the kind.
    roughness: f32,
    width: f32,
}

fn hash(cell: IVec2, seed: u32) -> f32 {
    xxhash_rust::xxh32::xxh32(bytemuck::bytes_of(&cell), seed) as f32 / u32::MAX as f32
}

/// Value noise of several octaves.
pub fn clouds(point: Vec2, seed: u32, octaves: u32, roughness: f32) -> f32 {
    let octave = |point: Vec2, seed: u32| {
        let (cell, within) = (point.floor().as_ivec2(), point - point.floor());
        let blend = within * within * (3.0 - 2.0 * within);
        let row = |y| hash(cell + ivec2(0, y), seed).lerp(hash(cell + ivec2(1, y), seed), blend.x);
        row(0).lerp(row(1), blend.y) - 0.5
    };
    let weight = |index: u32| roughness.powi(index as i32);
    let sum: f32 = (0..octaves).map(|i| weight(i) * octave(point * (1 << i) as f32, seed.wrapping_add(i))).sum();
    (0.5 + sum / (0..octaves).map(|index| weight(index).powi(2)).sum::<f32>().sqrt()).clamp(0.0, 1.0)
}

impl Pattern {
    pub fn new(dice: &mut Dice) -> Self {
        use Kind::*;
        let kinds = [
            (Clouds, 3.0),
            (Wood, 2.0),
            (Bricks, 2.0),
            (Cells, 1.0),
            (Lettering, 2.0),
            (Weave, 1.0),
            (DeadLeaves, 3.0),
        ];
        let kind = dice.weighted(&kinds);
        Self::of_kind(kind, dice)
    }

    pub fn of_kind(kind: Kind, dice: &mut Dice) -> Self {
        let (seed, repeats) = (dice.bits(), dice.scale(2.0, 14.0) as i32);
        Self { kind, seed, repeats, roughness: dice.between(0.4, 0.95), width: dice.scale(0.02, 0.2) }
    }

    pub fn at(&self, point: Vec2) -> f32 {
        let Self { seed, roughness, width, .. } = *self;
        let point = point * self.repeats as f32;
        let cell = point.floor().as_ivec2();
        match self.kind {
            Kind::Clouds => clouds(point, seed, 6, roughness),
            Kind::Wood => {
                let grain = clouds(point * vec2(0.3, 6.0), seed, 4, roughness);
                let rings = (TAU * (2.0 * point.y + 2.0 * clouds(point * vec2(0.3, 1.0), !seed, 2, 0.5))).sin();
                0.5 * grain + 0.15 * (rings + 1.0) + 0.2 * hash(ivec2(0, cell.y), seed)
            }
            Kind::Bricks if seed % 3 == 0 => ((cell.x + cell.y) & 1) as f32,
            Kind::Bricks => {
                let shifted = point + vec2(if seed % 3 == 1 { 0.5 * cell.y as f32 } else { 0.0 }, 0.0);
                let is_joint = (shifted - shifted.floor()).min_element() < width;
                let brick = hash(shifted.floor().as_ivec2(), seed).lerp(clouds(4.0 * point, seed, 3, roughness), 0.5);
                if is_joint { 0.0 } else { 1.0 - 0.7 * roughness * brick }
            }
            Kind::Cells => {
                let site = |cell: IVec2| cell.as_vec2() + vec2(hash(cell, seed), hash(cell, !seed));
                let distances = (0..9).map(|i| site(cell + ivec2(i % 3, i / 3) - 1).distance(point));
                let nearest = distances.fold(1.0, f32::min);
                if seed % 2 == 0 { nearest } else { f32::from(nearest > 0.15 + width) }
            }
            Kind::Lettering => self.lettering(point * vec2(1.5, 1.0)),
            Kind::Weave => {
                let threads = (2.0 * TAU * point).map(f32::sin);
                0.5 + 0.5 * if seed % 2 == 0 { threads.x * threads.y } else { (threads.x / width).clamp(-1.0, 1.0) }
            }
            Kind::DeadLeaves => self.dead_leaves(point),
        }
    }

    /// Made-up letters: strokes between the points of a small grid, and rings.
    fn lettering(&self, point: Vec2) -> f32 {
        let (cell, within) = (point.floor().as_ivec2(), point - point.floor());
        let draw = |index: u32| hash(cell, self.seed.wrapping_add(index));
        let node = |index| vec2(0.2 + 0.3 * (3.0 * draw(index)).floor(), 0.2 + 0.3 * (3.0 * draw(index + 8)).floor());
        let to_stroke = |index: u32| {
            let (start, along) = (node(index), node(index + 1) - node(index));
            within.distance(
                start + along * ((within - start).dot(along) / (along.length_squared() + 1e-6)).clamp(0.0, 1.0),
            )
        };
        let to_ring = if draw(20) < 0.3 { (within.distance(vec2(0.5, 0.55)) - 0.25).abs() } else { 1.0 };
        f32::from(draw(21) < 0.15 || (0..3).map(to_stroke).fold(to_ring, f32::min) > 0.03 + 0.3 * self.width)
    }

    fn dead_leaves(&self, point: Vec2) -> f32 {
        let leaf = |layer: u32| {
            let (seed, size) = (self.seed.wrapping_add(4 * layer), 1.35f32.powi(9 - layer as i32));
            let turned = Vec2::from_angle(layer as f32).rotate(point * size) + 0.37 * layer as f32;
            let (cell, offset) = (turned.floor().as_ivec2(), (turned - turned.floor() - 0.5).abs());
            let distance = if layer.is_multiple_of(3) { offset.x.max(3.0 * offset.y) } else { offset.length() };
            let is_there = hash(cell, seed ^ 1) < 0.6 * self.roughness + 0.05 * layer as f32;
            (is_there && distance < 0.5 * hash(cell, seed)).then(|| hash(cell, seed ^ 2))
        };
        (0..10).find_map(leaf).unwrap_or_else(|| clouds(point, self.seed, 3, 0.5))
    }
}

/// From a pattern's value to a colour.
pub struct Ramp(Vec<Vec3>);

impl Ramp {
    /// Often of one colour and faint, as most real surfaces are.
    pub fn new(dice: &mut Dice) -> Self {
        let (first, contrast) = (dice.colour(), dice.scale(0.15, 2.5).min(1.0));
        let stops = dice.pick(&[2, 2, 2, 3, 6]);
        Self((0..stops).map(|_| first.lerp(dice.colour(), contrast)).collect())
    }

    pub fn at(&self, value: f32) -> Vec3 {
        let position = value.clamp(0.0, 0.999) * (self.0.len() - 1) as f32;
        self.0[position as usize].lerp(self.0[position as usize + 1], position.fract())
    }
}

/// Paints a square image with levels from 0 to 1.
pub fn image(side: u32, levels: impl Fn(Vec2) -> Vec4) -> meanlight::scene::Image {
    let texel = |index: u32| levels((vec2((index % side) as f32, (index / side) as f32) + 0.5) / side as f32);
    let bytes = |index| texel(index).to_array().map(|level| (255.0 * level + 0.5) as u8);
    meanlight::scene::Image { size: [side; 2], texels: (0..side * side).flat_map(bytes).collect() }
}
