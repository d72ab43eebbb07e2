//! Finds a network's weighted sums among a graph's nodes, so that each layer can be computed as a matrix product.

use crate::graph::{Binary, Graph, Id, Node};
use crate::limits::MAX_NODES;
use roacert_runtime::format::MAX_WIDTH;
use std::collections::HashMap;

/// Sums may share their first terms, so writing each out could take far more than the graph. Later ones stay nodes.
const MOST_WEIGHTS: usize = 8 * MAX_NODES;

/// A step in computing some nodes.
#[derive(Clone, Debug)]
pub enum Stage {
    /// One node, from its operands.
    Node(Id),
    /// Several sums at once, without the nodes within them.
    Layer(Layer),
}

/// Node `outputs[i]` is exactly `biases[i]` plus the sum of `weights[i][j]` times node `inputs[j]`.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Layer {
    /// From 2 to [`MAX_WIDTH`] of them. One may be repeated.
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
    pub biases: Vec<f64>,
    pub weights: Vec<Vec<f64>>,
}

/// A bias, and each input with its weight.
type Sum = (Option<f64>, Vec<(Id, f64)>);

impl Graph {
    /// How to compute `outputs`: each stage reads only what earlier ones gave.
    pub fn stages(&self, outputs: &[Id]) -> Vec<Stage> {
        let needed = self.needed(outputs);
        let mut varies = vec![false; self.nodes().len()];
        for &id in &needed {
            let is_input = matches!(self.node(id), Node::State(_) | Node::Ranged(_) | Node::Held(_));
            varies[id as usize] = is_input || self.node(id).operands().any(|operand| varies[operand as usize]);
        }

        let mut is_read = vec![false; varies.len()];
        outputs.iter().for_each(|&id| is_read[id as usize] = true);
        let (mut stages, mut layers, mut room) = (Vec::new(), HashMap::<Vec<Id>, Layer>::new(), MOST_WEIGHTS);
        for id in needed.into_iter().rev() {
            if !is_read[id as usize] {
                continue;
            }
            // A constant stays a node, to be folded.
            let (bias, terms) = if varies[id as usize] && room >= MAX_WIDTH { self.sum(id) } else { Sum::default() };
            let (inputs, weights): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
            if inputs.len() < 2 {
                self.node(id).operands().for_each(|operand| is_read[operand as usize] = true);
                stages.push((id, Stage::Node(id)));
                continue;
            }
            inputs.iter().for_each(|&input| is_read[input as usize] = true);
            room -= inputs.len();
            let layer = layers.entry(inputs.clone()).or_insert(Layer { inputs, ..Layer::default() });
            layer.outputs.push(id);
            layer.biases.push(bias.unwrap_or(0.0));
            layer.weights.push(weights);
        }
        // A layer takes the place of its first output, which comes after all its inputs.
        stages.extend(layers.into_values().map(|layer| (layer.outputs[layer.outputs.len() - 1], Stage::Layer(layer))));
        stages.sort_by_key(|&(id, _)| id);
        stages.into_iter().map(|(_, stage)| stage).collect()
    }

    /// Takes weighted terms and one bias off the node, addition by addition. What is left is a term too.
    fn sum(&self, mut rest: Id) -> Sum {
        let (mut bias, mut terms) = (None, Vec::new());
        while let Node::Binary(Binary::Add, a, b) = self.node(rest)
            && terms.len() + 1 < MAX_WIDTH
        {
            let orders = [[a, b], [b, a]].into_iter();
            if let Some((other, value)) = orders.clone().find_map(|[other, own]| Some((other, self.single(own)?)))
                && bias.is_none()
            {
                (rest, bias) = (other, Some(value));
            } else if let Some((other, term)) = { orders }.find_map(|[other, own]| Some((other, self.weighted(own)?))) {
                rest = other;
                terms.push(term);
            } else {
                break;
            }
        }
        terms.push(self.weighted(rest).unwrap_or((rest, 1.0)));
        terms.sort_by_key(|&(input, _)| input);
        (bias, terms)
    }

    fn weighted(&self, id: Id) -> Option<(Id, f64)> {
        let Node::Binary(Binary::Mul, a, b) = self.node(id) else { return None };
        self.single(a).map(|weight| (b, weight)).or(self.single(b).map(|weight| (a, weight)))
    }

    fn single(&self, id: Id) -> Option<f64> {
        if let Node::Single(bytes) = self.node(id) { Some(f32::from_le_bytes(bytes).into()) } else { None }
    }
}
