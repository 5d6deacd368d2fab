//! Renders through the library: `cargo run --release --example render -- cornell picture.png`

use meanlight::gpu::{Gpu, Instance};
use meanlight::{Renderer, Scene, Settings, output};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let scene = Scene::open(arguments.next().unwrap_or("spheres".into()))?;
    let path = arguments.next().unwrap_or("meanlight-example.png".into());

    let mut settings = Settings::new(scene, [320, 180]);
    settings.schedule.frames = 64;

    let gpu = Gpu::headless(&Instance::new(None)?, None)?;
    let mut renderer = Renderer::new(&gpu, settings)?;
    renderer.finish()?;
    output::save(&mut renderer, &path)?;
    println!("{path}: {} samples a pixel", renderer.progress().samples);
    Ok(())
}
