//! Statements as MathML, from the same tree that the engine runs, so that what is typeset is what was understood.

use crate::model::syntax::{
    Expr, Form, Kind, Name, Occasion, Operator, Recurrence, Species, Statement,
};

const GREEK: &str = "alpha α beta β gamma γ delta δ epsilon ε zeta ζ eta η theta θ iota ι kappa κ lambda λ mu μ nu ν xi ξ \
                     pi π rho ρ sigma σ tau τ phi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Pi Π Sigma Σ \
                     Phi Φ Psi Ψ Omega Ω";
const GAP: &str = "<mspace width=\"0.4em\"></mspace>";
const THIN: &str = "<mspace width=\"0.12em\"></mspace>";
const MOST_STATEMENTS: usize = 80;

/// A `<div>` for each kind of statement.
pub fn model(statements: &[Statement]) -> String {
    let mut groups: [String; 4] = Default::default();
    for own in statements.iter().take(MOST_STATEMENTS) {
        groups[group(own)] += &statement(own);
    }
    let groups = groups
        .iter()
        .zip(["dynamics", "", "", ""])
        .filter(|(markup, _)| !markup.is_empty());
    let markup = groups.map(|(markup, class)| format!("<div class=\"{class}\">{markup}</div>"));
    markup
        .chain((statements.len() > MOST_STATEMENTS).then(|| "…".into()))
        .collect()
}

/// The dynamics come first, then given values, then priors, then what is observed.
fn group(statement: &Statement) -> usize {
    match &statement.form {
        _ if statement.is_reported => 3,
        Form::Define(_, value)
            if matches!(
                value.kind,
                Kind::Number(_) | Kind::Date(_) | Kind::Negate(_) | Kind::Call(..)
            ) =>
        {
            1
        }
        Form::Rate(..) | Form::Next { .. } | Form::Reaction { .. } | Form::Define(..) => 0,
        Form::Start(..) | Form::History(..) | Form::Input { .. } | Form::At { .. } => 1,
        Form::Prior(..)
        | Form::StartPrior(..)
        | Form::Require(_)
        | Form::Draw(..)
        | Form::StepDraw(..) => 2,
        Form::Observe(..) | Form::ObserveFrom(..) | Form::Report(_) => 3,
    }
}

fn statement(
    Statement {
        form,
        factors,
        is_reported,
        ..
    }: &Statement,
) -> String {
    let levels = factors.as_ref().map_or(String::new(), |factors| {
        let names = commas(factors.iter().map(|name| symbol(&name.text)));
        format!("<mrow><mo stretchy=\"false\">[</mo>{names}<mo stretchy=\"false\">]</mo></mrow>")
    });
    let relate = |left: String, sign: &str, right: &Expr| {
        format!("{left}{levels}<mo>{sign}</mo>{}", expression(right))
    };
    let names = |names: &[Name]| commas(names.iter().map(|name| symbol(&name.text)));
    let start = |state: &Name| symbol(&format!("{}(0)", state.text));
    let (keyword, rest) = match form {
        Form::Rate(state, rate) => {
            let d = "<mi mathvariant=\"normal\">d</mi>";
            let gap = if state.text.chars().count() > 1 {
                THIN
            } else {
                ""
            };
            (
                "",
                relate(
                    fraction(
                        format!("{d}{gap}{}", symbol(&state.text)),
                        format!("{d}<mi>t</mi>"),
                    ),
                    "=",
                    rate,
                ),
            )
        }
        Form::Next { state, step, value } => {
            let later = fenced(format!("<mi>t</mi><mo>+</mo>{}", expression(step)));
            ("", relate(symbol(&state.text) + &later, "=", value))
        }
        Form::Reaction {
            name,
            reactants,
            products,
            rate,
        } => {
            let name = name.iter().map(|name| symbol(&name.text) + "<mo>:</mo>");
            let arrow = format!("{}<mo>⟶</mo>{}", side(reactants), side(products));
            let rate = format!("{GAP}<mtext>at rate</mtext>{GAP}{}", expression(rate));
            ("", name.chain([arrow, rate]).collect())
        }
        Form::History(state, value) => {
            ("before the start,", relate(symbol(&state.text), "=", value))
        }
        Form::StepDraw(name, law) => ("each step,", relate(symbol(&name.text), "∼", law)),
        Form::Start(state, value) => ("", relate(start(state), "=", value)),
        Form::StartPrior(state, law) => ("", relate(start(state), "∼", law)),
        Form::Define(defined, value) if *is_reported => {
            ("report", relate(names(defined), "=", value))
        }
        Form::Define(defined, value) => ("", relate(names(defined), "=", value)),
        Form::Prior(unknown, law) => ("", relate(symbol(&unknown.text), "∼", law)),
        Form::Require(test) => ("given", expression(test)),
        Form::Draw(name, law) => ("draw", relate(symbol(&name.text), "∼", law)),
        Form::ObserveFrom(column, law) => ("observe", relate(symbol(&column.text), "∼", law)),
        // In two parts, so that a line of cycles can wrap.
        Form::Observe(columns, value) if columns.len() > 1 => (
            "observe",
            relate(names(columns) + "</math><math>", "=", value),
        ),
        Form::Observe(columns, value) => ("observe", relate(names(columns), "=", value)),
        Form::Input { names: inputs, .. } => ("input", names(inputs)),
        Form::Report(reported) => ("report", names(reported)),
        Form::At { occasion, changes } => {
            let changes = commas(
                changes
                    .iter()
                    .map(|(state, value)| relate(symbol(&state.text), "←", value)),
            );
            let (keyword, occasion) = occasion_of(occasion);
            (keyword, format!("{occasion}<mo>:</mo>{changes}"))
        }
    };
    let keyword = if keyword.is_empty() {
        String::new()
    } else {
        format!("<mtext>{keyword}</mtext>{GAP}")
    };
    format!("<math>{keyword}{rest}</math>")
}

