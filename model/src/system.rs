//! A closed loop, exactly as its file writes it.

use crate::graph::{Graph, Id, Node};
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

/// How a value that is known only within a range may behave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Uncertainty {
    /// It is constant, or for a digital controller changes only at ticks.
    #[default]
    Parameter,
    /// It may change at any instant.
    Disturbance,
    /// A disturbance that the controller reads with the state at this index.
    Error(u8),
}

impl std::fmt::Display for Uncertainty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Parameter => "parameter",
            Self::Disturbance => "disturbance",
            Self::Error(_) => "error",
        })
    }
}

/// A value known only within a range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranged {
    /// Its name.
    pub name: String,
    /// The constant nodes of its range.
    pub range: [Id; 2],
    /// How it may behave.
    #[serde(skip)]
    pub kind: Uncertainty,
    /// A disturbance's or an error's unit, or nothing.
    #[serde(skip)]
    pub unit: String,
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
    /// In ticks. For each, the last states before any setpoints store the held signals, from the values that are applied
    /// now to the latest. `holds` are then the first of those.
    pub delay: u8,
    /// What each held value takes at a tick.
    pub holds: Vec<Id>,
    /// What a primary controller may command, in the order of the holds.
    pub primary: Vec<Command>,
}

/// The limits of what a primary controller may command in a held signal's place.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Command {
    /// The index of the held value.
    pub held: u8,
    /// The constant nodes of its limits.
    pub range: [Id; 2],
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
    /// The states in firmware order, with the setpoints last.
    pub states: Vec<State>,
    /// How many of those are setpoints, whose rate is zero.
    pub setpoints: usize,
    /// The ranged parameters and then the disturbances, each sorted by name, and then the states' errors.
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

    /// How many of [`System::ranged`] are parameters. The rest are disturbances and errors.
    pub fn parameter_count(&self) -> usize {
        self.ranged.iter().take_while(|ranged| ranged.kind == Uncertainty::Parameter).count()
    }

    /// Whether it has a disturbance or an error.
    pub fn is_disturbed(&self) -> bool {
        self.parameter_count() < self.ranged.len()
    }

    /// The nodes at which the motion may jump.
    pub fn jumps(&self) -> Vec<Id> {
        let mut nodes = self.graph.needed(&[&self.motions()[..], self.holds()].concat());
        nodes.retain(|&id| self.graph.node(id).is_jump());
        nodes
    }

    /// The same loop, with its setpoints as its first ranged parameters. Every node keeps its id.
    pub fn with_setpoints_ranged(&self) -> Self {
        let (mut system, n) = (self.clone(), self.states.len().saturating_sub(self.setpoints));
        let ranged =
            |State { name, range, .. }| Ranged { name, range, kind: Uncertainty::Parameter, unit: String::new() };
        system.ranged.splice(..0, system.states.split_off(n).into_iter().map(ranged));
        if std::mem::take(&mut system.setpoints) > 0 {
            system.graph = Graph::default();
            // Distinct inputs stay distinct, so no two nodes become one.
            for &node in self.graph.nodes() {
                system.graph.push(match node {
                    Node::State(i) if usize::from(i) >= n => Node::Ranged(i - n as u8),
                    Node::Ranged(i) => Node::Ranged(i.saturating_add(self.setpoints as u8)),
                    other => other,
                });
            }
        }
        system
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
