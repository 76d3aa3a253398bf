//! Rewrites the stages of format 1 as documents of format 2. No number changes, and no working type is involved.

use super::types as old;
use crate::stored::arrays::{ArrayWriter, dictionary};
use crate::stored::document;
use crate::stored::label::{Label, Saved};
use crate::stored::schema::{self as new, Real};
use crate::stored::table::{number_column, text_column};
use serde::{Deserialize, Serialize};

/// None if the body is damaged.
pub fn migrate(body: &[u8]) -> Option<Vec<Saved>> {
    let stages: Vec<old::Stage> = parse(body)?;
    stages.into_iter().map(migrate_stage).collect()
}

fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

fn migrate_stage(stage: old::Stage) -> Option<Saved> {
    let value = match stage.kind.as_str() {
        "bank" => rewrite(stage.value, bank),
        "network" => rewrite(stage.value, network),
        "mixture" => rewrite(stage.value, |old, arrays| Some(mixture(old, arrays))),
        _ => None,
    }?;
    let label = Label {
        kind: stage.kind,
        key: stage.key,
        purposes: stage.purposes,
        build: stage.build,
        first_format: 1,
    };
    Some((label, value))
}

fn rewrite<'a, Old: Deserialize<'a>, New: Serialize>(
    value: &'a [u8],
    convert: impl Fn(Old, &mut ArrayWriter) -> Option<New>,
) -> Option<Vec<u8>> {
    let mut arrays = ArrayWriter::default();
    let header = convert(parse(value)?, &mut arrays)?;
    Some(document::join(&header, &arrays))
}

/// A status without its time.
#[derive(PartialEq, Eq, Hash)]
enum Outcome {
    Ok,
    NoCycles,
    Failed(old::Cause, u32),
    Unobservable(u32),
}

fn bank(bank: old::Bank, arrays: &mut ArrayWriter) -> Option<new::Bank> {
    if bank.point_count != bank.ends.len() {
        return None;
    }
    let mut failure_times = Vec::new();
    let (outcomes, codes) = dictionary(bank.statuses.iter().map(|&status| match status {
        old::Status::Ok => Outcome::Ok,
        old::Status::NoCycles => Outcome::NoCycles,
        old::Status::Failed { time, state, cause } => {
            failure_times.push(time);
            Outcome::Failed(cause, state)
        }
        old::Status::Unobservable(observation) => Outcome::Unobservable(observation),
    }));
    Some(new::Bank {
        unknowns: bank.unknowns,
        columns: bank.columns,
        times: arrays.put(&bank.times),
        points: arrays.put(&bank.points),
        rows: arrays.put(&bank.rows),
        ends: arrays.put(&bank.ends),
        outcomes: outcomes.into_iter().map(outcome).collect(),
        outcome_codes: arrays.put(&codes),
        failure_times: arrays.put(&failure_times),
    })
}

fn outcome(outcome: Outcome) -> new::Outcome {
    match outcome {
        Outcome::Ok => new::Outcome::Ok,
        Outcome::NoCycles => new::Outcome::NoCycles,
        Outcome::Failed(cause, state) => new::Outcome::Failed {
            cause: cause_name(cause).into(),
            state: state as usize,
        },
        Outcome::Unobservable(observation) => new::Outcome::Unobservable {
            observation: observation as usize,
        },
    }
}

fn cause_name(cause: old::Cause) -> &'static str {
    match cause {
        old::Cause::BlewUp => "BlewUp",
        old::Cause::Undefined => "Undefined",
        old::Cause::Unstable => "Unstable",
        old::Cause::TooManySteps => "TooManySteps",
    }
}

fn network(learned: old::Learned, arrays: &mut ArrayWriter) -> Option<new::Network> {
    let [bank_table, runs_table, loss_table] = learned.tables;
    Some(new::Network {
        description: learned.description,
        runs: learned.runs,
        failed_runs: learned.failed_runs,
        features: features(learned.reader, arrays)?,
        emulator: emulator(learned.emulator, arrays)?,
        extents: extents(learned.extents, arrays),
        example_width: learned.corpus_width,
        examples: bank(learned.corpus, arrays)?,
        bank_table: table(bank_table, arrays),
        runs_table: table(runs_table, arrays),
        loss_table: table(loss_table, arrays),
    })
}

