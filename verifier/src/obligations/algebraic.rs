//! The obligations of a certificate that has lemmas, where boxes would be too many.

use super::{Problem, Prover};
use crate::algebra::motion::{Loop, Motion};
use crate::algebra::span::Span;
use crate::algebra::sublevel::Sublevel;
use crate::certificate::{Goal, Lemma, Rule, Subject};
use crate::enclosure::interval::Ball;
use crate::region::{Ellipsoid, round_up};
use crate::report::{Failure, Obligation, Proof, Unproved};
use fearless_simd::prelude::*;

/// A certificate's lemmas, with what they are about.
pub(super) struct Algebra<'a> {
    problem: &'a Problem<'a>,
    closed_loop: Loop,
    obligation: Obligation,
    is_stopped: Box<dyn Fn() -> bool + 'a>,
}

impl Problem<'_> {
    /// If the certificate has lemmas, what `proof` makes of them.
    pub(super) fn by_algebra<S: Simd>(
        &self,
        prover: &Prover<S>,
        obligation: Obligation,
        proof: impl FnOnce(Algebra) -> Proof,
    ) -> Option<Proof> {
        (!self.certificate.lemmas.is_empty()).then(|| {
            let closed_loop = Loop::new(&self.certificate.system);
            let closed_loop =
                closed_loop.ok_or(unproved(obligation, "the loop is too large for an algebraic proof"))?;
            proof(Algebra {
                problem: self,
                closed_loop,
                obligation,
                is_stopped: Box::new(|| prover.guide.is_stopped()),
            })
        })
    }
}

