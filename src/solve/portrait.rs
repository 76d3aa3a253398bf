//! The phase portrait of a model with two states: its vector field, nullclines and equilibria.
//!
//! It is of the deterministic skeleton: noise is off, and fluctuating parameters rest at their means. A model whose
//! rates change with time, or that has other states, has no portrait.

use crate::kernel::Kernel;
use crate::model::{Model, Signature, Variable};
use crate::table::{Table, Tables};

type Point = [f64; 2];

const ARROWS: usize = 15;
/// Cells along each side of the mesh on which the rates' zeros are sought.
const CELLS: usize = 64;
const MOST_EQUILIBRIA: usize = 24;

pub struct Portrait {
    pub names: [String; 2],
    /// The two rates, then their derivatives by the first state, then by the second.
    kernel: Kernel<1>,
}

impl Portrait {
    pub fn new(model: &Model, unknowns: &[f64]) -> Option<Self> {
        let own: Vec<_> = (0..model.states.len())
            .filter(|&index| !model.states[index].fluctuation)
            .collect();
        // A map's nullclines and stability are not those of its mean rate of change.
        let own: [usize; 2] = own.try_into().ok().filter(|_| model.map.is_none())?;
        let mut graph = model.graph.clone();
        let states = own.map(Variable::State);
        let rates = graph.substitute(
            &own.map(|index| model.states[index].rate),
            |graph, variable| match variable {
                Variable::State(index) if model.states[index].fluctuation => {
                    model.states[index].start
                }
                Variable::Noise(_) => Some(graph.constant(0.0)),
                _ => None,
            },
        );
        let fixed: Vec<_> = (0..unknowns.len()).map(Variable::Unknown).collect();
        if !graph
            .variables(&rates)
            .iter()
            .all(|variable| states.contains(variable) || fixed.contains(variable))
        {
            return None;
        }
        let outputs = [rates.clone(), graph.jacobian(&rates, &states)].concat();
        let mut kernel = Kernel::interpreted(
            &graph,
            &Signature {
                passed: &states,
                fixed: &fixed,
                live: &[],
            },
            &outputs,
        );
        kernel.fix_one(unknowns);
        Some(Self {
            names: own.map(|index| model.states[index].name.clone()),
            kernel,
        })
    }

    /// The tables `field`, `nullclines` and `equilibria`, between two opposite corners.
    pub fn tables(&mut self, low: Point, high: Point) -> Tables {
        let place =
            |shares: Point| [0, 1].map(|side| low[side] + shares[side] * (high[side] - low[side]));
        let mesh = |count: usize| {
            (0..count * count).map(move |at| {
                place([at / count, at % count].map(|step| step as f64 / (count - 1) as f64))
            })
        };
        let field: Vec<_> = mesh(ARROWS)
            .flat_map(|point| [point, [0, 1].map(|side| self.at(point)[side])])
            .flatten()
            .collect();

        let nodes: Vec<_> = mesh(CELLS + 1)
            .map(|point| (point, self.at(point)))
            .collect();
        let mut lines = [Vec::new(), Vec::new()];
        let mut equilibria = Vec::<(Point, &str)>::new();
        let size = [0, 1].map(|side| (high[side] - low[side]) / CELLS as f64);
        let near = |a: Point, b: Point, cells: f64| {
            (0..2).all(|side| (a[side] - b[side]).abs() <= cells * size[side])
        };
        for first in (0..CELLS * CELLS).map(|cell| cell + cell / CELLS) {
            let corners =
                [first, first + 1, first + CELLS + 2, first + CELLS + 1].map(|node| nodes[node]);
            let crossings = [0, 1].map(|state| self.crossings(&corners, state));
            for (line, crossings) in lines.iter_mut().zip(&crossings) {
                line.extend(
                    crossings
                        .as_chunks()
                        .0
                        .iter()
                        .flat_map(|&[from, to]| [from, to, [f64::NAN; 2]]),
                );
            }
            if let (Some(&start), false) = (crossings[0].first(), crossings[1].is_empty())
                && equilibria.len() < MOST_EQUILIBRIA
                && let Some((point, kind)) = self.equilibrium(start, size)
                && near(point, start, 2.0)
                && !equilibria.iter().any(|&(known, _)| near(known, point, 0.5))
            {
                equilibria.push((point, kind));
            }
        }

        let states = self
            .names
            .iter()
            .zip(&lines)
            .flat_map(|(name, line)| line.iter().map(move |_| name));
        let (points, kinds): (Vec<_>, Vec<_>) = equilibria.into_iter().unzip();
        Tables::from([
            (
                "field".into(),
                Table::from_rows(&["x", "y", "dx", "dy"], &field),
            ),
            (
                "nullclines".into(),
                Table::from_rows(&["x", "y"], lines.concat().as_flattened())
                    .with_text("state", states),
            ),
            (
                "equilibria".into(),
                Table::from_rows(&["x", "y"], points.as_flattened()).with_text("kind", kinds),
            ),
        ])
    }

