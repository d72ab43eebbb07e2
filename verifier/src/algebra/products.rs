//! The product of two forms: multiplied out as far as it reads only the states, and otherwise a variable in sectors.

use super::lifting::{Form, Lifting};
use super::polynomial::{Monomial, Polynomial};
use super::span::Span;

/// A product's terms of higher degree give factors up to their coefficients.
const HIGHEST_DEGREE: usize = 5;
/// A product with more pairs of terms is not multiplied out.
const MOST_PAIRS: usize = 20_000;

impl Lifting<'_> {
    pub(super) fn product(&mut self, a: &Form, b: &Form) -> Form {
        let ((a0, da), (b0, db)) = (a.centred(), b.centred());
        let expands = self.is_cubic && da.polynomial.terms().len() * db.polynomial.terms().len() <= MOST_PAIRS;
        let set = self.set;
        let is_plain = |term: &Monomial| if expands { set.is_offset(term.newest()) } else { term.degree() == 0 };
        let ([pa, wa], [pb, wb]) = (self.parted(&da, is_plain), self.parted(&db, is_plain));
        let parts = [
            &b.polynomial * Span::from(a0),
            &da.polynomial * Span::from(b0),
            self.expanded(&pa.polynomial, &pb.polynomial),
            self.mixed(&wa, &db, expands),
            self.mixed(&wb, &pa, expands),
        ];
        Form::new(parts.into_iter().sum(), a.range * b.range)
    }

    /// The terms that are plain, and the others.
    fn parted(&self, form: &Form, is_plain: impl Fn(&Monomial) -> bool) -> [Form; 2] {
        let parts = [true, false].map(|wanted| {
            form.polynomial.terms().iter().copied().filter(|(term, _)| is_plain(term) == wanted).collect()
        });
        let ranges = parts.each_ref().map(|part| self.range(part));
        let [plain, other] = parts;
        [
            Form::new(plain, ranges[0].meet(form.range - ranges[1])),
            Form::new(other, ranges[1].meet(form.range - ranges[0])),
        ]
    }

    pub(super) fn expanded(&self, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let lowered = |&(mut monomial, mut coefficient): &(Monomial, Span)| {
            while monomial.degree() > HIGHEST_DEGREE {
                // A square has one sign, so its range is the narrower.
                let factors = monomial.factors();
                let place = factors.array_windows().position(|[a, b]| a == b).unwrap_or(0);
                coefficient = coefficient * self.monomial_range(&Monomial::of([factors[place], factors[place + 1]]));
                monomial = monomial.without(place).without(place);
            }
            (monomial, coefficient)
        };
        (a * b).terms().iter().map(lowered).collect()
    }

    /// The product of a form that is linear in new variables with any other. If it `expands`, the products with that one's linear
    /// terms, and with its others, each get a variable. Facts spell those out, as far as the quadratic terms.
    fn mixed(&mut self, new: &Form, other: &Form, expands: bool) -> Polynomial {
        self.begin_operation();
        if !expands || new.polynomial.newest() == 0 {
            return self.in_sectors(new, other);
        }
        let set = self.set;
        let has_degree = |degree| move |term: &Monomial| term.degree() == degree && set.is_offset(term.newest());
        let [linear, rest] = self.parted(other, has_degree(1));
        let first = self.spelt_out(new, &linear, &new.polynomial * &linear.polynomial);

        let quadratic = rest.polynomial.terms().iter().filter(|(term, _)| has_degree(2)(term));
        let quadratic =
            Polynomial::from_iter(quadratic.map(|&(term, coefficient)| (term, coefficient.middle().into())));
        let higher = &rest.polynomial - &quadratic;
        let mut parts = Vec::new();
        // `new * x * y` is y times a variable for `new * x`.
        for terms in quadratic.terms().chunk_by(|a, b| a.0.newest() == b.0.newest()) {
            let (key, cofactor) = (terms[0].0.newest(), terms.iter().map(|&(term, c)| (term.without(0), c)).collect());
            let x = Form::new(Polynomial::variable(key), self.ranges[&key]);
            parts.push(&self.spelt_out(new, &x, &new.polynomial * &x.polynomial) * &cofactor);
        }
        if parts.is_empty() {
            return &first + &self.in_sectors(new, &rest);
        }
        self.begin_operation();
        parts.push(self.in_sectors(new, &Form::new(higher.clone(), self.range(&higher))));
        &first + &self.spelt_out(new, &rest, parts.into_iter().sum())
    }

    /// A variable for a product, with the fact that it equals `value`.
    fn spelt_out(&mut self, a: &Form, b: &Form, value: Polynomial) -> Polynomial {
        self.begin_operation();
        let w = self.in_sectors(a, b);
        if b.polynomial.newest() != 0 {
            let facts = [&w - &value, &value - &w].map(|fact| self.fact(fact));
            self.equalities.push(facts);
        }
        w
    }

    /// A variable for the product: it lies between each factor's multiples by the ends of the other's range.
    fn in_sectors(&mut self, a: &Form, b: &Form) -> Polynomial {
        if a.polynomial.newest() == 0 || b.polynomial.newest() == 0 {
            return &a.polynomial * &b.polynomial;
        }
        let factors = [a, b].map(|factor| self.shortened(&factor.polynomial, 2));
        let w = self.variable(a.range * b.range);
        for (factor, other) in factors.iter().zip([b.range, a.range]) {
            self.between(&w, [other.low(), other.high()].map(|end| factor * Span::from(end)));
        }
        w
    }
}
