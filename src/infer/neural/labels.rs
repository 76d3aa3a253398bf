//! The hashes under which stages are kept.
//!
//! A file from an earlier build is found by them, so what is hashed here, and in what order, is part of the stored
//! format. Only numbers, texts, options and lists of those go into a bank's key, a mixture's key and a network's
//! purposes. Anything new must be hashed on top, and only in the studies that use it.

use super::features::FeatureMap;
use super::layout::Representation;
use super::plan::Plan;
use crate::error::Result;
use crate::infer::{Inference, Placement, Settings};
use crate::likelihood::neural::pattern;
use crate::math::{Seed, choices, fingerprint};
use crate::work::Label;

/// The first round's runs.
pub fn bank(inference: &Inference, plan: &Plan) -> Label {
    let placement: u32 = match plan.layout.placement {
        Placement::Random => 0,
        Placement::Fresh => 1,
        Placement::Latin => 2,
        Placement::Grid => 3,
        Placement::Adaptive => 4,
    };
    let inputs = (
        inference.simulator.identity(),
        placement,
        plan.layout.spacing,
        plan.layout.cycles,
        plan.representation == Representation::Summarised,
        plan.runs_in(0),
        inference.seed.0,
    );
    Label::new("bank", &inputs)
}

/// A baseline's mixture, which is fitted to these points.
pub fn mixture(points: &[Vec<f64>], seed: Seed) -> Label {
    Label::new("mixture", &(points, seed.0))
}

/// Its key covers the whole plan, and so changes with the defaults. Its purposes do not.
pub fn network(inference: &Inference, plan: &Plan) -> Result<Label> {
    let observed = &inference.observed;
    // One round depends only on where the data have gaps, and several on their values too.
    let (gaps, gaps_hash) = match plan.representation {
        Representation::Wide | Representation::Summarised => {
            let places = pattern(&observed.cells);
            let hash = fingerprint(&places);
            (vec![places], hash)
        }
        Representation::Independent | Representation::Chained => {
            let patterns = FeatureMap::identity(observed).patterns(observed)?;
            let hash = fingerprint(&patterns);
            (patterns, hash)
        }
    };
    let data = match plan.rounds {
        1 => gaps_hash,
        _ => fingerprint(&(&observed.series.columns, &observed.series.groups)),
    };
    let inputs = (identity(inference), plan, inference.seed.0, data);

    let asked = request(inference);
    let mut purposes = vec![purpose_of_these_data(inference, &asked)];
    if plan.rounds == 1 {
        purposes.push(fingerprint(&(&asked, gaps)));
    }
    Ok(Label {
        purposes,
        ..Label::new("network", &inputs)
    })
}

/// That of the simulator, and of the limits at which a network sees its runs censored.
fn identity(inference: &Inference) -> u128 {
    let identity = inference.simulator.identity();
    let observed = &inference.observed;
    if observed.limits.is_empty() {
        return identity;
    }
    // NaN has no fixed bits, so each cell is hashed by the range that it can record.
    let ends = [f64::NEG_INFINITY, f64::INFINITY];
    let range = |place| ends.map(|end| observed.limits.recorded(place, end));
    let ranges: Vec<_> = (0..observed.cells.len()).flat_map(range).collect();
    fingerprint(&(identity, ranges))
}

/// The simulator's identity, the settings that the user chose for learning, and the seed.
type Request = (u128, Vec<String>, u64);

fn request(inference: &Inference) -> Request {
    let defaults = Settings::default();
    let of_learning = Settings {
        draws: defaults.draws,
        chains: defaults.chains,
        until: defaults.until,
        compare: defaults.compare,
        neighbours: defaults.neighbours,
        ..inference.settings.clone()
    };
    (identity(inference), choices(&of_learning), inference.seed.0)
}

fn purpose_of_these_data(inference: &Inference, asked: &Request) -> u128 {
    let observed = &inference.observed;
    let places = pattern(&observed.cells);
    let values: Vec<f64> = places.iter().map(|&place| observed.cells[place]).collect();
    let groups = &observed.series.groups;
    let ends: Vec<usize> = groups.iter().map(|group| group.rows.end).collect();
    fingerprint(&(asked, places, values, ends))
}
