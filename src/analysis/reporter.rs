//! A model's reports, read off the states of its runs.

use super::bands::{band, interval_in_words, interval_table};
use super::statistics::{Between, measure};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::math::{in_words, percent, significant};
use crate::model::{Model, Named, Node, Op, Signature, Statistic, Variable, split_level};
use crate::problem::Condition;
use crate::report::Report;
use crate::table::{Calendar, Table};

/// A time this share of the span past a run's end is its end.
const ROUNDING: f64 = 1e-9;
/// A sentence quotes no more numbers than this.
const HEADLINED: usize = 4;

pub struct Reporter<'a> {
    model: &'a Model,
    /// Their rows are the times of the states.
    conditions: &'a [Condition],
    /// The formulas that vary in time.
    pub curves: Vec<String>,
    /// The model's formulas of unknowns, and then the other reports that are numbers, as `top[group]` where they differ.
    pub numbers: Vec<String>,
    /// For each of those others, whether each replicate has its own.
    is_own: Vec<bool>,
    formulas: Kernel<1>,
    measures: Vec<Kernel<1>>,
    curve_kernel: Kernel<1>,
    number_kernel: Kernel<1>,
    between: Between,
}

/// What the reports say of one run of every replicate.
#[derive(Default)]
pub struct Reading {
    /// Row after row.
    pub curves: Vec<f64>,
    pub numbers: Vec<f64>,
    /// For each replicate, each of the model's measures.
    pub measures: Vec<f64>,
}

impl<'a> Reporter<'a> {
    pub fn new(model: &'a Model, conditions: &'a [Condition]) -> Self {
        let (curves, others) = sort_reports(model, conditions);
        let differs = |variable: &Variable| match *variable {
            Variable::Unknown(at) => conditions.iter().any(|it| it.binding(at) != at),
            _ => conditions.len() > 1,
        };
        let is_own: Vec<_> = others
            .iter()
            .map(|it| model.depends(&[it.node], differs))
            .collect();
        let mut numbers: Vec<_> = model.reported.iter().map(|it| it.name.clone()).collect();
        for (report, &is_own) in others.iter().zip(&is_own) {
            match is_own {
                true => numbers.extend(
                    conditions
                        .iter()
                        .map(|it| format!("{}[{}]", report.name, it.name)),
                ),
                false => numbers.push(report.name.clone()),
            }
        }
        let unknowns = (0..model.run_unknowns()).map(Variable::Unknown);
        let fixed: Vec<_> = unknowns
            .chain((0..model.measures.len()).map(Variable::Measure))
            .collect();
        let signature = Signature {
            passed: &model.state_variables(),
            fixed: &fixed,
            live: &model.clock_variables(),
        };
        let nodes =
            |formulas: &[&Named]| -> Vec<Node> { formulas.iter().map(|it| it.node).collect() };
        let kernel =
            |formulas: &[&Named]| Kernel::interpreted(&model.graph, &signature, &nodes(formulas));
        let of_unknowns = Signature {
            passed: &model.unknown_variables(),
            ..Signature::default()
        };
        let mut formulas = Kernel::interpreted(
            &model.graph,
            &of_unknowns,
            &nodes(&Vec::from_iter(&model.reported)),
        );
        formulas.fix(&[]);
        Self {
            model,
            conditions,
            curves: curves.iter().map(|it| it.name.clone()).collect(),
            numbers,
            is_own,
            formulas,
            measures: model
                .measures
                .iter()
                .map(|it| kernel(&[&it.formula]))
                .collect(),
            curve_kernel: kernel(&curves),
            number_kernel: kernel(&others),
            between: match (&model.map, model.is_random()) {
                (Some(_), _) => Between::Level,
                (None, true) => Between::Rough,
                (None, false) => Between::Smooth,
            },
        }
    }

