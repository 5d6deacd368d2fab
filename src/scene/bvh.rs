//! Builds binary trees with obvhs, no deeper than `shaders/model/bvh.glsl` can walk.

use super::packed::Triangle;
use glam::Vec3A;
use obvhs::BvhBuildParams;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::builder::{build_bvh2, build_bvh2_from_tris};
use std::time::Duration;

/// The root of a tree with nothing in it.
pub const EMPTY: i32 = i32::MIN;
/// Of both trees together. Each level takes an entry of the shader's stack.
const LEVELS: u32 = 61;
const MOST_IN_LEAF: usize = 8;

/// A tree. A reference is a fork's index or, if negative, `!(first << 3 | count - 1)` in `order`.
#[derive(Default)]
pub struct Tree {
    pub forks: Vec<Fork>,
    /// The items as the leaves list them. A long triangle may stand in several.
    pub order: Vec<u32>,
    pub root: i32,
    pub bounds: Aabb,
}

#[derive(Clone, Copy, Default)]
pub struct Fork {
    children: [i32; 2],
    boxes: [Aabb; 2],
}

impl Fork {
    pub fn branches(&self) -> [(i32, Aabb); 2] {
        [0, 1].map(|child| (self.children[child], self.boxes[child]))
    }
}

/// The levels that a tree over this many instances may have. The trees below it get the rest.
pub fn top_levels(instances: usize) -> u32 {
    if instances <= 1 { 0 } else { (instances.ilog2() + 9).min(28) }
}

/// A tree over a mesh, in a scene with this many instances and distinct triangles.
pub fn over_triangles(triangles: &[Triangle], instances: usize, in_scene: u64) -> Tree {
    let corners = |triangle: &Triangle| obvhs::triangle::Triangle {
        v0: triangle.a.into(),
        v1: triangle.b.into(),
        v2: triangle.c.into(),
    };
    let corners: Vec<_> = triangles.iter().map(corners).collect();
    let (boxes, levels): (Vec<_>, _) = (corners.iter().map(|one| one.aabb()).collect(), LEVELS - top_levels(instances));
    if are_crowded(&boxes) {
        return Tree::by_halves(boxes, MOST_IN_LEAF);
    }
    drop(boxes);
    let quality = BvhBuildParams {
        pre_split: true,
        max_prims_per_leaf: 2,
        collapse_traversal_cost: 1.0,
        // Reinsertion improves the tree, but slowly. A small scene can afford much of it.
        reinsertion_batch_ratio: (100_000.0 / in_scene as f32).clamp(0.02, 0.7),
        ..BvhBuildParams::medium_build()
    };
    Tree::of(&build_bvh2_from_tris(&corners, quality, &mut Duration::default()), levels, MOST_IN_LEAF)
}

/// A tree with one instance in each leaf.
pub fn over_instances(boxes: &[Aabb]) -> Tree {
    if are_crowded(boxes) {
        return Tree::by_halves(boxes.to_vec(), 1);
    }
    let quality = BvhBuildParams { max_prims_per_leaf: 1, ..BvhBuildParams::medium_build() };
    Tree::of(&build_bvh2(boxes, quality, &mut Duration::default()), top_levels(boxes.len()), 1)
}

/// Whether thousands of boxes lie on top of each other, as in a damaged file. obvhs then takes
/// quadratic time, and no tree would be much better than the plainest.
fn are_crowded(boxes: &[Aabb]) -> bool {
    const CROWD: u32 = 2000;
    let mut alike = vec![0; boxes.len()];
    for one in boxes {
        let hash = xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&[one.min.to_array(), one.max.to_array()]));
        alike[hash as usize % boxes.len()] += 1;
    }
    let whole = boxes.iter().fold(Aabb::empty(), |all, one| all.union(one));
    let layers = boxes.iter().map(|one| f64::from(one.half_area())).sum::<f64>() / f64::from(whole.half_area());
    layers > f64::from(2 * CROWD) || alike.into_iter().any(|count| count > CROWD)
}

