//! Builds the system from a checked document, in an order that no layout of the file changes.

use super::array::{Array, Shape, elementwise};
use super::document::{Bounds, Document, Name};
use super::draft::{Draft, too_many_nodes};
use super::elements::{Element, Elements};
use super::error::{Fault, Span, refuse};
use super::expression::Expression;
use super::networks::Network;
use super::scope::{Inputs, Meaning, Scope, View};
use super::{SystemFile, held};
use crate::graph::{Binary, Graph, Id, Input, Node, Unary};
use crate::limits::MAX_NODES;
use crate::names::suggestion;
use crate::system::{Command, Constraint, Embedded, Motion, Named, Ranged, Sampling, State, System, Uncertainty};

pub(super) fn lower(document: &Document) -> Result<SystemFile, Fault> {
    let mut lowering = Lowering::new(document, &held_shapes(document)?)?;
    let (constants, signals) = lowering.definitions()?;
    let mut system = System {
        name: document.name.clone(),
        graph: Graph::default(),
        constants,
        signals,
        ranged: lowering.ranged()?,
        states: lowering.own_states()?,
        setpoints: lowering.elements.setpoints.len(),
        constraints: lowering.constraints()?,
        sampling: None,
        networks: lowering.networks()?,
    };
    system.sampling = lowering.sampling(&mut system)?;
    for setpoint in lowering.elements.setpoints.clone() {
        let rate = Motion::Rate(lowering.scope.draft.integer(0));
        system.states.push(lowering.state(&setpoint, rate)?);
    }
    let guess = lowering.guess(&system)?;
    held::check_use(document, &mut lowering.scope, &system)?;
    keep_needed(lowering.scope.draft.graph(), &mut system);
    if system.graph.nodes().len() > MAX_NODES {
        return refuse(&document.states[0].name.span, too_many_nodes());
    }
    Ok(SystemFile { system, description: document.description.clone(), guess })
}

/// The shape of each held signal. The places of the inputs follow from those, so they are found in a trial, in which
/// `applied(u)` has the size that `u` declares.
fn held_shapes(document: &Document) -> Result<Vec<Shape>, Fault> {
    let held = || document.sampling.iter().flat_map(|sampling| &sampling.held);
    let mut trial = Lowering::new(document, &held().map(|signal| Shape::declared(signal.size)).collect::<Vec<_>>())?;
    check_motions(document)?;
    held::check_declarations(document)?;
    held().map(|signal| Ok(trial.scope.name(&signal.name, View::Fresh)?.shape)).collect()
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

struct Lowering<'a> {
    document: &'a Document,
    scope: Scope<'a>,
    elements: Elements<'a>,
}

impl<'a> Lowering<'a> {
    fn new(document: &'a Document, held_shapes: &[Shape]) -> Result<Self, Fault> {
        let (mut scope, mut elements) = (Scope::default(), Elements::new(document)?);
        let (own, delay) =
            (elements.states.len() as u8, document.sampling.as_ref().map_or(0, |sampling| sampling.delay));
        for (signal, &shape) in document.sampling.iter().flat_map(|sampling| &sampling.held).zip(held_shapes) {
            elements.hold(signal, shape, delay)?;
            let inputs =
                |input: &dyn Fn(u8) -> Node| Inputs { shape, ..Elements::inputs(&elements.held, signal, input) };
            scope.hold(&signal.name.text, inputs(&Node::Held), (delay > 0).then(|| inputs(&|i| Node::State(own + i))));
        }
        let estimated = elements.states.iter().zip(0..).filter(|(state, _)| state.variable.error.is_some());
        let errors = (elements.ranged.len() as u8..).map(Node::Ranged);
        scope.errors = estimated.map(|(_, index)| Node::State(index)).zip(errors).collect();
        for state in &document.states {
            scope.define(&state.name, Meaning::Input(Elements::inputs(&elements.states, state, Node::State)))?;
        }
        for setpoint in &document.setpoints {
            let input = |i| Node::State(own + delay * elements.held.len() as u8 + i);
            scope.define(&setpoint.name, Meaning::Input(Elements::inputs(&elements.setpoints, setpoint, input)))?;
        }
        for ranged in document.ranged.iter().chain(&document.disturbances) {
            scope.define(&ranged.name, Meaning::Input(Elements::inputs(&elements.ranged, ranged, Node::Ranged)))?;
        }
        for (name, expression) in document.parameters.iter().chain(&document.signals) {
            scope.define(name, Meaning::Defined(expression))?;
        }
        for network in &document.networks {
            scope.define(&network.name, Meaning::Defined(&network.outputs))?;
        }
        let mut lowering = Self { document, scope, elements };
        for variable in
            [&document.states, &document.ranged, &document.disturbances, &document.setpoints].into_iter().flatten()
        {
            lowering.elements.claim_names(&variable.name, Shape::declared(variable.size))?;
        }
        Ok(lowering)
    }

