//! Each time at which a model's events happen in one run, as far as the text and the data tell.

use crate::model::{Graph, Model, Timing, Trigger, Variable};
use serde::{Deserialize, Serialize};

/// A row of the data that sets off an `at each`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dose {
    pub time: f64,
    /// Its line in the file, which orders the rows of one time.
    pub line: u32,
    /// The value of each of the model's inputs in that row.
    pub inputs: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub time: f64,
    /// Its index among the model's events.
    pub event: usize,
    /// The index of the dose whose inputs it reads.
    pub dose: Option<usize>,
    /// That dose's line, if it happens at the dose's own time. Those with none come first.
    pub line: Option<u32>,
}

/// One of an event's timings, whose times each run must work out for itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub event: usize,
    pub timing: usize,
    pub dose: Option<usize>,
}

/// `inputs` are those at the `start`.
pub fn list(
    model: &Model,
    start: f64,
    inputs: &[f64],
    doses: &[Dose],
) -> (Vec<Occurrence>, Vec<Pending>) {
    let mut known = Vec::new();
    let mut pending = Vec::new();
    let mut graph = None;
    for (event, line) in model.events.iter().enumerate() {
        let at = |time: f64, dose: Option<usize>| Occurrence {
            time,
            event,
            dose,
            line: dose
                .map(|dose| &doses[dose])
                .filter(|dose| dose.time == time)
                .map(|dose| dose.line),
        };
        let sources: Vec<_> = match line.trigger {
            Trigger::At { .. } => vec![None],
            Trigger::Each { input, .. } => {
                let own = (0..doses.len()).filter(|&dose| doses[dose].inputs[input] != 0.0);
                own.map(Some).collect()
            }
            Trigger::When(_) => Vec::new(),
        };
        known.extend(line.times().iter().map(|&time| at(time, None)));
        for dose in sources {
            let (now, inputs) = dose.map_or((start, inputs), |it| {
                (doses[it].time, &doses[it].inputs[..])
            });
            if dose.is_some() && line.timings().is_empty() {
                known.push(at(now, dose));
            }
            for (timing, &formula) in line.timings().iter().enumerate() {
                let graph = graph.get_or_insert_with(|| model.graph.clone());
                let times = values(graph, formula, now, inputs)
                    .filter(|&[first, ..]| dose.is_none() || first >= now)
                    .and_then(Timing::times);
                match times {
                    Some(times) => known.extend(times.map(|time| at(time, dose))),
                    // Times that are not valid are left for the run too, which fails with the reason.
                    None => pending.push(Pending {
                        event,
                        timing,
                        dose,
                    }),
                }
            }
        }
    }
    (known, pending)
}

/// Nothing if the timing depends on more than the clock.
fn values(graph: &mut Graph, timing: Timing, time: f64, inputs: &[f64]) -> Option<[f64; 3]> {
    let nodes = graph.substitute(&timing.nodes(), |graph, variable| match variable {
        Variable::Time => Some(graph.constant(time)),
        Variable::Input(input) => Some(graph.constant(inputs[input])),
        _ => None,
    });
    let value = |index: usize| graph.value(nodes[index]);
    Some([value(0)?, value(1)?, value(2)?])
}
