//! The closed loop in floating point: its velocity, or its step from one tick to the next.

use super::creases::Creases;
use super::program::{BLOCK, Program, Row};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::DMatrix;
use roacert_verifier::enclosure::flow::fastest_rate;
use roacert_verifier::system::{Motion, System};

/// A Runge-Kutta step between ticks is at most this many of the plant's time constants.
const LONGEST_STEP: f64 = 0.3;

/// A system made ready for simulation. A *point* is the states followed by the ranged parameters;
/// many points are one flat slice.
#[derive(Clone, Debug)]
pub struct Plant {
    /// The states' ranges.
    pub ranges: Vec<[f64; 2]>,
    /// The ranged parameters' ranges.
    pub parameters: Vec<[f64; 2]>,
    /// The sampling period.
    pub period: Option<f64>,
    /// Where the motion has corners.
    pub creases: Creases,
    fastest_rate: f64,
    /// The states that have a rate, and those that have an update.
    moving: Vec<usize>,
    updated: Vec<usize>,
    /// The rates, then the constraints with held values.
    rates: Program,
    /// The updates, the holds, then the constraints computed afresh.
    tick: Program,
    holds: usize,
}

/// How some points move.
#[derive(Clone, Debug, Default)]
pub struct Motions {
    /// For each point, the velocity of each state; for a digital controller, its step.
    pub values: Vec<f64>,
    /// Whether the motion is defined, keeps the constraints, and does not leave the ranges there
    /// (for a digital controller, until the next tick).
    pub safe: Vec<bool>,
}

impl Plant {
    /// Lowers the system's expressions.
    pub fn new(system: &System) -> Self {
        let (moving, updated): (Vec<_>, Vec<_>) =
            (0..system.states.len()).partition(|&i| matches!(system.states[i].motion, Motion::Rate(_)));
        let motions = system.motions();
        let holds = system.sampling.iter().flat_map(|sampling| sampling.holds.iter().copied());
        let rates = moving.iter().map(|&i| motions[i]).chain(system.constraints.iter().map(|c| c.holding));
        let tick = updated.iter().map(|&i| motions[i]).chain(holds.clone());
        let tick = tick.chain(system.constraints.iter().map(|c| c.fresh));
        Self {
            ranges: system.state_ranges(),
            parameters: system.parameter_ranges(),
            period: system.period(),
            creases: Creases::new(system),
            fastest_rate: system.period().map_or(0.0, |_| fastest_rate(system)),
            rates: Program::new(system, &system.graph, &rates.collect::<Vec<_>>()),
            tick: Program::new(system, &system.graph, &tick.collect::<Vec<_>>()),
            holds: holds.count(),
            moving,
            updated,
        }
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.ranges.len()
    }

    /// The numbers in a point.
    pub fn width(&self) -> usize {
        self.ranges.len() + self.parameters.len()
    }

    /// Half of each state's range: the unit in which distances between states are measured.
    pub fn half_ranges(&self) -> Vec<f64> {
        self.ranges.iter().map(|[low, high]| 0.5 * (high - low)).collect()
    }

    /// The volume within the ranges.
    pub fn volume(&self) -> f64 {
        self.ranges.iter().map(|[low, high]| high - low).product()
    }

    /// The middle of each parameter's range.
    pub fn middle_parameters(&self) -> Vec<f64> {
        self.parameters.iter().map(|[low, high]| 0.5 * (low + high)).collect()
    }

    /// Every combination of the parameter ranges' ends; one empty choice without ranged parameters.
    pub fn corners(&self) -> Vec<Vec<f64>> {
        let corner = |bits: usize| self.parameters.iter().enumerate().map(|(j, range)| range[bits >> j & 1]).collect();
        (0..1 << self.parameters.len()).map(corner).collect()
    }

    /// The motion of each point, on the calling thread.
    pub fn motions(&self, points: &[f64]) -> Motions {
        let (mut engine, width, mut motions) = (Engine::new(self), self.width(), Motions::default());
        for block in points.chunks(BLOCK * width) {
            for (lane, point) in block.chunks(width).enumerate() {
                engine.load(lane, point);
            }
            dispatch!(Level::new(), simd => engine.step(simd));
            for lane in 0..block.len() / width {
                motions.values.extend(engine.motion.iter().map(|row| row[lane]));
                motions.safe.push(engine.safe[lane]);
            }
        }
        motions
    }

    /// The motion's Jacobian at a point by central differences, with states in units of half their ranges.
    pub fn jacobian(&self, point: &[f64]) -> DMatrix<f64> {
        const NUDGE: f64 = 1e-6;
        let (n, halves) = (self.states(), self.half_ranges());
        let mut points = point.repeat(2 * n);
        for (k, nudged) in points.chunks_mut(point.len()).enumerate() {
            nudged[k / 2] += [NUDGE, -NUDGE][k % 2] * halves[k / 2];
        }
        let motions = self.motions(&points).values;
        DMatrix::from_fn(n, n, |i, j| {
            (motions[2 * j * n + i] - motions[(2 * j + 1) * n + i]) / (2.0 * NUDGE * halves[i])
        })
    }
}

