//! The loop while a primary controller commands it.

use crate::graph::{Graph, Node};
use crate::system::{Command, Motion, Ranged, System, Uncertainty};

/// One tick of that loop. Its parameters are the system's own, then the errors, then the commands. It may have more of those
/// than a stored system may.
pub struct UnderPrimary {
    /// It has no commands of its own.
    pub system: System,
    /// For each state that has an error, its index and that parameter's.
    pub errors: Vec<[usize; 2]>,
}

impl System {
    /// What a primary controller may command; nothing if the file names none.
    pub fn commands(&self) -> &[Command] {
        self.sampling.as_ref().map_or(&[], |sampling| &sampling.primary)
    }

    /// For a valid system. Each command takes its held signal's place, and all else is as it was, the updates too.
    pub fn under_primary(&self) -> UnderPrimary {
        let (mut system, count) = (self.clone(), self.ranged.len());
        let command = |&Command { range, .. }| Ranged {
            name: String::new(),
            range,
            kind: Uncertainty::Parameter,
            unit: String::new(),
        };
        let ranged: Vec<_> = self.ranged.iter().cloned().chain(self.commands().iter().map(command)).collect();
        let (disturbances, parameters): (Vec<_>, Vec<_>) =
            (0..ranged.len()).partition(|&j| ranged[j].kind == Uncertainty::Disturbance);
        let (order, mut errors) = ([parameters, disturbances].concat(), Vec::new());
        let place = |j: usize| order.iter().take_while(|&&other| other != j).count();
        system.ranged = order.iter().map(|&j| ranged[j].clone()).collect();
        for (index, ranged) in system.ranged.iter_mut().enumerate() {
            if let Uncertainty::Error(state) = ranged.kind {
                errors.push([state.into(), index]);
                ranged.kind = Uncertainty::Parameter;
            }
        }
        // Distinct inputs stay distinct, so every node keeps its id.
        system.graph = Graph::default();
        for &node in self.graph.nodes() {
            system.graph.push(if let Node::Ranged(j) = node { Node::Ranged(place(j.into()) as u8) } else { node });
        }
        if let Some(sampling) = &mut system.sampling {
            let latest = self.states.len() - self.setpoints - sampling.holds.len() * usize::from(sampling.delay > 0);
            for (k, Command { held, .. }) in std::mem::take(&mut sampling.primary).into_iter().enumerate() {
                let node = system.graph.push(Node::Ranged(place(count + k) as u8));
                match sampling.delay {
                    0 => sampling.holds[usize::from(held)] = node,
                    _ => system.states[latest + usize::from(held)].motion = Motion::Update(node),
                }
            }
        }
        UnderPrimary { system, errors }
    }
}
