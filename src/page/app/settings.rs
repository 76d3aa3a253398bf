//! The study's settings as a form: those of its task first, and the rare ones folded away.

use crate::parts::forms::{Field, Kind};
use crate::parts::panel::{Panel, Section};
use crate::parts::verbs::VERBS;
use crate::state::Lab;
use isocline::study::edit::Draft;
use leptos::prelude::*;

/// A key, its label, its control, what its default is, and a line of help.
type Setting = (&'static str, &'static str, Kind, &'static str, &'static str);

const AUTOMATIC: &str = "automatic";
const METHODS: Kind = Kind::Choice(&[
    ("exact", "Exact likelihood"),
    ("particle", "Particle filter"),
    ("neural", "Best neural method"),
    ("nle", "Neural likelihood"),
    ("npe", "Neural posterior"),
    ("gmm", "Gaussian mixture"),
    ("knn", "Nearest neighbours"),
]);
const DESIGNS: Kind = Kind::Choice(&[
    ("random", "At random"),
    ("fresh", "A fresh run for each pair"),
    ("latin", "Latin hypercube"),
    ("grid", "Grid"),
    ("adaptive", "Refined grid"),
]);
const FETCHERS: Kind = Kind::Choice(&[
    ("own", "Its own run"),
    ("nearest", "The nearest run"),
    ("kriging", "Kriging"),
]);
const SCALINGS: Kind = Kind::Choice(&[("robust", "Robust"), ("zscore", "Z-score")]);
const SOLVERS: Kind = Kind::Choice(isocline::solve::Method::NAMED);
const KINETICS: Kind = Kind::Choice(&[("jumps", "Random jumps"), ("diffusion", "A diffusion")]);
const YES: Kind = Kind::Choice(&[("true", "Yes")]);
const NO: Kind = Kind::Choice(&[("false", "No")]);

const COMMON: &[Setting] = &[
    ("simulate.until", "Until time", Kind::Time, AUTOMATIC, ""),
    (
        "simulate.every",
        "One row every",
        Kind::Positive,
        AUTOMATIC,
        "",
    ),
    (
        "infer.method",
        "Method",
        METHODS,
        "Automatic",
        "Exact where the model allows it.",
    ),
    (
        "infer.draws",
        "Draws",
        Kind::Count,
        "4000",
        "Over all chains.",
    ),
    (
        "infer.train",
        "Share to fit",
        Kind::Time,
        "1",
        "Or the last date. The rest test the forecast.",
    ),
    (
        "infer.until",
        "Forecast until",
        Kind::Time,
        AUTOMATIC,
        "A time, or a date if the data have them.",
    ),
    (
        "learn.train",
        "Share to train on",
        Kind::Time,
        "1",
        "Or the last date. The rest test the forecast.",
    ),
    ("learn.until", "Forecast until", Kind::Time, AUTOMATIC, ""),
    ("sweep.repeats", "Repeats", Kind::Count, "1", ""),
];

