//! Builds the system from a checked document, in an order that no layout of the file changes.

use super::SystemFile;
use super::document::{Bounds, Document, Name, Variable};
use super::error::{Fault, refuse};
use super::expression::Expression;
use super::scope::{Scope, View, too_many_nodes};
use crate::graph::{Binary, Graph, Id, Node};
use crate::limits::{MAX_HELD, MAX_NODES, MAX_RANGED, MAX_STATES};
use crate::names::suggestion;
use crate::system::{Constraint, Motion, Named, Ranged, Sampling, State, System};

pub(super) fn lower(document: &Document) -> Result<SystemFile, Fault> {
    check_counts(document)?;
    let mut lowering = Lowering { document, scope: Scope::new(document)? };
    check_motions(document)?;
    check_held(document)?;
    let (constants, signals) = lowering.definitions()?;
    let mut system = System {
        name: document.name.clone(),
        graph: Graph::default(),
        constants,
        signals,
        ranged: document.ranged.iter().map(|(name, bounds)| lowering.ranged(name, bounds)).collect::<Result<_, _>>()?,
        states: document.states.iter().map(|state| lowering.own_state(state)).collect::<Result<_, _>>()?,
        constraints: document.constraints.iter().map(|sides| lowering.constraint(sides)).collect::<Result<_, _>>()?,
        sampling: None,
    };
    system.sampling = lowering.sampling(&mut system)?;
    let guess = lowering.guess(&system)?;
    keep_needed(&lowering.scope.graph, &mut system);
    if system.graph.nodes().len() > MAX_NODES {
        return too_many_nodes(&document.states[0].name.span);
    }
    Ok(SystemFile { system, description: document.description.clone(), guess })
}

fn held(document: &Document) -> &[Variable] {
    document.sampling.as_ref().map_or(&[], |sampling| &sampling.held)
}

/// The file's own states, then those that a delay adds.
fn variables(document: &Document) -> impl Iterator<Item = &Variable> {
    let delayed = document.sampling.iter().filter(|sampling| sampling.delayed);
    document.states.iter().chain(delayed.flat_map(|sampling| &sampling.held))
}

fn check_counts(document: &Document) -> Result<(), Fault> {
    let surplus = [
        (variables(document).nth(MAX_STATES).map(|state| &state.name), MAX_STATES, "states, with delayed signals"),
        (document.ranged.get(MAX_RANGED).map(|(name, _)| name), MAX_RANGED, "ranged parameters"),
        (held(document).get(MAX_HELD).map(|signal| &signal.name), MAX_HELD, "held signals"),
    ];
    for (name, limit, what) in surplus {
        if let Some(name) = name {
            return refuse(&name.span, format!("a system may have at most {limit} {what}"));
        }
    }
    match document.constraints.get(MAX_NODES) {
        Some([side, _]) => too_many_nodes(&side.span),
        None => Ok(()),
    }
}

/// Each entry of [dynamics] and [updates] moves a state of its own.
fn check_motions(document: &Document) -> Result<(), Fault> {
    let states = || document.states.iter().map(|state| state.name.text.as_str());
    let mut moved = Vec::new();
    for (Name { text, span }, _) in document.dynamics.iter().chain(&document.updates) {
        if !states().any(|state| state == text) {
            let hint = suggestion(text, states());
            return refuse(span, format!("`{text}` is not a state, and each key here is a state's own name{hint}"));
        }
        if moved.contains(&text) {
            return refuse(
                span,
                format!("`{text}` has a derivative already; a state has one derivative or one update"),
            );
        }
        moved.push(text);
    }
    match (document.updates.first(), &document.sampling) {
        (Some((name, _)), None) if !document.dynamics.is_empty() => {
            refuse(&name.span, "[updates] beside [dynamics] needs a [sampling] table with the `period`")
        }
        (None, Some(sampling)) if sampling.held.is_empty() => {
            refuse(&sampling.span, "nothing is sampled; list the controller's outputs: `held = [{ name = \"u\" }]`")
        }
        _ => Ok(()),
    }
}

fn check_held(document: &Document) -> Result<(), Fault> {
    let Some(sampling) = &document.sampling else { return Ok(()) };
    if sampling.delayed && sampling.held.is_empty() {
        return refuse(&sampling.span, "`delay` applies to the `held` signals, and there are none");
    }
    let signals = || document.signals.iter().map(|(name, _)| name.text.as_str());
    for (index, signal) in sampling.held.iter().enumerate() {
        let Name { text, span } = &signal.name;
        if !signals().any(|signal| signal == text) {
            return refuse(span, format!("`{text}` is held, but is not in [signals]{}", suggestion(text, signals())));
        }
        if sampling.held[..index].iter().any(|earlier| earlier.name.text == *text) {
            return refuse(span, format!("`{text}` is held twice"));
        }
        if !sampling.delayed && (signal.equilibrium.is_some() || !signal.unit.is_empty()) {
            return refuse(span, format!("without a delay `{text}` is no state, so it has no `unit` or `equilibrium`"));
        }
    }
    Ok(())
}

