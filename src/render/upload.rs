//! A model's buffers on the device. An edit or a new pose uploads only what it has changed.

use super::structures::Structures;
use crate::gpu::{Buffer, Geometry, Gpu, Resource, TexelBuffer};
use crate::scene::packed::{ModelUniforms, PackedMaterial, bits, code};
use crate::scene::{Asset, Bounds, LightSources, Material, Model, ModelScene, albedo};
use crate::settings::Traversal;
use anyhow::Result;
use glam::Vec3;
use std::sync::Arc;

/// In radii of the model.
const FLOOR_REACH: f64 = 1e4;

/// What no pose changes.
struct AssetBuffers {
    textures: Buffer,
    _images: Vec<Buffer>,
}

/// What rays search for their triangles.
enum Hierarchy {
    Tree { nodes: TexelBuffer, root: i32 },
    Structures(Structures),
}

/// What no edit of a material changes.
struct PoseBuffers {
    hierarchy: Hierarchy,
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

struct SourceBuffers {
    sources: LightSources,
    lamps: Buffer,
    lamp_cdfs: Buffer,
    lamp_names: Buffer,
    lamp_tree: Buffer,
    punctual_tree: Buffer,
}

struct EnvironmentBuffers {
    texels: Buffer,
    cdfs: Buffer,
}

pub struct UploadedModel {
    pub scene: ModelScene,
    asset: Arc<AssetBuffers>,
    pose: Arc<PoseBuffers>,
    lights: Arc<SourceBuffers>,
    environment: Arc<EnvironmentBuffers>,
    albedos: Arc<AlbedoTables>,
    materials: Buffer,
}

impl UploadedModel {
    pub fn new(gpu: &Arc<Gpu>, scene: &ModelScene, traversal: Traversal, previous: Option<&Self>) -> Result<Self> {
        let model = scene.model();
        let (texels, cdfs) = scene.environment.map().map_or((&[][..], &[][..]), |map| (&map.texels, &map.cdfs));
        let mut sizes = model.buffer_sizes(traversal == Traversal::Compute);
        sizes.extend([size_of_val(texels) as u64, size_of_val(cdfs) as u64]);
        gpu.check_room("the scene", sizes.iter().sum(), sizes.iter().copied().max().unwrap_or(0))?;

        let asset = match previous.filter(|old| Arc::ptr_eq(old.scene.model().asset(), model.asset())) {
            Some(old) => old.asset.clone(),
            None => Arc::new(AssetBuffers::new(gpu, model.asset())?),
        };
        let same_pose = previous.filter(|old| Arc::ptr_eq(old.scene.model(), model));
        let pose = match same_pose {
            Some(old) => old.pose.clone(),
            None => Arc::new(PoseBuffers::new(gpu, model, traversal, previous.map(|old| &old.pose.hierarchy))?),
        };
        let emits_the_same = |old: &&Self| {
            old.scene.materials().iter().zip(scene.materials()).all(|(old, new)| old.emitted() == new.emitted())
        };
        let lights = match same_pose.filter(emits_the_same) {
            Some(old) => old.lights.clone(),
            None => Arc::new(SourceBuffers::new(gpu, LightSources::new(model, scene.materials()))?),
        };
        let environment = match previous.filter(|old| Arc::ptr_eq(&old.scene.environment, &scene.environment)) {
            Some(old) => old.environment.clone(),
            None => Arc::new(EnvironmentBuffers {
                texels: Buffer::with_data(gpu, "environment", texels)?,
                cdfs: Buffer::with_data(gpu, "environment tables", cdfs)?,
            }),
        };

        let features = scene.features(&lights.sources) & (code::FEATURE_VOLUMES | code::FEATURE_ANISOTROPY);
        let albedos = match previous.filter(|old| old.albedos.features == features) {
            Some(old) => old.albedos.clone(),
            None => Arc::new(AlbedoTables::new(gpu, features)?),
        };

        let (mut packed, mut first_texture) = (Vec::new(), 0);
        for (index, (material, &density)) in scene.materials().iter().zip(&lights.sources.lamp_densities).enumerate() {
            let own = material.pack(first_texture, density, model.meshes().reaches.get(&index).copied());
            packed.push(PackedMaterial { emission: scene.staging.emission_strength * own.emission, ..own });
            first_texture += material.textures.len() as u32;
        }
        // The floor's comes last.
        packed.push(Material::matte(Vec3::ONE).pack(0, 0.0, None));
        let materials = Buffer::with_data_on_its_way(gpu, "materials", &packed)?;
        Ok(Self { scene: scene.clone(), asset, pose, lights, environment, albedos, materials })
    }

    /// Bindings 1 and 2 of the scene's set.
    pub fn geometry(&self) -> [Resource<'_>; 2] {
        let hierarchy = match &self.pose.hierarchy {
            Hierarchy::Tree { nodes, .. } => Resource::TexelBuffer(nodes),
            Hierarchy::Structures(structures) => Resource::Structure(&structures.top),
        };
        [hierarchy, Resource::TexelBuffer(&self.pose.triangles)]
    }

