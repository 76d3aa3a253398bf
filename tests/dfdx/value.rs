//! Scalars whose operations dfdx records on one tape, so that a value can be used as often as a formula needs it.

use dfdx::prelude::*;
use std::cell::RefCell;

type Tape = OwnedTape<f64, Cpu>;
pub type Traced = Tensor<Rank0, f64, Cpu, Tape>;

thread_local! {
    static DEVICE: Cpu = Cpu::default();
    static TAPE: RefCell<Tape> = RefCell::default();
    static TENSORS: RefCell<Vec<Tensor<Rank0, f64, Cpu>>> = RefCell::default();
}

#[derive(Clone, Copy)]
pub struct Value(usize);

impl Value {
    pub fn new(number: impl Into<f64>) -> Self {
        Self::keep(DEVICE.with(|device| device.tensor(number.into())))
    }

    fn keep(tensor: Tensor<Rank0, f64, Cpu>) -> Self {
        TENSORS.with_borrow_mut(|tensors| {
            tensors.push(tensor);
            Self(tensors.len() - 1)
        })
    }

    fn tensor(self) -> Tensor<Rank0, f64, Cpu> {
        TENSORS.with_borrow(|tensors| tensors[self.0].clone())
    }

    pub fn number(self) -> f64 {
        self.tensor().array()
    }

    /// Applies one of dfdx's operations.
    pub fn map(self, operation: impl FnOnce(Traced) -> Traced) -> Self {
        let (tensor, tape) = operation(self.tensor().put_tape(TAPE.take())).split_tape();
        TAPE.set(tape);
        Self::keep(tensor)
    }

    /// The slope with respect to each of `inputs`. Uses up the tape.
    pub fn gradient(self, inputs: &[Self]) -> Vec<f64> {
        let total = inputs
            .iter()
            .fold(self, |total, &input| total + input * Self::new(0.0));
        let gradients = total.tensor().put_tape(TAPE.take()).backward();
        inputs
            .iter()
            .map(|input| gradients.get(&input.tensor()).array())
            .collect()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl std::ops::$name for Value {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                // dfdx cannot take one tensor as both operands.
                let other = if self.0 == other.0 { other.map(|copy| copy.negate().negate()) } else { other };
                self.map(|left| std::ops::$name::$method(left, other.tensor().retaped::<Tape>()))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl std::iter::Sum for Value {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::new(0.0), |total, term| total + term)
    }
}
