//! Checks the shape of the TOML, and parses every number and expression in it.

use super::error::{Fault, Span, refuse};
use super::expression::{Expression, Operation, RowKind, Step};
use super::functions::is_pi;
use super::networks::Network;
use super::parser;
use super::tokens::is_name;
use crate::limits::MAX_DELAY;
use crate::names::{composed, suggestion};
use crate::onnx::Net;
use std::path::Path;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

/// Most bytes in a name or a unit, all of which a certificate stores.
pub(super) const MAX_LABEL_BYTES: usize = 200;
const TOP_KEYS: [&str; 12] = [
    "name",
    "description",
    "states",
    "constraints",
    "parameters",
    "disturbances",
    "setpoints",
    "networks",
    "signals",
    "dynamics",
    "sampling",
    "updates",
];

type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Clone)]
pub(super) struct Name {
    pub text: String,
    pub span: Span,
}

pub(super) struct Bounds {
    pub ends: [Expression; 2],
    pub span: Span,
}

/// A state, a ranged parameter, a disturbance, a setpoint or a held signal.
pub(super) struct Variable {
    pub name: Name,
    /// A vector's length, if the file gives it, or a range or a unit for each element.
    pub size: Option<usize>,
    /// None, one for all the elements, or one for each.
    pub ranges: Vec<Bounds>,
    /// Likewise.
    pub units: Vec<String>,
    pub equilibrium: Option<Expression>,
    pub error: Option<Expression>,
    /// For a held signal, the limits of a primary controller's command: like the ranges.
    pub primary: Vec<Bounds>,
}

pub(super) struct Sampling {
    pub period: Expression,
    pub delay: u8,
    pub held: Vec<Variable>,
    pub span: Span,
}

/// Lists that come from a table are sorted by name, so the order of its keys is lost, but for the setpoints.
#[derive(Default)]
pub(super) struct Document {
    pub name: String,
    pub description: String,
    pub states: Vec<Variable>,
    /// The greater and the lesser side of each.
    pub constraints: Vec<[Expression; 2]>,
    pub ranged: Vec<Variable>,
    pub disturbances: Vec<Variable>,
    /// In the file's order, which is the firmware's.
    pub setpoints: Vec<Variable>,
    pub parameters: Vec<(Name, Expression)>,
    pub networks: Vec<Network>,
    /// With the networks' outputs.
    pub signals: Vec<(Name, Expression)>,
    pub dynamics: Vec<(Name, Expression)>,
    pub updates: Vec<(Name, Expression)>,
    pub sampling: Option<Sampling>,
}

/// A network's file is looked for in `folder`.
pub(super) fn read(text: &str, folder: &Path) -> Result<Document, Fault> {
    let root = DeTable::parse(text).map_err(|error| syntax_fault(text, &error))?;
    if root.get_ref().is_empty() {
        return refuse(&(0..0), "the file is empty; `roacert example` has systems to start from");
    }
    let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
    if let Some(key) = root.get_ref().as_table().and_then(|table| table.keys().find(|key| key.get_ref() == "tables")) {
        let mend = "put the breakpoints and the values in [parameters], and write `interp(x, xs, values)`";
        return refuse(&key.span(), format!("a system file has no [tables]; {mend}"));
    }
    let top = Table::new(&root, "the file", &TOP_KEYS)?;
    let reader = Reader { text };
    let mut document = Document::default();
    for (name, value) in named(top.get("parameters"))? {
        if value.get_ref().is_table() {
            let table = Table::new(value, "a ranged parameter", &["range", "size"])?;
            table.required("range")?;
            document.ranged.push(reader.described(name, &table)?);
        } else {
            document.parameters.push((name, reader.expression(value)?));
        }
    }
    document.disturbances = reader.bounded(top.get("disturbances"), "a disturbance")?;
    document.setpoints = reader.bounded(top.get("setpoints"), "a setpoint")?;
    document.setpoints.sort_by_key(|setpoint| setpoint.name.span.start);
    document.signals = reader.definitions(top.get("signals"))?;
    for (name, value) in named(top.get("networks"))? {
        let (network, outputs) = reader.network(name, value, folder)?;
        document.networks.push(network);
        document.signals.extend(outputs);
    }
    document.dynamics = reader.definitions(top.get("dynamics"))?;
    document.updates = reader.definitions(top.get("updates"))?;
    document.sampling = top.get("sampling").map(|value| reader.sampling(value)).transpose()?;
    document.name = label(top.required("name")?)?;
    document.description = top.get("description").map(string).transpose()?.unwrap_or_default().into();
    let states = top.required("states")?;
    for state in array(states, "[{ name = \"x\", range = [-1, 1] }]")? {
        document.states.push(reader.variable(
            state,
            "a state",
            &["name", "size", "range", "unit", "equilibrium", "error"],
        )?);
    }
    if document.states.is_empty() {
        return refuse(&states.span(), "a system needs at least one state");
    }
    for constraint in top.get("constraints").map_or(Ok(&[][..]), |all| array(all, "[\"x >= 0\"]"))? {
        let inequality = string(constraint)?;
        document.constraints.extend(parser::inequalities(inequality, &reader.place(constraint, inequality))?);
    }
    Ok(document)
}

