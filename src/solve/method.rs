//! The methods that a study can name, and what an adaptive one must provide.

use super::stages::{Stages, Vector};
use super::system::System;
use super::{rodas, tsit5};
use serde::{Deserialize, Serialize};

/// Writes the solution at a share of a step of this length.
pub type Interpolant = fn(stages: &Stages, step: f64, share: f64, out: &mut Vector);

/// An adaptive method. The integrator chooses its steps, and keeps or rejects them.
pub trait Scheme<const N: usize> {
    /// From `stages.begin` and the first rate, sets `end`, the last rate and `error`.
    fn attempt(&mut self, system: &mut System<N>, stages: &mut Stages, time: f64, step: f64);

    /// Without one, steps land on each time that is asked for.
    fn interpolant(&self) -> Option<Interpolant> {
        None
    }
}

macro_rules! methods {
    ($($variant:ident $name:literal => $scheme:expr,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Method {
            /// Euler-Maruyama if there is noise. Otherwise Tsit5, handing over to the stiff method when it must.
            #[default]
            Auto,
            $(#[serde(rename = $name)] $variant,)*
            Euler,
        }

        impl Method {
            /// Each that can be chosen, as a study and as a form name it.
            pub const NAMED: &[(&str, &str)] = &[$(($name, stringify!($variant)),)* ("euler", "Euler")];

            pub(super) fn scheme<const N: usize>(self, system: &System<N>) -> Box<dyn Scheme<N>> {
                match self {
                    $(Self::$variant => Box::new($scheme(system)),)*
                    Self::Auto | Self::Euler => Self::Tsit5.scheme(system),
                }
            }
        }
    };
}

methods! {
    Tsit5 "tsit5" => tsit5::Tsit5::new,
    Stiff "stiff" => rodas::Rodas::new,
}
