//! A lesson running in the window.

use super::fault::Fault;
use super::hooks::Interception;
use super::isolate;
use super::lessons::Lesson;
use super::report::Report;
use crate::gpu::Message;
use crate::render::Renderer;
use crate::shaders;
use crate::text::note;
use anyhow::{Result, ensure};
use std::thread::JoinHandle;

const MESSAGES_SHOWN: usize = 3;

/// Drop it after the renderer, whose frame may be calling through it.
#[derive(Default)]
pub struct Live {
    pub lesson: Option<&'static Lesson>,
    /// The first message of each kind since the lesson was chosen.
    pub messages: Vec<Message>,
    /// What the child process printed, for a lesson that cannot run in this one.
    pub child_report: Option<Report>,
    child: Option<JoinHandle<Result<Report>>>,
    interception: Option<Interception>,
}

impl Live {
    /// Breaks the frame as the lesson says, or with `None` mends it. Either way the mean restarts.
    pub fn switch(&mut self, renderer: &mut Renderer, lesson: Option<&'static Lesson>) -> Result<()> {
        let gpu = renderer.gpu().clone();
        let needs_layer = lesson.is_some_and(|lesson| lesson.needs().is_some() && !lesson.needs_isolation());
        ensure!(!needs_layer || gpu.instance.log.is_some(), "this lesson needs the layer: start with --validate");
        let broken = lesson.map(Lesson::shaders).transpose()?.map(|[_, broken]| broken);
        // SAFETY: the real tables and shaders.
        unsafe {
            renderer.replace_shaders(shaders::FRAME)?;
            renderer.call_vulkan_through(gpu.vk.clone());
        }
        *self = Self::default();
        gpu.instance.log.iter().for_each(|log| drop(log.take_unread()));

        match lesson {
            None => {}
            Some(lesson) if lesson.needs_isolation() => {
                self.child = Some(std::thread::spawn(|| isolate::in_child(&[lesson.name.into()])))
            }
            Some(lesson) => {
                let interception = self.interception.insert(Interception::new(&gpu));
                // SAFETY: the lesson's calls are valid; at worst they race for pixels.
                unsafe {
                    renderer.replace_shaders(broken.unwrap_or(shaders::FRAME))?;
                    renderer.call_vulkan_through(interception.calls());
                    interception.set_fault(lesson.fault.clone());
                }
            }
        }
        self.lesson = lesson;
        Ok(())
    }

    /// The window has a new size, and so new images with nothing in them to carry over.
    pub fn images_replaced(&self) {
        if let Some((interception, lesson)) = self.interception.as_ref().zip(self.lesson) {
            // SAFETY: as in `switch`.
            unsafe { interception.set_fault(lesson.fault.clone()) };
        }
    }

    /// A draft would mix two picture sizes in a mean that does not restart.
    pub fn allows_drafts(&self) -> bool {
        !self.lesson.is_some_and(|lesson| matches!(lesson.fault, Fault::NoRestart))
    }

    pub fn is_waiting(&self) -> bool {
        self.child.is_some()
    }

    /// Picks up new messages and the child's report. Returns whether there is anything new to show.
    pub fn poll(&mut self, renderer: &Renderer) -> bool {
        let (log, shown) = (renderer.gpu().instance.log.as_ref(), self.messages.len());
        for message in log.map(|log| log.take_unread()).unwrap_or_default() {
            if self.messages.len() < MESSAGES_SHOWN && self.messages.iter().all(|known| known.id != message.id) {
                self.messages.push(message);
            }
        }
        let Some(child) = self.child.take_if(|child| child.is_finished()) else { return self.messages.len() > shown };
        let result = child.join().unwrap_or_else(|_| Err(anyhow::anyhow!("the lesson could not be started")));
        let report = result.unwrap_or_else(|error| Report { text: format!("{error:#}"), exit_code: 1 });
        match log.filter(|_| report.exit_code == 0) {
            // The layer did object, if in another process, so it counts towards the exit code.
            Some(log) => {
                log.record(Message { id: "in the child process".into(), text: report.text.clone() });
                log.take_unread();
            }
            None => note!("{}", report.text),
        }
        self.child_report = Some(report);
        true
    }
}
