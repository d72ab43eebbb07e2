//! Drives the proofs: budgets, progress, estimates of cost, and the search for a level.
//!
//! None of this is trusted, except that [`tighten`] leaves a certificate alone once it is proved.

mod estimator;
mod generation;
mod pilot;
mod retreat;
mod scout;

pub(crate) use pilot::Pilot;
pub use retreat::Retreat;

use crate::certificate::{Certificate, Claim};
use crate::enclosure::interval::Ball;
use crate::entry::verify_with;
use crate::kernel::batch::Levels;
use crate::obligations::{Problem, Prover, levels_of};
use crate::report::{Budget, Estimate, Obligation, Outcome, Report, Unproved};
use crate::simd::with_simd;
use estimator::Estimator;
use rayon::prelude::*;
use scout::Scout;

/// As [`verify`](crate::verify), but after a counterexample it moves the certificate's levels past that and starts again.
/// The outcome is [`Outcome::Proved`] only if a whole proof held for the certificate as this leaves it.
///
/// All tries together may examine twice the budget's boxes. A long proof gives up as soon as it is too slow for the deadline.
pub fn tighten(certificate: &mut Certificate, retreat: Retreat, budget: &Budget) -> Report {
    let (mut setbacks, mut first, mut left) = (Vec::new(), Obligation::Device, budget.boxes.saturating_mul(2));
    loop {
        let (levels, budget) = (levels_of(certificate), Budget { boxes: budget.boxes.min(left), ..*budget });
        let mut pilot = Pilot::new(&budget, Some(retreat), levels);
        let outcome = verify_with(certificate, first, &budget, &mut pilot);
        let Pilot { boxes, mut scout, .. } = pilot;
        setbacks.append(&mut scout.setbacks);
        left = left.saturating_sub(boxes + scout.examined);
        let may_retry = scout.levels != levels && scout.end.is_none() && left > 0 && !budget.is_out_of_time();
        if outcome != Outcome::Proved {
            set_levels(certificate, scout.levels);
        }
        match outcome {
            // What failed is the likeliest to fail again, so it goes first.
            Outcome::Undecided(failure) if may_retry => first = failure.obligation,
            outcome => return Report { outcome, boxes, setbacks },
        }
    }
}

/// Estimates the cost of the proof from a small sample of its boxes. This proves nothing.
/// As in [`tighten`], the levels move past each setback.
pub fn estimate_boxes(certificate: &mut Certificate, retreat: Retreat, budget: &Budget) -> Estimate {
    let (bytes, mut estimator) =
        (certificate.to_bytes(), Estimator::new(Scout::new(*budget, Some(retreat), levels_of(certificate))));
    let is_whole = Problem::new(&bytes).is_ok_and(|problem| problem.show_tasks(budget.simd(), &mut estimator));
    let Estimator { scout, boxes, tight_spots, .. } = estimator;
    set_levels(certificate, scout.levels);
    let failure = scout.end.map(|(Unproved::Refuted(failure) | Unproved::Undecided(failure))| failure);
    Estimate {
        boxes: is_whole.then_some(boxes),
        failure,
        examined: scout.examined,
        setbacks: scout.setbacks,
        tight_spots,
    }
}

/// The first of `cubes`, each a span for every state, on which V is not proved to fall wherever the state
/// is `epsilon` or more from V's centre. They are checked in parallel, each within `budget`. Levels play
/// no part, and no claim rests on this.
pub fn first_unproved_cube(
    certificate: &Certificate,
    cubes: &[Vec<Ball>],
    epsilon: f64,
    budget: &Budget,
) -> Option<usize> {
    let bytes = certificate.to_bytes();
    let Ok(problem) = Problem::new(&bytes) else { return Some(0) };
    cubes.par_iter().enumerate().by_exponential_blocks().find_map_first(|(index, cube)| {
        let guide = &mut Pilot::new(budget, None, Levels::NONE);
        with_simd!(budget.simd(), simd => problem.falls_on_cube(&mut Prover::new(simd, Levels::NONE, guide), cube, epsilon))
            .err()
            .map(|_| index)
    })
}

fn set_levels(certificate: &mut Certificate, levels: Levels) {
    certificate.c_max = levels.c_max;
    if let (Claim::Trap { c_min, .. } | Claim::Basin { inner: Some(c_min), .. }, Some(raised)) =
        (&mut certificate.claim, levels.c_min)
    {
        *c_min = raised;
    }
}
