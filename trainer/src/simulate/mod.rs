//! Simulation of the closed loop in floating point. It guides learning and measures coverage; no
//! proof depends on it.

mod attractor;
mod barrier;
mod creases;
mod equilibrium;
mod plant;
mod program;
mod survey;
mod trajectory;

pub use barrier::Barrier;
pub use creases::Creases;
pub use equilibrium::{Equilibrium, NoEquilibrium};
pub use plant::{Motions, Plant};
pub use program::{BLOCK, Program, Row};
pub use survey::{Ellipsoid, Survey};
pub use trajectory::{End, Fate, Goal};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};

/// How long a trajectory gets to arrive, in time constants of the equilibrium.
const PATIENCE: f64 = 60.0;

impl Equilibrium {
    /// Coming within `radius` of it.
    pub fn goal(&self, radius: f64) -> Goal {
        Goal { centres: vec![self.state.clone()], radius, horizon: PATIENCE / self.decay }
    }
}

impl Plant {
    /// `count` states drawn uniformly from the ranges, as one flat list.
    pub fn uniform_states(&self, count: usize, random: &mut impl RngExt) -> Vec<f64> {
        let ranges = self.ranges.iter().cycle().take(count * self.states());
        ranges.map(|[low, high]| low + (high - low) * random.random::<f64>()).collect()
    }

    /// The points made of each of `states` and one choice of `parameters`.
    pub fn points(&self, states: &[f64], parameters: &[f64]) -> Vec<f64> {
        states.chunks(self.states()).flat_map(|state| state.iter().chain(parameters)).copied().collect()
    }

    /// The median speed over the ranges, in half-ranges per second.
    pub fn typical_speed(&self) -> f64 {
        let states = self.uniform_states(255, &mut Pcg64Mcg::seed_from_u64(0));
        let (motions, halves) = (self.motions(&self.points(&states, &self.middle_parameters())), self.half_ranges());
        let speed = |motion: &[f64]| motion.iter().zip(&halves).map(|(v, half)| (v / half).powi(2)).sum::<f64>().sqrt();
        let mut speeds: Vec<_> =
            motions.values.chunks(halves.len()).map(speed).filter(|speed| speed.is_finite()).collect();
        speeds.sort_by(f64::total_cmp);
        speeds.get(speeds.len() / 2).map_or(1.0, |speed| speed.max(1e-30) / self.period.unwrap_or(1.0))
    }
}

/// For each of `states` (one flat list), whether it is in the simulated basin at every corner of the
/// parameter ranges: its trajectory keeps the ranges and constraints and, unless the certificate is
/// a trap's, reaches the certificate's equilibrium.
pub fn in_basin(certificate: &Certificate, states: &[f64]) -> Vec<bool> {
    let plant = Plant::new(&certificate.system);
    let mut inside = vec![true; states.len() / plant.states()];
    for corner in plant.corners() {
        let equilibrium = match &certificate.claim {
            Claim::Basin { cores, .. } => {
                let guess: Vec<_> = cores[0].centre.iter().copied().map(f64::from).collect();
                plant.equilibrium(&guess, &corner).ok().filter(|found| found.decay > 0.0)
            }
            Claim::Trap { .. } => None,
        };
        let staying = || Goal { centres: Vec::new(), radius: 0.0, horizon: 2.0 * PATIENCE / plant.typical_speed() };
        let goal = equilibrium.map_or_else(staying, |equilibrium| equilibrium.goal(1e-3));
        let wanted = if matches!(certificate.claim, Claim::Trap { .. }) { End::UnderWay } else { End::Arrived };
        for (inside, fate) in inside.iter_mut().zip(plant.follow(&plant.points(states, &corner), &goal)) {
            *inside &= fate.end == wanted;
        }
    }
    inside
}
