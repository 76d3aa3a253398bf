//! From the outcomes of a sweep's cases to its result, which says whatever did not finish, pass or matter.

use super::cases::Case;
use super::idle::{self, Finished};
use crate::error::{Error, Result};
use crate::math::{count, with_separators};
use crate::report::{Finding, Kind, Report, runs::Cases};
use crate::study::Verb;
use crate::table::Tables;

/// More of the cases' own notes would bury the sweep's.
const MOST_CASE_NOTES: usize = 3;

pub struct Outcome<'a> {
    pub case: &'a Case,
    /// Its row of the `sweep` table, and its pictures.
    pub tables: Tables,
    pub remarks: Result<Remarks>,
}

/// What is kept of a case's report, besides its tables.
pub struct Remarks {
    digest: String,
    notes: Vec<String>,
    data_notes: Vec<String>,
    has_failed_checks: bool,
}

impl From<Report> for Remarks {
    fn from(report: Report) -> Self {
        Self {
            digest: report.digest(),
            has_failed_checks: report.failed_checks().count() > 0,
            notes: report.notes,
            data_notes: report.data_notes,
        }
    }
}

pub fn summarise(outcomes: Vec<Outcome>, planned: usize) -> Result<Report> {
    if outcomes.is_empty() {
        return Err(Error::stopped());
    }
    let errors = outcomes.iter().filter_map(|it| it.remarks.as_ref().err());
    let errors: Vec<_> = errors.collect();
    // A question that stops every case is the study's own, and its answers must reach the user.
    if let [first, ..] = errors[..]
        && first.is_question()
        && errors.len() == planned
        && errors.iter().all(|&error| error == first)
    {
        return Err(first.clone());
    }
    let ran = outcomes
        .iter()
        .filter_map(|it| Some((it.case, it.remarks.as_ref().ok()?)));
    let ran: Vec<_> = ran.collect();
    let findings = findings(&ran, &errors, planned - outcomes.len());
    let findings = findings.into_iter().map(|it| Finding::Cases(it).into());
    let mut report = Report {
        kind: Kind::Sweep,
        headline: headline(&outcomes, errors.len(), planned),
        checks: findings.collect(),
        notes: notes(&ran),
        data_notes: shared(&ran, |remarks| &remarks.data_notes),
        ..Report::default()
    };
    for (name, rows) in outcomes.into_iter().flat_map(|outcome| outcome.tables) {
        report.tables.entry(name).or_default().append(rows);
    }
    Ok(report)
}

fn headline(outcomes: &[Outcome], failed: usize, planned: usize) -> String {
    let mut verbs = outcomes.iter().filter_map(|it| it.case.verb());
    let verb = verbs
        .next()
        .filter(|&first| verbs.all(|verb| verb == first));
    let task = verb.map_or(String::new(), |verb| format!("{verb:?} on "));
    let [done, all] = [outcomes.len(), planned].map(with_separators);
    let what = match planned {
        _ if outcomes.len() < planned => format!("was stopped after {done} of its {all} cases"),
        1 => format!("ran {task}its one case"),
        _ => format!("ran {task}all {all} of its cases"),
    };
    match failed {
        0 => format!("The sweep {what}."),
        _ => format!("The sweep {what}, and {} failed.", with_separators(failed)),
    }
}

fn findings(ran: &[(&Case, &Remarks)], errors: &[&Error], left: usize) -> Vec<Cases> {
    let mut findings = Vec::from_iter((left > 0).then_some(Cases::Stopped { left }));
    findings.extend(errors.first().map(|&first| Cases::Failed {
        count: errors.len(),
        first: first.clone(),
    }));
    if findings.is_empty() {
        let keys = idle_keys(ran);
        findings.push(Cases::Finished);
        findings.extend((!keys.is_empty()).then_some(Cases::IdleKeys(keys)));
    }
    findings
}

fn idle_keys(ran: &[(&Case, &Remarks)]) -> Vec<String> {
    let finished = ran.iter().map(|(case, remarks)| Finished {
        levels: &case.levels,
        repeat: case.repeat,
        digest: &remarks.digest,
    });
    let finished: Vec<_> = finished.collect();
    let axes = ran[0].0.axes.iter().enumerate();
    let idle = axes.filter(|&(axis, _)| idle::changed_nothing(axis, &finished));
    idle.map(|(_, name)| name.clone()).collect()
}

/// The notes that every case has.
fn shared(ran: &[(&Case, &Remarks)], notes: fn(&Remarks) -> &Vec<String>) -> Vec<String> {
    let first = ran.iter().take(1).flat_map(|(_, remarks)| notes(remarks));
    let is_shared = |note: &&String| ran.iter().all(|(_, it)| notes(it).contains(note));
    first.filter(is_shared).cloned().collect()
}

fn notes(ran: &[(&Case, &Remarks)]) -> Vec<String> {
    let mut notes = shared(ran, |remarks| &remarks.notes);
    // Simulate notes only what a plot leaves out. The other verbs' notes are of method, and differ in every case.
    let simulated = ran
        .iter()
        .filter(|(case, _)| case.repeat == 0 && case.verb() == Some(Verb::Simulate));
    let own = simulated.flat_map(|(case, remarks)| {
        let own = remarks.notes.iter().filter(|note| !notes.contains(note));
        own.map(|note| format!("With {}: {note}", case.label))
    });
    let mut own: Vec<_> = own.collect();
    if own.len() > MOST_CASE_NOTES {
        let more = own.split_off(MOST_CASE_NOTES).len();
        own.push(format!(
            "Other cases have {} like these.",
            count(more, "note")
        ));
    }
    notes.extend(own);
    let doubtful = ran.iter().filter(|(_, it)| it.has_failed_checks).count();
    notes.extend((doubtful > 0).then(|| {
        format!(
            "In {}, a check failed. The `failed_checks` column names it, and the figures include those numbers.",
            count(doubtful, "case")
        )
    }));
    notes
}
