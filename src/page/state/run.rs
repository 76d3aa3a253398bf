//! A run of the study: its progress, its tables as they fill in, and its result.
//!
//! A result remembers what it was computed from, so whether it is stale is a comparison and never a flag to keep up.

use super::checks::{self, Checking, Checks};
use super::document::{Contents, Document};
use super::preview::Preview;
use crate::engine::{self, Engine, Stopper};
use isocline::error::{Error, Result};
use isocline::report::{Check, Report};
use isocline::study::link::Stamp;
use isocline::study::{self, Files, edit::Draft};
use isocline::table::{Table, Tables};
use isocline::work::Event;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Drawing competes with the workers for cores, so live figures are redrawn only this often.
const REDRAW: Duration = Duration::from_millis(200);
/// A smaller change in the share that is done does not show on the bar.
const VISIBLE_SHARE: f64 = 0.01;
/// Over less time than this, the pace is mostly that of starting up.
const FEWEST_SECONDS_FOR_PACE: f64 = 0.3;

#[derive(Clone)]
pub struct Outcome {
    /// It does not change when the costly checks finish, so a link's digest does not depend on when it was made.
    pub report: Result<Arc<Report>>,
    /// The report has those checks already, since the link's digest covers them.
    all_checks: bool,
    /// Whether it has the numbers of the link's author, if the study is still the one that they sent.
    pub verdict: Option<Check>,
    /// Stop cut it short.
    pub partial: bool,
    /// Stop has been answered, and the workers are still returning their best so far.
    pub is_awaited: bool,
    pub seconds: f64,
}

#[derive(Clone, PartialEq)]
pub struct Progress {
    pub stage: String,
    pub share: Option<f64>,
    /// When the stage began, in milliseconds.
    began: f64,
}

impl Progress {
    fn new(stage: String) -> Self {
        Self {
            stage,
            share: None,
            began: js_sys::Date::now(),
        }
    }

    /// Whether the change is large enough to show. If not, it is left for later.
    fn advance(&mut self, share: f64) -> bool {
        let is_visible = self
            .share
            .is_none_or(|old| (share - old).abs() > VISIBLE_SHARE);
        if is_visible {
            self.share = Some(share);
        }
        is_visible
    }

    /// At the pace so far, once there is enough of it to go by.
    pub fn seconds_left(&self) -> Option<f64> {
        let spent = (js_sys::Date::now() - self.began) / 1000.0;
        self.share
            .filter(|&share| share > VISIBLE_SHARE && spent > FEWEST_SECONDS_FOR_PACE)
            .map(|share| spent * (1.0 - share) / share)
    }
}

#[derive(Clone, Copy)]
pub struct Run {
    document: Document,
    preview: Preview,
    engine: StoredValue<Engine, LocalStorage>,
    stopper: StoredValue<Option<Stopper>, LocalStorage>,
    /// Counts runs, so that news of an abandoned one is ignored.
    number: StoredValue<u32>,
    /// The task under way returns a partial result on Stop. Otherwise there is nothing to wait for.
    has_best_so_far: StoredValue<bool>,
    basis: RwSignal<Option<(String, Arc<Files>)>>,
    /// The last forecast of this study, to draw beside the next.
    earlier: StoredValue<Option<Table>>,
    pub checks: Checks,
    /// Fires as each run starts.
    pub starts: Trigger,
    /// Present while it runs.
    pub progress: RwSignal<Option<Progress>>,
    pub tables: RwSignal<Tables>,
    pub outcome: RwSignal<Option<Outcome>>,
    /// The study has changed since the run began.
    pub stale: Memo<bool>,
}