impl Algebra<'_> {
    /// The motion is defined on S.
    pub fn defined(&self, c_max: f32) -> Proof {
        self.motion(&self.set(c_max)?).map(drop)
    }

    /// No path from S reaches the end of a range, but where the velocity points inward.
    pub fn faces(&self, c_max: f32) -> Proof {
        let set = self.set(c_max)?;
        self.require(self.closed_loop.keeps_ranges(&set, &self.motion(&set)?.paths()), "a path may leave a range")
    }

    /// Each constraint's range on S shows that it holds, or a lemma does.
    pub fn constraints(&self, c_max: f32) -> Proof {
        let (set, system) = (self.set(c_max)?, &self.problem.certificate.system);
        let mut motion = self.motion(&set)?;
        for index in 0..system.constraints.len() {
            for between_ticks in [false, true].into_iter().take(1 + usize::from(system.sampling.is_some())) {
                let value = self.closed_loop.constraint(&mut motion, index, between_ticks);
                if !value.is_some_and(|value| value.range.low() >= 0.0) {
                    let goal = Goal::Holds { constraint: index as u32, between_ticks };
                    let lemma = self.lemmas().find(|lemma| lemma.goal == goal && lemma.level >= c_max);
                    let lemma = lemma.ok_or(unproved(self.obligation, "no lemma shows that a constraint holds"))?;
                    self.check(lemma, &self.set(lemma.level)?)?;
                }
            }
        }
        Ok(())
    }

    /// V falls from `c_max` down to any inner level, or else to a level whose set lies inside every core.
    pub fn decrease(&self, c_min: Option<f32>, c_max: f32) -> Proof {
        let floor = self.descend(Subject::Set, c_max, |level| self.set(level))?;
        if let Some(c_min) = c_min {
            return self.require(floor <= c_min.into(), "the lemmas stop above the inner set");
        }
        let inner = self.set(round_up(floor))?;
        let holds = |(core, _): &(Ellipsoid, f64)| inner.reach_in_core(core).high() < 1.0;
        self.require(self.problem.cores().iter().all(holds), "the lemmas stop outside the core")
    }

    /// For a digital controller, `V <= c_min` maps into itself. V falls above the last lemma's floor. From at most that,
    /// the lemma puts the next V below `(1 - rate) V + rate * floor`.
    pub fn settled(&self, c_min: Option<f32>, c_max: f32) -> Proof {
        if c_min.is_some() && self.problem.ranges.period.is_some() { self.decrease(c_min, c_max) } else { Ok(()) }
    }

    /// On the core, V is below `c_max`, and each state is strictly within its range.
    pub fn lies_in_s(&self, core: &Ellipsoid, c_max: f32) -> Proof {
        let (core, set) = (Sublevel::of_core(core, 1.0), self.set(c_max)?);
        let is_within =
            |(i, [low, high]): (usize, &[Ball; 2])| low.high() < core.span(i).low() && core.span(i).high() < high.low();
        let is_below = (core.reach_in(&set, &core.parameters).power(2) + set.along_setpoints).high() < set.level;
        self.require(
            is_below && self.problem.ranges.states.iter().enumerate().all(is_within),
            "the core may reach outside the set",
        )
    }

    /// The inner set lies in the core, or the core's own norm falls on all of it that does not.
    pub fn leads_into(&self, index: usize, core: &Ellipsoid, level: f32) -> Proof {
        let reach = self.set(level)?.reach_in_core(core).power(2).high();
        if reach < 1.0 {
            return Ok(());
        }
        let top = round_up(reach);
        let floor = self.descend(Subject::Core(index as u32), top, |level| Ok(Sublevel::of_core(core, level)))?;
        self.require(floor <= 1.0, "the lemmas stop outside the core")
    }

    /// In the loop under a primary controller, where `errors` pairs states with parameters: an estimate that passes the rule allows only
    /// states within the ranges and within a lemma's level. From those, the loop keeps the ranges and the constraints through the tick,
    /// and the next V is below `(1 - rate) V + rate * floor`.
    pub fn handover(mut self, rule: &Rule, errors: &[[usize; 2]]) -> Proof {
        let (certificate, errors) = (&self.problem.certificate, self.closed_loop.errors(errors));
        let returns = |lemma: &Lemma| match lemma.goal {
            Goal::Falls { subject: Subject::UnderPrimary, floor, rate } => {
                (0.0..=1.0).contains(&rate) && floor <= certificate.c_max.into() && lemma.level <= certificate.c_max
            }
            Goal::Falls { .. } | Goal::Holds { .. } => false,
        };
        let lemma = certificate.lemmas.iter().find(|lemma| returns(lemma) && rule.network == certificate.network);
        let lemma = lemma.ok_or(unproved(self.obligation, "no lemma is about this rule"))?;
        let set = self.set(lemma.level)?;
        // The set reads only the first rows of V's factor, whose norm the errors add to.
        let reach = Span::from(rule.level).sqrt() + set.norm(&errors);
        let truth = |(&[low, high], &error): (&[f32; 2], &Span)| Span::new(low.into(), high.into()) - error;
        self.closed_loop.limits = rule.ranges.iter().zip(&errors).map(truth).collect();
        let is_in_range =
            |(truth, [low, high]): (&Span, &[Ball; 2])| low.high() <= truth.low() && truth.high() <= high.low();
        let is_within = self.closed_loop.limits.iter().zip(&self.closed_loop.ranges.states).all(is_in_range);
        let is_low = (reach.power(2) + set.along_setpoints).high() <= set.level;
        self.require(is_within && is_low, "the rule allows states that its lemma leaves out")?;
        self.check(lemma, &set)?;
        self.faces(lemma.level)?;
        let mut motion = self.motion(&set)?;
        let holds =
            |index| self.closed_loop.constraint(&mut motion, index, true).is_some_and(|value| value.range.low() >= 0.0);
        self.require((0..certificate.system.constraints.len()).all(holds), "a command may break a constraint")
    }

    /// Between two levels, V falls by at least `offset + slope * V`. A lemma's bound is linear too, so the ends decide.
    pub fn crosses(&self, levels: [f32; 2], offset: f64, slope: f64) -> Proof {
        let is_fast_enough = |lemma: &&Lemma| {
            let Goal::Falls { subject: Subject::Set, floor, rate } = lemma.goal else { return false };
            let lead = |v: Span| Span::from(rate) * (v - floor.into()) - (Span::from(slope) * v + offset.into());
            rate >= 0.0 && lemma.level >= levels[1] && levels.iter().all(|&level| lead(level.into()).low() >= 0.0)
        };
        let lemma = self.lemmas().find(is_fast_enough).ok_or(unproved(self.obligation, "no lemma has that rate"))?;
        self.check(lemma, &self.set(lemma.level)?)
    }

    /// From `V <= level` to the next tick, `sign * (state - bound) < 0`.
    pub fn confined(&self, level: f32, state: usize, sign: f64, bound: f64) -> Proof {
        let set = self.set(level)?;
        let values = self.motion(&set)?.paths().of(state).hull(set.span(state));
        self.require(
            if sign > 0.0 { values.high() < bound } else { values.low() > bound },
            "the state may pass the bound",
        )
    }

    /// Checks the lemmas by which V, or a core's squared norm, falls from `top`. Each must start where the last one stopped.
    /// Returns the level at which the last one stops.
    fn descend(&self, of: Subject, top: f32, set: impl Fn(f32) -> Result<Sublevel, Unproved>) -> Result<f64, Unproved> {
        let (mut reached, fastest) = (None, if self.problem.ranges.period.is_some() { 1.0 } else { f64::MAX });
        for lemma in self.lemmas() {
            if let Goal::Falls { subject, floor, rate } = lemma.goal
                && subject == of
            {
                let level = f64::from(lemma.level);
                self.require(level >= reached.unwrap_or(top.into()), "the lemmas leave out some levels")?;
                self.require(
                    (0.0..=fastest).contains(&rate) && floor < level,
                    "a lemma's rate or floor is out of range",
                )?;
                self.check(lemma, &set(lemma.level)?)?;
                reached = Some(floor);
            }
        }
        reached.ok_or(unproved(self.obligation, "the lemmas leave out some levels"))
    }

    fn check(&self, lemma: &Lemma, set: &Sublevel) -> Proof {
        let inequality = self.closed_loop.inequality(set, lemma.is_cubic, lemma.goal);
        let holds = inequality.is_some_and(|inequality| inequality.follows_from(&lemma.terms, &self.is_stopped));
        self.require(holds, if (self.is_stopped)() { "the budget ran out" } else { "a lemma's terms don't prove it" })
    }

    fn lemmas(&self) -> impl Iterator<Item = &Lemma> {
        self.problem.certificate.lemmas.iter()
    }

    fn set(&self, level: f32) -> Result<Sublevel, Unproved> {
        let set = Sublevel::of_v(&self.problem.certificate.network, &self.closed_loop.ranges, level);
        set.ok_or(unproved(self.obligation, "lemmas need a quadratic V"))
    }

    /// Expanded or not, as for the first lemma.
    fn motion<'s>(&self, set: &'s Sublevel) -> Result<Motion<'s>, Unproved> {
        let motion = self.closed_loop.motion(set, self.lemmas().next().is_some_and(|lemma| lemma.is_cubic));
        motion.ok_or(unproved(self.obligation, "the dynamics may be undefined on the set"))
    }

    fn require(&self, holds: bool, reason: &'static str) -> Proof {
        if holds { Ok(()) } else { Err(unproved(self.obligation, reason)) }
    }
}

/// Evidence that fails refutes nothing.
fn unproved(obligation: Obligation, reason: &'static str) -> Unproved {
    Unproved::Undecided(Failure { obligation, reason, point: None })
}
