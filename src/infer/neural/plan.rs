//! What to learn, from how many simulations and with what flow: the defaults, under the user's settings.

use crate::error::{Error, Result};
use crate::flow::{Bijection, Maf, Scaling, Shape};
use crate::infer::observed::{Form, Observed};
use crate::infer::{Fetcher, FlowSettings, Method, Placement, Settings};
use crate::math::with_separators;
use crate::nn::Schedule;
use serde::Serialize;

/// A course with more cells than this is summarised.
const WIDEST_ROW: usize = 32;
const LONG_ROW: usize = 12;
/// The cells of all the courses that a summary is learned from.
const SUMMARISED_CELLS: usize = 9_000_000;
/// From this many independent rows, a flow's bias matters more than its shape.
const MANY_ROWS: usize = 30;
/// About how many steps a worker takes in training a flow.
const STEPS: usize = 8000;
const MOST_WEIGHTS: usize = 500_000;
/// How many cycles a typical simulated run keeps.
const CYCLES: usize = 16;
/// Refining compares every pair of runs.
const MOST_REFINED: usize = 5000;

/// How a run's rows become the features that a flow sees.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Reading {
    /// Each row is independent of the others.
    Independent,
    /// Each row is conditioned on the one before.
    Chained,
    /// All cells make one row.
    Wide,
    /// A network makes one row from all cells.
    Summarised,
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

#[derive(Serialize)]
pub struct Plan {
    pub layout: Layout,
    pub pairs: usize,
    pub reading: Reading,
    /// Whether the flow is of the unknowns given the data, and not the data given the unknowns.
    pub inverted: bool,
    /// The runs that flows learn from.
    pub simulations: usize,
    /// How many data sets are simulated after that, to measure the flows' bias.
    pub tilting: usize,
    pub rounds: usize,
    pub members: usize,
    pub shape: Shape,
    /// How many examples a flow of the last round sees, counting repeats.
    passes: usize,
    chosen: FlowSettings,
}

impl Layout {
    fn new(observed: &Observed, settings: &Settings, reading: Reading) -> Result<Self> {
        let placement = settings.design.unwrap_or(if settings.grid.is_some() {
            Placement::Grid
        } else {
            Placement::Random
        });
        let is_gridded = matches!(placement, Placement::Grid | Placement::Adaptive);
        let fetcher = settings.fetcher.unwrap_or(if is_gridded {
            Fetcher::Nearest
        } else {
            Fetcher::Own
        });
        let is_plain = observed.form != Form::Cycles
            || reading == Reading::Summarised
            || settings.rounds > Some(1);
        if is_plain && (is_gridded || fetcher != Fetcher::Own) {
            let error = Error::new(
                "Grids and fetchers are for one round of likelihood estimation on a model that observes `cycles`.",
            );
            return Err(
                error.hint("Remove `grid`, `design` and `fetcher`, and runs are simulated at continuous values.")
            );
        } else if settings.grid.is_some() && placement != Placement::Grid {
            return Err(
                Error::new("`infer.grid` is the spacing of `design = \"grid\"`.")
                    .hint("Remove one of the two keys."),
            );
        } else if settings.method.is_baseline() && reading == Reading::Summarised {
            return Err(Error::new("The series is too long for a baseline.")
                .hint("Use `method = \"auto\"`."));
        }
        let cycles = match (reading, placement) {
            (Reading::Summarised, _) => Some(observed.rows()),
            (_, Placement::Fresh) => Some(if reading == Reading::Chained { 2 } else { 1 }),
            _ => settings
                .cycles
                .map(|chosen| chosen as usize)
                .or(settings.grid.is_none().then_some(CYCLES)),
        };
        Ok(Self {
            placement,
            spacing: settings.grid,
            cycles,
            fetcher,
        })
    }
}

