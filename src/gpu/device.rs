//! The logical device, its one queue and its allocator.

use super::adapter::{self, Adapter, DeviceWish, RAY_QUERY_EXTENSIONS};
use super::{Instance, Surface};
use crate::settings::Traversal;
use anyhow::{Context, Result, ensure};
use ash::vk::Handle;
use ash::{ext, khr, vk};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Tables of Vulkan's device functions. They are plain function pointers, so the lab can hand the
/// frame tables of its own, the way a Vulkan layer would.
#[derive(Clone)]
pub struct Calls {
    pub device: ash::Device,
    pub swapchain: khr::swapchain::Device,
    pub debug: ext::debug_utils::Device,
    pub acceleration: khr::acceleration_structure::Device,
}

impl Calls {
    fn new(instance: &ash::Instance, device: ash::Device) -> Self {
        Self {
            swapchain: khr::swapchain::Device::new(instance, &device),
            debug: ext::debug_utils::Device::new(instance, &device),
            acceleration: khr::acceleration_structure::Device::new(instance, &device),
            device,
        }
    }

    /// Labels the commands that follow, for RenderDoc, validation messages and the lab.
    ///
    /// # Safety
    /// `cmd` must be recording, and have a label open.
    pub unsafe fn label(&self, cmd: vk::CommandBuffer, name: &CStr) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.debug.cmd_end_debug_utils_label(cmd);
            self.debug.cmd_begin_debug_utils_label(cmd, &vk::DebugUtilsLabelEXT::default().label_name(name));
        }
    }

    /// Tables filled by `lookup`, which answers as `vkGetDeviceProcAddr` does.
    ///
    /// # Safety
    /// Each answer must be null, or a function with the signature that Vulkan gives that name.
    pub unsafe fn from_lookup(gpu: &Gpu, lookup: vk::PFN_vkGetDeviceProcAddr) -> Self {
        let mut table = gpu.instance.raw.fp_v1_0().clone();
        table.get_device_proc_addr = lookup;
        let raw = &gpu.instance.raw;
        let instance = ash::Instance::from_parts_1_3(raw.handle(), table, raw.fp_v1_1().clone(), raw.fp_v1_3().clone());
        let handle = gpu.vk.device.handle();
        // SAFETY: the caller vouches for `lookup`.
        let device = unsafe {
            ash::Device::load_with(
                |name| lookup(handle, name.as_ptr()).map_or(std::ptr::null(), |f| f as *const c_void),
                handle,
            )
        };
        Self::new(&instance, device)
    }
}

/// An open device. Renderers on several threads may share it.
pub struct Gpu {
    pub(crate) vk: Calls,
    /// Vulkan lets only one thread use a queue at a time.
    queue: Mutex<vk::Queue>,
    pub(super) queue_family: u32,
    pub(super) has_present_fences: bool,
    pub(super) has_ray_queries: bool,
    /// Empty while [`Traversal::Auto`] has yet to check the ray queries.
    pub(crate) traversal: OnceLock<Traversal>,
    /// Makes going back to an earlier pipeline quick.
    pub(super) pipeline_cache: vk::PipelineCache,
    pub(crate) adapter: Adapter,
    allocator: Option<Mutex<Allocator>>,
    names: Mutex<HashMap<u64, String>>,
    pub(crate) instance: Arc<Instance>,
}

impl Gpu {
    /// Opens the best device, or the one that `wish` names by index or by part of its name.
    pub fn headless(instance: &Arc<Instance>, wish: Option<&str>) -> Result<Arc<Self>> {
        Self::headless_with(instance, DeviceWish { name: wish, ..DeviceWish::default() })
    }

    /// The same with a choice of traversal.
    pub fn headless_with(instance: &Arc<Instance>, wish: DeviceWish) -> Result<Arc<Self>> {
        adapter::open_first(&adapter::adapters(instance)?, wish.name, |adapter| {
            Self::open(instance, adapter, wish.traversal, None)
        })
    }

    /// Opens the best device on which `set_up` succeeds: hybrid laptops advertise presenting that then fails.
    pub(super) fn presenting<T>(
        surface: &Surface,
        wish: DeviceWish,
        mut set_up: impl FnMut(Arc<Self>) -> Result<T>,
    ) -> Result<T> {
        let instance = &surface.instance;
        adapter::open_first(&adapter::adapters(instance)?, wish.name, |adapter| {
            set_up(Self::open(instance, adapter, wish.traversal, Some(surface))?)
        })
    }

