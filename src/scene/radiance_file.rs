//! Reads a picture of linear light: Radiance HDR or OpenEXR, told apart by their content.

use super::files;
use crate::{colour, limits};
use anyhow::{Context, Result, bail};
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel};
use glam::Vec3;
use image::{DynamicImage, ImageDecoder};
use std::io::Cursor;

type Picture = ([usize; 2], Vec<Vec3>);

pub fn decode(bytes: &[u8]) -> Result<Picture> {
    let (size, pixels) = match bytes[..] {
        [0x76, 0x2F, 0x31, 0x01, ..] => files::unpanicking(|| openexr(bytes))?,
        [b'#', b'?', ..] => {
            // Lenient, because some writers sign "#?RGBE". That mode leaves the signature to the caller.
            let decoder = image::codecs::hdr::HdrDecoder::new_nonstrict(Cursor::new(bytes))?;
            let size = checked_size(decoder.dimensions())?;
            (size, bytemuck::cast_vec(DynamicImage::from_decoder(decoder)?.into_rgb32f().into_raw()))
        }
        // An ordinary picture, whatever its name says.
        _ if image::guess_format(bytes).is_ok() => {
            let size = checked_size(files::image_size(bytes)?.into())?;
            let levels = files::decode_image(bytes)?.into_rgb32f();
            (size, levels.pixels().map(|pixel| Vec3::from(pixel.0).map(colour::from_srgb)).collect())
        }
        _ => bail!("it is neither a Radiance .hdr nor an OpenEXR file"),
    };
    Ok((size, pixels))
}

pub fn checked_size<T: TryInto<u64>>((width, height): (T, T)) -> Result<[usize; 2]> {
    let [width, height] = [width.try_into().unwrap_or(u64::MAX), height.try_into().unwrap_or(u64::MAX)];
    anyhow::ensure!(width > 0 && height > 0, "it has no pixels");
    limits::check("pixels across", width, limits::ENVIRONMENT_SIZE[0])?;
    limits::check("pixels down", height, limits::ENVIRONMENT_SIZE[1])?;
    Ok([width as usize, height as usize])
}

fn openexr(bytes: &[u8]) -> Result<Picture> {
    let headers = exr::meta::MetaData::read_from_buffered(bytes, false)?.headers;
    headers.iter().try_for_each(|header| checked_size((header.layer_size.0, header.layer_size.1)).map(drop))?;
    check_dwa_counts(bytes)?;
    let channels = &headers.first().context("it has no layer")?.channels.list;
    let has = |name: &str| channels.iter().any(|channel| channel.name == *name);
    let empty = |size: exr::math::Vec2<usize>| ([size.0, size.1], vec![Vec3::ZERO; size.area()]);
    // Not in parallel: a panic on one of the decoder's own threads could not be caught.
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    Ok(if has("Y") && !has("R") {
        let put = |(size, pixels): &mut Picture, at: exr::math::Vec2<usize>, (y,): (f32,)| {
            pixels[at.1 * size[0] + at.0] = Vec3::splat(y)
        };
        let grey = reader.required("Y").collect_pixels(|size, _| empty(size), put);
        grey.first_valid_layer()
            .all_attributes()
            .non_parallel()
            .from_buffered(Cursor::new(bytes))?
            .layer_data
            .channel_data
            .pixels
    } else {
        let put = |(size, pixels): &mut Picture, at: exr::math::Vec2<usize>, rgb: (f32, f32, f32)| {
            pixels[at.1 * size[0] + at.0] = rgb.into()
        };
        let colour = reader.required("R").required("G").required("B").collect_pixels(|size, _| empty(size), put);
        colour
            .first_valid_layer()
            .all_attributes()
            .non_parallel()
            .from_buffered(Cursor::new(bytes))?
            .layer_data
            .channel_data
            .pixels
    })
}

/// Each DWA block starts with eleven counts, which the decoder allocates for without a check.
fn check_dwa_counts(bytes: &[u8]) -> Result<()> {
    use exr::block::chunk::CompressedBlock;
    use exr::block::reader::ChunksReader;
    use exr::compression::Compression::{DWAA, DWAB};
    let chunks = exr::block::read(Cursor::new(bytes), false)?.all_chunks(false)?;
    let headers = chunks.headers().to_vec();
    for chunk in chunks {
        let chunk = chunk?;
        let header = headers.get(chunk.layer_index).context("a block belongs to no layer")?;
        let data = match (&chunk.compressed_block, header.compression) {
            (CompressedBlock::ScanLine(block), DWAA(_) | DWAB(_)) => &block.compressed_pixels_le,
            (CompressedBlock::Tile(block), DWAA(_) | DWAB(_)) => &block.compressed_pixels_le,
            _ => continue,
        };
        let area =
            header.get_absolute_block_pixel_coordinates(header.get_block_data_indices(&chunk.compressed_block)?)?;
        let unpacked = area.size.area() * header.channels.bytes_per_pixel;
        let mut counts = data.as_chunks().0.iter().take(11).map(|&word| u64::from_le_bytes(word));
        // A block that compression would not shrink is stored as it is.
        let plausible = data.len() == unpacked || counts.all(|count| count <= 4 * unpacked as u64 + (1 << 20));
        anyhow::ensure!(plausible, "its compressed data is damaged");
    }
    Ok(())
}
