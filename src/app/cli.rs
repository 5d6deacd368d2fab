//! The command line: its commands and flags.

use super::values::{Background, background, edit, finite, lesson, orbit, point, positive, rate, size, spp, strength};
use crate::files::output::Format;
use crate::gpu::{DeviceWish, Gpu, Instance, ValidationLog};
use crate::lab::{Edit, Experiment, Lesson, MYSTERIES};
use crate::limits;
use crate::scene::{Choices, Orbit};
use crate::settings::{Pass, Sampler, Spp, Tonemap, Traversal, View};
use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueHint};
use glam::DVec3;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const EXAMPLES: &str = "\
Examples:
  meanlight                                   watch noise melt into an image
  meanlight --validate                        the same, checked by the validation layer
  meanlight model.glb --env garden.hdr        your own model, in your own light
  meanlight render chair.glb -o chair.png     no window: a product shot
  meanlight lab no-barrier-after-trace        break a rule, and see the layer catch it
  meanlight --barrier after-trace=none        drop a barrier; add --worst-case to see the race
  meanlight --shaders shaders                 edit a shader while it runs
  meanlight explain                           two frames, call by call

Exit codes: 0 done, 1 failure, 2 usage, 3 validation messages, 4 a lesson that cannot be shown here";

pub const DEFAULT_SIZE: [u32; 2] = [1280, 720];
pub const CHECKPOINT_SECONDS: u64 = 60;

/// Marks an error as a mistake in the command line, which exits with 2.
#[derive(Debug)]
pub struct Usage;

impl std::fmt::Display for Usage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("invalid arguments")
    }
}

/// A progressive path tracer on raw Vulkan. With no command, it opens a window.
#[derive(Parser)]
#[command(name = "meanlight", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub window: WindowArgs,
}

