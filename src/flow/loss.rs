//! What training a flow minimises.

use super::maf::{Maf, Pass};
use crate::nn::Objective;
use crate::nn::lanes::{leading_ones, set_row, total};

/// The negative log density of scaled rows, in the user's units.
pub struct NegativeLogLikelihood<'a> {
    pub maf: &'a Maf,
    pass: Pass,
    /// Each is the context, the features, and the log of their scaling's slope.
    rows: Vec<f32>,
}

impl<'a> NegativeLogLikelihood<'a> {
    pub fn new(maf: &'a Maf, rows: Vec<f32>) -> Self {
        Self {
            maf,
            pass: maf.pass(),
            rows,
        }
    }

    pub fn width(&self) -> usize {
        self.pass.rows.len() + 1
    }

    pub fn examples(&self) -> usize {
        self.rows.len() / self.width()
    }

    pub fn row(&self, example: u32) -> &[f32] {
        &self.rows[example as usize * self.width()..][..self.width()]
    }
}

impl Objective for NegativeLogLikelihood<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        let width = self.width();
        let mut scaling = 0.0;
        for (row, &example) in examples.iter().enumerate() {
            let values = &self.rows[example as usize * width..][..width];
            set_row(&mut self.pass.rows, row, values);
            scaling += f64::from(values[width - 1]);
        }
        let log_density = self.maf.log_density(weights, &mut self.pass);
        if let Some(gradient) = gradient {
            let importance = leading_ones(examples.len());
            self.maf
                .add_gradient(weights, &mut self.pass, &importance, gradient);
        }
        -total(&log_density, examples.len()) - scaling
    }
}
