//! Random choices. Everything about a scene follows from its seed.

use glam::{Quat, Vec3, vec3};
use std::f32::consts::TAU;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes())))
    }

    pub fn bits(&mut self) -> u32 {
        self.0.u32(..)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.u32(..count as u32) as usize
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.f32() < probability
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.f32()
    }

    /// Each doubling is as likely as the next.
    pub fn scale(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(T, f32)]) -> T {
        let mut left = self.between(0.0, choices.iter().map(|choice| choice.1).sum());
        let chosen = choices.iter().find(|choice| {
            left -= choice.1;
            left < 0.0
        });
        chosen.unwrap_or(&choices[0]).0
    }

    pub fn within(&mut self, low: Vec3, high: Vec3) -> Vec3 {
        vec3(self.between(low.x, high.x), self.between(low.y, high.y), self.between(low.z, high.z))
    }

    pub fn direction(&mut self) -> Vec3 {
        self.direction_between(-1.0, 1.0)
    }

    /// With its y in this range.
    pub fn direction_between(&mut self, lowest: f32, highest: f32) -> Vec3 {
        let (y, (sin, cos)) = (self.between(lowest, highest), self.between(0.0, TAU).sin_cos());
        vec3(cos, 0.0, sin) * (1.0 - y * y).sqrt() + Vec3::Y * y
    }

    pub fn rotation(&mut self) -> Quat {
        Quat::from_axis_angle(self.direction(), self.between(0.0, TAU))
    }

    /// A reflectance: mostly muted, sometimes vivid or nearly black.
    pub fn colour(&mut self) -> Vec3 {
        let level = if self.chance(0.2) { self.scale(0.01, 0.2) } else { self.between(0.15, 0.92) };
        let saturation = self.weighted(&[(0.0, 2.0), (0.3, 3.0), (1.0, 3.0), (4.0, 3.0)]);
        level * self.tint(saturation)
    }

    /// Its largest channel is 1.
    pub fn tint(&mut self, saturation: f32) -> Vec3 {
        let tint = (self.within(Vec3::ZERO, Vec3::ONE) * 1.5 * saturation).exp();
        tint / tint.max_element()
    }

    pub fn light_colour(&mut self) -> Vec3 {
        let saturation = self.weighted(&[(0.0, 2.0), (0.4, 5.0), (2.0, 1.0)]);
        self.tint(saturation)
    }
}
