//! The tests of `when` that a kind of dynamics cannot follow.

use super::thresholds::variance_rate;
use crate::error::{Error, Result};
use crate::model::{Binary, Dynamics, Event, Function, Model, Node, Op, Variable};

/// A message, and what to do about it.
type Fault = (String, &'static str);

/// `is_adaptive` says whether the solver finds the very time at which a test comes to hold.
pub fn check_tests(model: &Model, is_adaptive: bool) -> Result<()> {
    for event in &model.events {
        let Some(test) = event.test() else {
            continue;
        };
        let fault = match model.dynamics() {
            Dynamics::Static | Dynamics::Map => None,
            Dynamics::Jumps => flowing(model, test),
            _ if is_adaptive => unlocatable(model, test).or_else(|| stuck(model, event, test)),
            _ => unlocatable(model, test).or_else(|| countless(model, event, test)),
        };
        if let Some((message, hint)) = fault {
            return Err(Error::new(message).at(event.place).hint(hint));
        }
    }
    Ok(())
}

/// Whether an expression changes between events, and not only at them.
fn flows(model: &Model, rates: &[Node], node: Node) -> bool {
    model.depends(&[node], |&variable| match variable {
        Variable::Time => true,
        Variable::Input(input) => model.inputs[input].interpolated,
        Variable::State(state) => model.graph.value(rates[state]) != Some(0.0),
        _ => false,
    })
}

fn flowing(model: &Model, test: Node) -> Option<Fault> {
    let drifts = &model.reactions.as_ref()?.drifts;
    let reads_input = model.depends(&[test], |it| matches!(it, Variable::Input(_)));
    (reads_input || flows(model, drifts, test)).then(|| {
        let message = "Under jumps, `when` can test only counts, and states that nothing but events change.";
        let hint = "For a time, write `at t = ...`. Otherwise run the reactions as rates or as a diffusion.";
        (message.into(), hint)
    })
}

fn unlocatable(model: &Model, test: Node) -> Option<Fault> {
    let rates = model.rates();
    let graph = &model.graph;
    let is_test = |node: Node| matches!(graph.op(node), Op::Binary(it, ..) if it.compares());
    // `a != b`, `and` and `or` set the truth of other comparisons against zero.
    let is_number = |node: Node| !graph.needed(&[node]).into_iter().any(is_test);
    let is_flowing = |node: Node| is_number(node) && flows(model, &rates, node);
    let mut nodes = graph.needed(&[test]).into_iter();
    nodes.find_map(|node| match graph.op(node) {
        Op::Binary(Binary::Equal, a, b) if is_flowing(a) || is_flowing(b) => Some((
            "`when` cannot test for equality of something that changes continuously.".into(),
            "Say which way it passes the value, with `>` or `<`. For a time, write `at t = ...`.",
        )),
        Op::Call(Function::Floor, a, _) if flows(model, &rates, a) => Some((
            "`when` cannot test `floor` or `mod` of something that changes continuously.".into(),
            "For a repeated event, write `at t = 0 every 12 until 72`.",
        )),
        _ => None,
    })
}

/// An event that does nothing but put a state back on its threshold would happen again at once.
fn stuck(model: &Model, event: &Event, test: Node) -> Option<Fault> {
    let graph = &model.graph;
    let Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) = graph.op(test) else {
        return None;
    };
    let is_changed = |&state: &usize| model.changes_any(event, &[Variable::State(state)]);
    let [state] = Vec::from_iter((0..model.states.len()).filter(is_changed))[..] else {
        return None;
    };
    let own = &model.states[state];
    let after = event.states[state];
    let is_put_back = [(a, b), (b, a)].contains(&(own.value, after));
    (is_put_back && flows(model, &model.rates(), own.value)).then(|| {
        let name = &own.name;
        let message = format!(
            "This event puts `{name}` back on its own threshold, so it would happen again at once, without end."
        );
        (message, "To hold a state at a limit, stop its rate there with `if`.")
    })
}

/// Noise crosses a level infinitely often, so an event that does not move away from it must not add up.
fn countless(model: &Model, event: &Event, test: Node) -> Option<Fault> {
    let mut graph = model.graph.clone();
    let is_noisy = model.graph.needed(&[test]).into_iter().any(|node| {
        let Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) = graph.op(node) else {
            return false;
        };
        let gap = graph.subtract(a, b);
        let variance = variance_rate(model, &mut graph, gap);
        graph.value(variance) != Some(0.0)
    });
    let twice = graph.substitute(&event.states, |_, variable| match variable {
        Variable::State(state) => Some(event.states[state]),
        _ => None,
    });
    let moves_away = model.changes_any(event, &graph.variables(&[test]));
    (is_noisy && !moves_away && twice != event.states).then(|| {
        let message = "Noise crosses this threshold countless times in any instant, so this event would happen without end.";
        let hint = "Have the event change a state that its test reads, as in `when x > 1 and armed: armed = 0, n = n + 1`.";
        (message.into(), hint)
    })
}
