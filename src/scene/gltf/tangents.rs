//! Tangents for a mesh that has none, by MikkTSpace's rule (Mikkelsen, 2008), which glTF prescribes.
//!
//! Each triangle's direction of rising u is laid flat against its corner's normal. Corners that agree in
//! position, normal, coordinates and handedness then share the mean of theirs, weighted by their angles.
//! The reference code also asks that they be connected, and takes quadratic time to find that out.

use crate::scene::description::Primitive;
use glam::{DVec2, DVec3, Vec3};
use std::collections::HashMap;

/// The bits of a corner's position, normal and coordinates, and whether its texture is mirrored.
type Kind = ([u32; 8], bool);

/// A vertex whose triangles disagree about its tangent is split.
pub fn generate(primitive: &mut Primitive, uv_set: usize) {
    let (mut numbers, mut sums, mut kinds) = (HashMap::<Kind, usize>::new(), Vec::new(), Vec::new());
    for &triangle in &primitive.triangles {
        for (kind, tangent) in corners(primitive, triangle, uv_set) {
            let number = *numbers.entry(kind).or_insert(sums.len());
            sums.resize(numbers.len(), (DVec3::ZERO, kind.1));
            sums[number].0 += tangent;
            kinds.push(number);
        }
    }
    drop(numbers);

    let (positions, vertices) = (std::mem::take(&mut primitive.positions), std::mem::take(&mut primitive.vertices));
    let mut known = HashMap::new();
    for (index, number) in primitive.triangles.as_flattened_mut().iter_mut().zip(kinds) {
        let (mut vertex, position, (sum, is_mirrored)) =
            (vertices[*index as usize], positions[*index as usize], sums[number]);
        // A corner that gets no tangent is shaded without its normal map.
        vertex.set_tangent(sum.normalize_or_zero().as_vec3().extend(if is_mirrored { -1.0 } else { 1.0 }));
        *index = *known.entry((*index, number)).or_insert_with(|| {
            primitive.positions.push(position);
            primitive.vertices.push(vertex);
            primitive.vertices.len() as u32 - 1
        });
    }
}

/// Each corner's kind, and its weighted tangent.
fn corners(primitive: &Primitive, triangle: [u32; 3], uv_set: usize) -> [(Kind, DVec3); 3] {
    let points = triangle.map(|index| primitive.positions[index as usize].as_dvec3());
    let vertices = triangle.map(|index| &primitive.vertices[index as usize]);
    // glTF's v points down the image, and a normal map's green points up.
    let uvs = vertices.map(|vertex| vertex.uvs[uv_set].as_dvec2() * DVec2::new(1.0, -1.0));
    let (edges, steps) = ([1, 2].map(|to| points[to] - points[0]), [1, 2].map(|to| uvs[to] - uvs[0]));
    let uv_area = steps[0].perp_dot(steps[1]);
    let rising_u =
        if uv_area == 0.0 { DVec3::ZERO } else { uv_area.signum() * (steps[1].y * edges[0] - steps[0].y * edges[1]) };
    let own_normal = edges[0].cross(edges[1]).normalize_or_zero().as_vec3();

    [0, 1, 2].map(|corner| {
        let normal = if vertices[corner].normal == Vec3::ZERO { own_normal } else { vertices[corner].normal };
        let flat = |direction: DVec3| direction.reject_from_normalized(normal.as_dvec3()).normalize_or_zero();
        let [next, last] = [1, 2].map(|step| flat(points[(corner + step) % 3] - points[corner]));
        let angle = next.dot(last).clamp(-1.0, 1.0).acos();

        let (point, uv) = (points[corner].as_vec3(), vertices[corner].uvs[uv_set]);
        // Adding zero makes -0 and 0 alike.
        let bits =
            [point.x, point.y, point.z, normal.x, normal.y, normal.z, uv.x, uv.y].map(|value| (value + 0.0).to_bits());
        ((bits, uv_area < 0.0), angle * flat(rising_u))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::builtin;
    use bevy_mikktspace::{Geometry, TangentSpace};
    use glam::{Vec2, Vec4};

    struct Reference<'a>(&'a Primitive, Vec<[Vec4; 3]>);

    impl Geometry for Reference<'_> {
        fn num_faces(&self) -> usize {
            self.0.triangles.len()
        }

        fn num_vertices_of_face(&self, _: usize) -> usize {
            3
        }

        fn position(&self, face: usize, corner: usize) -> [f32; 3] {
            self.0.positions[self.0.triangles[face][corner] as usize].into()
        }

        fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
            self.0.vertices[self.0.triangles[face][corner] as usize].normal.into()
        }

        fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
            (self.0.vertices[self.0.triangles[face][corner] as usize].uvs[0] * Vec2::new(1.0, -1.0)).into()
        }

        fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
            self.1[face][corner] = space.map_or(Vec4::ZERO, |space| space.tangent_encoded().into());
        }
    }

    #[test]
    fn a_ball_with_a_warped_and_partly_mirrored_texture_gets_mikktspaces_tangents() {
        let mut ball = builtin::sphere(12);
        for (vertex, point) in ball.vertices.iter_mut().zip(&ball.positions) {
            vertex.uvs[0] = Vec2::new(point.x + 0.3 * point.y * point.y, point.y + 0.21 * point.z + 0.13 * point.x);
        }
        let positions = ball.positions.clone();
        let area = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).length();
        ball.triangles.retain(|corners| area(corners.map(|index| positions[index as usize])) > 1e-5);
        let mut reference = Reference(&ball, vec![[Vec4::ZERO; 3]; ball.triangles.len()]);
        bevy_mikktspace::generate_tangents(&mut reference).unwrap();
        let expected = reference.1;

        generate(&mut ball, 0);
        let differs = |&(&index, expected): &(&u32, &Vec4)| {
            !(Vec4::from(ball.vertices[index as usize].tangent.map(f32::from)) / 32767.0).abs_diff_eq(*expected, 1e-3)
        };
        assert_eq!(ball.triangles.as_flattened().iter().zip(expected.as_flattened()).filter(differs).count(), 0);
        assert!(expected.as_flattened().iter().filter(|tangent| tangent.w < 0.0).count() > 300);
    }
}
