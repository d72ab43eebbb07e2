//! Bounds on the dynamics' derivatives about the equilibrium, and the paper's epsilon from them.

use fearless_simd::{Level, dispatch, prelude::*};
use roacert_verifier::enclosure::SLACK;
use roacert_verifier::enclosure::interval::{Ball, Interval};
use roacert_verifier::enclosure::tape::{Evaluator, Tape};
use roacert_verifier::graph::{Graph, Id, Input};
use roacert_verifier::system::System;

/// The balls that are tried shrink by a factor of the square root of 2, to a millionth of the largest.
const BALLS: i32 = 40;

/// Within `delta` of the equilibrium, `|f(x)| <= c_f |x|` and `|f(x) - Ax| <= c_g |x|^2`.
#[derive(Clone, Copy, Debug)]
pub struct Smoothness {
    delta: f64,
    c_f: f64,
    c_g: f64,
}

impl Smoothness {
    /// Bounds on balls of many sizes about `centre`; none where f may not be twice differentiable.
    pub fn about(system: &System, centre: &[f64]) -> Vec<Self> {
        let (n, mut graph, f) = (centre.len(), system.graph.clone(), system.motions());
        let jacobian = partials(&mut graph, &f, n);
        let hessian = partials(&mut graph, &jacobian, n);
        // f is there for its domain, and the Jacobian also for its jumps, which second derivatives drop.
        let tape = Tape::new(&graph, &[jacobian, hessian, f].concat(), n, 0);
        let room = system.state_ranges().into_iter().zip(centre).map(|([low, high], x)| (high - x).min(x - low));
        let largest = room.fold(f64::MAX, f64::min);
        let deltas = (0..=BALLS).map(|k| largest * 0.5f64.sqrt().powi(k));
        deltas.filter_map(|delta| dispatch!(Level::new(), simd => Self::within(simd, &tape, centre, delta))).collect()
    }

    /// By intervals over the cube that holds the ball. The Frobenius norm is at least the operator norm.
    fn within<S: Simd>(simd: S, tape: &Tape, centre: &[f64], delta: f64) -> Option<Self> {
        let cube: Vec<_> = centre.iter().map(|&middle| Interval::splat(simd, Ball { middle, radius: delta })).collect();
        let (n, mut evaluator) = (centre.len(), Evaluator::new(simd, tape, 0));
        let (_, smooth) = evaluator.enclose_ranges(simd, &cube);
        let norm = |outputs: std::ops::Range<usize>| {
            outputs.map(|i| evaluator.range(i).magnitude()[0].powi(2)).sum::<f64>().sqrt() * (1.0 + SLACK)
        };
        smooth.all_true().then(|| Self { delta, c_f: norm(0..n * n), c_g: 0.5 * norm(n * n..n * n + n * n * n) })
    }

    /// The radius within which the paper's V falls, given `|W1|` and the least and largest eigenvalue of P1.
    pub fn epsilon(self, beta: f64, w1: f64, [least, largest]: [f64; 2]) -> f64 {
        let Self { delta, c_f, c_g } = self;
        delta.min(beta / (2.0 * (least * (2.0 + w1 * delta) * w1 * c_f + largest * beta * c_g)))
    }
}

/// The derivative of each output in each of the `states` states.
fn partials(graph: &mut Graph, outputs: &[Id], states: usize) -> Vec<Id> {
    let one = graph.integer(1);
    let along = |i| graph.derivatives(outputs, |node| (node == Input::State(i)).then_some(one));
    (0..).take(states).flat_map(along).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounds(dynamics: &str) -> Vec<Smoothness> {
        let states = r#"states = [{ name = "x", range = [-2, 2] }, { name = "y", range = [-3, 3] }]"#;
        let file =
            crate::SystemFile::parse(&format!("name = \"test\"\n{states}\ndynamics = {{ {dynamics} }}")).unwrap();
        Smoothness::about(&file.system, &[0.0, 0.0])
    }

    #[test]
    fn the_constants_bound_the_dynamics_and_their_remainder() {
        let balls = bounds(r#"x = "-sin(y)", y = "x + (x^2 - 1)*y + x*y""#);
        assert_eq!(balls.len(), BALLS as usize + 1);
        for Smoothness { delta, c_f, c_g } in balls {
            for angle in (0..100).map(f64::from) {
                let (x, y) = (delta * angle.cos(), delta * angle.sin());
                assert!(y.sin().hypot(x + (x * x - 1.0) * y + x * y) <= c_f * delta);
                assert!((y - y.sin()).hypot(x * x * y + x * y) <= c_g * delta * delta);
            }
            // At the origin, the Jacobian has three entries of size 1 and the Hessian two.
            assert!(delta > 1e-3 || (c_f - 3f64.sqrt()).abs() < 0.01 && (c_g - 0.5f64.sqrt()).abs() < 0.01);
        }
    }

    #[test]
    fn no_ball_holds_a_corner() {
        assert!(bounds(r#"x = "-x + x*abs(x)", y = "-y""#).is_empty());
        let balls = bounds(r#"x = "-clamp(x, -0.3, 0.3)", y = "-y""#);
        assert!((0.2..0.3).contains(&balls[0].delta));
    }

    #[test]
    fn epsilon_is_the_papers_formula_within_the_ball() {
        let ball = Smoothness { delta: 0.5, c_f: 3.0, c_g: 5.0 };
        assert_eq!(ball.epsilon(2.0, 4.0, [0.25, 1.5]), 1.0 / 27.0);
        assert_eq!(Smoothness { delta: 1e-3, ..ball }.epsilon(2.0, 4.0, [0.25, 1.5]), 1e-3);
    }
}
