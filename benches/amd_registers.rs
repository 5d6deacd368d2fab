//! How many registers Mesa's AMD compiler gives the trace shaders of some scenes. It needs RADV, but no AMD card.
//!
//!     cargo run --release --example amd_registers -- cornell MODEL.glb
//!
//! It fails if any shader spills. `RADV_FORCE_FAMILY` chooses another chip than `navi21`.
#![allow(unsafe_code)]

use anyhow::{Context, Result, ensure};
use ash::vk::{self, DescriptorType as Kind};
use ash::{Device, khr};
use meanlight::Scene;
use meanlight::internals::{FRAME, Quantity, TraceConstants};
use meanlight::scene::packed::code::{FEATURE_BY_ADDRESS, SAMPLES_A_SHARER};
use std::collections::HashMap;

const SPILLS: [&str; 2] = ["Spilled VGPRs", "Spilled SGPRs"];
const SHOWN: [&str; 5] = ["VGPRs", SPILLS[0], SPILLS[1], "Scratch size", "Subgroups per SIMD"];

fn main() -> Result<()> {
    if std::env::var_os("RADV_FORCE_FAMILY").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("RADV_FORCE_FAMILY", "navi21") };
    }
    // SAFETY: the system's Vulkan loader, which stays loaded until the end.
    let entry = unsafe { ash::Entry::load() }?;
    let compiler = Compiler::new(&entry)?;
    println!("| Scene | Shader | {} |\n|{}", SHOWN.join(" | "), "---|".repeat(2 + SHOWN.len()));
    let mut spills = 0;
    for name in std::env::args().skip(1) {
        let features =
            Scene::open(&name)?.as_model().context("spheres is no model")?.shader_features() | FEATURE_BY_ADDRESS;
        let (tree, structure) = (Kind::UNIFORM_TEXEL_BUFFER, Kind::ACCELERATION_STRUCTURE_KHR);
        for (shader, spirv, hierarchy, quantity, shared_results) in [
            ("light", FRAME.trace_model, tree, Quantity::Radiance, 1),
            ("light, in a small picture", FRAME.trace_model, tree, Quantity::Radiance, 64 * SAMPLES_A_SHARER),
            ("passes", FRAME.trace_model_pass, tree, Quantity::Surface, 1),
            ("light, by ray queries", FRAME.trace_model_queries, structure, Quantity::Radiance, 1),
            (
                "the same in a small picture",
                FRAME.trace_model_queries,
                structure,
                Quantity::Radiance,
                64 * SAMPLES_A_SHARER,
            ),
            ("passes, by ray queries", FRAME.trace_model_queries_pass, structure, Quantity::Surface, 1),
        ] {
            let figures =
                compiler.statistics(&spirv, hierarchy, [1, 0, 0, features, quantity as u32, 1, shared_results])?;
            println!("| {name} | {shader} | {} |", SHOWN.map(|figure| figures[figure].to_string()).join(" | "));
            spills += SPILLS.iter().map(|&figure| figures[figure]).sum::<u64>();
        }
    }
    ensure!(spills == 0, "{spills} registers were spilled");
    Ok(())
}

/// A device with no hardware behind it. Its objects are left to the end of the process.
struct Compiler {
    device: Device,
    executables: khr::pipeline_executable_properties::Device,
}

impl Compiler {
    fn new(entry: &ash::Entry) -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let extensions = [
            khr::pipeline_executable_properties::NAME,
            khr::ray_query::NAME,
            khr::acceleration_structure::NAME,
            khr::deferred_host_operations::NAME,
        ]
        .map(|name| name.as_ptr());
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut addresses = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
        let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default().ray_query(true);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: valid create infos, for what RADV has.
        unsafe {
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_radv = |&device: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(device);
                properties.device_name_as_c_str().is_ok_and(|name| name.to_string_lossy().contains("RADV"))
            };
            let radv =
                instance.enumerate_physical_devices()?.into_iter().find(is_radv).context("RADV is not installed")?;
            let device = instance.create_device(radv, &info.push_next(&mut addresses).push_next(&mut queries), None)?;
            Ok(Self { executables: khr::pipeline_executable_properties::Device::new(&instance, &device), device })
        }
    }

    fn statistics(&self, spirv: &[u8], hierarchy: Kind, constants: [u32; 7]) -> Result<HashMap<String, u64>> {
        let (device, stage) = (&self.device, vk::ShaderStageFlags::COMPUTE);
        let set_layout = |kinds: [Kind; 3]| {
            let binding =
                |(number, kind)| vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(kind);
            let bindings: Vec<_> =
                (0..).zip(kinds).map(|one| binding(one).descriptor_count(1).stage_flags(stage)).collect();
            // SAFETY: a valid create info.
            unsafe {
                device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
            }
        };
        let sets = [
            set_layout([Kind::STORAGE_IMAGE, Kind::STORAGE_IMAGE, Kind::STORAGE_BUFFER])?,
            set_layout([Kind::UNIFORM_BUFFER, hierarchy, Kind::UNIFORM_TEXEL_BUFFER])?,
        ];
        let ranges =
            [vk::PushConstantRange { stage_flags: stage, offset: 0, size: size_of::<TraceConstants>() as u32 }];
        let entries =
            [0, 1, 2, 3, 4, 5, 6].map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 });
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::bytes_of(&constants));
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(spirv);
        // SAFETY: the layout is the one that the renderer gives these shaders. RADV's figures are all integers.
        unsafe {
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
                .stage(stage.specialization_info(&specialization))
                .layout(device.create_pipeline_layout(&layout, None)?);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];
            let figures = self
                .executables
                .get_pipeline_executable_statistics(&vk::PipelineExecutableInfoKHR::default().pipeline(pipeline))?;
            let named = |figure: &vk::PipelineExecutableStatisticKHR| {
                Ok((figure.name_as_c_str()?.to_string_lossy().into(), figure.value.u64))
            };
            figures.iter().map(named).collect()
        }
    }
}
