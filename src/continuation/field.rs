//! A skeleton at one set of unknowns, as equations whose roots are its equilibria or a map's periodic points.
//!
//! A *place* is each state over its scale, and then the share of the way through the range.

use super::conservation::magnitudes;
use super::skeleton::Skeleton;
use crate::kernel::Kernel;
use crate::math::dot;
use crate::optim::{add_scaled, difference};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

/// Newton's method has converged once its step is this short, and gets so many tries at a place near a root.
const TOLERANCE: f64 = 1e-11;
const CORRECTIONS: usize = 8;
/// A state within this share of its scale of zero is zero.
pub const NEGLIGIBLE: f64 = 1e-9;

pub struct Field<'a> {
    pub skeleton: &'a Skeleton,
    /// The run's unknowns.
    pub values: Vec<f64>,
    pub scales: Vec<f64>,
    /// The rates, then their derivatives by each state in turn, and by the number that varies.
    rates: Kernel<1>,
    /// The shown states, and then the starts.
    others: Kernel<1>,
    outputs: Vec<f64>,
}

/// The equations at a place, in its coordinates.
pub struct Linearised {
    pub residuals: Col<f64>,
    /// It has a column more than it has rows.
    pub jacobian: Mat<f64>,
}

impl<'a> Field<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        let model = &skeleton.model;
        let rates = skeleton.kernel(|graph, passed| {
            [model.rates(), graph.jacobian(&model.rates(), passed)].concat()
        });
        let shown = skeleton.shown.iter().map(|it| it.1);
        Self {
            skeleton,
            values: Vec::new(),
            scales: vec![1.0; model.states.len()],
            outputs: vec![0.0; rates.outputs()],
            others: skeleton.kernel(|_, _| shown.chain(model.starts()).collect()),
            rates,
        }
    }

    /// Turns to these unknowns, with scales that suit the starts.
    pub fn fix(&mut self, values: &[f64]) {
        self.values = values.to_vec();
        self.rates.fix_one(values);
        self.others.fix_one(values);
        self.scales = magnitudes(&self.starts(0.5));
    }

    pub fn size(&self) -> usize {
        self.scales.len()
    }

    /// The states in their own units, and then the number that varies.
    pub fn unscaled(&self, place: &[f64]) -> Vec<f64> {
        let states = place
            .iter()
            .zip(&self.scales)
            .map(|(state, scale)| state * scale);
        states
            .chain([self.skeleton.value_at(place[self.size()])[0]])
            .collect()
    }

    fn others_at(&mut self, unscaled: &[f64]) -> Vec<f64> {
        let mut outputs = vec![0.0; self.others.outputs()];
        self.others.call_one(unscaled, &mut outputs);
        outputs
    }

    pub fn starts(&mut self, share: f64) -> Vec<f64> {
        let place = [vec![0.0; self.size()], vec![share]].concat();
        self.others_at(&self.unscaled(&place))
            .split_off(self.skeleton.shown.len())
    }

    /// The states that tables show, given [`Self::unscaled`] ones.
    pub fn shown(&mut self, unscaled: &[f64]) -> Vec<f64> {
        let mut shown = self.others_at(unscaled);
        shown.truncate(self.skeleton.shown.len());
        for (value, (name, _)) in shown.iter_mut().zip(&self.skeleton.shown) {
            let own = self
                .skeleton
                .model
                .states
                .iter()
                .position(|it| it.name == *name);
            let scale = own.map_or_else(
                || self.scales.iter().copied().fold(0.0, f64::max),
                |at| self.scales[at],
            );
            if value.abs() < NEGLIGIBLE * scale {
                *value = 0.0;
            }
        }
        shown
    }

    /// Whether a place is within the range, with no state below zero that cannot get there.
    pub fn allows(&mut self, place: &[f64]) -> bool {
        let shown = self.shown(&self.unscaled(place));
        let mut signs = shown.iter().zip(&self.skeleton.is_positive);
        (0.0..=1.0).contains(&place[self.size()])
            && signs.all(|(&value, &is_positive)| value >= 0.0 || !is_positive)
    }

    /// Takes [`Self::unscaled`] states through one step of a map.
    pub fn iterate(&mut self, unscaled: &mut [f64]) {
        self.rates.call_one(unscaled, &mut self.outputs);
        let step = self.skeleton.step.expect("it is a map");
        for (state, rate) in unscaled.iter_mut().zip(&self.outputs[..self.scales.len()]) {
            *state += step * rate;
        }
    }

    /// The rates or, for a map, the change over `period` steps.
    pub fn linearise(&mut self, place: &[f64], period: usize) -> Linearised {
        let size = self.size();
        let start = self.unscaled(place);
        let slopes = |outputs: &[f64]| {
            Mat::from_fn(size, size + 1, |row, column| {
                outputs[(column + 1) * size + row]
            })
        };
        let (residuals, jacobian) = if let Some(step) = self.skeleton.step {
            let mut states = start.clone();
            let mut change = Mat::<f64>::zeros(size, size + 1);
            for _ in 0..period {
                self.iterate(&mut states);
                let own = slopes(&self.outputs) * step;
                change = own.subcols(0, size) * &change + own + change;
            }
            (
                Vec::from_iter((0..size).map(|at| states[at] - start[at])),
                change,
            )
        } else {
            self.rates.call_one(&start, &mut self.outputs);
            (self.outputs[..size].to_vec(), slopes(&self.outputs))
        };
        let stretch = self.skeleton.value_at(place[size])[1];
        let scale = |column: usize| self.scales.get(column).copied().unwrap_or(stretch);
        Linearised {
            residuals: Col::from_fn(size, |row| residuals[row] / scale(row)),
            jacobian: Mat::from_fn(size, size + 1, |row, column| {
                jacobian[(row, column)] * scale(column) / scale(row)
            }),
        }
    }

    /// The root that Newton's method finds from `place`, moving only across `normal`.
    pub fn corrected(
        &mut self,
        mut place: Vec<f64>,
        normal: &[f64],
        period: usize,
    ) -> Option<Vec<f64>> {
        for _ in 0..CORRECTIONS {
            if self.newton_step(&mut place, normal, period, f64::INFINITY)? {
                return Some(place);
            }
        }
        None
    }

    /// Moves by at most `longest` times the place's own size, and says whether it has converged. Nothing if it cannot.
    pub fn newton_step(
        &mut self,
        place: &mut [f64],
        normal: &[f64],
        period: usize,
        longest: f64,
    ) -> Option<bool> {
        let linearised = self.linearise(place, period);
        let step = linearised.solve(normal, |row| linearised.residuals[row], 0.0)?;
        let length = dot(&step, &step).sqrt();
        let size = dot(place, place).sqrt().max(1.0);
        add_scaled(place, -(longest * size / length).min(1.0), &step);
        Some(length < TOLERANCE * size)
    }
}

