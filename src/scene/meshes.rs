//! A posed model's triangles, with no tree over them yet.
//!
//! A mesh that is placed once is baked into one group for the whole world, which is the faster to trace.
//! A mesh that is placed several times is kept once, as a group with several instances. One that the pose moves
//! gets a group of its own too, so that the next pose finds the world as it was.

use super::camera::Bounds;
use super::description::{Primitive, is_singular};
use super::material::Reach;
use super::packed::{NONE, Triangle, Vertex};
use crate::limits;
use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use xxhash_rust::xxh3::Xxh3;

/// A scene is vast if it reaches this many times as far as its smallest thing is large.
const VAST: f64 = 1024.0;

/// All coordinates but `bounds` and `extremes` are measured from `origin`, which lies where the triangles are.
pub struct Meshes {
    /// None is empty.
    pub groups: Vec<Group>,
    /// False if the only group is the world's.
    pub is_instanced: bool,
    pub corners: Vec<u32>,
    pub vertices: Vec<Vertex>,
    pub origin: DVec3,
    pub bounds: Bounds,
    /// Outermost points, which fit a camera more tightly than the bounds' corners do.
    pub extremes: Vec<DVec3>,
    /// Triangles as stored.
    pub distinct_triangles: u64,
    /// Rays must then start as near to their surface as floats allow, or small things would lose their shadows.
    pub(crate) is_vast: bool,
    /// For each material that is used.
    pub(crate) reaches: HashMap<usize, Reach>,
}

/// Triangles in a space of their own, and the places where they stand.
pub struct Group {
    pub triangles: Vec<Triangle>,
    pub maps: Vec<DAffine3>,
}

impl Group {
    /// The same for the same corners in the same order, whatever their materials.
    pub fn shape_hash(&self, seed: u64) -> u128 {
        let mut hasher = Xxh3::with_seed(seed);
        self.triangles.iter().for_each(|one| hasher.update(bytemuck::bytes_of(&[one.a, one.b, one.c])));
        hasher.digest128()
    }
}

impl Meshes {
    pub fn new(
        meshes: Vec<Vec<Primitive>>,
        placements: &[(usize, DAffine3)],
        moving: &BTreeSet<usize>,
    ) -> Result<Self> {
        let (origin, bounds) = locate(&meshes, placements, moving)?;
        let mut uses = vec![Vec::new(); meshes.len()];
        for (mesh, map) in placements {
            uses[*mesh].push(DAffine3::from_translation(-origin) * *map);
        }
        let mut all = Self {
            groups: Vec::new(),
            is_instanced: false,
            corners: Vec::new(),
            vertices: Vec::new(),
            origin,
            bounds,
            extremes: extremes(&meshes, placements).unwrap_or(bounds.corners().into()),
            distinct_triangles: 0,
            is_vast: (bounds.max - origin).max(origin - bounds.min).max_element()
                > VAST * smallest_thing(&meshes, &uses),
            reaches: reaches(&meshes, &uses),
        };

        let mut world = Group { triangles: Vec::new(), maps: vec![DAffine3::IDENTITY] };
        let mut stored = 0;
        for (index, (mesh, maps)) in meshes.into_iter().zip(uses).enumerate() {
            let stays_apart = maps.len() > 1 || moving.contains(&index);
            // A ray cannot be taken into the space of a mesh that has been squashed flat.
            let (shared, baked): (Vec<_>, Vec<_>) = maps.iter().partition(|map| stays_apart && !is_singular(map));
            let copies = baked.len() + usize::from(!shared.is_empty());
            stored += copies * mesh.iter().map(|primitive| primitive.triangles.len()).sum::<usize>();
            limits::check("distinct triangles", stored as u64, limits::TRIANGLES)?;
            baked.iter().for_each(|map| all.gather(&mesh, map, &mut world.triangles));
            if !shared.is_empty() {
                let mut triangles = Vec::new();
                all.gather(&mesh, &DAffine3::IDENTITY, &mut triangles);
                all.groups.push(Group { triangles, maps: shared });
                all.is_instanced = true;
            }
        }
        world.triangles.shrink_to_fit();
        all.groups.insert(0, world);
        all.groups.retain(|group| !group.triangles.is_empty());
        Ok(all)
    }

