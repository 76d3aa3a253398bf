//! The author's side of an embed: choose what shows, see it work, and copy the snippet.

use super::options::{Equations, MAIN_FIGURES, Options};
use super::snippet;
use super::view::{Embed, usual_buttons};
use crate::browser;
use crate::parts::disclosure::Disclosure;
use crate::parts::forms::Copyable;
use crate::parts::problem::Problem;
use crate::parts::verbs::VERBS;
use crate::state::{Contents, Lab};
use isocline::error::Result;
use isocline::plot;
use isocline::study::archive::inlined;
use isocline::study::edit::Draft;
use isocline::study::link::{Include, Link};
use leptos::prelude::*;
use std::time::Duration;

/// Until the preview has been measured.
const USUAL_HEIGHT: f64 = 600.0;
/// The preview grows as it runs, so it is measured this often.
const MEASURING_INTERVAL: Duration = Duration::from_millis(300);

#[component]
pub fn Author(lab: Lab) -> impl IntoView {
    let whole = lab.document.contents().link();
    // The preview has a copy of the study, so trying it out changes nothing of the author's.
    let trial = Lab::new(Contents::trusted(whole.clone()));
    let options = RwSignal::new(Options::default());
    let as_frame = RwSignal::new(false);
    let include = RwSignal::new(Include::Nothing);
    let disclosure = view! { <Disclosure whole=whole.clone() include noun="snippet" /> };
    let site = RwSignal::new(
        browser::address()
            .trim_end_matches(|letter| letter != '/')
            .to_owned(),
    );
    let height = RwSignal::new(USUAL_HEIGHT);

    let link = Memo::new(move |_| whole.disclosed(include.get()));
    let text = move || -> Result<String> {
        let link = link.get()?;
        let options = options.get();
        let site = format!(
            "{}/",
            site.read()
                .trim()
                .trim_end_matches("index.html")
                .trim_end_matches('/')
        );
        Ok(match as_frame.get() {
            true => snippet::frame(
                &site,
                &link.encode()?,
                &title(&link),
                height.get(),
                &options,
            ),
            false => snippet::element(&site, &content(&link)?, &options),
        })
    };
    let output = move || match text() {
        Ok(text) => view! { <Copyable text label="Snippet" code=true /> }.into_any(),
        Err(error) => view! { <Problem lab error /> }.into_any(),
    };
    let about_data = move || {
        let link = link.get().ok()?;
        let study = Draft::parse(&link.text).ok()?;
        let file = study
            .string("data.file")
            .filter(|_| link.files.is_empty())?;
        Some(match as_frame.get() {
            true => "Without its data, this frame cannot run.".into(),
            false => format!(
                "The element will fetch {file} from beside your page. Put it there, and its readers can see it."
            ),
        })
    };
    let is_local = move || crate::browser::is_local(&site.read());
    let kind = move |label, frame| {
        let pressed = move || (as_frame.get() == frame).to_string();
        view! { <button class="quiet small" aria-pressed=pressed on:click=move |_| as_frame.set(frame)>{label}</button> }
    };
    let holder = NodeRef::<leptos::html::Div>::new();
    let measure = move || {
        holder
            .get_untracked()
            .map(|holder| f64::from(holder.offset_height()))
    };
    let timer = set_interval_with_handle(
        move || {
            _ = measure()
                .filter(|&now| now != height.get_untracked())
                .map(|now| height.set(now))
        },
        MEASURING_INTERVAL,
    );
    on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));

    view! {
        <div class="embedding">
            <div class="stack">
                <Choices lab trial options />
                <label class="field">
                    "Where Isocline is hosted"
                    <input type="text" bind:value=site />
                    <span class="hint" hidden=move || !is_local()>"Readers cannot reach this address. Give the public one."</span>
                </label>
                <p class="row">{kind("Element", false)}{kind("Frame", true)}</p>
                {disclosure}
                {output}
                <p class="hint">{about_data}</p>
            </div>
            <div node_ref=holder>{move || view! { <Embed lab=trial options=options.get() include /> }}</div>
        </div>
    }
    .into_any()
}

/// From what leaves, and not from the author's study, whose title may be among what is left out.
fn title(link: &Link) -> String {
    let study = Draft::parse(&link.text).unwrap_or_default();
    let title = study
        .string("title")
        .filter(|title| !title.trim().is_empty());
    title.unwrap_or("Interactive study").into()
}

