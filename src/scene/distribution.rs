//! The tables from which the shaders draw an entry in proportion to its weight.

/// The running sums of some weights from 0 to 1, as `pick_entry` in the shaders reads them, and their total.
pub fn running_shares(weights: impl Iterator<Item = f64>) -> (Vec<f32>, f64) {
    let mut sums = vec![0.0];
    weights.for_each(|weight| sums.push(sums[sums.len() - 1] + weight));
    let total = sums[sums.len() - 1];
    (sums.iter().map(|sum| if total > 0.0 { (sum / total) as f32 } else { 0.0 }).collect(), total)
}
