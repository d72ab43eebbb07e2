//! The constants that exported source defines, in any language.

use super::{ExportError, Firmware};
use std::collections::{HashMap, HashSet};

pub(super) enum Value {
    Flag(bool),
    Count(usize),
    Hash(u64),
    Number(f32),
    /// A number that f32 can't hold, which gets its note but no definition.
    Unrepresentable,
}

pub(super) struct Constant {
    pub name: String,
    pub value: Value,
    /// One line, in which the user's text is quoted and escaped.
    pub note: String,
}

pub(super) fn constants(firmware: &Firmware) -> Result<Vec<Constant>, ExportError> {
    let (system, runtime) = (&firmware.system, firmware.image.runtime());
    let mut all = Vec::new();
    let mut define = |name: &str, value, note: &str| {
        let tail = if matches!(value, Value::Unrepresentable) { " It is beyond the range of f32." } else { "" };
        all.push(Constant { name: name.into(), value, note: format!("{note}{tail}") });
    };
    define("FINGERPRINT", Value::Hash(runtime.fingerprint()), "The closed loop's hash, which certifying again keeps.");
    define("IS_TRAP", Value::Flag(runtime.c_min().is_some()), "Whether the set is a trap instead of a basin.");
    define("C_MAX", Value::Number(runtime.c_max()), "The level of the proved set.");
    if let Some(c_min) = runtime.c_min() {
        define("C_MIN", Value::Number(c_min), "The trap's inner level.");
    }
    if let Some((period, delay)) = system.period().zip(runtime.delay()) {
        define("PERIOD", number(period), "The sampling period in seconds.");
        define("DELAY", Value::Count(delay.into()), "Ticks between reading the state and applying the output.");
    }
    define("STATES", Value::Count(system.states.len()), "The length of a state.");
    if system.setpoints > 0 {
        define("SETPOINTS", Value::Count(system.setpoints), "How many of its last entries are setpoints.");
    }

    let states = system.states.iter().map(|state| &*state.name);
    let ranged = system.ranged.iter().map(|ranged| &*ranged.name);
    let parameters = system.constants.iter().map(|constant| &*constant.name);
    let mut identifiers = identifiers(&states.chain(ranged).chain(parameters).collect::<Vec<_>>())?.into_iter();
    for (index, ((state, [low, high]), id)) in
        system.states.iter().zip(runtime.state_ranges()).zip(&mut identifiers).enumerate()
    {
        let unit = if state.unit.is_empty() { String::new() } else { format!(", in {:?}", state.unit) };
        define(&format!("STATE_{id}"), Value::Count(index), &format!("The index of {:?}{unit}.", state.name));
        define(&format!("LOW_{id}"), Value::Number(low), "The low end of its range, rounded up.");
        define(&format!("HIGH_{id}"), Value::Number(high), "The high end of its range, rounded down.");
    }
    for ((ranged, [low, high]), id) in system.ranged.iter().zip(system.parameter_ranges()).zip(&mut identifiers) {
        define(&format!("LOW_{id}"), number(low), &format!("The low end of the {} {:?}.", ranged.kind, ranged.name));
        define(&format!("HIGH_{id}"), number(high), &format!("The high end of the {} {:?}.", ranged.kind, ranged.name));
    }
    for (constant, id) in system.constants.iter().zip(identifiers) {
        let value = number(system.graph.approximate(constant.node));
        define(&format!("PARAMETER_{id}"), value, &format!("The parameter {:?}.", constant.name));
    }
    Ok(all)
}

fn number(value: f64) -> Value {
    if value == 0.0 || (value as f32).is_normal() { Value::Number(value as f32) } else { Value::Unrepresentable }
}

/// Capitals, except that names which would then clash, like `m` and `M`, keep their own spelling.
fn identifiers(names: &[&str]) -> Result<Vec<String>, ExportError> {
    let capitals: Vec<_> = names.iter().map(|name| in_capitals(name)).collect();
    let (mut taken, mut uses) = (HashSet::new(), HashMap::<_, usize>::new());
    capitals.iter().for_each(|capital| *uses.entry(capital).or_default() += 1);
    let identifier = |(name, capital): (&&str, &String)| {
        let clashes = uses[capital] > 1;
        let chosen = if clashes { name.chars().map(in_ascii).collect() } else { capital.clone() };
        if taken.insert(chosen.clone()) { Ok(chosen) } else { Err(ExportError::NameClash(chosen)) }
    };
    names.iter().zip(&capitals).map(identifier).collect()
}

/// ASCII capitals, digits and `_`, with Greek letters spelt out.
pub(super) fn in_capitals(name: &str) -> String {
    // Unicode's order, in which final sigma has a place of its own.
    const GREEK: &str = "ALPHA BETA GAMMA DELTA EPSILON ZETA ETA THETA IOTA KAPPA LAMBDA MU NU XI OMICRON PI RHO \
        SIGMA SIGMA TAU UPSILON PHI CHI PSI OMEGA";
    let spelt = |c: char| match c {
        'α'..='ω' => GREEK.split(' ').nth(c as usize - 'α' as usize).unwrap_or_default().into(),
        '₀'..='₉' => (c as u32 - '₀' as u32).to_string(),
        _ => in_ascii(c).to_uppercase(),
    };
    name.to_lowercase().chars().map(spelt).collect()
}

fn in_ascii(c: char) -> String {
    match c {
        _ if c.is_ascii_alphanumeric() => c.into(),
        _ if c.is_ascii() => "_".into(),
        _ => format!("u{:04X}", u32::from(c)),
    }
}
