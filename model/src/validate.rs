//! What makes a system well formed. The verifier and the simulation rely on all of it.

use crate::graph::{Id, Node, Unary};
use crate::limits::*;
use crate::system::{Embedded, Motion, Sampling, System, Uncertainty};
use serde::Serialize;
use std::fmt;

/// Why the parts of a [`System`] don't fit together. No system file gives such a one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum InvalidSystem {
    /// Its bytes are not the encoding of any system.
    Encoding,
    /// It has no state.
    NoState,
    /// It has more of something than the limit.
    TooMany {
        /// Such as "states".
        what: &'static str,
        /// The most that it may have.
        limit: usize,
    },
    /// This node reads a later node or an input that does not exist, is not finite, or is a [`Unary::Step`].
    Node(Id),
    /// A part of it names a node that does not exist, or that depends on more than that part may.
    Reference {
        /// Such as "a state's range".
        part: &'static str,
        /// The node.
        node: Id,
    },
    /// It has an update without sampling, too long a delay, or a delay whose held values don't pass through its last states.
    Timing,
    /// A setpoint moves, or its ranged values are out of order, or an error is of no state.
    Kinds,
}

impl fmt::Display for InvalidSystem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Encoding => write!(f, "the system's bytes don't decode"),
            Self::NoState => write!(f, "the system has no state"),
            Self::TooMany { what, limit } => write!(f, "the system has more than {limit} {what}"),
            Self::Node(id) => {
                write!(f, "node {id} of the system reads what does not exist, is not finite, or is a step")
            }
            Self::Reference { part, node } => {
                write!(f, "{part} is node {node}, which is missing or reads what it may not")
            }
            Self::Timing => write!(f, "the system's updates or held values don't fit its sampling"),
            Self::Kinds => write!(f, "the system's setpoints, disturbances or errors are malformed"),
        }
    }
}

impl std::error::Error for InvalidSystem {}

/// What a node depends on, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reads {
    Nothing,
    /// States or ranged parameters.
    Inputs,
    Held,
}

impl System {
    /// Checks that the system is within the limits, and that every id and index in it makes sense.
    pub fn validate(&self) -> Result<(), InvalidSystem> {
        self.check_sizes()?;
        let reads = self.reads()?;
        let check = |part, most, nodes: &mut dyn Iterator<Item = Id>| {
            let mut faulty = nodes.filter(|&node| reads.get(node as usize).is_none_or(|&reads| reads > most));
            faulty.next().map_or(Ok(()), |node| Err(InvalidSystem::Reference { part, node }))
        };
        for state in &self.states {
            check("a state's range", Reads::Nothing, &mut state.range.into_iter())?;
            match state.motion {
                Motion::Rate(node) => check("a rate", Reads::Held, &mut [node].into_iter())?,
                Motion::Update(node) => check("an update", Reads::Inputs, &mut [node].into_iter())?,
            }
        }
        check("a parameter's range", Reads::Nothing, &mut self.ranged.iter().flat_map(|ranged| ranged.range))?;
        check("a constant", Reads::Nothing, &mut self.constants.iter().map(|constant| constant.node))?;
        check("a signal", Reads::Inputs, &mut self.signals.iter().map(|signal| signal.node))?;
        check("a constraint at a tick", Reads::Inputs, &mut self.constraints.iter().map(|c| c.fresh))?;
        check("a constraint", Reads::Held, &mut self.constraints.iter().map(|c| c.holding))?;
        check("the period", Reads::Nothing, &mut self.sampling.iter().map(|sampling| sampling.period))?;
        check("a command's limit", Reads::Nothing, &mut self.commands().iter().flat_map(|command| command.range))?;
        check("a held value", Reads::Inputs, &mut self.holds().iter().copied())?;
        let mut ends = self.networks.iter().flat_map(|network| network.inputs.iter().chain(&network.outputs)).copied();
        check("a network's input or output", Reads::Inputs, &mut ends)?;
        if !self.has_proper_kinds() {
            return Err(InvalidSystem::Kinds);
        }
        if self.is_well_timed() { Ok(()) } else { Err(InvalidSystem::Timing) }
    }