/// TOML's own complaint, with the mend for the usual slips.
fn syntax_fault(text: &str, error: &toml::de::Error) -> Fault {
    let span = error.span().unwrap_or_default();
    let before = &text[..text.floor_char_boundary(span.start)];
    let line = text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or_default();
    let code = line.split('#').next().unwrap_or_default();
    let (key, value) = code.split_once('=').unwrap_or_default();
    let mend = if error.message().contains("duplicate") {
        "; each name is defined once"
    } else if code.contains(['“', '”', '‘', '’']) {
        "; replace the curly quotes with straight ones (\")"
    } else if code.starts_with("```") {
        "; remove the lines of the code fence"
    } else if code.contains('\u{a0}') {
        "; replace the no-break spaces with plain ones"
    } else if code.contains(['−', '–']) && key.is_ascii() {
        "; outside quotes, a minus sign must be a plain `-`"
    } else if code.trim_start().starts_with(['%', '/', ';']) {
        "; a comment starts with `#`"
    } else if !key.is_ascii() && !key.contains(['"', '\'']) {
        "; put a key with Greek or accented letters in quotes, as in `\"θ\" = ...`"
    } else if value.trim_start().starts_with('[') && !value.contains(['"', '\'', '{']) {
        "; part the numbers with commas, or put an expression or a pasted matrix in quotes, like \"[1 2; 3 4]\""
    } else if !value.trim().is_empty() && !value.contains(['"', '\'', '{']) {
        "; write a number like `0.5`, and put an expression in quotes, like \"pi/3\""
    } else {
        ""
    };
    Fault::new(span, format!("not valid TOML: {}{mend}", error.message()))
}

/// A table that has only known keys.
struct Table<'a> {
    entries: &'a DeTable<'a>,
    what: &'static str,
    span: Span,
}

impl<'a> Table<'a> {
    fn new(value: &'a Value<'a>, what: &'static str, known: &[&str]) -> Result<Self, Fault> {
        let Some(entries) = value.get_ref().as_table() else {
            return mistyped(value, &format!("{what} as a table with the keys {}", known.join(", ")));
        };
        if let Some(key) = entries.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
            let hint = suggestion(key.get_ref(), known.iter().copied());
            return misplaced(key).and(refuse(&key.span(), format!("unknown key `{key}` in {what}{hint}")));
        }
        Ok(Self { entries, what, span: value.span() })
    }

    fn get(&self, key: &str) -> Option<&'a Value<'a>> {
        self.entries.get(key)
    }

    fn required(&self, key: &str) -> Result<&'a Value<'a>, Fault> {
        self.get(key).ok_or_else(|| Fault::new(self.span.clone(), format!("{} needs the key `{key}`", self.what)))
    }
}

/// TOML puts a key that follows a table's header into that table.
fn misplaced(key: &Spanned<DeString>) -> Result<(), Fault> {
    match key.get_ref().as_ref() {
        "constraints" | "states" => refuse(&key.span(), format!("move `{key}` up, before the first [table]")),
        _ => Ok(()),
    }
}

fn mistyped<T>(value: &Value, wanted: &str) -> Result<T, Fault> {
    refuse(&value.span(), format!("expected {wanted}, not this {}", value.get_ref().type_str()))
}

fn string<'a>(value: &'a Value) -> Result<&'a str, Fault> {
    value.get_ref().as_str().map_or_else(|| mistyped(value, "text in quotes"), Ok)
}

fn array<'a>(value: &'a Value<'a>, example: &str) -> Result<&'a [Value<'a>], Fault> {
    match value.get_ref() {
        DeValue::Array(items) => Ok(items),
        _ => mistyped(value, &format!("an array such as {example}")),
    }
}

fn label(value: &Value) -> Result<String, Fault> {
    match string(value)? {
        text if text.len() > MAX_LABEL_BYTES => too_long(&value.span()),
        text => Ok(text.into()),
    }
}

fn too_long<T>(span: &Span) -> Result<T, Fault> {
    refuse(span, format!("a name or a unit may be at most {MAX_LABEL_BYTES} bytes long"))
}