impl Run {
    pub(super) fn new(document: Document, preview: Preview) -> Self {
        let basis = RwSignal::new(None::<(String, Arc<Files>)>);
        let stale = Memo::new(move |_| {
            let changed = |(text, files): &(String, Arc<Files>)| {
                *text != study::deciding_text(&document.text.read())
                    || *files != *document.files.read()
            };
            basis.read().as_ref().is_some_and(changed)
        });
        let run = Self {
            document,
            preview,
            engine: StoredValue::new_local(Engine::new(engine::cores())),
            stopper: StoredValue::new_local(None),
            number: StoredValue::new(0),
            has_best_so_far: StoredValue::new(false),
            basis,
            earlier: StoredValue::new(None),
            checks: Checks::new(),
            starts: Trigger::new(),
            progress: RwSignal::new(None),
            tables: RwSignal::default(),
            outcome: RwSignal::new(None),
            stale,
        };
        Effect::watch(
            move || document.id.track(),
            move |_, _, _| {
                run.clear();
                run.earlier.set_value(None);
            },
            false,
        );
        Effect::new(move || {
            if stale.get() && matches!(*run.checks.state.read(), Checking::Pending) {
                run.checks.stop();
            }
        });
        run
    }

    /// It holds the stages that runs have kept.
    pub fn engine(self) -> Engine {
        self.engine.get_value()
    }

    /// Whether there is a run to show, finished or not.
    pub fn begun(self) -> bool {
        self.basis.read().is_some()
    }

    /// The study as it was when the run began.
    pub fn draft(self) -> Option<Draft> {
        Draft::parse(&self.basis.read_untracked().as_ref()?.0).ok()
    }

    /// Its text and files.
    pub fn basis(self) -> Option<(String, Arc<Files>)> {
        self.basis.get()
    }

    /// The result, if there is one and it is whole and of the study as it stands.
    pub fn fresh(self) -> Option<Arc<Report>> {
        self.outcome
            .get()
            .filter(|outcome| !outcome.partial && !self.stale.get())?
            .report
            .ok()
    }

    /// What a link to the study as it stands should record of its result.
    pub fn stamp(self) -> Option<Stamp> {
        Some(Stamp::of(
            &*self.fresh()?,
            self.outcome.read().as_ref()?.all_checks,
        ))
    }

    /// The result that the study's link records, as long as the study means what it did there.
    pub fn authors_stamp(self) -> Option<Stamp> {
        let contents = self.document.contents();
        let link = contents.origin.link.as_ref()?;
        link.stamp_for(&contents.text, &contents.files).cloned()
    }

    /// The result to show: with the costly checks, once they are done.
    pub fn report(self) -> Option<Arc<Report>> {
        match self.checks.state.get() {
            Checking::Done(report) => Some(report),
            _ => self.outcome.get()?.report.ok(),
        }
    }

    /// Runs the study as it stands, in place of any run under way.
    pub fn start(self) {
        self.clear();
        let number = self.number.get_value();
        let began = js_sys::Date::now();
        let contents = untrack(|| self.document.contents());
        let stamp = untrack(|| self.authors_stamp());
        let all_checks = stamp.as_ref().is_some_and(|stamp| stamp.all_checks);
        self.has_best_so_far
            .set_value(["learn", "sweep"].contains(&self.document.task.get_untracked()));
        let Contents { text, files, .. } = contents;
        self.basis
            .set(Some((study::deciding_text(&text), files.clone())));
        self.progress.set(Some(Progress::new("Starting".into())));
        self.borrow_from_preview();
        self.starts.notify();

        let files = (*files).clone();
        let task = study::Run {
            text,
            files,
            all_checks,
        };
        let running = self.engine.read_value().start(task, self.watcher(number));
        self.stopper.set_value(Some(running.stopper()));
        spawn_local(async move {
            let report = running.finish().await;
            if self.is_current(number) {
                self.finish(report, stamp, began);
            }
        });
    }

    fn is_current(self, number: u32) -> bool {
        self.number.try_get_value() == Some(number)
    }

    /// Shows the data before the run has any table of its own.
    fn borrow_from_preview(self) {
        for (name, table) in self.preview.tables.get_untracked().iter() {
            if ["data", "truth"].contains(&&name[..]) {
                self.tables
                    .write_untracked()
                    .insert(name.clone(), table.clone());
            }
        }
    }

