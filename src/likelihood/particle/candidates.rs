//! The formulas by which an inversion makes its candidates for a step, and chooses among them.
//!
//! The first candidate is the sources x as they were drawn, with density p. Each other has one source k solved so that a
//! centre m equals an aim, which is drawn about the cell with density g. That candidate has the density
//! p(x) g(m) |∂m/∂x_k| / p_k(x_k). The balance heuristic (Veach and Guibas, 1995) weighs every candidate by p over the
//! sum of all these densities, so whichever source can most easily explain the row sets the weight. One candidate is
//! then kept at random, and its weight is divided by its chance of that.

use super::skeleton::Skeleton;
use crate::model::{Function, Node, Variable, expand};

/// A solution must meet its aim to this share of the aims' scale, or to rounding.
const MISS: &str = "abs(centre - aim) <= 1e-6*scale + 1e-12*abs(aim)";
/// Student's t with three degrees of freedom, over its peak. A centre that is NaN counts as very far away.
const CLOSENESS: &str = "
    square = ((centre - cell)*(1/scale))^2;
    if(scale > 0, 1/(1 + if(square < 1e30, square, 1e30))^2, 1)";
/// A solution's density over p.
const DENSITY_RATIO: &str = "
    ratio = closeness*(2/pi/scale)*abs(slope)*exp(-log_density);
    if((scale > 0)*(ratio > 0), ratio, 0)";
/// The t's tails flatter a first candidate that is over three scales away. If there is any other, it then keeps a
/// chance of at most a quarter, which is for measurements whose own tails are heavy.
const FIRST_SCORE: &str =
    "max(if((closeness < 0.01)*(others > 0), min(score, others/3), score), 1e-300)";

/// The auxiliary variables that come after the skeleton's.
pub struct Inputs {
    /// For each column.
    pub cells: Vec<Variable>,
    /// Of each column's aims about its cell. NaN if it is not to be aimed at.
    pub scales: Vec<Variable>,
    pub uniform: Variable,
}

impl Inputs {
    pub fn new(skeleton: &Skeleton) -> Self {
        let columns = skeleton.columns.len();
        let mut fresh = (skeleton.auxiliaries()..).map(Variable::Auxiliary);
        Self {
            cells: fresh.by_ref().take(columns).collect(),
            scales: fresh.by_ref().take(columns).collect(),
            uniform: fresh.next().expect("there is no end"),
        }
    }
}

struct Candidate {
    /// Of the sources.
    values: Vec<Node>,
    weight: Node,
    /// To all the cells, from 0 to 1.
    closeness: Node,
    /// Its chance of being kept is in proportion to this.
    score: Node,
}

/// The sources' values in the candidate that is kept, and then the log of its weight.
pub fn choice(skeleton: &mut Skeleton, inputs: &Inputs) -> Vec<Node> {
    let sources = skeleton.sources.iter();
    let drawn: Vec<_> = sources
        .map(|it| skeleton.graph.variable(it.variable))
        .collect();
    let (first, _) = weighed(skeleton, inputs, drawn.clone());
    let mut others = Vec::new();
    for solution in 0..skeleton.solutions.len() {
        let (values, exists) = solved(skeleton, inputs, solution, &drawn);
        let (mut candidate, ratios) = weighed(skeleton, inputs, values);
        let names = [
            ("exists", exists),
            ("ratio", ratios[solution]),
            ("score", candidate.score),
        ];
        candidate.score = expand(
            &mut skeleton.graph,
            "if(exists*(ratio > 0), score, 0)",
            &names,
        );
        others.push(candidate);
    }

    let graph = &mut skeleton.graph;
    let scores: Vec<_> = others.iter().map(|it| it.score).collect();
    let names = [
        ("closeness", first.closeness),
        ("score", first.score),
        ("others", graph.sum(&scores)),
    ];
    let first_score = expand(graph, FIRST_SCORE, &names);
    let total = graph.add(first_score, names[2].1);
    let uniform = graph.variable(inputs.uniform);
    let threshold = graph.multiply(uniform, total);
    let mut kept = [first.values, vec![first.weight, first_score]].concat();
    let mut before = first_score;
    for other in others {
        let names = [
            ("before", before),
            ("threshold", threshold),
            ("score", other.score),
        ];
        let is_reached = expand(graph, "(before <= threshold)*(score > 0)", &names);
        let own = other.values.into_iter().chain([other.weight, other.score]);
        for (kept, own) in kept.iter_mut().zip(own) {
            *kept = graph.select(is_reached, own, *kept);
        }
        before = graph.add(before, other.score);
    }
    let last = kept.split_off(drawn.len());
    let per_score = graph.divide(last[0], last[1]);
    let weight = graph.multiply(per_score, total);
    kept.push(graph.call(Function::Log, weight));
    kept
}

