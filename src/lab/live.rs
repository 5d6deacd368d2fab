//! The lab at work on a renderer that is not its own: the window's, or that of `render`.

use super::barrier_edit::Site;
use super::diagram::Diagram;
use super::events::Dependency;
use super::experiment::Experiment;
use super::fault::{Fault, Mistake};
use super::hooks::Interception;
use super::interceptor::Delivery;
use super::isolate::Errand;
use super::lessons::Lesson;
use super::report::{Report, quote};
use super::script::Script;
use super::second_opinion::{self, OBJECTION};
use super::stopwatch::StepTime;
use super::verdict::Judgement;
use super::worst_case::{Harm, WorstCase};
use crate::gpu::{Gpu, Message, ValidationLog};
use crate::render::Renderer;
use crate::shaders::{FRAME, FrameShaders};
use crate::text::note;
use anyhow::{Result, ensure};
use std::sync::Arc;
use std::thread::JoinHandle;

const MESSAGES_SHOWN: usize = 3;

/// Drop it after the renderer, whose frame may be calling through it.
#[derive(Default)]
pub struct Live {
    pub experiment: Experiment,
    pub judgement: Judgement,
    /// One message of each kind since the experiment began, the most fitting first.
    pub messages: Vec<Message>,
    /// What the child process printed, for calls that cannot be made in this one.
    pub child_report: Option<Report>,
    child: Option<JoinHandle<Report>>,
    /// Those of `--shaders`, in place of the built-in ones.
    own_shaders: Option<FrameShaders>,
    /// Both are made when first needed. Until then the frame calls the driver itself.
    script: Option<Script>,
    interception: Option<Interception>,
    /// The size of the images for which the fault was set.
    size: [u32; 2],
}

impl Live {
    /// Records the script, unless that has been done.
    pub fn prepare(&mut self, gpu: &Arc<Gpu>) -> Result<&Script> {
        let script = self.script.take().map_or_else(|| Script::record(gpu), Ok)?;
        Ok(self.script.insert(script))
    }

    /// Breaks the frame as the experiment says, or mends it. Either way the mean restarts. Invalid calls are
    /// not made: the frame stays right, and [`Self::ask_child`] can try them.
    pub fn switch(&mut self, renderer: &mut Renderer, experiment: Experiment) -> Result<()> {
        let (gpu, lesson) = (renderer.gpu().clone(), experiment.lesson);
        let needs_layer = lesson.is_some_and(|lesson| lesson.needs().is_some() && !lesson.needs_isolation());
        ensure!(!needs_layer || gpu.instance.log.is_some(), "this lesson needs the layer: start with --validate");
        let judgement = Judgement::of(self.prepare(&gpu)?, &experiment.all_edits());
        // SAFETY: the built-in shaders, patches of them, or a folder's, which have been held against them.
        unsafe { renderer.replace_shaders(shaders_for(lesson, self.own_shaders.as_ref())?) }?;
        (self.experiment, self.judgement) = (experiment, judgement);
        (self.messages, self.child_report, self.child) = (Vec::new(), None, None);
        gpu.instance.log.iter().for_each(|log| drop(log.take_unread()));
        self.set_fault(renderer)
    }

    /// Dispatches these shaders from now on, and restarts.
    pub fn use_shaders(&mut self, renderer: &mut Renderer, shaders: FrameShaders) -> Result<()> {
        // SAFETY: as in `switch`.
        unsafe { renderer.replace_shaders(shaders_for(self.experiment.lesson, Some(&shaders))?) }?;
        self.own_shaders = Some(shaders);
        if self.interception.is_some() { self.set_fault(renderer) } else { Ok(()) }
    }

    /// To be called before each frame. A new size brings new images, with nothing in them to carry over.
    pub fn follow_size(&mut self, renderer: &mut Renderer) -> Result<()> {
        let is_stale = self.interception.is_some() && self.size != renderer.settings().integral.size;
        if is_stale { self.set_fault(renderer) } else { Ok(()) }
    }

    fn set_fault(&mut self, renderer: &mut Renderer) -> Result<()> {
        let (fault, harm) = match self.is_invalid() {
            true => (Fault::default(), Harm::default()),
            false => (self.experiment.fault(), Harm::of(&self.judgement.findings)),
        };
        let (gpu, is_simulated) = (renderer.gpu().clone(), self.experiment.worst_case);
        self.size = renderer.settings().integral.size;
        let (size, interception) = (self.size, self.intercept(renderer));
        // SAFETY: the calls are valid, and at worst race for pixels. The worst case is made for this size.
        unsafe {
            // Should the worst case find no memory, the last one must not stay.
            interception.set_fault(Fault::default(), Delivery::Whole);
            let delivery =
                if is_simulated { Delivery::Simulated(WorstCase::new(&gpu, harm, size)?) } else { Delivery::Whole };
            interception.set_fault(fault, delivery);
        }
        Ok(())
    }

    fn intercept(&mut self, renderer: &mut Renderer) -> &Interception {
        self.interception.get_or_insert_with(|| {
            let interception = Interception::new(renderer.gpu());
            // SAFETY: with no fault, it passes the frame's calls on.
            unsafe { renderer.call_vulkan_through(interception.calls()) };
            interception
        })
    }

