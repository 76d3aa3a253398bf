//! The design of simulated data: their replicates, each one's level of every factor, and its inputs.

use super::course::Course;
use crate::data::{Group, Series, Words};
use crate::error::{Error, Result};
use crate::math::{sort_by, with_separators};
use crate::model::Model;
use crate::study::format::DataSection;
use indexmap::{IndexMap, IndexSet};

/// Enough levels to show a spread, where the study does not say how many.
const DEFAULT_LEVELS: usize = 6;
/// A model has no more unknowns than this, so more replicates could not each have one.
const MAX_REPLICATES: usize = 5000;
const MAX_ROWS: usize = 1_000_000;
/// Unless `until` is given, a run lasts this many times as long as it takes its inputs to make their last change.
const AFTER_INPUTS: f64 = 1.5;

pub struct Design {
    /// The name of each replicate.
    names: Vec<String>,
    /// For each factor, every replicate's level.
    levels: IndexMap<String, Vec<String>>,
    /// For each input, the courses that the replicates take in turn.
    inputs: IndexMap<String, Vec<Course>>,
}

/// Rows that wait for their measurements.
pub struct Blank {
    /// Its observed columns are 0 in each row that is measured.
    pub series: Series,
    /// A row that is not only gives a dose, or changes an input.
    pub is_measured: Vec<bool>,
}

/// The levels of one factor.
struct Factor<'a> {
    name: &'a str,
    count: usize,
    /// Empty if the levels are numbered.
    labels: &'a [String],
    /// The factors that it is nested in. Its numbers run on from one of their levels to the next.
    outer: Vec<usize>,
}

impl Design {
    /// `models` are the one that the data come from, and the one that is fitted to them.
    pub fn new(section: &DataSection, models: [&Model; 2], start: f64) -> Result<Self> {
        let is_given = section.replicates.is_some() || !models[0].inputs.is_empty();
        if let Some(cycles) = models[0].cycles.as_ref().filter(|_| is_given) {
            let error = Error::new("Simulated cycles cannot have replicates or inputs.");
            return Err(error.at(cycles.place).hint("Remove them, or give a file."));
        }
        let inputs = read_inputs(section, models, start)?;
        let factors = read_factors(section, models)?;
        let counts = factors.iter().map(|factor| factor.count);
        let combinations = counts.fold(1, usize::saturating_mul);
        let longest = inputs.iter().max_by_key(|(_, courses)| courses.len());
        let needed = longest.map_or(1, |(_, courses)| courses.len());
        let repeats = match section.replicates {
            Some(0) => {
                return Err(Error::new(
                    "`replicates` under `[data]` must be at least 1.",
                ));
            }
            Some(repeats) => repeats as usize,
            None if needed > 1 => needed.div_ceil(combinations),
            None if factors.is_empty() && has_own_unknowns(models[0]) => DEFAULT_LEVELS,
            None => 1,
        };
        let count = combinations.saturating_mul(repeats);
        if count > MAX_REPLICATES {
            return Err(Error::new(format!(
                "`levels` and `replicates` under `[data]` ask for more than the limit of {} replicates.",
                with_separators(MAX_REPLICATES)
            )));
        } else if let Some((name, _)) = longest.filter(|_| needed > count) {
            let message = format!(
                "`inputs` under `[data]` lists {needed} values of `{name}`, but there are only {count} replicates to take them."
            );
            return Err(Error::new(message).hint("Shorten the list, or raise `replicates`."));
        }
        let levels = assign_levels(&factors, count, repeats);
        let name = |replicate: usize| {
            let own = levels.values().map(|all| all[replicate].clone());
            let number = (repeats > 1).then(|| (replicate % repeats + 1).to_string());
            own.chain(number).collect::<Vec<_>>().join(" / ")
        };
        let names = match count {
            1 => vec![String::new()],
            _ => (0..count).map(name).collect(),
        };
        Ok(Self {
            names,
            levels,
            inputs,
        })
    }

    pub fn has_input(&self, name: &str) -> bool {
        self.inputs.contains_key(name)
    }

    /// The shortest run from `start` that shows what the inputs do.
    pub fn least_span(&self, start: f64) -> f64 {
        let times = self.inputs.values().flatten().flat_map(Course::times);
        AFTER_INPUTS * (times.copied().fold(start, f64::max) - start)
    }

