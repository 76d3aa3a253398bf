//! Unknowns that differ between replicates: their starts, and those written for each level of a data column.
//!
//! The equations always name the first replicate's. To run another, its own values are put in their places.

use super::parts::{EACH_REPLICATE, MAX_UNKNOWNS};
use super::{Model, Named, Node, Random, Variable};
use crate::error::{Error, Result};
use crate::math::{sort_by_key, with_separators};
use indexmap::{IndexMap, IndexSet};

/// A method that knows nothing of which unknowns belong together costs at least the square of their number.
const MAX_UNSTRUCTURED: usize = 256;

/// What the data say of one replicate.
#[derive(Default)]
pub struct Replicate<'a> {
    pub name: &'a str,
    /// Its level of each of the model's factors.
    pub levels: IndexMap<&'a str, &'a str>,
    pub start: f64,
    /// For each input, its least and its greatest value.
    pub covariates: Vec<[f64; 2]>,
}

/// An unknown's name without its level, and that level: `k` and `3` for `k[3]`.
pub fn split_level(name: &str) -> (&str, Option<&str>) {
    match name.split_once('[') {
        Some((shared, rest)) => (shared, rest.strip_suffix(']')),
        None => (name, None),
    }
}

impl Replicate<'_> {
    /// Empty for what all replicates share.
    fn label(&self, factors: &[String]) -> String {
        let level = |factor: &String| self.levels.get(&factor[..]).copied().unwrap_or(self.name);
        let mut levels: Vec<_> = factors.iter().map(level).collect();
        levels.retain(|level| !level.is_empty());
        levels.join(", ")
    }

    /// The one value of an input, if it has only one.
    fn covariate(&self, input: usize) -> Option<f64> {
        let [least, greatest] = self.covariates[input];
        (least == greatest).then_some(least)
    }
}

/// The replicates at one level of one unknown.
struct Level {
    /// The unknown that they share.
    copy: usize,
    /// The first of them, and the earliest start of any.
    first: usize,
    start: f64,
}

/// One unknown's levels, by their labels.
type Levels = IndexMap<String, Level>;

impl Model {
    /// Gives each level its own copy of every unknown that has levels, as `k[level]`.
    ///
    /// Returns, for each replicate, the unknown that stands in the place of each that the equations name.
    pub fn replicate(&mut self, replicates: &[Replicate]) -> Result<Vec<Vec<usize>>> {
        let named = self.unknowns.len();
        let scopes: Vec<_> = (0..named).map(|at| self.scope(at, replicates)).collect();
        let (levels, bindings) = self.assign_copies(&scopes, replicates)?;
        let mut copies = Vec::new();
        for (unknown, levels) in levels.iter().enumerate() {
            let original = self.unknowns[unknown].clone();
            self.check_prior(unknown, &scopes, levels, replicates, &bindings)?;
            for (label, level) in levels {
                let mut copy = original.clone();
                let replicate = &replicates[level.first];
                let bound = &bindings[level.first];
                copy.law.arguments = self.bound(&copy.law.arguments, replicate, bound, level.start);
                copy.name = labelled(&copy.name, label);
                copies.push((level.copy, copy));
            }
        }
        self.replicate_constraints(replicates, &bindings);
        self.replicate_formulas(&scopes, replicates, &bindings);
        sort_by_key(&mut copies, |&(index, _)| index);
        self.unknowns = copies.into_iter().map(|(_, copy)| copy).collect();
        self.prior_order.extend(named..self.unknowns.len());
        self.copies = self.unknowns.len() - named;
        Ok(bindings)
    }

    /// Refuses more unknowns than a method that treats them all alike can take. `method` opens the sentence.
    pub fn check_unknowns_for(&self, method: &str) -> Result<()> {
        if self.unknowns.len() <= MAX_UNSTRUCTURED {
            return Ok(());
        }
        let error = Error::new(format!(
            "{method} takes at most {MAX_UNSTRUCTURED} unknowns, and the model has {}.",
            with_separators(self.unknowns.len())
        ));
        Err(error.hint("Keep fewer replicates, or let them share more. Only an exact likelihood under Infer takes more."))
    }

    /// The factors whose levels have a copy each of an unknown.
    fn scope(&self, unknown: usize, replicates: &[Replicate]) -> Vec<String> {
        let mut factors = match self
            .indexed
            .iter()
            .find(|it| it.unknowns.contains(&unknown))
        {
            Some(indexed) => indexed.factors.clone(),
            None if self.unknowns[unknown].start_of.is_some() => vec![EACH_REPLICATE.into()],
            None => Vec::new(),
        };
        factors.retain(|factor| factor != EACH_REPLICATE || replicates.len() > 1);
        factors
    }

    /// Each unknown's levels by their labels, and each replicate's bindings. A copy comes after those that it depends on.
    fn assign_copies(
        &self,
        scopes: &[Vec<String>],
        replicates: &[Replicate],
    ) -> Result<(Vec<Levels>, Vec<Vec<usize>>)> {
        let mut levels: Vec<IndexMap<_, Level>> = scopes.iter().map(|_| IndexMap::new()).collect();
        let mut bindings = Vec::new();
        let mut count = scopes.len();
        for (index, replicate) in replicates.iter().enumerate() {
            let mut bound = vec![0; scopes.len()];
            for &unknown in &self.prior_order {
                let entry = levels[unknown].entry(replicate.label(&scopes[unknown]));
                let level = entry.or_insert_with(|| {
                    count += usize::from(index > 0);
                    Level {
                        copy: if index == 0 { unknown } else { count - 1 },
                        first: index,
                        start: replicate.start,
                    }
                });
                level.start = level.start.min(replicate.start);
                bound[unknown] = level.copy;
            }
            if count > MAX_UNKNOWNS {
                return Err(too_many(replicates.len()));
            }
            bindings.push(bound);
        }
        Ok((levels, bindings))
    }

