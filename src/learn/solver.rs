//! What `[solver]` means for a fit: which method takes its steps, and how many it begins with.

use super::mesh::Mesh;
use super::settings::Settings;
use super::tableau::Scheme;
use crate::error::{Error, Result};
use crate::math::significant;
use crate::solve::{self, Method, steps_across};
use serde::{Deserialize, Serialize};

/// A training window is crossed as if it had at least this many intervals, however few its rows are.
const FEWEST_INTERVALS: usize = 30;
/// An interval up to this many times the average takes one step, so that uneven rows cost little more than even ones.
const LONGEST_STEP: f64 = 1.5;
/// A long gap begins with no more steps than this. Refinement adds any that it needs.
const MOST_FIRST_STEPS: f64 = 64.0;
/// About how many explicit steps one implicit step costs.
const COST_OF_IMPLICIT: f64 = 8.0;
/// The most steps in one run. A fit makes thousands of runs, and holds the record of a whole one.
const MOST_STEPS: f64 = 200_000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Solver {
    pub settings: solve::Settings,
    pub scheme: Scheme,
    /// How fast the quickest state relaxes under the known terms.
    decay_rate: f64,
}

impl Solver {
    /// Takes the model not to be stiff, until [`Self::adapt`] learns otherwise.
    pub fn new(settings: &solve::Settings, learn: &Settings) -> Result<Self> {
        if settings.tolerance.is_some() && settings.step.is_some() {
            let error = Error::new(
                "Learn cannot follow both `step` and `tolerance` under `[solver]`, since each sets the steps.",
            );
            return Err(error.hint("Keep one of them."));
        }
        if settings.tolerance.is_some() && !learn.phases.is_empty() {
            let error = Error::new(
                "`tolerance` under `[solver]` cannot be used with `phases`, whose steps never change.",
            );
            return Err(error.hint("Give `step` in its place."));
        }
        let scheme = match settings.method {
            Method::Auto => Scheme::Classical,
            Method::Tsit5 => Scheme::Tsit5,
            Method::Stiff => Scheme::Sdirk,
            Method::Euler => Scheme::Euler,
            Method::Platen => {
                unreachable!("only a model with noise may name it, and Learn takes none")
            }
        };
        Ok(Self {
            settings: settings.clone(),
            scheme,
            decay_rate: 0.0,
        })
    }

    /// Euler's method with a given step makes the model a map, whose steps are part of its meaning. This is that step.
    pub fn step_of_map(&self) -> Option<f64> {
        self.settings.step.filter(|_| self.scheme == Scheme::Euler)
    }

    /// Allows for the known terms' quickest decay, by shorter steps or by the implicit method.
    pub fn adapt(&mut self, decay_rate: f64, meshes: &[Mesh]) -> Result<()> {
        self.decay_rate = decay_rate;
        if self.settings.method == Method::Auto && meshes.iter().any(|mesh| self.is_stiff(mesh)) {
            self.scheme = Scheme::Sdirk;
        }
        for mesh in meshes {
            let span = mesh.end() - mesh.start();
            match self.settings.step {
                Some(step) if span / step > MOST_STEPS => return Err(too_short(span)),
                None if span / self.stable_step() > MOST_STEPS => return Err(too_stiff()),
                _ => {}
            }
        }
        Ok(())
    }

    /// How many steps lead up to each point of a mesh, before any refinement.
    pub fn first_steps(&self, mesh: &Mesh) -> Vec<u32> {
        let accurate_step = accurate_step(mesh);
        let steps = mesh.points.windows(2).map(|pair| {
            let length = pair[1].time - pair[0].time;
            match self.settings.step {
                Some(step) => steps_across(length, step) as u32,
                None => {
                    let accurate = (length / accurate_step).min(MOST_FIRST_STEPS);
                    accurate.max(length / self.stable_step()).ceil() as u32
                }
            }
        });
        std::iter::once(0).chain(steps).collect()
    }

    fn stable_step(&self) -> f64 {
        self.scheme.tableau().stability / self.decay_rate
    }

    fn is_stiff(&self, mesh: &Mesh) -> bool {
        match self.settings.step {
            Some(step) => step > self.stable_step(),
            None => {
                let span = mesh.end() - mesh.start();
                let affordable = accurate_step(mesh) / COST_OF_IMPLICIT;
                self.stable_step() < affordable.max(span / MOST_STEPS)
            }
        }
    }
}

/// The longest step that can be expected to follow a mesh's data.
fn accurate_step(mesh: &Mesh) -> f64 {
    let intervals = mesh.training_intervals().max(FEWEST_INTERVALS);
    // A replicate with one row to train on has no window to go by.
    let end = if mesh.cut() > mesh.start() {
        mesh.cut()
    } else {
        mesh.end()
    };
    (end - mesh.start()) / intervals as f64 * LONGEST_STEP
}

fn too_short(span: f64) -> Error {
    let least = significant(2.0 * span / MOST_STEPS, 1);
    Error::new("`step` under `[solver]` is too short for Learn, which solves the model thousands of times.")
        .hint(format!("Remove it, or make it at least {least}."))
}

fn too_stiff() -> Error {
    Error::new("The known terms are too stiff for this `method` under `[solver]`.")
        .hint("Remove it, or write `method = \"stiff\"`.")
}
