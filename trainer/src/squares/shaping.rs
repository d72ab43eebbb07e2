//! Shapes an ellipsoid so that it is as large as an algebraic proof allows.
//!
//! The proof's conditions are linear in the multipliers, and smooth in the ellipsoid. Each round linearises them in the ellipsoid,
//! at the last round's multipliers, and solves for a step in both.

use super::Setting;
use super::multipliers::{Multipliers, Sensitivity, Task};
use super::rooms::{End, Rooms};
use super::semidefinite::{Block, Program, Symmetric};
use crate::tuning::squares::*;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use roacert_verifier::algebra::inequality::Inequality;
use roacert_verifier::algebra::polynomial::Polynomial;
use roacert_verifier::algebra::span::Span;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Goal, Subject};
use roacert_verifier::enclosure::interval::Ball;
use std::f64::consts::FRAC_PI_2;

/// The set `|factor * offset| <= 1`, on which that norm's square is to fall down to `floor`.
#[derive(Clone)]
pub struct Shape {
    pub factor: DMatrix<f64>,
    pub floor: f64,
}

/// A search for the best shape.
pub struct Shaper<'a> {
    setting: &'a Setting<'a>,
    /// A set with the right centre.
    centre: Sublevel,
    pub shape: Shape,
    /// With an inner set, the price of its width. The floor is then a variable.
    inner_price: Option<f64>,
    /// The goals so far, each with its last multipliers.
    goals: Vec<(Goal, Option<Multipliers>)>,
    /// Whether those are for cubics.
    is_cubic: bool,
    /// Of all rounds so far.
    work: f64,
}

/// What the conditions are at one shape.
struct Conditions {
    inequalities: Vec<Inequality>,
    /// For each end, the logarithm of how many times further the set could reach.
    rooms: Vec<f64>,
    worth: f64,
}

impl Shape {
    /// How each coordinate of a step changes the metric in radii. They are orthonormal.
    fn directions(&self) -> Vec<(usize, usize, f64)> {
        let entries = (0..self.factor.nrows()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        entries.map(|(i, j)| (i, j, if i == j { 0.5 } else { 0.5f64.sqrt() })).collect()
    }

    /// A coordinate beyond the directions is the floor's relative change.
    fn after(&self, step: &DVector<f64>) -> Option<Self> {
        let (mut half, directions) =
            (DMatrix::identity(self.factor.nrows(), self.factor.nrows()) * 0.5, self.directions());
        directions.iter().zip(step).for_each(|(&(i, j, weight), x)| half[(i, j)] += weight * x);
        let factor = (&half + half.transpose()).cholesky()?.l().transpose() * &self.factor;
        Some(Self { factor, floor: self.floor * (1.0 + step.get(directions.len()).unwrap_or(&0.0)) })
    }
}

impl<'a> Shaper<'a> {
    pub fn new(setting: &'a Setting<'a>, centre: Sublevel, shape: Shape, inner_price: Option<f64>) -> Self {
        let goals = vec![(Goal::Falls { subject: Subject::Set, floor: 0.0, rate: 0.0 }, None)];
        Self { setting, centre, shape, inner_price, goals, is_cubic: false, work: 0.0 }
    }

    /// Runs rounds, while it `goes_on` with the share that is done, until the steps are short. Tells whether a proof is worth trying then.
    /// It is not if the conditions held before, and these rules can't even show that.
    pub fn improve(&mut self, stage: &Stage, goes_on: impl Fn(f64) -> bool) -> bool {
        let (has_held, &Stage { is_cubic, mut stride, rounds, settled, work, .. }) = (self.holds(), stage);
        if std::mem::replace(&mut self.is_cubic, is_cubic) != is_cubic {
            self.goals.iter_mut().for_each(|(_, last)| *last = None);
        }
        let mut last: Option<(Shape, DVector<f64>)> = None;
        for round in (0..rounds).take_while(|&round| goes_on(round as f64 / rounds as f64)) {
            let step = self.step(stage, stride);
            let (from, step) = match (step, last.take()) {
                (Some(step), Some((_, before))) => {
                    // Steps that turn back have overshot.
                    let agreement = step.dot(&before) / (step.norm() * before.norm()).max(f64::MIN_POSITIVE);
                    stride =
                        (stride * if agreement < 0.0 { SHORTER } else { LONGER.powf(agreement) }).min(LONGEST_STRIDE);
                    (self.shape.clone(), step)
                }
                (Some(step), None) => (self.shape.clone(), step),
                (None, Some((from, before))) => {
                    stride *= SHORTER;
                    (from, before * SHORTER)
                }
                (None, None) => return false,
            };
            if round == 0 && has_held && !self.holds() {
                return false;
            }
            self.shape = from.after(&step).unwrap_or_else(|| from.clone());
            if round > 0 && step.norm() < settled || self.work > work {
                break;
            }
            last = Some((from, step));
        }
        self.goals[0].1.is_some()
    }

