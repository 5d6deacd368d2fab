//! Acceleration structures: the driver's own trees over triangles and over instances, for ray queries.

use super::{Buffer, Commands, Gpu, Owned};
use anyhow::{Context, Result};
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use std::sync::Arc;

/// The slowest GPUs with ray queries build this many in a fraction of the watchdog's two seconds.
const PRIMITIVES_A_SUBMIT: u32 = 1 << 21;
/// A structure costs about as much time as this many triangles do, however few it has.
const OVERHEAD: u32 = 1 << 11;
/// The most that a device may ask of scratch space.
const SCRATCH_ALIGNMENT: u64 = 256;

/// What a structure is built over. It lies in a buffer of [`Buffer::with_data`], and is not needed afterwards.
#[derive(Clone, Copy)]
pub enum Geometry {
    /// Three corners for each, every one of them three floats at the start of 16 bytes.
    Triangles { address: vk::DeviceAddress, count: u32 },
    /// `vk::AccelerationStructureInstanceKHR`s.
    Instances { address: vk::DeviceAddress, count: u32 },
}

impl Geometry {
    /// One build cannot be cut into several submits. So more triangles than this need several structures.
    pub const MOST_TRIANGLES: u32 = PRIMITIVES_A_SUBMIT;

    fn count(&self) -> u32 {
        let (Self::Triangles { count, .. } | Self::Instances { count, .. }) = *self;
        count
    }

    fn level(&self) -> vk::AccelerationStructureTypeKHR {
        match self {
            Self::Triangles { .. } => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
            Self::Instances { .. } => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
        }
    }

    fn describe(&self) -> vk::AccelerationStructureGeometryKHR<'static> {
        let at = |device_address| vk::DeviceOrHostAddressConstKHR { device_address };
        let (kind, data) = match *self {
            Self::Triangles { address, count } => {
                let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(at(address))
                    .vertex_stride(16)
                    .max_vertex(3 * count - 1)
                    .index_type(vk::IndexType::NONE_KHR);
                (vk::GeometryTypeKHR::TRIANGLES, vk::AccelerationStructureGeometryDataKHR { triangles })
            }
            Self::Instances { address, .. } => {
                let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(at(address));
                (vk::GeometryTypeKHR::INSTANCES, vk::AccelerationStructureGeometryDataKHR { instances })
            }
        };
        vk::AccelerationStructureGeometryKHR::default().geometry_type(kind).geometry(data)
    }
}

pub struct Structure {
    pub raw: Owned<vk::AccelerationStructureKHR>,
    _buffer: Buffer,
}

impl Structure {
    /// A compacted structure for each geometry, in the same order. It waits for them.
    pub fn build_all(gpu: &Arc<Gpu>, name: &str, mut geometries: &[Geometry]) -> Result<Vec<Self>> {
        let mut structures = Vec::new();
        while !geometries.is_empty() {
            let mut work = 0;
            let fitting = geometries.iter().take_while(|geometry| {
                work += geometry.count() + OVERHEAD;
                work <= PRIMITIVES_A_SUBMIT
            });
            let (batch, rest) = geometries.split_at(fitting.count().max(1));
            let (built, compact_sizes) = build(gpu, name, batch)?;
            structures.extend(compact(gpu, name, batch, &built, &compact_sizes)?);
            geometries = rest;
        }
        Ok(structures)
    }

    /// By which an instance names it.
    pub fn address(&self) -> vk::DeviceAddress {
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(*self.raw);
        // SAFETY: the structure is alive.
        unsafe { self.raw.gpu.vk.acceleration.get_acceleration_structure_device_address(&info) }
    }

    fn empty(gpu: &Arc<Gpu>, name: &str, geometry: &Geometry, size: u64) -> Result<Self> {
        let buffer = Buffer::on_device(gpu, &format!("memory of {name}"), size as usize)?;
        let info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(*buffer.raw).size(size).ty(geometry.level());
        // SAFETY: the buffer has this size, and lives as long as the structure does.
        let raw = Owned::new(gpu, name, unsafe { gpu.vk.acceleration.create_acceleration_structure(&info, None) })?;
        Ok(Self { raw, _buffer: buffer })
    }
}

