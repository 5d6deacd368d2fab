//! With `SCREEN=FOLDER`, an emulated swapchain for a GPU that has no display: ordinary images, real semaphores, and a
//! queue of presents from which a clock takes one 60 times a second.
//!
//! The folder's `events` gets a line for each, with its time: `present`, `flip`, and `traced SECONDS` for each pair of
//! timestamps. When a file `look` appears, the picture on the screen is written to `screen.ppm`, and `look` is removed.
//! While there is a file `covered`, each present blocks for a second, as on macOS.

use crate::call::{Call, real_instance};
use ash::vk::{self, AccessFlags2 as Access, Handle, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use std::collections::VecDeque;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Condvar, LazyLock, Mutex, Once};
use std::time::{Duration, Instant, SystemTime};

const REFRESH: Duration = Duration::from_nanos(1_000_000_000 / 60);
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("SCREEN").map(PathBuf::from));
/// Whoever holds this may use the queue.
static DEVICE: Mutex<Option<Device>> = Mutex::new(None);
/// Locked before the device, by whoever needs both.
static SWAPCHAIN: Mutex<Option<Swapchain>> = Mutex::new(None);
static FLIPPED: Condvar = Condvar::new();

#[derive(Clone)]
struct Device {
    raw: ash::Device,
    queue: vk::Queue,
    family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
    tick_seconds: f64,
}

struct Swapchain {
    device: Device,
    extent: vk::Extent2D,
    images: Vec<SwapchainImage>,
    free: VecDeque<usize>,
    presented: VecDeque<usize>,
    shown: Option<usize>,
}

struct SwapchainImage {
    raw: vk::Image,
    memory: vk::DeviceMemory,
    /// Signalled when its last present's semaphore has been.
    drawn: vk::Fence,
}

fn log(event: &str) {
    static FILE: LazyLock<std::fs::File> =
        LazyLock::new(|| std::fs::File::create(FOLDER.as_ref().unwrap().join("events")).unwrap());
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    (&*FILE).write_all(format!("{now} {event}\n").as_bytes()).unwrap();
}

pub unsafe fn answer(call: &Call, driver: impl Fn() -> vk::Result) -> vk::Result {
    // SAFETY: each arm uses the types of its own function.
    unsafe {
        match (call.name, &*FOLDER) {
            ("vkCreateDevice", _) => {
                let result = driver();
                *DEVICE.lock().unwrap() = (result == vk::Result::SUCCESS).then(|| Device::of(call));
                return result;
            }
            (_, None) => return driver(),
            ("vkQueueSubmit2" | "vkDeviceWaitIdle", _) => {
                let _queue = DEVICE.lock().unwrap();
                return driver();
            }
            ("vkGetQueryPoolResults", _) => {
                let (result, tick) = (driver(), DEVICE.lock().unwrap().as_ref().unwrap().tick_seconds);
                // The program writes each timestamp twice, and reads three to time a trace.
                if call.number(3) == 3 {
                    let [start, _, end] = *call.pointee::<[u64; 3]>(5);
                    log(&format!("traced {}", end.wrapping_sub(start) as f64 * tick));
                }
                return result;
            }
            ("vkGetPhysicalDeviceSurfaceSupportKHR", _) => *call.pointee(3) = vk::TRUE,
            ("vkGetPhysicalDeviceSurfaceCapabilitiesKHR", _) => *call.pointee(2) = capabilities(),
            ("vkGetPhysicalDeviceSurfaceFormatsKHR", _) => {
                call.fill_list(3, &[vk::SurfaceFormatKHR::default().format(FORMAT)])
            }
            ("vkCreateSwapchainKHR", _) => {
                static CLOCK: Once = Once::new();
                CLOCK.call_once(|| _ = std::thread::spawn(run_clock));
                *SWAPCHAIN.lock().unwrap() = Some(Swapchain::new(call.pointee(1)));
                *call.pointee(3) = vk::SwapchainKHR::from_raw(1);
            }
            ("vkSetDebugUtilsObjectNameEXT", _)
                if call.pointee::<vk::DebugUtilsObjectNameInfoEXT>(1).object_type == vk::ObjectType::SWAPCHAIN_KHR => {}
            ("vkDestroySwapchainKHR", _) => *SWAPCHAIN.lock().unwrap() = None,
            ("vkGetSwapchainImagesKHR", _) => {
                let images: Vec<_> =
                    SWAPCHAIN.lock().unwrap().as_ref().unwrap().images.iter().map(|image| image.raw).collect();
                call.fill_list(3, &images);
            }
            ("vkAcquireNextImageKHR", _) => return acquire(call),
            ("vkQueuePresentKHR", Some(folder)) => {
                present(call);
                if folder.join("covered").exists() {
                    std::thread::sleep(Duration::from_secs(1));
                }
            }
            _ => return driver(),
        }
    }
    vk::Result::SUCCESS
}

