//! Hand-written gradients against dfdx, which differentiates the same functions written as plain arithmetic in f64.

mod flow;
mod ude;
mod value;
