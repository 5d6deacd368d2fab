//! The window's side of the lab: experiments, saved shaders, and the timing of steps.

use super::controls::LabPage;
use super::open_window::{SETTLE, Viewer};
use crate::lab::Experiment;
use crate::settings::Sampler;
use crate::shaders::FrameShaders;
use crate::text::{note, printable};
use anyhow::Result;
use std::time::Instant;

impl Viewer {
    /// The lessons on the mean and on random numbers speak of the plain sampler, so they borrow that setting.
    pub(super) fn switch_experiment(&mut self, experiment: Experiment) -> Result<()> {
        let mut settings = self.session.settings().clone();
        let own = self.sampler_before_lesson.unwrap_or(settings.integral.sampler);
        let borrows = experiment.lesson.is_some_and(|lesson| lesson.patch().is_some());
        settings.integral.sampler = if borrows { Sampler::Hash } else { own };
        let ends_denoising = settings.look.denoise && experiment.breaks_the_frame();
        settings.look.denoise &= !ends_denoising;
        self.session.tamper(experiment.breaks_the_frame(), |renderer| {
            self.lab.switch(renderer, experiment)?;
            renderer.apply(&settings).map(drop)
        })?;
        self.session.reproject_in_place(self.lab.reprojects_in_place());
        self.sampler_before_lesson = borrows.then_some(own);
        if ends_denoising {
            self.controls
                .tell("The denoiser has been switched off, as it would hide what the broken frame does".into());
        }
        self.lab.ask_child(self.session.renderer().gpu());
        let verdicts = self.lab.judgement.to_string();
        verdicts.lines().chain(self.lab.caption()).for_each(|line| note!("{line}"));
        Ok(())
    }

    /// After an error, the last good shaders go on.
    pub(super) fn adopt_shaders(&mut self, compiled: Result<FrameShaders>) {
        let adopt = |shaders| self.session.change_shaders(|renderer| self.lab.use_shaders(renderer, shaders));
        let error = compiled.and_then(adopt).err().map(|error| format!("{error:#}"));
        match &error {
            Some(error) => note!("{error}"),
            // On a slow device, a draft shows the edit sooner.
            None => self.moving_until = Some(Instant::now() + SETTLE),
        }
        self.controls.shader_error = error.map(|error| error.lines().map(printable).collect::<Vec<_>>().join("\n"));
        self.repaint_at = Some(Instant::now());
    }

    /// Picks up what has happened meanwhile: a saved shader, the layer's messages, a child's report.
    pub(super) fn poll_lab(&mut self) {
        // What is being prepared has the old shaders, and so has a picture that is being saved.
        if let Some(compiled) = self
            .shader_folder
            .as_ref()
            .filter(|_| self.pending.is_none() && self.held_saves.is_empty())
            .and_then(|folder| folder.news())
        {
            self.adopt_shaders(compiled);
        }
        if self.lab.poll(self.session.renderer().gpu()) {
            self.repaint_at = Some(Instant::now());
        }
    }

    /// Gets the lab ready for the next frame, and for the page that is open.
    pub(super) fn follow_lab(&mut self) -> Result<()> {
        let (lab, controls) = (&mut self.lab, &self.controls);
        let was_timed = lab.times().is_some();
        self.session.instrument(|renderer| {
            lab.follow_size(renderer)?;
            if controls.shows(LabPage::Barriers) {
                lab.prepare(renderer.gpu())?;
            }
            lab.set_timed(renderer, controls.shows(LabPage::Cost))
        })?;
        // A finished picture would draw no frames to time.
        if lab.times().is_some_and(|times| !was_timed || times.iter().all(|time| time.processor() == "CPU")) {
            self.repaint_at.get_or_insert(Instant::now() + std::time::Duration::from_millis(100));
        }
        Ok(())
    }
}
