//! A model's triangles in their trees.
//!
//! A mesh that is placed once is baked into one tree for the whole world, which is the faster to walk.
//! A mesh that is placed several times is kept once, and reached through a tree over its instances.

use super::Bounds;
use super::bvh::{self, Tree};
use super::description::{Primitive, is_singular};
use super::packed::{Instance, NONE, Node, Triangle, Vertex};
use crate::limits;
use anyhow::{Result, ensure};
use glam::{DAffine3, DMat4, DVec3, Vec3};
use obvhs::aabb::Aabb;
use rayon::prelude::*;
use std::collections::HashSet;
use std::ops::Range;

/// All coordinates but `bounds` are measured from `origin`, which lies where the triangles are.
pub struct Geometry {
    pub nodes: Vec<Node>,
    pub triangles: Vec<Triangle>,
    pub corners: Vec<u32>,
    pub vertices: Vec<Vertex>,
    /// Empty if everything is in the world's tree.
    pub instances: Vec<Instance>,
    pub root: i32,
    pub origin: DVec3,
    pub bounds: Bounds,
    /// Outermost points, which fit a camera more tightly than the bounds' corners do.
    pub extremes: Vec<DVec3>,
    /// Triangles as stored, and as seen.
    pub distinct_triangles: u64,
    pub placed_triangles: u64,
    /// Roughly, for weighing a model's glow against its size.
    pub surface_area: f64,
    groups: Vec<Group>,
}

/// The triangles of one tree, and where it is placed.
struct Group {
    triangles: Range<usize>,
    maps: Vec<DAffine3>,
}

impl Geometry {
    pub fn build(meshes: Vec<Vec<Primitive>>, placements: &[(usize, DAffine3)]) -> Result<Self> {
        let (origin, bounds) = locate(&meshes, placements)?;
        let mut uses = vec![Vec::new(); meshes.len()];
        for (mesh, map) in placements {
            uses[*mesh].push(DAffine3::from_translation(-origin) * *map);
        }
        let mut geometry = Self {
            nodes: Vec::new(),
            triangles: Vec::new(),
            corners: Vec::new(),
            vertices: Vec::new(),
            instances: Vec::new(),
            root: bvh::EMPTY,
            origin,
            bounds,
            extremes: extremes(&meshes, placements).unwrap_or(bounds.corners().into()),
            distinct_triangles: 0,
            placed_triangles: 0,
            surface_area: 0.0,
            groups: Vec::new(),
        };

        let mut groups = vec![(Vec::new(), vec![DAffine3::IDENTITY])];
        let mut stored = 0;
        for (mesh, maps) in meshes.into_iter().zip(uses) {
            // A ray cannot be taken into the space of a mesh that has been squashed flat.
            let (shared, baked): (Vec<_>, Vec<_>) = maps.iter().partition(|map| maps.len() > 1 && !is_singular(map));
            stored += (baked.len() + shared.len().min(1))
                * mesh.iter().map(|primitive| primitive.triangles.len()).sum::<usize>();
            limits::check("distinct triangles", stored as u64, limits::TRIANGLES)?;
            baked.iter().for_each(|map| geometry.gather(&mesh, map, &mut groups[0].0));
            if !shared.is_empty() {
                let mut triangles = Vec::new();
                geometry.gather(&mesh, &DAffine3::IDENTITY, &mut triangles);
                groups.push((triangles, shared));
            }
        }
        let instanced = groups.len() > 1;
        groups.retain(|(triangles, _)| !triangles.is_empty());
        geometry.plant(groups, instanced);
        Ok(geometry)
    }

    /// Adds a mesh's vertices to the pool, and its triangles to a list.
    fn gather(&mut self, mesh: &[Primitive], map: &DAffine3, triangles: &mut Vec<Triangle>) {
        let mirrored = map.matrix3.determinant() < 0.0;
        for primitive in mesh {
            let first_vertex = self.vertices.len() as u32;
            self.vertices.extend(primitive.vertices.iter().map(|vertex| vertex.transformed(map)));
            let positions: Vec<Vec3> =
                primitive.positions.iter().map(|point| map.transform_point3(point.as_dvec3()).as_vec3()).collect();
            for &[i, j, k] in &primitive.triangles {
                // A mirror turns the winding around, so it is turned back to keep the front in front.
                let indices = if mirrored { [i, k, j] } else { [i, j, k] };
                let [a, b, c] = indices.map(|index| positions[index as usize]);
                let mut triangle = Triangle {
                    a,
                    b,
                    c,
                    material: primitive.material as u32,
                    corners: NONE,
                    id: self.distinct_triangles as u32,
                };
                if triangle.area() > 0.0 {
                    if !primitive.vertices.is_empty() {
                        triangle.corners = self.corners.len() as u32;
                        self.corners.extend(indices.map(|index| first_vertex + index));
                    }
                    triangles.push(triangle);
                    self.distinct_triangles += 1;
                }
            }
        }
    }

