//! A text editor: a plain text area, which keeps typing, selection and screen readers native, over a coloured copy.

use super::highlight::{Language, completions, ends_in_comment, spans};
use isocline::error::Place;
use leptos::html::Textarea;
use leptos::prelude::*;
use std::ops::Range;
use web_sys::KeyboardEvent;

/// Longer texts are not coloured, so that typing in them stays quick.
const MOST_COLOURED: usize = 20_000;

#[component]
pub fn Editor(
    #[prop(into)] text: Signal<String>,
    on_edit: Callback<String>,
    language: Language,
    /// What to underline.
    #[prop(into)]
    wrong: Signal<Option<Place>>,
    #[prop(into, optional)] locked: Signal<bool>,
) -> impl IntoView {
    let area = NodeRef::<Textarea>::new();
    Effect::new(move |_| area.get().map(|area| show(&area, &text.read())));
    let plain = move || text.read().len() > MOST_COLOURED;
    let coloured = move || {
        let text = if plain() { String::new() } else { text.get() };
        let pieces = pieces(
            &text,
            spans(language, &text),
            wrong.get().map(|place| place.bytes(&text)),
        );
        pieces
            .into_iter()
            .map(|(piece, class)| view! { <span class=class>{piece}</span> })
            .collect_view()
    };

    // The length of the word just typed, and what it could become.
    let offers = RwSignal::new((0, Vec::<String>::new()));
    let input = move |_| {
        let Some(area) = area.get_untracked() else {
            return;
        };
        let typed = area.value();
        let caret = area.selection_start().ok().flatten().unwrap_or(0);
        let before = String::from_utf16_lossy(
            &typed
                .encode_utf16()
                .take(caret as usize)
                .collect::<Vec<_>>(),
        );
        let word = before
            .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .next()
            .unwrap_or_default();
        let is_law = before[..before.len() - word.len()]
            .trim_end()
            .ends_with('~');
        let words = if language == Language::Model && !ends_in_comment(&before) {
            completions(&typed, word, is_law)
        } else {
            Vec::new()
        };
        offers.set((word.encode_utf16().count() as u32, words));
        on_edit.run(typed);
    };
    let dismiss = move || offers.write().1.clear();
    let accept = move |word: &str| {
        let area = area.get_untracked()?;
        let caret = area.selection_start().ok()??;
        area.set_range_text_with_start_and_end_and_mode(
            word,
            caret.saturating_sub(offers.read_untracked().0),
            caret,
            "end",
        )
        .ok()?;
        on_edit.run(area.value());
        dismiss();
        Some(())
    };
    let key = move |event: KeyboardEvent| match offers.get_untracked().1.first() {
        Some(word) if event.key() == "Tab" && !event.shift_key() => {
            event.prevent_default();
            accept(word);
        }
        _ => dismiss(),
    };
    let offered = move || {
        let buttons = offers.get().1.into_iter().enumerate().map(|(index, word)| {
            let label = format!("{word}{}", if index == 0 { " ⇥" } else { "" });
            // Taken on the press, before the text area loses the focus.
            let press =
                move |event: web_sys::MouseEvent| (event.prevent_default(), _ = accept(&word)).1;
            view! { <button class="quiet small" tabindex="-1" on:mousedown=press>{label}</button> }
        });
        buttons.collect_view()
    };
    view! {
        <div class="editor" class:plain=plain>
            <pre aria-hidden="true">{coloured}"\n"</pre>
            <textarea
                node_ref=area
                aria-label=if language == Language::Model { "Equations" } else { "Study file" }
                aria-invalid=move || wrong.read().is_some().to_string()
                readonly=locked
                spellcheck="false"
                autocapitalize="off"
                autocomplete="off"
                on:input=input
                on:keydown=key
                on:click=move |_| dismiss()
                on:blur=move |_| _ = offers.try_update(|offers| offers.1.clear())
            />
            <div class="completions row" aria-live="polite">{offered}</div>
        </div>
    }
    .into_any()
}

/// Puts in a text that was changed elsewhere, such as by Undo, with the caret after what changed.
fn show(area: &web_sys::HtmlTextAreaElement, text: &str) {
    let old = area.value();
    if old != text {
        area.set_value(text);
        if document().active_element().as_ref() == Some(area) {
            let same_end = old
                .chars()
                .rev()
                .zip(text.chars().rev())
                .take_while(|(a, b)| a == b);
            let caret = text.encode_utf16().count()
                - same_end
                    .map(|(letter, _)| letter.len_utf16())
                    .sum::<usize>();
            _ = area.set_selection_range(caret as u32, caret as u32);
        }
    }
}

/// The whole text, cut wherever its classes change.
fn pieces(
    text: &str,
    spans: Vec<(Range<usize>, &str)>,
    wrong: Option<Range<usize>>,
) -> Vec<(String, String)> {
    let ranges = spans.iter().map(|(range, _)| range).chain(&wrong);
    let mut cuts: Vec<_> = ranges
        .flat_map(|range| [range.start, range.end])
        .chain([0, text.len()])
        .collect();
    cuts.sort_unstable();
    cuts.dedup();
    let piece = |cut: &[usize]| {
        let span = spans
            .get(spans.partition_point(|(range, _)| range.end <= cut[0]))
            .filter(|(range, _)| range.contains(&cut[0]));
        let underline = if wrong.as_ref().is_some_and(|wrong| wrong.contains(&cut[0])) {
            " wrong"
        } else {
            ""
        };
        (
            text[cut[0]..cut[1]].to_owned(),
            format!("{}{underline}", span.map_or("", |span| span.1)),
        )
    };
    cuts.windows(2).map(piece).collect()
}

/// The editor of a lab's equations.
#[component]
pub fn ModelEditor(lab: crate::state::Lab, #[prop(optional)] in_app: bool) -> impl IntoView {
    let wrong = Signal::derive(move || {
        lab.preview
            .error
            .get()?
            .place
            .filter(|place| place.text == isocline::error::Text::Model)
    });
    let on_edit = Callback::new(move |model| match in_app {
        true => lab.document.type_model(model),
        false => lab.document.set_model("typing", model),
    });
    let locked = Signal::derive(move || lab.document.draft.read().is_err());
    view! { <Editor text=lab.document.model on_edit language=Language::Model wrong locked /> }
        .into_any()
}
