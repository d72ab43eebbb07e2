//! Finds the real cause when a system has no equilibrium, or no core, that a basin can be proved for.
//! Each cause is put to a test of its own, so that none is given as a guess.

mod obstacle;
mod operations;
mod sides;

pub use obstacle::Obstacle;

use super::cores::Cores;
use super::figures::{down, magnitude, up};
use super::{Eigenvalue, Linearisation, NewRange, Place, Reason, Schedule};
use crate::simulate::{Equilibrium, Plant, Stability, number};
use nalgebra::{DMatrix, DVector};
use operations::{AT, Singularities, tight_constraint};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::enclosure::flow::fastest_rate;
use roacert_verifier::system::System;
use sides::{Sides, contraction, jacobians_around};

/// A message names at most this many other equilibria.
const MOST_NAMED: usize = 6;
/// Choices of the parameters, within their ranges, at which stability is tried.
const PARAMETER_TRIALS: usize = 64;
/// In half-ranges: the search for a core gives up at about a tenth of this.
const SMALL_CORE: f64 = 1e-5;

/// A system whose equilibrium is being examined.
#[derive(Clone, Copy)]
pub struct Diagnosis<'a> {
    pub system: &'a System,
    pub plant: &'a Plant,
    pub schedule: &'a Schedule<'a>,
}

