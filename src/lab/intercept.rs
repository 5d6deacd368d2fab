//! Stands between `frame.rs` and the driver, as a Vulkan layer would: logs calls, and drops or alters
//! those that a fault names. The validation layer sits below, and sees the altered calls.

use super::events::{Call, Change, Dependency, Event};
use crate::frame::FRAMES_IN_FLIGHT;
use crate::gpu::{Calls, Gpu};
use crate::shaders::TraceConstants;
use ash::vk;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::Arc;

/// What to do to the frame's calls. Barriers are found by the label of their step.
#[derive(Clone, Default)]
pub enum Fault {
    #[default]
    None,
    DropBarrier(&'static str),
    /// Drops one image or buffer of a barrier, by its position.
    DropEntry(&'static str, usize),
    /// Changes every entry of a barrier. A buffer's entry gets the same masks.
    AlterBarrier(&'static str, fn(&mut vk::ImageMemoryBarrier2)),
    WaitForImageAt(vk::PipelineStageFlags2),
    SemaphoreForEachFrame,
    SkipFenceWait,
    /// Swaps after the first frame, and never again.
    NoSwap,
    /// Every trace writes the image that the first one wrote.
    WriteOneImage,
    /// The sample counters run on through a restart.
    NoRestart,
}

impl Fault {
    /// Keeps a barrier's change of layout, and takes away its source.
    pub fn wait_for_nothing(barrier: &mut vk::ImageMemoryBarrier2) {
        (barrier.src_stage_mask, barrier.src_access_mask) = (vk::PipelineStageFlags2::NONE, vk::AccessFlags2::NONE);
    }
}

struct State {
    gpu: Arc<Gpu>,
    fault: Fault,
    /// Log the fault, but pass the right calls on.
    rehearsal: bool,
    events: Option<Vec<Event>>,
    step: String,
    /// Bindings and push constants are held back until the dispatch, when both are known.
    layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    constants: Vec<u8>,
    /// The set that traces are stuck with, and the one that the latest trace used.
    stuck_and_traced: [vk::DescriptorSet; 2],
    /// The samples from before the latest restart, and in all.
    carried_and_total: [u32; 2],
    /// Whether the latest dispatch got the other set than the frame bound.
    exchanged: bool,
    submits: usize,
}

thread_local! {
    // Vulkan's functions take no argument of ours.
    static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
}

fn with<T>(action: impl FnOnce(&mut State) -> T) -> T {
    STATE.with_borrow_mut(|state| action(state.as_mut().expect("the tables are used only during an interception")))
}

/// While this lives, [`Self::calls`] work on this thread. There can be one at a time.
pub struct Interception(PhantomData<*const ()>);

impl Interception {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        let earlier = STATE.replace(Some(State {
            gpu: gpu.clone(),
            fault: Fault::None,
            rehearsal: false,
            events: None,
            step: String::new(),
            layout: vk::PipelineLayout::null(),
            sets: Vec::new(),
            constants: Vec::new(),
            stuck_and_traced: Default::default(),
            carried_and_total: [0, 0],
            exchanged: false,
            submits: 0,
        }));
        assert!(earlier.is_none(), "an interception is already running on this thread");
        Self(PhantomData)
    }

    pub fn calls(&self) -> Calls {
        let gpu = with(|state| state.gpu.clone());
        // SAFETY: `lookup` answers with the driver's functions, or with hooks whose types it has checked.
        unsafe { Calls::from_lookup(&gpu, lookup) }
    }

    /// # Safety
    /// A fault that makes calls invalid may be set only in a process and on a device that can be lost.
    pub unsafe fn set_fault(&self, fault: Fault) {
        with(|state| (state.fault, state.rehearsal, state.carried_and_total) = (fault, false, [0, 0]));
    }

    /// Logs what the fault would do, while the device gets the right calls.
    pub fn rehearse(&self, fault: Fault) {
        with(|state| (state.fault, state.rehearsal, state.carried_and_total) = (fault, true, [0, 0]));
    }

    pub(super) fn start_recording(&self) {
        with(|state| state.events = Some(Vec::new()));
    }

    pub(super) fn stop_recording(&self) -> Vec<Event> {
        with(|state| state.events.take().unwrap_or_default())
    }
}

impl Drop for Interception {
    fn drop(&mut self) {
        STATE.take();
    }
}

impl State {
    fn log(&mut self, call: Call) {
        self.log_change(call.clone(), Some(call));
    }

    fn log_change(&mut self, right: Call, made: Option<Call>) {
        let calls = match made {
            Some(made) if made == right => vec![(right, Change::None)],
            made => [(right, Change::Removed)].into_iter().chain(made.map(|made| (made, Change::Added))).collect(),
        };
        if let Some(events) = &mut self.events {
            events.extend(calls.into_iter().map(|(call, change)| Event { step: self.step.clone(), call, change }));
        }
    }

    fn choose<T>(&self, right: T, faulty: T) -> T {
        if self.rehearsal { right } else { faulty }
    }

    fn name(&self, handle: impl vk::Handle) -> String {
        self.gpu.name_of(handle)
    }

    /// The other of the two sets, or of the two means. Anything else is its own mirror image.
    fn mirror<H: vk::Handle + Copy>(&self, handle: H) -> H {
        let other = match self.name(handle).as_str() {
            "mean A to B" => "mean B to A",
            "mean B to A" => "mean A to B",
            "mean A" => "mean B",
            "mean B" => "mean A",
            _ => return handle,
        };
        self.gpu.named(other).unwrap_or(handle)
    }

    fn present_semaphore(&self, right: vk::Semaphore, submit: usize) -> vk::Semaphore {
        let for_frame = || self.gpu.named(&format!("image {} drawn", submit % FRAMES_IN_FLIGHT));
        matches!(self.fault, Fault::SemaphoreForEachFrame).then(for_frame).flatten().unwrap_or(right)
    }

    /// The set and the counters that the fault makes of a trace's.
    fn alter_trace(
        &mut self,
        set: vk::DescriptorSet,
        constants: TraceConstants,
    ) -> (vk::DescriptorSet, TraceConstants) {
        let first_pass = constants.samples_held == 0;
        let [mut stuck, _] = self.stuck_and_traced;
        let [mut carried, total] = self.carried_and_total;
        if first_pass {
            stuck = if matches!(self.fault, Fault::NoSwap) { self.mirror(set) } else { set };
        }
        if first_pass && constants.tile_origin == [0, 0] && matches!(self.fault, Fault::NoRestart) {
            carried = total;
        }
        let traced =
            if !first_pass && matches!(self.fault, Fault::NoSwap | Fault::WriteOneImage) { stuck } else { set };
        let (first_sample, samples_held) = (constants.first_sample + carried, constants.samples_held + carried);
        self.stuck_and_traced = [stuck, traced];
        self.carried_and_total = [carried, (samples_held + constants.sample_count).min(crate::limits::SAMPLES)];
        (traced, TraceConstants { first_sample, samples_held, ..constants })
    }
}

unsafe extern "system" fn lookup(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    macro_rules! hooks {
        ($($name:literal => $hook:ident as $kind:ident,)*) => {
            // SAFETY: ash passes a C string, and casts each answer back to the type that its name has.
            unsafe {
                match CStr::from_ptr(name).to_bytes() {
                    $($name => Some(std::mem::transmute::<vk::$kind, unsafe extern "system" fn()>($hook)),)*
                    _ => with(|state| state.gpu.instance.raw.get_device_proc_addr(device, name)),
                }
            }
        };
    }
    hooks! {
        b"vkWaitForFences" => wait_for_fences as PFN_vkWaitForFences,
        b"vkAcquireNextImageKHR" => acquire as PFN_vkAcquireNextImageKHR,
        b"vkBeginCommandBuffer" => begin as PFN_vkBeginCommandBuffer,
        b"vkCmdBeginDebugUtilsLabelEXT" => label as PFN_vkCmdBeginDebugUtilsLabelEXT,
        b"vkCmdBindPipeline" => bind_pipeline as PFN_vkCmdBindPipeline,
        b"vkCmdBindDescriptorSets" => bind_sets as PFN_vkCmdBindDescriptorSets,
        b"vkCmdPushConstants" => push_constants as PFN_vkCmdPushConstants,
        b"vkCmdDispatch" => dispatch as PFN_vkCmdDispatch,
        b"vkCmdPipelineBarrier2" => barrier as PFN_vkCmdPipelineBarrier2,
        b"vkCmdBlitImage" => blit as PFN_vkCmdBlitImage,
        b"vkCmdBeginRendering" => begin_rendering as PFN_vkCmdBeginRendering,
        b"vkResetFences" => reset_fences as PFN_vkResetFences,
        b"vkQueueSubmit2" => submit as PFN_vkQueueSubmit2,
        b"vkQueuePresentKHR" => present as PFN_vkQueuePresentKHR,
    }
}

/// # Safety
/// `first` must point to `count` values, unless `count` is zero.
unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: passed on to the caller.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// Defines hooks. Each body has the state as its first argument, and is sound for one reason: its
/// arguments come from a valid Vulkan call in `frame.rs`, and it passes them on to the real function.
macro_rules! hook {
    ($(fn $name:ident($state:ident, $($argument:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        unsafe extern "system" fn $name($($argument: $kind),*) $(-> $result)? {
            // SAFETY: see above.
            with(|$state| unsafe { $body })
        }
    )*};
}

hook! {
    fn wait_for_fences(state, device: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64) -> vk::Result {
        let (call, skip) = (Call::WaitForFence(state.name(*fences)), matches!(state.fault, Fault::SkipFenceWait));
        state.step = "wait".into();
        state.log_change(call.clone(), (!skip).then_some(call));
        if state.choose(false, skip) {
            // Lets the device finish unseen. The layer still objects, but the driver does not crash first.
            std::thread::sleep(std::time::Duration::from_millis(100));
            return vk::Result::SUCCESS;
        }
        (state.gpu.vk.device.fp_v1_0().wait_for_fences)(device, count, fences, all, timeout)
    }

    fn acquire(state, device: vk::Device, swapchain: vk::SwapchainKHR, timeout: u64, semaphore: vk::Semaphore, fence: vk::Fence, index: *mut u32) -> vk::Result {
        let result = (state.gpu.vk.swapchain.fp().acquire_next_image_khr)(device, swapchain, timeout, semaphore, fence, index);
        if matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) {
            state.step = "acquire".into();
            state.log(Call::Acquire { image: *index, semaphore: state.name(semaphore) });
        }
        result
    }

    fn begin(state, cmd: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result {
        state.step = "begin".into();
        state.log(Call::Begin(state.name(cmd)));
        (state.gpu.vk.device.fp_v1_0().begin_command_buffer)(cmd, info)
    }

    fn label(state, cmd: vk::CommandBuffer, label: *const vk::DebugUtilsLabelEXT<'_>) {
        state.step = (*label).label_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
        if state.step == "swap" {
            let stuck = matches!(state.fault, Fault::NoSwap | Fault::WriteOneImage);
            state.log_change(Call::Swap, (!stuck).then_some(Call::Swap));
        }
        state.gpu.vk.debug.cmd_begin_debug_utils_label(cmd, &*label);
    }

    fn bind_pipeline(state, cmd: vk::CommandBuffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        state.log(Call::BindPipeline(state.name(pipeline)));
        state.gpu.vk.device.cmd_bind_pipeline(cmd, point, pipeline);
    }

    fn bind_sets(state, _cmd: vk::CommandBuffer, _point: vk::PipelineBindPoint, layout: vk::PipelineLayout, _first: u32, count: u32, sets: *const vk::DescriptorSet, _offset_count: u32, _offsets: *const u32) {
        (state.layout, state.sets) = (layout, array(sets, count).to_vec());
    }

    fn push_constants(state, _cmd: vk::CommandBuffer, _layout: vk::PipelineLayout, _stages: vk::ShaderStageFlags, _offset: u32, size: u32, bytes: *const c_void) {
        state.constants = array(bytes.cast(), size).to_vec();
    }

    fn dispatch(state, cmd: vk::CommandBuffer, x: u32, y: u32, z: u32) {
        let (mut sets, mut constants, mut counters) = (state.sets.clone(), state.constants.clone(), [None, None]);
        if state.step == "trace" {
            let right: TraceConstants = bytemuck::pod_read_unaligned(&constants);
            let (set, made) = state.alter_trace(sets[0], right);
            (sets[0], constants) = (set, bytemuck::bytes_of(&made).to_vec());
            counters = [right, made].map(|constants| Some([constants.sample_count, constants.samples_held]));
        } else if matches!(state.fault, Fault::NoSwap | Fault::WriteOneImage) {
            sets[0] = state.mirror(state.stuck_and_traced[1]);
        }
        state.exchanged = sets != state.sets;
        let [right, made] = [&state.sets, &sets].map(|sets| Call::BindSets(sets.iter().map(|&set| state.name(set)).collect()));
        state.log_change(right, Some(made));
        let [right, made] = counters.map(|samples| Call::Dispatch { groups: [x, y], samples });
        state.log_change(right, Some(made));

        let device = &state.gpu.vk.device;
        device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, state.layout, 0, state.choose(&state.sets, &sets), &[]);
        device.cmd_push_constants(cmd, state.layout, vk::ShaderStageFlags::COMPUTE, 0, state.choose(&state.constants, &constants));
        device.cmd_dispatch(cmd, x, y, z);
    }

    fn barrier(state, cmd: vk::CommandBuffer, info: *const vk::DependencyInfo<'_>) {
        let right = &*info;
        assert_eq!(right.memory_barrier_count, 0, "the lab knows only image and buffer barriers");
        let mut images = array(right.p_image_memory_barriers, right.image_memory_barrier_count).to_vec();
        let mut buffers = array(right.p_buffer_memory_barriers, right.buffer_memory_barrier_count).to_vec();
        let described = describe(state, &images, &buffers);
        match &state.fault {
            Fault::DropBarrier(step) if *step == state.step => (images, buffers) = (vec![], vec![]),
            Fault::DropEntry(step, entry) if *step == state.step && *entry < images.len() => _ = images.remove(*entry),
            Fault::DropEntry(step, entry) if *step == state.step => _ = buffers.remove(entry - images.len()),
            Fault::AlterBarrier(step, alter) if *step == state.step => {
                images.iter_mut().for_each(alter);
                buffers.iter_mut().for_each(|buffer| alter_buffer(buffer, *alter));
            }
            // These two are about which image is used. The barriers follow, so that they stay right.
            Fault::NoSwap | Fault::WriteOneImage if state.exchanged => images.iter_mut().for_each(|one| one.image = state.mirror(one.image)),
            _ => {}
        }
        let made = vk::DependencyInfo::default().image_memory_barriers(&images).buffer_memory_barriers(&buffers);
        let made = Some(&made).filter(|_| images.len() + buffers.len() > 0);
        state.log_change(described, made.map(|_| describe(state, &images, &buffers)));
        if let Some(info) = state.choose(Some(right), made) {
            state.gpu.vk.device.cmd_pipeline_barrier2(cmd, info);
        }
    }

    fn blit(state, cmd: vk::CommandBuffer, from: vk::Image, from_layout: vk::ImageLayout, to: vk::Image, to_layout: vk::ImageLayout, count: u32, regions: *const vk::ImageBlit, filter: vk::Filter) {
        state.log(Call::Blit { from: state.name(from), to: state.name(to) });
        state.gpu.vk.device.cmd_blit_image(cmd, from, from_layout, to, to_layout, array(regions, count), filter);
    }

    fn begin_rendering(state, cmd: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>) {
        state.log(Call::Render(state.name((*(*info).p_color_attachments).image_view)));
        state.gpu.vk.device.cmd_begin_rendering(cmd, &*info);
    }

    fn reset_fences(state, device: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
        state.step = "submit".into();
        state.log(Call::ResetFence(state.name(*fences)));
        (state.gpu.vk.device.fp_v1_0().reset_fences)(device, count, fences)
    }

    fn submit(state, queue: vk::Queue, count: u32, submits: *const vk::SubmitInfo2<'_>, fence: vk::Fence) -> vk::Result {
        let right = &*submits;
        let mut waits = array(right.p_wait_semaphore_infos, right.wait_semaphore_info_count).to_vec();
        let mut signals = array(right.p_signal_semaphore_infos, right.signal_semaphore_info_count).to_vec();
        let describe = |state: &State, waits: &[vk::SemaphoreSubmitInfo], signals: &[vk::SemaphoreSubmitInfo]| {
            let [waits, signals] = [waits, signals].map(|all| all.iter().map(|one| (state.name(one.semaphore), one.stage_mask)).collect());
            Call::Submit { waits, signals, fence: state.name(fence) }
        };
        let described = describe(state, &waits, &signals);
        state.submits += 1;
        if let Fault::WaitForImageAt(stage) = state.fault {
            waits.iter_mut().for_each(|wait| wait.stage_mask = stage);
        }
        signals.iter_mut().for_each(|signal| signal.semaphore = state.present_semaphore(signal.semaphore, state.submits));
        state.log_change(described, Some(describe(state, &waits, &signals)));
        let made = right.wait_semaphore_infos(&waits).signal_semaphore_infos(&signals);
        (state.gpu.vk.device.fp_v1_3().queue_submit2)(queue, count, state.choose(right, &made), fence)
    }

    fn present(state, queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
        let semaphores = [*(*info).p_wait_semaphores, state.present_semaphore(*(*info).p_wait_semaphores, state.submits)];
        let [right, made] = semaphores.map(|semaphore| Call::Present { image: *(*info).p_image_indices, semaphore: state.name(semaphore) });
        state.step = "present".into();
        state.log_change(right, Some(made));
        (state.gpu.vk.swapchain.fp().queue_present_khr)(queue, state.choose(&*info, &(*info).wait_semaphores(&semaphores[1..])))
    }
}

fn alter_buffer(buffer: &mut vk::BufferMemoryBarrier2, alter: fn(&mut vk::ImageMemoryBarrier2)) {
    let vk::BufferMemoryBarrier2 { src_stage_mask, src_access_mask, dst_stage_mask, dst_access_mask, .. } = *buffer;
    let mut masks = vk::ImageMemoryBarrier2 {
        src_stage_mask,
        src_access_mask,
        dst_stage_mask,
        dst_access_mask,
        ..Default::default()
    };
    alter(&mut masks);
    (buffer.src_stage_mask, buffer.src_access_mask) = (masks.src_stage_mask, masks.src_access_mask);
    (buffer.dst_stage_mask, buffer.dst_access_mask) = (masks.dst_stage_mask, masks.dst_access_mask);
}

fn describe(state: &State, images: &[vk::ImageMemoryBarrier2], buffers: &[vk::BufferMemoryBarrier2]) -> Call {
    let images = images.iter().map(|one| Dependency {
        object: state.name(one.image),
        stages: [one.src_stage_mask, one.dst_stage_mask],
        accesses: [one.src_access_mask, one.dst_access_mask],
        layouts: Some([one.old_layout, one.new_layout]),
    });
    let buffers = buffers.iter().map(|one| Dependency {
        object: state.name(one.buffer),
        stages: [one.src_stage_mask, one.dst_stage_mask],
        accesses: [one.src_access_mask, one.dst_access_mask],
        layouts: None,
    });
    Call::Barrier(images.chain(buffers).collect())
}
