//! Describes a system in Rust. The builder writes a system file and reads it, so the two can't differ.

use super::{Item, SystemFile, SystemFileError};
use std::collections::BTreeMap;

/// A number, an expression, or a vector or a matrix of those.
///
/// A float stands for the shortest decimal that prints it, so `0.1` is one tenth, as in a file.
#[derive(Clone, Debug)]
pub struct Value(String);

macro_rules! value_from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                // TOML writes `nan`.
                Self(format!("{number:?}").to_lowercase())
            }
        }
    )*};
}

value_from_numbers!(f64, f32, i32, i64, u32, usize);

impl From<&str> for Value {
    fn from(expression: &str) -> Self {
        Self(toml::Value::from(expression).to_string())
    }
}

impl From<String> for Value {
    fn from(expression: String) -> Self {
        expression.as_str().into()
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(format!("[{}]", items.into_iter().map(|item| item.into().0).collect::<Vec<_>>().join(", ")))
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

/// A state, a ranged parameter, a disturbance, a setpoint or a held signal. Each method sets the key of that name in a system file.
#[derive(Clone, Debug)]
#[must_use]
pub struct Variable {
    name: String,
    keys: BTreeMap<&'static str, Value>,
}

impl Variable {
    /// A variable with only a name.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), keys: BTreeMap::new() }
    }

    /// The ends of its range. For a vector, each end is one number, or one for each element.
    pub fn range(self, low: impl Into<Value>, high: impl Into<Value>) -> Self {
        self.with_ends("range", low.into(), high.into())
    }

    /// For a held signal, the limits of what a primary controller may command in its place.
    pub fn primary(self, low: impl Into<Value>, high: impl Into<Value>) -> Self {
        self.with_ends("primary", low.into(), high.into())
    }

    fn with_ends(self, key: &'static str, low: Value, high: Value) -> Self {
        // In a file, two arrays would be the ranges of two elements.
        let end =
            |Value(text)| if text.starts_with('[') { Value::from(text.replace(['"', '\''], "")) } else { Value(text) };
        self.with(key, [end(low), end(high)])
    }

    /// Makes it a vector of this many elements.
    pub fn size(self, size: usize) -> Self {
        self.with("size", size)
    }

    /// A label. For a vector it may be a list, with one for each element.
    pub fn unit(self, unit: impl Into<Value>) -> Self {
        self.with("unit", unit)
    }

    /// A guess at its value in the equilibrium.
    pub fn equilibrium(self, guess: impl Into<Value>) -> Self {
        self.with("equilibrium", guess)
    }

    /// For a state under a digital controller, a bound on the error of its estimate.
    pub fn error(self, bound: impl Into<Value>) -> Self {
        self.with("error", bound)
    }

    fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.keys.insert(key, value.into());
        self
    }

    fn table(&self, with_name: bool) -> String {
        let name = with_name.then(|| format!("name = {}", Value::from(&*self.name).0));
        let keys = self.keys.iter().map(|(key, Value(value))| format!("{key} = {value}"));
        format!("{{ {} }}", name.into_iter().chain(keys).collect::<Vec<_>>().join(", "))
    }
}

/// Builds the system that the same system file gives, through the same checks.
///
/// ```
/// use roacert_model::system_file::{Item, SystemBuilder, Variable};
///
/// let pendulum = SystemBuilder::new("pendulum")
///     .state(Variable::new("theta").range("-pi", "pi").unit("rad"))
///     .state(Variable::new("omega").range(-8, 8))
///     .parameter("K", [1.977, 0.976])
///     .signal("torque", "clamp(-K @ [theta, omega], -0.5, 0.5)")
///     .derivative("theta", "omega");
/// let file = pendulum.clone().derivative("omega", "19.62*sin(theta) + torque/0.0375").build()?;
/// assert_eq!(file.system.states.len(), 2);
///
/// let error = pendulum.derivative("omega", "torqeu").build().unwrap_err();
/// assert_eq!(error.item, Some(Item::Derivative("omega".into())));
/// # Ok::<(), roacert_model::SystemFileError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SystemBuilder {
    name: String,
    description: String,
    period: Option<Value>,
    delay: Option<u32>,
    /// Each other item, with its line of the file.
    lines: Vec<(Item, String)>,
}