    /// Refuses a prior that would differ between the replicates that share its unknown.
    fn check_prior(
        &self,
        unknown: usize,
        scopes: &[Vec<String>],
        levels: &Levels,
        replicates: &[Replicate],
        bindings: &[Vec<usize>],
    ) -> Result<()> {
        let Random {
            name, place, law, ..
        } = &self.unknowns[unknown];
        let scope = &scopes[unknown];
        for variable in self.graph.variables(&law.arguments) {
            for (replicate, bound) in replicates.iter().zip(bindings) {
                let label = replicate.label(scope);
                let first = levels[&label].first;
                let within = match label.is_empty() {
                    true => "within the data".into(),
                    false => format!("within {} `{label}`", scope.join(" and ")),
                };
                match variable {
                    Variable::Unknown(parent) if bound[parent] != bindings[first][parent] => {
                        let finer: IndexSet<_> = scopes[parent].iter().chain(scope).collect();
                        let finer: Vec<_> = finer.into_iter().map(String::as_str).collect();
                        let message = format!(
                            "The prior of `{name}` depends on `{}`, which takes several values {within}.",
                            self.unknowns[parent].name
                        );
                        let hint = format!(
                            "For one unknown under each of them, write `{name}[{}] ~ ...`.",
                            finer.join(", ")
                        );
                        return Err(Error::new(message).at(*place).hint(hint));
                    }
                    Variable::Input(input) => {
                        let [least, greatest] = replicate.covariates[input];
                        let usual = replicates[first].covariates[input][0];
                        let Some(other) = [least, greatest].into_iter().find(|&it| it != usual)
                        else {
                            continue;
                        };
                        let message = format!(
                            "The prior of `{name}` needs one value of the covariate `{}`, but it changes {within}, from {usual} to {other}.",
                            self.inputs[input].name
                        );
                        let hint = "Correct the file, or use the covariate in a formula of the equations, where it may change.";
                        return Err(Error::new(message).at(*place).hint(hint));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// `roots` with a replicate's own unknowns and covariates. In a prior, the time is that of the start.
    fn bound(
        &mut self,
        roots: &[Node],
        replicate: &Replicate,
        bindings: &[usize],
        start: f64,
    ) -> Vec<Node> {
        self.graph
            .substitute(roots, |graph, variable| match variable {
                Variable::Unknown(named) => {
                    Some(graph.variable(Variable::Unknown(bindings[named])))
                }
                Variable::Input(input) => Some(graph.constant(replicate.covariates[input][0])),
                Variable::Time => Some(graph.constant(start)),
                _ => None,
            })
    }

    fn replicate_constraints(&mut self, replicates: &[Replicate], bindings: &[Vec<usize>]) {
        let originals = self.constraints.clone();
        let mut known: IndexSet<_> = originals.iter().map(|it| it.node).collect();
        for (replicate, bound) in replicates.iter().zip(bindings) {
            for original in &originals {
                let node = self.bound(&[original.node], replicate, bound, replicate.start)[0];
                if known.insert(node) {
                    self.constraints.push(Named {
                        node,
                        ..original.clone()
                    });
                }
            }
        }
    }

    /// A formula that reads an input is kept only if it has one value in each replicate, and levels of its own.
    fn replicate_formulas(
        &mut self,
        scopes: &[Vec<String>],
        replicates: &[Replicate],
        bindings: &[Vec<usize>],
    ) {
        for original in std::mem::take(&mut self.reported) {
            let mut factors = IndexSet::new();
            let mut inputs = Vec::new();
            for variable in self.graph.variables(&[original.node]) {
                match variable {
                    Variable::Unknown(unknown) => factors.extend(scopes[unknown].iter().cloned()),
                    Variable::Input(input) => inputs.push(input),
                    _ => {}
                }
            }
            let is_steady =
                |&input: &usize| replicates.iter().all(|it| it.covariate(input).is_some());
            if !inputs.is_empty() && (factors.is_empty() || !inputs.iter().all(is_steady)) {
                continue;
            }
            let scope: Vec<_> = match inputs.is_empty() && !factors.contains(EACH_REPLICATE) {
                true => factors.into_iter().collect(),
                false => vec![EACH_REPLICATE.into()],
            };
            let mut labels = IndexSet::new();
            for (replicate, bound) in replicates.iter().zip(bindings) {
                let label = replicate.label(&scope);
                if labels.insert(label.clone()) {
                    let node = self.bound(&[original.node], replicate, bound, replicate.start)[0];
                    self.reported.push(Named {
                        name: labelled(&original.name, &label),
                        place: original.place,
                        node,
                    });
                }
            }
        }
    }
}

fn labelled(name: &str, label: &str) -> String {
    match label {
        "" => name.into(),
        _ => format!("{name}[{label}]"),
    }
}

fn too_many(replicates: usize) -> Error {
    let message = format!(
        "With {} replicates, the model has more than the limit of {} unknowns.",
        with_separators(replicates),
        with_separators(MAX_UNKNOWNS)
    );
    Error::new(message).hint(
        "Keep fewer replicates, or let them share more. A start is shared as `x(0) = x0; x0 ~ ...`.",
    )
}
