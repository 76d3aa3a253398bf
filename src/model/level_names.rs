//! Which unknowns belong to the whole population, and which to one level or to one knot of a walk.

use super::{Model, split_level};

/// So few levels and knots are listed beside the population's values, as any other unknown is.
const FEW_LEVELS: usize = 6;
/// Where there is nothing but levels, this many stand for them all.
const MOST_STAND_INS: usize = 24;

/// The walk that a name such as `b(7)` or `b(7)[Guinea]` is a knot of. `x(0)` is a start.
pub fn walk_of(name: &str) -> Option<&str> {
    let (walk, time) = split_level(name).0.split_once('(')?;
    (time != "0)").then_some(walk)
}

/// What the model's text calls an unknown: `k` for `k[3]`, and `b` for `b(7)[Guinea]`.
pub fn written_name(name: &str) -> &str {
    walk_of(name).unwrap_or(split_level(name).0)
}

/// The quantities that a summary has room for: the population's, and then the others if they are few.
pub fn foremost<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let is_shared = |name: &&str| written_name(name) == *name;
    let (mut shared, mut levels): (Vec<_>, Vec<_>) = names.into_iter().partition(is_shared);
    if shared.is_empty() || levels.len() <= FEW_LEVELS {
        levels.truncate(MOST_STAND_INS);
        shared.extend(levels);
    }
    shared
}

impl Model {
    /// Whether an unknown is one level's own, or a knot of a walk.
    pub fn is_level(&self, unknown: usize) -> bool {
        let mut indexed = self.indexed.iter().filter(|it| !it.factors.is_empty());
        split_level(&self.unknowns[unknown].name).1.is_some()
            || indexed.any(|it| it.unknowns.contains(&unknown))
            || self.is_knot(unknown)
    }

    /// Only the first replicate's knots are known here, since a copy has a level in any case.
    pub fn is_knot(&self, unknown: usize) -> bool {
        self.walks.iter().any(|it| it.knots.contains(&unknown))
    }

    /// Whether it is a level or a knot whose prior moves with other unknowns.
    pub fn is_effect(&self, unknown: usize) -> bool {
        self.is_level(unknown) && self.has_parents(unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_and_knots_give_way_to_the_population_once_they_are_many() {
        let few = ["k[a(0)]", "mu", "x(0)", "b(7)", "x(0)[a]"];
        assert_eq!(foremost(few), ["mu", "x(0)", "k[a(0)]", "b(7)", "x(0)[a]"]);
        assert_eq!(foremost(few.repeat(3)), ["mu", "x(0)"].repeat(3));
        assert_eq!(foremost(["k[1]"; 99]).len(), MOST_STAND_INS);
        assert_eq!(few.map(written_name), ["k", "mu", "x(0)", "b", "x(0)"]);
    }
}
