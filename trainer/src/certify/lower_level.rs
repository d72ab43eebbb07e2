//! The hand-over rule of a certificate with lemmas: V itself, at a lower level.

use super::Schedule;
use crate::squares::{Setting, furthest};
use crate::tuning::squares::{LOWEST_RULE, RULE_ROOM};
use roacert_model::UnderPrimary;
use roacert_verifier::algebra::span::Span;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Certificate, Goal, Rule, Subject};
use roacert_verifier::{Outcome, verify_handover};

/// The certificate with a proved rule, at the highest level that is found.
pub fn with_rule(certificate: &Certificate, schedule: &Schedule) -> Option<Certificate> {
    let (UnderPrimary { system, errors }, c_max) = (certificate.system.under_primary(), certificate.c_max);
    let is_stopped = &|| schedule.is_stopped();
    // One tick may do all the harm, so that is the scale of this goal.
    let mut setting = Setting::new(&system, system.period()?.recip(), is_stopped)?;
    let (exact, errors) = (setting.closed_loop.ranges.clone(), setting.closed_loop.errors(&errors));
    let set = |level| Sublevel::of_v(&certificate.network, &exact, level);
    let (blur, drift) =
        (set(c_max)?.norm(&errors).high() as f32, setting.closed_loop.motion(&set(c_max)?, false)?.paths().drift);
    // The rule keeps as far from each end as an error and a tick can take the state.
    let mut ranges = certificate.inner_ranges.clone();
    for (i, (limit, [low, high])) in setting.closed_loop.limits.iter_mut().zip(&mut ranges).enumerate() {
        let reach = drift[i] * Span::new(0.0, RULE_ROOM) - errors[i];
        *low = (f64::from(*low) - reach.low()) as f32;
        *high = (f64::from(*high) - reach.high()) as f32;
        (*low, *high) = (low.next_up().next_up(), high.next_down().next_down());
        *limit = Span::new((*low).into(), (*high).into()) - errors[i];
    }
    let attempt = |level: f32| {
        let goal = Goal::Falls { subject: Subject::UnderPrimary, floor: c_max.into(), rate: 0.0 };
        let lemma = setting.lemma(&set(1.0001 * (level.sqrt() + blur).powi(2))?, false, goal, 0.0)?;
        let rule = Rule {
            network: certificate.network.clone(),
            ranges: ranges.clone(),
            level,
            near: (c_max.sqrt() + blur).powi(2),
        };
        let draft = Certificate {
            rule: Some(rule),
            lemmas: [&certificate.lemmas[..], &[lemma]].concat(),
            ..certificate.clone()
        };
        (verify_handover(&draft, &schedule.budget()).outcome == Outcome::Proved).then_some(draft)
    };
    let coarse = furthest(LOWEST_RULE.recip(), |by| attempt(c_max * (LOWEST_RULE * by) as f32))?;
    let level = coarse.rule.as_ref()?.level;
    furthest(LOWEST_RULE.recip().powf(0.125), |by| attempt(level * by as f32)).or(Some(coarse))
}
