//! Which names a model defines, and an order in which each definition follows those that it uses.

use super::functions::is_function;
use super::lowering::{Declared, Lowering};
use crate::error::Result;
use crate::model::syntax::{Expr, Form, Kind, Name, Occasion, Statement};
use crate::model::{Input, State, Variable};

pub fn start_key(state: &str) -> String {
    format!("{state}(0)")
}

impl<'a> Lowering<'a> {
    pub(super) fn declare(&mut self, statements: &'a [Statement]) -> Result<()> {
        let mut unknowns = 0..;
        for statement in statements {
            let plain = Declared {
                statement,
                unknown: None,
            };
            let mut unknown = || Declared {
                statement,
                unknown: unknowns.next(),
            };
            match &statement.form {
                Form::Rate(name, _) | Form::Next { state: name, .. } => {
                    self.declare_state(name, plain)?
                }
                Form::Reaction {
                    reactants,
                    products,
                    ..
                } => {
                    for species in reactants.iter().chain(products) {
                        self.declare_state(&species.name, plain)?;
                    }
                }
                Form::History(name, _) => {
                    self.claim(format!("history {}", name.text), name, plain)?
                }
                Form::Start(name, _) => self.claim(start_key(&name.text), name, plain)?,
                Form::StartPrior(name, _) => self.claim(start_key(&name.text), name, unknown())?,
                Form::Prior(name, _) => self.claim(name.text.clone(), name, unknown())?,
                Form::Draw(name, _) | Form::StepDraw(name, _) => {
                    self.claim(name.text.clone(), name, plain)?
                }
                Form::Define(names, _) => names
                    .iter()
                    .try_for_each(|name| self.claim(name.text.clone(), name, plain))?,
                Form::Input {
                    names,
                    interpolated,
                } => {
                    for name in names {
                        self.declare_input(name, *interpolated, plain)?;
                    }
                }
                Form::Require(_)
                | Form::Observe(..)
                | Form::ObserveFrom(..)
                | Form::At { .. }
                | Form::Report(_) => {}
            }
            if let Form::Define(names, _) | Form::Report(names) = &statement.form
                && statement.is_reported
            {
                self.reported.extend(names);
            }
            self.check_size(statement)?;
        }
        self.unknown_count = unknowns.start;
        // Running counts come after the states that they count, so that those lead every table and figure.
        for statement in statements {
            if let Form::At {
                occasion: Occasion::Each { column, .. },
                ..
            } = &statement.form
                && !self.declared.contains_key(&column.text)
            {
                let unknown = None;
                self.declare_input(column, false, Declared { statement, unknown })?;
            }
            if let Form::Reaction {
                name: Some(name), ..
            } = &statement.form
            {
                let unknown = None;
                self.claim(name.text.clone(), name, Declared { statement, unknown })?;
                let value = self.add_state(name);
                self.values.insert(name.text.clone(), value);
                self.check_size(statement)?;
            }
        }
        Ok(())
    }

    fn declare_input(
        &mut self,
        name: &Name,
        interpolated: bool,
        declared: Declared<'a>,
    ) -> Result<()> {
        self.claim(name.text.clone(), name, declared)?;
        let input = Variable::Input(self.model.inputs.len());
        let value = self.model.graph.variable(input);
        self.values.insert(name.text.clone(), value);
        self.model.inputs.push(Input {
            name: name.text.clone(),
            place: self.place(&name.bytes),
            interpolated,
        });
        Ok(())
    }

    /// A state may be in any number of reactions, and have one equation besides.
    fn declare_state(&mut self, name: &Name, declared: Declared<'a>) -> Result<()> {
        let is_reaction = |it: &Declared| matches!(it.statement.form, Form::Reaction { .. });
        match self.declared.get_mut(&name.text) {
            Some(earlier) if is_reaction(earlier) => *earlier = declared,
            Some(earlier) if is_reaction(&declared) && declares_state(earlier.statement) => {}
            _ => {
                self.claim(name.text.clone(), name, declared)?;
                let value = self.add_state(name);
                self.values.insert(name.text.clone(), value);
            }
        }
        Ok(())
    }

    /// Adds a state, with its start and rate still to come, and returns its variable.
    pub(super) fn add_state(&mut self, name: &Name) -> crate::model::Node {
        let value = self
            .model
            .graph
            .variable(Variable::State(self.model.states.len()));
        let (name, place) = (name.text.clone(), self.place(&name.bytes));
        self.model.states.push(State {
            name,
            place,
            start: None,
            history: None,
            rate: self.model.graph.constant(0.0),
            value,
            fluctuation: false,
        });
        value
    }