impl Plan {
    pub fn new(observed: &Observed, settings: &Settings) -> Result<Self> {
        let rows = observed.rows();
        let cells = observed.cells.iter().filter(|cell| !cell.is_nan()).count();
        let inverted = settings.method == Method::Npe;
        let reading = match observed.form {
            Form::Rows => Reading::Independent,
            Form::Cycles if settings.independent || settings.method.is_baseline() => {
                Reading::Independent
            }
            Form::Cycles if !inverted => Reading::Chained,
            Form::Series
                if cells <= WIDEST_ROW
                    || settings.method.is_baseline() && cells <= 2 * WIDEST_ROW =>
            {
                Reading::Wide
            }
            Form::Cycles | Form::Series => Reading::Summarised,
        };
        let layout = Layout::new(observed, settings, reading)?;
        let pairs = settings.pairs as usize;
        // A flow's error counts once for each row, so more rows need more simulations, nearer to the posterior.
        let (simulations, rounds, members) = match (reading, observed.form) {
            (Reading::Summarised, _) => (
                (SUMMARISED_CELLS / observed.cells.len()).clamp(1500, 150_000),
                1,
                2,
            ),
            (_, Form::Cycles) if layout.placement == Placement::Fresh => (pairs, 1, 1),
            (_, Form::Cycles)
                if rows <= 64
                    || layout.placement != Placement::Random
                    || layout.fetcher != Fetcher::Own =>
            {
                (1500, 1, 1)
            }
            (_, Form::Cycles) => ((25 * rows).min(20_000), 2, 2),
            (_, Form::Rows) if rows > 1 => ((30_000 + 550 * rows).min(1_000_000), 3, 2),
            _ => (20_000, 6, 2),
        };
        let simulations = settings
            .simulations
            .map_or(simulations, |chosen| chosen as usize);
        let rounds = settings
            .rounds
            .map_or(rounds.min(simulations / 500).max(1), |chosen| {
                chosen as usize
            });
        let rounds = if settings.method.is_baseline() {
            1
        } else {
            rounds
        };
        let has_many_rows = observed.form == Form::Rows && rows >= MANY_ROWS;
        let tilting = Some((simulations / 4 * 3 / rows).min(400))
            .filter(|&count| count >= 10 && has_many_rows && rounds > 1);
        let tilting = tilting.unwrap_or(0);
        let simulations = simulations - tilting * rows;
        if layout.placement == Placement::Adaptive && simulations > MOST_REFINED {
            return Err(Error::new(
                "An adaptive design has a limit of 5,000 `simulations`.",
            ));
        }
        if rounds > 1 && simulations / rounds < 50 {
            return Err(Error::new("Each round needs at least 50 simulations.")
                .hint("Ask for more `simulations` or fewer `rounds`."));
        }
        // A pass costs in proportion to the row, so long rows get fewer.
        let is_long_row = reading == Reading::Wide && cells > LONG_ROW;
        let (bijection, transforms, hidden, passes) = match (reading, observed.form) {
            (Reading::Summarised, _) => (Bijection::Spline, 1, 32, 500_000),
            (_, Form::Cycles) => (
                Bijection::Affine,
                5,
                16,
                50 * CYCLES
                    * if layout.placement == Placement::Random {
                        simulations.max(1500)
                    } else {
                        1500
                    },
            ),
            _ if has_many_rows => (
                Bijection::Spline,
                2,
                (16 + 8 * observed.columns.len()).min(48),
                600_000 + 6 * simulations,
            ),
            _ if is_long_row => (
                Bijection::Spline,
                2,
                48,
                400_000 + (10 * simulations).min(600_000),
            ),
            _ => (
                Bijection::Spline,
                2,
                48,
                400_000 + (10 * simulations).min(1_000_000 + 3 * simulations),
            ),
        };
        let chosen = settings.flow.clone();
        let shape = Shape {
            bijection: chosen.bijection.unwrap_or(bijection),
            transforms: chosen
                .transforms
                .map_or(transforms, |chosen| chosen as usize),
            hidden: chosen.hidden.as_ref().map_or(vec![hidden; 2], |widths| {
                widths.iter().map(|&width| width as usize).collect()
            }),
            activation: chosen.activation.unwrap_or_default(),
        };
        let members = if settings.method.is_baseline() {
            0
        } else {
            chosen.ensemble.map_or(members, |chosen| chosen as usize)
        };
        let plan = Self {
            layout,
            pairs,
            reading,
            inverted,
            simulations,
            tilting,
            rounds,
            members,
            shape,
            passes,
            chosen,
        };
        plan.check_size(1, 1)?;
        Ok(plan)
    }

    pub fn check_size(&self, context: usize, features: usize) -> Result<()> {
        match Maf::new(context, features, &self.shape).network.size() * self.shape.transforms {
            weights if weights > MOST_WEIGHTS => {
                let error = Error::new(format!(
                    "The flow would have {} weights, past the limit of 500,000.",
                    with_separators(weights)
                ));
                Err(error.hint(
                    "Use fewer `transforms` or narrower `hidden` layers under `[infer.flow]`.",
                ))
            }
            _ => Ok(()),
        }
    }

    /// How many runs a round simulates. Earlier rounds only have to find the posterior, so the last has the most.
    pub fn runs_in(&self, round: usize) -> usize {
        let early = (self.simulations / self.rounds)
            .min(1000 + self.simulations / (3 * self.rounds))
            .min(20_000);
        if round + 1 < self.rounds {
            early
        } else {
            self.simulations - early * (self.rounds - 1)
        }
    }

    /// Whether two workers train its one flow. A schedule that the user chose is followed as it is, by one.
    pub fn shares_its_flow(&self) -> bool {
        let FlowSettings {
            rate,
            batch,
            epochs,
            patience,
            decay,
            ..
        } = self.chosen;
        self.members == 1
            && (rate, batch, epochs, patience, decay) == (None, None, None, None, None)
    }

