//! Turns a moment of an animation into a pose.

use super::accessor::Accessor;
use super::naming::{item, label};
use super::nodes::{rest_parts, trs};
use super::schema::{Animation, AnimationSampler};
use super::source::Source;
use crate::limits;
use crate::scene::pose::{Moment, NamedAnimation, Pose};
use anyhow::{Context, Result, bail, ensure};
use glam::{DQuat, DVec3, DVec4};
use serde_json::Value;
use std::collections::HashMap;

fn all(source: &Source) -> &[Value] {
    source.document.animations.as_array().map_or(&[], Vec::as_slice)
}

fn name_of(json: &Value) -> &str {
    json["name"].as_str().unwrap_or_default()
}

/// A flaw in an animation shows only when it is played.
pub fn list(source: &Source) -> Vec<NamedAnimation> {
    let last_time = |sampler: &AnimationSampler| {
        let times = source.accessor(sampler.input, &[1]).ok()?;
        Some(times.value(times.count.checked_sub(1)?, 0)).filter(|time| time.is_finite())
    };
    let describe = |json: &Value| {
        let samplers = serde_json::from_value::<Animation>(json.clone()).unwrap_or_default().samplers;
        NamedAnimation {
            name: name_of(json).to_owned(),
            seconds: samplers.iter().filter_map(last_time).fold(0.0, f32::max),
        }
    };
    all(source).iter().map(describe).collect()
}

pub fn pose(source: &Source, moment: Moment) -> Result<Pose> {
    let json = item(all(source), moment.animation, "animation")?;
    play(source, json, moment.seconds).with_context(|| label("animation", moment.animation, name_of(json)))
}

fn play(source: &Source, json: &Value, seconds: f32) -> Result<Pose> {
    let animation: Animation = serde_path_to_error::deserialize(json)?;
    let (mut pose, mut parts) = (Pose::default(), HashMap::new());
    for channel in &animation.channels {
        // One with no node belongs to an extension, of which the user has been told.
        let Some(index) = channel.target.node else { continue };
        let node = item(&source.document.nodes, index, "node")?;
        let sampler = item(&animation.samplers, channel.sampler, "sampler")?;
        let sample = |width| Keyframes::new(source, sampler, width)?.at(seconds, width == 4);
        if channel.target.path == "weights" {
            pose.morph_weights.insert(index, sample(1)?.into_iter().map(|weight| weight as f32).collect());
            continue;
        }
        let (translation, rotation, scale) = parts.entry(index).or_insert_with(|| rest_parts(node));
        match channel.target.path.as_str() {
            "translation" => *translation = DVec3::from_slice(&sample(3)?),
            "rotation" => *rotation = DVec4::from_slice(&sample(4)?),
            "scale" => *scale = DVec3::from_slice(&sample(3)?),
            _ => {}
        }
    }
    let transform = |(node, (translation, rotation, scale))| (node, trs(translation, rotation, scale));
    Ok(Pose { transforms: parts.into_iter().map(transform).collect(), ..pose })
}

#[derive(Clone, Copy, PartialEq)]
enum Interpolation {
    Step,
    Linear,
    /// Each key has its incoming tangent, its value and its outgoing tangent.
    CubicSpline,
}

struct Keyframes<'a> {
    times: Accessor<'a>,
    values: Accessor<'a>,
    interpolation: Interpolation,
    /// The numbers in one value: a vector's, or a weight for each morph target.
    length: usize,
}

impl<'a> Keyframes<'a> {
    fn new(source: &'a Source, sampler: &AnimationSampler, width: usize) -> Result<Self> {
        let times = source.accessor(sampler.input, &[1]).context("its times")?;
        let values = source.accessor(sampler.output, &[width]).context("its values")?;
        let (interpolation, values_a_key) = match sampler.interpolation.as_str() {
            "STEP" => (Interpolation::Step, 1),
            "LINEAR" => (Interpolation::Linear, 1),
            "CUBICSPLINE" => (Interpolation::CubicSpline, 3),
            other => bail!("\"{}\" is no interpolation", crate::text::printable(other)),
        };
        let elements = (values.count / values_a_key).checked_div(times.count).unwrap_or(0);
        ensure!(elements > 0, "it has {} times, and {} values", times.count, values.count);
        let length = if width == 1 { elements } else { width };
        limits::check("morph targets", length as u64, limits::MORPH_TARGETS)?;
        Ok(Self { times, values, interpolation, length })
    }

    /// The nth value or tangent, counted as they are stored.
    fn stored(&self, nth: usize) -> Vec<f64> {
        let number = |at: usize| self.values.value(at / self.values.width, at % self.values.width).into();
        (nth * self.length..(nth + 1) * self.length).map(number).collect()
    }

    fn value(&self, key: usize) -> Vec<f64> {
        self.stored(if self.interpolation == Interpolation::CubicSpline { 3 * key + 1 } else { key })
    }

    /// Before the first key and after the last, that key holds.
    fn at(&self, seconds: f32, is_rotation: bool) -> Result<Vec<f64>> {
        let time = |key| self.times.value(key, 0);
        let (mut key, mut beyond) = (0, self.times.count);
        while beyond - key > 1 {
            let middle = key.midpoint(beyond);
            if time(middle) <= seconds { key = middle } else { beyond = middle }
        }
        let is_between = key + 1 < self.times.count && time(key) < seconds;
        let value = match self.interpolation {
            Interpolation::Linear | Interpolation::CubicSpline if is_between => {
                let span = f64::from(time(key + 1) - time(key));
                self.between(key, f64::from(seconds - time(key)) / span, span, is_rotation)
            }
            _ => self.value(key),
        };
        ensure!(value.iter().all(|number| number.is_finite()), "its values are not finite at {seconds} s");
        Ok(value)
    }

    /// `t` of the way from a key to the next, which is `span` seconds later.
    fn between(&self, key: usize, t: f64, span: f64, is_rotation: bool) -> Vec<f64> {
        let (from, to) = (self.value(key), self.value(key + 1));
        if self.interpolation == Interpolation::CubicSpline {
            // Hermite's cubic.
            let (leaving, arriving, eased) =
                (self.stored(3 * key + 2), self.stored(3 * key + 3), t * t * (3.0 - 2.0 * t));
            let bend = |at: usize| span * t * (1.0 - t) * ((1.0 - t) * leaving[at] - t * arriving[at]);
            (0..self.length).map(|at| from[at] + eased * (to[at] - from[at]) + bend(at)).collect()
        } else if is_rotation {
            let [from, to] = [from, to].map(|value| DQuat::from_vec4(DVec4::from_slice(&value).normalize_or(DVec4::W)));
            from.slerp(to, t).to_array().into()
        } else {
            from.iter().zip(to).map(|(from, to)| from + t * (to - from)).collect()
        }
    }
}
