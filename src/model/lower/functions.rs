//! The functions of the language.

use crate::model::{Binary, Function, Graph, Node, Statistic, Unary, expand};

type Build = fn(&mut Graph, &[Node]) -> Node;

/// Each function's name, its arguments, and how it is built.
pub const FUNCTIONS: &[(&str, &[&str], Build)] = &[
    ("exp", &["x"], |graph, x| graph.call(Function::Exp, x[0])),
    ("log", &["x"], |graph, x| graph.call(Function::Log, x[0])),
    ("log10", &["x"], |graph, x| {
        expand(graph, "log(x)/log(10)", &[("x", x[0])])
    }),
    ("logit", &["p"], |graph, x| {
        expand(graph, "log(p/(1 - p))", &[("p", x[0])])
    }),
    ("inv_logit", &["x"], |graph, x| {
        expand(graph, "1/(1 + exp(-x))", &[("x", x[0])])
    }),
    ("floor", &["x"], |graph, x| {
        graph.call(Function::Floor, x[0])
    }),
    ("mod", &["x", "period"], |graph, x| {
        expand(
            graph,
            "x - period*floor(x/period)",
            &[("x", x[0]), ("period", x[1])],
        )
    }),
    ("sqrt", &["x"], |graph, x| graph.unary(Unary::Sqrt, x[0])),
    ("abs", &["x"], |graph, x| graph.unary(Unary::Abs, x[0])),
    ("sin", &["x"], |graph, x| graph.call(Function::Sin, x[0])),
    ("cos", &["x"], |graph, x| graph.call(Function::Cos, x[0])),
    ("tan", &["x"], |graph, x| {
        expand(graph, "sin(x)/cos(x)", &[("x", x[0])])
    }),
    ("atan", &["x"], |graph, x| graph.call(Function::Atan, x[0])),
    ("tanh", &["x"], |graph, x| graph.call(Function::Tanh, x[0])),
    ("lgamma", &["x"], |graph, x| {
        graph.call(Function::LogGamma, x[0])
    }),
    ("normal_cdf", &["x"], |graph, x| {
        expand(graph, "exp(log_normal_cdf(x))", &[("x", x[0])])
    }),
    ("min", &["a", "b"], |graph, x| {
        extreme(graph, Binary::Min, x)
    }),
    ("max", &["a", "b"], |graph, x| {
        extreme(graph, Binary::Max, x)
    }),
    ("if", &["test", "a", "b"], |graph, x| {
        graph.select(x[0], x[1], x[2])
    }),
];

/// The functions of a whole run.
pub const STATISTICS: [(&str, Statistic); 4] = [
    ("peak", Statistic::Peak),
    ("peak_time", Statistic::PeakTime),
    ("trough", Statistic::Trough),
    ("area", Statistic::Area),
];

/// Whether a call of this name is never a formula's value at a time.
pub fn is_function(name: &str) -> bool {
    STATISTICS.iter().any(|it| it.0 == name) || FUNCTIONS.iter().any(|it| it.0 == name)
}

/// A constant goes second, because only a NaN in the first place is passed on, and a failed run must stay failed.
fn extreme(graph: &mut Graph, binary: Binary, x: &[Node]) -> Node {
    if graph.value(x[0]).is_some() {
        graph.binary(binary, x[1], x[0])
    } else {
        graph.binary(binary, x[0], x[1])
    }
}
