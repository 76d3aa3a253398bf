//! The columns that a starter finds by their headers, beside the quantities that the user chose.

use crate::data::{self, Mapping, Quantity, Series};

/// What a template calls them.
pub const DOSE: &str = "dose";
pub const TREATMENT: &str = "treatment";
/// The header under which NONMEM's tables give a dose in a row of its own.
pub const AMOUNT: &str = "AMT";

/// The usual headers of each, the likeliest first.
const DOSES: [&str; 3] = [AMOUNT, DOSE, "amount"];
const TREATMENTS: [&str; 9] = [
    TREATMENT,
    "condition",
    "strain",
    "genotype",
    "medium",
    "media",
    "drug",
    "arm",
    "diet",
];

/// Each is the name by which a model finds its column.
#[derive(Default)]
pub struct Roles {
    pub dose: Option<String>,
    pub treatment: Option<String>,
}

impl Roles {
    /// Only the roles that `is_wanted` by the template are sought, and only among columns that are not measured.
    pub fn find(bytes: &[u8], mapping: &Mapping, is_wanted: impl Fn(&str) -> bool) -> Self {
        let spare = data::spare_headers(bytes, mapping);
        let find = |role: &str, names: &[&str]| {
            let has = |name: &&&str| spare.iter().any(|it| data::is_same_name(name, it));
            let found = names.iter().find(has).filter(|_| is_wanted(role));
            found.map(|name| name.to_string())
        };
        Self {
            dose: find(DOSE, &DOSES),
            treatment: find(TREATMENT, &TREATMENTS),
        }
    }

    /// Whether a quantity is only one of the treatments, as a long layout would offer it.
    pub fn is_a_treatment(&self, quantity: &Quantity) -> bool {
        let both = self.treatment.as_ref().zip(quantity.label_of.as_ref());
        both.is_some_and(|(name, header)| data::is_same_name(name, header))
    }

    /// Whether the data have `several` replicates, are `dosed`, or give their doses in `dose rows`. Nothing for any other
    /// quality.
    pub fn is(&self, quality: &str, series: &Series) -> Option<bool> {
        let doses = self.dose.as_ref().and_then(|name| series.column(name));
        // A single dose is written beside each of a subject's rows.
        let is_single = |doses: &[f64]| {
            let mut own = series.groups.iter().map(|group| &doses[group.rows.clone()]);
            own.all(|doses| doses.iter().all(|&dose| dose == doses[0]))
        };
        match quality {
            "several" => Some(series.groups.len() > 1),
            "dosed" => Some(doses.is_some()),
            "dose rows" => Some(doses.is_some_and(|doses| !is_single(doses))),
            _ => None,
        }
    }
}
