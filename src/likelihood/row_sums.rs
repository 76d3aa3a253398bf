//! The log likelihood of one condition and its derivatives, summed over its rows as their states arrive.

use super::rows::{BLOCK, Derivatives, RowDensity, RowTerm};
use crate::model::Variable;
use crate::problem::{Condition, History, Outputs, Problem};

/// The rows of one condition after another, given their states.
pub struct RowSums {
    density: RowDensity,
    /// For each condition, its data as `density` wants them.
    data: Vec<Vec<[f64; BLOCK]>>,
    /// The unknowns that the gradient is by.
    unknowns: Vec<usize>,
    history: History<1>,
    pub values: Vec<[f64; 1]>,
    /// Of the condition in hand: its log likelihood, that of each row so far, and the derivatives by its run's unknowns.
    pub total: f64,
    pub terms: Vec<f64>,
    pub slopes: Vec<f64>,
    /// If they are wanted, its derivatives by the states at each output time so far.
    pub by_states: Option<Vec<f64>>,
    /// The output time of each row of the block in hand.
    nows: [usize; BLOCK],
}

impl RowSums {
    /// `cells` are the observed columns, row after row.
    pub fn new(
        problem: &Problem,
        mut cells: &[f64],
        term: RowTerm,
        derivatives: &Derivatives,
    ) -> Self {
        let model = &problem.model;
        let mut density = RowDensity::new(model, term, derivatives);
        let data = problem.conditions.iter().map(|condition| {
            let own = cells
                .split_off(..condition.rows() * model.observations.len())
                .expect("each row has its cells");
            density.prepare(condition, own)
        });
        Self {
            data: data.collect(),
            density,
            unknowns: derivatives.unknowns.clone(),
            history: History::default(),
            values: vec![[0.0]; model.run_unknowns()],
            total: 0.0,
            terms: Vec::new(),
            slopes: vec![0.0; model.run_unknowns()],
            by_states: derivatives.by_states.then(Vec::new),
            nows: [0; BLOCK],
        }
    }

    pub fn begin(&mut self, condition: &Condition, point: &[f64]) {
        condition.bind([point], &mut self.values);
        self.density.fix(&self.values);
        self.total = 0.0;
        self.terms.clear();
        self.slopes.fill(0.0);
        self.by_states.iter_mut().for_each(Vec::clear);
    }

    /// Takes in the states at one output time of the condition with this index.
    #[inline]
    pub fn add(&mut self, index: usize, outputs: &Outputs, now: usize, states: &[[f64; 1]]) {
        if now == 0 {
            self.history.prepare(outputs, states.len());
        }
        self.history.record(now, states);
        if let Some(by_states) = &mut self.by_states {
            by_states.resize((now + 1) * states.len(), 0.0);
        }
        for row in outputs.times[now].rows.clone() {
            self.nows[row % BLOCK] = now;
            self.density.load(row, now, outputs, &self.history);
            if (row + 1) % BLOCK != 0 && row + 1 != outputs.rows() {
                continue;
            }
            let filled = row % BLOCK + 1;
            let (terms, slopes) = self
                .density
                .evaluate(row, &self.data[index])
                .split_first()
                .expect("there is a density");
            self.terms.extend(&terms[..filled]);
            self.total = terms[..filled]
                .iter()
                .fold(self.total, |sum, term| sum + term);
            if !self.total.is_finite() {
                self.total = f64::NEG_INFINITY;
            }
            for (&unknown, slopes) in self.unknowns.iter().zip(slopes) {
                self.slopes[unknown] += slopes[..filled].iter().sum::<f64>();
            }
            let Some(by_states) = &mut self.by_states else {
                continue;
            };
            for (variable, slopes) in self.density.by_states() {
                for (lane, slope) in slopes[..filled].iter().enumerate() {
                    let (time, state) = match variable {
                        Variable::Previous { lag, state } => {
                            (outputs.origins(row + 1 - filled + lane)[lag], state)
                        }
                        Variable::State(state) => (self.nows[lane], state),
                        _ => unreachable!("only states are passed"),
                    };
                    by_states[time * states.len() + state] += slope;
                }
            }
        }
    }
}
