//! `report` lines, and the measures of a whole run that they may read.

use super::functions::{STATISTICS, is_function};
use super::lowering::{Lowering, is_momentary};
use crate::error::Result;
use crate::model::syntax::{Argument, Expr, Form, Kind, Name, Statement};
use crate::model::{Measure, Named, Node, Statistic, Variable};

/// Functions of two values, and the statistic that is meant by giving one only one.
const MISTAKEN: [(&str, &str); 2] = [("max", "peak"), ("min", "trough")];

fn is_reportable(variable: Variable) -> bool {
    is_momentary(variable) || matches!(variable, Variable::Measure(_))
}

impl Lowering<'_> {
    /// Whether a statement defines a name that is reported.
    pub(super) fn is_reported(&self, statement: &Statement) -> bool {
        let Form::Define(names, _) = &statement.form else {
            return false;
        };
        self.reported.iter().any(|it| it.text == names[0].text)
    }

    /// Nothing unless the call is like `peak(x)` or, in a report, like `x(30)`.
    pub(super) fn measure(
        &mut self,
        call: &Expr,
        name: &Name,
        arguments: &[Argument],
    ) -> Result<Option<Node>> {
        let known = STATISTICS.iter().find(|it| it.0 == name.text);
        if let Some(&(_, meant)) = MISTAKEN.iter().find(|it| it.0 == name.text)
            && self.is_in_report
            && arguments.len() == 1
        {
            let error = self.error(&name.bytes, format!("`{}` compares two values.", name.text));
            return Err(error
                .hint(format!("To measure a whole run, write `{meant}`."))
                .fix(meant));
        }
        // Outside a report, a model's own `area` with a bracket after it is a product that lacks its `*`.
        let is_own = self.declared.contains_key(&name.text) && !self.is_in_report;
        let (statistic, node) = match known {
            Some(&(_, statistic)) if !is_own => {
                let formula = self.bind(name, arguments, &["x"], &[])?.0[0];
                let role = format!("`{}`", name.text);
                (statistic, self.restricted(formula, &role, is_reportable)?)
            }
            _ => {
                let Some(node) = self.sampled(name) else {
                    return Ok(None);
                };
                let time = self.bind(name, arguments, &["time"], &[])?.0[0];
                let role = format!("The time in `{}(...)`", name.text);
                (Statistic::At(self.number(time, &role)?), node)
            }
        };
        let formula = Named {
            name: self.source[call.bytes.clone()].into(),
            place: self.place(&call.bytes),
            node,
        };
        let variable = Variable::Measure(self.model.measures.len());
        self.model.measures.push(Measure { statistic, formula });
        Ok(Some(self.model.graph.variable(variable)))
    }

    /// What a name stands for, if a report may ask for its value at a time.
    fn sampled(&self, name: &Name) -> Option<Node> {
        let node = *self.values.get(&name.text)?;
        let variables = self.model.graph.variables(&[node]);
        let moves =
            |it: &Variable| matches!(it, Variable::State(_) | Variable::Time | Variable::Input(_));
        let is_walk = self.model.walks.iter().any(|it| it.name == name.text);
        let can_be_sampled =
            (is_walk || variables.iter().any(moves)) && variables.into_iter().all(is_reportable);
        (self.is_in_report && can_be_sampled && !is_function(&name.text)).then_some(node)
    }

    pub(super) fn reports(&mut self) -> Result<()> {
        for name in self.reported.clone() {
            let expression = Expr {
                kind: Kind::Name(name.text.clone()),
                bytes: name.bytes.clone(),
            };
            let node = self.restricted(&expression, "A report", is_reportable)?;
            let report = Named {
                name: name.text.clone(),
                place: self.place(&name.bytes),
                node,
            };
            self.check_report(&report)?;
            if self.model.reports.iter().all(|it| it.name != name.text) {
                self.model.reports.push(report);
            }
        }
        Ok(())
    }

    fn check_report(&self, report: &Named) -> Result<()> {
        let model = &self.model;
        let measured = model.measures.iter().map(|it| it.formula.node);
        let roots: Vec<_> = measured.chain([report.node]).collect();
        let (message, hint) = if ["t", "time"].contains(&&report.name[..]) {
            (
                "`time` names a column of the results.",
                "Choose another name.",
            )
        } else if model.depends(&roots, |it| matches!(it, Variable::Draw(_))) {
            (
                "A report cannot read a `draw`, which a run does not keep.",
                "Keep it in a state, as in `kept' = 0; kept(0) = z`, and report that.",
            )
        } else {
            return Ok(());
        };
        Err(crate::error::Error::new(message)
            .at(report.place)
            .hint(hint))
    }
}
