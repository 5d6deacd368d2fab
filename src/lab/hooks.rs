//! The function table that the lab hands to `frame.rs`. Each hook has the signature of the Vulkan
//! function that it stands in for, unpacks its pointers, and tells the [`Interceptor`].
//!
//! They are sound for one reason: their arguments come from the valid calls in `frame.rs`.

use super::events::{Call, Dependency, Event};
use super::fault::Fault;
use super::interceptor::{Delivery, Interceptor};
use super::steps;
use super::stopwatch::{StepTime, Stopwatch};
use crate::gpu::{Calls, Gpu};
use anyhow::Result;
use ash::vk;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::Arc;

thread_local! {
    // Vulkan's functions take no argument of ours.
    static INTERCEPTOR: RefCell<Option<Interceptor>> = const { RefCell::new(None) };
}

fn with<T>(action: impl FnOnce(&mut Interceptor) -> T) -> T {
    INTERCEPTOR.with_borrow_mut(|lab| action(lab.as_mut().expect("the table is used only during an interception")))
}

/// While this lives, [`Self::calls`] work on this thread. An earlier one is set aside meanwhile.
pub struct Interception {
    earlier: Option<Interceptor>,
    /// Keeps it on its thread.
    _not_send: std::marker::PhantomData<*const ()>,
}

impl Interception {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self::start(Interceptor::new(gpu, None))
    }

    /// One whose calls never reach the device, and whose acquires hand out this many images in turn.
    pub fn dry(gpu: &Arc<Gpu>, swapchain_images: u32) -> Self {
        Self::start(Interceptor::new(gpu, Some(swapchain_images)))
    }

    fn start(interceptor: Interceptor) -> Self {
        Self { earlier: INTERCEPTOR.replace(Some(interceptor)), _not_send: Default::default() }
    }

    pub fn calls(&self) -> Calls {
        let gpu = with(|lab| lab.gpu.clone());
        // SAFETY: `look_up` answers with the driver's functions, or with hooks whose types it has checked.
        unsafe { Calls::from_lookup(&gpu, look_up) }
    }

    /// # Safety
    /// A fault that makes calls invalid may be delivered only in a process and on a device that can be lost.
    /// A worst case must have been made for the size of the frame's images.
    pub unsafe fn set_fault(&self, fault: Fault, delivery: Delivery) {
        with(|lab| lab.set_fault(fault, delivery));
    }

    /// Starts timing the steps afresh, or stops.
    pub fn set_timed(&self, is_timed: bool) -> Result<()> {
        with(|lab| is_timed.then(|| Stopwatch::new(&lab.gpu)).transpose().map(|stopwatch| lab.stopwatch = stopwatch))
    }

    pub fn times(&self) -> Option<Vec<StepTime>> {
        with(|lab| lab.stopwatch.as_ref().map(Stopwatch::times))
    }

    pub fn start_recording(&self) {
        with(|lab| lab.events = Some(Vec::new()));
    }

    pub fn stop_recording(&self) -> Vec<Event> {
        with(|lab| lab.events.take().unwrap_or_default())
    }
}

impl Drop for Interception {
    fn drop(&mut self) {
        INTERCEPTOR.set(self.earlier.take());
    }
}

