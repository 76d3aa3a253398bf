//! Sentences for the user that belong to no one part of the page.

use isocline::document::Notice;
use leptos::prelude::*;

/// More would cover the page.
const MOST_NOTICES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Notices {
    pub shown: RwSignal<Vec<String>>,
    /// One that holds only until the next step, after the id of the study that it is about.
    last_step: StoredValue<Option<(String, String)>>,
}

impl Notices {
    pub fn tell(self, notice: impl ToString) {
        let notice = notice.to_string();
        self.shown.update(|notices| {
            notices.retain(|shown| *shown != notice);
            notices.push(notice);
            notices.drain(..notices.len().saturating_sub(MOST_NOTICES));
        });
    }

    pub(super) fn tell_of_study(self, id: &str, notice: Notice) {
        if notice.is_about_last_step() {
            self.retract_last_step();
            self.last_step
                .set_value(Some((id.into(), notice.to_string())));
        }
        self.tell(notice);
    }

    /// Takes down what was said of the last step, if that was in a study other than this one.
    pub(super) fn retract_outdated(self, id: &str) {
        let is_outdated = self
            .last_step
            .read_value()
            .as_ref()
            .is_some_and(|(about, _)| about != id);
        if is_outdated {
            self.retract_last_step();
        }
    }

    pub(super) fn retract_last_step(self) {
        if let Some((_, notice)) = self.last_step.write_value().take() {
            self.shown.write().retain(|shown| *shown != notice);
        }
    }
}
