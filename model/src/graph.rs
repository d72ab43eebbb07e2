//! Expressions in a deduplicating arena, and their derivatives.

pub use crate::layers::{Layer, Stage};
pub use crate::node::{Binary, Id, Input, Node, Unary};
use std::collections::HashMap;

/// Real-valued expressions. Operands precede their users, and equal nodes share one [`Id`].
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    /// Every node, by [`Id`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node at `id`. One that does not exist reads as a state that no system has.
    pub fn node(&self, id: Id) -> Node {
        self.nodes.get(id as usize).copied().unwrap_or(Node::State(u8::MAX))
    }

    /// Adds `node` unless it is there already. Nothing is simplified: `0 * ln(x)` keeps its domain.
    pub fn push(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as Id - 1
        })
    }

    /// A whole number.
    pub fn integer(&mut self, digits: i64) -> Id {
        self.push(Node::Decimal { digits, exponent: 0 })
    }

    /// `op(a)`.
    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        self.push(Node::Unary(op, a))
    }

    /// `op(a, b)`.
    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.push(Node::Binary(op, a, b))
    }

    /// `1 / (1 + e^-a)`, in a form that can't overflow.
    pub fn sigmoid(&mut self, a: Id) -> Id {
        let half = self.push(Node::Decimal { digits: 5, exponent: -1 });
        let halved = self.binary(Binary::Mul, half, a);
        let tanh = self.unary(Unary::Tanh, halved);
        let swing = self.binary(Binary::Mul, half, tanh);
        self.binary(Binary::Add, half, swing)
    }

    /// The nodes that `outputs` need, operands first. The time goes with their number, not the graph's size.
    pub fn needed(&self, outputs: &[Id]) -> Vec<Id> {
        let (mut seen, mut needed, mut pending) =
            (vec![0u64; self.nodes.len().div_ceil(64)], Vec::new(), outputs.to_vec());
        while let Some(id) = pending.pop() {
            let (word, bit) = (id as usize / 64, 1 << (id % 64));
            if let Some(node) = self.nodes.get(id as usize).filter(|_| seen[word] & bit == 0) {
                seen[word] |= bit;
                needed.push(id);
                pending.extend(node.operands());
            }
        }
        needed.sort_unstable();
        needed
    }

    /// The derivatives of `outputs` when each input moves at the rate that `rate_of` gives
    /// (`None` for zero). Corners differentiate to [`Unary::Step`], whose own derivative is taken
    /// as zero: second derivatives hold only away from corners. At a jump the derivative is undefined.
    pub fn derivatives(&mut self, outputs: &[Id], rate_of: impl Fn(Input) -> Option<Id>) -> Vec<Id> {
        let mut rates = Results::over(self.needed(outputs));
        while let Some(id) = rates.next_id() {
            let rate = |operand| rates.of(operand).flatten();
            let rate = match self.node(id) {
                Node::State(i) => rate_of(Input::State(i)),
                Node::Ranged(i) => rate_of(Input::Ranged(i)),
                Node::Held(i) => rate_of(Input::Held(i)),
                Node::Decimal { .. } | Node::Pi | Node::Single(_) => None,
                Node::Unary(op, a) => rate(a).and_then(|da| self.chain(op, id, a, da)),
                Node::Binary(op, a, b) => self.combine(op, id, [a, b], [a, b].map(rate)),
            };
            rates.values.push(rate);
        }
        let zero = self.integer(0);
        outputs.iter().map(|&id| rates.of(id).flatten().unwrap_or(zero)).collect()
    }

    /// The derivative of `value = op(a)`.
    fn chain(&mut self, op: Unary, value: Id, a: Id, da: Id) -> Option<Id> {
        let one = self.integer(1);
        let slope = match op {
            Unary::Step => return None,
            Unary::Neg => return Some(self.unary(Unary::Neg, da)),
            Unary::Square => self.binary(Binary::Add, a, a),
            Unary::Exp => value,
            Unary::Ln => self.binary(Binary::Div, one, a),
            Unary::Sin => self.unary(Unary::Cos, a),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, a);
                self.unary(Unary::Neg, sine)
            }
            Unary::Abs => {
                let step = self.unary(Unary::Step, a);
                let twice = self.binary(Binary::Add, step, step);
                self.binary(Binary::Sub, twice, one)
            }
            Unary::Sqrt => {
                let twice = self.binary(Binary::Add, value, value);
                self.binary(Binary::Div, one, twice)
            }
            Unary::Atan => {
                let square = self.unary(Unary::Square, a);
                let sum = self.binary(Binary::Add, one, square);
                self.binary(Binary::Div, one, sum)
            }
            Unary::Tanh => {
                let square = self.unary(Unary::Square, value);
                self.binary(Binary::Sub, one, square)
            }
            Unary::Softplus => self.sigmoid(a),
            Unary::Switch => self.zero_unless_zero(a),
            Unary::Floor => {
                let pi = self.push(Node::Pi);
                let angle = self.binary(Binary::Mul, pi, a);
                let sine = self.unary(Unary::Sin, angle);
                self.zero_unless_zero(sine)
            }
        };
        self.times(slope, Some(da))
    }

    /// `0 / a`.
    fn zero_unless_zero(&mut self, a: Id) -> Id {
        let zero = self.integer(0);
        self.binary(Binary::Div, zero, a)
    }

    /// The derivative of `value = op(a, b)`.
    fn combine(&mut self, op: Binary, value: Id, [a, b]: [Id; 2], [da, db]: [Option<Id>; 2]) -> Option<Id> {
        da.or(db)?;
        match op {
            Binary::Add => self.plus(da, db),
            Binary::Sub => self.minus(da, db),
            Binary::Mul => {
                let (left, right) = (self.times(b, da), self.times(a, db));
                self.plus(left, right)
            }
            Binary::Div => {
                let through_b = self.times(value, db);
                let numerator = self.minus(da, through_b)?;
                Some(self.binary(Binary::Div, numerator, b))
            }
            Binary::Max | Binary::Min => {
                let (winner, loser) = if op == Binary::Max { (a, b) } else { (b, a) };
                let lead = self.binary(Binary::Sub, winner, loser);
                let takes_a = self.unary(Unary::Step, lead);
                let difference = self.minus(da, db);
                let switched = self.times(takes_a, difference);
                self.plus(db, switched)
            }
        }
    }

    fn times(&mut self, a: Id, b: Option<Id>) -> Option<Id> {
        b.map(|b| self.binary(Binary::Mul, a.min(b), a.max(b)))
    }

    fn plus(&mut self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.binary(Binary::Add, a.min(b), a.max(b))),
            _ => a.or(b),
        }
    }

    fn minus(&mut self, a: Option<Id>, b: Option<Id>) -> Option<Id> {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.binary(Binary::Sub, a, b)),
            (None, Some(b)) => Some(self.unary(Unary::Neg, b)),
            (a, None) => a,
        }
    }

    /// The value of a constant node, to about f64 precision but with no guarantee; NaN for others.
    pub fn approximate(&self, id: Id) -> f64 {
        self.approximate_at(&[id], |_| f64::NAN)[0]
    }

    /// The values of `outputs` at one point, with no guarantee: for heuristics and display.
    pub fn approximate_at(&self, outputs: &[Id], input: impl Fn(Input) -> f64) -> Vec<f64> {
        let mut values = Results::over(self.needed(outputs));
        while let Some(id) = values.next_id() {
            let value = |operand| values.of(operand).unwrap_or(f64::NAN);
            let value = match self.node(id) {
                Node::State(i) => input(Input::State(i)),
                Node::Ranged(i) => input(Input::Ranged(i)),
                Node::Held(i) => input(Input::Held(i)),
                Node::Decimal { digits, exponent } => nearest(digits, exponent),
                Node::Pi => std::f64::consts::PI,
                Node::Single(bytes) => f32::from_le_bytes(bytes).into(),
                Node::Unary(op, a) => approximate_unary(op, value(a)),
                Node::Binary(op, a, b) => approximate_binary(op, value(a), value(b)),
            };
            values.values.push(value);
        }
        outputs.iter().map(|&id| values.of(id).unwrap_or(f64::NAN)).collect()
    }
}

