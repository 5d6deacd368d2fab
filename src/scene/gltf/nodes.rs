//! Walks the node tree: where each mesh, light and camera stands.

use super::naming::{item, label};
use super::schema::{self, Document, Node};
use super::source::Source;
use crate::limits;
use crate::scene::camera::Camera;
use crate::scene::description::{Light, NamedCamera, check_transform, is_singular};
use crate::scene::pose::Pose;
use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3};
use std::collections::{BTreeSet, HashMap};

/// A mesh with its skin and morph weights. Nodes that give a mesh the same ones share its shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub mesh: usize,
    pub skin: Option<usize>,
    /// The bits of its morph weights.
    pub weights: Vec<u32>,
}

pub struct Shapes {
    pub distinct: Vec<Shape>,
    /// For each node that shows a mesh, an index into `distinct`.
    of_node: HashMap<usize, usize>,
}

/// What no pose changes.
pub struct NodeTree {
    /// Every node with its parent, each after its parent.
    parents_first: Vec<(usize, Option<usize>)>,
    /// The nodes of the scene that is shown, in the file's order.
    shown: Vec<usize>,
    /// For each node, whether KHR_node_visibility hides its mesh and its light. A camera cannot be hidden.
    is_hidden: Vec<bool>,
}

/// Where everything stands in one pose.
#[derive(Default)]
pub struct PosedNodes {
    /// From each node's space to the world's.
    pub to_world: Vec<DAffine3>,
    /// A shape's index, and its map to the world.
    pub placements: Vec<(usize, DAffine3)>,
    /// The shapes that the pose moves or bends.
    pub moving: BTreeSet<usize>,
    pub lights: Vec<Light>,
    pub cameras: Vec<NamedCamera>,
}

impl NodeTree {
    pub fn new(document: &Document, scene_index: Option<usize>) -> Result<Self> {
        let parents_first = parents_first(&document.nodes)?;
        let mut pending = match scene_index.or(document.scene) {
            None if document.scenes.is_empty() => (0..document.nodes.len()).collect(),
            scene => item(&document.scenes, scene.unwrap_or(0), "scene")?.nodes.clone(),
        };
        let mut is_shown = vec![false; document.nodes.len()];
        while let Some(index) = pending.pop() {
            let children = &item(&document.nodes, index, "node")?.children;
            if !std::mem::replace(&mut is_shown[index], true) {
                pending.extend(children);
            }
        }
        let shown: Vec<_> = (0..is_shown.len()).filter(|&index| is_shown[index]).collect();
        let instances = shown.iter().map(|&index| declared_instances(document, &document.nodes[index]));
        limits::check("instances", instances.fold(0, u64::saturating_add), limits::INSTANCES)?;
        let is_hidden = inherited(&parents_first, |index| !document.nodes[index].extensions.visibility.visible);
        Ok(Self { parents_first, shown, is_hidden })
    }

    pub fn shapes(&self, document: &Document, pose: &Pose) -> Result<Shapes> {
        let (mut shapes, mut known) = (Shapes { distinct: Vec::new(), of_node: HashMap::new() }, HashMap::new());
        for &index in &self.shown {
            let node = &document.nodes[index];
            let Some(mesh) = node.mesh.filter(|_| !self.is_hidden[index]) else { continue };
            let shape = || {
                let defaults = &item(&document.meshes, mesh, "mesh")?.weights;
                let weights = pose.morph_weights.get(&index).or(node.weights.as_ref()).unwrap_or(defaults);
                limits::check("morph targets", weights.len() as u64, limits::MORPH_TARGETS)?;
                let weights = weights.iter().map(|weight| weight.to_bits()).collect();
                anyhow::Ok(Shape { mesh, skin: node.skin, weights })
            };
            let number = known.entry(shape().with_context(|| name_of(index, node))?).or_insert_with_key(|shape| {
                shapes.distinct.push(shape.clone());
                shapes.distinct.len() - 1
            });
            shapes.of_node.insert(index, *number);
        }
        Ok(shapes)
    }

