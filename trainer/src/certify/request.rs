//! Refuses what can't be honoured, before any work. Every value that a caller can build by hand is checked here.

use super::paper::grid;
use super::{Method, Options, Place, Required};
use crate::SystemFile;
use crate::device::DeviceError;
use roacert_model::InvalidSystem;
use roacert_runtime::format::{MAX_INNER_WIDTH, MAX_LAYERS, MAX_OUTPUTS};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::network::{Head, Network};
use roacert_verifier::region::Ranges;
use roacert_verifier::system::System;
use serde::Serialize;

/// The most weights in a network to start from. The optimiser's memory grows with their square.
const MOST_WEIGHTS: usize = 4096;

/// What is wrong with the system or the options that [`certify`](super::certify) was given.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BadRequest {
    /// The back end can't be used.
    #[error(transparent)]
    Device(DeviceError),
    /// The system is not one that a file could describe.
    #[error(transparent)]
    MalformedSystem(#[from] InvalidSystem),
    /// A range or the period, which only a hand-built system can have wrong.
    #[error("a range is empty or undefined, or the period is not positive")]
    ImproperRange,
    /// The guess at the equilibrium is not one finite number for each state.
    #[error("the guess at the equilibrium needs one finite number for each of the {states} states, but is {guess:?}")]
    Guess {
        /// The guess.
        guess: Vec<f64>,
        /// The number of states.
        states: usize,
    },
    /// A required box or state does not fit the system.
    #[error(
        "each required box and state needs finite numbers for the {states} states, with no low end above its high one"
    )]
    Required {
        /// The number of states.
        states: usize,
    },
    /// The device could not hold a state's range.
    #[error(
        "the range of {state} is too narrow or too wide for f32. Change its unit, or measure it from a nearer zero"
    )]
    RangeBeyondF32 {
        /// The state's name.
        state: String,
    },
    /// A trap, setpoints, or a start from an earlier certificate was asked of another method.
    #[error("only the default method proves a trap, takes disturbances or setpoints, or starts from an earlier certificate, and this is {}", .method.name())]
    NeedsDefaultMethod {
        /// The method that was asked for.
        method: Method,
    },
    /// The earlier certificate is about other states.
    #[error("the earlier certificate has other states: {}", .states.join(", "))]
    OtherStates {
        /// Their names.
        states: Vec<String>,
    },
    /// The earlier certificate's V is a quadratic, or another method's.
    #[error("the earlier certificate holds no network of the default method to start from")]
    NoEarlierNetwork,
    /// The earlier certificate's network has parts that don't fit, a number that is not finite, or too many weights.
    #[error("the earlier certificate's network is malformed, or has over {MOST_WEIGHTS} weights")]
    MalformedEarlierNetwork,
    /// The paper's method was asked for a digital controller.
    #[error("the paper's method needs a continuous-time system, without [sampling]. The default method does not")]
    PaperNeedsContinuousTime,
    /// The paper's method was asked for a system with a ranged parameter.
    #[error("the paper's method needs exact parameters, but {parameter} has a range. The default method does not")]
    PaperNeedsExactParameters {
        /// The first one's name.
        parameter: String,
    },
    /// The paper's method was asked for too many states.
    #[error(
        "the paper's method needs at most {} states: a grid of {}^{states} points is too large to train on. \
         The default method does not",
        grid::MOST_STATES,
        grid::SIDE
    )]
    PaperNeedsFewStates {
        /// The system's number of states.
        states: usize,
    },
    /// The paper's method was asked for dynamics that are not smooth at the equilibrium.
    #[error(
        "the paper's method needs dynamics that are twice differentiable near the equilibrium, but at {at} they have \
         a corner (abs, min, max or clamp) or an unbounded derivative. The default method does not"
    )]
    PaperNeedsSmoothness {
        /// The equilibrium.
        at: Place,
    },
}

/// Checks everything but the limits of the paper's method, and returns the runtime's ranges.
pub(super) fn check(file: &SystemFile, options: &Options) -> Result<Vec<[f32; 2]>, BadRequest> {
    let (system, states) = (&file.system, file.system.states.len());
    let inner_ranges = inner_ranges(system)?;
    if file.guess.len() != states || !file.guess.iter().all(|x| x.is_finite()) {
        return Err(BadRequest::Guess { guess: file.guess.clone(), states });
    }
    if options.method != Method::Default
        && (options.trap || options.from.is_some() || system.is_disturbed() || system.setpoints > 0)
    {
        return Err(BadRequest::NeedsDefaultMethod { method: options.method });
    }
    if !options.contain.is_none_or(|required| fits(required, states)) {
        return Err(BadRequest::Required { states });
    }
    options.from.map_or(Ok(()), |earlier| check_earlier(earlier, system))?;
    options.device.burn().map_err(BadRequest::Device)?;
    Ok(inner_ranges)
}

fn fits(Required { boxes, states }: &Required, count: usize) -> bool {
    let is_span = |[low, high]: &[f64; 2]| low <= high && (high - low).is_finite();
    boxes.iter().all(|ends| ends.len() == count && ends.iter().flatten().all(is_span))
        && states.len().is_multiple_of(count)
        && states.iter().all(|x| x.is_finite())
}

fn inner_ranges(system: &System) -> Result<Vec<[f32; 2]>, BadRequest> {
    system.validate()?;
    let inner = Ranges::new(system).ok_or(BadRequest::ImproperRange)?.inner();
    match system.states.iter().zip(&inner).find(|(_, [low, high])| !(low < high && (high - low).is_finite())) {
        Some((state, _)) => Err(BadRequest::RangeBeyondF32 { state: state.name.clone() }),
        None => Ok(inner),
    }
}

/// Learning reads nothing of `earlier` but its network and its level.
fn check_earlier(earlier: &Certificate, system: &System) -> Result<(), BadRequest> {
    let [states, ours] =
        [&earlier.system, system].map(|system| Vec::from_iter(system.states.iter().map(|state| state.name.clone())));
    if states != ours {
        return Err(BadRequest::OtherStates { states });
    }
    if earlier.method != Method::Default.name() || earlier.network.layers.is_empty() {
        return Err(BadRequest::NoEarlierNetwork);
    }
    let is_usable = earlier.c_max.is_normal() && earlier.c_max > 0.0 && is_learnable(&earlier.network, states.len());
    is_usable.then_some(()).ok_or(BadRequest::MalformedEarlierNetwork)
}

fn is_learnable(network: &Network, states: usize) -> bool {
    let Network { centre, scale, layers, head, offsets, output_weights, factor } = network;
    let is_row = |row: &Vec<f32>, length| row.len() == length && row.iter().all(|weight| weight.is_finite());
    let are_rows = |rows: &[Vec<f32>], length| rows.iter().all(|row| is_row(row, length));
    let widths: Vec<_> = std::iter::once(states).chain(layers.iter().map(Vec::len)).collect();
    let weights = layers.iter().chain([output_weights, factor]).flatten().map(Vec::len).sum::<usize>();
    *head == Head::Squares
        && is_row(centre, states)
        && is_row(scale, states)
        && layers.len() <= MAX_LAYERS
        && layers.iter().zip(&widths).all(|(layer, inputs)| !layer.is_empty() && are_rows(layer, 1 + inputs))
        && widths[1..layers.len()].iter().all(|&width| width <= MAX_INNER_WIDTH)
        && (1..=MAX_OUTPUTS).contains(&output_weights.len())
        && are_rows(output_weights, widths[layers.len()])
        && is_row(offsets, output_weights.len())
        && factor.len() == states
        && are_rows(factor, states)
        && weights <= MOST_WEIGHTS
}
