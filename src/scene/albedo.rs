//! How much light the GGX and sheen lobes reflect in all, tabulated for `albedos` in `shaders/model/ggx.glsl`.

use glam::Vec3;
use rayon::prelude::*;
use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

const SIDE: usize = 32;
/// A Fibonacci lattice of points in the unit square.
const LATTICE: [u32; 2] = [987, 610];

/// Rows by roughness, columns by the square root of the cosine.
pub static TABLE: LazyLock<Vec<[f32; 4]>> = LazyLock::new(|| (0..SIDE).into_par_iter().flat_map_iter(row).collect());

fn row(index: usize) -> Vec<[f32; 4]> {
    let at = |index: usize| index as f32 / (SIDE - 1) as f32;
    let mut row: Vec<_> = (0..SIDE).map(|column| entry(at(column).powi(2).max(1e-4), at(index))).collect();
    // The cosine-weighted mean: with x = sqrt(cosine), the weight is x^3.
    let weights = (0..SIDE).map(|column| at(column).powi(3));
    let mean =
        weights.clone().zip(&row).map(|(weight, [a, b, ..])| weight * (a + b)).sum::<f32>() / weights.sum::<f32>();
    row.iter_mut().for_each(|entry| entry[2] = mean);
    row
}

fn entry(cos_out: f32, roughness: f32) -> [f32; 4] {
    let (alpha, sheen_power) = (roughness.powi(2).max(4e-4), 1.0 / roughness.powi(2).max(0.05));
    let towards_eye = Vec3::new((1.0 - cos_out * cos_out).sqrt(), 0.0, cos_out);
    let (scale, stretch) =
        (Vec3::new(alpha, alpha, 1.0), |cosine: f32| (alpha * alpha + (1.0 - alpha * alpha) * cosine * cosine).sqrt());
    let stretched = (scale * towards_eye).normalize();
    let [count, step] = LATTICE;
    let mut sums = [0.0; 4];
    for point in 0..count {
        let (u, (sin, cos)) =
            ((point as f32 + 0.5) / count as f32, (TAU * (point * step % count) as f32 / count as f32).sin_cos());
        let at_height = |z: f32| Vec3::new((1.0 - z * z).sqrt() * cos, (1.0 - z * z).sqrt() * sin, z);

        let facet = (scale * (at_height(1.0 - u * (1.0 + stretched.z)) + stretched)).normalize();
        let cos_in = (-towards_eye).reflect(facet).z.max(0.0);
        let unshadowed =
            cos_in * (cos_out + stretch(cos_out)) / (cos_in * stretch(cos_out) + cos_out * stretch(cos_in));
        let grazing = (1.0 - facet.dot(towards_eye)).powi(5);
        sums[0] += unshadowed * (1.0 - grazing);
        sums[1] += unshadowed * grazing;

        let sine_squared = (1.0 - (towards_eye + at_height(u)).normalize().z.powi(2)).max(0.0);
        let charlie = (2.0 + sheen_power) * sine_squared.powf(0.5 * sheen_power) / TAU;
        sums[3] += 2.0 * PI * charlie * u / (4.0 * (u + cos_out - u * cos_out));
    }
    sums.map(|sum| sum / count as f32)
}
