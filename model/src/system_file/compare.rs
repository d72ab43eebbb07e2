//! Tells whether two systems are the same closed loop.

use super::exact::Rationals;
use super::print::expression_text;
use crate::graph::{Binary, Id, Node};
use crate::system::{Constraint, Motion, System};
use num_rational::BigRational;
use std::collections::HashMap;

/// How `certified` differs from `file`, one sentence for each difference; none for the same loop.
///
/// Expressions are compared by structure, up to exact arithmetic on decimals and the order of the two
/// operands of `+`, `*`, `min` and `max`. The names of the system, its constants and its signals
/// don't count, nor does the order of its constraints.
pub fn differences(certified: &System, file: &System) -> Vec<String> {
    let mut classes = Classes::default();
    let sides = [certified, file].map(|system| Side { system, classes: classes.of(system) });
    let mut report = Report { sides: &sides, lines: Vec::new() };
    report.text("the states are", |system| list(system.states.iter().map(|state| &state.name)));
    report.text("the ranged parameters are", |system| list(system.ranged.iter().map(|ranged| &ranged.name)));
    report.text("the controller is", |system| match &system.sampling {
        None => "continuous".into(),
        Some(sampling) => format!("sampled with a delay of {}", sampling.delay),
    });
    if !report.lines.is_empty() {
        return report.lines;
    }
    for (i, state) in certified.states.iter().enumerate() {
        let name = &state.name;
        report.text(&format!("the unit of `{name}` is"), |system| format!("{:?}", system.states[i].unit));
        report.nodes(&format!("the range of `{name}` is"), |system| system.states[i].range.into());
        let kind = |system: &System| match system.states[i].motion {
            Motion::Rate(_) => "derivative",
            Motion::Update(_) => "update",
        };
        report.text(&format!("`{name}` moves by its"), |system| kind(system).into());
        report.nodes(&format!("the {} of `{name}` is", kind(certified)), |system| vec![system.motions()[i]]);
    }
    for (i, ranged) in certified.ranged.iter().enumerate() {
        report.nodes(&format!("the range of `{}` is", ranged.name), |system| system.ranged[i].range.into());
    }
    report.nodes("the period is", |system| system.sampling.iter().map(|sampling| sampling.period).collect());
    report.unmatched(&sides[0], &sides[1], "the certificate");
    report.unmatched(&sides[1], &sides[0], "the file");
    report.lines
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    format!("[{}]", names.map(String::as_str).collect::<Vec<_>>().join(", "))
}

/// Nodes of one class are equal, and defined, at the same points.
#[derive(Default)]
struct Classes(HashMap<Key, Id>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Rational(BigRational),
    /// A held value is known by the class of what it takes at a tick.
    Held(Id),
    /// A node whose operands are classes.
    Node(Node),
}

impl Classes {
    fn of(&mut self, system: &System) -> Vec<Id> {
        // What is held reads no held value, but may come later in the graph: a first pass classifies it.
        let holds = system.sampling.iter().flat_map(|sampling| &sampling.holds);
        let first = self.pass(system, &[]);
        self.pass(system, &holds.map(|&hold| first[hold as usize]).collect::<Vec<_>>())
    }

    fn pass(&mut self, system: &System, holds: &[Id]) -> Vec<Id> {
        let mut rationals = Rationals::default();
        let mut classes: Vec<Id> = Vec::new();
        for (id, &node) in (0..).zip(system.graph.nodes()) {
            let key = match (rationals.of(&system.graph, id), node) {
                (Some(value), _) => Key::Rational(value.clone()),
                (_, Node::Held(i)) => holds.get(usize::from(i)).map_or(Key::Node(node), |&class| Key::Held(class)),
                (_, Node::Unary(op, a)) => Key::Node(Node::Unary(op, classes[a as usize])),
                (_, Node::Binary(op, a, b)) => {
                    let (a, b) = (classes[a as usize], classes[b as usize]);
                    let ordered = matches!(op, Binary::Sub | Binary::Div) || a <= b;
                    Key::Node(if ordered { Node::Binary(op, a, b) } else { Node::Binary(op, b, a) })
                }
                (_, leaf) => Key::Node(leaf),
            };
            let next = self.0.len() as Id;
            classes.push(*self.0.entry(key).or_insert(next));
        }
        classes
    }
}

struct Side<'a> {
    system: &'a System,
    classes: Vec<Id>,
}

impl Side<'_> {
    fn classes(&self, nodes: &[Id]) -> Vec<Id> {
        nodes.iter().map(|&node| self.classes[node as usize]).collect()
    }
}

struct Report<'a> {
    sides: &'a [Side<'a>; 2],
    lines: Vec<String>,
}

impl Report<'_> {
    fn text(&mut self, subject: &str, describe: impl Fn(&System) -> String) {
        let [certified, file] = self.sides.each_ref().map(|side| describe(side.system));
        if certified != file {
            self.lines.push(format!("{subject} {certified} in the certificate, and {file} in the file"));
        }
    }

    fn nodes(&mut self, subject: &str, pick: impl Fn(&System) -> Vec<Id>) {
        let [certified, file] = self.sides.each_ref().map(|side| side.classes(&pick(side.system)));
        if certified == file {
            return;
        }
        let before = self.lines.len();
        self.text(subject, |system| {
            let texts: Vec<_> = pick(system).iter().map(|&node| expression_text(system, node)).collect();
            if let [only] = &texts[..] { format!("`{only}`") } else { list(texts.iter()) }
        });
        // The texts are abridged, and show a held signal by name, so they may hide the difference.
        if self.lines.len() == before {
            self.lines.push(format!("{subject} not the same in the certificate and in the file{}", self.held_hint()));
        }
    }

    fn held_hint(&self) -> String {
        let [certified, file] = self.sides.each_ref().map(|Side { system, .. }| {
            let holds = system.sampling.iter().flat_map(|sampling| &sampling.holds);
            list(holds.map(|&hold| expression_text(system, hold)).collect::<Vec<_>>().iter())
        });
        if certified == file { String::new() } else { format!(": one holds {certified}, the other {file}") }
    }

    fn unmatched(&mut self, side: &Side, other: &Side, owner: &str) {
        let class = |side: &Side, constraint: &Constraint| side.classes(&[constraint.fresh, constraint.holding]);
        for constraint in &side.system.constraints {
            if !other.system.constraints.iter().any(|theirs| class(other, theirs) == class(side, constraint)) {
                let text = expression_text(side.system, constraint.fresh);
                self.lines.push(format!("only {owner} has the constraint `{text} >= 0`"));
            }
        }
    }
}
