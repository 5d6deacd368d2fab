//! The barrier lab: breaks each rule of the frame on purpose, and shows what happens.
//!
//! There is no second frame and no switch in the real one. [`Interception`] hands `frame.rs` function
//! tables that log, drop or alter calls, and `build.rs` compiles patched shaders.

mod audit;
mod events;
mod explain;
mod intercept;
mod isolate;
mod lessons;
mod live;
mod measure;
mod stage;
mod timeline;
mod trial;

pub use audit::audit;
pub use explain::explain;
pub use intercept::{Fault, Interception};
pub use lessons::{LESSONS, Lesson, Proof, find};
pub use live::Live;
pub use trial::teach;

/// The exit code for a lesson that this machine cannot show.
pub const CANNOT_SHOW: u8 = 4;

/// What a lab command has to say, and its exit code.
pub struct Verdict {
    pub text: String,
    pub code: u8,
}

impl Verdict {
    fn cannot_show(reason: impl std::fmt::Display) -> Self {
        Self { text: format!("This cannot be shown here: {reason}.\n"), code: CANNOT_SHOW }
    }
}
