//! One factor of a learned likelihood: its flows, and the rows of the data that they explain.

use super::dataset::{Dataset, pattern};
use super::emulator::{Emulator, Factor, previous_row_context};
use crate::flow::{Flow, Pass};
use crate::mcmc::log_sum_exp;
use crate::problem::Space;
use indexmap::IndexMap;
use std::iter::repeat_n;

/// A row of discrete values gets this many nodes for each time that a typical row occurs, since its error counts so often.
const NODES_PER_OCCURRENCE: usize = 4;
const MOST_NODES: usize = 32;
/// With more distinct rows than this, one node for each occurrence will do: the rows' errors cancel.
const MANY_ROWS: usize = 200;

pub struct FactorRows<'a> {
    factor: &'a Factor,
    inverted: bool,
    pass: Pass,
    /// Each distinct row's scaled inputs, but for the unknowns, at each of its nodes.
    rows: Vec<Vec<f32>>,
    /// How often each distinct row occurs.
    counts: Vec<f64>,
    /// How many nodes a row has.
    nodes: usize,
}

/// A discrete value's probability is the flow's mean density over some nodes in its cell.
struct Quadrature {
    nodes: usize,
    /// The nodes differ from row to row, as they did in training.
    is_shifted: bool,
}

impl Quadrature {
    fn new(is_discrete: bool, rows: usize, distinct_rows: usize) -> Self {
        let is_shifted = distinct_rows > MANY_ROWS;
        let per_occurrence = if is_shifted { 1 } else { NODES_PER_OCCURRENCE };
        let nodes = if is_discrete {
            (per_occurrence * rows / distinct_rows.max(1)).min(MOST_NODES)
        } else {
            1
        };
        Self { nodes, is_shifted }
    }

    /// Where a node is in a column's cell, from −½ to ½.
    fn place(&self, row: usize, node: usize, column: usize) -> f64 {
        // Each column takes the strata in another order, as in a Latin hypercube.
        let stratum = (node * (2 * column + 1) + column) % self.nodes;
        let shift = if self.is_shifted {
            // An irrational step for each column: √2.1, √3.1 and so on.
            row as f64 * ((column + 2) as f64 + 0.1).sqrt()
        } else {
            0.0
        };
        (stratum as f64 + (0.5 + shift).fract()) / self.nodes as f64 - 0.5
    }
}

impl<'a> FactorRows<'a> {
    pub fn new(factor: &'a Factor, emulator: &Emulator, data: &Dataset) -> Self {
        let flow = &factor.members[0];
        let distinct = distinct_rows(factor, emulator.chained, data);
        let is_discrete = flow.features.is_discrete() && !emulator.inverted;
        let quadrature = Quadrature::new(is_discrete, data.rows(), distinct.len());
        let mut rows = Vec::new();
        for (row, bits) in distinct.keys().enumerate() {
            let values: Vec<f64> = bits.iter().copied().map(f64::from_bits).collect();
            for node in 0..quadrature.nodes {
                rows.push(if emulator.inverted {
                    flow.context.apply(&values, |_| 0.0).collect()
                } else {
                    scale_row(flow, &values, |column| quadrature.place(row, node, column))
                });
            }
        }
        Self {
            factor,
            inverted: emulator.inverted,
            pass: flow.maf.pass(),
            rows,
            counts: distinct.into_values().collect(),
            nodes: quadrature.nodes,
        }
    }

    /// How often a flow is evaluated for one point.
    pub fn evaluations(&self) -> usize {
        self.rows.len()
    }

    /// How many of the data's numbers it explains.
    pub fn cells(&self) -> f64 {
        self.occurrences() * self.factor.columns.len() as f64
    }