    pub fn features(&self, gpu: &Gpu) -> u32 {
        let is_cut_off =
            |resource: &Resource| matches!(resource, Resource::TexelBuffer(texels) if !texels.is_all_in_view);
        let by_address = !gpu.adapter.is_software() || self.geometry().iter().any(is_cut_off);
        self.scene.features(&self.lights.sources) | bits([(code::FEATURE_BY_ADDRESS, by_address)])
    }

    pub fn uniforms(&self, clamp: Option<f32>) -> ModelUniforms {
        let Self { scene, asset, pose, lights, environment, albedos, materials } = self;
        let meshes = scene.model().meshes();
        let bounds = Bounds::around(meshes.extremes.iter().map(|point| point - meshes.origin));
        let floor_height = scene.floor_height() - meshes.origin.y;
        // A little larger than the model and off its centre, so that few walls lie just between two cells.
        let guide_side = 1.07 * (bounds.max - bounds.min).max_element().max(bounds.radius());
        let (nodes, root) = match &pose.hierarchy {
            Hierarchy::Tree { nodes, root } => (nodes.buffer.address(), *root),
            Hierarchy::Structures(_) => (0, 0),
        };
        ModelUniforms {
            nodes,
            triangles: pose.triangles.buffer.address(),
            corners: pose.corners.address(),
            vertices: pose.vertices.address(),
            instances: pose.instances.address(),
            materials: materials.address(),
            textures: asset.textures.address(),
            lamps: lights.lamps.address(),
            lamp_cdfs: lights.lamp_cdfs.address(),
            lamp_names: lights.lamp_names.address(),
            lamp_tree: lights.lamp_tree.address(),
            lights: pose.lights.address(),
            punctual_tree: lights.punctual_tree.address(),
            environment: environment.texels.address(),
            environment_cdfs: environment.cdfs.address(),
            albedo_table: albedos.plain.address(),
            glass_table: albedos.glass.address(),
            brushed_table: albedos.brushed.address(),
            environment_size: scene.environment.map().map_or([1, 1], |map| map.size),
            root,
            lamp_count: lights.sources.lamps.len() as u32,
            lamp_clusters: lights.sources.lamp_tree.cluster_count,
            punctual_clusters: lights.sources.punctual_tree.cluster_count,
            light_count: scene.model().lights().len() as u32,
            environment_strength: scene.environment.factor() * scene.environment_strength,
            environment_turns: (scene.environment_rotation / 360.0).rem_euclid(1.0),
            light_strength: scene.staging.light_strength,
            clamp: clamp.unwrap_or_default(),
            padding: 0,
            guide_corner: (bounds.centre() - 0.49 * guide_side).as_vec3(),
            guide_side: guide_side as f32,
            footprint: [bounds.min.x, bounds.min.z, bounds.max.x, bounds.max.z].map(|at| at as f32),
            open_floor_radiance: scene.environment.level_radiance() * scene.environment_strength,
            floor_material: scene.materials().len() as u32,
            floor_height: floor_height as f32,
            floor_reach: (FLOOR_REACH * bounds.radius()) as f32,
            model_height: (bounds.max.y - floor_height).max(1e-4 * bounds.radius()) as f32,
            triangles_a_part: Geometry::MOST_TRIANGLES,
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
    fn new(gpu: &Arc<Gpu>, model: &Model, traversal: Traversal, earlier: Option<&Hierarchy>) -> Result<Self> {
        let meshes = model.meshes();
        let (triangles, instances, hierarchy) = if traversal == Traversal::Hardware {
            let earlier = if let Some(Hierarchy::Structures(structures)) = earlier { Some(structures) } else { None };
            let (triangles, instances, structures) = Structures::new(gpu, model, earlier)?;
            (triangles, Buffer::with_data(gpu, "instances", &instances)?, Hierarchy::Structures(structures))
        } else {
            let trees = model.trees();
            (
                TexelBuffer::with_data(gpu, "triangles", &trees.leaf_triangles(meshes))?,
                Buffer::with_data(gpu, "instances", &trees.instances)?,
                Hierarchy::Tree { nodes: TexelBuffer::with_data(gpu, "BVH nodes", &trees.nodes)?, root: trees.root },
            )
        };
        Ok(Self {
            hierarchy,
            triangles,
            instances,
            corners: Buffer::with_data(gpu, "corners", &meshes.corners)?,
            vertices: Buffer::with_data(gpu, "vertices", &meshes.vertices)?,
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

impl SourceBuffers {
    fn new(gpu: &Arc<Gpu>, sources: LightSources) -> Result<Self> {
        Ok(Self {
            lamps: Buffer::with_data(gpu, "lamps", &sources.lamps)?,
            lamp_cdfs: Buffer::with_data(gpu, "lamp tables", &sources.lamp_tree.cdfs)?,
            lamp_names: Buffer::with_data(gpu, "lamp names", &sources.lamp_names)?,
            lamp_tree: Buffer::with_data(gpu, "lamp tree", &sources.lamp_tree.nodes)?,
            punctual_tree: Buffer::with_data(gpu, "tree of punctual lights", &sources.punctual_tree.nodes)?,
            sources,
        })
    }
}
