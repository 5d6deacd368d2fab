//! With `LEAST_LIMITS` set, the device has the least that Vulkan 1.3 allows. The validation layer lies below this
//! library and sees the real limits, so a call that goes past one ends the program here.

use crate::call::{Call, is_set};
use ash::vk::{self, DescriptorType};
use std::collections::BTreeMap;
use std::sync::Mutex;

const IMAGE_SIDE: u32 = 4096;
const TEXELS: u32 = 65_536;
const GROUPS: u32 = 65_535;
const INVOCATIONS: u32 = 128;
const BUFFER_BYTES: u64 = 1 << 30;
const SETS: u32 = 4;
const DESCRIPTORS: [(DescriptorType, usize); 4] = [
    (DescriptorType::STORAGE_IMAGE, 4),
    (DescriptorType::STORAGE_BUFFER, 4),
    (DescriptorType::UNIFORM_BUFFER, 12),
    (DescriptorType::UNIFORM_TEXEL_BUFFER, 16),
];
/// The specialization constant that multiplies a workgroup's 64 invocations.
const RELAY_LEGS: usize = 5;

static BUFFER_SIZES: Mutex<BTreeMap<vk::Buffer, u64>> = Mutex::new(BTreeMap::new());
static SET_LAYOUTS: Mutex<BTreeMap<vk::DescriptorSetLayout, Vec<DescriptorType>>> = Mutex::new(BTreeMap::new());

/// After the call.
pub unsafe fn report(call: &Call) {
    if !is_set("LEAST_LIMITS") {
        return;
    }
    // SAFETY: each arm uses the types of its own function.
    unsafe {
        match call.name {
            "vkGetPhysicalDeviceProperties" => lower(&mut call.pointee::<vk::PhysicalDeviceProperties>(1).limits),
            "vkGetPhysicalDeviceProperties2" => {
                lower(&mut call.pointee::<vk::PhysicalDeviceProperties2>(1).properties.limits);
                call.chained::<vk::PhysicalDeviceMaintenance3Properties>(1).unwrap().max_memory_allocation_size =
                    BUFFER_BYTES;
                call.chained::<vk::PhysicalDeviceMaintenance4Properties>(1).unwrap().max_buffer_size = BUFFER_BYTES;
            }
            "vkGetPhysicalDeviceQueueFamilyProperties" => {
                call.list::<vk::QueueFamilyProperties>(2).iter_mut().for_each(|family| family.timestamp_valid_bits = 0)
            }
            "vkCreateBuffer" => {
                BUFFER_SIZES.lock().unwrap().insert(*call.pointee(3), call.pointee::<vk::BufferCreateInfo>(1).size);
            }
            "vkCreateDescriptorSetLayout" => {
                let info = call.pointee::<vk::DescriptorSetLayoutCreateInfo>(1);
                let bindings = std::slice::from_raw_parts(info.p_bindings, info.binding_count as usize);
                SET_LAYOUTS
                    .lock()
                    .unwrap()
                    .insert(*call.pointee(3), bindings.iter().map(|one| one.descriptor_type).collect());
            }
            _ => {}
        }
    }
}

fn lower(limits: &mut vk::PhysicalDeviceLimits) {
    *limits = vk::PhysicalDeviceLimits {
        max_image_dimension2_d: IMAGE_SIDE,
        max_texel_buffer_elements: TEXELS,
        max_uniform_buffer_range: 16_384,
        max_storage_buffer_range: 1 << 27,
        max_push_constants_size: 128,
        max_memory_allocation_count: 4096,
        buffer_image_granularity: 131_072,
        max_bound_descriptor_sets: SETS,
        max_compute_shared_memory_size: 16_384,
        max_compute_work_group_count: [GROUPS; 3],
        max_compute_work_group_invocations: INVOCATIONS,
        max_compute_work_group_size: [128, 128, 64],
        timestamp_compute_and_graphics: vk::FALSE,
        ..*limits
    };
}

/// Before the call.
pub unsafe fn enforce(call: &Call) {
    // SAFETY: passed on to the caller.
    assert!(!is_set("LEAST_LIMITS") || unsafe { is_within_limits(call) }, "{} goes past a limit", call.name);
}

unsafe fn is_within_limits(call: &Call) -> bool {
    // SAFETY: each arm uses the types of its own function.
    unsafe {
        match call.name {
            "vkCreateImage" => {
                let extent = call.pointee::<vk::ImageCreateInfo>(1).extent;
                extent.width.max(extent.height) <= IMAGE_SIDE
            }
            "vkCreateBuffer" => call.pointee::<vk::BufferCreateInfo>(1).size <= BUFFER_BYTES,
            "vkAllocateMemory" => call.pointee::<vk::MemoryAllocateInfo>(1).allocation_size <= BUFFER_BYTES,
            "vkCreateBufferView" => {
                let info = call.pointee::<vk::BufferViewCreateInfo>(1);
                info.range.min(BUFFER_SIZES.lock().unwrap()[&info.buffer]) <= 16 * u64::from(TEXELS)
            }
            "vkCreatePipelineLayout" => {
                let (info, known) = (call.pointee::<vk::PipelineLayoutCreateInfo>(1), SET_LAYOUTS.lock().unwrap());
                let sets = std::slice::from_raw_parts(info.p_set_layouts, info.set_layout_count as usize);
                let count = |kind| sets.iter().flat_map(|set| &known[set]).filter(|&&one| one == kind).count();
                info.set_layout_count <= SETS && DESCRIPTORS.iter().all(|&(kind, most)| count(kind) <= most)
            }
            "vkCreateComputePipelines" => {
                let constants = *call.pointee::<vk::ComputePipelineCreateInfo>(3).stage.p_specialization_info;
                constants.data_size <= 4 * RELAY_LEGS
                    || 64 * *constants.p_data.cast::<u32>().add(RELAY_LEGS) <= INVOCATIONS
            }
            "vkCmdDispatch" => (1..=3).all(|axis| call.number(axis) <= GROUPS),
            "vkCmdWriteTimestamp2" => false,
            _ => true,
        }
    }
}