    fn occurrences(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// The sum of squares of the noise that the first flow turns the rows into.
    pub fn square_noise(&mut self, point: &[f64]) -> f64 {
        let flow = &self.factor.members[0];
        let point: Vec<f32> = flow.context.apply(point, |_| 0.0).collect();
        let first_nodes = self.rows.iter().step_by(self.nodes);
        let inputs = first_nodes.map(|row| (&point[..], &row[..]));
        let mut squares = Vec::new();
        flow.evaluate_scaled(
            &mut self.pass,
            inputs,
            |_, pass| pass.square_noise(),
            &mut squares,
        );
        let counted = squares.iter().zip(&self.counts);
        counted
            .map(|(&square, count)| f64::from(square) * count)
            .sum()
    }

    /// A row's density is the mean of the members'. If they are inverted, its likelihood is q(unknowns | row)/prior.
    pub fn add_log_likelihoods(
        &mut self,
        points: &[Vec<f64>],
        space: &mut Space,
        totals: &mut [f64],
    ) {
        let flow = &self.factor.members[0];
        let mut scaled = Vec::with_capacity(points.len());
        for (point, total) in points.iter().zip(&mut *totals) {
            if self.inverted {
                let free = space.free(point);
                let (_, log_prior) = space.locate(&free);
                *total +=
                    self.occurrences() * (flow.features.log_slope(&free, |_| 0.0) - log_prior);
                scaled.push(flow.features.apply(&free, |_| 0.0).collect());
            } else {
                scaled.push(flow.context.apply(point, |_| 0.0).collect());
            }
        }
        let log_densities = self.log_densities(&scaled);
        let per_member = points.len() * self.rows.len();
        let mut terms = Vec::new();
        for (point, total) in totals.iter_mut().enumerate() {
            for (row, count) in self.counts.iter().enumerate() {
                let first = point * self.rows.len() + row * self.nodes;
                terms.clear();
                for member in log_densities.chunks(per_member) {
                    terms.extend(member[first..][..self.nodes].iter().copied().map(f64::from));
                }
                let log_density = match terms[..] {
                    [only] => only,
                    _ => log_sum_exp(&terms),
                };
                *total += count * log_density;
            }
        }
    }

    /// For each member, for each scaled point, for each row at each node.
    fn log_densities(&mut self, points: &[Vec<f32>]) -> Vec<f32> {
        let Self {
            factor,
            inverted,
            pass,
            rows,
            ..
        } = self;
        let inverted = *inverted;
        let mut log_densities =
            Vec::with_capacity(factor.members.len() * points.len() * rows.len());
        for flow in &factor.members {
            let pairs = points
                .iter()
                .flat_map(|point| rows.iter().map(move |row| (&point[..], &row[..])));
            let inputs =
                pairs.map(|(point, row)| if inverted { (row, point) } else { (point, row) });
            flow.evaluate_scaled(
                pass,
                inputs,
                |log_density, _| log_density,
                &mut log_densities,
            );
        }
        log_densities
    }
}

/// The bits of each distinct row of the factor's pattern, after those of its context if it is `chained`, with its count.
fn distinct_rows(factor: &Factor, chained: bool, data: &Dataset) -> IndexMap<Vec<u64>, f64> {
    let mut distinct = IndexMap::new();
    for run in &data.runs {
        let mut previous = None;
        for row in run.chunks(data.width) {
            if pattern(row) == factor.pattern {
                let context = previous_row_context(previous, data.width).filter(|_| chained);
                let features = factor.columns.iter().map(|&column| row[column]);
                let bits = context.chain(features).map(f64::to_bits).collect();
                *distinct.entry(bits).or_default() += 1.0;
            }
            previous = Some(row);
        }
    }
    distinct
}

/// Scales a flow's inputs after the unknowns: the rest of its context, and its features.
fn scale_row(flow: &Flow, values: &[f64], place: impl Fn(usize) -> f64) -> Vec<f32> {
    let (context, features) = values.split_at(values.len() - flow.features.width());
    let unknowns = flow.context.width() - context.len();
    let whole_context = repeat_n(&f64::NAN, unknowns).chain(context);
    let context = flow.context.apply(whole_context, |_| 0.0).skip(unknowns);
    context
        .chain(flow.features.apply(features, place))
        .collect()
}
