//! `meanlight devices --check`: self-tests, as a report to paste into a bug.

use crate::gpu::{self, Adapter, DeviceWish, Gpu, Instance, ValidationLog};
use crate::render::{Pixels, Renderer, check_known_rays};
use crate::scene::{Description, Environment, Material, Scene, builtin};
use crate::settings::{Settings, Spp, Traversal};
use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3, Vec3};
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

/// Says what it has measured, or what is wrong.
type Check = fn(&Arc<Gpu>, Traversal) -> Result<String>;

const FOR_DEVICE: [(&str, Check); 2] = [("spheres", spheres), ("tiles", tiles)];
const FOR_EACH_TRAVERSAL: [(&str, Check); 2] = [("known rays", known_rays), ("white furnace", white_furnace)];

/// Each line is written before the next check starts, in case a driver crashes. Returns whether all have passed.
pub fn run(out: &mut dyn Write) -> Result<bool> {
    let layer = Instance::validation_layer_version()?;
    let log = layer.map(|_| ValidationLog::collecting());
    let layer = layer.map_or("none".into(), |[major, minor, patch]| format!("{major}.{minor}.{patch}"));
    let (system, processor) = (std::env::consts::OS, std::env::consts::ARCH);
    writeln!(out, "meanlight {} on {system} {processor}; validation layer: {layer}", env!("CARGO_PKG_VERSION"))?;

    let instance = Instance::new(log.clone())?;
    let adapters = gpu::adapters(&instance)?;
    let mut all_pass = adapters.iter().any(|adapter| adapter.shortcoming().is_none());
    for adapter in adapters {
        writeln!(out, "\n{adapter}")?;
        if adapter.shortcoming().is_none() {
            writeln!(out, "  driver: {}\n  {}", adapter.driver, limits(&adapter))?;
            all_pass &= check_device(out, &instance, &adapter, log.as_deref())?;
        }
    }
    writeln!(
        out,
        "\n{}",
        if all_pass { "All checks passed." } else { "FAILED. Please report this, with all of the above." }
    )?;
    Ok(all_pass)
}

fn limits(adapter: &Adapter) -> String {
    let limits = &adapter.properties.limits;
    format!(
        "limits: {} pixels a side, {} texels and {} MB in a buffer",
        limits.max_image_dimension2_d,
        limits.max_texel_buffer_elements,
        adapter.largest_allocation / 1_000_000
    )
}

fn check_device(
    out: &mut dyn Write,
    instance: &Arc<Instance>,
    adapter: &Adapter,
    log: Option<&ValidationLog>,
) -> Result<bool> {
    let (index, mut all_pass) = (adapter.index.to_string(), true);
    for traversal in [Traversal::Compute].into_iter().chain(adapter.has_ray_queries.then_some(Traversal::Hardware)) {
        let gpu = match Gpu::headless_with(instance, DeviceWish { name: Some(&index), traversal }) {
            Ok(gpu) => gpu,
            Err(error) => return Ok(writeln!(out, "  FAIL  opening it: {error:#}").map(|()| false)?),
        };
        let messages = || log.map(ValidationLog::take_unread).unwrap_or_default();
        // These are of the installation, such as a loader that is older than the layer.
        messages().iter().try_for_each(|message| writeln!(out, "  note  {}", message.id))?;
        let for_device = FOR_DEVICE.into_iter().filter(|_| traversal == Traversal::Compute);
        for (name, check) in for_device.chain(FOR_EACH_TRAVERSAL) {
            let start = Instant::now();
            let outcome = check(&gpu, traversal).and_then(|finding| match messages().first() {
                Some(message) => anyhow::bail!("the layer says {}: {}", message.id, message.text),
                None => Ok(finding),
            });
            all_pass &= outcome.is_ok();
            let (verdict, finding) =
                outcome.map_or_else(|error| ("FAIL", format!("{error:#}")), |finding| ("ok", finding));
            writeln!(out, "  {verdict:4}  {name}, {traversal}: {finding} ({:.1} s)", start.elapsed().as_secs_f64())?;
        }
    }
    Ok(all_pass)
}

fn finished(gpu: &Arc<Gpu>, scene: Scene, size: [u32; 2], paths_a_submit: Option<u64>) -> Result<Renderer> {
    let mut settings = Settings::new(scene, size);
    (settings.schedule.frames, settings.schedule.spp) = (8, Spp::Fixed(4));
    let mut renderer = Renderer::new(gpu, settings)?;
    paths_a_submit.into_iter().for_each(|paths| renderer.fix_submit_size(paths));
    renderer.finish()?;
    let rejected = renderer.rejected_samples()?;
    ensure!(rejected == 0, "{rejected} samples were rejected");
    Ok(renderer)
}

fn expect_mean(picture: &Pixels<f32>, wanted: f64, tolerance: f64) -> Result<String> {
    let sum: f64 = picture.values.iter().map(|&[red, green, blue, _]| f64::from(red + green + blue)).sum();
    let mean = sum / (3 * picture.values.len()) as f64;
    ensure!((mean / wanted - 1.0).abs() < tolerance, "the mean is {mean:.4}, and not {wanted}");
    Ok(format!("the mean is {mean:.4}"))
}

fn spheres(gpu: &Arc<Gpu>, _: Traversal) -> Result<String> {
    /// That of `benches/references/spheres.exr`.
    const MEAN: f64 = 0.4159;
    let mut renderer = finished(gpu, Scene::spheres(), [160, 90], None)?;
    renderer.gpu_seconds()?;
    let clock = if renderer.mean().latest_submit().is_upper_bound { "no timestamps" } else { "timestamps work" };
    Ok(format!("{}; {clock}", expect_mean(&renderer.read_mean()?, MEAN, 0.005)?))
}

/// A missing barrier would show here.
fn tiles(gpu: &Arc<Gpu>, _: Traversal) -> Result<String> {
    let picture = |paths_a_submit| finished(gpu, Scene::spheres(), [70, 40], paths_a_submit)?.read_mean();
    ensure!(picture(Some(1 << 20))? == picture(Some(3000))?, "a picture that is traced in tiles differs");
    Ok("the same bit for bit".into())
}

/// The check that `--traversal auto` makes.
fn known_rays(gpu: &Arc<Gpu>, traversal: Traversal) -> Result<String> {
    check_known_rays(gpu, traversal).map(|()| "all are right".into())
}

/// White things in even light neither gain nor lose any, so they vanish.
fn white_furnace(gpu: &Arc<Gpu>, _: Traversal) -> Result<String> {
    let metal = Material { colour: Vec3::ONE, roughness: 0.5, ..Material::default() };
    let glass =
        Material { metallic: 0.0, roughness: 0.0, transmission: 1.0, absorption: Some(Vec3::ZERO), ..metal.clone() };
    let mut description = Description::default();
    for (place, material) in [(0.0, Material::matte(Vec3::ONE)), (2.1, metal), (4.2, glass)] {
        description.place(builtin::sphere(16), material, DAffine3::from_translation(place * DVec3::X));
    }
    let scene = Scene::from_description(description, Some(Environment::constant(1.0).into()))?;
    expect_mean(&finished(gpu, scene, [72, 32], None)?.read_mean()?, 1.0, 0.01)
}
