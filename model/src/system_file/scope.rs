//! Resolves names, and turns expressions into nodes without changing a value or widening a domain.

use super::document::{Document, Name};
use super::error::{Fault, Span, refuse};
use super::exact::Rationals;
use super::expression::{Expression, Step, is_function};
use crate::graph::{Binary, Graph, Id, Node, Unary};
use crate::limits::MAX_NODES;
use crate::names::suggestion;
use num_traits::{Signed, ToPrimitive};
use std::collections::BTreeMap;

/// Most parameters and signals together. It bounds the recursion through their definitions.
const MAX_DEFINITIONS: usize = 512;
/// The largest whole exponent.
const MAX_EXPONENT: i32 = 1024;
/// Exponents and guesses take nodes that the certificate won't store, so the draft may be larger.
const MAX_DRAFT_NODES: usize = 2 * MAX_NODES;

/// How an expression sees the held signals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    Fresh,
    Holding,
}

#[derive(Clone, Copy)]
enum Meaning<'a> {
    Input(Node),
    Defined(&'a Expression),
}

pub(super) struct Scope<'a> {
    pub graph: Graph,
    meanings: BTreeMap<&'a str, Meaning<'a>>,
    held: Vec<&'a str>,
    lowered: BTreeMap<(&'a str, View), Id>,
    /// The definitions being lowered, outermost first.
    open: Vec<&'a str>,
    rationals: Rationals,
}

impl<'a> Scope<'a> {
    /// The numbers of states, ranged parameters and held signals must be within their limits.
    pub fn new(document: &'a Document) -> Result<Self, Fault> {
        let states = (0..).zip(&document.states).map(|(i, state)| (&state.name, Meaning::Input(Node::State(i))));
        let ranged = (0..).zip(&document.ranged).map(|(i, (name, _))| (name, Meaning::Input(Node::Ranged(i))));
        let definitions = document.parameters.iter().chain(&document.signals);
        if let Some((name, _)) = definitions.clone().nth(MAX_DEFINITIONS) {
            return refuse(&name.span, format!("a system may have at most {MAX_DEFINITIONS} parameters and signals"));
        }
        let defined = definitions.map(|(name, expression)| (name, Meaning::Defined(expression)));
        let mut meanings = BTreeMap::new();
        for (Name { text, span }, meaning) in states.chain(ranged).chain(defined) {
            if meanings.insert(text.as_str(), meaning).is_some() {
                return refuse(span, format!("`{text}` is defined twice; states, parameters and signals share names"));
            }
        }
        let held = document.sampling.iter().flat_map(|sampling| &sampling.held);
        Ok(Self {
            graph: Graph::default(),
            meanings,
            held: held.map(|signal| signal.name.text.as_str()).collect(),
            lowered: BTreeMap::new(),
            open: Vec::new(),
            rationals: Rationals::default(),
        })
    }

    pub fn name(&mut self, name: &'a str, span: &Span, view: View) -> Result<Id, Fault> {
        if view == View::Holding
            && let Some(index) = self.held.iter().position(|&held| held == name)
        {
            return Ok(self.graph.push(Node::Held(index as u8)));
        }
        let expression = match self.meanings.get(name) {
            Some(&Meaning::Input(node)) => return Ok(self.graph.push(node)),
            Some(&Meaning::Defined(expression)) => expression,
            None => return refuse(span, self.unknown(name)),
        };
        if let Some(&id) = self.lowered.get(&(name, view)) {
            return Ok(id);
        }
        if let Some(start) = self.open.iter().position(|&open| open == name) {
            return refuse(span, format!("circular definition: {} -> {name}", self.open[start..].join(" -> ")));
        }
        self.open.push(name);
        let id = self.expression(expression, view)?;
        self.open.pop();
        self.lowered.insert((name, view), id);
        Ok(id)
    }

    fn unknown(&self, name: &str) -> String {
        let hint = match name {
            "e" | "np.e" | "math.e" => "; write `exp(x)` for a power of e",
            "t" | "time" => "; the dynamics can't depend on time, but a ranged parameter can stand for a disturbance",
            _ if is_function(name) => "; the function needs brackets, as in `sin(x)^2`",
            _ => &suggestion(name, self.meanings.keys().copied().chain(["pi"])),
        };
        format!("unknown name `{name}`{hint}")
    }

