//! `random_walk`: straight lines between knots, each of which is an unknown, normal about the one before.
//!
//! The walk is written out as a formula of the time, so every solver and likelihood takes it as it takes any other.

use super::lowering::{Lowering, is_for_priors};
use crate::error::Result;
use crate::math::{significant, with_separators};
use crate::model::parts::EACH_REPLICATE;
use crate::model::syntax::{Argument, Name, Statement};
use crate::model::{Indexed, Law, Named, Node, Random, Variable, Walk, expand};

/// Each knot costs a run a stop, and every step a term.
const MAX_KNOTS: f64 = 500.0;
/// A span within this many intervals of a whole number of them is that number.
const ROUNDING: f64 = 1e-9;
/// Before a replicate starts, its walk's steps have this share of their variance: next to none, but still a density.
const WAITING_SHARE: f64 = 1e-6;
/// Enough to tell any two knots apart.
const TIME_FIGURES: usize = 10;

impl Lowering<'_> {
    /// Until the span of the runs is known, a walk has no knots, and stays at its start.
    pub(super) fn walk(
        &mut self,
        statement: &Statement,
        name: &Name,
        callee: &Name,
        arguments: &[Argument],
    ) -> Result<Node> {
        let (values, _) = self.bind(callee, arguments, &["start", "sd", "every"], &[])?;
        let start = self.restricted(values[0], "A walk's start", is_for_priors)?;
        let sd = self.restricted(values[1], "A walk's `sd`", is_for_priors)?;
        let every = self.number(values[2], "`every`")?;
        if every <= 0.0 {
            return Err(self.error(&values[2].bytes, "`every` must be above 0."));
        } else if self.model.graph.value(sd).is_some_and(|sd| sd <= 0.0) {
            return Err(self.error(&values[1].bytes, "`sd` must be above 0."));
        }
        let [first, last] = self.span.unwrap_or_default();
        let count = ((last - first) / every - ROUNDING).ceil().max(0.0);
        if count > MAX_KNOTS {
            let message = format!(
                "This walk would have {} knots, past the limit of {MAX_KNOTS}.",
                with_separators(count as u64)
            );
            return Err(self
                .error(&values[2].bytes, message)
                .hint("Make `every` longer."));
        }
        let times: Vec<_> = (0..=count as u32)
            .map(|knot| first + every * f64::from(knot))
            .collect();
        let knots = self.unknown_count..self.unknown_count + count as usize;
        self.unknown_count = knots.end;
        let mut heights = vec![start];
        for (index, &[from, to]) in knots.clone().zip(times.array_windows()) {
            let unknown = Random {
                name: format!("{}({})", name.text, significant(to, TIME_FIGURES)),
                place: self.place(&name.bytes),
                law: self.step_of_walk(heights[heights.len() - 1], sd, [from, to]),
                start_of: None,
            };
            heights.push(self.add_unknown(index, unknown));
        }
        match statement.factors {
            Some(_) => self.index(knots.clone(), statement),
            None => self.model.indexed.push(Indexed {
                unknowns: knots.clone(),
                factors: vec![EACH_REPLICATE.into()],
            }),
        }
        let node = self.through(&times, &heights);
        self.model.walks.push(Walk {
            name: name.text.clone(),
            place: self.place(&name.bytes),
            knots,
        });
        self.note_curve(name, node);
        Ok(node)
    }

    /// Lists a formula among the curves if it reads a walk, and nothing else but the time and the unknowns.
    pub(super) fn note_curve(&mut self, name: &Name, node: Node) {
        let model = &self.model;
        let is_knot = |variable: &Variable| {
            let mut walks = model.walks.iter();
            matches!(variable, Variable::Unknown(at) if walks.any(|walk| walk.knots.contains(at)))
        };
        let is_other = |it: &Variable| !matches!(it, Variable::Unknown(_) | Variable::Time);
        if model.depends(&[node], is_knot) && !model.depends(&[node], is_other) {
            self.model.curves.push(Named {
                name: name.text.clone(),
                place: self.place(&name.bytes),
                node,
            });
        }
    }

    /// A replicate that starts late takes only the part of the step that lies after its start, which is what the time
    /// stands for in a prior.
    fn step_of_walk(&mut self, before: Node, sd: Node, [from, to]: [f64; 2]) -> Law {
        let graph = &mut self.model.graph;
        let names = [
            ("sd", sd),
            ("start", graph.variable(Variable::Time)),
            ("to", graph.constant(to)),
            ("every", graph.constant(to - from)),
            ("least", graph.constant(WAITING_SHARE)),
        ];
        let formula = "sd*sqrt(max(min((to - start)/every, 1), least))";
        Law::normal([before, expand(graph, formula, &names)])
    }

    /// The broken line through these points, level beyond them: the first height, and a ramp at each change of slope.
    fn through(&mut self, times: &[f64], heights: &[Node]) -> Node {
        let graph = &mut self.model.graph;
        let time = graph.variable(Variable::Time);
        let level = graph.constant(0.0);
        let mut terms = vec![heights[0]];
        let mut before = level;
        for (knot, &at) in times.iter().enumerate() {
            let mut after = level;
            if let Some(&next) = heights.get(knot + 1) {
                let rise = graph.subtract(next, heights[knot]);
                let per_time = graph.constant(1.0 / (times[knot + 1] - at));
                after = graph.multiply(rise, per_time);
            }
            let names = [
                ("bend", graph.subtract(after, before)),
                ("now", time),
                ("knot", graph.constant(at)),
            ];
            terms.push(expand(graph, "bend*max(now - knot, 0)", &names));
            before = after;
        }
        graph.sum(&terms)
    }
}
