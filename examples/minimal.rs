//! A progressive path tracer in one file, top to bottom: set-up, the images, the frame, and the window.
//!
//! Each frame a compute shader (`minimal.comp`) reads the mean of all samples so far from one image, adds
//! a sample, and writes the new mean to a second image and its colours to a third. The first two swap
//! roles, and the third is blitted to the window. Two frames in a row, with `|` for a barrier:
//!
//! ```text
//!             | trace  | blit  |      | trace  | blit  |
//! mean A        read                    WRITE
//! mean B        WRITE                   read
//! display       WRITE    read           WRITE    read
//! swapchain              WRITE                   WRITE
//! ```
//!
//! It uses nothing of meanlight's library: `docs/minimal.md` shows how to copy it into a crate of your own.
//! To stay short, it makes one promise for all its `unsafe` calls: the GPU is idle before anything is
//! destroyed. And it ends at the first error, leaving the clean-up to the system.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use ash::khr;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::NamedKey;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::{Window, WindowId};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// `build.rs` compiles it.
const SHADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/minimal.spv"));
/// The shader's workgroup is this many pixels wide and high.
const GROUP_SIDE: u32 = 8;
/// The CPU records one frame while the GPU runs the one before.
const FRAMES_IN_FLIGHT: usize = 2;

const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

// ---- Set-up: what lasts as long as the window does ----

struct Gpu {
    _loader: ash::Entry,
    instance: ash::Instance,
    surface_calls: khr::surface::Instance,
    surface: vk::SurfaceKHR,
    physical: vk::PhysicalDevice,
    device: ash::Device,
    swapchain_calls: khr::swapchain::Device,
    queue: vk::Queue,
    allocator: Allocator,
    set_layout: vk::DescriptorSetLayout,
    pipeline_layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    command_pool: vk::CommandPool,
    in_flight: Vec<FrameInFlight>,
}

/// What a frame needs for itself while the GPU is still busy with the one before.
#[derive(Clone, Copy)]
struct FrameInFlight {
    cmd: vk::CommandBuffer,
    /// Signalled when the GPU has finished this frame.
    done: vk::Fence,
    /// Signalled when the screen has let go of the swapchain image that this frame acquired.
    acquired: vk::Semaphore,
}

unsafe fn create_gpu(window: &Window) -> Result<Gpu> {
    let loader = ash::Entry::load()?;
    let (display, handle) = (window.display_handle()?.as_raw(), window.window_handle()?.as_raw());
    let mut extensions = ash_window::enumerate_required_extensions(display)?.to_vec();
    let mut device_extensions = vec![khr::swapchain::NAME.as_ptr()];
    let mut flags = vk::InstanceCreateFlags::empty();
    // On a Mac, Vulkan runs on top of Metal, and is hidden from programs that do not ask for that.
    if cfg!(target_os = "macos") {
        extensions.push(khr::portability_enumeration::NAME.as_ptr());
        device_extensions.push(khr::portability_subset::NAME.as_ptr());
        flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
    }
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().flags(flags).application_info(&application);
    let instance = loader.create_instance(&info.enabled_extension_names(&extensions), None)?;
    let surface = ash_window::create_surface(&loader, &instance, display, handle, None)?;
    let surface_calls = khr::surface::Instance::new(&loader, &instance);

    // One queue does everything. A blit needs a graphics queue, though nothing is drawn.
    let mut candidates = Vec::new();
    for physical in instance.enumerate_physical_devices()? {
        let properties = instance.get_physical_device_properties(physical);
        for (family, offer) in (0..).zip(instance.get_physical_device_queue_family_properties(physical)) {
            if properties.api_version >= vk::API_VERSION_1_3
                && offer.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
                && surface_calls.get_physical_device_surface_support(physical, family, surface)?
            {
                candidates.push((properties.device_type == vk::PhysicalDeviceType::CPU, physical, family));
            }
        }
    }
    let real_gpu_first = candidates.into_iter().min_by_key(|&(is_software, ..)| is_software);
    let (_, physical, family) = real_gpu_first.ok_or("no Vulkan 1.3 device can present to this window")?;

    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let mut features = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true).maintenance4(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&device_extensions);
    let device = instance.create_device(physical, &info.push_next(&mut features), None)?;
    let allocator = Allocator::new(&AllocatorCreateDesc {
        instance: instance.clone(),
        device: device.clone(),
        physical_device: physical,
        debug_settings: Default::default(),
        buffer_device_address: false,
        allocation_sizes: Default::default(),
    })?;

    // The shader sees three storage images, and two numbers that are copied into the command buffer.
    let bindings = [0, 1, 2].map(|binding| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(vk::DescriptorType::STORAGE_IMAGE)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    });
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
    let constants = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size: 8 }];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&constants);
    let pipeline_layout = device.create_pipeline_layout(&info, None)?;
    let pipeline = create_pipeline(&device, pipeline_layout, SHADER)?;

    let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
    let command_pool =
        device.create_command_pool(&info.flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER), None)?;
    let info = vk::CommandBufferAllocateInfo::default().command_pool(command_pool);
    let mut in_flight = Vec::new();
    for cmd in device.allocate_command_buffers(&info.command_buffer_count(FRAMES_IN_FLIGHT as u32))? {
        // Signalled from the start, since the first frames have no earlier one to wait for.
        let done = device.create_fence(&vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED), None)?;
        in_flight.push(FrameInFlight { cmd, done, acquired: device.create_semaphore(&Default::default(), None)? });
    }

    Ok(Gpu {
        swapchain_calls: khr::swapchain::Device::new(&instance, &device),
        queue: device.get_device_queue(family, 0),
        set_layout: set_layouts[0],
        _loader: loader,
        instance,
        surface_calls,
        surface,
        physical,
        device,
        allocator,
        pipeline_layout,
        pipeline,
        command_pool,
        in_flight,
    })
}