/// Each column's variance with the sources at their centres. Then, for each solution from there, its column's
/// variance, or NaN if the solution does not exist.
pub fn variances(skeleton: &mut Skeleton, inputs: &Inputs) -> Vec<Node> {
    let sources = skeleton.sources.iter();
    let centres: Vec<_> = sources
        .map(|it| it.law.centre(&mut skeleton.graph))
        .collect();
    let variances: Vec<_> = skeleton.columns.iter().map(|it| it.variance).collect();
    let mut outputs = skeleton.at(&centres, &variances);
    for solution in 0..skeleton.solutions.len() {
        let (values, exists) = solved(skeleton, inputs, solution, &centres);
        let own = variances[skeleton.solutions[solution].column];
        let variance = skeleton.at(&values, &[own])[0];
        let none = skeleton.graph.constant(f64::NAN);
        outputs.push(skeleton.graph.select(exists, variance, none));
    }
    outputs
}

/// The sources' values with one of them solved for, and whether that solution exists.
fn solved(
    skeleton: &mut Skeleton,
    inputs: &Inputs,
    solution: usize,
    values: &[Node],
) -> (Vec<Node>, Node) {
    let solution = &skeleton.solutions[solution];
    let source = solution.source;
    let column = solution.column;
    let value = skeleton.at(values, &[solution.value])[0];
    let graph = &mut skeleton.graph;
    let [least, most] = skeleton.sources[source].law.support(graph);
    let names = [("least", least), ("value", value), ("most", most)];
    let is_inside = expand(graph, "least < value < most", &names);
    // A value outside would send the logs of its density down a slow path.
    let mut values = values.to_vec();
    values[source] = graph.select(is_inside, value, values[source]);

    let centre = skeleton.columns[column].centre;
    let centre = skeleton.at(&values, &[centre])[0];
    let graph = &mut skeleton.graph;
    let names = [
        ("centre", centre),
        ("aim", graph.variable(skeleton.columns[column].aim)),
        ("scale", graph.variable(inputs.scales[column])),
    ];
    let is_met = expand(graph, MISS, &names);
    (values, graph.multiply(is_inside, is_met))
}

/// The candidate with these values, and each solution's density there over p.
fn weighed(skeleton: &mut Skeleton, inputs: &Inputs, values: Vec<Node>) -> (Candidate, Vec<Node>) {
    let graph = &mut skeleton.graph;
    let scales: Vec<_> = inputs.scales.iter().map(|&it| graph.variable(it)).collect();
    let mut closenesses = Vec::new();
    for (index, column) in skeleton.columns.iter().enumerate() {
        let names = [
            ("centre", column.centre),
            ("cell", graph.variable(inputs.cells[index])),
            ("scale", scales[index]),
        ];
        closenesses.push(expand(graph, CLOSENESS, &names));
    }
    let mut formulas = Vec::new();
    for solution in &skeleton.solutions {
        let source = &skeleton.sources[solution.source];
        let centre = skeleton.columns[solution.column].centre;
        let own = graph.variable(source.variable);
        let names = [
            ("closeness", closenesses[solution.column]),
            ("scale", scales[solution.column]),
            ("slope", graph.partials(&[centre], source.variable)[0]),
            ("log_density", source.law.log_density(graph, own)),
        ];
        formulas.push(expand(graph, DENSITY_RATIO, &names));
    }
    let closeness = closenesses.into_iter().reduce(|a, b| graph.multiply(a, b));
    formulas.extend(closeness);

    let mut ratios = skeleton.at(&values, &formulas);
    let closeness = ratios.pop().expect("there is a column");
    let graph = &mut skeleton.graph;
    let sum = graph.sum(&ratios);
    let weight = expand(graph, "1/(1 + sum)", &[("sum", sum)]);
    let candidate = Candidate {
        values,
        weight,
        closeness,
        score: graph.multiply(weight, closeness),
    };
    (candidate, ratios)
}
