//! Functions as polynomials. What is not one gets a variable of its own, and facts that tie it to the rest.
//!
//! A stored proof names these variables and facts, so the rules here, in `operations.rs` and in `products.rs` are part of the certificate format.

use super::excess;
use super::polynomial::{Key, Monomial, Polynomial};
use super::span::Span;
use super::sublevel::Sublevel;
use std::collections::{BTreeMap, BTreeSet};

/// Each operation that may make variables starts at a multiple of this, so that keys stay put when the set changes a little.
const KEYS_OF_AN_OPERATION: usize = 16;
/// A term below this share of its polynomial is taken for rounding.
const ROUNDING: f64 = 1e-10;

/// A function on the set, with a range of its values.
#[derive(Clone, Debug)]
pub struct Form {
    pub polynomial: Polynomial,
    pub range: Span,
    /// Whether it reads no input.
    pub(super) is_constant: bool,
}

impl Form {
    pub fn new(polynomial: Polynomial, range: Span) -> Self {
        Self { polynomial, range, is_constant: false }
    }

    pub(super) fn constant(value: Span) -> Self {
        Self { polynomial: Polynomial::constant(value), range: value, is_constant: true }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(&self.polynomial + &other.polynomial, self.range + other.range)
    }

    pub(super) fn times(&self, factor: Span) -> Self {
        Self::new(&self.polynomial * factor, self.range * factor)
    }

    pub(super) fn negated(&self) -> Self {
        Self::new(-&self.polynomial, -self.range)
    }

    /// About its value at the centre, and the rest.
    pub(super) fn centred(&self) -> (f64, Self) {
        let centre = self.polynomial.at_centre();
        (centre, self.plus(&Self::constant((-centre).into())))
    }
}

/// The variables and facts so far.
pub struct Lifting<'a> {
    pub set: &'a Sublevel,
    /// Whether products and smooth functions of the states are expanded. Otherwise every form is linear.
    pub(super) is_cubic: bool,
    /// The values of each variable.
    pub ranges: BTreeMap<Key, Span>,
    /// Functions that are at least zero on the set.
    pub facts: BTreeMap<Key, Polynomial>,
    /// For each `d = max(a, 0)`, the facts d, `d - a` and `d (a - d)`.
    pub corners: Vec<[Key; 3]>,
    /// For each variable that is known only by its range, the facts that it is above one end and below the other.
    pub sides: Vec<[Key; 2]>,
    /// For some functions that are zero, the facts that are they and their negatives.
    pub equalities: Vec<[Key; 2]>,
    /// The states that have entered a term of degree two or more, beyond the rounding. It only guides a search.
    pub nonlinear: BTreeSet<Key>,
    last_key: usize,
}

impl<'a> Lifting<'a> {
    pub fn new(set: &'a Sublevel, is_cubic: bool) -> Self {
        let ranges = (1..).zip(set.extents.iter().map(|extent| extent.either_sign())).collect();
        Self {
            set,
            is_cubic,
            ranges,
            facts: BTreeMap::new(),
            corners: Vec::new(),
            sides: Vec::new(),
            equalities: Vec::new(),
            nonlinear: BTreeSet::new(),
            last_key: set.states(),
        }
    }

    /// Whether the keys have sufficed. If not, nothing here means anything.
    pub fn is_whole(&self) -> bool {
        self.last_key <= usize::from(Key::MAX)
    }

    pub fn begin_operation(&mut self) {
        self.last_key = (self.last_key + 1).next_multiple_of(KEYS_OF_AN_OPERATION);
    }

    fn key(&mut self) -> Key {
        self.last_key += 1;
        self.last_key.min(Key::MAX.into()) as Key
    }

    pub fn variable(&mut self, range: Span) -> Polynomial {
        let key = self.key();
        self.ranges.insert(key, range);
        Polynomial::variable(key)
    }

    pub fn fact(&mut self, nonnegative: Polynomial) -> Key {
        let key = self.key();
        self.facts.insert(key, nonnegative);
        key
    }

    /// The fact that `w` lies between two functions, in either order.
    pub(super) fn between(&mut self, w: &Polynomial, [a, b]: [Polynomial; 2]) {
        self.fact(&(w - &a) * &(&b - w));
    }

    /// A new variable for a function that is `centre` plus some number in `offsets`.
    pub fn bounded(&mut self, centre: f64, offsets: Span) -> Form {
        self.begin_operation();
        let w = self.variable(offsets);
        let [low, high] = [offsets.low(), offsets.high()].map(|end| Polynomial::constant(end.into()));
        let sides = [&w - &low, &high - &w];
        self.fact(&sides[0] * &sides[1]);
        let sides = sides.map(|side| self.fact(side));
        self.sides.push(sides);
        Form::new(w, offsets).plus(&Form::constant(centre.into()))
    }

    /// The values of a monomial.
    pub fn monomial_range(&self, monomial: &Monomial) -> Span {
        let of_variable = |key| self.ranges.get(&key).copied().unwrap_or(Span::UNKNOWN);
        let range = monomial.powers().fold(Span::ONE, |all, (key, exponent)| all * of_variable(key).power(exponent));
        let is_mixed = self.set.is_offset(monomial.newest()) && monomial.powers().count() > 1;
        if is_mixed { range.meet(self.set.peak(monomial).0.either_sign()) } else { range }
    }

    /// The values of a polynomial.
    pub fn range(&self, polynomial: &Polynomial) -> Span {
        let others =
            polynomial.terms().iter().filter(|(term, _)| term.degree() != 1 || !self.set.is_offset(term.newest()));
        self.set.linear_range(polynomial) + others.map(|(term, c)| *c * self.monomial_range(term)).sum()
    }

    /// The same, with the best range that is known.
    pub fn tightened(&self, form: &Form) -> Form {
        Form { range: form.range.meet(self.range(&form.polynomial)), ..form.clone() }
    }

    /// The same function with no term above `degree`, which is at least 2, and with thin coefficients. One variable takes the rest.
    pub fn shortened(&mut self, polynomial: &Polynomial, degree: usize) -> Polynomial {
        let (mut kept, mut excess) = (Vec::new(), Vec::new());
        let rounding = ROUNDING * self.range(polynomial).magnitude();
        for &(monomial, coefficient) in polynomial.terms() {
            if monomial.degree() < 2 || !self.set.is_offset(monomial.newest()) {
                kept.push((monomial, coefficient));
                continue;
            }
            let own = Span::from(if monomial.degree() <= degree { coefficient.middle() } else { 0.0 });
            kept.push((monomial, own));
            excess.push((monomial, coefficient - own));
            if (coefficient * self.monomial_range(&monomial)).magnitude() > rounding {
                self.nonlinear.extend(monomial.factors());
            }
        }
        if excess.is_empty() {
            return polynomial.clone();
        }
        let range = self.range(&excess.iter().copied().collect());
        let w = self.variable(range);
        self.between(&w, excess::term_by_term(self.set, &excess));
        if range.magnitude() > rounding
            && let Some(bounds) = excess::together(self.set, &excess)
        {
            self.between(&w, bounds);
        }
        &Polynomial::from_iter(kept) + &w
    }
}
