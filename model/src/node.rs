//! The nodes of an expression graph.
//!
//! The order of the variants is part of the certificate format, so a new one goes last.

use serde::{Deserialize, Serialize};

/// The position of a node in the expression graph.
pub type Id = u32;

/// A function of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Square,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Atan,
    Tanh,
    /// `ln(1 + e^x)`.
    Softplus,
    /// 1 above zero, and 0 otherwise. At zero a proof covers both.
    Switch,
    /// The whole number below. At a whole number a proof covers that and the one before.
    Floor,
    /// 1 above zero, 0 below, anything between at zero. Only derivatives hold it, never a certificate.
    Step,
}

/// A function of two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// One node of the expression graph. Operands come earlier in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    /// The state at this index.
    State(u8),
    /// The ranged parameter, disturbance or error at this index.
    Ranged(u8),
    /// The value held since the last tick, by its index in [`Sampling::holds`](crate::system::Sampling::holds).
    Held(u8),
    /// Exactly `digits * 10^exponent`.
    Decimal {
        /// The significand.
        digits: i64,
        /// The power of ten.
        exponent: i16,
    },
    /// The real number pi.
    Pi,
    /// A function of one node.
    Unary(Unary, Id),
    /// A function of two nodes.
    Binary(Binary, Id, Id),
    /// Exactly the finite f32 with these little-endian bytes: a network's weight.
    Single([u8; 4]),
}

/// A node whose value comes from outside the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// See [`Node::State`].
    State(u8),
    /// See [`Node::Ranged`].
    Ranged(u8),
    /// See [`Node::Held`].
    Held(u8),
}

impl Node {
    /// The nodes that it is a function of.
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let mut operands = [None; 2];
        self.map_operands(|operand| *operands[usize::from(operands[0].is_some())].insert(operand));
        operands.into_iter().flatten()
    }

    /// Whether its value may jump.
    pub fn is_jump(self) -> bool {
        matches!(self, Self::Unary(Unary::Switch | Unary::Floor, _))
    }

    /// The same node, with each operand replaced.
    pub fn map_operands(self, mut replace: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::State(_) | Self::Ranged(_) | Self::Held(_) | Self::Decimal { .. } | Self::Pi | Self::Single(_) => {
                self
            }
            Self::Unary(op, a) => Self::Unary(op, replace(a)),
            Self::Binary(op, a, b) => Self::Binary(op, replace(a), replace(b)),
        }
    }
}
