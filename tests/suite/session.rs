//! What a window asks of a renderer: past frames, drafts, the magnifier and undo.

use crate::support::*;
use meanlight::internals::{Direction, Session};
use meanlight::settings::Spp;
use meanlight::{Renderer, Settings};

/// With submits of this many paths.
fn session(gpu: &CheckedGpu, settings: &Settings, paths: u64) -> Session {
    let mut renderer = Renderer::new(gpu, settings.clone()).unwrap();
    renderer.fix_submit_size(paths);
    Session::new(renderer).unwrap()
}

#[test]
fn past_frames_equal_shorter_renders_and_the_mean_is_untouched() {
    let gpu = gpu();
    // A device this slow makes past frames worth caching.
    let mut session = session(&gpu, &spheres([48, 27], 120, 2), 20_000);
    finish(&mut session);
    let (present, past) = (session.read(Renderer::read_mean).unwrap(), session.past_frames().to_vec());
    assert!(past.iter().map(|frame| frame.frames).take(48).eq(1..=48));
    assert!(past.len() < 65 && session.past_frames_bytes() > 0);
    for index in [30, 2, 0, 55, 31, 54] {
        session.show_past(Some(index)).unwrap();
        let shorter = render(&gpu, &spheres([48, 27], past[index].frames, 2));
        assert!(largest_difference(&session.read(Renderer::read_linear).unwrap(), &shorter) < 2e-6);
    }
    session.show_past(None).unwrap();
    assert!(session.read(Renderer::read_linear).unwrap() == present);
}

#[test]
fn the_cache_of_past_frames_fills_up_to_480_mb_and_no_further() {
    let (gpu, mut settings) = (gpu(), spheres([2400, 1600], 10, 1));
    settings.integral.depth = 1;
    let mut session = session(&gpu, &settings, 1 << 21);
    finish(&mut session);
    let one_frame = 2400 * 1600 * 16;
    assert!((480_000_000 - one_frame..=480_000_000).contains(&session.past_frames_bytes()));
}

#[test]
fn a_slow_device_drafts_while_moving_and_restores_the_size_at_rest() {
    let (gpu, settings) = (gpu(), spheres([96, 64], 2, 1));
    let mut session = session(&gpu, &settings, 500);
    session.set_moving(true).unwrap();
    session.advance().unwrap();
    assert!(session.is_draft() && session.renderer().progress().samples == 1 && !session.is_finished());
    session.set_moving(false).unwrap();
    finish(&mut session);
    assert!(session.read(Renderer::read_mean).unwrap() == render(&gpu, &settings));
}

#[test]
fn auto_fills_the_budget_and_the_magnifier_reads_the_mean() {
    let (gpu, mut settings) = (gpu(), spheres([40, 32], 3, 1));
    settings.schedule.spp = Spp::Auto;
    let mut session = session(&gpu, &settings, 40 * 32 * 20);
    finish(&mut session);
    assert_eq!(session.renderer().progress().samples, 60);

    session.magnify([3, 20]).unwrap();
    finish(&mut session);
    let (picture, magnified) = (session.read(Renderer::read_mean).unwrap(), session.magnified().unwrap().pixels);
    assert_eq!(magnified[7][7].x, picture.values[20 * 40 + 3][0]);
    assert_eq!(magnified[8][9].x, picture.values[21 * 40 + 5][0]);
    assert_eq!(magnified[7][3].x, 0.0);
}

#[test]
fn undo_takes_back_whole_gestures_and_keeps_the_longest_mean_through_many() {
    let (gpu, mut settings) = (gpu(), spheres([32, 18], 400, 1));
    let mut session = session(&gpu, &settings, 1 << 20);
    finish(&mut session);
    let (long, past_frames) = (session.read(Renderer::read_mean).unwrap(), session.past_frames().len());

    for _ in 0..10 {
        for _ in 0..3 {
            settings.integral.camera.eye.x += 0.01;
            session.apply(&settings).unwrap();
            session.advance().unwrap();
        }
        session.end_gesture();
    }
    let latest = session.read(Renderer::read_mean).unwrap();
    assert!((0..10).all(|_| session.travel(Direction::Undo).unwrap()) && !session.travel(Direction::Undo).unwrap());
    assert!(session.is_finished() && session.read(Renderer::read_mean).unwrap() == long);
    assert_eq!(session.past_frames().len(), past_frames);

    // What has come back goes on as if it had never been away.
    session.apply(&spheres([32, 18], 410, 1)).unwrap();
    finish(&mut session);
    assert!(session.read(Renderer::read_mean).unwrap() == render(&gpu, &spheres([32, 18], 410, 1)));

    assert!((0..10).all(|_| session.travel(Direction::Redo).unwrap()));
    assert!(session.read(Renderer::read_mean).unwrap() == latest);
}