/// Stands in for `vkGetDeviceProcAddr`.
unsafe extern "system" fn look_up(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    type Any = unsafe extern "system" fn();
    // SAFETY: ash passes a C string, and casts each answer back to the type that its name has.
    unsafe {
        Some(match CStr::from_ptr(name).to_bytes() {
            b"vkWaitForFences" => transmute::<vk::PFN_vkWaitForFences, Any>(wait_for_fences),
            b"vkAcquireNextImageKHR" => transmute::<vk::PFN_vkAcquireNextImageKHR, Any>(acquire),
            b"vkBeginCommandBuffer" => transmute::<vk::PFN_vkBeginCommandBuffer, Any>(begin),
            b"vkCmdBeginDebugUtilsLabelEXT" => transmute::<vk::PFN_vkCmdBeginDebugUtilsLabelEXT, Any>(label),
            b"vkCmdBindPipeline" => transmute::<vk::PFN_vkCmdBindPipeline, Any>(bind_pipeline),
            b"vkCmdBindDescriptorSets" => transmute::<vk::PFN_vkCmdBindDescriptorSets, Any>(bind_sets),
            b"vkCmdPushConstants" => transmute::<vk::PFN_vkCmdPushConstants, Any>(push_constants),
            b"vkCmdDispatch" => transmute::<vk::PFN_vkCmdDispatch, Any>(dispatch),
            b"vkCmdPipelineBarrier2" => transmute::<vk::PFN_vkCmdPipelineBarrier2, Any>(barrier),
            b"vkCmdBlitImage" => transmute::<vk::PFN_vkCmdBlitImage, Any>(blit),
            b"vkCmdBeginRendering" => transmute::<vk::PFN_vkCmdBeginRendering, Any>(begin_rendering),
            b"vkCmdEndRendering" => transmute::<vk::PFN_vkCmdEndRendering, Any>(end_rendering),
            b"vkCmdEndDebugUtilsLabelEXT" => transmute::<vk::PFN_vkCmdEndDebugUtilsLabelEXT, Any>(end_label),
            b"vkEndCommandBuffer" => transmute::<vk::PFN_vkEndCommandBuffer, Any>(end),
            b"vkResetFences" => transmute::<vk::PFN_vkResetFences, Any>(reset_fences),
            b"vkQueueSubmit2" => transmute::<vk::PFN_vkQueueSubmit2, Any>(submit),
            b"vkQueuePresentKHR" => transmute::<vk::PFN_vkQueuePresentKHR, Any>(present),
            _ => return with(|lab| lab.gpu.instance.raw.get_device_proc_addr(device, name)),
        })
    }
}

/// # Safety
/// `first` must point to `count` values, unless `count` is zero.
unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: passed on to the caller.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

