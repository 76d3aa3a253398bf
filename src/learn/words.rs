//! What a fit comes to, in plain words: its checks, its headline and its notes.

use super::formulas::Recovered;
use super::member::Trained;
use super::scores::Score;
use super::{Problem, ensemble};
use crate::math::{in_words, significant};
use crate::model::Model;
use crate::table::Check;

fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 2))
}

pub fn checks(
    problem: &Problem,
    members: &[Trained],
    pooled: &ensemble::Pooled,
    scores: &[(&str, Score)],
) -> Vec<Check> {
    // A constant's error is one scale, so a free run's error as a share of the scale compares the two.
    let free_error = ensemble::median(members.iter().map(|member| member.free_error));
    let fits = free_error < ensemble::BETTER_THAN_CONSTANT;
    let size = if free_error < 10.0 {
        format!("{} of a constant's", percent(free_error))
    } else {
        "far beyond a constant's".into()
    };
    let mut checks = vec![Check::new(
        "fit",
        fits,
        match fits {
            true => format!(
                "Run freely from the start, the model's error on the training data is {size}."
            ),
            false => format!(
                "The fit is no better than a constant: run freely from the start, its error is {size}. \
                 Check the known terms and the starts, give the networks other inputs, or choose a shorter window."
            ),
        },
    )];
    let times = problem
        .timelines
        .iter()
        .flat_map(|timeline| &timeline.moments);
    let lost = times
        .zip(pooled.states.chunks(problem.model.states.len()))
        .find(|(_, states)| {
            states
                .iter()
                .zip(&problem.scales)
                .any(|(state, scale)| state.is_nan() || state.abs() > 1e6 * scale)
        });
    let own = scores[0].1.relative;
    let mean = scores[scores.len() - 1].1.relative;
    let [shown, of_mean] = [own, mean].map(|rmse| format!("{} sd", significant(rmse, 2)));
    let formula_is_sound = scores
        .iter()
        .any(|(name, score)| *name == "formula" && score.relative < mean / 2.0);
    let advice = if formula_is_sound {
        "Use the formula's forecast, which holds up."
    } else {
        "Train on more of the data, or forecast less far."
    };
    checks.extend(match lost {
        Some((moment, _)) => Some(Check::new(
            "forecast",
            false,
            format!("The networks' forecast blows up near t = {}. {advice}", significant(moment.time, 4)),
        )),
        None if own.is_nan() => None,
        None if own < mean => Some(Check::new(
            "forecast",
            true,
            format!("After training, the networks' RMSE is {shown}, against {of_mean} for the mean."),
        )),
        None => Some(Check::new(
            "forecast",
            false,
            format!("After training, the networks' RMSE of {shown} is no better than the mean's {of_mean}. {advice}"),
        )),
    });
    checks
}

pub fn headline(
    model: &Model,
    fit: &Check,
    recovered: Option<&Recovered>,
    network: &Trained,
    scores: &[(&str, Score)],
    against_truth: bool,
) -> String {
    if !fit.passed {
        let beats_naive = scores[scores.len() - 2..]
            .iter()
            .all(|(_, naive)| scores[0].1.relative < 0.9 * naive.relative);
        return match beats_naive {
            true => {
                "Left to itself the learned model drifts from the data, so its terms should not be trusted. \
                     Set out from the last observation, its forecast does beat the naive ones."
            }
            false => "The learned model does not follow the data, so its terms and forecast should not be trusted.",
        }
        .into();
    }
    let mut sentence = match recovered {
        Some(recovered) => {
            let terms: Vec<_> = model
                .terms()
                .zip(&recovered.formulas)
                .map(|(name, [_, short])| format!("{name} = {short}"))
                .collect();
            let lead = match recovered.rivals(network) {
                true => "The simplest formula that fits is",
                false => "The networks follow the data better than any formula. The nearest is",
            };
            format!("{lead} {}.", terms.join(", with "))
        }
        None => "The networks follow the data.".into(),
    };
    let own = scores[..scores.len() - 2]
        .iter()
        .filter(|(_, score)| score.relative.is_finite());
    let own: Vec<_> = own
        .map(|(name, score)| format!("{} sd by {name}", significant(score.relative, 2)))
        .collect();
    if !own.is_empty() {
        sentence += &format!(
            " The forecast's RMSE against {} is {}.",
            if against_truth {
                "the truth"
            } else {
                "the held-out data"
            },
            own.join(" and ")
        );
    }
    sentence
}

pub fn notes(
    problem: &Problem,
    members: &[Trained],
    trained: usize,
    stopped: bool,
    recovered: Option<&Recovered>,
) -> Vec<String> {
    let worse = recovered.filter(|recovered| !recovered.rivals(&members[0]));
    let notes = [
        stopped.then(|| "Training was stopped early. This is the best fit so far.".into()),
        (members.len() < trained).then(|| match members.len() {
            1 => format!("Of {trained} fits, the data clearly favour one, which gives the forecast."),
            count => format!("The forecast pools the {count} of {trained} fits that the data support best."),
        }),
        (members[0].fit.slack > 0.0 && !stopped).then(|| {
            "The data wander more than one smooth run can explain. \
             So the curve is nudged by each observation, and the forecast sets out from the last."
                .into()
        }),
        problem.has_logs().then(|| {
            let states = problem.model.states.iter().zip(&problem.log_units).filter(|(_, unit)| unit.is_some());
            let names = in_words(states.map(|(state, _)| format!("`{}`", state.name)));
            format!("The data are better explained with {names} kept above zero, by rates that vanish there.")
        }),
        recovered.and_then(|recovered| recovered.runner_up.as_ref()).map(|formulas| {
            let terms: Vec<_> =
                problem.model.terms().zip(formulas).map(|(name, formula)| format!("`{name} = {formula}`")).collect();
            format!("The data can hardly tell that formula from {}.", terms.join(", with "))
        }),
        worse.map(|_| {
            "No formula in the library fits as well as the networks do. \
             Add candidates with `library` under `[learn]`."
                .into()
        }),
    ];
    notes.into_iter().flatten().collect()
}