    fn at(&mut self, point: Point) -> [f64; 6] {
        let mut out = [0.0; 6];
        self.kernel.call_one(&point, &mut out);
        out
    }

    /// Where a state's rate is zero on the edges of a cell (marching squares). A pole changes sign too, but grows.
    fn crossings(&mut self, corners: &[(Point, [f64; 6]); 4], state: usize) -> Vec<Point> {
        let edges = (0..4).filter_map(|edge| {
            let [(from, a), (to, b)] = [corners[edge], corners[(edge + 1) % 4]]
                .map(|(point, rates)| (point, rates[state]));
            let point = ((a > 0.0) != (b > 0.0))
                .then(|| [0, 1].map(|side| from[side] + a / (a - b) * (to[side] - from[side])))?;
            let rate = self.at(point)[state].abs();
            (rate <= a.abs().min(b.abs()) || rate <= 0.2 * (a - b).abs()).then_some(point)
        });
        edges.collect()
    }

    /// Newton's method, then the kind of equilibrium from the Jacobian's trace and determinant.
    fn equilibrium(&mut self, mut point: Point, cell: Point) -> Option<(Point, &'static str)> {
        for _ in 0..30 {
            let [f, g, fx, gx, fy, gy] = self.at(point);
            let trace = fx + gy;
            let determinant = fx * gy - fy * gx;
            let step = [
                (f * gy - g * fy) / determinant,
                (g * fx - f * gx) / determinant,
            ];
            point = [point[0] - step[0], point[1] - step[1]];
            if (0..2).all(|side| step[side].abs() < 1e-9 * cell[side]) {
                let size = [fx, gy, fy * cell[1] / cell[0], gx * cell[0] / cell[1]]
                    .map(|entry| entry * entry);
                let kind = match trace {
                    // One of a whole line of them, as in an epidemic that has ended.
                    _ if determinant.abs() < 1e-10 * size.iter().sum::<f64>() => return None,
                    _ if determinant < 0.0 => "saddle",
                    _ if trace * trace < 1e-12 * determinant => "centre",
                    ..0.0 => "stable",
                    _ => "unstable",
                };
                return Some((point, kind));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn equilibria(text: &str) -> Option<Vec<String>> {
        let tables =
            Portrait::new(&Model::parse(text).unwrap(), &[])?.tables([-2.1, -2.1], [4.0, 4.0]);
        let table = &tables["equilibria"];
        let round =
            |name, row: usize| (table.numbers(name).unwrap()[row] * 1e6).round() / 1e6 + 0.0;
        Some(
            table
                .text("kind")?
                .iter()
                .enumerate()
                .map(|(row, kind)| format!("{} {} {kind}", round("x", row), round("y", row)))
                .collect(),
        )
    }

    #[test]
    fn equilibria_match_hand_calculation() {
        let of = |rates: &str| equilibria(&format!("x(0) = 1; y(0) = 1; {rates}"));
        assert_eq!(
            of("x' = y; y' = x - x^3 - y").unwrap(),
            ["-1 0 stable", "0 0 saddle", "1 0 stable"]
        );
        assert_eq!(
            of("x' = p*x - x*y; y' = x*y - 3*y; p = cir(2, rate = 1, sigma = 1)").unwrap(),
            ["0 0 saddle", "3 2 centre"]
        );
        assert_eq!(
            of("x' = x - y; y' = x + y + w; w = noise()").unwrap(),
            ["0 0 unstable"]
        );
        assert_eq!(of("x' = -0.3*x*y; y' = 0.3*x*y - 0.7*y").unwrap(), [""; 0]);
        assert_eq!(of("x' = y; y' = sin(t)"), None);
    }
}
