//! From the text of a model to checked expressions.
//!
//! [`syntax`] reads the text, `lower` resolves its names into one shared [`Graph`], and a [`Tape`] orders any part of
//! that graph for evaluation. A [`Model`] that exists is well formed: later stages need not check it again.

mod amend;
mod centring;
mod degree;
mod derivative;
mod events;
mod family;
mod formula;
mod graph;
pub mod interval;
mod inverse;
mod landmarks;
mod law;
mod level_names;
mod lower;
mod magnitude;
mod operation;
mod parse;
mod parts;
mod prune;
mod reactions;
mod replicates;
pub mod syntax;
mod tail;
mod tape;

pub use amend::{Amended, FORMER, amend, difference};
pub use centring::Scaled;
pub use degree::Degree;
pub use derivative::Partial;
pub use events::MAX_REPEATS;
pub use family::Family;
pub use formula::expand;
pub use graph::{Graph, Node, Op, Variable};
pub use landmarks::Landmark;
pub use law::Law;
pub use level_names::{foremost, walk_of, written_name};
pub use lower::{FUNCTIONS, STATISTICS};
pub use operation::{Binary, Function, Unary};
pub use parts::{
    Constant, Cycles, Delay, Dynamics, Event, Factor, Indexed, Input, Kinetics, Lag, Map, Measure,
    Model, Named, Network, Observation, Outcome, Over, Random, Reaction, Reactions, State,
    Statistic, Steady, Timing, Trigger, Walk,
};
pub use prune::{defined_names, pruned, read_by_dynamics};
pub use replicates::{Replicate, split_level};
pub use tail::Tail;
pub use tape::{Action, Instruction, Signature, Tape};
