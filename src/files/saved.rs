//! Reads a saved mean, of any format so far.

use super::format_1;
use super::header::{
    self, CHECKSUM_ATTRIBUTE, FORMAT_VERSION, Header, NOISE_CHANNEL, STATE_ATTRIBUTE, VERSION_ATTRIBUTE,
};
use super::whole_file::{folder_of, real_path};
use crate::limits;
use crate::render::Pixels;
use crate::scene::files::{is_network_path, read_regular, unpanicking};
use anyhow::{Context, Result, ensure};
use exr::meta::attribute::Text;
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Vec2};
use std::cell::Cell;
use std::io::Cursor;
use std::path::{Path, PathBuf};

/// No lossless compression of OpenEXR's shrinks even a black picture this many times.
const IMPOSSIBLE_RATIO: usize = 2000;

pub struct Saved {
    pub header: Header,
    pub mean: Pixels<f32>,
    /// Where the file is now.
    folder: PathBuf,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (header, mean) = unpanicking(|| decode(&read_regular(path, u64::MAX)?))?;
            anyhow::Ok(Self { header, mean, folder: folder_of(&real_path(path)?).to_owned() })
        };
        read().with_context(|| format!("cannot resume {}", path.display()))
    }

    /// Where a path of the header's may be now: moved along with the file, or still in its place.
    pub fn places_for(&self, hint: &str) -> Vec<PathBuf> {
        let relative = pathdiff::diff_paths(hint, &self.header.folder).filter(|path| path.is_relative());
        let moved = relative.and_then(|relative| self.folder.join(relative).canonicalize().ok());
        let in_place = (!is_network_path(hint)).then(|| PathBuf::from(hint)).filter(|path| path.exists());
        let is_the_same = in_place.as_ref().and_then(|path| path.canonicalize().ok()) == moved;
        moved.filter(|_| !is_the_same).into_iter().chain(in_place).collect()
    }
}

fn decode(bytes: &[u8]) -> Result<(Header, Pixels<f32>)> {
    let layers = exr::meta::MetaData::read_from_buffered(bytes, false).context("it is no whole OpenEXR file")?.headers;
    let layer = layers.first().filter(|_| layers.len() == 1).context("it does not have exactly one layer")?;
    let attribute = |name: &str| layer.own_attributes.other.get(&Text::from(name));
    let text = |name| attribute(name).and_then(|value| value.to_text().ok()).map(Text::as_slice).unwrap_or_default();

    let version = attribute(VERSION_ATTRIBUTE).and_then(|value| value.to_i32().ok());
    let version = version.context(
        "it is not a mean that meanlight saved, or was made with --shaders, --barrier or --break, or another program has saved it since",
    )?;
    ensure!(
        version <= FORMAT_VERSION,
        "it has format version {version}, and this meanlight reads up to {FORMAT_VERSION}. Use a newer one"
    );
    let (header, noise_channel) = match version {
        1 => (format_1::parse(text(STATE_ATTRIBUTE)), format_1::NOISE_CHANNEL),
        2 => (serde_json::from_slice(text(STATE_ATTRIBUTE)).ok(), NOISE_CHANNEL),
        _ => (None, ""),
    };
    let header = header.filter(|header| is_plausible(header, layer.layer_size)).context("its header is damaged")?;
    ensure!(!layer.compression.may_loose_data(), "it has been saved again with lossy compression");
    ensure!(16 * layer.layer_size.area() / IMPOSSIBLE_RATIO <= bytes.len(), "it is cut short");

    let values = read_pixels(bytes, layer.layer_size, noise_channel)?;
    ensure!(values.as_flattened().iter().all(|value| value.is_finite()), "its pixels are damaged");
    let is_intact =
        version == 1 || header::checksum(text(STATE_ATTRIBUTE), &values).as_bytes() == text(CHECKSUM_ATTRIBUTE);
    ensure!(is_intact, "it is damaged or has been edited: its checksum does not match");
    let size = header.recipe.picture.size;
    Ok((header, Pixels { size, values }))
}

fn is_plausible(header: &Header, Vec2(width, height): Vec2<usize>) -> bool {
    let picture = &header.recipe.picture;
    picture.size.map(|side| side as usize) == [width, height]
        && picture.size.iter().all(|side| (1..=limits::PICTURE_SIDE).contains(side))
        && [header.samples, picture.spp].iter().all(|count| (1..=limits::SAMPLES).contains(count))
}

fn read_pixels(bytes: &[u8], size: Vec2<usize>, noise_channel: &str) -> Result<Vec<[f32; 4]>> {
    let mut values = limits::reserve("its pixels", size.area())?;
    // What a damaged file leaves out stays NaN.
    values.resize(size.area(), [f32::NAN; 4]);
    let values = Cell::new(values);
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    let reader = reader.required("R").required("G").required("B").required(noise_channel).collect_pixels(
        |_, _| values.take(),
        move |values, at, pixel: (f32, f32, f32, f32)| values[at.y() * size.width() + at.x()] = pixel.into(),
    );
    let image = reader.first_valid_layer().all_attributes().non_parallel().from_buffered(Cursor::new(bytes));
    Ok(image.context("its pixels are damaged")?.layer_data.channel_data.pixels)
}
