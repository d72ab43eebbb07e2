//! A lemma's claim as a polynomial that is to be positive, and the check of its proof.

use super::faces::Paths;
use super::lifting::{Form, Lifting};
use super::motion::{Loop, Motion, unknowns};
use super::polynomial::{Key, Monomial, Polynomial};
use super::span::{Span, dot};
use super::sublevel::Sublevel;
use crate::certificate::{Goal, Term};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The fact that the state is in the set.
pub const IN_THE_SET: Key = 0;
/// The most products of monomials in a lemma, which bounds the time and memory that a damaged one can take.
const MOST_PRODUCTS: usize = 5_000_000;

/// `goal > 0` on a sublevel set, where each of the facts is at least zero.
pub struct Inequality {
    pub goal: Polynomial,
    /// What the goal loses for each unit of its rate: the squared norm above the floor.
    pub height: Polynomial,
    pub facts: BTreeMap<Key, Polynomial>,
    pub corners: Vec<[Key; 3]>,
    pub sides: Vec<[Key; 2]>,
    pub equalities: Vec<[Key; 2]>,
    pub nonlinear: BTreeSet<Key>,
    /// The values of each variable.
    pub ranges: BTreeMap<Key, Span>,
    pub paths: Paths,
    /// The share of the set's radius at which the constant 1 is weighed against the variables. Any positive number is sound.
    pub inner_share: f64,
}

impl Loop {
    /// None unless all that it reads can be shown to be defined. For a goal about a core, `set` is that core's.
    pub fn inequality(&self, set: &Sublevel, is_cubic: bool, goal: Goal) -> Option<Inequality> {
        let mut motion = self.motion(set, is_cubic)?;
        let metric = set.metric();
        let weighted = |vector: &[Polynomial]| {
            Vec::from_iter(metric.iter().map(|row| Polynomial::combination(row.iter().copied().zip(vector))))
        };
        let inner = |a: &[Polynomial], b: &[Polynomial]| a.iter().zip(b).map(|(a, b)| a * b).sum::<Polynomial>();
        let offsets = Vec::from_iter((1..=set.states() as Key).map(Polynomial::variable));
        let norm = inner(&weighted(&offsets), &offsets);
        let (goal, height, inner_share) = match goal {
            Goal::Falls { floor, rate, .. } => {
                // The change of `u'Pu` is `2 u'P m` for a velocity m, and `m'P m` more for a step.
                let [cubic, quadratic] = motion.polynomials();
                let change = &(&inner(&weighted(&offsets), &cubic) * Span::from(2f64))
                    + &inner(&weighted(&quadratic), &quadratic);
                let height = &norm + &Polynomial::constant(Span::from(set.along_setpoints.high()) - floor.into());
                (-&(&change + &(&height * Span::from(rate))), height, (floor / set.level).sqrt())
            }
            Goal::Holds { constraint, between_ticks } => {
                let value = self.constraint(&mut motion, constraint as usize, between_ticks)?;
                (motion.lifting.shortened(&value.polynomial, 3), Polynomial::default(), 1.0)
            }
        };
        motion.lifting.is_whole().then_some(())?;
        let paths = motion.paths();
        let Lifting { mut facts, corners, sides, equalities, nonlinear, ranges, .. } = motion.lifting;
        facts.insert(IN_THE_SET, &Polynomial::constant(set.level.into()) - &norm);
        Some(Inequality { goal, height, facts, corners, sides, equalities, nonlinear, ranges, paths, inner_share })
    }

    /// A constraint's value on the set, or at any time from a tick to the next.
    pub fn constraint(&self, motion: &mut Motion, index: usize, between_ticks: bool) -> Option<Form> {
        let (constraint, lifting) = (self.system.constraints.get(index)?, &mut motion.lifting);
        let (node, mut inputs) = if between_ticks {
            (constraint.holding, motion.start.clone())
        } else {
            (constraint.fresh, motion.read.clone())
        };
        if between_ticks {
            for (i, &drift) in motion.tick.as_ref()?.drift.iter().enumerate().filter(|&(i, _)| !self.is_updated(i)) {
                inputs.states[i] = inputs.states[i].plus(&lifting.bounded(0.0, drift));
            }
            inputs.ranged.splice(self.ranges.parameters.len().., unknowns(lifting, &self.ranges.disturbances));
        }
        let value = lifting.forms(&self.system.graph, &[node], |input| inputs.get(input))?.pop();
        lifting.begin_operation();
        value
    }
}

