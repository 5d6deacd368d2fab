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
use crate::frame_parts::{FRAMES_IN_FLIGHT, Frame, Outcome, Panel, Resolve, Trace};
use crate::gpu::{COLOR_LAYER, FENCE_TIMEOUT_NS, Swapchain, SwapchainImage, WHOLE_IMAGE};
use crate::shaders::groups_covering;
use anyhow::Result;
use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use bytemuck::bytes_of;

/// A hidden window may never hand out an image. Give up after this long, and stay responsive.
const ACQUIRE_TIMEOUT_NS: u64 = 100_000_000;

impl Frame {
    /// One frame in a window. Its steps follow below, in this order.
    ///
    /// # Safety
    /// All arguments must belong to this frame's device, and live until the GPU is done with them. After
    /// an error the images may have swapped for nothing, and the frame must not be used again.
    pub unsafe fn draw(
        &mut self,
        means: &mut Accumulation,
        trace: &Trace,
        resolve: &Resolve,
        swapchain: &Swapchain,
        panel: Panel,
    ) -> Result<Outcome> {
        // SAFETY: the caller keeps the objects alive, and the steps keep their uses in order.
        unsafe {
            self.wait()?; // 1
            let (index, suboptimal) = match self.acquire(swapchain) {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(Outcome::OUT_OF_DATE),
                Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => return Ok(Outcome::NO_IMAGE),
                answer => answer?, // 2
            };
            let target = &swapchain.images[index as usize];
            // Should a call below fail, this still waits for the semaphore, as Vulkan demands.
            let signal_on_its_way = self.acquired[self.in_flight].pending_signal();

            let cmd = self.begin()?;
            self.trace(cmd, means, trace); // 3 to 5
            if resolve.needed {
                self.resolve(cmd, means, resolve); // 6 to 8
            }
            self.blit(cmd, resolve, target.raw, swapchain.extent); // 9, 10
            self.panel(cmd, target, swapchain.extent, panel)?; // 11 to 13
            self.submit(cmd, Some(target))?; // 14
            signal_on_its_way.was_waited_for();
            let no_longer_fits = self.present(swapchain, index)?; // 15
            Ok(Outcome { submitted: true, swapchain_is_stale: suboptimal || no_longer_fits })
        }
    }

    /// The same steps with no window: the trace alone, or with `output` also the resolve and a blit to
    /// an ordinary image, which is left in the layout `TRANSFER_DST_OPTIMAL`.
    ///
    /// # Safety
    /// As for [`Self::draw`]. No pending work may be using the output image.
    pub unsafe fn draw_offscreen(
        &mut self,
        means: &mut Accumulation,
        trace: &Trace,
        output: Option<(&Resolve, vk::Image, vk::Extent2D)>,
    ) -> Result<Outcome> {
        // SAFETY: as in `draw`.
        unsafe {
            self.wait()?;
            let cmd = self.begin()?;
            self.trace(cmd, means, trace);
            if let Some((resolve, target, extent)) = output {
                self.resolve(cmd, means, resolve);
                self.blit(cmd, resolve, target, extent);
            }
            self.submit(cmd, None)?;
        }
        Ok(Outcome { submitted: true, swapchain_is_stale: false })
    }

    unsafe fn wait(&mut self) -> Result<()> {
        // 1. Wait for the frame before last, whose command buffer and semaphore are about to be reused.
        // The last frame may run on meanwhile.
        let fence = *self.commands[self.in_flight].fence;
        // SAFETY: the fence is ours.
        unsafe { self.vk.device.wait_for_fences(&[fence], true, FENCE_TIMEOUT_NS) }?;
        self.timer.collect(self.in_flight)
    }

    unsafe fn acquire(&self, swapchain: &Swapchain) -> VkResult<(u32, bool)> {
        // 2. Acquire. The answer is the index of an image that the screen may still be reading; the
        // semaphore is signalled when it has finished. "Suboptimal" did acquire an image, so the frame
        // goes on. The errors did not, and signal nothing: the frame leaves before anything has changed.
        let acquired = *self.acquired[self.in_flight];
        // SAFETY: step 1 has shown that the last wait for this semaphore is over.
        unsafe { self.vk.swapchain.acquire_next_image(*swapchain.raw, ACQUIRE_TIMEOUT_NS, acquired, vk::Fence::null()) }
    }

    unsafe fn begin(&self) -> Result<vk::CommandBuffer> {
        let (cmd, pool) = (self.commands[self.in_flight].buffer, *self.commands[self.in_flight].pool);
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: step 1 has shown that the GPU is done with this buffer, the only one of its pool.
        unsafe {
            self.vk.device.reset_command_pool(pool, vk::CommandPoolResetFlags::empty())?;
            self.vk.device.begin_command_buffer(cmd, &once)?;
            self.vk.debug.cmd_begin_debug_utils_label(cmd, &vk::DebugUtilsLabelEXT::default().label_name(c"begin"));
        }
        Ok(cmd)
    }

