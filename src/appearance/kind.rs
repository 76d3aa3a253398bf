//! Which figure a figure is. `docs/figures.md` says what each shows.

macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FigureKind {
            $($kind,)*
        }

        impl FigureKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// Names its file, its options in a study, and picks it for an embed.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    Series = "series",
    Spread = "spread",
    Phase = "phase",
    Rows = "rows",
    PriorCurves = "prior_curves",
    Cycles = "cycles",
    Record = "record",
    Posterior = "posterior",
    Marginals = "marginals",
    Levels = "levels",
    Traces = "traces",
    Predictive = "predictive",
    Forecast = "forecast",
    Walks = "walks",
    Scenarios = "scenarios",
    Backtest = "backtest",
    Skill = "skill",
    Comparison = "comparison",
    Branches = "branches",
    Regimes = "regimes",
    Terms = "terms",
    Loss = "loss",
    Calibration = "calibration",
    Bank = "bank",
    Grid = "grid",
    Runs = "runs",
    Sweep = "sweep",
    Differences = "differences",
    CaseSeries = "case_series",
    CaseOrbits = "case_orbits",
    CasePosteriors = "case_posteriors",
    CaseForecasts = "case_forecasts",
    CaseLosses = "case_losses",
}

impl FigureKind {
    /// Whether it shows the data with the fit through them.
    pub fn is_fit(self) -> bool {
        matches!(self, Self::Predictive | Self::Forecast)
    }
}
