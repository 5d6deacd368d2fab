//! A stand-in for `libvulkan.so.1` that passes calls on to the real one, whose path is in `REAL_LOADER`.
//! The program under test is the ordinary binary. Each module lists the variables that steer it.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod call;
mod faults;
mod least_limits;
mod poses;
mod screen;

use ash::vk;
use call::{Call, is_set};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MEMORY: &[vk::Result] = &[vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, vk::Result::ERROR_OUT_OF_HOST_MEMORY];
const HOST: &[vk::Result] = &[vk::Result::ERROR_OUT_OF_HOST_MEMORY];
const DEVICE: &[vk::Result] = &[vk::Result::ERROR_DEVICE_LOST, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY];
const WAIT: &[vk::Result] = &[vk::Result::TIMEOUT, vk::Result::ERROR_DEVICE_LOST];
const SURFACE: &[vk::Result] = &[vk::Result::ERROR_SURFACE_LOST_KHR, vk::Result::ERROR_OUT_OF_HOST_MEMORY];
const SWAP: &[vk::Result] = &[vk::Result::ERROR_SURFACE_LOST_KHR, vk::Result::ERROR_DEVICE_LOST];

/// Every hooked function takes at most eight integers or pointers, so one signature forwards them all.
type Forward = unsafe extern "system" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> i32;

macro_rules! hooked {
    ($($index:literal $name:ident $errors:expr,)*) => {
        const HOOKED: &[(&str, &[vk::Result], Forward)] = &[$((stringify!($name), $errors, forward::<$index>),)*];
    };
}

hooked! {
    0 vkEnumerateInstanceExtensionProperties HOST, 1 vkEnumerateInstanceLayerProperties HOST, 2 vkCreateInstance MEMORY,
    3 vkCreateDebugUtilsMessengerEXT HOST, 4 vkEnumeratePhysicalDevices MEMORY, 5 vkEnumerateDeviceExtensionProperties MEMORY,
    6 vkCreateDevice DEVICE, 7 vkDeviceWaitIdle DEVICE, 8 vkSetDebugUtilsObjectNameEXT HOST, 9 vkAllocateMemory MEMORY,
    10 vkMapMemory MEMORY, 11 vkCreateBuffer MEMORY, 12 vkBindBufferMemory MEMORY, 13 vkCreateImage MEMORY,
    14 vkBindImageMemory MEMORY, 15 vkCreateImageView MEMORY, 16 vkCreateCommandPool MEMORY,
    17 vkAllocateCommandBuffers MEMORY, 18 vkBeginCommandBuffer MEMORY, 19 vkEndCommandBuffer MEMORY,
    20 vkCreateFence MEMORY, 21 vkResetFences MEMORY, 22 vkWaitForFences WAIT, 23 vkGetFenceStatus DEVICE,
    24 vkCreateSemaphore MEMORY, 25 vkQueueSubmit2 DEVICE, 26 vkCreateQueryPool MEMORY, 27 vkGetQueryPoolResults DEVICE,
    28 vkCreateDescriptorSetLayout MEMORY, 29 vkCreateDescriptorPool MEMORY, 30 vkAllocateDescriptorSets MEMORY,
    31 vkCreatePipelineLayout MEMORY, 32 vkCreateShaderModule MEMORY, 33 vkCreateComputePipelines MEMORY,
    34 vkCreateGraphicsPipelines MEMORY, 35 vkCreateXlibSurfaceKHR MEMORY, 36 vkGetPhysicalDeviceSurfaceSupportKHR SURFACE,
    37 vkGetPhysicalDeviceSurfaceCapabilitiesKHR SURFACE, 38 vkGetPhysicalDeviceSurfaceFormatsKHR SURFACE,
    39 vkCreateSwapchainKHR SURFACE, 40 vkGetSwapchainImagesKHR MEMORY, 41 vkAcquireNextImageKHR SWAP, 42 vkQueuePresentKHR SWAP,
    43 vkCreateBufferView MEMORY, 44 vkCreatePipelineCache MEMORY, 45 vkCreateAccelerationStructureKHR HOST,
    46 vkResetCommandPool MEMORY,
    // These cannot fail.
    47 vkFreeMemory &[], 48 vkDestroyDescriptorPool &[], 49 vkDestroyBuffer &[], 50 vkDestroyImage &[],
    51 vkDestroyPipeline &[], 52 vkCmdDispatch &[], 53 vkGetPhysicalDeviceProperties &[], 54 vkGetPhysicalDeviceProperties2 &[],
    55 vkGetPhysicalDeviceFeatures2 &[], 56 vkGetPhysicalDeviceMemoryProperties &[], 57 vkGetPhysicalDeviceQueueFamilyProperties &[],
    58 vkGetBufferMemoryRequirements &[], 59 vkGetImageMemoryRequirements &[], 60 vkDestroySwapchainKHR &[],
    61 vkCmdBuildAccelerationStructuresKHR &[], 62 vkCmdWriteTimestamp2 &[],
}

