//! The barrier lab: breaks each rule of the frame on purpose, and shows what happens.
//!
//! There is no second frame and no switch in the real one. `hooks.rs` hands `frame.rs` a function table
//! that logs, drops or alters calls, and `build.rs` compiles patched shaders.

mod audit;
mod events;
mod explain;
mod fault;
mod hooks;
mod interceptor;
mod isolate;
mod lessons;
mod live;
mod measure;
mod report;
mod rig;
mod timeline;
mod trial;

pub use audit::audit;
pub use explain::explain;
pub use lessons::{LESSONS, Lesson, find};
pub use live::Live;
pub use report::Report;
pub use rig::Venue;
pub use trial::teach;
