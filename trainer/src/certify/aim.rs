//! What is to be claimed, and where the loop settles.

use super::cores::Cores;
use super::diagnosis::Diagnosis;
use super::{Reason, Schedule};
use crate::SystemFile;
use crate::simulate::{Equilibrium, Goal, Plant, Stability};
use crate::tuning::{deadline, search};
use nalgebra::DVector;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::system::System;

/// No trajectory counts as arrived from further than this, in half-ranges. Without a core, the second applies.
const WIDEST_ARRIVAL: f64 = 0.05;
const ARRIVAL: f64 = 0.005;

/// Where trajectories go.
pub struct Aim {
    /// The loop with its setpoints as parameters, which equilibria and cores are of.
    pub system: System,
    pub plant: Plant,
    /// A stable equilibrium, in the middle of every range but the states'.
    pub nominal: Option<Equilibrium>,
    /// For a basin.
    pub cores: Option<Cores>,
    /// For some choices of the setpoints and parameters.
    pub goals: Vec<(Vec<f64>, Goal)>,
    /// If the loop settles at or near a point, that for each value on the setpoints' grid. Otherwise none.
    pub spine: Vec<Vec<f64>>,
}

impl Aim {
    /// `plant` is the file's own. Only if a `trap` is asked for may the loop settle away from the equilibrium at the guess.
    pub fn find(
        file: &SystemFile,
        plant: &Plant,
        trap: bool,
        schedule: &Schedule,
        random: &mut Pcg64Mcg,
    ) -> Result<Self, Reason> {
        let system = file.system.with_setpoints_ranged();
        let fixed = if plant.setpoints == 0 { plant.clone() } else { Plant::new(&system) };
        let mut aim = Self { system, plant: fixed, nominal: None, cores: None, goals: Vec::new(), spine: Vec::new() };
        let guess = &file.guess[..plant.moving()];
        if !trap && !file.system.is_disturbed() {
            aim.find_cores(guess, plant, schedule)?;
        } else if trap || aim.find_equilibria(guess, plant).is_none() {
            aim.find_attractors(guess, plant, schedule, random)?;
        }
        Ok(aim)
    }

    /// The state that V is tied to, if there is one.
    pub fn rest(&self) -> Option<&[f64]> {
        self.spine.get(self.spine.len() / 2).map(Vec::as_slice)
    }

    /// Whether V is tied to a state, but need not fall all the way to it.
    pub fn has_inner_set(&self) -> bool {
        !self.spine.is_empty() && self.cores.as_ref().is_none_or(|cores| cores.moving)
    }

    fn find_cores(&mut self, guess: &[f64], plant: &Plant, schedule: &Schedule) -> Result<(), Reason> {
        let diagnosis = Diagnosis { system: &self.system, plant: &self.plant, schedule };
        let nominal = diagnosis.nominal(guess)?;
        let ends = diagnosis.ends(&nominal)?;
        let moves = ends.iter().any(|end| self.plant.distance(&end.state, &nominal.state) > 1e-6);
        let cores = Cores::find(&self.system, &self.plant, &nominal, None, schedule);
        let mut cores = cores.ok_or_else(|| diagnosis.no_core(&nominal, moves))?;
        // V reads the setpoints, so its minimum strays even from an equilibrium that stays put.
        cores.moving |= plant.setpoints > 0;
        let radius = cores.inner_radius(&self.plant).min(WIDEST_ARRIVAL);
        (self.goals, self.spine) = goals(plant, radius, |parameters| diagnosis.stays_stable(&nominal, parameters))?;
        (self.nominal, self.cores) = (Some(nominal), Some(cores));
        Ok(())
    }

    /// For a disturbed loop that has a stable equilibrium within the ranges under constant disturbances.
    fn find_equilibria(&mut self, guess: &[f64], plant: &Plant) -> Option<()> {
        let stable = |guess: &[f64], parameters: &[f64]| {
            let is_usable =
                |found: &Equilibrium| found.stability == Stability::Stable && self.plant.is_in_range(&found.state);
            self.plant.moved_equilibrium(guess, parameters).ok().filter(is_usable).ok_or(())
        };
        let nominal = stable(guess, &self.plant.middle_parameters()).ok()?;
        (self.goals, self.spine) = goals(plant, ARRIVAL, |parameters| stable(&nominal.state, parameters)).ok()?;
        self.nominal = Some(nominal);
        Some(())
    }

    fn find_attractors(
        &mut self,
        guess: &[f64],
        plant: &Plant,
        schedule: &Schedule,
        random: &mut Pcg64Mcg,
    ) -> Result<(), Reason> {
        let mut is_lone = true;
        for setpoints in plant.setpoint_grid() {
            let (guess, mut centres) = ([guess, &setpoints].concat(), Vec::new());
            for corner in plant.corners() {
                let goal = plant.attractor(&guess, &corner, random, || schedule.is_past(deadline::ATTRACTOR));
                let goal = goal.filter(|goal| !goal.centres.is_empty()).ok_or(Reason::NothingTraps)?;
                is_lone &=
                    goal.centres.iter().all(|other| plant.distance(&goal.centres[0], other) < search::LONE_ATTRACTOR);
                centres.extend(goal.centres.iter().cloned().map(DVector::from));
                self.goals.push((corner, goal));
            }
            let mean = centres.iter().sum::<DVector<f64>>() / centres.len() as f64;
            self.spine.push([&mean.as_slice()[..plant.moving()], &setpoints].concat());
        }
        self.spine.retain(|_| is_lone);
        Ok(())
    }
}

type GoalsAndSpine = (Vec<(Vec<f64>, Goal)>, Vec<Vec<f64>>);

/// Coming within `radius` of the equilibrium that `settle` gives for some setpoints and parameters.
fn goals<E>(plant: &Plant, radius: f64, settle: impl Fn(&[f64]) -> Result<Equilibrium, E>) -> Result<GoalsAndSpine, E> {
    let (mut goals, mut spine) = (Vec::new(), Vec::new());
    for setpoints in plant.setpoint_grid() {
        spine.push([&settle(&[&setpoints[..], &plant.middle_parameters()].concat())?.state[..], &setpoints].concat());
        for corner in plant.corners() {
            let mut goal = settle(&[&setpoints[..], &corner].concat())?.goal(radius);
            goal.centres[0].extend(&setpoints);
            goals.push((corner, goal));
        }
    }
    Ok((goals, spine))
}
