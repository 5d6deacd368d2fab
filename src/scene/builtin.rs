//! The built-in models, `cornell` and `materials`, and the shapes that they are made of.

use super::description::{Description, NamedCamera, Primitive};
use super::packed::Vertex;
use super::{Camera, Material};
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3, vec3};
use std::f32::consts::{PI, TAU};

/// A square from -1 to 1 in x and y, facing +Z.
pub fn square() -> Primitive {
    let positions = vec![vec3(-1.0, -1.0, 0.0), vec3(1.0, -1.0, 0.0), vec3(1.0, 1.0, 0.0), vec3(-1.0, 1.0, 0.0)];
    Primitive { positions, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Primitive::default() }
}

/// A cube from -1 to 1.
pub fn cube() -> Primitive {
    let positions =
        (0..8).map(|corner| Vec3::from([1, 2, 4].map(|bit| if corner & bit > 0 { 1.0 } else { -1.0 }))).collect();
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    Primitive {
        positions,
        triangles: faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        ..Primitive::default()
    }
}

/// A closed unit sphere with smooth normals.
pub fn sphere(rings: u32) -> Primitive {
    let around = 2 * rings;
    let point = |index: u32| {
        let (ring, (sin, cos)) = (index / around, (TAU * (index % around) as f32 / around as f32).sin_cos());
        let (radius, y) = (PI * ring as f32 / rings as f32).sin_cos();
        if ring % rings == 0 { Vec3::Y * y } else { vec3(radius * cos, y, radius * sin) }
    };
    let positions: Vec<_> = (0..(rings + 1) * around).map(point).collect();
    let quad = |first: u32| {
        let next = first / around * around + (first + 1) % around;
        [[first, next, next + around], [first, next + around, first + around]]
    };
    let vertices = positions.iter().map(|&normal| Vertex { normal, ..Vertex::default() }).collect();
    Primitive { positions, vertices, triangles: (0..rings * around).flat_map(quad).collect(), material: 0 }
}

fn with_camera(eye: DVec3, target: DVec3, fov: f64) -> Description {
    let camera = NamedCamera { name: "front".into(), own_name: None, camera: Camera::looking_at(eye, target, fov) };
    Description { cameras: vec![camera], ..Description::default() }
}

fn named(name: &str, material: Material) -> Material {
    Material { name: name.into(), ..material }
}

/// The map that gives the square these half sides, and turns it to face a direction.
fn facing(direction: DVec3, centre: DVec3, [x, y]: [f64; 2]) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(dvec3(x, y, 1.0), DQuat::from_rotation_arc(DVec3::Z, direction), centre)
}

/// After the Cornell box: a room with a red wall, a green wall, two blocks and a lamp.
pub fn cornell() -> Description {
    let mut scene = with_camera(dvec3(0.0, 1.0, 3.75), DVec3::Y, 39.0);
    let white = Material::matte(vec3(0.73, 0.72, 0.70));
    let walls = [
        ("floor", DVec3::Y, white.clone()),
        ("ceiling", DVec3::NEG_Y, white.clone()),
        ("back wall", DVec3::Z, white.clone()),
        ("red wall", DVec3::X, Material::matte(vec3(0.63, 0.065, 0.05))),
        ("green wall", DVec3::NEG_X, Material::matte(vec3(0.14, 0.45, 0.09))),
    ];
    for (name, inwards, material) in walls {
        scene.place(square(), named(name, material), facing(inwards, DVec3::Y - inwards, [1.0, 1.0]));
    }
    for (name, x, z, half_height, turn) in
        [("tall block", -0.34, -0.3, 0.6, 0.32), ("short block", 0.35, 0.35, 0.3, -0.3)]
    {
        let map = DAffine3::from_scale_rotation_translation(
            dvec3(0.3, half_height, 0.3),
            DQuat::from_rotation_y(turn),
            dvec3(x, half_height, z),
        );
        scene.place(cube(), named(name, white.clone()), map);
    }
    let lamp = Material { emission: vec3(1.0, 0.82, 0.58), emission_strength: 28.0, ..white };
    scene.place(square(), named("lamp", lamp), facing(DVec3::NEG_Y, dvec3(0.0, 1.995, 0.0), [0.26, 0.22]));
    scene
}

/// Two rows of balls, one for each kind of material, under the sky.
pub fn materials() -> Description {
    let mut scene = with_camera(dvec3(0.0, 9.6, 14.6), dvec3(0.0, 0.55, 0.0), 27.0);
    let metal = |colour, roughness| Material { colour, roughness, ..Material::default() };
    let plastic = |colour, roughness| Material { metallic: 0.0, ..metal(colour, roughness) };
    let glass = |absorption, roughness| Material {
        transmission: 1.0,
        absorption: Some(absorption),
        ..plastic(Vec3::ONE, roughness)
    };
    let balls = [
        ("mirror", metal(Vec3::splat(0.93), 0.0)),
        ("gold", metal(vec3(1.0, 0.76, 0.33), 0.22)),
        ("rough copper", metal(vec3(0.95, 0.55, 0.42), 0.55)),
        ("car paint", Material { clearcoat: 1.0, clearcoat_roughness: 0.03, ..metal(vec3(0.03, 0.14, 0.62), 0.42) }),
        (
            "velvet",
            Material { sheen: vec3(0.9, 0.5, 0.8), sheen_roughness: 0.45, ..Material::matte(vec3(0.16, 0.01, 0.12)) },
        ),
        ("matte teal", Material::matte(vec3(0.12, 0.42, 0.45))),
        ("red plastic", plastic(vec3(0.66, 0.03, 0.03), 0.12)),
        ("glass", glass(Vec3::ZERO, 0.0)),
        ("frosted green glass", glass(vec3(0.75, 0.08, 0.45), 0.25)),
        (
            "glow",
            Material { emission: vec3(1.0, 0.62, 0.1), emission_strength: 1.0, ..plastic(Vec3::splat(0.05), 0.3) },
        ),
    ];
    for (index, (name, material)) in (0..).zip(balls) {
        let (column, row) = (f64::from(index % 5) - 2.0, f64::from(index / 5) - 0.5);
        scene.place(
            sphere(48),
            named(name, material),
            DAffine3::from_translation(dvec3(2.45 * column, 1.001, 4.2 * row)),
        );
    }
    // Tiles give the mirror and the glass something to show.
    for (shade, (name, colour)) in [("light tiles", 0.5), ("dark tiles", 0.36)].into_iter().enumerate() {
        let mut tiles = Primitive::default();
        for (x, y) in (0..32 * 32).map(|index| (index % 32, index / 32)).filter(|(x, y)| (x + y) % 2 == shade) {
            let first = tiles.positions.len() as u32;
            tiles.positions.extend(
                square().positions.iter().map(|corner| corner + 2.0 * vec3(x as f32 - 15.5, y as f32 - 15.5, 0.0)),
            );
            tiles.triangles.extend(square().triangles.iter().map(|triangle| triangle.map(|index| first + index)));
        }
        scene.place(
            tiles,
            named(name, Material::matte(Vec3::splat(colour))),
            facing(DVec3::Y, DVec3::ZERO, [0.6125, 0.6125]),
        );
    }
    scene
}
