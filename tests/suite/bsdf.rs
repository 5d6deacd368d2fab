//! The material's lobes: energy, and samplers against their densities.

use crate::support::models::{face_on, lamp, scene, settings, squares};
use crate::support::*;
use glam::{DAffine3, DVec3, Vec3};
use meanlight::Renderer;
use meanlight::render::Pixels;
use meanlight::scene::{Description, Environment, Material, builtin};
use meanlight::settings::Sampler;
use std::f64::consts::TAU;

/// Makes `bsdf` for material `which`, seen at `cosine`, from the front or the back.
const BSDF: &str = "Surface surface;
    surface.normal = surface.shading_normal = surface.coat_normal = vec3(0, 0, 1);
    surface.front = front;
    surface.material = scene.materials.at[which];
    surface.brushing = vec3(0.8, 0.6, 0);
    surface.eta = front ? surface.material.ior : 1.0 / surface.material.ior;
    surface.tint = vec3(1);
    Bsdf bsdf = bsdf_at(surface, vec3(sqrt(1.0 - cosine * cosine), 0, cosine));";

/// Each white lobe, and the share of the light that its brightest channel must keep.
fn lobes(roughness: f32) -> Vec<(&'static str, f32, Material)> {
    let metal = Material { roughness, ..Material::default() };
    let plastic = Material { metallic: 0.0, ..metal.clone() };
    let thin = Material { transmission: 1.0, ..plastic.clone() };
    let glass = Material { absorption: Some(Vec3::ZERO), ..thin.clone() };
    vec![
        ("matte", 0.999, Material::matte(Vec3::ONE)),
        ("metal", 0.98, metal.clone()),
        ("half metal", 0.98, Material { metallic: 0.5, ..metal.clone() }),
        ("plastic", 0.98, plastic.clone()),
        ("bright plastic", 0.98, Material { ior: 2.4, specular_colour: Vec3::splat(3.0), ..plastic.clone() }),
        ("coat", 0.98, Material { clearcoat: 1.0, clearcoat_roughness: roughness, ..plastic.clone() }),
        ("sheen", 0.95, Material { sheen: Vec3::ONE, sheen_roughness: roughness, ..Material::matte(Vec3::ONE) }),
        ("thin glass", 0.98, thin.clone()),
        ("thin glass of a low index", 0.98, Material { ior: 1.2, ..thin.clone() }),
        ("glass", 0.98, glass.clone()),
        ("dull glass", 0.98, Material { specular: 0.2, ..glass.clone() }),
        ("dispersive glass", 0.98, Material { dispersion: 2.0, ..glass.clone() }),
        ("glass under a film", 0.98, Material { iridescence: 1.0, ..glass }),
        ("metal under a film", 0.98, Material { iridescence: 1.0, ..metal.clone() }),
        ("plastic under a film", 0.98, Material { iridescence: 1.0, ..plastic.clone() }),
        ("brushed metal", 0.98, Material { anisotropy: 0.8, ..metal.clone() }),
        ("brushed plastic", 0.98, Material { anisotropy: 0.5, ..plastic.clone() }),
        ("translucent", 0.98, Material { diffuse_transmission: 0.6, ..plastic }),
    ]
}

