//! A model's buffers on the device. An edit or a new pose uploads only what it has changed.

use crate::gpu::{Buffer, Gpu, Resource, TexelBuffer};
use crate::scene::packed::{ModelUniforms, PackedMaterial, code};
use crate::scene::{Asset, Bounds, Lamps, Material, Model, ModelScene, albedo};
use anyhow::Result;
use glam::Vec3;
use std::rc::Rc;
use std::sync::Arc;

/// In radii of the model.
const FLOOR_REACH: f64 = 1e4;

/// What no pose changes.
struct AssetBuffers {
    textures: Buffer,
    _images: Vec<Buffer>,
}

/// What no edit of a material changes.
struct PoseBuffers {
    nodes: TexelBuffer,
    triangles: TexelBuffer,
    corners: Buffer,
    vertices: Buffer,
    instances: Buffer,
    lights: Buffer,
}

/// Those that the scene's features do not need are empty, as they take a while to work out.
struct AlbedoTables {
    features: u32,
    plain: Buffer,
    glass: Buffer,
    brushed: Buffer,
}

struct LampBuffers {
    table: Lamps,
    triangles: Buffer,
    cdf: Buffer,
}

struct EnvironmentBuffers {
    texels: Buffer,
    cdfs: Buffer,
}

pub struct UploadedModel {
    pub scene: ModelScene,
    asset: Rc<AssetBuffers>,
    pose: Rc<PoseBuffers>,
    lamps: Rc<LampBuffers>,
    environment: Rc<EnvironmentBuffers>,
    albedos: Rc<AlbedoTables>,
    materials: Buffer,
}

impl UploadedModel {
    pub fn new(gpu: &Arc<Gpu>, scene: &ModelScene, previous: Option<&Self>) -> Result<Self> {
        let model = scene.model();
        let (texels, cdfs) = scene.environment.map().map_or((&[][..], &[][..]), |map| (&map.texels, &map.cdfs));
        let mut sizes = model.buffer_sizes(true);
        sizes.extend([size_of_val(texels) as u64, size_of_val(cdfs) as u64]);
        gpu.check_room("the scene", sizes.iter().sum(), sizes.iter().copied().max().unwrap_or(0))?;

        let asset = match previous.filter(|old| Arc::ptr_eq(old.scene.model().asset(), model.asset())) {
            Some(old) => old.asset.clone(),
            None => Rc::new(AssetBuffers::new(gpu, model.asset())?),
        };
        let same_pose = previous.filter(|old| Arc::ptr_eq(old.scene.model(), model));
        let pose = match same_pose {
            Some(old) => old.pose.clone(),
            None => Rc::new(PoseBuffers::new(gpu, model)?),
        };
        let emits_the_same = |old: &&Self| {
            old.scene.materials().iter().zip(scene.materials()).all(|(old, new)| old.emitted() == new.emitted())
        };
        let lamps = match same_pose.filter(emits_the_same) {
            Some(old) => old.lamps.clone(),
            None => Rc::new(LampBuffers::new(gpu, model.lamps(scene.materials()))?),
        };
        let environment = match previous.filter(|old| Arc::ptr_eq(&old.scene.environment, &scene.environment)) {
            Some(old) => old.environment.clone(),
            None => Rc::new(EnvironmentBuffers {
                texels: Buffer::with_data(gpu, "environment", texels)?,
                cdfs: Buffer::with_data(gpu, "environment tables", cdfs)?,
            }),
        };

        let features = scene.features(&lamps.table) & (code::FEATURE_VOLUMES | code::FEATURE_ANISOTROPY);
        let albedos = match previous.filter(|old| old.albedos.features == features) {
            Some(old) => old.albedos.clone(),
            None => Rc::new(AlbedoTables::new(gpu, features)?),
        };

        let (mut packed, mut first_texture) = (Vec::new(), 0);
        for (index, (material, &density)) in scene.materials().iter().zip(&lamps.table.densities).enumerate() {
            let own = material.pack(first_texture, density, model.meshes().reaches.get(&index).copied());
            packed.push(PackedMaterial { emission: scene.staging.emission_strength * own.emission, ..own });
            first_texture += material.textures.len() as u32;
        }
        // The floor's comes last.
        packed.push(Material::matte(Vec3::ONE).pack(0, 0.0, None));
        let materials = Buffer::with_data(gpu, "materials", &packed)?;
        Ok(Self { scene: scene.clone(), asset, pose, lamps, environment, albedos, materials })
    }

    /// Bindings 1 and 2 of the scene's set.
    pub fn tree(&self) -> [Resource<'_>; 2] {
        [&self.pose.nodes, &self.pose.triangles].map(Resource::TexelBuffer)
    }

