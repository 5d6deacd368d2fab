//! One bar for a whole job: its models, their pictures, and each picture's samples.

use crate::limits;
use crate::render::Renderer;
use crate::text::grouped;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

const STEPS: u64 = 1_000_000;

#[derive(Clone)]
pub struct JobBar {
    bar: ProgressBar,
    /// The index of the one under way, and how many there are.
    pub model: [u32; 2],
    pub picture: [u32; 2],
}

impl JobBar {
    /// It hides itself when stderr is no terminal.
    pub fn on_terminal() -> Result<Self> {
        let style = ProgressStyle::with_template("{wide_bar} {msg}, {eta} left")?;
        Ok(Self::around(ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear)))
    }

    /// For somebody who asks for its [`Self::state`].
    pub fn hidden() -> Self {
        Self::around(ProgressBar::hidden())
    }

    fn around(bar: ProgressBar) -> Self {
        Self { bar, model: [0, 1], picture: [0, 1] }
    }

    /// The share of the job that is done, and that in words.
    pub fn state(&self) -> (f32, String) {
        (self.bar.position() as f32 / STEPS as f32, self.bar.message())
    }

    /// Keeps the bar out of the way of what is printed meanwhile.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// `traced` is the time that this picture has had.
    pub fn show(&self, renderer: &Renderer, traced: Duration) {
        let (schedule, progress) = (renderer.settings().schedule, renderer.progress());
        let noise = renderer.noise_readings().last().and_then(|reading| reading.noise);
        // Noise falls with the root of the samples.
        let shares = [
            Some(progress.frames as f32 / schedule.frames as f32),
            schedule.time_limit.map(|seconds| traced.as_secs_f32() / seconds),
            schedule.until_noise.zip(noise).map(|(wanted, noise)| (wanted / noise).powi(2)),
        ];
        let of_picture = shares.into_iter().flatten().fold(0.0, f32::max).min(1.0);
        let within = |[index, count]: [u32; 2], share: f64| (f64::from(index) + share) / f64::from(count);
        let position = (STEPS as f64 * within(self.model, within(self.picture, of_picture.into()))) as u64;

        let counted = |(what, [index, count]): (&str, [u32; 2])| {
            (count > 1).then(|| format!("{what} {} of {count}, ", index + 1))
        };
        let mut words: String =
            [("model", self.model), ("picture", self.picture)].into_iter().filter_map(counted).collect();
        words += &format!("frame {}", grouped(progress.frames));
        if schedule.frames < limits::SAMPLES / schedule.spp.at_least() {
            words += &format!(" of {}", grouped(schedule.frames));
        }
        let is_first = self.bar.message().is_empty();
        self.bar.set_message(words);
        self.bar.set_position(position.max(self.bar.position()));
        // A resumed render starts far along, which took no time.
        if is_first {
            self.bar.reset_eta();
        }
    }
}