    /// The constants and the signals. A parameter computed from a ranged one varies, so it is a signal.
    fn definitions(&mut self) -> Result<(Vec<Named>, Vec<Named>), Fault> {
        let (mut constants, mut signals) = (Vec::new(), Vec::new());
        for (name, expression) in &self.document.parameters {
            for element in self.named_elements(name)? {
                let reads = self.scope.draft.reads(element.node);
                if reads.state {
                    let Name { text, span } = name;
                    return refuse(
                        span,
                        format!("the parameter `{text}` depends on a state or a setpoint; move it to [signals]"),
                    );
                } else if reads.ranged {
                    signals.push(element);
                } else {
                    self.value(element.node, &expression.span)?;
                    constants.push(element);
                }
            }
        }
        for (name, _) in &self.document.signals {
            signals.extend(self.named_elements(name)?);
        }
        constants.sort_by(|a, b| a.name.cmp(&b.name));
        signals.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((constants, signals))
    }

    fn named_elements(&mut self, name: &'a Name) -> Result<Vec<Named>, Fault> {
        let array = self.scope.name(name, View::Estimated)?;
        let names = self.elements.claim_names(name, array.shape)?;
        Ok(names.into_iter().zip(array.ids.iter()).map(|(name, &node)| Named { name, node }).collect())
    }

    fn networks(&mut self) -> Result<Vec<Embedded>, Fault> {
        let mut networks = Vec::new();
        for Network { name, inputs, .. } in &self.document.networks {
            let outputs = self.scope.name(name, View::Estimated)?.ids.to_vec();
            let mut given = Vec::new();
            for input in inputs {
                given.extend(&*self.scope.expression(input, View::Estimated)?.ids);
            }
            networks.push(Embedded { name: name.text.clone(), inputs: given, outputs });
        }
        Ok(networks)
    }

    fn value(&self, node: Id, span: &Span) -> Result<f64, Fault> {
        if self.scope.draft.reads(node).varies() {
            return refuse(span, "this must be a constant, but depends on a state or on a value with a range");
        }
        match self.scope.draft.approximate(node) {
            value if value.is_finite() => Ok(value),
            _ => refuse(span, "this has no finite value: it is undefined, or overflows"),
        }
    }

    /// The constant for element `index` of `count`: `expression` is one number for all of them, or one for each.
    fn constant(&mut self, expression: &'a Expression, index: usize, count: usize) -> Result<(Id, f64), Fault> {
        let Array { shape, ids } = self.scope.expression(expression, View::Fresh)?;
        let node = match ids.len() {
            1 => ids[0],
            length if length == count && shape.is_line() => ids[index],
            _ if count == 1 => return refuse(&expression.span, format!("this must be a number, but is {shape}")),
            _ => return refuse(&expression.span, format!("this must be a number or a vector of {count}, not {shape}")),
        };
        Ok((node, self.value(node, &expression.span)?))
    }

    fn range(&mut self, element: &Element<'a>) -> Result<[Id; 2], Fault> {
        self.ends(element, &element.variable.ranges)
    }

