//! The monomials of a Gram matrix, and polynomials written as such matrices.

use super::semidefinite::{Symmetric, merged};
use crate::tuning::squares::{FOR_ROUNDING, NEGLIGIBLE, SPARE_VARIABLES};
use nalgebra::DMatrix;
use roacert_verifier::algebra::inequality::{IN_THE_SET, Inequality};
use roacert_verifier::algebra::polynomial::{Key, Monomial, Polynomial};
use std::collections::{BTreeMap, BTreeSet};

/// 1, the variables that matter to a goal, and the products of the nonlinear states with all states.
pub struct Basis {
    pub monomials: Vec<[Key; 2]>,
    /// The matrices are of the monomials divided by these.
    pub sizes: Vec<f64>,
    /// The facts about its variables.
    pub facts: BTreeSet<Key>,
    /// The states whose products are in it.
    pub nonlinear: Vec<Key>,
    /// For each product of two monomials, the places that have it, and the share of a coefficient that goes to each.
    places: BTreeMap<Monomial, Symmetric>,
}

impl Basis {
    /// The goal is measured in `unit`.
    pub fn new(inequality: &Inequality, states: usize, unit: f64) -> Self {
        let (mut variables, mut facts) = (BTreeSet::from_iter(1..=states as Key), BTreeSet::new());
        let mut degree = 0;
        let mut note = |variables: &mut BTreeSet<Key>, polynomial: &Polynomial, unit: f64| {
            for (monomial, _) in sized(inequality, polynomial).filter(|(_, size)| *size > NEGLIGIBLE * unit) {
                variables.extend(monomial.factors());
                degree = degree.max(monomial.degree());
            }
        };
        note(&mut variables, &inequality.goal, unit);
        // A fact is about its newest variable, and may bring in older ones.
        for (&key, fact) in inequality.facts.iter().rev() {
            if key != IN_THE_SET && variables.contains(&fact.newest()) {
                facts.insert(key);
                note(&mut variables, fact, largest(inequality, fact));
            }
        }
        let nonlinear = Vec::from_iter(inequality.nonlinear.iter().copied().filter(|_| degree > 2));
        let products = nonlinear.iter().flat_map(|&a| (1..=states as Key).map(move |b| [a.max(b), a.min(b)]));
        let singles = [0].into_iter().chain(variables).map(|key| [key, 0]);
        let monomials = Vec::from_iter(singles.chain(BTreeSet::from_iter(products)));
        let sizes = monomials.iter().map(|&pair| inequality.size(&Monomial::of(pair))).collect();
        Self { places: places(&monomials), monomials, sizes, facts, nonlinear }
    }

    /// A Gram matrix of `factor * polynomial`, without the terms that have none.
    pub fn matrix(&self, polynomial: &Polynomial, factor: f64) -> Symmetric {
        let mut entries = Vec::new();
        for (monomial, coefficient) in polynomial.terms() {
            for &(i, j, share) in self.places.get(monomial).into_iter().flatten() {
                entries.push((i, j, 0.5 * factor * coefficient.middle() * share * self.sizes[i] * self.sizes[j]));
            }
        }
        entries.retain(|(_, _, value)| value.abs() > 0.01 * NEGLIGIBLE);
        entries
    }

    /// A Gram matrix of `(y'My) (u'Pu)`, for the offsets u and the `variables` y. It is the Kronecker product, which is positive
    /// semidefinite if both are. Shared out as [`Basis::matrix`] does, it would not be for a slanted P.
    pub fn product(&self, variables: &[Key], m: &Symmetric, p: &DMatrix<f64>) -> Symmetric {
        let places = |&y: &Key| {
            (1..=p.nrows() as Key).map(move |u| self.monomials.iter().position(|pair| *pair == [y.max(u), y.min(u)]))
        };
        let rows: Vec<Option<Vec<_>>> = variables.iter().map(|y| places(y).collect()).collect();
        let mut entries = Vec::new();
        for (left, right, weight) in
            m.iter().filter_map(|&(i, j, weight)| Some((rows[i].as_ref()?, rows[j].as_ref()?, weight)))
        {
            for ((l, &a), (k, &b)) in
                left.iter().enumerate().flat_map(|a| right.iter().enumerate().map(move |b| (a, b)))
            {
                entries.push((a.max(b), a.min(b), weight * p[(l, k)] * self.sizes[a] * self.sizes[b]));
            }
        }
        merged(entries)
    }