unsafe fn create_pipeline(device: &ash::Device, layout: vk::PipelineLayout, spirv: &[u8]) -> Result<vk::Pipeline> {
    let words = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
    let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(module);
    let info = vk::ComputePipelineCreateInfo::default().stage(stage.name(c"main")).layout(layout);
    let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
    device.destroy_shader_module(module, None);
    Ok(pipelines.map_err(|(_, error)| error)?[0])
}

unsafe fn destroy_gpu(gpu: Gpu) {
    for frame in gpu.in_flight {
        gpu.device.destroy_fence(frame.done, None);
        gpu.device.destroy_semaphore(frame.acquired, None);
    }
    gpu.device.destroy_command_pool(gpu.command_pool, None);
    gpu.device.destroy_pipeline(gpu.pipeline, None);
    gpu.device.destroy_pipeline_layout(gpu.pipeline_layout, None);
    gpu.device.destroy_descriptor_set_layout(gpu.set_layout, None);
    // It frees its memory through the device, so it goes first.
    drop(gpu.allocator);
    gpu.device.destroy_device(None);
    gpu.surface_calls.destroy_surface(gpu.surface, None);
    gpu.instance.destroy_instance(None);
}

// ---- The picture: what has the window's size, and is made anew when that changes ----

struct Picture {
    size: vk::Extent2D,
    swapchain: vk::SwapchainKHR,
    /// Each swapchain image, with the semaphore that its present waits for.
    targets: Vec<(vk::Image, vk::Semaphore)>,
    /// False if the swapchain's format is an SRGB one, because then the blit encodes.
    encode_srgb: bool,
    means: [StorageImage; 2],
    display: StorageImage,
    descriptor_pool: vk::DescriptorPool,
    /// `sets[0]` reads mean A and writes mean B. `sets[1]` is its mirror image.
    sets: Vec<vk::DescriptorSet>,
    /// Which mean is the newest.
    newest: usize,
    samples: u32,
}

struct StorageImage {
    image: vk::Image,
    view: vk::ImageView,
    memory: Allocation,
}

