//! A model's buffers on the device. An edit uploads only what it has changed.

use crate::gpu::{Buffer, Gpu, Resource, TexelBuffer};
use crate::scene::packed::ModelUniforms;
use crate::scene::{Lamps, Model, ModelScene, albedo};
use anyhow::Result;
use std::rc::Rc;
use std::sync::Arc;

/// What no edit can change.
struct Fixed {
    nodes: TexelBuffer,
    triangles: TexelBuffer,
    corners: Buffer,
    vertices: Buffer,
    instances: Buffer,
    textures: Buffer,
    lights: Buffer,
    albedo_table: Buffer,
    _images: Vec<Buffer>,
}

struct Emitters {
    table: Lamps,
    triangles: Buffer,
    cdf: Buffer,
}

pub struct UploadedModel {
    pub scene: ModelScene,
    fixed: Rc<Fixed>,
    emitters: Rc<Emitters>,
    /// The map's texels and its sampling tables.
    environment: Rc<[Buffer; 2]>,
    materials: Buffer,
}

impl UploadedModel {
    pub fn new(gpu: &Arc<Gpu>, scene: &ModelScene, previous: Option<&Self>) -> Result<Self> {
        let map = scene.environment.map.as_ref();
        let (texels, cdfs) = map.map_or((&[][..], &[][..]), |map| (&map.texels, &map.cdfs));
        let mut sizes = scene.model.buffer_sizes();
        sizes.extend([size_of_val(texels) as u64, size_of_val(cdfs) as u64]);
        gpu.check_room("the scene", sizes.iter().sum(), sizes.iter().copied().max().unwrap_or(0))?;

        let same_model = previous.filter(|old| Arc::ptr_eq(&old.scene.model, &scene.model));
        let fixed = match same_model {
            Some(old) => old.fixed.clone(),
            None => Rc::new(Fixed::new(gpu, &scene.model)?),
        };
        let same_emission = |old: &&Self| {
            old.scene.materials.iter().zip(&*scene.materials).all(|(old, new)| old.emitted() == new.emitted())
        };
        let emitters = match same_model.filter(same_emission) {
            Some(old) => old.emitters.clone(),
            None => {
                let table = Lamps::new(&scene.model, &scene.materials);
                let (triangles, cdf) = (
                    Buffer::with_data(gpu, "lamps", &table.triangles)?,
                    Buffer::with_data(gpu, "lamp table", &table.cdf)?,
                );
                Rc::new(Emitters { table, triangles, cdf })
            }
        };
        let environment = match previous.filter(|old| Arc::ptr_eq(&old.scene.environment, &scene.environment)) {
            Some(old) => old.environment.clone(),
            None => Rc::new([
                Buffer::with_data(gpu, "environment", texels)?,
                Buffer::with_data(gpu, "environment tables", cdfs)?,
            ]),
        };

        let (mut packed, mut first_texture) = (Vec::new(), 0);
        for (material, &density) in scene.materials.iter().zip(&emitters.table.densities) {
            packed.push(material.pack(first_texture, density));
            first_texture += material.textures.len() as u32;
        }
        Ok(Self {
            scene: scene.clone(),
            fixed,
            emitters,
            environment,
            materials: Buffer::with_data(gpu, "materials", &packed)?,
        })
    }

    /// Bindings 1 and 2 of the scene's set.
    pub fn tree(&self) -> [Resource<'_>; 2] {
        [&self.fixed.nodes, &self.fixed.triangles].map(Resource::TexelBuffer)
    }

    pub fn features(&self) -> u32 {
        self.scene.features(&self.emitters.table)
    }

    pub fn uniforms(&self) -> ModelUniforms {
        let (scene, fixed) = (&self.scene, &self.fixed);
        ModelUniforms {
            corners: fixed.corners.address(),
            vertices: fixed.vertices.address(),
            instances: fixed.instances.address(),
            materials: self.materials.address(),
            textures: fixed.textures.address(),
            lamps: self.emitters.triangles.address(),
            lamp_cdf: self.emitters.cdf.address(),
            lights: fixed.lights.address(),
            environment: self.environment[0].address(),
            environment_cdfs: self.environment[1].address(),
            albedo_table: fixed.albedo_table.address(),
            environment_size: scene.environment.map.as_ref().map_or([1, 1], |map| map.size),
            root: scene.model.geometry.root,
            lamp_count: self.emitters.table.triangles.len() as u32,
            lamp_candidates: self.emitters.table.candidates,
            light_count: scene.model.lights.len() as u32,
            environment_strength: scene.environment.factor * scene.environment_strength,
            environment_turns: (scene.environment_rotation / 360.0).rem_euclid(1.0),
            padding: [0; 2],
        }
    }
}

impl Fixed {
    fn new(gpu: &Arc<Gpu>, model: &Model) -> Result<Self> {
        let images: Vec<_> =
            model.images.iter().map(|image| Buffer::with_data(gpu, "texture", &image.texels)).collect::<Result<_>>()?;
        let uses = model.materials.iter().flat_map(|material| &material.textures);
        let textures: Vec<_> = uses
            .map(|texture| texture.pack(model.images[texture.image].size, images[texture.image].address()))
            .collect();
        let geometry = &model.geometry;
        Ok(Self {
            nodes: TexelBuffer::with_data(gpu, "BVH nodes", &geometry.nodes)?,
            triangles: TexelBuffer::with_data(gpu, "triangles", &geometry.triangles)?,
            corners: Buffer::with_data(gpu, "corners", &geometry.corners)?,
            vertices: Buffer::with_data(gpu, "vertices", &geometry.vertices)?,
            instances: Buffer::with_data(gpu, "instances", &geometry.instances)?,
            textures: Buffer::with_data(gpu, "texture uses", &textures)?,
            lights: Buffer::with_data(gpu, "lights", &model.lights)?,
            albedo_table: Buffer::with_data(gpu, "albedo table", &albedo::TABLE)?,
            _images: images,
        })
    }
}
