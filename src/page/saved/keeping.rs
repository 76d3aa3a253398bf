//! What the app does unasked to keep a user's work, beyond saving each edit.

use super::{persistence, stages};
use crate::state::{Checking, Lab};
use isocline::document::{SavedResult, Status};
use isocline::report::Report;
use leptos::ev;
use leptos::prelude::*;
use std::sync::Arc;

pub fn keep(lab: Lab) {
    let document = lab.document;
    // This also passes on what the tab had to tell on arrival.
    document.act(async |tab| {
        tab.store.prune().await;
        Ok(())
    });
    Effect::new(move || {
        document.files.track();
        if document.status.get() == Status::Saving {
            document.act(async |tab| {
                tab.store_files().await;
                Ok(())
            });
        }
    });
    persistence::look_up();
    Effect::new(move |has_asked: Option<bool>| {
        let has_asked = has_asked == Some(true);
        let has_work = document.status.get() == Status::Saved;
        if has_work && !has_asked {
            persistence::ask();
        }
        has_asked || has_work
    });
    // Another tab may have changed or deleted this study.
    window_event_listener(ev::storage, move |_| document.refresh());
    window_event_listener(ev::beforeunload, move |event| {
        if document.tab().has_unsaved_work() {
            event.prevent_default();
        }
    });
    keep_results(lab);
    stages::keep(lab);
}

/// Saves each whole result with its study, and again when the costly checks have added to it.
fn keep_results(lab: Lab) {
    Effect::new(move |last: Option<Option<Arc<Report>>>| {
        let last = last.flatten();
        let Some(report) = lab.run.fresh().and_then(|_| lab.run.report()) else {
            return last;
        };
        if last.is_none_or(|last| !Arc::ptr_eq(&last, &report)) {
            untrack(|| save_result(lab, &report));
        }
        Some(report)
    });
}

fn save_result(lab: Lab, report: &Report) {
    let lacks_checks = matches!(
        *lab.run.checks.state.read(),
        Checking::Pending | Checking::Unfinished(_)
    );
    let contents = lab.document.contents();
    let now = js_sys::Date::now();
    let result = SavedResult::new(report, &contents.text, &contents.files, lacks_checks, now);
    let id = lab.document.id.get();
    lab.document.act(async move |tab| {
        tab.save_result(&id, result).await;
        tab.store.prune().await;
        Ok(())
    });
}
