//! What an embed's author chose to show. The element's attributes and the frame's query have the same names.

use isocline::plot::{Figure, FigureKind};
use wasm_bindgen::prelude::*;

/// Among `figures`, the main figures of a run: its leading one, whichever that turns out to be, and its posterior.
pub const MAIN_FIGURES: &str = "result";

/// Whether a figure shows, given the `chosen` names. One that a run adds has its `place` among those.
pub fn shows(chosen: Option<&[String]>, figure: &Figure, place: Option<usize>) -> bool {
    let is_main = place == Some(0) || figure.kind == FigureKind::Posterior;
    let names_it = |name: &String| name == figure.kind.name() || (is_main && name == MAIN_FIGURES);
    chosen.map_or(place.is_none() || is_main, |names| {
        names.iter().any(names_it)
    })
}

/// A list that is absent leaves the choice to the embed; an empty one shows nothing.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    pub figures: Option<Vec<String>>,
    pub sliders: Option<Vec<String>>,
    pub buttons: Option<Vec<String>>,
    pub equations: Equations,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Equations {
    #[default]
    Locked,
    Editable,
    Hidden,
}

impl Equations {
    pub const NAMED: [(&str, Self); 3] = [
        ("locked", Self::Locked),
        ("editable", Self::Editable),
        ("hidden", Self::Hidden),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED
            .into_iter()
            .find(|&(known, _)| known == name)
            .map(|(_, equations)| equations)
    }
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = URLSearchParams)]
    type Query;
    #[wasm_bindgen(constructor, js_class = URLSearchParams)]
    fn new(search: &str) -> Query;
    #[wasm_bindgen(method, js_class = URLSearchParams)]
    fn get(this: &Query, name: &str) -> Option<String>;
}

impl Options {
    /// Those of this frame, if it is an embed.
    pub fn of_frame() -> Option<Self> {
        let query = Query::new(&leptos::prelude::window().location().search().ok()?);
        let list = |name| {
            Some(
                query
                    .get(name)?
                    .split([' ', ',', '\n'])
                    .filter(|word| !word.is_empty())
                    .map(Into::into)
                    .collect(),
            )
        };
        query.get("embed").map(|_| Self {
            figures: list("figures"),
            sliders: list("sliders"),
            buttons: list("buttons"),
            equations: query
                .get("equations")
                .and_then(|name| Equations::named(&name))
                .unwrap_or_default(),
        })
    }

    /// The name and value of each option that differs from its default.
    pub fn attributes(&self) -> Vec<(&'static str, String)> {
        let lists = [
            ("figures", &self.figures),
            ("sliders", &self.sliders),
            ("buttons", &self.buttons),
        ];
        let lists = lists
            .into_iter()
            .filter_map(|(name, list)| Some((name, list.as_ref()?.join(" "))));
        let equations = Equations::NAMED
            .into_iter()
            .filter(|&(_, it)| it == self.equations && it != Equations::default());
        lists
            .chain(equations.map(|(name, _)| ("equations", name.into())))
            .collect()
    }
}
