//! The limits that `docs/limits.md` states.

use crate::text::grouped;
use anyhow::{Result, ensure};

/// Samples a pixel. Every count up to here is exact as a 32-bit float.
pub const SAMPLES: u32 = 1 << 24;
/// Pixels along one side of a picture.
pub const PICTURE_SIDE: u32 = 16_384;
/// Pictures in a sequence.
pub const PICTURES: u32 = 100_000;
/// Segments in a path.
pub const DEPTH: u32 = 256;
/// The size of any coordinate. Squared areas stay within a 32-bit float's range.
pub const COORDINATE: f64 = 1e9;
/// Triangles as stored. Instances of them count only as instances.
pub const TRIANGLES: u64 = 50_000_000;
/// Placements of meshes.
pub const INSTANCES: u64 = 4_000_000;
/// Levels of nodes within nodes.
pub const NESTING: u64 = 4096;
/// Morph targets of one mesh.
pub const MORPH_TARGETS: u64 = 4096;
/// Images that a model's materials use.
pub const TEXTURES: u64 = 16_384;
/// Texels along one side of a texture.
pub const TEXTURE_SIDE: u64 = 16_384;
/// Texels in all of a model's textures together.
pub const TEXELS: u64 = 1 << 32;
/// The width and height of an environment picture.
pub const ENVIRONMENT_SIZE: [u64; 2] = [16_384, 8192];
/// Bytes in one file, and in all that a model's meshopt data unpacks to.
pub const FILE_BYTES: u64 = 1 << 32;
/// Bytes of a model's JSON.
pub const JSON_BYTES: u64 = 1 << 30;

/// Refuses a count that is past its limit.
pub(crate) fn check(what: &str, count: u64, limit: u64) -> Result<()> {
    ensure!(count <= limit, "it has {} {what} or more, and the limit is {}", grouped(count), grouped(limit));
    Ok(())
}

/// An empty vector with room for `count` values, or an error if the system would not even promise the
/// memory. Running out later would abort.
pub(crate) fn reserve<T>(what: &str, count: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    let megabytes = count.saturating_mul(size_of::<T>()) as u64 / 1_000_000;
    ensure!(
        room.try_reserve_exact(count).is_ok(),
        "{what} would take about {} MB of memory, which is more than there is",
        grouped(megabytes)
    );
    // Or the compiler would drop an allocation that nothing uses.
    Ok(std::hint::black_box(room))
}

pub(crate) fn check_memory(what: &str, bytes: u64) -> Result<()> {
    reserve::<u8>(what, bytes.try_into().unwrap_or(usize::MAX)).map(drop)
}
