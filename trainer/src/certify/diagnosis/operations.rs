//! The operations of the dynamics that are singular at a point, and the constraints that are tight there.

use crate::simulate::jump_lead;
use crate::system_file::expression_text_by_signals;
use roacert_verifier::graph::{Binary, Graph, Id, Input, Node, Unary};
use roacert_verifier::system::{Motion, System};

/// Something that vanishes within this many half-ranges of a point vanishes at it.
pub const AT: f64 = 1e-9;
/// At most this many limits are named.
const MOST_NAMED: usize = 4;

/// What is not smooth at one point, as text in the system file's notation.
#[derive(Debug, Default)]
pub struct Singularities {
    /// The first root, logarithm or quotient whose argument or divisor vanishes.
    pub unbounded: Option<String>,
    /// The `abs`, `min` and `max` that switch.
    pub corners: Vec<String>,
    /// The first jump there, or so near that simulation can't tell it from there.
    pub jump: Option<String>,
    /// Whether one of the corners acts between a digital controller's ticks.
    pub between_ticks: bool,
}

impl Singularities {
    pub fn at(system: &System, point: &[f64]) -> Self {
        let (graph, suspects) = suspects(system);
        let arguments: Vec<_> = suspects.iter().map(|&(_, argument, _)| argument).collect();
        let rate = |motion| if let Motion::Rate(id) = motion { Some(id) } else { None };
        let plant = system.graph.needed(&Vec::from_iter(system.states.iter().filter_map(|state| rate(state.motion))));

        let mut found = Self::default();
        for (&(id, _, is_corner), (value, spread)) in suspects.iter().zip(probe(system, &graph, &arguments, point, AT))
        {
            if spread > 0.0 && value.abs() <= spread {
                let text = expression_text_by_signals(system, id);
                if is_corner {
                    found.corners.push(text);
                    found.between_ticks |= system.sampling.is_some() && plant.contains(&id);
                } else {
                    found.unbounded.get_or_insert(text);
                }
            }
        }
        let mut graph = system.graph.clone();
        found.jump = system.jumps().into_iter().find_map(|id| {
            let (lead, width) = jump_lead(system, &mut graph, system.graph.node(id), id)?;
            (probe(system, &graph, &[lead], point, AT).into_iter().next()?.0.abs() <= width)
                .then(|| expression_text_by_signals(system, id))
        });
        found
    }
}

/// Each operation of the motion that is not smooth everywhere: its node, a node that vanishes where it is not, and
/// whether it is a corner. The graph holds those.
fn suspects(system: &System) -> (Graph, Vec<(Id, Id, bool)>) {
    let mut graph = system.graph.clone();
    let mut suspect = |id| match system.graph.node(id) {
        Node::Unary(op, a) => match op {
            Unary::Sqrt | Unary::Ln => Some((id, a, false)),
            Unary::Abs | Unary::Step => Some((id, a, true)),
            Unary::Neg
            | Unary::Square
            | Unary::Exp
            | Unary::Sin
            | Unary::Cos
            | Unary::Atan
            | Unary::Tanh
            | Unary::Softplus
            | Unary::Switch
            | Unary::Floor => None,
        },
        Node::Binary(op, a, b) => match op {
            Binary::Div => Some((id, b, false)),
            Binary::Min | Binary::Max => Some((id, graph.binary(Binary::Sub, a, b), true)),
            Binary::Add | Binary::Sub | Binary::Mul => None,
        },
        Node::State(_) | Node::Ranged(_) | Node::Held(_) | Node::Decimal { .. } | Node::Pi | Node::Single(_) => None,
    };
    let used = system.graph.needed(&[&system.motions()[..], system.holds()].concat());
    let suspects: Vec<_> = used.into_iter().filter_map(&mut suspect).collect();
    (graph, suspects)
}

