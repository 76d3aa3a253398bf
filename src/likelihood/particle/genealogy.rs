//! What every particle did in each leg, and the paths that are traced back through it.

use super::lanes::Lanes;
use super::plan::Plan;
use crate::kernel::LANES;
use crate::math::Rng;
use crate::model::{Model, Outcome};
use serde::{Deserialize, Serialize};

/// One draw of all that the data leave uncertain, given the unknowns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Path {
    /// The states at each shown time, given all the rows. Past the last row they run freely.
    pub states: Vec<f64>,
    /// A new measurement of each cell, from those states.
    pub smoothed: Vec<f64>,
    /// A draw of each cell given only the rows before it.
    pub predicted: Vec<f64>,
}

/// The last block is a spare one, which is never guided and never has descendants, and so predicts each row.
#[derive(Default)]
pub struct Genealogy {
    pub generations: Vec<Generation>,
}

/// One leg.
pub struct Generation {
    /// With the spare block's.
    pub particles: usize,
    /// What each block recorded, one after another.
    pub records: Vec<Lanes>,
    /// For each particle of the next leg, which of this one it is a copy of.
    pub ancestors: Vec<u32>,
}

impl Generation {
    fn of(&self, particle: usize) -> impl Iterator<Item = f64> {
        let width = self.records.len() * LANES / self.particles;
        let block = &self.records[particle / LANES * width..][..width];
        block.iter().map(move |lanes| lanes[particle % LANES])
    }
}

impl Genealogy {
    /// Appends a condition's part to a path. Each `lane` has its own descent and its own predictions.
    pub fn trace(&self, lane: usize, model: &Model, plan: &Plan, rng: &mut Rng, path: &mut Path) {
        let mut descent = vec![0; self.generations.len()];
        let last = self.generations.last().expect("there is a leg");
        let mut particle = last.ancestors.len() - LANES + lane;
        for (own, generation) in descent.iter_mut().zip(&self.generations).rev() {
            particle = generation.ancestors[particle] as usize;
            *own = particle;
        }
        for ((leg, generation), particle) in plan.legs.iter().zip(&self.generations).zip(descent) {
            let inside = plan.shown[leg.shown.clone()].partition_point(|&time| time < leg.to);
            let before_rows = inside * model.states.len();
            let mut own = generation.of(particle);
            let spare = generation.particles - LANES + lane;
            let mut free = generation.of(spare).skip(before_rows);
            path.states.extend(own.by_ref().take(before_rows));
            for _ in leg.rows.clone() {
                measure(model, &mut own, rng, &mut path.smoothed);
                measure(model, &mut free, rng, &mut path.predicted);
            }
            path.states.extend(own);
        }
    }
}

/// Appends a row that is drawn from the next of these arguments.
fn measure(
    model: &Model,
    recorded: &mut dyn Iterator<Item = f64>,
    rng: &mut Rng,
    cells: &mut Vec<f64>,
) {
    for observation in &model.observations {
        cells.push(match &observation.outcome {
            Outcome::Exactly(_) => recorded.next().expect("each column is recorded"),
            Outcome::From(law) => {
                let arguments: Vec<_> = recorded.take(law.arguments.len()).collect();
                match arguments.iter().any(|argument| argument.is_nan()) {
                    true => f64::NAN,
                    false => law.sample(&arguments, rng),
                }
            }
        });
    }
}
