//! Writes expressions as polynomials. What is not one gets a variable of its own, and facts that tie it to the rest.
//!
//! A stored proof names these variables and facts, so the rules here are part of the certificate format.

use super::excess;
use super::polynomial::{Key, Monomial, Polynomial};
use super::series::Function;
use super::span::Span;
use super::sublevel::Sublevel;
use crate::graph::{Binary, Graph, Id, Input, Node, Unary};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Each operation that may make variables starts at a multiple of this, so that keys stay put when the set changes a little.
const KEYS_OF_AN_OPERATION: usize = 16;
/// A product's terms of higher degree give factors up to their coefficients.
const HIGHEST_DEGREE: usize = 5;
/// Longer polynomials are not multiplied out: the most pairs of terms in a product, and the most terms in a function's argument.
const MOST_PAIRS: usize = 20_000;
const MOST_IN_AN_ARGUMENT: usize = 12;
/// A term below this share of its polynomial is taken for rounding.
const ROUNDING: f64 = 1e-10;

/// A function on the set, with a range of its values.
#[derive(Clone, Debug)]
pub struct Form {
    pub polynomial: Polynomial,
    pub range: Span,
    /// Whether it reads no input.
    is_constant: bool,
}

impl Form {
    pub fn new(polynomial: Polynomial, range: Span) -> Self {
        Self { polynomial, range, is_constant: false }
    }

    fn constant(value: Span) -> Self {
        Self { polynomial: Polynomial::constant(value), range: value, is_constant: true }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(&self.polynomial + &other.polynomial, self.range + other.range)
    }

    fn times(&self, factor: Span) -> Self {
        Self::new(&self.polynomial * factor, self.range * factor)
    }

    fn negated(&self) -> Self {
        Self::new(-&self.polynomial, -self.range)
    }

    /// About its value at the centre, and the rest.
    fn centred(&self) -> (f64, Self) {
        let centre = self.polynomial.at_centre();
        (centre, self.plus(&Self::constant((-centre).into())))
    }
}

