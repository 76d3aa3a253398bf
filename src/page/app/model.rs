//! The model's panel: its equations or the whole study file, what is wrong with them, and how they were understood.

use crate::parts::editor::{Editor, ModelEditor};
use crate::parts::equations::Equations;
use crate::parts::highlight::Language;
use crate::parts::panel::{Panel, Section};
use crate::parts::problem::Problem;
use crate::state::Lab;
use isocline::error::Text;
use leptos::prelude::*;

const REFERENCE: [(&str, &str); 22] = [
    (
        "x' = r*x*(1 - x/K)",
        "A state's rate. One statement a line, in any order; t is time, and # starts a comment.",
    ),
    ("x(0) = 1", "Its value at the start."),
    ("K = 100", "A constant, which gets a slider, or a formula."),
    (
        "r ~ lognormal(0, 1)",
        "An unknown and its prior. Add min = or max = to truncate it.",
    ),
    (
        "k[subject] ~ lognormal(mu, omega)",
        "An unknown for each level of a data column. With k[group], each replicate has its own.",
    ),
    (
        "b = random_walk(0, sd = s, every = 7)",
        "An unknown that changes over time.",
    ),
    (
        "N(t + 1) = N*exp(r*(1 - N/K))",
        "A map, whose states all step together.",
    ),
    (
        "S + I -> 2 I @ beta*S*I",
        "A reaction and its whole rate. A setting runs reactions as random jumps.",
    ),
    ("x(t - tau)", "A delay, in a rate or a map."),
    ("require r < K", "A constraint on the prior."),
    (
        "observe count ~ poisson(x)",
        "How a column of the data arises.",
    ),
    (
        "observe deaths ~ poisson(change(D, over = 7))",
        "A column of changes in a state, here over the 7 days before each row.",
    ),
    (
        "observe a, b, p = cycles(x, y, cross = 0.2, via = 0.2)",
        "One row a cycle: two amplitudes and the period.",
    ),
    ("f = nn(x, y)", "An unknown term, for Learn to find."),
    (
        "w = noise()",
        "White noise, used linearly in a rate: x' = -x + s*w.",
    ),
    (
        "p = cir(1, rate = 1, sigma = 0.1)",
        "A positive quantity that fluctuates about its mean. With ou it may go negative.",
    ),
    ("input rain", "A covariate, from the data."),
    ("at t = 5: x = x + 3", "An event."),
    (
        "at each AMT: x = x + AMT",
        "A dose at each row of a data column.",
    ),
    ("when x > 9: x = 0", "An event that the states set off."),
    ("x(0) = steady", "A start at what the model settles to."),
    (
        "report top = peak(x)",
        "A formula to output, with its interval. Also peak_time, trough, area, and x(30) for the value at a time.",
    ),
];

#[component]
pub fn ModelPanel(lab: Lab) -> impl IntoView {
    // Broken TOML can be mended only in the file itself.
    let broken = Memo::new(move |_| lab.document.draft.read().is_err());
    let raw = RwSignal::new(false);
    Effect::new(move || raw.set(broken.get() || raw.get_untracked()));
    let tab = move |label: &'static str, shows_raw: bool| {
        let pressed = move || (raw.get() == shows_raw).to_string();
        let disabled = move || broken.get() && !shows_raw;
        let choose = move |_| {
            raw.set(shows_raw);
            Panel::Model.reveal();
        };
        view! { <button class="quiet small" aria-pressed=pressed disabled=disabled on:click=choose>{label}</button> }
    };
    let file_editor = move || {
        let wrong = Signal::derive(move || {
            lab.preview
                .error
                .get()?
                .place
                .filter(|place| place.text == Text::Study)
        });
        let on_edit = Callback::new(move |text| lab.document.set_text("typing", text));
        view! { <Editor text=lab.document.text on_edit language=Language::Study wrong /> }
    };
    let shows_raw = Memo::new(move |_| raw.get());
    let reference =
        REFERENCE.map(|(form, meaning)| view! { <dt><code>{form}</code></dt><dd>{meaning}</dd> });
    let aside =
        view! { <span class="segments">{tab("Equations", false)}{tab("Study file", true)}</span> }
            .into_any();
    view! {
        <Section lab panel=Panel::Model aside>
            <Show when=move || !shows_raw.get() fallback=file_editor><ModelEditor lab in_app=true /></Show>
            {move || lab.preview.error.get().filter(|error| !crate::data::is_in_panel(lab, error)).map(|error| view! { <Problem lab error /> })}
            <crate::data::QuestionPointer lab />
            <Equations lab />
            <details>
                <summary>"How to write a model"</summary>
                <dl class="reference">
                    {reference.into_iter().collect_view()}
                    <dt>"Distributions, with Stan's arguments"</dt>
                    <dd><code>{crate::parts::highlight::distributions().collect::<Vec<_>>().join(" ")}</code></dd>
                    <dt>"Functions"</dt>
                    <dd><code>{crate::parts::highlight::functions().collect::<Vec<_>>().join(" ")}</code></dd>
                </dl>
            </details>
        </Section>
    }
    .into_any()
}
