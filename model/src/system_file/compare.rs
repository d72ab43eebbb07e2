//! Tells whether two systems are the same closed loop.

use super::exact::Rationals;
use super::print::Printer;
use crate::graph::{Binary, Id, Node};
use crate::names::folded;
use crate::system::{Constraint, Motion, Named, Ranged, System};
use num_rational::BigRational;
use std::collections::{HashMap, HashSet};

/// Most differences that get a sentence of their own.
const LISTED: usize = 40;

/// How `certified` differs from `file`, one sentence for each difference; none for the same loop.
///
/// Expressions are compared by structure, up to exact arithmetic on decimals and the order of the two
/// operands of `+`, `*`, `min` and `max`. Firmware reads constants and signals by name, so a name that both
/// systems have must have the same value in both. A name that only one has doesn't count, nor does the system's
/// own, nor the order of the constraints. A malformed system differs from every system.
pub fn differences(certified: &System, file: &System) -> Vec<String> {
    for (system, owner) in [(certified, "the certificate"), (file, "the file")] {
        if let Err(error) = system.validate() {
            return vec![format!("{owner} is malformed: {error}")];
        }
    }
    let mut classes = Classes::default();
    let sides =
        [certified, file].map(|system| Side { system, printer: Printer::new(system), classes: classes.of(system) });
    let mut report = Report { sides: &sides, lines: Vec::new(), unlisted: 0 };
    report.text("the states are", |system| list(system.states.iter().map(|state| &state.name)));
    report.text("the setpoints are", |system| {
        list(system.states[system.states.len() - system.setpoints..].iter().map(|setpoint| &setpoint.name))
    });
    report.text("the ranged parameters are", |system| names(&system.ranged[..system.parameter_count()]));
    report.text("the disturbances and errors are", |system| names(&system.ranged[system.parameter_count()..]));
    report.text("the controller is", |system| match &system.sampling {
        None => "continuous".into(),
        Some(sampling) => format!("sampled with a delay of {}", sampling.delay),
    });
    report.text("a primary controller commands the held values", |system| {
        format!("{:?}", Vec::from_iter(system.commands().iter().map(|command| command.held)))
    });
    if !report.lines.is_empty() {
        return report.lines;
    }
    report.networks();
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
        report.text(&format!("the unit of `{}` is", ranged.name), |system| format!("{:?}", system.ranged[i].unit));
        report.nodes(&format!("the range of `{}` is", ranged.name), |system| system.ranged[i].range.into());
    }
    report
        .nodes("the primary limits are", |system| system.commands().iter().flat_map(|command| command.range).collect());
    report.nodes("the period is", |system| system.sampling.iter().map(|sampling| sampling.period).collect());
    report.unmatched(&sides[0], &sides[1], "the certificate");
    report.unmatched(&sides[1], &sides[0], "the file");
    report.exported();
    if report.unlisted > 0 {
        report.lines.push(format!("and {} more", report.unlisted));
    }
    report.lines
}

fn names(all: &[Ranged]) -> String {
    list(all.iter().map(|ranged| &ranged.name))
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
        let first = self.pass(system, &[]);
        self.pass(system, &system.holds().iter().map(|&hold| first[hold as usize]).collect::<Vec<_>>())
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
                (_, Node::State(_) | Node::Ranged(_) | Node::Decimal { .. } | Node::Pi | Node::Single(_)) => {
                    Key::Node(node)
                }
            };
            let next = self.0.len() as Id;
            classes.push(*self.0.entry(key).or_insert(next));
        }
        classes
    }
}

struct Side<'a> {
    system: &'a System,
    printer: Printer<'a>,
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
    unlisted: usize,
}

impl<'a> Report<'a> {
    fn text(&mut self, subject: &str, describe: impl Fn(&System) -> String) {
        let [certified, file] = self.sides.each_ref().map(|side| describe(side.system));
        if certified != file {
            self.add(|| format!("{subject} {certified} in the certificate, and {file} in the file"));
        }
    }

