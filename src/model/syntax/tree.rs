//! The syntax tree. Each part knows where it stands in the text.

use crate::table::Date;
use std::ops::Range;

/// Words that open a statement. They are ordinary names anywhere else.
pub const KEYWORDS: [&str; 8] = [
    "require", "draw", "observe", "input", "at", "history", "when", "report",
];
/// The words between `at` and its colon. They too are ordinary names anywhere else.
pub const EVENT_WORDS: [&str; 4] = ["each", "every", "until", "after"];
/// As a start, unless the model defines it.
pub const STEADY: &str = "steady";

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub form: Form,
    /// The data columns in `k[subject] ~ ...`.
    pub factors: Option<Vec<Name>>,
    /// It opens with `report`.
    pub is_reported: bool,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// `x' = ...`
    Rate(Name, Expr),
    /// `x(t + 1) = ...`
    Next {
        state: Name,
        step: Expr,
        value: Expr,
    },
    /// `infection: S + I -> 2 I @ ...`
    Reaction {
        name: Option<Name>,
        reactants: Vec<Species>,
        products: Vec<Species>,
        rate: Expr,
    },
    /// `history x = ...`
    History(Name, Expr),
    /// `x(0) = ...`
    Start(Name, Expr),
    /// `a = ...`, or `f, g = nn(...)`
    Define(Vec<Name>, Expr),
    /// `a ~ ...`
    Prior(Name, Expr),
    /// `x(0) ~ ...`
    StartPrior(Name, Expr),
    Require(Expr),
    Draw(Name, Expr),
    /// `draw z ~ ... each step`
    StepDraw(Name, Expr),
    /// `observe a ~ ...`
    ObserveFrom(Name, Expr),
    /// `observe a = ...`, or `observe a, b, p = cycles(...)`
    Observe(Vec<Name>, Expr),
    Input {
        names: Vec<Name>,
        interpolated: bool,
    },
    At {
        occasion: Occasion,
        changes: Vec<(Name, Expr)>,
    },
    /// `report a, b`. With a formula, `report a = ...` is a definition.
    Report(Vec<Name>),
}

/// What sets an event off.
#[derive(Clone, Debug, PartialEq)]
pub enum Occasion {
    /// `at t = 5, 10`
    Times(Vec<Recurrence>),
    /// `at each AMT`, or `at each AMT after lag`
    Each { column: Name, after: Option<Expr> },
    /// `when v > 30`
    When(Expr),
}

/// `5`, or `0 every 12 until 72`
#[derive(Clone, Debug, PartialEq)]
pub struct Recurrence {
    pub first: Expr,
    /// What follows `every`, and what follows `until`.
    pub repeats: Option<[Expr; 2]>,
}

/// So many of a state, on one side of a reaction.
#[derive(Clone, Debug, PartialEq)]
pub struct Species {
    pub count: f64,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number(f64),
    Date(Date),
    Name(String),
    /// In parentheses.
    Group(Box<Expr>),
    Negate(Box<Expr>),
    Power(Box<Expr>, Box<Expr>),
    /// A run of operators of one precedence. It is flat, so that a long sum is not a deep tree.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    /// Also `x(0)`.
    Call(Name, Vec<Argument>),
    List(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

impl Operator {
    /// The operator that a word is, where it follows a whole expression. Anywhere else it is an ordinary name.
    pub fn of_word(word: &str) -> Option<Self> {
        match word {
            "and" => Some(Self::And),
            "or" => Some(Self::Or),
            _ => None,
        }
    }

    pub fn compares(self) -> bool {
        use Operator::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        matches!(
            self,
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual
        )
    }
}

impl Expr {
    /// Calls `visit` on this expression and on every one within it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match &self.kind {
            Kind::Number(_) | Kind::Date(_) | Kind::Name(_) => {}
            Kind::Group(inner) | Kind::Negate(inner) => inner.walk(visit),
            Kind::Power(base, exponent) => {
                [base, exponent].iter().for_each(|part| part.walk(visit))
            }
            Kind::Chain(first, rest) => {
                first.walk(visit);
                rest.iter().for_each(|(_, part)| part.walk(visit));
            }
            Kind::Call(_, arguments) => arguments
                .iter()
                .for_each(|argument| argument.value.walk(visit)),
            Kind::List(items) => items.iter().for_each(|item| item.walk(visit)),
        }
    }

    /// The state's name, if this is `x(0)`.
    pub fn as_start(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Call(name, arguments) if matches!(&arguments[..], [Argument { name: None, value }] if value.kind == Kind::Number(0.0)) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The name and what is added to `t` or taken from it, if this is `x(t)` or like `x(t - tau)`.
    pub fn as_shifted(&self) -> Option<(&Name, &[(Operator, Expr)])> {
        let Kind::Call(name, arguments) = &self.kind else {
            return None;
        };
        let [Argument { name: None, value }] = &arguments[..] else {
            return None;
        };
        let (first, shifts) = match &value.kind {
            Kind::Chain(first, rest) if matches!(rest[0].0, Operator::Add | Operator::Subtract) => {
                (&**first, &rest[..])
            }
            _ => (value, &[][..]),
        };
        matches!(&first.kind, Kind::Name(time) if time == "t").then_some((name, shifts))
    }

    /// The value, if this is a number with or without a sign.
    pub fn as_number(&self) -> Option<f64> {
        match &self.kind {
            Kind::Number(value) => Some(*value),
            Kind::Negate(inner) => inner.as_number().map(|value| -value),
            _ => None,
        }
    }
}
