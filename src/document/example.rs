//! What belongs to an example, and gives way when a user brings a model or data of their own.

use crate::study::edit::Draft;
use toml_edit::{DocumentMut, Item};

const OWN_TITLE: &str = "My model";

/// The sections that were written for an example's equations.
const FOR_EQUATIONS: [&str; 3] = ["solver", "simulate", "sweep"];
/// These go too, unless there are data that the equations did not make.
const FOR_SIMULATED_DATA: [&str; 2] = ["data", "infer"];

/// The draft's text. If it still has the example's title, that is replaced, and the opening comments go with it.
pub fn retitled(example: &str, mut draft: Draft, title: &str) -> String {
    let example = Draft::parse(example).unwrap_or_default();
    if example.string("title") != draft.string("title") {
        return draft.to_string();
    }
    draft.set("title", title);
    let text = draft.to_string();
    text[opening_comments(&text).len()..].into()
}

fn opening_comments(text: &str) -> &str {
    let lines = text.split_inclusive('\n');
    let comments = lines.take_while(|line| line.starts_with('#'));
    &text[..comments.map(str::len).sum()]
}

/// The study `text`, which began as `example`, with another model typed in.
///
/// The example's title and settings are there exactly while the model is a version of the example's, so the outcome
/// depends on the model and not on the edits that led to it. `set_aside` is the study as it last was with them.
pub fn with_model(
    example: &str,
    text: &str,
    model: &str,
    set_aside: &mut Option<String>,
) -> Option<String> {
    let original = Draft::parse(example).ok()?;
    let is_examples = |model| is_version_of(original.string("model").unwrap_or_default(), model);
    let typed_into = |text: &str| {
        let mut draft = Draft::parse(text).ok()?;
        draft.set("model", model);
        Some(draft)
    };
    let before = Draft::parse(text).ok()?;
    let was_examples = is_examples(before.string("model").unwrap_or_default());
    let draft = typed_into(text)?;
    match (was_examples, is_examples(model)) {
        (true, false) => {
            *set_aside = Some(text.into());
            Some(cleared(example, draft))
        }
        (false, true) => {
            let whole = typed_into(set_aside.as_deref().unwrap_or(example))?;
            restored(example, &draft, whole)
        }
        _ => Some(draft.to_string()),
    }
}

/// Whether a model keeps one of the original's equations, or defines everything that it did. Starts and constants do
/// not count as equations, since unrelated models often share `x(0) = 1`.
fn is_version_of(original: &str, model: &str) -> bool {
    let original = statements(original);
    let model = statements(model);
    let keeps_equation = original
        .iter()
        .any(|statement| statement.1.parse::<f64>().is_err() && model.contains(statement));
    let defines = |name| model.iter().any(|statement| statement.0 == name);
    keeps_equation || original.iter().all(|statement| defines(&statement.0[..]))
}

/// The two sides of each statement, without spaces. A half-typed model cannot be parsed, so this only splits text.
fn statements(model: &str) -> Vec<(String, String)> {
    let code = model.lines().filter_map(|line| line.split('#').next());
    let compact = |side: &str| side.split_whitespace().collect();
    code.flat_map(|line| line.split(';'))
        .filter_map(|statement| statement.split_once(['=', '~']))
        .map(|(left, right)| (compact(left), compact(right)))
        .collect()
}

/// The sections of a draft that are the example's, as the example has them.
fn examples_sections(example: &str, draft: &Draft) -> Vec<&'static str> {
    let example = Draft::parse(example).unwrap_or_default();
    let mut sections = FOR_EQUATIONS.to_vec();
    if !has_independent_data(draft) {
        sections.extend(FOR_SIMULATED_DATA);
    }
    let written = |draft: &Draft, key| draft.get(key).map(|value| value.to_string());
    sections.retain(|key| draft.has(key) && written(&example, key) == written(draft, key));
    sections
}

fn has_independent_data(draft: &Draft) -> bool {
    let sources = ["data.file", "data.text", "data.model"];
    sources.iter().any(|key| draft.has(key))
}

fn cleared(example: &str, mut draft: Draft) -> String {
    for section in examples_sections(example, &draft) {
        draft.remove(section);
    }
    retitled(example, draft, OWN_TITLE)
}

/// The draft with what [`cleared`] takes from `whole` put back.
fn restored(example: &str, draft: &Draft, whole: Draft) -> Option<String> {
    let text = draft.to_string();
    let whole_text = whole.to_string();
    if cleared(example, whole.clone()) == text {
        return Some(whole_text);
    }
    // Something else was edited in between, and must stay.
    let source: DocumentMut = whole_text.parse().ok()?;
    let mut study: DocumentMut = text.parse().ok()?;
    for section in examples_sections(example, &whole) {
        let item = source.get(section).cloned().unwrap_or(Item::None);
        study.entry(section).or_insert(item);
    }
    let mut draft = Draft::parse(&study.to_string()).ok()?;
    match whole.string("title") {
        Some(title) if draft.string("title") == Some(OWN_TITLE) && title != OWN_TITLE => {
            draft.set("title", title);
            Some(format!("{}{draft}", opening_comments(&whole_text)))
        }
        _ => Some(draft.to_string()),
    }
}
