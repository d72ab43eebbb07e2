//! A uniform sample of states, each simulated to its end: the true basin, as far as samples show it.

use super::engine::Engine;
use super::trajectory::Stop;
use super::{Ellipsoid, End, Goal, Plant};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

/// States in the first look, which decides where and how many to sample.
const PILOT: usize = 1024;
/// A basin that is less than this share of the ranges is sampled from an ellipsoid around it.
const SMALL: f64 = 1.0 / 32.0;
/// The survey takes at most about this many simulation steps for each state that was asked for,
const STEPS_PER_STATE: f64 = 3000.0;
/// or fewer in proportion if the rates take more than this many operations,
const OPERATIONS: f64 = 500.0;
/// though it draws at least this many states.
const FEWEST: usize = 4 * PILOT;
/// States are drawn in batches of up to this many. A stop loses the batch under way.
const BATCH: usize = 8 * PILOT;
/// While the ellipsoid is sought, it has this many times the volume of the basin's states within it.
const ROOM: f64 = 6.0;
/// Its search ends when it has not grown in this many rounds,
const QUIET_ROUNDS: usize = 4;
/// or after this many, which take it from any radius to the ranges.
const MOST_ROUNDS: usize = 80;
/// Each shell beyond the ellipsoid multiplies the volume by this.
const SHELL: f64 = 4.0;

/// Simulated states, uniform over the ranges or, where the basin is a small part of those, over an
/// ellipsoid around it.
///
/// A state whose fate is unknown counts as in the basin, so that it never flatters a set's coverage.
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
    /// How many of the states were neither seen to arrive nor to be lost.
    pub undecided: usize,
    /// The basin's volume. It includes any thin arms that reach beyond the ellipsoid, which `states` leaves out.
    pub volume: f64,
    /// The standard error of that volume.
    pub volume_error: f64,
}

/// Some states that were drawn together, and their fates.
#[derive(Default)]
struct Sample {
    /// Those that were simulated, as one flat list.
    states: Vec<f64>,
    costs: Vec<Option<f64>>,
    /// Includes those that fell outside the ranges.
    drawn: usize,
    undecided: usize,
    steps: f64,
    interrupted: bool,
}

impl Sample {
    fn basin(&self) -> impl Iterator<Item = &[f64]> {
        let states = self.states.chunks((self.states.len() / self.costs.len().max(1)).max(1));
        states.zip(&self.costs).filter_map(|(state, cost)| cost.map(|_| state))
    }

    fn extend(&mut self, more: Self) {
        self.states.extend(more.states);
        self.costs.extend(more.costs);
        self.drawn += more.drawn;
        self.undecided += more.undecided;
    }

    /// The volume that `hits` of these stand for, if they were drawn from `volume`.
    fn measure(&self, hits: usize, volume: f64) -> Measure {
        // With one more hit and one more miss, a sample that is all of one kind still has an error.
        let (drawn, share) = (self.drawn as f64, (hits + 1) as f64 / (self.drawn + 2) as f64);
        Measure { volume: volume * hits as f64 / drawn, error: volume * (share * (1.0 - share) / drawn).sqrt() }
    }
}

/// A sampled volume with its standard error.
#[derive(Clone, Copy, Default)]
struct Measure {
    volume: f64,
    error: f64,
}

impl std::ops::AddAssign for Measure {
    fn add_assign(&mut self, other: Self) {
        *self = Self { volume: self.volume + other.volume, error: self.error.hypot(other.error) };
    }
}