const RARE: &[Setting] = &[
    ("title", "Title", Kind::Text, "Untitled study", ""),
    (
        "seed",
        "Seed",
        Kind::Count,
        "1",
        "The same seed gives the same numbers.",
    ),
    (
        "simulate.runs",
        "Runs",
        Kind::Count,
        "1",
        "Many runs of a random model give a band.",
    ),
    (
        "simulate.grid",
        "Grid spacing",
        Kind::Positive,
        "no grid",
        "Runs every mesh point of the prior.",
    ),
    (
        "infer.simulations",
        "Simulations",
        Kind::Count,
        AUTOMATIC,
        "Runs that train a neural method.",
    ),
    (
        "infer.rounds",
        "Rounds",
        Kind::Count,
        AUTOMATIC,
        "Later rounds simulate near the posterior.",
    ),
    (
        "infer.paths",
        "Paths to export",
        Kind::Count,
        "none",
        "The runs of this many draws, as a table.",
    ),
    (
        "infer.pointwise",
        "Export each row's likelihood",
        YES,
        "No",
        "For ArviZ, or R's loo.",
    ),
    ("infer.chains", "Chains", Kind::Count, "4", ""),
    (
        "infer.design",
        "Where to simulate",
        DESIGNS,
        "Automatic",
        "",
    ),
    (
        "infer.fetcher",
        "A training pair comes from",
        FETCHERS,
        "Automatic",
        "",
    ),
    ("infer.flow.scaling", "Scaling", SCALINGS, "Automatic", ""),
    (
        "infer.grid",
        "Grid spacing",
        Kind::Positive,
        "no grid",
        "Simulates on a mesh, not at random.",
    ),
    (
        "infer.independent",
        "Independent cycles",
        YES,
        "No",
        "No lets each depend on the one before.",
    ),
    (
        "infer.flow.transforms",
        "Flow transforms",
        Kind::Count,
        AUTOMATIC,
        "",
    ),
    (
        "infer.flow.hidden",
        "Flow hidden layers",
        Kind::List,
        AUTOMATIC,
        "Their widths, such as 50, 50.",
    ),
    (
        "infer.flow.ensemble",
        "Flows to average",
        Kind::Count,
        AUTOMATIC,
        "",
    ),
    (
        "learn.ensemble",
        "Networks",
        Kind::Count,
        AUTOMATIC,
        "Their spread gives the bands.",
    ),
    ("learn.formulas", "Look for formulas", NO, "Yes", ""),
    (
        "learn.library",
        "More formulas to try",
        Kind::List,
        "none",
        "Such as x*exp(-k*y).",
    ),
    (
        "solver.step",
        "Time step",
        Kind::Positive,
        AUTOMATIC,
        "For models with noise, and for Euler's method.",
    ),
    (
        "solver.tolerance",
        "Tolerance",
        Kind::Positive,
        AUTOMATIC,
        "For models without noise.",
    ),
    (
        "solver.reactions",
        "Reactions as",
        KINETICS,
        "Rates",
        "For a model with reactions.",
    ),
    ("solver.method", "Solver", SOLVERS, "Automatic", ""),
];

#[component]
pub fn Settings(lab: Lab) -> impl IntoView {
    let task = lab.document.task;
    let inner = Memo::new(move |_| {
        let draft = lab.document.draft.read();
        draft.as_ref().map_or(task.get(), Draft::swept_task)
    });
    let applies = move |key: &str| {
        VERBS
            .iter()
            .all(|(verb, ..)| !key.starts_with(verb) || [task.get(), inner.get()].contains(verb))
    };
    let keys = Signal::derive(move || {
        let keys = COMMON.iter().chain(RARE).map(|setting| setting.0).chain([
            "data.noise",
            "data.rows",
            "data.replicates",
        ]);
        keys.filter(|key| applies(key) && key.contains('.') && !key.starts_with("sweep"))
            .map(String::from)
            .collect::<Vec<_>>()
    });
    let fields = move |settings: &'static [Setting]| {
        move || {
            let shown = settings.iter().filter(|(key, ..)| applies(key));
            shown
                .map(|&(key, label, kind, default, help)| view! { <Field lab key label kind default help /> })
                .collect_view()
        }
    };
    let choose = move |verb| {
        lab.document.edit("", |draft| draft.set_task(verb));
        request_animation_frame(|| Panel::Settings.reveal());
    };
    let tabs = VERBS.map(|(verb, label, _)| {
        let chosen = move || task.get() == verb;
        view! {
            <button class="quiet small" aria-label=format!("Settings for {label}") aria-pressed=move || chosen().to_string()
                on:click=move |_| choose(verb)>
                {label}
            </button>
        }
    });
    let aside =
        view! { <span class="segments">{tabs.into_iter().collect_view()}</span> }.into_any();
    view! {
        <Section lab panel=Panel::Settings aside>
            <Show when=move || task.get() == "sweep"><super::sweep::Vary lab keys /></Show>
            <div class="fields">{fields(COMMON)}</div>
            {move || view! { <super::questions::Questions lab verb=inner.get() /> }}
            <details class="rare"><summary>"More settings"</summary><div class="fields">{fields(RARE)}<Show when=move || inner.get() == "learn"><super::phases::Phases lab /></Show></div></details>
        </Section>
    }
    .into_any()
}