unsafe extern "system" fn wait_for_fences(
    _: vk::Device,
    _count: u32,
    fence: *const vk::Fence,
    _all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the frame waits for one fence.
    with(|lab| unsafe { lab.wait_for_fence(*fence, timeout) }).err().unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn acquire(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    // SAFETY: the call is passed on as it came, and `index` is there to be written.
    with(|lab| unsafe {
        let answer = lab
            .pass_on_timed(steps::ACQUIRE, |vk| vk.swapchain.acquire_next_image(swapchain, timeout, semaphore, fence));
        result_of(answer.map(|(image, suboptimal)| {
            *index = lab.dry_swapchain_images.map_or(image, |count| lab.submits as u32 % count);
            lab.begin_step("acquire");
            lab.log(Call::Acquire { image: *index, semaphore: lab.name(semaphore) });
            suboptimal
        }))
    })
}

fn result_of(is_suboptimal: ash::prelude::VkResult<bool>) -> vk::Result {
    match is_suboptimal {
        Ok(false) => vk::Result::SUCCESS,
        Ok(true) => vk::Result::SUBOPTIMAL_KHR,
        Err(error) => error,
    }
}

unsafe extern "system" fn begin(cmd: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result {
    // SAFETY: passed on as it came, and after the frame's wait.
    with(|lab| unsafe {
        lab.begin_step("begin");
        lab.log(Call::Begin(lab.name(cmd)));
        let result = lab.pass_on(|vk| (vk.device.fp_v1_0().begin_command_buffer)(cmd, info));
        if let (Some(stopwatch), vk::Result::SUCCESS) = (&mut lab.stopwatch, result) {
            stopwatch.begin_frame(cmd);
        }
        result
    })
}

unsafe extern "system" fn end(cmd: vk::CommandBuffer) -> vk::Result {
    // SAFETY: `cmd` is still recording, and the call is passed on as it came.
    with(|lab| unsafe {
        lab.stopwatch.iter_mut().for_each(|stopwatch| stopwatch.end_frame(cmd));
        lab.pass_on(|vk| (vk.device.fp_v1_0().end_command_buffer)(cmd))
    })
}

unsafe extern "system" fn label(cmd: vk::CommandBuffer, label: *const vk::DebugUtilsLabelEXT<'_>) {
    // SAFETY: the label is valid during the call, which is passed on as it came. None stands inside a rendering.
    with(|lab| unsafe {
        let name = (*label).label_name_as_c_str().unwrap_or_default().to_string_lossy();
        lab.begin_step(&name);
        if let Some((stopwatch, step)) = lab.stopwatch.as_mut().zip(steps::number(&name)) {
            stopwatch.begin_step(cmd, step);
        }
        lab.pass_on(|vk| vk.debug.cmd_begin_debug_utils_label(cmd, &*label));
    });
}

unsafe extern "system" fn end_label(cmd: vk::CommandBuffer) {
    // SAFETY: passed on as it came.
    with(|lab| lab.pass_on(|vk| unsafe { vk.debug.cmd_end_debug_utils_label(cmd) }));
}

unsafe extern "system" fn bind_pipeline(_: vk::CommandBuffer, _: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
    with(|lab| {
        lab.log(Call::BindPipeline(lab.name(pipeline)));
        lab.bound.pipeline = pipeline;
    });
}

unsafe extern "system" fn bind_sets(
    _: vk::CommandBuffer,
    _: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    _first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    _offset_count: u32,
    _offsets: *const u32,
) {
    // SAFETY: there are this many sets.
    let sets = unsafe { array(sets, count) }.to_vec();
    with(|lab| (lab.bound.layout, lab.bound.sets) = (layout, sets));
}

unsafe extern "system" fn push_constants(
    _: vk::CommandBuffer,
    _: vk::PipelineLayout,
    _: vk::ShaderStageFlags,
    _offset: u32,
    size: u32,
    bytes: *const c_void,
) {
    // SAFETY: there are this many bytes.
    with(|lab| lab.bound.constants = unsafe { array(bytes.cast(), size) }.to_vec());
}

unsafe extern "system" fn dispatch(cmd: vk::CommandBuffer, columns: u32, rows: u32, _layers: u32) {
    // SAFETY: the frame has bound all that the dispatch needs.
    with(|lab| unsafe { lab.dispatch(cmd, [columns, rows]) });
}

unsafe extern "system" fn barrier(cmd: vk::CommandBuffer, info: *const vk::DependencyInfo<'_>) {
    // SAFETY: the info and its arrays are valid during the call.
    with(|lab| unsafe {
        let info = &*info;
        assert_eq!(info.buffer_memory_barrier_count, 0, "the lab knows only image and memory barriers");
        let images = array(info.p_image_memory_barriers, info.image_memory_barrier_count).iter();
        let memory = array(info.p_memory_barriers, info.memory_barrier_count).iter().map(Dependency::of_memory);
        let entries = images.map(|entry| Dependency::of_image(entry, lab.name(entry.image))).chain(memory).collect();
        lab.barrier(cmd, entries);
    });
}

unsafe extern "system" fn blit(
    cmd: vk::CommandBuffer,
    from: vk::Image,
    from_layout: vk::ImageLayout,
    to: vk::Image,
    to_layout: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    with(|lab| {
        lab.log(Call::Blit { from: lab.name(from), to: lab.name(to), layouts: [from_layout, to_layout] });
        // SAFETY: passed on as it came.
        lab.pass_on(|vk| unsafe {
            vk.device.cmd_blit_image(cmd, from, from_layout, to, to_layout, array(regions, count), filter)
        });
    });
}

unsafe extern "system" fn begin_rendering(cmd: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>) {
    // SAFETY: the frame renders to one attachment, and the call is passed on as it came.
    with(|lab| unsafe {
        let attachment = *(*info).p_color_attachments;
        lab.log(Call::Render { view: lab.name(attachment.image_view), layout: attachment.image_layout });
        lab.pass_on(|vk| vk.device.cmd_begin_rendering(cmd, &*info));
    });
}

unsafe extern "system" fn end_rendering(cmd: vk::CommandBuffer) {
    // SAFETY: passed on as it came.
    with(|lab| lab.pass_on(|vk| unsafe { vk.device.cmd_end_rendering(cmd) }));
}

unsafe extern "system" fn reset_fences(device: vk::Device, count: u32, fence: *const vk::Fence) -> vk::Result {
    // SAFETY: the frame resets one fence, and the call is passed on as it came.
    with(|lab| unsafe {
        lab.begin_step("submit");
        lab.log(Call::ResetFence(lab.name(*fence)));
        lab.pass_on(|vk| (vk.device.fp_v1_0().reset_fences)(device, count, fence))
    })
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    _count: u32,
    info: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the frame makes one submit, with at most one semaphore each way.
    let result = with(|lab| unsafe {
        let info = *info;
        let wait = array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count).first().copied();
        let signal = array(info.p_signal_semaphore_infos, info.signal_semaphore_info_count).first().copied();
        lab.submit(queue, info, [wait, signal], fence)
    });
    result.err().unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
    // SAFETY: the frame presents one image, after one semaphore.
    result_of(with(|lab| unsafe { lab.present(queue, *info, *(*info).p_image_indices, *(*info).p_wait_semaphores) }))
}
