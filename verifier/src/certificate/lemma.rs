//! The evidence of an algebraic proof.

use serde::{Deserialize, Serialize};

/// The most lemmas in a certificate, terms in a lemma, and monomials in a term.
const MOST_LEMMAS: usize = 256;
const MOST_TERMS: usize = 20_000;
const MOST_MONOMIALS: usize = 1024;
/// The most monomials in a term that has facts.
const MOST_IN_A_MULTIPLIER: usize = 64;

/// A goal that holds on an ellipsoid, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lemma {
    /// The goal holds at the states within the ranges where V, or a core's squared norm, is at most this.
    pub level: f32,
    /// Whether smooth parts of the loop are expanded to cubics, or only bounded by sectors.
    pub is_cubic: bool,
    /// What is proved.
    pub goal: Goal,
    /// Their sum is below the goal. The last one's monomials absorb what is left.
    pub terms: Vec<Term>,
}

/// What a lemma proves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// The change of W, per second or per tick, is below `-rate * (W - floor)`.
    Falls {
        /// What W is, and in which loop.
        subject: Subject,
        /// The level down to which W falls.
        floor: f64,
        /// It is not negative, and for a digital controller at most 1.
        rate: f64,
    },
    /// A constraint is positive.
    Holds {
        /// Its index.
        constraint: u32,
        /// Whether from a tick to the next, or at the state itself.
        between_ticks: bool,
    },
}

/// What falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// V.
    Set,
    /// The squared norm of the core at this index, for its own parameters.
    Core(u32),
    /// V, over a tick in which a primary controller commands.
    UnderPrimary,
}

/// Some facts about the loop, times a sum of squares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The keys of at most two facts.
    pub facts: Vec<u16>,
    /// Each is a product of two variables, where zero stands for none.
    pub monomials: Vec<[u16; 2]>,
    /// For each square, the weights of the first monomials in it. None is longer than the one before.
    pub squares: Vec<Vec<f64>>,
}

impl Lemma {
    /// Whether `lemmas` keep the limits, and their numbers are finite.
    pub(super) fn are_well_formed(lemmas: &[Self]) -> bool {
        let fits = |Term { facts, monomials, squares }: &Term| {
            facts.len() <= 2
                && monomials.len() <= if facts.is_empty() { MOST_MONOMIALS } else { MOST_IN_A_MULTIPLIER }
                && squares.len() <= monomials.len()
                && squares.iter().all(|row| row.len() <= monomials.len() && row.iter().all(|x| x.is_finite()))
        };
        let is_proper = |lemma: &Self| {
            let is_finite = match lemma.goal {
                Goal::Falls { floor, rate, .. } => floor.is_finite() && rate.is_finite(),
                Goal::Holds { .. } => true,
            };
            is_finite && lemma.level.is_finite() && lemma.terms.len() <= MOST_TERMS && lemma.terms.iter().all(fits)
        };
        (1..=MOST_LEMMAS).contains(&lemmas.len()) && lemmas.iter().all(is_proper)
    }
}
