//! Gathers the noise that a digital controller reads into a few values, which can be coordinates of a box.
//!
//! Noise that is stored or held for a whole tick is often too large to be a remainder. But many channels usually enter
//! through one weighted sum. That is then exactly its value without noise, plus a number within the sum's spread.

use super::interval::Ball;
use super::tape::Tape;
use crate::graph::{Binary, Graph, Id, Node, Unary};
use crate::system::System;

/// With more values than this, the noise stays as it is. Any limit is sound.
const MOST_VALUES: usize = 3;

/// A node that is linear in the disturbances, with constant weights.
#[derive(Clone, Copy)]
struct Linear {
    /// The same with each disturbance at its middle.
    calm: Id,
    /// A constant node: how far it can be from that.
    spread: Id,
}

/// Rewrites `outputs`, which are nodes of the system and of `graph`, to read new ranged values after the system's own.
/// Returns their spans. For any disturbances, some such values give the same outputs.
pub fn gather(system: &System, graph: &mut Graph, outputs: &mut [Id]) -> Vec<Ball> {
    let needed = graph.needed(outputs);
    let (mut linear, mut varies) = (vec![None; graph.nodes().len()], vec![false; graph.nodes().len()]);
    let (mut channels, mut sums) = (Vec::new(), outputs.to_vec());
    for &id in &needed {
        let node = graph.node(id);
        let is_input = matches!(node, Node::State(_) | Node::Ranged(_) | Node::Held(_));
        varies[id as usize] = is_input || node.operands().any(|a| varies[a as usize]);
        linear[id as usize] = as_linear(system, graph, node, &linear, &varies);
        match linear[id as usize] {
            Some(_) => channels.extend(is_input.then_some(id)),
            None => sums.extend(node.operands()),
        }
    }
    sums.retain(|&id| linear[id as usize].is_some());
    sums.sort_unstable();
    sums.dedup();
    let chosen = if sums.len() < channels.len() { sums } else { channels };
    let span =
        |&id: &Id| Some(Ball { middle: 0.0, radius: Tape::constant(graph, linear[id as usize]?.spread)?.high() });
    let Some(spans) = chosen.iter().map(span).collect::<Option<Vec<_>>>().filter(|spans| spans.len() <= MOST_VALUES)
    else {
        return Vec::new();
    };

    let mut copies = vec![0; linear.len()];
    for id in needed {
        copies[id as usize] = match (chosen.binary_search(&id), linear[id as usize]) {
            (Ok(k), Some(Linear { calm, .. })) => {
                let noise = graph.push(Node::Ranged((system.ranged.len() + k) as u8));
                graph.binary(Binary::Add, calm, noise)
            }
            _ => graph.push(graph.node(id).map_operands(|a| copies[a as usize])),
        };
    }
    outputs.iter_mut().for_each(|output| *output = copies[*output as usize]);
    spans
}

/// None unless the node is a disturbance, or a sum or a constant multiple of such nodes and others.
fn as_linear(
    system: &System,
    graph: &mut Graph,
    node: Node,
    linear: &[Option<Linear>],
    varies: &[bool],
) -> Option<Linear> {
    if let Node::Ranged(j) = node {
        let [low, high] = system.ranged[usize::from(j)].range;
        let two = graph.integer(2);
        let [calm, spread] = [Binary::Add, Binary::Sub].map(|op| {
            let twice = graph.binary(op, high, low);
            graph.binary(Binary::Div, twice, two)
        });
        return (usize::from(j) >= system.parameter_count()).then_some(Linear { calm, spread });
    }
    let spreads: Vec<_> = node.operands().map(|a| linear[a as usize].map(|linear| linear.spread)).collect();
    let scaled = |graph: &mut Graph, op, spread, factor: Id| {
        let size = graph.unary(Unary::Abs, factor);
        (!varies[factor as usize]).then(|| graph.binary(op, spread, size))
    };
    let spread = match (node, &spreads[..]) {
        (Node::Unary(Unary::Neg, _), &[spread]) => spread?,
        (Node::Binary(Binary::Add | Binary::Sub, ..), &[Some(a), Some(b)]) => graph.binary(Binary::Add, a, b),
        (Node::Binary(Binary::Add | Binary::Sub, ..), &[a, b]) => a.or(b)?,
        (Node::Binary(op @ (Binary::Mul | Binary::Div), _, factor), &[Some(spread), _])
        | (Node::Binary(op @ Binary::Mul, factor, _), &[_, Some(spread)]) => scaled(graph, op, spread, factor)?,
        _ => return None,
    };
    Some(Linear { calm: graph.push(node.map_operands(|a| linear[a as usize].map_or(a, |linear| linear.calm))), spread })
}
