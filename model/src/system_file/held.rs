//! Checks that the signals which a file holds are the ones that drive its plant.

use super::document::{Document, Name};
use super::error::{Fault, refuse};
use super::expression::Expression;
use super::scope::{Scope, View};
use crate::graph::{Id, Node};
use crate::names::suggestion;
use crate::system::{Motion, System};
use std::collections::HashSet;

/// What can be checked before any expression is lowered.
pub(super) fn check_declarations(document: &Document) -> Result<(), Fault> {
    let Some(sampling) = &document.sampling else {
        let estimated = document.states.iter().find_map(|state| state.error.as_ref());
        let mend = "in continuous time, add a disturbance to the state where the controller reads it";
        return match estimated.filter(|_| document.updates.is_empty()) {
            Some(error) => refuse(&error.span, format!("an `error` needs [sampling]; {mend}")),
            None => Ok(()),
        };
    };
    if sampling.delay > 0 && sampling.held.is_empty() {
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
        if sampling.delay == 0 && (signal.equilibrium.is_some() || signal.units.iter().any(|unit| !unit.is_empty())) {
            return refuse(span, format!("without a delay `{text}` is no state, so it has no `unit` or `equilibrium`"));
        }
    }
    Ok(())
}

/// Refuses a held signal whose held value no derivative reads: the proof would be about another loop than the digital
/// one that the file announces. Without a delay, it may be a step towards another held signal or an update instead,
/// since those read it at the tick, when it equals its held value.
pub(super) fn check_use<'a>(document: &'a Document, scope: &mut Scope<'a>, system: &System) -> Result<(), Fault> {
    let Some(sampling) = &document.sampling else { return Ok(()) };
    let rates = system.states.iter().filter_map(|state| match state.motion {
        Motion::Rate(rate) => Some(rate),
        Motion::Update(_) => None,
    });
    let plant: HashSet<Id> = scope.draft.graph().needed(&rates.collect::<Vec<_>>()).into_iter().collect();
    let updated: HashSet<Id> = scope.draft.graph().needed(&system.motions()).into_iter().collect();
    let (mut applied, mut unread, mut first) = (Vec::new(), Vec::new(), 0);
    for name in sampling.held.iter().map(|signal| &signal.name) {
        let values = scope.name(name, View::Holding)?;
        match values.ids.iter().position(|id| !plant.contains(id)) {
            None => applied.extend(scope.definition(&name.text)),
            Some(index) => unread.push((name, first, index, values.shape.element_name(&name.text, index))),
        }
        first += values.ids.len();
    }
    let held: Vec<&str> = sampling.held.iter().map(|signal| signal.name.text.as_str()).collect();
    let expressions = |all: &'a [(Name, Expression)]| all.iter().map(|(_, expression)| expression);
    for (name, first, index, element) in unread {
        if sampling.delay == 0 && mentioned(scope, applied.iter().copied(), &[]).contains(name.text.as_str()) {
            continue;
        }
        let in_plant = mentioned(scope, expressions(&document.dynamics), &held);
        let sources = mentioned(scope, scope.definition(&name.text), &[]);
        let mut bypass = None;
        for (signal, _) in &document.signals {
            let text = signal.text.as_str();
            if in_plant.contains(text) && sources.contains(text) && !held.contains(&text) {
                // The latest node is the one nearest to the held signal.
                let values = scope.name(signal, View::Fresh)?;
                let varying = values.ids.iter().filter(|&&id| scope.draft.reads(id).state);
                bypass = bypass.max(varying.max().map(|&id| (id, text)));
            }
        }
        let fresh = scope.name(name, View::Fresh)?.ids[index];
        let is_copied = plant.contains(&fresh) && !matches!(scope.draft.graph().node(fresh), Node::State(_));
        let text = &name.text;
        let mend = if let Some((_, bypass)) = bypass {
            format!(
                "it reads `{bypass}`, which follows the state between ticks. Write `{text}` there, or hold `{bypass}`"
            )
        } else if is_copied {
            format!("it repeats the expression, which follows the state between ticks. Write `{text}` there")
        } else if !mentioned(scope, expressions(&document.updates), &[]).contains(text.as_str()) {
            format!("write `{text}` where the plant takes its input, or remove it from `held`")
        } else if sampling.delay > 0 && !updated.contains(&system.holds()[first + index]) {
            format!("[updates] reads it without the delay. Write `applied({text})` there for the delayed value")
        } else {
            continue;
        };
        return refuse(&name.span, format!("`{element}` is held, but [dynamics] never reads it: {mend}"));
    }
    Ok(())
}

/// The names that `roots` mention, also through definitions other than those of `closed`.
fn mentioned<'a>(
    scope: &Scope<'a>,
    roots: impl IntoIterator<Item = &'a Expression>,
    closed: &[&str],
) -> HashSet<&'a str> {
    let mut pending: Vec<_> = roots.into_iter().collect();
    let mut names = HashSet::new();
    while let Some(expression) = pending.pop() {
        let opened = expression.names().filter(|name| names.insert(*name) && !closed.contains(name));
        pending.extend(opened.filter_map(|name| scope.definition(name)));
    }
    names
}