    pub fn schedule(&self, examples: usize, is_last: bool) -> Schedule {
        let passes = if is_last {
            self.passes
        } else {
            (self.passes / 6)
                .max(8 * examples)
                .min(self.passes / 4)
                .min(400_000)
        };
        let count =
            |chosen: Option<u64>, default: usize| chosen.map_or(default, |chosen| chosen as usize);
        let epochs = count(
            self.chosen.epochs,
            passes.div_ceil(examples.max(1)).clamp(4, 400),
        );
        let (rate, shrinkage) = match self.shares_its_flow() {
            // Over many rows, every wiggle that a flow has learned from noise moves the posterior.
            _ if is_last && self.tilting > 0 => (0.003, 0.1),
            true => (0.008, 0.02),
            false => (0.008, 0.0),
        };
        let steps = if self.shares_its_flow() {
            2 * STEPS
        } else {
            STEPS
        };
        Schedule {
            shrinkage,
            rate: self.chosen.rate.unwrap_or(rate),
            batch: count(
                self.chosen.batch,
                (passes / steps).next_multiple_of(32).clamp(64, 512),
            ),
            epochs,
            patience: count(self.chosen.patience, (epochs / 3).max(20)),
            decay: self.chosen.decay.unwrap_or(true),
        }
    }

    pub fn scaling(&self) -> Scaling {
        self.chosen.scaling
    }

    pub fn validation(&self) -> f64 {
        self.chosen.validation.unwrap_or(0.1)
    }

    /// Rough seconds on one worker: for simulating and training, and for sampling. `run` is those of one run, or cycle.
    pub fn seconds(
        &self,
        observed: &Observed,
        unknowns: usize,
        run: f64,
        mesh: Option<f64>,
    ) -> [f64; 2] {
        let (width, rows) = match self.reading {
            Reading::Wide => (observed.cells.len(), 1),
            Reading::Summarised => (unknowns, 1),
            _ => (observed.columns.len(), observed.rows()),
        };
        let context = unknowns
            + if self.reading == Reading::Chained {
                width + 1
            } else {
                0
            };
        let per_pass = 2e-10
            * (Maf::new(context, width, &self.shape).network.size()
                * self.shape.transforms
                * self.members) as f64;
        let cycles = self.layout.cycles.filter(|_| observed.form == Form::Cycles);
        let examples = match self.layout.fetcher {
            Fetcher::Own => {
                self.simulations
                    * cycles
                        .filter(|_| self.reading != Reading::Summarised)
                        .unwrap_or(1)
            }
            _ => self.pairs,
        };
        let schedule = self.schedule(examples, true);
        let passes = examples as f64
            * schedule.epochs.min(8 * schedule.patience) as f64
            * (0.8 + 0.2 * self.rounds as f64);
        let simulating = mesh.unwrap_or(
            self.simulations as f64 * run * cycles.map_or(1.0, |cycles| cycles as f64 + 2.0),
        );
        let summary = if self.reading == Reading::Summarised {
            10.0 * self.members as f64
        } else {
            0.0
        };
        let learning = simulating + passes * per_pass + summary;
        let sampling = 0.05 + 4e3 * per_pass * (unknowns * rows.max(8)) as f64;
        if self.rounds > 1 {
            [0.0, learning + sampling]
        } else {
            [learning, sampling]
        }
    }

    /// What was chosen and why.
    pub fn describe(&self, observed: &Observed, obstacle: Option<&str>) -> String {
        let method = if self.inverted {
            "neural posterior estimation"
        } else {
            "neural likelihood estimation"
        };
        let reason = obstacle.map_or("as asked".into(), |obstacle| format!("because {obstacle}"));
        let kind = if self.shape.bijection == Bijection::Spline {
            "spline"
        } else {
            "masked autoregressive"
        };
        let flows = if self.members == 1 {
            format!("A neural network (a {kind} flow)")
        } else {
            format!("{} neural networks ({kind} flows)", self.members)
        };
        let subject = match (self.reading, observed.form) {
            (Reading::Chained, _) => "each cycle given the one before",
            (Reading::Independent, Form::Cycles) => "each cycle as if it were independent",
            (Reading::Independent, _) => "each row as one run",
            (Reading::Wide, _) => "the whole series as one row, since it is short",
            (Reading::Summarised, _) => "the series by way of a learned summary",
        };
        let rounds = if self.rounds > 1 {
            format!(
                ", in {} rounds that closed in on the posterior",
                self.rounds
            )
        } else {
            String::new()
        };
        format!(
            "Used {method}, {reason}. {flows} learned from simulations how the data depend on the unknowns, taking {subject}{rounds}."
        )
    }
}
