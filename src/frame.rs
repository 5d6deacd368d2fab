//! One frame: every barrier, the dispatch, the swap and the blit, in the order in which they run.
//!
//! A *sample* is one random path of light for one pixel, and the picture is the mean of all samples so
//! far. It lives in one of two storage images (images that shaders can write), A and B. The *trace*, a
//! compute shader, reads it, adds new samples and writes the result to the other image. Then the two
//! swap roles. The *resolve*, another compute shader, turns the newest mean into displayable colours.
//! The *blit* copies those to the window's swapchain image, and the *panel* of controls is drawn on
//! top. Two frames in a row, with `|` for a barrier:
//!
//! ```text
//!              trace  | resolve | blit  | panel |      trace  | resolve | blit  | panel |
//! mean A       read                                    WRITE    read
//! mean B       WRITE    read                           read
//! display               WRITE     read                          WRITE     read
//! swapchain                       WRITE   WRITE                           WRITE   WRITE
//! ```
//!
//! A GPU starts commands in order, but lets them overlap and finish in any order, even across submits.
//! So wherever two neighbours in a row above include a WRITE, something must stand between them: a
//! barrier in one of the numbered steps below, or one of the two semaphores, `acquired` and `drawn`.
//!
//! | Hazard            | On        | Earlier          | Later             | Closed by                  |
//! |-------------------|-----------|------------------|-------------------|----------------------------|
//! | read after write  | a mean    | trace            | resolve, trace    | step 4                     |
//! | write after read  | a mean    | trace, resolve   | a later trace     | step 4                     |
//! | write after read  | display   | last blit        | resolve           | step 6                     |
//! | read after write  | display   | resolve          | blit              | step 8                     |
//! | write after read  | swapchain | the screen       | blit              | `acquired`, then step 9    |
//! | write after write | swapchain | blit             | panel             | step 11                    |
//! | read after write  | swapchain | panel            | the screen        | step 13, then `drawn`      |
//!
//! Read each barrier as a sentence: "`src_stage` of all earlier commands must finish, and its
//! `src_access` writes be flushed (made *available*), before `dst_stage` of any later command starts,
//! whose `dst_access` then sees them (they are made *visible*)". Stages give order; accesses handle
//! caches. A read leaves nothing to flush, so after a read the stages alone are enough, unless the
//! image also changes its layout (see step 6).
//!
//! `meanlight explain` prints these calls as recorded, and `meanlight lab` breaks them one by one.

use crate::accumulation::Accumulation;
use crate::gpu::{
    COLOR_LAYER, Calls, Commands, FENCE_TIMEOUT_NS, Gpu, Owned, Pipeline, Swapchain, SwapchainImage, Timing,
    WHOLE_IMAGE,
};
use crate::shaders::{ResolveConstants, TraceConstants, groups_covering};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use bytemuck::bytes_of;
use std::ffi::CStr;
use std::sync::Arc;

/// The CPU records one frame while the GPU runs the one before.
pub const FRAMES_IN_FLIGHT: usize = 2;

/// A hidden window may never hand out an image. Give up after this long, and stay responsive.
const ACQUIRE_TIMEOUT_NS: u64 = 100_000_000;

/// What to trace. How much fits in one submit is decided elsewhere.
pub struct Trace<'a> {
    pub pipeline: &'a Pipeline,
    pub scene: vk::DescriptorSet,
    /// Usually one. None while paused; several for many samples, or for the tiles of a slow picture.
    pub dispatches: &'a [Dispatch],
    /// How many paths they trace in all, to go with the time they take.
    pub paths: u64,
}

/// One dispatch of `trace.comp`, over the whole picture or over one tile of it.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub constants: TraceConstants,
    pub groups: [u32; 2],
    /// False for every tile but the last.
    pub completes_image: bool,
}

/// How to turn the mean into colours.
pub struct Resolve<'a> {
    pub pipeline: &'a Pipeline,
    pub constants: ResolveConstants,
    /// False when the display image already holds this very picture, as in a paused window.
    pub needed: bool,
}

/// Records draw commands. It is told which frame in flight this is, and may reuse that frame's buffers.
pub type Panel<'a> = &'a mut dyn FnMut(vk::CommandBuffer, usize) -> Result<()>;

/// What became of a call to [`Frame::draw`].
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// If not, nothing was traced or swapped, and the same work can be offered again.
    pub submitted: bool,
    /// The swapchain no longer fits the window, and should be rebuilt.
    pub swapchain_is_stale: bool,
}

