//! Random scenes with their light and camera: rooms, places out of doors, and single objects.

use crate::dice::Dice;
use crate::materials::{EVERYTHING, GLOSSY, Kind, MATTE, Palette, Workshop};
use crate::{shapes, skies};
use anyhow::Result;
use glam::{Affine3A, Quat, Vec3, vec3};
use meanlight::scene::{Camera, Description, Environment, Light, Material, Primitive, Staging};
use meanlight::settings::Sampler;
use meanlight::{Scene, Settings};
use std::f32::consts::{PI, TAU};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    RoomWithLamps,
    RoomWithSpotlights,
    RoomInEvenDaylight,
    RoomInSun,
    Outdoors,
    Night,
    ObjectInEnvironment,
    ObjectOnFloor,
    ObjectBeforeBackdrop,
    /// These three have little noise but that of their edges and textures, which a denoiser easily makes worse.
    Posters,
    EmittersOnBlack,
    BareSky,
}

const SETTINGS: [(Setting, f32); 12] = [
    (Setting::RoomWithLamps, 14.0),
    (Setting::RoomWithSpotlights, 5.0),
    (Setting::RoomInEvenDaylight, 11.0),
    (Setting::RoomInSun, 17.0),
    (Setting::Outdoors, 14.0),
    (Setting::Night, 3.0),
    (Setting::ObjectInEnvironment, 16.0),
    (Setting::ObjectOnFloor, 3.0),
    (Setting::ObjectBeforeBackdrop, 17.0),
    (Setting::Posters, 8.0),
    (Setting::EmittersOnBlack, 4.0),
    (Setting::BareSky, 3.0),
];

struct Builder {
    dice: Dice,
    palette: Palette,
    workshop: Workshop,
    description: Description,
    /// The centres of the things that are worth looking at.
    sights: Vec<Vec3>,
    /// The spheres that a camera should stay out of.
    obstacles: Vec<(Vec3, f32)>,
}

pub fn random_settings(seed: u64, size: [u32; 2]) -> Result<Settings> {
    use Setting::*;
    let mut dice = Dice::new(seed);
    let setting = dice.weighted(&SETTINGS);
    let is_object = matches!(setting, ObjectInEnvironment | ObjectOnFloor | ObjectBeforeBackdrop);
    let palette = dice.weighted(&[(MATTE, if is_object { 1.0 } else { 3.0 }), (GLOSSY, 3.0), (EVERYTHING, 4.0)]);
    let texturing = if palette == MATTE { dice.pick(&[0.0, 0.0, 0.6]) } else { dice.between(0.25, 1.0) };
    let environment = match setting {
        Posters => Environment::constant(1.0),
        RoomWithLamps | RoomWithSpotlights | EmittersOnBlack => Environment::constant(0.0),
        RoomInEvenDaylight => Environment::constant(dice.scale(1.0, 10.0)),
        Night => Environment::constant(dice.scale(0.005, 0.5)),
        ObjectInEnvironment | Outdoors if dice.chance(0.12) => Environment::constant(1.0),
        ObjectBeforeBackdrop if dice.chance(0.7) => skies::studio(&mut dice),
        ObjectInEnvironment | Outdoors if dice.chance(0.2) => skies::studio(&mut dice),
        _ => skies::outdoors(&mut dice),
    };
    let workshop = Workshop { images: Vec::new(), texturing };
    let (description, sights, obstacles) = Default::default();
    let mut builder = Builder { dice, palette, workshop, description, sights, obstacles };
    let camera = match setting {
        Outdoors | Night => builder.open_air(setting == Night),
        Posters | EmittersOnBlack | BareSky => builder.sheets(setting),
        _ if is_object => builder.single_object(),
        _ => builder.room(setting),
    };
    builder.use_whole_palette();

    let Builder { mut dice, workshop, description, .. } = builder;
    let description = Description { images: workshop.images, ..description };
    let mut scene = Scene::from_description(description, Some(Arc::new(environment)))?;
    if let Scene::Model(scene) = &mut scene {
        let has_backdrop = setting == ObjectBeforeBackdrop || (setting == Posters && dice.chance(0.45));
        scene.staging = Staging { floor: has_backdrop || setting == ObjectOnFloor, has_backdrop, ..Staging::default() };
    }
    let mut settings = Settings::new(scene, size);
    settings.integral.camera = camera;
    settings.integral.depth = dice.pick(&[2, 3, 6, 6, 8, 8, 8, 12, 24]);
    if matches!(setting, Outdoors | RoomWithLamps) && dice.chance(0.15) {
        settings.integral.sampler = Sampler::Hash;
    }
    Ok(settings)
}

impl Builder {
    fn add(&mut self, shape: Primitive, material: Material, map: Affine3A) {
        self.description.place(shape, material, map.as_daffine3());
    }

