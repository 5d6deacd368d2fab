//! Ray queries beside the compute traversal. Debian 12's lavapipe has none, so most of these are ignored until
//! `scripts/test` runs them on a newer one.

use crate::failures::fail_each_site;
use crate::support::program::{Folder, run};
use crate::support::*;
use glam::{DAffine3, DVec3, vec3};
use meanlight::scene::{Description, Environment, Pose, Primitive, builtin};
use meanlight::settings::Traversal;
use meanlight::{Scene, Settings};

#[test]
fn hardware_is_used_or_refused_as_the_device_has_it_and_auto_leaves_a_software_driver_alone() {
    let (folder, has_it) = (Folder::new(), gpu().adapter().has_ray_queries);
    let render = |traversal| {
        folder.run(&format!("render cornell --size 8x8 --frames 1 --traversal {traversal} --json -o a.exr"))
    };
    assert_eq!(render("auto").exits(0).json()["traversal"], "compute");
    match has_it {
        true => assert_eq!(render("hardware").exits(0).json()["traversal"], "hardware"),
        false => _ = render("hardware").exits(1).says("it has no ray queries"),
    }
    folder.run("devices").exits(0).says("compute traversal");
    folder.run("bench cornell --size 8x8 --frames 1").exits(0).says("traversal       compute");
}

#[test]
#[ignore = "needs ray queries"]
fn auto_takes_a_gpus_ray_queries_only_if_known_rays_come_out_right() {
    let folder = Folder::new();
    let render = |name: &str, switch| {
        let mut command = folder.faulty(&format!("render cornell --size 16x16 --frames 2 --json --validate -o {name}"));
        run(command.env("POSE_AS_GPU", "1").env(switch, "1")).exits_clean()
    };
    assert_eq!(render("sound.exr", "SOUND").json()["traversal"], "hardware");
    assert_eq!(render("faulty.exr", "LOSE_INSTANCES").says("known rays came out wrong").json()["traversal"], "compute");
    folder.run("render cornell --size 16x16 --frames 2 -o compute.exr").exits(0);
    assert!(largest_difference(&folder.exr("faulty.exr"), &folder.exr("compute.exr")) < 1e-4);
    run(folder.faulty("devices").env("POSE_AS_GPU", "1")).exits(0).says(": hardware traversal");
    folder.run("devices --check").exits(0).says("ok    known rays, hardware");
}

#[test]
#[ignore = "needs ray queries"]
fn both_ways_agree_and_hardware_builds_no_tree() {
    let gpus = [Traversal::Hardware, Traversal::Compute].map(gpu_with);
    for scene in
        [Scene::open("cornell"), Scene::open("materials"), Scene::from_description(Description::default(), None)]
    {
        let settings = models::settings(scene.unwrap(), [48, 32], 16);
        let in_hardware = render(&gpus[0], &settings);
        assert!(!settings.integral.scene.as_model().unwrap().model().has_built_trees());
        let mut other_seed = settings.clone();
        other_seed.integral.seed += 1;
        let in_compute = render(&gpus[1], &settings);
        let noise = rms_difference(&in_compute, &render(&gpus[1], &other_seed));
        assert!(rms_difference(&in_hardware, &in_compute) <= 0.3 * noise);
    }
}

#[test]
#[ignore = "needs ray queries"]
fn a_render_that_was_saved_with_one_goes_on_with_the_other() {
    let folder = Folder::new();
    folder.run("render cornell --size 24x24 --frames 16 -o whole.exr").exits(0);
    for [first, second] in [["compute", "hardware"], ["hardware", "compute"]] {
        folder.run(&format!("render cornell --size 24x24 --frames 8 --traversal {first} -o a.exr")).exits(0);
        folder
            .run(&format!("render --resume a.exr --frames 16 --traversal {second} --validate -o a.exr"))
            .exits_clean();
        assert!(rms_difference(&folder.exr("a.exr"), &folder.exr("whole.exr")) < 0.005);
    }
}

#[test]
#[ignore = "needs ray queries"]
fn a_mesh_that_is_built_in_parts_is_whole_also_in_a_new_pose() {
    // More than one submit may build, all out of sight. The square after them is in the second part.
    let mut crowd = Primitive::default();
    for index in 0..(1 << 21) + 5 {
        let corner = vec3(50.0 + (index % 2048) as f32, (index / 2048) as f32, 0.0);
        crowd.positions.extend([corner, corner + vec3(0.5, 0.0, 0.0), corner + vec3(0.0, 0.5, 0.0)]);
        crowd.triangles.push([0, 1, 2].map(|corner| 3 * index + corner));
    }
    let mut description = Description::default();
    description.place(crowd, models::lamp(0.0), DAffine3::IDENTITY);
    description.place(builtin::square(), models::lamp(2.0), DAffine3::IDENTITY);
    description.place(builtin::square(), models::lamp(3.0), DAffine3::from_translation(DVec3::NEG_X * 9.0));
    let settings =
        models::face_on(models::settings(models::scene(description, Environment::constant(0.0)), [4, 4], 1), 3.0, 1.0);
    let gpu = gpu_with(Traversal::Hardware);
    let mut renderer = finished(&gpu, &settings);
    assert_close(mean(rgb(&renderer.read_mean().unwrap())), 2.0, 1e-5);

    let pose = Pose { transforms: [(2, DAffine3::from_translation(DVec3::Z))].into(), ..Pose::default() };
    renderer.apply(&Settings { integral: settings.integral.posed(&pose).unwrap(), ..settings }).unwrap();
    renderer.finish().unwrap();
    assert_close(mean(rgb(&renderer.read_mean().unwrap())), 3.0, 1e-5);
}

#[test]
#[ignore = "needs ray queries"]
fn each_failure_while_building_ends_in_a_message_and_leaks_nothing() {
    let folder = Folder::new();
    let render = |site| {
        folder.faulty(&format!("render cornell --size 8x8 --frames 1 --traversal hardware -o {site}.exr --validate"))
    };
    fail_each_site(&folder, render, |_, _| {});
}
