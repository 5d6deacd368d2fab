//! Stands between `frame.rs` and the driver, as a Vulkan layer would: logs calls, and drops or alters
//! those that a fault names. The validation layer sits below, and sees the altered calls.
//!
//! Each `unsafe` method takes the arguments of a valid call in `frame.rs`, and passes them on.

use super::barrier_edit::{edit_barrier, edit_wait_stage};
use super::events::{Call, Change, Dependency, Event, SemaphoreUse, Transition, means_of_set};
use super::fault::{Fault, Mistake};
use super::steps;
use super::stopwatch::Stopwatch;
use super::worst_case::{FrameDispatch, WorstCase};
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Calls, Gpu};
use crate::shaders::TraceConstants;
use ash::prelude::VkResult;
use ash::vk;
use std::sync::Arc;
use std::time::Instant;

/// What the device gets of a fault. The log has all of it in any case.
pub enum Delivery {
    Whole,
    /// The right calls.
    Nothing,
    /// The right barriers, and the harm that the edited ones would allow, if any.
    Simulated(Option<Box<WorstCase>>),
}

pub struct Interceptor {
    pub gpu: Arc<Gpu>,
    /// Set in a dry run, whose calls go no further than here.
    pub dry_swapchain_images: Option<u32>,
    fault: Fault,
    delivery: Delivery,
    pub events: Option<Vec<Event>>,
    pub stopwatch: Option<Stopwatch>,
    /// The label of the step that is being recorded.
    step: String,
    /// Held back until the dispatch, when all of it is known.
    pub bound: Bound,
    traces: Traces,
    pub submits: usize,
}

#[derive(Clone, Default)]
pub struct Bound {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSet>,
    pub constants: Vec<u8>,
}

/// What the faults in the swap and the restart remember from one trace to the next.
#[derive(Default)]
struct Traces {
    /// The set that traces are stuck with, if the fault stops the swap.
    stuck_set: vk::DescriptorSet,
    latest_set: vk::DescriptorSet,
    /// The samples from before the latest restart, if the fault keeps them.
    carried_samples: u32,
    total_samples: u32,
}

impl Interceptor {
    pub fn new(gpu: &Arc<Gpu>, dry_swapchain_images: Option<u32>) -> Self {
        Self {
            gpu: gpu.clone(),
            dry_swapchain_images,
            fault: Fault::default(),
            delivery: Delivery::Whole,
            events: None,
            stopwatch: None,
            step: String::new(),
            bound: Bound::default(),
            traces: Traces::default(),
            submits: 0,
        }
    }

    pub fn set_fault(&mut self, fault: Fault, delivery: Delivery) {
        (self.fault, self.delivery) = (fault, delivery);
        (self.traces.carried_samples, self.traces.total_samples) = (0, 0);
    }

    /// Makes a call of the driver's. In a dry run it succeeds without.
    pub fn pass_on<T: Default>(&self, call: impl FnOnce(&Calls) -> T) -> T {
        if self.dry_swapchain_images.is_some() { T::default() } else { call(&self.gpu.vk) }
    }

    /// The same for a call that may keep the CPU waiting.
    pub fn pass_on_timed<T: Default>(&mut self, step: u32, call: impl FnOnce(&Calls) -> VkResult<T>) -> VkResult<T> {
        let start = Instant::now();
        let answer = self.pass_on(|vk| Some(call(vk))).unwrap_or(Ok(T::default()));
        self.stopwatch.iter_mut().for_each(|stopwatch| stopwatch.note(step, start.elapsed().as_secs_f64()));
        answer
    }

    pub fn name(&self, handle: impl vk::Handle) -> String {
        self.gpu.name_of(handle)
    }

    pub fn begin_step(&mut self, step: &str) {
        self.step = step.to_owned();
        if step == "swap" {
            self.log_change(Call::Swap, (!self.fault.mistake.stops_the_swap()).then_some(Call::Swap));
        }
    }

    pub fn log(&mut self, call: Call) {
        self.log_change(call.clone(), Some(call));
    }

    /// Logs the right call, and what the fault made of it.
    fn log_change(&mut self, right: Call, made: Option<Call>) {
        let Some(events) = &mut self.events else { return };
        let mut log = |call, change| events.push(Event { step: self.step.clone(), call, change });
        match made {
            Some(made) if made == right => log(right, Change::None),
            made => {
                log(right, Change::Removed);
                made.into_iter().for_each(|made| log(made, Change::Added));
            }
        }
    }

