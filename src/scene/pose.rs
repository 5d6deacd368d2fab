//! Where an asset's nodes stand, and which of its variants it wears.

use glam::DAffine3;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// What differs from the asset as it was saved. The default is the asset at rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pose {
    /// One of the asset's variants of its materials.
    pub variant: Option<usize>,
    pub moment: Option<Moment>,
    /// By the node's index, from its space to its parent's. These two take the place of what the animation
    /// says. The nodes of an asset that was made in code are its placements.
    pub transforms: HashMap<usize, DAffine3>,
    pub morph_weights: HashMap<usize, Vec<f32>>,
}

/// A time in one of the asset's animations. Outside its keys, the nearest one holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub animation: usize,
    pub seconds: f32,
}

#[derive(Clone, Debug, Serialize)]
pub struct NamedAnimation {
    pub name: String,
    /// The time of its last key.
    pub seconds: f32,
}

impl Pose {
    /// Whether it is more than a variant and a moment, which flags can name.
    pub(crate) fn is_made_in_code(&self) -> bool {
        !self.transforms.is_empty() || !self.morph_weights.is_empty()
    }
}
