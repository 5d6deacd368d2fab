//! A model that is ready to trace, and a scene made of one with its light and its edits.

use super::description::{About, Description, NamedCamera};
use super::geometry::Geometry;
use super::lamps::Lamps;
use super::packed::{PackedLight, bits, code};
use super::{Camera, Environment, Image, Material};
use anyhow::{Context, Result};
use bytemuck::cast_slice;
use glam::DVec3;
use std::path::PathBuf;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// Emitters count as the model's lighting if they would give its surface this radiance on average.
const LIGHTING_GLOW: f64 = 0.1;

pub struct Model {
    /// The scene argument that opens it again, and the folders that it was granted.
    pub source: String,
    pub granted: Vec<PathBuf>,
    pub geometry: Geometry,
    pub materials: Arc<Vec<Material>>,
    pub images: Vec<Image>,
    pub lights: Vec<PackedLight>,
    pub cameras: Vec<NamedCamera>,
    pub placements: usize,
    pub about: About,
    /// False if it has no lights and at most glows, as a car's tail lamps do.
    pub has_own_light: bool,
    /// Of the content, whatever the file is called.
    pub hash: u128,
}

impl Model {
    pub fn build(source: String, granted: &[PathBuf], description: Description) -> Result<Self> {
        let hash = content_hash(&description);
        let Description { meshes, placements, materials, images, lights, cameras, about } = description;
        let geometry = Geometry::build(meshes, &placements)?;
        let mut model = Self {
            source,
            granted: granted.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            lights: lights
                .iter()
                .filter(|light| light.intensity.max_element() > 0.0)
                .map(|light| light.pack(geometry.origin))
                .collect(),
            geometry,
            materials: Arc::new(materials),
            images,
            cameras,
            placements: placements.len(),
            about,
            has_own_light: false,
            hash,
        };
        // A camera and an emitter brighter than white say that somebody has lit the scene on purpose.
        let staged =
            !model.cameras.is_empty() && model.materials.iter().any(|material| material.emitted().max_element() > 1.0);
        model.has_own_light = !model.lights.is_empty()
            || staged
            || Lamps::new(&model, &model.materials).power > LIGHTING_GLOW * model.geometry.surface_area;
        Ok(model)
    }

    /// One of the file's cameras, by index or name. It is made to orbit about the middle of what it sees.
    pub fn camera(&self, wish: &str) -> Result<Camera> {
        let named = self.cameras.iter().find(|camera| camera.name == wish || camera.own_name.as_deref() == Some(wish));
        let found =
            wish.parse().ok().and_then(|index: usize| self.cameras.get(index)).or(named).with_context(|| {
                let listing: String = self
                    .cameras
                    .iter()
                    .enumerate()
                    .map(|(index, camera)| format!("\n  {index}: {}", crate::text::printable(&camera.name)))
                    .collect();
                format!(
                    "there is no camera \"{wish}\". The scene has{}",
                    if listing.is_empty() { " none" } else { &listing }
                )
            })?;
        let (camera, bounds) = (found.camera, self.geometry.bounds);
        let forward = camera.axes()[2];
        let distance = (bounds.centre() - camera.eye).dot(forward).max(0.3 * bounds.radius());
        Ok(Camera { target: camera.eye + distance * forward, ..camera })
    }

    /// The file's first camera or, with none, a three-quarter view of everything.
    pub fn first_camera(&self, size: [u32; 2]) -> Camera {
        self.camera("0").unwrap_or_else(|_| {
            let mut camera = Camera::looking_at(DVec3::new(0.55, 0.38, 1.0), DVec3::ZERO, 32.0);
            camera.frame(&self.geometry.extremes, size);
            camera
        })
    }

    /// The sizes of its buffers on the device, those of materials and lamps aside.
    pub fn buffer_sizes(&self) -> Vec<u64> {
        let Geometry { nodes, triangles, corners, vertices, instances, .. } = &self.geometry;
        let geometry: [&[u8]; 5] = [
            cast_slice(nodes),
            cast_slice(triangles),
            cast_slice(corners),
            cast_slice(vertices),
            cast_slice(instances),
        ];
        geometry
            .into_iter()
            .chain(self.images.iter().map(|image| &image.texels[..]))
            .map(|bytes| bytes.len() as u64)
            .collect()
    }
}

/// Saved renders hold this hash, so what goes into it is part of their format: see `docs/resume.md`.
fn content_hash(description: &Description) -> u128 {
    let mut hasher = Xxh3::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(&(bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    };
    for (mesh, primitive) in
        (0u64..).zip(&description.meshes).flat_map(|(index, mesh)| mesh.iter().map(move |primitive| (index, primitive)))
    {
        add(cast_slice(&[mesh, primitive.material as u64]));
        add(cast_slice(&primitive.positions));
        add(cast_slice(&primitive.vertices));
        add(cast_slice(&primitive.triangles));
    }
    for (mesh, map) in &description.placements {
        add(&(*mesh as u64).to_le_bytes());
        add(cast_slice(&map.to_cols_array()));
    }
    for material in &description.materials {
        add(bytemuck::bytes_of(&material.pack(0, 0.0)));
        material.textures.iter().for_each(|texture| {
            add(bytemuck::bytes_of(&texture.pack(description.images[texture.image].size, texture.image as u64)))
        });
    }
    description.images.iter().for_each(|image| add(&image.texels));
    description.lights.iter().for_each(|light| add(bytemuck::bytes_of(&light.pack(DVec3::ZERO))));
    hasher.digest128()
}

#[derive(Clone)]
pub struct ModelScene {
    pub model: Arc<Model>,
    /// The model's own until they are edited.
    pub materials: Arc<Vec<Material>>,
    pub environment: Arc<Environment>,
    /// Degrees about +Y, counter-clockwise seen from above.
    pub environment_rotation: f32,
    pub environment_strength: f32,
}

impl PartialEq for ModelScene {
    fn eq(&self, other: &Self) -> bool {
        let Self { model, materials, environment, environment_rotation, environment_strength } = self;
        Arc::ptr_eq(model, &other.model)
            && (Arc::ptr_eq(materials, &other.materials) || *materials == other.materials)
            && Arc::ptr_eq(environment, &other.environment)
            && *environment_rotation == other.environment_rotation
            && *environment_strength == other.environment_strength
    }
}

impl ModelScene {
    /// With no environment given, a model with no light of its own gets the sky, and any other darkness.
    pub fn new(model: Arc<Model>, environment: Option<Arc<Environment>>) -> Self {
        let default = || Arc::new(if model.has_own_light { Environment::constant(0.0) } else { Environment::sky() });
        let environment = environment.unwrap_or_else(default);
        Self {
            materials: model.materials.clone(),
            model,
            environment,
            environment_rotation: 0.0,
            environment_strength: 1.0,
        }
    }

    /// The parts of the shaders that it needs.
    pub fn features(&self, lamps: &Lamps) -> u32 {
        let (geometry, map) = (&self.model.geometry, self.environment.map.as_ref());
        let own = bits([
            (code::FEATURE_INSTANCES, !geometry.instances.is_empty()),
            (code::FEATURE_VERTICES, !geometry.vertices.is_empty()),
            (code::FEATURE_ENVIRONMENT_MAP, map.is_some()),
            (code::LIGHT_ENVIRONMENT, map.is_some_and(|map| !map.cdfs.is_empty())),
            (code::LIGHT_LAMPS, !lamps.triangles.is_empty()),
            (code::LIGHT_PUNCTUAL, !self.model.lights.is_empty()),
        ]);
        self.materials.iter().fold(own, |all, material| all | material.features())
    }
}