    fn check_sizes(&self) -> Result<(), InvalidSystem> {
        let widest = |ends: fn(&Embedded) -> usize| self.networks.iter().map(ends).max().unwrap_or(0);
        let sizes = [
            ("inputs of a network", widest(|network| network.inputs.len()), MAX_NETWORK_INPUTS),
            ("outputs of a network", widest(|network| network.outputs.len()), MAX_NETWORK_OUTPUTS),
            ("states", self.states.len(), MAX_STATES),
            ("ranged parameters and setpoints", self.parameter_count().saturating_add(self.setpoints), MAX_RANGED),
            ("disturbances and errors", self.ranged.len() - self.parameter_count(), MAX_DISTURBANCES + MAX_STATES),
            ("held values", self.holds().len(), MAX_HELD),
            ("nodes", self.graph.nodes().len(), MAX_NODES),
        ];
        match sizes.into_iter().find(|(_, count, limit)| count > limit) {
            Some((what, _, limit)) => Err(InvalidSystem::TooMany { what, limit }),
            None if self.states.is_empty() => Err(InvalidSystem::NoState),
            None => Ok(()),
        }
    }

    /// For each node.
    fn reads(&self) -> Result<Vec<Reads>, InvalidSystem> {
        let mut all = Vec::new();
        for (id, &node) in (0..).zip(self.graph.nodes()) {
            let input = |index: u8, count: usize, reads| (usize::from(index) < count).then_some(reads);
            let earlier = |operand: Id| all.get(operand as usize).copied();
            let reads = match node {
                Node::State(index) => input(index, self.states.len(), Reads::Inputs),
                Node::Ranged(index) => input(index, self.ranged.len(), Reads::Inputs),
                Node::Held(index) => input(index, self.holds().len(), Reads::Held),
                Node::Decimal { .. } | Node::Pi => Some(Reads::Nothing),
                Node::Single(bytes) => f32::from_le_bytes(bytes).is_finite().then_some(Reads::Nothing),
                // A step may take any value between its sides, and proofs may take only the sides.
                Node::Unary(op, a) => earlier(a).filter(|_| op != Unary::Step),
                Node::Binary(_, a, b) => earlier(a).zip(earlier(b)).map(|(a, b)| a.max(b)),
            };
            all.push(reads.ok_or(InvalidSystem::Node(id))?);
        }
        Ok(all)
    }

    fn has_proper_kinds(&self) -> bool {
        let zero = Node::Decimal { digits: 0, exponent: 0 };
        let rests = |motion| matches!(motion, Motion::Rate(rate) if self.graph.node(rate) == zero);
        let is_placed = |kind| !matches!(kind, Uncertainty::Error(state) if usize::from(state) >= self.states.len());
        self.setpoints < self.states.len()
            && self.states.iter().rev().take(self.setpoints).all(|setpoint| rests(setpoint.motion))
            && self.ranged.is_sorted_by_key(|ranged| ranged.kind)
            && self.ranged.iter().all(|ranged| is_placed(ranged.kind))
    }

    fn is_well_timed(&self) -> bool {
        let update = |index: usize| if let Motion::Update(id) = self.states[index].motion { Some(id) } else { None };
        let Some(Sampling { delay, holds, primary, .. }) = &self.sampling else {
            return (0..self.states.len()).all(|index| update(index).is_none());
        };
        let end = self.states.len() - self.setpoints;
        let Some(first) = end.checked_sub(usize::from(*delay) * holds.len()) else { return false };
        // The holds read the first stored values, and each of those but the latest takes the next at a tick.
        let readers = holds.iter().map(|&id| Some(id)).chain((first..end).map(update));
        *delay <= MAX_DELAY
            && primary.is_sorted_by(|a, b| a.held < b.held)
            && primary.iter().all(|command| usize::from(command.held) < holds.len())
            && (first..end).zip(readers).all(|(index, reader)| {
                update(index).is_some() && reader.is_some_and(|id| self.graph.node(id) == Node::State(index as u8))
            })
    }
}