    /// The element's own of `ranges`.
    fn ends(&mut self, element: &Element<'a>, ranges: &'a [Bounds]) -> Result<[Id; 2], Fault> {
        let Element { variable, name, index, count } = element;
        let (bounds, count) = match ranges {
            [] => {
                let mend = format!("write `{{ name = \"{}\", range = [low, high] }}`", variable.name.text);
                return refuse(&variable.name.span, format!("a state or a delayed signal needs a `range`; {mend}"));
            }
            [for_all] => (for_all, *count),
            for_each => (&for_each[*index], 1),
        };
        let (low_node, low) = self.constant(&bounds.ends[0], *index, count)?;
        let (high_node, high) = self.constant(&bounds.ends[1], *index, count)?;
        let problem = if low >= high {
            "is empty; write `[low, high]` with low < high"
        } else if !((high - low) as f32).is_finite() || !(low.abs().max(high.abs()) as f32).is_finite() {
            "is too wide for the 32-bit floats of the device; choose a larger unit"
        } else if (low as f32).next_up() >= high as f32 || !((high - low) as f32).is_normal() {
            "is too narrow for the 32-bit floats of the device; choose another origin or unit"
        } else {
            return Ok([low_node, high_node]);
        };
        refuse(&bounds.span, format!("the range of `{name}` {problem}"))
    }

    /// The parameters, the disturbances and the errors.
    fn ranged(&mut self) -> Result<Vec<Ranged>, Fault> {
        let mut all = Vec::new();
        for element in self.elements.ranged.clone() {
            let is_parameter = self.document.ranged.iter().any(|one| std::ptr::eq(one, element.variable));
            let kind = if is_parameter { Uncertainty::Parameter } else { Uncertainty::Disturbance };
            all.push(Ranged { range: self.range(&element)?, kind, unit: element.unit(), name: element.name });
        }
        for (element, state) in self.elements.states.clone().into_iter().zip(0..) {
            let Some(error) = &element.variable.error else { continue };
            let (bound, value) = self.constant(error, element.index, element.count)?;
            if value < 0.0 {
                return refuse(
                    &error.span,
                    "`error` is how far the estimate may be off either way, so it can't be negative",
                );
            }
            let (range, name) = ([self.scope.draft.unary(Unary::Neg, bound), bound], format!("{}_error", element.name));
            self.elements.claim_name(&element.variable.name, &name)?;
            all.push(Ranged { name, range, kind: Uncertainty::Error(state), unit: element.unit() });
        }
        Ok(all)
    }

    fn own_states(&mut self) -> Result<Vec<State>, Fault> {
        let (mut states, mut motions) = (Vec::new(), Vec::new());
        for element in self.elements.states.clone() {
            if element.index == 0 {
                motions = self.motions(&element.variable.name, element.count)?;
            }
            states.push(self.state(&element, motions[element.index])?);
        }
        Ok(states)
    }

    /// The derivatives or the updates of a state's `count` elements.
    fn motions(&mut self, Name { text, span }: &Name, count: usize) -> Result<Vec<Motion>, Fault> {
        let find = |all: &'a [(Name, Expression)]| all.iter().find(|(name, _)| name.text == *text);
        let (expression, view, motion): (_, _, fn(Id) -> Motion) =
            match (find(&self.document.dynamics), find(&self.document.updates)) {
                (Some((_, rate)), _) => (rate, View::Holding, Motion::Rate),
                (_, Some((_, update))) => (update, View::Estimated, Motion::Update),
                _ if self.document.updates.is_empty() => {
                    return refuse(span, format!("the state `{text}` has no derivative; add one to [dynamics]"));
                }
                _ => return refuse(span, format!("the state `{text}` has no derivative in [dynamics], nor [updates]")),
            };
        // No row: `-q'` is likelier meant as a derivative than as a transpose.
        let Array { shape, ids } = self.scope.expression(expression, view)?;
        if ids.len() != count || matches!(shape, Shape::Matrix(_, 2..)) {
            let wanted = Shape::declared((count > 1).then_some(count));
            let hint =
                if (count, ids.len()) == (1, 2) { "; a parameter's range is `{ range = [low, high] }`" } else { "" };
            return refuse(&expression.span, format!("the state `{text}` is {wanted}, but this is {shape}{hint}"));
        }
        Ok(ids.iter().copied().map(motion).collect())
    }

