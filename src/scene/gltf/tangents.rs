//! MikkTSpace tangents, which glTF prescribes for a normal map whose mesh has none.

use crate::scene::description::Primitive;
use bevy_mikktspace::{Geometry, TangentSpace};
use glam::{Vec3, Vec4};
use std::collections::HashMap;

struct Corners<'a> {
    primitive: &'a Primitive,
    uv_set: usize,
    /// MikkTSpace takes very short edges for none, so positions are brought to about unit size.
    scale: f32,
    tangents: Vec<[Vec4; 3]>,
}

impl Corners<'_> {
    fn index(&self, face: usize, corner: usize) -> usize {
        self.primitive.triangles[face][corner] as usize
    }
}

impl Geometry for Corners<'_> {
    fn num_faces(&self) -> usize {
        self.primitive.triangles.len()
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        (self.scale * self.primitive.positions[self.index(face, corner)]).into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        let given = self.primitive.vertices[self.index(face, corner)].normal;
        let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(self.position(face, corner)));
        (if given == Vec3::ZERO { (b - a).cross(c - a).normalize_or(Vec3::Z) } else { given }).into()
    }

    /// glTF's v points down the image, and a normal map's green points up.
    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let uv = self.primitive.vertices[self.index(face, corner)].uvs[self.uv_set];
        [uv.x, -uv.y]
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        self.tangents[face][corner] = space.map_or(Vec4::ZERO, |space| space.tangent_encoded().into());
    }
}

/// A vertex whose triangles disagree about its tangent is split.
pub fn generate(primitive: &mut Primitive, uv_set: usize) {
    let largest = primitive.positions.iter().map(|position| position.abs().max_element()).fold(1e-30, f32::max);
    let mut corners = Corners {
        primitive,
        uv_set,
        scale: largest.recip(),
        tangents: vec![[Vec4::ZERO; 3]; primitive.triangles.len()],
    };
    // Its error type has no cases. A corner that gets no tangent is shaded without the map.
    let _ = bevy_mikktspace::generate_tangents(&mut corners);
    let tangents = corners.tangents;

    let (positions, vertices) = (std::mem::take(&mut primitive.positions), std::mem::take(&mut primitive.vertices));
    let mut known = HashMap::new();
    for (index, &tangent) in primitive.triangles.as_flattened_mut().iter_mut().zip(tangents.as_flattened()) {
        let mut vertex = vertices[*index as usize];
        vertex.set_tangent(tangent);
        let position = positions[*index as usize];
        *index = *known.entry((*index, vertex.tangent)).or_insert_with(|| {
            primitive.positions.push(position);
            primitive.vertices.push(vertex);
            primitive.vertices.len() as u32 - 1
        });
    }
}
