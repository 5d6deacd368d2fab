//! KTX2 textures: Basis Universal's two kinds, and plain texels.

use crate::bad_files::config;
use crate::support::gltf::{Gltf, data_uri, fixture};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

/// The colours of the four quarters of each 8x8 picture.
const QUARTERS: [[u8; 4]; 4] = [[200, 100, 50, 255], [30, 160, 220, 255], [240, 240, 240, 128], [20, 20, 20, 0]];
const RGBA_SRGB: u32 = 43;

fn texels() -> Vec<u8> {
    (0..64).flat_map(|at| QUARTERS[at / 32 * 2 + at % 8 / 4]).collect()
}

/// A file of one level that claims this side, with or without Zstandard.
fn plain(side: u32, has_zstandard: bool) -> Vec<u8> {
    // A frame of 256 bytes, in one raw block.
    let frame: &[u8] = if has_zstandard { &[0x28, 0xB5, 0x2F, 0xFD, 0x60, 0, 0, 0x01, 0x08, 0] } else { &[] };
    let header = [RGBA_SRGB, 1, side, side, 0, 0, 1, 1, 2 * u32::from(has_zstandard), 104, 28, 0, 0, 0, 0, 0, 0];
    let level = [132, 0, 256 + frame.len() as u32, 0, 256, 0];
    let format_descriptor = [28, 0, 2 | 24 << 16, 0x02_01_01, 0, 4, 0];
    let words = [&header[..], &level, &format_descriptor].concat();
    [b"\xABKTX 20\xBB\r\n\x1A\n", bytemuck::cast_slice(&words), frame, &texels()].concat()
}

/// Each kind, and the levels by which it may be off.
fn kinds() -> [(Vec<u8>, u8); 4] {
    let read = |name| std::fs::read(fixture(name)).unwrap();
    [(plain(8, false), 0), (plain(8, true), 0), (read("uastc.ktx2"), 1), (read("etc1s.ktx2"), 6)]
}

fn wearing(texture: &[u8]) -> Gltf {
    let mut file = Gltf::textured(&data_uri(texture));
    file.json["textures"] = json!([{"extensions": {"KHR_texture_basisu": {"source": 0}}}]);
    file.json["extensionsUsed"] = json!(["KHR_texture_basisu"]);
    file.json["extensionsRequired"] = json!(["KHR_texture_basisu"]);
    file
}

#[test]
fn each_kind_gives_the_texels_that_it_was_made_from() {
    for (bytes, levels) in kinds() {
        let model = wearing(&bytes).model();
        assert_eq!(model.asset().warnings(), [""; 0]);
        let image = &model.asset().images()[0];
        assert_eq!(image.size, [8, 8]);
        assert!(
            image.texels.iter().zip(texels()).all(|(got, made)| got.abs_diff(made) <= levels),
            "{:?}",
            image.texels
        );
    }
}

#[test]
fn a_size_past_the_limit_is_refused() {
    assert!(format!("{:#}", wearing(&plain(60_000, false)).open().err().unwrap()).contains("limit"));
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_mutated_texture_is_whole_or_told_of(which in 0..4usize, changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = kinds()[which].0.clone();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        match wearing(&bytes).open() {
            Err(error) => prop_assert!(error.to_string().contains("model.gltf")),
            Ok(scene) => {
                let asset = scene.as_model().unwrap().model().asset();
                let image = asset.materials()[0].textures.first().map(|texture| &asset.images()[texture.image]);
                match image {
                    Some(image) => prop_assert_eq!(image.texels.len() as u32, 4 * image.size[0] * image.size[1]),
                    None => prop_assert!(!scene.warnings().is_empty()),
                }
            }
        }
    }
}
