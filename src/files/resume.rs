//! EXR files, and what one of the mean holds so that a render can go on from it. `docs/resume.md` has the format.

use super::command;
use crate::limits;
use crate::render::Renderer;
use crate::render::{Pixels, Progress};
use crate::settings::{Integral, Settings, Spp};
use anyhow::{Context, Result, ensure};
use exr::meta::attribute::{AttributeValue, Text};
use exr::prelude::{
    Encoding, Image, ReadChannels, ReadLayers, ReadSpecificChannel, SpecificChannels, Vec2, WritableImage,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

pub const FORMAT_VERSION: i32 = 1;
const VERSION_ATTRIBUTE: &str = "meanlight:format";
const STATE_ATTRIBUTE: &str = "meanlight:state";
const NOISE_CHANNEL: &str = "noise.halfDifference";

/// What the file says of its mean.
#[derive(Serialize, Deserialize)]
pub struct Header {
    samples: u32,
    rejected_samples: u64,
    /// All that must be the same for more samples to belong in this mean, by the names of the flags.
    settings: BTreeMap<String, String>,
}

/// A mean to go on from.
pub struct Saved {
    pub mean: Pixels<f32>,
    pub progress: Progress,
    pub rejected_samples: u64,
}

impl Header {
    /// For the mean that is on view.
    pub fn of(renderer: &mut Renderer) -> Result<Self> {
        let shown = renderer.progress_shown();
        let spp = match renderer.settings().schedule.spp {
            Spp::Fixed(spp)
                if shown.samples / spp == shown.frames && (shown.even_spp() == spp || !shown.between_frames()) =>
            {
                spp
            }
            // The count has varied, as it can in the window. This is the one that "Copy command" gives.
            _ => shown.even_spp(),
        };
        Ok(Self {
            samples: shown.samples,
            rejected_samples: renderer.rejected_samples()?,
            settings: identity(&renderer.settings().integral, spp),
        })
    }
}

/// Files are told by their content, so that they can be moved and renamed.
fn identity(integral: &Integral, spp: u32) -> BTreeMap<String, String> {
    let mut settings =
        BTreeMap::from([("spp".to_owned(), spp.to_string()), ("scene".to_owned(), "spheres".to_owned())]);
    for (name, value) in command::integral_flags(integral) {
        settings.entry(name.to_owned()).and_modify(|earlier| *earlier += &format!(" {value}")).or_insert(value);
    }
    if let Some(scene) = integral.scene.as_model() {
        settings.insert("scene".into(), format!("{:032x}", scene.model().hash));
        if matches!(scene.environment.provenance(), crate::scene::Provenance::File { .. }) {
            settings.insert("env".into(), format!("{:032x}", scene.environment.hash));
        }
    }
    settings
}

/// R, G and B as 32-bit floats. With a header, also all that resuming needs.
pub fn encode(pixels: &Pixels<f32>, header: Option<&Header>) -> Result<Vec<u8>> {
    let [width, height] = pixels.size.map(|side| side as usize);
    let pixel = |at: Vec2<usize>| <(f32, f32, f32, f32)>::from(pixels.values[at.y() * width + at.x()]);
    let mut bytes = Cursor::new(Vec::new());
    if let Some(header) = header {
        let channels =
            SpecificChannels::build().with_channel("R").with_channel("G").with_channel("B").with_channel(NOISE_CHANNEL);
        let mut image =
            Image::from_encoded_channels((width, height), Encoding::SMALL_LOSSLESS, channels.with_pixel_fn(pixel));
        let state = Text::from_slice_unchecked(&serde_json::to_vec(header)?);
        let attributes =
            [(VERSION_ATTRIBUTE, AttributeValue::I32(FORMAT_VERSION)), (STATE_ATTRIBUTE, AttributeValue::Text(state))];
        image.layer_data.attributes.other.extend(attributes.map(|(name, value)| (Text::from(name), value)));
        image.write().to_buffered(&mut bytes)?;
    } else {
        let channels = SpecificChannels::rgb(|at| (pixel(at).0, pixel(at).1, pixel(at).2));
        Image::from_encoded_channels((width, height), Encoding::SMALL_LOSSLESS, channels)
            .write()
            .to_buffered(&mut bytes)?;
    }
    Ok(bytes.into_inner())
}

/// Reads a mean, and refuses it unless it is the very one that these settings would make.
pub fn read(path: &Path, settings: &Settings) -> Result<Saved> {
    let decode =
        || crate::scene::files::unpanicking(|| decode(&crate::scene::files::read_regular(path, u64::MAX)?, settings));
    decode().with_context(|| format!("cannot resume {}", path.display()))
}

fn decode(bytes: &[u8], settings: &Settings) -> Result<Saved> {
    let headers = exr::meta::MetaData::read_from_buffered(bytes, false).context("it is no whole OpenEXR file")?.headers;
    let layer = headers.first().filter(|_| headers.len() == 1).context("it does not have exactly one layer")?;
    let attribute = |name: &str| layer.own_attributes.other.get(&Text::from(name));
    let version = attribute(VERSION_ATTRIBUTE).and_then(|value| value.to_i32().ok());
    let version = version.context("it is not a mean that meanlight saved, or another program has saved it since")?;
    ensure!(
        version <= FORMAT_VERSION,
        "it has format version {version}, and this meanlight reads up to {FORMAT_VERSION}. Use a newer one"
    );
    let state = attribute(STATE_ATTRIBUTE).and_then(|value| value.to_text().ok()).filter(|_| version > 0);
    let header: Header =
        state.and_then(|state| serde_json::from_slice(state.as_slice()).ok()).context("its header is damaged")?;

    let Spp::Fixed(spp) = settings.schedule.spp else { anyhow::bail!("resuming needs a fixed --spp") };
    let differences = differences(&header.settings, &identity(&settings.integral, spp));
    ensure!(differences.is_empty(), "it is another picture:\n  {}", differences.join("\n  "));
    let size = settings.integral.size;
    let [width, height] = size.map(|side| side as usize);
    ensure!(
        layer.layer_size == Vec2(width, height) && (1..=limits::SAMPLES).contains(&header.samples),
        "its header is damaged"
    );
    ensure!(!layer.compression.may_loose_data(), "it has been saved again with lossy compression");
    let frames = header.samples.div_ceil(spp);
    ensure!(
        frames <= settings.schedule.frames,
        "it already holds {frames} frames. --frames is the number wanted in all"
    );

    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    let reader = reader.required("R").required("G").required("B").required(NOISE_CHANNEL).collect_pixels(
        // What a damaged file leaves out stays NaN.
        |_, _| vec![[f32::NAN; 4]; width * height],
        move |values, at, pixel: (f32, f32, f32, f32)| values[at.y() * width + at.x()] = pixel.into(),
    );
    let image = reader
        .first_valid_layer()
        .all_attributes()
        .non_parallel()
        .from_buffered(Cursor::new(bytes))
        .context("its pixels are damaged")?;
    let values = image.layer_data.channel_data.pixels;
    ensure!(values.as_flattened().iter().all(|value| value.is_finite()), "its pixels are damaged");
    Ok(Saved {
        mean: Pixels { size, values },
        progress: Progress::at(header.samples, spp),
        rejected_samples: header.rejected_samples,
    })
}

fn differences(saved: &BTreeMap<String, String>, wanted: &BTreeMap<String, String>) -> Vec<String> {
    let names: std::collections::BTreeSet<_> = saved.keys().chain(wanted.keys()).collect();
    let differing = names.into_iter().filter(|name| saved.get(*name) != wanted.get(*name));
    let describe = |name: &String| {
        let [then, now] = [saved, wanted].map(|settings| settings.get(name).map_or("not given", String::as_str));
        crate::text::printable(&match name.as_str() {
            "scene" => "the scene's content differs".into(),
            "env" => format!("--env (the environment) was {then} and is now {now}"),
            _ => format!("--{name} was {then} and is now {now}"),
        })
    };
    differing.map(describe).collect()
}