/// An event's opening words, and what follows them up to its colon.
fn occasion_of(occasion: &Occasion) -> (&'static str, String) {
    let clause =
        |word: &str, value: &Expr| format!("{GAP}<mtext>{word}</mtext>{GAP}{}", expression(value));
    match occasion {
        Occasion::Times(times) => {
            let times = times.iter().map(|Recurrence { first, repeats }| {
                let repeats = repeats
                    .as_ref()
                    .map(|[every, until]| clause("every", every) + &clause("until", until));
                expression(first) + &repeats.unwrap_or_default()
            });
            ("at", format!("<mi>t</mi><mo>=</mo>{}", commas(times)))
        }
        Occasion::Each { column, after } => {
            let after = after.as_ref().map(|delay| clause("after", delay));
            ("at each", symbol(&column.text) + &after.unwrap_or_default())
        }
        Occasion::When(test) => ("when", expression(test)),
    }
}

/// One side of a reaction.
fn side(species: &[Species]) -> String {
    let each = species.iter().map(|Species { count, name }| match count {
        1.0 => symbol(&name.text),
        _ => number(*count) + THIN + &symbol(&name.text),
    });
    let sum = each.reduce(|sum, more| format!("{sum}<mo>+</mo>{more}"));
    sum.unwrap_or("<mi>∅</mi>".into())
}

pub fn definition(name: &str, value: &Expr) -> String {
    format!(
        "<math>{}<mo>=</mo>{}</math>",
        symbol(name),
        expression(value)
    )
}

/// A name, with Greek letters spelt as such and any `_part` or final digits as a subscript. Also `x(0)`.
pub fn symbol(name: &str) -> String {
    if let Some(state) = name.strip_suffix("(0)") {
        return format!(
            "<mrow>{}{}</mrow>",
            symbol(state),
            fenced("<mn>0</mn>".into())
        );
    }
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let (base, index) = name.split_once('_').unwrap_or((stem, &name[stem.len()..]));
    if index.is_empty() || letter(base).chars().count() != 1 {
        return element("mi", letter(name));
    }
    format!(
        "<msub>{}{}</msub>",
        element("mi", letter(base)),
        element(
            if index.parse::<u32>().is_ok() {
                "mn"
            } else {
                "mi"
            },
            letter(index)
        )
    )
}

fn letter(name: &str) -> &str {
    let mut words = GREEK
        .split(' ')
        .skip_while(|word| *word != name || !name.is_ascii());
    words.nth(1).unwrap_or(name)
}

fn expression(expr: &Expr) -> String {
    let inner = match &expr.kind {
        Kind::Number(value) => number(*value),
        Kind::Date(date) => format!("<mtext>{date}</mtext>"),
        Kind::Name(name) => symbol(name),
        Kind::Group(inner) => fenced(expression(inner)),
        Kind::Negate(inner) => format!("<mo form=\"prefix\">−</mo>{}", signed(inner)),
        Kind::Power(base, exponent) => {
            format!("<msup>{}{}</msup>", raised(base), bare(exponent))
        }
        Kind::Chain(first, rest) if matches!(rest[0].0, Operator::Multiply | Operator::Divide) => {
            product(first, rest)
        }
        Kind::Chain(first, rest) => {
            let terms = rest.iter().map(|(operator, term)| match operator {
                Operator::And | Operator::Or => {
                    let word = element("mtext", sign(*operator));
                    format!("{GAP}{word}{GAP}{}", expression(term))
                }
                _ => element("mo", sign(*operator)) + &signed(term),
            });
            expression(first) + &terms.collect::<String>()
        }
        Kind::List(items) => format!(
            "<mo>[</mo>{}<mo>]</mo>",
            commas(items.iter().map(expression))
        ),
        Kind::Call(name, arguments) => match (&name.text[..], &arguments[..]) {
            _ if expr.as_start().is_some() => symbol(&format!("{}(0)", name.text)),
            (text, [only]) if expr.as_shifted().is_some() && letter(text).chars().count() == 1 => {
                symbol(text) + &fenced(expression(&only.value))
            }
            ("sqrt", [only]) => format!("<msqrt>{}</msqrt>", expression(&only.value)),
            ("abs", [only]) => format!("<mo>|</mo>{}<mo>|</mo>", expression(&only.value)),
            (function, _) => {
                let arguments = arguments.iter().map(|argument| {
                    let label = argument
                        .name
                        .as_ref()
                        .map(|name| element("mtext", &name.text) + "<mo>=</mo>");
                    label.unwrap_or_default() + &expression(&argument.value)
                });
                element("mtext", function) + &fenced(commas(arguments))
            }
        },
    };
    format!("<mrow>{inner}</mrow>")
}

