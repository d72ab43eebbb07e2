//! The paper's second baseline: `x'Px` with `A'P + PA = -Q`, for a Q that is trained on the paper's loss.

use super::paper::count::{Descent, Family, Points, Smoothing};
use super::paper::grid;
use super::prover::{Aim, Prover, bounding_ellipsoid};
use super::{Stage, quadratic};
use crate::learn::ground::{Ground, Settling};
use crate::learn::shape::Shape;
use crate::simulate::{Ellipsoid, Equilibrium, Plant};
use burn::tensor::Tensor;
use nalgebra::{DMatrix, DVector};
use rand_pcg::Pcg64Mcg;

const ROUNDS: usize = 6;
const STEPS_IN_A_ROUND: usize = 200;
/// Adam's rate in the first round and in the last.
const LEARNING_RATES: [f64; 2] = [1e-2, 1e-3];
const MARGIN: f32 = 0.02;
/// Points for each state, where there are too many states for the grid.
const POINTS: usize = 4000;

/// The quadratics with `Q = L RR' L'`, where `LL'` is the Q to start from. The parameters are R.
struct Quadratics {
    shape: Shape,
    /// The linear map from `RR'` to P, in the learning coordinates.
    solve: DMatrix<f32>,
}

impl Quadratics {
    /// Those about `p`. It and the `jacobian` are for states in half-ranges, which `unframe` gives.
    fn about(plant: &Plant, jacobian: &DMatrix<f64>, p: &DMatrix<f64>, unframe: &DMatrix<f64>) -> Option<Self> {
        let n = plant.states();
        let stepped = jacobian.tr_mul(p) * jacobian * f64::from(plant.period.is_some());
        let root = (-(jacobian.tr_mul(p) + p * jacobian + stepped)).cholesky()?.l();
        let column = |k: usize| {
            let p = plant.lyapunov(jacobian, &(root.column(k / n) * root.column(k % n).transpose()))?;
            Some(DVector::from_column_slice((unframe.tr_mul(&p) * unframe).as_slice()))
        };
        let columns: Vec<_> = (0..n * n).map(column).collect::<Option<_>>()?;
        let shape = Shape { inputs: n, hidden: Vec::new(), outputs: 0 };
        Some(Self { shape, solve: DMatrix::from_columns(&columns).cast() })
    }
}

impl Family for Quadratics {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn weights(&self, parameters: Tensor<1>) -> Tensor<1> {
        let n = self.shape.inputs;
        let solve = Tensor::<1>::from_floats(self.solve.as_slice(), &parameters.device()).reshape([n * n, n * n]);
        let r = parameters.reshape([n, n]);
        r.clone().matmul(r.transpose()).reshape([1, n * n]).matmul(solve).reshape([n * n])
    }
}

/// Improves on the best quadratic that the prover holds.
pub fn learn(prover: &mut Prover, nominal: &Equilibrium, boxes: quadratic::Allowance, random: &mut Pcg64Mcg) {
    let monitor = prover.monitor;
    for round in 0..ROUNDS {
        let progress = monitor.keep_pace(round as f64 / (ROUNDS - 1) as f64, 0.6);
        monitor.show(Stage::Learning { progress });
        let Some(p) = train(prover, nominal, progress, random) else { break };
        quadratic::prove(prover, nominal, &p, boxes);
        if progress >= 1.0 || monitor.is_stopped() {
            break;
        }
    }
}

/// One round from the best so far, in coordinates in which its set is the unit ball. Returns P, for states in half-ranges.
fn train(prover: &Prover, nominal: &Equilibrium, progress: f64, random: &mut Pcg64Mcg) -> Option<DMatrix<f64>> {
    let (plant, monitor, n) = (prover.plant, prover.monitor, prover.plant.states());
    let set = bounding_ellipsoid(&prover.best.as_ref()?.certificate)?;
    let exempt = |point: &[f64]| matches!(&prover.aim, Aim::Basin(cores) if cores.contain(point, if cores.moving { 0.9 } else { 0.01 }));
    let mut ground = Ground::new(plant, prover.survey, &nominal.state, nominal.decay, Settling::Point(&exempt));
    ground.frame.transform = set.axes.clone().try_inverse()?;
    let frame = &ground.frame.transform * DMatrix::from_diagonal(&DVector::from(plant.half_ranges()));
    let family = Quadratics::about(plant, &nominal.jacobian, &frame.tr_mul(&frame), &frame.clone().try_inverse()?)?;

    let states = if n <= grid::MOST_STATES {
        grid::states(plant)
    } else {
        Ellipsoid { axes: set.axes * 4f64.powf(1.0 / n as f64), ..set }.uniform_states(POINTS * n, random)
    };
    let points = Points::new(&ground, &ground.with_parameters(&states, random), monitor.options.device).ok()?;
    let mut descent = Descent::new(&family, &points, DMatrix::<f32>::identity(n, n).as_slice());
    let [first, last] = LEARNING_RATES;
    for _ in (0..STEPS_IN_A_ROUND).take_while(|_| !monitor.is_past(0.7)) {
        descent.step(Smoothing::at(progress, MARGIN), first * (last / first).powf(progress));
    }
    Some(frame.tr_mul(&DMatrix::from_vec(n, n, descent.weights()).cast()) * frame)
}
