//! One figure on a canvas that is as sharp as the screen, with read-outs, zoom and downloads.

use crate::browser;
use isocline::math::significant;
use isocline::plot::{Arrangement, Figure, Layout, Pen, Point, Theme};
use leptos::html::{Canvas, Div};
use leptos::prelude::*;
use plotters_canvas::CanvasBackend;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, CanvasRenderingContext2d, HtmlCanvasElement, PointerEvent, ResizeObserver};

/// Plotters' whole-number coordinates to a CSS pixel.
const UNITS: f64 = 8.0;
/// A press that moves fewer pixels than this is a click.
const SLIP: f64 = 6.0;

#[component]
pub fn FigureView(
    #[prop(into)] figure: Signal<Figure>,
    /// Takes the span of x that was dragged out, in place of zooming to it.
    #[prop(optional)]
    on_brush: Option<Callback<[f64; 2]>>,
    /// Takes the point that was clicked.
    #[prop(optional_no_strip)]
    on_pick: Option<Callback<Point>>,
    /// Makes what lies over the canvas.
    #[prop(optional)]
    overlay: Option<Callback<Memo<Layout>, AnyView>>,
) -> impl IntoView {
    let (holder, canvas) = (NodeRef::<Div>::new(), NodeRef::<Canvas>::new());
    let width = watch_width(holder);
    let zoom = RwSignal::new(Vec::<(String, [f64; 2])>::new());
    let shown = Memo::new(move |_| {
        let mut figure = figure.get();
        zoom.read().iter().for_each(|(label, range)| figure.zoom(label, *range));
        figure
    });
    let layout = Memo::new(move |_| shown.read().layout(width.get()));
    // Each figure is drawn in a task of its own, so that a whole result never holds up the page.
    let soon = browser::Debounce::new(0);
    Effect::new(move || {
        let (theme, ratio) = (browser::theme(), window().device_pixel_ratio());
        shown.track();
        if let Some(canvas) = canvas.get().filter(|_| width.get() > 0.0) {
            soon.run(move || paint(&canvas, &shown.read_untracked(), &layout.read_untracked(), theme, ratio));
        }
    });

    let (pointer, pressed) = (RwSignal::new(None::<Point>), RwSignal::new(None::<Point>));
    let at = |event: &PointerEvent| [event.offset_x() as f64, event.offset_y() as f64];
    let panel_at = move |pixel| layout.read().frames.iter().position(|frame| frame.holds(pixel));
    // The panel that a drag began in, and its corners. Against time, or on a density, only x is chosen.
    let selection = move || {
        let (from, to) = pressed.get().zip(pointer.get()).filter(|(from, to)| (from[0] - to[0]).abs() > SLIP)?;
        let (panel, figure, layout) = (panel_at(from)?, shown.read(), layout.read());
        let frame = &layout.frames[panel];
        let level =
            figure.arrangement == Arrangement::Stack || figure.panels[panel].y.bare || (from[1] - to[1]).abs() < SLIP;
        let (top, bottom) = if level { (f64::MIN, f64::MAX) } else { (from[1].min(to[1]), from[1].max(to[1])) };
        Some((panel, level, frame.clamp([from[0].min(to[0]), bottom]), frame.clamp([from[0].max(to[0]), top])))
    };
    let release = move |event: PointerEvent| {
        let value = |panel: usize, pixel| layout.read_untracked().frames[panel].value(pixel);
        if let Some((panel, level, low, high)) = untrack(selection) {
            let (low, high, panel) =
                (value(panel, low), value(panel, high), shown.read_untracked().panels[panel].clone());
            let ranges = [(panel.x.label, [low[0], high[0]]), (panel.y.label, [low[1], high[1]])];
            match on_brush {
                Some(on_brush) => on_brush.run(ranges[0].1),
                None => zoom.write().extend(ranges.into_iter().take(if level { 1 } else { 2 })),
            }
        } else if let Some((on_pick, panel)) = on_pick.zip(untrack(|| pressed.get().and(panel_at(at(&event))))) {
            on_pick.run(value(panel, at(&event)));
        }
        pressed.set(None);
    };
    let brush = move || {
        let (_, _, [left, bottom], [right, top]) = selection()?;
        let (width, height) = (pixels(right - left), pixels(bottom - top));
        Some(
            view! { <div class="brush" style:left=pixels(left) style:top=pixels(top) style:width=width style:height=height /> },
        )
    };
    let readout = move || {
        let pixel = pointer.get()?;
        let panel = panel_at(pixel)?;
        let text = reading(&shown.read(), panel, layout.read().frames[panel].value(pixel));
        let class = if pixel[0] > width.get() / 2.0 { "readout flipped" } else { "readout" };
        Some(view! { <div class=class style:left=pixels(pixel[0]) style:top=pixels(pixel[1])>{text}</div> })
    };
    let class = move || match (shown.read().arrangement, shown.read().panels.len()) {
        (Arrangement::Stack, _) if shown.read().name == "series" => "figure long",
        (Arrangement::Tiles | Arrangement::Triangle(_), 1) => "figure tile",
        _ => "figure",
    };

    view! {
        <figure class=class data-figure=figure.read_untracked().name>
            <header class="row">
                <h3>{move || shown.read().title.clone()}</h3>
                <button class="quiet small" hidden=move || zoom.read().is_empty() on:click=move |_| zoom.write().clear()>
                    "Zoom out"
                </button>
                <span class="save"><SaveFigure figure=shown /></span>
            </header>
            <div class="plot" node_ref=holder>
                <canvas
                    node_ref=canvas
                    role="img"
                    aria-label=move || shown.read().alternative()
                    style:height=move || pixels(layout.read().height)
                    on:pointerdown=move |event| {
                        _ = event_target::<HtmlCanvasElement>(&event).set_pointer_capture(event.pointer_id());
                        pressed.set(Some(at(&event)).filter(|_| event.button() == 0));
                        pointer.set(Some(at(&event)));
                    }
                    on:pointermove=move |event| pointer.set(Some(at(&event)))
                    on:pointerup=release
                    on:pointerleave=move |_| (pointer.set(None), pressed.set(None)).1
                />
                {overlay.map(|overlay| overlay.run(layout))}
                {brush}
                {readout}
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
        browser::download(&format!("{}.svg", figure.name), "image/svg+xml", figure.to_svg().as_bytes());
    };
    let png = move |_| {
        let (figure, canvas) = (figure.read_untracked(), browser::create::<HtmlCanvasElement>("canvas"));
        paint(&canvas, &figure, &figure.layout(figure.natural_width()), Theme::Light, 3.0);
        let name = format!("{}.png", figure.name);
        _ = canvas
            .to_blob(Closure::once_into_js(move |blob: Blob| browser::download_blob(&name, &blob)).unchecked_ref());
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

fn paint(canvas: &HtmlCanvasElement, figure: &Figure, layout: &Layout, theme: Theme, ratio: f64) {
    canvas.set_width((layout.width * ratio).round() as u32);
    canvas.set_height((layout.height * ratio).round() as u32);
    let Some(backend) = CanvasBackend::with_canvas_object(canvas.clone()) else { return };
    let context: CanvasRenderingContext2d =
        canvas.get_context("2d").into_iter().flatten().next().expect("the backend has one").unchecked_into();
    _ = context.scale(ratio / UNITS, ratio / UNITS);
    context.set_line_join("round");
    _ = Pen { backend, theme, units: UNITS, font_scale: 1.0 }.draw(figure, layout);
}

/// What is under the pointer, a line a value.
fn reading(figure: &Figure, panel: usize, [x, y]: Point) -> String {
    let panel = &figure.panels[panel];
    let mut values = if figure.arrangement == Arrangement::Stack { panel.values_at(x) } else { Vec::new() };
    if values.is_empty() && !panel.y.bare {
        values.push((&panel.y.label, y));
    }
    let lines = values.into_iter().map(|(label, value)| format!("\n{label}  {}", significant(value, 4)));
    format!("{}  {}{}", panel.x.label, significant(x, 5), lines.collect::<String>())
}

fn watch_width(element: NodeRef<Div>) -> Memo<f64> {
    let width = RwSignal::new(0.0);
    let measure = Closure::<dyn Fn()>::new(move || {
        width.try_set(element.try_get_untracked().flatten().map_or(0.0, |element| element.client_width() as f64));
    });
    let observer = ResizeObserver::new(measure.as_ref().unchecked_ref()).expect("every browser with SIMD has one");
    let observer = StoredValue::new_local((observer, measure));
    element.on_load(move |element| observer.read_value().0.observe(&element));
    on_cleanup(move || observer.read_value().0.disconnect());
    Memo::new(move |_| width.get())
}
