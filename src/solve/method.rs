//! The methods that a study may choose, and the limit that they share.

use serde::{Deserialize, Serialize};

/// The most steps that one run may take.
pub const MAX_STEPS: f64 = 1e8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// With noise, Platen's scheme, or Euler-Maruyama if a step is given. Without, Tsit5, handing over to the stiff
    /// method when it must.
    #[default]
    Auto,
    Tsit5,
    Stiff,
    Euler,
    Platen,
}

impl Method {
    /// Each that can be chosen, as a study and as a form name it.
    pub const NAMED: &[(&str, &str)] = &[
        ("tsit5", "Tsit5"),
        ("stiff", "Stiff"),
        ("euler", "Euler"),
        ("platen", "Platen"),
    ];
}