    /// Builds each group's tree, and if need be the tree over their instances.
    fn plant(&mut self, groups: Vec<(Vec<Triangle>, Vec<DAffine3>)>, instanced: bool) {
        let instance_count = groups.iter().map(|(_, maps)| maps.len()).sum();
        let trees: Vec<Tree> = groups
            .par_iter()
            .map(|(triangles, _)| bvh::over_triangles(triangles, instance_count, self.distinct_triangles))
            .collect();
        let (mut instances, mut boxes) = (Vec::new(), Vec::new());
        for ((triangles, maps), tree) in groups.into_iter().zip(trees) {
            let first = self.triangles.len();
            self.root = tree.append_to(&mut self.nodes, first);
            self.triangles.extend(tree.order.iter().map(|&index| triangles[index as usize]));
            self.placed_triangles += (triangles.len() * maps.len()) as u64;
            let growth: f64 = maps.iter().map(|map| map.matrix3.determinant().abs().powf(2.0 / 3.0)).sum();
            self.surface_area += growth * triangles.iter().map(Triangle::area).sum::<f64>();
            if instanced {
                let outline = tree.outline();
                instances.extend(maps.iter().map(|map| Instance {
                    to_object: rows(map.inverse()),
                    to_world: rows(*map),
                    root: self.root,
                    padding: [0; 3],
                }));
                boxes.par_extend(maps.par_iter().map(|map| placed_box(&outline, map)));
            }
            self.groups.push(Group { triangles: first..self.triangles.len(), maps });
        }
        if !boxes.is_empty() {
            let top = bvh::over_instances(&boxes);
            self.root = top.append_to(&mut self.nodes, 0);
            self.instances = top.order.iter().map(|&index| instances[index as usize]).collect();
        }
    }

    /// For each tree, its triangles whose material is wanted, each once, and the places where it stands.
    pub fn select(&self, wanted: impl Fn(u32) -> bool) -> Vec<(Vec<Triangle>, &[DAffine3])> {
        let selected = |group: &Group| {
            let mut seen = HashSet::new();
            self.triangles[group.triangles.clone()]
                .iter()
                .filter(|one| wanted(one.material) && seen.insert(one.id))
                .copied()
                .collect()
        };
        self.groups.iter().map(|group| (selected(group), &group.maps[..])).collect()
    }
}

/// The scene's bounds, and a point among its triangles from which floats can reach them precisely.
fn locate(meshes: &[Vec<Primitive>], placements: &[(usize, DAffine3)]) -> Result<(DVec3, Bounds)> {
    let measure = |mesh: &Vec<Primitive>| {
        let bounds =
            Bounds::around(mesh.iter().flat_map(|primitive| &primitive.positions).map(|point| point.as_dvec3()));
        (bounds, mesh.iter().map(|primitive| primitive.triangles.len()).sum::<usize>())
    };
    let measured: Vec<_> = meshes.iter().map(measure).collect();
    let placed =
        || placements.iter().map(|(mesh, map)| (measured[*mesh], map)).filter(|((_, triangles), _)| *triangles > 0);
    let bounds = Bounds::around(
        placed().flat_map(|((bounds, _), map)| bounds.corners().map(|corner| map.transform_point3(corner))),
    );
    let reach = bounds.min.abs().max(bounds.max.abs()).max_element();
    ensure!(
        reach <= limits::COORDINATE,
        "it reaches {reach:.1e} units from the origin, and the limit is {:.0e}",
        limits::COORDINATE
    );

    // The median and not the middle: a vast ground plane must not pull the origin away from the detail.
    let mut centres: Vec<_> =
        placed().map(|((bounds, triangles), map)| (map.transform_point3(bounds.centre()), triangles)).collect();
    let half = centres.iter().map(|(_, triangles)| triangles).sum::<usize>() / 2;
    let median = |axis: usize| {
        centres.sort_unstable_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let mut passed = 0;
        let middle = centres.iter().find(|(_, triangles)| {
            passed += triangles;
            passed > half
        });
        middle.map_or(0.0, |(centre, _)| centre[axis])
    };
    Ok((DVec3::from_array([0, 1, 2].map(median)), bounds))
}

/// The point that reaches farthest in each of about a hundred directions, if there is any.
fn extremes(meshes: &[Vec<Primitive>], placements: &[(usize, DAffine3)]) -> Option<Vec<DVec3>> {
    fn farthest(points: impl Iterator<Item = DVec3> + Clone + Sync) -> Vec<DVec3> {
        let steps = (0..125).map(|index| glam::ivec3(index % 5, index / 5 % 5, index / 25) - 2);
        let directions: Vec<_> =
            steps.filter(|step| (step & 1) != glam::IVec3::ZERO).map(|step| step.as_dvec3()).collect();
        let along = |direction: &DVec3| {
            points.clone().map(|point| (point.dot(*direction), point)).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        directions.par_iter().filter_map(|direction| Some(along(direction)?.1)).collect()
    }
    // With very many placements the search would be slow, and the bounds fit well enough.
    if placements.len() > 20_000 {
        return None;
    }
    let of_mesh = |mesh: &Vec<Primitive>| {
        farthest(mesh.iter().flat_map(|primitive| &primitive.positions).map(|point| point.as_dvec3()))
    };
    let of_meshes: Vec<_> = meshes.par_iter().map(of_mesh).collect();
    let placed: Vec<_> = placements
        .iter()
        .flat_map(|(mesh, map)| of_meshes[*mesh].iter().map(|&point| map.transform_point3(point)))
        .collect();
    Some(farthest(placed.iter().copied())).filter(|points| !points.is_empty())
}

fn rows(map: DAffine3) -> [[f32; 4]; 3] {
    [0, 1, 2].map(|row| DMat4::from(map).row(row).as_vec4().into())
}

/// The box around some boxes after a map, with room for the rounding of a ray that goes the other way.
fn placed_box(outline: &[Aabb], map: &DAffine3) -> Aabb {
    let corners =
        outline.iter().flat_map(|part| Bounds { min: part.min.as_dvec3(), max: part.max.as_dvec3() }.corners());
    let Bounds { min, max } = Bounds::around(corners.map(|corner| map.transform_point3(corner)));
    let slack = 1e-6 * (min.abs().max(max.abs()).max_element() + map.translation.abs().max_element());
    Aabb { min: (min - slack).as_vec3a(), max: (max + slack).as_vec3a() }
}