    /// Adds the table `reports` and a sentence, from [`Self::numbers`] in each of some runs. One run has no intervals.
    pub fn add_numbers(&self, runs: &[Vec<f64>], report: &mut Report) {
        let is_asked = |&at: &usize| {
            self.model
                .reports
                .iter()
                .any(|it| it.name == split_level(&self.numbers[at]).0)
        };
        let asked: Vec<_> = (0..self.numbers.len()).filter(is_asked).collect();
        if asked.is_empty() {
            return;
        }
        let names: Vec<_> = asked.iter().map(|&at| self.numbers[at].clone()).collect();
        let intervals: Vec<_> = asked.iter().map(|&at| band(runs, at)).collect();
        let table = Table::new().with_text("name", &names);
        let table = match runs {
            [run] => table.with_numbers("value", asked.iter().map(|&at| run[at])),
            _ => interval_table(table, "", &intervals),
        };
        report.tables.insert("reports".into(), table);
        let own = |run: &Vec<f64>| asked.iter().map(|&at| run[at]).collect();
        let runs: Vec<_> = runs.iter().map(own).collect();
        report
            .answers
            .push(Self::sentence(self.model, &names, &runs, "reports"));
    }

    /// On the first few of the numbers with these `names`, each of which has a value in each run. `table` has them all.
    pub fn sentence(model: &Model, names: &[String], runs: &[Vec<f64>], table: &str) -> String {
        let clause = |(place, name): (usize, &String)| {
            let interval = band(runs, place);
            let values = || runs.iter().map(|run| run[place]);
            let held = values().filter(|&it| it == 1.0).count();
            let is_test =
                (1..runs.len()).contains(&held) && values().all(|it| it == 0.0 || it == 1.0);
            match model.calendar.filter(|_| is_time(model, name)) {
                _ if interval[1].is_nan() => format!("{name} has no value"),
                Some(calendar) => format!("{name} is {}", dates_in_words(interval, calendar)),
                _ if is_test => format!(
                    "{name} is 1 with a chance of {}",
                    percent(held as f64 / runs.len() as f64)
                ),
                _ => format!("{name} is {}", interval_in_words(interval)),
            }
        };
        let clauses = in_words(names.iter().enumerate().take(HEADLINED).map(clause));
        match names.len().saturating_sub(HEADLINED) {
            0 => format!("Of what the model reports, {clauses}."),
            more => format!(
                "Of what the model reports, {clauses}. The table `{table}` has {more} more."
            ),
        }
    }

    /// Refuses a report that needs a time which the runs lack.
    pub fn check(
        model: &Model,
        conditions: &[Condition],
        calendar: Option<Calendar>,
    ) -> Result<()> {
        let measured = model.measures.iter().map(|it| &it.formula);
        let (curves, _) = sort_reports(model, conditions);
        if let Some(timed) = measured.chain(curves).next().filter(|_| !model.is_timed()) {
            let error = Error::new(format!(
                "`{}` needs a run through time, but these rows have no times.",
                timed.name
            ));
            return Err(error
                .at(timed.place)
                .hint("Report only formulas of the unknowns."));
        }
        let moment = |time: f64| {
            calendar.map_or(format!("t = {}", significant(time, 6)), |it| it.text(time))
        };
        for measure in &model.measures {
            let Statistic::At(time) = measure.statistic else {
                continue;
            };
            for Condition { schedule, .. } in conditions {
                if time < schedule.start || time > schedule.end() + ROUNDING * schedule.span() {
                    let Named { name, place, .. } = &measure.formula;
                    let [start, end] = [schedule.start, schedule.end()].map(moment);
                    let error = Error::new(format!(
                        "`{name}` lies outside the run, which is from {start} to {end}."
                    ));
                    return Err(error
                        .at(*place)
                        .hint("Choose a time within it, or set a later `until`."));
                }
            }
        }
        Ok(())
    }

    /// `states` has a row for each row of each condition.
    pub fn read(&mut self, point: &[f64], states: &[f64]) -> Reading {
        self.read_given(point, states, &[])
    }