    pub fn pose(&self, source: &Source, shapes: &Shapes, pose: &Pose) -> Result<PosedNodes> {
        let document = &source.document;
        let mut posed = PosedNodes { to_world: self.to_world(&document.nodes, pose), ..PosedNodes::default() };
        let (mut cameras, is_moved) =
            (Vec::new(), inherited(&self.parents_first, |index| pose.transforms.contains_key(&index)));
        for &index in &self.shown {
            let (node, map) = (&document.nodes[index], posed.to_world[index]);
            let name = || name_of(index, node);
            if let Some(&shape) = shapes.of_node.get(&index) {
                let is_bent =
                    pose.morph_weights.contains_key(&index) || (node.skin.is_some() && !pose.transforms.is_empty());
                posed.moving.extend((is_moved[index] || is_bent).then_some(shape));
                let maps = mesh_maps(source, node, map).with_context(name)?;
                // An animation may well shrink something to nothing.
                if !is_moved[index] && maps.iter().any(is_singular) {
                    source.warn(format!("{} has a singular transform, so its mesh is flat or hidden", name()));
                }
                // A scale of zero is how exporters hide things.
                let maps = maps.into_iter().filter(|map| map.matrix3 != glam::DMat3::ZERO);
                posed.placements.extend(maps.map(|map| (shape, map)));
            }
            if let Some(used) = node.extensions.punctual.as_ref().filter(|_| !self.is_hidden[index]) {
                let json = item(&document.extensions.punctual.lights, used.light, "light");
                posed.lights.push(json.and_then(|json| light(json, map)).with_context(name)?);
            }
            if let Some(number) = node.camera {
                let json = item(&document.cameras, number, "camera").with_context(name)?;
                match camera(json, map) {
                    Ok(camera) => {
                        let name = node.name.clone().or(json.name.clone()).unwrap_or_default();
                        cameras.push((number, NamedCamera { name, own_name: json.name.clone(), camera }));
                    }
                    Err(error) => source.warn(format!("the camera of {} is left out: {error}", name())),
                }
            }
        }
        cameras.sort_by_key(|(number, _)| *number);
        posed.cameras = cameras.into_iter().map(|(_, camera)| camera).collect();
        Ok(posed)
    }

    fn to_world(&self, nodes: &[Node], pose: &Pose) -> Vec<DAffine3> {
        let mut to_world = vec![DAffine3::IDENTITY; nodes.len()];
        for &(index, parent) in &self.parents_first {
            let local = pose.transforms.get(&index).copied().unwrap_or_else(|| rest_transform(&nodes[index]));
            to_world[index] = parent.map_or(DAffine3::IDENTITY, |parent| to_world[parent]) * local;
        }
        to_world
    }
}

/// For each node, whether it or any of its ancestors has a property.
fn inherited(parents_first: &[(usize, Option<usize>)], has_it: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut holds = vec![false; parents_first.len()];
    for &(index, parent) in parents_first {
        holds[index] = has_it(index) || parent.is_some_and(|parent| holds[parent]);
    }
    holds
}

fn name_of(index: usize, node: &Node) -> String {
    label("node", index, node.name.as_deref().unwrap_or_default())
}

fn parents_first(nodes: &[Node]) -> Result<Vec<(usize, Option<usize>)>> {
    let mut parents = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            item(nodes, child, "node").with_context(|| format!("the children of node {index}"))?;
            ensure!(parents[child].replace(index).is_none(), "node {child} has two parents, or is part of a cycle");
        }
    }
    let mut pending: Vec<_> =
        (0..nodes.len()).filter(|&index| parents[index].is_none()).map(|root| (root, 1)).collect();
    let (mut order, mut is_reached) = (Vec::new(), vec![false; nodes.len()]);
    while let Some((index, depth)) = pending.pop() {
        limits::check("levels of nested nodes", depth, limits::NESTING)?;
        order.push((index, parents[index]));
        is_reached[index] = true;
        pending.extend(nodes[index].children.iter().map(|&child| (child, depth + 1)));
    }
    match is_reached.iter().position(|reached| !reached) {
        Some(index) => bail!("node {index} is part of a cycle"),
        None => Ok(order),
    }
}

fn declared_instances(document: &Document, node: &Node) -> u64 {
    match node.extensions.instancing.as_ref().and_then(|list| list.attributes.values().next()) {
        Some(&accessor) => document.accessors.get(accessor).map_or(0, |accessor| accessor.count as u64),
        None => node.mesh.is_some().into(),
    }
}