    /// Starts timing the steps, or stops. The mean goes on.
    pub fn set_timed(&mut self, renderer: &mut Renderer, is_timed: bool) -> Result<()> {
        if is_timed == self.times().is_some() { Ok(()) } else { self.intercept(renderer).set_timed(is_timed) }
    }

    pub fn times(&self) -> Option<Vec<StepTime>> {
        self.interception.as_ref()?.times()
    }

    pub fn is_invalid(&self) -> bool {
        self.judgement.is_invalid() || self.experiment.lesson.is_some_and(Lesson::needs_isolation)
    }

    /// Whether the mean may be another than the real renderer's, and so must never be resumed.
    pub fn has_tampered(&self) -> bool {
        self.experiment.breaks_the_frame() || self.own_shaders.is_some()
    }

    /// The label for the picture, if that is a simulation.
    pub fn caption(&self) -> Option<&'static str> {
        (self.experiment.worst_case && !self.is_invalid()).then(|| Harm::of(&self.judgement.findings).caption())
    }

    /// A site's values as they stand. `None` if it is dropped, or before [`Self::prepare`].
    pub fn values(&self, site: Site) -> Option<Dependency> {
        self.script.as_ref()?.values(site, &self.experiment.all_edits())
    }

    pub fn unedited_values(&self, site: Site) -> Option<Dependency> {
        self.script.as_ref()?.values(site, &[])
    }

    pub fn diagram(&self) -> Option<Diagram> {
        Some(Diagram::of(self.script.as_ref()?, &self.experiment.all_edits(), &self.judgement))
    }

    pub fn reprojects_in_place(&self) -> bool {
        self.experiment.fault().mistake == Mistake::ReprojectInPlace
    }

    /// A draft would mix two picture sizes in a mean that does not restart.
    pub fn allows_drafts(&self) -> bool {
        self.experiment.fault().mistake != Mistake::NoRestart
    }

    /// Waits for the layer's opinion of the edits, on frames with no window.
    pub fn print_opinion(&self, gpu: &Gpu) {
        let report = second_opinion::ask(&second_opinion::errand(&self.judgement, gpu, false));
        self.print(gpu, &report);
    }

    /// Invalid calls count towards the exit code of `--validate`, though another process has made them.
    fn print(&self, gpu: &Gpu, report: &Report) {
        match gpu
            .instance
            .log
            .as_ref()
            .filter(|log| self.is_invalid() && report.exit_code == OBJECTION && !log.is_quiet())
        {
            Some(log) => {
                log.record(Message { id: "in the child process".into(), text: report.text.clone() });
                log.take_unread();
            }
            None => note!("{}", report.text),
        }
    }

    /// Starts a child process on the calls, if this one does not make them. [`Self::poll`] picks up its report.
    pub fn ask_child(&mut self, gpu: &Gpu) {
        let needs_window = self.experiment.all_edits().iter().any(|edit| edit.site.meets_swapchain());
        self.child = match self.experiment.lesson.filter(|lesson| lesson.needs_isolation()) {
            Some(lesson) => Some(std::thread::spawn(|| match Errand::invalid(vec![lesson.name.into()]).run() {
                // The lesson has shown its fault.
                Ok(Report { text, exit_code: 0 }) => Report { text, exit_code: OBJECTION },
                Ok(report) => report,
                Err(error) => Report { text: format!("{error:#}"), exit_code: 1 },
            })),
            None if self.judgement.is_invalid()
                || (self.experiment.worst_case && !self.judgement.verdicts.is_empty()) =>
            {
                let errand = second_opinion::errand(&self.judgement, gpu, needs_window);
                Some(std::thread::spawn(move || second_opinion::ask(&errand)))
            }
            None => None,
        };
    }

    pub fn is_waiting(&self) -> bool {
        self.child.is_some()
    }

    /// Picks up new messages and the child's report. Returns whether there is anything new to show.
    pub fn poll(&mut self, gpu: &Gpu) -> bool {
        let has_messages = gpu.instance.log.as_ref().is_some_and(|log| self.take_messages(log));
        let Some(child) = self.child.take_if(|child| child.is_finished()) else { return has_messages };
        let report =
            child.join().unwrap_or(Report { text: "The child process could not be started.".into(), exit_code: 1 });
        self.print(gpu, &report);
        self.child_report = Some(report);
        true
    }

    /// Returns whether those on show have changed.
    fn take_messages(&mut self, log: &ValidationLog) -> bool {
        let (heard, mut shown) = ([self.messages.clone(), log.take_unread()].concat(), Vec::<Message>::new());
        for message in self.judgement.fitting_message(&heard).into_iter().chain(&heard) {
            if shown.len() < MESSAGES_SHOWN && shown.iter().all(|known| known.id != message.id) {
                shown.push(message.clone());
            }
        }
        if log.is_quiet() && shown.first() != self.messages.first() {
            note!("The layer says: {}", quote(&shown[0]));
        }
        std::mem::replace(&mut self.messages, shown) != self.messages
    }
}

/// A lesson's patch is of the built-in shaders, and so sets the user's own aside.
fn shaders_for(lesson: Option<&Lesson>, own: Option<&FrameShaders>) -> Result<FrameShaders> {
    match lesson.filter(|lesson| lesson.patch().is_some()) {
        Some(lesson) => lesson.shaders().map(|[_, broken]| broken),
        None => Ok(own.cloned().unwrap_or(FRAME)),
    }
}
