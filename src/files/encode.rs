//! Turns pixels into the bytes of a PNG or an EXR file.

use super::header::{
    self, CHECKSUM_ATTRIBUTE, FORMAT_VERSION, Header, NOISE_CHANNEL, STATE_ATTRIBUTE, VERSION_ATTRIBUTE,
};
use crate::limits;
use crate::render::Pixels;
use anyhow::{Result, bail};
use exr::meta::attribute::{AttributeValue, Text};
use exr::prelude::{Encoding, Image, SpecificChannels, Vec2, WritableImage};
use image::ImageEncoder;
use std::io::Cursor;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// 8-bit sRGB, with exposure and tone map.
    Png,
    /// Linear 32-bit floats. One of the mean can be resumed.
    Exr,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "png" => Ok(Self::Png),
            Some(extension) if extension == "exr" => Ok(Self::Exr),
            _ => bail!("the name must end in .png or .exr"),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Exr => "exr",
        }
    }

    /// The size of a file whose pixels do not compress at all.
    pub(crate) fn most_bytes(self, size: [u32; 2]) -> usize {
        const FOR_HEADER: usize = 8192;
        const FOR_EACH_ROW: usize = 16;
        let for_each_pixel = match self {
            Self::Png => 3,
            Self::Exr => 16,
        };
        let [width, height] = size.map(|side| side as usize);
        FOR_HEADER + height * (FOR_EACH_ROW + width * for_each_pixel)
    }
}

pub fn png(pixels: &Pixels<u8>) -> Result<Vec<u8>> {
    let mut rgb = limits::reserve("the picture", 3 * pixels.values.len())?;
    rgb.extend(pixels.values.iter().flat_map(|&[r, g, b, _]| [r, g, b]));
    let ([width, height], mut bytes) = (pixels.size, limits::reserve("the file", Format::Png.most_bytes(pixels.size))?);
    image::codecs::png::PngEncoder::new(&mut bytes).write_image(&rgb, width, height, image::ExtendedColorType::Rgb8)?;
    Ok(bytes)
}

/// R, G and B as 32-bit floats. With a header, also all that resuming needs.
pub fn exr(pixels: &Pixels<f32>, header: Option<&Header>) -> Result<Vec<u8>> {
    let size @ (width, _) = (pixels.size[0] as usize, pixels.size[1] as usize);
    let pixel = |at: Vec2<usize>| <(f32, f32, f32, f32)>::from(pixels.values[at.y() * width + at.x()]);
    let mut bytes = Cursor::new(limits::reserve("the file", Format::Exr.most_bytes(pixels.size))?);
    let Some(header) = header else {
        let channels = SpecificChannels::rgb(|at| (pixel(at).0, pixel(at).1, pixel(at).2));
        Image::from_encoded_channels(size, Encoding::SMALL_LOSSLESS, channels).write().to_buffered(&mut bytes)?;
        return Ok(bytes.into_inner());
    };

    let channels =
        SpecificChannels::build().with_channel("R").with_channel("G").with_channel("B").with_channel(NOISE_CHANNEL);
    let mut image = Image::from_encoded_channels(size, Encoding::SMALL_LOSSLESS, channels.with_pixel_fn(pixel));
    let state = serde_json::to_vec(header)?;
    let text = |bytes: &[u8]| AttributeValue::Text(Text::from_slice_unchecked(bytes));
    let attributes = [
        (VERSION_ATTRIBUTE, AttributeValue::I32(FORMAT_VERSION)),
        (STATE_ATTRIBUTE, text(&state)),
        (CHECKSUM_ATTRIBUTE, text(header::checksum(&state, &pixels.values).as_bytes())),
    ];
    image.layer_data.attributes.other.extend(attributes.map(|(name, value)| (Text::from(name), value)));
    image.write().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
}
