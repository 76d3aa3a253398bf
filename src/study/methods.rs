//! A paragraph for a paper's methods section. It says only what the study and its report say.

use super::edit::Draft;
use crate::model::Dynamics;
use crate::model::Model;
use crate::model::syntax::{self, Form};
use crate::table::Report;

/// Words by which a report names a method, and that method's source.
const SOURCES: [(&[&str], &str); 4] = [
    (
        &["NUTS", "No-U-Turn"],
        "Hoffman and Gelman (2014). The No-U-Turn sampler: adaptively setting path lengths in Hamiltonian Monte Carlo. \
         Journal of Machine Learning Research 15, 1593–1623.",
    ),
    (
        &[
            "neural likelihood",
            "Neural likelihood",
            "autoregressive flow",
        ],
        "Papamakarios, Sterratt and Murray (2019). Sequential neural likelihood: fast likelihood-free inference with \
         autoregressive flows. AISTATS, PMLR 89, 837–848.",
    ),
    (
        &["R-hat"],
        "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, folding, and localization: an \
         improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16, 667–718.",
    ),
    (
        &["Tsit5"],
        "Tsitouras (2011). Runge-Kutta pairs of order 5(4) satisfying only the first column simplifying assumption. \
         Computers & Mathematics with Applications.",
    ),
];
const NETWORKS: &str = "Rackauckas and others (2020). Universal differential equations for scientific machine learning. arXiv:2001.04385.";
const FORMULAS: &str = "Brunton, Proctor and Kutz (2016). Discovering governing equations from data by sparse \
                        identification of nonlinear dynamical systems. PNAS 113, 3932–3937.";

/// `routine` notes, such as those on how a file was read, are left out.
pub fn paragraph(study: &Draft, report: &Report, routine: &[String]) -> String {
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
    if let Some(data) = report.tables.get("data") {
        let how = if study.has("data.file") || study.has("data.text") {
            "observed"
        } else {
            "simulated"
        };
        sentences.push(format!("There were {} rows of {how} data.", data.rows()));
    }
    if model.dynamics() == Dynamics::Stochastic {
        let step = study
            .get("solver.step")
            .map(|step| format!(" with a step of {step}"))
            .unwrap_or_default();
        sentences.push(format!(
            "The equations were integrated by the Euler-Maruyama method{step}."
        ));
    }
    sentences.extend(
        report
            .notes
            .iter()
            .filter(|note| !routine.contains(note))
            .cloned(),
    );
    sentences.extend(report.checks.iter().map(|check| match check.passed {
        true => check.message.clone(),
        false => format!("A check failed: {}", check.message),
    }));
    sentences.extend([
        report
            .headline
            .split(" The table has")
            .next()
            .unwrap_or_default()
            .into(),
        format!("The result's digest is {}.", report.digest()),
    ]);
    let text = sentences.join(" ").replace('`', "");

    let named = SOURCES
        .iter()
        .filter(|(words, _)| words.iter().any(|word| text.contains(word)));
    let mut sources: Vec<_> = named.map(|&(_, source)| source).collect();
    sources.extend((study.task() == "learn").then_some(NETWORKS));
    sources.extend(report.tables.contains_key("formulas").then_some(FORMULAS));
    sources.sort_unstable();
    if sources.is_empty() {
        text
    } else {
        format!("{text}\n\nReferences\n{}", sources.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Check;

    #[test]
    fn it_cites_only_what_was_used_and_owns_up_to_failures() {
        let study =
            Draft::parse("seed = 7\nmodel = \"x' = -k*x; x(0) = 1; k ~ uniform(0, 1)\"\n[infer]")
                .unwrap();
        let checks = vec![Check::new("convergence", false, "R-hat is 1.3.")];
        let text = paragraph(
            &study,
            &Report {
                notes: vec!["NUTS drew them.".into()],
                checks,
                ..Report::default()
            },
            &[],
        );
        for wanted in [
            "seed 7",
            "priors were k ~ uniform(0, 1).",
            "A check failed: R-hat",
            "Hoffman",
            "Vehtari",
        ] {
            assert!(text.contains(wanted), "{wanted} is not in {text}");
        }
        assert!(!text.contains("Papamakarios") && !text.contains("Maruyama"));
    }
}
