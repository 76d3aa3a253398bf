//! Controls for the reading keys of `[data]`. Left alone, each shows what was guessed.

use crate::parts::forms::{Field, Kind};
use crate::state::Lab;
use isocline::data::{Inspection, RESTARTS, ROW_NUMBER};
use isocline::math::in_words;
use leptos::prelude::*;
use toml_edit::{Array, Key, Value};

/// What a menu offers: the label of leaving its key out, then each value in TOML with its label.
#[derive(Clone, PartialEq)]
struct Menu {
    unset: String,
    options: Vec<(String, String)>,
}

impl Menu {
    fn of<'a>(unset: impl Into<String>, titles: impl IntoIterator<Item = &'a String>) -> Self {
        Self {
            unset: unset.into(),
            options: titles
                .into_iter()
                .map(|title| (in_toml(title), title.clone()))
                .collect(),
        }
    }

    fn and(mut self, value: String, label: &str) -> Self {
        self.options.push((value, label.into()));
        self
    }
}

fn in_toml(text: &str) -> String {
    Value::from(text).to_string()
}

/// The option for several columns at once.
fn of_list(titles: &[String]) -> (String, String) {
    (Array::from_iter(titles).to_string(), in_words(titles))
}

/// The option for a value that the study has, however it is spaced and quoted there.
fn of_value(value: &Value) -> (String, String) {
    let word = |value: &Value| match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.clone().decorated("", "").to_string(),
    };
    match value {
        Value::Array(items) if items.len() != 1 => {
            of_list(&items.iter().map(word).collect::<Vec<_>>())
        }
        Value::Array(items) => items.iter().map(of_value).collect(),
        Value::String(text) => (in_toml(text.value()), text.value().clone()),
        other => (word(other), word(other)),
    }
}

/// The label of leaving a key out. What is in use is a guess only while the key is out.
fn guess(lab: Lab, key: &str, in_use: &[String], otherwise: &str) -> String {
    match in_use {
        _ if lab.document.has(key) => "automatic".into(),
        [] => otherwise.into(),
        titles => format!("auto: {}", titles.join(", ")),
    }
}

#[component]
pub fn Columns(lab: Lab, inspection: RwSignal<Inspection>) -> impl IntoView {
    let names = Memo::new(move |_| inspection.read().names.clone());
    let column = move |name: String| {
        let key = format!("data.columns.{}", Key::new(&name));
        let own_key = key.clone();
        let own_name = name.clone();
        let menu = Memo::new(move |_| {
            let Inspection {
                roles,
                numeric,
                families,
                problem,
                ..
            } = &*inspection.read();
            let in_use = roles.columns.get(&own_name).map_or(&[][..], Vec::as_slice);
            let mut menu = Menu::of(
                guess(
                    lab,
                    &own_key,
                    in_use,
                    if problem.is_some() {
                        "not found"
                    } else {
                        "none"
                    },
                ),
                roles.labels.iter().chain(numeric),
            );
            menu.options
                .extend(families.iter().map(|titles| of_list(titles)));
            menu
        });
        view! { <Pick lab key label=format!("Column for {name}") menu /> }
    };
    let factors = Memo::new(move |_| inspection.read().factors.clone());
    let factor = move |name: String| {
        let key = format!("data.columns.{}", Key::new(&name));
        let label = format!("Column for [{name}]");
        let own_key = key.clone();
        let menu = Memo::new(move |_| {
            let Inspection { roles, excerpt, .. } = &*inspection.read();
            let in_use = roles
                .factors
                .get(&name)
                .map_or(&[][..], std::slice::from_ref);
            Menu::of(guess(lab, &own_key, in_use, "not found"), &excerpt.titles)
        });
        view! { <Pick lab key label menu /> }
    };
    let time = Memo::new(move |_| {
        let Inspection { roles, numeric, .. } = &*inspection.read();
        Menu::of(guess(lab, "data.time", &roles.time, "automatic"), numeric)
            .and(in_toml(ROW_NUMBER), "the row's number")
    });
    let group = Memo::new(move |_| {
        let Inspection {
            roles,
            categories,
            problem,
            groups,
            ..
        } = &*inspection.read();
        let otherwise = match groups {
            _ if problem.is_some() => "automatic",
            0 | 1 => "auto: none",
            _ => &format!("auto: {groups} found"),
        };
        let unset = guess(lab, "data.group", &roles.group, otherwise);
        Menu::of(unset, categories.keys())
            .and("[]".into(), "none: one series")
            .and(in_toml(RESTARTS), "where time goes back")
    });
    view! {
        <div class="fields" hidden=move || inspection.read().excerpt.total == 0>
            <For each=move || names.get() key=String::clone children=column />
            <For each=move || factors.get() key=String::clone children=factor />
            <Show when=move || inspection.read().needs_time>
                <Pick lab key="data.time".into() label="Time".into() menu=time />
                <Pick lab key="data.group".into() label="Replicates".into() menu=group />
                <div class="pair">
                    <Field lab key="data.from" kind=Kind::Time label="From time" default="first" />
                    <Field lab key="data.to" kind=Kind::Time label="To time" default="last" />
                </div>
            </Show>
            <Filters lab inspection prominent=true />
        </div>
    }
    .into_any()
}

