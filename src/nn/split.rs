//! Which examples are trained on, and which are held out.

/// Each fold's held-out runs are shifted by this share of their spacing. It is near the golden ratio, so that no two
/// folds hold out the same runs.
const FOLD_SHIFT: f64 = 0.618;
/// Keeps a product that should be whole, such as 10 × 0.1, from rounding down.
const ROUNDING: f64 = 1e-9;

pub struct Split {
    pub training: Vec<u32>,
    pub validation: Vec<u32>,
}

impl Split {
    /// Holds out a share of the runs, whole: examples of one run resemble each other, and would flatter the fit.
    /// `runs` gives each example's run, and a run's examples are adjacent. The held-out runs are evenly spaced, and
    /// each `fold` has others: with a share of 0.1, fold 0 has the tenth, the twentieth and so on.
    pub fn by_run(runs: &[u32], share: f64, fold: usize) -> Self {
        let shift = (FOLD_SHIFT * fold as f64).fract();
        let held_among_first = |count: usize| (count as f64 * share + shift + ROUNDING).floor();
        let mut training = Vec::new();
        let mut validation = Vec::new();
        let mut first = 0;
        for (index, run) in runs.chunk_by(|a, b| a == b).enumerate() {
            let examples = first..first + run.len() as u32;
            first = examples.end;
            if held_among_first(index + 1) > held_among_first(index) {
                validation.extend(examples);
            } else {
                training.extend(examples);
            }
        }
        Self {
            training,
            validation,
        }
    }

    /// For examples that each come from a run of their own.
    pub fn by_example(count: usize, share: f64) -> Self {
        let runs: Vec<u32> = (0..count as u32).collect();
        Self::by_run(&runs, share, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_is_on_both_sides_of_a_split() {
        let runs: Vec<u32> = (0..1000).map(|example| example / 5).collect();
        let Split {
            training,
            validation,
        } = Split::by_run(&runs, 0.1, 1);
        assert_eq!((training.len(), validation.len()), (900, 100));
        assert!(
            validation
                .iter()
                .all(|held| training.iter().all(|kept| kept / 5 != held / 5))
        );
    }
}
