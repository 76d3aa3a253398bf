//! Draws of the states given all the rows, by the simulation smoother (Durbin and Koopman, 2002).
//!
//! The smoother's error does not depend on the data. So its error on a simulated run, added to its estimate from the
//! real rows, is an exact draw. So is the same error subtracted, and such pairs pin down a band's middle.

use super::dual::Dual;
use super::filter::Filter;
use super::likelihood::take_logs;
use super::linear::Linear;
use super::measurements::Measurements;
use super::memory::Memory;
use super::transitions::{Gaps, Transitions};
use crate::data::Series;
use crate::likelihood::particle::Path;
use crate::math::{Rng, Seed, dot, variates};
use crate::problem::{Condition, Outputs, Problem};
use crate::solve::{Failure, Ode, Propagator, Schedule, Side};

/// A pivot under this share of its variance is zero but for rounding, as where a total is conserved.
const ROUNDING: f64 = 1e-10;
const SIGNS: [f64; 2] = [1.0, -1.0];

pub struct SimulationSmoother<'a> {
    problem: &'a Problem,
    linear: Linear,
    measurements: Measurements,
    transitions: Transitions,
    /// Follows the mean through the shown times.
    ode: Ode<1>,
    /// One for each condition.
    plans: Vec<Plan>,
    values: Vec<[f64; 1]>,
}

/// What of a condition does not depend on the unknowns. A *stop* is an output time or a shown time.
struct Plan {
    schedule: Schedule,
    outputs: Outputs,
    gaps: Gaps,
    memory: Memory,
    /// The index among the stops of each output time, and of each shown time.
    output_stops: Vec<usize>,
    shown_stops: Vec<usize>,
    /// Row after row, as they were given and on the scale where they are normal. NaN is missing.
    cells: Vec<f64>,
    normal_cells: Vec<f64>,
}

impl<'a> SimulationSmoother<'a> {
    /// `shown` has each condition's ascending times. Fails with the reason that the model is not linear, as a clause.
    pub fn new(
        problem: &'a Problem,
        series: &Series,
        shown: &[Vec<f64>],
    ) -> Result<Self, &'static str> {
        let linear = Linear::of(&problem.model)?;
        let solver = &problem.solver;
        let measurements = Measurements::new(&linear, solver, false);
        let transitions = Transitions::new(&linear, solver, false);
        let cells = problem.cells(series);
        let mut cells = &cells[..];
        let mut plans = Vec::new();
        for (condition, shown) in problem.conditions.iter().zip(shown) {
            let own = cells
                .split_off(..condition.rows() * linear.columns.len())
                .expect("each row has its cells");
            let parts = (&linear, &measurements, &transitions);
            plans.push(Plan::new(condition, own, shown, parts));
        }
        Ok(Self {
            problem,
            ode: Ode::new(&linear.mean, solver.method, solver.tolerance_of_many(), &[]),
            linear,
            measurements,
            transitions,
            plans,
            values: vec![[0.0]; problem.model.run_variables().len()],
        })
    }

    /// Two paths that mirror each other about their mean.
    pub fn paths(&mut self, point: &[f64], rng: &mut Rng) -> Result<[Path; 2], Failure> {
        let mut paths = <[Path; 2]>::default();
        for (condition, plan) in self.problem.conditions.iter().zip(&self.plans) {
            condition.bind([point], &mut self.values);
            self.measurements
                .solve(&self.values, condition, &plan.outputs)?;
            self.transitions
                .solve(&self.values, &plan.schedule, &plan.gaps)?;
            let system = System::new(plan, &self.linear, &self.measurements, &self.transitions);
            let deviations = system.draw(&mut paths, rng);

            self.ode.begin(&self.values, &plan.schedule, Seed(0));
            for &stop in &plan.shown_stops {
                let (time, side) = plan.gaps.stops[stop];
                self.ode.advance(time, side, &plan.schedule);
                for (path, deviations) in paths.iter_mut().zip(&deviations) {
                    let first = path.states.len();
                    path.states.extend(self.ode.states().as_flattened());
                    let own = &deviations[stop * system.states..];
                    for (state, deviation) in self.linear.noisy.iter().zip(own) {
                        path.states[first + state] += deviation;
                    }
                }
            }
        }
        Ok(paths)
    }
}