    unsafe fn trace(&mut self, cmd: vk::CommandBuffer, means: &mut Accumulation, trace: &Trace) {
        let (vk, device, layout) = (&self.vk, &self.vk.device, *trace.pipeline.layout);
        // SAFETY: `cmd` is recording, and the sets and constants are those that the layout was made for.
        unsafe {
            self.timer.start(cmd, self.in_flight, trace.paths);
            for dispatch in trace.dispatches {
                // 3. Trace: read the newest mean, add samples, write the other image. Push constants are
                // copied into the command buffer, so each dispatch keeps its own sample counters.
                vk.label(cmd, c"trace");
                let sets = [means.set(), trace.scene];
                device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *trace.pipeline.raw);
                device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
                device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(&dispatch.constants));
                device.cmd_dispatch(cmd, dispatch.groups[0], dispatch.groups[1], 1);

                // 4. The trace wrote one image. The resolve and the next trace read it, and without this
                // could see old or half-written pixels. WRITE is for whoever writes it next.
                // The other image was read, by this trace and the last resolve, and the next trace must not
                // overwrite it meanwhile. That takes only order, which the two stages give.
                //
                // No layout changes, so no image is named: a memory barrier covers them all. And one serves
                // both frames, as "later commands" are all that follow on the queue, in any submit.
                vk.label(cmd, c"barrier after trace");
                let traced = [vk::MemoryBarrier2 {
                    src_stage_mask: Stage::COMPUTE_SHADER,
                    src_access_mask: Access::SHADER_STORAGE_WRITE,
                    dst_stage_mask: Stage::COMPUTE_SHADER,
                    dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
                    ..Default::default()
                }];
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&traced));

                // 5. Swap. No pixel moves and the GPU does nothing: from here on the other set is bound.
                if dispatch.completes_image {
                    vk.label(cmd, c"swap");
                    means.newest = 1 - means.newest;
                }
            }
            self.timer.stop(cmd, self.in_flight);
        }
    }

    unsafe fn resolve(&self, cmd: vk::CommandBuffer, means: &Accumulation, resolve: &Resolve) {
        let (vk, device, layout) = (&self.vk, &self.vk.device, *resolve.pipeline.layout);
        // SAFETY: as in `trace`.
        unsafe {
            // 6. Both frames in flight share one display image, and the last frame's blit may still be
            // reading it. Without this, the window could show parts of two frames. BLIT is also the stage
            // that waits for `acquired` (see step 9), so as a side effect the resolve waits for the screen.
            //
            // The image also changes its *layout*: how the driver arranges or compresses it for one kind
            // of use. Shaders write to GENERAL. Coming from UNDEFINED lets the old pixels be thrown away.
            // A change of layout is itself a write, so the resolve's access is named to come after it.
            vk.label(cmd, c"barrier before resolve");
            let writable = [vk::ImageMemoryBarrier2 {
                image: *resolve.display.image.raw,
                src_stage_mask: Stage::BLIT,
                src_access_mask: Access::NONE,
                dst_stage_mask: Stage::COMPUTE_SHADER,
                dst_access_mask: Access::SHADER_STORAGE_WRITE,
                old_layout: Layout::UNDEFINED,
                new_layout: Layout::GENERAL,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&writable));

            // 7. Resolve: exposure, tone map and sRGB. After the swap, the set's input is the image that
            // was just written. The mean itself stays linear, or the next trace would average wrongly.
            vk.label(cmd, c"resolve");
            let sets = [resolve.instead_of_mean.unwrap_or(means.set()), resolve.display.set.raw];
            let [columns, rows] = groups_covering(resolve.constants.size);
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *resolve.pipeline.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes_of(&resolve.constants));
            device.cmd_dispatch(cmd, columns, rows, 1);

            // 8. The resolve wrote the display image and the blit reads it. Without this, the blit could
            // copy pixels that are not there yet.
            vk.label(cmd, c"barrier after resolve");
            let resolved = [vk::ImageMemoryBarrier2 {
                image: *resolve.display.image.raw,
                src_stage_mask: Stage::COMPUTE_SHADER,
                src_access_mask: Access::SHADER_STORAGE_WRITE,
                dst_stage_mask: Stage::BLIT,
                dst_access_mask: Access::TRANSFER_READ,
                old_layout: Layout::GENERAL,
                new_layout: Layout::TRANSFER_SRC_OPTIMAL,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            }];
            // The resolve also read a mean, which the trace after next overwrites. By the specification the
            // next frame's step 4 orders those two. This entry is here for validation layer 1.3.239, which
            // forgets that across a present.
            let mean_was_read = [vk::MemoryBarrier2 {
                src_stage_mask: Stage::COMPUTE_SHADER,
                src_access_mask: Access::NONE,
                dst_stage_mask: Stage::COMPUTE_SHADER,
                dst_access_mask: Access::NONE,
                ..Default::default()
            }];
            let both = vk::DependencyInfo::default().image_memory_barriers(&resolved).memory_barriers(&mean_was_read);
            device.cmd_pipeline_barrier2(cmd, &both);
        }
    }

    unsafe fn blit(&self, cmd: vk::CommandBuffer, resolve: &Resolve, target: vk::Image, extent: vk::Extent2D) {
        let (vk, device, display) = (&self.vk, &self.vk.device, *resolve.display.image.raw);
        // SAFETY: `cmd` is recording, and both regions lie inside their images.
        unsafe {
            // 9. The target needs the layout for being blitted to. That change is a write, so it too must
            // wait for the screen. It does so by naming as its source BLIT, the stage at which the submit
            // waits for `acquired`: two dependencies that share a stage form a chain.
            vk.label(cmd, c"barrier before blit");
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
            vk.label(cmd, c"blit");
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

    unsafe fn panel(&self, cmd: vk::CommandBuffer, to: &SwapchainImage, area: vk::Extent2D, draw: Panel) -> Result<()> {
        let (vk, device) = (&self.vk, &self.vk.device);
        // SAFETY: `cmd` is recording, and the render area is the image's own.
        unsafe {
            // 11. The blit wrote the target. The panel blends over it, which both reads and writes.
            // Without this the blit could land on top of the panel.
            vk.label(cmd, c"barrier before panel");
            let attachment = [vk::ImageMemoryBarrier2 {
                image: to.raw,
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
            vk.label(cmd, c"panel");
            let colour = [vk::RenderingAttachmentInfo::default()
                .image_view(*to.view)
                .image_layout(Layout::COLOR_ATTACHMENT_OPTIMAL)
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)];
            let info = vk::RenderingInfo::default().render_area(area.into()).layer_count(1).color_attachments(&colour);
            device.cmd_begin_rendering(cmd, &info);
            draw(cmd, self.in_flight)?;
            device.cmd_end_rendering(cmd);

            // 13. The screen can read only the PRESENT_SRC layout. The destination stage is the one at
            // which the submit signals `drawn`, which chains this change of layout to the present. No
            // destination access is needed: presenting makes the writes visible by itself.
            vk.label(cmd, c"barrier before present");
            let presentable = [vk::ImageMemoryBarrier2 {
                image: to.raw,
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

    unsafe fn submit(&mut self, cmd: vk::CommandBuffer, target: Option<&SwapchainImage>) -> Result<()> {
        // 14. Submit. The wait for the screen holds back the BLIT stage only. So the trace is allowed to run
        // meanwhile, though nothing promises that: a driver may hold the whole submit back.
        // `drawn` belongs to the image, not to the frame in flight. The frame's fence does not cover the
        // present. What every driver offers as proof that a present has finished with its semaphore is
        // acquiring that image again, and waiting for that acquire as this submit does.
        let (acquired, fence) = (*self.acquired[self.in_flight], *self.commands[self.in_flight].fence);
        let wait = target.map(|_| vk::SemaphoreSubmitInfo::default().semaphore(acquired).stage_mask(Stage::BLIT));
        let signal = target.map(|target| {
            vk::SemaphoreSubmitInfo::default().semaphore(*target.drawn).stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT)
        });
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        let submit = vk::SubmitInfo2::default()
            .wait_semaphore_infos(wait.as_slice())
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(signal.as_slice());
        // SAFETY: `cmd` is recording, and step 1 has shown that the fence is not in use.
        unsafe {
            self.vk.debug.cmd_end_debug_utils_label(cmd);
            self.vk.device.end_command_buffer(cmd)?;
            // Reset only now. Had step 1 done it, a frame that left at step 2 would wait forever next time.
            self.vk.device.reset_fences(&[fence])?;
            self.vk.device.queue_submit2(*self.gpu.lock_queue(), &[submit], fence)?;
        }
        self.in_flight = (self.in_flight + 1) % FRAMES_IN_FLIGHT;
        Ok(())
    }

    /// Returns whether the swapchain no longer fits the window.
    unsafe fn present(&self, swapchain: &Swapchain, index: u32) -> Result<bool> {
        // 15. Present, once `drawn` is signalled. Whatever it answers, the samples have been submitted.
        // The CPU may be kept waiting here as well as in steps 1 and 2: on lavapipe, it mostly is.
        let (drawn, swapchains, indices) = ([*swapchain.images[index as usize].drawn], [*swapchain.raw], [index]);
        let mut info =
            vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchains).image_indices(&indices);
        // An extension gives a present a fence of its own. A rebuild waits for that before it destroys `drawn`.
        let fence = swapchain.present_fences.next()?;
        let mut fenced = vk::SwapchainPresentFenceInfoEXT::default().fences(fence.as_slice());
        if fence.is_some() {
            info = info.push_next(&mut fenced);
        }
        // SAFETY: the image was acquired in step 2, and step 14 is going to signal its semaphore.
        match unsafe { self.vk.swapchain.queue_present(*self.gpu.lock_queue(), &info) } {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok(true),
            suboptimal => Ok(suboptimal?),
        }
    }
}
