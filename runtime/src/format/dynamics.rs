//! The part of the model section that the runtime evaluates. No verdict depends on it, so it is only
//! decoded here: the host checks that it makes sense.

use super::decode::{Decode, List, Reader};

/// The position of a node in the expression graph.
pub type Id = u32;

/// A function of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Softplus,
    Switch,
    Floor,
}

/// A function of two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    /// The state at this index.
    State(u8),
    /// The ranged parameter at this index.
    Ranged(u8),
    /// The value held since the last tick, by its index in [`Sampling::holds`].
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
    /// Exactly the f32 with these little-endian bytes.
    Single([u8; 4]),
}

/// How a state moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Its time derivative.
    Rate(Id),
    /// The value that it takes at a tick and keeps until the next.
    Update(Id),
}

/// The constant nodes of a ranged parameter's ends.
#[derive(Clone, Copy, Debug)]
pub struct Ranged(pub [Id; 2]);

/// A constant parameter or a signal.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// Its name in the system file, in UTF-8.
    pub name: &'a [u8],
    /// Its value. Signals are computed afresh from the state: they read no [`Node::Held`].
    pub node: Id,
}

/// A digital controller's timing.
#[derive(Clone, Copy, Debug)]
pub struct Sampling<'a> {
    /// The constant node of the period in seconds.
    pub period: Id,
    /// Ticks between reading the state and applying the output.
    pub delay: u8,
    /// What each [`Node::Held`] takes at a tick, from the state before any update: the signal
    /// itself or, with a delay, the extra state that stores it.
    pub holds: List<'a, Id>,
}

/// The closed loop, without its ranges and constraints.
#[derive(Clone, Copy, Debug)]
pub struct System<'a> {
    /// The expression graph.
    pub nodes: List<'a, Node>,
    /// How each state moves.
    pub motions: List<'a, Motion>,
    /// The ranged parameters, disturbances and errors.
    pub ranged: List<'a, Ranged>,
    /// The constant parameters.
    pub constants: List<'a, Named<'a>>,
    /// The signals.
    pub signals: List<'a, Named<'a>>,
    /// Present for a digital controller.
    pub sampling: Option<Sampling<'a>>,
}

impl<'a> System<'a> {
    /// Finds the lists in a model section's bytes.
    #[inline(never)]
    pub fn read(model: &'a [u8]) -> Option<Self> {
        // More may follow, which only the host reads.
        List::new(model).next()
    }
}

/// Undoes the zigzag encoding of a signed number: 0, -1, 1, -2 and so on.
fn signed(zigzag: u64) -> i64 {
    (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
}

impl Decode<'_> for Node {
    #[inline(always)]
    fn decode(r: &mut Reader) -> Self {
        use {Binary::*, Unary::*};
        let small = |r: &mut Reader| r.short_or(Reader::u32);
        match r.byte() {
            0 => Self::State(r.byte()),
            1 => Self::Ranged(r.byte()),
            2 => Self::Held(r.byte()),
            3 => Self::Decimal {
                digits: signed(r.short_or(Reader::varint)),
                exponent: i16::try_from(signed(small(r).into())).unwrap_or_else(|_| r.refuse(0)),
            },
            4 => Self::Pi,
            5 => Self::Unary(
                r.variant(&[Neg, Square, Abs, Sqrt, Exp, Ln, Sin, Cos, Atan, Tanh, Softplus, Switch, Floor]),
                small(r),
            ),
            6 => Self::Binary(r.variant(&[Add, Sub, Mul, Div, Min, Max]), small(r), small(r)),
            7 => Self::Single(*r.array()),
            _ => r.refuse(Self::Pi),
        }
    }
}

impl Decode<'_> for Motion {
    fn decode(r: &mut Reader) -> Self {
        let _name_unit_and_range = (r.bytes(), r.bytes(), r.u32(), r.u32());
        if r.is_second() { Self::Update(r.u32()) } else { Self::Rate(r.u32()) }
    }
}

impl Decode<'_> for Ranged {
    fn decode(r: &mut Reader) -> Self {
        let _name = r.bytes();
        Self([r.u32(), r.u32()])
    }
}

impl<'a> Decode<'a> for Named<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        Self { name: r.bytes(), node: r.u32() }
    }
}

impl<'a> Decode<'a> for System<'a> {
    #[inline(always)]
    fn decode(r: &mut Reader<'a>) -> Self {
        let (nodes, motions, ranged, constants, signals) = (r.list(), r.list(), r.list(), r.list(), r.list());
        let _constraints = r.bytes();
        let sampling = r.is_second().then(|| Sampling { period: r.u32(), delay: r.byte(), holds: r.list() });
        Self { nodes, motions, ranged, constants, signals, sampling }
    }
}