/// A result for each of some nodes, found in their order.
struct Results<T> {
    ids: Vec<Id>,
    values: Vec<T>,
}

impl<T: Copy> Results<T> {
    fn over(ids: Vec<Id>) -> Self {
        Self { values: Vec::with_capacity(ids.len()), ids }
    }

    fn next_id(&self) -> Option<Id> {
        self.ids.get(self.values.len()).copied()
    }

    fn of(&self, id: Id) -> Option<T> {
        self.values.get(self.ids.binary_search(&id).ok()?).copied()
    }
}

/// The f64 nearest to `digits * 10^exponent`: Rust's parser rounds correctly.
pub fn nearest(digits: i64, exponent: i16) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}

fn approximate_unary(op: Unary, a: f64) -> f64 {
    match op {
        Unary::Neg => -a,
        Unary::Square => a * a,
        Unary::Abs => a.abs(),
        Unary::Sqrt => a.sqrt(),
        Unary::Exp => a.exp(),
        Unary::Ln => a.ln(),
        Unary::Sin => a.sin(),
        Unary::Cos => a.cos(),
        Unary::Atan => a.atan(),
        Unary::Tanh => a.tanh(),
        Unary::Softplus => a.max(0.0) + (-a.abs()).exp().ln_1p(),
        Unary::Switch if a.is_nan() => a,
        Unary::Switch => f64::from(a > 0.0),
        Unary::Floor => a.floor(),
        Unary::Step if a == 0.0 => 0.5,
        Unary::Step => 0.5 + 0.5 * a.signum(),
    }
}

fn approximate_binary(op: Binary, a: f64, b: f64) -> f64 {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => f64::NAN,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    }
}