/// The limits that are on another side at `point` than at `rest`: each under the first signal or state that it acts in.
pub fn switched_corners(system: &System, rest: &[f64], point: &[f64]) -> Vec<String> {
    let (graph, mut corners) = suspects(system);
    corners.retain(|&(_, _, is_corner)| is_corner);
    let leads: Vec<_> = corners.iter().map(|&(_, lead, _)| lead).collect();
    let [before, after] = [rest, point].map(|point| probe(system, &graph, &leads, point, AT));
    let switched = corners.iter().zip(before.iter().zip(after)).filter(|(_, (before, after))| before.0 * after.0 < 0.0);
    let signals = system.signals.iter().map(|signal| (signal.node, signal.name.clone()));
    let rates = system
        .motions()
        .into_iter()
        .zip(&system.states)
        .map(|(node, state)| (node, format!("dynamics.{}", state.name)));
    let named: Vec<_> = signals.chain(rates).collect();
    let mut names = Vec::new();
    for (&(corner, ..), _) in switched {
        let users = named.iter().filter(|(node, _)| *node >= corner && graph.needed(&[*node]).contains(&corner));
        let name = users.min_by_key(|(node, _)| *node).map(|(_, name)| format!("the limit in {name}"));
        names.extend(name.filter(|name| !names.contains(name)));
        if names.len() == MOST_NAMED {
            break;
        }
    }
    names
}

/// The root, logarithm or quotient that is nearest to being undefined at the point.
pub fn nearest_singularity(system: &System, point: &[f64]) -> Option<String> {
    let (graph, mut suspects) = suspects(system);
    suspects.retain(|&(_, _, is_corner)| !is_corner);
    let arguments: Vec<_> = suspects.iter().map(|&(_, argument, _)| argument).collect();
    let nearest = nearest_zero(probe(system, &graph, &arguments, point, AT))?;
    Some(expression_text_by_signals(system, suspects[nearest].0))
}

/// The constraint whose boundary is nearest to the point.
pub fn nearest_constraint(system: &System, point: &[f64]) -> Option<String> {
    let constraints: Vec<_> = system.constraints.iter().map(|constraint| constraint.fresh).collect();
    let nearest = nearest_zero(probe(system, &system.graph, &constraints, point, AT))?;
    Some(format!("{} >= 0", expression_text_by_signals(system, constraints[nearest])))
}

fn nearest_zero(probed: Vec<(f64, f64)>) -> Option<usize> {
    let distances = probed.iter().map(|(value, spread)| (value / spread).abs()).enumerate();
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

/// The first constraint that fails within about `reach` half-ranges of the point.
pub fn tight_constraint(system: &System, point: &[f64], reach: f64) -> Option<String> {
    let constraints: Vec<_> = system.constraints.iter().map(|constraint| constraint.fresh).collect();
    let margins = probe(system, &system.graph, &constraints, point, reach);
    let tight = margins.iter().position(|(value, spread)| value.is_nan() || value < spread)?;
    Some(expression_text_by_signals(system, constraints[tight]))
}

/// The value of each of `nodes` at the point, and the most that it changes when one state moves by `reach` half-ranges.
fn probe(system: &System, graph: &Graph, nodes: &[Id], point: &[f64], reach: f64) -> Vec<(f64, f64)> {
    let values = |point: &[f64]| {
        let input = |leaf, held: &[f64]| match leaf {
            Input::State(i) => point[usize::from(i)],
            Input::Ranged(i) => point[system.states.len() + usize::from(i)],
            Input::Held(i) => held[usize::from(i)],
        };
        let held = graph.approximate_at(system.holds(), |leaf| input(leaf, &[]));
        graph.approximate_at(nodes, |leaf| input(leaf, &held))
    };
    let mut probed: Vec<_> = values(point).into_iter().map(|value| (value, 0.0)).collect();
    for (i, [low, high]) in system.state_ranges().into_iter().enumerate() {
        for way in [-0.5, 0.5] {
            let mut moved = point.to_vec();
            moved[i] += way * reach * (high - low);
            for ((value, spread), there) in probed.iter_mut().zip(values(&moved)) {
                *spread = (there - *value).abs().max(*spread);
            }
        }
    }
    probed
}
