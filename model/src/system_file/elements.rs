//! The scalars that a file's vectors stand for: their names, their order and their limits.

use super::array::Shape;
use super::document::{Document, MAX_LABEL_BYTES, Name, Variable};
use super::error::{Fault, refuse};
use super::functions::is_function;
use super::scope::Inputs;
use crate::graph::Node;
use crate::limits::{MAX_DISTURBANCES, MAX_HELD, MAX_NODES, MAX_RANGED, MAX_STATES};
use std::collections::HashMap;

const STATES: &str = "states, with delayed signals and setpoints";
const RANGED: &str = "ranged parameters and setpoints";

/// One scalar of a [`Variable`].
#[derive(Clone)]
pub(super) struct Element<'a> {
    pub variable: &'a Variable,
    pub name: String,
    pub index: usize,
    /// How many the variable has.
    pub count: usize,
}

impl Element<'_> {
    pub fn unit(&self) -> String {
        let units = &self.variable.units;
        units.get(self.index).or(units.first()).cloned().unwrap_or_default()
    }
}

/// Each list is in the order of the graph's inputs.
#[derive(Default)]
pub(super) struct Elements<'a> {
    /// The file's own, without those that a delay adds.
    pub states: Vec<Element<'a>>,
    /// The parameters, then the disturbances.
    pub ranged: Vec<Element<'a>>,
    pub setpoints: Vec<Element<'a>>,
    pub held: Vec<Element<'a>>,
    /// Every scalar's name, and the definition that it comes from.
    owners: HashMap<String, &'a str>,
}

impl<'a> Elements<'a> {
    pub fn new(document: &'a Document) -> Result<Self, Fault> {
        let mut elements = Self::default();
        for state in &document.states {
            extend(&mut elements.states, state, Shape::declared(state.size), MAX_STATES, STATES)?;
        }
        let mut disturbances = Vec::new();
        for (all, variables, limit, what) in [
            (&mut elements.ranged, &document.ranged, MAX_RANGED, RANGED),
            (&mut elements.setpoints, &document.setpoints, MAX_RANGED, RANGED),
            (&mut disturbances, &document.disturbances, MAX_DISTURBANCES, "disturbances"),
        ] {
            variables.iter().try_for_each(|one| extend(all, one, Shape::declared(one.size), limit, what))?;
        }
        for (limit, taken, what) in
            [(MAX_RANGED, elements.ranged.len(), RANGED), (MAX_STATES, elements.states.len(), STATES)]
        {
            if let Some(surplus) = elements.setpoints.get(limit - taken) {
                return too_many(&surplus.variable.name, limit, what);
            }
        }
        for all in [&mut elements.ranged, &mut disturbances] {
            all.sort_by(|a, b| a.name.cmp(&b.name));
        }
        elements.ranged.extend(disturbances);
        match document.sampling.as_ref().and_then(|sampling| sampling.held.get(MAX_HELD)) {
            Some(surplus) => too_many(&surplus.name, MAX_HELD, "held signals"),
            None => Ok(elements),
        }
    }

    /// Adds a held signal, whose definition gives it `shape`.
    pub fn hold(&mut self, signal: &'a Variable, shape: Shape, delay: u8) -> Result<(), Fault> {
        if let Some(size) = signal.size.filter(|&size| size != shape.count()) {
            let Name { text, span } = &signal.name;
            return refuse(span, format!("this describes {size} elements, but the signal `{text}` is {shape}"));
        }
        extend(&mut self.held, signal, shape, MAX_HELD, "held signals")?;
        if self.states.len() + usize::from(delay) * self.held.len() + self.setpoints.len() > MAX_STATES {
            return too_many(&signal.name, MAX_STATES, STATES);
        }
        Ok(())
    }

    /// The inputs of the graph that are `variable`, of which `all` is one of the lists.
    pub fn inputs(all: &[Element], variable: &Variable, input: impl Fn(u8) -> Node) -> Inputs {
        let mut own: Vec<_> = all.iter().zip(0..).filter(|(of, _)| std::ptr::eq(of.variable, variable)).collect();
        own.sort_by_key(|(element, _)| element.index);
        Inputs { shape: Shape::declared(variable.size), nodes: own.into_iter().map(|(_, i)| input(i)).collect() }
    }

    /// The names of a definition's elements, which no other may then have.
    pub fn claim_names(&mut self, name: &'a Name, shape: Shape) -> Result<Vec<String>, Fault> {
        let Name { text, span } = name;
        if shape != Shape::Number && is_function(text) {
            return refuse(span, format!("`{text}(...)` is a function, so a vector or a matrix needs another name"));
        } else if self.owners.len() + shape.count() > MAX_NODES {
            return too_many(name, MAX_NODES, "parameters and signals");
        }
        let names: Vec<_> = (0..shape.count()).map(|index| shape.element_name(text, index)).collect();
        names.iter().try_for_each(|element| self.claim_name(name, element)).map(|()| names)
    }

    /// Reserves the name of one scalar that comes from the definition `owner`.
    pub fn claim_name(&mut self, Name { text, span }: &'a Name, element: &str) -> Result<(), Fault> {
        if element.len() > MAX_LABEL_BYTES {
            return refuse(span, format!("with its index, a name may be at most {MAX_LABEL_BYTES} bytes long"));
        }
        let Some(other) = self.owners.insert(element.into(), text) else { return Ok(()) };
        let cause = format!("both `{other}` and `{text}` would give the name `{element}` to logs and exports");
        refuse(span, format!("{cause}; rename one"))
    }
}

fn extend<'a>(
    all: &mut Vec<Element<'a>>,
    variable: &'a Variable,
    shape: Shape,
    limit: usize,
    what: &str,
) -> Result<(), Fault> {
    let count = shape.count();
    if all.len() + count > limit {
        return too_many(&variable.name, limit, what);
    }
    let name = |index| shape.element_name(&variable.name.text, index);
    all.extend((0..count).map(|index| Element { variable, name: name(index), index, count }));
    Ok(())
}

fn too_many<T>(name: &Name, limit: usize, what: &str) -> Result<T, Fault> {
    refuse(&name.span, format!("a system may have at most {limit} {what}, counting each element of a vector"))
}
