//! Figures of a posterior's draws.

use super::data::{labelled, scattered};
use super::density::{density, sample};
use super::read::{equal_ranges, filled, named_value, scatter};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::math::quantile;
use crate::plot::figure::{MOST_TILES, extent};
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Point, Shape};
use crate::table::{Table, Tables};

/// With more, a panel of the pair plot is under 100 pixels wide.
const MOST_PAIRED: usize = 6;
/// The pair plot's dots, shared out over the square of which it fills half, so that any size draws as quickly.
const DOTS_IN_SQUARE: usize = 18_000;
/// More would fill a cloud in solid.
const MOST_DOTS_PER_PAIR: usize = 2000;
/// Few enough that the exact posterior does not hide the neural one.
const MOST_EXACT_DOTS: usize = 300;
/// With more quantities than this, the panels are small and so are their dots.
const MOST_WITH_LARGE_DOTS: usize = 3;
/// An axis covers these quantiles, so that a stray draw does not squeeze the rest.
const SHOWN_QUANTILES: [f64; 2] = [0.001, 0.999];
/// The same for a prior, whose tails are often long.
const SHOWN_PRIOR_QUANTILES: [f64; 2] = [0.01, 0.99];
/// The same for a model's rows.
const SHOWN_ROW_QUANTILES: [f64; 2] = [0.002, 0.998];
/// The room at each end of an axis, as a share of its span.
const AXIS_MARGIN: f64 = 0.1;
/// A prior is followed this many posterior widths to each side, which leaves the posterior more than a sliver.
const PRIOR_REACH: f64 = 6.0;
/// Keeps a density's peak clear of the top of its panel.
const PEAK_HEADROOM: f64 = 1.05;
/// More would merge into a line along the axis.
const MOST_RUG_DOTS: usize = 300;
/// More chains, or more points of each, would hide one another in a strip.
const MOST_CHAINS: usize = 8;
const POINTS_PER_CHAIN: usize = 150;
const POSTERIOR: Colour = Colour::Series(0);
const TRUTH: Colour = Colour::Series(1);

/// One quantity's draws, with the range in which to show them.
struct Marginal<'a> {
    name: &'a str,
    draws: &'a [f64],
    sorted: Vec<f64>,
    /// Draws by the exact likelihood, to compare a neural method with.
    exact: Option<&'a [f64]>,
    truth: Option<f64>,
    range: [f64; 2],
}

fn read_marginals<'a>(
    tables: &'a Tables,
    draws: &'a Table,
    shown: &Selection,
) -> Vec<Marginal<'a>> {
    let columns = shown.columns(draws).into_iter();
    let marginals = columns.filter_map(|(name, draws)| Marginal::new(tables, name, draws));
    marginals.collect()
}

pub fn pairs(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let draws = filled(tables, "draws")?;
    let selection = Selection::of_draws(
        draws,
        &appearance.options(FigureKind::Posterior),
        MOST_PAIRED,
    );
    let marginals = read_marginals(tables, draws, &selection);
    let side = marginals.len();
    let mut panels = Vec::new();
    for (row, y) in marginals.iter().enumerate() {
        panels.extend(marginals[..row].iter().map(|x| pair(x, y, side)));
        panels.push(y.panel(Vec::new()));
    }
    let caption = match side {
        1 => "How likely each value is, given the data.",
        _ => {
            "Each quantity alone, and each pair together. A slanted cloud means that two trade off."
        }
    };
    let figure = Figure::new(
        FigureKind::Posterior,
        "Posterior",
        caption,
        Arrangement::Triangle(side),
        panels,
    )?;
    Some(selection.noted(figure))
}

/// One panel of a pair plot that has `side` quantities.
fn pair(x: &Marginal, y: &Marginal, side: usize) -> Panel {
    let most = (DOTS_IN_SQUARE / (side * side)).min(MOST_DOTS_PER_PAIR);
    let size = if side > MOST_WITH_LARGE_DOTS {
        1.2
    } else {
        1.7
    };
    let cloud = Shape::Dots(scatter(x.draws, y.draws, most));
    let mut marks = vec![cloud.mark(POSTERIOR).weight(size, 0.25)];
    if let Some((x, y)) = x.exact.zip(y.exact) {
        let cloud = Shape::Dots(scatter(x, y, MOST_EXACT_DOTS));
        marks.push(cloud.mark(Colour::Text).weight(1.0, 0.4));
    }
    marks.extend(x.truth.map(|x| Shape::Vertical(x).mark(TRUTH)));
    marks.extend(y.truth.map(|y| Shape::Horizontal(y).mark(TRUTH)));
    if let Some((x, y)) = x.truth.zip(y.truth) {
        marks.push(Shape::Dots(vec![[x, y]]).mark(TRUTH).weight(4.0, 1.0));
    }
    Panel::new(x.axis(), y.axis(), marks)
}

pub fn marginals(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let prior = filled(tables, "prior")?;
    let draws = filled(tables, "draws")?;
    let selection = Selection::of_draws(
        draws,
        &appearance.options(FigureKind::Marginals),
        MOST_TILES,
    );
    let panels = read_marginals(tables, draws, &selection)
        .into_iter()
        .filter_map(|marginal| {
            let prior = sample(prior.numbers(marginal.name)?);
            Some(marginal.beside_prior(&prior))
        });
    let caption = "The more a posterior narrows from its prior, the more the data had to say.";
    let figure = Figure::new(
        FigureKind::Marginals,
        "Prior and posterior",
        caption,
        Arrangement::Strips,
        panels.collect(),
    )?;
    Some(selection.noted(figure))
}

