//! Switches whose times depend on unknowns, and so move during a fit.
//!
//! Steps stop at each. If it comes later by dτ, the states after it move by (f⁻ - f⁺) dτ, where f⁻ and f⁺ are the
//! rates on its two sides. That jump in the sensitivities is what lets its time be fitted.

use super::linearised::Linearised;
use super::mesh::Mesh;
use super::problem::TrainingProblem;
use crate::model::{Model, Variable};
use crate::solve::Switch;
use std::ops::Range;

/// A wild trial of a frequency could ask for any number of stops. Steps cross those after this many.
const MOST_STOPS: usize = 10_000;

pub struct MovingSwitches {
    /// Gives each switch's time, and then the interval at which it recurs.
    landmarks: Linearised,
    record: Vec<f64>,
    cotangents: Vec<f64>,
    switches: Vec<Switch>,
    /// In order of time.
    stops: Vec<Stop>,
}

#[derive(Clone, Copy)]
struct Stop {
    time: f64,
    switch: usize,
    /// How many of its intervals lie between the switch's own time and this.
    recurrence: f64,
}

/// The unknowns that set the time of a switch that does not recur, or the first time of an event.
pub fn timing_unknowns(model: &Model) -> Vec<usize> {
    let mut graph = model.graph.clone();
    let mut landmarks = graph.landmarks(&model.rates());
    landmarks.retain(|landmark| graph.value(landmark.every) == Some(0.0));
    let mut times: Vec<_> = landmarks.iter().map(|landmark| landmark.time).collect();
    let timings = model.events.iter().flat_map(|event| event.timings());
    times.extend(timings.map(|timing| timing.first));
    let used = graph.variables(&times);
    let unknowns = 0..model.unknowns.len();
    unknowns
        .filter(|&unknown| used.contains(&Variable::Unknown(unknown)))
        .collect()
}

impl MovingSwitches {
    pub fn new(problem: &TrainingProblem) -> Self {
        let mut graph = problem.model.graph.clone();
        let mut nodes = Vec::new();
        if problem.solver.step_of_map().is_none() {
            for landmark in graph.landmarks(&problem.model.rates()) {
                let pair = [landmark.time, landmark.every];
                if pair.iter().any(|&node| graph.value(node).is_none()) {
                    nodes.extend(pair);
                }
            }
        }
        let landmarks = Linearised::new(problem, graph, &[], &nodes);
        Self {
            record: vec![0.0; landmarks.length()],
            cotangents: vec![0.0; nodes.len()],
            landmarks,
            switches: Vec::new(),
            stops: Vec::new(),
        }
    }

    /// Finds the stops of a run, given its own unknowns.
    pub fn fix(&mut self, unknowns: &[f64], mesh: &Mesh) {
        if self.cotangents.is_empty() {
            return;
        }
        self.landmarks.fix(unknowns);
        self.landmarks.evaluate(&[], &mut self.record);
        let pairs = self.record[..self.cotangents.len()].as_chunks().0;
        self.switches.clear();
        self.switches
            .extend(pairs.iter().map(|&[time, every]| Switch {
                time,
                every: f64::abs(every),
            }));

        let schedule = &mesh.condition.schedule;
        self.stops.clear();
        let mut time = schedule.next_stop(mesh.start(), &self.switches);
        while time <= mesh.end() && self.stops.len() < MOST_STOPS {
            // Where several are due, as when one switch is written twice, the first takes the whole jump.
            let due = pairs
                .iter()
                .enumerate()
                .find_map(|(switch, &[own, every])| {
                    let recurrence = if every == 0.0 {
                        0.0
                    } else {
                        ((time - own) / every).round()
                    };
                    let gap = own + recurrence * every - time;
                    (gap.abs() <= schedule.margin(time)).then_some(Stop {
                        time,
                        switch,
                        recurrence,
                    })
                });
            self.stops.extend(due);
            time = schedule.next_stop(time, &self.switches);
        }
    }

    /// The stops after one time, up to and including another.
    #[inline]
    pub fn between(&self, from: f64, to: f64) -> Range<usize> {
        let passed = |time: f64| self.stops.partition_point(|stop| stop.time <= time);
        passed(from)..passed(to)
    }

    pub fn time(&self, stop: usize) -> f64 {
        self.stops[stop].time
    }

    /// Adds to the unknowns' cotangents, given that of a stop's time.
    pub fn pull_back(&mut self, stop: usize, from: f64, unknowns: &mut [f64]) {
        let stop = self.stops[stop];
        self.cotangents.fill(0.0);
        self.cotangents[2 * stop.switch] = from;
        self.cotangents[2 * stop.switch + 1] = from * stop.recurrence;
        self.landmarks
            .pull_back(&self.record, &self.cotangents, &mut [], unknowns);
    }
}
