//! Reads a saved mean, of any format so far.

use super::channels::{self, COVERAGE, Channels, NOISE, PLAIN_MEAN, SEPARATE_MEAN};
use super::format_1;
use super::header::{CHECKSUM_ATTRIBUTE, FORMAT_VERSION, Header, STATE_ATTRIBUTE, VERSION_ATTRIBUTE};
use super::whole_file::{folder_of, real_path};
use crate::limits;
use crate::render::Pixels;
use crate::scene::files::{is_network_path, read_regular, unpanicking};
use crate::settings::Pass;
use anyhow::{Context, Result, ensure};
use exr::block::reader::ChunksReader;
use exr::meta::attribute::Text;
use exr::prelude::{SampleType, Vec2};
use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

/// No lossless compression of OpenEXR's shrinks even a black picture this many times.
const IMPOSSIBLE_RATIO: usize = 2000;

pub struct Saved {
    pub header: Header,
    pub mean: Pixels<f32>,
    pub coverage: Option<Pixels<f32>>,
    pub passes: BTreeMap<Pass, Pixels<f32>>,
    /// Where the file is now.
    folder: PathBuf,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (header, channels) = unpanicking(|| decode(&read_regular(path, u64::MAX)?))?;
            let (staging, passes) = (header.recipe.picture.staging, header.recipe.passes.iter());
            let is_separate = staging.alters_background() || channels.planes.contains_key(SEPARATE_MEAN[0]);
            anyhow::Ok(Self {
                mean: channels.pixels(if is_separate { &SEPARATE_MEAN } else { &PLAIN_MEAN })?,
                coverage: staging.has_backdrop.then(|| channels.pixels(&COVERAGE)).transpose()?,
                passes: passes
                    .map(|&pass| Ok((pass, channels.pixels(channels::of_pass(pass))?)))
                    .collect::<Result<_>>()?,
                folder: folder_of(&real_path(path)?).to_owned(),
                header,
            })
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

fn decode(bytes: &[u8]) -> Result<(Header, Channels)> {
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
        2 => (serde_json::from_slice(text(STATE_ATTRIBUTE)).ok(), NOISE),
        _ => (None, ""),
    };
    let header = header.filter(|header| is_plausible(header, layer.layer_size)).context("its header is damaged")?;
    ensure!(!layer.compression.may_loose_data(), "it has been saved again with lossy compression");
    let pixel_bytes = layer.channels.bytes_per_pixel * layer.layer_size.area();
    ensure!(pixel_bytes / IMPOSSIBLE_RATIO <= bytes.len(), "it is cut short");

    let mut channels = read_channels(bytes, layer).context("its pixels are damaged")?;
    channels.planes.remove(noise_channel).map(|noise| channels.planes.insert(NOISE.into(), noise));
    let is_intact = version == 1 || channels.checksum(text(STATE_ATTRIBUTE)).as_bytes() == text(CHECKSUM_ATTRIBUTE);
    ensure!(is_intact, "it is damaged or has been edited: its checksum does not match");
    Ok((header, channels))
}

fn is_plausible(header: &Header, Vec2(width, height): Vec2<usize>) -> bool {
    let picture = &header.recipe.picture;
    picture.size.map(|side| side as usize) == [width, height]
        && picture.size.iter().all(|side| (1..=limits::PICTURE_SIDE).contains(side))
        && [header.samples, picture.spp].iter().all(|count| (1..=limits::SAMPLES).contains(count))
}

fn read_channels(bytes: &[u8], layer: &exr::meta::header::Header) -> Result<Channels> {
    let (list, size) = (&layer.channels.list, layer.layer_size);
    ensure!(list.iter().all(|channel| channel.sample_type == SampleType::F32), "they are not 32-bit floats");
    let mut planes = Vec::new();
    for _ in list {
        let mut plane = limits::reserve("its pixels", size.area())?;
        // What a damaged file leaves out stays NaN.
        plane.resize(size.area(), f32::NAN);
        planes.push(plane);
    }
    let blocks =
        exr::block::read(Cursor::new(bytes), false)?.filter_chunks(false, |_, _, block| block.level == Vec2(0, 0))?;
    blocks.decompress_sequential(false, |_, block| {
        block.lines(&layer.channels).try_for_each(|line| {
            let (place, start) = (line.location, line.location.position.flat_index_for_size(size));
            line.read_samples_into_slice(&mut planes[place.channel][start..][..place.sample_count])
        })
    })?;
    ensure!(planes.iter().flatten().all(|value| value.is_finite()), "some are missing or not finite");
    let names = list.iter().map(|channel| channel.name.to_string());
    Ok(Channels { size: [size.0 as u32, size.1 as u32], planes: names.zip(planes).collect() })
}
