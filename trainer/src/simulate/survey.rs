//! A uniform sample of states, each simulated to its end: the true basin, as far as samples show it.

use super::{End, Goal, Plant};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

/// States in the first look, which decides where and how many to sample.
const PILOT: usize = 1024;
/// The survey takes at most about this many simulation steps for each state that was asked for.
const STEPS_PER_STATE: f64 = 3000.0;

/// Simulated states, uniform over the ranges or, where the basin is a small part of those, over an
/// ellipsoid around it.
#[derive(Clone, Debug)]
pub struct Survey {
    /// The states, as one flat list.
    pub states: Vec<f64>,
    /// For each state in the basin, its largest cost to settle; none for the others.
    pub costs: Vec<Option<f64>>,
    /// The volume that each state stands for.
    pub cell: f64,
    /// States near which trajectories settle.
    pub attractor: Vec<Vec<f64>>,
}

/// The set `centre + axes * u`, for u in the unit ball.
#[derive(Clone, Debug)]
pub struct Ellipsoid {
    /// Its centre.
    pub centre: DVector<f64>,
    /// Its axes, as columns.
    pub axes: DMatrix<f64>,
}

impl Ellipsoid {
    /// Its volume.
    pub fn volume(&self) -> f64 {
        let n = self.centre.len();
        let ball = (2 + n % 2..=n)
            .step_by(2)
            .fold(1.0 + (n % 2) as f64, |volume, k| volume * std::f64::consts::TAU / k as f64);
        ball * self.axes.determinant().abs()
    }

    /// A random state at `share` of the way from its centre to its rim.
    pub fn state_at(&self, share: f64, random: &mut impl RngExt) -> DVector<f64> {
        let direction = DVector::from_fn(self.centre.len(), |_, _| random.sample::<f64, _>(StandardNormal));
        &self.centre + &self.axes * direction.normalize() * share
    }

    /// `count` uniform states in it, as one flat list.
    pub fn uniform_states(&self, count: usize, random: &mut impl RngExt) -> Vec<f64> {
        let power = 1.0 / self.centre.len() as f64;
        (0..count).flat_map(|_| Vec::from(self.state_at(random.random::<f64>().powf(power), random).data)).collect()
    }
}

impl Survey {
    /// Surveys about `count` states, fewer if they are slow to simulate. A state is in the basin if it
    /// reaches each of `goals`, with the parameters that come with that goal. Ends early at `stop`.
    pub fn new(
        plant: &Plant,
        goals: &[(Vec<f64>, Goal)],
        count: usize,
        random: &mut impl RngExt,
        stop: impl Fn() -> bool,
    ) -> Self {
        let n = plant.states();
        let attractor: Vec<_> = goals.iter().flat_map(|(_, goal)| goal.centres.clone()).collect();
        let mut survey = Self { states: Vec::new(), costs: Vec::new(), cell: 0.0, attractor };
        let mut steps = survey.extend(plant, goals, plant.uniform_states(PILOT, random));

        let mut region = None;
        if survey.basin().count() < PILOT / 32 && survey.attractor.len() == goals.len() {
            // Grow an ellipsoid from the equilibrium, shaped like the basin's states within it.
            let (centre, halves) = (DVector::from(survey.attractor[0].clone()), DVector::from(plant.half_ranges()));
            let mut ellipsoid = Ellipsoid { centre, axes: DMatrix::from_diagonal(&halves) * goals[0].1.radius };
            for _ in (0..40).take_while(|_| !stop()) {
                (survey.states, survey.costs) = (Vec::new(), Vec::new());
                steps = survey.extend(plant, goals, ellipsoid.uniform_states(PILOT, random));
                let offsets: Vec<_> =
                    survey.basin().map(|state| DVector::from_column_slice(state) - &ellipsoid.centre).collect();
                let moment = offsets.iter().fold(DMatrix::zeros(n, n), |sum, offset| sum + offset * offset.transpose());
                let Some(root) = (moment * ((n + 2) as f64 / offsets.len() as f64)).cholesky() else { break };
                ellipsoid.axes =
                    root.l() * if offsets.len() > PILOT * 9 / 10 { 2.0 } else { 6f64.powf(1.0 / n as f64) };
            }
            (survey.states, survey.costs, region) = (Vec::new(), Vec::new(), Some(ellipsoid));
        }

        let count = (count as f64 * (STEPS_PER_STATE * PILOT as f64 / steps).min(1.0)) as usize;
        let mut drawn = survey.costs.len();
        while drawn < PILOT || drawn < count && !stop() {
            let more = 8 * PILOT;
            let states = match &region {
                Some(ellipsoid) => ellipsoid.uniform_states(more, random),
                None => plant.uniform_states(more, random),
            };
            survey.extend(plant, goals, states);
            drawn += more;
        }
        survey.cell = region.map_or(plant.volume(), |ellipsoid| ellipsoid.volume()) / drawn as f64;
        survey
    }

    /// Adds those of `states` that are in range. Returns the steps that their simulation took.
    fn extend(&mut self, plant: &Plant, goals: &[(Vec<f64>, Goal)], states: Vec<f64>) -> f64 {
        let in_range = |state: &&[f64]| state.iter().zip(&plant.ranges).all(|(x, [low, high])| low <= x && x <= high);
        let states: Vec<_> = states.chunks(plant.states()).filter(in_range).collect();
        let (mut costs, mut steps) = (vec![Some(0.0); states.len()], 0.0);
        for (parameters, goal) in goals {
            let alive: Vec<_> = (0..states.len()).filter(|&index| costs[index].is_some()).collect();
            let points: Vec<_> =
                alive.iter().flat_map(|&index| states[index].iter().chain(parameters)).copied().collect();
            for (&index, fate) in alive.iter().zip(plant.follow(&points, goal)) {
                costs[index] = costs[index].filter(|_| fate.end == End::Arrived).map(|cost: f64| cost.max(fate.cost));
                steps += f64::from(fate.steps);
            }
        }
        self.states.extend(states.concat());
        self.costs.extend(costs);
        steps
    }

    /// Each state, with whether it is in the basin.
    pub fn labelled(&self) -> impl Iterator<Item = (&[f64], bool)> {
        self.states.chunks(self.attractor[0].len()).zip(self.costs.iter().map(Option::is_some))
    }

    /// The states in the basin.
    pub fn basin(&self) -> impl Iterator<Item = &[f64]> {
        self.labelled().filter_map(|(state, in_basin)| in_basin.then_some(state))
    }
}