/// `None` while the window has no area, as when it is minimised.
unsafe fn create_picture(gpu: &mut Gpu, window: &Window) -> Result<Option<Picture>> {
    let limits = gpu.surface_calls.get_physical_device_surface_capabilities(gpu.physical, gpu.surface)?;
    // On Wayland the surface has no size until the swapchain gives it one.
    let size = match limits.current_extent.width {
        u32::MAX => vk::Extent2D { width: window.inner_size().width, height: window.inner_size().height },
        _ => limits.current_extent,
    };
    if size.width == 0 || size.height == 0 {
        return Ok(None);
    }
    let offered = gpu.surface_calls.get_physical_device_surface_formats(gpu.physical, gpu.surface)?;
    let wanted = [
        (vk::Format::B8G8R8A8_UNORM, true),
        (vk::Format::R8G8B8A8_UNORM, true),
        (vk::Format::B8G8R8A8_SRGB, false),
        (vk::Format::R8G8B8A8_SRGB, false),
    ];
    let is_offered = |&(format, _): &_| offered.contains(&vk::SurfaceFormatKHR::default().format(format));
    let (format, encode_srgb) = wanted.into_iter().find(is_offered).ok_or("the window offers no 8-bit format")?;
    let info = vk::SwapchainCreateInfoKHR::default()
        .surface(gpu.surface)
        .min_image_count(limits.min_image_count)
        .image_format(format)
        .image_extent(size)
        .image_array_layers(1)
        .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
        .pre_transform(limits.current_transform)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO);
    let swapchain = gpu.swapchain_calls.create_swapchain(&info, None)?;
    let mut targets = Vec::new();
    for image in gpu.swapchain_calls.get_swapchain_images(swapchain)? {
        targets.push((image, gpu.device.create_semaphore(&Default::default(), None)?));
    }

    let means = [create_storage_image(gpu, size)?, create_storage_image(gpu, size)?];
    let display = create_storage_image(gpu, size)?;

    // Both sets are written once. Swapping the two means is nothing more than binding the other set.
    let room = [vk::DescriptorPoolSize { ty: vk::DescriptorType::STORAGE_IMAGE, descriptor_count: 6 }];
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(2).pool_sizes(&room);
    let descriptor_pool = gpu.device.create_descriptor_pool(&info, None)?;
    let layouts = [gpu.set_layout; 2];
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(descriptor_pool).set_layouts(&layouts);
    let sets = gpu.device.allocate_descriptor_sets(&info)?;
    for (read, &set) in sets.iter().enumerate() {
        for (binding, image) in (0..).zip([&means[read], &means[1 - read], &display]) {
            let view = [vk::DescriptorImageInfo::default().image_view(image.view).image_layout(Layout::GENERAL)];
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).image_info(&view);
            gpu.device.update_descriptor_sets(&[write.descriptor_type(vk::DescriptorType::STORAGE_IMAGE)], &[]);
        }
    }
    Ok(Some(Picture {
        size,
        swapchain,
        targets,
        encode_srgb,
        means,
        display,
        descriptor_pool,
        sets,
        newest: 0,
        samples: 0,
    }))
}

unsafe fn create_storage_image(gpu: &mut Gpu, size: vk::Extent2D) -> Result<StorageImage> {
    // Full floats: in half floats the mean would stop moving after about a thousand samples.
    let format = vk::Format::R32G32B32A32_SFLOAT;
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(size.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::TRANSFER_SRC);
    let image = gpu.device.create_image(&info, None)?;
    let memory = gpu.allocator.allocate(&AllocationCreateDesc {
        name: "storage image",
        requirements: gpu.device.get_image_memory_requirements(image),
        location: MemoryLocation::GpuOnly,
        linear: false,
        allocation_scheme: AllocationScheme::GpuAllocatorManaged,
    })?;
    gpu.device.bind_image_memory(image, memory.memory(), memory.offset())?;
    let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D).format(format);
    let view = gpu.device.create_image_view(&info.subresource_range(WHOLE_IMAGE), None)?;
    Ok(StorageImage { image, view, memory })
}

unsafe fn destroy_picture(gpu: &mut Gpu, picture: Picture) -> Result<()> {
    // Strictly, this wait does not cover the presents. Without an extension there is nothing better, and
    // drivers honour it: `docs/compute.md` has the story.
    gpu.device.device_wait_idle()?;
    gpu.device.destroy_descriptor_pool(picture.descriptor_pool, None);
    for storage in picture.means.into_iter().chain([picture.display]) {
        gpu.device.destroy_image_view(storage.view, None);
        gpu.device.destroy_image(storage.image, None);
        gpu.allocator.free(storage.memory)?;
    }
    gpu.swapchain_calls.destroy_swapchain(picture.swapchain, None);
    picture.targets.into_iter().for_each(|(_, drawn)| gpu.device.destroy_semaphore(drawn, None));
    Ok(())
}