/// As under Wayland, the surface takes the swapchain's size.
fn capabilities() -> vk::SurfaceCapabilitiesKHR {
    let square = |side| vk::Extent2D { width: side, height: side };
    vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        current_extent: square(u32::MAX),
        min_image_extent: square(1),
        max_image_extent: square(4096),
        max_image_array_layers: 1,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
        supported_usage_flags: vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::COLOR_ATTACHMENT,
        ..Default::default()
    }
}

unsafe fn acquire(call: &Call) -> vk::Result {
    let has_none = |swapchain: &mut Option<Swapchain>| swapchain.as_ref().unwrap().free.is_empty();
    let timeout = Duration::from_nanos(call.wide_number(2));
    let mut swapchain = FLIPPED.wait_timeout_while(SWAPCHAIN.lock().unwrap(), timeout, has_none).unwrap().0;
    let Some(index) = swapchain.as_mut().unwrap().free.pop_front() else { return vk::Result::TIMEOUT };
    let signals = [vk::SemaphoreSubmitInfo::default().semaphore(call.handle(3)).stage_mask(Stage::ALL_COMMANDS)];
    submit(vk::SubmitInfo2::default().signal_semaphore_infos(&signals), vk::Fence::null());
    // SAFETY: the call is vkAcquireNextImageKHR.
    unsafe { *call.pointee(5) = index as u32 };
    vk::Result::SUCCESS
}

unsafe fn present(call: &Call) {
    let mut swapchain = SWAPCHAIN.lock().unwrap();
    let swapchain = swapchain.as_mut().unwrap();
    // SAFETY: the call is vkQueuePresentKHR, and the image was acquired, so its fence has been signalled.
    unsafe {
        let index = *call.pointee::<vk::PresentInfoKHR>(1).p_image_indices as usize;
        swapchain.device.raw.reset_fences(&[swapchain.images[index].drawn]).unwrap();
        consume_present(call, swapchain.images[index].drawn);
        swapchain.presented.push_back(index);
    }
    log("present");
}

/// Waits on the queue for a present's semaphore, and then signals this fence and the present's own.
pub unsafe fn consume_present(call: &Call, fence: vk::Fence) {
    // SAFETY: the call is vkQueuePresentKHR, and the program presents one image behind one semaphore.
    unsafe {
        let semaphore = *call.pointee::<vk::PresentInfoKHR>(1).p_wait_semaphores;
        let waits = [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(Stage::ALL_COMMANDS)];
        submit(vk::SubmitInfo2::default().wait_semaphore_infos(&waits), fence);
        if let Some(own) = call.chained::<vk::SwapchainPresentFenceInfoEXT>(1) {
            submit(vk::SubmitInfo2::default(), *own.p_fences);
        }
    }
}

fn submit(work: vk::SubmitInfo2, fence: vk::Fence) {
    let device = DEVICE.lock().unwrap();
    let Device { raw, queue, .. } = device.as_ref().unwrap();
    // SAFETY: the queue is locked.
    unsafe { raw.queue_submit2(*queue, &[work], fence) }.unwrap();
}

fn run_clock() {
    let (start, folder) = (Instant::now(), FOLDER.as_ref().unwrap());
    loop {
        std::thread::sleep(REFRESH - Duration::from_nanos((start.elapsed().as_nanos() % REFRESH.as_nanos()) as u64));
        let mut swapchain = SWAPCHAIN.lock().unwrap();
        let Some(swapchain) = swapchain.as_mut() else { continue };
        let is_drawn = |&mut index: &mut usize| {
            // SAFETY: the fence is alive.
            unsafe { swapchain.device.raw.get_fence_status(swapchain.images[index].drawn) }.unwrap()
        };
        if let Some(next) = swapchain.presented.pop_front_if(is_drawn) {
            swapchain.free.extend(swapchain.shown.replace(next));
            log("flip");
            FLIPPED.notify_all();
        }
        if let Some(shown) = swapchain.shown.filter(|_| folder.join("look").exists()) {
            std::fs::write(folder.join("screen.ppm"), swapchain.read(swapchain.images[shown].raw)).unwrap();
            std::fs::remove_file(folder.join("look")).unwrap();
        }
    }
}

impl Device {
    /// From a vkCreateDevice that has succeeded.
    unsafe fn of(call: &Call) -> Self {
        let instance = real_instance().1;
        // SAFETY: passed on to the caller.
        unsafe {
            let raw = ash::Device::load(instance.fp_v1_0(), *call.pointee(3));
            let family = (*call.pointee::<vk::DeviceCreateInfo>(1).p_queue_create_infos).queue_family_index;
            let memory = instance.get_physical_device_memory_properties(call.handle(0));
            let period = instance.get_physical_device_properties(call.handle(0)).limits.timestamp_period;
            Self { queue: raw.get_device_queue(family, 0), raw, family, memory, tick_seconds: 1e-9 * f64::from(period) }
        }
    }

    fn allocate(&self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 != 0
                && self.memory.memory_types[index as usize].property_flags.contains(flags)
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(fits).unwrap());
        // SAFETY: a valid allocation.
        unsafe { self.raw.allocate_memory(&info, None) }.unwrap()
    }
}

