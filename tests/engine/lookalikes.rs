//! Names that people know from elsewhere work, or are refused without a button that writes something else.

use crate::support::{attempt, column, run};

fn study(rate: &str, more: &str) -> String {
    format!(
        "model = \"\"\"\nx' = {rate}\nx(0) = 0\n{more}\n\"\"\"\n[simulate]\nuntil = 1\nevery = 1\n"
    )
}

#[test]
fn composed_functions_have_their_known_integrals() {
    let e = std::f64::consts::E;
    let integrals = [
        ("tan(t)", -1_f64.cos().ln()),
        ("log10(1 + t)", (4_f64.ln() - 1.0) / 10_f64.ln()),
        ("inv_logit(t)", ((1.0 + e) / 2.0).ln()),
        ("atan(t)", std::f64::consts::FRAC_PI_4 - 2_f64.ln() / 2.0),
        // From SciPy's quadrature.
        ("normal_cdf(t)", 0.684_373_190_2),
        ("normal_cdf(1 + 2*t, 1, 2)", 0.684_373_190_2),
        ("logit(inv_logit(3*t))", 1.5),
    ];
    for (rate, right) in integrals {
        let end = column(&run(&study(rate, "")), "trajectory", "x")[1];
        assert!((end - right).abs() < 1e-5, "{rate}: {end} for {right}");
    }
}

#[test]
fn a_function_that_is_lacking_is_not_mended_into_another() {
    for name in ["sinh", "cosh", "atan2", "asin", "log2", "sign", "expm1"] {
        let error = attempt(&study(&format!("{name}(t)"), ""), &[]).unwrap_err();
        assert!(error.fix.is_none(), "{error}");
        assert!(!error.to_string().contains("Did you mean"), "{error}");
    }
    let slip = attempt(&study("sqtr(t)", ""), &[]).unwrap_err();
    assert_eq!(slip.fix.as_deref(), Some("sqrt"));
}

#[test]
fn a_distribution_that_is_lacking_is_not_mended_into_another() {
    let with_law = |law: &str| attempt(&study("1", &format!("observe y ~ {law}(2, 3)")), &[]);
    for law in ["neg_binomial", "nbinom", "inv_gamma"] {
        let error = with_law(law).unwrap_err();
        assert!(error.fix.is_none(), "{error}");
    }
    let message = with_law("neg_binomial").unwrap_err().to_string();
    assert!(message.contains("negative_binomial(mean, dispersion)"));
    assert!(with_law("neg_binomial_2").is_ok());
}
