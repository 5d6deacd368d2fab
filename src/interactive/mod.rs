//! What only a window needs of a renderer: pausing, drafts, past frames, the magnifier and picking.
//! Nothing here knows winit or egui.

mod history;
mod magnifier;
mod picking;
mod session;

pub use magnifier::Magnified;
pub use session::Session;
