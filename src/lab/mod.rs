//! The lab: breaks each rule of the frame on purpose, or as the user says, and shows what happens.
//!
//! There is no second frame and no switch in the real one. `hooks.rs` hands `frame.rs` a function table
//! that logs, drops or alters calls, and `build.rs` compiles patched shaders. `hazards.rs` judges the
//! logged calls by the specification's rules.

mod audit;
mod barrier_edit;
mod cost;
mod diagram;
mod events;
mod examine;
mod experiment;
mod explain;
mod fault;
mod hazards;
mod hooks;
mod interceptor;
mod isolate;
mod lessons;
mod live;
mod measure;
mod mystery;
mod report;
mod rig;
mod scopes;
mod script;
mod second_opinion;
mod side_by_side;
mod steps;
mod stopwatch;
mod timeline;
mod trial;
mod verdict;
mod worst_case;

pub use audit::audit;
pub use barrier_edit::{Edit, Field, SITES, Site, as_flags};
pub use diagram::{ColumnKind, Diagram, LANES};
pub use examine::examine;
pub use experiment::Experiment;
pub use explain::explain;
pub use lessons::{LESSONS, Lesson, find};
pub use live::Live;
pub use mystery::{MYSTERIES, mystery};
pub use report::Report;
pub use rig::Venue;
pub use trial::teach;
pub use verdict::Grade;