fn features(reader: old::Reader, arrays: &mut ArrayWriter) -> Option<new::Features> {
    Some(match reader {
        old::Reader::Rows(width) => new::Features::Rows { width },
        old::Reader::Wide(places) => new::Features::Wide {
            cells: arrays.put(&places),
        },
        old::Reader::Summarised {
            places,
            windows: old_windows,
            summaries,
            unknowns,
        } => new::Features::Summarised {
            cells: arrays.put(&places),
            unknowns,
            windows: Box::new(windows(old_windows, arrays)),
            summaries: each(summaries, arrays, summary)?,
        },
    })
}

/// Converts every item, or none.
fn each<Old, New>(
    items: impl IntoIterator<Item = Old>,
    arrays: &mut ArrayWriter,
    convert: impl Fn(Old, &mut ArrayWriter) -> Option<New>,
) -> Option<Vec<New>> {
    let converted = items.into_iter().map(|item| convert(item, arrays));
    converted.collect()
}

fn emulator(emulator: old::Emulator, arrays: &mut ArrayWriter) -> Option<new::Emulator> {
    Some(new::Emulator {
        chained: emulator.chained,
        inverted: emulator.inverted,
        factors: each(emulator.terms, arrays, factor)?,
        validity: each(emulator.chance, arrays, classifier)?.pop(),
        region: emulator.region.map(|region| new::Region {
            mixture: mixture(region.proposal.mixture, arrays),
            least_log_density: Real(region.floor),
        }),
        bias_correction: emulator.tilt.map(|tilt| new::BiasCorrection {
            posterior: mixture(tilt.around.mixture, arrays),
            slopes: tilt.slopes.iter().map(|row| arrays.put(row)).collect(),
        }),
    })
}

fn factor(term: old::Term, arrays: &mut ArrayWriter) -> Option<new::Factor> {
    Some(new::Factor {
        pattern: term.pattern,
        columns: term.columns,
        flows: each(term.members, arrays, flow)?,
    })
}

fn flow(flow: old::Flow, arrays: &mut ArrayWriter) -> Option<new::Flow> {
    let size = flow.weights.len().checked_div(flow.transforms)?;
    let widths = (flow.context.len(), flow.features.len());
    if size == 0 || widths != (flow.context_width, flow.feature_width) {
        return None;
    }
    let transform = |weights, arrays: &mut ArrayWriter| mlp(&flow.network, weights, arrays);
    Some(new::Flow {
        context: scales(&flow.context, arrays),
        features: scales(&flow.features, arrays),
        bijection: match flow.bijection {
            old::Bijection::Affine => new::Bijection::Affine,
            old::Bijection::Spline => new::Bijection::Spline,
        },
        transforms: each(flow.weights.chunks(size), arrays, transform)?,
    })
}

fn classifier(chance: old::Chance, arrays: &mut ArrayWriter) -> Option<new::Classifier> {
    Some(new::Classifier {
        inputs: scales(&chance.scales, arrays),
        logit: mlp(&chance.network, &chance.weights, arrays)?,
    })
}

fn mlp(network: &old::Network, weights: &[f32], arrays: &mut ArrayWriter) -> Option<new::Mlp> {
    let mut rest = weights;
    let mut layers = Vec::new();
    for dense in &network.layers {
        if dense.offset != weights.len() - rest.len() {
            return None;
        }
        layers.push(layer(dense, &mut rest, arrays)?);
    }
    let activation = match network.activation {
        old::Activation::Relu => "relu",
        old::Activation::Rbf => "rbf",
        old::Activation::Tanh => "tanh",
        old::Activation::Sigmoid => "sigmoid",
        old::Activation::Silu => "silu",
    };
    Some(new::Mlp {
        activation: activation.into(),
        skip: layers.pop().filter(|_| rest.is_empty())?,
        layers,
    })
}

