//! Buffers and images, with their memory from gpu-allocator.

use super::{Commands, Gpu, Owned};
use anyhow::{Context, Result, ensure};
use ash::vk;
use bytemuck::Pod;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;

/// All of an image with one mip level and one layer, as barriers and views name it.
pub const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// The same, as copies and blits name it.
pub const COLOR_LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

const STAGING_BYTES: usize = 32 << 20;

impl Gpu {
    /// Refuses, with the figures, something that cannot fit: `total` bytes, `largest` of them in one piece.
    #[doc(hidden)]
    pub fn check_room(&self, what: &str, total: u64, largest: u64) -> Result<()> {
        let mb = |bytes: u64| bytes.div_ceil(1_000_000);
        let adapter = &self.adapter;
        ensure!(
            total <= adapter.memory,
            "{what} needs {} MB of device memory, and {} has {} MB",
            mb(total),
            adapter.name,
            mb(adapter.memory)
        );
        ensure!(
            largest <= adapter.largest_allocation,
            "{what} needs {} MB in one piece, and {} allows {} MB",
            mb(largest),
            adapter.name,
            mb(adapter.largest_allocation)
        );
        Ok(())
    }
}

struct Memory {
    allocation: Allocation,
    gpu: Arc<Gpu>,
}

impl Memory {
    fn new(
        gpu: &Arc<Gpu>,
        name: &str,
        needs: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self> {
        gpu.check_room(name, needs.size, needs.size)?;
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name, requirements: needs, location, linear, allocation_scheme };
        let mut allocator = gpu.allocator();
        let mut allocation = allocator.allocate(&request);
        if allocation.is_err() && location == MemoryLocation::GpuOnly && gpu.adapter.is_integrated() {
            allocation = allocator.allocate(&AllocationCreateDesc { location: MemoryLocation::CpuToGpu, ..request });
        }
        let allocation = allocation.with_context(|| {
            let [needed, used, all] =
                [needs.size, allocator.capacity(), gpu.adapter.memory].map(|bytes| bytes as f64 / 1e6);
            format!("\"{name}\" needs {needed:.1} MB; meanlight holds {used:.0} MB of the device's {all:.0} MB")
        })?;
        Ok(Self { allocation, gpu: gpu.clone() })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Freeing fails only for an allocation of another allocator.
        let _ = self.gpu.allocator().free(std::mem::take(&mut self.allocation));
    }
}

/// A copy to the device. Dropping it waits for that.
struct Upload {
    commands: Commands,
    _staging: Buffer,
}

/// A buffer that shaders can reach through a descriptor or by its address.
pub struct Buffer {
    upload: Option<Box<Upload>>,
    pub raw: Owned<vk::Buffer>,
    pub size: usize,
    memory: Memory,
}

impl Buffer {
    /// In the device's own memory.
    pub fn on_device(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        Self::new(gpu, name, size, MemoryLocation::GpuOnly)
    }

    /// Zeroed, mapped and coherent, for the host to read and write.
    pub fn mapped(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        let mut buffer = Self::on_host(gpu, name, size)?;
        buffer.bytes_mut().fill(0);
        Ok(buffer)
    }

    /// The same but not zeroed, which takes a while. It must be written before it is read.
    pub fn on_host(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        Self::new(gpu, name, size, MemoryLocation::GpuToCpu)
    }

    /// In the device's own memory, holding `data`. It waits for the upload.
    pub fn with_data<T: Pod>(gpu: &Arc<Gpu>, name: &str, data: &[T]) -> Result<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let buffer = Self::on_device(gpu, name, bytes.len())?;
        for (index, chunk) in bytes.chunks(STAGING_BYTES).enumerate() {
            buffer.start_upload(index * STAGING_BYTES, chunk)?.commands.wait()?;
        }
        Ok(buffer)
    }

    /// The same for a little data, which must not be empty. It does not wait: all that is submitted later sees the data.
    pub fn with_data_on_its_way<T: Pod>(gpu: &Arc<Gpu>, name: &str, data: &[T]) -> Result<Self> {
        let mut buffer = Self::on_device(gpu, name, size_of_val(data))?;
        buffer.upload = Some(Box::new(buffer.start_upload(0, bytemuck::cast_slice(data))?));
        Ok(buffer)
    }

    fn start_upload(&self, offset: usize, bytes: &[u8]) -> Result<Upload> {
        let gpu = &self.raw.gpu;
        let mut staging = Self::on_host(gpu, "staging buffer", bytes.len())?;
        staging.bytes_mut().copy_from_slice(bytes);
        let region = vk::BufferCopy { src_offset: 0, dst_offset: offset as u64, size: bytes.len() as u64 };
        // This memory may have been another buffer's, whose last reader a fence has shown to be done. Validation layer
        // 1.3.239 can forget that wait if another thread submits at the same moment, so the order is repeated here.
        let was_read = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::COMPUTE_SHADER | vk::PipelineStageFlags2::COPY)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::COPY)
            .dst_access_mask(vk::AccessFlags2::TRANSFER_WRITE)];
        // A fence tells the host that the copy is done; shaders still need its writes made visible.
        let copied = [vk::BufferMemoryBarrier2::default()
            .buffer(*self.raw)
            .size(vk::WHOLE_SIZE)
            .src_stage_mask(vk::PipelineStageFlags2::COPY)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::COMPUTE_SHADER)
            .dst_access_mask(vk::AccessFlags2::UNIFORM_READ | vk::AccessFlags2::SHADER_READ)];
        // SAFETY: the region lies in both buffers, and the upload is dropped before either.
        let commands = Commands::start_once(gpu, "upload", |device, cmd| unsafe {
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&was_read));
            device.cmd_copy_buffer(cmd, *staging.raw, *self.raw, &[region]);
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().buffer_memory_barriers(&copied));
        })?;
        Ok(Upload { commands, _staging: staging })
    }

    fn new(gpu: &Arc<Gpu>, name: &str, size: usize, location: MemoryLocation) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER;
        let for_structures =
            Usage::ACCELERATION_STRUCTURE_STORAGE_KHR | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let usage = usage
            | if gpu.has_ray_queries { for_structures } else { Usage::empty() }
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS
            | Usage::UNIFORM_TEXEL_BUFFER;
        gpu.check_room(name, size as u64, size as u64)?;
        // Vulkan has no empty buffers.
        let info = vk::BufferCreateInfo::default().size(size.max(16) as u64).usage(usage);
        let device = &gpu.vk.device;
        // SAFETY: the memory is allocated to the buffer's own requirements, and lives as long as it does.
        unsafe {
            let raw = Owned::new(gpu, name, device.create_buffer(&info, None))?;
            let mut needs = device.get_buffer_memory_requirements(*raw);
            // Enough for any struct that is read by address, and for a structure's scratch space.
            needs.alignment = needs.alignment.max(256);
            let memory = Memory::new(gpu, name, needs, location, true)?;
            device.bind_buffer_memory(*raw, memory.allocation.memory(), memory.allocation.offset())?;
            Ok(Self { upload: None, raw, size, memory })
        }
    }

    pub fn address(&self) -> vk::DeviceAddress {
        let info = vk::BufferDeviceAddressInfo::default().buffer(*self.raw);
        // SAFETY: every buffer is made with the usage that this needs.
        unsafe { self.raw.gpu.vk.device.get_buffer_device_address(&info) }
    }

    /// The contents of a mapped buffer. Wait first for the work that writes it.
    pub fn contents<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory.allocation.mapped_slice().expect("a mapped buffer")[..self.size])
    }

    /// The contents of a mapped buffer. Wait first for the work that uses it.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory.allocation.mapped_slice_mut().expect("a mapped buffer")[..self.size]
    }
}

