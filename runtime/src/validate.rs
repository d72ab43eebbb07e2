//! Everything that loading demands beyond the CRC. The verifier and the evaluators rely on all of it.

use crate::decode::Decode;
use crate::format::{
    self, Claim, Contents, Floats, Head, Id, List, MAX_HELD, MAX_INNER_WIDTH, MAX_LAYERS, MAX_NODES, MAX_OUTPUTS,
    MAX_RANGED, MAX_STATES, MAX_WIDTH, Motion, Node, Ranged, Sampling, State, System, Unary,
};
use crate::loops::rolled;
use crate::network::{Network, Word};
use heapless::Vec;

/// The network, laid out for evaluation, and the number of nodes, if the whole certificate is consistent.
#[inline(always)]
pub(crate) fn all<'a>(contents: &Contents<'a>, system: &System<'a>) -> Option<(Network<'a>, usize)> {
    let [nodes, states, ranged] = closed_loop(system)?;
    levels_and_claim(contents, states, ranged)?;
    Some((network(&contents.network, states)?, nodes))
}

/// The numbers of nodes, of states and of ranged parameters.
#[inline(always)]
fn closed_loop(system: &System) -> Option<[usize; 3]> {
    let mut graph = Graph { reads: Vec::new(), needed: [0; 3] };
    count(system.nodes, |node| graph.add(node).is_some())?;
    let is_constant = |id| graph.reads(id) == Reads::NOTHING;
    let is_fresh = |id| graph.reads(id) <= Reads::INPUTS;
    let exists = |id| graph.reads(id) <= Reads::HELD;

    let mut trailing_updates = 0;
    let states = count(system.states, |State { range: [low, high], motion, .. }| {
        let (updates, is_good) = match motion {
            Motion::Rate(id) => (0, exists(id)),
            Motion::Update(id) => (trailing_updates + 1, system.sampling.is_some() && is_fresh(id)),
        };
        trailing_updates = updates;
        is_good && is_constant(low) && is_constant(high)
    })?;
    let ranged = count(system.ranged, |Ranged { range: [low, high], .. }| is_constant(low) && is_constant(high))?;
    count(system.constants, |constant| is_constant(constant.node))?;
    count(system.signals, |signal| is_fresh(signal.node))?;
    count(system.constraints, |constraint| is_fresh(constraint.fresh) && exists(constraint.holding))?;

    let mut held = 0;
    if let Some(Sampling { period, delay, holds }) = system.sampling {
        held = count(holds, is_fresh)?;
        require(is_constant(period) && delay <= 1)?;
        // With a delay, the holds are the last states in order, and those change only at ticks.
        let is_stored = |(id, index)| graph.reads(id) == Reads::state(index);
        require(delay == 0 || held <= trailing_updates && holds.zip(states - held..states).all(is_stored))?;
    }
    let [needed_states, needed_ranged, needed_held] = graph.needed;
    require((1..=MAX_STATES).contains(&states) && ranged <= MAX_RANGED && held <= MAX_HELD)?;
    require(needed_states <= states && needed_ranged <= ranged && needed_held <= held)?;
    Some([graph.reads.len(), states, ranged])
}

/// What a node depends on, from least to most, in one byte to keep the stack small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Reads(u8);

impl Reads {
    const NOTHING: Self = Self(0);
    /// States or ranged parameters.
    const INPUTS: Self = Self(MAX_STATES as u8 + 1);
    const HELD: Self = Self(MAX_STATES as u8 + 2);
    /// The node does not exist, or not yet.
    const UNKNOWN: Self = Self(u8::MAX);

    /// The node is this very state.
    fn state(index: usize) -> Self {
        Self(1 + index.min(MAX_STATES) as u8)
    }

    /// For a function of a node that reads `self`.
    fn indirectly(self) -> Self {
        if self == Self::NOTHING { self } else { self.max(Self::INPUTS) }
    }
}

struct Graph {
    reads: Vec<Reads, MAX_NODES>,
    /// How many states, ranged parameters and held values the nodes need.
    needed: [usize; 3],
}

impl Graph {
    fn add(&mut self, node: Node) -> Option<()> {
        let mut input = |kind: usize, index: u8, reads| {
            self.needed[kind] = self.needed[kind].max(usize::from(index) + 1);
            reads
        };
        let reads = match node {
            Node::State(index) => input(0, index, Reads::state(index.into())),
            Node::Ranged(index) => input(1, index, Reads::INPUTS),
            Node::Held(index) => input(2, index, Reads::HELD),
            Node::Decimal { .. } | Node::Pi => Reads::NOTHING,
            Node::Unary(Unary::Step, _) => Reads::UNKNOWN,
            Node::Unary(_, a) => self.reads(a).indirectly(),
            Node::Binary(_, a, b) => self.reads(a).max(self.reads(b)).indirectly(),
        };
        require(reads != Reads::UNKNOWN && self.reads.push(reads).is_ok())
    }

    #[inline(never)]
    fn reads(&self, id: Id) -> Reads {
        self.reads.get(id as usize).copied().unwrap_or(Reads::UNKNOWN)
    }
}

#[inline(always)]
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
            let length = rolled(parts).try_fold(core_length, |length, &parts| length.checked_mul(parts.into()))?;
            let mut cores = finite(cores)?;
            require(length != 0 && cores.len() == length)?;
            let mut rates = rolled(core::iter::from_fn(|| cores.split_off(..core_length)?.first()));
            require(rates.all(|rate| f32::from_le_bytes(*rate) > 0.0))
        }
    }
}

#[inline(always)]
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
        widest: 0,
    };
    require(
        inputs.len() == 4 * states && rolled(network.inputs()).all(|input| input.low < input.high && input.scale > 0.0),
    )?;

    let (mut layers, mut depth, mut width) = (stored.layers, 0, states);
    for layer in layers.by_ref() {
        if depth > 0 {
            require(width <= MAX_INNER_WIDTH)?;
            *network.inner_layers.get_mut(depth - 1)? = network.last_layer;
        }
        network.last_layer = finite(layer)?;
        let neurons = network.last_layer.len().checked_div(width + 1)?;
        require((1..=MAX_WIDTH).contains(&neurons) && neurons * (width + 1) == network.last_layer.len())?;
        (depth, width, network.widest) = (depth + 1, neurons, network.widest.max(neurons));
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
    (rest.is_empty() && rolled(floats.iter()).all(f32::is_finite)).then_some(words)
}

/// The length of a list, if it decodes to its last byte and every item is good.
#[inline(always)]
fn count<'a, T: Decode<'a>>(mut list: List<'a, T>, mut is_good: impl FnMut(T) -> bool) -> Option<usize> {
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
