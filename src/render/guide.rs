//! Learning where a model's light is: the guide's buffer, and the submits that fill it between two frames.
//!
//! ```text
//!            clear | digest | learn | digest | learn | digest | trace
//! tallies    WRITE   WRITE    ADD     WRITE    ADD     WRITE
//! tables     WRITE   WRITE    read    WRITE    read    WRITE    read
//! ```
//!
//! The shaders reach the buffer by its address, so the validation layer cannot check these barriers.

use super::pacer::Pacer;
use super::syllabus::paths_in_round;
use super::tracer::Tracer;
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Buffer, Commands, Gpu, Pipeline, Timer};
use crate::scene::packed::code;
use crate::shaders::TraceConstants;
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::bytes_of;
use std::sync::Arc;

/// As in `shaders/guide/learn.comp`.
const PATHS_A_GROUP: u32 = 64;
/// That of `Guide` in `shaders/guide/guide.glsl`, with room for its padding. A test compares the two.
pub const GUIDE_BYTES: usize = (code::MOST_CELLS * (256 + 12 * code::TABLES * code::TABLE_ENTRIES)) as usize;

pub struct Guide {
    // First, because dropping them waits for the work that uses the rest.
    commands: Vec<Commands>,
    in_flight: usize,
    timer: Timer,
    buffer: Buffer,
    position: Position,
    /// Its paths start all over the picture and take notes, so they do not cost what the picture's own do.
    pub pacer: Pacer,
    /// Device time since it last started anew.
    seconds: f64,
    /// For each command buffer, whether its latest submit is from since then.
    is_current: [bool; FRAMES_IN_FLIGHT],
}

/// How far the learning has come.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    rounds: u32,
    /// Of the round under way.
    paths: u32,
}

enum Step {
    Learn { round: u32, first_path: u32, paths: u32 },
    Digest { round: u32 },
}

impl Guide {
    pub fn new(gpu: &Arc<Gpu>, name: &str) -> Result<Self> {
        let commands = |index| Commands::new(gpu, &format!("{name} {index}"));
        Ok(Self {
            commands: (0..FRAMES_IN_FLIGHT).map(commands).collect::<Result<_>>()?,
            in_flight: 0,
            timer: Timer::new(gpu, name, FRAMES_IN_FLIGHT)?,
            buffer: Buffer::on_device(gpu, name, GUIDE_BYTES)?,
            position: Position::default(),
            pacer: Pacer::new(&gpu.adapter),
            seconds: 0.0,
            is_current: [false; FRAMES_IN_FLIGHT],
        })
    }

    /// Its address, if it has had just these rounds.
    pub fn after(&self, rounds: u32) -> Option<u64> {
        (self.position == Position { rounds, paths: 0 }).then(|| self.buffer.address())
    }

    pub fn forget(&mut self) {
        (self.position, self.seconds, self.is_current) = (Position::default(), 0.0, [false; FRAMES_IN_FLIGHT]);
    }

    /// Submits some paths on the way to having had `rounds`. After an error it must not be used again.
    pub fn learn(&mut self, tracer: &Tracer, picture: TraceConstants, rounds: u32) -> Result<()> {
        if self.position.rounds >= rounds {
            self.forget();
        }
        let starts_anew = self.position == Position::default();
        let mut steps = Vec::from_iter(starts_anew.then_some(Step::Digest { round: 0 }));
        let (index, [learn, digest]) = (self.in_flight, tracer.learners().pipelines()?);
        self.commands[index].wait()?;
        self.collect_times()?;
        let paths = self.position.advance(rounds, self.pacer.budget(), &mut steps);

        // Earlier traces may still be reading the tables. They wrote nothing here, but an earlier digest did.
        let before_clear = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::ALL_TRANSFER,
            dst_access_mask: Access::TRANSFER_WRITE,
            ..Default::default()
        }];
        // The first digest makes the roots' tables from these zeros.
        let cleared = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::ALL_TRANSFER,
            src_access_mask: Access::TRANSFER_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
            ..Default::default()
        }];
        // The digest reads the tallies that the paths added up, and overwrites the tables that they read. The next
        // paths, or the frame's trace, read the new tables. Without this, a direction could be drawn from one table
        // and weighed by another, and the picture would be wrong. The frame's own barrier after each trace keeps
        // that trace ahead of any later step here.
        let stepped = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
            ..Default::default()
        }];

        let common = TraceConstants { guide_address: self.buffer.address(), ..picture };
        // SAFETY: `cmd` is recording, and the renderer keeps a tracer alive for all that has been submitted with it.
        self.commands[index].submit(|device, cmd| unsafe {
            self.timer.start(cmd, index, paths);
            if starts_anew {
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&before_clear));
                device.cmd_fill_buffer(cmd, *self.buffer.raw, 0, vk::WHOLE_SIZE, 0);
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&cleared));
            }
            for step in steps {
                let (pipeline, round, first_path, groups): (&Pipeline, _, _, _) = match step {
                    Step::Learn { round, first_path, paths } => (learn, round, first_path, paths / PATHS_A_GROUP),
                    Step::Digest { round } => (digest, round, 0, code::MOST_CELLS),
                };
                let (first_sample, sample_count) = (round, paths_in_round(round));
                let constants = TraceConstants { first_sample, sample_count, tile_origin: [first_path, 0], ..common };
                let (layout, point) = (*pipeline.layout, vk::PipelineBindPoint::COMPUTE);
                device.cmd_bind_pipeline(cmd, point, *pipeline.raw);
                device.cmd_bind_descriptor_sets(cmd, point, layout, 1, &[tracer.scene_set()], &[]);
                device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(&constants));
                device.cmd_dispatch(cmd, groups, 1, 1);
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&stepped));
            }
            self.timer.stop(cmd, index);
        })?;
        self.is_current[index] = true;
        self.in_flight = (index + 1) % FRAMES_IN_FLIGHT;
        Ok(())
    }

    /// A device with no timestamps is timed by when this is called.
    pub fn collect_times(&mut self) -> Result<()> {
        for (index, commands) in self.commands.iter().enumerate() {
            if let Some(timed) = self.timer.take_if_done(index, commands)? {
                self.pacer.observe(timed, timed.work);
                self.seconds += if self.is_current[index] { timed.seconds } else { 0.0 };
            }
        }
        Ok(())
    }

    /// Waits for the device time since it was last made to [`Self::forget`].
    pub fn gpu_seconds(&mut self) -> Result<f64> {
        self.commands.iter().try_for_each(Commands::wait)?;
        self.collect_times()?;
        Ok(self.seconds)
    }
}

impl Position {
    /// Returns the paths that it took. However small the budget, that is at least one workgroup's.
    fn advance(&mut self, rounds: u32, budget: u64, steps: &mut Vec<Step>) -> u64 {
        let groups = (budget / u64::from(PATHS_A_GROUP)).clamp(1, 1 << 20) as u32;
        let mut groups_left = groups;
        while self.rounds < rounds && groups_left > 0 {
            let (round, first_path) = (self.rounds, self.paths);
            let paths = (paths_in_round(round) - first_path).min(groups_left * PATHS_A_GROUP);
            steps.push(Step::Learn { round, first_path, paths });
            groups_left -= paths / PATHS_A_GROUP;
            self.paths += paths;
            if self.paths == paths_in_round(round) {
                steps.push(Step::Digest { round });
                *self = Self { rounds: round + 1, paths: 0 };
            }
        }
        u64::from((groups - groups_left) * PATHS_A_GROUP)
    }
}
