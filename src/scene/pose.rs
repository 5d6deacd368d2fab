//! Where an asset's nodes stand.

use glam::DAffine3;
use std::collections::HashMap;

/// What differs from the asset as it was saved, by the index of the node. The default is the asset at rest.
///
/// The nodes of an asset that was made in code are its placements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pose {
    /// From the node's space to its parent's.
    pub transforms: HashMap<usize, DAffine3>,
    pub morph_weights: HashMap<usize, Vec<f32>>,
}
