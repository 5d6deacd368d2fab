//! Runs a small shader over a mean, and picks its answer up later without waiting for it.
//!
//! No barrier is needed first: the one after the trace shows the mean to every later compute shader.

use super::accumulator::Accumulator;
use crate::accumulation;
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline, Resource};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::{Pod, bytes_of};
use std::collections::VecDeque;
use std::sync::Arc;

/// A `Question` is the shader's push constants, and an `Answer` the buffer in its set 1.
pub struct Measurer<Question, Answer> {
    /// Used in turn, from the front.
    measurements: VecDeque<Measurement<Question>>,
    answered: Vec<(Question, Answer)>,
    pipeline: Pipeline,
    groups: [u32; 2],
}

struct Measurement<Question> {
    commands: Commands,
    set: DescriptorSet,
    answer: Buffer,
    /// Set while the answer is on its way.
    question: Option<Question>,
}

impl<Question: Pod, Answer: Pod> Measurer<Question, Answer> {
    pub fn new(gpu: &Arc<Gpu>, name: &str, spirv: &[u8], groups: [u32; 2]) -> Result<Self> {
        let measurement = |index| {
            let name = format!("{name} {index}");
            let answer = Buffer::mapped(gpu, &format!("{name} answer"), size_of::<Answer>())?;
            let set = DescriptorSet::new(gpu, &name, &[Resource::StorageBuffer(&answer)])?;
            Ok(Measurement { commands: Commands::new(gpu, &name)?, set, answer, question: None })
        };
        let sets = [accumulation::BINDINGS, &[Binding::STORAGE_BUFFER]];
        Ok(Self {
            // One for each frame in flight, and one for the frame being recorded.
            measurements: (0..=FRAMES_IN_FLIGHT).map(measurement).collect::<Result<_>>()?,
            answered: Vec::new(),
            pipeline: Pipeline::compute::<Question>(gpu, name, spirv, &sets, &[])?,
            groups,
        })
    }

    /// Submits one dispatch for each of `steps`, over the newest image. The last one is the question.
    pub fn ask(&mut self, mean: &Accumulator, steps: &[Question]) -> Result<()> {
        // The oldest is long done, so this does not wait.
        self.answered.extend(self.measurements[0].take_answer()?);
        let measurement = &mut self.measurements[0];
        // The next step reads what this one wrote, and so does the host: a fence says that work is done,
        // but makes nothing visible. The stages also hold back the trace that will overwrite the mean.
        let answered = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER | Stage::HOST,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE | Access::HOST_READ,
            ..Default::default()
        }];
        let (layout, sets) = (*self.pipeline.layout, [mean.images().set(), measurement.set.raw]);
        // SAFETY: the renderer waits for the device before it replaces or drops the images.
        measurement.commands.submit(|device, cmd| unsafe {
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *self.pipeline.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            for step in steps {
                device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(step));
                device.cmd_dispatch(cmd, self.groups[0], self.groups[1], 1);
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&answered));
            }
        })?;
        measurement.question = steps.last().copied();
        self.measurements.rotate_left(1);
        Ok(())
    }

    /// The answers that are ready or, with `wait`, all of them. The oldest comes first.
    pub fn collect(&mut self, wait: bool) -> Result<Vec<(Question, Answer)>> {
        for measurement in self.measurements.iter_mut().filter(|one| one.question.is_some()) {
            if !wait && !measurement.commands.is_done()? {
                break;
            }
            self.answered.extend(measurement.take_answer()?);
        }
        Ok(std::mem::take(&mut self.answered))
    }

    /// Whether any question's answer has yet to be collected.
    pub fn is_busy(&self) -> bool {
        !self.answered.is_empty() || self.measurements.iter().any(|one| one.question.is_some())
    }

    pub fn forget_questions(&mut self) {
        self.answered.clear();
        self.measurements.iter_mut().for_each(|one| one.question = None);
    }
}

impl<Question> Measurement<Question> {
    fn take_answer<Answer: Pod>(&mut self) -> Result<Option<(Question, Answer)>> {
        self.commands.wait()?;
        Ok(self.question.take().map(|question| (question, self.answer.contents()[0])))
    }
}