/// Takes a layer's weights from the front of `weights`, and drops their padding.
fn layer(dense: &old::Dense, weights: &mut &[f32], arrays: &mut ArrayWriter) -> Option<new::Layer> {
    let inputs = dense.inputs as usize;
    let units = dense.reach.len();
    let stride = inputs.max(1).checked_next_multiple_of(old::PADDING)?;
    let padded_units = units.next_multiple_of(old::PADDING);
    let matrix = weights.split_off(..padded_units.checked_mul(stride)?)?;
    let biases = weights.split_off(..padded_units)?;
    let rows = matrix.chunks(stride).take(units);
    Some(new::Layer {
        inputs,
        reach: arrays.put(&dense.reach),
        weights: arrays.put_rows(rows.map(|row| &row[..inputs])),
        biases: arrays.put(&biases[..units]),
    })
}

fn scales(scales: &[old::Scale], arrays: &mut ArrayWriter) -> Vec<new::Scale> {
    let scale = |scale: &old::Scale| new::Scale {
        cell: Real(scale.cell),
        atoms: arrays.put(&scale.atoms),
        gap: Real(scale.gap),
        asinh: scale.bend.map(|(origin, unit)| new::Asinh {
            origin: Real(origin),
            unit: Real(unit),
        }),
        centre: Real(scale.centre),
        spread: Real(scale.spread),
    };
    scales.iter().map(scale).collect()
}

fn extents(extents: Vec<old::Extent>, arrays: &mut ArrayWriter) -> Vec<new::Extent> {
    let extent = |extent: old::Extent| new::Extent {
        low: Real(extent.low),
        high: Real(extent.high),
        scale: scales(&extent.scale, arrays),
    };
    extents.into_iter().map(extent).collect()
}

fn mixture(mixture: old::Mixture, arrays: &mut ArrayWriter) -> new::Mixture {
    let components = mixture.into_iter().map(|component| new::Component {
        log_weight: Real(component.log_weight),
        mean: arrays.put(&component.mean),
        cholesky: arrays.put(&component.factor.concat()),
        log_peak: Real(component.log_peak),
    });
    new::Mixture {
        components: components.collect(),
    }
}

fn windows(windows: old::Windows, arrays: &mut ArrayWriter) -> new::Windows {
    let column = |(scale, cells): &(Vec<old::Scale>, usize)| new::SeriesColumn {
        scale: scales(scale, arrays),
        cells: *cells,
    };
    let spots = &windows.spots.cells;
    let guesses = &windows.guesses;
    new::Windows {
        columns: windows.columns.iter().map(column).collect(),
        rows: windows.spots.shape[0],
        places: arrays.put_each(spots.iter().map(|spot| spot.place)),
        earlier: arrays.put_each(spots.iter().map(|spot| spot.earlier)),
        present: arrays.put_each(spots.iter().map(|spot| u8::from(spot.is_present))),
        slopes: arrays.put_each(guesses.iter().map(|guess| guess.slope)),
        offsets: arrays.put_each(guesses.iter().map(|guess| guess.offset)),
        gains: arrays.put_each(guesses.iter().map(|guess| guess.gain)),
        timing_inputs: windows.timing.shape[1],
        timing: arrays.put(&windows.timing.cells),
    }
}

fn summary(summary: old::Summary, arrays: &mut ArrayWriter) -> Option<new::Summary> {
    Some(new::Summary {
        predictor: mlp(&summary.predictor, &summary.predictor_weights, arrays)?,
        steps: each(summary.steps, arrays, summary_step)?,
    })
}

fn summary_step(step: old::Step, arrays: &mut ArrayWriter) -> Option<new::SummaryStep> {
    Some(new::SummaryStep {
        statistics: scales(&step.scales, arrays),
        correction: mlp(&step.network, &step.weights, arrays)?,
        error_sds: arrays.put(&step.units),
    })
}

fn table(table: old::Table, arrays: &mut ArrayWriter) -> new::Table {
    let columns = table.into_iter().map(|(name, column)| match column {
        old::Column::Numbers(values) => number_column(name, &values, arrays),
        old::Column::Text(cells) => text_column(name, cells, arrays),
    });
    new::Table {
        columns: columns.collect(),
    }
}
