//! The paper's second baseline: `x'Px` with `A'P + PA = -Q`, for a Q that is trained on the paper's loss.

use super::paper::count::{Descent, Family, Points, Smoothing};
use super::paper::grid;
use super::proposal::bounding_ellipsoid;
use super::prover::Prover;
use super::{Stage, quadratic};
use crate::learn::shape::Shape;
use crate::learn::training_set::Settling;
use crate::simulate::{Ellipsoid, Plant};
use crate::tuning::{between, deadline};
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

/// Proves the textbook's quadratic, and improves on it.
pub fn learn(prover: &mut Prover, random: &mut Pcg64Mcg) {
    quadratic::prove_classical(prover);
    let schedule = prover.schedule;
    for round in 0..ROUNDS {
        let progress = schedule.keep_pace(round as f64 / (ROUNDS - 1) as f64, deadline::PROOF_LENGTH);
        schedule.show(Stage::Learning { progress });
        let Some(p) = train(prover, progress, random) else { break };
        quadratic::prove(prover, &p);
        if progress >= 1.0 || schedule.is_stopped() {
            break;
        }
    }
}

/// One round from the best so far, in coordinates in which its set is the unit ball. Returns P, for states in half-ranges.
fn train(prover: &Prover, progress: f64, random: &mut Pcg64Mcg) -> Option<DMatrix<f64>> {
    let (problem, schedule, plant) = (prover.problem, prover.schedule, prover.problem.plant);
    let (nominal, n, set) = (problem.nominal()?, plant.states(), bounding_ellipsoid(&prover.best()?.certificate)?);
    let exempt = |point: &[f64]| problem.is_in_core(point, 0.01);
    let training = problem.training_set(Settling::Point(&exempt)).reframed(set.axes.clone())?;
    let frame = &training.frame.transform * DMatrix::from_diagonal(&DVector::from(plant.half_ranges()));
    let family = Quadratics::about(plant, &nominal.jacobian, &frame.tr_mul(&frame), &frame.clone().try_inverse()?)?;

    let states = if n <= grid::MOST_STATES {
        grid::states(plant)
    } else {
        Ellipsoid { axes: set.axes * 4f64.powf(1.0 / n as f64), ..set }.uniform_states(POINTS * n, random)
    };
    let points = Points::new(&training, &training.with_parameters(&states, random), problem.options.device).ok()?;
    let mut descent = Descent::new(&family, &points, DMatrix::<f32>::identity(n, n).as_slice());
    for _ in (0..STEPS_IN_A_ROUND).take_while(|_| !schedule.is_past(deadline::LEARNING)) {
        descent.step(Smoothing::at(progress, MARGIN), between(LEARNING_RATES, progress));
    }
    Some(frame.tr_mul(&DMatrix::from_vec(n, n, descent.weights()).cast()) * frame)
}