    fn state(&mut self, element: &Element<'a>, motion: Motion) -> Result<State, Fault> {
        Ok(State { name: element.name.clone(), unit: element.unit(), range: self.range(element)?, motion })
    }

    /// An inequality of arrays holds element by element.
    fn constraints(&mut self) -> Result<Vec<Constraint>, Fault> {
        let mut constraints = Vec::new();
        for [greater, lesser] in &self.document.constraints {
            let mut slacks = |view| {
                let sides = [self.scope.expression(greater, view)?, self.scope.expression(lesser, view)?];
                elementwise(&mut self.scope.draft, &sides, |draft, ids| Ok(slack(draft, [ids[0], ids[1]])))
                    .or_else(|message| refuse(&greater.span, message))
            };
            let (fresh, holding) = (slacks(View::Fresh)?.ids, slacks(View::Holding)?.ids);
            constraints.extend(fresh.iter().zip(&*holding).map(|(&fresh, &holding)| Constraint { fresh, holding }));
            if constraints.len() > MAX_NODES {
                return refuse(&greater.span, format!("a system may have at most {MAX_NODES} constraints"));
            }
        }
        Ok(constraints)
    }

    /// Also adds to `system` each held signal's range: as a state's with a delay, else as constraints.
    fn sampling(&mut self, system: &mut System) -> Result<Option<Sampling>, Fault> {
        let Some(sampling) = &self.document.sampling else {
            let discrete = !self.document.updates.is_empty();
            return Ok(discrete.then(|| Sampling {
                period: self.scope.draft.integer(1),
                delay: 0,
                holds: Vec::new(),
                primary: Vec::new(),
            }));
        };
        let (period, seconds) = self.constant(&sampling.period, 0, 1)?;
        if seconds < 0.0 || !(seconds as f32).is_normal() {
            return refuse(&sampling.period.span, "the `period` must be a positive number of seconds");
        }
        let primary = self.commands()?;
        if sampling.delay > 0 {
            return Ok(Some(Sampling {
                period,
                delay: sampling.delay,
                holds: self.delay(system, sampling.delay)?,
                primary,
            }));
        }
        let mut holds = Vec::new();
        for element in self.elements.held.clone() {
            let fresh = self.scope.name(&element.variable.name, View::Fresh)?.ids[element.index];
            holds.push(fresh);
            if !element.variable.ranges.is_empty() {
                let [low, high] = self.range(&element)?;
                let applied = self.scope.name(&element.variable.name, View::Holding)?.ids[element.index];
                for sides in [[[fresh, low], [applied, low]], [[high, fresh], [high, applied]]] {
                    let [fresh, holding] = sides.map(|sides| slack(&mut self.scope.draft, sides));
                    system.constraints.push(Constraint { fresh, holding });
                }
            }
        }
        Ok(Some(Sampling { period, delay: 0, holds, primary }))
    }

    fn commands(&mut self) -> Result<Vec<Command>, Fault> {
        let mut commands = Vec::new();
        for (element, held) in self.elements.held.clone().into_iter().zip(0..) {
            let Some(written) = element.variable.primary.first() else { continue };
            let range = self.ends(&element, &element.variable.primary)?;
            if !element.variable.ranges.is_empty() {
                let [[least, most], [low, high]] =
                    [range, self.range(&element)?].map(|ends| ends.map(|end| self.scope.draft.approximate(end)));
                if least <= low || most >= high {
                    return refuse(
                        &written.span,
                        format!("the `primary` limits of `{}` must lie strictly within its `range`", element.name),
                    );
                }
            }
            commands.push(Command { held, range });
        }
        Ok(commands)
    }

