//! Which figure a figure is. `docs/page.md` says what each shows.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FigureKind {
    Series,
    Phase,
    Rows,
    PriorCurves,
    Cycles,
    Record,
    Posterior,
    Marginals,
    Traces,
    Predictive,
    Forecast,
    Terms,
    Loss,
    Calibration,
    Bank,
    Grid,
    Runs,
    Sweep,
    Differences,
    CaseOrbits,
    CasePosteriors,
    CaseForecasts,
    CaseLosses,
}

impl FigureKind {
    /// Names its file, and picks it for an embed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Series => "series",
            Self::Phase => "phase",
            Self::Rows => "rows",
            Self::PriorCurves => "prior_curves",
            Self::Cycles => "cycles",
            Self::Record => "record",
            Self::Posterior => "posterior",
            Self::Marginals => "marginals",
            Self::Traces => "traces",
            Self::Predictive => "predictive",
            Self::Forecast => "forecast",
            Self::Terms => "terms",
            Self::Loss => "loss",
            Self::Calibration => "calibration",
            Self::Bank => "bank",
            Self::Grid => "grid",
            Self::Runs => "runs",
            Self::Sweep => "sweep",
            Self::Differences => "differences",
            Self::CaseOrbits => "case_orbits",
            Self::CasePosteriors => "case_posteriors",
            Self::CaseForecasts => "case_forecasts",
            Self::CaseLosses => "case_losses",
        }
    }
}
