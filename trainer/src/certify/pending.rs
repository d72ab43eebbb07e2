//! Proposals whose proofs are too dear to run after every round, and when to run them.

use super::proposal::{Levels, Proposal, value};
use super::prover::Prover;
use crate::tuning::proving::*;

/// One network's proposals that are not proved yet.
pub struct Pending {
    /// The best comes last.
    proposals: Vec<Proposal>,
    /// The share of the final proof's boxes that proofs on the way may still take.
    credit: f64,
    /// The boxes that the final proof should take, and the fewest that any proposal has needed.
    aimed: f64,
    fewest: f64,
    /// The terms that a box of their proofs computes.
    terms: f64,
    /// The power of its boxes that a proposal's volume goes as, when its level is lowered.
    volume_by_boxes: f64,
    /// Whether a final proof has succeeded.
    has_proved: bool,
}

impl Pending {
    pub fn new(aimed: f64, terms: f64) -> Self {
        Self {
            proposals: Vec::new(),
            credit: AT_ONCE,
            aimed,
            fewest: f64::INFINITY,
            terms,
            volume_by_boxes: VOLUME_BY_BOXES,
            has_proved: false,
        }
    }

    /// The boxes that the final proof should take. Rough dynamics make even the smoothest network dear, and get more.
    pub fn boxes(&self) -> f64 {
        if self.fewest.is_finite() { (HEADROOM * self.fewest).min(AMPLE).max(self.aimed) } else { self.aimed }
    }

    /// Notes what a proposal at its own level would take.
    pub fn note_cost(&mut self, boxes: f64) {
        self.fewest = self.fewest.min(boxes);
    }

    pub fn best(&self) -> Option<&Proposal> {
        self.proposals.last()
    }

    /// The boxes to leave time for. The best proposal often has a lucky estimate, so its equals have a say.
    pub fn likely_boxes(&self) -> f64 {
        let Some(best) = self.best() else { return 0.0 };
        let equals = self.proposals.iter().filter(|one| one.worth.min(best.worth) >= EQUAL * one.worth.max(best.worth));
        (equals.clone().map(|one| one.boxes).sum::<f64>() / equals.count() as f64).max(best.boxes)
    }

    /// Ranks a proposal by its worth, less if its level would have to come down to fit `boxes`.
    pub fn add(&mut self, proposal: Proposal, boxes: f64) {
        let power = self.volume_by_boxes;
        let merit = |one: &Proposal| one.worth / (one.boxes / (EXPECTED_EXCESS * boxes)).max(1.0).powf(power);
        self.proposals.push(proposal);
        self.proposals.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
        self.proposals.drain(..self.proposals.len().saturating_sub(MOST_PENDING));
    }

    /// After a round, proves the best that the credit allows. The final proof should take `boxes`.
    pub fn prove_on_the_way(&mut self, prover: &mut Prover, boxes: f64) {
        self.credit += ON_THE_WAY / prover.problem.effort.rounds as f64;
        let allowed = self.credit * boxes;
        self.proposals.retain(|proposal| proposal.worth > prover.worth());
        let is_due = |one: &Proposal| {
            let is_a_gain = one.worth > WORTH_A_PROOF_ON_THE_WAY * prover.worth()
                || prover.problem.coverage(one.worth) >= prover.problem.effort.complete;
            is_a_gain && one.boxes <= allowed.max(boxes.min(CHEAP))
        };
        let mut chosen = self.proposals.iter().rposition(is_due).map(|index| self.proposals.remove(index));
        let is_far_ahead = |best: &&Proposal| best.worth > FAR_AHEAD * prover.worth() && self.credit > AT_ONCE;
        if let Some(best) = self.best().filter(is_far_ahead).filter(|_| chosen.is_none()).cloned() {
            chosen = self.cut_down(prover, &best, allowed).filter(|cut| cut.worth * FAR_AHEAD > best.worth);
            self.credit = 0.0;
        }
        if let Some(proposal) = chosen.filter(|proposal| proposal.worth > prover.worth()) {
            self.credit -= (proposal.boxes / boxes).min(self.credit);
            prover.prove(proposal, MOST_EXCESS * boxes);
        }
    }

