//! The default number of simulations and size of flow for each kind of data.
//!
//! A flow's error counts once for each row of the data, so more rows need more simulations, nearer to the posterior.
//! A *pass* is one example seen once in training.

use super::layout::{CYCLES, Layout, Representation, present_cells};
use crate::flow::Bijection;
use crate::infer::observed::Observed;
use crate::infer::{Fetcher, Placement};
use crate::problem::Form;

/// The smallest ensemble whose members can be checked against each other.
const ENSEMBLE: usize = 2;

/// The cells of all the series that a summary is learned from, which is what its training costs.
const SUMMARISED_CELLS: usize = 9_000_000;
/// The flow gets only a third of these runs. The limit is for series so short that the cells allow many more.
const FEWEST_SUMMARISED_RUNS: usize = 1500;
const MOST_SUMMARISED_RUNS: usize = 150_000;

/// For up to this many cycles, one flow over the whole prior is exact enough, and new data can reuse it.
const FEW_CYCLES: usize = 64;
const RUNS_FOR_FEW_CYCLES: usize = 1500;
/// More cycles get about as many runs for each as those do, and a second round. Such runs are long, so there is a limit.
const RUNS_PER_CYCLE: usize = 25;
const MOST_RUNS_FOR_CYCLES: usize = 20_000;
const ROUNDS_FOR_CYCLES: usize = 2;

/// Independent rows are cheap to simulate. They get these runs, more for each row, up to the limit on simulations.
const RUNS_FOR_ROWS: usize = 30_000;
const RUNS_PER_ROW: usize = 550;
const MOST_RUNS_FOR_ROWS: usize = 1_000_000;
const ROUNDS_FOR_ROWS: usize = 3;
/// From this many independent rows, a flow's bias matters more than its shape.
const MANY_ROWS: usize = 30;

/// The posterior of one row or of a short series can have any shape, so it is approached in more rounds.
const RUNS_FOR_ONE_ROW: usize = 20_000;
const ROUNDS_FOR_ONE_ROW: usize = 6;

/// A summary's estimates scatter almost normally about the truth, which one small transform can follow.
const SUMMARY_FLOW: Architecture = Architecture {
    bijection: Bijection::Spline,
    transforms: 1,
    units: 32,
};
const SUMMARY_PASSES: usize = 500_000;
/// Hou and Rubin's five affine transforms, with narrower layers.
const CYCLES_FLOW: Architecture = Architecture {
    bijection: Bijection::Affine,
    transforms: 5,
    units: 16,
};
const CYCLES_EPOCHS: usize = 50;
/// Any other row may have several humps or sharp edges. With two transforms, each feature can depend on all others.
const GENERAL_FLOW: Architecture = Architecture {
    bijection: Bijection::Spline,
    transforms: 2,
    units: 48,
};
/// Many rows of few columns get narrower layers, which learn less noise and are quicker to evaluate at each row.
const FEWEST_UNITS: usize = 16;
const UNITS_PER_COLUMN: usize = 8;
/// For many rows: the passes that any flow gets, and the epochs added to those.
const MANY_ROWS_PASSES: usize = 600_000;
const MANY_ROWS_EPOCHS: usize = 6;
/// The same for few rows.
const GENERAL_PASSES: usize = 400_000;
const GENERAL_EPOCHS: usize = 10;
/// A large bank needs fewer epochs, so at most these passes and epochs are added.
const LARGE_BANK_PASSES: usize = 1_000_000;
const LARGE_BANK_EPOCHS: usize = 3;
/// A pass costs in proportion to the row, so a row of more cells than this has at most so many passes added.
const LONG_ROW: usize = 12;
const LONG_ROW_PASSES: usize = 600_000;

pub struct Budget {
    /// Over all rounds.
    pub simulations: usize,
    pub rounds: usize,
    /// Of the ensemble.
    pub members: usize,
}

impl Budget {
    pub fn new(
        observed: &Observed,
        representation: Representation,
        layout: &Layout,
        pairs: usize,
    ) -> Self {
        let rows = observed.rows();
        let one_flow = |simulations| Self {
            simulations,
            rounds: 1,
            members: 1,
        };
        let ensemble = |simulations, rounds| Self {
            simulations,
            rounds,
            members: ENSEMBLE,
        };
        if representation == Representation::Summarised {
            let runs = SUMMARISED_CELLS / observed.cells.len();
            return ensemble(runs.clamp(FEWEST_SUMMARISED_RUNS, MOST_SUMMARISED_RUNS), 1);
        }
        let has_design = layout.placement != Placement::Random || layout.fetcher != Fetcher::Own;
        match observed.form {
            Form::Cycles if layout.placement == Placement::Fresh => one_flow(pairs),
            Form::Cycles if rows <= FEW_CYCLES || has_design => one_flow(RUNS_FOR_FEW_CYCLES),
            Form::Cycles => {
                let runs = RUNS_PER_CYCLE * rows;
                ensemble(runs.min(MOST_RUNS_FOR_CYCLES), ROUNDS_FOR_CYCLES)
            }
            Form::Rows if rows > 1 => {
                let runs = RUNS_FOR_ROWS + RUNS_PER_ROW * rows;
                ensemble(runs.min(MOST_RUNS_FOR_ROWS), ROUNDS_FOR_ROWS)
            }
            Form::Rows | Form::Series => ensemble(RUNS_FOR_ONE_ROW, ROUNDS_FOR_ONE_ROW),
        }
    }
}

pub struct Architecture {
    pub bijection: Bijection,
    pub transforms: usize,
    /// In each hidden layer.
    pub units: usize,
}

impl Architecture {
    pub fn new(observed: &Observed, representation: Representation) -> Self {
        if representation == Representation::Summarised {
            SUMMARY_FLOW
        } else if observed.form == Form::Cycles {
            CYCLES_FLOW
        } else if has_many_rows(observed) {
            let units = FEWEST_UNITS + UNITS_PER_COLUMN * observed.columns.len();
            Self {
                units: units.min(GENERAL_FLOW.units),
                ..GENERAL_FLOW
            }
        } else {
            GENERAL_FLOW
        }
    }
}

/// The passes of a flow of the last round, when flows learn from this many `runs`.
pub fn passes(
    observed: &Observed,
    representation: Representation,
    layout: &Layout,
    runs: usize,
) -> usize {
    if representation == Representation::Summarised {
        return SUMMARY_PASSES;
    }
    if observed.form == Form::Cycles {
        // Designs are compared with each other, so all get the same training.
        let runs = match layout.placement {
            Placement::Random => runs.max(RUNS_FOR_FEW_CYCLES),
            _ => RUNS_FOR_FEW_CYCLES,
        };
        return CYCLES_EPOCHS * CYCLES * runs;
    }
    if has_many_rows(observed) {
        return MANY_ROWS_PASSES + MANY_ROWS_EPOCHS * runs;
    }
    let is_long_row = representation == Representation::Wide && present_cells(observed) > LONG_ROW;
    let most_added = if is_long_row {
        LONG_ROW_PASSES
    } else {
        LARGE_BANK_PASSES + LARGE_BANK_EPOCHS * runs
    };
    GENERAL_PASSES + (GENERAL_EPOCHS * runs).min(most_added)
}

pub fn has_many_rows(observed: &Observed) -> bool {
    observed.form == Form::Rows && observed.rows() >= MANY_ROWS
}