    /// Adds the states that store the held signals for `ticks` ticks, and returns those that are applied.
    fn delay(&mut self, system: &mut System, ticks: u8) -> Result<Vec<Id>, Fault> {
        let (mut holds, count) = (Vec::new(), self.elements.held.len());
        for wait in 0..ticks {
            for mut element in self.elements.held.clone() {
                let index = system.states.len();
                let next = if wait + 1 < ticks {
                    self.scope.draft.push(Node::State((index + count) as u8))
                } else {
                    self.scope.name(&element.variable.name, View::Fresh)?.ids[element.index]
                };
                if wait == 0 {
                    holds.push(self.scope.draft.push(Node::State(index as u8)));
                } else {
                    element.name += &format!("_in_{wait}");
                    self.elements.claim_name(&element.variable.name, &element.name)?;
                }
                system.states.push(self.state(&element, Motion::Update(next))?);
            }
        }
        Ok(holds)
    }

    /// A delayed signal's guess is its value at the others', in the middle of every other range.
    fn guess(&mut self, system: &System) -> Result<Vec<f64>, Fault> {
        let middle = |state: &State| state.range.map(|end| self.scope.draft.approximate(end)).iter().sum::<f64>() / 2.0;
        let mut guess: Vec<_> = system.states.iter().map(middle).collect();
        let Elements { states, held, .. } = &self.elements;
        let (own, stored) = (states.len(), system.states.len() - system.setpoints);
        let elements: Vec<_> = states.iter().chain(held.iter().cycle()).take(stored).cloned().collect();
        // A stored signal takes the next one's guess, so the latest goes first.
        for place in (0..own).chain((own..stored).rev()) {
            let (Element { variable, index, count, .. }, state) = (elements[place].clone(), &system.states[place]);
            let written = variable.equilibrium.as_ref();
            let written =
                written.map(|guess| self.constant(guess, index, count).map(|(_, value)| (value, &guess.span)));
            let draft = &self.scope.draft;
            let ends = |range: [Id; 2]| range.map(|end| draft.approximate(end));
            let [low, high] = ends(state.range);
            let input = |node| match node {
                Input::State(i) => guess[usize::from(i)],
                Input::Ranged(i) => ends(system.ranged[usize::from(i)].range).iter().sum::<f64>() / 2.0,
                Input::Held(_) => f64::NAN,
            };
            let value = match (written.transpose()?, state.motion) {
                (Some((value, _)), _) if (low..=high).contains(&value) => value,
                (Some((_, span)), _) => {
                    return refuse(span, format!("the equilibrium of `{}` lies outside its range", state.name));
                }
                (None, Motion::Update(signal)) if place >= own => {
                    let value = draft.graph().approximate_at(&[signal], input)[0];
                    if value.is_finite() { value } else { 0.0 }
                }
                (None, _) => 0.0,
            };
            guess[place] = value;
        }
        Ok(guess)
    }
}

fn slack(draft: &mut Draft, [greater, lesser]: [Id; 2]) -> Id {
    if draft.is_literal(lesser, 0) { greater } else { draft.binary(Binary::Sub, greater, lesser) }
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
    if let Some(Sampling { period, holds, primary, .. }) = &mut system.sampling {
        roots.extend(primary.iter_mut().flat_map(|command| &mut command.range));
        roots.extend(holds.iter_mut().chain([period]));
    }
    roots.extend(system.networks.iter_mut().flat_map(|network| network.inputs.iter_mut().chain(&mut network.outputs)));
    let mut moved = vec![0; draft.nodes().len()];
    for id in draft.needed(&roots.iter().map(|root| **root).collect::<Vec<_>>()) {
        moved[id as usize] = system.graph.push(draft.node(id).map_operands(|operand| moved[operand as usize]));
    }
    for root in roots {
        *root = moved[*root as usize];
    }
}
