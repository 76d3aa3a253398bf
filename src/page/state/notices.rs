//! Sentences for the user that belong to no one part of the page.

use isocline::document::Notice;
use leptos::prelude::*;

/// More would cover the page.
const MOST_NOTICES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Notices {
    pub shown: RwSignal<Vec<String>>,
    /// Those that hold only while a certain study is open, each after that study's id.
    of_study: StoredValue<Vec<(String, String)>>,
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
            self.of_study
                .write_value()
                .push((id.into(), notice.to_string()));
        }
        self.tell(notice);
    }

    /// Takes down what was said of any study but this one.
    pub(super) fn retract_outdated(self, id: &str) {
        self.retract(|about| about != id);
    }

    pub(super) fn retract_all_of_study(self) {
        self.retract(|_| true);
    }

    fn retract(self, is_outdated: impl Fn(&str) -> bool) {
        let mut of_study = self.of_study.write_value();
        for (_, notice) in of_study.extract_if(.., |(about, _)| is_outdated(about)) {
            self.shown.write().retain(|shown| *shown != notice);
        }
    }
}
