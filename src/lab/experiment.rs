//! All that a user can ask the lab to do to a running frame.

use super::barrier_edit::Edit;
use super::fault::Fault;
use super::lessons::Lesson;

#[derive(Clone, Default)]
pub struct Experiment {
    pub lesson: Option<&'static Lesson>,
    /// They apply after the lesson's own.
    pub edits: Vec<Edit>,
    pub worst_case: bool,
}

impl Experiment {
    pub fn breaks_the_frame(&self) -> bool {
        self.lesson.is_some() || !self.edits.is_empty()
    }

    pub fn all_edits(&self) -> Vec<Edit> {
        self.fault().edits
    }

    pub(super) fn fault(&self) -> Fault {
        let mut fault = self.lesson.map(Lesson::fault).unwrap_or_default();
        fault.edits.extend(&self.edits);
        fault
    }
}