    /// Whether V fell at the last round.
    fn holds(&self) -> bool {
        self.goals[0].1.as_ref().is_some_and(|last| last.spare > -self.setting.decay * DOUBT)
    }

    /// The set at a shape.
    pub fn set(&self, shape: &Shape) -> Sublevel {
        self.centre.reshaped(|i, j| shape.factor[(i, j)])
    }

    fn step(&mut self, &Stage { is_cubic, spare_variables, .. }: &Stage, stride: f64) -> Option<DVector<f64>> {
        let set = self.set(&self.shape);
        // Once a constraint has a goal it keeps it, so that rounds don't alternate.
        let mut goals = self.setting.constraint_goals(&set, is_cubic)?;
        goals.retain(|goal| self.goals.iter().all(|(known, _)| known != goal));
        self.goals.extend(goals.into_iter().map(|goal| (goal, None)));
        let closed_loop = &self.setting.closed_loop;
        let ends = &Rooms { closed_loop, set: &set, paths: &closed_loop.motion(&set, is_cubic)?.paths() }.near_ends();
        let (here, directions) = (self.conditions(&self.shape, is_cubic, ends)?, self.shape.directions());
        let count = directions.len() + usize::from(self.inner_price.is_some());
        // The first round only finds multipliers.
        let moving = if self.goals[0].1.is_some() { count } else { 0 };
        let difference = |k: usize| {
            let [below, above] = [-NUDGE, NUDGE].map(|nudge| {
                let shape = self.shape.after(&DVector::from_fn(count, |i, _| nudge * f64::from(i == k)))?;
                self.conditions(&shape, is_cubic, ends).filter(|_| !(self.setting.is_stopped)())
            });
            let (below, above, scale) = (below?, above?, 0.5 / NUDGE);
            let rests = self.rests(&above).into_iter().zip(self.rests(&below));
            let rooms = above.rooms.iter().zip(&below.rooms).map(|(above, below)| (above - below) * scale);
            let rests = rests.map(|(above, below)| &(&above - &below) * Span::from(scale));
            Some((Vec::from_iter(rests), Vec::from_iter(rooms), (above.worth - below.worth) * scale))
        };
        let differences: Vec<_> = (0..moving).into_par_iter().map(difference).collect::<Option<_>>()?;

        let mut program = Program::default();
        differences.iter().for_each(|(_, _, gain)| _ = program.variable(*gain, 0.5 / stride));
        if moving > 0 {
            self.confine(&mut program, &directions, stride);
            for (k, room) in here.rooms.iter().enumerate() {
                let shortfall = program.variable(-PENALTY, 0.0);
                program.require_nonnegative(0.0, [(shortfall, 1.0)]);
                let slopes = differences.iter().map(|(_, rooms, _)| rooms[k]).enumerate();
                program.require_nonnegative(*room, slopes.chain([(shortfall, 1.0)]));
            }
        }
        let pose = |(k, (inequality, (goal, last))): (usize, (&Inequality, &(Goal, Option<Multipliers>)))| {
            let sensitivity = |(variable, (rests, ..)): (usize, &(Vec<Polynomial>, _, _))| Sensitivity {
                variable,
                rest: rests[k].clone(),
                metric: Vec::from_iter(directions.get(variable).copied()),
            };
            let sensitivities = differences.iter().enumerate().map(sensitivity).collect();
            let task = self.setting.task(&set, inequality, *goal)?;
            Some(
                Task { last: last.clone().unwrap_or_default(), sensitivities, spare_variables, ..task }
                    .pose(&mut program),
            )
        };
        let posed: Vec<_> = here.inequalities.iter().zip(&self.goals).enumerate().map(pose).collect::<Option<_>>()?;
        let (variables, rows) = program.size();
        self.work += WORK.0 * (rows.pow(2) * set.states().pow(3)) as f64 * f64::from(moving > 0)
            + WORK.1 * (variables as f64).powi(3);
        let solution = program.solve(|_| false, self.setting.is_stopped)?;
        for ((_, last), (posed, inequality)) in self.goals.iter_mut().zip(posed.iter().zip(&here.inequalities)) {
            *last = Some(posed.multipliers(inequality, &solution));
        }
        Some(DVector::from_fn(count, |k, _| if k < moving { solution.values[k] } else { 0.0 }))
    }