    /// Takes the news of the run with this number, for as long as that is the current one.
    fn watcher(self, number: u32) -> impl Fn(Event) {
        // Not stored values: those would end with the button that started the run.
        let redraw_due = Rc::new(Cell::new(false));
        let own_tables = RefCell::new(BTreeSet::new());
        move |event| match event {
            _ if !self.is_current(number) => {}
            Event::Memory(_) => {}
            Event::Stage(stage) => self
                .progress
                .update(|progress| *progress = progress.take().map(|_| Progress::new(stage))),
            Event::Progress(share) => self
                .progress
                .maybe_update(|progress| progress.as_mut().is_some_and(|it| it.advance(share))),
            Event::Append(ref name, _) | Event::Replace(ref name, _) => {
                // The run's own rows replace those borrowed from the preview.
                if own_tables.borrow_mut().insert(name.clone()) {
                    self.tables.write_untracked().shift_remove(name);
                }
                event.apply(&mut self.tables.write_untracked());
                if !redraw_due.replace(true) {
                    let redraw_due = redraw_due.clone();
                    let redraw = move || {
                        redraw_due.set(false);
                        self.tables.notify();
                    };
                    set_timeout(redraw, REDRAW);
                }
            }
        }
    }

    /// `stamp` is that of the link which the study still is, and `began` is in milliseconds.
    fn finish(self, report: Result<Report>, stamp: Option<Stamp>, began: f64) {
        let partial = self.stopper.write_value().take().is_none();
        let all_checks = stamp.as_ref().is_some_and(|stamp| stamp.all_checks);
        let whole = report.as_ref().ok().filter(|_| !partial);
        let verdict = stamp
            .zip(whole)
            .map(|(stamp, report)| stamp.verdict(report));
        if let Ok(report) = &report {
            self.tables
                .set(self.with_earlier_forecast(report.tables.clone()));
        }
        self.outcome.set(Some(Outcome {
            report: report.map(Arc::new),
            all_checks,
            verdict,
            partial,
            is_awaited: false,
            seconds: (js_sys::Date::now() - began) / 1000.0,
        }));
        self.progress.set(None);
        self.check();
    }

    /// Adds the forecast of the run before, if that differs, and keeps this one for the next.
    fn with_earlier_forecast(self, mut tables: Tables) -> Tables {
        if let Some(forecast) = tables.get("forecast") {
            let earlier = self.earlier.write_value().replace(forecast.clone());
            if let Some(earlier) = earlier.filter(|earlier| earlier != forecast) {
                tables.insert("earlier_forecast".into(), earlier);
            }
        }
        tables
    }

    /// Starts the costly checks, if the result is fresh and has any.
    pub fn check(self) {
        let (fresh, contents) = untrack(|| (self.fresh(), self.document.contents()));
        let has_them = self
            .outcome
            .read_untracked()
            .as_ref()
            .is_some_and(|outcome| outcome.all_checks);
        if has_them || fresh.is_none_or(|report| !checks::are_needed(&report)) {
            return;
        }
        let task = study::Run {
            text: contents.text,
            files: (*contents.files).clone(),
            all_checks: true,
        };
        self.checks.start(self.engine(), task, move |report| {
            self.tables.write().extend(report.tables.clone())
        });
    }

    /// Makes `task` the study's task, and runs it.
    pub fn start_task(self, task: &str) {
        if self.document.task.get_untracked() != task {
            self.document.edit("", |draft| draft.set_task(task));
        }
        self.start();
    }

    pub fn stop(self) {
        let stopper = self.stopper.write_value().take();
        self.checks.stop();
        let Some(stopper) = stopper else { return };
        stopper.stop();
        let is_awaited = self.has_best_so_far.get_value();
        *self.number.write_value() += u32::from(!is_awaited);
        let report = Err(Error::stopped());
        self.outcome.set(Some(Outcome {
            report,
            all_checks: false,
            verdict: None,
            partial: true,
            is_awaited,
            seconds: 0.0,
        }));
        self.progress.set(None);
    }

    /// Abandons any run, and forgets the result.
    pub fn clear(self) {
        self.stop();
        *self.number.write_value() += 1;
        self.basis.set(None);
        self.progress.set(None);
        self.tables.set(Tables::new());
        self.outcome.set(None);
        self.checks.clear();
    }
}