impl Cli {
    pub fn may_validate(&self) -> bool {
        match &self.command {
            None => self.window.device.validate || self.window.experiment().breaks_the_frame(),
            Some(Command::Render(arguments)) => arguments.device.validate,
            Some(Command::Bench(arguments)) => arguments.device.validate,
            Some(Command::Lab(arguments)) => arguments.lesson.is_some() || arguments.audit || arguments.isolated,
            Some(Command::Devices { check }) => *check,
            Some(Command::Explain(_) | Command::Info { .. } | Command::Completions { .. }) => false,
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Render to a file, with no window or display
    Render(Box<RenderArgs>),
    /// Say what a model holds and how much of it is supported; needs no GPU
    Info {
        /// A .gltf or .glb file, or a built-in scene
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
        /// Let the model read files in this folder too, besides its own
        #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
        allow_dir: Vec<PathBuf>,
        /// Print it as one line of JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        choices: ChoiceArgs,
    },
    /// List the lessons, or run one: the real frame, right and then broken
    Lab(LabArgs),
    /// Print two frames' barriers, dispatches, swaps and blits as they were recorded
    Explain(ExplainArgs),
    /// Measure this device: paths a second, noise and efficiency
    Bench(Box<BenchArgs>),
    /// List the Vulkan devices
    Devices {
        /// Run self-tests on each, and print a report for a bug
        #[arg(long)]
        check: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct WindowArgs {
    /// Close the window at the frame limit
    #[arg(long)]
    pub exit: bool,
    /// Start with the panel hidden (Tab shows it)
    #[arg(long)]
    pub no_panel: bool,
    /// Show only the new samples while a model's camera moves, and nothing of the last picture
    #[arg(long)]
    pub no_reprojection: bool,
    /// Break the frame as this lesson does; implies --validate
    #[arg(long = "break", value_name = "LESSON", value_parser = lesson(), hide_possible_values = true)]
    pub fault: Option<&'static Lesson>,
    #[command(flatten)]
    pub picture: PictureArgs,
    #[command(flatten)]
    pub workbench: WorkbenchArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl WindowArgs {
    pub fn experiment(&self) -> Experiment {
        Experiment { lesson: self.fault, ..self.workbench.experiment() }
    }
}

const BARRIER_HELP: &str = "Edit a barrier, as in after-trace.dst_stage=ALL_COMMANDS, or drop it with NAME=none. \
    Names: after-trace, before-resolve, after-resolve, before-blit, before-panel, before-present, acquire. \
    Fields: src_stage, src_access, dst_stage, dst_access, old_layout, new_layout";

#[derive(Args)]
#[command(next_help_heading = "Workbench")]
pub struct WorkbenchArgs {
    /// Compile the shaders from this folder; the window does so again whenever one is saved
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub shaders: Option<PathBuf>,
    #[arg(long, value_name = "NAME.FIELD=VALUE", value_parser = edit, help = BARRIER_HELP)]
    pub barrier: Vec<Edit>,
    /// Simulate the least helpful GPU that the specification allows
    #[arg(long)]
    pub worst_case: bool,
}

impl WorkbenchArgs {
    pub fn experiment(&self) -> Experiment {
        Experiment { lesson: None, edits: self.barrier.clone(), worst_case: self.worst_case }
    }
}

#[derive(Args)]
pub struct RenderArgs {
    /// Where to write: .png or .jpg (sRGB), or .exr (linear floats). For a sequence, NAME-###.png or an .apng. For
    /// several models, FOLDER/
    #[arg(short, long, value_name = "FILE|FOLDER/", value_hint = ValueHint::AnyPath)]
    pub output: PathBuf,
    /// The format of the files in a folder [default: png, or with --passes exr]
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// Print each picture's figures as one line of JSON
    #[arg(long)]
    pub json: bool,
    /// Go on from this EXR, to --frames in all; what no flag gives is taken from the file
    #[arg(long, value_name = "FILE.exr", value_hint = ValueHint::FilePath, conflicts_with_all = ["shaders", "barrier", "turntable", "fps"])]
    pub resume: Option<PathBuf>,
    /// The time between checkpoints, for tests
    #[arg(long, hide = true, default_value_t = CHECKPOINT_SECONDS)]
    pub checkpoint_seconds: u64,
    #[command(flatten)]
    pub picture: PictureArgs,
    /// More models, for -o FOLDER/
    #[arg(value_name = "MORE", value_hint = ValueHint::FilePath, help_heading = "Arguments")]
    pub more_scenes: Vec<PathBuf>,
    #[command(flatten)]
    pub sequence: SequenceArgs,
    #[command(flatten)]
    pub workbench: WorkbenchArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl RenderArgs {
    /// The output, if it is a folder. One whose name has a picture's ending must be spelt with a slash.
    pub fn folder(&self) -> Option<&Path> {
        let ends_in_slash = self.output.to_string_lossy().ends_with(std::path::is_separator);
        (ends_in_slash || (self.output.is_dir() && Format::of(&self.output).is_err())).then_some(&self.output)
    }

    pub fn models(&self) -> Vec<PathBuf> {
        [self.picture.scene.clone().unwrap_or("spheres".into())].into_iter().chain(self.more_scenes.clone()).collect()
    }
}

#[derive(Args, Clone, Copy, Default, PartialEq)]
#[command(next_help_heading = "Sequences")]
pub struct SequenceArgs {
    /// Render this many pictures, once round the model
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::PICTURES)))]
    pub turntable: Option<u32>,
    /// Render this many pictures a second, from --time to the end of --animation
    #[arg(long, value_name = "N", value_parser = rate)]
    pub fps: Option<f32>,
}

impl SequenceArgs {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }
}

#[derive(Args)]
#[command(
    mut_arg("size", |size| size.help("Width and height in pixels [default: 1920x1080, or 320x180 on a software device]")),
    mut_arg("frames", |frames| frames.help("Frames in each run [default: 16]")),
    mut_arg("spp", |spp| spp.value_name("N").help("Samples a pixel in each frame [default: 4]"))
)]
pub struct BenchArgs {
    /// Print the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub picture: PictureArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("subject").multiple(true).args(["lesson", "barrier", "mystery"]))]
pub struct LabArgs {
    /// The lesson to run; with none, they are listed
    #[arg(value_parser = lesson(), hide_possible_values = true)]
    pub lesson: Option<&'static Lesson>,
    /// Save the right and the broken picture side by side
    #[arg(short, long, value_name = "FILE.png", requires = "subject", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// Drop every barrier of a windowed frame in turn, and report what the layer says
    #[arg(long, conflicts_with = "subject")]
    pub audit: bool,
    #[arg(long, value_name = "NAME.FIELD=VALUE", value_parser = edit, help = BARRIER_HELP, conflicts_with = "lesson")]
    pub barrier: Vec<Edit>,
    /// Hide a fault in one barrier, to be found and then mended with --barrier
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1", conflicts_with = "lesson")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=MYSTERIES.len() as i64))]
    pub mystery: Option<u8>,
    /// The picture's size for --barrier and for the times of over-synchronised
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<[u32; 2]>,
    /// Ask the layer about --barrier on frames with no window, though there is a display
    #[arg(long, hide = true)]
    pub no_window: bool,
    /// The device, by its index or part of its name
    #[arg(long, value_name = "INDEX|NAME")]
    pub device: Option<String>,
    /// This is the child process, in which invalid calls may be made
    #[arg(long, hide = true)]
    pub isolated: bool,
}

#[derive(Args)]
pub struct ExplainArgs {
    /// Also draw the frames as a timeline
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub svg: Option<PathBuf>,
    /// Mark what this lesson changes
    #[arg(long = "break", value_name = "LESSON", value_parser = lesson(), hide_possible_values = true)]
    pub fault: Option<&'static Lesson>,
    #[arg(long, value_name = "NAME.FIELD=VALUE", value_parser = edit, help = BARRIER_HELP)]
    pub barrier: Vec<Edit>,
    /// Also time each step
    #[arg(long)]
    pub time: bool,
    /// The picture's size [default: 160x90, or with --time 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<[u32; 2]>,
    /// The device, by its index or part of its name
    #[arg(long, value_name = "INDEX|NAME")]
    pub device: Option<String>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// The device, by its index or part of its name [default: the fastest kind]
    #[arg(long, value_name = "INDEX|NAME")]
    pub device: Option<String>,
    /// How rays find a model's triangles
    #[arg(long, ignore_case = true, default_value_t)]
    pub traversal: Traversal,
    /// Check every call with the validation layer, synchronization included
    #[arg(long)]
    pub validate: bool,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Picture", allow_negative_numbers = true)]
pub struct PictureArgs {
    /// A .gltf or .glb file, or spheres, cornell or materials [default: spheres]
    #[arg(value_hint = ValueHint::FilePath, help_heading = "Arguments")]
    pub scene: Option<PathBuf>,
    /// Width and height in pixels [default: 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<[u32; 2]>,
    /// Frames to trace [default: 256; no limit in the window, or with --until-noise or --time-limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::SAMPLES)))]
    pub frames: Option<u32>,
    /// Samples a pixel in each frame [default: 1 for render, auto in the window]
    #[arg(long, value_name = "N|auto", value_parser = spp)]
    pub spp: Option<Spp>,
    /// Stop once the model's relative RMS error is this low, such as 0.01
    #[arg(long, value_name = "X", value_parser = positive)]
    pub until_noise: Option<f32>,
    /// Stop after tracing a picture for this long
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    pub time_limit: Option<f32>,
    /// Segments in a path, the camera's included [default: 3 for spheres, else 128]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::DEPTH)))]
    pub depth: Option<u32>,
    /// Another seed gives other, independent noise [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u32>,
    /// Where the random numbers come from [default: sobol]
    #[arg(long, ignore_case = true)]
    pub sampler: Option<Sampler>,
    /// Tame fireflies: no sample brings more light than this by bouncing. It darkens [default: off]
    #[arg(long, value_name = "X", value_parser = positive)]
    pub clamp: Option<f32>,
    /// Brighten by this many stops; not in EXR files [default: 0, or what makes a model's lights readable]
    #[arg(long, value_name = "EV", value_parser = finite::<f32>)]
    pub exposure: Option<f32>,
    /// How bright light is fitted to the screen; not in EXR files [default: none for spheres, else neutral]
    #[arg(long, ignore_case = true)]
    pub tonemap: Option<Tonemap>,
    /// What to show [default: mean]
    #[arg(long, ignore_case = true)]
    pub view: Option<View>,
    /// Show and save the mean denoised. An EXR keeps the raw mean too, and can still be resumed
    #[arg(long, overrides_with = "no_denoise")]
    pub denoise: bool,
    /// Leave the mean raw, also when resuming a denoised file
    #[arg(long)]
    pub no_denoise: bool,
    /// Add these to an EXR, for compositing or for another denoiser
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', ignore_case = true)]
    pub passes: Vec<Pass>,