/// Builds in one submit. Returns the structures, and the size that each has turned out to need.
fn build(gpu: &Arc<Gpu>, name: &str, batch: &[Geometry]) -> Result<(Vec<Structure>, Vec<u64>)> {
    use vk::BuildAccelerationStructureFlagsKHR as Flags;
    let calls = &gpu.vk.acceleration;
    let described: Vec<_> = batch.iter().map(|geometry| [geometry.describe()]).collect();
    let (mut builds, mut structures, mut scratch_offsets, mut scratch_bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (geometry, described) in batch.iter().zip(&described) {
        let build = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(geometry.level())
            .flags(Flags::PREFER_FAST_TRACE | Flags::ALLOW_COMPACTION)
            .geometries(described);
        let (mut sizes, on_device) = (Default::default(), vk::AccelerationStructureBuildTypeKHR::DEVICE);
        // SAFETY: there is one count for the one geometry.
        unsafe { calls.get_acceleration_structure_build_sizes(on_device, &build, &[geometry.count()], &mut sizes) };
        let structure = Structure::empty(gpu, name, geometry, sizes.acceleration_structure_size)?;
        builds.push(build.dst_acceleration_structure(*structure.raw));
        structures.push(structure);
        // Builds of one command run at the same time, so each needs scratch space of its own.
        scratch_offsets.push(scratch_bytes);
        scratch_bytes += sizes.build_scratch_size.next_multiple_of(SCRATCH_ALIGNMENT);
    }
    let scratch = Buffer::on_device(gpu, "scratch space", scratch_bytes as usize)?;
    for (build, offset) in builds.iter_mut().zip(scratch_offsets) {
        build.scratch_data.device_address = scratch.address() + offset;
    }
    let range =
        |geometry: &Geometry| [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(geometry.count())];
    let ranges: Vec<_> = batch.iter().map(range).collect();
    let ranges: Vec<_> = ranges.iter().map(|one| &one[..]).collect();

    let (count, query) = (batch.len() as u32, vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR);
    let info = vk::QueryPoolCreateInfo::default().query_type(query).query_count(count);
    // SAFETY: a valid create info.
    let pool = Owned::new(gpu, "compacted sizes", unsafe { gpu.vk.device.create_query_pool(&info, None) })?;
    let handles: Vec<_> = structures.iter().map(|structure| *structure.raw).collect();

    // A copy wrote the triangles or the instances, and the build reads them. That counts as a shader's read, and
    // not as a structure's. Without this, it could build over what was in that memory before.
    let uploaded = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::COPY,
        src_access_mask: Access::TRANSFER_WRITE,
        dst_stage_mask: Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
        dst_access_mask: Access::SHADER_READ,
        ..Default::default()
    }];
    // The build wrote the structures. The query of their sizes reads them, and so does the copy that compacts them.
    // Both belong to the build's own stage.
    let built = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
        src_access_mask: Access::ACCELERATION_STRUCTURE_WRITE_KHR,
        dst_stage_mask: Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
        dst_access_mask: Access::ACCELERATION_STRUCTURE_READ_KHR,
        ..Default::default()
    }];
    // SAFETY: each structure and its scratch space have the size that the driver asked for, and outlive the wait.
    Commands::run_once(gpu, "structure build", |device, cmd| unsafe {
        device.cmd_reset_query_pool(cmd, *pool, 0, count);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&uploaded));
        calls.cmd_build_acceleration_structures(cmd, &builds, &ranges);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&built));
        calls.cmd_write_acceleration_structures_properties(cmd, &handles, query, *pool, 0);
    })?;
    let (mut sizes, flags) = (vec![0u64; batch.len()], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
    // SAFETY: there is room for a 64-bit result of each query.
    unsafe { gpu.vk.device.get_query_pool_results(*pool, 0, &mut sizes, flags) }
        .context("reading the structures' sizes")?;
    Ok((structures, sizes))
}

/// A build is given room for the worst case. This copies each structure into just as much as it needs.
fn compact(
    gpu: &Arc<Gpu>,
    name: &str,
    batch: &[Geometry],
    built: &[Structure],
    sizes: &[u64],
) -> Result<Vec<Structure>> {
    let smaller = |(geometry, &size)| Structure::empty(gpu, name, geometry, size);
    let compacted: Vec<_> = batch.iter().zip(sizes).map(smaller).collect::<Result<_>>()?;
    // The copies wrote the structures. A build over instances of them reads them, and so does each ray query.
    // Without this, the first rays could walk through half a tree.
    let copied = [vk::MemoryBarrier2 {
        src_stage_mask: Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
        src_access_mask: Access::ACCELERATION_STRUCTURE_WRITE_KHR,
        dst_stage_mask: Stage::ACCELERATION_STRUCTURE_BUILD_KHR | Stage::COMPUTE_SHADER,
        dst_access_mask: Access::ACCELERATION_STRUCTURE_READ_KHR,
        ..Default::default()
    }];
    // SAFETY: each new structure has the size that the query gave, and all outlive the wait.
    Commands::run_once(gpu, "structure compaction", |device, cmd| unsafe {
        for (from, to) in built.iter().zip(&compacted) {
            let copy = vk::CopyAccelerationStructureInfoKHR::default().src(*from.raw).dst(*to.raw);
            gpu.vk
                .acceleration
                .cmd_copy_acceleration_structure(cmd, &copy.mode(vk::CopyAccelerationStructureModeKHR::COMPACT));
        }
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&copied));
    })?;
    Ok(compacted)
}
