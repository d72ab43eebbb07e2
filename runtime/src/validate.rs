//! Everything that loading demands beyond the CRC. The verifier and the evaluators rely on all of it.

use crate::format::{
    self, Claim, Contents, Floats, Head, Id, List, MAX_HELD, MAX_INNER_WIDTH, MAX_LAYERS, MAX_NODES, MAX_OUTPUTS,
    MAX_RANGED, MAX_STATES, MAX_WIDTH, Motion, Node, Sampling, System, Unary,
};
use crate::network::{Network, Word};
use serde::Deserialize;

/// The network, laid out for evaluation, if the whole certificate is consistent.
pub(crate) fn all<'a>(contents: &Contents<'a>, system: &System<'a>) -> Option<Network<'a>> {
    let (states, ranged) = closed_loop(system)?;
    levels_and_claim(contents, states, ranged)?;
    network(&contents.network, states)
}

/// The numbers of states and of ranged parameters.
fn closed_loop(system: &System) -> Option<(usize, usize)> {
    let graph = Graph::new(system.nodes)?;
    let is_range = |[low, high]: [Id; 2]| graph.reads(low) == Reads::Nothing && graph.reads(high) == Reads::Nothing;
    let is_fresh = |id| graph.reads(id) <= Reads::Inputs;
    let exists = |id| graph.reads(id) <= Reads::Held;

    let states = count(system.states, |state| {
        is_range(state.range)
            && match state.motion {
                Motion::Rate(id) => exists(id),
                Motion::Update(id) => system.sampling.is_some() && is_fresh(id),
            }
    })?;
    let ranged = count(system.ranged, |ranged| is_range(ranged.range))?;
    count(system.constants, |constant| graph.reads(constant.node) == Reads::Nothing)?;
    count(system.signals, |signal| is_fresh(signal.node))?;
    count(system.constraints, |constraint| is_fresh(constraint.fresh) && exists(constraint.holding))?;
    let held = system.sampling.map_or(Some(0), |sampling| count(sampling.holds, is_fresh))?;
    require((1..=MAX_STATES).contains(&states) && ranged <= MAX_RANGED && held <= MAX_HELD)?;
    require(graph.states <= states && graph.ranged <= ranged && graph.held <= held)?;

    if let Some(sampling) = system.sampling {
        require(graph.reads(sampling.period) == Reads::Nothing)?;
        require(
            sampling.delay == 0 || sampling.delay == 1 && holds_are_states(system, sampling, states.checked_sub(held)?),
        )?;
    }
    Some((states, ranged))
}

/// Whether the holds are the states from `first` on, and those change only at ticks.
fn holds_are_states(system: &System, sampling: Sampling, first: usize) -> bool {
    let mut holds = sampling.holds;
    system.states.zip(0u8..=u8::MAX).filter(|&(_, index)| usize::from(index) >= first).all(|(state, index)| {
        let node = holds.next().and_then(|id| { system.nodes }.nth(id as usize));
        matches!(node, Some(Node::State(held)) if held == index) && matches!(state.motion, Motion::Update(_))
    })
}

/// What a node depends on, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reads {
    Nothing,
    /// States or ranged parameters.
    Inputs,
    Held,
    /// The node does not exist, or not yet.
    Unknown,
}

/// What each node reads, and how many inputs of each kind the nodes need.
struct Graph {
    /// Two bits a node, to keep the stack small. They start as [`Reads::Unknown`].
    reads: [u8; MAX_NODES / 4],
    states: usize,
    ranged: usize,
    held: usize,
}

impl Graph {
    fn new(nodes: List<Node>) -> Option<Self> {
        let mut graph = Self { reads: [u8::MAX; MAX_NODES / 4], states: 0, ranged: 0, held: 0 };
        let mut id = 0;
        count(nodes, |node| {
            id += 1;
            graph.add(id - 1, node).is_some()
        })?;
        Some(graph)
    }