    fn claim(&mut self, key: String, name: &Name, declared: Declared<'a>) -> Result<()> {
        if name.text == "t" {
            return Err(self
                .error(&name.bytes, "`t` is time, so it cannot be defined.")
                .hint("Choose another name."));
        }
        if key == "time" && (declared.unknown.is_some() || declares_state(declared.statement)) {
            return Err(self
                .error(&name.bytes, "`time` names a column of the results.")
                .hint("Choose another name."));
        }
        let Some(earlier) = self.declared.insert(key.clone(), declared) else {
            return Ok(());
        };
        let hint = match [earlier, declared].map(|each| declares_state(each.statement)) {
            [true, false] | [false, true] => {
                format!("For the state's value at the start, write `{key}(0)`.")
            }
            _ => "Remove or rename one of them.".into(),
        };
        let line = self.place(&earlier.statement.bytes).line;
        Err(self
            .error(
                &name.bytes,
                format!("`{key}` is already defined on line {line}."),
            )
            .hint(hint))
    }

    /// The statements that define values, by a depth-first search that keeps its own stack.
    pub(super) fn order(&self) -> Result<Vec<&'a Statement>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            Unseen,
            Open,
            Done,
        }
        let mut marks = vec![Mark::Unseen; self.declared.len()];
        let mut order = indexmap::IndexMap::new();
        for root in 0..self.declared.len() {
            let mut path = Vec::new();
            let mut next = Some(root);
            loop {
                match next.map(|index| (index, marks[index])) {
                    Some((index, Mark::Unseen)) => {
                        marks[index] = Mark::Open;
                        path.push((index, self.needs(index).into_iter()));
                    }
                    Some((index, Mark::Open)) => {
                        return Err(self.circular(
                            path.iter()
                                .map(|step| step.0)
                                .skip_while(|&step| step != index),
                        ));
                    }
                    Some((_, Mark::Done)) => {}
                    None => {
                        let (index, _) = path.pop().expect("a name is open");
                        marks[index] = Mark::Done;
                        let statement = self.declared[index].statement;
                        order.insert(statement.bytes.start, statement);
                    }
                }
                let Some((_, needs)) = path.last_mut() else {
                    break;
                };
                next = needs.next();
            }
        }
        Ok(order
            .into_values()
            .filter(|statement| definition(statement).is_some())
            .collect())
    }

    fn needs(&self, index: usize) -> Vec<usize> {
        let mut needs = Vec::new();
        let statement = self.declared[index].statement;
        if let Some(expression) = definition(statement) {
            expression.walk(&mut |part| match &part.kind {
                Kind::Name(name) => needs.extend(self.declared.get_index_of(name)),
                _ => {
                    let start = part.as_start().map(|state| start_key(&state.text));
                    let shifted = self.as_delay(part).map(|(name, _)| name.text.clone());
                    let sampled = match &part.kind {
                        Kind::Call(name, _) if self.is_reported(statement) => {
                            Some(name.text.clone())
                        }
                        _ => None,
                    };
                    // A report may have the name of the function that it calls, as `peak = peak(I)` does.
                    let sampled = sampled.filter(|name| !is_function(name));
                    let keys = start.into_iter().chain(shifted).chain(sampled);
                    needs.extend(keys.filter_map(|key| self.declared.get_index_of(&key)));
                }
            });
        }
        needs
    }

    fn circular(&self, circle: impl Iterator<Item = usize>) -> crate::error::Error {
        let circle: Vec<_> = circle
            .filter_map(|index| self.declared.get_index(index))
            .collect();
        let (name, declared) = circle[0];
        let through = circle
            .get(1)
            .map_or(String::new(), |(other, _)| format!(", through `{other}`"));
        self.error(
            &declared.statement.bytes,
            format!("`{name}` is defined in terms of itself{through}."),
        )
        .hint(format!(
            "If it changes in time, give its rate instead: `{name}' = ...`."
        ))
    }
}

fn declares_state(statement: &Statement) -> bool {
    matches!(
        statement.form,
        Form::Rate(..) | Form::Next { .. } | Form::Reaction { .. }
    )
}

/// The expression that gives a statement's name its value.
fn definition(statement: &Statement) -> Option<&Expr> {
    match &statement.form {
        Form::Start(_, value)
        | Form::StartPrior(_, value)
        | Form::Prior(_, value)
        | Form::Draw(_, value)
        | Form::StepDraw(_, value)
        | Form::Define(_, value) => Some(value),
        _ => None,
    }
}