/// Menus that keep the rows with one value. Those of the replicates' columns, and those in force, are `prominent`.
#[component]
fn Filters(lab: Lab, inspection: RwSignal<Inspection>, prominent: bool) -> impl IntoView {
    let key = |title: &str| format!("data.only.{}", Key::new(title));
    let titles = Memo::new(move |_| {
        let Inspection {
            roles, categories, ..
        } = &*inspection.read();
        let belongs = |title: &&String| {
            prominent == (roles.group.contains(title) || lab.document.has(&key(title)))
        };
        categories
            .keys()
            .filter(belongs)
            .cloned()
            .collect::<Vec<_>>()
    });
    let filter = move |title: String| {
        let key = key(&title);
        let label = format!("Keep only {title}");
        let menu = Memo::new(move |_| {
            Menu::of(
                "all",
                inspection
                    .read()
                    .categories
                    .get(&title)
                    .into_iter()
                    .flatten(),
            )
        });
        view! { <Pick lab key label menu /> }
    };
    view! { <For each=move || titles.get() key=String::clone children=filter /> }.into_any()
}

#[component]
pub fn RareKeys(lab: Lab, inspection: RwSignal<Inspection>) -> impl IntoView {
    let fixed = |options: &'static [(&str, &str)]| {
        let options: Vec<_> = options
            .iter()
            .map(|&(value, label)| (in_toml(value), label.to_owned()))
            .collect();
        Signal::stored(Menu {
            unset: "automatic".into(),
            options,
        })
    };
    let decimal = fixed(&[(".", "point: 1,234.5"), (",", "comma: 1.234,5")]);
    let dates = fixed(&[
        ("dmy", "day, month, year"),
        ("mdy", "month, day, year"),
        ("ymd", "year, month, day"),
        ("my", "month, year"),
        ("numbers", "they are plain numbers"),
    ]);
    let hidden = fixed(&[("omit", "left out"), ("use", "used")]);
    let clock = fixed(&[("hours", "hours"), ("minutes", "minutes")]);
    let rollover = Signal::stored(
        Menu::of("automatic", &[] as &[String])
            .and("true".into(), "a new year")
            .and("false".into(), "the same year"),
    );
    // These answer rare questions, so each has a control only once it has been answered.
    let is_set = move |key: &'static str| move || lab.document.has(key);
    let at_events = Signal::stored(Menu {
        unset: "ask if it matters".into(),
        options: vec![
            (in_toml("before"), "taken before it".into()),
            (in_toml("after"), "taken after it".into()),
        ],
    });
    let delimiter = fixed(&[
        (",", "commas"),
        (";", "semicolons"),
        ("\t", "tabs"),
        (" ", "spaces"),
        ("|", "bars"),
    ]);
    view! {
        <details>
            <summary>"More about reading the file"</summary>
            <div class="fields">
                <Field lab key="data.start" label="Time of the start" default="the first row's" help="The time of x(0): a number, a date or \"first\"." />
                <Pick lab key="data.at_events".into() label="A row at an event's time".into() menu=at_events />
                <Field lab key="data.header" kind=Kind::Count label="Line of the header" help="0 if no line names the columns." />
                <Field lab key="data.missing" kind=Kind::List label="Codes for missing" default="the usual ones" help="Such as -999, nd." />
                <Field lab key="data.omit" kind=Kind::List label="Lines to leave out" default="none" help="Such as 12, 283." />
                <Pick lab key="data.decimal".into() label="Decimal mark".into() menu=decimal />
                <Pick lab key="data.dates".into() label="Order in dates".into() menu=dates />
                <Field lab key="data.year" label="Year of the first date" default="the file's" help="For dates that have none." />
                <Show when=is_set("data.rollover")><Pick lab key="data.rollover".into() label="Where the time goes back".into() menu=rollover /></Show>
                <Show when=is_set("data.clock")><Pick lab key="data.clock".into() label="Unit of clock times".into() menu=clock /></Show>
                <Show when=is_set("data.hidden")><Pick lab key="data.hidden".into() label="Hidden rows".into() menu=hidden /></Show>
                <Pick lab key="data.delimiter".into() label="Between cells".into() menu=delimiter />
                <Field lab key="data.sheet" label="Sheet of a workbook" kind=Kind::Text />
                <Field lab key="data.values" label="Measurements" kind=Kind::Text help="Their column, when each row measures one thing." />
                <Field lab key="data.ignore" label="Values set aside" default="none" help="By name and line: { x = [283] }." />
                <Field lab key="data.lower_limit" label="Lower limits" default="none" help="For cells such as BLQ, by name: { x = 0.5 }." />
                <Field lab key="data.upper_limit" label="Upper limits" default="none" help="For cells such as >ULOQ, by name: { x = 100 }." />
                <Field lab key="data.round" label="Rounded to counts" default="none" help="The model's names: [\"cases\"]." />
                <Filters lab inspection prominent=false />
            </div>
        </details>
    }
    .into_any()
}

/// A menu that edits one key. A value that was typed into the study file joins its options.
#[component]
fn Pick(lab: Lab, key: String, label: String, #[prop(into)] menu: Signal<Menu>) -> impl IntoView {
    let name = key.clone();
    let key = StoredValue::new(key);
    let options = move || {
        let Menu { unset, mut options } = menu.get();
        let chosen = lab
            .document
            .get(&key.read_value())
            .map(|value| of_value(&value));
        let value = chosen.clone().unwrap_or_default().0;
        options.extend(chosen.filter(|_| options.iter().all(|(known, _)| *known != value)));
        let options = std::iter::once((String::new(), unset)).chain(options);
        options
            .map(|(option, label)| view! { <option prop:selected=option == value value=option>{label}</option> })
            .collect_view()
    };
    let change = move |event| {
        lab.document.set(
            &key.read_value(),
            Some(event_target_value(&event)).filter(|value| !value.is_empty()),
        )
    };
    view! { <label class="field">{label}<select name=name on:change=change>{options}</select></label> }.into_any()
}
