//! Lays a binary tree out as `shaders/model/bvh.glsl` walks it: up to four children to a node.

use super::bvh::{EMPTY, Tree};
use super::packed::Node;
use obvhs::aabb::Aabb;

/// A node with more than two children leaves more on the shader's stack. Along any way down, one tree gets this many
/// entries for that, and its nodes have two children once those are used up.
pub const SPARE_STACK: usize = 32;

/// A reference into a [`Tree`], and the box around all that is below it.
type Branch = (i32, Aabb);

/// Appends the tree's nodes to others', for items that start at `first_item`. Returns its root.
pub fn append(tree: &Tree, nodes: &mut Vec<Node>, first_item: usize) -> i32 {
    Widener { tree, nodes, first_item }.append(tree.root, SPARE_STACK)
}

struct Widener<'a> {
    tree: &'a Tree,
    nodes: &'a mut Vec<Node>,
    first_item: usize,
}

impl Widener<'_> {
    fn append(&mut self, reference: i32, spare_stack: usize) -> i32 {
        if reference < 0 {
            return if reference == EMPTY { EMPTY } else { !(!reference + ((self.first_item as i32) << 3)) };
        }
        let (index, branches) = (self.nodes.len(), self.open(reference, 2 + spare_stack.min(2)));
        // No ray enters a box of negative size.
        let mut node = Node { half_z: [f32::MIN; 4], ..Node::default() };
        self.nodes.push(node);
        for (place, &(child, Aabb { min, max })) in branches.iter().enumerate() {
            let centre = min.midpoint(max);
            let half = (max - centre).max(centre - min);
            [node.x[place], node.y[place], node.z[place]] = centre.to_array();
            (node.half_xy[place], node.half_z[place]) = (upper_bits(half.x) << 16 | upper_bits(half.y), half.z);
            node.children[place] = self.append(child, spare_stack + 2 - branches.len());
        }
        let first = node.children[0];
        node.children[branches.len()..].fill(first);
        self.nodes[index] = node;
        index as i32
    }

    /// Replaces the largest branch by its two, since rays enter that one most often, until there are `most`.
    fn open(&self, fork: i32, most: usize) -> Vec<Branch> {
        let halves = |fork: i32| self.tree.forks[fork as usize].branches();
        let mut branches = halves(fork).to_vec();
        while branches.len() < most {
            let forks = (0..branches.len()).filter(|&place| branches[place].0 >= 0);
            let area = |place: &usize| branches[*place].1.half_area();
            let Some(largest) = forks.max_by(|a, b| area(a).total_cmp(&area(b))) else { break };
            branches.splice(largest..=largest, halves(branches[largest].0));
        }
        branches
    }
}

/// The upper half of a positive float, rounded up.
fn upper_bits(value: f32) -> u32 {
    value.to_bits().div_ceil(1 << 16)
}
