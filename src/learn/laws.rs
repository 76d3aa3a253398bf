//! The noise that `observe` lines state: each value's variance, and the unknowns that set it.
//!
//! Errors are weighted by these variances, which are renewed at each iteration. That is iteratively reweighted least
//! squares, and it ends where the laws' own likelihood is greatest.

use super::mesh::Mesh;
use super::observable::Observable;
use super::observer::observed_variables;
use super::problem::{Cell, TrainingProblem};
use crate::kernel::Kernel;
use crate::math::mean;
use crate::mcmc::normal_quantile;
use crate::model::{Function, Graph, Law, Model, Node, Outcome, Signature, Variable, expand};

/// A wild prediction must not excuse itself by the variance that it implies. So a law's variance is taken at a centre
/// within this factor of the values that lie within `NEIGHBOURS` of the one in hand...
const NEAR_NEIGHBOURS: f64 = 3.0;
const NEIGHBOURS: usize = 2;
/// ...and no further below that value than this factor. A good fit seldom meets either bound.
const NEAR_VALUE: f64 = 10.0;
/// The least variance of a count, so that none is ever certain.
const LEAST_COUNT_VARIANCE: f64 = 0.1;
/// The log density that stands for an impossible value's, so that the other values still have a say.
const IMPOSSIBLE: f64 = -1e3;
/// Beyond this many sds from its limit, a chance is too near 0 or 1 to tell the sd.
const FARTHEST_LIMIT: f64 = 6.0;
/// Below a limit the centre may lie at any depth, but rounding must leave it positive. This share of its bound does.
const DEEPEST_CENTRE: f64 = 1e-6;
/// A slope this small, beside the value and the variable, is only the rounding of terms that cancel.
const CANCELLED: f64 = 1e-9;

/// The value in hand, the centre at which its variance is taken, and how far its centre is moved for its density.
const VALUE: Variable = Variable::Observed(0);
const CENTRE: Variable = Variable::Auxiliary(0);
const SHIFT: Variable = Variable::Auxiliary(1);
const OWN_VARIABLES: [Variable; 3] = [VALUE, CENTRE, SHIFT];

pub struct Laws<'a> {
    problem: &'a TrainingProblem,
    /// One for each output.
    kernels: Vec<Option<Kernels>>,
    /// Empty if no output has a law.
    cells: Vec<LawCell>,
    /// The unknowns that set the noise, and do not move the states.
    pub noise_unknowns: Vec<usize>,
}

struct Kernels {
    variance: Kernel<1>,
    log_density: Kernel<1>,
    /// If the output is censored: the log chance of a value below the limit, and of one above, each with its slope.
    log_tails: Option<Kernel<1>>,
    /// Whether the law's values cannot be negative.
    is_positive: bool,
}

/// A value that is trained on, as the last run met it.
struct LawCell {
    cell: Cell,
    /// The least and the greatest size of the centre.
    bounds: [f64; 2],
    predicted: f64,
    /// See [`Laws::normal_limit`].
    normal_limit: Option<f64>,
    /// `OWN_VARIABLES`, and then the observer's.
    arguments: Vec<f64>,
}

