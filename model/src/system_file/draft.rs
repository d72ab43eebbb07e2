//! The graph while it is built, with what is known of each node. Nothing here changes a value or widens a domain.

use super::exact::Rationals;
use crate::graph::{Binary, Graph, Id, Input, Node, Unary, nearest};
use crate::limits::MAX_NODES;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use std::collections::HashSet;

/// The largest whole exponent.
const MAX_EXPONENT: i32 = 1024;
/// Exponents, indices and guesses take nodes that the certificate won't store, so the draft may be larger.
const MAX_DRAFT_NODES: usize = 2 * MAX_NODES;
/// Products of matrices can repeat the same few nodes for hours. This many steps take a second or so.
const MAX_WORK: usize = 1 << 25;

/// What a node depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    /// A state or a held value.
    pub state: bool,
    pub ranged: bool,
    /// An operation that is undefined somewhere.
    pub partial: bool,
}

impl Reads {
    pub fn varies(self) -> bool {
        self.state || self.ranged
    }

    fn and(self, other: Self) -> Self {
        Self {
            state: self.state || other.state,
            ranged: self.ranged || other.ranged,
            partial: self.partial || other.partial,
        }
    }
}

#[derive(Default)]
pub(super) struct Draft {
    graph: Graph,
    reads: Vec<Reads>,
    /// Each node's value to about f64 precision; NaN if it varies.
    values: Vec<f64>,
    rationals: Rationals,
    work: usize,
    /// The nodes that are 1 where something holds, and 0 elsewhere.
    pub conditions: HashSet<Id>,
}

impl Draft {
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn reads(&self, id: Id) -> Reads {
        self.reads[id as usize]
    }

    pub fn approximate(&self, id: Id) -> f64 {
        self.values[id as usize]
    }

    pub fn exact(&mut self, id: Id) -> Option<&BigRational> {
        self.rationals.of(&self.graph, id)
    }

    /// Counts `work`, and refuses a draft that has grown too large.
    pub fn spend(&mut self, work: usize) -> Result<(), String> {
        self.work = self.work.saturating_add(work);
        if self.graph.nodes().len() > MAX_DRAFT_NODES {
            Err(too_many_nodes())
        } else if self.work > MAX_WORK {
            Err(format!("the system is too large: writing out its matrices and tables takes over {MAX_WORK} steps"))
        } else {
            Ok(())
        }
    }

    pub fn push(&mut self, node: Node) -> Id {
        self.work += 1;
        let id = self.graph.push(node);
        if id as usize == self.reads.len() {
            let reads = self.reads_of(node);
            self.values.push(if reads.varies() { f64::NAN } else { self.value_of(node) });
            self.reads.push(reads);
        }
        id
    }

    fn reads_of(&mut self, node: Node) -> Reads {
        let partial = |partial| Reads { partial, ..Reads::default() };
        match node {
            Node::State(_) | Node::Held(_) => Reads { state: true, ..Reads::default() },
            Node::Ranged(_) => Reads { ranged: true, ..Reads::default() },
            Node::Decimal { .. } | Node::Pi | Node::Single(_) => Reads::default(),
            Node::Unary(op, a) => self.reads(a).and(partial(matches!(op, Unary::Sqrt | Unary::Ln))),
            Node::Binary(op, a, b) => {
                let may_divide_by_zero = op == Binary::Div && self.exact(b).is_none_or(Zero::is_zero);
                self.reads(a).and(self.reads(b)).and(partial(may_divide_by_zero))
            }
        }
    }

    /// One operation on known values, in a graph of its own: the whole graph would take a pass for each node.
    fn value_of(&self, node: Node) -> f64 {
        let mut alone = Graph::default();
        let mut operands = || [0, 1].map(|i| alone.push(Node::State(i)));
        let (node, [a, b]) = match node {
            Node::Decimal { digits, exponent } => return nearest(digits, exponent),
            Node::Pi => return std::f64::consts::PI,
            Node::Single(bytes) => return f32::from_le_bytes(bytes).into(),
            Node::State(_) | Node::Ranged(_) | Node::Held(_) => return f64::NAN,
            Node::Unary(op, a) => (Node::Unary(op, operands()[0]), [a, a]),
            Node::Binary(op, a, b) => (Node::Binary(op, operands()[0], operands()[1]), [a, b]),
        };
        let id = alone.push(node);
        alone.approximate_at(&[id], |input| self.approximate(if input == Input::State(0) { a } else { b }))[0]
    }

