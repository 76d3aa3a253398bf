//! Scenarios and rivals as the page makes them: from sliders, or from an edit of a model that has been fitted.

use super::deciding::deciding_text;
use super::draft::Draft;
use crate::math::significant;
use crate::model::syntax::{self, Form};
use crate::model::{self, Model};
use toml_edit::Key;

/// What the model itself is called among rivals, if the study gives it no name.
pub const AS_IT_IS: &str = "as it is";
/// Keeps every figure that a user would type.
const FIGURES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Scenario,
    Rival,
}

impl Role {
    pub fn section(self) -> &'static str {
        match self {
            Self::Scenario => "infer.scenarios",
            Self::Rival => "infer.models",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Scenario => "scenario",
            Self::Rival => "rival",
        }
    }

    /// The dotted key of the one with this name.
    pub fn key(self, name: &str) -> String {
        format!("{}.{}", self.section(), Key::new(name))
    }

    /// Adds one, and never in place of another. The first rival comes with the model as it is.
    pub fn add(self, draft: &mut Draft, name: &str, lines: &str) {
        let is_first = draft.entries(self.section()).is_empty();
        draft.add_section(self.section());
        if self == Self::Rival && is_first && !lines.trim().is_empty() {
            draft.set(&self.key(AS_IT_IS), "");
        }
        let stem = Some(name.trim())
            .filter(|it| !it.is_empty())
            .unwrap_or(self.noun());
        let numbered = (2..).map(|number| format!("{stem} {number}"));
        let mut keys = [stem.to_owned()]
            .into_iter()
            .chain(numbered)
            .map(|it| self.key(&it));
        let key = keys
            .find(|key| !draft.has(key))
            .expect("the numbers never end");
        draft.set(&key, lines);
    }

    /// A lone model has nothing to be compared with, so it goes with its last rival.
    pub fn remove(self, draft: &mut Draft, name: &str) {
        draft.remove(&self.key(name));
        let rest = draft.entries(self.section());
        if rest.iter().all(|(_, lines)| lines.as_str() == Some("")) {
            draft.remove(self.section());
        }
    }
}

/// The lines by which a study's model differs from the one that was fitted.
#[derive(Clone, Default, PartialEq)]
pub struct Edit {
    pub lines: Vec<String>,
    /// They change a prior or an observation, which only a new fit can answer.
    pub needs_fit: bool,
}

impl Edit {
    /// Nothing if the studies differ in more than their models, or in a way that no lines can say.
    pub fn between(fitted: &Draft, edited: &Draft) -> Option<Self> {
        let source = fitted.string("model")?;
        let rest = |draft: &Draft| {
            let mut draft = draft.clone();
            draft.set("model", "");
            deciding_text(&draft.to_string())
        };
        if rest(fitted) != rest(edited) {
            return None;
        }
        let lines = model::difference(source, edited.string("model")?)?;
        let needs_fit = syntax::parse(&lines.join("\n")).ok()?.iter().any(|it| {
            use Form::{Observe, ObserveFrom, Prior, Require, StartPrior};
            matches!(
                it.form,
                Prior(..) | StartPrior(..) | Observe(..) | ObserveFrom(..) | Require(_)
            )
        });
        Some(Self { lines, needs_fit })
    }
}

/// A number of the dynamics that a scenario's slider can move.
#[derive(Clone, Debug, PartialEq)]
pub struct Lever {
    pub name: String,
    /// A constant's value. An unknown or an input has none, and is multiplied instead.
    pub constant: Option<f64>,
}

impl Lever {
    pub fn all_of(model: &Model, source: &str) -> Vec<Self> {
        let read = model::read_by_dynamics(source).unwrap_or_default();
        let constants = model.constants.iter().map(|it| (&it.name, Some(it.value)));
        let unknowns = model.unknowns.iter().map(|it| (&it.name, None));
        let levers = constants
            .chain(unknowns)
            .filter(|(name, _)| read.contains(name));
        let inputs = model.inputs.iter().map(|it| (&it.name, None));
        levers
            .chain(inputs)
            .map(|(name, constant)| Self {
                name: name.clone(),
                constant,
            })
            .collect()
    }

    /// The position that changes nothing.
    pub fn at_rest(&self) -> f64 {
        self.constant.unwrap_or(1.0)
    }

    /// The line for a position, which holds `from` a time or date, or throughout if that is empty.
    pub fn line(&self, position: f64, from: &str) -> Option<String> {
        let name = &self.name;
        let number = significant(position, FIGURES);
        let value = match self.constant {
            Some(_) => number,
            None => format!("{number}*{name}"),
        };
        (position != self.at_rest()).then(|| match from {
            "" => format!("{name} = {value}"),
            _ => format!("{name} = if(t < {from}, {name}, {value})"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: &str =
        "x' = -rate*x; rate = c*k; c = 2; x(0) = a; a = 1; k ~ gamma(m, 1); m = 3; s ~ gamma(1, 1)";

    fn study(model: &str, rest: &str) -> Draft {
        Draft::parse(&format!("model = \"{model}\"\n\n[infer]\n{rest}")).unwrap()
    }

    #[test]
    fn only_what_the_rates_read_has_a_lever() {
        let levers = Lever::all_of(&Model::parse(MODEL).unwrap(), MODEL);
        let lines: Vec<_> = levers.iter().map(|it| it.line(0.5, "4").unwrap()).collect();
        assert_eq!(lines, ["c = if(t < 4, c, 0.5)", "k = if(t < 4, k, 0.5*k)"]);
        assert_eq!(levers[0].line(2.0, ""), None);
    }

    #[test]
    fn an_edit_is_of_the_model_alone() {
        let fitted = study(MODEL, "");
        let edit = |old, new, rest| Edit::between(&fitted, &study(&MODEL.replace(old, new), rest));
        let slid = edit("c = 2", "c = 1", "").unwrap();
        assert_eq!((slid.lines, slid.needs_fit), (vec!["c = 1".into()], false));
        assert!(edit("gamma(m, 1)", "gamma(m, 2)", "").unwrap().needs_fit);
        assert!(edit("c = 2", "c = 1", "draws = 100\n").is_none());
    }

    #[test]
    fn rivals_come_and_go_with_the_model_as_it_is() {
        let mut draft = study(MODEL, "");
        let before = draft.to_string();
        Role::Rival.add(&mut draft, "Type \"II\".", "c = 1");
        Role::Rival.add(&mut draft, "Type \"II\".", "c = 3");
        let names: Vec<_> = draft
            .entries("infer.models")
            .into_iter()
            .map(|it| it.0)
            .collect();
        assert_eq!(names, [AS_IT_IS, "Type \"II\".", "Type \"II\". 2"]);
        names[1..]
            .iter()
            .for_each(|name| Role::Rival.remove(&mut draft, name));
        assert_eq!(draft.to_string(), before);
    }
}
