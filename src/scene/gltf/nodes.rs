//! Walks the node tree: where each mesh, light and camera stands.

use super::schema::{self, Node};
use super::{Source, item, label};
use crate::limits;
use crate::scene::Camera;
use crate::scene::description::{Light, NamedCamera, is_singular};
use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3};
use std::collections::HashMap;

/// A mesh in one pose. Nodes that give a mesh the same pose share its shape.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub mesh: usize,
    pub skin: Option<usize>,
    /// The bits of its morph weights.
    pub weights: Vec<u32>,
}

#[derive(Default)]
pub struct Layout {
    pub shapes: Vec<Shape>,
    pub placements: Vec<(usize, DAffine3)>,
    pub lights: Vec<Light>,
    pub cameras: Vec<NamedCamera>,
    /// From each node's space to the world's.
    pub world: Vec<DAffine3>,
}

pub fn lay_out(source: &Source) -> Result<Layout> {
    let document = source.document;
    let (world, roots) = world_maps(&document.nodes)?;
    let mut layout = Layout { world, ..Layout::default() };
    let roots = match document.scene {
        None if document.scenes.is_empty() => &roots,
        scene => &item(&document.scenes, scene.unwrap_or(0), "scene")?.nodes,
    };

    let mut shown = vec![false; document.nodes.len()];
    let mut pending = roots.clone();
    while let Some(index) = pending.pop() {
        let children = &item(&document.nodes, index, "node")?.children;
        if !std::mem::replace(&mut shown[index], true) {
            pending.extend(children);
        }
    }
    let shown = || document.nodes.iter().enumerate().filter(|(index, _)| shown[*index]);
    let declared =
        |node: &Node| match node.extensions.instancing.as_ref().and_then(|list| list.attributes.values().next()) {
            Some(&accessor) => document.accessors.get(accessor).map_or(0, |accessor| accessor.count as u64),
            None => node.mesh.is_some().into(),
        };
    limits::check(
        "instances",
        shown().map(|(_, node)| declared(node)).fold(0, u64::saturating_add),
        limits::INSTANCES,
    )?;

    let (mut shapes, mut cameras) = (HashMap::new(), Vec::new());
    for (index, node) in shown() {
        let name = || label("node", index, node.name.as_deref().unwrap_or_default());
        let map = layout.world[index];
        if let Some(mesh) = node.mesh {
            place(source, &mut layout, &mut shapes, node, mesh, map, &name).with_context(name)?;
        }
        if let Some(used) = &node.extensions.punctual {
            let json = item(&document.extensions.punctual.lights, used.light, "light");
            layout.lights.push(json.and_then(|json| light(json, map)).with_context(name)?);
        }
        if let Some(number) = node.camera {
            let json = item(&document.cameras, number, "camera").with_context(name)?;
            match camera(json, map) {
                Ok(camera) => cameras.push((
                    number,
                    NamedCamera {
                        name: node.name.clone().or(json.name.clone()).unwrap_or_default(),
                        own_name: json.name.clone(),
                        camera,
                    },
                )),
                Err(error) => source.warn(format!("the camera of {} is left out: {error}", name())),
            }
        }
    }
    cameras.sort_by_key(|(number, _)| *number);
    layout.cameras = cameras.into_iter().map(|(_, camera)| camera).collect();
    Ok(layout)
}

/// Each node's map to the world, and the nodes that have no parent.
fn world_maps(nodes: &[Node]) -> Result<(Vec<DAffine3>, Vec<usize>)> {
    let mut parents = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            item(nodes, child, "node").with_context(|| format!("the children of node {index}"))?;
            ensure!(parents[child].replace(index).is_none(), "node {child} has two parents, or is part of a cycle");
        }
    }
    let roots: Vec<_> = (0..nodes.len()).filter(|&index| parents[index].is_none()).collect();
    let mut world = vec![None; nodes.len()];
    let mut pending: Vec<_> = roots.iter().map(|&root| (root, DAffine3::IDENTITY, 1)).collect();
    while let Some((index, parent, depth)) = pending.pop() {
        limits::check("levels of nested nodes", depth, limits::NESTING)?;
        let node = &nodes[index];
        let map = parent
            * node.matrix.as_ref().map_or_else(
                || trs(node.translation.into(), node.rotation.into(), node.scale.into()),
                |matrix| DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
            );
        world[index] = Some(map);
        pending.extend(node.children.iter().map(|&child| (child, map, depth + 1)));
    }
    let reached =
        |(index, map): (usize, Option<DAffine3>)| map.with_context(|| format!("node {index} is part of a cycle"));
    Ok((world.into_iter().enumerate().map(reached).collect::<Result<_>>()?, roots))
}

fn trs(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation.normalize_or(DVec4::W)), translation)
}

fn check_range(map: &DAffine3) -> Result<()> {
    let in_range = map.to_cols_array().iter().all(|value| value.abs() <= limits::COORDINATE);
    ensure!(in_range, "its transform is not finite, or past the limit of {:.0e}", limits::COORDINATE);
    Ok(())
}

fn place(
    source: &Source,
    layout: &mut Layout,
    shapes: &mut HashMap<Shape, usize>,
    node: &Node,
    mesh: usize,
    map: DAffine3,
    name: &dyn Fn() -> String,
) -> Result<()> {
    let weights = node.weights.as_ref().unwrap_or(&item(&source.document.meshes, mesh, "mesh")?.weights);
    limits::check("morph targets", weights.len() as u64, limits::MORPH_TARGETS)?;
    let shape = Shape { mesh, skin: node.skin, weights: weights.iter().map(|weight| weight.to_bits()).collect() };
    // A skinned mesh goes where its joints are, wherever its own node is.
    let map = if node.skin.is_some() { DAffine3::IDENTITY } else { map };
    let index = *shapes.entry(shape).or_insert_with_key(|shape| {
        layout.shapes.push(shape.clone());
        layout.shapes.len() - 1
    });
    let mut warned = false;
    for local in instances(source, node)? {
        let map = map * local;
        check_range(&map)?;
        if is_singular(&map) && !std::mem::replace(&mut warned, true) {
            source.warn(format!("{} has a singular transform, so its mesh is flat or hidden", name()));
        }
        // A scale of zero is how exporters hide things.
        if map.matrix3 != glam::DMat3::ZERO {
            layout.placements.push((index, map));
        }
    }
    Ok(())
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
    check_range(&map)?;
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
    check_range(&map)?;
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