/// The variables and facts so far.
pub struct Lifting<'a> {
    pub set: &'a Sublevel,
    /// Whether products and smooth functions of the states are expanded. Otherwise every form is linear.
    is_cubic: bool,
    /// The values of each variable.
    pub ranges: BTreeMap<Key, Span>,
    /// Functions that are at least zero on the set.
    pub facts: BTreeMap<Key, Polynomial>,
    /// For each `d = max(a, 0)`, the facts d, `d - a` and `d (a - d)`.
    pub corners: Vec<[Key; 3]>,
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
    fn between(&mut self, w: &Polynomial, [a, b]: [Polynomial; 2]) {
        self.fact(&(w - &a) * &(&b - w));
    }

    /// A new variable for a function that is `centre` plus some number in `offsets`.
    pub fn bounded(&mut self, centre: f64, offsets: Span) -> Form {
        self.begin_operation();
        let w = self.variable(offsets);
        self.between(&w, [offsets.low(), offsets.high()].map(|end| Polynomial::constant(end.into())));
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

    /// The forms of `outputs`, given those of the inputs. None unless they are defined on all of the set.
    pub fn forms(&mut self, graph: &Graph, outputs: &[Id], input: impl Fn(Input) -> Form) -> Option<Vec<Form>> {
        let mut forms: HashMap<Id, Form> = HashMap::new();
        for id in graph.needed(outputs) {
            let node = graph.node(id);
            let form = match node {
                Node::State(i) => input(Input::State(i)),
                Node::Ranged(i) => input(Input::Ranged(i)),
                Node::Held(i) => input(Input::Held(i)),
                Node::Unary(operation, a) if !forms[&a].is_constant => self.unary(operation, &forms[&a]),
                Node::Binary(operation, a, b) if !(forms[&a].is_constant && forms[&b].is_constant) => {
                    self.binary(graph, &mut forms, operation, [a, b])
                }
                _ => Form::constant(Span::of_node(node, |id| forms[&id].range, |_| Span::UNKNOWN)),
            };
            (form.range.is_known() && self.is_whole()).then_some(())?;
            forms.insert(id, form);
        }
        Some(outputs.iter().map(|id| self.tightened(&forms[id])).collect())
    }

    fn unary(&mut self, operation: Unary, a: &Form) -> Form {
        if operation == Unary::Neg {
            return a.negated();
        }
        let a = &self.tightened(a);
        let range = a.range.unary(operation);
        let polynomial = match operation {
            Unary::Square => self.product(a, a).polynomial,
            Unary::Abs => {
                let (sign, corner) =
                    if a.polynomial.at_centre() < 0.0 { (-Span::ONE, a.clone()) } else { (Span::ONE, a.negated()) };
                a.times(sign).plus(&self.ramp(&corner).times(2f64.into())).polynomial
            }
            Unary::Neg | Unary::Switch | Unary::Floor | Unary::Step => self.within(Function::Other(operation), a),
            Unary::Sqrt
            | Unary::Exp
            | Unary::Ln
            | Unary::Sin
            | Unary::Cos
            | Unary::Atan
            | Unary::Tanh
            | Unary::Softplus => self.smooth(Function::Other(operation), a),
        };
        Form::new(polynomial, range)
    }

    fn binary(&mut self, graph: &Graph, forms: &mut HashMap<Id, Form>, operation: Binary, ids: [Id; 2]) -> Form {
        let [a, b] = ids.map(|id| &forms[&id]);
        match operation {
            Binary::Add => a.plus(b),
            Binary::Sub => a.plus(&b.negated()),
            Binary::Mul if a.is_constant => b.times(a.range),
            Binary::Mul if b.is_constant => a.times(b.range),
            Binary::Mul => self.product(&self.tightened(a), &self.tightened(b)),
            Binary::Div if b.is_constant => a.times(b.range.recip()),
            Binary::Div => {
                let b = &self.tightened(b);
                let reciprocal = Form::new(self.smooth(Function::Reciprocal, b), b.range.recip());
                if a.is_constant { reciprocal.times(a.range) } else { self.product(&self.tightened(a), &reciprocal) }
            }
            Binary::Max | Binary::Min => {
                // What is cut from a side is then the same variable in a ramp and beside it, and cancels.
                for id in ids {
                    self.begin_operation();
                    forms.entry(id).and_modify(|side| side.polynomial = self.shortened(&side.polynomial, 2));
                }
                self.extreme(graph, forms, operation, ids)
            }
        }
    }

    /// A `max` is the side that wins at the centre, plus a ramp in the other's lead. A `min` is that with signs changed.
    fn extreme(&mut self, graph: &Graph, forms: &HashMap<Id, Form>, operation: Binary, mut ids: [Id; 2]) -> Form {
        let signed = |form: &Form| if operation == Binary::Max { form.clone() } else { form.negated() };
        let side = |id: Id| signed(&forms[&id]);
        if side(ids[0]).polynomial.at_centre() < side(ids[1]).polynomial.at_centre() {
            ids.reverse();
        }
        let [winner, loser] = ids.map(|id| self.tightened(&side(id)));
        // In a clamp the winner is `min(v, limit)`, with a limit that the loser never passes. It then leads just as it leads v.
        let unclamped = match graph.node(ids[0]) {
            Node::Binary(inner @ (Binary::Min | Binary::Max), a, b) if inner != operation => {
                [[a, b], [b, a]].into_iter().find(|&[_, limit]| loser.range.high() <= side(limit).range.low())
            }
            _ => None,
        };
        let lead = loser.plus(&unclamped.map_or_else(|| winner.clone(), |[v, _]| side(v)).negated());
        let ramp = self.ramp(&self.tightened(&lead));
        signed(&Form::new(&winner.polynomial + &ramp.polynomial, winner.range.larger(loser.range)))
    }

    /// `max(a, 0)`.
    fn ramp(&mut self, a: &Form) -> Form {
        self.begin_operation();
        if a.range.high() <= 0.0 {
            return Form::constant(Span::ZERO);
        }
        let (range, a) = (a.range.larger(Span::ZERO), self.shortened(&a.polynomial, 2));
        let d = self.variable(range);
        // One of d and `a - d` is zero.
        let facts = [d.clone(), &d - &a, &d * &(&a - &d)].map(|fact| self.fact(fact));
        self.corners.push(facts);
        Form::new(d, range)
    }

    fn product(&mut self, a: &Form, b: &Form) -> Form {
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

    fn expanded(&self, a: &Polynomial, b: &Polynomial) -> Polynomial {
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

    /// The polynomial that comes closest, or else a line and a variable for the rest, which lies in a sector.
    fn smooth(&mut self, function: Function, a: &Form) -> Polynomial {
        let (centre, offset) = a.centred();
        let (terms, offsets) = (offset.polynomial.terms().len(), offset.range.hull(Span::ZERO));
        let expands = self.is_cubic && self.set.is_offset(offset.polynomial.newest()) && terms <= MOST_IN_AN_ARGUMENT;
        let series = function.series(centre, offsets, if expands { 3 } else { 1 });
        let error = |c: &&Vec<Span>| (offsets.power(c.len() - 1) * c[c.len() - 1].radius().into()).magnitude();
        let Some(closest) = series.iter().filter(|c| error(c).is_finite()).min_by(|a, b| error(a).total_cmp(&error(b)))
        else {
            return self.within(function, a);
        };
        self.begin_operation();
        let &[value, slopes] = &closest[..] else {
            let step = |sum, &c| &self.expanded(&sum, &offset.polynomial) + &Polynomial::constant(c);
            return closest.iter().rev().fold(Polynomial::default(), step);
        };
        let (spread, factor) = (Span::from(slopes.radius()), self.shortened(&offset.polynomial, 2));
        let w = self.variable(spread.either_sign() * offsets);
        self.between(&w, [&factor * -spread, &factor * spread]);
        [Polynomial::constant(value), &offset.polynomial * Span::from(slopes.middle()), w].into_iter().sum()
    }

    /// All that is known of a function with a jump, or with no bound on its slope, is its range.
    fn within(&mut self, function: Function, a: &Form) -> Polynomial {
        let centre = function.of(a.polynomial.at_centre().into()).middle();
        self.bounded(centre, function.of(a.range) - centre.into()).polynomial
    }
}