impl<'a> Laws<'a> {
    pub fn new(problem: &'a TrainingProblem) -> Self {
        let passed = [&OWN_VARIABLES[..], &observed_variables(problem)].concat();
        let outputs = problem.outputs.iter();
        let kernels = outputs.map(|output| Kernels::new(problem, output, &passed));
        let kernels: Vec<_> = kernels.collect();
        let mut cells = Vec::new();
        if kernels.iter().any(Option::is_some) {
            cells.extend(problem.cells().map(|cell| LawCell {
                cell,
                bounds: centre_bounds(problem, cell),
                predicted: f64::NAN,
                normal_limit: None,
                arguments: vec![f64::NAN; passed.len()],
            }));
        }
        Self {
            problem,
            kernels,
            cells,
            noise_unknowns: noise_unknowns(problem),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Sets a replicate's own unknowns.
    pub fn fix(&mut self, unknowns: &[f64]) {
        for kernels in self.kernels.iter_mut().flatten() {
            kernels.variance.fix_one(unknowns);
            kernels.log_density.fix_one(unknowns);
            if let Some(log_tails) = &mut kernels.log_tails {
                log_tails.fix_one(unknowns);
            }
        }
    }

    /// Notes what a run predicts for a cell, from the observer's `arguments`, and gives the variance if one is stated.
    pub fn meet(&mut self, index: usize, arguments: &[f64], predicted: f64) -> Option<f64> {
        let own = self.cells.get_mut(index)?;
        own.predicted = predicted;
        let [value, centre, _, observed @ ..] = &mut own.arguments[..] else {
            unreachable!("the arguments begin with three of their own");
        };
        *value = own.cell.value;
        *centre = bounded(predicted, own.cell.value, own.bounds);
        observed.copy_from_slice(arguments);
        self.variance(index)
    }

    /// For a censored cell that has been met: the limit at which normal noise of the variance that was given would have
    /// the law's chance, and the same slope of that chance along the centre.
    pub fn normal_limit(&self, index: usize) -> Option<f64> {
        self.cells.get(index)?.normal_limit
    }

    /// For each output, the mean sd that its law gives the cells of the last run, or zero if it has no law.
    pub fn typical_sds(&mut self, unknowns: &[f64]) -> Vec<f64> {
        let mut sds = vec![Vec::new(); self.kernels.len()];
        self.for_each_cell(unknowns, |laws, index| {
            let output = laws.cells[index].cell.output;
            sds[output].extend(laws.variance(index).map(f64::sqrt));
        });
        let typical = |sds: &Vec<f64>| if sds.is_empty() { 0.0 } else { mean(sds) };
        sds.iter().map(typical).collect()
    }

    /// The laws' log likelihood along the last run, were each cell's centre to miss its value by these `errors`.
    pub fn log_likelihood(&mut self, unknowns: &[f64], errors: &[f64]) -> f64 {
        let mut total = 0.0;
        self.for_each_cell(unknowns, |laws, index| {
            let own = &mut laws.cells[index];
            let Some(kernels) = &mut laws.kernels[own.cell.output] else {
                return;
            };
            let mut centre = own.cell.value - errors[index];
            if kernels.is_positive {
                let is_below = own.cell.censoring.is_some_and(|it| it.is_below());
                centre = centre.max(own.bounds[0] * if is_below { DEEPEST_CENTRE } else { 1.0 });
            }
            own.move_to(centre);
            let mesh = &laws.problem.meshes[own.cell.replicate];
            let term = match own.log_tail(kernels, mesh) {
                Some([log_chance, _]) => log_chance,
                None => own.evaluate::<1>(&mut kernels.log_density, mesh)[0],
            };
            total += if term.is_finite() { term } else { IMPOSSIBLE };
        });
        total
    }

    fn variance(&mut self, index: usize) -> Option<f64> {
        let own = &mut self.cells[index];
        let kernels = self.kernels[own.cell.output].as_mut()?;
        let mesh = &self.problem.meshes[own.cell.replicate];
        let normal = own.as_normal(kernels, mesh);
        own.normal_limit = normal.map(|[limit, _]| limit);
        let [variance] = match normal {
            Some([_, sd]) => [sd * sd],
            None => own.evaluate(&mut kernels.variance, mesh),
        };
        (variance > 0.0 && variance.is_finite()).then_some(variance)
    }

    fn for_each_cell(&mut self, unknowns: &[f64], mut visit: impl FnMut(&mut Self, usize)) {
        let mut own_unknowns = unknowns.to_vec();
        let mut fixed_for = None;
        for index in 0..self.cells.len() {
            let replicate = self.cells[index].cell.replicate;
            if fixed_for.replace(replicate) != Some(replicate) {
                self.problem.meshes[replicate].bind(unknowns, &mut own_unknowns);
                self.fix(&own_unknowns);
            }
            visit(self, index);
        }
    }
}

impl LawCell {
    fn evaluate<const N: usize>(&self, kernel: &mut Kernel<1>, mesh: &Mesh) -> [f64; N] {
        let mut values = [0.0; N];
        mesh.write_clock(self.cell.row, kernel.live());
        kernel.call_one(&self.arguments, &mut values);
        values
    }

    /// Sets where the law is centred for its density and its tails.
    fn move_to(&mut self, centre: f64) {
        let [_, _, shift, ..] = &mut self.arguments[..] else {
            unreachable!("the arguments begin with three of their own");
        };
        *shift = centre - self.predicted;
    }

    /// The log of a censored cell's chance, and its slope along the centre.
    fn log_tail(&self, kernels: &mut Kernels, mesh: &Mesh) -> Option<[f64; 2]> {
        let side = usize::from(!self.cell.censoring?.is_below());
        let tails = self.evaluate::<4>(kernels.log_tails.as_mut()?, mesh);
        Some([tails[side], tails[2 + side]])
    }

    /// The limit and the sd of the censored normal that acts like the law, near the cell's bounded centre.
    fn as_normal(&mut self, kernels: &mut Kernels, mesh: &Mesh) -> Option<[f64; 2]> {
        let direction = self.cell.censoring?.direction();
        let centre = bounded(self.predicted, self.cell.value, self.bounds);
        self.move_to(centre);
        let [log_chance, slope] = self.log_tail(kernels, mesh)?;
        let z = (log_chance < 0.0).then(|| normal_quantile(libm::exp(log_chance)))?;
        let hazard = libm::exp(-0.5 * z * z - log_chance) / std::f64::consts::TAU.sqrt();
        let sd = hazard / (direction * slope);
        let is_sound = z.abs() < FARTHEST_LIMIT && sd > 0.0 && sd.is_finite();
        is_sound.then_some([centre - direction * z * sd, sd])
    }
}

impl Kernels {
    fn new(problem: &TrainingProblem, output: &Observable, passed: &[Variable]) -> Option<Self> {
        let model = &problem.model;
        let law = law_of(model, output)?;
        let mut graph = model.graph.clone();
        let variance = working_variance(&mut graph, law, output.centre);
        let shift = graph.variable(SHIFT);
        let shifted = graph.add(output.centre, shift);
        let shifted = recentred(&mut graph, law, output.centre, shifted);
        let value = graph.variable(VALUE);
        let shifted = shifted.as_ref().unwrap_or(law);
        let mut roots = vec![variance, shifted.log_density(&mut graph, value)];
        if output.is_censored() {
            let tails = [
                shifted.log_at_most(&mut graph, value),
                shifted.log_at_least(&mut graph, value),
            ];
            roots.extend(tails);
            roots.extend(graph.partials(&tails, SHIFT));
        }
        let roots = problem.in_solver_coordinates(&mut graph, &roots);
        let signature = Signature {
            passed,
            fixed: &model.unknown_variables(),
            live: &model.clock_variables(),
        };
        Some(Self {
            variance: Kernel::interpreted(&graph, &signature, &roots[..1]),
            log_density: Kernel::interpreted(&graph, &signature, &roots[1..2]),
            log_tails: output
                .is_censored()
                .then(|| Kernel::interpreted(&graph, &signature, &roots[2..])),
            is_positive: law.bounds(&mut graph)[0] >= 0.0,
        })
    }
}

fn law_of<'a>(model: &'a Model, output: &Observable) -> Option<&'a Law> {
    match &model.observations[output.observation?].outcome {
        Outcome::From(law) => Some(law),
        Outcome::Exactly(_) => None,
    }
}

