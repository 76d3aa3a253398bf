//! Draws in the user's units, and the tables and the sentence that sum them up.

use crate::analysis::{INTERVAL, interval_in_words};
use crate::math::{in_words, mean, quantile, sd, sorted};
use crate::mcmc::Diagnosis;
use crate::model::{Model, split_level};
use crate::problem::Space;
use crate::table::Table;
use indexmap::IndexMap;

/// The headline names no more quantities than this.
const HEADLINED: usize = 4;
/// Checks that cost more than in proportion to the unknowns look at every shared one, and at levels up to this many.
const MOST_EXAMINED: usize = 64;

/// A posterior in a sentence.
pub struct Estimates {
    pub sentence: String,
    /// How many quantities it had no room for.
    pub unquoted: usize,
}

pub struct Draws {
    /// The unknowns, then the formulas reported with them.
    pub quantities: Vec<Quantity>,
    pub unknowns: usize,
    pub chains: usize,
}

pub struct Quantity {
    pub name: String,
    pub role: Role,
    /// The place of the first quantity of its name, or of its walk's first knot, which its levels are listed under.
    family: usize,
    /// Chain after chain.
    pub values: Vec<f64>,
    pub sorted: Vec<f64>,
}

/// In the order in which quantities are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A rate, a population's value or a formula of those.
    Shared,
    /// The start of a state.
    Start,
    /// One level's own, with a prior of its own, or a formula of such.
    Level,
    /// A level's own whose prior depends on other unknowns, or a knot of a walk.
    Effect,
}

impl Quantity {
    pub fn quantile(&self, share: f64) -> f64 {
        quantile(&self.sorted, share)
    }

    /// The share of the draws that are at most `value`.
    pub fn share_below(&self, value: f64) -> f64 {
        self.sorted.partition_point(|&draw| draw <= value) as f64 / self.sorted.len() as f64
    }

    /// The median and the 95% interval, with enough figures to tell their ends apart.
    fn sentence(&self) -> String {
        let interval = INTERVAL.map(|(_, share)| self.quantile(share));
        format!("{} is {}", self.name, interval_in_words(interval))
    }
}

impl Draws {
    /// Each row has the model's unknowns, then its reported formulas.
    pub fn new(model: &Model, rows: &[Vec<f64>], chains: usize) -> Self {
        let mut names = model.unknown_names();
        let unknowns = names.len();
        names.extend(model.reported.iter().map(|formula| formula.name.clone()));
        let mut draws = Self::named(names, unknowns, rows, chains);
        let mut families = IndexMap::new();
        for (index, quantity) in draws.quantities.iter_mut().enumerate() {
            let (shared, level) = split_level(&quantity.name);
            let first = *families.entry(shared.to_string()).or_insert(index);
            let walk = model.walks.iter().find(|it| it.knots.contains(&first));
            let unknown = model.unknowns.get(index);
            quantity.family = walk.map_or(first, |walk| walk.knots.start);
            quantity.role = match level {
                _ if walk.is_some() => Role::Effect,
                Some(_) if unknown.is_some() && model.has_parents(index) => Role::Effect,
                Some(_) => Role::Level,
                None if unknown.is_some_and(|it| it.start_of.is_some()) => Role::Start,
                None => Role::Shared,
            };
        }
        draws
    }

    pub fn named(names: Vec<String>, unknowns: usize, rows: &[Vec<f64>], chains: usize) -> Self {
        let quantities = names.into_iter().enumerate().map(|(index, name)| {
            let values: Vec<f64> = rows.iter().map(|row| row[index]).collect();
            Quantity {
                name,
                role: Role::Shared,
                family: index,
                sorted: sorted(values.iter().copied()),
                values,
            }
        });
        Self {
            quantities: quantities.collect(),
            unknowns,
            chains,
        }
    }

    pub fn count(&self) -> usize {
        self.quantities[0].values.len()
    }

    pub fn unknowns(&self) -> &[Quantity] {
        &self.quantities[..self.unknowns]
    }

    /// The indices of the quantities as tables list them: what the replicates share, and then each name's levels.
    fn listed(&self) -> Vec<usize> {
        let mut indices: Vec<_> = (0..self.quantities.len()).collect();
        indices.sort_by_key(|&index| {
            let Quantity { role, family, .. } = self.quantities[index];
            (role >= Role::Level, family)
        });
        indices
    }

