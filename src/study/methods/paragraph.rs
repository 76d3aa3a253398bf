//! The paragraph itself, and its references.

use super::rows;
use crate::model::syntax::{self, Form};
use crate::model::{Dynamics, Kinetics, Model};
use crate::report::{Kind, Method, Report, Sampler};
use crate::solve::{Scheme, Settings};
use crate::study::edit::Draft;
use crate::study::format::Study;

const NUTS: &str = "Hoffman and Gelman (2014). The No-U-Turn sampler: adaptively setting path lengths in Hamiltonian \
                    Monte Carlo. Journal of Machine Learning Research 15, 1593–1623.";
const SPLIT: &str = "Shahbaba, Lan, Johnson and Neal (2014). Split Hamiltonian Monte Carlo. Statistics and \
                     Computing 24, 339–349.";
const FLOWS: &str = "Papamakarios, Sterratt and Murray (2019). Sequential neural likelihood: fast likelihood-free \
                     inference with autoregressive flows. AISTATS, PMLR 89, 837–848.";
const IMPORTANCE: &str = "Cornuet, Marin, Mira and Robert (2012). Adaptive multiple importance sampling. \
                          Scandinavian Journal of Statistics 39, 798–812.";
const RHAT: &str = "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, folding, and \
                    localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16, 667–718.";
const NETWORKS: &str = "Rackauckas and others (2020). Universal differential equations for scientific machine learning. arXiv:2001.04385.";
const FORMULAS: &str = "Brunton, Proctor and Kutz (2016). Discovering governing equations from data by sparse \
                        identification of nonlinear dynamical systems. PNAS 113, 3932–3937.";
/// A table, and a source of the method behind it.
const TABLE_SOURCES: [(&str, &str); 4] = [
    (
        "comparison",
        "Meng and Wong (1996). Simulating ratios of normalizing constants via a simple identity: a theoretical \
                    exploration. Statistica Sinica 6, 831–860.",
    ),
    (
        "comparison",
        "Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out \
                    cross-validation and WAIC. Statistics and Computing 27, 1413–1432.",
    ),
    (
        "backtest",
        "Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation. Journal of the \
                  American Statistical Association 102, 359–378.",
    ),
    (
        "branches",
        "Keller (1977). Numerical solution of bifurcation and nonlinear eigenvalue problems. In Applications of \
                  Bifurcation Theory, Academic Press, 359–384.",
    ),
];

/// Of how a file was read, it gives only what chose its rows.
pub fn paragraph(study: &Draft, report: &Report) -> String {
    let checks = report.checks.iter().map(|check| {
        let lead = if check.passed { "" } else { "A check failed: " };
        format!("{lead}{}", check.message())
    });
    ending_with(
        study,
        report,
        checks.chain([report.headline.clone()]).collect(),
    )
}

/// The same for a reader who has the checks and the answer already.
pub fn without_findings(study: &Draft, report: &Report) -> String {
    ending_with(study, report, Vec::new())
}

fn ending_with(study: &Draft, report: &Report, findings: Vec<String>) -> String {
    let source = study.string("model").unwrap_or_default();
    let model = Model::parse(source).unwrap_or_default();
    let statements = syntax::parse(source).unwrap_or_default();
    let part = |lead: &str, belongs: &dyn Fn(&Form) -> bool| {
        let texts: Vec<_> = statements
            .iter()
            .filter(|it| belongs(&it.form))
            .map(|it| &source[it.bytes.clone()])
            .collect();
        (!texts.is_empty()).then(|| format!("{lead} {}.", texts.join("; ")))
    };
    let is_prior = |form: &Form| {
        matches!(
            form,
            Form::Prior(..) | Form::StartPrior(..) | Form::Require(_)
        )
    };
    let is_observation = |form: &Form| matches!(form, Form::Observe(..) | Form::ObserveFrom(..));

    let seed = study
        .get("seed")
        .map_or("seed 1".into(), |seed| format!("seed {seed}"));
    let mut sentences = vec![format!(
        "The analysis used Isocline {}, with {seed}.",
        crate::BUILD
    )];
    sentences.extend(part("The model was", &|form| {
        !is_prior(form) && !is_observation(form)
    }));
    sentences.extend(part("The priors were", &is_prior));
    sentences.extend(part("The data entered through", &is_observation));
    if let Ok(study) = Study::parse(&study.to_string()) {
        sentences.extend(rows::sentences(&study, &report.tables));
        for (noun, variants) in study
            .infer
            .iter()
            .flat_map(|it| [("scenario", &it.scenarios), ("rival", &it.models)])
        {
            sentences.extend(variants.iter().map(|(name, lines)| match lines.trim() {
                "" => format!("The {noun} \"{name}\" was the model as it is."),
                lines => format!("The {noun} \"{name}\" had {}.", lines.replace('\n', "; ")),
            }));
        }
        sentences.extend(model.reactions.as_ref().map(|_| kinetics(&study.solver)));
        let has_noise = model.dynamics() == Dynamics::Stochastic
            || study.solver.reactions == Kinetics::Diffusion;
        let is_integrated = has_noise && study.solver.reactions != Kinetics::Jumps;
        if is_integrated && report.kind.method() != Some(Method::Kalman) {
            sentences.push(integration(&study.solver));
        }
    }
    sentences.extend(report.notes.iter().cloned());
    sentences.extend(findings);
    sentences.push(format!("The result's digest is {}.", report.digest()));
    let text = sentences.join(" ").replace('`', "");

    let mut sources = sources(report.kind);
    let used = TABLE_SOURCES
        .iter()
        .filter(|(table, _)| report.tables.contains_key(*table));
    sources.extend(used.map(|(_, source)| source));
    sources.sort_unstable();
    if sources.is_empty() {
        text
    } else {
        format!("{text}\n\nReferences\n{}", sources.join("\n"))
    }
}

