//! One chain in the transport's coordinates, as a task for a worker.

use super::approximation::Approximation;
use super::brief::BriefRun;
use super::joint::Joint;
use super::transport::Transport;
use crate::error::Result;
use crate::infer::chain::{Chain, NutsRun};
use crate::infer::posterior::Posterior;
use crate::math::{Rng, Seed};
use crate::mcmc::{Gaussian, SplitHamiltonian};
use crate::optim::difference;
use crate::work::{Context, Task};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// How far a chain starts from its optimum, in sds. The next is tried if the density there is this many nats for each
/// coordinate below the optimum's, where a normal law's would be a half.
const SCATTERS: [f64; 3] = [1.0, 0.5, 0.1];
const MOST_FALL: f64 = 5.0;

#[derive(Clone, Serialize, Deserialize)]
pub enum Run {
    Brief(BriefRun),
    Nuts(NutsRun),
}

impl Run {
    /// The same number of transitions, of which half as many are draws.
    pub fn thinned(mut self) -> Self {
        let (Self::Brief(BriefRun {
            thinning, length, ..
        })
        | Self::Nuts(NutsRun {
            thinning, length, ..
        })) = &mut self;
        *thinning *= 2;
        *length /= 2;
        self
    }
}

#[derive(Serialize, Deserialize)]
pub struct RunTransported {
    pub(super) posterior: Posterior,
    pub(super) approximation: Rc<Approximation>,
    /// In free coordinates.
    pub(super) optimum: Vec<f64>,
    pub(super) run: Run,
    pub(super) seed: Seed,
}

impl Task for RunTransported {
    const NAME: &'static str = "transported chain";
    type Output = Chain;

    async fn run(self, context: &Context) -> Result<Chain> {
        let Approximation {
            expansion,
            marginal,
        } = &*self.approximation;
        let mut joint = Joint::new(&self.posterior, context)?;
        let mut transport = Transport::new(&mut joint, expansion);
        let mut rng = self.seed.rng();
        let start = scattered(&mut transport, marginal, &self.optimum, &mut rng);
        let mut logp = |at: &[f64], gradient: &mut [f64]| transport.logp_and_gradient(at, gradient);
        let mut chain = match &self.run {
            Run::Nuts(run) => {
                run.chain(&mut logp, marginal, &start, &mut rng, context)
                    .await?
            }
            Run::Brief(run) => match SplitHamiltonian::new(&mut logp, marginal, &start) {
                Some(sampler) => run.chain(sampler, &mut rng, context).await?,
                None => Chain::stuck(&start, run.length),
            },
        };
        for draw in &mut chain.draws {
            let free = transport.free_at(draw);
            draw.copy_from_slice(free);
        }
        Ok(chain)
    }
}

/// A start about an optimum, in the transport's coordinates.
pub fn scattered(
    transport: &mut Transport,
    marginal: &Gaussian,
    optimum: &[f64],
    rng: &mut Rng,
) -> Vec<f64> {
    let optimum = transport.coordinates_of(optimum);
    let mut gradient = optimum.clone();
    let peak = transport.logp_and_gradient(&optimum, &mut gradient);
    for scatter in SCATTERS {
        let drawn = marginal.sample(scatter, rng);
        let mut moves = difference(&drawn, &marginal.mean);
        moves.resize_with(optimum.len(), || {
            scatter * rng.sample::<f64, _>(StandardNormal)
        });
        let start: Vec<_> = optimum.iter().zip(moves).map(|(at, by)| at + by).collect();
        let fall = peak - transport.logp_and_gradient(&start, &mut gradient);
        if fall < MOST_FALL * start.len() as f64 {
            return start;
        }
    }
    optimum
}
