//! A stand-in for `libvulkan.so.1` that passes calls on to the real one, and makes chosen ones fail.
//! The program under test is the ordinary binary. It is steered by the environment:
//!
//! - `REAL_LOADER`: the real library's path.
//! - `FAULTS`: a list such as `vkQueuePresentKHR:3:-4`, for "its third call returns -4". `site:12:0`
//!   fails the twelfth distinct call stack, with an error that its function may return.
//! - `CALL_LOG`: a file that gets the name of each call.
//! - `POSE_AS_GPU`: every device says that it is a discrete GPU.
//! - `SRGB_ONLY`: surfaces offer only SRGB formats.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use ash::vk;
use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString, c_char, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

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
    // These cannot fail, and are only logged.
    43 vkFreeMemory &[], 44 vkDestroyDescriptorPool &[], 45 vkDestroyBuffer &[], 46 vkDestroyImage &[],
    47 vkDestroyPipeline &[], 48 vkCmdDispatch &[], 49 vkGetPhysicalDeviceProperties &[],
}

static REAL: [AtomicUsize; HOOKED.len()] = [const { AtomicUsize::new(0) }; HOOKED.len()];
static REAL_DEVICE_LOOKUP: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Seen {
    calls: HashMap<&'static str, usize>,
    stacks: HashSet<Vec<usize>>,
}

fn injected(name: &'static str, errors: &[vk::Result]) -> Option<vk::Result> {
    static SEEN: LazyLock<Mutex<Seen>> = LazyLock::new(Mutex::default);
    let mut seen = SEEN.lock().unwrap();
    let mut stack = [std::ptr::null_mut::<c_void>(); 32];
    // SAFETY: the array has room for this many addresses.
    unsafe { libc::backtrace(stack.as_mut_ptr(), stack.len() as i32) };
    let is_new_site = !errors.is_empty() && seen.stacks.insert(stack.map(|address| address as usize).into());
    *seen.calls.entry(name).or_default() += 1;
    if let Some(path) = std::env::var_os("CALL_LOG") {
        let mut log = std::fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
        log.write_all(format!("{name}{}\n", if is_new_site { " site" } else { "" }).as_bytes()).unwrap();
    }

    let result = std::env::var("FAULTS").ok()?.split(',').find_map(|fault| {
        let [what, number, code] = fault.split(':').collect::<Vec<_>>()[..] else { panic!("bad fault {fault}") };
        let (number, code): (usize, i32) = (number.parse().unwrap(), code.parse().unwrap());
        match what {
            "site" => {
                (is_new_site && seen.stacks.len() == number).then(|| errors[(number + code as usize) % errors.len()])
            }
            _ => (what == name && seen.calls[name] == number).then(|| vk::Result::from_raw(code)),
        }
    })?;
    eprintln!("injected {result:?} into {name}");
    Some(result)
}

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
    // SAFETY: the real function was stored when this hook was handed out, and ignores extra arguments.
    let real = || unsafe { std::mem::transmute::<usize, Forward>(REAL[INDEX].load(Relaxed))(a, b, c, d, e, f, g, h) };
    if let Some(result) = injected(name, errors) {
        // These have their effect even so: a lost device's work is over, and a refused present is consumed.
        let takes_effect =
            matches!(name, "vkDeviceWaitIdle" | "vkQueuePresentKHR") || result == vk::Result::SUBOPTIMAL_KHR;
        if takes_effect {
            real();
        }
        return result.as_raw();
    }
    let result = real();
    if name == "vkGetPhysicalDeviceSurfaceFormatsKHR" && d != 0 && std::env::var_os("SRGB_ONLY").is_some() {
        // SAFETY: the call has just filled this array, of this length.
        let formats =
            unsafe { std::slice::from_raw_parts_mut(d as *mut vk::SurfaceFormatKHR, *(c as *const u32) as usize) };
        formats.iter_mut().for_each(|offer| offer.format = vk::Format::B8G8R8A8_SRGB);
    }
    if name == "vkGetPhysicalDeviceProperties" && std::env::var_os("POSE_AS_GPU").is_some() {
        // SAFETY: the call has just filled this struct.
        unsafe { (*(b as *mut vk::PhysicalDeviceProperties)).device_type = vk::PhysicalDeviceType::DISCRETE_GPU };
    }
    result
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
    static REAL_LOOKUP: LazyLock<usize> = LazyLock::new(|| {
        let path = CString::new(std::env::var("REAL_LOADER").unwrap()).unwrap();
        // SAFETY: the path is the system's Vulkan loader. Its own symbols must win over this library's.
        unsafe {
            libc::dlsym(
                libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_DEEPBIND),
                c"vkGetInstanceProcAddr".as_ptr(),
            ) as usize
        }
    });
    // SAFETY: that symbol has this type.
    unsafe { hook(name, std::mem::transmute::<usize, Lookup>(*REAL_LOOKUP)(instance, name)) }
}
