//! An emulator with one data set, scaled once so that it can be scored at many points.

use super::emulator::{Emulator, Term, link};
use super::reader::{Dataset, pattern};
use crate::error::Result;
use crate::flow::Pass;
use crate::infer::posterior::Space;
use crate::likelihood::{Likelihood, Properties};
use crate::math::Seed;
use crate::mcmc::log_sum_exp;
use crate::model::Model;
use crate::work::Context;
use futures::future::LocalBoxFuture;
use indexmap::IndexMap;
use ndarray::Array2;

/// About this many rows are scored between pauses.
const SLICE: usize = 1024;
/// More distinct rows than this are many.
const CROWDED: usize = 200;

pub struct Evaluator<'a> {
    pub emulator: &'a Emulator,
    parts: Vec<Part<'a>>,
    trials: usize,
}

/// The rows that one term explains.
struct Part<'a> {
    term: &'a Term,
    pass: Pass,
    /// Each distinct row's scaled inputs, but for the unknowns, once for each of its `places`.
    rows: Vec<Vec<f32>>,
    /// How often each distinct row occurs.
    counts: Vec<f64>,
    /// A discrete value's probability is the flow's mean density over this many places in its cell.
    places: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(emulator: &'a Emulator, data: &Dataset) -> Self {
        let parts = emulator
            .terms
            .iter()
            .map(|term| Part::new(term, emulator, data));
        Self {
            emulator,
            parts: parts.collect(),
            trials: data.trials,
        }
    }

    /// The log likelihood at each point, up to a constant, given that every run was valid.
    pub async fn log_likelihoods(
        &mut self,
        points: &[Vec<f64>],
        space: &mut Space,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let tilt = |point: &Vec<f64>| {
            self.emulator
                .tilt
                .as_ref()
                .map_or(0.0, |tilt| -tilt.at(&space.free(point)))
        };
        let mut totals: Vec<f64> = points.iter().map(tilt).collect();
        for part in &mut self.parts {
            let size = SLICE.div_ceil(part.rows.len().max(1));
            for (points, totals) in points.chunks(size).zip(totals.chunks_mut(size)) {
                part.add_log_likelihoods(points, self.emulator.inverted.then_some(space), totals);
                context.pause().await?;
            }
        }
        Ok(totals)
    }

    /// The log of the chance, at each point, that every run behind the data was valid.
    pub fn log_chances(&self, points: &[Vec<f64>]) -> Vec<f64> {
        let (Some(chance), Some(first)) = (&self.emulator.chance, points.first()) else {
            return vec![0.0; points.len()];
        };
        let points = Array2::from_shape_fn((points.len(), first.len()), |(row, column)| {
            points[row][column]
        });
        chance
            .log_chances(points.view())
            .into_iter()
            .map(|each| each * self.trials as f64)
            .collect()
    }

    /// The mean square of the noise that the flows turn the data into at a point, and how many numbers that is over.
    /// Data like the simulations' give about 1.
    pub fn mean_square_noise(&mut self, point: &[f64]) -> (f64, f64) {
        let mut sum = 0.0;
        let mut count = 0.0;
        for part in &mut self.parts {
            let flow = &part.term.members[0];
            let mut squares = Vec::new();
            let head: Vec<f32> = flow.context.apply(point, |_| 0.0).collect();
            let rows = part
                .rows
                .iter()
                .step_by(part.places)
                .map(|row| (&head[..], &row[..]));
            flow.score_scaled(
                &mut part.pass,
                rows,
                |_, pass| pass.square_noise(),
                &mut squares,
            );
            sum += squares
                .iter()
                .zip(&part.counts)
                .map(|(&square, count)| f64::from(square) * count)
                .sum::<f64>();
            count += part.counts.iter().sum::<f64>() * part.term.columns.len() as f64;
        }
        (sum / count, count)
    }
}

