//! Random environments: out of doors, and in a studio.

use crate::dice::Dice;
use crate::patterns::{Kind, Pattern, Ramp, clouds};
use glam::{Vec2, Vec3, vec2, vec3};
use meanlight::scene::Environment;
use std::f32::consts::{PI, TAU};

/// A sun or a soft box.
struct Patch {
    centre: Vec3,
    half_size: Vec2,
    is_round: bool,
    radiance: Vec3,
}

impl Patch {
    fn new(dice: &mut Dice, half_size: Vec2, is_round: bool, irradiance: f32) -> Self {
        let radiance = dice.light_colour() * irradiance / (3.5 * half_size.element_product());
        Self { centre: dice.direction_between(0.1, 0.95), half_size, is_round, radiance }
    }

    fn radiance_from(&self, direction: Vec3) -> Vec3 {
        let (across, ahead) = (Vec3::Y.cross(self.centre).normalize(), direction.dot(self.centre).max(1e-6));
        let place = vec2(direction.dot(across), direction.dot(self.centre.cross(across))) / ahead / self.half_size;
        let reach = if self.is_round { place.length() } else { place.abs().max_element() };
        self.radiance * (8.0 * (1.0 - reach) + 0.5).clamp(0.0, 1.0)
    }
}

/// `radiance` is given the place on the map, and its direction.
fn painted(width: usize, radiance: impl Fn(Vec2, Vec3) -> Vec3) -> Environment {
    let height = width / 2;
    let texel = |index: usize| {
        let uv = (vec2((index % width) as f32, (index / width) as f32) + 0.5) / vec2(width as f32, height as f32);
        let ((sine, y), (z, x)) = ((PI * uv.y).sin_cos(), (TAU * (uv.x - 0.5)).sin_cos());
        radiance(uv, vec3(sine * x, y, sine * z))
    };
    Environment::from_pixels([width, height], (0..width * height).map(texel).collect()).expect("a valid size")
}

/// A sky with clouds and a sun, and a skyline over patterned ground.
pub fn outdoors(dice: &mut Dice) -> Environment {
    let width = dice.pick(&[512, 1024]);
    let (radius, irradiance) = (dice.scale(7.0 / width as f32, 0.12), dice.scale(0.5, 15.0));
    let sun = Patch::new(dice, Vec2::splat(radius), true, irradiance);
    let (zenith, haze) = (dice.tint(0.9) * dice.between(0.2, 0.7), dice.tint(0.2) * dice.between(0.5, 1.2));
    let (seed, cloudiness, skyline) = (dice.bits(), dice.between(-0.5, 0.6), dice.scale(0.01, 0.25));
    let (land, ramp) = (Pattern::of_kind(Kind::DeadLeaves, dice), Ramp::new(dice));
    let (land_scale, land_light) = (dice.scale(1.0, 6.0), dice.scale(0.2, 1.2));
    painted(width, |uv, direction| {
        let wide = uv * vec2(2.0, 1.0);
        if direction.y < skyline * 2.0 * clouds(12.0 * wide, seed, 5, 0.8) {
            let shade = clouds(20.0 * wide, !seed, 4, 0.9);
            return ramp.at(land.at(wide * land_scale)) * land_light * (0.1 + 1.5 * shade)
                + sun.radiance_from(direction);
        }
        let cover = (3.0 * (clouds(wide * vec2(5.0, 14.0), seed ^ 1, 4, 0.55) - 0.6 + cloudiness)).clamp(0.0, 1.0);
        let halo = 1.0 + 2.0 * (-6.0 * direction.distance(sun.centre)).exp();
        zenith.lerp(haze, (-3.0 * direction.y).exp().max(cover)) * halo + sun.radiance_from(direction)
    })
}

pub fn studio(dice: &mut Dice) -> Environment {
    let count = 1 + dice.below(5);
    let soft_box = |_| {
        let (half_size, irradiance) = (vec2(dice.scale(0.04, 0.5), dice.scale(0.08, 0.5)), dice.scale(0.4, 3.0));
        Patch::new(dice, half_size, false, irradiance)
    };
    let soft_boxes: Vec<_> = (0..count).map(soft_box).collect();
    let (above, below) = (dice.tint(0.1) * dice.scale(0.02, 0.4), dice.tint(0.1) * dice.scale(0.05, 0.8));
    painted(512, |_, direction| {
        let room = below.lerp(above, (0.5 + 2.5 * direction.y).clamp(0.0, 1.0));
        room + soft_boxes.iter().map(|soft_box| soft_box.radiance_from(direction)).sum::<Vec3>()
    })
}