    /// One of the file's cameras [default: the first]
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Camera")]
    pub camera: Option<String>,
    /// Frame the whole model from this side, in degrees: 0,0 is the front, 90,0 is +X and 0,90 the top
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = orbit, allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["eye", "target"], help_heading = "Camera")]
    pub orbit: Option<Orbit>,
    /// Where the camera is
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, help_heading = "Camera")]
    pub eye: Option<DVec3>,
    /// What it looks at
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, help_heading = "Camera")]
    pub target: Option<DVec3>,
    /// Which way is up [default: 0,1,0]
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, help_heading = "Camera")]
    pub up: Option<DVec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", value_parser = finite::<f64>, help_heading = "Camera")]
    pub fov: Option<f64>,
    /// Use parallel rays that cover this height
    #[arg(long, value_name = "HEIGHT", value_parser = finite::<f64>, conflicts_with = "fov", help_heading = "Camera")]
    pub ortho: Option<f64>,
    /// The lens's radius in scene units, for depth of field [default: 0]
    #[arg(long, value_name = "RADIUS", value_parser = finite::<f64>, help_heading = "Camera")]
    pub aperture: Option<f64>,
    /// The distance that is in focus [default: the target's]
    #[arg(long, value_name = "DISTANCE", value_parser = finite::<f64>, help_heading = "Camera")]
    pub focus: Option<f64>,

    /// An equirectangular .hdr or .exr, a constant radiance, studio or sky [default: the model is staged in the studio, unless it has a camera and light]
    #[arg(long, value_name = "FILE|NUMBER|studio|sky", value_hint = ValueHint::FilePath, help_heading = "Scene")]
    pub env: Option<PathBuf>,
    /// Turn the environment about +Y [default: 0]
    #[arg(long, value_name = "DEGREES", value_parser = finite::<f32>, help_heading = "Scene")]
    pub env_rotation: Option<f32>,
    /// A factor on the sky or environment [default: 1]
    #[arg(long, value_name = "X", value_parser = strength, help_heading = "Scene")]
    pub env_strength: Option<f32>,
    /// What is seen behind a model, whatever lights it [default: a light grey if it is staged, else env]
    #[arg(long, value_name = "env|transparent|RRGGBB", value_parser = background, help_heading = "Scene")]
    pub background: Option<Background>,
    /// Catch the model's shadow on an unseen floor [default: if it is staged]
    #[arg(long, overrides_with = "no_floor", help_heading = "Scene")]
    pub floor: bool,
    /// No floor
    #[arg(long, help_heading = "Scene")]
    pub no_floor: bool,
    /// Put the floor at this height; implies --floor [default: the model's lowest point]
    #[arg(long, value_name = "Y", value_parser = finite::<f64>, conflicts_with = "no_floor", help_heading = "Scene")]
    pub floor_height: Option<f64>,
    /// A factor on the model's punctual lights [default: 1, or if it is staged a balance with the studio]
    #[arg(long, value_name = "X", value_parser = strength, help_heading = "Scene")]
    pub light_strength: Option<f32>,
    /// The same for its emitters
    #[arg(long, value_name = "X", value_parser = strength, help_heading = "Scene")]
    pub emission_strength: Option<f32>,
    /// Edit the scene, such as large.radius=0.4, material2.roughness=0.1 or, by its name, Brass.metallic=1
    #[arg(long, value_name = "PART.NAME=VALUE", help_heading = "Scene")]
    pub set: Vec<String>,
    /// Let the model read files in this folder too, besides its own
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, help_heading = "Scene")]
    pub allow_dir: Vec<PathBuf>,
    #[command(flatten)]
    pub choices: ChoiceArgs,
}