// ---- The frame ----
//
// A GPU starts commands in order, but lets them overlap, even across submits. Read each barrier as a
// sentence: "`src_stage` of all earlier commands must finish, and its `src_access` writes be flushed,
// before `dst_stage` of any later command starts, whose `dst_access` then sees them".

/// Returns whether the swapchain still fits the window.
unsafe fn draw_frame(gpu: &Gpu, picture: &mut Picture, window: &Window) -> Result<bool> {
    let device = &gpu.device;
    let FrameInFlight { cmd, done, acquired } = gpu.in_flight[picture.samples as usize % FRAMES_IN_FLIGHT];

    // 1. Wait for the frame before last, whose command buffer and semaphore are about to be reused.
    device.wait_for_fences(&[done], true, u64::MAX)?;

    // 2. Acquire an image, which the screen may still be reading: `acquired` says when it has finished.
    let index = match gpu.swapchain_calls.acquire_next_image(picture.swapchain, u64::MAX, acquired, vk::Fence::null()) {
        Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(false),
        answer => answer?.0,
    };
    let (target, drawn) = picture.targets[index as usize];
    device.begin_command_buffer(cmd, &vk::CommandBufferBeginInfo::default())?;

    // 3. An image's *layout* is how the driver arranges it for one kind of use. A new image has none, and
    // shaders need GENERAL. Nothing came before, so there is nothing to wait for.
    if picture.samples == 0 {
        let new = picture.means.each_ref().map(|mean| vk::ImageMemoryBarrier2 {
            image: mean.image,
            src_stage_mask: Stage::NONE,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
            old_layout: Layout::UNDEFINED,
            new_layout: Layout::GENERAL,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        });
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&new));
    }

    // 4. The last frame's blit may still be reading the display image. A read leaves nothing to flush, so
    // there is no source access. Coming from UNDEFINED lets the old pixels be thrown away.
    let writable = [vk::ImageMemoryBarrier2 {
        image: picture.display.image,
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

    // 5. Trace: read the newest mean, add a sample, write the other mean and the display image.
    let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, gpu.pipeline_layout);
    let constants = [picture.samples, picture.encode_srgb.into()];
    let [columns, rows] = [picture.size.width, picture.size.height].map(|side| side.div_ceil(GROUP_SIDE));
    device.cmd_bind_pipeline(cmd, compute, gpu.pipeline);
    device.cmd_bind_descriptor_sets(cmd, compute, layout, 0, &[picture.sets[picture.newest]], &[]);
    device.cmd_push_constants(cmd, layout, vk::ShaderStageFlags::COMPUTE, 0, bytemuck::bytes_of(&constants));
    device.cmd_dispatch(cmd, columns, rows, 1);

    // 6. The next frame's trace reads the mean that this one wrote, and overwrites the one that it read.
    // No layout changes, so no image is named: a memory barrier covers both.
    let traced = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::COMPUTE_SHADER,
        src_access_mask: Access::SHADER_STORAGE_WRITE,
        dst_stage_mask: Stage::COMPUTE_SHADER,
        dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
        ..Default::default()
    }];
    device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&traced));

    // 7. Swap. No pixel moves: from here on the other set is bound.
    picture.newest = 1 - picture.newest;
    picture.samples += 1;

    // 8. Get both ends of the blit ready.
    let for_blit = [
        // The trace wrote the display image. Without this, the blit could copy pixels that are not there yet.
        vk::ImageMemoryBarrier2 {
            image: picture.display.image,
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::BLIT,
            dst_access_mask: Access::TRANSFER_READ,
            old_layout: Layout::GENERAL,
            new_layout: Layout::TRANSFER_SRC_OPTIMAL,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        },
        // A change of layout is a write, so it must wait for the screen. It does so by naming as its source
        // the stage at which the submit waits for `acquired`: dependencies that share a stage form a chain.
        vk::ImageMemoryBarrier2 {
            image: target,
            src_stage_mask: Stage::BLIT,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::BLIT,
            dst_access_mask: Access::TRANSFER_WRITE,
            old_layout: Layout::UNDEFINED,
            new_layout: Layout::TRANSFER_DST_OPTIMAL,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        },
    ];
    device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&for_blit));

    // 9. Blit. Unlike a copy it converts: floats to bytes, and RGBA to BGRA.
    let layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
    let far_corner = vk::Offset3D { x: picture.size.width as i32, y: picture.size.height as i32, z: 1 };
    let corners = [vk::Offset3D::default(), far_corner];
    let all =
        vk::ImageBlit { src_subresource: layer, src_offsets: corners, dst_subresource: layer, dst_offsets: corners };
    let (from, to) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
    device.cmd_blit_image(cmd, picture.display.image, from, target, to, &[all], vk::Filter::NEAREST);

    // 10. The screen can read only the PRESENT_SRC layout. The destination stage is the one at which the
    // submit signals `drawn`, which chains this to the present. Presenting needs no destination access.
    let presentable = [vk::ImageMemoryBarrier2 {
        image: target,
        src_stage_mask: Stage::BLIT,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::BLIT,
        dst_access_mask: Access::NONE,
        old_layout: Layout::TRANSFER_DST_OPTIMAL,
        new_layout: Layout::PRESENT_SRC_KHR,
        subresource_range: WHOLE_IMAGE,
        ..Default::default()
    }];
    device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&presentable));
    device.end_command_buffer(cmd)?;

    // 11. Submit. `drawn` belongs to the image and not to the frame in flight: no fence covers a present,
    // so its semaphore is known to be free again only when that same image has been acquired again.
    let wait = [vk::SemaphoreSubmitInfo::default().semaphore(acquired).stage_mask(Stage::BLIT)];
    let signal = [vk::SemaphoreSubmitInfo::default().semaphore(drawn).stage_mask(Stage::BLIT)];
    let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
    let submit = vk::SubmitInfo2::default().wait_semaphore_infos(&wait).command_buffer_infos(&commands);
    // Reset only now. Had step 1 done it, a frame that left at step 2 would wait forever next time.
    device.reset_fences(&[done])?;
    device.queue_submit2(gpu.queue, &[submit.signal_semaphore_infos(&signal)], done)?;

    // 12. Present.
    let (drawn, swapchains, indices) = ([drawn], [picture.swapchain], [index]);
    let info = vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchains).image_indices(&indices);
    window.pre_present_notify();
    match gpu.swapchain_calls.queue_present(gpu.queue, &info) {
        Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok(false),
        // "Suboptimal" still shows the picture. Some drivers say it for good, so it is no reason to restart.
        answer => Ok(answer.map(|_suboptimal| true)?),
    }
}

