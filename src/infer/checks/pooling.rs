//! Whether replicates differ in an unknown that the model gives them all one value of.
//!
//! It is a score test (Neyman, 1959). At a draw from the posterior, each replicate pulls on a shared unknown by the
//! slope of its own log likelihood, and Cochran's Q measures how far those pulls disagree. If the model is right, the draw
//! is as good as the truth, so the data's Q is one more of those that data simulated there give.
//!
//! Each unknown is tested twice. Taking out what a replicate's own unknowns could take up removes the noise of their
//! draws. But where their priors hold them back, the misfit that is left lies in just those directions.

use crate::data::Series;
use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::inference::Inference;
use crate::infer::route::ExactKind;
use crate::likelihood::Likelihood;
use crate::math::{cdf, dot, mean, sd};
use crate::model::{Model, Outcome};
use crate::optim::add_scaled;
use crate::problem::{Points, Problem};
use crate::report::pooling::{Pooled, Pooling};
use crate::report::{Check, Finding};
use crate::simulate::{Record, Status};

/// The data sets that are simulated for each replicate. They give a slope's variance to a tenth.
const SETS: usize = 200;
/// Differences that matter show among this many, which are evenly spaced among any more.
const MOST_REPLICATES: usize = 48;
/// With more unknowns of its own, a replicate's sets are too few to tell what those take up.
const MOST_OWN_UNKNOWNS: usize = SETS / 10;
/// One replicate's sets hold at most this many cells.
const MOST_CELLS: usize = 2_000_000;
/// The chance of a false alarm that is aimed at, over all the unknowns.
const FALSE_ALARMS: f64 = 1e-3;
/// A slope that keeps less than this share of its variance is the solver's error.
const LEAST_SHARE: f64 = 1e-6;

/// One replicate's slopes by one unknown: for each simulated set, and last for the data.
type Slopes = Vec<f64>;

/// The slopes of each replicate that has any.
#[derive(Clone, Default)]
struct Pulls {
    whole: Vec<Slopes>,
    /// Less what the replicate's own unknowns could take up.
    net: Vec<Slopes>,
}

/// Nothing if no unknown is pooled, or the test cannot be made.
pub async fn pooling(
    inference: &Inference<'_>,
    kind: ExactKind,
    draws: &Draws,
    prior: &Draws,
) -> Result<Option<Check>> {
    let problem = &inference.simulator.problem;
    let replicates = problem.conditions.len();
    let differs = |&it: &usize| problem.conditions.iter().any(|own| own.binding(it) != it);
    let (own, mut pooled): (Vec<_>, Vec<_>) = (0..problem.model.run_unknowns()).partition(differs);
    pooled.retain(|&unknown| replicates > 1 && can_vary(&problem.model, unknown));
    if pooled.is_empty() || own.len() > MOST_OWN_UNKNOWNS {
        return Ok(None);
    }
    let middle = draws.count() / 2;
    let point: Vec<_> = draws
        .unknowns()
        .iter()
        .map(|it| it.values[middle])
        .collect();
    let mut likelihood = kind.likelihood(problem, &inference.observed.series)?;
    let of_data = slopes_by_condition(&mut *likelihood, problem, &point);

    let mut pulls = vec![Pulls::default(); pooled.len()];
    let mut compared = 0;
    let chosen = replicates.min(MOST_REPLICATES);
    for replicate in (0..chosen).map(|index| index * replicates / chosen) {
        let Some(of_data) = &of_data[replicate] else {
            continue;
        };
        let Some(mut sets) = simulated_slopes(inference, kind, replicate, &point).await? else {
            continue;
        };
        sets.push(of_data.clone());
        let by = |&unknown: &usize| sets.iter().map(|set| set[unknown]).collect::<Slopes>();
        let mut basis = Vec::new();
        for slopes in own.iter().map(by) {
            basis.extend(beyond(slopes, &basis));
        }
        for (pulls, slopes) in pulls.iter_mut().zip(pooled.iter().map(by)) {
            let net = (!own.is_empty()).then(|| beyond(slopes.clone(), &basis));
            pulls.net.extend(net.flatten());
            pulls.whole.extend(beyond(slopes, &[]));
        }
        compared += 1;
    }
    let mut tests = Vec::new();
    for (&unknown, Pulls { whole, net }) in pooled.iter().zip(&pulls) {
        for (pulls, own) in [(whole, 0), (net, own.len())] {
            tests.extend((pulls.len() > 1).then(|| (unknown, Test::of(pulls, own))));
        }
    }
    let level = FALSE_ALARMS / tests.len() as f64;
    let failed = tests.iter().filter(|(_, test)| test.chance < level);
    let finding = match failed.max_by(|a, b| a.1.excess.total_cmp(&b.1.excess)) {
        Some(&(unknown, _)) => Pooling::Differ(described(&problem.model, unknown, prior)),
        None if tests.is_empty() => return Ok(None),
        None => Pooling::Alike {
            compared,
            replicates,
        },
    };
    Ok(Some(Finding::Pooling(finding).into()))
}

