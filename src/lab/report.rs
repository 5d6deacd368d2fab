//! What a command of the lab has to say.

use crate::gpu::Message;

/// The exit code for a lesson that this machine cannot show.
const CANNOT_SHOW: u8 = 4;

pub struct Report {
    pub text: String,
    pub exit_code: u8,
}

pub fn quote(message: &Message) -> String {
    format!("[{}] {}", message.id, message.text.trim())
}

impl Report {
    pub fn cannot_show(reason: impl std::fmt::Display) -> Self {
        Self { text: format!("This cannot be shown here: {reason}.\n"), exit_code: CANNOT_SHOW }
    }
}
