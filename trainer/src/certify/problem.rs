//! What a run sets out from: the loop, where it settles, and what simulation says of its basin.

use super::aim::Aim;
use super::cores::Cores;
use super::required::Demands;
use super::{Method, Options, Reason, Schedule};
use crate::SystemFile;
use crate::learn::training_set::{Settling, TrainingSet};
use crate::simulate::{End, Equilibrium, Goal, Plant, Survey};
use crate::tuning::{Effort, deadline, inner, learning};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::system::System;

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
        let aim = Aim::find(file, plant, options.trap, schedule, random)?;
        let (effort, goals) = (Effort::new(plant, aim.spine.is_empty()), &aim.goals);
        let count = if options.method == Method::Default { effort.survey } else { effort.survey / 4 };
        let survey = Survey::new(plant, goals, count, random, || schedule.is_past(deadline::SURVEY));
        let rate = match aim.rest().map(|_| settling_rate(plant, &survey, &goals[0], schedule)) {
            Some(rate) if let Some(nominal) = &aim.nominal => rate.min(nominal.decay),
            Some(rate) if rate.is_finite() => rate,
            _ => 10.0 / goals[0].1.horizon,
        };
        let rest = aim.rest().filter(|_| aim.nominal.is_some()).unwrap_or(&file.guess);
        let demands = Demands::new(options.contain, rest, plant, goals, schedule);
        Ok(Self { system: &file.system, options, plant, inner_ranges, effort, aim, survey, rate, demands })
    }

    /// Any stable equilibrium that the set is about, without the setpoints.
    pub fn nominal(&self) -> Option<&Equilibrium> {
        self.aim.nominal.as_ref()
    }

    /// The same with them.
    pub fn equilibrium(&self) -> Option<&[f64]> {
        self.nominal().and(self.aim.rest())
    }

    /// None for a trap.
    pub fn cores(&self) -> Option<&Cores> {
        self.aim.cores.as_ref()
    }

    /// Whether a point is within `share` of the radius of a core.
    pub fn is_in_core(&self, point: &[f64], share: f64) -> bool {
        self.cores().is_some_and(|cores| cores.contain(point, share))
    }

    /// Samples about where the loop settles, or else about the middle of the ranges. Any inner set about a point takes
    /// the place of `settling`.
    pub fn training_set<'s>(&'s self, settling: Settling<'s>) -> TrainingSet<'s> {
        let middle: Vec<_> = self.plant.ranges.iter().map(|[low, high]| low.midpoint(*high)).collect();
        let pressure = if self.cores().is_some() { inner::PRESSURE_FOR_A_BASIN } else { inner::PRESSURE };
        let settling = if self.aim.has_inner_set() { Settling::Near(&self.aim.spine, pressure) } else { settling };
        let origin = self.aim.rest().unwrap_or(&middle);
        TrainingSet::new(self.plant, &self.survey, origin, self.rate, settling, &self.demands.aimed_at)
    }

    /// A volume as a share of the simulated basin's.
    pub fn coverage(&self, volume: f64) -> f64 {
        volume / self.survey.volume.max(volume)
    }

    /// Roughly the terms of Taylor models that a box computes, for a V of so many weights.
    pub fn terms_of_a_box(&self, weights: usize) -> f64 {
        let (width, flow) = (self.plant.dimension(), if self.plant.period.is_some() { 3 } else { 1 });
        // Of a graph's nodes, three make a weight, and a layer's weights are quicker than V's.
        let weights = (weights + 200) * flow + self.system.graph.nodes().len() / 12;
        (((width + 1) * (width + 2) / 2 + 10) * weights) as f64
    }
}

/// The most that the slow states of the basin allow V's rate to be.
fn settling_rate(plant: &Plant, survey: &Survey, (parameters, goal): &(Vec<f64>, Goal), schedule: &Schedule) -> f64 {
    let is_served = |state: &&[f64]| state[plant.moving()..] == goal.centres[0][plant.moving()..];
    let states: Vec<_> = survey.basin().filter(is_served).take(learning::SETTLING_STATES).flatten().copied().collect();
    let fates = plant.follow(&plant.points(&states, parameters), goal, &|| schedule.is_stopped());
    let mut times: Vec<_> = fates.iter().filter(|fate| fate.end == End::Arrived).map(|fate| fate.time).collect();
    times.sort_by(f64::total_cmp);
    times
        .get(times.len() * 9 / 10)
        .map_or(f64::INFINITY, |time| learning::SETTLING_EXCESS * (1.0 - goal.radius.ln()) / time)
}
