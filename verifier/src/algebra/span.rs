//! One interval with outward rounding, and expressions evaluated on such intervals.

use crate::enclosure::interval::{Ball, Interval};
use crate::enclosure::smooth::Smooth;
use crate::enclosure::{HUGE, Lanes};
use crate::graph::{Binary, Graph, Id, Input, Node, Unary, nearest};
use crate::simd::with_simd;
use fearless_simd::{Level, prelude::*};
use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::{Add, Mul, Neg, Sub};

/// Covers a product's underflow. Its own square is a normal number, which keeps the arithmetic quick.
const FLOOR: f64 = 1e-150;

/// Two finite ends in order, or else [`Span::UNKNOWN`], which every operation passes on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    low: f64,
    high: f64,
}

impl Span {
    /// Undefined, or too large. Every comparison of its ends is false.
    pub const UNKNOWN: Self = Self { low: f64::NAN, high: f64::NAN };
    pub const ZERO: Self = Self { low: 0.0, high: 0.0 };
    pub const ONE: Self = Self { low: 1.0, high: 1.0 };

    pub fn new(low: f64, high: f64) -> Self {
        if f64::MIN <= low && low <= high && high <= f64::MAX { Self { low, high } } else { Self::UNKNOWN }
    }

    /// Ends that were each rounded once. `|x| * EPSILON` is at least one unit in the last place of x.
    fn outward(low: f64, high: f64) -> Self {
        Self::new(low - low.abs() * f64::EPSILON, high + high.abs() * f64::EPSILON)
    }

    pub fn low(self) -> f64 {
        self.low
    }

    pub fn high(self) -> f64 {
        self.high
    }

    pub fn is_known(self) -> bool {
        self.low <= self.high
    }

    /// Some number near its middle.
    pub fn middle(self) -> f64 {
        0.5 * self.low + 0.5 * self.high
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    /// At least the distance from [`Span::middle`] to either end.
    pub fn radius(self) -> f64 {
        (self - self.middle().into()).magnitude()
    }

    /// Every number that is no larger in size than some number of this one.
    pub fn either_sign(self) -> Self {
        self.hull(-self)
    }

    /// `min` and `max` drop a NaN, so they are never applied to one.
    fn join(self, other: Self, low: fn(f64, f64) -> f64, high: fn(f64, f64) -> f64) -> Self {
        let is_known = self.is_known() && other.is_known();
        if is_known { Self::new(low(self.low, other.low), high(self.high, other.high)) } else { Self::UNKNOWN }
    }

    pub fn hull(self, other: Self) -> Self {
        self.join(other, f64::min, f64::max)
    }

    /// The common part of two ranges of the same number.
    pub fn meet(self, other: Self) -> Self {
        self.join(other, f64::max, f64::min)
    }

    /// `max(self, other)`.
    pub fn larger(self, other: Self) -> Self {
        self.join(other, f64::max, f64::max)
    }

    pub fn abs(self) -> Self {
        self.larger(-self).larger(Self::ZERO)
    }

    pub fn power(self, exponent: usize) -> Self {
        let base = if exponent.is_multiple_of(2) { self.abs() } else { self };
        (1..exponent).fold(if exponent == 0 { Self::ONE } else { base }, |product, _| product * base)
    }

    pub fn recip(self) -> Self {
        let is_away_from_zero = self.distance_from_zero() > FLOOR && self.magnitude() < 1.0 / FLOOR;
        if is_away_from_zero { Self::outward(1.0 / self.high, 1.0 / self.low) } else { Self::UNKNOWN }
    }

    pub fn sqrt(self) -> Self {
        Self::outward(self.low.sqrt(), self.high.sqrt())
    }

    fn distance_from_zero(self) -> f64 {
        self.abs().low
    }

    /// By the boxes' own elementary functions, with the instructions that every processor of the family has.
    fn smooth(self, function: Smooth) -> Self {
        if self.magnitude() < HUGE {
            with_simd!(Level::baseline(), simd => {
                let x = Interval { low: Lanes::splat(simd, self.low), high: Lanes::splat(simd, self.high) };
                let values = function.range(x);
                let is_defined = (function.accepts(x) & values.is_bounded()).all_true();
                if is_defined { Self::new(values.low[0], values.high[0]) } else { Self::UNKNOWN }
            })
        } else {
            Self::UNKNOWN
        }
    }

    /// At a jump it has the values of both sides.
    pub fn unary(self, operation: Unary) -> Self {
        match operation {
            _ if !self.is_known() => Self::UNKNOWN,
            Unary::Neg => -self,
            Unary::Square => self.power(2),
            Unary::Abs => self.abs(),
            Unary::Sqrt => self.sqrt(),
            Unary::Exp => self.smooth(Smooth::Exp),
            Unary::Ln => self.smooth(Smooth::Ln),
            Unary::Sin => self.smooth(Smooth::Sin),
            Unary::Cos => (self + Self::outward(FRAC_PI_2, FRAC_PI_2)).smooth(Smooth::Sin),
            Unary::Atan => self.smooth(Smooth::Atan),
            Unary::Tanh => self.smooth(Smooth::Tanh),
            Unary::Softplus => self.smooth(Smooth::Softplus),
            Unary::Switch | Unary::Step => Self::new(f64::from(self.low > 0.0), f64::from(self.high >= 0.0)),
            Unary::Floor => Self::new(self.low.next_down().floor(), self.high.floor()),
        }
    }

    pub fn binary(self, operation: Binary, other: Self) -> Self {
        match operation {
            Binary::Add => self + other,
            Binary::Sub => self - other,
            Binary::Mul => self * other,
            Binary::Div => self * other.recip(),
            Binary::Min => -(-self).larger(-other),
            Binary::Max => self.larger(other),
        }
    }

    /// The values of a node, given those of its operands and of the inputs.
    pub fn of_node(node: Node, operand: impl Fn(Id) -> Self, input: impl Fn(Input) -> Self) -> Self {
        let rounded = |x: f64| Self::outward(x, x) + Self::new(-FLOOR, FLOOR);
        match node {
            Node::State(i) => input(Input::State(i)),
            Node::Ranged(i) => input(Input::Ranged(i)),
            Node::Held(i) => input(Input::Held(i)),
            Node::Decimal { digits: 0, .. } => Self::ZERO,
            Node::Decimal { digits, exponent: 0 } if digits.unsigned_abs() < 1 << 53 => (digits as f64).into(),
            Node::Decimal { digits, exponent } => rounded(nearest(digits, exponent)),
            Node::Pi => rounded(PI),
            Node::Single(bytes) => f32::from_le_bytes(bytes).into(),
            Node::Unary(operation, a) => operand(a).unary(operation),
            Node::Binary(operation, a, b) => operand(a).binary(operation, operand(b)),
        }
    }

    /// The values of `outputs`, where each input is anywhere in its span.
    pub fn of_graph(graph: &Graph, outputs: &[Id], input: impl Fn(Input) -> Self) -> Vec<Self> {
        let mut values = vec![Self::UNKNOWN; graph.nodes().len()];
        for id in graph.needed(outputs) {
            values[id as usize] = Self::of_node(graph.node(id), |id| values[id as usize], &input);
        }
        outputs.iter().map(|&id| values[id as usize]).collect()
    }
}

impl From<f64> for Span {
    fn from(value: f64) -> Self {
        Self::new(value, value)
    }
}

impl From<f32> for Span {
    fn from(value: f32) -> Self {
        f64::from(value).into()
    }
}

impl From<Ball> for Span {
    fn from(ball: Ball) -> Self {
        Self::new(ball.low(), ball.high())
    }
}

impl Neg for Span {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Span {
    type Output = Self;

