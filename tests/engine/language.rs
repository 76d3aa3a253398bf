//! What the model language means, and what it says when a model is wrong.

use isocline::model::Model;

#[test]
fn expressions_mean_what_they_do_in_mathematics() {
    let cases = [
        ("2 + 3*4 - 6/3/2", 13.0),
        ("-2^2 + 2^3^2 + 2^-1", 508.5),
        ("2**3 − 1 × 2", 6.0),
        ("1e-3*.5e3 + 1.", 1.5),
        (
            "(1 < 2 < 3) + (3 > 2 > 2) + (1 != 2) + (2 == 2) + (2 >= 3) + (2 ≤ 2)",
            4.0,
        ),
        (
            "if(1 + 1 > 1, min(3, 4), 0) + max(-1, abs(-2)) + sqrt(9)",
            8.0,
        ),
        (
            "exp(0) + log(1) + cos(pi) + sin(0) + tanh(0) + lgamma(2)",
            0.0,
        ),
        ("gamma*β + E + exp + at", 12.0),
    ];
    for (text, expected) in cases {
        let model = Model::parse(&format!(
            "x' = 0\nx(0) = {text} # note\ngamma = 2; β = 3; E = 1; exp = 2; at = 3"
        ))
        .unwrap();
        assert_eq!(
            model.graph.value(model.starts()[0]),
            Some(expected),
            "{text}"
        );
    }
}

#[test]
fn a_model_is_sorted_into_its_parts_whatever_the_order() {
    let source = "R0 = beta/gamma\nobserve I ~ poisson(I)\nS(0) = N - I(0)\ndS/dt = -beta*S*I/N\nI' = beta*S*I/N - gamma*I\n\
                  gamma ~ normal(beta, 1); I(0) ~ lognormal(0, 1); beta ~ gamma(2, 1, max = 9); N = 1e3; k = -2";
    let model = Model::parse(source).unwrap();
    assert_eq!(model.state_names(), ["S", "I"]);
    assert_eq!(model.unknown_names(), ["gamma", "I(0)", "beta"]);
    assert_eq!(model.prior_order, [2, 0, 1]);
    assert_eq!(
        model
            .reported
            .iter()
            .map(|formula| &formula.name)
            .collect::<Vec<_>>(),
        ["R0"]
    );
    assert_eq!(
        model
            .constants
            .iter()
            .map(|constant| &source[constant.bytes.clone()])
            .collect::<Vec<_>>(),
        ["1e3", "-2"]
    );
}

