//! Arithmetic on elements, which adds nodes to the network's graph. Nothing is rounded.

use super::tensor::Element;
use crate::graph::{Binary, Graph, Id, Node, Unary};
use crate::limits::{MAX_NODES, MAX_WEIGHTS};

/// Nodes may repeat the same few operations for hours. This many elements and products take a second or so.
const MAX_WORK: usize = 1 << 23;

#[derive(Default)]
pub struct Arithmetic {
    pub graph: Graph,
    work: usize,
    weights: usize,
}

impl Arithmetic {
    /// Counts `work`, and refuses a network that has grown too large.
    pub fn spend(&mut self, work: usize) -> Result<(), String> {
        self.work += work;
        if self.graph.nodes().len() > MAX_NODES || self.work > MAX_WORK {
            return Err(format!(
                "the network is too large: it may have at most {MAX_NODES} distinct numbers and operations"
            ));
        }
        Ok(())
    }

    /// Counts stored numbers, before they are read.
    pub fn admit(&mut self, weights: usize) -> Result<(), String> {
        self.weights += weights;
        if self.weights > MAX_WEIGHTS {
            return Err(format!("with it the network is too large: it may have at most {MAX_WEIGHTS} weights"));
        }
        Ok(())
    }

    pub fn node(&mut self, element: Element) -> Result<Id, String> {
        match element {
            Element::Node(id) => Ok(id),
            Element::Number(value) => self.exact(value),
            Element::Integer(_) => Err("arithmetic on integers is supported only for shapes".into()),
            Element::Exceeds(..) => Err(JUMP.into()),
        }
    }

    /// An f64 is the sum of up to three f32s, unless it is extremely small or large.
    fn exact(&mut self, value: f64) -> Result<Id, String> {
        let (mut sum, mut rest) = (None, value);
        while sum.is_none() || rest != 0.0 {
            let part = rest as f32;
            if !part.is_finite() || part == 0.0 && rest != 0.0 {
                return Err(format!("the number {value:e} is not finite, or is beyond the range of 32-bit floats"));
            }
            let node = self.graph.push(Node::Single(part.to_le_bytes()));
            sum = Some(sum.map_or(node, |sum| self.graph.binary(Binary::Add, sum, node)));
            // Exact: the difference is just the bits that the rounding dropped.
            rest -= f64::from(part);
        }
        Ok(sum.expect("the loop has run"))
    }

    pub fn unary(&mut self, op: Unary, a: Element) -> Result<Element, String> {
        let a = self.node(a)?;
        Ok(Element::Node(self.graph.unary(op, a)))
    }

    pub fn sigmoid(&mut self, a: Element) -> Result<Element, String> {
        let a = self.node(a)?;
        Ok(Element::Node(self.graph.sigmoid(a)))
    }

    /// Leaves out what changes nothing, as exporters write it: a factor of one, or a limit at infinity.
    pub fn binary(&mut self, op: Binary, a: Element, b: Element) -> Result<Element, String> {
        let neutral = Element::Number(match op {
            Binary::Add | Binary::Sub => 0.0,
            Binary::Mul | Binary::Div => 1.0,
            Binary::Min => f64::INFINITY,
            Binary::Max => f64::NEG_INFINITY,
        });
        match (a, b) {
            (Element::Integer(a), Element::Integer(b)) => integer(op, a, b),
            _ if b == neutral => Ok(a),
            _ if a == neutral && !matches!(op, Binary::Sub | Binary::Div) => Ok(b),
            _ => {
                let (a, b) = (self.node(a)?, self.node(b)?);
                Ok(Element::Node(self.graph.binary(op, a, b)))
            }
        }
    }

    /// The sum of the pairs' products. Every weight stays, so that all of a layer's sums read the same inputs.
    pub fn dot(&mut self, pairs: impl Iterator<Item = (Element, Element)>) -> Result<Element, String> {
        let mut sum = Element::Number(0.0);
        for (a, b) in pairs {
            let (a, b) = (self.node(a)?, self.node(b)?);
            let product = Element::Node(self.graph.binary(Binary::Mul, a, b));
            sum = self.binary(Binary::Add, sum, product)?;
            self.spend(1)?;
        }
        Ok(sum)
    }
}

pub const JUMP: &str = "a comparison makes the network jump, and the dynamics must be continuous";

fn integer(op: Binary, a: i64, b: i64) -> Result<Element, String> {
    let result = match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div => a.checked_div(b),
        Binary::Min => Some(a.min(b)),
        Binary::Max => Some(a.max(b)),
    };
    result.map(Element::Integer).ok_or("its integers overflow, or divide by zero".into())
}