fn kinetics(solver: &Settings) -> String {
    let way = match solver.reactions {
        Kinetics::Rates => "differential equations",
        Kinetics::Jumps => {
            "jumps, by Gillespie's direct method, with weak trapezoidal tau-leaping wherever counts were large"
        }
        Kinetics::Diffusion => "the chemical Langevin equation",
    };
    format!("The reactions were run as {way}.")
}

fn integration(solver: &Settings) -> String {
    let scheme = match solver.scheme() {
        Scheme::Euler => "the Euler-Maruyama method",
        Scheme::Platen => "Platen's explicit scheme of weak order 2",
    };
    let step = solver.step.map(|step| format!(" with a step of {step}"));
    format!(
        "The equations were integrated by {scheme}{}.",
        step.unwrap_or_default()
    )
}

fn sources(kind: Kind) -> Vec<&'static str> {
    let mut sources = Vec::new();
    match kind {
        Kind::Infer(inference) => {
            if matches!(inference.method, Method::Neural { .. }) {
                sources.push(FLOWS);
            }
            if inference.method != Method::Baseline {
                sources.push(RHAT);
            }
            if inference.sampler == Sampler::Nuts {
                sources.push(NUTS);
            }
            if inference.sampler == Sampler::Hamiltonian {
                sources.push(SPLIT);
            }
            if inference.sampler == Sampler::Importance {
                sources.push(IMPORTANCE);
            }
        }
        Kind::Learn { formulas } => {
            sources.push(NETWORKS);
            sources.extend(formulas.then_some(FORMULAS));
        }
        Kind::Preview | Kind::Simulate(_) | Kind::Sweep => {}
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::posterior::Contraction;
    use crate::report::{Finding, Inference};

    #[test]
    fn it_names_the_scheme_that_was_used() {
        for (solver, scheme) in [
            ("", "Platen's"),
            ("step = 0.1", "Maruyama method with a step of 0.1"),
        ] {
            let text = format!("model = \"x' = noise(); x(0) = 0\"\n[solver]\n{solver}");
            let text = paragraph(&Draft::parse(&text).unwrap(), &Report::default());
            assert!(text.contains(scheme), "{text}");
        }
    }

    #[test]
    fn it_says_how_reactions_were_run() {
        for (kinetics, words) in [("jumps", "Gillespie's"), ("diffusion", "Langevin")] {
            let model = "model = \"X -> @ X; X(0) = 9\"";
            let text = format!("{model}\n[solver]\nreactions = \"{kinetics}\"");
            let text = paragraph(&Draft::parse(&text).unwrap(), &Report::default());
            assert!(text.contains(words), "{text}");
            assert_eq!(text.contains("Platen's"), kinetics == "diffusion");
        }
    }

    #[test]
    fn it_cites_only_what_was_used_and_owns_up_to_failures() {
        let study =
            Draft::parse("seed = 7\nmodel = \"x' = -k*x; x(0) = 1; k ~ uniform(0, 1)\"\n[infer]")
                .unwrap();
        let report = Report {
            kind: Kind::Infer(Inference {
                method: Method::Exact,
                sampler: Sampler::Nuts,
                unquoted: 2,
            }),
            notes: vec!["A note may mention neural likelihood.".into()],
            data_notes: vec!["Commas part the cells.".into()],
            checks: vec![Finding::Contraction(Contraction::Nothing).into()],
            ..Report::default()
        };
        let text = paragraph(&study, &report);
        for wanted in [
            "seed 7",
            "priors were k ~ uniform(0, 1).",
            "A check failed: The posterior",
            "Hoffman",
            "Vehtari",
        ] {
            assert!(text.contains(wanted), "{wanted} is not in {text}");
        }
        for unwanted in ["Papamakarios", "Maruyama", "Commas", "The table has"] {
            assert!(!text.contains(unwanted), "{unwanted} is in {text}");
        }
    }
}