    fn open(
        instance: &Arc<Instance>,
        adapter: &Adapter,
        traversal: Traversal,
        surface: Option<&Surface>,
    ) -> Result<Arc<Self>> {
        let first_choice = if traversal == Traversal::Auto { adapter.usual_traversal() } else { traversal };
        let has_ray_queries = first_choice == Traversal::Hardware;
        ensure!(adapter.has_ray_queries || !has_ray_queries, "it has no ray queries, which --traversal hardware needs");
        let queue_family = match surface {
            Some(surface) => surface.presenting_family(adapter)?,
            None => adapter.capable_families().next().context("it has no suitable queue")?,
        };
        // A device that offers this extension has its one feature too.
        let has_present_fences =
            surface.is_some() && instance.has_surface_maintenance && adapter.offers(ext::swapchain_maintenance1::NAME);
        let extensions = [
            surface.map(|_| khr::swapchain::NAME),
            has_present_fences.then_some(ext::swapchain_maintenance1::NAME),
            Some(khr::portability_subset::NAME).filter(|name| adapter.offers(name)),
        ];
        let for_ray_queries = RAY_QUERY_EXTENSIONS.into_iter().filter(|_| has_ray_queries);
        let extensions: Vec<_> = extensions.into_iter().flatten().chain(for_ray_queries).map(CStr::as_ptr).collect();

        // Vulkan 1.3 requires all four of every device.
        let mut features_1_2 = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
        let mut features_1_3 = vk::PhysicalDeviceVulkan13Features::default()
            .synchronization2(true)
            .dynamic_rendering(true)
            .maintenance4(true);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let mut maintenance =
            vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT::default().swapchain_maintenance1(true);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features_1_2)
            .push_next(&mut features_1_3);
        if has_present_fences {
            info = info.push_next(&mut maintenance);
        }
        let mut structures = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default().acceleration_structure(true);
        let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default().ray_query(true);
        if has_ray_queries {
            info = info.push_next(&mut structures).push_next(&mut queries);
        }
        // SAFETY: `info` asks only for what the device has, and the queue is the one it asks for.
        let (queue, device) = unsafe {
            let device = instance.raw.create_device(adapter.handle, &info, None)?;
            (device.get_device_queue(queue_family, 0), device)
        };
        let mut gpu = Self {
            vk: Calls::new(&instance.raw, device),
            queue: Mutex::new(queue),
            queue_family,
            has_present_fences,
            has_ray_queries,
            traversal: if traversal == Traversal::Auto && has_ray_queries {
                OnceLock::new()
            } else {
                first_choice.into()
            },
            pipeline_cache: vk::PipelineCache::null(),
            adapter: adapter.clone(),
            allocator: None,
            names: Mutex::default(),
            instance: instance.clone(),
        };
        gpu.allocator = Some(Mutex::new(Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: gpu.vk.device.clone(),
            physical_device: adapter.handle,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: gpu_allocator::AllocationSizes::new(32 << 20, 16 << 20),
        })?));
        // SAFETY: a default create info is valid.
        gpu.pipeline_cache = unsafe { gpu.vk.device.create_pipeline_cache(&Default::default(), None) }?;
        Ok(Arc::new(gpu))
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    pub(crate) fn lock_queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the rare rebuilds: a resize, a new scene, the exit. A steady frame never calls it.
    pub(crate) fn wait_idle(&self) -> Result<()> {
        let _queue = self.lock_queue();
        // SAFETY: this counts as a use of the queue, which is locked.
        unsafe { self.vk.device.device_wait_idle() }.context("waiting for the device")
    }

    /// Gives an object the name that validation messages, RenderDoc and `meanlight explain` show.
    pub(super) fn set_name(&self, handle: impl Handle + Copy, name: &str) -> Result<()> {
        self.names().insert(handle.as_raw(), name.to_owned());
        let name = CString::new(name)?;
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(&name);
        // SAFETY: the handle belongs to this device.
        Ok(unsafe { self.vk.debug.set_debug_utils_object_name(&info) }?)
    }

    pub(crate) fn name_of(&self, handle: impl Handle) -> String {
        self.names().get(&handle.as_raw()).cloned().unwrap_or_default()
    }

    pub(crate) fn named<H: Handle>(&self, name: &str) -> Option<H> {
        self.names().iter().find(|(_, known)| *known == name).map(|(&raw, _)| H::from_raw(raw))
    }

    pub(super) fn forget_name(&self, handle: impl Handle) {
        self.names().remove(&handle.as_raw());
    }

    fn names(&self) -> MutexGuard<'_, HashMap<u64, String>> {
        self.names.lock().expect("nothing panics while holding the names")
    }

    pub(super) fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.as_ref().and_then(|allocator| allocator.lock().ok()).expect("an open device has an allocator")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // The allocator frees its memory through the device, so it goes first.
        self.allocator = None;
        // SAFETY: every object of the device holds an `Arc` of it, so all of them are gone.
        unsafe {
            self.vk.device.destroy_pipeline_cache(self.pipeline_cache, None);
            self.vk.device.destroy_device(None);
        }
    }
}