    /// For a wall or the ground, which is opaque and seldom very dark.
    fn plain_material(&mut self) -> Material {
        let kinds = [(Kind::Matte, 3.0), (Kind::Plastic, 6.0), (Kind::Paint, 0.7), (Kind::Metal, 0.3)];
        let kind = if self.palette == MATTE { Kind::Matte } else { self.dice.weighted(&kinds) };
        let material = self.workshop.material(kind, &mut self.dice);
        Material { colour: material.colour.lerp(Vec3::splat(0.85), self.dice.between(0.0, 0.8)), ..material }
    }

    fn part(&mut self, kind: Kind, map: Affine3A) {
        let material = self.workshop.material(kind, &mut self.dice);
        let shape =
            if material.absorption.is_some() { shapes::solid(&mut self.dice) } else { shapes::any(&mut self.dice) };
        self.add(shape, material, map);
    }

    /// A body with smaller parts stuck in it.
    fn object(&mut self, half_size: Vec3, centre: Vec3, parts: usize) {
        let turn = Quat::from_rotation_y(if self.dice.chance(0.4) { 0.0 } else { self.dice.between(0.0, TAU) });
        let kind = self.dice.weighted(self.palette);
        self.part(kind, Affine3A::from_scale_rotation_translation(half_size, turn, centre));
        for _ in 0..parts {
            let size =
                half_size.max_element() * self.dice.scale(0.08, 0.6) * self.dice.within(Vec3::splat(0.25), Vec3::ONE);
            let place =
                centre + turn * (half_size * self.dice.direction_between(-0.5, 1.0) * self.dice.between(0.7, 1.1));
            let rotation = if self.dice.chance(0.5) { turn } else { self.dice.rotation() };
            let kind = self.dice.weighted(self.palette);
            self.part(kind, Affine3A::from_scale_rotation_translation(size, rotation, place));
        }
        self.sights.push(centre);
        self.obstacles.push((centre, half_size.length()));
    }

    /// Objects that stand on the ground, within this distance of the middle.
    fn furnish(&mut self, reach: Vec3, largest: f32) {
        for _ in 0..self.dice.scale(7.0, 60.0) as usize {
            let half_size = self.dice.scale(0.2 * largest, largest) * self.dice.within(Vec3::splat(0.4), Vec3::ONE);
            let mut centre = self.dice.within(-reach, reach).with_y(half_size.y + 1e-3);
            centre.y += if self.dice.chance(0.35) { self.dice.between(0.0, reach.y) } else { 0.0 };
            let parts = self.dice.pick(&[0, 0, 0, 2, 5]);
            self.object(half_size, centre, parts);
        }
    }

    /// A pebble of each kind, so that all scenes of one palette share their pipelines.
    fn use_whole_palette(&mut self) {
        self.workshop.texturing = 0.0;
        for &(kind, _) in self.palette {
            let material = self.workshop.material(kind, &mut self.dice);
            let centre = self.dice.pick(&self.sights) + 0.2 * self.dice.direction_between(0.0, 1.0);
            self.add(shapes::ball(), material, shapes::placed(Vec3::splat(0.04), centre));
        }
    }

    /// They share this power. Their size and brightness vary widely.
    fn lamps(&mut self, low: Vec3, high: Vec3, power: f32) {
        let count = self.dice.pick(&[1, 1, 1, 2, 3, 6, 16]);
        for _ in 0..count {
            let (side, place) = (self.dice.scale(0.03, 0.6), self.dice.within(low, high));
            let radiance = self.dice.light_colour() * self.dice.scale(0.3, 2.0) * power / (count as f32 * side * side);
            let material = self.workshop.glowing(radiance, &mut self.dice);
            if self.dice.chance(0.65) {
                let size = vec3(side, side * self.dice.scale(0.2, 1.0), 1.0);
                let down = Quat::from_rotation_x(0.5 * PI);
                let map = Affine3A::from_scale_rotation_translation(size, down, place.with_y(high.y));
                self.add(shapes::square(), Material { double_sided: false, ..material }, map);
            } else {
                let shape = if self.dice.chance(0.5) { shapes::ball() } else { shapes::cube() };
                self.add(shape, material, shapes::placed(Vec3::splat(0.4 * side), place));
            }
            self.sights.push(place);
        }
    }

    fn spotlights(&mut self, low: Vec3, high: Vec3, power: f32) {
        for _ in 0..2 + self.dice.below(6) {
            let (outer, has_cone) = (self.dice.between(0.3, 1.2), self.dice.chance(0.5));
            self.description.lights.push(Light {
                position: Some(self.dice.within(low, high).as_dvec3()),
                direction: self.dice.direction_between(-1.0, -0.3),
                intensity: self.dice.light_colour() * self.dice.scale(0.2, 3.0) * power,
                range: None,
                cone: has_cone.then_some([outer * self.dice.between(0.3, 0.98), outer]),
            });
        }
    }