    /// The first replicate alone, at its start, which is enough to tell how quickly a model moves.
    pub fn pilot(&self, model: &Model, start: f64) -> Series {
        self.rows_of(1, model, start, &[start]).series
    }

    /// Every replicate, measured at these times. Where rows have no times, only their number counts.
    pub fn rows(&self, model: &Model, start: f64, times: &[f64]) -> Result<Blank> {
        let most_of = |courses: &Vec<Course>| courses.iter().map(|it| it.times().len()).max();
        let added: usize = self.inputs.values().filter_map(most_of).sum();
        if self.names.len().saturating_mul(times.len() + added) > MAX_ROWS && self.names.len() > 1 {
            let message = format!(
                "{} replicates of {} rows are past the limit of 1,000,000 rows.",
                with_separators(self.names.len()),
                with_separators(times.len() + added)
            );
            return Err(Error::new(message).hint("Ask for fewer of either under `[data]`."));
        }
        Ok(self.rows_of(self.names.len(), model, start, times))
    }

    fn rows_of(&self, count: usize, model: &Model, start: f64, measured: &[f64]) -> Blank {
        let mut series = Series::default();
        let mut all_times = Vec::new();
        let mut is_measured = Vec::new();
        for (replicate, name) in self.names.iter().take(count).enumerate() {
            let courses = self.inputs.values().map(|all| &all[replicate % all.len()]);
            let rows = merged(measured, courses.clone().flat_map(Course::times));
            let times: Vec<_> = rows.iter().map(|&(time, _)| time).collect();
            for (input, course) in self.inputs.keys().zip(courses) {
                let column = series.columns.entry(input.clone()).or_default();
                column.extend(course.cells(&times));
            }
            series.groups.push(Group {
                name: name.clone(),
                rows: all_times.len()..all_times.len() + times.len(),
                start,
            });
            all_times.extend(times);
            is_measured.extend(rows.iter().map(|&(_, is_measured)| is_measured));
        }
        for column in model.observed_columns() {
            let cells = is_measured
                .iter()
                .map(|&it| if it { 0.0 } else { f64::NAN });
            series.columns.entry(column).or_insert(cells.collect());
        }
        series.levels.clone_from(&self.levels);
        series.lines = (2..).take(all_times.len()).collect();
        series.times = model.is_timed().then_some(all_times);
        Blank {
            series,
            is_measured,
        }
    }
}

/// The `measured` times, and the `others` that fall between them, each with whether it is measured.
fn merged<'a>(measured: &[f64], others: impl Iterator<Item = &'a f64>) -> Vec<(f64, bool)> {
    let last = measured[measured.len() - 1];
    let mut rows: Vec<_> = measured.iter().map(|&time| (time, true)).collect();
    rows.extend(others.filter(|&&it| it < last).map(|&time| (time, false)));
    sort_by(&mut rows, |a, b| a.0.total_cmp(&b.0));
    rows.dedup_by(|later, earlier| !later.1 && later.0 == earlier.0);
    rows
}

/// Whether a line such as `k[group] ~ ...` asks for several replicates.
fn has_own_unknowns(model: &Model) -> bool {
    (0..model.unknowns.len()).any(|unknown| model.is_level(unknown))
}

/// Refuses a name under one of the section's keys that neither model has.
fn check_names<'a>(
    key: &str,
    given: impl IntoIterator<Item = &'a String>,
    known: &IndexSet<&str>,
    what: &str,
) -> Result<()> {
    let Some(name) = given.into_iter().find(|name| !known.contains(&name[..])) else {
        return Ok(());
    };
    let message = format!("`{key}` under `[data]` names `{name}`, which is not {what}.");
    Err(Error::new(message)
        .hint("Remove it.")
        .suggest(name, known.iter().copied()))
}

fn read_inputs(
    section: &DataSection,
    models: [&Model; 2],
    start: f64,
) -> Result<IndexMap<String, Vec<Course>>> {
    let all = models.into_iter().flat_map(|model| &model.inputs);
    let known = all.map(|input| &input.name[..]).collect();
    let what = "an `input` of the model";
    check_names("inputs", section.inputs.keys(), &known, what)?;
    let mut own = models[0].inputs.iter();
    if let Some(input) = own.find(|it| !section.inputs.contains_key(&it.name)) {
        let name = &input.name;
        let error = Error::new(format!(
            "The simulated data need values of the input `{name}`."
        ));
        return Err(error.at(input.place).hint(format!(
            "Under `[data]`, write `inputs = {{ {name} = 1 }}`, or give a list for the replicates to take in turn."
        )));
    }
    let mut inputs = IndexMap::new();
    for model in models {
        for (index, input) in model.inputs.iter().enumerate() {
            let given = section.inputs.get(&input.name);
            if let Some(given) = given.filter(|_| !inputs.contains_key(&input.name)) {
                inputs.insert(
                    input.name.clone(),
                    Course::read(given, model, index, start)?,
                );
            }
        }
    }
    Ok(inputs)
}

