//! Reads an environment's picture: Radiance HDR or OpenEXR, told apart by their content.

use super::radiance_picture::{RadiancePicture, checked_size, cube_map};
use super::{files, ktx, openexr};
use crate::colour;
use anyhow::{Result, bail};
use glam::Vec3;
use image::{DynamicImage, ImageDecoder};
use std::io::Cursor;

pub fn decode(bytes: &[u8]) -> Result<RadiancePicture> {
    let mut picture = match bytes[..] {
        [0x76, 0x2F, 0x31, 0x01, ..] => files::unpanicking(|| openexr::decode(bytes))?,
        [b'#', b'?', ..] => radiance_hdr(bytes)?,
        _ if ktx::is_ktx(bytes) || bytes.starts_with(b"DDS ") => {
            bail!(cube_map("a KTX or DDS file, so most likely a cube map"))
        }
        // An ordinary picture, whatever its name says.
        _ if image::guess_format(bytes).is_ok() => {
            let size = checked_size(files::image_size(bytes)?.into())?;
            let levels = files::decode_image(bytes)?.into_rgb32f();
            let pixels = levels.pixels().map(|pixel| Vec3::from(pixel.0).map(colour::from_srgb)).collect();
            RadiancePicture { size, pixels, warnings: files::damage(bytes).into_iter().collect() }
        }
        _ => bail!("it is neither a Radiance .hdr nor an OpenEXR file"),
    };
    picture.check_is_panorama()?;
    Ok(picture)
}

fn radiance_hdr(bytes: &[u8]) -> Result<RadiancePicture> {
    // Lenient, because some writers sign "#?RGBE". That mode leaves the signature to the caller.
    let decoder = image::codecs::hdr::HdrDecoder::new_nonstrict(Cursor::new(bytes))?;
    let size = checked_size(decoder.dimensions())?;
    // The stored values are what the picture's author saw.
    let exposure = decoder.metadata().exposure.filter(|exposure| *exposure > 0.0 && (exposure - 1.0).abs() > 1e-3);
    let warning = exposure.map(|exposure| {
        format!(
            "its EXPOSURE={exposure} is not undone. For the original radiance, add --env-strength {}",
            1.0 / exposure
        )
    });
    let pixels = bytemuck::cast_vec(DynamicImage::from_decoder(decoder)?.into_rgb32f().into_raw());
    Ok(RadiancePicture { size, pixels, warnings: warning.into_iter().collect() })
}
