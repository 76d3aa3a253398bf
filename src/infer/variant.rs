//! A model with some lines changed, as a scenario or a rival is.

use crate::data::Series;
use crate::math::Seed;
use crate::model::{Model, split_level, written_name};
use crate::problem::AncestralSampler;
use crate::simulate::Simulator;
use indexmap::IndexMap;

pub struct Variant {
    pub name: String,
    pub simulator: Simulator,
    /// Its own reading of the data, which may have more inputs.
    pub series: Series,
    /// No line is changed.
    pub is_as_it_is: bool,
    /// The study's name for each unknown that this model calls otherwise, and then this model's.
    pub renamed: Vec<[String; 2]>,
    /// The unknowns whose priors are its own.
    pub with_priors: Vec<String>,
}

/// What a study sets beside its model.
#[derive(Default)]
pub struct Variants {
    pub scenarios: Vec<Variant>,
    pub rivals: Vec<Variant>,
}

impl Variant {
    /// Its unknowns at points of the `fitted` model. One that was not fitted is drawn from its prior.
    pub fn points(&self, fitted: &Model, points: &[Vec<f64>], seed: Seed) -> Vec<Vec<f64>> {
        let model = self.simulator.model();
        let places: IndexMap<_, _> = fitted
            .unknowns
            .iter()
            .map(|it| &it.name[..])
            .zip(0..)
            .collect();
        let source = |name: &str| -> Option<usize> {
            let written = written_name(name);
            if self.with_priors.iter().any(|it| it == split_level(name).0) {
                return None;
            }
            let former = self.renamed.iter().find(|[_, own]| own == written);
            let former = former.map_or(written, |[former, _]| former);
            places
                .get(&format!("{former}{}", &name[written.len()..])[..])
                .copied()
        };
        let sources: Vec<_> = model.unknowns.iter().map(|it| source(&it.name)).collect();
        let mut sampler = sources
            .contains(&None)
            .then(|| AncestralSampler::of_unknowns(model));
        let mut rng = seed.rng();
        let own = |point: &Vec<f64>| {
            let mut own: Vec<_> = sources
                .iter()
                .map(|it| it.map_or(f64::NAN, |at| point[at]))
                .collect();
            if let Some(sampler) = &mut sampler {
                sampler.fill_with(&mut own, |unknown, law, arguments| {
                    sources[unknown].map_or_else(|| law.sample(arguments, &mut rng), |at| point[at])
                });
            }
            own
        };
        points.iter().map(own).collect()
    }
}