impl Tree {
    fn by_halves(boxes: Vec<Aabb>, most_in_leaf: usize) -> Self {
        let mut tree = Self::default();
        let mut flattener = Flattener { source: &Bvh2::default(), counts: &[], most_in_leaf, tree: &mut tree };
        let (root, bounds) = flattener.balanced(&mut (0..).zip(boxes).collect::<Vec<_>>());
        Self { root, bounds: padded(bounds), ..tree }
    }

    fn of(source: &Bvh2, levels: u32, most_in_leaf: usize) -> Self {
        let mut tree = Self { root: EMPTY, ..Self::default() };
        if !source.nodes.is_empty() {
            let counts = item_counts(source);
            let mut flattener = Flattener { source, counts: &counts, most_in_leaf, tree: &mut tree };
            (tree.root, tree.bounds) = flattener.subtree(0, levels);
            tree.bounds = padded(tree.bounds);
        }
        tree
    }

    /// A few boxes that together hold everything. Turned, they make a tighter box than the root's does.
    pub fn outline(&self) -> Vec<Aabb> {
        let split = |&(reference, bounds): &(i32, Aabb)| match usize::try_from(reference) {
            Ok(index) => self.forks[index].branches().to_vec(),
            Err(_) => vec![(reference, bounds)],
        };
        let parts = (0..5).fold(vec![(self.root, self.bounds)], |parts, _| parts.iter().flat_map(split).collect());
        parts.into_iter().map(|(_, bounds)| bounds).collect()
    }

    /// For each fork, how many forks and items a ray that crosses its box can expect to meet, by the
    /// surface area heuristic. `leaf_cost` gives that for a run of `order`.
    pub fn walk_lengths(&self, leaf_cost: impl Fn(&[u32]) -> f32) -> Vec<f32> {
        let mut lengths = vec![0.0; self.forks.len()];
        // Children come after their parents.
        for (index, Fork { children, boxes }) in self.forks.iter().enumerate().rev() {
            let whole = boxes[0].union(&boxes[1]).half_area().max(f32::MIN_POSITIVE);
            let length = |reference: i32| match usize::try_from(reference) {
                Ok(child) => lengths[child],
                Err(_) => leaf_cost(&self.order[!reference as usize >> 3..][..(!reference as usize & 7) + 1]),
            };
            lengths[index] = 1.0
                + [0, 1].map(|child| length(children[child]) * boxes[child].half_area() / whole).iter().sum::<f32>();
        }
        lengths
    }
}

/// Writes a tree of obvhs's, or a plain list of boxes, into a [`Tree`].
struct Flattener<'a> {
    source: &'a Bvh2,
    counts: &'a [u32],
    most_in_leaf: usize,
    tree: &'a mut Tree,
}

impl Flattener<'_> {
    fn subtree(&mut self, index: usize, levels: u32) -> (i32, Aabb) {
        let node = &self.source.nodes[index];
        // Odd geometry can give a tree deeper than the shader's stack. The rest is then split evenly.
        if node.is_leaf() || self.counts[index].next_power_of_two().ilog2() >= levels {
            let mut items = Vec::new();
            for leaf in
                descendants(self.source, index).map(|index| &self.source.nodes[index]).filter(|node| node.is_leaf())
            {
                let own = &self.source.primitive_indices[leaf.first_index as usize..][..leaf.prim_count as usize];
                items.extend(own.iter().map(|&item| (item, *leaf.aabb())));
            }
            return self.balanced(&mut items);
        }
        self.fork(|flattener, child| flattener.subtree(node.first_index as usize + child, levels - 1))
    }

    fn balanced(&mut self, items: &mut [(u32, Aabb)]) -> (i32, Aabb) {
        let bounds = items.iter().fold(items[0].1, |all, (_, one)| all.union(one));
        if items.len() > self.most_in_leaf {
            let (axis, middle) = (bounds.largest_axis(), items.len() / 2);
            items.select_nth_unstable_by(middle, |a, b| a.1.center()[axis].total_cmp(&b.1.center()[axis]));
            let halves: [_; 2] = items.split_at_mut(middle).into();
            return self.fork(|flattener, child| flattener.balanced(halves[child]));
        }
        let leaf = !((self.tree.order.len() << 3 | (items.len() - 1)) as i32);
        self.tree.order.extend(items.iter().map(|(item, _)| item));
        (leaf, bounds)
    }

    fn fork(&mut self, mut child: impl FnMut(&mut Self, usize) -> (i32, Aabb)) -> (i32, Aabb) {
        let index = self.tree.forks.len();
        self.tree.forks.push(Fork::default());
        let [(first, first_box), (second, second_box)] = [child(self, 0), child(self, 1)];
        self.tree.forks[index] = Fork { children: [first, second], boxes: [first_box, second_box].map(padded) };
        (index as i32, first_box.union(&second_box))
    }
}

