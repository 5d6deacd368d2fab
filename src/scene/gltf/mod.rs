//! Reads a .gltf or .glb file.
//!
//! Nothing in a file is trusted: every index and range is checked where it is used, and counts are held
//! against the limits before anything of that size is allocated.

mod accessor;
mod animation;
mod buffers;
mod container;
mod extensions;
mod materials;
mod mesh;
mod naming;
mod nodes;
mod schema;
mod source;
mod tangents;

pub use extensions::Support;

use super::choice::choose;
use super::description::Arrangement;
use super::files::{self, AllowedFiles};
use super::material::{Image, Material};
use super::pose::{NamedAnimation, Pose};
use crate::limits;
use anyhow::{Context, Result, ensure};
use buffers::Buffers;
use nodes::NodeTree;
use schema::Document;
use source::Source;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

/// An open file. It keeps its buffers, so that another pose reads nothing from the disk.
pub struct Gltf {
    source: Source,
    tree: NodeTree,
    /// In the file's order, and then the default material if a primitive has none.
    pub materials: Arc<Vec<Material>>,
    /// For each material, the `TEXCOORD_n` that go into a vertex's two sets.
    uv_sets: Vec<Vec<u32>>,
    pub extensions: Vec<(String, Support)>,
    pub scenes: Vec<String>,
    /// `None` for the scene that the file itself shows.
    pub scene_index: Option<usize>,
    pub variants: Vec<String>,
    pub animations: Vec<NamedAnimation>,
    pub inputs: Vec<PathBuf>,
    pub digest: u128,
}

impl Gltf {
    /// The file, and the images that its materials use. `progress` is told what is being done.
    pub fn open(
        path: &Path,
        allowed_folders: &[PathBuf],
        scene_index: Option<usize>,
        progress: &dyn Fn(&'static str),
    ) -> Result<(Self, Vec<Image>)> {
        progress("Reading the file");
        container::refuse_other_formats(path)?;
        let bytes = files::read_regular(path, limits::FILE_BYTES)?;
        let (json, binary_chunk) = container::split(&bytes)?;
        let document = Arc::new(parse(json)?);
        let extensions = extensions::check(&document)?;
        let (allowed, own_digest) = (AllowedFiles::of(path, allowed_folders)?, xxh3_128(&bytes));
        let source = Source::new(document.clone(), Buffers::new(document, bytes, binary_chunk, allowed));

        for (name, _) in extensions.iter().filter(|(_, support)| *support == Support::Ignored) {
            source.warn(format!("the extension {} is ignored", crate::text::printable(name)));
        }
        let scenes: Vec<_> =
            source.document.scenes.iter().map(|scene| scene.name.clone().unwrap_or_default()).collect();
        scene_index.map(|index| choose("scene", &index.to_string(), scenes.iter().map(String::as_str))).transpose()?;
        let scene_index = scene_index.filter(|&index| index != source.document.scene.unwrap_or(0));
        let tree = NodeTree::new(&source.document, scene_index)?;
        let shapes = tree.shapes(&source.document, &Pose::default())?.distinct;
        mesh::check_counts(&source, &shapes)?;
        progress("Decoding textures");
        let materials::Materials { materials, uv_sets, images } = materials::read(&source, &shapes)?;

        let inputs = inputs(path, &source.document, &source.buffers.allowed)?;
        let digest = digest(&source, own_digest);
        let variants =
            source.document.extensions.variants.variants.iter().map(|variant| variant.name.clone()).collect();
        let (materials, animations) = (Arc::new(materials), animation::list(&source));
        let gltf = Self {
            source,
            tree,
            materials,
            uv_sets,
            extensions,
            scenes,
            scene_index,
            variants,
            animations,
            inputs,
            digest,
        };
        Ok((gltf, images))
    }

    pub fn inputs_of(path: &Path, allowed_folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let bytes = files::read_regular(path, limits::FILE_BYTES)?;
        inputs(path, &parse(container::split(&bytes)?.0)?, &AllowedFiles::of(path, allowed_folders)?)
    }

    pub fn arrange(&self, wanted: &Pose) -> Result<Arrangement> {
        wanted.variant.map(|variant| naming::item(&self.variants, variant, "variant")).transpose()?;
        let pose = &mut wanted.moment.map_or(Ok(Pose::default()), |moment| animation::pose(&self.source, moment))?;
        pose.transforms.extend(&wanted.transforms);
        pose.morph_weights.extend(wanted.morph_weights.clone());

        let shapes = self.tree.shapes(&self.source.document, pose)?;
        mesh::check_counts(&self.source, &shapes.distinct)?;
        let posed = self.tree.pose(&self.source, &shapes, pose)?;
        let reader = mesh::MeshReader {
            source: &self.source,
            to_world: &posed.to_world,
            materials: &self.materials,
            uv_sets: &self.uv_sets,
            variant: wanted.variant,
        };
        let meshes = reader.read_all(&shapes.distinct)?;
        Ok(Arrangement {
            meshes,
            placements: posed.placements,
            moving: posed.moving,
            lights: posed.lights,
            cameras: posed.cameras,
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.source.warnings().iter().cloned().collect()
    }
}

fn parse(json: &[u8]) -> Result<Document> {
    limits::check("bytes of JSON", json.len() as u64, limits::JSON_BYTES)?;
    let document: Document = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .context("its JSON is not valid glTF")?;
    let version = &document.asset.version;
    ensure!(version.split('.').next() == Some("2"), "it is glTF {version}; export it again as glTF 2.0");
    if let Some(needed) = &document.asset.min_version {
        let is_readable = needed.trim().parse().is_ok_and(|number: f64| number <= 2.0);
        ensure!(
            is_readable,
            "its asset.minVersion asks for a reader of glTF {}, and this is one of 2.0",
            crate::text::printable(needed)
        );
    }
    Ok(document)
}

fn inputs(path: &Path, document: &Document, allowed: &AllowedFiles) -> Result<Vec<PathBuf>> {
    let named = named_files(document).flat_map(|uri| allowed.paths_named(uri));
    Ok([std::path::absolute(path)?].into_iter().chain(named).collect())
}

/// The URIs of all buffers and then all images that are files of their own, used or not.
fn named_files(document: &Document) -> impl Iterator<Item = &str> {
    let uris = document.buffers.iter().map(|buffer| &buffer.uri).chain(document.images.iter().map(|image| &image.uri));
    uris.flatten().map(String::as_str).filter(|uri| !uri.starts_with("data:"))
}

/// Part of the format of saved renders: see `docs/resume.md`. Unused files count too, so that it does not
/// change when a later release makes use of more.
fn digest(source: &Source, own_digest: u128) -> u128 {
    let mut known = HashMap::new();
    let of_file = |uri| source.buffers.allowed.read(uri).map_or(0, |bytes| xxh3_128(&bytes));
    let named = named_files(&source.document).map(|uri| *known.entry(uri).or_insert_with(|| of_file(uri)));
    xxh3_128(&[own_digest].into_iter().chain(named).flat_map(u128::to_le_bytes).collect::<Vec<_>>())
}
