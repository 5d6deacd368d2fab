//! Stands between `frame.rs` and the driver, as a Vulkan layer would: logs calls, and drops or alters
//! those that a fault names. The validation layer sits below, and sees the altered calls.
//!
//! Each `unsafe` method takes the arguments of a valid call in `frame.rs`, and passes them on.

use super::events::{Call, Change, Dependency, Event, SemaphoreUse};
use super::fault::Fault;
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::Gpu;
use crate::shaders::TraceConstants;
use ash::prelude::VkResult;
use ash::vk;
use std::sync::Arc;

pub struct Interceptor {
    pub gpu: Arc<Gpu>,
    fault: Fault,
    /// Log the fault, but pass the right calls on.
    is_rehearsal: bool,
    pub events: Option<Vec<Event>>,
    /// The label of the step that is being recorded.
    step: String,
    /// Held back until the dispatch, when all of it is known.
    pub bound: Bound,
    traces: Traces,
    submits: usize,
}

#[derive(Clone, Default)]
pub struct Bound {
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
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            gpu: gpu.clone(),
            fault: Fault::None,
            is_rehearsal: false,
            events: None,
            step: String::new(),
            bound: Bound::default(),
            traces: Traces::default(),
            submits: 0,
        }
    }

    pub fn set_fault(&mut self, fault: Fault, is_rehearsal: bool) {
        (self.fault, self.is_rehearsal) = (fault, is_rehearsal);
        (self.traces.carried_samples, self.traces.total_samples) = (0, 0);
    }

    pub fn name(&self, handle: impl vk::Handle) -> String {
        self.gpu.name_of(handle)
    }

    pub fn begin_step(&mut self, step: &str) {
        self.step = step.to_owned();
        if step == "swap" {
            self.log_change(Call::Swap, (!self.fault.stops_the_swap()).then_some(Call::Swap));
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

    /// The one that the device is to get.
    fn choose<T>(&self, right: T, faulty: T) -> T {
        if self.is_rehearsal { right } else { faulty }
    }

    pub unsafe fn wait_for_fence(&mut self, fence: vk::Fence, timeout: u64) -> VkResult<()> {
        self.begin_step("wait");
        let (call, skip) = (Call::WaitForFence(self.name(fence)), matches!(self.fault, Fault::SkipFenceWait));
        self.log_change(call.clone(), (!skip).then_some(call));
        if self.choose(false, skip) {
            // Lets the device finish unseen. The layer still objects, but the driver does not crash first.
            std::thread::sleep(std::time::Duration::from_millis(100));
            return Ok(());
        }
        // SAFETY: see the top of the file.
        unsafe { self.gpu.vk.device.wait_for_fences(&[fence], true, timeout) }
    }

    pub unsafe fn dispatch(&mut self, cmd: vk::CommandBuffer, groups: [u32; 2]) {
        let right = self.bound.clone();
        let mut made = right.clone();
        if self.step == "trace" {
            self.alter_trace(&mut made);
        } else if self.fault.stops_the_swap() && self.name(right.sets[0]).starts_with("mean") {
            // The resolve is still to show the image that the trace really wrote.
            made.sets[0] = self.mirror(self.traces.latest_set);
        }
        let [right_calls, made_calls] = [&right, &made].map(|bound| self.describe_dispatch(bound, groups));
        right_calls.into_iter().zip(made_calls).for_each(|(right, made)| self.log_change(right, Some(made)));

        let (device, Bound { layout, sets, constants }) = (&self.gpu.vk.device, self.choose(right, made));
        // SAFETY: see the top of the file. The other of the two sets has the same layout.
        unsafe {
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, &constants);
            device.cmd_dispatch(cmd, groups[0], groups[1], 1);
        }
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
            self.traces.stuck_set = if matches!(self.fault, Fault::NoSwap) { self.mirror(set) } else { set };
        } else if self.fault.stops_the_swap() {
            bound.sets[0] = self.traces.stuck_set;
        }
        self.traces.latest_set = bound.sets[0];

        if is_first_sweep && constants.tile_origin == [0, 0] && matches!(self.fault, Fault::NoRestart) {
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
        let mut made = right.clone();
        match &self.fault {
            Fault::DropBarrier(step) if *step == self.step => made.clear(),
            Fault::DropSecondEntry(step) if *step == self.step => made.truncate(1),
            Fault::AlterBarrier(step, alter) if *step == self.step => alter(&mut made[0]),
            _ => {}
        }
        self.log_change(Call::Barrier(right.clone()), (!made.is_empty()).then(|| Call::Barrier(made.clone())));

        let entries = self.choose(right, made);
        let memory: Vec<_> = entries.iter().filter_map(Dependency::as_memory).collect();
        let images: Vec<_> = entries.iter().filter_map(Dependency::as_image).collect();
        if !entries.is_empty() {
            let info = vk::DependencyInfo::default().memory_barriers(&memory).image_memory_barriers(&images);
            // SAFETY: see the top of the file. Whoever set the fault vouches for what it makes of the call.
            unsafe { self.gpu.vk.device.cmd_pipeline_barrier2(cmd, &info) };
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
        let wait = match self.fault {
            Fault::WaitForImageAt(stage) => right_wait.map(|wait| wait.stage_mask(stage)),
            _ => right_wait,
        };
        let signal = right_signal.map(|signal| signal.semaphore(self.present_semaphore(signal.semaphore)));

        let describe = |uses: [Option<vk::SemaphoreSubmitInfo>; 2]| {
            let named =
                |one: vk::SemaphoreSubmitInfo| SemaphoreUse { name: self.name(one.semaphore), stage: one.stage_mask };
            let [wait, signal] = uses.map(|one| one.map(named));
            Call::Submit { wait, signal, fence: self.name(fence) }
        };
        self.log_change(describe([right_wait, right_signal]), Some(describe([wait, signal])));
        let made = right.wait_semaphore_infos(wait.as_slice()).signal_semaphore_infos(signal.as_slice());
        // SAFETY: as in `barrier`.
        unsafe { self.gpu.vk.device.queue_submit2(queue, &[self.choose(right, made)], fence) }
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
        // SAFETY: as in `barrier`.
        unsafe { self.gpu.vk.swapchain.queue_present(queue, &info.wait_semaphores(&[self.choose(right, made)])) }
    }

    fn present_semaphore(&self, right: vk::Semaphore) -> vk::Semaphore {
        match self.fault {
            Fault::SemaphoreForEachFrame => {
                self.gpu.named(&format!("image {} drawn", self.submits % FRAMES_IN_FLIGHT)).unwrap_or(right)
            }
            _ => right,
        }
    }
}
