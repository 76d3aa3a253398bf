//! The views of a study's outputs, and which figures and tables each holds.
//!
//! A new one is a variant and its rows here. Its tab shows whenever it has something in it.

use isocline::plot::{Figure, FigureKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum View {
    /// The preview, which needs no run.
    Explore,
    /// The result that was saved with the study, until there is a run.
    Saved,
    /// The sentence, the verdict, and the data with the fit through them.
    Result,
    Parameters,
    Terms,
    Forecast,
    /// A scenario on trial, which needs no run of its own.
    WhatIf,
    Scenarios,
    Backtest,
    Rivals,
    Bifurcations,
    Diagnostics,
    Tables,
}

impl View {
    /// Those that a run fills, in the order of their tabs.
    pub const OF_RUN: [Self; 11] = [
        Self::Result,
        Self::Parameters,
        Self::Terms,
        Self::Forecast,
        Self::Scenarios,
        Self::Backtest,
        Self::Rivals,
        Self::Bifurcations,
        Self::WhatIf,
        Self::Diagnostics,
        Self::Tables,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Explore => "Explore",
            Self::Saved => "Last result",
            Self::Result => "Result",
            Self::Parameters => "Parameters",
            Self::Terms => "Terms",
            Self::Forecast => "Forecast",
            Self::WhatIf => "What if",
            Self::Scenarios => "Scenarios",
            Self::Backtest => "Backtest",
            Self::Rivals => "Rivals",
            Self::Bifurcations => "Bifurcations",
            Self::Diagnostics => "Diagnostics",
            Self::Tables => "Tables",
        }
    }

    pub fn name(self) -> String {
        self.title().to_lowercase().replace(' ', "-")
    }

    /// Its tables are short, and say more than its figures.
    pub fn leads_with_tables(self) -> bool {
        self == Self::Parameters
    }

    /// Short tables that answer a view's question stand open in it. The rest are folded under `Tables`.
    pub fn of_table(name: &str) -> Self {
        match name {
            "scores" | "sweep" | "reports" => Self::Result,
            "scenarios" => Self::Scenarios,
            "backtest" => Self::Backtest,
            "comparison" | "rival_parameters" => Self::Rivals,
            "bifurcations" => Self::Bifurcations,
            "parameters" | "fitted" => Self::Parameters,
            _ => Self::Tables,
        }
    }

    /// Where a figure goes in a result that has `all` of these.
    pub fn of_figure(kind: FigureKind, all: &[Figure]) -> Self {
        use FigureKind::*;
        let has = |kind| all.iter().any(|figure| figure.kind == kind);
        match kind {
            Forecast if has(Predictive) => Self::Forecast,
            // Rows without times have no curve to draw through them.
            Posterior | Levels | Bank if !all.iter().any(|figure| figure.kind.is_fit()) => {
                Self::Result
            }
            // A grid of simulations is itself the result.
            Grid | Runs if !has(Posterior) => Self::Result,
            Posterior | Levels | Marginals => Self::Parameters,
            Terms => Self::Terms,
            Scenarios => Self::Scenarios,
            Backtest | Skill => Self::Backtest,
            Comparison => Self::Rivals,
            Branches | Regimes => Self::Bifurcations,
            Traces | Calibration | Bank | Grid | Runs | Loss | CaseLosses | Cycles => {
                Self::Diagnostics
            }
            _ => Self::Result,
        }
    }
}
