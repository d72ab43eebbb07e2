//! An expression as postfix steps, so that a long sum needs no deep recursion later.

use super::error::Span;
use super::functions::Function;
use crate::graph::{Binary, Node};
use crate::onnx::Net;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub steps: Vec<(Step, Span)>,
    pub span: Span,
}

impl Expression {
    /// The names that it mentions.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|(step, _)| match step {
            Step::Name(name, _) => Some(name.as_str()),
            Step::Operation(_) => None,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// Leaves the name's value on a stack.
    Name(String, Mention),
    /// Takes its operands from the stack, and leaves its result there.
    Operation(Operation),
}

/// How a name is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mention {
    Bare,
    /// Before round brackets, as MATLAB indexes a vector.
    Called,
    /// As SymPy prints a variable: `theta(t)`.
    OfTime,
    /// In `applied(u)`.
    Applied,
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    Constant(Node),
    Negative,
    /// `+`, `-`, `.*` or `./`.
    Elementwise(Binary),
    /// `*` or `/`, which NumPy and MATLAB read differently between two arrays.
    Scaling(Binary),
    /// `@`
    MatrixProduct,
    Power(PowerSign),
    /// `.T`, which leaves a vector as it is.
    Transpose,
    /// `'`, which turns a vector.
    Prime,
    /// A function, and the number of its arguments.
    Call(Function, usize),
    /// A network, and the number of the numbers and vectors that are its inputs.
    Network(Rc<Net>, usize),
    /// `x[...]`
    IndexFromZero(Vec<Subscript>),
    /// `x(...)`, with the name.
    IndexFromOne(Box<str>, Box<[Subscript]>),
    /// This many items side by side in square brackets.
    Row(usize, RowKind),
    /// This many rows, one above another.
    Rows(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PowerSign {
    /// `^` or `**`
    Plain,
    /// `.^`
    Dotted,
    /// `^T`, which typeset text uses for a transpose.
    PlainT,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Subscript {
    /// One place, which is on the stack.
    At,
    /// MATLAB's `end`.
    Last,
    /// A slice, and which of its ends are on the stack.
    Slice { from: bool, to: bool },
}

/// Which languages could have written a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowKind {
    /// `[[1, 2], [3, 4]]`: NumPy's list of rows.
    Nested,
    /// `[a, b]`: either.
    Listed,
    /// `[a b]`, or a part of `[a, b; c, d]`: MATLAB's blocks.
    Blocks,
}