struct Lowering<'a> {
    document: &'a Document,
    scope: Scope<'a>,
}

impl<'a> Lowering<'a> {
    /// The constants and the signals. A parameter computed from a ranged one varies, so it is a signal.
    fn definitions(&mut self) -> Result<(Vec<Named>, Vec<Named>), Fault> {
        let (mut constants, mut signals) = (Vec::new(), Vec::new());
        for (Name { text, span }, expression) in &self.document.parameters {
            let node = self.scope.name(text, span, View::Fresh)?;
            if self.scope.reads(node, |node| matches!(node, Node::State(_))) {
                return refuse(span, format!("the parameter `{text}` depends on a state; move it to [signals]"));
            } else if self.scope.reads(node, |node| matches!(node, Node::Ranged(_))) {
                signals.push(Named { name: text.clone(), node });
            } else {
                constants.push(Named { name: text.clone(), node: self.constant(expression)?.0 });
            }
        }
        for (Name { text, span }, _) in &self.document.signals {
            signals.push(Named { name: text.clone(), node: self.scope.name(text, span, View::Fresh)? });
        }
        signals.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((constants, signals))
    }

    fn constant(&mut self, expression: &'a Expression) -> Result<(Id, f64), Fault> {
        let node = self.scope.expression(expression, View::Fresh)?;
        if self.scope.reads(node, |node| matches!(node, Node::State(_) | Node::Ranged(_))) {
            return refuse(&expression.span, "this must be a constant, but depends on a state or a ranged parameter");
        }
        match self.scope.graph.approximate(node) {
            value if value.is_finite() => Ok((node, value)),
            _ => refuse(&expression.span, "this has no finite value: it is undefined, or overflows"),
        }
    }

    fn range(&mut self, name: &Name, bounds: &'a Bounds) -> Result<[Id; 2], Fault> {
        let [(low_node, low), (high_node, high)] = [self.constant(&bounds.ends[0])?, self.constant(&bounds.ends[1])?];
        let problem = if low >= high {
            "is empty; write `[low, high]` with low < high"
        } else if !((high - low) as f32).is_finite() || !(low.abs().max(high.abs()) as f32).is_finite() {
            "is too wide for the 32-bit floats of the device; choose a larger unit"
        } else if (low as f32).next_up() >= high as f32 || !((high - low) as f32).is_normal() {
            "is too narrow for the 32-bit floats of the device; choose another origin or unit"
        } else {
            return Ok([low_node, high_node]);
        };
        refuse(&bounds.span, format!("the range of `{}` {problem}", name.text))
    }

    fn ranged(&mut self, name: &Name, bounds: &'a Bounds) -> Result<Ranged, Fault> {
        Ok(Ranged { name: name.text.clone(), range: self.range(name, bounds)? })
    }

    fn own_state(&mut self, state: &'a Variable) -> Result<State, Fault> {
        let Name { text, span } = &state.name;
        let find = |all: &'a [(Name, Expression)]| all.iter().find(|(name, _)| name.text == *text);
        let motion = match (find(&self.document.dynamics), find(&self.document.updates)) {
            (Some((_, rate)), _) => Motion::Rate(self.scope.expression(rate, View::Holding)?),
            (_, Some((_, update))) => Motion::Update(self.scope.expression(update, View::Fresh)?),
            _ if self.document.updates.is_empty() => {
                return refuse(span, format!("the state `{text}` has no derivative; add one to [dynamics]"));
            }
            _ => return refuse(span, format!("the state `{text}` has no derivative in [dynamics], nor [updates]")),
        };
        self.state(state, motion)
    }

    fn state(&mut self, Variable { name, range, unit, .. }: &'a Variable, motion: Motion) -> Result<State, Fault> {
        let Some(bounds) = range else {
            let mend = format!("write `{{ name = \"{}\", range = [low, high] }}`", name.text);
            return refuse(&name.span, format!("a state or a delayed signal needs a `range`; {mend}"));
        };
        Ok(State { name: name.text.clone(), unit: unit.clone(), range: self.range(name, bounds)?, motion })
    }

    fn constraint(&mut self, [greater, lesser]: &'a [Expression; 2]) -> Result<Constraint, Fault> {
        let mut slack = |view| {
            let sides = [self.scope.expression(greater, view)?, self.scope.expression(lesser, view)?];
            Ok(self.slack(sides))
        };
        Ok(Constraint { fresh: slack(View::Fresh)?, holding: slack(View::Holding)? })
    }

