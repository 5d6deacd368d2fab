use crate::support::*;
use meanlight::settings::{Sampler, View};

#[test]
fn the_hash_is_xxhash32() {
    let gpu = gpu();
    let body = "uint hash = xxhash32(uvec3(pixel, 77), 4000000000u); return vec4(hash >> 16, hash & 0xFFFFu, 0, 0);";
    let picture = probe::storing(&gpu, &spheres([5, 3], 1, 1), body).read_mean().unwrap();
    for (index, [high, low, ..]) in (0u32..).zip(picture.values) {
        let input = [index % 5, index / 5, 77].map(u32::to_le_bytes).concat();
        assert_eq!((high as u32) << 16 | low as u32, xxhash_rust::xxh32::xxh32(&input, 4_000_000_000));
    }
}

#[test]
fn neighbouring_pixels_samples_seeds_and_dimensions_are_uncorrelated() {
    const SIDE: usize = 200;
    let gpu = gpu();
    for sampler in [Sampler::Hash, Sampler::Sobol] {
        let [first, next, reseeded] = [(5, 0), (6, 0), (5, 1)].map(|(frames, seed)| {
            let mut settings = spheres([SIDE as u32; 2], frames, 1);
            (settings.look.view, settings.integral.seed, settings.integral.sampler) = (View::Random, seed, sampler);
            rgb(&render(&gpu, &settings))
        });
        assert!(first.iter().all(|value| (0.0..1.0).contains(value)));
        assert_close(mean(first.iter().copied()), 0.5, 0.01);
        // Steps of 1 and 2 are the other dimensions, 3 is the next pixel, and the rest are in the next row.
        for step in [0, 1, 2, 3, 3 * SIDE - 3, 3 * SIDE, 3 * SIDE + 3] {
            for (a, b) in [(&first, &first), (&first, &next), (&next, &first), (&first, &reseeded)]
                .into_iter()
                .skip(usize::from(step == 0))
            {
                let correlation = 12.0 * mean(a.iter().zip(&b[step..]).map(|(a, b)| (a - 0.5) * (b - 0.5)));
                assert!(correlation.abs() < 4.5 / (a.len() as f64).sqrt(), "{sampler:?}, step {step}: {correlation}");
            }
        }
    }
}

#[test]
fn each_half_of_the_sobol_samples_has_one_point_in_every_cell() {
    let body = "random2(); vec2 u = random2();
        return 128.0 * vec3(uint(u.x * 8) + 8 * uint(u.y * 8) == pixel.x, uint(u.x * 64) == pixel.x, uint(u.x * 2) + 2 * uint(u.y * 32) == pixel.x);";
    let gpu = gpu();
    let counts = probe::sampling(&gpu, &spheres([64, 4], 1, 128), body).read_mean().unwrap();
    assert!(rgb(&counts).iter().all(|count| (count - 2.0).abs() < 1e-4));
}
