//! Where the loop settles, which is what a run sets out from.

use super::cores::Cores;
use super::diagnosis::Diagnosis;
use super::prover::Aim;
use super::{Monitor, Reason};
use crate::SystemFile;
use crate::simulate::{Equilibrium, Goal, Plant};
use rand_pcg::Pcg64Mcg;

/// What is to be proved, and about which states.
pub struct Setting {
    pub aim: Aim,
    /// Where trajectories should go, for some choices of the parameters.
    pub goals: Vec<(Vec<f64>, Goal)>,
    /// For a basin, the equilibrium in the middle of the parameter ranges.
    pub nominal: Option<Equilibrium>,
}

impl Setting {
    pub fn basin(file: &SystemFile, plant: &Plant, monitor: &Monitor) -> Result<Self, Reason> {
        let diagnosis = Diagnosis { system: &file.system, plant };
        let nominal = diagnosis.nominal(&file.guess)?;
        let ends = diagnosis.ends(&nominal)?;
        let cores = Cores::find(&file.system, plant, &nominal, None).ok_or_else(|| {
            let moves = ends.iter().any(|end| plant.distance(&end.state, &nominal.state) > 1e-6);
            diagnosis.no_core(&nominal, moves, monitor)
        })?;
        let radius = cores.inner_radius(plant).min(0.05);
        let goals = plant.corners().into_iter().zip(ends).map(|(corner, end)| (corner, end.goal(radius))).collect();
        Ok(Self { aim: Aim::Basin(cores), goals, nominal: Some(nominal) })
    }

    pub fn trap(file: &SystemFile, plant: &Plant, monitor: &Monitor, random: &mut Pcg64Mcg) -> Result<Self, Reason> {
        let goal = |corner: Vec<f64>| {
            let goal = plant.attractor(&file.guess, &corner, random, || monitor.is_past(0.05));
            goal.map(|goal| (corner, goal)).ok_or(Reason::NothingTraps)
        };
        Ok(Self {
            aim: Aim::Trap,
            goals: plant.corners().into_iter().map(goal).collect::<Result<_, _>>()?,
            nominal: None,
        })
    }
}