    fn conditions(&self, shape: &Shape, is_cubic: bool, ends: &[End]) -> Option<Conditions> {
        let set = self.set(shape);
        let inequality = |(goal, last): &(Goal, Option<Multipliers>)| {
            let rate = last.as_ref().map_or(0.0, |last| last.rate);
            let goal = if let Goal::Falls { subject, .. } = *goal {
                Goal::Falls { subject, floor: shape.floor, rate }
            } else {
                *goal
            };
            self.setting.closed_loop.inequality(&set, is_cubic, goal)
        };
        // The logarithm of the volume, less a price for the inner set's width. The widest states count most.
        let width = |price: f64| {
            let share = |(extent, [low, high]): (&Span, &[Ball; 2])| 2.0 * extent.high() / (high.middle - low.middle);
            let shares = set.extents.iter().zip(&self.setting.closed_loop.ranges.states).map(share);
            let widest = shares.map(|share| share.powi(4)).sum::<f64>().powf(0.25);
            (shape.floor.sqrt() * widest + NARROW).ln() * price * set.states() as f64
        };
        // Beyond an end that it may pass, the set gains nothing. Each state is about normally distributed over it.
        let within = |(i, ends): (usize, &[Ball; 2])| {
            let spread = set.extents[i].high() * (FRAC_PI_2 / (set.states() + 2) as f64).sqrt();
            let side = |end: &Ball| 0.5 * (1.0 + (spread / (end.middle - set.centre[i].middle())).powi(4)).powf(-0.25);
            ends.iter().map(side).sum::<f64>() / shape.factor[(i, i)].abs()
        };
        let volume: f64 = self.setting.closed_loop.ranges.states.iter().enumerate().map(within).map(f64::ln).sum();
        let inequalities: Vec<_> = self.goals.iter().map(inequality).collect::<Option<_>>()?;
        let rooms = Rooms { closed_loop: &self.setting.closed_loop, set: &set, paths: &inequalities[0].paths };
        Some(Conditions {
            rooms: ends.iter().map(|&end| rooms.at(end)).collect(),
            inequalities,
            worth: volume - self.inner_price.map_or(0.0, width),
        })
    }

    /// Each goal less its last multipliers' terms.
    fn rests(&self, conditions: &Conditions) -> Vec<Polynomial> {
        let rest = |(inequality, (_, last)): (&Inequality, &(Goal, Option<Multipliers>))| {
            last.as_ref().map_or_else(|| inequality.goal.clone(), |last| last.rest(inequality))
        };
        conditions.inequalities.iter().zip(&self.goals).map(rest).collect()
    }

    /// Keeps the step where the linearisation holds, and the floor below the rim.
    fn confine(&self, program: &mut Program, directions: &Symmetric, stride: f64) {
        let (size, reach) = (self.shape.factor.nrows(), TRUST * stride);
        for sign in [-1.0, 1.0] {
            let columns = directions.iter().map(|&(i, j, weight)| vec![(i, j, sign * weight)]).enumerate().collect();
            program.require(Block { size, constant: (0..size).map(|i| (i, i, 0.5 * reach)).collect(), columns });
        }
        if self.inner_price.is_some() {
            program.require_nonnegative(reach, [(directions.len(), 1.0)]);
            program.require_nonnegative(reach.min(HIGHEST_FLOOR / self.shape.floor - 1.0), [(directions.len(), -1.0)]);
        }
    }
}