    fn nodes(&mut self, subject: &str, pick: impl Fn(&System) -> Vec<Id>) {
        let [certified, file] = self.sides.each_ref().map(|side| pick(side.system));
        self.compare(|| subject.into(), [&certified, &file]);
    }

    /// Takes the certificate's nodes, then the file's.
    fn compare(&mut self, subject: impl FnOnce() -> String, nodes: [&[Id]; 2]) {
        let sides = self.sides;
        if sides[0].classes(nodes[0]) == sides[1].classes(nodes[1]) {
            return;
        }
        self.add(|| {
            let [certified, file] = [0, 1].map(|i| {
                let texts: Vec<_> = nodes[i].iter().map(|&node| sides[i].printer.text(node)).collect();
                if let [only] = &texts[..] { format!("`{only}`") } else { list(texts.iter()) }
            });
            // The texts are abridged, and show a held signal by name, so they may hide the difference.
            if certified == file {
                format!("{} not the same in the certificate and in the file{}", subject(), held_hint(sides))
            } else {
                format!("{} {certified} in the certificate, and {file} in the file", subject())
            }
        });
    }

    fn add(&mut self, line: impl FnOnce() -> String) {
        if self.lines.len() < LISTED {
            self.lines.push(line());
        } else {
            self.unlisted += 1;
        }
    }

    /// Says which network differs, since the expressions that read it show only its name.
    fn networks(&mut self) {
        let [ours, theirs] = self.sides;
        for network in &ours.system.networks {
            let Some(other) = theirs.system.networks.iter().find(|other| other.name == network.name) else { continue };
            let name = &network.name;
            if ours.classes(&network.inputs) != theirs.classes(&other.inputs) {
                self.compare(|| format!("the inputs of the network `{name}` are"), [&network.inputs, &other.inputs]);
            } else if ours.classes(&network.outputs) != theirs.classes(&other.outputs) {
                self.add(|| {
                    format!("the network `{name}` has other weights or layers in the certificate than in the file")
                });
            }
        }
    }

    fn unmatched(&mut self, side: &Side, other: &Side, owner: &str) {
        let class = |side: &Side, constraint: &Constraint| side.classes(&[constraint.fresh, constraint.holding]);
        let theirs: HashSet<_> = other.system.constraints.iter().map(|theirs| class(other, theirs)).collect();
        for constraint in side.system.constraints.iter().filter(|ours| !theirs.contains(&class(side, ours))) {
            self.add(|| format!("only {owner} has the constraint `{} >= 0`", side.printer.text(constraint.fresh)));
        }
    }

    /// Exports to C and Rust write names in capitals, so a `Kp` that only the certificate has is the `kp` that
    /// only the file has.
    fn exported(&mut self) {
        let [certified, file] = self.sides.each_ref().map(|side| &side.system);
        let named = |system: &'a System| system.constants.iter().chain(&system.signals);
        let ours: HashSet<&str> = named(certified).map(|named| &*named.name).collect();
        let exact: HashMap<&str, Id> = named(file).map(|named| (&*named.name, named.node)).collect();
        let only_theirs = named(file).filter(|named| !ours.contains(&*named.name));
        let loose: HashMap<String, Id> = only_theirs.map(|named| (folded(&named.name), named.node)).collect();
        for (kind, all) in [("parameter", &certified.constants), ("signal", &certified.signals)] {
            for Named { name, node } in all {
                if let Some(&theirs) = exact.get(&**name).or_else(|| loose.get(&folded(name))) {
                    self.compare(|| format!("the {kind} `{name}` is"), [&[*node], &[theirs]]);
                }
            }
        }
    }
}

fn held_hint(sides: &[Side; 2]) -> String {
    let [certified, file] = sides.each_ref().map(|Side { system, printer, .. }| {
        list(system.holds().iter().map(|&hold| printer.text(hold)).collect::<Vec<_>>().iter())
    });
    if certified == file { String::new() } else { format!(": one holds {certified}, the other {file}") }
}
