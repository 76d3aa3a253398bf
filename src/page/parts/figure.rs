//! One figure on a canvas that is as sharp as the screen, with read-outs and zoom by pointer or keys, and downloads.

use super::cursor::{self, Action};
use crate::browser;
use crate::canvas::{self, paint};
use isocline::plot::{Arrangement, Figure, Layout, Point, Theme};
use leptos::html::{Canvas, Div};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, HtmlCanvasElement, KeyboardEvent, PointerEvent, ResizeObserver};

/// A press that moves fewer pixels than this is a click.
const DRAG_THRESHOLD: f64 = 6.0;
/// A saved PNG has this many pixels to each of the page's, which is about 300 an inch.
const PNG_SCALE: f64 = 3.0;

/// A part of a panel to zoom to.
struct Selection {
    panel: usize,
    only_x: bool,
    /// Its bottom left and top right corners, in pixels.
    low: Point,
    high: Point,
}

impl Selection {
    /// Nothing for a click, or for a drag that began outside every panel.
    fn dragged(figure: &Figure, layout: &Layout, from: Point, to: Point) -> Option<Self> {
        if (from[0] - to[0]).abs() <= DRAG_THRESHOLD {
            return None;
        }
        let panel = layout.frames.iter().position(|frame| frame.holds(from))?;
        let only_x = zooms_only_x(figure, panel) || (from[1] - to[1]).abs() < DRAG_THRESHOLD;
        let [top, bottom] = match only_x {
            true => [f64::MIN, f64::MAX],
            false => [from[1].min(to[1]), from[1].max(to[1])],
        };
        let frame = &layout.frames[panel];
        Some(Self {
            panel,
            only_x,
            low: frame.clamp([from[0].min(to[0]), bottom]),
            high: frame.clamp([from[0].max(to[0]), top]),
        })
    }
}

/// Against time, or on a density, there is no height to choose.
fn zooms_only_x(figure: &Figure, panel: usize) -> bool {
    let panel = &figure.panels[panel];
    figure.is_over_time(panel) || panel.y.bare
}

/// Each step sets the ranges of the axes with these labels.
type Zoom = Vec<Vec<(String, [f64; 2])>>;

fn zoomed(mut figure: Figure, zoom: &Zoom) -> Figure {
    for (label, range) in zoom.iter().flatten() {
        figure.zoom(label, *range);
    }
    figure
}

/// A zoom outlasts the move of a slider, but not a new subject, new axes, or a change that leaves nothing in view.
fn end_outdated_zoom(zoom: RwSignal<Zoom>, figure: Signal<Figure>, subject: Option<Memo<String>>) {
    struct Seen {
        subject: Option<String>,
        log_axes: Vec<String>,
        zoom: Zoom,
        is_empty: bool,
    }
    Effect::new(move |last: Option<Seen>| {
        let figure = figure.read();
        let axes = figure.panels.iter().flat_map(|panel| [&panel.x, &panel.y]);
        let steps = zoom.get();
        let now = Seen {
            subject: subject.map(|subject| subject.get()),
            log_axes: axes
                .filter(|it| it.log)
                .map(|it| it.label.clone())
                .collect(),
            is_empty: !steps.is_empty() && !zoomed(Figure::clone(&figure), &steps).shows_anything(),
            zoom: steps,
        };
        let is_outdated = last.is_some_and(|last| {
            let is_emptied = last.zoom == now.zoom && now.is_empty && !last.is_empty;
            is_emptied || last.subject != now.subject || last.log_axes != now.log_axes
        });
        if is_outdated && !now.zoom.is_empty() {
            zoom.set(Zoom::new());
        }
        now
    });
}