/// Whether it moves what a replicate is expected to show, and could have levels without upsetting another's prior.
fn can_vary(model: &Model, unknown: usize) -> bool {
    let mut graph = model.graph.clone();
    let mut roots = model.motion();
    for observation in &model.observations {
        if let Outcome::From(law) = &observation.outcome {
            roots.push(law.centre(&mut graph));
        }
    }
    let priors = model.unknowns.iter().flat_map(|it| &it.law.arguments);
    let parents = graph.unknowns(&priors.copied().collect::<Vec<_>>());
    graph.unknowns(&roots).contains(&unknown)
        && !parents.contains(&unknown)
        && !model.is_level(unknown)
        && !model.unknowns[unknown].law.family.whole
}

fn described(model: &Model, unknown: usize, prior: &Draws) -> Pooled {
    let before = &prior.quantities[unknown];
    Pooled {
        name: before.name.clone(),
        bounds: model.unknowns[unknown].law.bounds(&mut model.graph.clone()),
        prior_width: before.quantile(0.75) - before.quantile(0.25),
    }
}

/// Each condition's gradient by its run's unknowns, if that is finite.
fn slopes_by_condition(
    likelihood: &mut dyn Likelihood,
    problem: &Problem,
    point: &[f64],
) -> Vec<Option<Vec<f64>>> {
    let mut all = vec![None; problem.conditions.len()];
    likelihood.by_condition(point, &mut |condition, total, slopes| {
        let is_sound = total.is_finite() && slopes.iter().all(|slope| slope.is_finite());
        all[condition] = is_sound.then(|| slopes.to_vec());
    });
    all
}

/// The gradient of each of [`SETS`] data sets like one replicate's. Nothing unless every one has it.
async fn simulated_slopes(
    inference: &Inference<'_>,
    kind: ExactKind,
    replicate: usize,
    point: &[f64],
) -> Result<Option<Vec<Vec<f64>>>> {
    let observed = &inference.observed;
    let width = observed.columns.len();
    let rows = &observed.series.groups[replicate].rows;
    let cells = &observed.cells[rows.start * width..rows.end * width];
    if SETS * cells.len() > MOST_CELLS {
        return Ok(None);
    }
    let mut simulator = (*inference.simulator).clone();
    let condition = simulator.problem.conditions.swap_remove(replicate);
    simulator.problem.conditions = vec![condition.clone()];
    let seed = inference.seed.stage("pooling").item(replicate);
    let points = Points::repeat(point, SETS);
    let bank = simulator.run(
        &points,
        Record::Observations,
        seed,
        false,
        inference.context,
    );
    let bank = bank.await?;
    if bank.statuses.iter().any(|&status| status != Status::Ok) {
        return Ok(None);
    }
    let column = |(column, name): (usize, &String)| {
        let pairs = bank.rows.iter().zip(cells.iter().cycle());
        let own = pairs.skip(column).step_by(width);
        let values = own.map(|(&value, seen)| if seen.is_nan() { f64::NAN } else { value });
        (name.clone(), values.collect())
    };
    let series = Series::new(
        None,
        observed.columns.iter().enumerate().map(column).collect(),
    );
    let mut problem = simulator.problem;
    problem.conditions = vec![condition; SETS];
    let mut likelihood = kind.likelihood(&problem, &series)?;
    let slopes = slopes_by_condition(&mut *likelihood, &problem, point);
    Ok(slopes.into_iter().collect())
}

