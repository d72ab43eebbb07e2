//! The closed loop in floating point.

use super::engine::{Dynamics, Engine, Slices};
use super::jumps::smoothed;
use super::rows::BLOCK;
use super::stepper::Field;
use super::switching::SwitchingSurfaces;
use fearless_simd::{Level, dispatch};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::InvalidSystem;
use roacert_verifier::system::System;

/// Beyond two disturbances, only so many combinations of their ends are simulated.
const PATTERNS: usize = 4;

/// A system made ready for simulation. A *point* is the states and setpoints, followed by the ranged parameters and
/// disturbances; many points are one flat slice. Along one trajectory a disturbance keeps its value, or under a digital
/// controller with a fast plant repeats a value for each slice of the period. [`Plant::middle_parameters`] has them all.
#[derive(Clone, Debug)]
pub struct Plant {
    /// The states' ranges.
    pub(crate) ranges: Vec<[f64; 2]>,
    /// How many of the last states are setpoints.
    pub(crate) setpoints: usize,
    /// The ranges of the ranged parameters, and then of the disturbances.
    pub(crate) parameters: Vec<[f64; 2]>,
    /// How many of those are disturbances.
    pub(crate) disturbances: usize,
    /// The sampling period.
    pub(crate) period: Option<f64>,
    /// Whether a neural network is part of the loop.
    pub(crate) has_networks: bool,
    /// Where the motion has corners.
    pub(crate) switching: SwitchingSurfaces,
    /// With ramps in place of jumps.
    pub(super) dynamics: Dynamics,
    /// In continuous time, with the jumps themselves.
    exact: Dynamics,
    /// The same with its linearisation.
    pub(super) tangent: Dynamics,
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
    /// Lowers the expressions of any system, or tells why it is malformed.
    pub fn try_new(system: &System) -> Result<Self, InvalidSystem> {
        system.validate().map(|()| Self::new(system))
    }

    /// The same for a system that has passed [`System::validate`], as all that are read from files have.
    pub(crate) fn new(system: &System) -> Self {
        let mut system = system.clone();
        let (slices, system) = (&Slices::added_to(&mut system), &system);
        let smooth = if system.jumps().is_empty() { system } else { &smoothed(system) };
        let dynamics = Dynamics::new(smooth, slices);
        let is_exact = std::ptr::eq(smooth, system) || system.sampling.is_some();
        Self {
            ranges: system.state_ranges(),
            setpoints: system.setpoints,
            disturbances: system.ranged.len() - system.parameter_count(),
            parameters: system.parameter_ranges(),
            period: system.period(),
            has_networks: !system.networks.is_empty(),
            switching: SwitchingSurfaces::new(system),
            exact: if is_exact { dynamics.clone() } else { Dynamics::new(system, slices) },
            dynamics,
            tangent: Dynamics::with_tangent(smooth, slices),
        }
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.ranges.len()
    }

    /// The number of states but for the setpoints.
    pub(crate) fn moving(&self) -> usize {
        self.ranges.len() - self.setpoints
    }

    /// The coordinates of a proof's boxes, of which no disturbance is one.
    pub(crate) fn dimension(&self) -> usize {
        self.width() - self.disturbances
    }

    /// The numbers in a point.
    pub(crate) fn width(&self) -> usize {
        self.ranges.len() + self.parameters.len()
    }

    /// Half of each state's range: the unit in which distances between states are measured.
    pub(crate) fn half_ranges(&self) -> Vec<f64> {
        self.ranges.iter().map(|[low, high]| 0.5 * (high - low)).collect()
    }

    /// Whether a state lies within the ranges.
    pub(crate) fn is_in_range(&self, state: &[f64]) -> bool {
        state.iter().zip(&self.ranges).all(|(x, [low, high])| low <= x && x <= high)
    }

    /// The volume within the ranges.
    pub(crate) fn volume(&self) -> f64 {
        self.ranges.iter().map(|[low, high]| high - low).product()
    }

    /// The middle of each parameter's range.
    pub fn middle_parameters(&self) -> Vec<f64> {
        self.parameters.iter().map(|[low, high]| 0.5 * (low + high)).collect()
    }

    /// Every combination of the parameter ranges' ends, each with a few of the disturbances'. Without either, one empty choice.
    pub fn corners(&self) -> Vec<Vec<f64>> {
        let (parameters, patterns) = (&self.parameters[..self.parameters.len() - self.disturbances], self.patterns());
        let corner = |bits: usize| parameters.iter().enumerate().map(move |(j, range)| range[bits >> j & 1]);
        let disturbed =
            |bits| patterns.iter().map(move |pattern| corner(bits).chain(pattern.iter().copied()).collect());
        (0..1 << parameters.len()).flat_map(disturbed).collect()
    }