/// A plant with the scratch space to move one block of points.
pub(super) struct Engine {
    pub plant: Plant,
    /// The points, with room for the held values after them.
    pub inputs: Vec<Row>,
    pub motion: Vec<Row>,
    pub safe: [bool; BLOCK],
    /// The states between ticks, and the Runge-Kutta stage about them.
    base: Vec<Row>,
    stage: Vec<Row>,
}

impl Engine {
    pub fn new(plant: &Plant) -> Self {
        let inputs = vec![[0.0; BLOCK]; plant.width() + plant.holds];
        let motion = vec![[0.0; BLOCK]; plant.states()];
        Self { plant: plant.clone(), base: inputs.clone(), stage: inputs.clone(), inputs, motion, safe: [true; BLOCK] }
    }

    pub fn load(&mut self, lane: usize, point: &[f64]) {
        for (row, &value) in self.inputs.iter_mut().zip(point) {
            row[lane] = value;
        }
    }

    /// Computes `motion` and `safe` for `inputs`.
    #[simd]
    pub fn step<S: Simd>(&mut self, simd: S) {
        self.safe = [true; BLOCK];
        if let Some(period) = self.plant.period {
            return self.tick(simd, period);
        }
        self.plant.rates.run(simd, &self.inputs);
        let mut outputs = self.plant.rates.outputs();
        for (((motion, x), &[low, high]), rate) in
            self.motion.iter_mut().zip(&self.inputs).zip(&self.plant.ranges).zip(&mut outputs)
        {
            *motion = *rate;
            for k in 0..BLOCK {
                let above = (x[k] > low) | (x[k] == low) & (rate[k] > 0.0);
                let below = (x[k] < high) | (x[k] == high) & (rate[k] < 0.0);
                self.safe[k] &= above & below & rate[k].is_finite();
            }
        }
        for constraint in outputs {
            keep_within(&mut self.safe, constraint, [0.0, f64::MAX]);
        }
    }

    #[inline(always)]
    fn tick<S: Simd>(&mut self, simd: S, period: f64) {
        let Self { plant, inputs, motion, safe, base, stage } = self;
        plant.tick.run(simd, inputs);
        base.copy_from_slice(inputs);
        let mut outputs = plant.tick.outputs();
        for (i, value) in plant.updated.iter().copied().chain(plant.width()..base.len()).zip(&mut outputs) {
            base[i] = *value;
        }
        for constraint in outputs {
            keep_within(safe, constraint, [0.0, f64::MAX]);
        }

        let steps = (period * plant.fastest_rate / LONGEST_STEP).ceil().clamp(1.0, 1000.0);
        let h = period / steps;
        stage.copy_from_slice(base);
        for _ in 0..steps as usize {
            for (index, (weight, ahead)) in
                [(1.0 / 6.0, 0.5), (1.0 / 3.0, 0.5), (1.0 / 3.0, 1.0), (1.0 / 6.0, 0.0)].into_iter().enumerate()
            {
                plant.rates.run(simd, stage);
                let mut outputs = plant.rates.outputs();
                for (&i, rate) in plant.moving.iter().zip(&mut outputs) {
                    // `motion` gathers this step's mean rate for now.
                    for k in 0..BLOCK {
                        motion[i][k] = if index == 0 { 0.0 } else { motion[i][k] } + weight * rate[k];
                        stage[i][k] = base[i][k] + h * if index == 3 { motion[i][k] } else { ahead * rate[k] };
                    }
                    if index == 0 {
                        // A path that turns round within the step stays on this side of its tangent.
                        keep_within(safe, &stage[i], plant.ranges[i]);
                    }
                }
                for constraint in outputs {
                    keep_within(safe, constraint, [0.0, f64::MAX]);
                }
            }
            base.copy_from_slice(stage);
            for (x, &range) in base.iter().zip(&plant.ranges) {
                keep_within(safe, x, range);
            }
        }
        for (i, motion) in motion.iter_mut().enumerate() {
            keep_within(safe, &inputs[i], plant.ranges[i]);
            for k in 0..BLOCK {
                motion[k] = base[i][k] - inputs[i][k];
            }
        }
    }
}

#[inline(always)]
fn keep_within(safe: &mut [bool; BLOCK], values: &Row, [low, high]: [f64; 2]) {
    for k in 0..BLOCK {
        safe[k] &= (values[k] >= low) & (values[k] <= high);
    }
}
