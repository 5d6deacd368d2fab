//! Makes the driver behave as those do that cannot be run here.
//!
//! - `POSE_AS_GPU`: every device says that it is a discrete GPU or, with the value `integrated`, one of those.
//! - `SMALL_HEAP`: only 256 MiB are device-local, as on AMD's APUs under Windows.
//! - `NO_ADDRESSES`: there are no buffer addresses, as before macOS 13.
//! - `ZERO_TIMESTAMPS`: as on some of Apple's GPUs.
//! - `SRGB_ONLY`: surfaces offer only SRGB formats.
//! - `OLD_LOADER`: opening a device draws a false warning.
//! - `LOSE_INSTANCES`: a top-level acceleration structure gets only its first instance.

use crate::call::{Call, INSTANCE, is_set, real_instance};
use ash::vk::{self, MemoryPropertyFlags as Memory};
use std::collections::BTreeMap;
use std::sync::Mutex;

const SMALL_HEAP_BYTES: u64 = 256 << 20;
/// The allocations in the small heap, with their sizes.
static IN_SMALL_HEAP: Mutex<BTreeMap<vk::DeviceMemory, u64>> = Mutex::new(BTreeMap::new());

pub unsafe fn answer(call: &Call, real: impl Fn() -> vk::Result) -> vk::Result {
    // SAFETY: each arm uses the types of its own function.
    unsafe {
        match call.name {
            "vkAllocateMemory" if is_set("SMALL_HEAP") => return allocate(call, real),
            "vkFreeMemory" => _ = IN_SMALL_HEAP.lock().unwrap().remove(&call.handle(1)),
            "vkCmdBuildAccelerationStructuresKHR" if is_set("LOSE_INSTANCES") => {
                let level = call.pointee::<vk::AccelerationStructureBuildGeometryInfoKHR>(2).ty;
                if level == vk::AccelerationStructureTypeKHR::TOP_LEVEL {
                    call.pointee::<&mut vk::AccelerationStructureBuildRangeInfoKHR>(3).primitive_count = 1;
                }
            }
            _ => {}
        }
        let result = real();
        amend(call, result);
        result
    }
}

unsafe fn amend(call: &Call, result: vk::Result) {
    // SAFETY: each arm uses the types of its own function.
    unsafe {
        match call.name {
            "vkCreateInstance" if result == vk::Result::SUCCESS => *INSTANCE.lock().unwrap() = *call.pointee(2),
            "vkCreateDevice" if is_set("OLD_LOADER") => warn_falsely(),
            "vkGetPhysicalDeviceProperties" if is_set("POSE_AS_GPU") => {
                call.pointee::<vk::PhysicalDeviceProperties>(1).device_type =
                    match std::env::var("POSE_AS_GPU").as_deref() {
                        Ok("integrated") => vk::PhysicalDeviceType::INTEGRATED_GPU,
                        _ => vk::PhysicalDeviceType::DISCRETE_GPU,
                    }
            }
            "vkGetPhysicalDeviceFeatures2" if is_set("NO_ADDRESSES") => {
                call.chained::<vk::PhysicalDeviceBufferDeviceAddressFeatures>(1).unwrap().buffer_device_address =
                    vk::FALSE
            }
            "vkGetPhysicalDeviceMemoryProperties" if is_set("SMALL_HEAP") => *call.pointee(1) = two_heaps(),
            "vkGetBufferMemoryRequirements" | "vkGetImageMemoryRequirements" if is_set("SMALL_HEAP") => {
                call.pointee::<vk::MemoryRequirements>(2).memory_type_bits = 0b11
            }
            "vkGetQueryPoolResults" if is_set("ZERO_TIMESTAMPS") => {
                std::ptr::write_bytes(call.pointee::<u8>(5), 0, call.wide_number(4) as usize)
            }
            "vkGetPhysicalDeviceSurfaceFormatsKHR" if is_set("SRGB_ONLY") => call
                .list::<vk::SurfaceFormatKHR>(3)
                .iter_mut()
                .for_each(|offer| offer.format = vk::Format::B8G8R8A8_SRGB),
            _ => {}
        }
    }
}

fn two_heaps() -> vk::PhysicalDeviceMemoryProperties {
    let on_host = Memory::HOST_VISIBLE | Memory::HOST_COHERENT | Memory::HOST_CACHED;
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[
            vk::MemoryHeap { size: SMALL_HEAP_BYTES, flags: vk::MemoryHeapFlags::DEVICE_LOCAL },
            vk::MemoryHeap { size: 2 << 30, flags: vk::MemoryHeapFlags::empty() },
        ])
        .memory_types(&[
            vk::MemoryType { property_flags: Memory::DEVICE_LOCAL, heap_index: 0 },
            vk::MemoryType { property_flags: on_host, heap_index: 1 },
        ])
}

/// Both types are really lavapipe's first.
unsafe fn allocate(call: &Call, real: impl Fn() -> vk::Result) -> vk::Result {
    // SAFETY: the call is vkAllocateMemory.
    let (info, mut held) = (unsafe { call.pointee::<vk::MemoryAllocateInfo>(1) }, IN_SMALL_HEAP.lock().unwrap());
    let (is_local, size) = (std::mem::take(&mut info.memory_type_index) == 0, info.allocation_size);
    if is_local && held.values().sum::<u64>() + size > SMALL_HEAP_BYTES {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    let result = real();
    // SAFETY: as above.
    held.extend(is_local.then(|| (unsafe { *call.pointee::<vk::DeviceMemory>(3) }, size)));
    result
}

fn warn_falsely() {
    let (entry, instance) = real_instance();
    let objects = [vk::DebugUtilsObjectNameInfoEXT::default().object_handle(instance.handle())];
    let message = vk::DebugUtilsMessengerCallbackDataEXT::default()
        .message_id_name(c"WARNING-vkGetDeviceProcAddr-device")
        .message(c"a function that the loader itself looks up")
        .objects(&objects);
    let (severity, kind) =
        (vk::DebugUtilsMessageSeverityFlagsEXT::WARNING, vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION);
    // SAFETY: the program's instance always has this extension.
    unsafe {
        ash::ext::debug_utils::Instance::new(&entry, &instance).submit_debug_utils_message(severity, kind, &message)
    };
}
