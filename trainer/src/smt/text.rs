//! Queries as SMT-LIB.
//!
//! As it parses, dReal adds and multiplies the literals that are exactly f64s, in rounded arithmetic. It
//! also mishandles a strict bound between a variable and a literal. So such literals stand only in
//! closed bounds and in the definitions of names, which dReal treats as variables.

use super::query::{Query, Relation, Variable};
use roacert_verifier::graph::{Binary, Id, Node, Unary};
use std::fmt::Write;

/// What every query needs before it. There is no `set-logic`, under which z3 would refuse `tanh`.
pub const PRELUDE: &str = "(define-fun square ((a Real)) Real (* a a))\n";

/// A term that is used twice is written out twice up to this many nodes, and named beyond it. dReal makes
/// a variable of each name, and then wastes splits on it; yet without names the text can grow exponentially.
const LARGEST_REPEATED: usize = 400;

/// Who the text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Exact, and read by both z3 and dReal.
    Portable,
    /// Quicker in dReal, whose set-up time grows with the square of the number of names. It uses dReal's own
    /// functions, and writes each weight as a literal that dReal encloses, so that it folds nothing.
    Dreal,
}

/// No f64 has more digits after the point.
const F64_PLACES: usize = 1074;

/// The query's declarations and conditions, without the bounds of its variables.
pub fn statement(query: &Query, dialect: Dialect) -> String {
    let mut writer = Writer { query, dialect, lines: String::new(), texts: Vec::new() };
    for variable in &query.variables {
        writer.line(format_args!("(declare-fun {} () Real)", variable.name));
    }
    writer.line(format_args!("(define-fun zero () Real 0.0)\n(define-fun one () Real 1.0)"));
    for (id, uses) in (0..).zip(uses(query)) {
        let text = if uses == 0 { Text::default() } else { writer.term(id, uses) };
        writer.texts.push(text);
    }
    for condition in &query.conditions {
        let relation = match condition.relation {
            Relation::AtLeast => ">=",
            Relation::Above => ">",
            Relation::Equal => "=",
        };
        let [left, right] = [condition.left, condition.right].map(|side| writer.texts[side as usize].text.clone());
        writer.line(format_args!("; {}\n(assert ({relation} {left} {right}))", condition.meaning));
    }
    writer.lines
}

/// Confines the query's variables to `bounds`, and asks.
pub fn question(query: &Query, bounds: &[[f64; 2]]) -> String {
    let confine = |(variable, ends): (&Variable, &[f64; 2])| {
        let (name, [low, high]) = (&variable.name, ends.map(float));
        format!("(assert (>= {name} {low}))\n(assert (<= {name} {high}))\n")
    };
    query.variables.iter().zip(bounds).map(confine).collect::<String>() + "(check-sat)\n"
}

/// How often the text mentions each node.
fn uses(query: &Query) -> Vec<usize> {
    let nodes = query.terms.graph.nodes();
    let mut uses = vec![0; nodes.len()];
    for side in query.conditions.iter().flat_map(|condition| [condition.left, condition.right]) {
        uses[side as usize] += 1;
    }
    for (id, node) in nodes.iter().enumerate().rev() {
        if uses[id] == 0 || query.terms.floats.contains_key(&(id as Id)) {
            continue;
        }
        match *node {
            Node::Unary(op, a) => uses[a as usize] += if matches!(op, Unary::Step | Unary::Square) { 2 } else { 1 },
            Node::Binary(op, a, b) => {
                [a, b]
                    .into_iter()
                    .for_each(|i| uses[i as usize] += if matches!(op, Binary::Min | Binary::Max) { 2 } else { 1 });
            }
            Node::State(_) | Node::Ranged(_) | Node::Held(_) | Node::Decimal { .. } | Node::Pi | Node::Single(_) => {}
        }
    }
    uses
}

#[derive(Default)]
struct Text {
    text: String,
    nodes: usize,
}

struct Writer<'a> {
    query: &'a Query,
    dialect: Dialect,
    lines: String,
    /// By node, up to the one being written.
    texts: Vec<Text>,
}

