//! Tests of the engine through its public parts, most of them whole studies.

mod adjoint;
mod command_line;
mod counts;
mod cycles;
mod distributions;
mod following;
mod formats;
mod infer;
mod kernels;
mod language;
mod layers;
mod learning;
mod likelihood;
mod limits;
mod manual;
mod references;
mod solvers;
mod studies;
mod support;
mod sweeps;
mod units;
