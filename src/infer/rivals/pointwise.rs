//! Each row's log likelihood at draws of a posterior. Where the dynamics are random, it is given the rows before it.

use crate::error::{Error, Result};
use crate::infer::fit::{Basis, Fit};
use crate::infer::inference::Inference;
use crate::infer::particle;
use crate::infer::posterior::{Posterior, Target};
use crate::infer::route::Route;
use crate::likelihood::particle::{MOST_PARTICLES, Tuning};
use crate::problem::Points;
use crate::table::Table;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

/// An exact likelihood is shared among the workers in tasks of this many points.
const POINTS_PER_TASK: usize = 250;
/// At most this many terms are kept, which take 160 MB. Long data get fewer draws, but never fewer than so many.
const MOST_TERMS: usize = 20_000_000;
const FEWEST_DRAWS: usize = 100;
/// A filter's estimate of one row has a bias that falls with its particles. So rows get this many times them, at few draws.
const SHARPENING: usize = 4;
const FILTERED_DRAWS: usize = 600;

/// Refuses a route without a likelihood that can be summed row by row. `subject` needs one.
pub fn check_likelihood(route: Route, subject: &str) -> Result<()> {
    match route {
        Route::Exact(_) | Route::Particle => Ok(()),
        Route::Simulations => Err(no_likelihood(subject)),
    }
}

pub(super) fn no_likelihood(subject: &str) -> Error {
    let error = Error::new(format!(
        "{subject} needs an exact likelihood or a particle filter, but this fit learns its likelihood from simulations."
    ));
    error.hint("Use `method = \"auto\"`, and observe each column through a distribution.")
}

#[derive(Serialize, Deserialize)]
pub struct RowTerms {
    posterior: Posterior,
    points: Points,
    /// Gives only each point's sum.
    is_summed: bool,
}

impl Task for RowTerms {
    const NAME: &'static str = "row terms";
    type Output = Vec<Vec<f64>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut target = Target::new(&self.posterior, context)?;
        let mut all = Vec::new();
        for point in self.points.iter() {
            let terms = target
                .likelihood
                .terms(point)
                .ok_or_else(|| no_likelihood("A row's score"))?;
            all.push(if self.is_summed {
                vec![terms.iter().sum()]
            } else {
                terms
            });
            context.pause().await?;
        }
        Ok(all)
    }
}

pub(super) async fn exact_terms(
    posterior: &Posterior,
    points: &[Vec<f64>],
    is_summed: bool,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    let tasks = points.chunks(POINTS_PER_TASK).map(|own| RowTerms {
        posterior: posterior.clone(),
        points: own.iter().map(Vec::as_slice).collect(),
        is_summed,
    });
    Ok(context.map(tasks).await?.concat())
}

pub struct Pointwise {
    /// Which draws these are.
    indices: Vec<usize>,
    /// For each row that has a value, its term at each of them.
    pub rows: Vec<Vec<f64>>,
}

impl Pointwise {
    /// Under a filter, each `repeat` has noise of its own.
    pub async fn new(inference: &Inference<'_>, fit: &Fit, repeat: usize) -> Result<Self> {
        let Inference {
            observed,
            context,
            seed,
            ..
        } = inference;
        let draws = &fit.sample.draws;
        let mut count = draws
            .count()
            .min((MOST_TERMS / observed.rows()).max(FEWEST_DRAWS));
        if matches!(fit.basis, Basis::Particle(_)) {
            count = count.min(FILTERED_DRAWS);
        }
        let count = count.next_multiple_of(draws.chains);
        let points = draws.spaced(count);
        let terms = match &fit.basis {
            Basis::Exact(posterior) => exact_terms(posterior, &points, false, context).await?,
            Basis::Particle(filtered) => {
                let tuning = Tuning {
                    particles: (SHARPENING * filtered.tuning.particles).min(MOST_PARTICLES),
                    ..filtered.tuning.clone()
                };
                let work = SHARPENING as f64 * filtered.work;
                let runs = particle::estimates(
                    &filtered.setup,
                    &tuning,
                    &points,
                    work,
                    true,
                    seed.stage("terms").item(repeat),
                    context,
                );
                runs.await?.into_iter().map(|it| it.terms).collect()
            }
            Basis::Learned(_) => return Err(no_likelihood("A row's score")),
        };
        let cells = observed.cells.chunks(observed.columns.len()).enumerate();
        let with_values = cells.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_nan()));
        // A run of the filter that died has no terms from there on.
        let of_row = |row: usize| {
            terms
                .iter()
                .map(|own| own.get(row).copied().unwrap_or(f64::NAN))
                .collect()
        };
        Ok(Self {
            indices: draws.spaced_indices(count).collect(),
            rows: with_values.map(|(row, _)| of_row(row)).collect(),
        })
    }

    /// The table `log_likelihood`, in Stan's layout.
    pub fn table(&self, fit: &Fit) -> Table {
        let places = fit.sample.draws.places().picked(&self.indices);
        let rows = self.rows.iter().zip(1..);
        rows.fold(places, |table, (terms, row)| {
            table.with_numbers(&format!("log_lik[{row}]"), terms.iter().copied())
        })
    }
}
