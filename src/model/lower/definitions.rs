//! Statements that give a name its value: constants, formulas, starts, unknowns, draws and fluctuations.

use super::lowering::{Lowering, is_for_priors, is_known_at_start, is_momentary, is_unknown};
use super::names::start_key;
use crate::error::Result;
use crate::model::syntax::{Argument, Expr, Form, Kind, Name, Statement};
use crate::model::{Constant, Named, Node, Random, Unary, Variable, expand};

impl Lowering<'_> {
    pub(super) fn define(&mut self, statement: &Statement) -> Result<()> {
        self.is_in_report = self.is_reported(statement);
        match &statement.form {
            Form::Define(names, value) => {
                let nodes = self.formula(statement, names, value)?;
                self.values
                    .extend(names.iter().map(|name| name.text.clone()).zip(nodes));
            }
            Form::Start(name, value) => {
                let state = self.state_named(name)?;
                let node = self.start(state, value)?;
                self.note_constant(start_key(&name.text), value);
                self.values.insert(start_key(&name.text), node);
            }
            Form::StartPrior(name, law) => {
                let state = self.state_named(name)?;
                let key = start_key(&name.text);
                self.model.states[state].start =
                    Some(self.unknown(statement, key, name, law, Some(state))?);
            }
            Form::Prior(name, law) => {
                _ = self.unknown(statement, name.text.clone(), name, law, None)?
            }
            Form::Draw(name, law) => {
                let law = self.law(law, "A draw", |variable| {
                    matches!(variable, Variable::Unknown(_) | Variable::Draw(_))
                })?;
                let node = self
                    .model
                    .graph
                    .variable(Variable::Draw(self.model.draws.len()));
                self.model.draws.push(Random {
                    name: name.text.clone(),
                    place: self.place(&name.bytes),
                    law,
                    start_of: None,
                });
                self.values.insert(name.text.clone(), node);
            }
            Form::StepDraw(name, law) => self.step_draw(name, law)?,
            _ => unreachable!("only definitions are ordered"),
        }
        self.is_in_report = false;
        self.check_size(statement)
    }

    /// The index of a state that has an equation.
    pub(super) fn state_named(&self, name: &Name) -> Result<usize> {
        let states = || {
            self.model
                .states
                .iter()
                .filter(|state| !state.fluctuation)
                .map(|state| &state.name[..])
        };
        states()
            .position(|state| state == name.text)
            .ok_or_else(|| {
                self.error(
                    &name.bytes,
                    format!("`{}` is not a state with an equation.", name.text),
                )
                .hint(format!("Give it a rate: `{}' = ...`.", name.text))
                .suggest(&name.text, states())
            })
    }

    fn note_constant(&mut self, name: String, value: &Expr) {
        let constant = value.as_number().map(|number| Constant {
            name,
            value: number,
            bytes: value.bytes.clone(),
        });
        self.model.constants.extend(constant);
    }

    fn formula(
        &mut self,
        statement: &Statement,
        names: &[Name],
        value: &Expr,
    ) -> Result<Vec<Node>> {
        let name = &names[0];
        match &value.kind {
            Kind::Call(callee, _) if callee.text == "nn" => {
                self.network(value, Some((names, &statement.bytes)))
            }
            _ if names.len() > 1 => Err(self
                .error(
                    &names[1].bytes,
                    "Only a network gives several values at once.",
                )
                .hint("Define each name on its own, with `;` between them.")),
            Kind::Call(callee, arguments) if ["cir", "ou"].contains(&&callee.text[..]) => {
                Ok(vec![self.fluctuation(name, callee, arguments)?])
            }
            Kind::Call(callee, arguments) if callee.text == "random_walk" => {
                Ok(vec![self.walk(statement, name, callee, arguments)?])
            }
            _ => {
                let node = self.expression(value)?;
                self.note_constant(name.text.clone(), value);
                self.note_curve(name, node);
                let variables = self.model.graph.variables(&[node]);
                let has_unknown = variables.iter().copied().any(is_unknown);
                if has_unknown && variables.into_iter().all(is_for_priors) {
                    self.model.reported.push(Named {
                        name: name.text.clone(),
                        place: self.place(&name.bytes),
                        node,
                    });
                }
                Ok(vec![node])
            }
        }
    }

    /// The CIR process is fully truncated (Lord, Koekkoek and van Dijk, 2010): the stored state may dip below zero
    /// under Euler's method, and only its positive part is ever used.
    fn fluctuation(&mut self, name: &Name, callee: &Name, arguments: &[Argument]) -> Result<Node> {
        let (mean, options) = match self.bind(callee, arguments, &["mean"], &["rate", "sigma"]) {
            Ok((mean, options)) => (mean[0], options),
            Err(_) if arguments.len() == 3 => {
                let all = self
                    .bind(callee, arguments, &["mean", "rate", "sigma"], &[])?
                    .0;
                (all[0], vec![Some(all[1]), Some(all[2])])
            }
            Err(error) => return Err(error),
        };
        let mean = self.restricted(mean, "The mean of a fluctuation", is_known_at_start)?;
        let mut option = |given: Option<&Expr>, default: f64| match given {
            Some(value) => self.restricted(value, "A fluctuation", is_momentary),
            None => Ok(self.model.graph.constant(default)),
        };
        let rate = option(options[0], 1.0)?;
        let sigma = option(options[1], 0.1)?;
        let stored = self.add_state(name);
        let w = self.add_noise();
        let (value, kick) = if callee.text == "cir" {
            ("max(stored, 0)", "sigma*root")
        } else {
            ("stored", "sigma")
        };
        let graph = &mut self.model.graph;
        let p = expand(graph, value, &[("stored", stored)]);
        let names = [
            ("p", p),
            ("root", graph.unary(Unary::RoughSqrt, p)),
            ("mean", mean),
            ("rate", rate),
            ("sigma", sigma),
            ("w", w),
        ];
        let rate = expand(graph, &format!("rate*(mean - p) + {kick}*w"), &names);
        let state = self.model.states.last_mut().expect("just added");
        state.start = Some(mean);
        state.rate = rate;
        state.value = p;
        state.fluctuation = true;
        Ok(p)
    }

    fn unknown(
        &mut self,
        statement: &Statement,
        key: String,
        name: &Name,
        prior: &Expr,
        start_of: Option<usize>,
    ) -> Result<Node> {
        let law = self.law(prior, "A prior", is_for_priors)?;
        if law.family.whole {
            return Err(self
                .error(
                    &prior.bytes,
                    format!("An unknown must be continuous, and `{}` gives whole numbers.", law.family.name),
                )
                .hint(
                    "Choose a continuous prior, or write `draw` before it for a random number that is not inferred.",
                ));
        }
        // Unknowns keep the order of the text, though they are lowered in the order of their needs.
        let index = self.declared[&key].unknown.expect("declared as an unknown");
        let unknown = Random {
            name: key.clone(),
            place: self.place(&name.bytes),
            law,
            start_of,
        };
        let node = self.add_unknown(index, unknown);
        self.index(index..index + 1, statement);
        self.values.insert(key, node);
        Ok(node)
    }

    pub(super) fn add_unknown(&mut self, index: usize, unknown: Random) -> Node {
        if self.model.unknowns.len() <= index {
            self.model.unknowns.resize(index + 1, unknown.clone());
        }
        self.model.unknowns[index] = unknown;
        self.model.prior_order.push(index);
        self.model.graph.variable(Variable::Unknown(index))
    }
}
