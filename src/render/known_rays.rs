//! Checks a traversal on a small scene whose every pixel is known, before a model is trusted to it.

use super::accumulator::{Accumulator, Series};
use super::layers::Layers;
use super::readback::Readback;
use super::tracer::Tracer;
use crate::gpu::{self, Gpu};
use crate::scene::{AlphaMode, Camera, Description, Environment, Light, Material, Scene, builtin};
use crate::settings::{Integral, Settings, Traversal};
use crate::shaders;
use crate::text::note;
use anyhow::{Result, ensure};
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3, vec3};
use std::sync::Arc;

const SIZE: [u32; 2] = [24, 16];
/// Of what the camera sees, which looks down on the plane z = 0.
const HEIGHT: f64 = 4.0;
const LIGHT: DVec3 = dvec3(-1.3, 0.9, 7.0);
const INTENSITY: f64 = 150.0;

/// The one that this scene gets on this device. The first time that `Auto` would take the hardware, it checks that.
pub fn traversal_for(gpu: &Arc<Gpu>, scene: &Scene) -> Result<Traversal> {
    if scene.as_model().is_none() {
        return Ok(Traversal::Compute);
    }
    if let Some(&settled) = gpu.traversal.get() {
        return Ok(settled);
    }
    let traversal = match check_known_rays(gpu, Traversal::Hardware) {
        Ok(()) => Traversal::Hardware,
        Err(error) if gpu::is_lost(&error) => {
            return Err(error.context("its ray queries failed. Try --traversal compute"));
        }
        Err(error) => {
            note!("warning: the ray queries of {} are not used, as they failed a check: {error:#}", gpu.adapter.name);
            Traversal::Compute
        }
    };
    Ok(*gpu.traversal.get_or_init(|| traversal))
}

/// A matte square from -1 to 1, facing +Z, in its place.
struct Square {
    /// Those with the same one are instances.
    mesh: usize,
    map: DAffine3,
}

const COLOURS: [Vec3; 5] =
    [vec3(0.8, 0.8, 0.8), vec3(0.9, 0.2, 0.1), vec3(0.1, 0.7, 0.2), vec3(0.2, 0.3, 0.9), vec3(0.5, 0.5, 0.1)];
/// The mesh that is one whole hole.
const CUT_OUT: usize = 4;

fn squares() -> [Square; 7] {
    let square = |mesh, [width, height]: [f64; 2], turn: DVec3, place| {
        let (scale, turn) = (dvec3(width, height, 1.0), DQuat::from_scaled_axis(turn));
        Square { mesh, map: DAffine3::from_scale_rotation_translation(scale, turn, place) }
    };
    let front = square(2, [0.5, 0.5], dvec3(0.0, 0.2, 0.7), dvec3(1.6, 0.7, 0.8));
    let back = Square { mesh: 3, map: front.map * DAffine3::from_rotation_y(std::f64::consts::PI) };
    [
        square(0, [2.7, 1.8], DVec3::ZERO, DVec3::ZERO),
        square(1, [0.6, 0.4], dvec3(0.3, 0.0, 0.4), dvec3(-1.7, 0.8, 1.0)),
        // Mirrored.
        square(1, [-0.5, 0.7], dvec3(0.0, -0.4, 0.2), dvec3(0.1, -0.7, 1.5)),
        front,
        back,
        // Seen from behind, so only its shadow shows.
        square(3, [0.4, 0.3], dvec3(3.0, 0.0, 0.0), dvec3(-1.6, -0.9, 2.0)),
        square(CUT_OUT, [1.1, 1.1], DVec3::ZERO, dvec3(0.4, 0.3, 3.0)),
    ]
}

fn integral() -> Result<Integral> {
    let mut description = Description::default();
    for (index, colour) in COLOURS.into_iter().enumerate() {
        let (alpha, alpha_mode) = if index == CUT_OUT { (0.0, AlphaMode::Mask(0.5)) } else { (1.0, AlphaMode::Opaque) };
        let material = Material { alpha, alpha_mode, double_sided: false, ..Material::matte(colour) };
        description.place(builtin::square(), material, DAffine3::IDENTITY);
    }
    description.placements = squares().map(|square| (square.mesh, square.map)).into();
    let intensity = Vec3::splat(INTENSITY as f32);
    description.lights.push(Light {
        position: Some(LIGHT),
        direction: Vec3::NEG_Z,
        intensity,
        range: None,
        cone: None,
    });
    let scene = Scene::from_description(description, Some(Environment::constant(0.0).into()))?;
    let camera = Camera { orthographic: Some(HEIGHT), ..Camera::looking_at(DVec3::Z * 5.0, DVec3::ZERO, 40.0) };
    Ok(Integral { camera, depth: 2, ..Settings::new(scene, SIZE).integral })
}

impl Square {
    fn normal(&self) -> DVec3 {
        self.map.z_axis
    }

    /// How far along the ray it is met, if it is there.
    fn meets(&self, origin: DVec3, direction: DVec3) -> Option<f64> {
        let t = (self.map.translation - origin).dot(self.normal()) / direction.dot(self.normal());
        let within = self.map.inverse().transform_point3(origin + t * direction);
        (self.mesh != CUT_OUT && t > 1e-6 && within.abs().max_element() < 1.0).then_some(t)
    }
}

/// The light from straight below a point.
fn radiance(squares: &[Square], eye: DVec3) -> Vec3 {
    let facing = squares.iter().filter(|square| square.normal().z > 0.0);
    let met = facing.filter_map(|square| Some((square.meets(eye, DVec3::NEG_Z)?, square)));
    let Some((t, square)) = met.min_by(|a, b| a.0.total_cmp(&b.0)) else { return Vec3::ZERO };
    let point = eye - t * DVec3::Z;
    let (to_light, distance) = (LIGHT - point).normalize_and_length();
    let is_lit = squares.iter().all(|other| other.meets(point, to_light).is_none());
    let irradiance = if is_lit { INTENSITY * to_light.dot(square.normal()) / distance.powi(2) } else { 0.0 };
    COLOURS[square.mesh] * (irradiance / std::f64::consts::PI) as f32
}

/// Traces one sample, which goes through each pixel's centre and on to the light.
pub fn check_known_rays(gpu: &Arc<Gpu>, traversal: Traversal) -> Result<()> {
    let integral = integral()?;
    let tracer = Tracer::new(gpu, &shaders::FRAME, &integral, traversal, None)?;
    // Dropped before the tracer, which waits for the work that uses that.
    let mut mean = Accumulator::new(gpu, "known rays", SIZE, Layers::One)?;
    mean.restart(&integral, SIZE, Series::default());
    mean.trace_to(&tracer, 1)?;
    let traced = Readback::new(gpu)?.read::<f32>(mean.images().newest_image())?;

    let (squares, [width, height]) = (squares(), SIZE.map(f64::from));
    let is_wrong = |&(index, pixel): &(u32, &[f32; 4])| {
        let [column, row] = [index % SIZE[0], index / SIZE[0]].map(|at| f64::from(at) + 0.5);
        let eye = dvec3((column - width / 2.0) * HEIGHT / height, (height / 2.0 - row) * HEIGHT / height, 5.0);
        !Vec3::from_slice(pixel).abs_diff_eq(radiance(&squares, eye), 2e-3)
    };
    let wrong = (0..).zip(&traced.values).filter(is_wrong).count();
    ensure!(wrong == 0, "{wrong} of {} known rays came out wrong", traced.values.len());
    Ok(())
}