    fn add(&mut self, id: usize, node: Node) -> Option<()> {
        let input = |needed: &mut usize, index: u8, reads| {
            *needed = (*needed).max(usize::from(index) + 1);
            reads
        };
        let reads = match node {
            Node::State(index) => input(&mut self.states, index, Reads::Inputs),
            Node::Ranged(index) => input(&mut self.ranged, index, Reads::Inputs),
            Node::Held(index) => input(&mut self.held, index, Reads::Held),
            Node::Decimal { .. } | Node::Pi => Reads::Nothing,
            Node::Unary(Unary::Step, _) => Reads::Unknown,
            Node::Unary(_, a) => self.reads(a),
            Node::Binary(_, a, b) => self.reads(a).max(self.reads(b)),
        };
        *self.reads.get_mut(id / 4)? ^= (Reads::Unknown as u8 ^ reads as u8) << (id % 4 * 2);
        require(reads != Reads::Unknown)
    }

    fn reads(&self, id: Id) -> Reads {
        match self.reads.get(id as usize / 4).map(|bits| bits >> (id % 4 * 2) & 3) {
            Some(0) => Reads::Nothing,
            Some(1) => Reads::Inputs,
            Some(2) => Reads::Held,
            _ => Reads::Unknown,
        }
    }
}

fn levels_and_claim(contents: &Contents, states: usize, ranged: usize) -> Option<()> {
    let &Contents { c_max, ceiling, error_bound, claim, .. } = contents;
    require(c_max.is_finite() && ceiling.is_finite() && error_bound.is_finite() && error_bound >= 0.0)?;
    match claim {
        Claim::Trap { c_min, witness } => {
            require(c_min.is_finite() && c_min < c_max && finite(witness)?.len() == states)
        }
        Claim::Basin { epsilon, parts, cores } => {
            require(epsilon.is_finite() && epsilon > 0.0 && parts.len() == ranged)?;
            let core_length = 1 + states * (1 + ranged) + triangle(states);
            let length = parts.iter().try_fold(core_length, |length, &parts| length.checked_mul(parts.into()))?;
            let mut cores = finite(cores)?;
            require(length != 0 && cores.len() == length)?;
            while let Some(([rate, ..], rest)) = cores.split_at_checked(core_length) {
                require(f32::from_le_bytes(*rate) > 0.0)?;
                cores = rest;
            }
            Some(())
        }
    }
}

fn network<'a>(stored: &format::Network<'a>, states: usize) -> Option<Network<'a>> {
    let inputs = finite(stored.inputs)?;
    let mut network = Network {
        inputs: inputs.as_chunks().0,
        inner_layers: [&[]; MAX_LAYERS - 1],
        last_layer: &[],
        head: stored.head,
        offsets: finite(stored.offsets)?,
        output_weights: finite(stored.output_weights)?,
        factor: finite(stored.factor)?,
    };
    require(inputs.len() == 4 * states && network.inputs().all(|input| input.low < input.high && input.scale > 0.0))?;

    let (mut layers, mut depth, mut width) = (stored.layers, 0, states);
    for layer in layers.by_ref() {
        if depth > 0 {
            require(width <= MAX_INNER_WIDTH)?;
            *network.inner_layers.get_mut(depth - 1)? = network.last_layer;
        }
        network.last_layer = finite(layer)?;
        let neurons = network.last_layer.len().checked_div(width + 1)?;
        require((1..=MAX_WIDTH).contains(&neurons) && neurons * (width + 1) == network.last_layer.len())?;
        (depth, width) = (depth + 1, neurons);
    }
    let outputs = network.offsets.len();
    require(layers.0.is_empty() && outputs <= MAX_OUTPUTS && (outputs == 0) == (depth == 0))?;
    require(network.output_weights.len() == width * outputs && (stored.head == Head::Squares || outputs == 1))?;
    require(network.factor.len() == triangle(states) || network.factor.is_empty() && outputs > 0)?;
    Some(network)
}

fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

/// The values, if they are whole and all finite.
#[inline(never)]
fn finite(floats: Floats<'_>) -> Option<&[Word]> {
    let (words, rest) = floats.0.as_chunks();
    (rest.is_empty() && floats.iter().all(f32::is_finite)).then_some(words)
}

/// The length of a list, if it decodes to its last byte and every item is good.
fn count<'a, T: Deserialize<'a>>(mut list: List<'a, T>, mut is_good: impl FnMut(T) -> bool) -> Option<usize> {
    let mut length = 0;
    while !list.0.is_empty() {
        require(is_good(list.next()?))?;
        length += 1;
    }
    Some(length)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
