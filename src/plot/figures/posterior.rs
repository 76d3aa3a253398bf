//! Figures of a posterior's draws.

use super::{filled, named_value, quantities, scatter, stretches};
use crate::math::{quantile, sorted};
use crate::plot::figure::extent;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, Ink, Mark, Panel, Point, Shape};
use crate::table::Tables;

const MOST_PAIRED: usize = 6;
const MOST_TILES: usize = 24;
const POSTERIOR: Ink = Ink::Series(0);
const TRUTH: Ink = Ink::Series(1);

/// One quantity's draws, with the range in which to show them.
struct Margin<'a> {
    name: &'a str,
    draws: &'a [f64],
    sorted: Vec<f64>,
    /// Draws by the exact likelihood, to compare a neural method with.
    exact: Option<&'a [f64]>,
    truth: Option<f64>,
    range: [f64; 2],
}

fn margins(tables: &Tables, most: usize) -> Option<Vec<Margin<'_>>> {
    let margins = quantities(filled(tables, "draws")?)
        .take(most)
        .filter_map(|(name, draws)| {
            let sorted = sample(draws);
            let truth = named_value(tables, "truth", name);
            let exact = tables
                .get("exact_draws")
                .and_then(|exact| exact.numbers(name));
            let ends = |sorted: &[f64]| [0.001, 0.999].map(|share| quantile(sorted, share));
            let [low, high] = extent(
                ends(&sorted)
                    .into_iter()
                    .chain(ends(&sample(exact.unwrap_or_default())))
                    .chain(truth),
            )?;
            Some(Margin {
                name,
                draws,
                sorted,
                exact,
                truth,
                range: [low - 0.1 * (high - low), high + 0.1 * (high - low)],
            })
        });
    Some(margins.collect())
}

pub fn pairs(tables: &Tables) -> Option<Figure> {
    let margins = margins(tables, MOST_PAIRED)?;
    let side = margins.len();
    let mut panels = Vec::new();
    for (row, y) in margins.iter().enumerate() {
        for x in &margins[..row] {
            let cloud = Shape::Dots(scatter(
                x.draws,
                y.draws,
                (18_000 / (side * side)).min(2000),
            ));
            let mut marks = vec![
                cloud
                    .mark(POSTERIOR)
                    .weight(if side > 3 { 1.2 } else { 1.7 }, 0.25),
            ];
            let exact = x
                .exact
                .zip(y.exact)
                .map(|(x, y)| Shape::Dots(scatter(x, y, 300)));
            marks.extend(exact.map(|cloud| cloud.mark(Ink::Text).weight(1.0, 0.4)));
            let rules = x
                .truth
                .map(Shape::Vertical)
                .into_iter()
                .chain(y.truth.map(Shape::Horizontal));
            marks.extend(rules.map(|rule| rule.mark(TRUTH)));
            marks.extend(
                x.truth
                    .zip(y.truth)
                    .map(|truth| Shape::Dots(vec![truth.into()]).mark(TRUTH).weight(4.0, 1.0)),
            );
            panels.push(Panel::new(x.axis(), y.axis(), marks));
        }
        panels.push(y.panel(Vec::new()));
    }
    let mut caption = String::from(match side {
        1 => "How likely each value is, given the data.",
        _ => {
            "Each quantity alone, and each pair together. A slanted cloud means that two trade off."
        }
    });
    if quantities(&tables["draws"]).count() > MOST_PAIRED {
        caption += &format!(" Only the first {MOST_PAIRED} are shown.");
    }
    Figure::new("Posterior", caption, Arrangement::Triangle(side), panels)
}

pub fn marginals(tables: &Tables) -> Option<Figure> {
    let prior = filled(tables, "prior")?;
    let panels = margins(tables, MOST_TILES)?
        .into_iter()
        .filter_map(|mut margin| {
            let before = sample(prior.numbers(margin.name)?);
            let [low, high] = margin.range;
            // A long-tailed prior must leave the posterior more than a sliver.
            let reach = 6.0 * (high - low);
            margin.range = [
                low.min(quantile(&before, 0.01).max(low - reach)),
                high.max(quantile(&before, 0.99).min(high + reach)),
            ];
            let curve = density(&before, margin.range);
            Some(margin.panel(vec![
            filled_curve(&curve).mark(Ink::Muted).weight(1.0, 0.25).label("prior"),
            Shape::Line(curve).mark(Ink::Muted).weight(1.0, 1.0),
        ]))
        });
    let caption = "The more a posterior narrows from its prior, the more the data had to say.";
    Figure::new(
        "Prior and posterior",
        caption,
        Arrangement::Strips,
        panels.collect(),
    )
}

/// What a model without states or time gives at one value of its unknowns.
pub fn rows(tables: &Tables) -> Option<Figure> {
    let panels = quantities(filled(tables, "rows")?)
        .take(MOST_TILES)
        .map(|(name, values)| {
            let values = sample(values);
            let curve = density(
                &values,
                [0.002, 0.998].map(|share| quantile(&values, share)),
            );
            let mut marks = vec![
                filled_curve(&curve).mark(POSTERIOR),
                Shape::Line(curve).mark(POSTERIOR).label("model"),
            ];
            let data = filled(tables, "data").and_then(|data| data.numbers(name));
            let rug = data.map(|data| {
                spaced(data.len(), 300)
                    .map(|row| [data[row], 0.0])
                    .collect()
            });
            marks.extend(rug.map(|rug| {
                Shape::Dots(rug)
                    .mark(Ink::Text)
                    .weight(2.6, 0.5)
                    .label("data")
            }));
            Panel::new(
                Axis::new(name),
                Axis {
                    bare: true,
                    ..Axis::new("density")
                },
                marks,
            )
        });
    let caption = "How the model's rows are spread, at the sliders' values.";
    Figure::new(
        "Simulated rows",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )
}

