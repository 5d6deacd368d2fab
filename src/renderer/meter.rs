//! Measures the newest mean on the device, and picks the answers up later without waiting for them.
//!
//! No barrier is needed first: the one after the trace shows the mean to every later compute shader.

use super::run::Run;
use crate::accumulation;
use crate::gpu::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline, Resource, WHOLE_IMAGE};
use crate::shaders::{self, MAGNIFIER_SIDE, MEASURE_GROUPS, MeasureConstants, Measurements};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use glam::{Vec3, Vec4};
use std::sync::Arc;

/// The noise and the magnifier, for each frame in flight and the one being recorded.
const SLOTS: usize = 6;

/// The noise of a mean.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub samples: u32,
    /// The relative RMS error. Unknown for a single sample, and while the picture is all black.
    pub noise: Option<f32>,
    /// The mean of all pixels and channels.
    pub brightness: f32,
}

/// The linear values around a pixel, row by row. Outside the picture they are zero.
#[derive(Clone, PartialEq)]
pub struct Magnified {
    pub centre: [i32; 2],
    pub pixels: [[Vec3; MAGNIFIER_SIDE]; MAGNIFIER_SIDE],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Noise,
    Magnify([i32; 2]),
}

struct Slot {
    commands: Commands,
    set: DescriptorSet,
    answers: Buffer,
    asked: Option<(Question, MeasureConstants)>,
}

pub struct Meter {
    slots: Vec<Slot>,
    next: usize,
    pipeline: Pipeline,
    /// Since the last restart, oldest first.
    pub readings: Vec<Reading>,
    pub magnified: Option<Magnified>,
}

/// The first sample count above `samples` at which noise is measured. They are at most 20% apart.
pub fn next_checkpoint(samples: u32) -> u32 {
    let mut checkpoint = 1;
    while checkpoint <= samples {
        checkpoint += (checkpoint / 5).max(1);
    }
    checkpoint
}

impl Meter {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let slot = |index| {
            let name = format!("meter {index}");
            let answers = Buffer::mapped(gpu, &format!("{name} answers"), size_of::<Measurements>())?;
            let set = DescriptorSet::new(gpu, &name, &[Resource::StorageBuffer(&answers)])?;
            Ok(Slot { commands: Commands::new(gpu, &name)?, set, answers, asked: None })
        };
        let sets = [accumulation::BINDINGS, &[Binding::STORAGE_BUFFER]];
        Ok(Self {
            slots: (0..SLOTS).map(slot).collect::<Result<_>>()?,
            next: 0,
            pipeline: Pipeline::compute::<MeasureConstants>(gpu, "measure", shaders::MEASURE, &sets, &[])?,
            readings: Vec::new(),
            magnified: None,
        })
    }

    /// Submits a question about the run's newest image.
    pub fn ask(&mut self, run: &Run, question: Question) -> Result<()> {
        // The oldest slot is long done, so this does not wait.
        self.collect_slot(self.next, true)?;
        let slot = &mut self.slots[self.next];
        let (tasks, groups, centre): (&[u32], _, _) = match question {
            Question::Noise => (&[0, 1], MEASURE_GROUPS, [0, 0]),
            Question::Magnify(centre) => (&[2], MAGNIFIER_SIDE.pow(2).div_ceil(64), centre),
        };
        let constants = MeasureConstants { size: run.held.size, centre, samples: run.held.samples, task: 0 };
        // The second task reads the first one's sums, and the host reads everything.
        let answered = [vk::BufferMemoryBarrier2 {
            buffer: *slot.answers.raw,
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER | Stage::HOST,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE | Access::HOST_READ,
            size: vk::WHOLE_SIZE,
            ..Default::default()
        }];
        // As after the resolve: the mean was read, and will be overwritten.
        let read = [vk::ImageMemoryBarrier2 {
            image: *run.accumulation.newest_image().raw,
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::NONE,
            old_layout: vk::ImageLayout::GENERAL,
            new_layout: vk::ImageLayout::GENERAL,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        }];
        let (layout, sets) = (*self.pipeline.layout, [run.accumulation.set(), slot.set.raw]);
        // SAFETY: the renderer waits for the device before it replaces or drops any of these.
        slot.commands.submit(|device, cmd| unsafe {
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *self.pipeline.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            for &task in tasks {
                let constants = MeasureConstants { task, ..constants };
                device.cmd_push_constants(
                    cmd,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytemuck::bytes_of(&constants),
                );
                device.cmd_dispatch(cmd, groups as u32, 1, 1);
                device.cmd_pipeline_barrier2(
                    cmd,
                    &vk::DependencyInfo::default().buffer_memory_barriers(&answered).image_memory_barriers(&read),
                );
            }
        })?;
        slot.asked = Some((question, constants));
        self.next = (self.next + 1) % SLOTS;
        Ok(())
    }

    /// Takes in the answers that are ready or, with `wait`, all of them.
    pub fn collect(&mut self, wait: bool) -> Result<()> {
        for age in 0..SLOTS {
            if !self.collect_slot((self.next + age) % SLOTS, wait)? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the slot is free.
    fn collect_slot(&mut self, index: usize, wait: bool) -> Result<bool> {
        let slot = &mut self.slots[index];
        let Some((question, MeasureConstants { size, samples, .. })) = slot.asked else { return Ok(true) };
        if !wait && !slot.commands.is_done()? {
            return Ok(false);
        }
        slot.commands.wait()?;
        slot.asked = None;
        let answers = &slot.answers.contents::<Measurements>()[0];
        match question {
            Question::Noise => {
                let mean =
                    |sums: &[f32]| sums.iter().copied().map(f64::from).sum::<f64>() / f64::from(size[0] * size[1]);
                let brightness = mean(&answers.brightness_sums) as f32;
                let noise = Some(mean(&answers.noise_sums).sqrt() as f32);
                let noise = noise.filter(|noise| noise.is_finite() && samples > 1 && brightness > 0.0);
                self.readings.push(Reading { samples, noise, brightness });
            }
            Question::Magnify(centre) => {
                let pixels = answers.magnified.map(|row| row.map(|pixel| Vec4::from(pixel).truncate()));
                self.magnified = Some(Magnified { centre, pixels });
            }
        }
        Ok(true)
    }

    pub fn is_busy(&self) -> bool {
        self.slots.iter().any(|slot| slot.asked.is_some())
    }

    /// The sample count of the latest question about noise, answered or not.
    pub fn last_asked(&self) -> u32 {
        let pending =
            self.slots.iter().filter_map(|slot| slot.asked).filter(|(question, _)| *question == Question::Noise);
        pending
            .map(|(_, asked)| asked.samples)
            .chain(self.readings.last().map(|reading| reading.samples))
            .max()
            .unwrap_or(0)
    }

    /// Drops the readings, those on their way too.
    pub fn restart(&mut self) {
        self.readings.clear();
        for slot in &mut self.slots {
            slot.asked.take_if(|(question, _)| *question == Question::Noise);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn checkpoints_are_at_most_a_quarter_apart() {
        let mut samples = 4;
        while samples < crate::limits::SAMPLES {
            let next = super::next_checkpoint(samples);
            assert!(next > samples && next - samples <= samples / 4, "{samples} {next}");
            samples = next;
        }
    }
}