/// Factors side by side. A division puts the run of factors before it over the line, back to the last division.
fn product(first: &Expr, rest: &[(Operator, Expr)]) -> String {
    let negated = if let Kind::Negate(inner) = &first.kind {
        Some(&**inner)
    } else {
        None
    };
    let mut pieces = Vec::new();
    let mut above = vec![negated.unwrap_or(first)];
    for (operator, factor) in rest {
        if *operator == Operator::Multiply {
            above.push(factor);
            continue;
        }
        let numerator = match above[..] {
            [] => "<mn>1</mn>".into(),
            [only] => bare(only),
            _ => side_by_side(&above),
        };
        pieces.push(fraction(numerator, bare(factor)));
        above.clear();
    }
    pieces.extend((!above.is_empty()).then(|| side_by_side(&above)));
    format!(
        "{}{}",
        negated.map_or("", |_| "<mo form=\"prefix\">−</mo>"),
        pieces.join(THIN)
    )
}

/// A dot parts factors that would otherwise read as one word or one number.
fn side_by_side(factors: &[&Expr]) -> String {
    let is_word = |factor: &Expr| matches!(&factor.kind, Kind::Name(name) if letter(name).chars().count() > 2 && !symbol(name).contains("msub"));
    let is_number = |factor: &Expr| match &factor.kind {
        Kind::Power(base, _) => base.as_number().is_some(),
        _ => factor.as_number().is_some(),
    };
    let later = factors.windows(2).map(|pair| {
        let parted = is_word(pair[0]) || is_word(pair[1]) || is_number(pair[1]);
        format!(
            "{}{}",
            if parted { "<mo>·</mo>" } else { THIN },
            signed(pair[1])
        )
    });
    signed(factors[0]) + &later.collect::<String>()
}

/// In brackets if it has a sign of its own.
fn signed(expr: &Expr) -> String {
    if matches!(expr.kind, Kind::Negate(_)) {
        fenced(expression(expr))
    } else {
        expression(expr)
    }
}

/// The base of a power, in brackets if it is set with a power of ten of its own.
fn raised(base: &Expr) -> String {
    match base.kind {
        Kind::Number(value) if number(value).contains("<msup>") => fenced(expression(base)),
        _ => expression(base),
    }
}

/// Without the brackets that its place makes needless.
fn bare(expr: &Expr) -> String {
    expression(if let Kind::Group(inner) = &expr.kind {
        inner
    } else {
        expr
    })
}

fn number(value: f64) -> String {
    match crate::math::significant(value, 12).split_once('e') {
        Some((digits, power)) => {
            format!(
                "<mn>{digits}</mn><mo>×</mo><msup><mn>10</mn><mn>{}</mn></msup>",
                power.replace('-', "−")
            )
        }
        None => element("mn", &crate::math::significant(value, 12)),
    }
}

fn sign(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Subtract => "−",
        Operator::Multiply => "×",
        Operator::Divide => "/",
        Operator::Less => "<",
        Operator::LessOrEqual => "≤",
        Operator::Greater => ">",
        Operator::GreaterOrEqual => "≥",
        Operator::Equal => "=",
        Operator::NotEqual => "≠",
        Operator::And => "and",
        Operator::Or => "or",
    }
}

fn fraction(above: String, below: String) -> String {
    format!("<mfrac><mrow>{above}</mrow><mrow>{below}</mrow></mfrac>")
}

fn fenced(inner: String) -> String {
    let grows = inner.contains("<mfrac>");
    format!("<mrow><mo stretchy=\"{grows}\">(</mo>{inner}<mo stretchy=\"{grows}\">)</mo></mrow>")
}

fn commas(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("<mo>,</mo>")
}

/// The only way that a user's text enters the markup.
fn element(tag: &str, text: &str) -> String {
    format!(
        "<{tag}>{}</{tag}>",
        text.replace('&', "&amp;").replace('<', "&lt;")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::syntax::parse_expression;

    /// What a reader sees of it, with `^` where a power begins.
    fn read(formula: &str) -> String {
        let markup = expression(&parse_expression(formula).unwrap()).replace("<msup>", "<>^");
        let texts = markup.split('<').filter_map(|part| part.split_once('>'));
        texts.map(|(_, text)| text).collect()
    }

    #[test]
    fn tests_are_joined_by_their_words() {
        assert_eq!(
            read("mod(t, 24) <= 8 or x > 1 and -y"),
            "mod(t,24)≤8orx>1and−y"
        );
    }

    #[test]
    fn a_power_of_a_power_of_ten_has_brackets() {
        assert_eq!(read("1e-5^2"), "^(1×^10−5)2");
        assert_eq!(read("0.5^2"), "^0.52");
    }
}