    /// A sum that underflows is exact.
    fn add(self, other: Self) -> Self {
        Self::outward(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Span {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Span {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // With an unknown factor all four are NaN, and so are their least and greatest.
        let (a, b, c, d) = (self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high);
        let rounded = Self::outward(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)));
        let (low, high) = (rounded.low - FLOOR, rounded.high + FLOOR);
        // The factors' signs may rule out one side of zero, whatever has underflowed.
        let may_be_negative = self.low < 0.0 && other.high > 0.0 || self.high > 0.0 && other.low < 0.0;
        let may_be_positive = self.low < 0.0 && other.low < 0.0 || self.high > 0.0 && other.high > 0.0;
        Self {
            low: if low < 0.0 && !may_be_negative { 0.0 } else { low },
            high: if high > 0.0 && !may_be_positive { 0.0 } else { high },
        }
    }
}

impl std::iter::Sum for Span {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

/// A matrix of spans, by rows.
pub type Matrix = Vec<Vec<Span>>;

pub fn dot(a: &[Span], b: &[Span]) -> Span {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

/// The matrix with these entries.
pub fn matrix(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> Span) -> Matrix {
    (0..rows).map(|i| (0..columns).map(|j| entry(i, j)).collect()).collect()
}

pub fn transposed(a: &Matrix) -> Matrix {
    matrix(a.first().map_or(0, Vec::len), a.len(), |i, j| a[j][i])
}

pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let row = |row: &Vec<Span>| {
        // Jacobians and factors are mostly zeros.
        let terms = Vec::from_iter(row.iter().zip(b).filter(|(entry, _)| **entry != Span::ZERO));
        (0..b.first().map_or(0, Vec::len))
            .map(|j| terms.iter().map(|(entry, other)| **entry * other[j]).sum())
            .collect()
    };
    a.iter().map(row).collect()
}

/// The greatest sum of sizes in any row.
pub fn row_norm(a: &Matrix) -> Span {
    a.iter().map(|row| row.iter().map(|entry| entry.abs()).sum()).fold(Span::ZERO, Span::larger)
}

/// Of an upper triangular matrix, by back substitution.
pub fn inverse(factor: &Matrix) -> Matrix {
    let n = factor.len();
    let mut inverse = matrix(n, n, |_, _| Span::ZERO);
    for (j, i) in (0..n).flat_map(|j| (0..=j).rev().map(move |i| (j, i))) {
        let known: Span = (i + 1..=j).map(|k| factor[i][k] * inverse[k][j]).sum();
        inverse[i][j] = (Span::from(f64::from(i == j)) - known) * factor[i][i].recip();
    }
    inverse
}
