//! The rule by which each operation of a graph becomes a polynomial.

use super::lifting::{Form, Lifting};
use super::polynomial::Polynomial;
use super::series::Function;
use super::span::Span;
use crate::graph::{Binary, Graph, Id, Input, Node, Unary};
use std::collections::HashMap;

/// A function of a longer polynomial is not expanded.
const MOST_IN_AN_ARGUMENT: usize = 12;

impl Lifting<'_> {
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
