//! A likelihood learned from simulations.