    /// The unknowns that are set beside their priors and each other, ascending. An effect has no prior of its own.
    pub fn examined(&self) -> Vec<usize> {
        let role = |&index: &usize| self.quantities[index].role;
        let mut indices: Vec<_> = (0..self.unknowns).collect();
        indices.sort_by_key(role);
        let own = indices.iter().filter(|it| role(it) < Role::Effect).count();
        let shared = indices.iter().filter(|it| role(it) < Role::Level).count();
        let count = match own {
            0 => MOST_EXAMINED,
            _ => own.min(MOST_EXAMINED.max(shared)),
        };
        indices.truncate(count);
        indices.sort_unstable();
        indices
    }

    /// The indices of `count` evenly spaced draws.
    pub fn spaced_indices(&self, count: usize) -> impl Iterator<Item = usize> {
        (0..count as u64).map(move |index| (index * self.count() as u64 / count as u64) as usize)
    }

    /// The unknowns of those draws.
    pub fn spaced(&self, count: usize) -> Vec<Vec<f64>> {
        self.spaced_indices(count)
            .map(|draw| {
                self.unknowns()
                    .iter()
                    .map(|unknown| unknown.values[draw])
                    .collect()
            })
            .collect()
    }

    /// The same in free coordinates.
    pub fn free(&self, count: usize, space: &Space) -> Vec<Vec<f64>> {
        let points = self.spaced(count);
        points.iter().map(|point| space.free(point)).collect()
    }

    pub fn diagnose(&self) -> Vec<Diagnosis> {
        self.quantities
            .iter()
            .map(|quantity| Diagnosis::of(&quantity.values, self.chains))
            .collect()
    }

    /// `table` with a column for each quantity.
    pub fn add_to(&self, table: Table) -> Table {
        let quantities = self.listed().into_iter().map(|it| &self.quantities[it]);
        quantities.fold(table, |table, quantity| {
            table.with_numbers(&quantity.name, quantity.values.clone())
        })
    }

    /// The `draws` table.
    pub fn table(&self) -> Table {
        self.add_to(self.places())
    }

    /// Each draw's chain, and its place in that.
    pub fn places(&self) -> Table {
        let draws = || 0..self.count();
        let length = self.count() / self.chains;
        Table::new()
            .with_numbers(".chain", draws().map(|draw| (draw / length + 1) as f64))
            .with_numbers(".iteration", draws().map(|draw| (draw % length + 1) as f64))
    }

    /// The `parameters` table.
    pub fn parameters(&self, diagnoses: &[Diagnosis]) -> Table {
        let listed = self.listed();
        let quantities = || listed.iter().map(|&index| &self.quantities[index]);
        let diagnoses = || listed.iter().map(|&index| &diagnoses[index]);
        let quantiles = |share| quantities().map(move |quantity| quantity.quantile(share));
        Table::new()
            .with_text("name", quantities().map(|quantity| &quantity.name))
            .with_numbers("mean", quantities().map(|quantity| mean(&quantity.sorted)))
            .with_numbers("sd", quantities().map(|quantity| sd(&quantity.sorted)))
            .with_numbers("q2.5", quantiles(0.025))
            .with_numbers("median", quantiles(0.5))
            .with_numbers("q97.5", quantiles(0.975))
            .with_numbers("rhat", diagnoses().map(|diagnosis| diagnosis.rhat))
            .with_numbers("ess", diagnoses().map(|diagnosis| diagnosis.bulk))
    }

    /// Starts and levels come after rates and formulas. An `uninformed` unknown's numbers would be the prior's, so it has none.
    pub fn estimates(&self, uninformed: &[&str]) -> Estimates {
        let uninformed = if uninformed.len() < self.unknowns {
            uninformed
        } else {
            &[]
        };
        let mut quoted: Vec<_> = self
            .quantities
            .iter()
            .filter(|each| !uninformed.contains(&&each.name[..]))
            .collect();
        quoted.sort_by_key(|quantity| (quantity.role, quantity.family));
        let mut text = format!(
            "With 95% intervals, {}.",
            in_words(quoted.iter().take(HEADLINED).map(|each| each.sentence()))
        );
        if !uninformed.is_empty() {
            text += &format!(
                " The data say next to nothing about {}.",
                in_words(uninformed.iter().copied())
            );
        }
        Estimates {
            sentence: text,
            unquoted: quoted.len().saturating_sub(HEADLINED),
        }
    }
}