    /// What the verifier will charge to the diagonal for the widths of the coefficients of `factor * polynomial`, twice over.
    pub fn rounding(&self, polynomial: &Polynomial, factor: f64) -> Symmetric {
        let mut charges = vec![FOR_ROUNDING; self.monomials.len()];
        for (monomial, coefficient) in polynomial.terms() {
            for &(i, j, _) in
                self.places.get(monomial).into_iter().flatten().filter(|(_, _, share)| *share > NEGLIGIBLE)
            {
                [i, j]
                    .into_iter()
                    .for_each(|k| charges[k] += factor * coefficient.radius() * self.sizes[i] * self.sizes[j]);
            }
        }
        charges.into_iter().enumerate().map(|(i, charge)| (i, i, -0.5 * charge)).collect()
    }

    /// Whether every term that matters has a place.
    pub fn holds(&self, inequality: &Inequality, polynomial: &Polynomial) -> bool {
        let least = NEGLIGIBLE * largest(inequality, polynomial);
        sized(inequality, polynomial).all(|(monomial, size)| size <= least || self.places.contains_key(monomial))
    }

    /// Whether it has products of several states, but no program has room to exchange their entries.
    pub fn has_fixed_quartics(&self) -> bool {
        let is_quartic = |&(i, j, _): &(usize, usize, f64)| self.monomials[i][1] != 0 && self.monomials[j][1] != 0;
        self.nonlinear.len() > 1 && !self.exchanges(SPARE_VARIABLES).iter().flatten().any(is_quartic)
    }

    /// Gram matrices of zero, which move a coefficient between two of its places. Those of low degree and in the nonlinear
    /// states matter most, and are kept if there are more than `most`.
    pub fn exchanges(&self, most: usize) -> Vec<Symmetric> {
        let mut classes = BTreeMap::<_, Vec<Symmetric>>::new();
        for (monomial, places) in &self.places {
            let linear = monomial.factors().iter().filter(|key| !self.nonlinear.contains(key)).count();
            let entry = |&(i, j, _): &(usize, usize, f64), sign: f64| {
                let scale = |k: usize| if k == 0 { self.sizes[0] } else { 1.0 };
                (i, j, sign * scale(i) * scale(j))
            };
            let exchanges = places[1..].iter().map(|other| vec![entry(&places[0], 0.5), entry(other, -0.5)]);
            classes.entry((monomial.degree() + linear, monomial.degree())).or_default().extend(exchanges);
        }
        let mut count = 0;
        let fits = |class: &Vec<Symmetric>| {
            count += class.len();
            count <= most
        };
        classes.into_values().take_while(fits).flatten().collect()
    }
}

/// The shares are those of a symmetric tensor, which makes the matrix of `|x|^4` definite. A place with 1 gets none if there is another.
fn places(monomials: &[[Key; 2]]) -> BTreeMap<Monomial, Symmetric> {
    let mut places = BTreeMap::<_, Symmetric>::new();
    let orders = |&[a, b]: &[Key; 2]| {
        if a == 0 {
            1e-30
        } else if b == 0 || a == b {
            1.0
        } else {
            2.0
        }
    };
    for (i, a) in monomials.iter().enumerate() {
        for (j, b) in monomials[..=i].iter().enumerate() {
            let product = Monomial::of(*a).times(&Monomial::of(*b)).expect("a monomial has room for four factors");
            places.entry(product).or_default().push((i, j, orders(a) * orders(b) * if i == j { 1.0 } else { 2.0 }));
        }
    }
    for shares in places.values_mut() {
        let total: f64 = shares.iter().map(|(_, _, share)| share).sum();
        shares.iter_mut().for_each(|(_, _, share)| *share /= total);
    }
    places
}

/// Each monomial, with about how large its term gets.
fn sized<'a>(inequality: &Inequality, polynomial: &'a Polynomial) -> impl Iterator<Item = (&'a Monomial, f64)> {
    let size = |monomial: &Monomial| if monomial.degree() == 0 { 1.0 } else { inequality.size(monomial) };
    polynomial
        .terms()
        .iter()
        .map(move |(monomial, coefficient)| (monomial, coefficient.middle().abs() * size(monomial)))
}

/// About how large a polynomial's largest term gets.
pub fn largest(inequality: &Inequality, polynomial: &Polynomial) -> f64 {
    sized(inequality, polynomial).map(|(_, size)| size).fold(f64::MIN_POSITIVE, f64::max)
}
