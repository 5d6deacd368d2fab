//! The running mean, and the spheres that it is first tried on.

use crate::support::*;
use meanlight::render::Pixels;
use meanlight::settings::Sampler;
use meanlight::{Renderer, limits};

#[test]
fn the_mean_stays_within_a_thousandth_of_f64_up_to_the_sample_limit() {
    // A constant; a stream that is rarely bright; and a slightly skewed one, which plain rounding gets wrong.
    let stream = |i: u32| {
        let u = i.wrapping_mul(0x9E37_79B9) >> 16;
        [0.7f32, if u < 655 { 70.0 } else { 0.0 }, if u < 6554 { 1.18 } else { 0.98 }]
    };
    let body = "for (uint i = trace.samples_held << 14; i < (trace.samples_held + 1) << 14; i++) {
            uint u = (i * 0x9E3779B9u) >> 16;
            mean = add_to_mean(mean, i, vec4(0.7, u < 655 ? 70.0 : 0.0, u < 6554 ? 1.18 : 0.98, 0), 1);
        }
        return mean;";
    let gpu = gpu();
    for samples in [1 << 20, limits::SAMPLES] {
        let got = probe::storing(&gpu, &spheres([1, 1], samples >> 14, 1), body).read_mean().unwrap().values[0];
        for (channel, got) in got[..3].iter().enumerate() {
            assert_close((*got).into(), mean((0..samples).map(|i| stream(i)[channel].into())), 1e-3);
        }
    }
}

#[test]
fn every_sample_has_an_equal_vote() {
    let gpu = gpu();
    for (frames, spp) in [(1, 1), (63, 1), (9, 7), (3, 200)] {
        let mut renderer = probe::sampling(&gpu, &spheres([3, 2], frames, spp), "return vec3(index, index == 0, 1);");
        let (pixel, samples) = (renderer.read_mean().unwrap().values[5], f64::from(frames * spp));
        assert_close(pixel[0].into(), (samples - 1.0) / 2.0, 1e-5);
        assert_close(pixel[1].into(), 1.0 / samples, 1e-5);
        assert_close(pixel[2].into(), 1.0, 1e-6);
    }
}

#[test]
fn a_run_repeats_exactly_and_does_not_depend_on_the_split_into_frames() {
    let gpu = gpu();
    for sampler in [Sampler::Sobol, Sampler::Hash] {
        let [singles, again, sevens] = [(63, 1), (63, 1), (9, 7)].map(|(frames, spp)| {
            let mut settings = spheres([67, 41], frames, spp);
            settings.integral.sampler = sampler;
            render(&gpu, &settings)
        });
        assert_eq!(singles, again);
        assert!(largest_difference(&singles, &sevens) < 2e-6);
    }
}

#[test]
fn tiles_change_no_bit() {
    let (gpu, settings) = (gpu(), spheres([83, 45], 3, 5));
    let [whole, rows, scraps] = [1 << 30, 9000, 1].map(|paths| {
        let mut renderer = Renderer::new(&gpu, settings.clone()).unwrap();
        renderer.fix_submit_size(paths);
        renderer.finish().unwrap();
        renderer.read_mean().unwrap()
    });
    assert!(whole == rows && whole == scraps);
}

#[test]
fn images_full_of_nan_are_not_read_after_a_restart() {
    let (gpu, settings) = (gpu(), spheres([20, 12], 2, 1));
    let mut renderer = Renderer::new(&gpu, settings.clone()).unwrap();
    renderer.resume(&Pixels { size: [20, 12], values: vec![[f32::NAN; 4]; 240] }, None, 1, 0).unwrap();
    // One frame carries the NaN into the other image too.
    renderer.finish().unwrap();
    assert!(rgb(&renderer.read_mean().unwrap()).iter().all(|value| value.is_nan()));
    renderer.restart();
    renderer.finish().unwrap();
    assert_eq!(renderer.read_mean().unwrap(), render(&gpu, &settings));
}

#[test]
fn a_sample_that_is_not_finite_adds_zero_keeps_its_vote_and_is_counted() {
    let body = "uint bad[3] = {0x7FC00000u, 0x7F800000u, 0xFF800000u};
        return vec3(1e6, index == 2 && pixel.x < 3 ? uintBitsToFloat(bad[pixel.x % 3]) : 1.0, 1);";
    let gpu = gpu();
    let mut renderer = probe::sampling(&gpu, &spheres([4, 1], 2, 2), body);
    let picture = renderer.read_mean().unwrap();
    for (pixel, share) in picture.values.iter().zip([0.75, 0.75, 0.75, 1.0]) {
        assert_close(pixel[0].into(), 1e6 * share, 1e-6);
        assert_close(pixel[1].into(), share, 1e-6);
    }
    assert_eq!(renderer.rejected_samples().unwrap(), 3);

    renderer.restart();
    assert_eq!(renderer.rejected_samples().unwrap(), 0);
    renderer.finish().unwrap();
    assert_eq!(renderer.rejected_samples().unwrap(), 3, "the count must restart with the mean");
}

