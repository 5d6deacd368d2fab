//! Reads a mesh's triangles and vertices, in the pose that its morph weights and skin give it.

use super::accessor::Accessor;
use super::naming::{item, label};
use super::nodes::Shape;
use super::source::Source;
use super::{schema, tangents};
use crate::limits;
use crate::scene::description::{Primitive, is_in_range};
use crate::scene::files;
use crate::scene::material::Material;
use crate::scene::packed::Vertex;
use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, DMat4, Vec2, Vec4, Vec4Swizzles};
use rayon::prelude::*;

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// Roughly the most memory that a triangle takes while its tree is built.
const BYTES_A_TRIANGLE: u64 = 350;

/// Holds the declared counts against the limit, before any of them is believed.
pub fn check_counts(source: &Source, shapes: &[Shape]) -> Result<()> {
    let mut total = 0u64;
    for shape in shapes {
        for (index, primitive) in source.document.meshes[shape.mesh].primitives.iter().enumerate() {
            // Even an empty one is work.
            total = total.saturating_add(declared_triangles(source, primitive).max(1));
            limits::check("distinct triangles", total, limits::TRIANGLES)
                .with_context(|| format!("mesh {}, primitive {index}", shape.mesh))?;
        }
    }
    limits::check_memory(&format!("its {total} triangles"), total * BYTES_A_TRIANGLE)
}

fn declared_triangles(source: &Source, primitive: &schema::Primitive) -> u64 {
    let listing = primitive.indices.or(primitive.attributes.get("POSITION").copied());
    let corners =
        listing.and_then(|index| source.document.accessors.get(index)).map_or(0, |accessor| accessor.count as u64);
    match primitive.mode {
        ..TRIANGLES => 0,
        TRIANGLES => corners / 3,
        _ => corners,
    }
}

/// Reads meshes in one pose.
pub struct MeshReader<'a> {
    pub source: &'a Source,
    /// For each node, since any may be a joint.
    pub to_world: &'a [DAffine3],
    pub materials: &'a [Material],
    pub uv_sets: &'a [Vec<u32>],
    pub variant: Option<usize>,
}

impl MeshReader<'_> {
    pub fn read_all(&self, shapes: &[Shape]) -> Result<Vec<Vec<Primitive>>> {
        // Collected first, so that the error is always the first one.
        shapes.par_iter().map(|shape| self.read(shape)).collect::<Vec<_>>().into_iter().collect()
    }

    fn read(&self, shape: &Shape) -> Result<Vec<Primitive>> {
        let mesh = &self.source.document.meshes[shape.mesh];
        let name = label("mesh", shape.mesh, mesh.name.as_deref().unwrap_or_default());
        if mesh.primitives.iter().any(|primitive| primitive.mode < TRIANGLES) {
            self.source.warn(format!("the points and lines of {name} are skipped: they have no surface"));
        }
        let joints =
            shape.skin.map(|skin| self.joint_maps(skin).with_context(|| format!("skin {skin}"))).transpose()?;
        let is_surface = |json: &schema::Primitive| json.mode >= TRIANGLES && json.attributes.contains_key("POSITION");
        let surfaces = mesh.primitives.par_iter().enumerate().filter(|(_, json)| is_surface(json));
        let primitives = surfaces.map(|(index, json)| {
            let read = || PrimitiveReader::new(self.source, json)?.read(shape, joints.as_deref(), self);
            read().with_context(|| format!("{name}, primitive {index}"))
        });
        primitives.collect::<Vec<_>>().into_iter().collect()
    }

    /// From the mesh's space to the world's, for each joint.
    fn joint_maps(&self, skin: usize) -> Result<Vec<DMat4>> {
        let skin = item(&self.source.document.skins, skin, "skin")?;
        let binds = skin.inverse_bind_matrices.map(|index| self.source.accessor(index, &[16])).transpose()?;
        let has_enough = binds.as_ref().is_none_or(|binds| binds.count >= skin.joints.len());
        ensure!(has_enough, "it has fewer matrices than joints");
        let joint = |(index, &node)| {
            let bind = binds.as_ref().map_or(DMat4::IDENTITY, |binds| {
                DMat4::from_cols_array(&std::array::from_fn(|at| binds.value(index, at).into()))
            });
            Ok(DMat4::from(*item(self.to_world, node, "node")?) * bind)
        };
        skin.joints.iter().enumerate().map(joint).collect()
    }
}

struct PrimitiveReader<'a> {
    source: &'a Source,
    json: &'a schema::Primitive,
    draco: Option<draco_core::Mesh>,
}

