//! The entries of [networks], as expressions like any other.

use super::array::{Array, Lie, Shape};
use super::document::Name;
use super::draft::Draft;
use super::error::Span;
use super::expression::{Expression, Mention, Operation, Step, Subscript};
use crate::graph::Node;
use crate::onnx::Net;
use std::rc::Rc;

pub(super) struct Network {
    pub name: Name,
    pub inputs: Vec<Expression>,
    /// The vector that the network's name stands for.
    pub outputs: Expression,
}

impl Network {
    /// `span` is that of the list of inputs.
    pub fn new(name: Name, net: Net, inputs: Vec<Expression>, span: Span) -> Self {
        let mut steps: Vec<_> = inputs.iter().flat_map(|input| input.steps.clone()).collect();
        steps.push((Step::Operation(Operation::Network(Rc::new(net), inputs.len())), span.clone()));
        Self { name, inputs, outputs: Expression { steps, span } }
    }

    /// Defines `name` as the output at `index`.
    pub fn signal(&self, name: Name, index: i64) -> (Name, Expression) {
        let steps = [
            Step::Name(self.name.text.clone(), Mention::Bare),
            Step::Operation(Operation::Constant(Node::Decimal { digits: index, exponent: 0 })),
            Step::Operation(Operation::IndexFromZero(vec![Subscript::At])),
        ];
        let span = name.span.clone();
        (name, Expression { steps: steps.map(|step| (step, span.clone())).into(), span })
    }
}

/// Copies the network's nodes, with `operands` one after another as its inputs.
pub(super) fn apply(draft: &mut Draft, net: &Net, operands: &[Array]) -> Result<Array, String> {
    let inputs: Vec<_> = operands.iter().flat_map(|operand| operand.ids.iter().copied()).collect();
    if inputs.len() != net.input_count {
        return Err(format!("the network takes {}, but this lists {}", net.inputs, inputs.len()));
    }
    let mut copies = vec![0; net.graph.nodes().len()];
    for id in net.graph.needed(&net.outputs) {
        copies[id as usize] = match net.graph.node(id) {
            Node::State(index) => inputs[usize::from(index)],
            node => draft.push(node.map_operands(|operand| copies[operand as usize])),
        };
    }
    let ids = net.outputs.iter().map(|&id| copies[id as usize]).collect();
    Ok(Array { shape: Shape::Vector(net.outputs.len(), Lie::Column), ids })
}