impl Diagnosis<'_> {
    /// The equilibrium near `guess` in the middle of the parameter ranges, if a basin can be proved for it.
    pub fn nominal(self, guess: &[f64]) -> Result<Equilibrium, Reason> {
        let middle = self.plant.middle_parameters();
        let nominal = self.stable(guess, &middle)?;
        self.check_room(&[[&nominal.state[..], &middle].concat()])?;
        Ok(nominal)
    }

    /// The same at each corner of the parameter ranges.
    pub fn ends(self, nominal: &Equilibrium) -> Result<Vec<Equilibrium>, Reason> {
        let corners = self.plant.corners();
        let ends: Vec<_> = corners.iter().map(|corner| self.stays_stable(nominal, corner)).collect::<Result<_, _>>()?;
        self.check_room(&Vec::from_iter(
            ends.iter().zip(&corners).map(|(end, corner)| [&end.state[..], corner].concat()),
        ))?;
        Ok(ends)
    }

    /// The same for these parameters, though perhaps without room.
    pub fn stays_stable(self, nominal: &Equilibrium, parameters: &[f64]) -> Result<Equilibrium, Reason> {
        let moved = self.plant.moved_equilibrium(&nominal.state, parameters);
        self.stable(&moved.as_ref().unwrap_or(nominal).state, parameters)
            .map_err(|reason| Reason::AtSomeParameters(reason.into()))
    }

    fn stable(self, guess: &[f64], parameters: &[f64]) -> Result<Equilibrium, Reason> {
        let found = self.plant.equilibrium(guess, parameters).map_err(|lost| {
            let point = [&lost.state[..], parameters].concat();
            let is_at_rest = lost.residual.iter().all(|&rate| rate == 0.0);
            is_at_rest.then(|| self.singularity(&point, None)).flatten().unwrap_or_else(|| Reason::NoEquilibrium {
                at: self.place(&point),
                residual: lost.residual,
                stable: self.stable_elsewhere(parameters),
            })
        })?;
        if found.stability == Stability::Stable {
            return Ok(found);
        }
        let (point, stable) = ([&found.state[..], parameters].concat(), self.stable_elsewhere(parameters));
        // At a singularity the Jacobian is no one's, and its eigenvalues say nothing.
        if let Some(reason) = self.singularity(&point, Some(&found)).filter(|_| stable.is_empty()) {
            return Err(reason);
        }
        let (at, linearisation) = (self.place(&point), self.linearisation(&found));
        Err(if found.stability == Stability::Marginal {
            Reason::Marginal { at, linearisation, stable }
        } else {
            let longest_stable_period = self.plant.longest_stable_period(guess, parameters);
            Reason::Unstable { at, linearisation, longest_stable_period, stable }
        })
    }

    /// The stable equilibria with room around them, and with no singularity that rules out a core.
    fn stable_elsewhere(self, parameters: &[f64]) -> Vec<Place> {
        let stable = self.plant.equilibria(parameters).into_iter().filter(|found| found.stability == Stability::Stable);
        let has_room = |point: &Vec<f64>| {
            self.wider_ranges(std::slice::from_ref(point)).is_empty()
                && tight_constraint(self.system, point, AT).is_none()
        };
        let usable = stable.filter_map(|found| {
            let point = [&found.state[..], parameters].concat();
            (has_room(&point) && self.singularity(&point, Some(&found)).is_none()).then(|| self.place(&point))
        });
        usable.take(MOST_NAMED).collect()
    }

    /// Every one of `points` must lie strictly within the ranges and constraints.
    fn check_room(self, points: &[Vec<f64>]) -> Result<(), Reason> {
        let stable = |point: &[f64]| self.stable_elsewhere(&point[self.plant.states()..]);
        if let Some(point) = points.iter().find(|point| !self.wider_ranges(std::slice::from_ref(point)).is_empty()) {
            // A wider range is no help where the dynamics end with the range.
            let singularity = Singularities::at(self.system, point).unbounded;
            return Err(match singularity {
                Some(operation) => Reason::UnboundedSlope { at: self.place(point), operation },
                None => Reason::OutOfRange {
                    at: self.place(point),
                    wider: self.wider_ranges(points),
                    stable: stable(point),
                },
            });
        }
        match points.iter().find_map(|point| Some((point, tight_constraint(self.system, point, AT)?))) {
            Some((point, constraint)) => {
                Err(Reason::Constrained { at: self.place(point), constraint, stable: stable(point) })
            }
            None => Ok(()),
        }
    }

    /// For each state whose range does not hold all of `points` strictly, a range that leaves room for a core.
    fn wider_ranges(self, points: &[Vec<f64>]) -> Vec<NewRange> {
        let widen = |(i, &[low, high]): (usize, &[f64; 2])| {
            let [least, most] =
                [f64::min, f64::max].map(|pick| points.iter().map(|point| point[i]).fold(f64::NAN, pick));
            // A core has to hold the equilibrium wherever the parameters move it.
            let room = (0.1 * (high.max(most) - low.min(least))).max(most - least);
            let (touch, place) = (AT * (high - low), magnitude(room));
            let range = [
                if least <= low + touch { down(least - room + touch, place) } else { low },
                if most >= high - touch { up(most + room - touch, place) } else { high },
            ];
            (range != [low, high]).then(|| NewRange { state: self.system.states[i].name.clone(), range })
        };
        self.plant.ranges.iter().enumerate().filter_map(widen).collect()
    }

    /// Why no core was found about a stable equilibrium that has room. `moves` tells whether the parameters move it.
    pub fn no_core(self, nominal: &Equilibrium, moves: bool) -> Reason {
        let point = [nominal.state.clone(), self.plant.middle_parameters()].concat();
        let constrained = |constraint| Reason::Constrained { at: self.place(&point), constraint, stable: Vec::new() };
        (self.singularity(&point, Some(nominal)))
            .or_else(|| tight_constraint(self.system, &point, SMALL_CORE).map(constrained))
            .or_else(|| self.blame_parameters(nominal, moves))
            .or_else(|| self.blame_size(nominal, &point))
            .or_else(|| self.blame_period(nominal))
            .or_else(|| self.blame_corner_between_ticks(&point))
            .unwrap_or_else(|| Reason::NoCore {
                at: self.place(&point),
                decay: nominal.decay,
                linearisation: self.linearisation(nominal),
            })
    }

    /// What rules out a core at a point where the dynamics are not smooth.
    fn singularity(self, point: &[f64], found: Option<&Equilibrium>) -> Option<Reason> {
        let (Singularities { unbounded, corners, jump, .. }, at) =
            (Singularities::at(self.system, point), self.place(point));
        if let Some(operation) = jump {
            return Some(Reason::OnAJump { at, operation });
        }
        if let Some(operation) = unbounded {
            return Some(Reason::UnboundedSlope { at, operation });
        }
        let sides = Some(Sides::at(self.plant, point)).filter(|sides| !corners.is_empty() && sides.differ())?;
        if let Some(linearisation) = sides.unstable() {
            return Some(Reason::UnstableSide { at, corners, linearisation });
        }
        let is_shared = self.norm(&found?.jacobian).is_some_and(|factor| sides.share(&factor));
        (!is_shared).then(|| Reason::NoSharedQuadratic { at, corners, none_exists: sides.conflict() })
    }

    /// The parameters are the cause if some choice of them is unstable, or if a core exists once they are fixed.
    fn blame_parameters(self, nominal: &Equilibrium, moves: bool) -> Option<Reason> {
        if self.plant.parameters.is_empty() {
            return None;
        }
        let mut random = Pcg64Mcg::seed_from_u64(0);
        let mut trials = (0..PARAMETER_TRIALS).map(|_| {
            Vec::from_iter(self.plant.parameters.iter().map(|[low, high]| low + (high - low) * random.random::<f64>()))
        });
        trials.find_map(|parameters| self.stays_stable(nominal, &parameters).err()).or_else(|| {
            Cores::exist_for_fixed_parameters(self.system, self.plant, nominal, self.schedule)
                .then_some(Reason::ParametersTooWide { moves })
        })
    }

    /// Finds by sampling how far the loop contracts. That may be too small to find, or to place in f32.
    fn blame_size(self, nominal: &Equilibrium, point: &[f64]) -> Option<Reason> {
        let factor = self.norm(&nominal.jacobian)?;
        let (axes, rate) = (factor.clone().try_inverse()?, contraction(self.plant, &factor, &nominal.jacobian));
        let contracts = |radius: f64| {
            let jacobians = jacobians_around(self.plant, point, &(&axes * radius));
            jacobians.iter().flatten().all(|jacobian| contraction(self.plant, &factor, jacobian) > 0.5 * rate)
        };
        // Far away the loop may contract again, but hardly at three radii in a row.
        let mut radii = (0..60).map(|halvings| 0.5f64.powi(halvings) / axes.norm());
        let radius = radii.find(|radius| [1.0, 0.5, 0.125].iter().all(|share| contracts(share * radius)))?;

        let (at, halves) = (self.place(point), DVector::from(self.plant.half_ranges()));
        let mut stored = point.to_vec();
        stored[..halves.len()].iter_mut().for_each(|x| *x = f64::from(*x as f32));
        let residual = (&factor * DVector::from(self.plant.motions(&stored).values).component_div(&halves)).norm();
        // A core must contract faster than the residual at its centre drives it out, and a proved core is smaller.
        if residual > 0.1 * rate * radius {
            return Some(Reason::DecayTooSlow { at, decay: nominal.decay });
        }
        let narrow = |(i, state): (usize, &roacert_verifier::system::State)| {
            let ([low, high], reach) = (self.plant.ranges[i], 10.0 * radius * axes.norm() * halves[i]);
            let range =
                [down(point[i] - reach, magnitude(reach)).max(low), up(point[i] + reach, magnitude(reach)).min(high)];
            NewRange { state: state.name.clone(), range }
        };
        let narrower = self.system.states.iter().enumerate().map(narrow).collect();
        (radius * axes.norm() < SMALL_CORE).then_some(Reason::RangesTooWide { at, narrower })
    }

    /// The period is the cause if it spans many time constants, and a shorter one has a core.
    fn blame_period(self, nominal: &Equilibrium) -> Option<Reason> {
        let (period, time_constant) = (self.plant.period?, fastest_rate(self.system).recip());
        let has_core = |&shorter: &f64| {
            let mut system = self.system.clone();
            let node = number(&mut system.graph, shorter);
            system.sampling.iter_mut().for_each(|sampling| sampling.period = node);
            let plant = Plant::new(&system);
            let found = plant.equilibrium(&nominal.state, &plant.middle_parameters());
            found.is_ok_and(|found| Cores::find(&system, &plant, &found, None, self.schedule).is_some())
        };
        let shorter =
            [200.0, 50.0, 16.0, 4.0, 1.0].map(|count| count * time_constant).map(|time| down(time, magnitude(time)));
        let mut shorter = shorter.into_iter().filter(|&shorter| shorter < 0.7 * period && !self.schedule.is_stopped());
        Some(Reason::PlantTooFast { period, time_constant, provable_period: shorter.find(has_core)? })
    }

    fn blame_corner_between_ticks(self, point: &[f64]) -> Option<Reason> {
        let Singularities { corners, between_ticks, .. } = Singularities::at(self.system, point);
        between_ticks.then(|| Reason::CornerBetweenTicks { at: self.place(point), corners })
    }

    /// The F whose `|Fx|` falls along a stable linear motion, as the search for a core first tries it.
    fn norm(self, jacobian: &DMatrix<f64>) -> Option<DMatrix<f64>> {
        let identity = DMatrix::identity(self.plant.states(), self.plant.states());
        Some(self.plant.lyapunov(jacobian, &identity)?.cholesky()?.l().transpose())
    }

    fn linearisation(self, found: &Equilibrium) -> Linearisation {
        linearisation(self.plant, found.poles().into_iter().map(|[re, im]| Eigenvalue { re, im }).collect())
    }

    fn place(self, point: &[f64]) -> Place {
        Place::new(self.system, point)
    }
}

fn linearisation(plant: &Plant, eigenvalues: Vec<Eigenvalue>) -> Linearisation {
    let radius = eigenvalues.iter().map(|z| z.re.hypot(z.im)).fold(0.0, f64::max);
    Linearisation { eigenvalues, spectral_radius: plant.period.map(|_| radius) }
}
