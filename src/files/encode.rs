//! Turns pixels into the bytes of a file.

use super::channels::Channels;
use super::header::{CHECKSUM_ATTRIBUTE, FORMAT_VERSION, Header, STATE_ATTRIBUTE, VERSION_ATTRIBUTE};
use crate::limits;
use crate::render::Pixels;
use anyhow::{Context, Result};
use exr::meta::attribute::{AttributeValue, Text};
use exr::prelude::{AnyChannel, AnyChannels, Encoding, FlatSamples, Image, WritableImage};
use image::codecs::jpeg::JpegEncoder;
use std::io::Cursor;
use std::path::Path;

const JPEG_QUALITY: u8 = 95;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "app", derive(clap::ValueEnum))]
pub enum Format {
    /// 8-bit sRGB, with exposure and tone map
    Png,
    /// The same, lossy and with no alpha
    #[cfg_attr(feature = "app", value(name = "jpg", alias = "jpeg"))]
    Jpeg,
    /// A PNG that holds a whole sequence
    Apng,
    /// Linear 32-bit floats. One of the mean can be resumed
    Exr,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_it = |format: &Self| ending == format.extension() || (ending == "jpeg" && *format == Self::Jpeg);
        let format = [Self::Png, Self::Jpeg, Self::Apng, Self::Exr].into_iter().find(is_it);
        format.context("the name must end in .png, .jpg, .apng or .exr")
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Apng => "apng",
            Self::Exr => "exr",
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.extension())
    }
}

/// The size of a file whose pixels do not compress at all.
pub(crate) fn most_bytes(size: [u32; 2], for_each_pixel: usize) -> usize {
    const FOR_HEADER: usize = 8192;
    const FOR_EACH_ROW: usize = 16;
    let [width, height] = size.map(|side| side as usize);
    FOR_HEADER + height * (FOR_EACH_ROW + width * for_each_pixel)
}

fn packed(pixels: &Pixels<u8>, has_alpha: bool) -> Result<Vec<u8>> {
    let components = if has_alpha { 4 } else { 3 };
    let mut bytes = limits::reserve("the picture", components * pixels.values.len())?;
    bytes.extend(pixels.values.iter().flat_map(|pixel| &pixel[..components]));
    Ok(bytes)
}

fn png_encoder(
    bytes: &mut Vec<u8>,
    [width, height]: [u32; 2],
    colour: png::ColorType,
) -> png::Encoder<'_, &mut Vec<u8>> {
    let mut encoder = png::Encoder::new(bytes, width, height);
    encoder.set_color(colour);
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    encoder.set_compression(png::Compression::Fast);
    encoder
}

pub fn png(pixels: &Pixels<u8>, has_alpha: bool) -> Result<Vec<u8>> {
    let mut bytes = limits::reserve("the file", most_bytes(pixels.size, 4))?;
    let colour = if has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb };
    let mut writer = png_encoder(&mut bytes, pixels.size, colour).write_header()?;
    writer.write_image_data(&packed(pixels, has_alpha)?)?;
    writer.finish()?;
    Ok(bytes)
}

/// One that loops, from files of one size and kind that [`png()`] made.
pub fn animated_png(stills: &[Vec<u8>], pictures_a_second: f32) -> Result<Vec<u8>> {
    let open = |still| png::Decoder::new_with_limits(Cursor::new(still), png::Limits { bytes: usize::MAX }).read_info();
    let first = open(stills.first().context("it has no pictures")?)?;
    let mut bytes = limits::reserve("the file", stills.iter().map(|still| still.len() + still.len() / 64).sum())?;
    let mut encoder = png_encoder(&mut bytes, first.info().size().into(), first.info().color_type);
    encoder.set_animated(stills.len() as u32, 0)?;
    // The delay is a fraction of two 16-bit numbers. Hundredths of the rate keep 29.97 exact.
    let parts = if pictures_a_second.fract() == 0.0 {
        1.0
    } else {
        (f32::from(u16::MAX) / pictures_a_second).min(100.0).floor()
    };
    encoder.set_frame_delay(parts as u16, (parts * pictures_a_second).round() as u16)?;

    let (mut writer, mut pixels) = (encoder.write_header()?, vec![0; first.output_buffer_size().unwrap_or(0)]);
    for still in stills {
        open(still)?.next_frame(&mut pixels)?;
        writer.write_image_data(&pixels)?;
    }
    writer.finish()?;
    Ok(bytes)
}

pub fn jpeg(pixels: &Pixels<u8>) -> Result<Vec<u8>> {
    let ([width, height], mut bytes) = (pixels.size, limits::reserve("the file", most_bytes(pixels.size, 4))?);
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    encoder.encode(&packed(pixels, false)?, width, height, image::ExtendedColorType::Rgb8)?;
    Ok(bytes)
}

/// As 32-bit floats. With a header, it can be resumed.
pub fn exr(channels: Channels, header: Option<&Header>) -> Result<Vec<u8>> {
    let mut attributes = Vec::new();
    if let Some(header) = header {
        let state = serde_json::to_vec(header)?;
        let text = |bytes: &[u8]| AttributeValue::Text(Text::from_slice_unchecked(bytes));
        attributes.push((VERSION_ATTRIBUTE, AttributeValue::I32(FORMAT_VERSION)));
        attributes.push((STATE_ATTRIBUTE, text(&state)));
        attributes.push((CHECKSUM_ATTRIBUTE, text(channels.checksum(&state).as_bytes())));
    }
    let Channels { size, planes } = channels;
    let mut bytes = Cursor::new(limits::reserve("the file", most_bytes(size, 4 * planes.len()))?);
    let list = planes.into_iter().map(|(name, plane)| AnyChannel::new(name.as_str(), FlatSamples::F32(plane)));
    let (size, list) = ((size[0] as usize, size[1] as usize), AnyChannels::sort(list.collect()));
    let mut image = Image::from_encoded_channels(size, Encoding::SMALL_LOSSLESS, list);
    image.layer_data.attributes.other.extend(attributes.into_iter().map(|(name, value)| (Text::from(name), value)));
    image.write().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
}
