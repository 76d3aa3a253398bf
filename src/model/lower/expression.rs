//! Expressions into nodes.

use super::functions::{FUNCTIONS, STATISTICS};
use super::lowering::Lowering;
use super::names::start_key;
use crate::error::{Error, Result};
use crate::model::formula::operate;
use crate::model::syntax::{Argument, Expr, Kind, Name, Operator, STEADY};
use crate::model::{Family, Node, Unary, Variable, expand};

/// In a delay such as `atan(t - 1)`, a model's own name hides these functions, which its text may be older than.
const HIDDEN_IN_DELAYS: [&str; 3] = ["atan", "mod", "normal_cdf"];

/// Functions that the language lacks, and whose names are a slip away from others that it has. Each has its formula.
const LOOKALIKES: &[(&str, Option<&str>)] = &[
    ("sinh", Some("(exp(x) - exp(-x))/2")),
    ("cosh", Some("(exp(x) + exp(-x))/2")),
    ("atanh", Some("log((1 + x)/(1 - x))/2")),
    ("log2", Some("log(x)/log(2)")),
    ("log1p", Some("log(1 + x)")),
    ("exp2", Some("2^x")),
    ("expm1", Some("exp(x) - 1")),
    ("expit", Some("inv_logit(x)")),
    ("sign", Some("(x > 0) - (x < 0)")),
    ("sgn", Some("(x > 0) - (x < 0)")),
    ("cot", Some("1/tan(x)")),
    ("sqr", Some("x^2")),
    ("tgamma", Some("exp(lgamma(x))")),
    ("asin", Some("2*atan(x/(1 + sqrt(1 - x^2)))")),
    ("acos", Some("pi/2 - 2*atan(x/(1 + sqrt(1 - x^2)))")),
    ("ceil", Some("-floor(-x)")),
    ("round", Some("floor(x + 0.5)")),
    ("erf", Some("2*normal_cdf(x*sqrt(2)) - 1")),
    ("atan2", None),
    ("sinc", None),
];

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Result<Node> {
        let node = match &expression.kind {
            Kind::Number(value) => self.model.graph.constant(*value),
            Kind::Date(date) => self.date(*date, expression),
            Kind::Name(name) => self.name(name, expression)?,
            Kind::Group(inner) => self.expression(inner)?,
            Kind::Negate(inner) => {
                let inner = self.expression(inner)?;
                self.model.graph.unary(Unary::Negate, inner)
            }
            Kind::Power(base, exponent) => {
                let base = self.expression(base)?;
                let exponent = self.expression(exponent)?;
                self.model.graph.power(base, exponent)
            }
            Kind::Chain(first, rest) => {
                if self.calendar.is_some() {
                    self.refuse_date_as_arithmetic(expression)?;
                }
                self.chain(first, rest)?
            }
            Kind::Call(name, arguments) => self.call(expression, name, arguments)?,
            Kind::List(_) => {
                return Err(self
                    .error(&expression.bytes, "A list cannot stand here.")
                    .hint("Group with round brackets."));
            }
        };
        if self
            .model
            .graph
            .value(node)
            .is_some_and(|value| !value.is_finite())
        {
            let text = &self.source[expression.bytes.clone()];
            return Err(self
                .error(&expression.bytes, format!("`{text}` has no finite value."))
                .hint("Look for a division by zero, or the log or root of a number that is not positive."));
        }
        Ok(node)
    }

    fn name(&mut self, name: &str, expression: &Expr) -> Result<Node> {
        match (self.values.get(name), name) {
            (Some(&node), _) => Ok(node),
            (None, "t") => Ok(self.model.graph.variable(Variable::Time)),
            (None, "pi" | "π") => Ok(self.model.graph.constant(std::f64::consts::PI)),
            (None, _) => {
                let error = self.error(&expression.bytes, format!("`{name}` is not defined."));
                Err(match self.as_product(name) {
                    Some(product) => error
                        .hint(format!("Did you mean `{product}`?"))
                        .fix(product),
                    None if name == STEADY => error.hint(
                        "It must be all of a start, as in `x(0) = steady`. To add to that, use an event at the start.",
                    ),
                    None if name == "e" => error.hint("For a power of e, write `exp(x)`."),
                    None => error
                        .hint(format!(
                            "Give it a value (`{name} = 1`) or a prior (`{name} ~ normal(0, 1)`)."
                        ))
                        .suggest(name, self.declared.keys().map(String::as_str)),
                })
            }
        }
    }

    /// Comparisons chain as in mathematics: `a < b < c` means both `a < b` and `b < c`.
    fn chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Result<Node> {
        let mut left = self.expression(first)?;
        let mut all_hold = None;
        for (operator, part) in rest {
            let right = self.expression(part)?;
            let graph = &mut self.model.graph;
            left = operate(graph, *operator, left, right);
            if operator.compares() {
                all_hold = Some(all_hold.map_or(left, |earlier| graph.multiply(earlier, left)));
                left = right;
            }
        }
        Ok(all_hold.unwrap_or(left))
    }

    fn call(&mut self, call: &Expr, name: &Name, arguments: &[Argument]) -> Result<Node> {
        if let Some(&start) = call
            .as_start()
            .and_then(|state| self.values.get(&start_key(&state.text)))
        {
            return Ok(start);
        }
        if let Some((name, shifts)) = self.as_delay(call)
            && let Some(node) = self.delayed(call, name, shifts)?
        {
            return Ok(node);
        }
        if let Some(node) = self.measure(call, name, arguments)? {
            return Ok(node);
        }
        match &name.text[..] {
            "noise" => {
                return self
                    .bind(name, arguments, &[], &[])
                    .map(|_| self.add_noise());
            }
            "change" => return self.change(call, name, arguments),
            "nn" => return Ok(self.network(call, None)?[0]),
            "normal_cdf" if arguments.len() > 1 => return self.normal_cdf(name, arguments),
            _ => {}
        }
        let Some((_, parameters, build)) =
            FUNCTIONS.iter().find(|function| function.0 == name.text)
        else {
            return Err(self.not_a_function(call, name));
        };
        let (operands, _) = self.bind(name, arguments, parameters, &[])?;
        let operands = operands.into_iter().map(|value| self.expression(value));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        Ok(build(&mut self.model.graph, &operands))
    }

    /// With a mean and an sd, as Stan writes it.
    fn normal_cdf(&mut self, name: &Name, arguments: &[Argument]) -> Result<Node> {
        let parameters = ["x", "mean", "sd"];
        let (operands, _) = self.bind(name, arguments, &parameters, &[])?;
        let mut names = Vec::new();
        for (parameter, operand) in parameters.into_iter().zip(operands) {
            names.push((parameter, self.expression(operand)?));
        }
        let formula = "exp(log_normal_cdf((x - mean)/sd))";
        Ok(expand(&mut self.model.graph, formula, &names))
    }

    pub(super) fn add_noise(&mut self) -> Node {
        self.model.noises += 1;
        self.model
            .graph
            .variable(Variable::Noise(self.model.noises - 1))
    }

    /// The parts of `x(t - tau)`, if the model defines `x` and it is not also a function.
    pub(super) fn as_delay<'e>(
        &self,
        call: &'e Expr,
    ) -> Option<(&'e Name, &'e [(Operator, Expr)])> {
        call.as_shifted().filter(|(name, _)| {
            let is_function = FUNCTIONS.iter().any(|function| function.0 == name.text);
            let is_hidden = HIDDEN_IN_DELAYS.contains(&&name.text[..]);
            self.declared.contains_key(&name.text) && (is_hidden || !is_function)
        })
    }

    /// `r*x` for `rx`, if the model has both names.
    fn as_product(&self, name: &str) -> Option<String> {
        let is_known = |part: &str| self.declared.contains_key(part) || part == "t";
        let mut halves = name.char_indices().skip(1).map(|(at, _)| name.split_at(at));
        halves
            .find(|(first, second)| is_known(first) && is_known(second))
            .map(|(first, second)| format!("{first}*{second}"))
    }

    fn not_a_function(&self, call: &Expr, name: &Name) -> Error {
        let text = &name.text[..];
        let error = |message: &str| self.error(&name.bytes, format!("`{text}` {message}."));
        match text {
            "cir" | "ou" | "random_walk" => error("must be all of a definition")
                .hint(format!("Write `p = {text}(...)`, and use `p`.")),
            "cycles" => error("belongs in an `observe` line")
                .hint("Write `observe a, b, period = cycles(x, y, ...)`."),
            _ if self.declared.contains_key(text) => {
                let error = error("is not a function");
                if call.as_start().is_some() {
                    error.hint(format!(
                        "For `{text}(0)` to have a value, `{text}` must be a state with a start."
                    ))
                } else if call
                    .as_shifted()
                    .is_some_and(|(_, shifts)| shifts.is_empty())
                {
                    error.hint(format!("Write `{text}` alone for its value at time t."))
                } else {
                    error
                        .hint(format!("To multiply, write `{text}*(...)`."))
                        .fix(format!("{text}*"))
                }
            }
            _ if Family::named(text).is_some() => {
                error("is a distribution").hint(format!("Write `a ~ {text}(...)`."))
            }
            "ln" => error("is not a function")
                .hint("Did you mean `log`?")
                .fix("log"),
            _ if let Some(product) = self.as_product(text) => error("is not a function")
                .hint(format!("Did you mean `{product}*(...)`?"))
                .fix(product + "*"),
            _ => {
                let names = FUNCTIONS
                    .iter()
                    .map(|function| function.0)
                    .chain(["change"])
                    .chain(STATISTICS.map(|(name, _)| name));
                let all = format!(
                    "The functions are {}.",
                    names.clone().collect::<Vec<_>>().join(", ")
                );
                let error = error("is not a function").hint(all);
                match LOOKALIKES.iter().find(|lookalike| lookalike.0 == text) {
                    Some((_, Some(formula))) => {
                        error.hint(format!("For `{text}(x)`, write `{formula}`."))
                    }
                    Some((_, None)) => error,
                    None => error.suggest(
                        text,
                        names.chain(["noise", "nn", "cir", "ou", "random_walk", "cycles"]),
                    ),
                }
            }
        }
    }
}