    /// Of a right call and a mistaken one, that which the device is to get.
    fn choose<T>(&self, right: T, mistaken: T) -> T {
        if matches!(self.delivery, Delivery::Nothing) { right } else { mistaken }
    }

    /// The same for a dependency.
    fn choose_dependency<T>(&self, right: T, edited: T) -> T {
        if matches!(self.delivery, Delivery::Whole) { edited } else { right }
    }

    pub unsafe fn wait_for_fence(&mut self, fence: vk::Fence, timeout: u64) -> VkResult<()> {
        self.begin_step("wait");
        let right = Call::WaitForFence(self.name(fence));
        let made = match self.fault.mistake {
            Mistake::SkipFenceWait => None,
            Mistake::WaitIdle => Some(Call::WaitIdle),
            _ => Some(right.clone()),
        };
        self.log_change(right, made);
        let (mistake, gpu) = (self.choose(Mistake::None, self.fault.mistake), self.gpu.clone());
        // SAFETY: see the top of the file.
        self.pass_on_timed(steps::WAIT, |vk| unsafe {
            match mistake {
                // Lets the device finish unseen. The layer still objects, but the driver does not crash first.
                Mistake::SkipFenceWait => {
                    std::thread::sleep(std::time::Duration::from_millis(100));
                    Ok(())
                }
                Mistake::WaitIdle => {
                    let _queue = gpu.lock_queue();
                    vk.device.device_wait_idle()
                }
                _ => vk.device.wait_for_fences(&[fence], true, timeout),
            }
        })
    }

