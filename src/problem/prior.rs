//! The joint prior: each unknown's law, cut down by the model's constraints.

use super::AncestralSampler;
use super::Points;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::{Rng, Seed, quantile, rounded, sorted};
use crate::model::{Graph, Model, Named, Node, Signature, Variable, expand};

/// A prior whose constraints refuse this many draws in a row is as good as empty.
const MOST_REFUSALS: u32 = 200_000;
/// So many draws put a median within about 0.02 sd, and an odd number makes it one of them.
const DRAWS_FOR_MEDIANS: usize = 4001;
/// A median from draws has no more figures worth showing.
const ESTIMATED_FIGURES: usize = 4;
/// Few enough to drop a computed quantile's rounding, so that the median of `lognormal(0, 1)` is 1.
const COMPUTED_FIGURES: usize = 12;
/// A browser takes longer to compile one function for more unknowns than the interpreter would lose.
const MOST_COMPILED_UNKNOWNS: usize = 128;

pub struct Prior {
    pub names: Vec<String>,
    /// The least and greatest value of each unknown, which may be infinite.
    pub bounds: Vec<[f64; 2]>,
    pub sampler: AncestralSampler,
    constraints: Vec<Named>,
    tests: Kernel<1>,
    density: Kernel<1>,
    gradient: Kernel<1>,
    reported: Kernel<1>,
    outputs: Vec<f64>,
}

/// A kernel that is passed a point.
pub(super) fn of_unknowns(graph: &Graph, model: &Model, outputs: &[Node]) -> Kernel<1> {
    let signature = Signature {
        passed: &model.unknown_variables(),
        ..Signature::default()
    };
    let mut kernel = match model.unknowns.len() > MOST_COMPILED_UNKNOWNS {
        true => Kernel::interpreted(graph, &signature, outputs),
        false => Kernel::new(graph, &signature, outputs),
    };
    kernel.fix(&[]);
    kernel
}

impl Prior {
    pub fn new(model: &Model) -> Self {
        let mut graph = model.graph.clone();
        let terms = model.unknowns.iter().enumerate().map(|(index, unknown)| {
            let value = graph.variable(Variable::Unknown(index));
            unknown.law.log_density(&mut graph, value)
        });
        let terms: Vec<_> = terms.collect();
        let tests: Vec<_> = model
            .constraints
            .iter()
            .map(|constraint| constraint.node)
            .collect();
        let sum = graph.sum(&terms);
        let total = tests.iter().fold(sum, |total, &test| {
            expand(
                &mut graph,
                "if(test, total, -1/0)",
                &[("test", test), ("total", total)],
            )
        });
        let mut parts = vec![Vec::new(); terms.len()];
        for partial in graph.sparse_jacobian(&terms) {
            parts[partial.unknown].push(partial.node);
        }
        let slopes: Vec<_> = parts.iter().map(|parts| graph.sum(parts)).collect();
        let reported: Vec<_> = model.reported.iter().map(|formula| formula.node).collect();
        let kernel = |outputs: &[Node]| of_unknowns(&graph, model, outputs);
        Self {
            names: model.unknown_names(),
            sampler: AncestralSampler::of_unknowns(model),
            constraints: model.constraints.clone(),
            tests: kernel(&tests),
            density: kernel(&[total]),
            gradient: kernel(&slopes),
            reported: kernel(&reported),
            outputs: vec![0.0; tests.len()],
            bounds: model
                .unknowns
                .iter()
                .map(|unknown| unknown.law.bounds(&mut graph))
                .collect(),
        }
    }

    /// Up to a constant. Minus infinity outside the prior.
    pub fn log_density(&mut self, point: &[f64]) -> f64 {
        let mut total = [0.0];
        self.density.call_one(point, &mut total);
        if total[0].is_nan() {
            f64::NEG_INFINITY
        } else {
            total[0]
        }
    }

    /// Writes the gradient of [`Self::log_density`].
    pub fn gradient(&mut self, point: &[f64], out: &mut [f64]) {
        self.gradient.call_one(point, out);
    }

    /// Writes the values of the model's reported formulas.
    pub fn reported(&mut self, point: &[f64], out: &mut [f64]) {
        self.reported.call_one(point, out);
    }

    pub fn broken_constraint(&mut self, point: &[f64]) -> Option<usize> {
        self.tests.call_one(point, &mut self.outputs);
        self.outputs.iter().position(|&holds| holds == 0.0)
    }

    pub fn sample(&mut self, rng: &mut Rng, point: &mut [f64]) -> Result<()> {
        let mut hardest = None;
        for _ in 0..MOST_REFUSALS {
            self.sampler.fill(point, rng);
            if point.iter().all(|value| value.is_finite()) {
                let Some(broken) = self.broken_constraint(point) else {
                    return Ok(());
                };
                hardest = hardest.max(Some(broken));
            }
        }
        Err(match hardest.map(|index| &self.constraints[index]) {
            Some(Named { name, place, .. }) => Error::new(format!(
                "The prior is empty: no values meet `require {name}`."
            ))
            .at(*place)
            .hint("Loosen the constraint, or move the priors so that they can meet it."),
            None => {
                let name = &self.names[point
                    .iter()
                    .position(|value| !value.is_finite())
                    .unwrap_or(0)];
                Error::new(format!(
                    "The prior is empty: `{name}` never gets a finite value."
                ))
                .hint("Check its distribution's arguments.")
            }
        })
    }

    pub fn draw(&mut self, count: usize, seed: Seed) -> Result<Points> {
        let mut points = Points::default();
        let mut point = vec![0.0; self.names.len()];
        let mut rng = seed.rng();
        for _ in 0..count {
            self.sample(&mut rng, &mut point)?;
            points.push(&point);
        }
        Ok(points)
    }

    /// Each unknown's own quantile, taking those that it depends on at theirs, and ignoring constraints.
    pub fn quantiles(&mut self, share: f64) -> Vec<f64> {
        let mut point = vec![0.0; self.names.len()];
        self.sampler.fill_with(&mut point, |_, law, arguments| {
            rounded(law.quantile(arguments, share), COMPUTED_FIGURES)
        });
        point
    }

    /// Each unknown's median. Under constraints they are estimated from draws, and moved inside if they are not.
    pub fn medians(&mut self) -> Result<Vec<f64>> {
        let plain = self.quantiles(0.5);
        if self.constraints.is_empty() && plain.iter().all(|value| value.is_finite()) {
            return Ok(plain);
        }
        let draws = self.draw(DRAWS_FOR_MEDIANS, Seed(0).stage("medians"))?;
        let columns: Vec<_> = (0..plain.len())
            .map(|index| sorted(draws.iter().map(|point| point[index])))
            .collect();
        let medians: Vec<_> = columns
            .iter()
            .map(|column| rounded(quantile(column, 0.5), ESTIMATED_FIGURES))
            .collect();
        if self.broken_constraint(&medians).is_none() {
            return Ok(medians);
        }
        let rank =
            |index: usize, value: f64| columns[index].partition_point(|&other| other < value);
        let off_centre = |point: &&[f64]| {
            point
                .iter()
                .enumerate()
                .map(|(at, &value)| rank(at, value).abs_diff(draws.count / 2))
                .sum::<usize>()
        };
        Ok(draws
            .iter()
            .min_by_key(off_centre)
            .expect("there are draws")
            .to_vec())
    }
}
