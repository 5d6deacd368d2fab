//! A model as ray queries see it: a structure over each group's triangles, and one over their instances.

use crate::gpu::{Buffer, Geometry, Gpu, Structure, TexelBuffer};
use crate::scene::Model;
use crate::scene::packed::{Instance, Triangle};
use anyhow::{Result, ensure};
use ash::vk;
use bytemuck::{Pod, Zeroable};
use std::collections::HashMap;
use std::sync::Arc;

/// Every device with ray queries takes this many.
const MOST_INSTANCES: usize = (1 << 24) - 1;

/// `vk::AccelerationStructureInstanceKHR`, as plain data. `shaders/model/ray_query.glsl` reads the two numbers.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PlacedPart {
    to_world: [[f32; 4]; 3],
    /// 24 bits for our own instance's index, and 8 for the mask.
    instance_and_mask: u32,
    /// 24 bits that only ray-tracing pipelines give a meaning, and 8 for the flags.
    part_and_flags: u32,
    structure: vk::DeviceAddress,
}

pub struct Structures {
    pub top: Structure,
    /// By the hash of a group's shape, and the number of its part.
    parts: HashMap<(u128, u32), Arc<Structure>>,
}

impl Structures {
    /// The triangles and the instances that the shaders read, and the structures over them. A group whose shape
    /// `earlier` has too keeps its structures.
    pub fn new(gpu: &Arc<Gpu>, model: &Model, earlier: Option<&Self>) -> Result<(TexelBuffer, Vec<Instance>, Self)> {
        let groups = &model.meshes().groups;
        let all: Vec<_> = groups.iter().flat_map(|group| &group.triangles).copied().collect();
        let triangles = TexelBuffer::with_data(gpu, "triangles", &all)?;

        let (mut parts, mut missing) = (HashMap::new(), HashMap::new());
        let (mut instances, mut placed, mut first_triangle) = (Vec::new(), Vec::new(), 0);
        for group in groups {
            let (hash, first_instance) = (group.shape_hash(0), instances.len());
            let numbered = group.maps.iter().zip(first_instance..);
            instances.extend(numbered.map(|(map, placement)| Instance::new(map, first_triangle as i32, placement)));
            for (part, own) in (0..).zip(group.triangles.chunks(Geometry::MOST_TRIANGLES as usize)) {
                let address = triangles.buffer.address() + (size_of::<Triangle>() * first_triangle) as u64;
                match earlier.and_then(|earlier| earlier.parts.get(&(hash, part))) {
                    Some(kept) => _ = parts.insert((hash, part), kept.clone()),
                    None => _ = missing.insert((hash, part), Geometry::Triangles { address, count: own.len() as u32 }),
                }
                placed.extend((first_instance..instances.len()).map(|instance| (instance, (hash, part))));
                first_triangle += own.len();
            }
            ensure!(
                placed.len() <= MOST_INSTANCES,
                "it has too many instances for ray queries. Try --traversal compute"
            );
        }
        let (keys, geometries): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        let built = Structure::build_all(gpu, "structure over triangles", &geometries)?;
        parts.extend(keys.into_iter().zip(built.into_iter().map(Arc::new)));

        let place = |&(instance, key @ (_, part)): &(usize, (u128, u32))| PlacedPart {
            to_world: instances[instance].to_world,
            instance_and_mask: instance as u32 | 0xFF << 24,
            part_and_flags: part,
            structure: parts[&key].address(),
        };
        let listed = Buffer::with_data(gpu, "placed structures", &placed.iter().map(place).collect::<Vec<_>>())?;
        let over_all = Geometry::Instances { address: listed.address(), count: placed.len() as u32 };
        let top = Structure::build_all(gpu, "structure over instances", &[over_all])?.remove(0);
        Ok((triangles, instances, Self { top, parts }))
    }
}
