//! States that the set must contain: what the search aims at, and whether the result holds them all.

use super::measure::count_inside;
use super::problem::Problem;
use super::{Place, Schedule};
use crate::simulate::{Goal, Plant, Survey};
use crate::tuning::search::REQUIRED_STATES;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Outcome, verify_inside};
use serde::Serialize;

/// The boxes that the proof for one required box may take.
const BOXES: u64 = 20_000_000;

/// States that the set must contain.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Required {
    /// Each has a low and a high end for every state, or none to hold that state at the equilibrium. For a trap,
    /// that is the system file's guess at it.
    pub boxes: Vec<Vec<Option<[f64; 2]>>>,
    /// Single states, as one flat list.
    pub states: Vec<f32>,
}

/// What a proved set leaves out of the required states.
#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    /// How many of the boxes are not proved to be inside.
    pub boxes: usize,
    /// How many of the single states the runtime does not call inside.
    pub states: usize,
    /// One state that is left out. There is none if the proof for a box only ran out of time.
    pub example: Option<Place>,
    /// Whether the loop recovers from that state in simulation. If not, no certificate can contain it.
    pub recovers: Option<bool>,
}

/// [`Required`] for one problem.
#[derive(Default)]
pub struct Demands<'a> {
    boxes: Vec<Vec<[f64; 2]>>,
    states: &'a [f32],
    /// Some of the states, the outermost among them, from which the loop recovers; as one flat list.
    pub aimed_at: Vec<f64>,
    /// One of those that were tried from which it does not.
    lost: Option<Vec<f64>>,
}

impl<'a> Demands<'a> {
    /// `rest` has the value of each state that a box leaves out.
    pub fn new(
        required: Option<&'a Required>,
        rest: &[f64],
        plant: &Plant,
        goals: &[(Vec<f64>, Goal)],
        schedule: &Schedule,
    ) -> Self {
        let Some(Required { boxes, states }) = required else { return Self::default() };
        let whole =
            |ends: &Vec<Option<[f64; 2]>>| ends.iter().zip(rest).map(|(ends, &x)| ends.unwrap_or([x; 2])).collect();
        let boxes: Vec<Vec<_>> = boxes.iter().map(whole).collect();
        let tried = [box_samples(&boxes), outermost(states, rest, plant)].concat();
        let recovers = Survey::recovers(plant, goals, &tried, &|| schedule.is_stopped()).unwrap_or_default();
        let those = |wanted: bool| {
            tried.chunks(rest.len()).zip(&recovers).filter(move |(_, is)| **is == wanted).map(|(state, _)| state)
        };
        Self {
            boxes,
            states,
            aimed_at: those(true).flatten().copied().collect(),
            lost: those(false).next().map(Vec::from),
        }
    }

    /// What a set's volume counts for. One that holds all that is aimed at beats a far larger one that does not.
    pub fn merit(&self, certificate: &roacert_runtime::Certificate) -> f64 {
        let (inside, all) =
            (count_inside(certificate, &self.aimed_at), self.aimed_at.len() / certificate.state_count());
        if inside == all { 1.0 } else { 0.01 * (1.0 + inside as f64 / all as f64) }
    }
}

/// The corners of each box, or some of them, and states on its faces.
fn box_samples(boxes: &[Vec<[f64; 2]>]) -> Vec<f64> {
    let (mut random, mut states) = (Pcg64Mcg::seed_from_u64(0), Vec::new());
    for (index, ends) in boxes.iter().cycle().take(REQUIRED_STATES).enumerate() {
        let at_an_end = if (index / boxes.len()).is_multiple_of(2) { 1.0 } else { 0.5 };
        for &[low, high] in ends {
            let share =
                if random.random_bool(at_an_end) { f64::from(random.random::<bool>()) } else { random.random() };
            states.push((low + share * (high - low)).min(high));
        }
    }
    states
}

/// The states that are furthest from `rest`, and as many from all the others.
fn outermost(states: &[f32], rest: &[f64], plant: &Plant) -> Vec<f64> {
    let states: Vec<_> = states.iter().copied().map(f64::from).collect();
    let mut ranked: Vec<_> = states.chunks(rest.len()).map(|state| (plant.distance(state, rest), state)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (far, others) = ranked.split_at(ranked.len().min(REQUIRED_STATES / 2));
    let others = others.iter().step_by(others.len().div_ceil(REQUIRED_STATES / 2).max(1));
    far.iter().chain(others).flat_map(|(_, state)| *state).copied().collect()
}

/// None if the certificate's set is proved to hold every required state.
pub fn left_out(problem: &Problem, certificate: &Certificate, budget: &Budget) -> Option<LeftOut> {
    let (Demands { boxes, states, aimed_at, lost }, bytes) = (&problem.demands, certificate.to_bytes());
    let (runtime, n) = (roacert_runtime::Certificate::load(&bytes).ok()?, problem.plant.states());
    let mut outside = states.chunks(n).filter(|state| runtime.check(state).margin().is_none()).peekable();
    let mut example: Option<Vec<f64>> = outside.peek().map(|state| state.iter().copied().map(f64::from).collect());
    let (states, mut unproved) = (outside.count(), 0);
    for ends in boxes {
        // The device sees the nearest f32, and a range's end may be none.
        let seen = |(ends, (range, exact)): (&[f64; 2], (&[f32; 2], &[f64; 2]))| {
            ends.map(|x| {
                if (exact[0]..=exact[1]).contains(&x) { f64::from((x as f32).clamp(range[0], range[1])) } else { x }
            })
        };
        let ends: Vec<_> =
            ends.iter().zip(certificate.inner_ranges.iter().zip(&problem.plant.ranges)).map(seen).collect();
        if let Outcome::Refuted(failure) | Outcome::Undecided(failure) =
            verify_inside(certificate, &ends, &Budget { boxes: BOXES, ..*budget }).outcome
        {
            (unproved, example) = (unproved + 1, example.or(failure.point.map(|point| point.state)));
        }
    }
    if states + unproved == 0 {
        return None;
    }
    let missed = aimed_at.chunks(n).find(|state| count_inside(&runtime, state) == 0);
    let example = lost.clone().or(missed.map(Vec::from)).or(example);
    let recovers = example
        .as_ref()
        .and_then(|state| Survey::recovers(problem.plant, &problem.aim.goals, state, &|| budget.is_out_of_time()));
    let example = example.map(|state| Place::new(problem.system, &state));
    Some(LeftOut { boxes: unproved, states, example, recovers: recovers.map(|recovers| recovers[0]) })
}
