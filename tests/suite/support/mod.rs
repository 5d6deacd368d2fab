pub mod desktop;
pub mod docs;
pub mod gltf;
pub mod models;
pub mod probe;
pub mod program;
pub mod screen;

use meanlight::gpu::{DeviceWish, Gpu, Instance, ValidationLog};
use meanlight::internals::Session;
use meanlight::render::Pixels;
use meanlight::settings::{Spp, Traversal};
use meanlight::{Renderer, Scene, Settings};
use std::ops::Deref;
use std::sync::{Arc, Once};

/// A device under the validation layer. The test fails if the layer says anything, leaks included.
pub struct CheckedGpu {
    gpu: Option<Arc<Gpu>>,
    log: Arc<ValidationLog>,
}

/// `TRAVERSAL=hardware` runs the tests by ray queries.
pub fn traversal() -> Traversal {
    std::env::var("TRAVERSAL").map_or(Traversal::Auto, |name| clap::ValueEnum::from_str(&name, true).unwrap())
}

pub fn gpu() -> CheckedGpu {
    gpu_with(traversal())
}

pub fn gpu_with(traversal: Traversal) -> CheckedGpu {
    static FIRST: Once = Once::new();
    // SAFETY: Rust's own uses of the environment take a lock, and the C code that tests run is Vulkan's,
    // which waits here.
    FIRST.call_once(|| unsafe { Instance::prepare_older_layers() }.unwrap());
    let log = ValidationLog::collecting();
    let (instance, wish) = (Instance::new(Some(log.clone())).unwrap(), DeviceWish { name: None, traversal });
    CheckedGpu { gpu: Some(Gpu::headless_with(&instance, wish).unwrap()), log }
}

impl Deref for CheckedGpu {
    type Target = Arc<Gpu>;

    fn deref(&self) -> &Arc<Gpu> {
        self.gpu.as_ref().unwrap()
    }
}

impl Drop for CheckedGpu {
    fn drop(&mut self) {
        self.gpu = None;
        assert!(std::thread::panicking() || self.log.count() == 0, "{:#?}", self.log.take_unread());
    }
}

pub fn spheres(size: [u32; 2], frames: u32, spp: u32) -> Settings {
    let mut settings = Settings::new(Scene::spheres(), size);
    (settings.schedule.frames, settings.schedule.spp) = (frames, Spp::Fixed(spp));
    settings
}

pub fn finished(gpu: &Arc<Gpu>, settings: &Settings) -> Renderer {
    let mut renderer = Renderer::new(gpu, settings.clone()).unwrap();
    renderer.finish().unwrap();
    renderer
}

pub fn finish(session: &mut Session) {
    while session.is_busy() {
        session.advance().unwrap();
    }
}

/// The linear picture, in which no sample may have been rejected.
pub fn render(gpu: &Arc<Gpu>, settings: &Settings) -> Pixels<f32> {
    let mut renderer = finished(gpu, settings);
    assert_eq!(renderer.rejected_samples().unwrap(), 0);
    renderer.read_linear().unwrap()
}

pub fn rgb(pixels: &Pixels<f32>) -> Vec<f64> {
    pixels.values.iter().flat_map(|pixel| &pixel[..3]).map(|&value| value.into()).collect()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn rms_difference(a: &Pixels<f32>, b: &Pixels<f32>) -> f64 {
    assert_eq!(a.size, b.size);
    mean(rgb(a).iter().zip(rgb(b)).map(|(a, b)| (a - b).powi(2))).sqrt()
}

pub fn largest_difference(a: &Pixels<f32>, b: &Pixels<f32>) -> f64 {
    assert_eq!(a.size, b.size);
    rgb(a).iter().zip(rgb(b)).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

#[track_caller]
pub fn assert_close(value: f64, expected: f64, relative: f64) {
    assert!((value - expected).abs() <= relative * expected.abs(), "{value} is not within {relative} of {expected}");
}