#[component]
pub fn FigureView(
    #[prop(into)] figure: Signal<Figure>,
    /// Takes the span of x that was dragged out, in place of zooming to it.
    #[prop(optional)]
    on_brush: Option<Callback<[f64; 2]>>,
    /// Takes the point that was clicked.
    #[prop(optional_no_strip)]
    on_pick: Option<Callback<Point>>,
    /// It follows a slider, so it does not wait its turn to be drawn.
    #[prop(optional)]
    at_once: bool,
    /// Makes what lies over the canvas.
    #[prop(optional)]
    overlay: Option<Callback<Memo<Layout>, AnyView>>,
    /// Makes the controls that its Options button opens.
    #[prop(optional_no_strip)]
    options: Option<Callback<(), AnyView>>,
    /// Changes when the figure comes to be of something else, which ends any zoom.
    #[prop(optional)]
    subject: Option<Memo<String>>,
) -> impl IntoView {
    let holder = NodeRef::<Div>::new();
    let canvas = NodeRef::<Canvas>::new();
    let width = watch_width(holder);
    let zoom = RwSignal::new(Zoom::new());
    let shown = Memo::new(move |_| zoomed(figure.get(), &zoom.read()));
    end_outdated_zoom(zoom, figure, subject);
    let is_open = RwSignal::new(false);
    let layout = Memo::new(move |_| shown.read().layout(width.get()));
    let is_queued = StoredValue::new(false);
    Effect::new(move || {
        shown.track();
        browser::theme();
        let Some(canvas) = canvas.get().filter(|_| width.get() > 0.0) else {
            return;
        };
        let draw = move || {
            if is_queued.try_set_value(false).is_none() {
                untrack(|| {
                    paint(
                        &canvas,
                        &shown.read(),
                        &layout.read(),
                        browser::theme(),
                        window().device_pixel_ratio(),
                    )
                });
            }
        };
        if at_once {
            draw();
        } else if !std::mem::replace(&mut *is_queued.write_value(), true) {
            browser::in_own_frame(draw);
        }
    });

    let pointer = RwSignal::new(None::<Point>);
    let pressed = RwSignal::new(None::<Point>);
    let at = |event: &PointerEvent| [event.offset_x() as f64, event.offset_y() as f64];
    let panel_at = move |pixel| {
        layout
            .read()
            .frames
            .iter()
            .position(|frame| frame.holds(pixel))
    };
    let selection = move || {
        let from = pressed.get()?;
        let to = pointer.get()?;
        Selection::dragged(&shown.read(), &layout.read(), from, to)
    };
    let value = move |panel: usize, pixel| layout.read_untracked().frames[panel].value(pixel);
    let narrow = move |Selection {
                           panel,
                           only_x,
                           low,
                           high,
                       }| {
        let low = value(panel, low);
        let high = value(panel, high);
        let panel = shown.read_untracked().panels[panel].clone();
        let ranges = [
            (panel.x.label, [low[0], high[0]]),
            (panel.y.label, [low[1], high[1]]),
        ];
        match on_brush {
            Some(on_brush) => on_brush.run(ranges[0].1),
            None => zoom.write().push(
                ranges
                    .into_iter()
                    .take(if only_x { 1 } else { 2 })
                    .collect(),
            ),
        }
    };
    let release = move |event: PointerEvent| {
        if let Some(selection) = untrack(selection) {
            narrow(selection);
        } else if let Some((on_pick, panel)) =
            on_pick.zip(untrack(|| pressed.get().and(panel_at(at(&event)))))
        {
            on_pick.run(value(panel, at(&event)));
        }
        pressed.set(None);
    };
    let by_keys = RwSignal::new(false);
    let key = move |event: KeyboardEvent| {
        let frames = layout.get_untracked().frames;
        let stacked = shown.read_untracked().arrangement == Arrangement::Stack;
        let action = cursor::action(
            &event.key(),
            event.shift_key(),
            pointer.get_untracked(),
            &frames,
            stacked,
        );
        let Some(action) =
            action.filter(|_| !(event.ctrl_key() || event.meta_key() || event.alt_key()))
        else {
            return;
        };
        event.prevent_default();
        by_keys.set(true);
        match action {
            Action::Move(pixel) => pointer.set(Some(pixel)),
            Action::ZoomIn(panel, low, high) => {
                let only_x = zooms_only_x(&shown.read_untracked(), panel);
                narrow(Selection {
                    panel,
                    only_x,
                    low,
                    high,
                });
                pointer.set(Some(cursor::centre(&frames[panel])));
            }
            Action::ZoomOut => drop(zoom.write().pop()),
            Action::Pick(panel, pixel) => on_pick
                .into_iter()
                .for_each(|on_pick| on_pick.run(value(panel, pixel))),
        }
    };
    let brush = move || {
        let Selection {
            low: [left, bottom],
            high: [right, top],
            ..
        } = selection()?;
        let width = pixels(right - left);
        let height = pixels(bottom - top);
        Some(
            view! { <div class="brush" style:left=pixels(left) style:top=pixels(top) style:width=width style:height=height /> },
        )
    };
    let reading = Memo::new(move |_| {
        let pixel = pointer.get()?;
        Some((pixel, shown.read().readout(&layout.read(), pixel)?))
    });
    let readout = move || {
        let ([x, y], text) = reading.get()?;
        let class = if x > width.get() / 2.0 {
            "readout flipped"
        } else {
            "readout"
        };
        let layout = layout.read();
        let is_stacked = shown.read().arrangement == Arrangement::Stack;
        let top = layout.frames.first()?.top;
        let last = layout.frames.last()?;
        let height = last.top + last.height - top;
        Some(view! {
            <div class="hairline" hidden=!is_stacked style:left=pixels(x) style:top=pixels(top) style:height=pixels(height) />
            <div class="cursor" hidden=!by_keys.get() style:left=pixels(x) style:top=pixels(y) />
            <div class=class aria-hidden="true" style:left=pixels(x) style:top=pixels(y)>{text}</div>
        })
    };
    let spoken = move || {
        reading
            .get()
            .filter(|_| by_keys.get())
            .map(|(_, text)| text)
    };
    let mut help = cursor::HELP.to_owned();
    if on_pick.is_some() {
        help += " Enter starts an orbit.";
    }
    let class = move || canvas::class(&shown.read());

    view! {
        <figure class=class data-figure=figure.read_untracked().kind.name()>
            <header class="row">
                <h3>{move || shown.read().title.clone()}</h3>
                <button class="quiet small" hidden=move || zoom.read().is_empty() on:click=move |_| zoom.write().clear()>
                    "Zoom out"
                </button>
                <span class="save"><SaveFigure figure=shown /></span>
                {options.map(|_| view! {
                    <button class="quiet small" data-options aria-label=move || format!("Options for {}", shown.read().title)
                        aria-expanded=move || is_open.get().to_string() on:click=move |_| is_open.update(|open| *open = !*open)>
                        "Options"
                    </button>
                })}
            </header>
            {move || options.filter(|_| is_open.get()).map(|options| options.run(()))}
            <div class="plot" node_ref=holder>
                <canvas
                    node_ref=canvas
                    role="img"
                    tabindex="0"
                    aria-description=help.clone()
                    on:keydown=key
                    on:blur=move |_| _ = pointer.try_set(None)
                    aria-label=move || shown.read().alternative()
                    style:height=move || pixels(layout.read().height)
                    on:pointerdown=move |event| {
                        _ = event_target::<HtmlCanvasElement>(&event).set_pointer_capture(event.pointer_id());
                        pressed.set(Some(at(&event)).filter(|_| event.button() == 0));
                        pointer.set(Some(at(&event)));
                    }
                    on:pointermove=move |event| {
                        by_keys.set(false);
                        pointer.set(Some(at(&event)));
                    }
                    on:pointerup=release
                    on:pointerleave=move |event| {
                        // A finger leaves as it lifts. Its read-out stays until something else takes the focus.
                        if event.pointer_type() == "mouse" {
                            pointer.set(None);
                        }
                        pressed.set(None);
                    }
                    on:pointercancel=move |_| {
                        pointer.set(None);
                        pressed.set(None);
                    }
                />
                {overlay.map(|overlay| overlay.run(layout))}
                {brush}
                {readout}
                <p class="keys hint" aria-hidden="true">{help.clone()}</p>
                <p class="unseen" aria-live="polite">{spoken}</p>
            </div>
            <figcaption class="hint">{move || shown.read().caption.clone()}</figcaption>
        </figure>
    }
    .into_any()
}