impl Survey {
    /// Surveys about `count` states, fewer if they are slow to simulate. A state is in the basin if it
    /// reaches each of `goals`, with the parameters that come with that goal. Its setpoints move to the nearest of
    /// those that the goals have, and only the goals with those count.
    ///
    /// Ends early at `stop`. The batch under way is then dropped whole, since its slow states are not typical. Only if it
    /// is the first does it stay, with those states undecided.
    pub fn new(
        plant: &Plant,
        goals: &[(Vec<f64>, Goal)],
        count: usize,
        random: &mut impl RngExt,
        stop: impl Fn() -> bool + Sync,
    ) -> Self {
        let attractor: Vec<_> = goals.iter().flat_map(|(_, goal)| goal.centres.clone()).collect();
        let goals = &Vec::from_iter(
            goals.iter().map(|(parameters, goal)| (parameters.clone(), plant.widened(goal, parameters, &stop))),
        );
        let surveyor = Surveyor { plant, goals, stop: &stop };
        let mut sample = surveyor.sample(plant.uniform_states(PILOT, random), |_| true);
        let (mut region, mut measure) = (None, Measure::default());
        if (sample.basin().count() as f64) < SMALL * PILOT as f64 {
            let ellipsoid = surveyor.enclose(&attractor, random);
            measure = surveyor.beyond(&ellipsoid, &sample, random);
            sample = surveyor.sample(ellipsoid.uniform_states(PILOT, random), |_| true);
            region = Some(ellipsoid);
        }

        let dearness = (Engine::new(&plant.dynamics, plant.period).operations() as f64 / OPERATIONS).max(1.0);
        let affordable = (STEPS_PER_STATE * PILOT as f64 / (sample.steps * dearness)).min(1.0);
        let wanted = ((count as f64 * affordable) as usize).max(FEWEST.min(count));
        let batch = ((BATCH as f64 * affordable) as usize).max(PILOT);
        while sample.drawn < wanted && !stop() {
            let states = match &region {
                Some(ellipsoid) => ellipsoid.uniform_states(batch, random),
                None => plant.uniform_states(batch, random),
            };
            match surveyor.sample(states, |_| true) {
                Sample { interrupted: true, .. } => break,
                more => sample.extend(more),
            }
        }

        let whole = region.map_or(plant.volume(), |ellipsoid| ellipsoid.volume());
        measure += sample.measure(sample.basin().count(), whole);
        let Sample { states, costs, drawn, undecided, .. } = sample;
        let (cell, volume, volume_error) = (whole / drawn as f64, measure.volume, measure.error);
        Self { states, costs, cell, attractor, undecided, volume, volume_error }
    }

    /// For each of `states`, whether it is in the basin as a survey would find it; none if `stop` came first.
    pub fn recovers(plant: &Plant, goals: &[(Vec<f64>, Goal)], states: &[f64], stop: Stop) -> Option<Vec<bool>> {
        let mut costs = Surveyor { plant, goals, stop }.whole_sample(states.into(), |_| true)?.costs.into_iter();
        Some(
            states
                .chunks(plant.states())
                .map(|state| plant.is_in_range(state) && costs.next().flatten().is_some())
                .collect(),
        )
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

struct Surveyor<'a> {
    plant: &'a Plant,
    goals: &'a [(Vec<f64>, Goal)],
    stop: Stop<'a>,
}

impl Surveyor<'_> {
    /// Simulates those of `drawn` that are in range and `wanted`.
    fn sample(&self, mut drawn: Vec<f64>, wanted: impl Fn(&[f64]) -> bool) -> Sample {
        let (plant, n, moving) = (self.plant, self.plant.states(), self.plant.moving());
        let kept = drawn.chunks_mut(n).filter(|state| plant.is_in_range(state) && wanted(state));
        let states: Vec<_> = kept.map(|state| self.snapped(state)).collect();
        let (mut costs, mut unknown) = (vec![Some(0.0); states.len()], vec![false; states.len()]);
        let (mut steps, mut interrupted) = (0.0, false);
        for (parameters, goal) in self.goals {
            if interrupted {
                unknown.fill(true);
                break;
            }
            let is_alive =
                |&index: &usize| costs[index].is_some() && states[index][moving..] == goal.centres[0][moving..];
            let alive: Vec<_> = (0..states.len()).filter(is_alive).collect();
            let points: Vec<_> =
                alive.iter().flat_map(|&index| states[index].iter().chain(parameters)).copied().collect();
            for (&index, fate) in alive.iter().zip(plant.follow(&points, goal, self.stop)) {
                costs[index] = costs[index].filter(|_| !fate.end.is_lost()).map(|cost: f64| cost.max(fate.cost));
                unknown[index] |= fate.end != End::Arrived;
                interrupted |= fate.end == End::Interrupted;
                steps += fate.steps;
            }
        }
        let undecided = costs.iter().zip(unknown).filter(|(cost, unknown)| cost.is_some() && *unknown).count();
        Sample { states: states.concat(), costs, drawn: drawn.len() / n, undecided, steps, interrupted }
    }

