//! Whether the data are like the simulations. A flow gives narrow intervals for any data, even ones it never saw.

use crate::infer::draws::Draws;
use crate::infer::neural::{Evaluator, Learned};
use crate::infer::observed::Observed;
use crate::math::{quantile, significant, sorted};
use crate::table::Check;

const NAME: &str = "data in range";
const ADVICE: &str = "Check the data's units and columns, or widen the priors.";

pub fn resemblance(observed: &Observed, learned: &Learned, draws: &Draws) -> Check {
    let outside = observed
        .columns
        .iter()
        .zip(&learned.extents)
        .enumerate()
        .filter_map(|(column, (name, extent))| {
            let place = observed
                .places(column)
                .find(|&place| extent.excludes(observed.cells[place]))?;
            let line = observed.series.line(name, place / observed.columns.len());
            let [value, low, high] =
                [observed.cells[place], extent.low, extent.high].map(|value| significant(value, 3));
            Some(format!(
                "`{name}` is {value} on line {line}, but the simulations gave only {low} to {high}."
            ))
        });
    let outside: Vec<_> = outside.collect();
    if !outside.is_empty() {
        return Check::new(
            NAME,
            false,
            format!(
                "The data lie outside what was simulated. {} {ADVICE}",
                outside.join(" ")
            ),
        );
    }
    if !learned.emulator.inverted
        && learned.emulator.members() > 0
        && is_atypical(observed, learned, draws)
    {
        let names = crate::math::in_words(observed.columns.iter().map(|name| format!("`{name}`")));
        let message = format!(
            "The values of {names} are each within the simulated range, but no simulation has them together. {ADVICE}"
        );
        return Check::new(NAME, false, message);
    }
    Check::new(NAME, true, "The data lie within what was simulated.")
}

/// At the posterior, a flow turns data like its examples into standard normal noise. The mean square of n such numbers
/// has a cube root that is nearly normal, with mean 1 − 2/9n and variance 2/9n (Wilson and Hilferty, 1931).
fn is_atypical(observed: &Observed, learned: &Learned, draws: &Draws) -> bool {
    let mut evaluator = Evaluator::new(
        &learned.emulator,
        &learned.reader.dataset(observed, &observed.cells),
    );
    let (squares, counts): (Vec<_>, Vec<_>) = draws
        .spaced(9)
        .iter()
        .map(|point| evaluator.mean_square_noise(point))
        .unzip();
    let square = quantile(&sorted(squares), 0.5);
    let variance = 2.0 / (9.0 * counts[0]);
    square > 1.5 && (libm::cbrt(square) - 1.0 + variance) / variance.sqrt() > 5.0
}
