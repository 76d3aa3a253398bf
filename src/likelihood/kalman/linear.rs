//! Whether a model is linear in the states that its noise reaches, and its coefficients if so.
//!
//! Other states may follow any equations, and may force the noisy ones.

use crate::model::{Degree, Graph, Model, Node, Outcome, Variable};

/// A step of the filter costs the cube of this, so past it a neural likelihood is much the quicker.
const MOST_NOISY_STATES: usize = 12;

/// Row after row, with a row for each noisy state.
pub type Matrix = Vec<Vec<Node>>;

/// The deviation z of the noisy states from their mean obeys dz = A z dt + G dW, and an event takes it to E z.
pub struct Linear {
    /// The model without its noise, which the mean obeys. Its graph holds the coefficients.
    pub mean: Model,
    /// The indices of the states that noise reaches.
    pub noisy: Vec<usize>,
    /// A.
    pub drift: Matrix,
    /// G.
    pub diffusion: Matrix,
    /// E, for each event.
    pub jumps: Vec<Matrix>,
    /// One for each observation.
    pub columns: Vec<Column>,
}

/// A column that is normal about a linear function of the noisy states.
#[derive(Clone, Copy)]
pub struct Column {
    pub mean: Node,
    /// Absent if it is observed with `=`.
    pub sd: Option<Node>,
    /// Whether that holds for the column's logarithm.
    pub is_logged: bool,
}

impl Linear {
    /// Fails with the reason, as a clause.
    pub fn of(model: &Model) -> Result<Self, &'static str> {
        if model.cycles.is_some() {
            return Err("the data are summaries of cycles");
        } else if !model.draws.is_empty() {
            return Err("the model has a `draw`");
        } else if !model.tests().is_empty() {
            return Err("the dynamics are random, and the states set off an event");
        }
        let noisy = noisy_states(model);
        let degree = |roots: &[Node]| highest_degree(&model.graph, &noisy, roots);
        let of_noisy = |nodes: &[Node]| noisy.iter().map(|&state| nodes[state]).collect::<Vec<_>>();
        let rates = of_noisy(&model.rates());
        let events = model.events.iter().map(|event| of_noisy(&event.states));
        let events: Vec<_> = events.collect();
        const NOT_LINEAR: &str = "the dynamics are random, and not linear with additive noise";
        if degree(&rates).max(degree(&events.concat())) == Degree::Other {
            return Err(NOT_LINEAR);
        }

        let mut mean = without_noise(model);
        let graph = &mut mean.graph;
        let states: Vec<_> = noisy.iter().copied().map(Variable::State).collect();
        let noises: Vec<_> = (0..model.noises).map(Variable::Noise).collect();
        let drift = coefficients(graph, &rates, &states);
        let diffusion = coefficients(graph, &rates, &noises);
        let jumps = events
            .iter()
            .map(|event| coefficients(graph, event, &states));
        let jumps: Vec<_> = jumps.collect();
        let all = [drift.concat(), diffusion.concat(), jumps.concat().concat()].concat();
        if mean.depends(&all, |variable| matches!(variable, Variable::State(_))) {
            return Err(NOT_LINEAR);
        }

        let column = |outcome: &Outcome| {
            Column::of(outcome).filter(|column| {
                degree(&[column.mean]) <= Degree::Affine
                    && degree(column.sd.as_slice()) == Degree::Constant
            })
        };
        let columns = model.observations.iter().map(|each| column(&each.outcome));
        let columns = columns.collect::<Option<_>>().ok_or(
            "the dynamics are random, and a column is not normal about a linear function of the states",
        )?;
        if noisy.is_empty() {
            return Err("the model has noise that reaches no state");
        } else if noisy.len() > MOST_NOISY_STATES {
            return Err("noise reaches too many states for a Kalman filter");
        }
        Ok(Self {
            mean,
            noisy,
            drift,
            diffusion,
            jumps,
            columns,
        })
    }
}

impl Column {
    fn of(outcome: &Outcome) -> Option<Self> {
        match outcome {
            &Outcome::Exactly(mean) => Some(Self {
                mean,
                sd: None,
                is_logged: false,
            }),
            Outcome::From(law) => {
                let is_logged = law.family.name == "lognormal";
                let is_normal = is_logged || law.family.name == "normal";
                (is_normal && !law.is_truncated()).then(|| Self {
                    mean: law.arguments[0],
                    sd: Some(law.arguments[1]),
                    is_logged,
                })
            }
        }
    }
}

fn noisy_states(model: &Model) -> Vec<usize> {
    let reads = |state: usize| {
        let mut roots = vec![model.states[state].rate];
        roots.extend(model.events.iter().map(|event| event.states[state]));
        model.graph.variables(&roots)
    };
    let reads: Vec<_> = (0..model.states.len()).map(reads).collect();
    let mut noisy = Vec::new();
    loop {
        let is_reached = |state: &usize| reads[*state].iter().any(|&it| is_noisy(it, &noisy));
        let reached: Vec<_> = (0..reads.len()).filter(is_reached).collect();
        if reached == noisy {
            return noisy;
        }
        noisy = reached;
    }
}

fn is_noisy(variable: Variable, noisy: &[usize]) -> bool {
    match variable {
        Variable::State(state) | Variable::Previous { state, .. } => noisy.contains(&state),
        Variable::Noise(_) => true,
        _ => false,
    }
}

/// In the noises and the noisy states together, so that a noise times such a state is not affine.
fn highest_degree(graph: &Graph, noisy: &[usize], roots: &[Node]) -> Degree {
    let degrees = graph.degrees(roots, |variable| {
        if is_noisy(variable, noisy) {
            Degree::Affine
        } else {
            Degree::Constant
        }
    });
    let of_roots = roots.iter().map(|root| degrees[root.index()]);
    of_roots.max().unwrap_or(Degree::Constant)
}

fn without_noise(model: &Model) -> Model {
    let mut mean = model.clone();
    let zero = mean.graph.constant(0.0);
    let rates = mean.graph.substitute(&model.rates(), |_, variable| {
        matches!(variable, Variable::Noise(_)).then_some(zero)
    });
    for (state, rate) in mean.states.iter_mut().zip(rates) {
        state.rate = rate;
    }
    mean.noises = 0;
    mean
}

/// A row for each root, and a column for each variable.
fn coefficients(graph: &mut Graph, roots: &[Node], variables: &[Variable]) -> Matrix {
    roots
        .iter()
        .map(|&root| graph.jacobian(&[root], variables))
        .collect()
}