impl Swapchain {
    fn new(wanted: &vk::SwapchainCreateInfoKHR) -> Self {
        let device = DEVICE.lock().unwrap().clone().unwrap();
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(wanted.image_format)
            .extent(wanted.image_extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(wanted.image_usage | vk::ImageUsageFlags::TRANSFER_SRC);
        // SAFETY: valid create infos, and memory to the image's own requirements.
        let image = |_| unsafe {
            let raw = device.raw.create_image(&info, None).unwrap();
            let memory =
                device.allocate(device.raw.get_image_memory_requirements(raw), vk::MemoryPropertyFlags::DEVICE_LOCAL);
            device.raw.bind_image_memory(raw, memory, 0).unwrap();
            SwapchainImage { raw, memory, drawn: device.raw.create_fence(&Default::default(), None).unwrap() }
        };
        let images: Vec<_> = (0..wanted.min_image_count).map(image).collect();
        Self {
            extent: wanted.image_extent,
            free: (0..images.len()).collect(),
            images,
            presented: VecDeque::new(),
            shown: None,
            device,
        }
    }

    /// An image that has been presented, as a PPM file.
    fn read(&self, image: vk::Image) -> Vec<u8> {
        let (device, vk::Extent2D { width, height }) = (&self.device.raw, self.extent);
        let size = 4 * u64::from(width * height);
        let colour = vk::ImageAspectFlags::COLOR;
        // SAFETY: the screen owns the image, and all that is made here is used only until the wait.
        unsafe {
            let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST);
            let buffer = device.create_buffer(&info, None).unwrap();
            let on_host = vk::MemoryPropertyFlags::HOST_COHERENT | vk::MemoryPropertyFlags::HOST_CACHED;
            let memory = self.device.allocate(device.get_buffer_memory_requirements(buffer), on_host);
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.device.family);
            let pool = device.create_command_pool(&info, None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let cmd = device.allocate_command_buffers(&info).unwrap()[0];

            let change_layout = |old_layout, new_layout| {
                let (stages, accesses) =
                    (Stage::ALL_COMMANDS | Stage::HOST, Access::MEMORY_READ | Access::MEMORY_WRITE);
                let all = [vk::MemoryBarrier2::default()
                    .src_stage_mask(stages)
                    .src_access_mask(accesses)
                    .dst_stage_mask(stages)
                    .dst_access_mask(accesses)];
                let own = [vk::ImageMemoryBarrier2 { image, old_layout, new_layout, ..Default::default() }
                    .src_stage_mask(stages)
                    .src_access_mask(accesses)
                    .dst_stage_mask(stages)
                    .dst_access_mask(accesses)
                    .subresource_range(
                        vk::ImageSubresourceRange::default().aspect_mask(colour).level_count(1).layer_count(1),
                    )];
                device.cmd_pipeline_barrier2(
                    cmd,
                    &vk::DependencyInfo::default().memory_barriers(&all).image_memory_barriers(&own),
                );
            };
            let layer = vk::ImageSubresourceLayers::default().aspect_mask(colour).layer_count(1);
            let region = vk::BufferImageCopy::default().image_subresource(layer).image_extent(self.extent.into());
            device.begin_command_buffer(cmd, &Default::default()).unwrap();
            change_layout(Layout::PRESENT_SRC_KHR, Layout::TRANSFER_SRC_OPTIMAL);
            device.cmd_copy_image_to_buffer(cmd, image, Layout::TRANSFER_SRC_OPTIMAL, buffer, &[region]);
            change_layout(Layout::TRANSFER_SRC_OPTIMAL, Layout::PRESENT_SRC_KHR);
            device.end_command_buffer(cmd).unwrap();
            let fence = device.create_fence(&Default::default(), None).unwrap();
            submit(
                vk::SubmitInfo2::default()
                    .command_buffer_infos(&[vk::CommandBufferSubmitInfo::default().command_buffer(cmd)]),
                fence,
            );
            device.wait_for_fences(&[fence], true, u64::MAX).unwrap();

            let mapped = device.map_memory(memory, 0, size, Default::default()).unwrap();
            let mut file = format!("P6 {width} {height} 255\n").into_bytes();
            file.extend(
                std::slice::from_raw_parts(mapped.cast::<u8>(), size as usize).chunks(4).flat_map(|pixel| &pixel[..3]),
            );
            device.destroy_fence(fence, None);
            device.destroy_command_pool(pool, None);
            device.destroy_buffer(buffer, None);
            device.free_memory(memory, None);
            file
        }
    }
}

/// The program has waited for the device.
impl Drop for Swapchain {
    fn drop(&mut self) {
        for image in &self.images {
            // SAFETY: nothing uses them any more.
            unsafe {
                self.device.raw.destroy_fence(image.drawn, None);
                self.device.raw.destroy_image(image.raw, None);
                self.device.raw.free_memory(image.memory, None);
            }
        }
    }
}