#[test]
fn renderers_on_several_threads_share_one_device() {
    let (gpu, settings) = (gpu(), spheres([24, 16], 40, 1));
    let render_in_scraps = || {
        let mut renderer = Renderer::new(&gpu, settings.clone()).unwrap();
        renderer.fix_submit_size(128);
        renderer.finish().unwrap();
        renderer.read_mean().unwrap()
    };
    // The layer reports two threads in one queue.
    let pictures =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(render_in_scraps)).map(|one| one.join().unwrap()));
    assert!(pictures.iter().all(|picture| *picture == render(&gpu, &settings)));
}

#[test]
fn odd_sizes_are_filled_to_their_edges() {
    let gpu = gpu();
    for size @ [width, _] in [[1, 1], [1, 9], [9, 1], [7, 15], [65, 33]] {
        let picture = probe::sampling(&gpu, &spheres(size, 2, 1), "return vec3(pixel, 1);").read_mean().unwrap();
        assert!(
            (0..).zip(&picture.values).all(|(i, pixel)| pixel[..3] == [(i % width) as f32, (i / width) as f32, 1.0])
        );
    }
}

#[test]
fn the_first_sample_goes_through_the_centre_and_the_second_does_not() {
    let gpu = gpu();
    let sky =
        |x: f64, y: f64| 0.3 + 0.7 * glam::dvec3((2.0 * x - 16.0) / 9.0, (9.0 - 2.0 * y) / 9.0, -1.7).normalize().y;
    let [one, two] = [1, 2].map(|frames| render(&gpu, &spheres([16, 9], frames, 1)));
    (0..16).for_each(|x| assert_close(one.values[x][0].into(), sky(x as f64 + 0.5, 0.5), 1e-5));
    assert!((0..16).any(|x| (one.values[x][0] - two.values[x][0]).abs() > 1e-3));
}

#[test]
fn the_spheres_have_the_brightness_that_other_renderers_give() {
    assert_close(mean(rgb(&render(&gpu(), &spheres([160, 90], 4, 16)))), 0.4159, 1e-3);
}

#[test]
fn sixteen_times_the_samples_quarter_the_error_and_sobol_does_better() {
    let gpu = gpu();
    let gain = |sampler| {
        let error = |samples| {
            let [a, b] = [1, 2].map(|seed| {
                let mut settings = spheres([96, 54], 1, samples);
                (settings.integral.seed, settings.integral.sampler) = (seed, sampler);
                render(&gpu, &settings)
            });
            rms_difference(&a, &b)
        };
        error(16) / error(256)
    };
    assert_close(gain(Sampler::Hash), 4.0, 0.06);
    assert!(gain(Sampler::Sobol) > 4.5);
}

#[test]
fn linear_one_half_is_level_188_and_red_is_red() {
    let gpu = gpu();
    let picture =
        probe::sampling(&gpu, &spheres([2, 1], 1, 1), "return pixel.x == 0 ? vec3(0.5, 0.002, 7) : vec3(1, 0, 0);")
            .read_srgb();
    assert_eq!(picture.unwrap().values, [[188, 7, 255, 255], [255, 0, 0, 255]]);
}

/// Posing as a GPU, lavapipe gets sweeps of several frames and, in a small picture, several invocations for each pixel.
#[test]
fn a_models_mean_is_the_same_bit_for_bit_however_a_gpu_splits_its_samples() {
    let folder = program::Folder::new();
    let render = |flags: &str, name: &str| {
        let mut command = folder.faulty(&format!("render {flags} --traversal compute --validate -o {name}"));
        program::run(command.env("POSE_AS_GPU", "1")).exits_clean();
        folder.channels(name)
    };
    // In the last two, the guide learns in the middle of a frame.
    for (picture, samples) in
        [("--size 21x13 --background transparent", 70), ("--size 40x28", 38), ("--size 650x470", 5)]
    {
        let picture = format!("cornell --eye 0,1,9 --target 0,1,0 --depth 2 {picture}");
        let in_one_frame = render(&format!("{picture} --frames 1 --spp {samples}"), "one.exr");
        assert!(render(&format!("{picture} --frames {samples}"), "many.exr") == in_one_frame);
        render(&format!("{picture} --frames 3"), "part.exr");
        assert!(render(&format!("--resume part.exr --frames {samples}"), "part.exr") == in_one_frame);

        folder.run(&format!("render {picture} --frames {samples} -o plain.exr")).exits(0);
        assert!(rms_difference(&folder.exr("plain.exr"), &folder.exr("one.exr")) < 1e-3);
    }
}