/// The variance that makes (value - centre)/variance the slope of the law's log density along its centre. For the
/// exponential families that is the law's own variance.
fn working_variance(graph: &mut Graph, law: &Law, predicted: Node) -> Node {
    let centre = graph.variable(CENTRE);
    let moved = recentred(graph, law, predicted, centre);
    let own = moved.as_ref().unwrap_or(law);
    let formula = match law.family.name {
        "lognormal" => "sigma^2*m*if(abs(x/m - 1) > 1e-6, (x - m)/log(x/m), m)",
        "student_t" => "(df*scale^2 + (x - predicted)^2)/(df + 1)",
        "cauchy" => "(scale^2 + (x - predicted)^2)/2",
        // Within a tenth of the scale the weight is held, since it would be infinite at the centre.
        "double_exponential" => "scale*max(abs(x - predicted), 0.1*scale)",
        "weibull" => "m/shape*if(abs(x/m - 1) > 1e-6, (x - m)/((x/m)^shape - 1), m/shape)",
        _ if law.family.whole => "max(variance, least)",
        _ if moved.is_some() => "variance",
        // The centre is no argument of a gamma or an exponential law, whose sd grows in proportion to it.
        _ => "variance*(m/predicted)^2",
    };
    let mut names = vec![
        ("x", graph.variable(VALUE)),
        ("m", centre),
        ("predicted", predicted),
        ("variance", own.variance(graph)),
        ("least", graph.constant(LEAST_COUNT_VARIANCE)),
    ];
    let argument_names = law.family.arguments.iter().copied();
    names.extend(argument_names.zip(own.arguments.iter().copied()));
    expand(graph, formula, &names)
}

