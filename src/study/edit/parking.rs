//! Setting a task's section aside as comments, where it stands, and bringing it back byte for byte.

use std::ops::Range;
use toml_edit::visit::Visit;
use toml_edit::{Document, Key, Value};

pub const SWEEP: &str = "sweep";
/// The sections that name a task. The last that is present is the one that runs.
pub const TASKS: [&str; 4] = ["simulate", "infer", "learn", SWEEP];

/// Leads each line of a section that is set aside while an earlier task runs.
pub const PARKED: &str = "#| ";
/// Leads the line, above a sweep that is set aside, that names the task which it repeats.
const REPEATS: &str = "#| # repeats ";

struct Line<'a> {
    text: &'a str,
    /// The top-level key that it is part of. Comments and blanks have one only between lines of one section.
    owner: Option<String>,
    is_parked: bool,
}

/// The lines of valid TOML.
fn lines(text: &str) -> Option<Vec<Line<'_>>> {
    struct Values(Vec<Range<usize>>);
    impl<'a> Visit<'a> for Values {
        fn visit_value(&mut self, value: &'a Value) {
            self.0.extend(value.span());
        }
    }
    let mut values = Values(Vec::new());
    values.visit_item(Document::parse(text).ok()?.as_item());
    values.0.retain(|bytes| text[bytes.clone()].contains('\n'));

    let mut lines = Vec::<Line>::new();
    let mut section = None;
    let mut owner = None;
    // The comments and blanks since the last key or header begin here.
    let mut unowned = 0;
    let mut offset = 0;
    for text in text.split_inclusive('\n') {
        let continues = values.0.iter().any(|bytes| bytes.contains(&offset));
        offset += text.len();
        let start = text.trim();
        let is_idle = !continues && (start.is_empty() || start.starts_with('#'));
        if !continues && start.starts_with('[') {
            section = first_key(start.trim_start_matches('['));
            owner.clone_from(&section);
        } else if !continues && !is_idle {
            owner = section.clone().or_else(|| first_key(start));
            lines[unowned..]
                .iter_mut()
                .for_each(|line| line.owner.clone_from(&section));
        }
        lines.push(Line {
            text,
            owner: owner.clone().filter(|_| !is_idle),
            is_parked: is_idle && without_mark(text).is_some(),
        });
        if !is_idle {
            unowned = lines.len();
        }
    }
    Some(lines)
}

fn first_key(line: &str) -> Option<String> {
    let keys = Key::parse(line.split(['.', '=', ']']).next()?.trim()).ok()?;
    Some(keys.first()?.get().into())
}

fn without_mark(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(PARKED.trim_end())?;
    rest.strip_prefix(' ')
        .or(rest.trim().is_empty().then_some(rest))
}

/// Each line, and whether it is one of this task's that is set aside.
fn marked<'a>(text: &'a str, task: &str) -> Vec<(Line<'a>, bool)> {
    let all = lines(text).unwrap_or_default();
    let mut marks = Vec::new();
    for block in all.chunk_by(|a, b| a.is_parked && b.is_parked) {
        let parked = block.iter().filter(|line| line.is_parked);
        let inner: String = parked.filter_map(|line| without_mark(line.text)).collect();
        let owners: Vec<_> = lines(&inner)
            .into_iter()
            .flatten()
            .map(|line| line.owner)
            .collect();
        // What stands between two sections goes with the second.
        let owner = |index: usize| {
            owners
                .iter()
                .skip(index)
                .flatten()
                .chain(owners.iter().flatten().rev())
                .next()
        };
        marks.extend((0..block.len()).map(|index| owner(index).is_some_and(|owner| owner == task)));
    }
    all.into_iter().zip(marks).collect()
}

pub fn is_parked(text: &str, task: &str) -> bool {
    text.contains(PARKED) && marked(text, task).iter().any(|&(_, is_own)| is_own)
}

pub fn park(text: &str, task: &str) -> String {
    park_under(text, task, "")
}

pub fn park_sweep(text: &str, swept: &str) -> String {
    park_under(text, SWEEP, &format!("{REPEATS}{swept}\n"))
}

fn park_under(text: &str, task: &str, mut heading: &str) -> String {
    let lines = marked(text, task);
    let is_live = |line: &Line| line.owner.as_deref() == Some(task);
    if !lines.iter().any(|(line, _)| is_live(line)) {
        return text.into();
    }
    let mut parked = String::new();
    for (line, is_older) in lines {
        if is_live(&line) {
            parked += std::mem::take(&mut heading);
            parked += if line.text == "\n" {
                PARKED.trim_end()
            } else {
                PARKED
            };
        } else if is_older {
            // A copy from before the section was typed anew stays, as a plain comment.
            parked += "# ";
        }
        parked += line.text;
    }
    parked
}

pub fn unpark(text: &str, task: &str) -> String {
    let restored = marked(text, task)
        .into_iter()
        .map(|(line, is_own)| match is_own {
            true if line.text.starts_with(REPEATS) => "",
            true => without_mark(line.text).unwrap_or(line.text),
            false => line.text,
        });
    restored.collect()
}

/// The task that a sweep repeated when it was set aside.
pub fn swept_task(text: &str) -> Option<&'static str> {
    let mut own = marked(text, SWEEP)
        .into_iter()
        .filter(|&(_, is_own)| is_own);
    let name = own.find_map(|(line, _)| line.text.strip_prefix(REPEATS))?;
    TASKS.into_iter().find(|&task| task == name.trim())
}

/// The text with an empty section at its end.
pub fn with_bare(text: &str, task: &str) -> String {
    format!("{}\n\n[{task}]\n", text.strip_suffix('\n').unwrap_or(text))
}

/// The reverse of [`with_bare`], if the text ends that way.
pub fn without_bare(text: &str, task: &str) -> Option<String> {
    let rest = text.strip_suffix(&format!("\n[{task}]\n"))?;
    rest.ends_with('\n').then(|| rest.into())
}

/// The lines among some comments that are set aside.
pub fn parked_lines(comments: &str) -> String {
    let lines = comments.split_inclusive('\n');
    lines.filter(|line| without_mark(line).is_some()).collect()
}
