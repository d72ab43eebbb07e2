//! Steep ramps in place of jumps. A trajectory that slides along a jump would take endless tiny steps, but within a ramp
//! it is only stiff. As the ramp narrows, it tends to Filippov's solution.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::graph::{Binary, Graph, Id, Input, Node, Unary};
use roacert_verifier::system::{Motion, System};

/// A ramp is as wide as this share of its argument's spread over the ranges.
const WIDTH: f64 = 2e-4;

/// For a node that jumps, a node of `graph` that is zero at the nearest jump, and the width of its ramp.
pub fn lead(system: &System, graph: &mut Graph, jump: Node, original: Id) -> Option<(Id, f64)> {
    let Node::Unary(op @ (Unary::Switch | Unary::Floor), a) = jump else { return None };
    let width = WIDTH * spread(system, system.graph.node(original).operands().next()?);
    if op == Unary::Switch {
        return Some((a, width));
    }
    // The slope is undefined where the nearest jump changes. Half way is where a rounding loop rests, so it is not there.
    let about_half = number(graph, std::f64::consts::SQRT_2 - 1.0);
    let raised = graph.binary(Binary::Add, a, about_half);
    let nearest = graph.unary(Unary::Floor, raised);
    Some((graph.binary(Binary::Sub, a, nearest), width.min(0.1)))
}

/// The same loop with ramps in its rates. What is computed at a tick keeps its jumps.
pub fn smoothed(system: &System) -> System {
    let mut smooth = system.clone();
    let rate = |motion| if let Motion::Rate(rate) = motion { Some(rate) } else { None };
    let rates: Vec<_> = system.states.iter().filter_map(|state| rate(state.motion)).collect();
    let (graph, mut copies) = (&mut smooth.graph, vec![0; system.graph.nodes().len()]);
    for id in system.graph.needed(&rates) {
        let node = system.graph.node(id).map_operands(|operand| copies[operand as usize]);
        copies[id as usize] = match (lead(system, graph, node, id), node) {
            (Some((lead, width)), Node::Unary(Unary::Floor, a)) => {
                let [nearest, risen] = [graph.binary(Binary::Sub, a, lead), ramp(graph, lead, width)];
                let (sum, one) = (graph.binary(Binary::Add, nearest, risen), graph.integer(1));
                graph.binary(Binary::Sub, sum, one)
            }
            (Some((lead, width)), _) => ramp(graph, lead, width),
            (None, _) => graph.push(node),
        };
    }
    for state in &mut smooth.states {
        state.motion = rate(state.motion).map_or(state.motion, |rate| Motion::Rate(copies[rate as usize]));
    }
    smooth
}

fn ramp(graph: &mut Graph, lead: Id, width: f64) -> Id {
    let [slope, half, zero, one] = [1.0 / width, 0.5, 0.0, 1.0].map(|value| number(graph, value));
    let steep = graph.binary(Binary::Mul, slope, lead);
    let line = graph.binary(Binary::Add, steep, half);
    let raised = graph.binary(Binary::Max, line, zero);
    graph.binary(Binary::Min, raised, one)
}

/// A node for `value`, to 15 digits.
pub fn number(graph: &mut Graph, value: f64) -> Id {
    let exponent = (value.abs().max(1e-200).log10().floor() as i16) - 14;
    graph.push(Node::Decimal { digits: (value / 10f64.powi(exponent.into())).round() as i64, exponent })
}

/// How far apart a node's values are at some random points.
fn spread(system: &System, id: Id) -> f64 {
    let (ranges, mut random) =
        ([system.state_ranges(), system.parameter_ranges()].concat(), Pcg64Mcg::seed_from_u64(0));
    let value = |_| {
        let point: Vec<_> = ranges.iter().map(|[low, high]| low + (high - low) * random.random::<f64>()).collect();
        let free = |input| match input {
            Input::State(i) => point[usize::from(i)],
            Input::Ranged(i) => point[system.states.len() + usize::from(i)],
            Input::Held(_) => f64::NAN,
        };
        let held = system.graph.approximate_at(system.holds(), free);
        system
            .graph
            .approximate_at(&[id], |input| if let Input::Held(i) = input { held[usize::from(i)] } else { free(input) })
            [0]
    };
    let values: Vec<_> = (0..64).map(value).filter(|value| value.is_finite()).collect();
    let spread = values.iter().fold(f64::MIN, |a, &b| a.max(b)) - values.iter().fold(f64::MAX, |a, &b| a.min(b));
    if spread.is_normal() && spread > 0.0 { spread } else { 1.0 }
}