impl<'a> PrimitiveReader<'a> {
    fn new(source: &'a Source, json: &'a schema::Primitive) -> Result<Self> {
        let decode = |draco: &schema::Draco| {
            // The declared count was held against the limit. Encoders are allowed to be a little off it.
            let faces = 2 * declared_triangles(source, json) + 64;
            let bounds = draco_core::DecodeLimits::default().with_max_faces(faces).with_max_points(3 * faces);
            let mut buffer =
                draco_core::DecoderBuffer::new(source.buffers.view(draco.buffer_view)?.0).with_limits(bounds);
            let mut mesh = draco_core::Mesh::new();
            files::unpanicking(|| Ok(draco_core::MeshDecoder::new().decode(&mut buffer, &mut mesh)?))
                .context("its Draco data")?;
            anyhow::Ok(mesh)
        };
        Ok(Self { source, json, draco: json.extensions.draco.as_ref().map(decode).transpose()? })
    }

    /// An attribute with at least `count` elements, if the primitive has it.
    fn attribute(&self, name: &str, widths: &[usize], count: usize) -> Result<Option<Accessor<'a>>> {
        let Some(&index) = self.json.attributes.get(name) else { return Ok(None) };
        let packed =
            self.draco.as_ref().zip(self.json.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name)));
        let open = || match packed {
            Some((mesh, &id)) => {
                let attribute = mesh.attribute_by_unique_id(id as u32).context("the Draco data lacks it")?;
                Accessor::decoded(
                    item(&self.source.document.accessors, index, "accessor")?,
                    widths,
                    attribute,
                    mesh.num_points(),
                )
            }
            None => self.source.accessor(index, widths),
        };
        let accessor = open().with_context(|| name.to_owned())?;
        ensure!(accessor.count >= count, "{name} has {} elements, and POSITION has {count}", accessor.count);
        Ok(Some(accessor))
    }

    fn triangles(&self, vertex_count: usize) -> Result<Vec<[u32; 3]>> {
        let triangles: Vec<[u32; 3]> = if let Some(mesh) = &self.draco {
            mesh.faces().iter().map(|face| face.map(|point| point.0)).collect()
        } else {
            let indices =
                self.json.indices.map(|index| self.source.accessor(index, &[1]).context("indices")).transpose()?;
            ensure!(indices.as_ref().is_none_or(Accessor::holds_indices), "its indices are not unsigned integers");
            let count = indices.as_ref().map_or(vertex_count, |indices| indices.count);
            let (count, corners): (_, fn(usize) -> [usize; 3]) = match self.json.mode {
                TRIANGLES => (count / 3, |i| [3 * i, 3 * i + 1, 3 * i + 2]),
                STRIP => (count.saturating_sub(2), |i| [i, i + 1 + i % 2, i + 2 - i % 2]),
                FAN => (count.saturating_sub(2), |i| [i + 1, i + 2, 0]),
                mode => bail!("{mode} is no primitive mode"),
            };
            (0..count)
                .map(|i| corners(i).map(|at| indices.as_ref().map_or(at as u32, |indices| indices.raw(at, 0) as u32)))
                .collect()
        };
        match triangles.as_flattened().iter().find(|&&index| index as usize >= vertex_count) {
            Some(index) => bail!("its index {index} is out of range: there are {vertex_count} vertices"),
            None => Ok(triangles),
        }
    }

    fn read(&self, shape: &Shape, joints: Option<&[DMat4]>, mesh: &MeshReader) -> Result<Primitive> {
        let material = match self.json.material_in(mesh.variant) {
            Some(index) => item(&self.source.document.materials, index, "material").map(|_| index)?,
            None => mesh.materials.len() - 1,
        };
        let positions = self.attribute("POSITION", &[3], 0)?.context("it has no positions")?;
        let (count, mut triangles) = (positions.count, self.triangles(positions.count)?);
        let used = compact(&mut triangles);

        let targets = self
            .json
            .targets
            .iter()
            .zip(shape.weights.iter().map(|&bits| f32::from_bits(bits)))
            .filter(|(_, weight)| *weight != 0.0);
        let morphed = |name: &str, base: &Accessor| {
            let mut values: Vec<Vec4> = used.iter().map(|&index| base.vec4(index as usize)).collect();
            for (&index, weight) in targets.clone().filter_map(|(target, weight)| Some((target.get(name)?, weight))) {
                let shifts = self.source.accessor(index, &[2, 3, 4]).context("a morph target")?;
                ensure!(shifts.count >= count, "a morph target has too few elements");
                values.iter_mut().zip(&used).for_each(|(value, &index)| {
                    *value +=
                        weight * (shifts.vec4(index as usize) - if shifts.width < 4 { Vec4::W } else { Vec4::ZERO })
                });
            }
            Ok(values)
        };
        let positions = morphed("POSITION", &positions)?.iter().map(|position| position.xyz()).collect();
        let mut primitive = Primitive { positions, vertices: Vec::new(), triangles, material };

        let mut fill = |values: Vec<Vec4>, set: &dyn Fn(&mut Vertex, Vec4)| {
            primitive.vertices.resize(used.len(), Vertex::default());
            primitive.vertices.iter_mut().zip(values).for_each(|(vertex, value)| set(vertex, value));
        };
        let normals = self.attribute("NORMAL", &[3], count)?;
        if let Some(normals) = &normals {
            fill(morphed("NORMAL", normals)?, &|vertex, normal| vertex.normal = normal.xyz().normalize_or_zero());
        }
        if let Some(colours) = self.attribute("COLOR_0", &[3, 4], count)? {
            let level = |share: f32| (share * 65535.0).round() as u16;
            fill(morphed("COLOR_0", &colours.into_fractions())?, &|vertex, colour| {
                vertex.colour = colour.to_array().map(level)
            });
        }
        let own = &mesh.materials[material];
        for (set, name) in mesh.uv_sets[material].iter().map(|number| format!("TEXCOORD_{number}")).enumerate() {
            if let Some(uvs) = self.attribute(&name, &[2], count)? {
                fill(morphed(&name, &uvs)?, &|vertex, uv| {
                    vertex.uvs[set] = if uv.is_finite() { uv.xy() } else { Vec2::ZERO }
                });
            } else if own.textures.iter().any(|texture| texture.uv_set as usize == set) {
                let material = label("material", material, &own.name);
                self.source
                    .warn(format!("a mesh with {material} has no {name}, so it shows one texel of its textures"));
            }
        }
        let tangent_set = own.tangent_texture().map(|texture| texture.uv_set).or((own.anisotropy > 0.0).then_some(0));
        // The specification has tangents ignored where there are no normals.
        let given = self.attribute("TANGENT", &[4], count)?.filter(|_| tangent_set.is_some() && normals.is_some());
        if let Some(tangents) = &given {
            fill(morphed("TANGENT", tangents)?, &|vertex, tangent| vertex.set_tangent(tangent));
        }

        if let Some(joints) = joints {
            self.skin(&mut primitive, &used, count, joints)?;
        }
        if let Some(at) = primitive.positions.iter().position(|&position| !is_in_range(position)) {
            bail!(
                "the POSITION of vertex {} is {}: not finite, or past the limit of {:.0e}",
                used[at],
                primitive.positions[at],
                limits::COORDINATE
            );
        }
        if let Some(uv_set) = tangent_set.filter(|_| given.is_none() && !primitive.vertices.is_empty()) {
            tangents::generate(&mut primitive, uv_set as usize);
        }
        Ok(primitive)
    }

    fn skin(&self, primitive: &mut Primitive, used: &[u32], count: usize, joints: &[DMat4]) -> Result<()> {
        let mut influences = Vec::new();
        while let Some(numbers) = self.attribute(&format!("JOINTS_{}", influences.len()), &[4], count)? {
            let weights = self.attribute(&format!("WEIGHTS_{}", influences.len()), &[4], count)?;
            influences.push((numbers, weights.context("it has joints but no weights")?.into_fractions()));
        }
        let mut mirrored = vec![false; used.len()];
        for (at, &index) in used.iter().enumerate() {
            let (mut sum, mut total) = (DMat4::ZERO, 0.0);
            for (numbers, weights, slot) in
                influences.iter().flat_map(|(numbers, weights)| (0..4).map(move |slot| (numbers, weights, slot)))
            {
                let weight = f64::from(weights.value(index as usize, slot));
                if weight > 0.0 {
                    sum += *item(joints, numbers.raw(index as usize, slot) as usize, "joint")? * weight;
                    total += weight;
                }
            }
            let map = if total > 0.0 { DAffine3::from_mat4(sum / total) } else { DAffine3::IDENTITY };
            mirrored[at] = map.matrix3.determinant() < 0.0;
            primitive.positions[at] = map.transform_point3(primitive.positions[at].as_dvec3()).as_vec3();
            primitive.vertices.get_mut(at).into_iter().for_each(|vertex| *vertex = vertex.transformed(&map));
        }
        // As for a mirrored node, the front stays in front.
        primitive
            .triangles
            .iter_mut()
            .filter(|corners| mirrored[corners[0] as usize])
            .for_each(|corners| corners.swap(1, 2));
        Ok(())
    }
}

/// Renumbers the vertices that are used, and returns their old numbers. Many primitives may share one
/// large accessor, so the work must follow the number of triangles and not of vertices.
fn compact(triangles: &mut [[u32; 3]]) -> Vec<u32> {
    let mut used = triangles.as_flattened().to_vec();
    used.sort_unstable();
    used.dedup();
    used.shrink_to_fit();
    if used.last().is_some_and(|&last| last as usize >= used.len()) {
        triangles
            .as_flattened_mut()
            .iter_mut()
            .for_each(|index| *index = used.partition_point(|known| known < index) as u32);
    }
    used
}
