//! `roacert inspect`

use super::{Outcome, Status, print};
use crate::system_file::Printer;
use roacert_verifier::certificate::{Certificate, Claim, Image};
use roacert_verifier::network::{Head, Network};
use roacert_verifier::system::{Motion, System};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The certificate, or an export of it as bytes
    #[arg(value_name = "FILE.cert")]
    certificate: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let summary = Summary::of(&Image::read(&arguments.certificate)?);
    print(if arguments.json { serde_json::to_string_pretty(&summary)? + "\n" } else { summary.to_string() })?;
    Ok(Status::Yes)
}

pub(super) fn summary_text(image: &Image) -> String {
    Summary::of(image).to_string()
}

/// What a certificate says of itself. Its fields are the keys of the JSON. What an export has
/// left out is null or empty.
#[derive(Serialize)]
struct Summary {
    name: String,
    claim: &'static str,
    method: Option<String>,
    c_max: f64,
    c_min: Option<f64>,
    epsilon: Option<f64>,
    error_bound: f64,
    period: Option<f64>,
    delay: Option<u8>,
    states: Vec<StateSummary>,
    /// How many of the last states are setpoints.
    setpoints: usize,
    parameters: BTreeMap<String, f64>,
    ranged_parameters: BTreeMap<String, [f64; 2]>,
    /// With the states' errors.
    disturbances: BTreeMap<String, [f64; 2]>,
    /// The limits of what a primary controller may command, for each held value that has them.
    primary: Vec<[f64; 2]>,
    has_rule: bool,
    /// Of an algebraic proof.
    lemmas: usize,
    signals: BTreeMap<String, String>,
    constraints: Vec<String>,
    network: Shape,
    fingerprint: String,
    format_version: u16,
    has_model: bool,
    has_evidence: bool,
    bytes: usize,
}

#[derive(Serialize)]
struct StateSummary {
    name: String,
    unit: String,
    range: [f64; 2],
    /// A basin's: the centre of its cores.
    equilibrium: Option<f32>,
    derivative: Option<String>,
    update: Option<String>,
}

#[derive(Serialize)]
struct Shape {
    layers: Vec<usize>,
    outputs: usize,
    head: &'static str,
    quadratic_term: bool,
}

impl Summary {
    fn of(image: &Image) -> Self {
        let (runtime, whole) = (image.runtime(), Certificate::from_bytes(image.bytes()).ok());
        let state = |((name, unit), range): ((&str, &str), [f32; 2])| StateSummary {
            name: name.into(),
            unit: unit.into(),
            range: range.map(f64::from),
            equilibrium: None,
            derivative: None,
            update: None,
        };
        let mut summary = Self {
            name: runtime.name().into(),
            claim: if runtime.c_min().is_some() { "trap" } else { "basin" },
            method: None,
            c_max: runtime.c_max().into(),
            c_min: runtime.c_min().map(f64::from),
            epsilon: None,
            error_bound: runtime.device().error_bound.into(),
            period: runtime.period().map(f64::from),
            delay: runtime.delay(),
            states: runtime.state_names().zip(runtime.state_units()).zip(runtime.state_ranges()).map(state).collect(),
            parameters: BTreeMap::new(),
            ranged_parameters: BTreeMap::new(),
            disturbances: BTreeMap::new(),
            setpoints: runtime.setpoint_count(),
            primary: Vec::new(),
            lemmas: whole.as_ref().map_or(0, |whole| whole.lemmas.len()),
            has_rule: whole.as_ref().is_some_and(|whole| whole.rule.is_some()),
            signals: BTreeMap::new(),
            constraints: Vec::new(),
            network: Shape::of(&Network::of(&runtime)),
            fingerprint: format!("0x{:016x}", runtime.fingerprint()),
            format_version: image.version(),
            has_model: runtime.model().is_some(),
            has_evidence: whole.is_some(),
            bytes: image.bytes().len(),
        };
        if let Ok(Some(system)) = image.system() {
            summary.add_model(&system);
        }
        if let Some(certificate) = whole {
            summary.add_evidence(certificate);
        }
        summary
    }

    fn add_model(&mut self, system: &System) {
        let printer = Printer::new(system);
        let text = |node| printer.text_by_signals(node);
        for ((summary, state), range) in self.states.iter_mut().zip(&system.states).zip(system.state_ranges()) {
            summary.range = range;
            match state.motion {
                Motion::Rate(node) => summary.derivative = Some(text(node)),
                Motion::Update(node) => summary.update = Some(text(node)),
            }
        }
        self.period = system.period();
        self.parameters = system.constants.iter().map(|c| (c.name.clone(), system.graph.approximate(c.node))).collect();
        let mut ranged = system.ranged.iter().map(|ranged| ranged.name.clone()).zip(system.parameter_ranges());
        self.ranged_parameters = ranged.by_ref().take(system.parameter_count()).collect();
        self.disturbances = ranged.collect();
        self.primary =
            system.commands().iter().map(|command| command.range.map(|end| system.graph.approximate(end))).collect();
        self.signals = system.signals.iter().map(|signal| (signal.name.clone(), text(signal.node))).collect();
        self.constraints = system.constraints.iter().map(|constraint| text(constraint.fresh) + " >= 0").collect();
    }

