//! Reads an OpenEXR file's picture: its main layer, over its display window, in the primaries of sRGB.

use super::radiance_picture::{RadiancePicture, checked_size, cube_map};
use anyhow::{Context, Result, ensure};
use exr::math::Vec2;
use exr::meta::attribute::{Chromaticities, EnvironmentMap};
use exr::meta::header::Header;
use exr::prelude::{SampleType, f16};
use glam::{Mat3, Vec3};
use std::io::Cursor;

pub fn decode(bytes: &[u8]) -> Result<RadiancePicture> {
    let headers = exr::meta::MetaData::read_from_buffered(bytes, false)?.headers;
    headers.iter().try_for_each(|header| checked_size((header.layer_size.0, header.layer_size.1)).map(drop))?;
    check_dwa_counts(bytes)?;
    let (part, channels) = main_layer(&headers)?;
    let header = &headers[part];
    ensure!(header.own_attributes.environment_map != Some(EnvironmentMap::Cube), cube_map("an OpenEXR cube map"));

    let display = header.shared_attributes.display_window;
    let size = checked_size((display.size.0, display.size.1))?;
    let [data_at, display_at] =
        [header.own_attributes.layer_position, display.position].map(|at| [at.0, at.1].map(i64::from));
    let shift = [0, 1].map(|axis| data_at[axis] - display_at[axis]);
    // What lies outside the display window is dropped, and what the data does not cover stays black.
    let mut pixels = vec![Vec3::ZERO; size[0] * size[1]];
    read_pixels(bytes, part, &channels, |at, colour| {
        let [x, y] = [at.0 as i64 + shift[0], at.1 as i64 + shift[1]].map(|place| usize::try_from(place).ok());
        if let Some((x, y)) = x.zip(y).filter(|&(x, y)| x < size[0] && y < size[1]) {
            pixels[y * size[0] + x] = colour;
        }
    })?;

    if let Some(chromaticities) = header.shared_attributes.chromaticities.filter(|_| channels[0] != channels[1]) {
        let to_srgb = to_srgb_primaries(&chromaticities);
        ensure!(to_srgb.is_finite(), "its chromaticities span no colours");
        // An infinite sun would turn into NaN.
        let brightest =
            pixels.iter().filter(|pixel| pixel.is_finite()).fold(Vec3::ZERO, |most, &pixel| most.max(pixel));
        pixels.iter_mut().for_each(|pixel| *pixel = to_srgb * pixel.max(Vec3::ZERO).min(brightest));
    }
    Ok(RadiancePicture { size, pixels, warnings: Vec::new() })
}

/// The part that holds the picture, and the names of its red, green and blue channel.
fn main_layer(headers: &[Header]) -> Result<(usize, [String; 3])> {
    let mut layers = Vec::new();
    for (part, header) in headers.iter().enumerate() {
        let names: Vec<_> = header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
        let part_name = header.own_attributes.layer_name.as_ref().map(ToString::to_string).unwrap_or_default();
        for name in &names {
            let prefix = &name[..name.rfind('.').map_or(0, |dot| dot + 1)];
            let channels =
                [["R", "G", "B"], ["r", "g", "b"], ["Y"; 3]].map(|ends| ends.map(|end| format!("{prefix}{end}")));
            // A prefixed Y is a vector's, as in `Normal.Y`.
            let mut usable = channels.into_iter().take(if prefix.is_empty() { 3 } else { 2 });
            let complete = usable.find(|wanted| wanted.iter().all(|one| names.contains(one)));
            // Blender calls the finished picture of each view layer "Combined".
            let full_name = format!("{part_name}.{prefix}");
            let rank =
                (!prefix.is_empty() || part > 0, !full_name.contains("Combined"), !full_name.contains("Composite"));
            layers.extend(complete.map(|channels| (rank, part, channels)));
        }
    }
    let (_, part, channels) = layers.into_iter().min().context("it has no layer with R, G and B, and no Y")?;
    Ok((part, channels))
}

fn read_pixels(
    bytes: &[u8],
    part: usize,
    channels: &[String; 3],
    mut put: impl FnMut(Vec2<usize>, Vec3),
) -> Result<()> {
    use exr::block::reader::ChunksReader;
    let reader = exr::block::read(Cursor::new(bytes), false)?;
    let header = reader.headers()[part].clone();
    ensure!(!header.deep, "it is a deep image");
    let blocks = reader.filter_chunks(false, |_, _, block| block.layer == part && block.level == Vec2(0, 0))?;
    let mut values = [Vec::new(), Vec::new(), Vec::new()];
    // Not in parallel: a panic on one of the decoder's own threads could not be caught.
    for block in blocks.sequential_decompressor(false) {
        let block = block?;
        let Vec2(width, height) = block.index.pixel_size;
        values.iter_mut().for_each(Vec::clear);
        for line in block.lines(&header.channels) {
            let channel = &header.channels.list[line.location.channel];
            for (values, _) in values.iter_mut().zip(channels).filter(|(_, name)| channel.name == *name.as_str()) {
                match channel.sample_type {
                    SampleType::F16 => values.extend(line.read_samples().flatten().map(f16::to_f32)),
                    SampleType::F32 => values.extend(line.read_samples::<f32>().flatten()),
                    SampleType::U32 => values.extend(line.read_samples::<u32>().flatten().map(|value| value as f32)),
                }
            }
        }
        ensure!(values.iter().all(|values| values.len() == width * height), "its pixels are damaged");
        for index in 0..width * height {
            put(
                block.index.pixel_position + Vec2(index % width, index / width),
                values.each_ref().map(|one| one[index]).into(),
            );
        }
    }
    Ok(())
}

/// With Bradford's adaptation, so that the file's white stays white.
fn to_srgb_primaries(own: &Chromaticities) -> Mat3 {
    let srgb = Chromaticities {
        red: Vec2(0.64, 0.33),
        green: Vec2(0.3, 0.6),
        blue: Vec2(0.15, 0.06),
        white: Vec2(0.3127, 0.329),
    };
    let xyz = |Vec2(x, y): Vec2<f32>| Vec3::new(x, y, 1.0 - x - y);
    let white = |space: &Chromaticities| xyz(space.white) / space.white.1;
    let to_xyz = |space: &Chromaticities| {
        let primaries = Mat3::from_cols(xyz(space.red), xyz(space.green), xyz(space.blue));
        primaries * Mat3::from_diagonal(primaries.inverse() * white(space))
    };
    let to_cones = Mat3::from_cols_array(&[0.8951, -0.7502, 0.0389, 0.2664, 1.7135, -0.0685, -0.1614, 0.0367, 1.0296]);
    let adapt = to_cones.inverse() * Mat3::from_diagonal(to_cones * white(&srgb) / (to_cones * white(own))) * to_cones;
    to_xyz(&srgb).inverse() * adapt * to_xyz(own)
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
        ensure!(plausible, "its compressed data is damaged");
    }
    Ok(())
}
