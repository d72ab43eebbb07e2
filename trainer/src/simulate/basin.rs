//! The simulated basin of an equilibrium or of a certificate.

use super::{Ellipsoid, End, Equilibrium, Goal, Plant, Stability, Survey};
use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};

/// The time in which most trajectories arrive, in time constants.
const HORIZON: f64 = 60.0;
/// Unless a proof gives a radius, a trajectory has arrived within at most this many half-ranges of the equilibrium.
const WIDEST_ARRIVAL: f64 = 1e-3;

/// The states whose trajectories reach an equilibrium within the ranges and constraints, measured by sampling.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct SimulatedBasin {
    /// Its volume, in the file's units.
    pub volume: f64,
    /// The standard error of that volume.
    pub volume_error: f64,
    /// The states that were simulated.
    pub states: usize,
    /// Those of them that were neither seen to arrive nor to be lost. They count towards the volume.
    pub undecided: usize,
}

impl Equilibrium {
    /// Coming within `radius` of it.
    pub(crate) fn goal(&self, radius: f64) -> Goal {
        Goal { centres: vec![self.state.clone()], radius, horizon: HORIZON / self.decay }
    }
}

impl Plant {
    /// The basin of the equilibrium near `guess`, shared by every corner of the parameter ranges, from about `count`
    /// states. There is none unless that equilibrium is stable at every corner. Ends early at `stop`.
    pub fn basin(&self, guess: &[f64], count: usize, stop: impl Fn() -> bool + Sync) -> Option<SimulatedBasin> {
        let goal = |corner: Vec<f64>| self.arrival(guess, &corner).map(|goal| (corner, goal));
        let goals = self.corners().into_iter().map(goal).collect::<Option<Vec<_>>>()?;
        let Survey { volume, volume_error, costs, undecided, .. } =
            Survey::new(self, &goals, count, &mut Pcg64Mcg::seed_from_u64(0), stop);
        Some(SimulatedBasin { volume, volume_error, states: costs.len(), undecided })
    }

    /// Coming so near to the stable equilibrium at `guess` that halving the offset halves the motion. From there on
    /// every trajectory is a smaller copy of one before it. The ranges alone can't tell how near that is.
    fn arrival(&self, guess: &[f64], parameters: &[f64]) -> Option<Goal> {
        let rest = self.equilibrium(guess, parameters).ok().filter(|found| found.stability == Stability::Stable)?;
        let ball =
            Ellipsoid { centre: rest.state.clone().into(), axes: DMatrix::from_diagonal(&self.half_ranges().into()) };
        let motions = |radius: f64| {
            let mut random = Pcg64Mcg::seed_from_u64(0);
            let rim: Vec<_> = (0..32).flat_map(|_| Vec::from(ball.state_at(radius, &mut random).data)).collect();
            self.motions(&self.points(&rim, parameters)).values
        };
        let proportional = |&radius: &f64| {
            let (far, near) = (motions(radius), motions(radius / 2.0));
            (0..self.states()).all(|i| {
                let pairs = || far.iter().zip(&near).skip(i).step_by(self.states());
                let largest = pairs().fold(0.0, |most, (far, _)| far.abs().max(most));
                pairs().all(|(far, near)| (far - 2.0 * near).abs() <= 0.05 * largest)
            })
        };
        let mut radii = (0..20).map(|quarterings| WIDEST_ARRIVAL * 0.25f64.powi(quarterings));
        Some(rest.goal(radii.find(proportional).unwrap_or(WIDEST_ARRIVAL)))
    }

    /// No goal: trajectories go on until they escape or settle.
    pub(super) fn anywhere(&self) -> Goal {
        Goal { centres: Vec::new(), radius: 0.0, horizon: HORIZON / self.typical_speed() }
    }
}

/// For each of `states` (one flat list), whether it is in the simulated basin at every corner of the
/// parameter ranges: its trajectory keeps the ranges and constraints and, unless the certificate is
/// a trap's, does not settle away from the certificate's equilibrium. One that is too slow to follow to its end counts
/// as inside. A malformed system gives no answers.
pub fn in_basin(certificate: &Certificate, states: &[f64]) -> Vec<bool> {
    let Ok(whole) = Plant::try_new(&certificate.system) else { return Vec::new() };
    let (plant, n) = (Plant::new(&certificate.system.with_setpoints_ranged()), whole.moving());
    let states: Vec<_> = states.chunks_exact(whole.states()).collect();
    let mut order: Vec<_> = (0..states.len()).collect();
    order.sort_by(|&a, &b| states[a][n..].partial_cmp(&states[b][n..]).unwrap_or(std::cmp::Ordering::Equal));
    let mut inside = vec![true; states.len()];
    for alike in order.chunk_by(|&a, &b| states[a][n..] == states[b][n..]) {
        for corner in whole.corners() {
            let parameters = [&states[alike[0]][n..], &corner].concat();
            let goal = match &certificate.claim {
                Claim::Basin { cores, .. } => cores.get(cores.len() / 2).and_then(|core| {
                    plant.arrival(&core.centre.iter().copied().map(f64::from).collect::<Vec<_>>(), &parameters)
                }),
                Claim::Trap { .. } => Some(plant.anywhere()),
            };
            let alive: Vec<_> = alike.iter().copied().filter(|&index| inside[index]).collect();
            let points: Vec<_> = alive.iter().flat_map(|&index| states[index].iter().chain(&corner)).copied().collect();
            alive.iter().for_each(|&index| inside[index] = false);
            let Some(goal) = goal else { break };
            for (index, fate) in alive.into_iter().zip(plant.follow(&points, &goal, &|| false)) {
                inside[index] = !fate.end.is_lost() || goal.centres.is_empty() && fate.end == End::Settled;
            }
        }
    }
    inside
}
