//! The search for algebraic proofs: sums of squares, by semidefinite programming. The verifier checks all that it finds.

#![allow(missing_docs)]

mod basis;
mod multipliers;
mod rooms;
mod semidefinite;
mod shaping;

pub use rooms::Rooms;
pub use shaping::{Shape, Shaper};

use crate::tuning::squares::{BISECTIONS, MOST_MONOMIALS, SPARE_VARIABLES};
use basis::{Basis, largest};
use multipliers::{Multipliers, Task};
use nalgebra::DMatrix;
use roacert_verifier::algebra::inequality::Inequality;
use roacert_verifier::algebra::motion::Loop;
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

    /// The goals of the constraints that their ranges on `set` don't settle.
    pub fn constraint_goals(&self, set: &Sublevel, is_cubic: bool) -> Option<Vec<Goal>> {
        let (closed_loop, mut goals) = (&self.closed_loop, Vec::new());
        let mut motion = closed_loop.motion(set, is_cubic)?;
        for between_ticks in [false, true].into_iter().take(1 + usize::from(closed_loop.ranges.period.is_some())) {
            for constraint in 0..self.constraints {
                if closed_loop.constraint(&mut motion, constraint, between_ticks)?.range.low() < 0.0 {
                    goals.push(Goal::Holds { constraint: constraint as u32, between_ticks });
                }
            }
        }
        Some(goals)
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
