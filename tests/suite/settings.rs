//! What restarts the mean and what keeps it; the views; passes; the copied command.

use crate::support::program::Folder;
use crate::support::*;
use meanlight::app::command;
use meanlight::scene::Camera;
use meanlight::settings::*;

type Change = (&'static str, bool, fn(&mut Settings));

/// Each setting, whether it restarts the mean, and a change to it.
const CHANGES: &[Change] = &[
    ("sphere position", true, |s| s.integral.scene.set("small.position=0.4,-0.1,0").unwrap()),
    ("sphere radius", true, |s| s.integral.scene.set("large.radius=0.41").unwrap()),
    ("sphere colour", true, |s| s.integral.scene.set("large.colour=0.9,0.1,0.2").unwrap()),
    ("floor colour", true, |s| s.integral.scene.set("floor.colour=0.1,0.2,0.9").unwrap()),
    ("sky", true, |s| *s.integral.scene.sky_strength_mut() = 1.7),
    ("eye", true, |s| s.integral.camera.eye.x = -1.0 / 3.0),
    ("target", true, |s| s.integral.camera.target.y = 0.0),
    ("up", true, |s| s.integral.camera.up.x = 0.2),
    ("fov", true, |s| s.integral.camera.fov = 30.0),
    ("orthographic", true, |s| s.integral.camera.orthographic = Some(2.0)),
    ("aperture", true, |s| s.integral.camera.aperture = 0.1),
    ("focus", true, |s| s.integral.camera.focus = Some(0.5)),
    ("size", true, |s| s.integral.size = [31, 20]),
    ("depth", true, |s| s.integral.depth = 5),
    ("seed", true, |s| s.integral.seed = 5),
    ("sampler", true, |s| s.integral.sampler = Sampler::Hash),
    ("exposure", false, |s| s.look.exposure = -1.5),
    ("tone map", false, |s| s.look.tonemap = Tonemap::Agx),
    ("view", false, |s| s.look.view = View::Normals),
    ("denoise", false, |s| s.look.denoise = true),
    ("samples a frame", false, |s| s.schedule.spp = Spp::Fixed(2)),
    ("frames", false, |s| s.schedule.frames = 9),
    ("passes", false, |s| s.passes = [Pass::Albedo].into()),
    ("time limit", false, |s| s.schedule.time_limit = Some(1e4)),
    ("noise level", false, |s| s.schedule.until_noise = Some(1e-4)),
];

#[test]
fn each_setting_restarts_or_keeps_the_mean() {
    let (gpu, start) = (gpu(), spheres([40, 24], 4, 1));
    // A new setting breaks this pattern, as a reminder to add it to the table.
    let Settings {
        integral: Integral { scene: _, camera, size: _, depth: _, seed: _, sampler: _, clamp: _ },
        look: Look { exposure: _, tonemap: _, view: _, backdrop: _, denoise: _ },
        schedule: Schedule { spp: _, frames: _, until_noise: _, time_limit: _ },
        passes: _,
    } = start;
    let Camera { eye: _, target: _, up: _, fov: _, orthographic: _, aperture: _, focus: _ } = camera;

    for (name, restarts, change) in CHANGES {
        let (mut renderer, mut changed) = (finished(&gpu, &start), start.clone());
        let before = renderer.read_mean().unwrap();
        change(&mut changed);
        assert_eq!(renderer.apply(&changed).unwrap(), *restarts, "{name}");
        if *restarts {
            renderer.finish().unwrap();
            assert!(renderer.read_mean().unwrap() == render(&gpu, &changed), "{name} left a ghost");
        } else {
            renderer.read_srgb().unwrap();
            assert!(renderer.read_mean().unwrap() == before, "{name} touched the mean");
        }
    }
}

#[test]
fn the_copied_command_gives_every_setting_back() {
    let (gpu, folder) = (gpu(), Folder::new());
    for (name, _, change) in CHANGES {
        let mut settings = spheres([40, 24], 6, 3);
        // Without a lens, the focus would not show.
        settings.integral.camera.aperture = 0.02;
        change(&mut settings);
        let mut renderer = finished(&gpu, &settings);
        for output in ["-it's a $(name) `here`.png", "a.exr"] {
            let line = command::render_command(&settings, renderer.progress(), output).unwrap();
            folder.run(line.strip_prefix("meanlight ").unwrap()).exits(0);
        }
        let shown = renderer.read_srgb().unwrap().values.into_iter().flat_map(|[r, g, b, _]| [r, g, b]);
        assert!(shown.eq(folder.png("-it's a $(name) `here`.png").into_raw()), "{name}");
        assert!(rgb(&folder.exr("a.exr")) == rgb(&renderer.read_linear().unwrap()), "{name}");
    }
    assert_eq!(command::render_command(&spheres([4, 4], 1, 1), Default::default(), "a\x1b[2J.png"), None);
}

#[test]
fn a_refused_change_keeps_the_old_settings_and_the_mean() {
    let gpu = gpu();
    let (mut renderer, mut bad) = (finished(&gpu, &spheres([8, 8], 3, 1)), spheres([8, 8], 3, 1));
    bad.integral.camera.eye = bad.integral.camera.target;
    assert!(renderer.apply(&bad).is_err());
    assert_eq!(renderer.progress().samples, 3);
}

#[test]
fn the_views_show_what_they_say() {
    let gpu = gpu();
    let view = |view, frames| {
        let mut settings = spheres([32, 18], frames, 2);
        settings.look.view = view;
        render(&gpu, &settings)
    };
    let (before, after, added) = (rgb(&view(View::Mean, 2)), rgb(&view(View::Mean, 3)), rgb(&view(View::Sample, 3)));
    assert!((0..added.len()).all(|i| (3.0 * after[i] - 2.0 * before[i] - added[i]).abs() < 1e-5));
    let floor = 17 * 32;
    for (got, expected) in
        [(View::Normals, [0.5, 1.0, 0.5]), (View::Albedo, [0.55; 3])].map(|(kind, expected)| (view(kind, 3), expected))
    {
        (0..3).for_each(|channel| assert_close(got.values[floor][channel].into(), expected[channel], 1e-5));
        assert_eq!(got.values[0][..3], [0.0; 3]);
    }
}

#[test]
fn exposure_and_tone_map_reach_pngs_and_never_linear_values() {
    let (gpu, mut settings) = (gpu(), spheres([1, 1], 1, 1));
    settings.look.exposure = 2.0;
    // Khronos's formula takes 0.04 off 0.5 and compresses 4 to 0.983; AgX keeps middle grey near the middle.
    for (tonemap, linear, level) in [
        (Tonemap::None, 0.125, 188),
        (Tonemap::Neutral, 0.125, 181),
        (Tonemap::Neutral, 1.0, 253),
        (Tonemap::Agx, 0.045, 128),
    ] {
        settings.look.tonemap = tonemap;
        let mut renderer = probe::sampling(&gpu, &settings, &format!("return vec3({linear:?});"));
        assert_eq!(renderer.read_srgb().unwrap().values[0][1], level, "{tonemap:?}");
        assert_eq!(renderer.read_linear().unwrap().values[0][1], linear);
    }
}