    pub fn expression(&mut self, expression: &'a Expression, view: View) -> Result<Id, Fault> {
        let mut stack = Vec::new();
        for (step, span) in &expression.steps {
            let id = match step {
                Step::Name(name) => self.name(name, span, view)?,
                _ => self.apply(step, span, &mut stack)?,
            };
            if self.graph.nodes().len() > MAX_DRAFT_NODES {
                return too_many_nodes(span);
            }
            stack.push(id);
        }
        Ok(stack[0])
    }

    fn apply(&mut self, step: &Step, span: &Span, stack: &mut Vec<Id>) -> Result<Id, Fault> {
        let mut pop = || stack.pop().expect("the parser emits operands before their step");
        Ok(match *step {
            Step::Name(_) => unreachable!("names are looked up, not applied"),
            Step::Constant(node) => self.graph.push(node),
            Step::Unary(op) => match (op, pop()) {
                (Unary::Neg, a) => self.negative(a),
                (_, a) => self.graph.unary(op, a),
            },
            Step::Binary(op) => match (op, pop(), pop()) {
                (Binary::Mul, b, a) if a == b => self.graph.unary(Unary::Square, a),
                (_, b, a) => self.graph.binary(op, a, b),
            },
            Step::Tan => {
                let angle = pop();
                let [sine, cosine] = [Unary::Sin, Unary::Cos].map(|op| self.graph.unary(op, angle));
                self.graph.binary(Binary::Div, sine, cosine)
            }
            Step::Clamp => {
                let (high, low, value) = (pop(), pop(), pop());
                if self.graph.approximate(low) > self.graph.approximate(high) {
                    return refuse(span, "the limits are in the wrong order; write `clamp(x, low, high)`");
                }
                let raised = self.graph.binary(Binary::Max, value, low);
                self.graph.binary(Binary::Min, raised, high)
            }
            Step::Power => {
                let (exponent, base) = (pop(), pop());
                self.power(base, exponent, span)?
            }
        })
    }

    /// A negative literal is one node. No literal has the digits `i64::MIN`.
    fn negative(&mut self, a: Id) -> Id {
        match self.graph.node(a) {
            Node::Decimal { digits, exponent } => self.graph.push(Node::Decimal { digits: -digits, exponent }),
            _ => self.graph.unary(Unary::Neg, a),
        }
    }

    fn power(&mut self, base: Id, exponent: Id, span: &Span) -> Result<Id, Fault> {
        let halves = self.rationals.of(&self.graph, exponent).map(|value| value + value);
        let Some(halves) = halves.filter(|halves| halves.is_integer()) else {
            let logarithm = self.graph.unary(Unary::Ln, base);
            let product = self.graph.binary(Binary::Mul, exponent, logarithm);
            return Ok(self.graph.unary(Unary::Exp, product));
        };
        let Some(count) = halves.abs().to_i32().filter(|&count| count <= 2 * MAX_EXPONENT) else {
            return refuse(span, format!("a whole exponent must lie between -{MAX_EXPONENT} and {MAX_EXPONENT}"));
        };
        let whole = (count >= 2).then(|| self.whole_power(base, count / 2));
        let root = (count % 2 == 1).then(|| self.graph.unary(Unary::Sqrt, base));
        let one = self.graph.integer(1);
        let magnitude = match (whole, root) {
            (Some(whole), Some(root)) => self.graph.binary(Binary::Mul, whole, root),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => {
                // `1 + 0*base` stays undefined wherever the base is.
                let zero = self.graph.integer(0);
                let nothing = self.graph.binary(Binary::Mul, zero, base);
                self.graph.binary(Binary::Add, one, nothing)
            }
        };
        Ok(if halves.is_negative() { self.graph.binary(Binary::Div, one, magnitude) } else { magnitude })
    }

    fn whole_power(&mut self, base: Id, count: i32) -> Id {
        if count == 1 {
            return base;
        }
        let half = self.whole_power(base, count / 2);
        let square = self.graph.unary(Unary::Square, half);
        if count % 2 == 0 { square } else { self.graph.binary(Binary::Mul, square, base) }
    }

    /// Whether `id` needs a node for which `wanted` holds.
    pub fn reads(&self, id: Id, wanted: impl Fn(Node) -> bool) -> bool {
        self.graph.needed(&[id]).into_iter().any(|id| wanted(self.graph.node(id)))
    }
}

pub(super) fn too_many_nodes<T>(span: &Span) -> Result<T, Fault> {
    refuse(span, format!("the system is too large: it may have at most {MAX_NODES} distinct numbers and operations"))
}
