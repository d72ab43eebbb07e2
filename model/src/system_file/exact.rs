//! Exact numbers: decimal literals, and the rational values of constant nodes.

use crate::graph::{Binary, Graph, Id, Node, Unary};
use num_rational::BigRational;
use num_traits::{Signed, Zero};

/// Most significant digits of a literal.
const MAX_DIGITS: usize = 100;
/// A literal other than zero lies between 1e-300 and 1e300.
const MAX_MAGNITUDE: i64 = 300;
/// Eighteen digits always fit an i64.
const DIGITS_PER_NODE: usize = 18;
/// Folding gives up on a longer numerator or denominator, so that it stays quick.
const MAX_BITS: u64 = 2048;

/// The decimals whose exact sum is the unsigned literal `text`, such as `12.5e-3`.
pub(super) fn decimals(text: &str) -> Result<Vec<Node>, String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let written = [whole, fraction].concat();
    let digits = written.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(vec![Node::Decimal { digits: 0, exponent: 0 }]);
    }
    if significant.len() > MAX_DIGITS {
        return Err(format!("a number may have at most {MAX_DIGITS} significant digits"));
    }
    // The value is 0.DIGITS times ten to this power.
    let magnitude = exponent.parse::<i32>().map(|e| i64::from(e) + digits.len() as i64 - fraction.len() as i64);
    let Some(mut exponent) = magnitude.ok().filter(|m| (1 - MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(m)) else {
        return Err(format!("a number other than 0 must lie between 1e-{MAX_MAGNITUDE} and 1e{MAX_MAGNITUDE}"));
    };
    let mut parts = Vec::new();
    for chunk in significant.as_bytes().chunks(DIGITS_PER_NODE) {
        exponent -= chunk.len() as i64;
        let Some(last) = chunk.iter().rposition(|&digit| digit != b'0') else { continue };
        let digits = chunk[..=last].iter().fold(0, |sum, digit| 10 * sum + i64::from(digit - b'0'));
        parts.push(Node::Decimal { digits, exponent: (exponent + (chunk.len() - 1 - last) as i64) as i16 });
    }
    Ok(parts)
}

/// The rational values of one graph's nodes, extended as that graph grows.
#[derive(Default)]
pub(super) struct Rationals(Vec<Option<BigRational>>);

impl Rationals {
    /// The exact value of `id`, if arithmetic on decimals alone gives it.
    pub fn of(&mut self, graph: &Graph, id: Id) -> Option<&BigRational> {
        for &node in &graph.nodes()[self.0.len()..] {
            let value = self.fold(node).filter(|value| value.numer().bits().max(value.denom().bits()) <= MAX_BITS);
            self.0.push(value);
        }
        self.0[id as usize].as_ref()
    }

    fn fold(&self, node: Node) -> Option<BigRational> {
        let value = |id: Id| self.0[id as usize].as_ref();
        let integer = |value: i64| BigRational::from_integer(value.into());
        Some(match node {
            Node::Decimal { digits, exponent } if u64::from(exponent.unsigned_abs()) <= MAX_BITS / 4 => {
                integer(digits) * integer(10).pow(exponent.into())
            }
            Node::Single(bytes) => BigRational::from_float(f32::from_le_bytes(bytes))?,
            Node::Unary(Unary::Neg, a) => -value(a)?.clone(),
            Node::Unary(Unary::Abs, a) => value(a)?.abs(),
            Node::Unary(Unary::Square, a) => value(a)?.pow(2),
            Node::Binary(op, a, b) => match (op, value(a)?, value(b)?) {
                (Binary::Add, a, b) => a + b,
                (Binary::Sub, a, b) => a - b,
                (Binary::Mul, a, b) => a * b,
                (Binary::Div, _, b) if b.is_zero() => return None,
                (Binary::Div, a, b) => a / b,
                (Binary::Min, a, b) => a.min(b).clone(),
                (Binary::Max, a, b) => a.max(b).clone(),
            },
            Node::Unary(
                Unary::Sqrt
                | Unary::Exp
                | Unary::Ln
                | Unary::Sin
                | Unary::Cos
                | Unary::Atan
                | Unary::Tanh
                | Unary::Softplus
                | Unary::Switch
                | Unary::Floor
                | Unary::Step,
                _,
            )
            | Node::Decimal { .. }
            | Node::Pi
            | Node::State(_)
            | Node::Ranged(_)
            | Node::Held(_) => return None,
        })
    }
}
