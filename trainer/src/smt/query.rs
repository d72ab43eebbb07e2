//! A search for a counterexample, which a solver should find unsatisfiable.

use super::terms::Terms;
use roacert_verifier::enclosure::tape::Tape;
use roacert_verifier::graph::{Binary, Id, Input, Node};
use roacert_verifier::{Obligation, Point};

/// How the two sides of a [`Condition`] compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    AtLeast,
    Above,
    Equal,
}

/// One thing that a counterexample satisfies.
#[derive(Clone, Debug)]
pub struct Condition {
    /// What it says, for a comment.
    pub meaning: &'static str,
    pub left: Id,
    pub relation: Relation,
    pub right: Id,
}

/// An unknown of a query.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its symbol, which holds no text of the user's.
    pub name: String,
    /// Bounds that cover every value of interest.
    pub bounds: [f64; 2],
}

/// A part of an obligation, as the conditions that a counterexample to it would satisfy.
#[derive(Clone, Debug)]
pub struct Query {
    pub obligation: Obligation,
    /// What a counterexample would show.
    pub denial: &'static str,
    /// Which face, constraint or core it concerns, if there are several.
    pub detail: String,
    pub terms: Terms,
    pub variables: Vec<Variable>,
    pub conditions: Vec<Condition>,
    /// The counterexample's state, in the file's units.
    pub states: Vec<Id>,
    /// Its ranged parameters.
    pub parameters: Vec<Id>,
}

impl Query {
    /// With no variable and no condition yet.
    pub fn new(obligation: Obligation, denial: &'static str, detail: String) -> Self {
        let (variables, conditions, states, parameters) = Default::default();
        Self { obligation, denial, detail, terms: Terms::default(), variables, conditions, states, parameters }
    }

    /// Adds a variable.
    pub fn variable(&mut self, name: String, bounds: [f64; 2]) -> Id {
        self.variables.push(Variable { name, bounds });
        self.terms.graph.push(Node::State(self.variables.len() as u8 - 1))
    }

    /// Adds a condition.
    pub fn suppose(&mut self, meaning: &'static str, left: Id, relation: Relation, right: Id) {
        self.conditions.push(Condition { meaning, left, relation, right });
    }

    /// The bounds of all the variables.
    pub fn bounds(&self) -> Vec<[f64; 2]> {
        self.variables.iter().map(|variable| variable.bounds).collect()
    }

    /// Where the variables take the finite `values`, and whether that is certainly a counterexample,
    /// by the verifier's enclosures.
    pub fn examine(&self, values: &[f64]) -> (Point, bool) {
        let mut terms = Terms::default();
        let inputs: Vec<_> = values.iter().map(|&value| terms.exact(value)).collect();
        let within = values.iter().zip(self.bounds()).all(|(value, [low, high])| (low..=high).contains(value));
        let holds = |condition: &Condition| {
            let sides = terms.copy(&self.terms.graph, &[condition.left, condition.right], &inputs, &[]);
            let excess = terms.graph.binary(Binary::Sub, sides[0], sides[1]);
            let is_positive = Tape::constant(&terms.graph, excess).is_some_and(|excess| excess.low() > 0.0);
            is_positive && condition.relation != Relation::Equal
        };
        let violates = within && self.conditions.iter().all(holds);
        let at = |outputs: &[Id]| {
            let input = |node| if let Input::State(k) = node { values[usize::from(k)] } else { f64::NAN };
            self.terms.graph.approximate_at(outputs, input)
        };
        (Point { state: at(&self.states), parameters: at(&self.parameters) }, violates)
    }
}