#[test]
fn no_lobe_gains_light_and_white_ones_lose_little() {
    let all: Vec<_> = [0.0, 0.13, 0.3, 0.55, 0.8, 1.0].into_iter().flat_map(lobes).collect();
    let scene = scene(squares(all.iter().map(|lobe| lobe.2.clone())), Environment::constant(1.0));
    let body = format!(
        "uint which = pixel.y; bool front = pixel.x < 4; float cosine = vec4(1, 0.7, 0.35, 0.1)[pixel.x % 4]; {BSDF}
         vec3 direction, sum = vec3(0);
         for (uint i = 0; i < 16; i++) {{
             seed_random(pixel, 16 * index + i, 0);
             vec2 u = random2();
             vec4 value = sample_bsdf(bsdf, u, random2().x, direction) ? evaluate_bsdf(bsdf, direction) : vec4(0);
             if (value.w > 0.0) sum += value.rgb / value.w;
         }}
         return sum / 16.0 + bsdf.straight;"
    );
    let gpu = gpu();
    let kept = probe::sampling(&gpu, &settings(scene, [8, all.len() as u32], 512), &body).read_mean().unwrap();
    let mut faults = String::new();
    for (row, (name, least, material)) in kept.values.chunks(8).zip(&all) {
        let row: Vec<_> = row.iter().map(|pixel| Vec3::from_slice(pixel).max_element()).collect();
        if !row.iter().all(|kept| (*least..1.01).contains(kept)) {
            faults += &format!("{name}, roughness {}: {row:?}\n", material.roughness);
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

pub const SIDE: usize = 256;

/// A probe that gives, at depth 1, the `direction` that `draw` makes if `drawn`. At depth 2 it gives the
/// `density` that `weigh` finds for directions on an even grid.
pub fn sampler_probe(gpu: &CheckedGpu, scene: meanlight::Scene, set_up: &str, draw: &str, weigh: &str) -> Renderer {
    let body = format!(
        "{set_up} vec3 direction; bool drawn = true; float density;
         if (trace.depth == 1) {{ {draw} return vec4(direction, drawn); }}
         direction = on_sphere((vec2(pixel) + 0.5) / {SIDE}.0); {weigh} return vec4(density);"
    );
    let mut settings = settings(scene, [SIDE as u32; 2], 1);
    settings.integral.sampler = Sampler::Hash;
    probe::storing(gpu, &settings, &body)
}

/// Pearson's test of the drawn directions against the density, on 16 x 16 cells of equal area.
#[track_caller]
pub fn assert_follows_density(probe: &mut Renderer, seed: u32, name: &str) {
    const CELLS: usize = 16;
    let cell = |u: f64, v: f64| (u * CELLS as f64).min(15.0) as usize + CELLS * (v * CELLS as f64).min(15.0) as usize;
    let (mut observed, mut expected) = ([0.0; CELLS * CELLS], [0.0; CELLS * CELLS]);
    // A quarter of the draws, so that the grid's own error stays well below their noise.
    for drawn in probe::ask(probe, 1, seed).into_iter().step_by(4).filter(|drawn| drawn.w > 0.0) {
        observed[cell(f64::from(1.0 - drawn.z) / 2.0, f64::from(drawn.y.atan2(drawn.x)) / TAU + 0.5)] += 1.0;
    }
    for (index, density) in probe::ask(probe, 2, seed).into_iter().enumerate() {
        expected[cell((index % SIDE) as f64 / SIDE as f64, (index / SIDE) as f64 / SIDE as f64)] +=
            f64::from(density.x) * 2.0 * TAU / 4.0;
    }
    let (full, sparse): (Vec<_>, Vec<_>) =
        observed.into_iter().zip(expected).partition(|&(_, expected)| expected >= 8.0);
    let pooled = sparse.into_iter().fold((8.0, 8.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    let chi_squared: f64 =
        full.iter().chain([&pooled]).map(|(observed, expected)| (observed - expected).powi(2) / expected).sum();
    let freedom = full.len() as f64;
    assert!(
        freedom > 3.0 && chi_squared < freedom + 4.5 * (2.0 * freedom).sqrt(),
        "{name}: {chi_squared} on {freedom} degrees of freedom"
    );
}

#[test]
fn each_lobe_draws_directions_with_the_density_that_it_states() {
    let (gpu, all) = (gpu(), lobes(0.65));
    let set_up = format!(
        "uint which = trace.seed / 4; bool front = trace.seed % 2 == 0; float cosine = trace.seed % 4 < 2 ? 0.9 : 0.4; {BSDF}"
    );
    let draw = "vec2 u = random2(); drawn = sample_bsdf(bsdf, u, random2().x, direction);";
    let scene = scene(squares(all.iter().map(|lobe| lobe.2.clone())), Environment::constant(1.0));
    let mut probe = sampler_probe(&gpu, scene, &set_up, draw, "density = evaluate_bsdf(bsdf, direction).w;");
    for seed in 0..4 * all.len() {
        assert_follows_density(&mut probe, seed as u32, &format!("{}, case {}", all[seed / 4].0, seed % 4));
    }
}

fn ball_in_white_light(rings: u32, material: Material) -> Vec<f64> {
    let mut description = Description::default();
    description.place(builtin::sphere(rings), material, DAffine3::IDENTITY);
    let mut settings = face_on(settings(scene(description, Environment::constant(1.0)), [24, 24], 32), 3.0, 2.1);
    settings.integral.depth = 32;
    rgb(&render(&gpu(), &settings))
}

#[test]
fn a_coarse_white_mirror_ball_has_no_dark_rim() {
    assert!(
        ball_in_white_light(5, Material { roughness: 0.0, ..Material::default() })
            .iter()
            .all(|value| (0.98..1.01).contains(value))
    );
}

#[test]
fn a_glass_ball_vanishes_in_white_light() {
    let glass = Material {
        metallic: 0.0,
        roughness: 0.0,
        transmission: 1.0,
        absorption: Some(Vec3::ZERO),
        ..Material::default()
    };
    assert_close(mean(ball_in_white_light(24, glass)), 1.0, 0.015);
}

#[test]
fn a_volume_absorbs_by_beers_law_and_reflects_by_fresnels() {
    let glass = Material {
        metallic: 0.0,
        roughness: 0.0,
        transmission: 1.0,
        absorption: Some(Vec3::new(0.0, 0.3, 20.0)),
        ..Material::default()
    };
    let mut description = Description::default();
    description.place(builtin::cube(), glass, DAffine3::IDENTITY);
    let picture =
        rgb(&render(&gpu(), &face_on(settings(scene(description, Environment::constant(1.0)), [8, 8], 256), 3.0, 1.0)));
    for (channel, passing) in [1.0, (-0.6f64).exp(), 0.0].into_iter().enumerate() {
        let expected = 0.04 + 0.96 * 0.96 * passing / (1.0 - 0.04 * passing);
        assert_close(mean(picture.iter().copied().skip(channel).step_by(3)), expected, 0.02);
    }
}

#[test]
fn dispersion_parts_the_colours_and_keeps_their_sum() {
    // A lamp's edge, seen through a ball.
    let picture = |dispersion, sky| {
        let glass = Material { metallic: 0.0, roughness: 0.0, transmission: 1.0, dispersion, ..Material::default() };
        let mut description = Description::default();
        description.place(builtin::sphere(24), Material { absorption: Some(Vec3::ZERO), ..glass }, DAffine3::IDENTITY);
        description.place(builtin::square(), lamp(1.0), DAffine3::from_translation(DVec3::Z * -4.0));
        render(&gpu(), &face_on(settings(scene(description, Environment::constant(sky)), [16, 16], 256), 3.0, 2.0))
    };
    let [plain, parted] = [0.0, 10.0].map(|dispersion| picture(dispersion, 0.0));
    let fringe = |picture: &Pixels<f32>| picture.values.iter().map(|[r, _, b, _]| (r - b).abs()).fold(0.0, f32::max);
    assert!(fringe(&plain) == 0.0 && fringe(&parted) > 0.3, "{}", fringe(&parted));
    // Under a sky as bright as the lamp, each colour finds the same light.
    let even = rgb(&picture(10.0, 1.0));
    (0..3).for_each(|channel| assert_close(mean(even.iter().copied().skip(channel).step_by(3)), 1.0, 0.015));
}

#[test]
fn a_quarter_wave_film_cancels_the_reflection_and_a_half_wave_one_changes_nothing() {
    let reflected_green = |iridescence_thickness| {
        let black = Material { colour: Vec3::ZERO, metallic: 0.0, roughness: 0.0, ior: 2.25, ..Material::default() };
        let coated = Material { iridescence: 1.0, iridescence_ior: 1.5, iridescence_thickness, ..black };
        let scene = scene(squares([coated]), Environment::constant(1.0));
        f64::from(render(&gpu(), &face_on(settings(scene, [1, 1], 64), 3.0, 1.0)).values[0][1])
    };
    // Green is 540 nm long in air, and so 360 nm in the film.
    assert!(reflected_green(90.0) < 0.01, "{}", reflected_green(90.0));
    assert_close(reflected_green(180.0), (1.25f64 / 3.25).powi(2), 0.08);
}
