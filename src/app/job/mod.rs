//! Rendering to files, for `meanlight render` and for the window's Save tab.

mod names;
mod progress_bar;
mod report;
mod run;
mod sequence;

pub use names::{Output, in_folder};
pub use progress_bar::JobBar;
pub use report::Report;
pub use run::{Job, Supervisor};
pub use sequence::Sequence;