    pub fn features(&self) -> u32 {
        self.scene.features(&self.lamps.table)
    }

    pub fn uniforms(&self, clamp: Option<f32>) -> ModelUniforms {
        let Self { scene, asset, pose, lamps, environment, albedos, materials } = self;
        let meshes = scene.model().meshes();
        let bounds = Bounds::around(meshes.extremes.iter().map(|point| point - meshes.origin));
        let floor_height = scene.floor_height() - meshes.origin.y;
        ModelUniforms {
            corners: pose.corners.address(),
            vertices: pose.vertices.address(),
            instances: pose.instances.address(),
            materials: materials.address(),
            textures: asset.textures.address(),
            lamps: lamps.triangles.address(),
            lamp_cdf: lamps.cdf.address(),
            lights: pose.lights.address(),
            environment: environment.texels.address(),
            environment_cdfs: environment.cdfs.address(),
            albedo_table: albedos.plain.address(),
            glass_table: albedos.glass.address(),
            brushed_table: albedos.brushed.address(),
            environment_size: scene.environment.map().map_or([1, 1], |map| map.size),
            root: scene.model().trees().root,
            lamp_count: lamps.table.triangles.len() as u32,
            lamp_candidates: lamps.table.candidates,
            light_count: scene.model().lights().len() as u32,
            environment_strength: scene.environment.factor() * scene.environment_strength,
            environment_turns: (scene.environment_rotation / 360.0).rem_euclid(1.0),
            light_strength: scene.staging.light_strength,
            clamp: clamp.unwrap_or_default(),
            footprint: [bounds.min.x, bounds.min.z, bounds.max.x, bounds.max.z].map(|at| at as f32),
            open_floor_radiance: scene.environment.level_radiance() * scene.environment_strength,
            floor_material: scene.materials().len() as u32,
            floor_height: floor_height as f32,
            floor_reach: (FLOOR_REACH * bounds.radius()) as f32,
            model_height: (bounds.max.y - floor_height).max(1e-4 * bounds.radius()) as f32,
            padding: 0,
        }
    }
}

impl AssetBuffers {
    fn new(gpu: &Arc<Gpu>, asset: &Asset) -> Result<Self> {
        let images: Vec<_> = asset
            .images()
            .iter()
            .map(|image| Buffer::with_data(gpu, "texture", &image.texels))
            .collect::<Result<_>>()?;
        let uses = asset.materials().iter().flat_map(|material| &material.textures);
        let textures: Vec<_> = uses
            .map(|texture| texture.pack(asset.images()[texture.image].size, images[texture.image].address()))
            .collect();
        Ok(Self { textures: Buffer::with_data(gpu, "texture uses", &textures)?, _images: images })
    }
}

impl PoseBuffers {
    fn new(gpu: &Arc<Gpu>, model: &Model) -> Result<Self> {
        let (meshes, trees) = (model.meshes(), model.trees());
        Ok(Self {
            nodes: TexelBuffer::with_data(gpu, "BVH nodes", &trees.nodes)?,
            triangles: TexelBuffer::with_data(gpu, "triangles", &trees.leaf_triangles(meshes))?,
            corners: Buffer::with_data(gpu, "corners", &meshes.corners)?,
            vertices: Buffer::with_data(gpu, "vertices", &meshes.vertices)?,
            instances: Buffer::with_data(gpu, "instances", &trees.instances)?,
            lights: Buffer::with_data(gpu, "lights", model.lights())?,
        })
    }
}

impl AlbedoTables {
    fn new(gpu: &Arc<Gpu>, features: u32) -> Result<Self> {
        let glass = if features & code::FEATURE_VOLUMES != 0 { &albedo::GLASS[..] } else { &[] };
        let brushed = if features & code::FEATURE_ANISOTROPY != 0 { &albedo::BRUSHED[..] } else { &[] };
        Ok(Self {
            features,
            plain: Buffer::with_data(gpu, "albedo table", &albedo::TABLE)?,
            glass: Buffer::with_data(gpu, "albedo table of glass", glass)?,
            brushed: Buffer::with_data(gpu, "albedo table of brushed facets", brushed)?,
        })
    }
}

impl LampBuffers {
    fn new(gpu: &Arc<Gpu>, table: Lamps) -> Result<Self> {
        let triangles = Buffer::with_data(gpu, "lamps", &table.triangles)?;
        let cdf = Buffer::with_data(gpu, "lamp table", &table.cdf)?;
        Ok(Self { table, triangles, cdf })
    }
}