#[test]
fn an_error_gives_its_place_its_cause_and_a_suggestion() {
    let cases = [
        (
            "x' = -rte*x; x(0) = 1; rate = 2",
            (1, 7),
            "`rte` is not defined",
            "`rate`",
        ),
        (
            "x(0) = 1; a = 1\nx' = ax",
            (2, 6),
            "`ax` is not defined",
            "`a*x`",
        ),
        ("x' = 2x; x(0) = 1", (1, 7), "operator is missing", "`*`"),
        (
            "α = 1\nx' = α*(1 - x\nx(0) = 1",
            (2, 8),
            "never closed",
            "`)`",
        ),
        ("x' = x)", (1, 7), "closes nothing", "Remove"),
        ("x' = x +", (1, 9), "statement ends", "Complete"),
        ("x' = -x", (1, 1), "has no start", "x(0) = 1"),
        (
            "x' = -x; x = 1",
            (1, 10),
            "already defined on line 1",
            "`x(0)`",
        ),
        (
            "x' = -x; x(0) = 1; y(0) = 1",
            (1, 20),
            "not a state",
            "y' =",
        ),
        ("x' = -x; x(1) = 1", (1, 12), "always written", "`start`"),
        ("x'' = -x", (1, 3), "Expected `=`", "two equations"),
        (
            "a = b; b = 2*a",
            (1, 1),
            "in terms of itself, through `b`",
            "rate",
        ),
        ("a ~ nromal(0, 1)", (1, 5), "not a distribution", "`normal`"),
        (
            "a ~ normal(0)",
            (1, 5),
            "lacks its argument `sd`",
            "normal(mean, sd)",
        ),
        (
            "a ~ normal(0, 1, mn = 0)",
            (1, 18),
            "no argument `mn`",
            "`min`",
        ),
        ("a ~ uniform(2, 1)", (1, 5), "empty", "low, high"),
        ("a ~ uniform(0, 1, min = 2)", (1, 5), "empty", "Widen"),
        ("a ~ poisson(3)", (1, 5), "must be continuous", "`draw`"),
        ("x' = exq(x); x(0) = 1", (1, 6), "not a function", "`exp`"),
        (
            "r = 1; x' = r(1 - x); x(0) = 1",
            (1, 13),
            "not a function",
            "`r*(...)`",
        ),
        (
            "x' = w*w; x(0) = 1; w = noise()",
            (1, 6),
            "linearly",
            "`ou(...)`",
        ),
        (
            "x' = 0; y' = 0; x(0) = 1; y(0) = x",
            (1, 34),
            "cannot depend on the state `x`",
            "`x(0)`",
        ),
        (
            "x' = 0; x(0) = 1; require x > 0",
            (1, 27),
            "cannot depend on the state",
            "`x(0)`",
        ),
        (
            "x' = 0; x(0) = 1; obsrve y = x",
            (1, 19),
            "does not start any statement",
            "`observe`",
        ),
        (
            "x' = 0; x(0) = 1; observe a, b = cycles(x, x, 1, 1)",
            (1, 34),
            "three columns",
            "period",
        ),
        ("x' = 0; x(0) = 1/0", (1, 16), "no finite value", "division"),
        ("x' = 0; x(0) = 0,5", (1, 17), "comma", "point"),
        ("x' = x $ 2", (1, 8), "no meaning", "Remove"),
        ("time' = 1", (1, 1), "column of the results", "another name"),
        (
            "x' = 0; at t = 24/03/2024: x = 1",
            (1, 16),
            "looks like a date",
            "year, month and day",
        ),
        ("t = 3", (1, 1), "is time", "another name"),
        (
            "x' = nn(x, hidden = [1000, 1000])",
            (1, 21),
            "500,000 weights",
            "narrower",
        ),
    ];
    for (source, (line, column), cause, suggestion) in cases {
        let error = Model::parse(source).expect_err(source);
        let place = error.place.expect(source);
        assert_eq!(
            (place.line, place.column),
            (line, column),
            "{source}: {error}"
        );
        assert!(error.message.contains(cause), "{source}: {error}");
        assert!(
            error
                .hint
                .as_ref()
                .is_some_and(|hint| hint.contains(suggestion)),
            "{source}: {error}"
        );
    }
}

#[test]
fn long_models_parse_without_running_out_of_stack() {
    let lines = |count: usize, line: fn(usize) -> String| {
        (0..count).map(line).collect::<Vec<_>>().join("\n")
    };
    let sum = format!("x(0) = 1; x' = x{}", "+x".repeat(30_000));
    let chain = format!(
        "x(0) = 1; x' = a0; a4000 = x\n{}",
        lines(4000, |at| format!("a{at}=a{}+1", at + 1))
    );
    assert!(
        [sum, chain]
            .iter()
            .all(|source| Model::parse(source).is_ok())
    );
    assert!(
        Model::parse(&format!("a = {}1", "-".repeat(60_000)))
            .unwrap_err()
            .message
            .contains("limit of 128")
    );
}

#[test]
fn a_missing_star_is_mended_by_the_fix() {
    for rate in ["r*x(1 - x)", "rx(1 - x)", "rx*(1 - x)", "r*x*(1 - x)ln(2)"] {
        let mut source = format!("x' = {rate}; x(0) = 1; r = 2");
        for _ in 0..2 {
            let Err(error) = isocline::model::Model::parse(&source) else {
                break;
            };
            source.replace_range(error.place.unwrap().bytes(&source), &error.fix.expect(rate));
        }
        assert!(
            source.starts_with("x' = r*x*(1 - x)")
                && isocline::model::Model::parse(&source).is_ok(),
            "{source}"
        );
    }
    let constant = isocline::model::Model::parse("x' = k(t - 1); k = 2; x(0) = 1").unwrap_err();
    assert_eq!(constant.fix.as_deref(), Some("k*"));
}