fn name(text: &str, span: Span) -> Result<Name, Fault> {
    if text.len() > MAX_LABEL_BYTES {
        too_long(&span)
    } else if !is_name(text) {
        refuse(&span, format!("{text:?} can't be a name; use letters, digits and `_`, with no digit first"))
    } else if is_pi(text) {
        refuse(&span, format!("`{text}` is built in, and exact; remove this definition or choose another name"))
    } else {
        Ok(Name { text: composed(text), span })
    }
}

/// The entries of a table whose keys are the user's names.
fn named<'a>(table: Option<&'a Value<'a>>) -> Result<Vec<(Name, &'a Value<'a>)>, Fault> {
    let Some(table) = table else { return Ok(Vec::new()) };
    let Some(entries) = table.get_ref().as_table() else { return mistyped(table, "a table of `name = value` lines") };
    let mut named = Vec::new();
    for (key, value) in entries {
        if value.get_ref().is_array() {
            misplaced(key)?;
        }
        named.push((name(key.get_ref(), key.span())?, value));
    }
    named.sort_by(|a, b| a.0.text.cmp(&b.0.text));
    Ok(named)
}

struct Reader<'a> {
    text: &'a str,
}

impl Reader<'_> {
    /// Maps bytes of `content` to the file: exactly, unless escapes make the two differ.
    fn place(&self, value: &Value, content: &str) -> impl Fn(Span) -> Span + use<> {
        let whole = value.span();
        let offset = self.text.get(whole.clone()).and_then(|written| written.find(content));
        move |span| offset.map_or(whole.clone(), |at| whole.start + at + span.start..whole.start + at + span.end)
    }

    /// A number is read from its digits, never through a float.
    fn expression(&self, value: &Value) -> Result<Expression, Fault> {
        let parse = |text: &str| parser::expression(text, &self.place(value, text));
        match value.get_ref() {
            DeValue::String(text) => parse(text),
            DeValue::Float(float) if float.as_str().contains('n') => refuse(&value.span(), "a number must be finite"),
            DeValue::Float(float) => parse(float.as_str()),
            DeValue::Integer(integer) if integer.radix() == 10 => parse(integer.as_str()),
            DeValue::Integer(_) => refuse(&value.span(), "write the number in decimal"),
            DeValue::Array(items) => self.vector(items, value.span()),
            _ => mistyped(value, "a number, an array, or an expression in quotes"),
        }
    }

    /// An array means what the same brackets mean in quotes. TOML's reader limits their depth.
    fn vector(&self, items: &[Value], span: Span) -> Result<Expression, Fault> {
        if items.is_empty() {
            return refuse(&span, "a vector needs at least one element");
        }
        let mut steps = Vec::new();
        for item in items {
            steps.extend(self.expression(item)?.steps);
        }
        let kind = if items.iter().all(|item| item.get_ref().is_array()) { RowKind::Nested } else { RowKind::Listed };
        steps.push((Step::Operation(Operation::Row(items.len(), kind)), span.clone()));
        Ok(Expression { steps, span })
    }

    fn definitions(&self, table: Option<&Value>) -> Result<Vec<(Name, Expression)>, Fault> {
        named(table)?.into_iter().map(|(name, value)| Ok((name, self.expression(value)?))).collect()
    }

    fn bounds(&self, value: &Value) -> Result<Bounds, Fault> {
        match array(value, "[-1, 1]")? {
            [low, high] => Ok(Bounds { ends: [self.expression(low)?, self.expression(high)?], span: value.span() }),
            _ => refuse(&value.span(), "a range has two ends, `[low, high]`, and decimals are written with a point"),
        }
    }

    /// A table of values that each have a range.
    fn bounded(&self, table: Option<&Value>, what: &'static str) -> Result<Vec<Variable>, Fault> {
        let variable = |(name, value): (Name, &Value)| {
            if !value.get_ref().is_table() {
                return mistyped(value, &format!("{what} as `{{ range = [low, high] }}`"));
            }
            let table = Table::new(value, what, &["range", "size", "unit"])?;
            table.required("range").and_then(|_| self.described(name, &table))
        };
        named(table)?.into_iter().map(variable).collect()
    }

    fn variable(&self, value: &Value, what: &'static str, keys: &[&str]) -> Result<Variable, Fault> {
        if let Some(text) = value.get_ref().as_str() {
            let name = name(text, value.span())?;
            return Ok(Variable {
                name,
                size: None,
                ranges: Vec::new(),
                units: Vec::new(),
                equilibrium: None,
                error: None,
                primary: Vec::new(),
            });
        }
        let table = Table::new(value, what, keys)?;
        let written = table.required("name")?;
        self.described(name(string(written)?, written.span())?, &table)
    }

    fn described(&self, name: Name, table: &Table) -> Result<Variable, Fault> {
        let mut size = table.get("size").map(size).transpose()?;
        // The value of `key` as a list: of one for all the elements, or of one for each.
        let mut each = |key, is_item: fn(&DeValue) -> bool| match table.get(key).map(|value| (value, value.get_ref())) {
            None => Ok(&[][..]),
            Some((value, DeValue::Array(items))) if items.first().is_some_and(|first| is_item(first.get_ref())) => {
                match *size.get_or_insert(items.len()) {
                    size if size == items.len() => Ok(&items[..]),
                    size => {
                        let (name, count) = (&name.text, items.len());
                        refuse(&value.span(), format!("`{name}` has {size} elements, but this lists {count} {key}s"))
                    }
                }
            }
            Some((value, _)) => Ok(std::slice::from_ref(value)),
        };
        let (ranges, units) = (each("range", |item| item.is_array())?, each("unit", |item| item.is_str())?);
        let primary = each("primary", |item| item.is_array())?;
        Ok(Variable {
            name,
            size,
            primary: primary.iter().map(|limits| self.bounds(limits)).collect::<Result<_, _>>()?,
            ranges: ranges.iter().map(|range| self.bounds(range)).collect::<Result<_, _>>()?,
            units: units.iter().map(label).collect::<Result<_, _>>()?,
            equilibrium: table.get("equilibrium").map(|guess| self.expression(guess)).transpose()?,
            error: table.get("error").map(|bound| self.expression(bound)).transpose()?,
        })
    }

    /// A network, and the signals that name its outputs.
    fn network(&self, title: Name, value: &Value, folder: &Path) -> Result<(Network, Vec<(Name, Expression)>), Fault> {
        let table = Table::new(value, "a network", &["file", "inputs", "outputs"])?;
        let list = |key, example| match table.required(key)? {
            only if only.get_ref().is_str() => Ok((std::slice::from_ref(only), only.span())),
            several => array(several, example).map(|items| (items, several.span())),
        };
        let ((inputs, span), (outputs, _)) = (list("inputs", "[\"x\", \"sin(y)\"]")?, list("outputs", "[\"u\"]")?);
        let inputs = inputs.iter().map(|input| self.expression(input)).collect::<Result<_, _>>()?;
        let outputs: Vec<_> =
            outputs.iter().map(|output| name(string(output)?, output.span())).collect::<Result<_, _>>()?;
        let file = table.required("file")?;
        let path = folder.join(string(file)?);
        let net = Net::read(&path, outputs.len())
            .or_else(|cause| refuse(&file.span(), format!("{}: {cause}", path.display())))?;
        let network = Network::new(title, net, inputs, span);
        let signals = outputs.into_iter().zip(0..).map(|(name, index)| network.signal(name, index)).collect();
        Ok((network, signals))
    }

    fn sampling(&self, value: &Value) -> Result<Sampling, Fault> {
        let table = Table::new(value, "[sampling]", &["period", "held", "delay"])?;
        let held = table.get("held").map_or(Ok(&[][..]), |held| array(held, "[{ name = \"u\" }]"))?;
        Ok(Sampling {
            period: self.expression(table.required("period")?)?,
            delay: table.get("delay").map_or(Ok(0), delay)?,
            held: held
                .iter()
                .map(|signal| {
                    self.variable(signal, "a held signal", &["name", "size", "range", "unit", "equilibrium", "primary"])
                })
                .collect::<Result<_, _>>()?,
            span: value.span(),
        })
    }
}

fn size(value: &Value) -> Result<usize, Fault> {
    let decimal = value.get_ref().as_integer().filter(|integer| integer.radix() == 10);
    match decimal.and_then(|integer| integer.as_str().parse::<u16>().ok()) {
        Some(size @ 1..) => Ok(size.into()),
        _ => refuse(&value.span(), "`size` is the number of a vector's elements, such as 3"),
    }
}

fn delay(delay: &Value) -> Result<u8, Fault> {
    let written = match delay.get_ref() {
        DeValue::Integer(integer) => integer.as_str(),
        DeValue::Float(float) => float.as_str(),
        other => other.as_str().unwrap_or_default(),
    };
    let (written, mend) = (written.trim(), "model a longer one with states in [updates]");
    match written.strip_suffix(".0").unwrap_or(written).parse() {
        Ok(ticks @ ..=MAX_DELAY) => Ok(ticks),
        _ => refuse(&delay.span(), format!("`delay` counts whole ticks, from 0 to {MAX_DELAY}; {mend}")),
    }
}