impl SystemBuilder {
    /// A system with only a name.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), description: String::new(), period: None, delay: None, lines: Vec::new() }
    }

    /// Free text, which no certificate stores.
    pub fn description(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Adds a state, after those that it has. A state needs a range.
    pub fn state(self, state: Variable) -> Self {
        self.listing(Item::State(state.name.clone()), &state.table(true))
    }

    /// Adds an inequality that must hold on the certified set, such as `"-1 <= x <= 2"`.
    pub fn constraint(self, inequality: &str) -> Self {
        self.listing(Item::Constraint(inequality.into()), &Value::from(inequality).0)
    }

    /// Adds a constant.
    pub fn parameter(self, name: &str, value: impl Into<Value>) -> Self {
        self.defining(Item::Parameter, name, &value.into().0)
    }

    /// Adds a parameter that is known only within its range.
    pub fn ranged_parameter(self, parameter: Variable) -> Self {
        self.defining(Item::Parameter, &parameter.name, &parameter.table(false))
    }

    /// Adds a value that may change at any instant within its range.
    pub fn disturbance(self, disturbance: Variable) -> Self {
        self.defining(Item::Disturbance, &disturbance.name, &disturbance.table(false))
    }

    /// Adds a value that firmware knows, and keeps constant during a recovery.
    pub fn setpoint(self, setpoint: Variable) -> Self {
        self.defining(Item::Setpoint, &setpoint.name, &setpoint.table(false))
    }

    /// Adds a named expression of states, parameters and other signals.
    pub fn signal(self, name: &str, expression: impl Into<Value>) -> Self {
        self.defining(Item::Signal, name, &expression.into().0)
    }

    /// Adds the network in an ONNX file. `inputs` lists expressions, and `outputs` the names of new signals.
    pub fn network(self, name: &str, file: &str, inputs: impl Into<Value>, outputs: impl Into<Value>) -> Self {
        let [Value(file), Value(inputs), Value(outputs)] = [file.into(), inputs.into(), outputs.into()];
        self.defining(Item::Network, name, &format!("{{ file = {file}, inputs = {inputs}, outputs = {outputs} }}"))
    }

    /// Gives a state its time derivative.
    pub fn derivative(self, state: &str, expression: impl Into<Value>) -> Self {
        self.defining(Item::Derivative, state, &expression.into().0)
    }

    /// Gives a state the value that it takes at each tick.
    pub fn update(self, state: &str, expression: impl Into<Value>) -> Self {
        self.defining(Item::Update, state, &expression.into().0)
    }

    /// Makes the controller digital, with this many seconds from one tick to the next.
    pub fn period(self, seconds: impl Into<Value>) -> Self {
        Self { period: Some(seconds.into()), ..self }
    }

    /// The ticks between computing the held signals and applying them: up to 4.
    pub fn delay(self, ticks: u32) -> Self {
        Self { delay: Some(ticks), ..self }
    }

    /// Holds a signal from one tick to the next.
    pub fn held(self, signal: Variable) -> Self {
        self.listing(Item::Held(signal.name.clone()), &signal.table(true))
    }

    /// Checks the system. An error has the `item` at fault, and its `position` is in [`to_toml`](Self::to_toml).
    pub fn build(&self) -> Result<SystemFile, SystemFileError> {
        SystemFile::parse(&self.to_toml()).map_err(|error| {
            // A text may take several lines.
            let owners = self.file().into_iter().flat_map(|(item, text)| vec![item; 1 + text.matches('\n').count()]);
            let item = error.position.and_then(|(line, _)| { owners }.nth(line - 1)).flatten().cloned();
            error.in_item(item)
        })
    }

    /// The text of the system file.
    pub fn to_toml(&self) -> String {
        self.file().into_iter().map(|(_, text)| text + "\n").collect()
    }

    fn listing(mut self, item: Item, value: &str) -> Self {
        self.lines.push((item, format!("  {value},")));
        self
    }

    fn defining(mut self, item: fn(String) -> Item, name: &str, value: &str) -> Self {
        let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let key = if is_bare { name.into() } else { Value::from(name).0 };
        self.lines.push((item(name.into()), format!("{key} = {value}")));
        self
    }

    fn file(&self) -> Vec<(Option<&Item>, String)> {
        let mut file = vec![(Some(&Item::Name), format!("name = {}", Value::from(&*self.name).0))];
        if !self.description.is_empty() {
            file.push((None, format!("description = {}", Value::from(&*self.description).0)));
        }
        file.push((None, "states = [".into()));
        file.extend(self.section(None, |item| matches!(item, Item::State(_))));
        file.push((None, "]".into()));
        file.extend(self.array("constraints", |item| matches!(item, Item::Constraint(_))));
        file.extend(self.section(Some("\n[parameters]"), |item| matches!(item, Item::Parameter(_))));
        file.extend(self.section(Some("\n[disturbances]"), |item| matches!(item, Item::Disturbance(_))));
        file.extend(self.section(Some("\n[setpoints]"), |item| matches!(item, Item::Setpoint(_))));
        file.extend(self.section(Some("\n[networks]"), |item| matches!(item, Item::Network(_))));
        file.extend(self.section(Some("\n[signals]"), |item| matches!(item, Item::Signal(_))));
        file.extend(self.section(Some("\n[dynamics]"), |item| matches!(item, Item::Derivative(_))));
        file.extend(self.section(Some("\n[updates]"), |item| matches!(item, Item::Update(_))));
        let held = self.array("held", |item| matches!(item, Item::Held(_)));
        if self.period.is_some() || self.delay.is_some() || !held.is_empty() {
            let period = self.period.as_ref().map(|Value(seconds)| format!("period = {seconds}"));
            let keys = [Some("\n[sampling]".into()), period, self.delay.map(|ticks| format!("delay = {ticks}"))];
            file.extend(keys.into_iter().flatten().map(|line| (Some(&Item::Sampling), line)).chain(held));
        }
        file
    }

    /// The lines of one kind of item, under their heading if there are any.
    fn section(&self, heading: Option<&str>, belongs: fn(&Item) -> bool) -> Vec<(Option<&Item>, String)> {
        let own = || self.lines.iter().filter(|(item, _)| belongs(item));
        let heading = heading.filter(|_| own().next().is_some()).map(|heading| (None, heading.into()));
        heading.into_iter().chain(own().map(|(item, line)| (Some(item), line.clone()))).collect()
    }

    fn array(&self, key: &str, belongs: fn(&Item) -> bool) -> Vec<(Option<&Item>, String)> {
        let mut lines = self.section(Some(&format!("{key} = [")), belongs);
        if !lines.is_empty() {
            lines.push((None, "]".into()));
        }
        lines
    }
}