    pub unsafe fn dispatch(&mut self, cmd: vk::CommandBuffer, groups: [u32; 2]) {
        let (right, is_trace) = (self.bound.clone(), self.step == "trace");
        let (mut made, reads_a_mean) = (right.clone(), self.name(right.sets[0]).starts_with("mean"));
        if is_trace {
            self.alter_trace(&mut made);
        } else if self.fault.mistake.stops_the_swap() && reads_a_mean {
            // The resolve is still to show the image that the trace really wrote.
            made.sets[0] = self.mirror(self.traces.latest_set);
        }
        let [right_calls, made_calls] = [&right, &made].map(|bound| self.describe_dispatch(bound, groups));
        right_calls.into_iter().zip(made_calls).for_each(|(right, made)| self.log_change(right, Some(made)));

        let Bound { pipeline, layout, sets, constants } = self.choose(right, made);
        // SAFETY: see the top of the file. The other of the two sets has the same layout.
        let record = |vk: &Calls| unsafe {
            vk.device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, pipeline);
            vk.device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            vk.device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, &constants);
            vk.device.cmd_dispatch(cmd, groups[0], groups[1], 1);
        };
        let Delivery::Simulated(Some(worst_case)) = &mut self.delivery else { return self.pass_on(record) };
        let newest = reads_a_mean.then(|| usize::from(means_of_set(&self.gpu.name_of(sets[0]))[0] == "mean B"));
        let dispatch = FrameDispatch { cmd, is_trace, sets: &sets, constants: &constants, groups, newest };
        // SAFETY: whoever set the fault has vouched for the size of the images.
        unsafe { worst_case.around(&dispatch, || record(&self.gpu.vk)) };
    }

    fn describe_dispatch(&self, bound: &Bound, groups: [u32; 2]) -> [Call; 2] {
        let counters = |trace: TraceConstants| [trace.sample_count, trace.samples_held];
        let samples = (self.step == "trace").then(|| counters(bytemuck::pod_read_unaligned(&bound.constants)));
        [Call::BindSets(bound.sets.iter().map(|&set| self.name(set)).collect()), Call::Dispatch { groups, samples }]
    }

    fn alter_trace(&mut self, bound: &mut Bound) {
        let mut constants: TraceConstants = bytemuck::pod_read_unaligned(&bound.constants);
        let (set, is_first_sweep) = (bound.sets[0], constants.samples_held == 0);
        if is_first_sweep {
            self.traces.stuck_set = if self.fault.mistake == Mistake::NoSwap { self.mirror(set) } else { set };
        } else if self.fault.mistake.stops_the_swap() {
            bound.sets[0] = self.traces.stuck_set;
        }
        self.traces.latest_set = bound.sets[0];

        if is_first_sweep && constants.tile_origin == [0, 0] && self.fault.mistake == Mistake::NoRestart {
            self.traces.carried_samples = self.traces.total_samples;
        }
        constants.first_sample += self.traces.carried_samples;
        constants.samples_held += self.traces.carried_samples;
        self.traces.total_samples = (constants.samples_held + constants.sample_count).min(crate::limits::SAMPLES);
        bound.constants = bytemuck::bytes_of(&constants).to_vec();
    }

    /// The other of the mean's two sets.
    fn mirror(&self, set: vk::DescriptorSet) -> vk::DescriptorSet {
        let other = if self.name(set) == "mean A to B" { "mean B to A" } else { "mean A to B" };
        self.gpu.named(other).unwrap_or(set)
    }

    pub unsafe fn barrier(&mut self, cmd: vk::CommandBuffer, right: Vec<Dependency>) {
        let (step, [_, written]) =
            (steps::number(&self.step).unwrap_or(0), means_of_set(&self.name(self.traces.latest_set)));
        let written_mean = Transition::of_mean(self.gpu.named(written).unwrap_or_default(), written);
        let mut made = edit_barrier(&self.fault.edits, step, &right, &written_mean);
        if self.fault.mistake == Mistake::DropSecondEntry(step) {
            made.truncate(1);
        }
        self.log_change(Call::Barrier(right.clone()), (!made.is_empty()).then(|| Call::Barrier(made.clone())));

        let entries = self.choose_dependency(right, made);
        let memory: Vec<_> = entries.iter().filter_map(Dependency::as_memory).collect();
        let images: Vec<_> = entries.iter().filter_map(Dependency::as_image).collect();
        if !entries.is_empty() {
            let info = vk::DependencyInfo::default().memory_barriers(&memory).image_memory_barriers(&images);
            // SAFETY: see the top of the file. Whoever set the fault vouches for what it makes of the call.
            self.pass_on(|vk| unsafe { vk.device.cmd_pipeline_barrier2(cmd, &info) });
        }
    }

    pub unsafe fn submit(
        &mut self,
        queue: vk::Queue,
        right: vk::SubmitInfo2,
        [right_wait, right_signal]: [Option<vk::SemaphoreSubmitInfo>; 2],
        fence: vk::Fence,
    ) -> VkResult<()> {
        self.submits += 1;
        let wait = right_wait.map(|wait| wait.stage_mask(edit_wait_stage(&self.fault.edits, wait.stage_mask)));
        let signal = right_signal.map(|signal| signal.semaphore(self.present_semaphore(signal.semaphore)));

        let describe = |uses: [Option<vk::SemaphoreSubmitInfo>; 2]| {
            let named =
                |one: vk::SemaphoreSubmitInfo| SemaphoreUse { name: self.name(one.semaphore), stage: one.stage_mask };
            let [wait, signal] = uses.map(|one| one.map(named));
            Call::Submit { wait, signal, fence: self.name(fence) }
        };
        self.log_change(describe([right_wait, right_signal]), Some(describe([wait, signal])));
        let (wait, signal) = (self.choose_dependency(right_wait, wait), self.choose(right_signal, signal));
        let made = right.wait_semaphore_infos(wait.as_slice()).signal_semaphore_infos(signal.as_slice());
        // SAFETY: as in `barrier`.
        self.pass_on_timed(steps::SUBMIT, |vk| unsafe { vk.device.queue_submit2(queue, &[made], fence) })
    }

    /// Returns whether the swapchain is suboptimal.
    pub unsafe fn present(
        &mut self,
        queue: vk::Queue,
        info: vk::PresentInfoKHR,
        image: u32,
        right: vk::Semaphore,
    ) -> VkResult<bool> {
        self.begin_step("present");
        let made = self.present_semaphore(right);
        let describe = |semaphore| Call::Present { image, semaphore: self.name(semaphore) };
        self.log_change(describe(right), Some(describe(made)));
        let waits = [self.choose(right, made)];
        // SAFETY: as in `barrier`.
        self.pass_on_timed(steps::PRESENT, |vk| unsafe {
            vk.swapchain.queue_present(queue, &info.wait_semaphores(&waits))
        })
    }

    fn present_semaphore(&self, right: vk::Semaphore) -> vk::Semaphore {
        match self.fault.mistake {
            Mistake::SemaphoreForEachFrame => {
                self.gpu.named(&format!("image {} drawn", self.submits % FRAMES_IN_FLIGHT)).unwrap_or(right)
            }
            _ => right,
        }
    }
}