    fn slack(&mut self, [greater, lesser]: [Id; 2]) -> Id {
        match self.scope.graph.node(lesser) {
            Node::Decimal { digits: 0, .. } => greater,
            _ => self.scope.graph.binary(Binary::Sub, greater, lesser),
        }
    }

    /// Also adds to `system` each held signal's range: as a state's with a delay, else as constraints.
    fn sampling(&mut self, system: &mut System) -> Result<Option<Sampling>, Fault> {
        let Some(sampling) = &self.document.sampling else {
            let discrete = !self.document.updates.is_empty();
            return Ok(discrete.then(|| Sampling { period: self.scope.graph.integer(1), delay: 0, holds: Vec::new() }));
        };
        let (period, seconds) = self.constant(&sampling.period)?;
        if seconds < 0.0 || !(seconds as f32).is_normal() {
            return refuse(&sampling.period.span, "the `period` must be a positive number of seconds");
        }
        let mut holds = Vec::new();
        for signal in &sampling.held {
            let fresh = self.scope.name(&signal.name.text, &signal.name.span, View::Fresh)?;
            if sampling.delayed {
                holds.push(self.scope.graph.push(Node::State(system.states.len() as u8)));
                system.states.push(self.state(signal, Motion::Update(fresh))?);
                continue;
            }
            holds.push(fresh);
            if let Some(bounds) = &signal.range {
                let [low, high] = self.range(&signal.name, bounds)?;
                let applied = self.scope.name(&signal.name.text, &signal.name.span, View::Holding)?;
                for [fresh, holding] in [[[fresh, low], [applied, low]], [[high, fresh], [high, applied]]] {
                    system.constraints.push(Constraint { fresh: self.slack(fresh), holding: self.slack(holding) });
                }
            }
        }
        Ok(Some(Sampling { period, delay: sampling.delayed.into(), holds }))
    }

    /// A delayed signal's guess is its value at the others', in the middle of any parameter range.
    fn guess(&mut self, system: &System) -> Result<Vec<f64>, Fault> {
        let mut guess: Vec<f64> = Vec::new();
        for (variable, state) in variables(self.document).zip(&system.states) {
            let written = variable.equilibrium.as_ref().map(|guess| self.constant(guess).map(|c| (c.1, &guess.span)));
            let graph = &self.scope.graph;
            let ends = |range: [Id; 2]| range.map(|end| graph.approximate(end));
            let [low, high] = ends(state.range);
            let input = |node| match node {
                Node::State(i) => guess[usize::from(i)],
                Node::Ranged(i) => ends(system.ranged[usize::from(i)].range).iter().sum::<f64>() / 2.0,
                _ => f64::NAN,
            };
            let value = match (written.transpose()?, state.motion) {
                (Some((value, _)), _) if (low..=high).contains(&value) => value,
                (Some((_, span)), _) => {
                    return refuse(span, format!("the equilibrium of `{}` lies outside its range", state.name));
                }
                (None, Motion::Update(signal)) if guess.len() >= self.document.states.len() => {
                    Some(graph.approximate_at(&[signal], input)[0]).filter(|value| value.is_finite()).unwrap_or(0.0)
                }
                (None, _) => 0.0,
            };
            guess.push(value);
        }
        Ok(guess)
    }
}

/// Gives `system` a graph of only those nodes of `draft` that it needs.
fn keep_needed(draft: &Graph, system: &mut System) {
    let mut roots: Vec<&mut Id> = Vec::new();
    for State { range, motion: Motion::Rate(node) | Motion::Update(node), .. } in &mut system.states {
        roots.extend(range.iter_mut().chain([node]));
    }
    roots.extend(system.ranged.iter_mut().flat_map(|ranged| &mut ranged.range));
    roots.extend(system.constants.iter_mut().chain(&mut system.signals).map(|named| &mut named.node));
    roots.extend(system.constraints.iter_mut().flat_map(|Constraint { fresh, holding }| [fresh, holding]));
    if let Some(Sampling { period, holds, .. }) = &mut system.sampling {
        roots.extend(holds.iter_mut().chain([period]));
    }
    let mut moved = vec![0; draft.nodes().len()];
    for id in draft.needed(&roots.iter().map(|root| **root).collect::<Vec<_>>()) {
        moved[id as usize] = system.graph.push(match draft.node(id) {
            Node::Unary(op, a) => Node::Unary(op, moved[a as usize]),
            Node::Binary(op, a, b) => Node::Binary(op, moved[a as usize], moved[b as usize]),
            leaf => leaf,
        });
    }
    for root in roots {
        *root = moved[*root as usize];
    }
}
