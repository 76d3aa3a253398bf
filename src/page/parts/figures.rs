//! The figures of a lab, and the handles on them that edit its study.

use super::figure::{FigureView, pixels};
use super::figure_options::Options;
use crate::canvas::prefers;
use crate::state::Lab;
use isocline::model::syntax::{Operator, Token, tokens};
use isocline::plot::{Arrangement, Figure, FigureKind, Layout, Shape};
use isocline::table::{Calendar, Date};
use leptos::prelude::*;

/// How long the dot on a new phase plane runs, in milliseconds.
const TRACING: f64 = 4000.0;
/// How much of the orbit it covers in that time. Over the whole of a long one, it would be too quick to follow.
const TRACED_SHARE: f64 = 0.4;
/// The width of the training handle in pixels, by which its track is longer than the data.
const HANDLE_WIDTH: f64 = 24.0;

/// A model without its numbers and comments, which a slider therefore leaves as it is.
fn outline(model: &str) -> String {
    let mut outline = String::new();
    for (token, bytes) in tokens(model) {
        let is_sign = token == Token::Operator(Operator::Subtract) && outline.ends_with('=');
        if !is_sign
            && !matches!(
                token,
                Token::Number | Token::Date | Token::Comment | Token::End
            )
        {
            outline += &model[bytes];
        }
    }
    outline
}

/// Each figure keeps its canvas for as long as one of its kind is in the list.
#[component]
pub fn Figures(
    lab: Lab,
    #[prop(into)] figures: Signal<Vec<Figure>>,
    #[prop(optional)] at_once: bool,
    /// Their appearance cannot be changed here.
    #[prop(optional)]
    locked: bool,
) -> impl IntoView {
    let document = lab.document;
    let appearance = lab.preview.appearance;
    let subject =
        Memo::new(move |_| format!("{} {}", document.id.get(), outline(&document.model.read())));
    // Orbits that were started in one model say nothing about another.
    let forget_orbits = move |_: &String, _: Option<&String>, _: Option<()>| {
        if !lab.preview.starts.read_untracked().is_empty() {
            lab.preview.starts.write().clear();
        }
    };
    Effect::watch(move || subject.get(), forget_orbits, false);
    let kinds = Memo::new(move |_| {
        figures
            .read()
            .iter()
            .map(|figure| figure.kind)
            .collect::<Vec<_>>()
    });
    let one = move |kind: FigureKind| {
        let figure = Memo::new(move |last: Option<&Figure>| {
            let figures = figures.read();
            figures
                .iter()
                .find(|figure| figure.kind == kind)
                .or(last)
                .cloned()
                .expect("it was listed")
        });
        let overlay = Callback::new(move |layout| match kind {
            FigureKind::Series | FigureKind::Forecast => training_cut(lab, figure, layout),
            FigureKind::Phase => tracer(figure, layout),
            _ => ().into_any(),
        });
        let on_pick = (kind == FigureKind::Phase)
            .then(|| Callback::new(move |point| lab.preview.start_from(point)));
        let options = move |()| view! { <Options document figure appearance /> }.into_any();
        let options = (!locked).then(|| Callback::new(options));
        view! { <FigureView figure overlay on_pick at_once options subject /> }
    };
    view! { <div class="figures"><For each=move || kinds.get() key=|kind| *kind children=one /></div> }.into_any()
}

