//! Calls that are more than arithmetic: distributions and networks, and how arguments are matched to any call.

use super::lowering::{Lowering, is_momentary};
use crate::error::Result;
use crate::model::syntax::{Argument, Expr, Kind, Name};
use crate::model::{Family, Law, Named, Network, Node, Variable};

const MAX_WEIGHTS: f64 = 500_000.0;

impl Lowering<'_> {
    /// Matches arguments to the `required` parameters, by place or name, and to the `optional` ones, by name.
    pub(super) fn bind<'e>(
        &self,
        callee: &Name,
        arguments: &'e [Argument],
        required: &[&str],
        optional: &[&str],
    ) -> Result<(Vec<&'e Expr>, Vec<Option<&'e Expr>>)> {
        let usage = format!("Write `{}({})`.", callee.text, required.join(", "));
        let names = || required.iter().chain(optional).copied();
        let mut bound = vec![None; required.len() + optional.len()];
        for Argument { name, value } in arguments {
            let index = match name {
                None => bound[..required.len()]
                    .iter()
                    .position(Option::is_none)
                    .ok_or_else(|| {
                        self.error(
                            &value.bytes,
                            format!("`{}` has too many arguments.", callee.text),
                        )
                        .hint(&usage)
                    })?,
                Some(name) => names()
                    .position(|known| known == name.text)
                    .ok_or_else(|| {
                        let known = format!(
                            "Its arguments are {}.",
                            names().collect::<Vec<_>>().join(", ")
                        );
                        let message = format!("`{}` has no argument `{}`.", callee.text, name.text);
                        self.error(&name.bytes, message)
                            .hint(known)
                            .suggest(&name.text, names())
                    })?,
            };
            if bound[index].replace(value).is_some() {
                return Err(self
                    .error(&value.bytes, "This argument is given twice.")
                    .hint(usage));
            }
        }
        let options = bound.split_off(required.len());
        match bound.iter().position(Option::is_none) {
            Some(index) => {
                let message = format!(
                    "`{}` lacks its argument `{}`.",
                    callee.text, required[index]
                );
                Err(self.error(&callee.bytes, message).hint(usage))
            }
            None => Ok((bound.into_iter().flatten().collect(), options)),
        }
    }

    pub(super) fn law(
        &mut self,
        expression: &Expr,
        role: &str,
        allowed: fn(Variable) -> bool,
    ) -> Result<Law> {
        let names = || Family::all().map(|family| family.name);
        let all = || {
            format!(
                "The distributions are {}.",
                names().collect::<Vec<_>>().join(", ")
            )
        };
        let Kind::Call(name, arguments) = &expression.kind else {
            return Err(self
                .error(&expression.bytes, "A distribution must follow `~`.")
                .hint(all()));
        };
        let family = Family::named(&name.text).ok_or_else(|| {
            let message = format!("`{}` is not a distribution.", name.text);
            let error = self.error(&name.bytes, message).hint(all());
            // No button, since other programs give these names other arguments.
            if name.text.contains("binom") && name.text.starts_with('n') {
                error.hint("Write `negative_binomial(mean, dispersion)`, whose variance is mean + mean²/dispersion.")
            } else {
                error.suggest(&name.text, names())
            }
        })?;
        let (values, ends) = self.bind(name, arguments, family.arguments, &["min", "max"])?;
        let arguments = values
            .iter()
            .map(|value| self.restricted(value, role, allowed))
            .collect::<Result<_>>()?;
        let min = ends[0].map_or(Ok(f64::NEG_INFINITY), |end| self.number(end, "`min`"))?;
        let max = ends[1].map_or(Ok(f64::INFINITY), |end| self.number(end, "`max`"))?;
        let law = Law {
            family,
            arguments,
            min,
            max,
        };

        let valid = law.valid(&mut self.model.graph);
        let values: Option<Vec<_>> = law
            .arguments
            .iter()
            .map(|&node| self.model.graph.value(node))
            .collect();
        let empty = |why: &str| {
            self.error(
                &expression.bytes,
                format!("This distribution is empty: {why}."),
            )
        };
        if self.model.graph.value(valid) == Some(0.0) {
            Err(empty(family.valid.1).hint(format!(
                "Its arguments are {}.",
                family.arguments.join(", ")
            )))
        } else if min >= max
            || values
                .is_some_and(|values| law.is_truncated() && law.quantile(&values, 0.5).is_nan())
        {
            Err(empty("nothing is left between `min` and `max`").hint("Widen them."))
        } else {
            Ok(law)
        }
    }

    /// Adds a network and returns its outputs. `named` is its names and statement, unless it stands inside a formula.
    pub(super) fn network(
        &mut self,
        call: &Expr,
        named: Option<(&[Name], &std::ops::Range<usize>)>,
    ) -> Result<Vec<Node>> {
        let Kind::Call(callee, arguments) = &call.kind else {
            unreachable!("a network is a call")
        };
        let (options, plain): (Vec<_>, Vec<_>) = arguments
            .iter()
            .cloned()
            .partition(|each| each.name.is_some());
        let options = self
            .bind(callee, &options, &[], &["hidden", "activation", "positive"])?
            .1;
        if plain.is_empty() {
            return Err(self
                .error(&call.bytes, "A network needs at least one input.")
                .hint("Write `nn(x, y)`."));
        }
        let inputs = plain
            .iter()
            .map(|input| self.signal(&input.value, "A network's input"))
            .collect::<Result<_>>()?;
        let first = self.model.terms().count();
        let terms: Vec<String> = match named {
            Some((names, _)) => names.iter().map(|name| name.text.clone()).collect(),
            None => {
                let is_free = |name: &String| {
                    !self.declared.contains_key(name) && self.model.terms().all(|term| term != name)
                };
                (1..)
                    .map(|number| format!("nn{number}"))
                    .filter(is_free)
                    .take(1)
                    .collect()
            }
        };
        let word = |option: &Expr| {
            (
                self.source[option.bytes.clone()].to_lowercase(),
                self.place(&option.bytes),
            )
        };
        let activation = options[1].map(word);
        let positive = options[2].map(word);
        let positive = match positive {
            Some((word, place)) => word.parse().map_err(|_| {
                crate::error::Error::new("`positive` is `true` or `false`.")
                    .at(place)
                    .hint("Write `positive = true`.")
            })?,
            None => false,
        };
        let hidden = options[0]
            .map(|widths| self.widths(widths, plain.len(), terms.len()))
            .transpose()?;
        let outputs = (first..first + terms.len())
            .map(|index| self.model.graph.variable(Variable::Term(index)))
            .collect();
        let place = self.place(&call.bytes);
        let bytes = named
            .map_or(&call.bytes, |(_, statement)| statement)
            .clone();
        let inline = named.is_none();
        self.model.networks.push(Network {
            place,
            terms,
            inputs,
            hidden,
            activation,
            positive,
            bytes,
            inline,
        });
        Ok(outputs)
    }

    /// An expression that has a value at each moment, named by its text.
    pub(super) fn signal(&mut self, expression: &Expr, role: &str) -> Result<Named> {
        let node = self.restricted(expression, role, is_momentary)?;
        Ok(Named {
            name: self.source[expression.bytes.clone()].into(),
            place: self.place(&expression.bytes),
            node,
        })
    }

    fn widths(&mut self, list: &Expr, inputs: usize, outputs: usize) -> Result<Vec<usize>> {
        let items = if let Kind::List(items) = &list.kind {
            &items[..]
        } else {
            std::slice::from_ref(list)
        };
        let widths = items
            .iter()
            .map(|item| self.number(item, "A layer's width"))
            .collect::<Result<Vec<_>>>()?;
        if widths
            .iter()
            .any(|width| width.fract() != 0.0 || *width < 1.0)
        {
            let error = self.error(
                &list.bytes,
                "Each layer's width is a whole number, 1 or more.",
            );
            return Err(error.hint("Write `hidden = [16, 16]`."));
        }
        let layers = [&[inputs as f64], &widths[..], &[outputs as f64]].concat();
        if layers
            .windows(2)
            .map(|pair| (pair[0] + 1.0) * pair[1])
            .sum::<f64>()
            > MAX_WEIGHTS
        {
            let error = self.error(
                &list.bytes,
                "This network has more than the limit of 500,000 weights.",
            );
            return Err(error.hint("Use narrower layers."));
        }
        Ok(widths.into_iter().map(|width| width as usize).collect())
    }
}