    pub fn integer(&mut self, digits: i64) -> Id {
        self.push(Node::Decimal { digits, exponent: 0 })
    }

    /// Whether `id` is this whole number, written as such.
    pub fn is_literal(&self, id: Id, digits: i64) -> bool {
        self.graph.node(id) == Node::Decimal { digits, exponent: 0 }
    }

    /// A negative literal is one node. No literal has the digits `i64::MIN`.
    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        if let (Unary::Neg, Node::Decimal { digits, exponent }) = (op, self.graph.node(a)) {
            return self.push(Node::Decimal { digits: -digits, exponent });
        }
        self.push(Node::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.push(if op == Binary::Mul && a == b { Node::Unary(Unary::Square, a) } else { Node::Binary(op, a, b) })
    }

    /// The sum of the pairs' products. Gain matrices are mostly zeros and ones, which cost the proof nothing
    /// here; but `0*ln(x)` keeps its domain.
    pub fn sum_of_products(&mut self, pairs: impl Iterator<Item = (Id, Id)>) -> Id {
        let mut sum = None;
        for (a, b) in pairs {
            self.work += 1;
            let vanishes = |a, b| self.is_literal(a, 0) && !self.reads(b).partial;
            let term = match (self.is_literal(a, 1), self.is_literal(b, 1)) {
                _ if vanishes(a, b) || vanishes(b, a) => continue,
                (true, _) => b,
                (_, true) => a,
                _ => self.binary(Binary::Mul, a, b),
            };
            sum = Some(sum.map_or(term, |sum| self.binary(Binary::Add, sum, term)));
        }
        sum.unwrap_or_else(|| self.integer(0))
    }

    pub fn clamp(&mut self, value: Id, low: Id, high: Id) -> Result<Id, String> {
        if self.approximate(low) > self.approximate(high) {
            return Err("the limits are in the wrong order; the lower comes first, as in `clamp(x, -1, 1)`".into());
        }
        let raised = self.binary(Binary::Max, value, low);
        Ok(self.binary(Binary::Min, raised, high))
    }

    pub fn power(&mut self, base: Id, exponent: Id) -> Result<Id, String> {
        let halves = self.exact(exponent).map(|value| value + value);
        let Some(halves) = halves.filter(|halves| halves.is_integer()) else {
            let logarithm = self.unary(Unary::Ln, base);
            let product = self.push(Node::Binary(Binary::Mul, exponent, logarithm));
            return Ok(self.unary(Unary::Exp, product));
        };
        let Some(count) = halves.abs().to_i32().filter(|&count| count <= 2 * MAX_EXPONENT) else {
            return Err(format!("a whole exponent must lie between -{MAX_EXPONENT} and {MAX_EXPONENT}"));
        };
        let whole = (count >= 2).then(|| self.whole_power(base, count / 2));
        let root = (count % 2 == 1).then(|| self.unary(Unary::Sqrt, base));
        let one = self.integer(1);
        let magnitude = match (whole, root) {
            (Some(whole), Some(root)) => self.binary(Binary::Mul, whole, root),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => self.where_defined(one, base),
        };
        Ok(if halves.is_negative() { self.binary(Binary::Div, one, magnitude) } else { magnitude })
    }

    fn whole_power(&mut self, base: Id, count: i32) -> Id {
        if count == 1 {
            return base;
        }
        let half = self.whole_power(base, count / 2);
        let square = self.unary(Unary::Square, half);
        if count % 2 == 0 { square } else { self.binary(Binary::Mul, square, base) }
    }

    /// `value + 0*condition`, which is undefined wherever `condition` is.
    pub fn where_defined(&mut self, value: Id, condition: Id) -> Id {
        let zero = self.integer(0);
        let nothing = self.push(Node::Binary(Binary::Mul, zero, condition));
        self.binary(Binary::Add, value, nothing)
    }
}

pub(super) fn too_many_nodes() -> String {
    format!("the system is too large: it may have at most {MAX_NODES} distinct numbers and operations")
}