#[derive(Args, Clone, Default)]
pub struct ChoiceArgs {
    /// Another of the file's scenes [default: the one that it shows]
    #[arg(long, value_name = "N", help_heading = "Scene")]
    pub scene_index: Option<usize>,
    /// One of the file's variants of its materials
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Scene")]
    pub variant: Option<String>,
    /// Pose the model by this animation [default: at rest, or with --time the first]
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Scene")]
    pub animation: Option<String>,
    /// How far into the animation [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = finite::<f32>, help_heading = "Scene")]
    pub time: Option<f32>,
}

impl ChoiceArgs {
    /// What no flag gives is taken from `fallback`.
    pub fn or(&self, fallback: Choices) -> Choices {
        Choices {
            scene_index: self.scene_index.or(fallback.scene_index),
            variant: self.variant.clone().or(fallback.variant),
            animation: self.animation.clone().or(fallback.animation),
            time: self.time.or(fallback.time),
        }
    }
}

impl DeviceArgs {
    pub fn wish(&self) -> DeviceWish<'_> {
        DeviceWish { name: self.device.as_deref(), traversal: self.traversal }
    }

    pub fn open_headless(&self, log: &Arc<ValidationLog>) -> Result<Arc<Gpu>> {
        Gpu::headless_with(&Instance::new(self.validate.then(|| log.clone()))?, self.wish())
    }
}
