//! Pictures on disk: PNG, EXR, and what an EXR holds so that a render can go on from it.

pub mod command;
pub mod output;
pub mod resume;