impl Inequality {
    /// The term's facts times its sum of squares, which is at least zero on the set. None if there is no such fact, or the product is too long.
    pub fn product(&self, term: &Term) -> Option<Polynomial> {
        let columns = (0..term.monomials.len()).map(|j| term.squares.iter().map_while(move |row| row.get(j)));
        // Squares get no longer, so the k-th entries of any two columns are of the same square.
        term.squares.is_sorted_by(|a, b| a.len() >= b.len()).then_some(())?;
        let columns = Vec::from_iter(columns.map(|column| Vec::from_iter(column.map(|&weight| Span::from(weight)))));
        let entry = |i: usize, j: usize| {
            let monomial = Monomial::of(term.monomials[i]).times(&Monomial::of(term.monomials[j]))?;
            Some((monomial, dot(&columns[i], &columns[j]) * Span::from(if i == j { 1f64 } else { 2.0 })))
        };
        let pairs = (0..columns.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let squares: Polynomial = pairs.map(|(i, j)| entry(i, j)).collect::<Option<_>>()?;
        term.facts.iter().try_fold(squares, |product, key| {
            let fact =
                self.facts.get(key).filter(|fact| fact.terms().len() * product.terms().len() <= MOST_PRODUCTS)?;
            Some(&product * fact)
        })
    }

    /// About how large a monomial gets, and for 1 how small the variables get.
    pub fn size(&self, monomial: &Monomial) -> f64 {
        let size = |key| self.ranges.get(key).map_or(f64::NAN, |range| range.magnitude());
        if *monomial == Monomial::ONE {
            self.inner_share.recip()
        } else {
            monomial.factors().iter().map(size).product()
        }
    }

    /// Whether the goal exceeds the sum of `terms` everywhere on the set, and so is positive. It is false once `is_stopped`.
    pub fn follows_from(&self, terms: &[Term], is_stopped: &dyn Fn() -> bool) -> bool {
        let mut count = 0;
        let products = terms.iter().map(|term| {
            let product = self.product(term)?;
            count += product.terms().len() + term.monomials.len().pow(2);
            (count <= MOST_PRODUCTS && !is_stopped()).then_some(product)
        });
        let Some((sum, last)) = products.sum::<Option<Polynomial>>().zip(terms.last()) else { return false };
        self.is_dominant(&(&self.goal - &sum), &Vec::from_iter(last.monomials.iter().copied().map(Monomial::of)))
    }

    /// Whether `rest` is a form in `basis` whose diagonal outweighs the other entries. As the basis holds 1, it is then positive.
    ///
    /// A term that is no product of two of the basis gives up factors to its coefficient until it is one. Each other entry
    /// is charged to the diagonal, by `2 |a b| <= t a^2 + b^2 / t` for the ratio t of their sizes.
    fn is_dominant(&self, rest: &Polynomial, basis: &[Monomial]) -> bool {
        let Some(one) = basis.iter().position(|monomial| *monomial == Monomial::ONE) else { return false };
        let mut pairs = Vec::from_iter((0..basis.len()).flat_map(|i| (0..=i).map(move |j| (i, j))));
        // Of the pairs with one product, the last stays.
        pairs.sort_by_key(|&(i, j)| (i == j, i != one && j != one));
        let pairs: HashMap<_, _> =
            pairs.into_iter().filter_map(|(i, j)| Some((basis[i].times(&basis[j])?, (i, j)))).collect();
        let known: HashSet<_> = basis.iter().flat_map(Monomial::factors).collect();
        let sizes = Vec::from_iter(basis.iter().map(|monomial| Span::from(self.size(monomial)).abs()));
        let mut diagonal = vec![Span::ZERO; basis.len()];
        for &(mut monomial, mut coefficient) in rest.terms() {
            // It ends, at the latest, at 1 times 1.
            while !pairs.contains_key(&monomial) {
                let place = monomial.factors().iter().position(|key| !known.contains(key)).unwrap_or(0);
                coefficient =
                    coefficient * self.ranges.get(&monomial.factors()[place]).copied().unwrap_or(Span::UNKNOWN);
                monomial = monomial.without(place);
            }
            match pairs[&monomial] {
                (i, j) if i == j => diagonal[i] = diagonal[i] + coefficient,
                (i, j) => {
                    for (own, other) in [(i, j), (j, i)] {
                        diagonal[own] =
                            diagonal[own] - coefficient.abs() * sizes[other] * (sizes[own] * 2f64.into()).recip();
                    }
                }
            }
        }
        diagonal.iter().all(|entry| entry.low() > 0.0)
    }
}