/// The frame loop, with one of each thing that a frame in flight needs for itself.
pub struct Frame {
    commands: [Commands; FRAMES_IN_FLIGHT],
    /// Signalled when the screen has let go of the acquired swapchain image.
    acquired: [Owned<vk::Semaphore>; FRAMES_IN_FLIGHT],
    slot: usize,
    queue: vk::Queue,
    pub timing: Timing,
    pub vk: Calls,
}

impl Frame {
    /// One frame in a window.
    ///
    /// # Safety
    /// All arguments must belong to this frame's device, and live until the GPU is done with them.
    pub unsafe fn draw(
        &mut self,
        accumulation: &mut Accumulation,
        trace: &Trace,
        resolve: &Resolve,
        swapchain: &Swapchain,
        panel: Panel,
    ) -> Result<Outcome> {
        // SAFETY: the caller keeps the objects alive, and the steps below keep their uses in order.
        unsafe {
            self.wait()?; // 1

            // 2. Acquire. The answer is the index of an image that the screen may still be reading; the
            // semaphore is signalled when it has finished. "Suboptimal" did acquire an image, so the frame
            // goes on. The errors did not, and signal nothing: leave before any state has changed.
            let acquired = *self.acquired[self.slot];
            let answer =
                self.vk.swapchain.acquire_next_image(*swapchain.raw, ACQUIRE_TIMEOUT_NS, acquired, vk::Fence::null());
            let (index, suboptimal) = match answer {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => {
                    return Ok(Outcome { submitted: false, swapchain_is_stale: true });
                }
                Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => {
                    return Ok(Outcome { submitted: false, swapchain_is_stale: false });
                }
                other => other?,
            };
            let target = &swapchain.images[index as usize];
            // Should a call below fail, this still waits for the semaphore, as Vulkan demands.
            let signal_on_its_way = self.acquired[self.slot].pending_signal();

            let cmd = self.begin()?;
            self.trace(cmd, accumulation, trace); // 3 to 5
            if resolve.needed {
                self.resolve(cmd, accumulation, resolve); // 6 to 8
            }
            self.blit(cmd, accumulation, resolve, target.raw, swapchain.extent); // 9, 10
            self.panel(cmd, target, swapchain.extent, panel)?; // 11 to 13

            // 14. Submit. The wait for the screen begins at the BLIT stage, so the trace can run meanwhile.
            // `drawn` belongs to the image, not to the frame in flight. The frame's fence does not cover
            // the present, so the only proof that a present has finished with its semaphore is acquiring
            // that image again, and waiting for that acquire as this submit does.
            let wait = vk::SemaphoreSubmitInfo::default().semaphore(acquired).stage_mask(Stage::BLIT);
            let signal =
                vk::SemaphoreSubmitInfo::default().semaphore(*target.drawn).stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT);
            self.submit(cmd, &[wait], &[signal])?;
            signal_on_its_way.was_waited_for();

            // 15. Present. Whatever it answers, the samples are in the mean by now.
            let (drawn, swapchains, indices) = ([*target.drawn], [*swapchain.raw], [index]);
            let present =
                vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchains).image_indices(&indices);
            let stale = match self.vk.swapchain.queue_present(self.queue, &present) {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => true,
                other => other?,
            };
            Ok(Outcome { submitted: true, swapchain_is_stale: stale || suboptimal })
        }
    }

    /// The same steps with no window: the trace alone, or with `output` also the resolve and a blit to
    /// an ordinary image, which is left in the layout `TRANSFER_DST_OPTIMAL`.
    ///
    /// # Safety
    /// As for [`Self::draw`]. No pending work may be using the output image.
    pub unsafe fn draw_offscreen(
        &mut self,
        accumulation: &mut Accumulation,
        trace: &Trace,
        output: Option<(&Resolve, vk::Image, vk::Extent2D)>,
    ) -> Result<()> {
        // SAFETY: as in `draw`.
        unsafe {
            self.wait()?;
            let cmd = self.begin()?;
            self.trace(cmd, accumulation, trace);
            if let Some((resolve, target, extent)) = output {
                self.resolve(cmd, accumulation, resolve);
                self.blit(cmd, accumulation, resolve, target, extent);
            }
            self.submit(cmd, &[], &[])
        }
    }

    /// 1\. Wait for the frame before last, whose command buffer and semaphore are about to be reused.
    /// The last frame keeps running meanwhile. The CPU waits only here and, for the screen, in step 2.
    unsafe fn wait(&mut self) -> Result<()> {
        // SAFETY: the fence is ours.
        unsafe { self.vk.device.wait_for_fences(&[*self.commands[self.slot].fence], true, FENCE_TIMEOUT_NS) }?;
        self.timing.collect(self.slot)
    }

    unsafe fn trace(&mut self, cmd: vk::CommandBuffer, accumulation: &mut Accumulation, trace: &Trace) {
        let (vk, device, layout) = (&self.vk, &self.vk.device, *trace.pipeline.layout);
        // SAFETY: `cmd` is recording, and the sets and constants are those that the layout was made for.
        unsafe {
            self.timing.start(cmd, self.slot, trace.paths);
            for dispatch in trace.dispatches {
                // 3. Trace: read the newest mean, add samples, write the other image. Push constants are
                // copied into the command buffer, so each dispatch keeps its own sample counters.
                step(vk, cmd, c"trace");
                let sets = [accumulation.set(), trace.scene];
                device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *trace.pipeline.raw);
                device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
                device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(&dispatch.constants));
                device.cmd_dispatch(cmd, dispatch.groups[0], dispatch.groups[1], 1);

                // 4. One barrier serves this frame's resolve and the next frame's trace alike, because
                // "later commands" means all that follow on the queue, in this submit or any other.
                step(vk, cmd, c"barrier after trace");
                let means = [
                    // The trace wrote this image. The resolve and the next trace read it, and without the
                    // barrier could see old or half-written pixels. WRITE is for whoever writes it next:
                    // the next tile, or the trace after next. The same layout twice means no change.
                    vk::ImageMemoryBarrier2 {
                        image: *accumulation.other_image().raw,
                        src_stage_mask: Stage::COMPUTE_SHADER,
                        src_access_mask: Access::SHADER_STORAGE_WRITE,
                        dst_stage_mask: Stage::COMPUTE_SHADER,
                        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
                        old_layout: Layout::GENERAL,
                        new_layout: Layout::GENERAL,
                        subresource_range: WHOLE_IMAGE,
                        ..Default::default()
                    },
                    // The trace read this image, as did the last resolve. The next trace overwrites it,
                    // and must not start while they still read. That takes order, but no access masks.
                    // (Strictly this entry is redundant: stages order commands, not images, so the one above
                    // gives the same order. Older validation layers do not see that.)
                    vk::ImageMemoryBarrier2 {
                        image: *accumulation.newest_image().raw,
                        src_stage_mask: Stage::COMPUTE_SHADER,
                        src_access_mask: Access::NONE,
                        dst_stage_mask: Stage::COMPUTE_SHADER,
                        dst_access_mask: Access::NONE,
                        old_layout: Layout::GENERAL,
                        new_layout: Layout::GENERAL,
                        subresource_range: WHOLE_IMAGE,
                        ..Default::default()
                    },
                ];
                // The trace also counts samples that came out as NaN. The next trace adds to the count, and
                // the CPU (the "host") reads it: a fence says that work is done, but makes nothing visible.
                let count = [vk::BufferMemoryBarrier2 {
                    buffer: *accumulation.rejected.raw,
                    src_stage_mask: Stage::COMPUTE_SHADER,
                    src_access_mask: Access::SHADER_STORAGE_WRITE,
                    dst_stage_mask: Stage::COMPUTE_SHADER | Stage::HOST,
                    dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE | Access::HOST_READ,
                    size: vk::WHOLE_SIZE,
                    ..Default::default()
                }];
                let barrier =
                    vk::DependencyInfo::default().image_memory_barriers(&means).buffer_memory_barriers(&count);
                device.cmd_pipeline_barrier2(cmd, &barrier);

                // 5. Swap. No pixel moves and the GPU does nothing: from here on the other set is bound.
                if dispatch.completes_image {
                    step(vk, cmd, c"swap");
                    accumulation.newest = 1 - accumulation.newest;
                }
            }
            self.timing.stop(cmd, self.slot);
        }
    }

    unsafe fn resolve(&self, cmd: vk::CommandBuffer, accumulation: &Accumulation, resolve: &Resolve) {
        let (vk, device, layout) = (&self.vk, &self.vk.device, *resolve.pipeline.layout);
        // SAFETY: as in `trace`.
        unsafe {
            // 6. Both frames in flight share one display image, and the last frame's blit may still be
            // reading it. Without this, the window could show parts of two frames.
            //
            // The image also changes its *layout*: how the driver arranges or compresses it for one kind
            // of use. Shaders write to GENERAL. Coming from UNDEFINED lets the old pixels be thrown away.
            // A change of layout is itself a write, so the resolve's access is named to come after it.
            step(vk, cmd, c"barrier before resolve");
            let display = [vk::ImageMemoryBarrier2 {
                image: *accumulation.display.raw,
                src_stage_mask: Stage::BLIT,
                src_access_mask: Access::NONE,
                dst_stage_mask: Stage::COMPUTE_SHADER,
                dst_access_mask: Access::SHADER_STORAGE_WRITE,
                old_layout: Layout::UNDEFINED,
                new_layout: Layout::GENERAL,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&display));

            // 7. Resolve: exposure, tone map and sRGB. After the swap, the set's input is the image that
            // was just written. The mean itself stays linear, or the next trace would average wrongly.
            step(vk, cmd, c"resolve");
            let [columns, rows] = groups_covering(resolve.constants.size);
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *resolve.pipeline.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &[accumulation.set()], &[]);
            device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(&resolve.constants));
            device.cmd_dispatch(cmd, columns, rows, 1);

            // 8. Hand the result on.
            step(vk, cmd, c"barrier after resolve");
            let resolved = [
                // The resolve wrote the display image and the blit reads it. Without this, the blit could
                // copy pixels that are not there yet.
                vk::ImageMemoryBarrier2 {
                    image: *accumulation.display.raw,
                    src_stage_mask: Stage::COMPUTE_SHADER,
                    src_access_mask: Access::SHADER_STORAGE_WRITE,
                    dst_stage_mask: Stage::BLIT,
                    dst_access_mask: Access::TRANSFER_READ,
                    old_layout: Layout::GENERAL,
                    new_layout: Layout::TRANSFER_SRC_OPTIMAL,
                    subresource_range: WHOLE_IMAGE,
                    ..Default::default()
                },
                // The resolve read the mean, which the trace after next overwrites. This entry too is
                // redundant by the specification, since step 4 of the next frame gives that order. But
                // validation layer 1.3.239 forgets it across a present.
                vk::ImageMemoryBarrier2 {
                    image: *accumulation.newest_image().raw,
                    src_stage_mask: Stage::COMPUTE_SHADER,
                    src_access_mask: Access::NONE,
                    dst_stage_mask: Stage::COMPUTE_SHADER,
                    dst_access_mask: Access::NONE,
                    old_layout: Layout::GENERAL,
                    new_layout: Layout::GENERAL,
                    subresource_range: WHOLE_IMAGE,
                    ..Default::default()
                },
            ];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&resolved));
        }
    }

    unsafe fn blit(
        &self,
        cmd: vk::CommandBuffer,
        accumulation: &Accumulation,
        resolve: &Resolve,
        target: vk::Image,
        extent: vk::Extent2D,
    ) {
        let (vk, device, display) = (&self.vk, &self.vk.device, *accumulation.display.raw);
        // SAFETY: `cmd` is recording, and both regions lie inside their images.
        unsafe {
            // 9. The target needs the layout for being blitted to. That change is a write, so it too must
            // wait for the screen. It does so by naming as its source BLIT, the stage at which the submit
            // waits for `acquired`: two dependencies that share a stage form a chain.
            step(vk, cmd, c"barrier before blit");
            let destination = [vk::ImageMemoryBarrier2 {
                image: target,
                src_stage_mask: Stage::BLIT,
                src_access_mask: Access::NONE,
                dst_stage_mask: Stage::BLIT,
                dst_access_mask: Access::TRANSFER_WRITE,
                old_layout: Layout::UNDEFINED,
                new_layout: Layout::TRANSFER_DST_OPTIMAL,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&destination));

            // 10. Blit. Unlike a copy it converts (floats to bytes, RGBA to BGRA) and can stretch. To an
            // SRGB format it also encodes, and the resolve has then left the values linear.
            step(vk, cmd, c"blit");
            let corners = |[x, y]: [u32; 2]| [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }];
            let region = [vk::ImageBlit {
                src_subresource: COLOR_LAYER,
                src_offsets: corners(resolve.constants.size),
                dst_subresource: COLOR_LAYER,
                dst_offsets: corners([extent.width, extent.height]),
            }];
            let (from, to) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
            device.cmd_blit_image(cmd, display, from, target, to, &region, vk::Filter::NEAREST);
        }
    }

    unsafe fn panel(
        &self,
        cmd: vk::CommandBuffer,
        target: &SwapchainImage,
        extent: vk::Extent2D,
        panel: Panel,
    ) -> Result<()> {
        let (vk, device) = (&self.vk, &self.vk.device);
        // SAFETY: `cmd` is recording, and the render area is the image's own.
        unsafe {
            // 11. The blit wrote the target. The panel blends over it, which both reads and writes.
            // Without this the blit could land on top of the panel.
            step(vk, cmd, c"barrier before panel");
            let attachment = [vk::ImageMemoryBarrier2 {
                image: target.raw,
                src_stage_mask: Stage::BLIT,
                src_access_mask: Access::TRANSFER_WRITE,
                dst_stage_mask: Stage::COLOR_ATTACHMENT_OUTPUT,
                dst_access_mask: Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE,
                old_layout: Layout::TRANSFER_DST_OPTIMAL,
                new_layout: Layout::COLOR_ATTACHMENT_OPTIMAL,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&attachment));

            // 12. Panel. This is dynamic rendering: no render pass object, and so no implicit barriers or
            // changes of layout. LOAD keeps the picture. A hidden panel simply draws nothing.
            step(vk, cmd, c"panel");
            let colour = [vk::RenderingAttachmentInfo::default()
                .image_view(*target.view)
                .image_layout(Layout::COLOR_ATTACHMENT_OPTIMAL)
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)];
            let rendering =
                vk::RenderingInfo::default().render_area(extent.into()).layer_count(1).color_attachments(&colour);
            device.cmd_begin_rendering(cmd, &rendering);
            panel(cmd, self.slot)?;
            device.cmd_end_rendering(cmd);

            // 13. The screen can read only the PRESENT_SRC layout. The destination stage is the one at
            // which the submit signals `drawn`, which chains this change of layout to the present. No
            // destination access is needed: presenting makes the writes visible by itself.
            step(vk, cmd, c"barrier before present");
            let presentable = [vk::ImageMemoryBarrier2 {
                image: target.raw,
                src_stage_mask: Stage::COLOR_ATTACHMENT_OUTPUT,
                src_access_mask: Access::COLOR_ATTACHMENT_WRITE,
                dst_stage_mask: Stage::COLOR_ATTACHMENT_OUTPUT,
                dst_access_mask: Access::NONE,
                old_layout: Layout::COLOR_ATTACHMENT_OPTIMAL,
                new_layout: Layout::PRESENT_SRC_KHR,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&presentable));
        }
        Ok(())
    }

    unsafe fn begin(&self) -> Result<vk::CommandBuffer> {
        let cmd = self.commands[self.slot].buffer;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: step 1 has shown that the GPU is done with this buffer. Beginning it also resets it.
        unsafe {
            self.vk.device.begin_command_buffer(cmd, &once)?;
            self.vk.debug.cmd_begin_debug_utils_label(cmd, &vk::DebugUtilsLabelEXT::default().label_name(c"begin"));
        }
        Ok(cmd)
    }

    unsafe fn submit(
        &mut self,
        cmd: vk::CommandBuffer,
        waits: &[vk::SemaphoreSubmitInfo],
        signals: &[vk::SemaphoreSubmitInfo],
    ) -> Result<()> {
        let fence = *self.commands[self.slot].fence;
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        let submit = vk::SubmitInfo2::default()
            .wait_semaphore_infos(waits)
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(signals);
        // SAFETY: `cmd` is recording, and step 1 has shown that the fence is not in use.
        unsafe {
            self.vk.debug.cmd_end_debug_utils_label(cmd);
            self.vk.device.end_command_buffer(cmd)?;
            // Reset only now. Had step 1 done it, a frame that left at step 2 would wait forever next time.
            self.vk.device.reset_fences(&[fence])?;
            self.vk.device.queue_submit2(self.queue, &[submit], fence)?;
        }
        self.slot = (self.slot + 1) % FRAMES_IN_FLIGHT;
        Ok(())
    }

    pub fn new(gpu: &Arc<Gpu>, name: &str) -> Result<Self> {
        let commands = |slot| Commands::new(gpu, &format!("{name} {slot}"));
        let acquired = |slot| Owned::semaphore(gpu, &format!("{name} {slot} acquired"));
        Ok(Self {
            commands: [commands(0)?, commands(1)?],
            acquired: [acquired(0)?, acquired(1)?],
            slot: 0,
            queue: gpu.queue,
            timing: Timing::new(gpu, name, FRAMES_IN_FLIGHT)?,
            vk: gpu.vk.clone(),
        })
    }
}

/// Labels the commands that follow, for RenderDoc, validation messages and the lab.
unsafe fn step(vk: &Calls, cmd: vk::CommandBuffer, name: &CStr) {
    // SAFETY: `cmd` is recording, and has had a label open since `begin`.
    unsafe {
        vk.debug.cmd_end_debug_utils_label(cmd);
        vk.debug.cmd_begin_debug_utils_label(cmd, &vk::DebugUtilsLabelEXT::default().label_name(name));
    }
}