impl Plan {
    fn new(
        condition: &Condition,
        cells: &[f64],
        shown: &[f64],
        (linear, measurements, transitions): (&Linear, &Measurements, &Transitions),
    ) -> Self {
        let outputs = Outputs::new(condition);
        let of_outputs = || outputs.times.iter().map(|it| (it.time, it.side));
        let of_shown = || {
            let snapped = shown.iter().map(|&time| condition.schedule.snapped(time));
            snapped.map(|time| (time, Side::After))
        };
        let order = |&(time, side): &(f64, Side)| (time, side.passed());
        let mut stops: Vec<_> = of_outputs().chain(of_shown()).collect();
        stops.sort_by(|a, b| order(a).partial_cmp(&order(b)).expect("times are numbers"));
        stops.dedup();
        let index = |stop| stops.partition_point(|other| order(other) < order(&stop));
        let output_stops = of_outputs().map(index).collect();
        let shown_stops = of_shown().map(index).collect();

        let mut normal_cells = cells.to_vec();
        for row in normal_cells.chunks_mut(linear.columns.len()) {
            take_logs(linear, row);
        }
        let times = stops.iter().map(|&(time, _)| time).collect();
        Self {
            schedule: condition.schedule.at(times),
            gaps: transitions.gaps(condition.schedule.start, stops),
            memory: Memory::plan(&outputs, &measurements.layouts, cells),
            outputs,
            output_stops,
            shown_stops,
            cells: cells.to_vec(),
            normal_cells,
        }
    }
}

/// One condition at one point: how its deviation moves, and what its cells see of that.
struct System<'a> {
    plan: &'a Plan,
    /// How many are noisy.
    states: usize,
    transitions: Vec<Dual<0>>,
    width: usize,
    /// Those that have a value, in order.
    cells: Vec<Cell>,
    /// Those that have none. They are measured anew, but tell the filter nothing.
    blanks: Vec<Cell>,
}

struct Cell {
    /// Among all of the condition's.
    place: usize,
    row: usize,
    stop: usize,
    /// Its value on the mean path.
    mean: f64,
    sd: f64,
    is_exact: bool,
    is_logged: bool,
    /// Each coefficient, with its entry in the filter and with its place among the deviations of all the stops.
    entries: Vec<(usize, Dual<0>)>,
    places: Vec<(usize, f64)>,
}

/// What one set of the cells' values says.
struct Estimate {
    /// The mean deviation at each stop, given them all.
    deviations: Vec<f64>,
    /// Each cell's mean given the rows before it. Nothing where it is fixed by what went before.
    forecasts: Vec<Option<f64>>,
}

/// What the backward pass needs of a value that the filter took in.
struct Update<'a> {
    cell: &'a Cell,
    error: f64,
    variance: f64,
    /// Its covariance with each of the filter's entries.
    cross: Vec<f64>,
}

impl Cell {
    fn seen_in(&self, deviations: &[f64]) -> f64 {
        let terms = self.places.iter();
        terms.map(|&(place, by)| by * deviations[place]).sum()
    }

    /// In the data's units, from its distance from the mean path.
    fn value(&self, residual: f64) -> f64 {
        match self.is_logged {
            true => libm::exp(self.mean + residual),
            false => self.mean + residual,
        }
    }
}

