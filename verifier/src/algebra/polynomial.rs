//! Sparse polynomials whose coefficients are intervals.

use super::span::Span;
use std::ops::{Add, Mul, Neg, Sub};

/// Names a variable or a fact. Zero is no variable, and the variables from 1 up are the states' offsets.
pub type Key = u16;

const MOST_FACTORS: usize = 10;

/// A product of variables, highest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Monomial([Key; MOST_FACTORS]);

impl Monomial {
    pub const ONE: Self = Self([0; MOST_FACTORS]);

    /// The product of two variables, either of which may be none.
    pub fn of([a, b]: [Key; 2]) -> Self {
        let mut product = Self::ONE;
        product.0[..2].copy_from_slice(&[a.max(b), a.min(b)]);
        product
    }

    pub fn factors(&self) -> &[Key] {
        &self.0[..self.degree()]
    }

    pub fn degree(&self) -> usize {
        self.0.iter().take_while(|&&key| key != 0).count()
    }

    /// The highest variable, or zero.
    pub fn newest(&self) -> Key {
        self.0[0]
    }

    /// Each variable with its exponent.
    pub fn powers(&self) -> impl Iterator<Item = (Key, usize)> {
        self.factors().chunk_by(Key::eq).map(|run| (run[0], run.len()))
    }

    /// None if the degree is too high.
    pub fn times(mut self, other: &Self) -> Option<Self> {
        let (own, added) = (self.degree(), other.factors());
        self.0.get_mut(own..own + added.len())?.copy_from_slice(added);
        self.0[..own + added.len()].sort_unstable_by(|a, b| b.cmp(a));
        Some(self)
    }

    /// Without the factor at `place`.
    pub fn without(mut self, place: usize) -> Self {
        self.0.copy_within(place + 1.., place);
        self.0[MOST_FACTORS - 1] = 0;
        self
    }
}

/// It encloses a function if at each point some choice of the coefficients gives the function's value. The choice
/// may differ from point to point, and sums and products of such enclosures enclose the sums and products.
#[derive(Clone, Debug, Default)]
pub struct Polynomial(Vec<(Monomial, Span)>);

impl Polynomial {
    pub fn constant(value: Span) -> Self {
        Self::from_iter([(Monomial::ONE, value)])
    }

    pub fn variable(key: Key) -> Self {
        Self(vec![(Monomial::of([key, 0]), Span::ONE)])
    }

    /// Each monomial once, in rising order.
    pub fn terms(&self) -> &[(Monomial, Span)] {
        &self.0
    }

    /// Near its value where every variable is zero.
    pub fn at_centre(&self) -> f64 {
        self.0.first().filter(|(monomial, _)| *monomial == Monomial::ONE).map_or(0.0, |(_, value)| value.middle())
    }

    /// The highest variable in it, or zero.
    pub fn newest(&self) -> Key {
        self.0.last().map_or(0, |(monomial, _)| monomial.newest())
    }

    /// The sum of each polynomial times its weight.
    pub fn combination<'a>(terms: impl IntoIterator<Item = (Span, &'a Self)>) -> Self {
        let scaled = |(weight, each): (Span, &'a Self)| each.0.iter().map(move |&(monomial, c)| (monomial, c * weight));
        terms.into_iter().flat_map(scaled).collect()
    }
}

impl FromIterator<(Monomial, Span)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, Span)>>(terms: I) -> Self {
        let mut terms = Vec::from_iter(terms.into_iter().filter(|&(_, coefficient)| coefficient != Span::ZERO));
        terms.sort_by_key(|&(monomial, _)| monomial);
        terms.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            if is_same {
                first.1 = first.1 + later.1;
            }
            is_same
        });
        Self(terms)
    }
}

impl std::iter::Sum for Polynomial {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.flat_map(|each| each.0).collect()
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.0.iter().chain(&other.0).copied().collect()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        Polynomial(self.0.iter().map(|&(monomial, coefficient)| (monomial, -coefficient)).collect())
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self + &-other
    }
}

impl Mul<Span> for &Polynomial {
    type Output = Polynomial;

    fn mul(self, factor: Span) -> Polynomial {
        Polynomial::combination([(factor, self)])
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    /// A degree that is too high leaves the constant term unknown.
    fn mul(self, other: Self) -> Polynomial {
        let term = |&(m, a): &(Monomial, Span), &(n, b): &(Monomial, Span)| {
            m.times(&n).map_or((Monomial::ONE, Span::UNKNOWN), |monomial| (monomial, a * b))
        };
        self.0.iter().flat_map(|left| other.0.iter().map(move |right| term(left, right))).collect()
    }
}
