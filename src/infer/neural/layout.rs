//! How the data's rows are presented to a flow, and where the first round's runs are.

use crate::error::{Error, Result};
use crate::infer::observed::Observed;
use crate::infer::{Fetcher, Method, Placement, Settings};
use crate::problem::Form;
use serde::Serialize;

/// A series with more cells than this is summarised.
const WIDEST_ROW: usize = 32;
/// A baseline has no summary, so it takes a longer series whole.
const WIDEST_BASELINE_ROW: usize = 64;
/// How many cycles a typical simulated run keeps.
pub const CYCLES: usize = 16;

/// How a run's rows become the features that a flow sees.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Representation {
    /// Each row is independent of the others.
    Independent,
    /// Each row is conditioned on the one before.
    Chained,
    /// All cells make one row.
    Wide,
    /// A network makes one row from all cells.
    Summarised,
}

impl Representation {
    pub fn choose(observed: &Observed, settings: &Settings) -> Self {
        let is_baseline = settings.method.is_baseline();
        let widest = if is_baseline {
            WIDEST_BASELINE_ROW
        } else {
            WIDEST_ROW
        };
        match observed.form {
            Form::Rows => Self::Independent,
            Form::Cycles if settings.independent || is_baseline => Self::Independent,
            Form::Cycles if settings.method != Method::Npe => Self::Chained,
            Form::Series if present_cells(observed) <= widest => Self::Wide,
            Form::Cycles | Form::Series => Self::Summarised,
        }
    }

    /// How many consecutive rows one example needs.
    pub fn rows_in_example(self) -> usize {
        if self == Self::Chained { 2 } else { 1 }
    }
}

pub fn present_cells(observed: &Observed) -> usize {
    observed.cells.iter().filter(|cell| !cell.is_nan()).count()
}

/// Where the first round runs, for how long, and how its rows are paired with unknowns.
#[derive(Clone, Copy, Serialize)]
pub struct Layout {
    pub placement: Placement,
    pub spacing: Option<f64>,
    /// The cycles in a run. None on a mesh, whose runs have a fixed length.
    pub cycles: Option<usize>,
    pub fetcher: Fetcher,
}

impl Layout {
    pub fn new(
        observed: &Observed,
        settings: &Settings,
        representation: Representation,
    ) -> Result<Self> {
        let placement = match (settings.design, settings.grid) {
            (Some(chosen), _) => chosen,
            (None, Some(_)) => Placement::Grid,
            (None, None) => Placement::Random,
        };
        let fetcher = match settings.fetcher {
            Some(chosen) => chosen,
            None if is_grid(placement) => Fetcher::Nearest,
            None => Fetcher::Own,
        };
        let cycles = match (representation, placement, settings.cycles) {
            (Representation::Summarised, ..) => Some(observed.rows()),
            (_, Placement::Fresh, _) => Some(representation.rows_in_example()),
            (.., Some(chosen)) => Some(chosen as usize),
            (.., None) => settings.grid.is_none().then_some(CYCLES),
        };
        let layout = Self {
            placement,
            spacing: settings.grid,
            cycles,
            fetcher,
        };
        layout.check(observed.form, settings, representation)?;
        Ok(layout)
    }

    fn check(&self, form: Form, settings: &Settings, representation: Representation) -> Result<()> {
        let is_summarised = representation == Representation::Summarised;
        let can_fetch = form == Form::Cycles && !is_summarised && settings.rounds <= Some(1);
        if !can_fetch && (is_grid(self.placement) || self.fetcher != Fetcher::Own) {
            let error = Error::new(
                "Grids and fetchers are for one round of likelihood estimation on a model that \
                 observes `cycles`.",
            );
            return Err(error.hint(
                "Remove `grid`, `design` and `fetcher`, and runs are simulated at continuous values.",
            ));
        }
        if self.spacing.is_some() && self.placement != Placement::Grid {
            let error = Error::new("`infer.grid` is the spacing of `design = \"grid\"`.");
            return Err(error.hint("Remove one of the two keys."));
        }
        if settings.method.is_baseline() && is_summarised {
            let error = Error::new("The series is too long for a baseline.");
            return Err(error.hint("Use `method = \"auto\"`."));
        }
        Ok(())
    }
}

fn is_grid(placement: Placement) -> bool {
    matches!(placement, Placement::Grid | Placement::Adaptive)
}