    /// 0 if the only group is the world's.
    pub fn instance_count(&self) -> usize {
        self.groups.iter().filter(|_| self.is_instanced).map(|group| group.maps.len()).sum()
    }

    /// Triangles as seen, each instance's counted anew.
    pub fn placed_triangles(&self) -> u64 {
        self.groups.iter().map(|group| (group.triangles.len() * group.maps.len()) as u64).sum()
    }

    /// Roughly, for weighing a model's glow against its size.
    pub fn surface_area(&self) -> f64 {
        let area =
            |group: &Group| Self::growth_in_area(&group.maps) * group.triangles.iter().map(Triangle::area).sum::<f64>();
        self.groups.iter().map(area).sum()
    }

    /// Roughly how much area these placements make of one unit.
    pub fn growth_in_area(maps: &[DAffine3]) -> f64 {
        maps.iter().map(|map| map.matrix3.determinant().abs().powf(2.0 / 3.0)).sum()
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
}

/// Roughly its size. `uses` has each mesh's maps.
fn smallest_thing(meshes: &[Vec<Primitive>], uses: &[Vec<DAffine3>]) -> f64 {
    // A primitive may join a small thing to a great one. Its usual triangle then gives that away.
    const EDGES_ACROSS: f32 = 32.0;
    let size = |primitive: &Primitive| {
        let whole = Bounds::around(primitive.positions.iter().map(|point| point.as_dvec3()));
        let edge = |&[a, b, _]: &[u32; 3]| primitive.positions[a as usize].distance(primitive.positions[b as usize]);
        let some = primitive.triangles.iter().step_by(1 + primitive.triangles.len() / 64);
        let mut edges: Vec<_> = some.map(edge).filter(|&length| length > 0.0).collect();
        edges.sort_by(f32::total_cmp);
        edges.get(edges.len() / 2).map(|usual| whole.min.distance(whole.max).min((EDGES_ACROSS * usual).into()))
    };
    let scale = |map: &DAffine3| map.matrix3.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    let placed = |(mesh, maps): (&Vec<Primitive>, &Vec<DAffine3>)| {
        let least_scale = maps.iter().map(scale).filter(|&scale| scale > 0.0).reduce(f64::min)?;
        Some(least_scale * mesh.iter().filter_map(size).reduce(f64::min)?)
    };
    meshes.iter().zip(uses).filter_map(placed).fold(f64::INFINITY, f64::min)
}

/// `uses` has each mesh's maps.
fn reaches(meshes: &[Vec<Primitive>], uses: &[Vec<DAffine3>]) -> HashMap<usize, Reach> {
    let mut reaches = HashMap::new();
    for (primitive, maps) in meshes.iter().zip(uses).flat_map(|(mesh, maps)| mesh.iter().map(move |one| (one, maps))) {
        let corners = Bounds::around(primitive.positions.iter().map(|point| point.as_dvec3())).corners();
        for map in maps {
            let placed = Bounds::around(corners.map(|corner| map.transform_point3(corner)));
            // Room for the rounding of the points that rays start from.
            let slack = 1e-4 * placed.min.abs().max(placed.max.abs()).max_element();
            let (min, max) = ((placed.min - slack).as_vec3(), (placed.max + slack).as_vec3());
            let scale = map.matrix3.determinant().abs().cbrt() as f32;
            let all = reaches.entry(primitive.material).or_insert(Reach { min, max, scale });
            *all = Reach { min: all.min.min(min), max: all.max.max(max), scale: all.scale.max(scale) };
        }
    }
    reaches
}

/// The scene's bounds, and a point among its triangles from which floats can reach them precisely. If any
/// mesh stands still, that point does too.
pub(super) fn locate(
    meshes: &[Vec<Primitive>],
    placements: &[(usize, DAffine3)],
    moving: &BTreeSet<usize>,
) -> Result<(DVec3, Bounds)> {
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
    let all_move = placements.iter().all(|(mesh, _)| moving.contains(mesh));
    let centre =
        |(mesh, map): &(usize, DAffine3)| (map.transform_point3(measured[*mesh].0.centre()), measured[*mesh].1);
    let mut centres: Vec<_> =
        placements.iter().filter(|(mesh, _)| all_move || !moving.contains(mesh)).map(centre).collect();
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
pub(super) fn extremes(meshes: &[Vec<Primitive>], placements: &[(usize, DAffine3)]) -> Option<Vec<DVec3>> {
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