    /// With the `measures` of an earlier reading of the same run, from finer rows.
    pub fn read_given(&mut self, point: &[f64], mut states: &[f64], measures: &[f64]) -> Reading {
        let model = self.model;
        let width = model.states.len();
        let unknowns = model.run_unknowns();
        let mut reading = Reading::default();
        let mut fixed = vec![[0.0]; unknowns + model.measures.len()];
        let mut values = Vec::new();
        let mut others = Vec::new();
        for condition in self.conditions {
            let own = states
                .split_off(..condition.rows() * width)
                .expect("each row has its states");
            let along =
                |kernel: &mut Kernel<1>, fixed: &[[f64; 1]], rows: usize, out: &mut Vec<f64>| {
                    let outputs = kernel.outputs();
                    kernel.fix(fixed);
                    for row in (0..rows).filter(|_| outputs > 0) {
                        condition.write_clock(row, kernel.live());
                        let first = out.len();
                        out.resize(first + outputs, 0.0);
                        kernel.call_one(&own[row * width..][..width], &mut out[first..]);
                    }
                };
            condition.bind([point], &mut fixed);
            for (index, kernel) in self.measures.iter_mut().enumerate() {
                let value = measures
                    .get(reading.measures.len())
                    .copied()
                    .unwrap_or_else(|| {
                        values.clear();
                        along(kernel, &fixed, condition.rows(), &mut values);
                        let statistic = model.measures[index].statistic;
                        measure(statistic, &condition.schedule.times, &values, self.between)
                    });
                fixed[unknowns + index] = [value];
                reading.measures.push(value);
            }
            along(
                &mut self.curve_kernel,
                &fixed,
                condition.rows(),
                &mut reading.curves,
            );
            along(&mut self.number_kernel, &fixed, 1, &mut others);
        }
        reading.numbers.resize(model.reported.len(), 0.0);
        self.formulas.call_one(point, &mut reading.numbers);
        for (index, &is_own) in self.is_own.iter().enumerate() {
            let of_each = others[index..].iter().step_by(self.is_own.len());
            reading
                .numbers
                .extend(of_each.take(if is_own { usize::MAX } else { 1 }));
        }
        reading
    }
}

/// Whether a report is the time of a peak.
fn is_time(model: &Model, name: &str) -> bool {
    let report = model
        .reports
        .iter()
        .find(|it| it.name == split_level(name).0);
    report.is_some_and(|report| match model.graph.op(report.node) {
        Op::Variable(Variable::Measure(at)) => model.measures[at].statistic == Statistic::PeakTime,
        _ => false,
    })
}

fn dates_in_words(interval: [f64; 3], calendar: Calendar) -> String {
    let [low, median, high] = interval.map(|time| calendar.date(time).day());
    match low == high {
        true => median,
        false => format!("{median} ({low} to {high})"),
    }
}

/// The walks and reports that vary in time, and the other reports. Neither has a state, or a formula of unknowns that
/// the model lists already.
fn sort_reports<'a>(
    model: &'a Model,
    conditions: &[Condition],
) -> (Vec<&'a Named>, Vec<&'a Named>) {
    let moves = |variable: &Variable| match *variable {
        Variable::State(_) | Variable::Time => true,
        Variable::Input(input) => conditions
            .iter()
            .any(|it| it.schedule.inputs[input].values.len() > 1),
        _ => false,
    };
    let is_new = |report: &&Named| {
        let known = model
            .reported
            .iter()
            .chain(&model.curves)
            .map(|it| &it.name);
        let mut known = known.chain(model.states.iter().map(|it| &it.name));
        !known.any(|name| split_level(name).0 == report.name)
    };
    let reports = model.reports.iter().filter(is_new);
    let (curves, numbers): (Vec<_>, _) = reports.partition(|it| model.depends(&[it.node], moves));
    (model.curves.iter().chain(curves).collect(), numbers)
}