fn rest_transform(node: &Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => trs(node.translation.into(), node.rotation.into(), node.scale.into()),
    }
}

/// Its translation, rotation and scale, of which an animation may replace some.
pub fn rest_parts(node: &Node) -> (DVec3, DVec4, DVec3) {
    if node.matrix.is_none() {
        return (node.translation.into(), node.rotation.into(), node.scale.into());
    }
    let (scale, rotation, translation) = rest_transform(node).to_scale_rotation_translation();
    (translation, rotation.into(), scale)
}

pub fn trs(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation.normalize_or(DVec4::W)), translation)
}

/// The places at which a node shows its mesh.
fn mesh_maps(source: &Source, node: &Node, to_world: DAffine3) -> Result<Vec<DAffine3>> {
    // A skinned mesh goes where its joints are, wherever its own node is.
    let to_world = if node.skin.is_some() { DAffine3::IDENTITY } else { to_world };
    let maps: Vec<_> = instances(source, node)?.into_iter().map(|local| to_world * local).collect();
    maps.iter().try_for_each(check_transform)?;
    Ok(maps)
}

/// EXT_mesh_gpu_instancing's maps, or else the identity alone.
fn instances(source: &Source, node: &Node) -> Result<Vec<DAffine3>> {
    let Some(attributes) = node.extensions.instancing.as_ref().map(|list| &list.attributes) else {
        return Ok(vec![DAffine3::IDENTITY]);
    };
    let open = |name, width| attributes.get(name).map(|&index| source.accessor(index, &[width])).transpose();
    let (translations, rotations, scales) = (open("TRANSLATION", 3)?, open("ROTATION", 4)?, open("SCALE", 3)?);
    let count = attributes
        .values()
        .next()
        .map_or(Ok(0), |&first| item(&source.document.accessors, first, "accessor").map(|json| json.count))?;
    ensure!(
        [&translations, &rotations, &scales].into_iter().flatten().all(|list| list.count == count),
        "its instances' attributes differ in length"
    );
    let instance = |index| {
        trs(
            translations.as_ref().map_or(DVec3::ZERO, |list| list.vec3(index).as_dvec3()),
            rotations.as_ref().map_or(DVec4::W, |list| list.vec4(index).as_dvec4()),
            scales.as_ref().map_or(DVec3::ONE, |list| list.vec3(index).as_dvec3()),
        )
    };
    Ok((0..count).map(instance).collect())
}

fn light(json: &schema::Light, map: DAffine3) -> Result<Light> {
    check_transform(&map)?;
    let intensity = Vec3::from(json.color) * json.intensity;
    ensure!(intensity.is_finite() && intensity.max_element() < 1e18, "its light's intensity is out of range");
    let (position, cone) = match json.kind.as_str() {
        "directional" => (None, None),
        "point" => (Some(map.translation), None),
        "spot" => (
            Some(map.translation),
            Some([json.spot.inner_cone_angle, json.spot.outer_cone_angle].map(|angle| angle.clamp(0.0, 3.2))),
        ),
        other => bail!("\"{other}\" is no type of light"),
    };
    let direction = (-map.z_axis).normalize_or(DVec3::NEG_Z).as_vec3();
    Ok(Light {
        position,
        direction,
        intensity: intensity.max(Vec3::ZERO),
        range: json.range.filter(|&range| range > 0.0),
        cone,
    })
}

/// A camera takes its node's place and direction, but not its scale.
fn camera(json: &schema::Camera, map: DAffine3) -> Result<Camera> {
    check_transform(&map)?;
    let (forward, up) =
        (-map.z_axis).try_normalize().zip(map.y_axis.try_normalize()).context("its transform is singular")?;
    let mut camera = Camera {
        up,
        ..Camera::looking_at(map.translation, map.translation + forward, json.perspective.yfov.to_degrees())
    };
    if json.kind == "orthographic" {
        (camera.orthographic, camera.fov) = (Some(2.0 * json.orthographic.ymag.abs()), 40.0);
    }
    camera.check()?;
    Ok(camera)
}
