//! What a run sets out from: the loop, where it settles, and what simulation says of its basin.

use super::cores::Cores;
use super::diagnosis::Diagnosis;
use super::required::Demands;
use super::{Method, Options, Reason, Schedule};
use crate::SystemFile;
use crate::learn::training_set::{Settling, TrainingSet};
use crate::simulate::{End, Equilibrium, Goal, Plant, Survey};
use crate::tuning::{Effort, deadline, learning, search};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::system::System;

/// No trajectory counts as arrived from further than this, in half-ranges.
const WIDEST_ARRIVAL: f64 = 0.05;

/// What is to be claimed.
pub enum Aim {
    /// A basin of the equilibrium in the middle of the parameter ranges, with these cores.
    Basin(Equilibrium, Cores),
    Trap,
}

/// Everything that stays the same throughout a search.
pub struct Problem<'a> {
    pub system: &'a System,
    pub options: &'a Options<'a>,
    /// The system, for simulation.
    pub plant: &'a Plant,
    /// The runtime's ranges.
    pub inner_ranges: Vec<[f32; 2]>,
    pub effort: Effort,
    pub aim: Aim,
    /// Where trajectories should go, for some choices of the parameters.
    pub goals: Vec<(Vec<f64>, Goal)>,
    /// Simulated states, to learn from and to measure sets by.
    pub survey: Survey,
    /// How fast the loop settles, per second.
    pub rate: f64,
    /// The states that the set must contain.
    pub demands: Demands<'a>,
}

impl<'a> Problem<'a> {
    pub fn new(
        file: &'a SystemFile,
        plant: &'a Plant,
        inner_ranges: Vec<[f32; 2]>,
        options: &'a Options<'a>,
        schedule: &Schedule,
        random: &mut Pcg64Mcg,
    ) -> Result<Self, Reason> {
        let (aim, goals) =
            if options.trap { trap(file, plant, schedule, random)? } else { basin(file, plant, schedule)? };
        let effort = Effort::new(plant, options.trap);
        let count = if options.method == Method::Default { effort.survey } else { effort.survey / 4 };
        let survey = Survey::new(plant, &goals, count, random, || schedule.is_past(deadline::SURVEY));
        let (rest, rate) = match &aim {
            Aim::Basin(nominal, _) => {
                (&nominal.state, settling_rate(plant, &survey, &goals[0], schedule).min(nominal.decay))
            }
            Aim::Trap => (&file.guess, 10.0 / goals[0].1.horizon),
        };
        let demands = Demands::new(options.contain, rest, plant, &goals, schedule);
        Ok(Self { system: &file.system, options, plant, inner_ranges, effort, aim, goals, survey, rate, demands })
    }

    /// For a basin, the equilibrium in the middle of the parameter ranges.
    pub fn nominal(&self) -> Option<&Equilibrium> {
        if let Aim::Basin(nominal, _) = &self.aim { Some(nominal) } else { None }
    }

    pub fn cores(&self) -> Option<&Cores> {
        if let Aim::Basin(_, cores) = &self.aim { Some(cores) } else { None }
    }

    /// Whether V need not fall at a point, because it is within `still` of the radius of a core that stays put, or
    /// well within one that moves.
    pub fn is_in_core(&self, point: &[f64], still: f64) -> bool {
        self.cores().is_some_and(|cores| cores.contain(point, if cores.moving { search::EXEMPT_MOVING } else { still }))
    }

    /// Samples about where the loop settles, or else about the middle of the ranges.
    pub fn training_set<'s>(&'s self, settling: Settling<'s>) -> TrainingSet<'s> {
        let (plant, attractor) = (self.plant, &self.survey.attractor);
        let middle: Vec<_> = plant.ranges.iter().map(|[low, high]| low.midpoint(*high)).collect();
        let is_lone =
            |first: &&Vec<f64>| attractor.iter().all(|other| plant.distance(first, other) < search::LONE_ATTRACTOR);
        let origin =
            self.nominal().map(|nominal| &nominal.state).or(attractor.first().filter(is_lone)).unwrap_or(&middle);
        TrainingSet::new(plant, &self.survey, origin, self.rate, settling, &self.demands.aimed_at)
    }

    /// A volume as a share of the simulated basin's.
    pub fn coverage(&self, volume: f64) -> f64 {
        volume / self.survey.volume.max(volume)
    }

    /// Roughly the terms of Taylor models that a box computes, for a V of so many weights.
    pub fn terms_of_a_box(&self, weights: usize) -> f64 {
        let (width, flow) = (self.plant.width(), if self.plant.period.is_some() { 3 } else { 1 });
        // Of a graph's nodes, three make a weight, and a layer's weights are quicker than V's.
        let weights = (weights + 200) * flow + self.system.graph.nodes().len() / 12;
        (((width + 1) * (width + 2) / 2 + 10) * weights) as f64
    }
}

type Setting = (Aim, Vec<(Vec<f64>, Goal)>);

fn basin(file: &SystemFile, plant: &Plant, schedule: &Schedule) -> Result<Setting, Reason> {
    let diagnosis = Diagnosis { system: &file.system, plant, schedule };
    let nominal = diagnosis.nominal(&file.guess)?;
    let ends = diagnosis.ends(&nominal)?;
    let cores = Cores::find(&file.system, plant, &nominal, None, schedule).ok_or_else(|| {
        diagnosis.no_core(&nominal, ends.iter().any(|end| plant.distance(&end.state, &nominal.state) > 1e-6))
    })?;
    let radius = cores.inner_radius(plant).min(WIDEST_ARRIVAL);
    let goals = plant.corners().into_iter().zip(ends).map(|(corner, end)| (corner, end.goal(radius))).collect();
    Ok((Aim::Basin(nominal, cores), goals))
}

fn trap(file: &SystemFile, plant: &Plant, schedule: &Schedule, random: &mut Pcg64Mcg) -> Result<Setting, Reason> {
    let goal = |corner: Vec<f64>| {
        let goal = plant.attractor(&file.guess, &corner, random, || schedule.is_past(deadline::ATTRACTOR));
        goal.map(|goal| (corner, goal)).ok_or(Reason::NothingTraps)
    };
    Ok((Aim::Trap, plant.corners().into_iter().map(goal).collect::<Result<_, _>>()?))
}

/// The most that the slow states of the basin allow V's rate to be.
fn settling_rate(plant: &Plant, survey: &Survey, (parameters, goal): &(Vec<f64>, Goal), schedule: &Schedule) -> f64 {
    let states: Vec<_> = survey.basin().take(learning::SETTLING_STATES).flatten().copied().collect();
    let fates = plant.follow(&plant.points(&states, parameters), goal, &|| schedule.is_stopped());
    let mut times: Vec<_> = fates.iter().filter(|fate| fate.end == End::Arrived).map(|fate| fate.time).collect();
    times.sort_by(f64::total_cmp);
    times
        .get(times.len() * 9 / 10)
        .map_or(f64::INFINITY, |time| learning::SETTLING_EXCESS * (1.0 - goal.radius.ln()) / time)
}