#[component]
pub fn SaveFigure(#[prop(into)] figure: Signal<Figure>) -> impl IntoView {
    let svg = move |_| {
        let figure = figure.read_untracked();
        browser::download(
            &format!("{}.svg", figure.kind.name()),
            "image/svg+xml",
            figure.to_svg().as_bytes(),
        );
    };
    let png = move |_| {
        let figure = figure.read_untracked();
        let canvas = browser::create::<HtmlCanvasElement>("canvas");
        paint(
            &canvas,
            &figure,
            &figure.saved_layout(),
            Theme::Light,
            PNG_SCALE,
        );
        let name = format!("{}.png", figure.kind.name());
        _ = canvas.to_blob(
            Closure::once_into_js(move |blob: Blob| browser::download_blob(&name, &blob))
                .unchecked_ref(),
        );
    };
    let label = move |kind| format!("Save {} as {kind}", figure.read().title);
    view! {
        <button class="quiet small" aria-label=move || label("SVG") on:click=svg>"SVG"</button>
        <button class="quiet small" aria-label=move || label("PNG") on:click=png>"PNG"</button>
    }
    .into_any()
}

pub fn pixels(length: f64) -> String {
    format!("{length:.1}px")
}

fn watch_width(element: NodeRef<Div>) -> Memo<f64> {
    let width = RwSignal::new(0.0);
    let measure = Closure::<dyn Fn()>::new(move || {
        width.try_set(
            element
                .try_get_untracked()
                .flatten()
                .map_or(0.0, |element| element.client_width() as f64),
        );
    });
    let observer = ResizeObserver::new(measure.as_ref().unchecked_ref())
        .expect("every browser with SIMD has one");
    let observer = StoredValue::new_local((observer, measure));
    element.on_load(move |element| observer.read_value().0.observe(&element));
    on_cleanup(move || observer.read_value().0.disconnect());
    Memo::new(move |_| width.get())
}