    /// Proves the best, and tells whether it had violations that samples missed and that are worth a repair. They are in
    /// all the proposals so far. At a deep one the proof gives up, and just this proposal is kept, at a level below it.
    pub fn refute_or_prove(&mut self, prover: &mut Prover) -> bool {
        let Some(best) = self.take_affordable(prover) else { return false };
        let (network, levels) = (best.certificate.network.clone(), best.levels(0.0));
        let promise = if best.dearness() < REPAIRABLE.0 { best.worth } else { 0.0 };
        let has_time_for_another = prover.schedule.allows(2.0 * best.boxes, self.terms, 1.0) >= 2.0 * best.boxes;
        let is_proved = self.prove(prover, if has_time_for_another { best.insisting(LEVEL_KEPT) } else { best });
        if is_proved && prover.worth() < REPAIRABLE.1 * promise {
            self.proposals.clear();
            return true;
        }
        let violation = prover.failure().and_then(|failure| failure.point.as_ref()).filter(|_| !is_proved);
        let Some(start) = violation.map(|point| value(&network, &point.state) * (1.0 - levels.step as f32)) else {
            return false;
        };
        self.proposals.clear();
        if let Some(lower) = prover.assess(&network, Levels { start, ..levels }) {
            self.add(lower, self.boxes());
        }
        true
    }

    /// Proves the best at whatever level holds, and the next ones while they promise enough more.
    pub fn prove_the_rest(&mut self, prover: &mut Prover) {
        for _ in 0..MOST_TRIES {
            let Some(best) = self.take_affordable(prover) else { break };
            self.prove(prover, best);
        }
    }

    fn prove(&mut self, prover: &mut Prover, proposal: Proposal) -> bool {
        let budget = MOST_EXCESS * self.boxes().max(proposal.boxes / EXPECTED_EXCESS);
        let is_proved = prover.prove(proposal, budget);
        self.has_proved |= is_proved;
        is_proved
    }

    /// The best that is worth its proof, cut down if that is too dear.
    fn take_affordable(&mut self, prover: &mut Prover) -> Option<Proposal> {
        let aimed = self.boxes();
        loop {
            let likely = self.likely_boxes();
            let mut best = self.proposals.pop().filter(|_| !prover.schedule.is_stopped())?;
            if best.worth <= prover.worth() * (1.0 + f64::from(self.has_proved) * WORTH_ANOTHER_PROOF * best.dearness())
            {
                continue;
            }
            if prover.schedule.allows(likely, self.terms, 1.0) < likely {
                best.boxes = likely;
            }
            let most = (MOST_EXCESS * aimed).min(MOST).max(EXPECTED_EXCESS * aimed);
            let within_reach = prover.schedule.allows(best.boxes.min(most), self.terms, 1.0);
            let boxes = within_reach.min(EXPECTED_EXCESS * aimed);
            if best.boxes <= boxes {
                return Some(best);
            }
            // Cuts take several estimates, and so yet more of the time. An earlier proposal may be as good as a cut would be.
            let if_cut = best.worth * (boxes / best.boxes).powf(VOLUME_BY_TIME);
            let is_as_good = |one: &Proposal| one.boxes <= boxes && one.worth >= if_cut;
            if within_reach < best.boxes.min(most) && self.proposals.iter().any(is_as_good) {
                continue;
            }
            // The time left keeps shrinking, so this leaves some room.
            match self.cut_down(prover, &best, 0.9 * boxes) {
                Some(cut) if best.boxes > within_reach || cut.worth >= WORTH_A_CUT * best.worth => {
                    // Those behind it that are nearly as dear would do no better.
                    self.proposals.retain(|proposal| proposal.boxes <= boxes.max(best.boxes / TELLING_CUT));
                    if cut.worth >= LEAST_CUT * best.worth || prover.worth() == 0.0 {
                        self.add(cut, boxes / EXPECTED_EXCESS)
                    }
                }
                // Where most boxes lie deep in the set, a lower level loses much and saves little.
                _ if best.boxes <= within_reach => return Some(best),
                _ => {}
            }
        }
    }

    /// The proposal at a lower level, whose proof should take at most `boxes`.
    fn cut_down(&mut self, prover: &mut Prover, whole: &Proposal, boxes: f64) -> Option<Proposal> {
        let cut = prover.afford(&whole.certificate.network, whole.levels(0.99 * whole.certificate.c_max), boxes)?;
        if whole.boxes > TELLING_CUT * cut.boxes && cut.worth > 0.0 {
            self.volume_by_boxes =
                ((whole.worth / cut.worth).ln() / (whole.boxes / cut.boxes).ln()).max(VOLUME_BY_BOXES);
        }
        Some(cut)
    }
}
