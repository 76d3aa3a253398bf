//! Finding a network that another build trained, and making sure that one from a file suits the problem.

use super::Learned;
use super::emulator::Term;
use super::plan::{Plan, Reading};
use super::reader::{Reader, pattern};
use crate::infer::{Inference, Settings};
use crate::math::{choices, fingerprint};
use crate::simulate::Run;
use crate::table::Table;

/// What the study asks for, free of defaults: a network for these very data and, after one round, for any like them.
pub fn purposes(inference: &Inference, plan: &Plan) -> Vec<u128> {
    let Inference {
        simulator,
        observed,
        settings,
        seed,
        ..
    } = inference;
    let Settings {
        draws,
        chains,
        until,
        compare,
        neighbours,
        ..
    } = Settings::default();
    let of_learning = Settings {
        draws,
        chains,
        until,
        compare,
        neighbours,
        ..Settings::clone(settings)
    };
    let asked = (simulator.identity(), choices(&of_learning), seed);
    let gaps = pattern(&observed.cells);
    let values: Vec<f64> = gaps.iter().map(|&place| observed.cells[place]).collect();
    let ends: Vec<usize> = observed
        .series
        .groups
        .iter()
        .map(|group| group.rows.end)
        .collect();
    let alike = match plan.reading {
        Reading::Wide | Reading::Summarised => vec![gaps.clone()],
        _ => Reader::Rows(observed.columns.len())
            .dataset(observed, &observed.cells)
            .patterns(),
    };
    let alike = (plan.rounds == 1).then(|| fingerprint(&(&asked, alike)));
    [fingerprint(&(&asked, gaps, values, ends))]
        .into_iter()
        .chain(alike)
        .collect()
}

impl Learned {
    /// Whether each of its parts has the sizes that the problem and the other parts give it.
    pub(super) fn fits(&self, inference: &Inference, plan: &Plan) -> bool {
        let Self {
            reader,
            emulator,
            extents,
            tables,
            corpus,
            ..
        } = self;
        let observed = &inference.observed;
        let unknowns = inference.simulator.model().unknowns.len();
        let width = corpus.width;
        let are_within = |places: &[usize], end: usize| {
            !places.is_empty() && places.iter().all(|&place| place < end)
        };
        let reads = match reader {
            Reader::Rows(columns) => {
                *columns == observed.columns.len() && observed.form != super::Form::Series
            }
            Reader::Wide(places) => are_within(places, observed.cells.len()),
            Reader::Summarised {
                places,
                windows,
                summaries,
                ..
            } => {
                (are_within(places, observed.cells.len()) && windows.fits(places.len()))
                    && (width == unknowns && !summaries.is_empty())
                    && summaries
                        .iter()
                        .all(|summary| summary.fits(windows, unknowns))
            }
        };
        let models = |Term {
                          columns, members, ..
                      }: &Term| {
            let given = unknowns + if emulator.chained { width + 1 } else { 0 };
            let [given, features] = if emulator.inverted {
                [columns.len(), unknowns]
            } else {
                [given, columns.len()]
            };
            are_within(columns, width)
                && members.len() == emulator.members().max(1)
                && members
                    .iter()
                    .all(|flow| flow.fits(given, features) && flow.maf == members[0].maf)
        };
        let is_run = |run: Run| !run.rows.is_empty() && run.rows.len().is_multiple_of(width);
        reads
            && reader.width() == width
            && (emulator.chained, emulator.inverted)
                == (plan.reading == Reading::Chained, plan.inverted)
            && emulator.terms.iter().all(models)
            && emulator.chance.iter().all(|chance| chance.fits(unknowns))
            && emulator
                .region
                .iter()
                .all(|region| region.proposal.fits(unknowns))
            && emulator.tilt.iter().all(|tilt| tilt.fits(unknowns))
            && extents.len() == observed.columns.len()
            && tables.iter().all(Table::is_rectangular)
            && (emulator.members() > 1 || corpus.runs.ends.len() > 1)
            && (corpus.runs.is_indexed(unknowns) && corpus.runs.runs().all(is_run))
    }
}
