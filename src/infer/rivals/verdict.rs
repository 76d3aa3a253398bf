//! What a comparison of models comes to, in words.

use super::scores::{Scores, total};
use crate::math::{in_words, percent, significant};

/// Bayes factors under the first are not worth a mention, and those over the second are strong (Kass and Raftery, 1995).
const SLIGHT_FACTOR: f64 = 3.0;
const STRONG_FACTOR: f64 = 20.0;
/// A difference within this many standard errors is none.
const ERRORS: f64 = 2.0;
/// Nor is a difference in elpd of under this much (Sivula, Magnusson, Matamoros and Vehtari, 2025).
const SLIGHT_ELPD: f64 = 4.0;
/// A prior this many times as wide as its posterior could hardly be called too narrow. Any further width is a choice.
const FAIR_NARROWING: f64 = 5.0;
/// That choice is worth naming once it makes a factor of this much.
const TELLING_FACTOR: f64 = 4.0;

pub struct Scored<'a> {
    pub name: &'a str,
    pub scores: Scores,
    pub weight: f64,
}

/// `ranked` has at least two, the one with the greatest evidence first.
pub fn sentence(ranked: &[&Scored]) -> String {
    let best = ranked[0];
    let margin = |other: &Scored| best.scores.evidence.value - other.scores.evidence.value;
    let is_close = |other: &&&Scored| {
        let error = libm::hypot(best.scores.evidence.error, other.scores.evidence.error);
        margin(other) < libm::log(SLIGHT_FACTOR).max(ERRORS * error)
    };
    let close: Vec<_> = ranked.iter().filter(is_close).collect();
    let mut text = if close.len() > 1 {
        let weights = in_words(close.iter().map(|it| percent(it.weight)));
        let names = in_words(close.iter().map(|it| quoted(it)));
        format!("The data cannot tell {names} apart: their weights are {weights}.")
    } else {
        let is_strong = margin(ranked[1]) >= libm::log(STRONG_FACTOR);
        let verb = if is_strong { "favour" } else { "lean towards" };
        format!(
            "The data {verb} {}, with a weight of {} and a log evidence {} above that of {}.",
            quoted(best),
            percent(best.weight),
            significant(margin(ranked[1]), 3),
            quoted(ranked[1])
        )
    };
    let hanging = ranked[1..]
        .iter()
        .find_map(|other| Some((other, wide_prior(best, other, margin(other))?)));
    if let Some((other, unknown)) = hanging {
        text += &format!(
            " That hangs on the wide prior of {unknown} in {}: with a narrower one, that model could do as well or better.",
            quoted(other)
        );
    }
    if let Some(other) = ranked[1..]
        .iter()
        .find(|other| predicts_better(other, best))
    {
        text += &format!(" By elpd, {} predicts the rows better.", quoted(other));
    }
    text
}

/// The unknown whose prior's needless width most explains why `other` lost by `margin`, if such widths do explain it.
fn wide_prior<'a>(best: &Scored, other: &'a Scored, margin: f64) -> Option<&'a str> {
    let penalty = |narrowing: f64| libm::log(narrowing / FAIR_NARROWING).max(0.0);
    let sum = |of: &Scored| {
        of.scores
            .narrowings
            .iter()
            .map(|it| penalty(it.1))
            .sum::<f64>()
    };
    let handicap = sum(other) - sum(best);
    if handicap < libm::log(TELLING_FACTOR) || margin - handicap >= libm::log(SLIGHT_FACTOR) {
        return None;
    }
    let excess = |(name, narrowing): &(String, f64)| {
        let shared = best.scores.narrowings.iter().find(|it| it.0 == *name);
        penalty(*narrowing) - shared.map_or(0.0, |it| penalty(it.1))
    };
    let widest = other
        .scores
        .narrowings
        .iter()
        .max_by(|a, b| excess(a).total_cmp(&excess(b)));
    widest.map(|(name, _)| &name[..])
}

/// The difference of two models' elpd, and its standard error from their differences row by row. Scores of
/// two kinds have none.
pub fn elpd_difference(one: &Scored, other: &Scored) -> [f64; 2] {
    if one.scores.is_sequential != other.scores.is_sequential {
        return [f64::NAN; 2];
    }
    let rows = one.scores.rows.iter().zip(&other.scores.rows);
    total(
        &rows
            .map(|(one, other)| one.elpd - other.elpd)
            .collect::<Vec<_>>(),
    )
}

fn predicts_better(one: &Scored, other: &Scored) -> bool {
    let [difference, error] = elpd_difference(one, other);
    difference > SLIGHT_ELPD.max(ERRORS * error)
}

fn quoted(rival: &Scored) -> String {
    format!("\"{}\"", rival.name)
}