    /// Some combinations of the disturbances' ends, in opposite pairs.
    pub(crate) fn patterns(&self) -> Vec<Vec<f64>> {
        let ranges = &self.parameters[self.parameters.len() - self.disturbances..];
        let pattern =
            |index: usize| ranges.iter().enumerate().map(|(j, range)| range[(index + index / 2 * j) % 2]).collect();
        (0..PATTERNS.min(1 << self.disturbances.min(PATTERNS))).map(pattern).collect()
    }

    /// A grid over the setpoints, with their ends and their middle; one empty choice without any.
    pub(crate) fn setpoint_grid(&self) -> Vec<Vec<f64>> {
        let side = [9, 9, 5].get(self.setpoints).copied().unwrap_or(3usize);
        let node = |index: usize| {
            let value = |(j, &[low, high]): (usize, &[f64; 2])| {
                let share = (index / side.pow(j as u32) % side) as f64 / (side - 1) as f64;
                (1.0 - share) * low + share * high
            };
            self.ranges[self.moving()..].iter().enumerate().map(value).collect()
        };
        (0..side.pow(self.setpoints as u32)).map(node).collect()
    }

    /// `count` states drawn uniformly from the ranges, as one flat list.
    pub(crate) fn uniform_states(&self, count: usize, random: &mut impl RngExt) -> Vec<f64> {
        let ranges = self.ranges.iter().cycle().take(count * self.states());
        ranges.map(|[low, high]| low + (high - low) * random.random::<f64>()).collect()
    }

    /// The points made of each of `states` and one choice of `parameters`.
    pub(crate) fn points(&self, states: &[f64], parameters: &[f64]) -> Vec<f64> {
        states.chunks(self.states()).flat_map(|state| state.iter().chain(parameters)).copied().collect()
    }

    /// The median speed over the ranges, in half-ranges per second.
    pub(crate) fn typical_speed(&self) -> f64 {
        let states = self.uniform_states(255, &mut Pcg64Mcg::seed_from_u64(0));
        let (motions, halves) = (self.motions(&self.points(&states, &self.middle_parameters())), self.half_ranges());
        let speed = |motion: &[f64]| motion.iter().zip(&halves).map(|(v, half)| (v / half).powi(2)).sum::<f64>().sqrt();
        let mut speeds: Vec<_> =
            motions.values.chunks(halves.len()).map(speed).filter(|speed| speed.is_finite()).collect();
        speeds.sort_by(f64::total_cmp);
        speeds.get(speeds.len() / 2).map_or(1.0, |speed| speed.max(1e-30) / self.period.unwrap_or(1.0))
    }

    /// The motion of each point, on the calling thread. Numbers after the last whole point are ignored.
    pub fn motions(&self, points: &[f64]) -> Motions {
        let mut motions = self.motions_by(&mut Engine::new(&self.exact, self.period), self.states(), points);
        let each = points.chunks(self.width()).zip(motions.values.chunks(self.states()));
        for (safe, (point, motion)) in motions.safe.iter_mut().zip(each) {
            *safe &=
                point.iter().zip(motion).zip(&self.ranges[..self.moving()]).all(|((&x, &motion), &[low, high])| {
                    if self.period.is_some() {
                        // The sum may round a state that an update clamps to the end of its range.
                        let rounding = 4.0 * f64::EPSILON * motion.abs();
                        (low..=high).contains(&x) && (low - x - rounding..=high - x + rounding).contains(&motion)
                    } else {
                        (x > low || x == low && motion > 0.0) && (x < high || x == high && motion < 0.0)
                    }
                });
        }
        motions
    }

    /// The motions that an engine for `n` states gives, with its own judgement of their safety.
    pub(super) fn motions_by(&self, engine: &mut Engine, n: usize, points: &[f64]) -> Motions {
        let (width, mut motions) = (n + self.parameters.len(), Motions::default());
        let (mut states, mut rates) = (vec![[0.0; BLOCK]; n], vec![[0.0; BLOCK]; n]);
        let duration = if self.period.is_some() { engine.period() } else { 1.0 };
        for block in points[..points.len() - points.len() % width].chunks(BLOCK * width) {
            // Spare lanes repeat a point, since a state of zeros may be slow to integrate.
            for (lane, point) in block.chunks(width).cycle().take(BLOCK).enumerate() {
                engine.load(&mut states, lane, point);
            }
            let safe = dispatch!(Level::new(), simd => engine.rates(simd, &states, &mut rates));
            for lane in 0..block.len() / width {
                motions.values.extend(rates.iter().map(|row| row[lane] * duration));
                motions.safe.push(safe >> lane & 1 == 1);
            }
        }
        motions
    }
}
