//! What only a window needs of a renderer: pausing, drafts, reprojection, past frames, the magnifier, picking
//! and undo. Nothing here knows winit or egui.

mod clock;
mod denoise_turns;
mod history;
mod magnifier;
mod picking;
mod reprojection;
mod session;
mod undo;

pub use magnifier::Magnified;
pub use reprojection::Reprojection;
pub use session::{Session, UnsavedWork};
pub use undo::Direction;