    fn add_evidence(&mut self, Certificate { method, claim, .. }: Certificate) {
        self.method = Some(method);
        let Claim::Basin { epsilon, cores, .. } = claim else { return };
        self.epsilon = Some(epsilon.into());
        for (i, state) in self.states.iter_mut().enumerate().take(cores[0].centre.len()) {
            state.equilibrium = Some(cores.iter().map(|core| core.centre[i]).sum::<f32>() / cores.len() as f32);
        }
    }
}

impl Shape {
    fn of(network: &Network) -> Self {
        Self {
            layers: network.layers.iter().map(Vec::len).collect(),
            outputs: network.offsets.len(),
            head: if network.head == Head::Squares { "squares" } else { "linear" },
            quadratic_term: !network.factor.is_empty(),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.layers.is_empty() {
            return write!(f, "quadratic");
        }
        let widths: Vec<_> = self.layers.iter().map(usize::to_string).collect();
        let head = if self.head == "squares" { format!("{} squared", self.outputs) } else { "1 linear".into() };
        let plural = if self.outputs == 1 { "" } else { "s" };
        let quadratic = if self.quadratic_term { ", a quadratic term" } else { "" };
        write!(f, "{} tanh neurons, {head} output{plural}{quadratic}", widths.join(" + "))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = |title: &str, lines: Vec<String>| {
            lines.iter().enumerate().try_for_each(|(index, line)| {
                // A certificate's text could hold a terminal's escape codes.
                writeln!(f, "{:13}{}", if index == 0 { title } else { "" }, line.replace(char::is_control, " "))
            })
        };
        let number = |value: f64| format!("{:?}", value as f32).trim_end_matches(".0").to_owned();
        let range = |[low, high]: [f64; 2]| format!("[{}, {}]", number(low), number(high));
        let fate = match self.c_min {
            None => "converge to the equilibrium",
            Some(_) => "enter V <= c_min for good",
        };
        let controller = match (self.period, self.delay) {
            (Some(period), Some(1)) => format!("digital, period {} s, delay 1 tick", number(period)),
            (Some(period), Some(ticks @ 2..)) => format!("digital, period {} s, delay {ticks} ticks", number(period)),
            (Some(period), _) => format!("digital, period {} s, no delay", number(period)),
            (None, _) => "continuous-time".into(),
        };
        let state = |state: &StateSummary| {
            let unit = if state.unit.is_empty() { String::new() } else { format!(" {}", state.unit) };
            let rest = state.equilibrium.map(|value| format!(", equilibrium {}", number(value.into())));
            format!("{} in {}{unit}{}", state.name, range(state.range), rest.unwrap_or_default())
        };
        let motion = |StateSummary { name, derivative, update, .. }: &StateSummary| {
            let derivative = derivative.as_ref().map(|derivative| format!("d{name}/dt = {derivative}"));
            derivative.or_else(|| update.as_ref().map(|update| format!("next {name} = {update}")))
        };
        let method = self.method.as_ref().map(|method| format!(" (method {method})")).unwrap_or_default();
        let export = match (self.has_model, self.has_evidence) {
            (_, true) => "",
            (true, false) => ", an export for firmware without the evidence",
            (false, false) => ", an export for firmware without the evidence and the dynamics",
        };
        let constants = self.parameters.iter().map(|(name, &value)| format!("{name} = {}", number(value)));
        let [ranged, disturbances] = [&self.ranged_parameters, &self.disturbances]
            .map(|all| Vec::from_iter(all.iter().map(|(name, &ends)| format!("{name} in {}", range(ends)))));
        let (states, setpoints) = self.states.split_at(self.states.len() - self.setpoints);
        rows("system", vec![self.name.clone()])?;
        rows("claim", vec![format!("{}: trajectories from V <= c_max stay there and {fate}", self.claim)])?;
        rows("controller", vec![controller])?;
        rows("c_max", vec![number(self.c_max)])?;
        rows("c_min", self.c_min.into_iter().map(number).collect())?;
        rows("epsilon", self.epsilon.into_iter().map(number).collect())?;
        rows("error bound", vec![number(self.error_bound)])?;
        rows("states", states.iter().map(state).collect())?;
        rows("setpoints", setpoints.iter().map(state).collect())?;
        rows("parameters", constants.chain(ranged).collect())?;
        rows("disturbances", disturbances)?;
        let rule = if self.has_rule { "a hand-over rule" } else { "no hand-over rule in this file" };
        rows(
            "primary",
            self.primary.iter().map(|&ends| format!("a command in {}, with {rule}", range(ends))).collect(),
        )?;
        rows("signals", self.signals.iter().map(|(name, text)| format!("{name} = {text}")).collect())?;
        rows("dynamics", states.iter().filter_map(motion).collect())?;
        rows("constraints", self.constraints.clone())?;
        rows(
            "V",
            vec![format!("{}{method}{}", self.network, if self.lemmas > 0 { ", with an algebraic proof" } else { "" })],
        )?;
        rows("fingerprint", vec![self.fingerprint.clone()])?;
        rows("size", vec![format!("{} bytes, format version {}{export}", self.bytes, self.format_version)])
    }
}
