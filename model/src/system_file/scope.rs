//! Resolves names, and turns expressions into arrays of nodes.

use super::array::{Array, Shape};
use super::document::Name;
use super::draft::Draft;
use super::error::{Fault, Span, refuse};
use super::expression::{Expression, Mention, Step};
use super::functions::{is_function, unknown_function};
use super::operations::apply;
use crate::graph::{Binary, Node};
use crate::names::suggestion;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Most names that the message about a circular definition lists.
const LISTED_IN_A_CIRCLE: usize = 12;

/// How an expression sees the states and the held signals.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum View {
    /// At a tick, as the controller does: each state has its error.
    Estimated,
    /// At a tick, with the true states. A held signal is still what the controller computes.
    Fresh,
    /// Between ticks.
    Holding,
}

pub(super) enum Meaning<'a> {
    /// A state or a ranged parameter, and its elements.
    Input(Inputs),
    Defined(&'a Expression),
}

/// An array of inputs. Each becomes a node only when it is first read, as the fingerprint depends on their order.
#[derive(Clone)]
pub(super) struct Inputs {
    pub shape: Shape,
    pub nodes: Vec<Node>,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub draft: Draft,
    meanings: BTreeMap<&'a str, Meaning<'a>>,
    /// For each held signal, its held values, and with a delay the states that store those.
    held: HashMap<&'a str, (Inputs, Option<Inputs>)>,
    /// For each state that has one, the error of its estimate.
    pub errors: HashMap<Node, Node>,
    lowered: HashMap<(&'a str, View), Array>,
}

/// What looking a name up gives.
enum Found<'a> {
    Value(Array),
    /// A definition that has yet to be lowered in this view.
    Pending(&'a Expression, View),
}

impl<'a> Scope<'a> {
    pub fn define(&mut self, Name { text, span }: &'a Name, meaning: Meaning<'a>) -> Result<(), Fault> {
        match self.meanings.insert(text, meaning) {
            Some(_) => refuse(span, format!("`{text}` is defined twice; states, parameters and signals share names")),
            None => Ok(()),
        }
    }

    /// From now on, [`View::Holding`] gives `name` these values.
    pub fn hold(&mut self, name: &'a str, values: Inputs, stored: Option<Inputs>) {
        self.held.insert(name, (values, stored));
    }

    pub fn definition(&self, name: &str) -> Option<&'a Expression> {
        match self.meanings.get(name)? {
            Meaning::Defined(expression) => Some(expression),
            Meaning::Input(_) => None,
        }
    }

    pub fn name(&mut self, Name { text, span }: &'a Name, view: View) -> Result<Array, Fault> {
        match self.find(text, Mention::Bare, span, view)? {
            Found::Value(value) => Ok(value),
            Found::Pending(expression, view) => self.lower(Some(text), expression, view),
        }
    }

    pub fn expression(&mut self, expression: &'a Expression, view: View) -> Result<Array, Fault> {
        self.lower(None, expression, view)
    }

    /// Depth first, on a stack of its own: a chain of signals may be longer than the thread's stack allows.
    fn lower(&mut self, name: Option<&'a str>, expression: &'a Expression, view: View) -> Result<Array, Fault> {
        let mut unfinished = vec![(name, view, expression.steps.iter())];
        let mut begun: HashSet<_> = name.map(|name| (name, view)).into_iter().collect();
        let mut stack: Vec<Array> = Vec::new();
        while let Some(&mut (name, view, ref mut steps)) = unfinished.last_mut() {
            match steps.next() {
                None => {
                    if let (Some(name), Some(value)) = (name, stack.last()) {
                        self.lowered.insert((name, view), value.clone());
                    }
                    unfinished.pop();
                }
                Some((Step::Operation(operation), span)) => {
                    apply(&mut self.draft, operation, &mut stack).or_else(|message| refuse(span, message))?;
                }
                Some((Step::Name(name, mention), span)) => match self.find(name, *mention, span, view)? {
                    Found::Value(value) => stack.push(value),
                    Found::Pending(expression, view) if begun.insert((name, view)) => {
                        unfinished.push((Some(name), view, expression.steps.iter()));
                    }
                    Found::Pending(..) => {
                        return refuse(span, circle(name, unfinished.iter().filter_map(|open| open.0)));
                    }
                },
            }
        }
        Ok(stack.swap_remove(0))
    }

    fn find(&mut self, name: &'a str, mention: Mention, span: &Span, view: View) -> Result<Found<'a>, Fault> {
        if mention == Mention::OfTime && self.meanings.contains_key("t") {
            return refuse(span, format!("`t` is defined, so `{name}(t)` is ambiguous; write `{name}` or `{name}*t`"));
        }
        let held = self.held.get(name);
        let inputs = match (held, view, mention) {
            (Some((values, _)), View::Holding, _) => Some(values),
            (Some((_, stored)), _, Mention::Applied) => stored.as_ref(),
            (None, _, Mention::Applied) => {
                return refuse(span, format!("`applied` takes a signal that [sampling] holds, and `{name}` is none"));
            }
            _ => None,
        };
        let view = match view {
            View::Estimated if self.errors.is_empty() => View::Fresh,
            View::Fresh if held.is_some() && !self.errors.is_empty() => View::Estimated,
            _ => view,
        };
        match (inputs, self.meanings.get(name)) {
            (Some(inputs), _) | (None, Some(Meaning::Input(inputs))) => {
                let mut read = |node: &Node| {
                    let value = self.draft.push(*node);
                    let Some(&error) = self.errors.get(node).filter(|_| view == View::Estimated) else { return value };
                    let error = self.draft.push(error);
                    self.draft.binary(Binary::Add, value, error)
                };
                Ok(Found::Value(Array { shape: inputs.shape, ids: inputs.nodes.iter().map(&mut read).collect() }))
            }
            (None, Some(Meaning::Defined(expression))) => {
                Ok(self.lowered.get(&(name, view)).cloned().map_or(Found::Pending(expression, view), Found::Value))
            }
            (None, None) if mention == Mention::Called => refuse(span, unknown_function(name)),
            (None, None) => refuse(span, self.unknown(name)),
        }
    }

    fn unknown(&self, name: &str) -> String {
        let element = name.rsplit_once('_').filter(|(_, index)| index.parse::<u32>().is_ok());
        let hint = match (name, element) {
            ("e" | "E", _) => "; write `exp(x)` for a power of e",
            ("t" | "time", _) => "; the dynamics can't depend on time, but [disturbances] takes any bounded signal",
            _ if is_function(name) => "; the function needs brackets, as in `sin(x)^2`",
            (_, Some((vector, _))) if self.meanings.contains_key(vector) => {
                &format!("; did you mean `{vector}`? The first element of a vector is `{vector}[0]` or `{vector}(1)`")
            }
            _ => &suggestion(name, self.meanings.keys().copied().chain(["pi"])),
        };
        format!("unknown name `{name}`{hint}")
    }
}

fn circle<'a>(name: &str, open: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<&str> = open.skip_while(|&open| open != name).take(LISTED_IN_A_CIRCLE + 1).collect();
    if let Some(surplus) = names.get_mut(LISTED_IN_A_CIRCLE) {
        *surplus = "...";
    }
    format!("circular definition: {} -> {name}", names.join(" -> "))
}
