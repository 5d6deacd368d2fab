//! Albedo, normal and depth, against known geometry.

use crate::support::program::Folder;
use crate::support::*;
use glam::{DAffine3, DQuat, DVec3, Vec3, dvec3, vec3};
use meanlight::Settings;
use meanlight::scene::{Camera, Description, Environment, Material, builtin};
use meanlight::settings::{Look, Pass, View};

const ALL: [Pass; 3] = [Pass::Albedo, Pass::Normal, Pass::Depth];

/// Each pass of a view down -Z from 5 away.
fn passes(description: Description, aperture: f64) -> [Vec<Vec3>; 3] {
    let (gpu, mut settings) =
        (gpu(), models::settings(models::scene(description, Environment::constant(1.0)), [33, 33], 8));
    settings.integral.camera =
        Camera { aperture, focus: Some(9.0), ..Camera::looking_at(DVec3::Z * 5.0, DVec3::ZERO, 40.0) };
    settings.passes = ALL.into();
    let mut renderer = finished(&gpu, &settings);
    ALL.map(|pass| renderer.read_pass(pass).unwrap().values.iter().map(|pixel| Vec3::from_slice(pixel)).collect())
}

const MIDDLE: usize = 33 * 33 / 2;

#[test]
fn depth_is_along_the_axis_and_never_a_mixture() {
    let colour = vec3(0.1, 0.5, 0.9);
    for aperture in [0.0, 0.2] {
        let [albedo, normal, depth] = passes(models::squares([Material::matte(colour)]), aperture);
        assert!(albedo[MIDDLE].abs_diff_eq(colour, 1e-6) && normal[MIDDLE].abs_diff_eq(Vec3::Z, 1e-6));
        assert_eq!([albedo[0], normal[0]], [Vec3::ZERO; 2]);
        // The square's half side is 9.07 pixels.
        let is_on_square = |index: usize| [index % 33, index / 33].iter().all(|at| at.abs_diff(16) <= 9);
        let wanted = |index| if is_on_square(index) { 5.0 } else { 1e10 };
        assert!(depth.iter().enumerate().all(|(index, depth)| (depth.x - wanted(index)).abs() < 1e-5));
    }
}

#[test]
fn albedo_and_normal_are_taken_past_smooth_glass_and_mirrors_but_depth_is_not() {
    let (tint, wall) = (vec3(0.9, 0.6, 0.4), vec3(0.2, 0.4, 0.8));
    let metal = |roughness| Material { colour: tint, roughness, ..Material::default() };
    let pane = |roughness| Material { metallic: 0.0, transmission: 1.0, ..metal(roughness) };
    let turned = |turns: f64, place| {
        DAffine3::from_rotation_translation(DQuat::from_rotation_y(turns * std::f64::consts::TAU), place)
    };
    let slanted = vec3(1.0, 0.0, 1.0).normalize();
    for (shape, material, map, wanted) in [
        (builtin::square(), metal(0.0), turned(0.125, DVec3::ZERO), (tint * wall, Vec3::NEG_X, 5.0)),
        (builtin::square(), metal(0.4), turned(0.125, DVec3::ZERO), (tint, slanted, 5.0)),
        (builtin::square(), metal(0.0), turned(-0.125, DVec3::ZERO), (tint, slanted * vec3(-1.0, 1.0, 1.0), 5.0)),
        (builtin::square(), pane(0.0), turned(0.125, DVec3::ZERO), (tint * wall, Vec3::Z, 5.0)),
        (builtin::square(), pane(0.4), turned(0.125, DVec3::ZERO), (tint, slanted, 5.0)),
        (
            builtin::cube(),
            Material { absorption: Some(Vec3::ZERO), ..pane(0.0) },
            DAffine3::IDENTITY,
            (tint * wall, Vec3::Z, 4.0),
        ),
    ] {
        let mut description = Description::default();
        description.place(shape, material, map);
        description.place(builtin::square(), Material::matte(wall), turned(0.0, dvec3(0.0, 0.0, -3.0)));
        description.place(builtin::square(), Material::matte(wall), turned(-0.25, dvec3(3.0, 0.0, 0.0)));
        let [albedo, normal, depth] = passes(description, 0.0).map(|pass| pass[MIDDLE]);
        let is_right = albedo.abs_diff_eq(wanted.0, 1e-5)
            && normal.abs_diff_eq(wanted.1, 1e-5)
            && (depth.x - wanted.2).abs() < 1e-5;
        assert!(is_right, "{albedo} {normal} {depth}, and not {wanted:?}");
    }
}

#[test]
fn they_accumulate_beside_the_mean_and_leave_it_alone() {
    let (gpu, plain) = (gpu(), spheres([32, 18], 70, 1));
    let mut renderer = finished(&gpu, &Settings { passes: ALL.into(), ..plain.clone() });
    assert!(renderer.read_mean().unwrap() == render(&gpu, &plain));
    let viewed = Settings { look: Look { view: View::Albedo, ..plain.look }, ..plain.clone() };
    assert!(rgb(&renderer.read_pass(Pass::Albedo).unwrap()) == rgb(&render(&gpu, &viewed)));
    assert!(finished(&gpu, &plain).read_pass(Pass::Albedo).is_err());
}

#[test]
fn an_exr_has_them_under_the_names_that_compositors_know() {
    let folder = Folder::new();
    folder.run("render --size 32x18 --frames 4 --passes depth,albedo,normal --validate -o a.exr").exits_clean();
    let on_floor = |name| folder.channel("a.exr", name)[17 * 32];
    let wanted = [
        ("albedo.R", 0.55),
        ("albedo.G", 0.55),
        ("albedo.B", 0.55),
        ("normal.X", 0.0),
        ("normal.Y", 1.0),
        ("normal.Z", 0.0),
    ];
    assert!(wanted.iter().all(|(name, value)| (on_floor(name) - value).abs() < 1e-5));
    // The eye is 0.8 above the floor, and the film 1.7 half heights ahead.
    assert_close(on_floor("Z").into(), 0.8 * 1.7 * 9.0 / 8.5, 1e-5);
    folder.run("render --passes albedo -o a.png").exits(2).says("needs an .exr");
}

#[test]
fn a_view_of_the_surfaces_traces_no_light() {
    let folder = Folder::new();
    let report = folder
        .run("render cornell --size 16x16 --frames 256 --view albedo --json --validate -o a.exr")
        .exits_clean()
        .json();
    assert_eq!(report["samples"], 32);
    let mut settings = models::settings(meanlight::Scene::open("cornell").unwrap(), [16, 16], 256);
    settings.look.view = View::Albedo;
    assert!(rgb(&folder.exr("a.exr")) == rgb(&render(&gpu(), &settings)));
}
