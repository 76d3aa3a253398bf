//! Diagrams at many draws of a posterior: an interval for each bifurcation, and the chance of each regime.

use super::diagram::Diagram;
use super::field::Field;
use super::skeleton::Skeleton;
use super::stability::Kind;
use super::tables::{draw, meaning, sentence};
use crate::analysis::{INTERVAL, interval_in_words};
use crate::error::Result;
use crate::math::{in_words, percent, quantile, sorted};
use crate::report::Report;
use crate::table::Table;
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

const DRAWS_PER_TASK: usize = 25;
/// A draw sets out from the central diagram's equilibria, and so needs few random places of its own.
const TRIES: usize = 4;
/// Regimes are told at this many values, and one more.
const VALUES: usize = 100;
/// A point or a regime with less chance than this is not spoken of, and one with more than the second is as good as sure.
const LEAST_CHANCE: f64 = 0.025;
const SURE: f64 = 0.975;

#[derive(Serialize, Deserialize)]
pub struct Diagrams {
    skeleton: Rc<Skeleton>,
    roots: Rc<Vec<Vec<f64>>>,
    draws: Vec<Vec<f64>>,
}

/// What is kept of one draw's diagram.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    points: Vec<(Role, f64)>,
    regimes: Vec<String>,
    /// At the value that the number has in the draw itself, if that is within the range.
    own_regime: Option<String>,
}

/// What makes a bifurcation of one draw the same as one of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Role {
    kind: Kind,
    period: usize,
    is_stable_below: Option<bool>,
    /// How many of the same come at lower values.
    rank: usize,
}

impl Task for Diagrams {
    const NAME: &'static str = "diagrams";
    type Output = Vec<Outline>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let skeleton = &*self.skeleton;
        let mut field = Field::new(skeleton);
        let mut outlines = Vec::new();
        for values in &self.draws {
            field.fix(values);
            let diagram = Diagram::new(&mut field, TRIES, &self.roots, context).await?;
            let mut points: Vec<(Role, f64)> = Vec::new();
            for point in &diagram.bifurcations {
                let mut role = Role {
                    kind: point.kind,
                    period: point.period,
                    is_stable_below: point.is_stable_below,
                    rank: 0,
                };
                while points.iter().any(|it| it.0 == role) {
                    role.rank += 1;
                }
                points.push((role, skeleton.value_at(point.place[field.size()])[0]));
            }
            let own = skeleton.share_of(values[skeleton.parameter]);
            outlines.push(Outline {
                points,
                regimes: shares()
                    .map(|share| diagram.regime(&mut field, share))
                    .collect(),
                own_regime: (0.0..=1.0)
                    .contains(&own)
                    .then(|| diagram.regime(&mut field, own)),
            });
        }
        Ok(outlines)
    }
}

fn shares() -> impl Iterator<Item = f64> {
    (0..=VALUES).map(|index| index as f64 / VALUES as f64)
}

/// Adds `branches` at the draws' medians, `bifurcations` and `regimes` over them all, and a sentence. In a draw, the
/// number that varies has its fitted value, or its constant one, or NaN.
pub async fn over_draws(
    skeleton: Skeleton,
    draws: &[Vec<f64>],
    report: &mut Report,
    context: &Context,
) -> Result<()> {
    let median = |at: usize| quantile(&sorted(draws.iter().map(|draw| draw[at])), 0.5);
    let medians: Vec<_> = (0..draws[0].len()).map(median).collect();
    let skeleton = Rc::new(skeleton);
    let central = draw(&mut Field::new(&skeleton), &medians, report, context).await?;
    let roots = Rc::new(central.roots);
    let tasks = draws.chunks(DRAWS_PER_TASK).map(|own| Diagrams {
        skeleton: skeleton.clone(),
        roots: roots.clone(),
        draws: own.to_vec(),
    });
    let outlines: Vec<_> = context.map(tasks).await?.into_iter().flatten().collect();
    let chance = |count: usize| count as f64 / outlines.len() as f64;

    let mut values = IndexMap::<Role, Vec<f64>>::new();
    for &(role, value) in outlines.iter().flat_map(|it| &it.points) {
        values.entry(role).or_default().push(value);
    }
    let point = |(role, values): (Role, Vec<f64>)| {
        let values = sorted(values);
        (
            role,
            INTERVAL.map(|(_, share)| quantile(&values, share)),
            chance(values.len()),
        )
    };
    let mut points: Vec<_> = values
        .into_iter()
        .map(point)
        .filter(|it| it.2 >= LEAST_CHANCE)
        .collect();
    points.sort_by(|a, b| a.1[1].total_cmp(&b.1[1]));
    let table = Table::new()
        .with_text("kind", points.iter().map(|it| it.0.kind.name()))
        .with_numbers("value", points.iter().map(|it| it.1[1]))
        .with_numbers("low", points.iter().map(|it| it.1[0]))
        .with_numbers("high", points.iter().map(|it| it.1[2]))
        .with_numbers("chance", points.iter().map(|it| it.2));
    report.tables.insert("bifurcations".into(), table);
    report
        .tables
        .insert("regimes".into(), regimes(&skeleton, &outlines));

    let clause = |&(role, interval, chance): &(Role, [f64; 3], f64)| {
        let doubt = if chance < SURE {
            format!(" in {} of the draws", percent(chance))
        } else {
            String::new()
        };
        let meaning = meaning(role.kind, role.period, role.is_stable_below);
        format!(
            "{} at {}{doubt}{meaning}",
            role.kind.in_words(),
            interval_in_words(interval)
        )
    };
    let mut text = sentence(
        &skeleton,
        points.iter().map(clause).collect(),
        "no bifurcation",
    );
    let mut own = IndexMap::<_, usize>::new();
    for regime in outlines.iter().filter_map(|it| it.own_regime.as_ref()) {
        *own.entry(regime).or_default() += 1;
    }
    own.sort_by(|_, a, _, b| b.cmp(a));
    if chance(own.values().sum()) >= SURE {
        let likely = own
            .iter()
            .filter(|(_, count)| chance(**count) >= LEAST_CHANCE);
        let chances = likely.map(|(regime, &count)| {
            format!("\"{regime}\" with a chance of {}", percent(chance(count)))
        });
        text += &format!(
            " At its own {}, it is {}.",
            skeleton.name,
            in_words(chances)
        );
    }
    report.answers.push(text);
    report.notes.push(format!(
        "The branches are at the posterior's medians. The bifurcations' intervals and the regimes are over {} draws.",
        outlines.len()
    ));
    Ok(())
}

/// The number that varies, and then each regime's chance.
fn regimes(skeleton: &Skeleton, outlines: &[Outline]) -> Table {
    let mut chances = IndexMap::<&str, Vec<f64>>::new();
    for index in 0..=VALUES {
        for outline in outlines {
            let own = chances
                .entry(&outline.regimes[index])
                .or_insert_with(|| vec![0.0; VALUES + 1]);
            own[index] += 1.0;
        }
    }
    let table = Table::new().with_numbers(
        &skeleton.name,
        shares().map(|share| skeleton.value_at(share)[0]),
    );
    chances.into_iter().fold(table, |table, (regime, counts)| {
        table.with_numbers(
            regime,
            counts.iter().map(|count| count / outlines.len() as f64),
        )
    })
}
