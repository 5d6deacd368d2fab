//! Runs the real binary in a folder of its own.

use meanlight::render::Pixels;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_meanlight");

pub struct Folder(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A program that runs here, with no display.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").stdin(Stdio::null());
        // Another test may have set it in this process. The binary must manage without.
        command.env_remove("VK_LAYER_ENABLES");
        command
    }

    /// meanlight, with arguments as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// The same, with Vulkan's calls going through `tests/faulty_loader`.
    pub fn faulty(&self, arguments: &str) -> Command {
        std::fs::create_dir_all(self.path("loader")).unwrap();
        let _ = std::os::unix::fs::symlink(faulty_loader(), self.path("loader/libvulkan.so.1"));
        let mut command = self.command(arguments);
        let search =
            format!("{}:{}", self.path("loader").display(), std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
        command.env("LD_LIBRARY_PATH", search).env("REAL_LOADER", real_loader());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.command(arguments))
    }

    pub fn png(&self, name: &str) -> image::RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    /// Every channel of an EXR file, the noise estimate's included.
    pub fn channels(&self, name: &str) -> Vec<Vec<f32>> {
        let layer = exr::prelude::read_first_flat_layer_from_file(self.path(name)).unwrap().layer_data;
        layer.channel_data.list.iter().map(|one| one.sample_data.values_as_f32().collect()).collect()
    }

    pub fn channel(&self, name: &str, channel: &str) -> Vec<f32> {
        let layer = exr::prelude::read_first_flat_layer_from_file(self.path(name)).unwrap().layer_data;
        let found = layer.channel_data.list.iter().find(|one| one.name.eq(channel));
        found.unwrap_or_else(|| panic!("{name} has no {channel}")).sample_data.values_as_f32().collect()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn exr(&self, name: &str) -> Pixels<f32> {
        let image = exr::prelude::read_first_rgba_layer_from_file(
            self.path(name),
            |size, _| Pixels { size: [size.0 as u32, size.1 as u32], values: vec![[0.0; 4]; size.area()] },
            |pixels, at, (r, g, b, a): (f32, f32, f32, f32)| {
                pixels.values[at.1 * pixels.size[0] as usize + at.0] = [r, g, b, a]
            },
        );
        image.unwrap().layer_data.channel_data.pixels
    }
}

pub fn faulty_loader() -> PathBuf {
    let built = Path::new(BINARY).with_file_name("examples/libfaulty_loader.so");
    assert!(built.exists(), "run a whole `cargo test` once, which builds {}", built.display());
    built
}

fn real_loader() -> &'static str {
    static PATH: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    PATH.get_or_init(|| {
        let _loaded = super::gpu();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        maps.split_whitespace().find(|word| word.contains("/libvulkan.so")).unwrap().to_owned()
    })
}

pub fn run(command: &mut Command) -> Ran {
    Ran::of(command.output().unwrap())
}

impl Ran {
    /// No run may ever panic or be killed by a signal.
    pub fn of(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{err}");
        Self { code: output.status.code().unwrap_or_else(|| panic!("{}\n{err}", output.status)), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words) || self.out.contains(words), "no \"{words}\" in:\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn exits_clean(self) -> Self {
        assert!(self.err.lines().any(|line| line == "0 validation messages"), "{}", self.err);
        self.exits(0)
    }

    pub fn json(&self) -> serde_json::Value {
        assert_eq!(self.out.lines().count(), 1, "{}", self.out);
        serde_json::from_str(&self.out).unwrap()
    }
}

/// Polls until there is an answer. The wait is long only for a busy machine's sake.
#[track_caller]
pub fn eventually<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match answer() {
            Some(answer) => return answer,
            None => assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn within_one_level(a: &image::RgbImage, b: &image::RgbImage) -> bool {
    a.dimensions() == b.dimensions() && a.iter().zip(b.iter()).all(|(a, b)| a.abs_diff(*b) <= 1)
}
