//! What is measured of one fitted model, to set it beside others.

use super::pointwise::{Pointwise, exact_terms, no_likelihood};
use crate::error::Result;
use crate::infer::fit::{Basis, Fit};
use crate::infer::inference::Inference;
use crate::infer::particle;
use crate::math::{Rng, mean, sd};
use crate::mcmc::{LeaveOneOut, LogEvidence, Mixture, Proposal};
use crate::problem::{Prior, Space};

/// The proposal is fitted to half of at most this many draws, and the other half is bridged to it.
const MOST_DRAWS: usize = 4000;
const MOST_COMPONENTS: usize = 4;
/// A proposal that is a little too wide loses far less than one that is a little too narrow.
const WIDENING: f64 = 1.05;
/// Points are proposed in rounds of this many, until the error is this small or so many rounds have passed.
const ROUND: usize = 1000;
const AIMED_ERROR: f64 = 0.04;
const MOST_ROUNDS: usize = 12;
/// The share of the prior that its constraints allow is found from this many draws that meet them, to within 1%.
const ALLOWED_DRAWS: usize = 10_000;
const MOST_PRIOR_DRAWS: usize = 5_000_000;

pub struct Scores {
    pub evidence: LogEvidence,
    /// For each row that has a value.
    pub rows: Vec<LeaveOneOut>,
    /// Each is given the rows before it, and not all the others.
    pub is_sequential: bool,
    /// How many of those are not reliable.
    pub unreliable: usize,
    /// For each unknown with a prior of its own, how many times as wide that is as its posterior.
    pub narrowings: Vec<(String, f64)>,
}

impl Scores {
    pub async fn new(inference: &Inference<'_>, fit: &Fit) -> Result<Self> {
        let draws = &fit.sample.draws;
        let sizes = fit.sample.convergence.diagnoses[..draws.unknowns]
            .iter()
            .map(|it| it.bulk);
        let efficiency = mean(&sizes.collect::<Vec<_>>()) / draws.count() as f64;
        let pointwise = Pointwise::new(inference, fit, 0).await?;
        let repeated = match fit.basis {
            Basis::Particle(_) => Some(Pointwise::new(inference, fit, 1).await?),
            _ => None,
        };
        let score = |(first, second): (&Vec<f64>, &Vec<f64>)| {
            let pairs = first
                .iter()
                .zip(second)
                .map(|(&first, &second)| [first, second]);
            LeaveOneOut::new(
                pairs.filter(|pair| pair.iter().all(|it| it.is_finite())),
                efficiency,
            )
        };
        let seconds = &repeated.as_ref().unwrap_or(&pointwise).rows;
        let rows: Vec<_> = pointwise.rows.iter().zip(seconds).map(score).collect();
        let most_shape = LeaveOneOut::most_shape(pointwise.rows[0].len());

        let mut space = Space::new(inference.simulator.model());
        let frees = draws.free(draws.count().min(MOST_DRAWS), &space);
        let prior = inference.prior()?;
        let prior = prior.free(prior.count(), &space);
        let width =
            |points: &[Vec<f64>], at: usize| sd(&Vec::from_iter(points.iter().map(|it| it[at])));
        let narrowing = |at: usize| {
            (
                draws.quantities[at].name.clone(),
                width(&prior, at) / width(&frees, at),
            )
        };
        Ok(Self {
            unreliable: rows.iter().filter(|it| it.pareto_k > most_shape).count(),
            rows,
            is_sequential: inference.simulator.model().is_random(),
            narrowings: draws.examined().into_iter().map(narrowing).collect(),
            evidence: evidence(inference, fit, &frees, &mut space).await?,
        })
    }

    pub fn elpd(&self) -> Vec<f64> {
        self.rows.iter().map(|it| it.elpd).collect()
    }
}

/// A sum of rows' scores, and its standard error over the rows.
pub fn total(scores: &[f64]) -> [f64; 2] {
    [
        scores.iter().sum(),
        sd(scores) * (scores.len() as f64 - 1.0).sqrt(),
    ]
}

