//! The window's title: frames, samples a pixel and frame time.

use crate::interactive::Session;
use crate::render::Progress;
use std::time::{Duration, Instant};
use winit::window::Window;

const INTERVAL: Duration = Duration::from_millis(200);

pub struct Title {
    text: String,
    set: Instant,
    /// The last frame count, when it was reached, and the smoothed seconds from frame to frame.
    frames: u32,
    reached: Instant,
    seconds: f64,
}

impl Title {
    pub fn new() -> Self {
        Self { text: String::new(), set: Instant::now(), frames: 0, reached: Instant::now(), seconds: 0.0 }
    }

    pub fn update(&mut self, window: &Window, session: &Session, is_changing: bool) {
        let Progress { frames, samples, .. } = session.renderer().progress();
        if frames == self.frames + 1 {
            let latest = self.reached.elapsed().as_secs_f64();
            self.seconds = if self.frames == 0 { latest } else { 0.7 * self.seconds + 0.3 * latest };
        }
        if frames != self.frames || !session.is_busy() {
            (self.frames, self.reached) = (frames, Instant::now());
        }
        let states = [
            (is_changing, " (preparing)"),
            (session.is_draft(), " (draft)"),
            (session.is_finished(), " (done)"),
            (session.is_paused(), " (paused)"),
        ];
        let state = states.into_iter().find(|(holds, _)| *holds).map_or("", |(_, state)| state);
        let denoised = match session.settings().look.shows_denoised() {
            true if session.shows_denoised() => ", denoised",
            true => ", not yet denoised",
            false => "",
        };
        let text = format!(
            "meanlight - {frames} frames, {samples} samples a pixel, {:.1} ms a frame{denoised}{state}",
            1e3 * self.seconds
        );
        if text != self.text
            && (self.text.is_empty() || self.set.elapsed() > INTERVAL || !session.is_busy() || is_changing)
        {
            window.set_title(&text);
            (self.text, self.set) = (text, Instant::now());
        }
    }
}
