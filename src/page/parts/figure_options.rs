//! A figure's controls: which quantities it shows, their log axes and their labels. Each edits the study's `[figures]`.

use crate::state::Document;
use isocline::appearance::{Appearance, SECTION};
use isocline::plot::{Figure, Quantity};
use leptos::prelude::*;
use toml_edit::{Array, Key, Value};

#[component]
pub fn Options(
    document: Document,
    figure: Memo<Figure>,
    appearance: Memo<Appearance>,
) -> impl IntoView {
    let kind = figure.read_untracked().kind;
    let options = Memo::new(move |_| appearance.read().options(kind));
    let quantities = Memo::new(move |_| figure.read().quantities(&options.read()));
    let names = move || {
        let quantities = quantities.read();
        Vec::from_iter(quantities.iter().map(|quantity| quantity.name.clone()))
    };
    let row = move |name: String| {
        let own = name.clone();
        let quantity = Memo::new(move |_| {
            let found = quantities.read().iter().find(|it| it.name == own).cloned();
            found.unwrap_or_default()
        });
        let key = StoredValue::new(name.clone());
        let is_shown = move || !options.read().hides(&key.read_value());
        let is_last_shown = move || {
            let is_left = |it: &&Quantity| it.can_hide && !options.read().hides(&it.name);
            is_shown() && quantities.read().iter().filter(is_left).count() == 1
        };
        let list = move |option: &str, mut names: Vec<String>, is_listed: bool| {
            names.retain(|name| *name != *key.read_value());
            names.extend(is_listed.then(|| key.get_value()));
            let names = (!names.is_empty()).then(|| Array::from_iter(names).into());
            set(document, kind.name(), option, names);
        };
        let show = move |event| {
            list(
                "hide",
                options.get_untracked().hide,
                !event_target_checked(&event),
            )
        };
        let log = move |event| {
            list(
                "log",
                options.get_untracked().log,
                event_target_checked(&event),
            )
        };
        let relabel = move |event| {
            let label = event_target_value(&event).trim().to_owned();
            let label = (!label.is_empty()).then(|| label.into());
            set(document, "labels", &key.get_value(), label);
        };
        let label = move || {
            appearance
                .read()
                .labels
                .get(&*key.read_value())
                .cloned()
                .unwrap_or_default()
        };
        let usual = move || quantity.get().label.unwrap_or(key.get_value());
        let [shows, logs, labels] =
            ["Show", "Log axis for", "Label for"].map(|what| format!("{what} {name}"));
        view! {
            <tr>
                <th scope="row">{name}</th>
                <td>
                    <input type="checkbox" aria-label=shows hidden=move || !quantity.read().can_hide
                        disabled=is_last_shown prop:checked=is_shown on:change=show />
                </td>
                <td>
                    <input type="checkbox" aria-label=logs hidden=move || !quantity.read().can_log
                        prop:checked=move || options.read().is_log(&key.read_value()) on:change=log />
                </td>
                <td><input type="text" aria-label=labels autocomplete="off" placeholder=usual prop:value=label on:change=relabel /></td>
            </tr>
        }
    };
    let heading = move |text: &'static str, applies: fn(&Quantity) -> bool| {
        move || quantities.read().iter().any(applies).then_some(text)
    };
    let part = move |event| {
        let together = (!event_target_checked(&event)).then(|| true.into());
        set(document, kind.name(), "together", together);
    };
    let turn = move |event| {
        let page = event_target_value(&event).parse::<i64>().ok();
        let page = page.filter(|&page| page > 1).map(Value::from);
        set(document, kind.name(), "page", page);
    };
    let pages = move || figure.read().pages;
    view! {
        <fieldset class="figure-options" aria-label="Options" disabled=move || document.draft.read().is_err()>
            <label hidden=move || !figure.read().has_replicates>
                <input type="checkbox" prop:checked=move || !options.read().together on:change=part />
                " A panel for each replicate"
            </label>
            <label class="page" hidden=move || pages() == 1>
                "Page "
                <input type="number" min="1" max=pages prop:value=move || pages().min(options.read().page + 1) on:change=turn />
                " of "{pages}
            </label>
            <table>
                <thead><tr><td></td><th scope="col">{heading("Show", |it| it.can_hide)}</th><th scope="col">{heading("Log", |it| it.can_log)}</th><th scope="col">"Label, in every figure"</th></tr></thead>
                <tbody><For each=names key=String::clone children=row /></tbody>
            </table>
        </fieldset>
    }
    .into_any()
}

/// Sets a key in one of the section's tables, or removes it along with any table that this leaves empty.
fn set(document: Document, table: &str, key: &str, value: Option<Value>) {
    let table = format!("{SECTION}.{table}");
    let key = format!("{table}.{}", Key::new(key));
    document.edit("", |draft| {
        match value {
            Some(value) => draft.set(&key, value),
            None => draft.remove(&key),
        }
        for table in [&table[..], SECTION] {
            if matches!(draft.get(table), Some(Value::InlineTable(keys)) if keys.is_empty()) {
                draft.remove(table);
            }
        }
    });
}
