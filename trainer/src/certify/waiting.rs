//! Offers whose proofs are too dear to run after every round, and when to run them.

use super::Limit;
use super::prover::{Offer, Prover, value};
use crate::learn::effort::Effort;

/// A proof of this many boxes is quicker than a round of learning.
const CHEAP: f64 = 2e5;
/// How far a proof may be expected to pass the boxes that learning aimed at, and how far it may really.
const EXPECTED_EXCESS: f64 = 1.3;
const MOST_EXCESS: f64 = 3.0;
/// A dear offer that is within reach is cut down only if it keeps this much of its worth.
const WORTH_A_CUT: f64 = 0.9;
const CHOOSY_TRIES: usize = 4;
/// After one final proof, another must promise this many times the worth.
const WORTH_ANOTHER_PROOF: f64 = 1.25;
/// Only the best few are kept, since ranking one again takes several estimates.
const MOST_OFFERS: usize = 8;

/// How long [`Waiting::prove_the_best`] goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tries {
    /// It stops at a deep violation, and keeps only that offer, at a level below it.
    UntilRefuted,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// No offer is left that is worth a proof.
    Done,
    Refuted,
}

/// Offers that are not proved yet.
#[derive(Default)]
pub struct Waiting {
    /// The best comes last.
    offers: Vec<Offer>,
    /// Boxes that proofs on the way may still take.
    credit: f64,
}

impl Waiting {
    pub fn best(&self) -> Option<&Offer> {
        self.offers.last()
    }

    /// Ranks an offer by its worth, less if its level would have to come down to fit `boxes`.
    pub fn add(&mut self, offer: Offer, boxes: f64) {
        let merit = |offer: &Offer| offer.worth / (offer.boxes / (EXPECTED_EXCESS * boxes)).max(1.0).powf(0.2);
        self.offers.push(offer);
        self.offers.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
        self.offers.drain(..self.offers.len().saturating_sub(MOST_OFFERS));
    }

    /// After a round. These proofs take a fixed share of `boxes`, so that an early stop has something to keep.
    pub fn prove_on_the_way(&mut self, prover: &mut Prover, effort: &Effort, boxes: f64) {
        self.credit += 0.4 * boxes / effort.rounds as f64;
        self.offers.retain(|offer| offer.worth > prover.worth());
        let mut chosen = self.offers.pop_if(|offer| offer.boxes <= self.credit.max(boxes.min(CHEAP)));
        let is_far_ahead = |offer: &&Offer| offer.worth > 8.0 * prover.worth() && self.credit > 0.1 * boxes;
        if let Some(Offer { certificate, worth, .. }) = self.best().filter(is_far_ahead).filter(|_| chosen.is_none()) {
            let cut = prover.afford(&certificate.network, [certificate.c_max, 0.4], effort.retreat, self.credit);
            chosen = cut.filter(|cut| cut.worth > 0.1 * worth).map(|cut| cut.limited_by(Limit::ProofCost));
            self.credit = 0.0;
        }
        if let Some(offer) = chosen.filter(|offer| offer.worth > prover.worth()) {
            self.credit -= offer.boxes.min(self.credit);
            prover.prove(offer, MOST_EXCESS * boxes);
        }
    }

    /// After learning a network of `weights` weights. Samples can miss a deep violation, which would
    /// take much of an offer's worth. So the first tries give up on one, and the offer is ranked again.
    pub fn prove_the_best(&mut self, prover: &mut Prover, effort: &Effort, weights: usize, until: Tries) -> Verdict {
        let mut tries = 0;
        while let Some(offer) = self.offers.pop().filter(|_| tries < CHOOSY_TRIES + 2 && !prover.monitor.is_stopped()) {
            // Estimates are rough, and a proof that meets the deadline is lost whole.
            let in_time = prover.boxes_in(0.75 * (1.0 - prover.monitor.time_used()), weights);
            let (boxes, most) = (in_time.min(EXPECTED_EXCESS * effort.boxes), MOST_EXCESS * effort.boxes);
            if offer.worth <= prover.worth() * if tries == 0 { 1.0 } else { WORTH_ANOTHER_PROOF } {
                continue;
            }
            if offer.boxes > boxes {
                let is_out_of_reach = prover.monitor.hurries(offer.boxes > in_time) || offer.boxes > most;
                // The time left keeps shrinking, so this leaves some room.
                let cut = cut_down(prover, &offer, 0.9 * boxes, effort);
                // Where most boxes lie deep in the set, a lower level loses much and saves little.
                let cut = cut.filter(|cut| is_out_of_reach || cut.worth >= WORTH_A_CUT * offer.worth);
                if is_out_of_reach || cut.is_some() {
                    cut.into_iter().for_each(|cut| self.add(cut, boxes / EXPECTED_EXCESS));
                    continue;
                }
            }
            tries += 1;
            let network = offer.certificate.network.clone();
            let is_choosy = tries <= CHOOSY_TRIES && !prover.monitor.hurries(in_time <= 2.0 * offer.boxes);
            let budget = most.max(offer.boxes * MOST_EXCESS / EXPECTED_EXCESS);
            if prover.prove(if is_choosy { offer.insisting(0.88) } else { offer }, budget) {
                continue;
            }
            let violation = prover.failure.as_ref().and_then(|failure| failure.point.as_ref()).filter(|_| is_choosy);
            let level = violation.map(|point| value(&network, &point.state) * (1.0 - effort.retreat as f32));
            let is_for_learning = until == Tries::UntilRefuted && level.is_some();
            if is_for_learning {
                self.offers.clear();
            }
            if let Some(lower) = level.and_then(|level| prover.assess(&network, [level, 0.0], effort.retreat)) {
                self.add(lower, effort.boxes);
            }
            if is_for_learning {
                return Verdict::Refuted;
            }
        }
        self.offers.clear();
        Verdict::Done
    }
}

/// The offer at a lower level, whose proof should take at most `boxes`.
fn cut_down(
    prover: &mut Prover,
    Offer { certificate, worth, .. }: &Offer,
    boxes: f64,
    effort: &Effort,
) -> Option<Offer> {
    // From here on, it is the cost that keeps whatever is best from being larger.
    if let Some(best) = prover.best.as_mut().filter(|best| best.worth < 0.9 * worth) {
        best.limit = Limit::ProofCost;
    }
    let cut = prover.afford(&certificate.network, [0.99 * certificate.c_max, 0.0], effort.retreat, boxes);
    cut.map(|cut| cut.limited_by(Limit::ProofCost))
}