impl<'a> System<'a> {
    fn new(
        plan: &'a Plan,
        linear: &Linear,
        measurements: &Measurements,
        transitions: &Transitions,
    ) -> Self {
        let states = linear.noisy.len();
        let records = measurements.records.duals::<0>(&[]);
        let mut cells = Vec::new();
        let mut blanks = Vec::new();
        for (now, output) in plan.outputs.times.iter().enumerate() {
            for row in output.rows.clone() {
                for (column, layout) in measurements.layouts.iter().enumerate() {
                    let place = row * linear.columns.len() + column;
                    let is_blank = plan.cells[place].is_nan();
                    let record = &records[row * measurements.records.width + layout.first..];
                    let mut cell = Cell {
                        place,
                        row,
                        stop: plan.output_stops[now],
                        mean: record[0].value,
                        sd: record[1].value,
                        is_exact: layout.is_exact,
                        is_logged: linear.columns[column].is_logged,
                        entries: Vec::new(),
                        places: Vec::new(),
                    };
                    for (term, &coefficient) in layout.terms.iter().zip(&record[2..]) {
                        let origin = term.lag.map_or(now, |lag| plan.outputs.origins(row)[lag]);
                        let place = plan.output_stops[origin] * states + term.state;
                        cell.places.push((place, coefficient.value));
                        if !is_blank {
                            let entry = plan.memory.block(origin, now) * states + term.state;
                            cell.entries.push((entry, coefficient));
                        }
                    }
                    if is_blank { &mut blanks } else { &mut cells }.push(cell);
                }
            }
        }
        Self {
            plan,
            states,
            transitions: transitions.records.duals(&[]),
            width: transitions.records.width,
            cells,
            blanks,
        }
    }

    /// F and the lower triangle of Q, into a stop.
    fn transition(&self, stop: usize) -> &[Dual<0>] {
        &self.transitions[self.plan.gaps.records[stop] * self.width..][..self.width]
    }

    /// The block that keeps the deviation at each stop, if any does.
    fn kept_in(&self) -> Vec<Option<usize>> {
        let mut blocks = vec![None; self.plan.gaps.stops.len()];
        for (&stop, &block) in self.plan.output_stops.iter().zip(&self.plan.memory.kept_in) {
            blocks[stop] = block;
        }
        blocks
    }

    /// Appends the condition's cells to each path, and gives each one's deviations at the stops.
    fn draw(&self, paths: &mut [Path; 2], rng: &mut Rng) -> [Vec<f64>; 2] {
        let plan = self.plan;
        let free = self.simulate(rng);
        let mut noise = |cell: &Cell| variates::normal(0.0, cell.sd, rng);
        let cells = || self.cells.iter();
        let simulated: Vec<_> = cells().map(|it| it.seen_in(&free) + noise(it)).collect();
        let residual = |cell: &Cell| plan.normal_cells[cell.place] - cell.mean;
        let of_data = self.smooth(&cells().map(residual).collect::<Vec<_>>());
        let of_simulated = self.smooth(&simulated);

        std::array::from_fn(|side| {
            let sign = SIGNS[side];
            let errors = free.iter().zip(&of_simulated.deviations);
            let deviations: Vec<_> = errors
                .zip(&of_data.deviations)
                .map(|((truth, estimate), mean)| mean + sign * (truth - estimate))
                .collect();
            let mut smoothed = plan.cells.clone();
            let mut predicted = plan.cells.clone();
            for (index, cell) in cells().enumerate() {
                if !cell.is_exact {
                    smoothed[cell.place] = cell.value(cell.seen_in(&deviations) + noise(cell));
                }
                let forecasts = of_data.forecasts[index].zip(of_simulated.forecasts[index]);
                if let Some((mean, estimate)) = forecasts {
                    predicted[cell.place] = cell.value(mean + sign * (simulated[index] - estimate));
                }
            }
            for cell in &self.blanks {
                smoothed[cell.place] = cell.value(cell.seen_in(&deviations) + noise(cell));
            }
            paths[side].smoothed.extend(smoothed);
            paths[side].predicted.extend(predicted);
            deviations
        })
    }

    /// The deviations of a run that ignores the data.
    fn simulate(&self, rng: &mut Rng) -> Vec<f64> {
        let states = self.states;
        let mut deviations = Vec::new();
        let mut before = vec![0.0; states];
        let mut normals = vec![0.0; states];
        let mut factor = vec![0.0; states * states];
        for stop in 0..self.plan.gaps.stops.len() {
            let (matrix, noise) = self.transition(stop).split_at(states * states);
            factorise(noise, states, &mut factor);
            normals.fill_with(|| variates::normal(0.0, 1.0, rng));
            for (row, spread) in matrix.chunks(states).zip(factor.chunks(states)) {
                let moved: f64 = row.iter().zip(&before).map(|(by, z)| by.value * z).sum();
                deviations.push(moved + dot(spread, &normals));
            }
            before.copy_from_slice(&deviations[stop * states..]);
        }
        deviations
    }

