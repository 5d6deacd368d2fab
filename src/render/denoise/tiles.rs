//! Cuts a large picture into tiles that overlap, so that the denoiser's memory is bounded and no seam shows.

/// A tile's edge changes nothing further in than this. The network's five levels carry it 79 pixels, and the filter the rest.
const MARGIN: u32 = 112;
/// Tiles start on pixels of the coarsest level.
const ALIGNMENT: u32 = 16;
const MOST_TILES_A_SIDE: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    pub origin: [u32; 2],
    pub size: [u32; 2],
    /// The part that is not margin, measured from the origin.
    pub kept_from: [u32; 2],
    pub kept_to: [u32; 2],
}

/// A tile along one axis.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    length: u32,
    kept: [u32; 2],
}

fn spans(length: u32, count: u32) -> Vec<Span> {
    let stride = length.div_ceil(count).next_multiple_of(ALIGNMENT);
    let span = |kept_from: u32| {
        let (start, kept_to) = (kept_from.saturating_sub(MARGIN), length.min(kept_from + stride));
        Span { start, length: length.min(kept_to + MARGIN) - start, kept: [kept_from - start, kept_to - start] }
    };
    (0..length).step_by(stride as usize).map(span).collect()
}

/// The tiling with the least work in which no tile has more pixels than this. That must leave room for the margins.
pub fn tiles(size: [u32; 2], most_pixels: u32) -> Vec<Tile> {
    let [across, down] =
        size.map(|length| (1..=MOST_TILES_A_SIDE).map(|count| spans(length, count)).collect::<Vec<_>>());
    let measure = |spans: &Vec<Span>| {
        let lengths = spans.iter().map(|span| u64::from(span.length));
        (lengths.clone().max().unwrap_or(0), lengths.sum::<u64>())
    };
    let [widths, heights] = [&across, &down].map(|choices| choices.iter().map(measure).collect::<Vec<_>>());
    let choices = (0..widths.len()).flat_map(|x| (0..heights.len()).map(move |y| (x, y)));
    let fitting = choices.filter(|&(x, y)| widths[x].0 * heights[y].0 <= most_pixels.into());
    let (x, y) = fitting.min_by_key(|&(x, y)| widths[x].1 * heights[y].1).expect("the smallest tiles fit");

    let tile = |row: Span, column: Span| Tile {
        origin: [column.start, row.start],
        size: [column.length, row.length],
        kept_from: [column.kept[0], row.kept[0]],
        kept_to: [column.kept[1], row.kept[1]],
    };
    down[y].iter().flat_map(|&row| across[x].iter().map(move |&column| tile(row, column))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_keep_each_pixel_once_and_stay_within_their_bound() {
        for size in [[1, 1], [1920, 1080], [7680, 4320], [16384, 16384], [16384, 1], [3, 16384], [2049, 1025]] {
            for most_pixels in [1 << 18, 1 << 21] {
                let tiles = tiles(size, most_pixels);
                let kept = |tile: &Tile| (tile.kept_to[0] - tile.kept_from[0]) * (tile.kept_to[1] - tile.kept_from[1]);
                assert_eq!(tiles.iter().map(kept).sum::<u32>(), size[0] * size[1]);
                assert!(tiles.iter().all(|tile| tile.size[0] * tile.size[1] <= most_pixels));
                assert!(tiles.iter().all(|tile| (0..2).all(|axis| tile.origin[axis] + tile.size[axis] <= size[axis])));
            }
        }
        assert_eq!(tiles([1920, 1080], 1 << 21).len(), 1);
    }
}