/// Those that the section lists come first, in its order.
fn read_factors<'a>(section: &'a DataSection, models: [&'a Model; 2]) -> Result<Vec<Factor<'a>>> {
    let all = models.into_iter().flat_map(|model| &model.factors);
    let known: IndexSet<_> = all.map(|factor| &factor.name[..]).collect();
    let what = "a column that the model has in square brackets";
    check_names("levels", section.levels.keys(), &known, what)?;
    let given = section.levels.keys().map(String::as_str);
    let names: IndexSet<_> = given.chain(known).collect();
    let factor = |&name: &&'a str| {
        let (count, labels) = match section.levels.get(name) {
            Some(words) => read_levels(name, words)?,
            None => (DEFAULT_LEVELS, &[][..]),
        };
        let mut outer = IndexSet::from([name]);
        for step in 0..names.len() {
            if let Some(&inner) = outer.get_index(step) {
                outer.extend(models.into_iter().flat_map(|it| outer_factors(it, inner)));
            }
        }
        let outer = outer.iter().skip(1).filter_map(|it| names.get_index_of(it));
        Ok(Factor {
            name,
            count,
            labels,
            outer: outer.collect(),
        })
    };
    names.iter().map(factor).collect()
}

/// A lone number is how many there are.
fn read_levels<'a>(name: &str, Words(words): &'a Words) -> Result<(usize, &'a [String])> {
    let distinct: IndexSet<_> = words.iter().filter(|word| !word.is_empty()).collect();
    let (count, labels) = match &words[..] {
        [word] if word.parse::<f64>().is_ok() => (word.parse().unwrap_or(0), &[][..]),
        _ if distinct.len() == words.len() => (words.len(), &words[..]),
        _ => (0, &[][..]),
    };
    match count {
        0 => Err(Error::new(format!(
            "The `levels` of `{name}` under `[data]` must be a whole number above 0, or a list of different names."
        ))),
        _ => Ok((count, labels)),
    }
}

/// The factors that each level of `inner` lies within, as a subject does in its arm under
/// `k[subject] ~ normal(mu, s); mu[arm] ~ ...`.
fn outer_factors<'a>(model: &'a Model, inner: &str) -> Vec<&'a str> {
    let mut outer = Vec::new();
    for indexed in &model.indexed {
        if indexed.factors.last().is_none_or(|last| last != inner) {
            continue;
        }
        let laws = model.unknowns[indexed.unknowns.clone()].iter();
        let arguments: Vec<_> = laws.flat_map(|it| it.law.arguments.clone()).collect();
        for parent in model.graph.unknowns(&arguments) {
            let lines = model.indexed.iter();
            let own = lines.filter(|it| it.unknowns.contains(&parent));
            let factors = own.flat_map(|it| &it.factors);
            let others = factors.filter(|it| !indexed.factors.contains(it));
            outer.extend(others.map(String::as_str));
        }
    }
    outer
}

/// Every combination of levels in turn, the first factor changing most slowly, with `repeats` replicates of each.
fn assign_levels(
    factors: &[Factor],
    count: usize,
    repeats: usize,
) -> IndexMap<String, Vec<String>> {
    let place = |factor: usize, replicate: usize| {
        let later: usize = factors[factor + 1..].iter().map(|it| it.count).product();
        replicate / (later * repeats) % factors[factor].count
    };
    let mut levels = IndexMap::new();
    for (index, factor) in factors.iter().enumerate() {
        let label = |replicate: usize| {
            let within = factor.outer.iter().chain([&index]);
            let number = within.fold(0, |sum, &it| sum * factors[it].count + place(it, replicate));
            let given = factor.labels.get(place(index, replicate)).cloned();
            given.unwrap_or_else(|| (number + 1).to_string())
        };
        levels.insert(factor.name.into(), (0..count).map(label).collect());
    }
    levels
}
