//! The two-level BVH over a model's meshes: a tree over each group's triangles and, if any group is
//! instanced, one over the instances.

use super::bvh::{self, Tree};
use super::camera::Bounds;
use super::meshes::{Group, Meshes};
use super::packed::{Instance, Node, Triangle};
use super::wide_nodes;
use glam::DAffine3;
use obvhs::aabb::Aabb;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

/// For the next pose, by a hash of what they were built from.
pub(super) type KeptTrees = HashMap<u128, Arc<Tree>>;

#[derive(Default)]
pub struct Trees {
    pub nodes: Vec<Node>,
    /// Empty if everything is in the world's tree.
    pub instances: Vec<Instance>,
    pub root: i32,
    /// For each group, the indices of its triangles as the leaves list them. A long one may stand in several.
    pub leaf_orders: Vec<Vec<u32>>,
    /// Roughly how many forks of the binary trees, and triangles, a ray meets in the densest part of the scene.
    pub longest_walk: f32,
    /// The triangles whose trees had to be built, as no earlier pose had them.
    pub rebuilt_triangles: usize,
    pub(super) kept: KeptTrees,
}

impl Trees {
    /// Takes from `earlier` every tree whose triangles have not changed. With `keeps`, it keeps its own for the next.
    pub(super) fn over(meshes: &Meshes, earlier: Option<&KeptTrees>, keeps: bool) -> Self {
        let instance_count = meshes.groups.iter().map(|group| group.maps.len()).sum();
        let reused = |hash: &u128| earlier.and_then(|earlier| earlier.get(hash));
        let hash_and_tree = |group: &Group| {
            let hash = group.shape_hash(bvh::top_levels(instance_count).into());
            let build = || Arc::new(bvh::over_triangles(&group.triangles, instance_count, meshes.distinct_triangles));
            (hash, reused(&hash).cloned().unwrap_or_else(build))
        };
        let lower: Vec<_> = meshes.groups.par_iter().map(hash_and_tree).collect();

        let mut trees = Self { root: bvh::EMPTY, ..Self::default() };
        let (mut instances, mut boxes, mut walks, mut first_triangle) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (group, (hash, tree)) in meshes.groups.iter().zip(lower) {
            let lengths = tree.walk_lengths(|triangles| triangles.len() as f32);
            trees.longest_walk = lengths.iter().copied().fold(trees.longest_walk, f32::max);
            walks.extend(group.maps.iter().map(|_| lengths.first().copied().unwrap_or(1.0)));
            trees.rebuilt_triangles += if reused(&hash).is_some() { 0 } else { group.triangles.len() };
            trees.root = wide_nodes::append(&tree, &mut trees.nodes, first_triangle);
            if meshes.is_instanced {
                let outline = tree.outline();
                let numbered = group.maps.iter().zip(instances.len()..);
                instances.extend(numbered.map(|(map, placement)| Instance::new(map, trees.root, placement)));
                boxes.par_extend(group.maps.par_iter().map(|map| placed_box(&outline, map)));
            }
            first_triangle += tree.order.len();
            trees.leaf_orders.push(tree.order.clone());
            trees.kept.extend(keeps.then_some((hash, tree)));
        }
        if !boxes.is_empty() {
            let top = bvh::over_instances(&boxes);
            trees.longest_walk =
                top.walk_lengths(|leaf| walks[leaf[0] as usize]).into_iter().fold(trees.longest_walk, f32::max);
            trees.root = wide_nodes::append(&top, &mut trees.nodes, 0);
            trees.instances = top.order.iter().map(|&index| instances[index as usize]).collect();
        }
        trees
    }

    pub fn leaf_triangle_count(&self) -> usize {
        self.leaf_orders.iter().map(Vec::len).sum()
    }

    /// The array that the leaves point into.
    pub fn leaf_triangles(&self, meshes: &Meshes) -> Vec<Triangle> {
        let mut triangles = Vec::with_capacity(self.leaf_triangle_count());
        for (group, order) in meshes.groups.iter().zip(&self.leaf_orders) {
            triangles.extend(order.iter().map(|&index| group.triangles[index as usize]));
        }
        triangles
    }
}

/// The box around some boxes after a map, with room for the rounding of a ray that goes the other way.
fn placed_box(outline: &[Aabb], map: &DAffine3) -> Aabb {
    let corners =
        outline.iter().flat_map(|part| Bounds { min: part.min.as_dvec3(), max: part.max.as_dvec3() }.corners());
    let Bounds { min, max } = Bounds::around(corners.map(|corner| map.transform_point3(corner)));
    let slack = 1e-6 * (min.abs().max(max.abs()).max_element() + map.translation.abs().max_element());
    Aabb { min: (min - slack).as_vec3a(), max: (max + slack).as_vec3a() }
}
