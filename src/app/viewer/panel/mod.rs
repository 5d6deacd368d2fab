//! The cards that float over the picture. They edit a copy of the settings, and ask for actions.

mod barrier_page;
mod close_question;
mod lab_view;
mod layout;
mod live_diagram;
mod magnifier;
mod plot;
mod pose_rows;
mod save_tab;
mod scene_tab;
mod staging_rows;
mod status;
mod tabs;
mod theme;
mod timeline;

pub use layout::{free_shares, show};
pub use theme::install_theme;