static REAL: [AtomicUsize; HOOKED.len()] = [const { AtomicUsize::new(0) }; HOOKED.len()];
static REAL_DEVICE_LOOKUP: AtomicUsize = AtomicUsize::new(0);

#[allow(clippy::too_many_arguments)]
unsafe extern "system" fn forward<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
) -> i32 {
    let (name, errors, _) = HOOKED[INDEX];
    let call = Call::new(name, [a, b, c, d, e, f, g, h]);
    // SAFETY: the real function was stored when this hook was handed out, and ignores extra arguments. Each module
    // reads a call's arguments by the types that Vulkan gives that function.
    unsafe {
        let driver = || {
            vk::Result::from_raw(std::mem::transmute::<usize, Forward>(REAL[INDEX].load(Relaxed))(
                a, b, c, d, e, f, g, h,
            ))
        };
        let real = || screen::answer(&call, driver);
        if let Some(result) = faults::injected(name, errors) {
            // These have their effect even so: a lost device's work is over, and a refused present is consumed.
            if name == "vkQueuePresentKHR" && is_set("REFUSED_IS_UNSEEN") {
                screen::consume_present(&call, vk::Fence::null());
            } else if matches!(name, "vkDeviceWaitIdle" | "vkQueuePresentKHR") || result == vk::Result::SUBOPTIMAL_KHR {
                let _ = real();
            }
            return result.as_raw();
        }
        least_limits::enforce(&call);
        let result = poses::answer(&call, real);
        least_limits::report(&call);
        result.as_raw()
    }
}

type Lookup = unsafe extern "system" fn(usize, *const c_char) -> usize;

unsafe fn hook(name: *const c_char, real: usize) -> usize {
    // SAFETY: Vulkan passes names as C strings.
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap();
    if name == "vkGetDeviceProcAddr" && real != 0 {
        REAL_DEVICE_LOOKUP.store(real, Relaxed);
        return device_lookup as Lookup as usize;
    }
    let Some(index) = HOOKED.iter().position(|hooked| hooked.0 == name && real != 0) else { return real };
    REAL[index].store(real, Relaxed);
    HOOKED[index].2 as usize
}

unsafe extern "system" fn device_lookup(device: usize, name: *const c_char) -> usize {
    // SAFETY: the real function was stored when this one was handed out.
    unsafe { hook(name, std::mem::transmute::<usize, Lookup>(REAL_DEVICE_LOOKUP.load(Relaxed))(device, name)) }
}

/// # Safety
/// As for Vulkan's function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkGetInstanceProcAddr(instance: usize, name: *const c_char) -> usize {
    // SAFETY: passed on to the caller.
    unsafe {
        hook(name, std::mem::transmute::<vk::PFN_vkGetInstanceProcAddr, Lookup>(*call::REAL_LOOKUP)(instance, name))
    }
}