pub fn traces(tables: &Tables) -> Option<Figure> {
    let draws = filled(tables, "draws")?;
    let chains = stretches(draws.numbers(".chain")?);
    let iteration = draws.numbers(".iteration")?;
    let panels = quantities(draws).take(MOST_TILES).map(|(name, values)| {
        let marks = chains.iter().take(8).enumerate().map(|(chain, rows)| {
            let line = Shape::Line(scatter(
                &iteration[rows.clone()],
                &values[rows.clone()],
                150,
            ));
            line.mark(Ink::Series(chain)).weight(0.8, 0.7)
        });
        Panel::new(Axis::new("iteration"), Axis::new(name), marks.collect())
    });
    let caption = "One colour a chain. They should overlap, with no trend.";
    Figure::new("Traces", caption, Arrangement::Strips, panels.collect())
}

impl Margin<'_> {
    fn axis(&self) -> Axis {
        Axis::new(self.name).over(Some(self.range))
    }

    /// Its density and central interval, in front of `marks`.
    fn panel(&self, mut marks: Vec<Mark>) -> Panel {
        let curve = density(&self.sorted, self.range);
        let interval = quantile(&self.sorted, 0.025)..=quantile(&self.sorted, 0.975);
        let central: Vec<_> = curve
            .iter()
            .copied()
            .filter(|point| interval.contains(&point[0]))
            .collect();
        marks.push(Shape::Line(curve).mark(POSTERIOR).label("posterior"));
        marks.push(filled_curve(&central).mark(POSTERIOR).label("95% interval"));
        let exact = self
            .exact
            .map(|exact| Shape::Dashes(density(&sample(exact), self.range)));
        marks.extend(exact.map(|curve| curve.mark(Ink::Text).weight(1.3, 1.0).label("exact")));
        marks.extend(self.truth.map(|truth| {
            Shape::Vertical(truth)
                .mark(TRUTH)
                .weight(1.4, 1.0)
                .label("truth")
        }));
        let mut panel = Panel::new(
            self.axis(),
            Axis {
                bare: true,
                ..Axis::new("density")
            },
            marks,
        );
        panel.y.range = panel.extent(1).map(|[_, peak]| [0.0, 1.05 * peak]);
        panel
    }
}

fn sample(values: &[f64]) -> Vec<f64> {
    sorted(
        spaced(values.len(), 4000)
            .map(|row| values[row])
            .filter(|value| value.is_finite()),
    )
}

fn filled_curve(curve: &[Point]) -> Shape {
    Shape::Band(curve.iter().map(|&[x, y]| [x, 0.0, y]).collect())
}

/// A binned Gaussian kernel estimate over the part of `range` that the sample reaches. The bandwidth is Silverman's
/// (1986), 0.9 (IQR / 1.34) n^(-1/5), and each value is divided by the kernel's weight inside the bins, so that a
/// density piled against a bound stays piled.
fn density(sorted: &[f64], range: [f64; 2]) -> Vec<Point> {
    const BINS: usize = 120;
    let low = quantile(sorted, 0.0).max(range[0]);
    let high = quantile(sorted, 1.0).min(range[1]);
    let step = (high - low) / BINS as f64;
    if !step.is_normal() || step < 0.0 {
        return Vec::new();
    }
    let mut counts = [0.0; BINS];
    for value in sorted.iter().filter(|value| (low..=high).contains(value)) {
        counts[(((value - low) / step) as usize).min(BINS - 1)] += 1.0;
    }
    let spread = ((quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.34).min((high - low) / 4.0);
    let bandwidth = (0.9 * spread * libm::pow(sorted.len() as f64, -0.2) / step).max(0.7);
    let kernel: Vec<_> = (0..BINS)
        .map(|gap| libm::exp(-0.5 * (gap * gap) as f64 / (bandwidth * bandwidth)))
        .collect();
    let points = (0..BINS).map(|bin| {
        let weights = (0..BINS).map(|other| kernel[bin.abs_diff(other)]);
        let smooth = weights
            .clone()
            .zip(counts)
            .map(|(weight, count)| weight * count)
            .sum::<f64>()
            / weights.sum::<f64>();
        [
            low + (bin as f64 + 0.5) * step,
            smooth / (step * sorted.len() as f64),
        ]
    });
    points.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uniform_density_stays_flat_to_its_edges() {
        let values: Vec<_> = (0..4000).map(|index| index as f64 / 2000.0).collect();
        let curve = density(&values, [-1.0, 3.0]);
        assert!(
            !curve.is_empty()
                && curve
                    .iter()
                    .all(|[x, y]| (0.0..2.0).contains(x) && (y - 0.5).abs() < 0.01)
        );
    }
}