    /// The state with each setpoint at the nearest value that a goal has.
    fn snapped<'s>(&self, state: &'s mut [f64]) -> &'s [f64] {
        for (i, x) in state.iter_mut().enumerate().skip(self.plant.moving()) {
            let values = self.goals.iter().map(|(_, goal)| goal.centres[0][i]);
            *x = values.min_by(|a, b| (a - *x).abs().total_cmp(&(b - *x).abs())).unwrap_or(*x);
        }
        state
    }

    /// A sample that no stop cut short.
    fn whole_sample(&self, drawn: Vec<f64>, wanted: impl Fn(&[f64]) -> bool) -> Option<Sample> {
        (!(self.stop)()).then(|| self.sample(drawn, wanted)).filter(|sample| !sample.interrupted)
    }

    /// Grows an ellipsoid from the attractor, shaped like the basin's states within it, until it holds the basin.
    fn enclose(&self, attractor: &[Vec<f64>], random: &mut impl RngExt) -> Ellipsoid {
        let ball = DMatrix::from_diagonal(&self.plant.half_ranges().into()) * self.goals[0].1.radius;
        let centres = || attractor.iter().map(|centre| DVector::from_column_slice(centre));
        let (centre, mut moment) = (centres().sum::<DVector<f64>>() / attractor.len() as f64, &ball * &ball);
        let weight = (centre.len() + 2) as f64 / attractor.len() as f64;
        centres().map(|one| one - &centre).for_each(|offset| moment.ger(weight, &offset, &offset, 1.0));
        let mut ellipsoid = Ellipsoid { centre, axes: moment.cholesky().map_or(ball, |root| root.l()) };
        let (mut record, mut quiet) = (0.0, 0);
        for _ in 0..MOST_ROUNDS {
            let Some(sample) = self.whole_sample(ellipsoid.uniform_states(PILOT, random), |_| true) else { break };
            let Some(fitted) = Ellipsoid::fitted(&ellipsoid.centre, sample.basin()) else { break };
            let far_inside = sample.basin().count() > PILOT * 9 / 10;
            ellipsoid =
                fitted.enlarged(if far_inside { ROOM.max(2f64.powi(self.plant.states() as i32)) } else { ROOM });
            (record, quiet) =
                if ellipsoid.volume() > 1.1 * record { (ellipsoid.volume(), 0) } else { (record, quiet + 1) };
            if quiet == QUIET_ROUNDS {
                break;
            }
        }

        // A basin with arms reaches further than its moments say. Take those in, while the basin is no small share.
        let (widest, gauge) = (1.0 / (SMALL * ROOM), ellipsoid.gauge());
        let around = self.whole_sample(ellipsoid.enlarged(widest).uniform_states(FEWEST, random), |x| gauge(x) > 0.8);
        let farthest = around.iter().flat_map(Sample::basin).map(&gauge).fold(0.0, f64::max);
        ellipsoid.enlarged((1.25 * farthest).clamp(1.0, widest))
    }

    /// The basin's volume outside `ellipsoid`: from shells around it until one is empty, and from `pilot` beyond those.
    fn beyond(&self, ellipsoid: &Ellipsoid, pilot: &Sample, random: &mut impl RngExt) -> Measure {
        let (gauge, mut measure, mut inner, mut ended) = (ellipsoid.gauge(), Measure::default(), 1.0, false);
        while !ended {
            let outer = ellipsoid.enlarged(SHELL * inner);
            let Some(shell) = self.whole_sample(outer.uniform_states(BATCH, random), |x| gauge(x) > inner) else {
                break;
            };
            let hits = shell.basin().count();
            (inner, ended) = (SHELL * inner, hits == 0);
            if !ended {
                measure += shell.measure(hits, outer.volume());
            }
        }
        let hits = pilot.basin().filter(|state| gauge(state) > inner).count();
        if hits > 0 || !ended {
            measure += pilot.measure(hits, self.plant.volume());
        }
        measure
    }
}
