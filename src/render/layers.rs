//! Two pictures in one image, as `shaders/layers.glsl` places them.

use crate::settings::Integral;

/// How many pictures an accumulator's images hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layers {
    One,
    Two,
}

impl Layers {
    /// Those of the mean. Before a backdrop, the second one is its coverage: see `shaders/backdrop.glsl`.
    pub fn of(integral: &Integral) -> Self {
        if integral.scene.staging().has_backdrop { Self::Two } else { Self::One }
    }

    pub fn image_size(self, size: [u32; 2]) -> [u32; 2] {
        let [left, top] = if self == Self::Two { second_layer_origin(size) } else { [0, 0] };
        [left + size[0], top + size[1]]
    }
}

/// Against the longer side, so that the image stays within a device's limits for as long as can be.
pub fn second_layer_origin([width, height]: [u32; 2]) -> [u32; 2] {
    if height <= width { [0, height] } else { [width, 0] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drafts_two_layers_fit_in_the_images_of_its_picture() {
        for size in (0..40 * 40).map(|index| [1 + index % 40, 1 + index / 40]) {
            for divisor in 1..=32 {
                let draft = Layers::Two.image_size(size.map(|side: u32| side.div_ceil(divisor)));
                let room = Layers::Two.image_size(size);
                assert!(draft[0] <= room[0] && draft[1] <= room[1], "{size:?} {divisor}");
            }
        }
    }
}