// ---- The window ----

#[derive(Default)]
struct App {
    /// winit makes windows only once its loop runs.
    window: Option<Window>,
    gpu: Option<Gpu>,
    picture: Option<Picture>,
    must_rebuild: bool,
}

impl App {
    unsafe fn redraw(&mut self) -> Result<()> {
        let (Some(window), Some(gpu)) = (&self.window, &mut self.gpu) else { return Ok(()) };
        if self.must_rebuild || self.picture.is_none() {
            self.picture.take().map_or(Ok(()), |old| destroy_picture(gpu, old))?;
            self.picture = create_picture(gpu, window)?;
        }
        let Some(picture) = &mut self.picture else { return Ok(()) };
        self.must_rebuild = !draw_frame(gpu, picture, window)?;
        if picture.samples.is_power_of_two() {
            window.set_title(&format!("minimal - {} samples", picture.samples));
        }
        window.request_redraw();
        Ok(())
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.window.is_none() {
            let window = event_loop.create_window(Window::default_attributes()).expect("cannot open a window");
            self.gpu = Some(unsafe { create_gpu(&window) }.expect("cannot set Vulkan up"));
            self.window.insert(window).request_redraw();
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested => unsafe { self.redraw() }.expect("cannot draw"),
            WindowEvent::Resized(_) => {
                self.must_rebuild = true;
                self.window.iter().for_each(Window::request_redraw);
            }
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => event_loop.exit(),
            WindowEvent::CloseRequested => event_loop.exit(),
            _ => {}
        }
    }

    /// On Wayland, the swapchain and the surface must go while the connection is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        let Some(mut gpu) = self.gpu.take() else { return };
        if let Some(picture) = self.picture.take() {
            unsafe { destroy_picture(&mut gpu, picture) }.expect("cannot clean up");
        }
        unsafe { destroy_gpu(gpu) };
    }
}

fn main() -> Result<()> {
    Ok(EventLoop::new()?.run_app(&mut App::default())?)
}
