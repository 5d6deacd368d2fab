//! How much light each lobe scatters in all, tabulated for `shaders/model/albedo.glsl`.

use super::packed::code;
use glam::{Vec2, Vec3};
use rayon::prelude::*;
use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

/// Fibonacci lattices of points in the unit square. The larger tables make do with the smaller one.
const FINE: [u32; 2] = [987, 610];
const COARSE: [u32; 2] = [233, 144];

/// GGX and sheen. Rows by roughness, columns by the square root of the cosine.
pub static TABLE: LazyLock<Vec<[f32; 4]>> =
    LazyLock::new(|| (0..code::ALBEDO_SIDE).into_par_iter().flat_map_iter(row).collect());

/// What the boundary of a volume reflects and refracts together: as it is, and with a specular factor of 0.
pub static GLASS: LazyLock<Vec<Vec2>> = LazyLock::new(|| {
    let points = lattice(COARSE);
    tabulate([code::GLASS_COSINES, code::GLASS_ROUGHNESSES, code::GLASS_ETAS], |[root_of_cosine, roughness, place]| {
        let contrast = 1.6 * (place - 0.5);
        let eta = (1.0 + contrast * contrast.abs()) / (1.0 - contrast * contrast.abs());
        Lobe::new(root_of_cosine, 1.0, Vec2::splat(alpha_of(roughness))).glass_albedos(eta, &points)
    })
});

/// GGX that is stretched along the tangent.
pub static BRUSHED: LazyLock<Vec<Vec2>> = LazyLock::new(|| {
    let sides = [code::BRUSHED_COSINES, code::BRUSHED_AZIMUTHS, code::BRUSHED_ROUGHNESSES, code::BRUSHED_STRENGTHS];
    let points = lattice(COARSE);
    tabulate(sides, |[root_of_cosine, along, roughness, strength]| {
        let alpha = alpha_of(roughness);
        Lobe::new(root_of_cosine, along, Vec2::new(alpha + (1.0 - alpha) * strength * strength, alpha)).albedos(&points)
    })
});

/// The first axis runs fastest. Each coordinate goes from 0 to 1.
fn tabulate<const N: usize>(sides: [u32; N], entry: impl Fn([f32; N]) -> Vec2 + Sync) -> Vec<Vec2> {
    let coordinates = |mut rest: u32| {
        sides.map(|side| {
            let index = rest % side;
            rest /= side;
            index as f32 / (side - 1) as f32
        })
    };
    (0..sides.iter().product()).into_par_iter().map(|index| entry(coordinates(index))).collect()
}

fn row(index: u32) -> Vec<[f32; 4]> {
    let (at, points) = (|index: u32| index as f32 / (code::ALBEDO_SIDE - 1) as f32, lattice(FINE));
    let entry = |column| {
        let lobe = Lobe::new(at(column), 1.0, Vec2::splat(alpha_of(at(index))));
        let Vec2 { x, y } = lobe.albedos(&points);
        [x, y, 0.0, lobe.sheen_albedo(at(index), &points)]
    };
    let mut row: Vec<_> = (0..code::ALBEDO_SIDE).map(entry).collect();
    // The cosine-weighted mean: with x = sqrt(cosine), the weight is x^3.
    let weights = (0..code::ALBEDO_SIDE).map(|column| at(column).powi(3));
    let mean =
        weights.clone().zip(&row).map(|(weight, [a, b, ..])| weight * (a + b)).sum::<f32>() / weights.sum::<f32>();
    row.iter_mut().for_each(|entry| entry[2] = mean);
    row
}

fn alpha_of(roughness: f32) -> f32 {
    roughness.powi(2).max(4e-4)
}

/// A share of a height, and a direction around it.
type Point = (f32, Vec2);

fn lattice([count, step]: [u32; 2]) -> Vec<Point> {
    let point = |index| {
        ((index as f32 + 0.5) / count as f32, Vec2::from_angle(TAU * (index * step % count) as f32 / count as f32))
    };
    (0..count).map(point).collect()
}

fn at_height(z: f32, around: Vec2) -> Vec3 {
    ((1.0 - z * z).sqrt() * around).extend(z)
}

/// Facets around +Z, with the tangent along X, as seen from one direction.
struct Lobe {
    towards_eye: Vec3,
    scale: Vec3,
}

impl Lobe {
    fn new(root_of_cosine: f32, along_tangent: f32, alphas: Vec2) -> Self {
        let around = Vec2::new(along_tangent, (1.0 - along_tangent * along_tangent).sqrt());
        Self { towards_eye: at_height(root_of_cosine.powi(2).max(1e-4), around), scale: alphas.extend(1.0) }
    }

    /// The mean of a function over the facets that the eye sees.
    fn mean(&self, points: &[Point], of_facet: impl Fn(Vec3) -> Vec2) -> Vec2 {
        let stretched = (self.scale * self.towards_eye).normalize();
        let facet = |&(u, around): &Point| {
            (self.scale * (at_height(1.0 - u * (1.0 + stretched.z), around) + stretched)).normalize()
        };
        points.iter().map(facet).map(of_facet).sum::<Vec2>() / points.len() as f32
    }

    /// G2 / G1, or nothing for light from below.
    fn unshadowed(&self, towards_light: Vec3) -> f32 {
        let [stretch_out, stretch_in] =
            [self.towards_eye, towards_light].map(|direction| (self.scale * direction).length());
        let (cos_out, cos_in) = (self.towards_eye.z, towards_light.z);
        if cos_in > 0.0 {
            cos_in * (cos_out + stretch_out) / (cos_in * stretch_out + cos_out * stretch_in)
        } else {
            0.0
        }
    }

    /// The factors on f0 and on f90.
    fn albedos(&self, points: &[Point]) -> Vec2 {
        self.mean(points, |facet| {
            let grazing = (1.0 - facet.dot(self.towards_eye)).powi(5);
            self.unshadowed((-self.towards_eye).reflect(facet)) * Vec2::new(1.0 - grazing, grazing)
        })
    }

    fn glass_albedos(&self, eta: f32, points: &[Point]) -> Vec2 {
        self.mean(points, |facet| {
            let (reflected, refracted) =
                ((-self.towards_eye).reflect(facet), (-self.towards_eye).refract(facet, 1.0 / eta));
            // Past the critical angle nothing is refracted, and both amplitudes are 1.
            let (near, far) = (facet.dot(self.towards_eye).max(1e-6), -facet.dot(refracted));
            let amplitudes =
                Vec2::new(near - eta * far, eta * near - far) / Vec2::new(near + eta * far, eta * near + far);
            let fresnel = amplitudes.length_squared() / 2.0;
            let (back, through) = (self.unshadowed(reflected), self.unshadowed(-refracted));
            Vec2::new(fresnel * back + (1.0 - fresnel) * through, if refracted == Vec3::ZERO { back } else { through })
        })
    }

    fn sheen_albedo(&self, roughness: f32, points: &[Point]) -> f32 {
        let (power, cos_out) = (1.0 / roughness.powi(2).max(0.05), self.towards_eye.z);
        let reflected = |&(cos_in, around): &Point| {
            let sine_squared = (1.0 - (self.towards_eye + at_height(cos_in, around)).normalize().z.powi(2)).max(0.0);
            let charlie = (2.0 + power) * sine_squared.powf(0.5 * power) / TAU;
            2.0 * PI * charlie * cos_in / (4.0 * (cos_in + cos_out - cos_in * cos_out))
        };
        points.iter().map(reflected).sum::<f32>() / points.len() as f32
    }
}