/// What stands in the element: the study's text, or a link's fragment where its data cannot be written as text.
fn content(link: &Link) -> Result<String> {
    let hint = "Leave the data out of the snippet, and put their file beside your page.";
    inlined(link).map_or_else(|| link.encode().map_err(|error| error.hint(hint)), Ok)
}

#[component]
fn Choices(lab: Lab, trial: Lab, options: RwSignal<Options>) -> impl IntoView {
    let figures = Memo::new(move |_| {
        let offer = |figure: plot::Figure, usual| Offer {
            name: figure.kind.name().into(),
            label: figure.title,
            usual,
        };
        let quick = lab.preview.figures.get().into_iter();
        let mut offered: Vec<_> = quick.map(|figure| offer(figure, true)).collect();
        // It is offered before any run, or a list that the author chose then would leave a run with no figure.
        offered.push(Offer {
            name: MAIN_FIGURES.into(),
            label: "A run's main figures".into(),
            usual: true,
        });
        let computed = [lab, trial].into_iter().flat_map(|lab| {
            plot::figures_of_result(&lab.run.tables.read(), &lab.preview.appearance.read())
        });
        for figure in computed {
            if offered.iter().all(|offer| offer.name != figure.kind.name()) {
                offered.push(offer(figure, false));
            }
        }
        offered
    });
    let sliders = Memo::new(move |_| {
        let sliders = lab.preview.sliders.get().into_iter();
        sliders
            .map(|slider| Offer {
                label: slider.name.clone(),
                name: slider.name,
                usual: true,
            })
            .collect()
    });
    let buttons = Memo::new(move |_| {
        let usual = usual_buttons(lab);
        let verbs = VERBS
            .into_iter()
            .filter(|&(task, ..)| task != "sweep" || lab.document.task.get() == task);
        verbs
            .map(|(task, label, _)| Offer {
                name: task.into(),
                label: label.into(),
                usual: usual.contains(&task.into()),
            })
            .collect()
    });
    let has_run = move || {
        [lab, trial]
            .iter()
            .any(|lab| !lab.run.tables.read().is_empty())
    };
    let choose = move |event| {
        options.write().equations =
            Equations::named(&event_target_value(&event)).unwrap_or_default()
    };
    view! {
        <Ticks legend="Figures" offers=figures options list=|options| &mut options.figures />
        <p class="hint" hidden=has_run>"Run it once to choose among a run's other figures too."</p>
        <Ticks legend="Sliders" offers=sliders options list=|options| &mut options.sliders />
        <Ticks legend="Buttons" offers=buttons options list=|options| &mut options.buttons />
        <label class="field">
            "Equations"
            <select on:change=choose>{Equations::NAMED.map(|(name, _)| view! { <option>{name}</option> })}</select>
        </label>
    }
    .into_any()
}

#[derive(Clone, PartialEq)]
struct Offer {
    name: String,
    label: String,
    /// It shows unless the author chooses otherwise.
    usual: bool,
}

/// A tick box for each thing that could be in one of the options' lists.
#[component]
fn Ticks(
    legend: &'static str,
    offers: Memo<Vec<Offer>>,
    options: RwSignal<Options>,
    list: fn(&mut Options) -> &mut Option<Vec<String>>,
) -> impl IntoView {
    let ticked = move || -> Vec<String> {
        let usual = || {
            offers
                .get()
                .into_iter()
                .filter(|offer| offer.usual)
                .map(|offer| offer.name)
                .collect()
        };
        list(&mut options.get()).take().unwrap_or_else(usual)
    };
    let tick = move |Offer { name, label, .. }| {
        let value = name.clone();
        let own = name.clone();
        let toggle = move |event| {
            let mut names = untrack(ticked);
            names.retain(|other| *other != name);
            names.extend(event_target_checked(&event).then(|| name.clone()));
            *list(&mut options.write()) = Some(names);
        };
        let checked = move || ticked().contains(&own);
        view! { <label class="row"><input type="checkbox" value=value prop:checked=checked on:change=toggle />{label}</label> }
    };
    view! {
        <fieldset class="row" hidden=move || offers.read().is_empty()>
            <legend>{legend}</legend>
            <For each=move || offers.get() key=|offer| offer.name.clone() children=tick />
        </fieldset>
    }
    .into_any()
}