/// The law with another expression in the place of its centre, if its arguments are written in terms of that.
fn recentred(graph: &mut Graph, law: &Law, centre: Node, other: Node) -> Option<Law> {
    let mut arguments = graph.transform(&law.arguments, |graph, node, image| {
        if node == centre {
            other
        } else {
            graph.rebuilt(node, image)
        }
    });
    if law.family.name == "lognormal" {
        arguments[0] = graph.call(Function::Log, other);
    }
    (arguments != law.arguments).then_some(Law { arguments, ..*law })
}

fn centre_bounds(problem: &TrainingProblem, cell: Cell) -> [f64; 2] {
    let output = &problem.outputs[cell.output];
    let Some(law) = law_of(&problem.model, output) else {
        return [0.0, f64::INFINITY];
    };
    let rows = problem.meshes[cell.replicate].training_rows();
    let is_present = |value: &&f64| !value.is_nan();
    let before = output.values[rows.start..cell.row].iter().rev();
    let from_here = output.values[cell.row..rows.end].iter();
    let before = before.filter(is_present).take(NEIGHBOURS);
    let from_here = from_here.filter(is_present).take(NEIGHBOURS + 1);
    let sizes = before.chain(from_here).map(|value| value.abs());
    let least = sizes.clone().fold(f64::INFINITY, f64::min) / NEAR_NEIGHBOURS;
    let least = least.max(cell.value.abs() / NEAR_VALUE);
    let greatest = sizes.fold(0.0, f64::max);
    if law.family.whole {
        // A run of zeros does not show that the mean is zero.
        let greatest = NEAR_NEIGHBOURS * (greatest + 1.0);
        [least.max(LEAST_COUNT_VARIANCE), greatest]
    } else {
        [least, NEAR_NEIGHBOURS * greatest]
    }
}

/// A prediction, with the sign of its value and a size within the bounds.
fn bounded(predicted: f64, value: f64, [least, greatest]: [f64; 2]) -> f64 {
    let sign = if value < 0.0 { -1.0 } else { 1.0 };
    sign * (sign * predicted).max(least).min(greatest)
}

fn noise_unknowns(problem: &TrainingProblem) -> Vec<usize> {
    let model = &problem.model;
    let mut dynamics = model.motion();
    let inputs = model.networks.iter().flat_map(|network| &network.inputs);
    dynamics.extend(inputs.map(|input| input.node));
    let in_dynamics = model.graph.variables(&dynamics);

    let mut found = Vec::new();
    for output in &problem.outputs {
        let Some(law) = law_of(model, output) else {
            continue;
        };
        let mut graph = model.graph.clone();
        let centre = graph.variable(CENTRE);
        let moved = recentred(&mut graph, law, output.centre, centre);
        for variable in graph.variables(&moved.as_ref().unwrap_or(law).arguments) {
            if let Variable::Unknown(unknown) = variable
                && !in_dynamics.contains(&variable)
                && (moved.is_some() || cancels(&mut graph, output.centre, variable))
            {
                found.push(unknown);
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// Whether an expression does not vary with a variable, even if it names it, as the mean of `gamma(k, k/x)` does `k`.
fn cancels(graph: &mut Graph, node: Node, variable: Variable) -> bool {
    let slope = graph.partials(&[node], variable)[0];
    // Any values will do that are distinct, and that could be probabilities.
    let mut count = 2.0;
    let values = graph.substitute(&[node, slope], |graph, _| {
        count += 1.0;
        Some(graph.constant(1.0 / count))
    });
    let size = |at: usize| graph.value(values[at]).map_or(f64::NAN, f64::abs);
    size(1) <= CANCELLED * size(0)
}
