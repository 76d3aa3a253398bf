//! Whole runs drawn from one fit's linearised posterior, which has the variances that its band shows.

use super::filter::{Estimate, Filter};
use super::mesh::Mesh;
use super::observer::{Observer, observed_variables};
use super::problem::TrainingProblem;
use crate::kernel::Kernel;
use crate::math::{Rng, Seed, dot, fingerprint, variates};
use crate::model::{Law, Outcome, Signature};
use crate::optim::Factor;
use faer::Col;
use serde::{Deserialize, Serialize};

/// With an ensemble's members together, enough to place a 95% interval.
const DRAWS: usize = 128;

/// NaN from where the run blows up.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draw {
    pub unknowns: Vec<f64>,
    /// At each of the problem's points in turn.
    pub states: Vec<f64>,
    /// A new value of each output, with its noise, at each row of the series that is not trained on.
    pub cells: Vec<f64>,
}

pub struct Drawing<'a> {
    problem: &'a TrainingProblem,
    pub draws: Vec<Draw>,
    /// For each draw: how far its parameters lie from the fit's, and each state from the filter's, in sds.
    shifts: Vec<Vec<f64>>,
    errors: Vec<Vec<f64>>,
    observer: Observer<'a>,
    /// For each output: its law and a kernel of that law's arguments, if it has one, and else its typical sd.
    laws: Vec<Option<(&'a Law, Kernel<1>)>>,
    noise: Vec<f64>,
    rng: Rng,
}

impl<'a> Drawing<'a> {
    /// A least-squares step towards noise is a draw of the posterior (Bardsley, Solonen, Haario and Laine, 2014).
    pub fn new(filter: &mut Filter<'a>, parameters: &[f64], posterior: &Factor) -> Self {
        let problem = filter.problem();
        let mut rng = Seed(fingerprint(&parameters) as u64).rng();
        let mut normals =
            |count: usize| Col::from_fn(count, |_| variates::normal(0.0, 1.0, &mut rng));
        let spreads = problem.spreads();
        let mut draws = Vec::new();
        let mut shifts = Vec::new();
        let mut errors = Vec::new();
        for _ in 0..DRAWS {
            let step = posterior.step(
                normals(filter.residuals.len()).as_ref(),
                normals(spreads.len()).as_ref(),
            );
            let shift: Vec<_> = step
                .iter()
                .zip(&spreads)
                .map(|(step, spread)| step * spread)
                .collect();
            let moved: Vec<_> = parameters
                .iter()
                .zip(&shift)
                .map(|(own, shift)| own + shift)
                .collect();
            draws.push(Draw {
                unknowns: filter.stepper.set(&moved).to_vec(),
                states: vec![f64::NAN; problem.points().count() * problem.states()],
                cells: vec![f64::NAN; problem.rows() * problem.outputs.len()],
            });
            shifts.push(shift);
            errors.push(
                normals(problem.augmented_states())
                    .iter()
                    .copied()
                    .collect(),
            );
        }
        Self {
            problem,
            draws,
            shifts,
            errors,
            observer: Observer::new(problem),
            laws: problem
                .outputs
                .iter()
                .map(|output| law_of(problem, output.observation?))
                .collect(),
            noise: filter.noise.clone(),
            rng,
        }
    }

    pub fn record(&mut self, known: &Estimate) {
        let problem = self.problem;
        let rows = known.first_row..known.first_row + known.outputs.len() / problem.outputs.len();
        let mesh = problem
            .meshes
            .iter()
            .find(|it| it.rows.contains(&rows.start) && !it.training_rows().contains(&rows.start));
        let sensitivities: Vec<Vec<_>> = known
            .sensitivities
            .col_iter()
            .map(|it| it.iter().copied().collect())
            .collect();
        for draw in 0..DRAWS {
            let moved = |at: usize| {
                known.augmented[at]
                    + dot(&sensitivities[at], &self.shifts[draw])
                    + known.sds[at] * self.errors[draw][at]
            };
            let mut states: Vec<_> = (0..known.augmented.len()).map(moved).collect();
            for (state, coordinate) in problem.coordinates.iter().enumerate() {
                if !coordinate.is_logarithm() {
                    states[state] = states[state].max(coordinate.floor());
                }
                self.draws[draw].states[known.index * problem.states() + state] =
                    coordinate.state(states[state]);
            }
            for (mesh, row) in mesh
                .into_iter()
                .flat_map(|mesh| rows.clone().map(move |row| (mesh, row)))
            {
                self.measure(draw, mesh, row, &states);
            }
        }
    }

    /// Where the draw gives a law arguments that it cannot take, normal noise of the usual size stands in.
    fn measure(&mut self, draw: usize, mesh: &Mesh, row: usize, states: &[f64]) {
        let Draw {
            unknowns, cells, ..
        } = &mut self.draws[draw];
        let mut own = vec![0.0; self.problem.model.run_unknowns()];
        mesh.bind(unknowns, &mut own);
        self.observer.fix(&own);
        self.observer.observe(mesh, row, states);
        for (output, law) in self.laws.iter_mut().enumerate() {
            let drawn = law.as_mut().and_then(|(law, kernel)| {
                let mut arguments = vec![0.0; kernel.outputs()];
                kernel.fix_one(&own);
                mesh.write_clock(row, kernel.live());
                kernel.call_one(&self.observer.arguments, &mut arguments);
                (arguments[0] != 0.0).then(|| law.sample(&arguments[1..], &mut self.rng))
            });
            let normal = || {
                variates::normal(
                    self.observer.record[output],
                    self.noise[output],
                    &mut self.rng,
                )
            };
            cells[row * self.noise.len() + output] = drawn.unwrap_or_else(normal);
        }
    }
}

/// An observation's law, and a kernel that gives whether its arguments are valid and then those.
fn law_of(problem: &TrainingProblem, observation: usize) -> Option<(&Law, Kernel<1>)> {
    let model = &problem.model;
    let Outcome::From(law) = &model.observations[observation].outcome else {
        return None;
    };
    let mut graph = model.graph.clone();
    let outputs = [&[law.valid(&mut graph)], &law.arguments[..]].concat();
    let outputs = problem.in_solver_coordinates(&mut graph, &outputs);
    let signature = Signature {
        passed: &observed_variables(problem),
        fixed: &model.run_variables(),
        live: &model.clock_variables(),
    };
    Some((law, Kernel::interpreted(&graph, &signature, &outputs)))
}
