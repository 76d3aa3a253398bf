//! The replicate that each row of a run belongs to.

use crate::simulate::Simulator;
use crate::table::Table;

pub fn replicate_of_each_row(simulator: &Simulator) -> impl Iterator<Item = &String> + Clone {
    let conditions = simulator.problem.conditions.iter();
    conditions.flat_map(|condition| std::iter::repeat_n(&condition.name, condition.rows()))
}

/// The rows of some runs, with `group` if the simulator has several replicates.
pub fn with_replicates(table: Table, simulator: &Simulator) -> Table {
    if simulator.problem.conditions.len() < 2 {
        return table;
    }
    let names = replicate_of_each_row(simulator).cycle().take(table.rows());
    table.with_groups(names)
}