impl<'a> Part<'a> {
    fn new(term: &'a Term, emulator: &Emulator, data: &Dataset) -> Self {
        let mut distinct = IndexMap::<Vec<u64>, f64>::new();
        for run in &data.runs {
            let befores = [None].into_iter().chain(run.chunks(data.width).map(Some));
            for (row, before) in run
                .chunks(data.width)
                .zip(befores)
                .filter(|(row, _)| pattern(row) == term.pattern)
            {
                let link = link(before, data.width).filter(|_| emulator.chained);
                let values = link.chain(term.columns.iter().map(|&column| row[column]));
                *distinct
                    .entry(values.map(f64::to_bits).collect())
                    .or_default() += 1.0;
            }
        }
        let flow = &term.members[0];
        // Among many distinct rows one place each will do, if it differs from row to row as it did in training.
        let is_crowded = distinct.len() > CROWDED;
        let places = if flow.features.is_discrete() && !emulator.inverted {
            (if is_crowded { 1 } else { 4 } * data.rows() / distinct.len().max(1)).min(32)
        } else {
            1
        };
        let scaled = |bits: &Vec<u64>, row: usize, place: usize| -> Vec<f32> {
            let values: Vec<f64> = bits.iter().copied().map(f64::from_bits).collect();
            if emulator.inverted {
                return flow.context.apply(&values, |_| 0.0).collect();
            }
            let (link, features) = values.split_at(values.len() - term.columns.len());
            let unknowns = flow.context.width() - link.len();
            let link = flow
                .context
                .apply(std::iter::repeat_n(&f64::NAN, unknowns).chain(link), |_| {
                    0.0
                })
                .skip(unknowns);
            // Each column takes the places in another order, as in a Latin hypercube.
            let within = |column: usize| {
                let turn = if is_crowded {
                    row as f64 * ((column + 2) as f64 + 0.1).sqrt()
                } else {
                    0.0
                };
                (((place * (2 * column + 1) + column) % places) as f64 + (0.5 + turn).fract())
                    / places as f64
                    - 0.5
            };
            link.chain(flow.features.apply(features, within)).collect()
        };
        let rows = distinct
            .keys()
            .enumerate()
            .flat_map(|(row, bits)| (0..places).map(move |place| scaled(bits, row, place)))
            .collect();
        Self {
            term,
            pass: flow.maf.pass(),
            rows,
            counts: distinct.into_values().collect(),
            places,
        }
    }

    /// A row's density is the mean of the members'. With `inverted`, each row's likelihood is q(unknowns | row)/prior.
    fn add_log_likelihoods(
        &mut self,
        points: &[Vec<f64>],
        mut inverted: Option<&mut Space>,
        totals: &mut [f64],
    ) {
        let first = &self.term.members[0];
        let is_inverted = inverted.is_some();
        let scaled = points
            .iter()
            .zip(totals.iter_mut())
            .map(|(point, total)| -> Vec<f32> {
                let Some(space) = &mut inverted else {
                    return first.context.apply(point, |_| 0.0).collect();
                };
                let free = space.free(point);
                *total += self.counts.iter().sum::<f64>()
                    * (first.features.log_slope(&free, |_| 0.0) - space.locate(&free).1);
                first.features.apply(&free, |_| 0.0).collect()
            });
        let scaled: Vec<_> = scaled.collect();
        let mut densities =
            Vec::with_capacity(self.term.members.len() * points.len() * self.rows.len());
        for flow in &self.term.members {
            let pairs = scaled
                .iter()
                .flat_map(|point| self.rows.iter().map(move |row| (&point[..], &row[..])));
            let pairs = pairs.map(|(point, row)| {
                if is_inverted {
                    (row, point)
                } else {
                    (point, row)
                }
            });
            flow.score_scaled(
                &mut self.pass,
                pairs,
                |log_density, _| log_density,
                &mut densities,
            );
        }
        let each_member = points.len() * self.rows.len();
        let mut terms = Vec::new();
        for (point, total) in totals.iter_mut().enumerate() {
            for (row, count) in self.counts.iter().enumerate() {
                let at = point * self.rows.len() + row * self.places;
                terms.clear();
                terms.extend(
                    densities
                        .chunks(each_member)
                        .flat_map(|member| &member[at..at + self.places])
                        .map(|&term| f64::from(term)),
                );
                *total += count
                    * if let [only] = terms[..] {
                        only
                    } else {
                        log_sum_exp(&terms)
                    };
            }
        }
    }
}

/// A learned likelihood of one data set, raised to a power.
pub struct Neural<'a> {
    evaluator: Evaluator<'a>,
    space: Space,
    power: f64,
}

impl<'a> Neural<'a> {
    pub fn new(model: &Model, emulator: &'a Emulator, data: &Dataset, power: f64) -> Self {
        Self {
            evaluator: Evaluator::new(emulator, data),
            space: Space::new(model),
            power,
        }
    }
}

impl Likelihood for Neural<'_> {
    fn properties(&self) -> Properties {
        Properties {
            has_gradient: false,
            is_noisy: false,
            is_normalised: false,
        }
    }

    fn log_likelihoods<'a>(
        &'a mut self,
        points: &'a [Vec<f64>],
        _: Seed,
        context: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Vec<f64>>> {
        Box::pin(async move {
            let is_covered = |&index: &usize| {
                self.evaluator
                    .emulator
                    .covers(&self.space.free(&points[index]))
            };
            let covered: Vec<_> = (0..points.len()).filter(is_covered).collect();
            let own: Vec<_> = covered.iter().map(|&index| points[index].clone()).collect();
            let given_valid = self
                .evaluator
                .log_likelihoods(&own, &mut self.space, context)
                .await?;
            let of_valid = self.evaluator.log_chances(&own);
            let mut totals = vec![f64::NEG_INFINITY; points.len()];
            for (place, index) in covered.into_iter().enumerate() {
                totals[index] = self.power * (given_valid[place] + of_valid[place]);
            }
            Ok(totals)
        })
    }
}
