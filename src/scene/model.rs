//! An asset in one pose, ready to trace.

use super::asset::Asset;
use super::camera::{Camera, THREE_QUARTER_VIEW};
use super::choice::choose;
use super::description::{Arrangement, NamedCamera};
use super::lamps::Lamps;
use super::material::Material;
use super::meshes::Meshes;
use super::packed::{Instance, PackedLight, Triangle};
use super::pose::Pose;
use super::provenance::Provenance;
use super::trees::{KeptTrees, Trees};
use anyhow::Result;
use glam::DVec3;
use std::sync::{Arc, OnceLock};

/// Emitters count as the model's lighting if they would give its surface this radiance on average.
const LIGHTING_GLOW: f64 = 0.1;

pub struct Model {
    asset: Arc<Asset>,
    meshes: Meshes,
    /// Ray-tracing hardware needs none, so they are built when they are first asked for.
    trees: OnceLock<Trees>,
    /// Those of an earlier pose.
    earlier_trees: Option<KeptTrees>,
    lights: Vec<PackedLight>,
    cameras: Vec<NamedCamera>,
    placement_count: usize,
    has_own_light: bool,
    pose: Pose,
}

impl Model {
    pub fn new(asset: Arc<Asset>, pose: &Pose) -> Result<Self> {
        Self::build(asset, pose, None, &|_| {})
    }

    /// Its asset in another pose. No file is read, and only the trees of meshes that have changed are built anew.
    pub fn posed(&self, pose: &Pose) -> Result<Self> {
        let kept = self.trees.get().map(|trees| &trees.kept).or(self.earlier_trees.as_ref());
        Self::build(self.asset.clone(), pose, Some(kept.cloned().unwrap_or_default()), &|_| {})
    }

    pub(super) fn build(
        asset: Arc<Asset>,
        pose: &Pose,
        earlier_trees: Option<KeptTrees>,
        progress: &dyn Fn(&'static str),
    ) -> Result<Self> {
        progress("Reading meshes");
        let Arrangement { meshes, placements, moving, lights, cameras } = asset.arrange(pose)?;
        let meshes = Meshes::new(meshes, &placements, &moving)?;

        let lit = lights.iter().filter(|light| light.intensity.max_element() > 0.0);
        let lights: Vec<_> = lit.map(|light| light.pack(meshes.origin)).collect();
        // A camera and an emitter brighter than white say that somebody has lit the scene on purpose.
        let is_bright = |material: &Material| material.emitted().max_element() > 1.0;
        let is_lit_on_purpose =
            !cameras.is_empty() && meshes.reaches.keys().any(|&used| is_bright(&asset.materials()[used]));
        let glow = || Lamps::new(&meshes, asset.images(), asset.materials()).power;
        let has_own_light = !lights.is_empty() || is_lit_on_purpose || glow() > LIGHTING_GLOW * meshes.surface_area();
        let (placement_count, pose) = (placements.len(), pose.clone());
        Ok(Self {
            asset,
            meshes,
            trees: OnceLock::new(),
            earlier_trees,
            lights,
            cameras,
            placement_count,
            has_own_light,
            pose,
        })
    }

    pub fn asset(&self) -> &Arc<Asset> {
        &self.asset
    }

    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    /// False if it has no lights and at most glows, as a car's tail lamps do.
    pub fn has_own_light(&self) -> bool {
        self.has_own_light
    }

    /// False if it is built in, or if its author has given it both a camera and light.
    pub fn is_staged_by_default(&self) -> bool {
        let is_complete = self.has_own_light && !self.cameras.is_empty();
        !is_complete && !matches!(self.asset.provenance(), Provenance::BuiltIn(_))
    }

    pub fn cameras(&self) -> &[NamedCamera] {
        &self.cameras
    }

    /// One of the file's cameras, by index or name. It is made to orbit about the middle of what it sees.
    pub fn camera(&self, wish: &str) -> Result<Camera> {
        let by_own_name = self.cameras.iter().position(|camera| camera.own_name.as_deref() == Some(wish));
        let index = choose("camera", wish, self.cameras.iter().map(|camera| camera.name.as_str()));
        let (camera, bounds) =
            (self.cameras[index.or_else(|error| by_own_name.ok_or(error))?].camera, self.meshes.bounds);
        let forward = camera.axes()[2];
        let distance = (bounds.centre() - camera.eye).dot(forward).max(0.3 * bounds.radius());
        Ok(Camera { target: camera.eye + distance * forward, ..camera })
    }

    /// The file's first camera or, with none, a three-quarter view of everything.
    pub fn first_camera(&self, size: [u32; 2]) -> Camera {
        self.camera("0").unwrap_or_else(|_| {
            let mut camera = Camera::looking_at(THREE_QUARTER_VIEW.direction(), DVec3::ZERO, 32.0);
            camera.fit_to(&self.meshes.extremes, size);
            camera
        })
    }

    #[doc(hidden)]
    pub fn meshes(&self) -> &Meshes {
        &self.meshes
    }

    #[doc(hidden)]
    pub fn trees(&self) -> &Trees {
        let (asset, earlier) = (&self.asset, self.earlier_trees.as_ref());
        let may_change = earlier.is_some() || !asset.animations().is_empty() || !asset.variants().is_empty();
        self.trees.get_or_init(|| Trees::over(&self.meshes, earlier, may_change))
    }

    #[doc(hidden)]
    pub fn has_built_trees(&self) -> bool {
        self.trees.get().is_some()
    }

    pub(crate) fn lights(&self) -> &[PackedLight] {
        &self.lights
    }

    pub(super) fn placement_count(&self) -> usize {
        self.placement_count
    }

    /// Its emissive triangles, given the asset's materials or edited ones.
    pub(crate) fn lamps(&self, materials: &[Material]) -> Lamps {
        Lamps::new(&self.meshes, self.asset.images(), materials)
    }

    /// The sizes of its buffers on the device, those of materials and lamps aside.
    pub(crate) fn buffer_sizes(&self, with_trees: bool) -> Vec<u64> {
        let (meshes, trees) = (&self.meshes, with_trees.then(|| self.trees()));
        let geometry = [
            trees.map_or(0, |trees| size_of_val(&trees.nodes[..])),
            size_of::<Instance>() * meshes.instance_count(),
            size_of::<Triangle>() * trees.map_or(meshes.distinct_triangles as usize, Trees::leaf_triangle_count),
            size_of_val(&meshes.corners[..]),
            size_of_val(&meshes.vertices[..]),
        ];
        let images = self.asset.images().iter().map(|image| image.texels.len());
        geometry.into_iter().chain(images).map(|bytes| bytes as u64).collect()
    }
}
