//! The limits that `docs/limits.md` states.

/// Samples a pixel. Every count up to here is exact as a 32-bit float.
pub const SAMPLES: u32 = 1 << 24;
/// Pixels along one side of a picture.
pub const PICTURE_SIDE: u32 = 16_384;
/// Segments in a path.
pub const DEPTH: u32 = 256;
/// The size of any coordinate. Squared areas stay within a 32-bit float's range.
pub const COORDINATE: f64 = 1e9;
