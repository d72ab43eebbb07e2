//! A point under the names that its system gives it.

use super::figures::within;
use roacert_verifier::system::System;
use serde::Serialize;
use std::fmt;

/// A value for each state, and for each ranged parameter after them. It prints as `x = 1, y = 2`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place(pub Vec<Coordinate>);

/// The value of one state or ranged parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coordinate {
    /// Its name in the system file.
    pub name: String,
    /// In the file's units.
    pub value: f64,
    /// Its range in the system file.
    pub range: [f64; 2],
}

impl Place {
    pub(super) fn new(system: &System, values: &[f64]) -> Self {
        let states = system.states.iter().map(|state| &state.name).zip(system.state_ranges());
        let parameters = system.ranged.iter().map(|ranged| &ranged.name).zip(system.parameter_ranges());
        let named = states.chain(parameters).zip(values);
        Self(named.map(|((name, range), &value)| Coordinate { name: name.clone(), value, range }).collect())
    }

    /// The values alone.
    pub fn values(&self) -> Vec<f64> {
        self.0.iter().map(|coordinate| coordinate.value).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = |Coordinate { name, value, range }: &Coordinate| format!("{name} = {}", within(*value, *range));
        formatter.write_str(&self.0.iter().map(text).collect::<Vec<_>>().join(", "))
    }
}

/// `name = value` for each state, and for each ranged parameter after them.
pub fn describe_point(system: &System, values: &[f64]) -> String {
    Place::new(system, values).to_string()
}