/// What a model without states or time gives at one value of its unknowns.
pub fn rows(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let data = filled(tables, "data");
    let rows = filled(tables, "rows")?;
    let selection = Selection::of(rows, &appearance.options(FigureKind::Rows), MOST_TILES);
    let mut panels = Vec::new();
    for (name, values) in selection.columns(rows) {
        let values = sample(values);
        let curve = density(
            &values,
            SHOWN_ROW_QUANTILES.map(|share| quantile(&values, share)),
        );
        let mut marks = vec![
            area_under(&curve).mark(POSTERIOR),
            Shape::Line(curve).mark(POSTERIOR).label("model"),
        ];
        let rug = data.and_then(|data| scattered(data, name, None, MOST_RUG_DOTS, Colour::Text));
        let rug = labelled(rug.unwrap_or_default()).into_iter();
        marks.extend(rug.map(|mark| mark.weight(2.6, 0.5)));
        panels.push(Panel::new(Axis::new(name), density_axis(), marks));
    }
    let caption = "How the model's rows are spread, at the sliders' values.";
    let figure = Figure::new(
        FigureKind::Rows,
        "Simulated rows",
        caption,
        Arrangement::Tiles,
        panels,
    )?;
    Some(selection.noted(figure))
}

pub fn traces(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let draws = filled(tables, "draws")?;
    let chains = equal_ranges(draws.numbers(".chain")?);
    let iteration = draws.numbers(".iteration")?;
    let selection = Selection::of_draws(draws, &appearance.options(FigureKind::Traces), MOST_TILES);
    let panels = selection.columns(draws).into_iter().map(|(name, values)| {
        let marks = chains
            .iter()
            .take(MOST_CHAINS)
            .enumerate()
            .map(|(chain, rows)| {
                let points = scatter(
                    &iteration[rows.clone()],
                    &values[rows.clone()],
                    POINTS_PER_CHAIN,
                );
                Shape::Line(points)
                    .mark(Colour::Series(chain))
                    .weight(0.8, 0.7)
            });
        Panel::new(Axis::new("iteration"), Axis::new(name), marks.collect())
    });
    let caption = "One colour a chain. They should overlap, with no trend.";
    let figure = Figure::new(
        FigureKind::Traces,
        "Traces",
        caption,
        Arrangement::Strips,
        panels.collect(),
    )?;
    Some(selection.noted(match chains.len() {
        ..=MOST_CHAINS => figure,
        all => figure.omitting(format!(
            "Only the first {MOST_CHAINS} of the {all} chains are drawn."
        )),
    }))
}

impl<'a> Marginal<'a> {
    fn new(tables: &'a Tables, name: &'a str, draws: &'a [f64]) -> Option<Self> {
        let sorted = sample(draws);
        let truth = named_value(tables, "truth", name);
        let exact = tables
            .get("exact_draws")
            .and_then(|exact| exact.numbers(name));
        let ends = |sorted: &[f64]| SHOWN_QUANTILES.map(|share| quantile(sorted, share));
        let exact_ends = ends(&sample(exact.unwrap_or_default()));
        let [low, high] = extent(ends(&sorted).into_iter().chain(exact_ends).chain(truth))?;
        let margin = AXIS_MARGIN * (high - low);
        let range = [low - margin, high + margin];
        Some(Self {
            name,
            draws,
            sorted,
            exact,
            truth,
            range,
        })
    }

    fn axis(&self) -> Axis {
        Axis::new(self.name).over(Some(self.range))
    }

    fn beside_prior(mut self, prior: &[f64]) -> Panel {
        let [low, high] = self.range;
        let [prior_low, prior_high] = SHOWN_PRIOR_QUANTILES.map(|share| quantile(prior, share));
        let reach = PRIOR_REACH * (high - low);
        self.range = [
            low.min(prior_low.max(low - reach)),
            high.max(prior_high.min(high + reach)),
        ];
        let curve = density(prior, self.range);
        let area = area_under(&curve).mark(Colour::Muted).weight(1.0, 0.25);
        let outline = Shape::Line(curve).mark(Colour::Muted).weight(1.0, 1.0);
        self.panel(vec![area.label("prior"), outline])
    }

    /// Its density and central interval, in front of `marks`.
    fn panel(&self, mut marks: Vec<Mark>) -> Panel {
        let curve = density(&self.sorted, self.range);
        let interval = quantile(&self.sorted, 0.025)..=quantile(&self.sorted, 0.975);
        let mut central = curve.clone();
        central.retain(|point| interval.contains(&point[0]));
        marks.push(Shape::Line(curve).mark(POSTERIOR).label("posterior"));
        marks.push(area_under(&central).mark(POSTERIOR).label("95% interval"));
        if let Some(exact) = self.exact {
            let curve = Shape::Dashes(density(&sample(exact), self.range));
            marks.push(curve.mark(Colour::Text).weight(1.3, 1.0).label("exact"));
        }
        if let Some(truth) = self.truth {
            let rule = Shape::Vertical(truth).mark(TRUTH);
            marks.push(rule.weight(1.4, 1.0).label("truth"));
        }
        let mut panel = Panel::new(self.axis(), density_axis(), marks);
        panel.y.range = panel.extent(1).map(|[_, peak]| [0.0, PEAK_HEADROOM * peak]);
        panel
    }
}

fn density_axis() -> Axis {
    Axis {
        bare: true,
        ..Axis::new("density")
    }
}

fn area_under(curve: &[Point]) -> Shape {
    Shape::Band(curve.iter().map(|&[x, y]| [x, 0.0, y]).collect())
}