/// A noisy likelihood is not bridged, since the draws' own estimates would have to be those that they were drawn with.
async fn evidence(
    inference: &Inference<'_>,
    fit: &Fit,
    frees: &[Vec<f64>],
    space: &mut Space,
) -> Result<LogEvidence> {
    let mut rng = inference.seed.stage("evidence").rng();
    let chain_length = frees.len().div_ceil(fit.sample.draws.chains);
    let halves = frees
        .chunks(chain_length)
        .map(|chain| chain.split_at(chain.len() / 2));
    let (first, second): (Vec<_>, Vec<_>) = halves.unzip();
    let mixture = Mixture::fit_evenly(&first.concat(), MOST_COMPONENTS, &mut rng);
    let proposal = Proposal::new(mixture.widened(WIDENING));
    let mut ratios = Ratios {
        inference,
        fit,
        space,
        proposal,
        calls: 0,
    };
    let at_draws = match fit.basis {
        Basis::Exact(_) => ratios.at(&second.concat()).await?,
        _ => Vec::new(),
    };
    let efficiency = (fit.sample.convergence.least_size() / frees.len() as f64).min(1.0);
    let mut at_proposed = Vec::new();
    let mut evidence = LogEvidence {
        value: f64::NAN,
        error: f64::INFINITY,
    };
    for _ in 0..MOST_ROUNDS {
        let proposed: Vec<_> = (0..ROUND).map(|_| ratios.proposal.jump(&mut rng)).collect();
        at_proposed.extend(ratios.at(&proposed).await?);
        evidence = match at_draws.len() {
            0 => LogEvidence::by_importance(&at_proposed),
            count => LogEvidence::by_bridge(&at_proposed, &at_draws, efficiency * count as f64),
        };
        if evidence.error <= AIMED_ERROR {
            break;
        }
    }
    if !inference.simulator.model().constraints.is_empty() {
        evidence.value -= libm::log(allowed_share(&mut space.prior, &mut rng));
    }
    Ok(evidence)
}

/// The log of the prior times the likelihood, over the proposal.
struct Ratios<'a> {
    inference: &'a Inference<'a>,
    fit: &'a Fit,
    space: &'a mut Space,
    proposal: Proposal,
    calls: usize,
}

impl Ratios<'_> {
    async fn at(&mut self, frees: &[Vec<f64>]) -> Result<Vec<f64>> {
        let (points, priors): (Vec<_>, Vec<_>) =
            frees.iter().map(|it| self.space.locate(it)).unzip();
        let possible = points
            .into_iter()
            .zip(&priors)
            .filter(|(_, prior)| prior.is_finite());
        let points: Vec<_> = possible.map(|(point, _)| point).collect();
        let context = self.inference.context;
        self.calls += 1;
        let likelihoods = match &self.fit.basis {
            Basis::Exact(posterior) => exact_terms(posterior, &points, true, context)
                .await?
                .concat(),
            Basis::Particle(it) => {
                let seed = self.inference.seed.stage("evidence").item(self.calls);
                particle::log_likelihoods(&it.setup, &it.tuning, &points, it.work, seed, context)
                    .await?
            }
            Basis::Learned(_) => return Err(no_likelihood("Evidence")),
        };
        let mut likelihoods = likelihoods.into_iter();
        let ratio = |(free, prior): (&Vec<f64>, f64)| {
            let likelihood = prior.is_finite().then(|| likelihoods.next()).flatten();
            let likelihood = likelihood.filter(|it| it.is_finite());
            likelihood.map_or(f64::NEG_INFINITY, |it| {
                prior + it - self.proposal.log_density(free)
            })
        };
        Ok(frees.iter().zip(priors).map(ratio).collect())
    }
}

/// The chance that the unknowns' own laws meet the model's constraints, by which the prior must be divided.
fn allowed_share(prior: &mut Prior, rng: &mut Rng) -> f64 {
    let mut point = vec![0.0; prior.names.len()];
    let mut tried = 0;
    let mut allowed = 0;
    while allowed < ALLOWED_DRAWS && tried < MOST_PRIOR_DRAWS {
        prior.sampler.fill(&mut point, rng);
        tried += 1;
        allowed += usize::from(prior.broken_constraint(&point).is_none());
    }
    allowed as f64 / tried as f64
}
