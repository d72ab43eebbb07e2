//! Exact real-valued terms over a query's variables.

use roacert_verifier::graph::{Binary, Graph, Id, Input, Node, Unary};
use roacert_verifier::network::{Head, Network};
use std::collections::HashMap;

/// A graph in which `Node::State(k)` is the query's variable `k`.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The terms.
    pub graph: Graph,
    /// The nodes that [`Terms::exact`] built, which print as one number.
    pub floats: HashMap<Id, f64>,
}

impl Terms {
    /// Exactly `value`, which is finite: a whole number times powers of two.
    pub fn exact(&mut self, value: impl Into<f64>) -> Id {
        let value: f64 = value.into();
        let (mantissa, exponent, sign) = num_traits::Float::integer_decode(value);
        let spare = if mantissa == 0 { 0 } else { mantissa.trailing_zeros() };
        let mut exponent = if mantissa == 0 { 0 } else { i32::from(exponent) + spare as i32 };
        let mut id = self.graph.integer(i64::from(sign) * (mantissa >> spare) as i64);
        while exponent != 0 {
            let step = exponent.clamp(-60, 60);
            let power = self.graph.integer(1 << step.abs());
            id = self.graph.binary(if step > 0 { Binary::Mul } else { Binary::Div }, id, power);
            exponent -= step;
        }
        self.floats.insert(id, value);
        id
    }

    /// `op(a, value)`, or just `a` where that changes nothing.
    pub fn with(&mut self, op: Binary, a: Id, value: f32) -> Id {
        if value == if matches!(op, Binary::Add | Binary::Sub) { 0.0 } else { 1.0 } {
            return a;
        }
        let b = self.exact(value);
        self.graph.binary(op, a, b)
    }

    /// The sum, as a balanced tree so that the text nests shallowly.
    pub fn sum(&mut self, terms: &[Id]) -> Id {
        match terms {
            [] => self.graph.integer(0),
            [only] => *only,
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                let (left, right) = (self.sum(left), self.sum(right));
                self.graph.binary(Binary::Add, left, right)
            }
        }
    }

    /// `bias + weights . inputs`.
    pub fn affine(&mut self, bias: f32, weights: &[f32], inputs: &[Id]) -> Id {
        let used = weights.iter().zip(inputs).filter(|(weight, _)| **weight != 0.0);
        let products: Vec<_> = used.map(|(&weight, &input)| self.with(Binary::Mul, input, weight)).collect();
        let sum = self.sum(&products);
        self.with(Binary::Add, sum, bias)
    }

    /// The product of a matrix, by rows, and a vector.
    pub fn times(&mut self, rows: &[Vec<f32>], vector: &[Id]) -> Vec<Id> {
        rows.iter().map(|row| self.affine(0.0, row, vector)).collect()
    }

    /// The vector that an upper triangular matrix, with no zero on its diagonal, maps to `image`.
    pub fn solve(&mut self, rows: &[Vec<f32>], image: &[Id]) -> Vec<Id> {
        let mut vector = image.to_vec();
        for (i, row) in rows.iter().enumerate().rev() {
            let known = self.affine(0.0, &row[i + 1..], &vector[i + 1..]);
            let rest = self.graph.binary(Binary::Sub, image[i], known);
            vector[i] = self.with(Binary::Div, rest, row[i]);
        }
        vector
    }

    /// `a . b`.
    pub fn dot(&mut self, a: &[Id], b: &[Id]) -> Id {
        let product = |(&a, &b): (&Id, &Id)| match a == b {
            true => self.graph.unary(Unary::Square, a),
            false => self.graph.binary(Binary::Mul, a, b),
        };
        let products: Vec<_> = a.iter().zip(b).map(product).collect();
        self.sum(&products)
    }

    /// Copies `outputs` of another graph, with each state and ranged parameter replaced.
    pub fn copy(&mut self, from: &Graph, outputs: &[Id], states: &[Id], parameters: &[Id]) -> Vec<Id> {
        let mut copies = vec![0; from.nodes().len()];
        for id in from.needed(outputs) {
            copies[id as usize] = match from.node(id) {
                Node::State(i) => states[usize::from(i)],
                Node::Ranged(i) => parameters[usize::from(i)],
                Node::Unary(op, a) => self.graph.unary(op, copies[a as usize]),
                Node::Binary(op, a, b) => self.graph.binary(op, copies[a as usize], copies[b as usize]),
                Node::Held(_) => unreachable!("a system with held values is refused"),
                Node::Single(bytes) => self.exact(f32::from_le_bytes(bytes)),
                constant @ (Node::Decimal { .. } | Node::Pi) => self.graph.push(constant),
            };
        }
        outputs.iter().map(|&id| copies[id as usize]).collect()
    }

    /// The derivatives of `outputs` when the first variables move at `rates`.
    pub fn along(&mut self, outputs: &[Id], rates: &[Id]) -> Vec<Id> {
        self.graph.derivatives(outputs, |node| match node {
            Input::State(k) => rates.get(usize::from(k)).copied(),
            Input::Ranged(_) | Input::Held(_) => None,
        })
    }

    /// V, from the network's scaled inputs.
    pub fn value(&mut self, network: &Network, inputs: &[Id]) -> Id {
        let mut hidden = inputs.to_vec();
        for layer in &network.layers {
            let neuron = |neuron: &Vec<f32>| {
                let sum = self.affine(neuron[0], &neuron[1..], &hidden);
                self.graph.unary(Unary::Tanh, sum)
            };
            hidden = layer.iter().map(neuron).collect();
        }
        let outputs = network.offsets.iter().zip(&network.output_weights);
        let mut parts: Vec<_> = outputs.map(|(offset, weights)| self.affine(-offset, weights, &hidden)).collect();
        let linear = if network.head == Head::Linear { parts.len() } else { 0 };
        parts.extend(self.times(&network.factor, inputs));
        for part in &mut parts[linear..] {
            *part = self.graph.unary(Unary::Square, *part);
        }
        self.sum(&parts)
    }
}
