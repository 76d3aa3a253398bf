//! A row's centres as formulas in the random numbers of the map's step before it, and those formulas solved.

use crate::model::{Family, Function, Graph, Law, Map, Model, Node, Op, Outcome, Variable, expand};

/// The work of an inversion grows as the square of its solutions.
const MOST_SOLUTIONS: usize = 8;

pub struct Skeleton {
    pub graph: Graph,
    /// The noises, and the continuous draws whose laws read none of these.
    pub sources: Vec<Source>,
    /// For each draw, whether its law reads a source. Such a draw stands at its centre in every formula here.
    pub is_dependent: Vec<bool>,
    /// The observed columns that some source can be solved from.
    pub columns: Vec<Column>,
    pub solutions: Vec<Solution>,
    /// The time and the inputs as the row sees them. They are the first auxiliary variables.
    pub row_clock: Vec<Variable>,
}

pub struct Source {
    pub variable: Variable,
    pub law: Law,
}

pub struct Column {
    /// Among the model's observations.
    pub index: usize,
    pub centre: Node,
    /// Of the cell about its centre, from the measurement and the dependent draws.
    pub variance: Node,
    /// What the centre is solved to equal. These are the next auxiliary variables.
    pub aim: Variable,
}

/// The value of one source, given the others, at which a column's centre is its aim.
pub struct Solution {
    pub source: usize,
    pub column: usize,
    pub value: Node,
}

impl Skeleton {
    /// Nothing unless the model is a map that has a few solutions.
    pub fn new(model: &Model) -> Option<Self> {
        let map = model.map.as_ref()?;
        let mut skeleton = Self {
            graph: model.graph.clone(),
            sources: Vec::new(),
            is_dependent: Vec::new(),
            columns: Vec::new(),
            solutions: Vec::new(),
            row_clock: (0..=model.inputs.len()).map(Variable::Auxiliary).collect(),
        };
        skeleton.find_sources(map, model.noises);
        for (index, observation) in model.observations.iter().enumerate() {
            let [centre, variance] = skeleton.moments(map, &observation.outcome);
            skeleton.solve(Column {
                index,
                centre,
                variance,
                aim: Variable::Auxiliary(skeleton.auxiliaries()),
            });
            if skeleton.solutions.len() > MOST_SOLUTIONS {
                return None;
            }
        }
        (!skeleton.solutions.is_empty()).then_some(skeleton)
    }

    /// How many auxiliary variables it uses.
    pub fn auxiliaries(&self) -> usize {
        self.row_clock.len() + self.columns.len()
    }

    fn find_sources(&mut self, map: &Map, noises: usize) {
        let standard = Law {
            family: Family::named("normal").expect("it is a family"),
            arguments: [0.0, 1.0].map(|it| self.graph.constant(it)).into(),
            min: f64::NEG_INFINITY,
            max: f64::INFINITY,
        };
        self.sources.extend((0..noises).map(|noise| Source {
            variable: Variable::Noise(noise),
            law: standard.clone(),
        }));
        for (index, draw) in map.draws.iter().enumerate() {
            let law = &draw.law;
            let is_dependent = self.reads_source(&law.arguments);
            self.is_dependent.push(is_dependent);
            if !is_dependent && !law.family.whole {
                self.sources.push(Source {
                    variable: Variable::StepDraw(index),
                    law: law.clone(),
                });
            }
        }
    }

    /// Directly, or by way of a dependent draw.
    fn reads_source(&self, roots: &[Node]) -> bool {
        self.graph.variables(roots).into_iter().any(|variable| {
            matches!(variable, Variable::StepDraw(draw) if self.is_dependent[draw])
                || self.sources.iter().any(|it| it.variable == variable)
        })
    }

    /// A cell's centre and variance given the sources. Dependent draws add to the variance by the delta method.
    fn moments(&mut self, map: &Map, outcome: &Outcome) -> [Node; 2] {
        let graph = &mut self.graph;
        let at_row = super::measurement::centre_and_variance(outcome, graph);
        let mut moments = graph.substitute(&at_row, |graph, variable| match variable {
            Variable::State(state) => Some(map.next[state]),
            Variable::Time => Some(graph.variable(self.row_clock[0])),
            Variable::Input(input) => Some(graph.variable(self.row_clock[1 + input])),
            _ => None,
        });
        let draws = map.draws.iter().enumerate().rev();
        for (index, draw) in draws.filter(|(index, _)| self.is_dependent[*index]) {
            let own = Variable::StepDraw(index);
            let names = [
                ("so_far", moments[1]),
                ("slope", graph.partials(&moments[..1], own)[0]),
                ("variance", draw.law.variance(graph)),
            ];
            moments[1] = expand(graph, "so_far + slope^2*variance", &names);
            let centre = draw.law.centre(graph);
            moments = graph.substitute(&moments, |_, it| (it == own).then_some(centre));
        }
        [self.without_rounding(moments[0]), moments[1]]
    }

    /// `root` with its mean in place of each `floor` of something random, which could not be undone.
    fn without_rounding(&mut self, root: Node) -> Node {
        let mut floors = self.graph.needed(&[root]);
        floors.retain(|&node| {
            matches!(self.graph.op(node), Op::Call(Function::Floor, ..))
                && self.reads_source(&[node])
        });
        let smooth = |graph: &mut Graph, node, new: &dyn Fn(Node) -> Node| match graph.op(node) {
            Op::Call(_, inner, _) if floors.contains(&node) => {
                expand(graph, "inner - 0.5", &[("inner", new(inner))])
            }
            _ => graph.rebuilt(node, new),
        };
        self.graph.transform(&[root], smooth)[0]
    }

    /// Keeps the column if it has any solutions.
    fn solve(&mut self, column: Column) {
        let aim = self.graph.variable(column.aim);
        let before = self.solutions.len();
        for (source, Source { variable, .. }) in self.sources.iter().enumerate() {
            let value = self.graph.solved_for(*variable, column.centre, aim);
            self.solutions.extend(value.map(|value| Solution {
                source,
                column: self.columns.len(),
                value,
            }));
        }
        if self.solutions.len() > before {
            self.columns.push(column);
        }
    }

    /// `roots` with these values for the sources.
    pub fn at(&mut self, values: &[Node], roots: &[Node]) -> Vec<Node> {
        self.graph.substitute(roots, |_, variable| {
            let source = self.sources.iter().position(|it| it.variable == variable);
            source.map(|source| values[source])
        })
    }
}