    /// The modified Bryson-Frazier smoother, which inverts no matrix. `residuals` has one for each cell.
    fn smooth(&self, residuals: &[f64]) -> Estimate {
        let states = self.states;
        let size = states * self.plan.memory.blocks;
        let kept_in = self.kept_in();
        let mut filter = Filter::<0>::new(states, self.plan.memory.blocks);
        let mut deviations = Vec::new();
        let mut covariances = Vec::new();
        let mut forecasts = Vec::new();
        let mut updates = Vec::new();
        let mut rows = self.cells.chunk_by(|a, b| a.row == b.row).peekable();
        for (stop, &block) in kept_in.iter().enumerate() {
            filter.predict(self.transition(stop));
            while let Some(row) = rows.next_if(|row| row[0].stop == stop) {
                let first = forecasts.len();
                forecasts.extend(row.iter().map(|it| Some(filter.mean_of(&it.entries))));
                for (index, cell) in (first..).zip(row) {
                    let [value, sd] = [residuals[index], cell.sd].map(Dual::constant);
                    let innovation = filter.innovation(value, &cell.entries, sd);
                    if cell.is_exact && innovation.is_determined {
                        forecasts[index] = None;
                        continue;
                    }
                    updates.push(Update {
                        cell,
                        error: innovation.error.value,
                        variance: innovation.variance.value,
                        cross: filter.cross().collect(),
                    });
                    filter.update(innovation);
                }
            }
            filter.record(&mut deviations, &mut covariances);
            if let Some(block) = block {
                filter.keep(block);
            }
        }

        // The gradient, by the filter's mean, of the log density of the values that come later.
        let mut adjoint = vec![0.0; size];
        let mut later = vec![0.0; states];
        let mut updates = updates.iter().rev().peekable();
        for (stop, &block) in kept_in.iter().enumerate().rev() {
            if let Some(block) = block {
                for state in 0..states {
                    adjoint[state] += std::mem::take(&mut adjoint[block * states + state]);
                }
            }
            for place in stop * states..(stop + 1) * states {
                deviations[place] += dot(&covariances[place * size..][..size], &adjoint);
            }
            while let Some(update) = updates.next_if(|it| it.cell.stop == stop) {
                let pull = (update.error - dot(&update.cross, &adjoint)) / update.variance;
                for &(entry, coefficient) in &update.cell.entries {
                    adjoint[entry] += pull * coefficient.value;
                }
            }
            later.copy_from_slice(&adjoint[..states]);
            let matrix = self.transition(stop);
            for (state, own) in adjoint[..states].iter_mut().enumerate() {
                let column = matrix[state..].iter().step_by(states);
                *own = column.zip(&later).map(|(by, r)| by.value * r).sum();
            }
        }
        Estimate {
            deviations,
            forecasts,
        }
    }
}

/// Writes the Cholesky factor, row after row, of a covariance that is given as its lower triangle and may be singular.
fn factorise(lower: &[Dual<0>], size: usize, factor: &mut [f64]) {
    for i in 0..size {
        let row = &lower[i * (i + 1) / 2..];
        let mut left = row[i].value.max(0.0);
        for j in 0..i {
            let pivot = factor[j * size + j];
            let rest = row[j].value - dot(&factor[i * size..][..j], &factor[j * size..][..j]);
            // The solver's error, over a small pivot, must not add more variance than there is.
            let most = left.sqrt();
            let entry = if pivot > 0.0 { rest / pivot } else { 0.0 };
            factor[i * size + j] = entry.max(-most).min(most);
            left = (left - entry * entry).max(0.0);
        }
        let is_zero = left <= ROUNDING * row[i].value;
        factor[i * size + i] = if is_zero { 0.0 } else { left.sqrt() };
    }
}
