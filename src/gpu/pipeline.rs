//! Descriptor sets and pipelines.

use super::{Buffer, Gpu, Image, Owned, Structure, TexelBuffer};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// What one binding of a set holds. Bindings are numbered by their position.
pub type Binding = vk::DescriptorType;

/// The object behind one binding.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    /// Used in the `GENERAL` layout, the only one that Vulkan 1.3 allows a storage image.
    StorageImage(&'a Image),
    StorageBuffer(&'a Buffer),
    UniformBuffer(&'a Buffer),
    TexelBuffer(&'a TexelBuffer),
    Structure(&'a Structure),
}

impl Resource<'_> {
    pub fn binding(&self) -> Binding {
        match self {
            Self::StorageImage(_) => Binding::STORAGE_IMAGE,
            Self::StorageBuffer(_) => Binding::STORAGE_BUFFER,
            Self::UniformBuffer(_) => Binding::UNIFORM_BUFFER,
            Self::TexelBuffer(_) => Binding::UNIFORM_TEXEL_BUFFER,
            Self::Structure(_) => Binding::ACCELERATION_STRUCTURE_KHR,
        }
    }
}

/// Layouts that are defined alike are compatible, so each set and each pipeline simply makes its own.
fn set_layout(gpu: &Arc<Gpu>, name: &str, bindings: &[Binding]) -> Result<Owned<vk::DescriptorSetLayout>> {
    let describe = |(number, &kind)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let bindings: Vec<_> = (0..).zip(bindings).map(describe).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: a valid create info.
    Owned::new(gpu, &format!("{name} set layout"), unsafe { gpu.vk.device.create_descriptor_set_layout(&info, None) })
}

/// A descriptor set for compute shaders, written once and never again.
pub struct DescriptorSet {
    pub raw: vk::DescriptorSet,
    pool: Owned<vk::DescriptorPool>,
    _layout: Owned<vk::DescriptorSetLayout>,
}

impl DescriptorSet {
    /// The resources must outlive every submit that uses the set.
    pub fn new(gpu: &Arc<Gpu>, name: &str, resources: &[Resource]) -> Result<Self> {
        let device = &gpu.vk.device;
        let bindings: Vec<_> = resources.iter().map(Resource::binding).collect();
        let layout = set_layout(gpu, name, &bindings)?;
        let sizes: Vec<_> = bindings.iter().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        // SAFETY: the pool is sized for exactly this set, which is freed with it.
        let set = unsafe {
            let pool = Owned::new(gpu, &format!("{name} pool"), device.create_descriptor_pool(&pool, None))?;
            let layouts = [*layout];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
            Self { raw: device.allocate_descriptor_sets(&info)?[0], pool, _layout: layout }
        };
        gpu.set_name(set.raw, name)?;

        for (number, resource) in (0..).zip(resources) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set.raw)
                .dst_binding(number)
                .descriptor_type(resource.binding());
            let (images, buffers, mut structures);
            let write = match resource {
                Resource::StorageImage(image) => {
                    images = [vk::DescriptorImageInfo::default()
                        .image_view(*image.view)
                        .image_layout(vk::ImageLayout::GENERAL)];
                    write.image_info(&images)
                }
                Resource::TexelBuffer(buffer) => write.texel_buffer_view(std::slice::from_ref(&*buffer.view)),
                Resource::Structure(structure) => {
                    structures = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                        .acceleration_structures(std::slice::from_ref(&*structure.raw));
                    write.descriptor_count(1).push_next(&mut structures)
                }
                Resource::StorageBuffer(buffer) | Resource::UniformBuffer(buffer) => {
                    buffers = [vk::DescriptorBufferInfo::default().buffer(*buffer.raw).range(vk::WHOLE_SIZE)];
                    write.buffer_info(&buffers)
                }
            };
            // SAFETY: the set is new, so nothing is using it.
            unsafe { device.update_descriptor_sets(&[write], &[]) };
        }
        Ok(set)
    }
}

impl Drop for DescriptorSet {
    fn drop(&mut self) {
        self.pool.gpu.forget_name(self.raw);
    }
}

/// A pipeline with its layout.
pub struct Pipeline {
    pub raw: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    _set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
}

impl Pipeline {
    /// A compute pipeline whose push constants are a `Push`. `constants[i]` is specialization constant `i`.
    pub fn compute<Push>(
        gpu: &Arc<Gpu>,
        name: &str,
        spirv: &[u8],
        sets: &[&[Binding]],
        constants: &[u32],
    ) -> Result<Self> {
        let set_layouts: Vec<_> = sets.iter().map(|set| set_layout(gpu, name, set)).collect::<Result<_>>()?;
        let layout = pipeline_layout::<Push>(gpu, name, &set_layouts, vk::ShaderStageFlags::COMPUTE)?;
        let module = shader_module(gpu, name, spirv)?;
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let stage = stage(vk::ShaderStageFlags::COMPUTE, *module).specialization_info(&specialization);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(*layout);
        // SAFETY: the module and the layout are alive, and a test holds the shaders against the layouts.
        let created = unsafe { gpu.vk.device.create_compute_pipelines(gpu.pipeline_cache, &[info], None) };
        let raw = Owned::new(gpu, name, created.map(|all| all[0]).map_err(|(_, error)| error))?;
        Ok(Self { raw, layout, _set_layouts: set_layouts })
    }

    /// A pipeline that blends premultiplied triangles over an image of `format`, with dynamic rendering,
    /// viewport and scissor. Both stages see the push constants.
    pub fn overlay<Push>(
        gpu: &Arc<Gpu>,
        name: &str,
        [vertex, fragment]: [&[u8]; 2],
        vertices: &vk::PipelineVertexInputStateCreateInfo,
        format: vk::Format,
    ) -> Result<Self> {
        use vk::ShaderStageFlags as Stage;
        let layout = pipeline_layout::<Push>(gpu, name, &[], Stage::VERTEX | Stage::FRAGMENT)?;
        let (vertex, fragment) = (shader_module(gpu, name, vertex)?, shader_module(gpu, name, fragment)?);
        let stages = [stage(Stage::VERTEX, *vertex), stage(Stage::FRAGMENT, *fragment)];
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let over = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&over);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let formats = [format];
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(*layout)
            .push_next(&mut rendering);
        // SAFETY: all that `info` points to is alive.
        let created = unsafe { gpu.vk.device.create_graphics_pipelines(gpu.pipeline_cache, &[info], None) };
        let raw = Owned::new(gpu, name, created.map(|all| all[0]).map_err(|(_, error)| error))?;
        Ok(Self { raw, layout, _set_layouts: Vec::new() })
    }
}

fn stage(stage: vk::ShaderStageFlags, module: vk::ShaderModule) -> vk::PipelineShaderStageCreateInfo<'static> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
}

fn shader_module(gpu: &Arc<Gpu>, name: &str, spirv: &[u8]) -> Result<Owned<vk::ShaderModule>> {
    let words = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    // SAFETY: the code is shaderc's output for Vulkan.
    Owned::new(gpu, &format!("{name} shader"), unsafe { gpu.vk.device.create_shader_module(&info, None) })
}

fn pipeline_layout<Push>(
    gpu: &Arc<Gpu>,
    name: &str,
    sets: &[Owned<vk::DescriptorSetLayout>],
    stage_flags: vk::ShaderStageFlags,
) -> Result<Owned<vk::PipelineLayout>> {
    const { assert!(size_of::<Push>() <= 128, "Vulkan promises only 128 bytes of push constants") };
    let sets: Vec<_> = sets.iter().map(|set| **set).collect();
    let ranges = [vk::PushConstantRange { stage_flags, offset: 0, size: size_of::<Push>() as u32 }];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
    // SAFETY: a valid create info.
    Owned::new(gpu, &format!("{name} layout"), unsafe { gpu.vk.device.create_pipeline_layout(&info, None) })
}
