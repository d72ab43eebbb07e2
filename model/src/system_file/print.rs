//! Writes a node back as an expression.

use crate::graph::{Binary, Id, Node, Unary};
use crate::system::System;

/// Shared nodes can make the full text exponentially long.
const MAX_CHARACTERS: usize = 240;

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Sign,
    Power,
    Atom,
}

/// The node `id` in the system file's notation, with numbers for constants and with signals written
/// out, except that a held value reads `held(NAME)`. A text of over 240 characters is cut, and ends in `...`.
pub fn expression_text(system: &System, id: Id) -> String {
    text(system, id, false)
}

/// Like [`expression_text`], but a part that is one of the system's signals goes by that name.
pub fn expression_text_by_signals(system: &System, id: Id) -> String {
    text(system, id, true)
}

fn text(system: &System, id: Id, by_signals: bool) -> String {
    let mut printer = Printer { system, named_below: if by_signals { id } else { 0 }, text: String::new() };
    printer.write(id, Binding::Sum);
    if let Some((end, _)) = printer.text.char_indices().nth(MAX_CHARACTERS) {
        printer.text.replace_range(end.., "...");
    }
    printer.text
}

struct Printer<'a> {
    system: &'a System,
    /// Nodes before this one go by a signal's name if they have one.
    named_below: Id,
    text: String,
}

impl Printer<'_> {
    /// Writes `id`, in brackets if it binds less tightly than `needed`.
    fn write(&mut self, id: Id, needed: Binding) {
        if self.text.len() > MAX_CHARACTERS * char::MAX_LEN_UTF8 {
            return;
        }
        let node = self.system.graph.node(id);
        if id < self.named_below
            && matches!(node, Node::Unary(..) | Node::Binary(..))
            && let Some(signal) = self.system.signals.iter().find(|signal| signal.node == id)
        {
            return self.text += &signal.name;
        }
        if binding(node) < needed {
            return self.call("", &[id]);
        }
        match node {
            Node::State(i) => self.text += &self.system.states[usize::from(i)].name,
            Node::Ranged(i) => self.text += &self.system.ranged[usize::from(i)].name,
            Node::Held(i) => self.held(i),
            Node::Decimal { digits, exponent } => self.text += &decimal(digits, exponent),
            Node::Pi => self.text += "pi",
            Node::Unary(Unary::Neg, a) => {
                self.text += "-";
                self.write(a, Binding::Power);
            }
            Node::Unary(Unary::Square, a) => {
                self.write(a, Binding::Atom);
                self.text += "^2";
            }
            Node::Unary(op, a) => self.call(&format!("{op:?}").to_lowercase(), &[a]),
            Node::Binary(Binary::Add, a, b) => self.infix(a, " + ", b, [Binding::Sum, Binding::Product]),
            Node::Binary(Binary::Sub, a, b) => self.infix(a, " - ", b, [Binding::Sum, Binding::Product]),
            Node::Binary(Binary::Mul, a, b) => self.infix(a, "*", b, [Binding::Product, Binding::Power]),
            Node::Binary(Binary::Div, a, b) => self.infix(a, "/", b, [Binding::Product, Binding::Power]),
            Node::Binary(Binary::Max, a, b) => self.call("max", &[a, b]),
            Node::Binary(Binary::Min, a, high) => match self.system.graph.node(a) {
                Node::Binary(Binary::Max, value, low) => self.call("clamp", &[value, low, high]),
                _ => self.call("min", &[a, high]),
            },
        }
    }

    fn infix(&mut self, a: Id, operator: &str, b: Id, [left, right]: [Binding; 2]) {
        self.write(a, left);
        self.text += operator;
        self.write(b, right);
    }

    fn call(&mut self, name: &str, arguments: &[Id]) {
        self.text += name;
        for (index, &argument) in arguments.iter().enumerate() {
            self.text += if index == 0 { "(" } else { ", " };
            self.write(argument, Binding::Sum);
        }
        self.text += ")";
    }

    fn held(&mut self, index: u8) {
        let system = self.system;
        let Some(&hold) = system.sampling.as_ref().and_then(|s| s.holds.get(usize::from(index))) else {
            return self.text += "held(?)";
        };
        match system.signals.iter().find(|signal| signal.node == hold) {
            Some(signal) => self.text += &format!("held({})", signal.name),
            None => self.call("held", &[hold]),
        }
    }
}

fn binding(node: Node) -> Binding {
    match node {
        Node::Binary(Binary::Add | Binary::Sub, ..) => Binding::Sum,
        Node::Binary(Binary::Mul | Binary::Div, ..) => Binding::Product,
        Node::Unary(Unary::Neg, _) | Node::Decimal { digits: ..0, .. } => Binding::Sign,
        Node::Unary(Unary::Square, _) => Binding::Power,
        _ => Binding::Atom,
    }
}

fn decimal(digits: i64, exponent: i16) -> String {
    let (sign, magnitude) = (if digits < 0 { "-" } else { "" }, digits.unsigned_abs().to_string());
    let places = usize::from(exponent.unsigned_abs());
    if (0..=6).contains(&exponent) {
        format!("{digits}{}", "0".repeat(places))
    } else if exponent < 0 && places <= magnitude.len() + 4 {
        let padded = format!("{magnitude:0>width$}", width = places + 1);
        let (whole, fraction) = padded.split_at(padded.len() - places);
        format!("{sign}{whole}.{fraction}")
    } else {
        format!("{digits}e{exponent}")
    }
}
