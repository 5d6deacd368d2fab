//! Reads the largest level of a KTX2 texture: Basis Universal's two kinds, or plain 8-bit texels.

use super::material::Image;
use anyhow::{Context, Result, anyhow, bail, ensure};
use ktx2::{Format, Reader, SupercompressionScheme};
use std::io::Read;

pub fn is_ktx(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xABKTX")
}

fn open(bytes: &[u8]) -> Result<Reader<&[u8]>> {
    ensure!(!bytes.starts_with(b"\xABKTX 11"), "it is of KTX version 1, and only KTX2 is read");
    let reader = Reader::new(bytes).context("its KTX2 header is damaged")?;
    let header = reader.header();
    let is_flat = header.pixel_depth <= 1 && header.layer_count <= 1 && header.face_count == 1;
    ensure!(is_flat, "it is a cube map, an array or a 3D texture, and not one picture");
    Ok(reader)
}

/// The width and height that its header states.
pub fn size(bytes: &[u8]) -> Result<[u32; 2]> {
    let header = open(bytes)?.header();
    Ok([header.pixel_width, header.pixel_height.max(1)])
}

/// For a texture whose size the caller has checked.
pub fn decode(bytes: &[u8]) -> Result<Image> {
    let (reader, size) = (open(bytes)?, size(bytes)?);
    // The transcoder allocates what a level claims. No kind takes more than this, whole blocks included.
    let most_bytes = 4 * (u64::from(size[0]) + 12) * (u64::from(size[1]) + 12);
    ensure!(reader.levels().all(|level| level.uncompressed_byte_length <= most_bytes), "its KTX2 levels are damaged");

    let texels = match reader.header().format {
        Some(format) => plain_texels(&reader, format, size[0] as usize * size[1] as usize)?,
        None => basisu::Transcoder::new(bytes)
            .and_then(|texture| texture.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE))
            .map_err(|error| anyhow!("its Basis Universal data cannot be read ({error:?})"))?,
    };
    ensure!(texels.len() == 4 * size[0] as usize * size[1] as usize, "its KTX2 data is cut short");
    Ok(Image { size, texels })
}

fn plain_texels(reader: &Reader<&[u8]>, format: Format, count: usize) -> Result<Vec<u8>> {
    type ToRgba = fn(&[u8]) -> [u8; 4];
    let (channels, to_rgba): (usize, ToRgba) = match format {
        Format::R8_UNORM | Format::R8_SRGB => (1, |texel| [texel[0], texel[0], texel[0], 255]),
        Format::R8G8_UNORM | Format::R8G8_SRGB => (2, |texel| [texel[0], texel[1], 0, 255]),
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => (3, |texel| [texel[0], texel[1], texel[2], 255]),
        Format::B8G8R8_UNORM | Format::B8G8R8_SRGB => (3, |texel| [texel[2], texel[1], texel[0], 255]),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => (4, |texel| [texel[0], texel[1], texel[2], texel[3]]),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => (4, |texel| [texel[2], texel[1], texel[0], texel[3]]),
        other => bail!("its KTX2 format {other:?} is neither Basis Universal nor plain 8-bit"),
    };
    let packed = reader.levels().next().context("it has no level")?.data;
    let stream: Box<dyn Read> = match reader.header().supercompression_scheme {
        None => Box::new(packed),
        Some(SupercompressionScheme::Zstandard) => Box::new(ruzstd::StreamingDecoder::new(packed)?),
        Some(other) => bail!("its KTX2 compression {other:?} is not supported, only Zstandard"),
    };
    let mut stored = Vec::new();
    stream.take((channels * count) as u64).read_to_end(&mut stored).context("its KTX2 data is damaged")?;
    Ok(stored.chunks_exact(channels).flat_map(to_rgba).collect())
}
