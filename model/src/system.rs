//! A closed loop, exactly as its file writes it.

use crate::graph::{Graph, Id};
use serde::{Deserialize, Serialize};

/// How a state moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motion {
    /// Its time derivative.
    Rate(Id),
    /// The value that it takes at a tick and keeps until the next.
    Update(Id),
}

/// An inequality `node >= 0`. The two nodes differ only where it mentions a held signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constraint {
    /// With every signal computed afresh from the state.
    pub fresh: Id,
    /// With held signals at their applied values.
    pub holding: Id,
}

/// One state variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    /// Its name.
    pub name: String,
    /// Its unit, or nothing.
    pub unit: String,
    /// The constant nodes of its range.
    pub range: [Id; 2],
    /// Its derivative, which may read held values, or its update, which may not.
    pub motion: Motion,
}

/// A parameter known only within a range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranged {
    /// Its name.
    pub name: String,
    /// The constant nodes of its range.
    pub range: [Id; 2],
}

/// A constant parameter or a signal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    /// Its name.
    pub name: String,
    /// Its value, which reads no held value.
    pub node: Id,
}

/// A digital controller's timing. At a tick, `holds` and all updates are computed from the state
/// just read; then the updates take effect, and the rates act for one period.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The constant node of the period in seconds.
    pub period: Id,
    /// 0 or 1 tick. With 1, the last states store the held signals, and `holds` are those states.
    pub delay: u8,
    /// What each held value takes at a tick.
    pub holds: Vec<Id>,
}

/// Where a neural network lies in the graph. No proof reads this: its operations are nodes like any other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedded {
    /// Its name.
    pub name: String,
    /// What it is given, which reads no held value.
    pub inputs: Vec<Id>,
    /// What it gives.
    pub outputs: Vec<Id>,
}

/// A closed loop with its ranges and constraints. [`System::validate`] tells whether its parts fit together.
#[derive(Clone, Debug)]
pub struct System {
    /// Free text.
    pub name: String,
    /// Every expression.
    pub graph: Graph,
    /// The states in firmware order.
    pub states: Vec<State>,
    /// The ranged parameters, sorted by name.
    pub ranged: Vec<Ranged>,
    /// The constant parameters, sorted by name.
    pub constants: Vec<Named>,
    /// The signals, sorted by name.
    pub signals: Vec<Named>,
    /// Inequalities `node >= 0`.
    pub constraints: Vec<Constraint>,
    /// Present for a digital controller.
    pub sampling: Option<Sampling>,
    /// The neural networks, sorted by name.
    pub networks: Vec<Embedded>,
}

impl System {
    /// The states' ranges, to about f64 precision.
    pub fn state_ranges(&self) -> Vec<[f64; 2]> {
        self.states.iter().map(|state| state.range.map(|end| self.graph.approximate(end))).collect()
    }

    /// The ranged parameters' ranges, to about f64 precision.
    pub fn parameter_ranges(&self) -> Vec<[f64; 2]> {
        self.ranged.iter().map(|ranged| ranged.range.map(|end| self.graph.approximate(end))).collect()
    }

    /// The sampling period in seconds, to about f64 precision.
    pub fn period(&self) -> Option<f64> {
        self.sampling.as_ref().map(|sampling| self.graph.approximate(sampling.period))
    }

    /// What each held value takes at a tick; none without sampling.
    pub fn holds(&self) -> &[Id] {
        self.sampling.as_ref().map_or(&[], |sampling| &sampling.holds)
    }

    /// The nodes that `outputs` need, in order, but for those within a network.
    pub fn outside_networks(&self, outputs: &[Id]) -> Vec<Id> {
        let mut nodes = self.graph.needed(outputs);
        for network in &self.networks {
            let (before, within) = (self.graph.needed(&network.inputs), self.graph.needed(&network.outputs));
            nodes.retain(|id| within.binary_search(id).is_err() || before.binary_search(id).is_ok());
        }
        nodes
    }

    /// Each state's derivative or update.
    pub fn motions(&self) -> Vec<Id> {
        let node = |(Motion::Rate(node) | Motion::Update(node))| node;
        self.states.iter().map(|state| node(state.motion)).collect()
    }
}
