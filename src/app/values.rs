//! Parses the values of flags.

use crate::lab::{self, Edit, LESSONS, Lesson};
use crate::limits;
use crate::scene::Orbit;
use crate::settings::{Backdrop, Spp};
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use glam::DVec3;

pub fn lesson() -> impl TypedValueParser<Value = &'static Lesson> {
    PossibleValuesParser::new(LESSONS.iter().map(|lesson| lesson.name))
        .try_map(|name| lab::find(&name).ok_or("no such lesson"))
}

pub fn edit(text: &str) -> Result<Edit> {
    text.parse()
}

pub fn size(text: &str) -> Result<[u32; 2]> {
    let sides: Vec<_> = text.split(['x', 'X', '×']).map(|side| side.trim().parse::<u64>()).collect();
    let [Ok(width), Ok(height)] = sides[..] else { anyhow::bail!("expected WIDTHxHEIGHT, such as 1920x1080") };
    let allowed = 1..=u64::from(limits::PICTURE_SIDE);
    ensure!(
        allowed.contains(&width) && allowed.contains(&height),
        "the limit is 1 to {} pixels a side",
        limits::PICTURE_SIDE
    );
    Ok([width as u32, height as u32])
}

pub fn spp(text: &str) -> Result<Spp> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(Spp::Auto);
    }
    let count = text.parse().ok().filter(|count| (1..=limits::SAMPLES).contains(count));
    count.map(Spp::Fixed).with_context(|| format!("expected auto, or a whole number from 1 to {}", limits::SAMPLES))
}

pub fn finite<T: std::str::FromStr + Copy + Into<f64>>(text: &str) -> Result<T> {
    text.trim().parse().ok().filter(|&number: &T| number.into().is_finite()).context("expected a number, such as 1.5")
}

pub fn positive(text: &str) -> Result<f32> {
    finite(text).ok().filter(|&number| number > 0.0).context("expected a number above 0, such as 0.01")
}

pub fn rate(text: &str) -> Result<f32> {
    finite(text).ok().filter(|number| (0.01..=1000.0).contains(number)).context("expected a number from 0.01 to 1000")
}

pub fn strength(text: &str) -> Result<f32> {
    finite(text).ok().filter(|number| (0.0..=1e9).contains(number)).context("expected a number from 0 to 1e9")
}

/// With no backdrop, the environment is seen.
#[derive(Clone, Copy)]
pub struct Background(pub Option<Backdrop>);

pub fn background(text: &str) -> Result<Background> {
    let word = text.trim().to_ascii_lowercase();
    Ok(Background(match word.strip_prefix('#').unwrap_or(&word) {
        "env" => None,
        "transparent" => Some(Backdrop::Transparent),
        digits => {
            let is_colour = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
            ensure!(is_colour, "expected env, transparent, or six hexadecimal digits such as ffffff");
            let [_, levels @ ..] = u32::from_str_radix(digits, 16)?.to_be_bytes();
            Some(Backdrop::Colour(levels))
        }
    }))
}

pub fn orbit(text: &str) -> Result<Orbit> {
    let numbers: Vec<_> = text.split(',').map(|number| finite::<f64>(number).ok()).collect();
    let [Some(azimuth), Some(elevation)] = numbers[..] else { anyhow::bail!("expected two angles, such as -30,20") };
    ensure!(elevation.abs() <= 90.0, "the elevation goes from -90 to 90 degrees");
    Ok(Orbit { azimuth: azimuth % 360.0, elevation })
}

pub fn point(text: &str) -> Result<DVec3> {
    let numbers: Vec<_> = text.split(',').map(|number| finite(number).ok()).collect();
    let [Some(x), Some(y), Some(z)] = numbers[..] else { anyhow::bail!("expected three numbers, such as -1,2,3.5") };
    Ok(DVec3::new(x, y, z))
}