/// Grown by a few roundings of its largest coordinate, so that no test of the box loses a hit inside it.
fn padded(Aabb { min, max }: Aabb) -> Aabb {
    let slack = Vec3A::splat(min.abs().max(max.abs()).max_element() / (1 << 21) as f32);
    Aabb { min: min - slack, max: max + slack }
}

/// The node and all below it, each parent before its children.
fn descendants(source: &Bvh2, index: usize) -> impl Iterator<Item = usize> {
    let mut pending = vec![index];
    std::iter::from_fn(move || {
        let index = pending.pop()?;
        let node = &source.nodes[index];
        if !node.is_leaf() {
            pending.extend([node.first_index as usize + 1, node.first_index as usize]);
        }
        Some(index)
    })
}

fn item_counts(source: &Bvh2) -> Vec<u32> {
    let mut counts = vec![0; source.nodes.len()];
    for index in descendants(source, 0).collect::<Vec<_>>().into_iter().rev() {
        let (node, first) = (&source.nodes[index], source.nodes[index].first_index as usize);
        counts[index] = if node.is_leaf() { node.prim_count } else { counts[first] + counts[first + 1] };
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::packed::Node;
    use crate::scene::wide_nodes::{SPARE_STACK, append};
    use glam::Vec3;

    /// The most entries that a walk leaves on the stack.
    fn stack_need(nodes: &[Node], reference: i32) -> usize {
        let Ok(Node { children, half_z, .. }) = usize::try_from(reference).map(|index| nodes[index]) else { return 0 };
        let children = &children[..half_z.iter().filter(|&&half| half >= 0.0).count()];
        children.len() - 1 + children.iter().map(|&child| stack_need(nodes, child)).max().unwrap()
    }

    #[test]
    fn hostile_geometry_stays_within_the_shaders_stack_and_loses_no_triangle() {
        let triangle = |at: f32, size: f32| Triangle {
            a: Vec3::splat(at),
            b: at + size * Vec3::X,
            c: at + size * Vec3::Y,
            ..Default::default()
        };
        let nested: Vec<_> = (0..400).map(|step| triangle(0.0, 1e-6 * 1.08f32.powi(step))).collect();
        let receding: Vec<_> = (0..110).map(|step| 1e-20 * 1.8f32.powi(step)).map(|at| triangle(at, at)).collect();
        // These two would take minutes if they reached obvhs.
        let soup: Vec<_> = (0..100_000).map(|step| triangle(1e-6 * (step * 7919 % 100_003) as f32, 1.0)).collect();
        let copies = [vec![triangle(1.0, 1.0); 100_000], vec![triangle(1e4, 1.0)]].concat();
        for triangles in [nested, receding, vec![triangle(1.0, 1.0); 500], soup, copies, vec![triangle(1.0, 1.0)]] {
            let tree = over_triangles(&triangles, 1 << 20, 3000);
            let mut nodes = Vec::new();
            let root = append(&tree, &mut nodes, 0);
            assert!(stack_need(&nodes, root) <= LEVELS as usize - 28 + SPARE_STACK);
            assert_eq!(tree.order.iter().collect::<std::collections::HashSet<_>>().len(), triangles.len());
        }
    }
}