/// The sum of products over the simulated sets.
fn product(left: &Slopes, right: &Slopes) -> f64 {
    dot(&left[..SETS], &right[..SETS])
}

/// The part of `slopes` that the orthogonal `basis` does not account for, if there is any.
fn beyond(mut slopes: Slopes, basis: &[Slopes]) -> Option<Slopes> {
    let whole = product(&slopes, &slopes);
    for other in basis {
        let share = product(&slopes, other) / product(other, other);
        add_scaled(&mut slopes, -share, other);
    }
    (product(&slopes, &slopes) > LEAST_SHARE * whole).then_some(slopes)
}

struct Test {
    /// How far the data's Q lies above the simulated ones, as a multiple of their mean.
    excess: f64,
    /// The chance of one as great, if the replicates share the unknown.
    chance: f64,
}

impl Test {
    /// `pulls` has each replicate's slopes, beyond those by so many `own` unknowns.
    fn of(pulls: &[Slopes], own: usize) -> Self {
        let variances = pulls.iter().map(|it| product(it, it) / SETS as f64);
        let variances: Vec<_> = variances.collect();
        // Each variance is an estimate, whose error would pass a large common shift off as a departure.
        let squared_error = |slopes: &Slopes| {
            let squares: Vec<_> = slopes[..SETS].iter().map(|it| it * it).collect();
            sd(&squares) * sd(&squares) / SETS as f64
        };
        let squared_errors: Vec<_> = pulls.iter().map(squared_error).collect();
        let cochran = |set: usize| {
            let slopes = pulls.iter().map(|it| it[set]);
            let common = slopes.clone().sum::<f64>() / variances.iter().sum::<f64>();
            let estimates = variances.iter().zip(&squared_errors);
            let squares = slopes.zip(estimates).map(|(slope, (variance, error))| {
                let departure = slope - common * variance;
                departure * departure / (variance + common * common * error)
            });
            squares.sum::<f64>()
        };
        let simulated: Vec<_> = (0..SETS).map(cochran).collect();
        // The projections were fitted to the simulated sets, and so leave less of those than of any other.
        let observed = cochran(SETS) * (SETS - own) as f64 / (SETS + own + 2) as f64;
        let excess = observed / mean(&simulated);
        // Satterthwaite's gamma reaches past the sets, but is never narrower than the chi-squared of normal slopes.
        let sharpness = mean(&simulated) / sd(&simulated);
        let shape = (sharpness * sharpness).min((pulls.len() - 1) as f64 / 2.0);
        let is_beyond = simulated.iter().all(|&it| it < observed);
        let below = cdf::gamma(shape, shape * excess).filter(|_| is_beyond);
        Self {
            excess,
            chance: below.map_or(1.0, |below| 1.0 - below),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Rng, Seed};
    use rand::RngExt;
    use rand_distr::{Exp1, StandardNormal};

    /// How many of 1,000 tests at the level 0.01 fail, with five replicates whose information runs from 1 to 25.
    fn alarms(noise: fn(&mut Rng) -> f64, shift: impl Fn(usize) -> f64) -> usize {
        let mut rng = Seed(1).rng();
        let mut fails = || {
            let pull = |replicate: usize| {
                let scale = (replicate + 1) as f64;
                let mut slopes: Slopes = (0..=SETS).map(|_| scale * noise(&mut rng)).collect();
                slopes[SETS] += scale * scale * shift(replicate);
                slopes
            };
            Test::of(&(0..5).map(pull).collect::<Vec<_>>(), 0).chance < 0.01
        };
        (0..1000).filter(|_| fails()).count()
    }

    #[test]
    fn only_a_shift_that_differs_between_replicates_raises_alarms() {
        let normal: fn(&mut Rng) -> f64 = |rng| rng.sample(StandardNormal);
        let skewed: fn(&mut Rng) -> f64 = |rng| rng.sample::<f64, _>(Exp1) - 1.0;
        for noise in [normal, skewed] {
            assert!(alarms(noise, |_| 0.0) <= 15);
            assert!(alarms(noise, |_| 3.0) <= 15, "a shift that they share");
            assert!(alarms(noise, |replicate| [1.5, -1.5][replicate % 2]) > 950);
        }
    }
}
