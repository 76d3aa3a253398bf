//! Events: when each happens, and what it sets the states to.

use super::lowering::{Lowering, is_fixed, is_momentary};
use crate::error::Result;
use crate::math::with_separators;
use crate::model::events::MAX_REPEATS;
use crate::model::syntax::{Expr, Name, Occasion, Recurrence};
use crate::model::{Event, Node, Op, Timing, Trigger, Variable};

impl Lowering<'_> {
    pub(super) fn event(&mut self, occasion: &Occasion, changes: &[(Name, Expr)]) -> Result<()> {
        let (bytes, trigger) = match occasion {
            Occasion::Times(times) => (&times[0].first.bytes, self.at_times(times)?),
            Occasion::Each { column, after } => {
                (&column.bytes, self.at_each(column, after.as_ref())?)
            }
            Occasion::When(test) => (&test.bytes, self.when(test)?),
        };
        let variables = self.model.state_variables();
        let mut states: Vec<_> = variables
            .into_iter()
            .map(|variable| self.model.graph.variable(variable))
            .collect();
        for (name, value) in changes {
            states[self.state_named(name)?] = self.restricted(value, "An event", is_momentary)?;
        }
        self.model.events.push(Event {
            place: self.place(bytes),
            trigger,
            states,
        });
        Ok(())
    }

    fn at_times(&mut self, recurrences: &[Recurrence]) -> Result<Trigger> {
        let mut times = Vec::new();
        let mut formulas = Vec::new();
        for recurrence in recurrences {
            let timing = self.timing(recurrence)?;
            match timing.nodes().map(|node| self.model.graph.value(node)) {
                [Some(first), Some(every), Some(until)] => {
                    let own = Timing::times([first, every, until]);
                    let before = times.len();
                    times.extend(own.into_iter().flatten());
                    if times.len() == before || times.len() > MAX_REPEATS {
                        return Err(self.miscounted(recurrence, until < first));
                    }
                }
                _ => formulas.push(timing),
            }
        }
        Ok(Trigger::At { times, formulas })
    }

    fn miscounted(&self, recurrence: &Recurrence, is_reversed: bool) -> crate::error::Error {
        let bytes = &recurrence.first.bytes;
        if is_reversed {
            let error = self.error(bytes, "This event's first time comes after its `until`.");
            return error.hint("`until` is the last time, and not a length of time.");
        }
        let limit = with_separators(MAX_REPEATS);
        let message = format!("This event is repeated more than the limit of {limit} times.");
        self.error(bytes, message)
            .hint("End it sooner, or write so frequent an event as a rate.")
    }

    fn timing(&mut self, Recurrence { first, repeats }: &Recurrence) -> Result<Timing> {
        let first = self.time(first)?;
        let Some([interval, until]) = repeats else {
            return Ok(self.once(first));
        };
        let every = self.time(interval)?;
        if self.model.graph.value(every).is_some_and(|it| it <= 0.0) {
            let error = self.error(&interval.bytes, "`every` must be above 0.");
            return Err(error.hint("Write, for example, `at t = 0 every 12 until 72`."));
        }
        Ok(Timing {
            first,
            every,
            until: self.time(until)?,
        })
    }

    fn once(&mut self, time: Node) -> Timing {
        Timing {
            first: time,
            every: self.model.graph.constant(1.0),
            until: time,
        }
    }

    fn time(&mut self, time: &Expr) -> Result<Node> {
        self.refuse_date_as_arithmetic(time)?;
        let is_allowed = |it| is_fixed(it) || matches!(it, Variable::Input(_));
        self.restricted(time, "An event's time", is_allowed)
    }

    fn at_each(&mut self, column: &Name, after: Option<&Expr>) -> Result<Trigger> {
        let mut inputs = self.model.inputs.iter();
        let Some(input) = inputs.position(|input| input.name == column.text) else {
            let name = &column.text;
            let message = format!("`at each` needs a data column, but the model defines `{name}`.");
            return Err(self.error(&column.bytes, message).hint(
                "Rename one of them. For an event at known times, write `at t = 0 every 12 until 72`.",
            ));
        };
        let delayed = match after {
            Some(delay) => {
                let delay = self.time(delay)?;
                let row = self.model.graph.variable(Variable::Time);
                let time = self.model.graph.add(row, delay);
                Some(self.once(time))
            }
            None => None,
        };
        Ok(Trigger::Each { input, delayed })
    }

    fn when(&mut self, test: &Expr) -> Result<Trigger> {
        let node = self.restricted(test, "A test", is_momentary)?;
        let graph = &self.model.graph;
        let compares = |node| matches!(graph.op(node), Op::Binary(binary, ..) if binary.compares());
        let message = if !self.model.depends(&[node], |&it| !is_fixed(it)) {
            "This test reads nothing that changes, so it sets off no event."
        } else if !graph.needed(&[node]).into_iter().any(compares) {
            "`when` needs a comparison."
        } else {
            return Ok(Trigger::When(node));
        };
        let error = self.error(&test.bytes, message);
        Err(error.hint("Compare a state with something, as in `when v > 30: v = -65`."))
    }
}