    /// Along x, with an opening in the middle if it is to have one.
    fn wall(&mut self, map: Affine3A, half_length: f32, height: f32, has_opening: bool, material: &Material) {
        let mut slab = |[left, right]: [f32; 2], [bottom, top]: [f32; 2], thickness: f32| {
            let (low, high) = (vec3(left, bottom, -thickness), vec3(right, top, thickness));
            let map = map * shapes::placed(0.5 * (high - low), low.midpoint(high));
            self.description.place(shapes::cube(), material.clone(), map.as_daffine3());
        };
        if !has_opening {
            return slab([-half_length, half_length], [0.0, height], 0.06);
        }
        let opening = [-1.0, 1.0].map(|side| side * half_length * self.dice.between(0.1, 0.8));
        let (sill, lintel) = (height * self.dice.between(0.01, 0.4), height * self.dice.between(0.6, 0.95));
        slab([-half_length, opening[0]], [0.0, height], 0.06);
        slab([opening[1], half_length], [0.0, height], 0.06);
        slab(opening, [0.0, sill], 0.06);
        slab(opening, [lintel, height], 0.06);
        let bars = self.dice.pick(&[0, 0, 1, 3, 9]);
        for bar in 1..=bars {
            let x = opening[0] + (opening[1] - opening[0]) * bar as f32 / (bars + 1) as f32;
            slab([x - 0.02, x + 0.02], [sill, lintel], 0.03);
        }
        let centre = vec3(0.5 * (opening[0] + opening[1]), 0.5 * (sill + lintel), 0.0);
        if self.palette == EVERYTHING && self.dice.chance(0.4) {
            let pane = Material {
                transmission: 1.0,
                metallic: 0.0,
                roughness: 0.0,
                double_sided: true,
                ..Material::default()
            };
            let half_size = vec3(0.5 * (opening[1] - opening[0]), 0.5 * (lintel - sill), 1.0);
            self.add(shapes::square(), pane, map * shapes::placed(half_size, centre));
        }
        self.sights.push(map.transform_point3(centre));
    }

