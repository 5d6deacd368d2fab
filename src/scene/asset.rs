//! A model as it was loaded: all that stays the same from one pose to the next.

use super::choice::{Choices, choose};
use super::description::{Arrangement, Description};
use super::gltf::{Gltf, Support};
use super::material::{Image, Material};
use super::meshes::{extremes, locate};
use super::pose::{Moment, NamedAnimation, Pose};
use super::provenance::Provenance;
use anyhow::Result;
use glam::DVec3;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Every index in it is in range.
pub struct Asset {
    provenance: Provenance,
    allowed_folders: Vec<PathBuf>,
    materials: Arc<Vec<Material>>,
    images: Vec<Image>,
    shapes: Shapes,
}

enum Shapes {
    Described(Arrangement),
    Gltf(Box<Gltf>),
}

impl Asset {
    /// Reads a .gltf or .glb file, which may name files in its own folder and in the allowed ones.
    /// With no `scene_index` it is the file's own choice of scene. `progress` is told what is being done.
    pub fn open(
        path: &Path,
        allowed_folders: &[PathBuf],
        scene_index: Option<usize>,
        progress: &dyn Fn(&'static str),
    ) -> Result<Self> {
        let (gltf, images) = Gltf::open(path, allowed_folders, scene_index, progress)?;
        Ok(Self {
            provenance: Provenance::File { path: std::path::absolute(path)?, digest: gltf.digest },
            allowed_folders: allowed_folders.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            materials: gltf.materials.clone(),
            images,
            shapes: Shapes::Gltf(Box::new(gltf)),
        })
    }

    /// Refuses a description with an index or a size that does not fit.
    pub fn from_description(description: Description) -> Result<Self> {
        Self::described(Provenance::Code, description)
    }

    pub(super) fn described(provenance: Provenance, description: Description) -> Result<Self> {
        description.check()?;
        let Description { meshes, placements, materials, images, lights, cameras } = description;
        Ok(Self {
            provenance,
            allowed_folders: Vec::new(),
            materials: Arc::new(materials),
            images,
            shapes: Shapes::Described(Arrangement { meshes, placements, moving: Default::default(), lights, cameras }),
        })
    }

    pub(super) fn arrange(&self, pose: &Pose) -> Result<Arrangement> {
        match &self.shapes {
            Shapes::Gltf(gltf) => gltf.arrange(pose),
            Shapes::Described(at_rest) => at_rest.in_pose(pose),
        }
    }

    /// The outermost points in a pose. It builds no tree.
    pub(crate) fn extremes(&self, pose: &Pose) -> Result<Vec<DVec3>> {
        let Arrangement { meshes, placements, moving, .. } = self.arrange(pose)?;
        Ok(extremes(&meshes, &placements).unwrap_or(locate(&meshes, &placements, &moving)?.1.corners().into()))
    }

    /// What [`Self::inputs`] would be, from the file's JSON alone. For a file that cannot be read, only that file.
    pub(crate) fn inputs_of(path: &Path, allowed_folders: &[PathBuf]) -> Vec<PathBuf> {
        Gltf::inputs_of(path, allowed_folders).unwrap_or_else(|_| vec![path.to_owned()])
    }

    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The folders, besides its own, in which it was allowed to read.
    pub fn allowed_folders(&self) -> &[PathBuf] {
        &self.allowed_folders
    }

    pub fn materials(&self) -> &Arc<Vec<Material>> {
        &self.materials
    }

    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// Its own file and every file that it names, whether used, unused or missing.
    pub fn inputs(&self) -> &[PathBuf] {
        self.gltf().map_or(&[], |gltf| &gltf.inputs)
    }

    /// What was left out of the file, or looked wrong in it.
    pub fn warnings(&self) -> Vec<String> {
        self.gltf().map(Gltf::warnings).unwrap_or_default()
    }

    /// The names of the file's scenes.
    pub fn scenes(&self) -> &[String] {
        self.gltf().map_or(&[], |gltf| &gltf.scenes)
    }

    /// The scene that was opened, unless that is the file's own choice.
    pub fn scene_index(&self) -> Option<usize> {
        self.gltf()?.scene_index
    }

    /// The names of the variants of its materials.
    pub fn variants(&self) -> &[String] {
        self.gltf().map_or(&[], |gltf| &gltf.variants)
    }

    pub fn animations(&self) -> &[NamedAnimation] {
        self.gltf().map_or(&[], |gltf| &gltf.animations)
    }

    pub fn pose_for(&self, choices: &Choices) -> Result<Pose> {
        let variant =
            choices.variant.as_ref().map(|wish| choose("variant", wish, self.variants().iter().map(String::as_str)));
        let animation = choices.animation.as_deref().or(choices.time.map(|_| "0"));
        let animation =
            animation.map(|wish| choose("animation", wish, self.animations().iter().map(|one| one.name.as_str())));
        let moment = animation.transpose()?.map(|animation| Moment { animation, seconds: choices.time.unwrap_or(0.0) });
        Ok(Pose { variant: variant.transpose()?, moment, ..Pose::default() })
    }

    pub(super) fn extensions(&self) -> &[(String, Support)] {
        self.gltf().map_or(&[], |gltf| &gltf.extensions)
    }

    fn gltf(&self) -> Option<&Gltf> {
        match &self.shapes {
            Shapes::Gltf(gltf) => Some(gltf),
            Shapes::Described(_) => None,
        }
    }
}