impl Linearised {
    /// The vector that the Jacobian takes to `right`, and whose product with `border` is `last`.
    fn solve(&self, border: &[f64], right: impl Fn(usize) -> f64, last: f64) -> Option<Vec<f64>> {
        let size = self.jacobian.nrows();
        let matrix = Mat::from_fn(size + 1, size + 1, |row, column| {
            if row < size {
                self.jacobian[(row, column)]
            } else {
                border[column]
            }
        });
        let right = Col::from_fn(size + 1, |row| if row < size { right(row) } else { last });
        let solution = matrix.partial_piv_lu().solve(right);
        solution
            .is_all_finite()
            .then(|| solution.iter().copied().collect())
    }

    /// The unit vector along the branch, on the side of `earlier`.
    pub fn tangent(&self, earlier: &[f64]) -> Option<Vec<f64>> {
        let tangent = self.solve(earlier, |_| 0.0, 1.0)?;
        let length = dot(&tangent, &tangent).sqrt();
        Some(tangent.iter().map(|part| part / length).collect())
    }
}

/// The direction in which only the number that varies does, among places of so many states.
pub fn across(size: usize) -> Vec<f64> {
    [vec![0.0; size], vec![1.0]].concat()
}

pub fn distance(from: &[f64], to: &[f64]) -> f64 {
    let gap = difference(to, from);
    dot(&gap, &gap).sqrt()
}

/// The place at a share of the way from one to another.
pub fn between(from: &[f64], to: &[f64], share: f64) -> Vec<f64> {
    from.iter()
        .zip(to)
        .map(|(from, to)| from + share * (to - from))
        .collect()
}
