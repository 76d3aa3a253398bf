//! Whether the data are like the simulations. A flow gives narrow intervals for any data, even ones it never saw.

use crate::infer::draws::Draws;
use crate::infer::neural::Learned;
use crate::infer::observed::Observed;
use crate::likelihood::neural::Evaluator;
use crate::math::{quantile, sorted};
use crate::report::neural::{DataInRange, Outlier};
use crate::report::{Check, Finding};

/// The noise is measured at this many draws, so that its median does not hang on a stray one.
const TESTED_DRAWS: usize = 9;
/// With many rows even a good flow's noise differs significantly from 1, so its mean square must also exceed this.
const MOST_MEAN_SQUARE: f64 = 1.5;
/// In standard errors. A failure withholds the estimates, so it must never come by chance.
const SIGNIFICANT: f64 = 5.0;

pub fn resemblance(observed: &Observed, learned: &Learned, draws: &Draws) -> Check {
    let outliers: Vec<_> = (0..observed.columns.len())
        .filter_map(|column| first_outlier(observed, learned, column))
        .collect();
    let has_likelihood = !learned.emulator.inverted && learned.emulator.members() > 0;
    let finding = if !outliers.is_empty() {
        DataInRange::Outside(outliers)
    } else if has_likelihood && is_atypical(observed, learned, draws) {
        DataInRange::Atypical {
            columns: observed.columns.clone(),
        }
    } else {
        DataInRange::Within
    };
    Finding::DataInRange(finding).into()
}

fn first_outlier(observed: &Observed, learned: &Learned, column: usize) -> Option<Outlier> {
    let name = &observed.columns[column];
    let extent = learned.extents.get(column)?;
    let is_outside = |&place: &usize| {
        let recorded = [extent.low, extent.high].map(|end| observed.limits.recorded(place, end));
        extent.excludes(observed.cells[place]) && !recorded.contains(&observed.cells[place])
    };
    let place = observed.places(column).find(is_outside)?;
    let row = place / observed.columns.len();
    Some(Outlier {
        column: name.clone(),
        line: observed.series.line(name, row),
        value: observed.cells[place],
        low: extent.low,
        high: extent.high,
    })
}

/// At the posterior, a flow turns data like its examples into standard normal noise. The mean square of n such numbers
/// has a cube root that is nearly normal, with mean 1 − 2/9n and variance 2/9n (Wilson and Hilferty, 1931).
fn is_atypical(observed: &Observed, learned: &Learned, draws: &Draws) -> bool {
    let mut evaluator = Evaluator::new(
        &learned.emulator,
        &learned.features.dataset(observed, &observed.cells),
    );
    let (squares, counts): (Vec<_>, Vec<_>) = draws
        .spaced(TESTED_DRAWS)
        .iter()
        .map(|point| evaluator.mean_square_noise(point))
        .unzip();
    let square = quantile(&sorted(squares), 0.5);
    let variance = 2.0 / (9.0 * counts[0]);
    let standard_errors = (libm::cbrt(square) - 1.0 + variance) / variance.sqrt();
    square > MOST_MEAN_SQUARE && standard_errors > SIGNIFICANT
}