/// A buffer on the device that shaders can also read as texels, which lavapipe does many times faster.
pub struct TexelBuffer {
    pub view: Owned<vk::BufferView>,
    pub buffer: Buffer,
    /// False if the device allows the view only the buffer's start. Vulkan promises a mere 65,536 texels.
    pub is_all_in_view: bool,
}

impl TexelBuffer {
    /// With texels of four 32-bit words.
    pub fn with_data<T: Pod>(gpu: &Arc<Gpu>, name: &str, data: &[T]) -> Result<Self> {
        Self::of(Buffer::with_data(gpu, name, data)?, name, vk::Format::R32G32B32A32_UINT, 16)
    }

    /// With texels of four half floats.
    pub fn of_halves(gpu: &Arc<Gpu>, name: &str, texels: usize) -> Result<Self> {
        Self::of(Buffer::on_device(gpu, name, 8 * texels)?, name, vk::Format::R16G16B16A16_SFLOAT, 8)
    }

    fn of(buffer: Buffer, name: &str, format: vk::Format, texel_bytes: u64) -> Result<Self> {
        let gpu = &buffer.raw.gpu;
        let limit = texel_bytes * u64::from(gpu.adapter.properties.limits.max_texel_buffer_elements);
        let is_all_in_view = buffer.size as u64 <= limit;
        let info = vk::BufferViewCreateInfo::default().buffer(*buffer.raw).format(format).range(if is_all_in_view {
            vk::WHOLE_SIZE
        } else {
            limit
        });
        // SAFETY: every device has both formats for texel buffers, and the size has been checked.
        let view =
            Owned::new(gpu, &format!("view of {name}"), unsafe { gpu.vk.device.create_buffer_view(&info, None) })?;
        Ok(Self { view, buffer, is_all_in_view })
    }
}

/// A 2D storage image that can also be copied and blitted. Its layout starts as `UNDEFINED`.
pub struct Image {
    pub view: Owned<vk::ImageView>,
    pub raw: Owned<vk::Image>,
    pub extent: vk::Extent2D,
    pub format: vk::Format,
    _memory: Memory,
}

impl Image {
    pub fn new(gpu: &Arc<Gpu>, name: &str, [width, height]: [u32; 2], format: vk::Format) -> Result<Self> {
        let limit = gpu.adapter.properties.limits.max_image_dimension2_d;
        let extent = vk::Extent2D { width, height };
        ensure!(
            (1..=limit).contains(&width) && (1..=limit).contains(&height),
            "a picture of {width}x{height} is needed, and {} allows 1 to {limit} pixels a side",
            gpu.adapter.name
        );
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(
                vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            );
        let device = &gpu.vk.device;
        // SAFETY: the memory is allocated to the image's own requirements, and lives as long as it does.
        unsafe {
            let raw = Owned::new(gpu, name, device.create_image(&info, None))?;
            let memory =
                Memory::new(gpu, name, device.get_image_memory_requirements(*raw), MemoryLocation::GpuOnly, false)?;
            device.bind_image_memory(*raw, memory.allocation.memory(), memory.allocation.offset())?;
            Ok(Self { view: view_of(gpu, name, *raw, format)?, raw, extent, format, _memory: memory })
        }
    }

    pub fn size(&self) -> [u32; 2] {
        [self.extent.width, self.extent.height]
    }
}

pub(super) fn view_of(
    gpu: &Arc<Gpu>,
    name: &str,
    image: vk::Image,
    format: vk::Format,
) -> Result<Owned<vk::ImageView>> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(format)
        .subresource_range(WHOLE_IMAGE);
    // SAFETY: both callers pass a live image with its own format.
    Owned::new(gpu, &format!("view of {name}"), unsafe { gpu.vk.device.create_image_view(&info, None) })
}