    fn room(&mut self, setting: Setting) -> Camera {
        let (half, height) =
            (vec3(self.dice.scale(1.3, 5.0), 0.0, self.dice.scale(1.3, 5.0)), self.dice.scale(2.2, 5.0));
        let has_daylight = matches!(setting, Setting::RoomInSun | Setting::RoomInEvenDaylight);
        let has_roof = setting != Setting::RoomInSun || self.dice.chance(0.8);
        let mut material = self.plain_material();
        for side in 0..4 {
            let (half_length, away) = if side % 2 == 0 { (half.x, half.z) } else { (half.z, half.x) };
            let map = Affine3A::from_rotation_y(0.5 * PI * side as f32) * Affine3A::from_translation(Vec3::Z * away);
            let has_opening = has_daylight && (side == 0 || self.dice.chance(0.4));
            self.wall(map, half_length, height, has_opening, &material);
            if self.dice.chance(0.4) {
                material = self.plain_material();
            }
        }
        if self.dice.chance(0.2) {
            let map = Affine3A::from_translation(Vec3::Z * half.z * self.dice.between(-0.6, 0.6));
            self.wall(map, half.x, height, true, &material);
        }
        for y in [-0.05].into_iter().chain(has_roof.then_some(height + 0.05)) {
            let material = self.plain_material();
            self.add(shapes::cube(), material, shapes::placed(half + vec3(0.1, 0.05, 0.1), Vec3::Y * y));
        }
        self.furnish((0.85 * half).with_y(0.6 * height), 0.4 * half.x.min(half.z).min(3.0));

        let (low, high) = ((-0.75 * half).with_y(0.4 * height), (0.75 * half).with_y(height - 0.01));
        let power = 0.25 * half.x * half.z;
        match setting {
            Setting::RoomWithSpotlights => self.spotlights(low, high.with_y(0.9 * height), power),
            Setting::RoomWithLamps => self.lamps(low, high, power),
            Setting::RoomInEvenDaylight if self.dice.chance(0.6) => self.lamps(low, high, power),
            Setting::RoomInSun if self.dice.chance(0.3) => self.lamps(low, high, 0.2 * power),
            _ => {}
        }
        let target = self.dice.pick(&self.sights).lerp(Vec3::Y * 0.4 * height, self.dice.between(0.0, 0.6));
        let mut eye = || self.dice.within((-0.92 * half).with_y(0.3 * height), (0.92 * half).with_y(0.8 * height));
        let eyes: Vec<_> = (0..6).map(|_| eye()).collect();
        let merit = |eye: &Vec3| {
            let clearance = self.obstacles.iter().map(|(centre, radius)| eye.distance(*centre) - radius);
            eye.distance(target) + 10.0 * clearance.fold(0.4, f32::min)
        };
        let eye = eyes.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b)));
        let fov = if self.dice.chance(0.7) { self.dice.between(35.0, 85.0) } else { self.dice.scale(8.0, 35.0) };
        self.camera(eye.expect("there are some"), target, fov)
    }

    fn open_air(&mut self, is_night: bool) -> Camera {
        let (reach, mut ground) = (self.dice.scale(1.5, 5.0), self.plain_material());
        ground.textures.iter_mut().for_each(|texture| texture.transform.matrix2 *= 3.0);
        let ground_reach = reach * self.dice.scale(1.2, 4.0);
        self.add(shapes::cube(), ground, shapes::placed(vec3(ground_reach, 0.05, ground_reach), Vec3::Y * -0.05));
        self.furnish(vec3(reach, 1.0, reach), 1.4);
        if is_night {
            self.lamps(vec3(-reach, 0.3, -reach), vec3(reach, 3.0, reach), 1.0);
            self.spotlights(vec3(-reach, 1.0, -reach), vec3(reach, 4.0, reach), 2.0);
        }
        let (target, distance) = (self.dice.pick(&self.sights), reach * self.dice.between(1.5, 3.0));
        let (eye, fov) = (target + distance * self.dice.direction_between(0.03, 0.7), self.dice.scale(10.0, 45.0));
        self.camera(eye, target, fov)
    }

    fn single_object(&mut self) -> Camera {
        let (half_size, parts) = (self.dice.within(Vec3::splat(0.35), Vec3::ONE), self.dice.scale(5.0, 70.0) as usize);
        let centre = Vec3::Y * half_size.y;
        self.object(half_size, centre, parts);
        if self.dice.chance(0.1) {
            self.lamps(centre - half_size, centre + half_size, 0.1);
        }
        let (distance, seen) = (self.dice.scale(2.5, 7.0), self.dice.scale(0.45, 1.6));
        let target = centre + self.dice.direction() * 0.5 * half_size * (1.3 - seen).max(0.0);
        let eye = centre + distance * self.dice.direction_between(0.0, 0.7);
        self.camera(eye, target, 2.0 * (seen / distance).atan().to_degrees())
    }

    /// Flat things that face the camera. For a bare sky, it looks past them.
    fn sheets(&mut self, setting: Setting) -> Camera {
        self.workshop.texturing = 0.85;
        for index in 0..self.dice.scale(2.0, 20.0) as usize {
            let kind = if self.palette == MATTE {
                Kind::Matte
            } else {
                self.dice.pick(&[Kind::Matte, Kind::Plastic, Kind::Unlit])
            };
            let radiance = self.dice.light_colour() * self.dice.scale(0.5, 30.0);
            let material = match setting == Setting::EmittersOnBlack && index % 3 != 2 {
                true => self.workshop.glowing(radiance, &mut self.dice),
                false => self.workshop.material(kind, &mut self.dice),
            };
            let half_size = self.dice.scale(0.2, 1.2) * self.dice.within(vec3(0.15, 0.15, 1.0), Vec3::ONE);
            let centre = self.dice.within(-Vec3::ONE, Vec3::ONE).with_z(0.002 * index as f32);
            let turn = Quat::from_rotation_z(if self.dice.chance(0.6) { 0.0 } else { self.dice.between(0.0, TAU) });
            let shape = if self.dice.chance(0.8) { shapes::square() } else { shapes::any(&mut self.dice) };
            self.add(
                shape,
                material,
                Affine3A::from_scale_rotation_translation(half_size * vec3(1.0, 1.0, 0.3), turn, centre),
            );
            self.sights.push(centre);
        }
        let slant = self.dice.pick(&[0.0, 1.0, 3.0]);
        let eye = 4.0 * Vec3::Z + slant * self.dice.direction();
        let (target, fov) = match setting {
            Setting::BareSky => (eye + self.dice.direction_between(-0.7, 0.7), self.dice.scale(15.0, 100.0)),
            _ => (Vec3::ZERO, self.dice.scale(15.0, 50.0)),
        };
        self.camera(eye, target, fov)
    }

    fn camera(&mut self, eye: Vec3, target: Vec3, fov: f32) -> Camera {
        let camera = Camera::looking_at(eye.as_dvec3(), target.as_dvec3(), fov.into());
        // As a share of the height that is seen, so that the blur is of a few pixels whatever the lens.
        let seen = 2.0 * camera.distance() * (0.5 * camera.fov).to_radians().tan();
        let aperture = if self.dice.chance(0.15) { seen * f64::from(self.dice.scale(0.01, 0.12)) } else { 0.0 };
        let orthographic = (aperture == 0.0 && fov < 30.0 && self.dice.chance(0.1)).then_some(seen);
        Camera { aperture, orthographic, ..camera }
    }
}
