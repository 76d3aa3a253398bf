//! The times that a run's steps may not cross: those that every lane shares, and each lane's own.

use super::stepping::Stepping;
use crate::model::{Binary, Degree, Graph, Model, Node, Op, Unary, Variable};
use crate::solve::{Schedule, Switch, Switches};

/// A forcing that turns more often than this in a step cannot be resolved, and stopping for it would never end.
const MOST_RECURRENCES_IN_A_STEP: f64 = 64.0;

pub struct Stops<const N: usize> {
    switches: Option<Switches<1>>,
    shared: Vec<Switch>,
    own: [Vec<Switch>; N],
    /// Each lane's next stop of its own, as last found.
    next: [f64; N],
    /// The least of those, or less.
    earliest: f64,
}

impl<const N: usize> Stops<N> {
    /// A given step is split only where a rate jumps. Any other also stops at peaks and kinks, so that it misses none.
    pub fn new(model: &Model, stepping: Stepping) -> Self {
        let mut graph = model.graph.clone();
        let mut roots = jumps(&mut graph, &model.rates_and_tests());
        if !stepping.is_given {
            roots.extend(model.rates());
        }
        let has_switches = !graph.landmarks(&roots).is_empty();
        Self {
            switches: has_switches.then(|| Switches::among(model, graph, &roots)),
            shared: Vec::new(),
            own: std::array::from_fn(|_| Vec::new()),
            next: [f64::INFINITY; N],
            earliest: f64::INFINITY,
        }
    }

    /// Sets the run's variables.
    pub fn fix(&mut self, values: &[[f64; N]], step: f64) {
        let Some(switches) = &mut self.switches else {
            return;
        };
        let is_resolved = |switch: &&Switch| {
            switch.every == 0.0 || switch.every * MOST_RECURRENCES_IN_A_STEP > step
        };
        for (lane, own) in self.own.iter_mut().enumerate() {
            let values: Vec<_> = values.iter().map(|lanes| [lanes[lane]]).collect();
            switches.fix(&values);
            own.clear();
            own.extend(switches.all().iter().filter(is_resolved));
        }
        self.shared.clone_from(&self.own[0]);
        self.shared
            .retain(|switch| self.own.iter().all(|own| own.contains(switch)));
        for own in &mut self.own {
            own.retain(|switch| !self.shared.contains(switch));
        }
    }

    /// Forgets the times that have been asked about, which must otherwise ascend.
    pub fn rewind(&mut self) {
        for (next, own) in self.next.iter_mut().zip(&self.own) {
            *next = if own.is_empty() {
                f64::INFINITY
            } else {
                f64::NEG_INFINITY
            };
        }
        self.earliest = f64::NEG_INFINITY;
    }

    /// The first event, change of input or switch after `time` that every lane has.
    pub fn shared_after(&self, time: f64, schedule: &Schedule) -> f64 {
        schedule.next_stop(time, &self.shared)
    }

    /// A time after `time`, before which this lane has no switch of its own.
    pub fn own_after(&mut self, lane: usize, time: f64, schedule: &Schedule) -> f64 {
        if self.next[lane] <= time {
            self.next[lane] = schedule.next_stop(time, &self.own[lane]);
        }
        self.next[lane]
    }

    /// The same for all the lanes.
    pub fn any_own_after(&mut self, time: f64, schedule: &Schedule) -> f64 {
        if self.earliest <= time {
            let each = (0..N).map(|lane| self.own_after(lane, time, schedule));
            self.earliest = each.fold(f64::INFINITY, f64::min);
        }
        self.earliest
    }
}

/// The comparisons in `rates` of two straight lines in time. `abs(t - 5) < 1` is two of them.
fn jumps(graph: &mut Graph, rates: &[Node]) -> Vec<Node> {
    let degrees = graph.degrees(rates, |variable| match variable {
        Variable::Time => Degree::Affine,
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    });
    let lines = |graph: &mut Graph, side: Node| match graph.op(side) {
        _ if degrees[side.index()] != Degree::Other => vec![side],
        Op::Unary(Unary::Abs, line) if degrees[line.index()] == Degree::Affine => {
            vec![line, graph.unary(Unary::Negate, line)]
        }
        _ => Vec::new(),
    };
    let mut jumps = Vec::new();
    for node in graph.needed(rates) {
        if let Op::Binary(Binary::Less | Binary::LessOrEqual, left, right) = graph.op(node) {
            for left in lines(graph, left) {
                for right in lines(graph, right) {
                    jumps.push(graph.binary(Binary::Less, left, right));
                }
            }
        }
    }
    jumps
}
