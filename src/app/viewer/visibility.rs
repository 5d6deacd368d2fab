//! Tells when the window cannot be drawn in, so that its picture can go on converging without it.
//!
//! Each system shows that in its own way: Wayland sends no redraw, X11 and macOS say that the window is occluded,
//! and a swapchain may hand out no image, or block for a second in each frame.

use crate::frame_parts::Outcome;
use std::time::{Duration, Instant};
use winit::event::WindowEvent;

/// A window that has not been asked to draw for this long is hidden.
const HIDDEN_AFTER: Duration = Duration::from_millis(250);
/// No frame takes this long by its own work, but for one in which a driver compiles a shader.
const BLOCKED: Duration = Duration::from_millis(700);
/// After frames that were held up, the next try comes this many times as long later.
const REST: u32 = 10;

#[derive(Default)]
pub struct Visibility {
    /// Set while a requested redraw has not come.
    redraw_asked: Option<Instant>,
    is_occluded: bool,
    frames_held_up: u32,
    resting_until: Option<Instant>,
}

impl Visibility {
    pub fn on_event(&mut self, event: &WindowEvent) {
        match event {
            WindowEvent::Occluded(is_occluded) => *self = Self { is_occluded: *is_occluded, ..Self::default() },
            // Somebody is there.
            WindowEvent::Focused(true) | WindowEvent::CursorMoved { .. } | WindowEvent::Resized(_) => {
                (self.is_occluded, self.resting_until) = (false, None)
            }
            _ => {}
        }
    }

    pub fn after_frame(&mut self, outcome: &Outcome, took: Duration) {
        let got_no_image = !outcome.submitted && !outcome.swapchain_is_stale;
        self.frames_held_up = if got_no_image || took > BLOCKED { self.frames_held_up + 1 } else { 0 };
        self.resting_until = (self.frames_held_up >= 3).then(|| Instant::now() + REST * took);
        self.redraw_asked.take_if(|_| outcome.submitted);
    }

    /// When a window whose frames were held up is to be tried again.
    pub fn next_try(&self) -> Option<Instant> {
        self.resting_until.filter(|&until| Instant::now() < until)
    }

    pub fn is_covered(&self) -> bool {
        self.is_occluded || self.next_try().is_some()
    }

    /// Notes that a redraw is wanted. Returns until when it is worth waiting for.
    pub fn await_redraw(&mut self) -> Instant {
        *self.redraw_asked.get_or_insert_with(Instant::now) + HIDDEN_AFTER
    }
}
