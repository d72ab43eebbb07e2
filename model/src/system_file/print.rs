//! Writes a node back as an expression.

use crate::graph::{Binary, Id, Node, Unary};
use crate::system::{Embedded, System};
use std::collections::HashMap;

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

/// [`Printer::text`], for one node.
pub fn expression_text(system: &System, id: Id) -> String {
    Printer::new(system).text(id)
}

/// [`Printer::text_by_signals`], for one node.
pub fn expression_text_by_signals(system: &System, id: Id) -> String {
    Printer::new(system).text_by_signals(id)
}

/// Writes a system's nodes in the system file's notation. It indexes the signals once, so keep it for many nodes.
pub struct Printer<'a> {
    system: &'a System,
    names: HashMap<Id, &'a str>,
}

impl<'a> Printer<'a> {
    /// A printer of this system's nodes.
    pub fn new(system: &'a System) -> Self {
        // In reverse, so that the first of two equal signals gives the name.
        Self { system, names: system.signals.iter().rev().map(|signal| (signal.node, &*signal.name)).collect() }
    }

    /// The node `id`, with numbers for constants and with signals written out, except that a held value reads
    /// `held(NAME)`. In a text of over 240 characters, `...` stands for what is left out. What the system
    /// lacks reads `?`.
    pub fn text(&self, id: Id) -> String {
        self.text_naming_below(id, 0)
    }

    /// Like [`text`](Self::text), but a part that is one of the system's signals goes by that name.
    pub fn text_by_signals(&self, id: Id) -> String {
        self.text_naming_below(id, id)
    }

    fn text_naming_below(&self, id: Id, named_below: Id) -> String {
        let mut writer = Writer { system: self.system, names: &self.names, named_below, depth: 0, text: String::new() };
        writer.write(id, Binding::Sum);
        if let Some((end, _)) = writer.text.char_indices().nth(MAX_CHARACTERS) {
            writer.text.replace_range(end.., "...");
        }
        writer.text
    }
}

struct Writer<'a> {
    system: &'a System,
    names: &'a HashMap<Id, &'a str>,
    /// Nodes before this one go by a signal's name if they have one.
    named_below: Id,
    depth: usize,
    text: String,
}

impl Writer<'_> {
    /// Writes `id`, in brackets if it binds less tightly than `needed`.
    fn write(&mut self, id: Id, needed: Binding) {
        if self.text.len() > MAX_CHARACTERS * char::MAX_LEN_UTF8 {
            return;
        }
        // Each level adds a character, so a deeper text would be cut anyway.
        if self.depth > MAX_CHARACTERS {
            return self.text += "...";
        }
        self.depth += 1;
        match self.node(id) {
            None => self.text += "?",
            Some(node) => self.write_node(id, node, needed),
        }
        self.depth -= 1;
    }

    fn node(&self, id: Id) -> Option<Node> {
        self.system.graph.nodes().get(id as usize).copied()
    }

    /// Writes a network's output as a call, and tells whether `id` is one.
    fn write_output(&mut self, id: Id) -> bool {
        let place = |network: &Embedded| network.outputs.iter().position(|&output| output == id);
        let mut networks = self.system.networks.iter().filter(|network| !network.inputs.contains(&id));
        let Some((network, index)) = networks.find_map(|network| Some(network).zip(place(network))) else {
            return false;
        };
        self.call(&network.name, &network.inputs);
        if network.outputs.len() > 1 {
            self.text += &format!("[{index}]");
        }
        true
    }

    fn write_node(&mut self, id: Id, node: Node, needed: Binding) {
        if id < self.named_below
            && matches!(node, Node::Unary(..) | Node::Binary(..))
            && let Some(name) = self.names.get(&id)
        {
            return self.text += name;
        }
        if self.write_output(id) {
            return;
        }
        if binding(node) < needed {
            return self.call("", &[id]);
        }
        let System { states, ranged, .. } = self.system;
        match node {
            Node::State(i) => self.text += states.get(usize::from(i)).map_or("?", |state| &state.name),
            Node::Ranged(i) => self.text += ranged.get(usize::from(i)).map_or("?", |ranged| &ranged.name),
            Node::Held(i) => self.held(i),
            Node::Decimal { digits, exponent } => self.text += &decimal(digits, exponent),
            Node::Pi => self.text += "pi",
            Node::Single(bytes) => self.text += &format!("{:?}", f32::from_le_bytes(bytes)),
            Node::Unary(Unary::Neg, a) => {
                self.text += "-";
                self.write(a, Binding::Power);
            }
            Node::Unary(Unary::Square, a) => {
                self.write(a, Binding::Atom);
                self.text += "^2";
            }
            Node::Unary(Unary::Switch, a) => {
                self.text += "(";
                self.write(a, Binding::Sum);
                self.text += " > 0)";
            }
            Node::Unary(op, a) => self.call(&format!("{op:?}").to_lowercase(), &[a]),
            Node::Binary(Binary::Add, a, b) => self.infix(a, " + ", b, [Binding::Sum, Binding::Product]),
            Node::Binary(Binary::Sub, a, b) => self.infix(a, " - ", b, [Binding::Sum, Binding::Product]),
            Node::Binary(Binary::Mul, a, b) => self.infix(a, "*", b, [Binding::Product, Binding::Power]),
            Node::Binary(Binary::Div, a, b) => self.infix(a, "/", b, [Binding::Product, Binding::Power]),
            Node::Binary(Binary::Max, a, b) => self.call("max", &[a, b]),
            Node::Binary(Binary::Min, a, high) if let Some(Node::Binary(Binary::Max, value, low)) = self.node(a) => {
                self.call("clamp", &[value, low, high]);
            }
            Node::Binary(Binary::Min, a, b) => self.call("min", &[a, b]),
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
        match self.names.get(&hold) {
            Some(name) => self.text += &format!("held({name})"),
            None => self.call("held", &[hold]),
        }
    }
}

fn binding(node: Node) -> Binding {
    match node {
        Node::Binary(Binary::Add | Binary::Sub, ..) => Binding::Sum,
        Node::Binary(Binary::Mul | Binary::Div, ..) => Binding::Product,
        Node::Unary(Unary::Neg, _) | Node::Decimal { digits: ..0, .. } => Binding::Sign,
        Node::Single(bytes) if f32::from_le_bytes(bytes).is_sign_negative() => Binding::Sign,
        Node::Unary(Unary::Square, _) => Binding::Power,
        Node::Binary(Binary::Min | Binary::Max, ..)
        | Node::Unary(..)
        | Node::Decimal { .. }
        | Node::Pi
        | Node::Single(_)
        | Node::State(_)
        | Node::Ranged(_)
        | Node::Held(_) => Binding::Atom,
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