/// A dot that runs along the orbit for a few seconds, to show which way it goes and where it lingers.
fn tracer(figure: Memo<Figure>, layout: Memo<Layout>) -> AnyView {
    let share = RwSignal::new(None::<f64>);
    fn advance(share: RwSignal<Option<f64>>, began: f64) {
        let now = Some((js_sys::Date::now() - began) / TRACING).filter(|&now| now < 1.0);
        if share.try_set(now).is_none() && now.is_some() {
            request_animation_frame(move || advance(share, began));
        }
    }
    if !prefers("(prefers-reduced-motion: reduce)") {
        advance(share, js_sys::Date::now());
    }
    let place = Memo::new(move |_| {
        let share = share.get()?;
        let figure = figure.read();
        let layout = layout.read();
        let orbit = figure.panels[0]
            .marks
            .iter()
            .rev()
            .find_map(|mark| match &mark.shape {
                Shape::Line(points) if !mark.backdrop => Some(points),
                _ => None,
            })?;
        let frame = &layout.frames[0];
        let pixel = frame.pixel(orbit[(TRACED_SHARE * share * orbit.len() as f64) as usize]);
        frame.holds(pixel).then_some(pixel)
    });
    let at = move |side: usize| pixels(place.get().unwrap_or_default()[side]);
    view! { <div class="tracer" hidden=move || place.read().is_none() style:left=move || at(0) style:top=move || at(1) /> }.into_any()
}

/// A handle on the time at which training ends, under Learn, and under Infer once it holds rows out.
fn training_cut(lab: Lab, figure: Memo<Figure>, layout: Memo<Layout>) -> AnyView {
    let share_key = move || format!("{}.train", lab.document.task.get());
    let time_key = move || format!("{}_until", share_key());
    let trains = move || {
        lab.document.task.get() == "learn"
            || lab.document.has(&share_key())
            || lab.document.has(&time_key())
    };
    let span = Memo::new(move |_| {
        let tables = lab.preview.tables.read();
        let time = tables.get("data")?.numbers("time").filter(|_| trains())?;
        time.iter()
            .map(|&time| [time; 2])
            .reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
    });
    let calendar = move || Calendar::of(&lab.preview.tables.read());
    let time_of = move |key: &str| {
        let text = lab.document.get(key)?.to_string();
        Some(calendar()?.time(Date::parse(text.trim_matches(['"', '\'']))?))
    };
    // The time at which training ends, if the study gives that and not a share.
    let cut = move || {
        let until = lab.document.number(&time_key());
        until.or(time_of(&time_key())).or(time_of(&share_key()))
    };
    let share = move || {
        let by_time = cut()
            .zip(span.get())
            .map(|(cut, [first, last])| (cut - first) / (last - first));
        let share = by_time.or(lab.document.number(&share_key()));
        share.unwrap_or(1.0).clamp(0.0, 1.0)
    };
    // The left, top, width and height of the data's span, unless zoom has hidden an end of it.
    let area = Memo::new(move |_| {
        let is_stacked = figure.read().arrangement == Arrangement::Stack;
        let layout = layout.read();
        let first = layout.frames.first().filter(|_| is_stacked)?;
        let last = layout.frames.last()?;
        let [left, right] = span.get()?.map(|time| first.pixel([time, 1.0])[0]);
        let whole =
            left < right && first.holds([left, first.top]) && first.holds([right, first.top]);
        whole.then_some([
            left,
            first.top,
            right - left,
            last.top + last.height - first.top,
        ])
    });
    let side = move |index: usize| area.get().map_or(0.0, |area| area[index]);
    let drag = move |event| {
        let share: f64 = event_target_value(&event).parse().unwrap_or(1.0);
        lab.document.edit(&share_key(), |draft| {
            draft.remove(&time_key());
            draft.set(&share_key(), share);
        });
    };
    view! {
        <Show when=move || area.read().is_some()>
            <div
                class="held-out"
                style:left=move || pixels(side(0) + share() * side(2))
                style:top=move || pixels(side(1))
                style:width=move || pixels((1.0 - share()) * side(2))
                style:height=move || pixels(side(3))
            >
                "held out"
            </div>
            <input
                class="cut"
                type="range"
                min="0"
                max="1"
                step="0.01"
                aria-label="Share of the data to train on"
                title="Drag to choose where training ends"
                prop:value=share
                style:left=move || pixels(side(0))
                style:top=move || pixels(side(1))
                style:width=move || pixels(side(2) + HANDLE_WIDTH)
                on:input=drag
            />
        </Show>
    }
    .into_any()
}
