//! Says, once for each scene, if its picture is black or samples have been rejected.

use crate::interactive::Session;
use crate::render::why_black;
use anyhow::Result;

const FIRST_LOOK: u32 = 4;
/// Looking waits for the device, so each look comes after this many times the samples of the last.
const SPACING: u32 = 8;

#[derive(Default)]
pub struct PictureCheck {
    /// The samples that the mean had at the last look, or 0 since a restart.
    looked_at: u32,
    has_judged_brightness: bool,
    has_told_of_rejected: bool,
}

impl PictureCheck {
    /// What there is to say, if anything.
    pub fn look(&mut self, session: &mut Session) -> Result<Option<String>> {
        let samples = session.renderer().progress().samples;
        if samples < self.looked_at {
            self.looked_at = 0;
        }
        let is_due =
            samples >= FIRST_LOOK.max(SPACING * self.looked_at) || (session.is_finished() && samples > self.looked_at);
        if !is_due || session.is_draft() {
            return Ok(None);
        }
        self.looked_at = samples;
        let mut sentences = Vec::new();
        if !std::mem::replace(&mut self.has_judged_brightness, true) {
            sentences.extend(session.read(why_black)?);
        }
        if !self.has_told_of_rejected && session.read(|renderer| renderer.rejected_samples())? > 0 {
            self.has_told_of_rejected = true;
            sentences.push("some samples were not finite or were cut short by the driver, and count as black".into());
        }
        Ok((!sentences.is_empty()).then(|| format!("warning: {}", sentences.join(". And "))))
    }
}
