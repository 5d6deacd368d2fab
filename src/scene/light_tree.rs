//! A tree over lamps or punctual lights, from which `shaders/model/light_tree.glsl` draws one that suits a place.
//!
//! After Conty Estevez and Kulla, "Importance Sampling of Many Lights with Adaptive Tree Splitting" (2018).

use super::distribution::running_shares;
use super::packed::{LightNode, code};
use glam::{DVec3, Vec3};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Two halves of a scene look much alike from within, so the root has many children.
const ROOT_CHILDREN: usize = 32;
/// A table of floats cannot tell many more than this apart.
const MOST_IN_A_LEAF: usize = 1024;

/// An emissive triangle or a punctual light.
#[derive(Clone, Copy)]
pub struct Source {
    pub min: Vec3,
    pub max: Vec3,
    /// Zero if it shines all round, and of unit length if only to one side.
    pub facing: Vec3,
    /// Above zero.
    pub power: f64,
    pub index: u32,
}

impl Source {
    fn centre(&self) -> Vec3 {
        self.min.midpoint(self.max)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Leaves {
    /// Each has one source, and names it by its index.
    Single,
    /// Each has a stretch of the sorted sources, and a table of their powers.
    Stretches { about: usize },
}

#[derive(Default)]
pub struct LightTree {
    /// The root, a copy of each cluster, and the rest. Empty if there are no sources.
    pub nodes: Vec<LightNode>,
    /// The nodes among which the guide learns to choose. Each source is below one of them.
    pub cluster_count: u32,
    pub cdfs: Vec<f32>,
}

struct Branch {
    sources: Range<usize>,
    node: LightNode,
    /// The box around the sources' centres.
    centres: [Vec3; 2],
    halves: Option<[usize; 2]>,
}

impl LightTree {
    /// Sorts the sources so that each node has a stretch of them.
    pub fn new(sources: &mut [Source], leaves: Leaves) -> Self {
        if sources.is_empty() {
            return Self::default();
        }
        let branches = split_largest_first(sources, leaves);
        let (top, clusters) = (cut(&branches, ROOT_CHILDREN), cut(&branches, code::TABLE_ENTRIES as usize));
        let (first_top, first_branch) = (1 + clusters.len(), 1 + clusters.len() + top.len());

        let mut cdfs = Vec::new();
        let finish = |Branch { sources: own, node, halves, .. }: &Branch| match halves {
            Some([first, _]) => LightNode { start: (first_branch + first) as u32, child_count: 2, ..*node },
            None if leaves == Leaves::Single => LightNode { first: sources[own.start].index, ..*node },
            None => {
                let start = cdfs.len() as u32;
                cdfs.extend(running_shares(sources[own.clone()].iter().map(|source| source.power)).0);
                LightNode { start, ..*node }
            }
        };
        let all: Vec<_> = branches.iter().map(finish).collect();
        let root = match top.len() {
            1 => all[0],
            count => LightNode { start: first_top as u32, child_count: count as u32, ..all[0] },
        };
        let copies = clusters.iter().chain(&top).map(|&index| all[index]);
        let nodes = [root].into_iter().chain(copies).chain(all.iter().copied()).collect();
        Self { nodes, cluster_count: clusters.len() as u32, cdfs }
    }

    /// The cluster of the source at this place in the sorted list. The leaves must be stretches.
    pub fn cluster_of(&self, place: u32) -> u32 {
        self.nodes[1..][..self.cluster_count as usize].partition_point(|cluster| cluster.first <= place) as u32 - 1
    }
}

/// A binary tree. The two halves of a branch are neighbours, and come in the order in which they were made.
fn split_largest_first(sources: &mut [Source], leaves: Leaves) -> Vec<Branch> {
    let whole_power: f64 = sources.iter().map(|source| source.power).sum();
    let mut branches = vec![Branch::over(sources, 0..sources.len(), whole_power)];
    let mut waiting = BinaryHeap::from([(0, Reverse(0))]);
    while let Some((_, Reverse(index))) = waiting.pop() {
        let Branch { sources: own, node, centres: [low, high], .. } = &branches[index];
        let (own, low, high) = (own.clone(), *low, *high);
        let stays_whole = match leaves {
            Leaves::Single => own.len() == 1,
            Leaves::Stretches { about } => {
                // Such as the two triangles of a panel.
                let is_one_lamp = low.distance(high) <= 0.5 * node.radius;
                own.len() <= MOST_IN_A_LEAF && (is_one_lamp || branches.len() >= 2 * about)
            }
        };
        if stays_whole {
            continue;
        }
        let axis = (high - low).max_position();
        let middle = own.start + halve(&mut sources[own.clone()], axis, low[axis].midpoint(high[axis]));
        branches[index].halves = Some([branches.len(), branches.len() + 1]);
        for half in [own.start..middle, middle..own.end] {
            let branch = Branch::over(sources, half, whole_power);
            // Power counts for little, as the brightest lights may be shut away. Positive floats sort as their bits do.
            waiting.push(((branch.node.radius * branch.node.power.powf(0.125)).to_bits(), Reverse(branches.len())));
            branches.push(branch);
        }
    }
    branches
}

/// Puts first the sources whose centre is below the plane, and returns their number. Neither side is left empty.
fn halve(sources: &mut [Source], axis: usize, plane: f32) -> usize {
    let mut below = 0;
    for index in 0..sources.len() {
        if sources[index].centre()[axis] < plane {
            sources.swap(below, index);
            below += 1;
        }
    }
    if below == 0 || below == sources.len() { sources.len() / 2 } else { below }
}

/// The branches that were whole when there were this many of them, in the order of their sources.
fn cut(branches: &[Branch], count: usize) -> Vec<usize> {
    let made = branches.len().min(2 * count - 1);
    let mut whole: Vec<_> =
        (0..made).filter(|&index| branches[index].halves.is_none_or(|[half, _]| half >= made)).collect();
    whole.sort_by_key(|&index| branches[index].sources.start);
    whole
}

impl Branch {
    fn over(all: &[Source], sources: Range<usize>, whole_power: f64) -> Self {
        let ([mut min, mut max], mut centres) = ([Vec3::MAX, Vec3::MIN], [Vec3::MAX, Vec3::MIN]);
        let (mut power, mut facing) = (0.0, DVec3::ZERO);
        for source in &all[sources.clone()] {
            (min, max) = (min.min(source.min), max.max(source.max));
            centres = [centres[0].min(source.centre()), centres[1].max(source.centre())];
            power += source.power;
            facing += source.power * source.facing.as_dvec3();
        }
        let node = LightNode {
            centre: min.midpoint(max),
            radius: 0.5 * min.as_dvec3().distance(max.as_dvec3()) as f32,
            facing: (facing / power).as_vec3(),
            power: (power / whole_power).max(1e-30) as f32,
            first: sources.start as u32,
            count: sources.len() as u32,
            start: 0,
            child_count: 0,
        };
        Self { sources, node, centres, halves: None }
    }
}
