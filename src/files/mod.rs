//! Pictures on disk: PNG, JPEG, EXR, and what an EXR holds so that a render can go on from it.

pub mod channels;
mod claim;
pub mod destination;
pub mod encode;
mod format_1;
pub mod header;
pub mod likeness;
pub mod output;
pub mod picture;
pub mod saved;
pub mod whole_file;
