//! When the guide learns, and how much.
//!
//! It depends only on the picture's size and a sample's index, never on time. So every sample meets the same guide,
//! however the samples are split into frames, and a render that is resumed learns again just what it knew.

/// The guide learns some more before each of these samples. A submit ends there, so a new view shows its first
/// samples before any learning begins. They are few, because each change of the guide breaks the even spread of Sobol's points.
const TERM_STARTS: [u32; 4] = [4, 32, 256, 2048];
/// Fewer paths than this would teach more noise than light.
const FEWEST_PATHS: u64 = 1 << 14;
const MOST_PATHS: u64 = 1 << 23;

/// A stretch of samples that share one guide.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The rounds of learning that come before them.
    pub rounds: u32,
    /// The index of the first sample that needs more.
    pub end: u32,
}

impl Term {
    pub const UNGUIDED: Self = Self { rounds: 0, end: u32::MAX };

    /// Whether all but the shortest renders of this size will learn.
    pub fn comes_soon(size: [u32; 2]) -> bool {
        Self::of_sample(TERM_STARTS[1], size).rounds > 0
    }

    pub fn of_sample(index: u32, [width, height]: [u32; 2]) -> Self {
        let pixels = u64::from(width) * u64::from(height);
        let begun = TERM_STARTS.iter().rfind(|&&start| start <= index);
        let rounds = begun.map_or(0, |&start| rounds_before(start, pixels));
        let end = TERM_STARTS.into_iter().find(|&start| rounds_before(start, pixels) > rounds);
        Self { rounds, end: end.unwrap_or(u32::MAX) }
    }
}

/// Early rounds are small, since each can deepen the octree by only one level.
pub fn paths_in_round(round: u32) -> u32 {
    1 << (11 + round / 2).min(19)
}

fn rounds_before(sample: u32, pixels: u64) -> u32 {
    // An ever smaller share of the paths so far, but for a small picture, which would otherwise learn too late.
    let for_small_picture = (pixels * u64::from(sample) / 2).min(4 * FEWEST_PATHS);
    let paths = (pixels * u64::from(sample.isqrt()) / 2).clamp(for_small_picture, MOST_PATHS);
    let so_far = (0..).scan(0, |sum, round| {
        *sum += u64::from(paths_in_round(round));
        Some(*sum)
    });
    if paths < FEWEST_PATHS { 0 } else { so_far.take_while(|&sum| sum <= paths).count() as u32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learning_never_precedes_the_first_sample_and_is_a_small_share_of_a_long_render() {
        for size in [[1, 1], [64, 64], [320, 180], [1920, 1080], [7680, 4320]] {
            let pixels = u64::from(size[0] * size[1]);
            assert_eq!(Term::of_sample(0, size).rounds, 0);
            for index in 0..3000 {
                let term = Term::of_sample(index, size);
                assert!(term.end > index && Term::of_sample(term.end - 1, size) == term);
                let paths: u64 = (0..term.rounds).map(|round| u64::from(paths_in_round(round))).sum();
                let share = if index >= 255 && pixels > 50_000 { 0.032 } else { 0.5 };
                assert!(paths as f64 <= share * (pixels * u64::from(index)) as f64, "{pixels} {index}");
            }
        }
    }
}
