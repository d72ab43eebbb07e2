//! The search for algebraic proofs: sums of squares, by semidefinite programming. The verifier checks all that it finds.

#![allow(missing_docs)]

mod basis;
mod multipliers;
mod semidefinite;
mod shaping;

pub use shaping::{Shape, Shaper};

use crate::tuning::squares::{BISECTIONS, MOST_MONOMIALS, SPARE_VARIABLES};
use basis::{Basis, largest};
use multipliers::{Multipliers, Task};
use nalgebra::DMatrix;
use roacert_verifier::algebra::inequality::Inequality;
use roacert_verifier::algebra::motion::Loop;
use roacert_verifier::algebra::span::Span;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Goal, Lemma};
use roacert_verifier::system::System;
use semidefinite::{Program, Solution};

/// The loop that proofs are sought for.
pub struct Setting<'a> {
    pub closed_loop: Loop,
    constraints: usize,
    /// The linearised loop's slowest decay: per second, or per tick.
    decay: f64,
    is_stopped: &'a (dyn Fn() -> bool + Sync),
}

/// An end of a state's range: the state, and 0 for low or 1 for high.
type End = (usize, usize);

impl<'a> Setting<'a> {
    /// `decay` is per second.
    pub fn new(system: &System, decay: f64, is_stopped: &'a (dyn Fn() -> bool + Sync)) -> Option<Self> {
        let decay = (decay * system.period().unwrap_or(1.0)).min(system.period().map_or(f64::MAX, |_| 1.0));
        Some(Self { closed_loop: Loop::new(system)?, constraints: system.constraints.len(), decay, is_stopped })
    }

    /// A lemma that proves `goal` on `set`, whose level is an f32. The goal's rate is chosen here: with a `gain` for it, the highest.
    pub fn lemma(&self, set: &Sublevel, is_cubic: bool, mut goal: Goal, gain: f64) -> Option<Lemma> {
        let (inequality, mut program) = (self.closed_loop.inequality(set, is_cubic, goal)?, Program::default());
        let posed = Task { gain, ..self.task(set, &inequality, goal)? }.pose(&mut program);
        let is_proof = |solution: &Solution| solution.is_feasible && posed.margin(solution) > 0.0;
        let solution = program.solve(|solution| gain == 0.0 && is_proof(solution), self.is_stopped)?;
        let solution = Some(solution).filter(is_proof)?;
        let multipliers = posed.multipliers(&inequality, &solution);
        if let Goal::Falls { rate, .. } = &mut goal {
            *rate += multipliers.rate;
        }
        Some(Lemma { level: set.level as f32, is_cubic, goal, terms: posed.terms(multipliers, &solution)? })
    }

    /// The ends of ranges that `set` must keep clear of, and the goals of constraints that its ranges don't settle.
    pub fn needs(&self, set: &Sublevel, is_cubic: bool) -> Option<(Vec<End>, Vec<Goal>)> {
        let (closed_loop, mut motion) = (&self.closed_loop, self.closed_loop.motion(set, is_cubic)?);
        let ends = (0..set.states()).flat_map(|i| [(i, 0), (i, 1)]);
        let ends = ends.filter(|&(i, end)| !closed_loop.points_inward(&motion, i, end)).collect();
        let mut goals = Vec::new();
        for between_ticks in [false, true].into_iter().take(1 + usize::from(closed_loop.ranges.period.is_some())) {
            for constraint in 0..self.constraints {
                if closed_loop.constraint(&mut motion, constraint, between_ticks)?.range.low() < 0.0 {
                    goals.push(Goal::Holds { constraint: constraint as u32, between_ticks });
                }
            }
        }
        Some((ends, goals))
    }

    /// For each of `ends`, the logarithm of how many times further paths from `set` could reach.
    pub fn rooms(&self, set: &Sublevel, is_cubic: bool, ends: &[End]) -> Option<Vec<f64>> {
        let motion = self.closed_loop.motion(set, is_cubic)?;
        Some(self.rooms_of(set, &Vec::from_iter((0..set.states()).map(|i| self.closed_loop.path(&motion, i))), ends))
    }

    fn rooms_of(&self, set: &Sublevel, paths: &[Span], ends: &[End]) -> Vec<f64> {
        let room = |&(i, end): &End| {
            let (centre, limit) = (set.centre[i].middle(), self.closed_loop.ranges.states[i][end].middle);
            let share = |span: Span| (([span.low(), span.high()][end] - centre) / (limit - centre)).max(1e-9);
            // An update's range stops growing where the set passes the end, which would leave a search no slope.
            let is_stuck = self.closed_loop.is_updated(i) && share(paths[i]) > 1.0;
            -(share(paths[i]) * if is_stuck { share(set.span(i)).max(1.0) } else { 1.0 }).ln()
        };
        ends.iter().map(room).collect()
    }

    /// The task of proving `goal` as it stands. None if the Gram matrix would be too large.
    fn task<'t>(&self, set: &Sublevel, inequality: &'t Inequality, goal: Goal) -> Option<Task<'t>> {
        let (n, level, metric) = (set.states(), set.level, set.metric());
        let factor = DMatrix::from_fn(n, n, |i, j| metric[i][j].middle() / level).cholesky()?.l().transpose();
        let (unit, fastest) = match goal {
            Goal::Falls { .. } => {
                (self.decay * level, Some(self.closed_loop.ranges.period.map_or(f64::INFINITY, |_| 1.0)))
            }
            Goal::Holds { .. } => (largest(inequality, &inequality.goal), None),
        };
        let basis = Some(Basis::new(inequality, n, unit)).filter(|basis| basis.monomials.len() <= MOST_MONOMIALS)?;
        Some(Task {
            inequality,
            basis,
            unit,
            factor,
            level,
            fastest,
            gain: 0.0,
            spare_variables: SPARE_VARIABLES,
            last: Multipliers::default(),
            sensitivities: Vec::new(),
        })
    }
}

/// What `attempt` gives at the greatest factor that it takes, from 1 to `most`, by a few bisections.
pub fn furthest<T>(most: f64, attempt: impl Fn(f64) -> Option<T>) -> Option<T> {
    let (mut best, mut ends) = (None, [1.0, most]);
    for _ in 0..BISECTIONS {
        let middle = (ends[0] * ends[1]).sqrt();
        let found = attempt(middle);
        ends[usize::from(found.is_none())] = middle;
        best = found.or(best);
    }
    best
}