impl Writer<'_> {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.lines, "{line}").expect("a String takes any text");
    }

    fn term(&mut self, id: Id, uses: usize) -> Text {
        let name = format!("e{id}");
        let of = |operand: Id| &self.texts[operand as usize];
        let defined = |text: String| format!("(define-fun {name} () Real {text})");
        let declared = |facts: String| format!("(declare-fun {name} () Real)\n{facts}");
        let applied = |function: &str, operands: &[Id]| {
            let text = operands.iter().fold(format!("({function}"), |text, &id| text + " " + &of(id).text) + ")";
            Text { text, nodes: 1 + operands.iter().map(|&id| of(id).nodes).sum::<usize>() }
        };
        let is_dreal = self.dialect == Dialect::Dreal;
        let inline = match self.query.terms.graph.node(id) {
            _ if let Some(&value) = self.query.terms.floats.get(&id) => match is_dreal && value != 0.0 {
                true => Ok(Text { text: enclosed(value), nodes: 1 }),
                false => Err(defined(float(value))),
            },
            Node::State(k) => Ok(Text { text: self.query.variables[usize::from(k)].name.clone(), nodes: 1 }),
            Node::Ranged(_) | Node::Held(_) => unreachable!("queries hold copies of continuous systems"),
            Node::Single(bytes) => Err(defined(float(f32::from_le_bytes(bytes).into()))),
            Node::Decimal { digits, exponent } => Err(defined(decimal(digits, exponent))),
            // Any number in this range stands for pi, which only makes a counterexample easier to find.
            Node::Pi => Err(declared(format!(
                "(assert (>= {name} 3.14159265358979323846))\n(assert (<= {name} 3.14159265358979323847))"
            ))),
            Node::Unary(op, a) => match (op, &of(a).text) {
                (Unary::Neg, _) => Ok(applied("-", &[a])),
                (Unary::Square, _) => Ok(applied("square", &[a])),
                (Unary::Abs, _) => Ok(applied("abs", &[a])),
                (Unary::Exp, _) => Ok(applied("exp", &[a])),
                (Unary::Sin, _) => Ok(applied("sin", &[a])),
                (Unary::Cos, _) => Ok(applied("cos", &[a])),
                (Unary::Atan, _) => Ok(applied("atan", &[a])),
                (Unary::Tanh, _) => Ok(applied("tanh", &[a])),
                (Unary::Sqrt, _) if is_dreal => Ok(applied("sqrt", &[a])),
                (Unary::Ln, _) if is_dreal => Ok(applied("log", &[a])),
                (Unary::Softplus, a) if is_dreal => Err(defined(format!("(log (+ 1.0 (exp {a})))"))),
                (Unary::Softplus, a) => Err(declared(format!("(assert (= (exp {name}) (+ 1.0 (exp {a}))))"))),
                // z3 has no sqrt, log, min or max.
                (Unary::Sqrt, a) => {
                    Err(declared(format!("(assert (>= {name} 0.0))\n(assert (= (square {name}) {a}))")))
                }
                (Unary::Ln, a) => Err(declared(format!("(assert (= (exp {name}) {a}))"))),
                (Unary::Switch | Unary::Floor, _) => unreachable!("a system with a jump is refused"),
                // At a corner, every slope between the two sides belongs to the generalised Jacobian.
                (Unary::Step, a) => Err(declared(format!(
                    "(assert (>= {name} 0.0))\n(assert (<= {name} 1.0))\n\
                     (assert (or (<= {a} zero) (>= {name} one)))\n(assert (or (>= {a} zero) (<= {name} zero)))"
                ))),
            },
            Node::Binary(op, a, b) => match (op, &of(a).text, &of(b).text) {
                (Binary::Add, ..) => Ok(applied("+", &[a, b])),
                (Binary::Sub, ..) => Ok(applied("-", &[a, b])),
                (Binary::Mul, ..) => Ok(applied("*", &[a, b])),
                (Binary::Div, ..) => Ok(applied("/", &[a, b])),
                (Binary::Min, ..) if is_dreal => Ok(applied("min", &[a, b])),
                (Binary::Max, ..) if is_dreal => Ok(applied("max", &[a, b])),
                (Binary::Min, a, b) => Err(defined(format!("(ite (<= {a} {b}) {a} {b})"))),
                (Binary::Max, a, b) => Err(defined(format!("(ite (>= {a} {b}) {a} {b})"))),
            },
        };
        let definition = match inline {
            Ok(text) if uses == 1 || text.nodes <= LARGEST_REPEATED => return text,
            Ok(text) => defined(text.text),
            Err(definition) => definition,
        };
        self.line(format_args!("{definition}"));
        Text { text: name, nodes: 1 }
    }
}

/// The whole decimal expansion of a float, which both solvers read exactly.
fn float(value: f64) -> String {
    signed(value < 0.0, &format!("{:.F64_PLACES$}", value.abs()))
}

/// A number between `value` and the next f64 away from zero, which dReal reads as the closed range
/// between those two. The added digit is under 1e-19 of the value, and the gap over 1e-16.
fn enclosed(value: f64) -> String {
    signed(value < 0.0, &format!("{}{:0>20}", float(value.abs()), 1))
}

/// `digits * 10^exponent`, written without an exponent.
fn decimal(digits: i64, exponent: i16) -> String {
    let places = usize::from(exponent.min(0).unsigned_abs());
    let all = format!("{:0>1$}{2}", digits.unsigned_abs(), places + 1, "0".repeat(exponent.max(0) as usize));
    let (whole, fraction) = all.split_at(all.len() - places);
    signed(digits < 0, &format!("{whole}.{fraction}"))
}

fn signed(is_negative: bool, magnitude: &str) -> String {
    let magnitude = magnitude.trim_end_matches('0');
    let zero = if magnitude.ends_with('.') { "0" } else { "" };
    if is_negative { format!("(- {magnitude}{zero})") } else { format!("{magnitude}{zero}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_in_full() {
        assert_eq!(float(0.1_f32.into()), "0.100000001490116119384765625");
        assert_eq!(float(-1200.0), "(- 1200.0)");
        assert_eq!(float(-0.0), "0.0");
        assert!(float(f64::from_bits(1)).ends_with("447265625"));
        assert_eq!(enclosed(-0.375), "(- 0.37500000000000000000001)");
        assert_eq!(decimal(-981, -2), "(- 9.81)");
        assert_eq!(decimal(5, -4), "0.0005");
        assert_eq!(decimal(25, 3), "25000.0");
        assert_eq!(decimal(0, 0), "0.0");
    }
}
