//! Has proposals estimated and proved, and keeps the best.

use super::funnel::Funnel;
use super::problem::Problem;
use super::proposal::{Levels, Proposal};
use super::{Schedule, Stage};
use crate::learn::learner::Leads;
use crate::simulate::Plant;
use crate::tuning::proving::{CHEAP, COUNTEREXAMPLES, MOST_CUTS, OVERSHOT, WORTH_A_CUT, WORTH_RECOUNTING};
use roacert_verifier::network::Network;
use roacert_verifier::{Budget, Estimate, Failure, Obligation, Outcome, Point, Report, estimate_boxes, tighten};

/// What a search has proved so far, and what its proofs have turned up.
pub struct Prover<'a> {
    pub problem: &'a Problem<'a>,
    pub schedule: &'a Schedule<'a>,
    best: Option<Proposal>,
    /// The worth that was proved before this prover began.
    baseline: f64,
    /// The most worth that was passed over because its proof was too dear.
    forgone: f64,
    /// Counterexamples and tight spots, until a learner takes them.
    leads: Leads,
    /// Why the last proof or estimate that failed did.
    failure: Option<Failure>,
    funnel: Funnel,
}

/// A search's best certificate, which is proved.
pub struct Proved {
    pub proposal: Proposal,
    /// Whether a clearly larger set would have taken too long to prove.
    pub is_limited_by_cost: bool,
}

impl<'a> Prover<'a> {
    pub fn new(problem: &'a Problem<'a>, schedule: &'a Schedule<'a>) -> Self {
        let funnel = Funnel::default();
        Self {
            problem,
            schedule,
            best: None,
            baseline: 0.0,
            forgone: 0.0,
            leads: Leads::default(),
            failure: None,
            funnel,
        }
    }

    /// A prover for a search of its own, which has this one's best to beat.
    pub fn branch(&self) -> Self {
        Self { baseline: self.worth(), ..Self::new(self.problem, self.schedule) }
    }

    /// Takes over what a branch has proved, if that is better.
    pub fn merge(&mut self, branch: Self) {
        (self.forgone, self.failure) = (self.forgone.max(branch.forgone), branch.failure.or(self.failure.take()));
        if let Some(better) = branch.best.filter(|best| best.worth > self.worth()) {
            self.best = Some(better);
        }
    }

    /// The best that is proved, or else why the last proof failed.
    pub fn finish(self) -> Result<Proved, Option<Failure>> {
        let is_limited_by_cost = self.is_limited_by_cost();
        Ok(Proved { is_limited_by_cost, proposal: self.best.ok_or(self.failure)? })
    }

    /// Whether a clearly larger set was passed over, because its proof would have taken too long.
    pub fn is_limited_by_cost(&self) -> bool {
        self.worth() < WORTH_A_CUT * self.forgone
    }

    pub fn best(&self) -> Option<&Proposal> {
        self.best.as_ref()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// The worth to beat.
    pub fn worth(&self) -> f64 {
        self.best.as_ref().map_or(self.baseline, |best| best.worth)
    }

    /// That worth as a share of the simulated basin.
    pub fn coverage(&self) -> f64 {
        self.problem.coverage(self.worth())
    }

    /// The points at which proofs have failed or laboured since the last call.
    pub fn take_leads(&mut self) -> Leads {
        std::mem::take(&mut self.leads)
    }

    /// Drafts a certificate, and samples its proof for counterexamples and cost.
    pub fn assess(&mut self, network: &Network, mut levels: Levels) -> Option<Proposal> {
        loop {
            let mut proposal = Proposal::draft(self.problem, self.problem.cores(), network, levels)?;
            let mut estimate = self.estimate(&mut proposal);
            for _ in 0..2 {
                if estimate.boxes.is_some_and(|boxes| boxes > WORTH_RECOUNTING) && !estimate.setbacks.is_empty() {
                    estimate = self.estimate(&mut proposal);
                }
            }
            if self.schedule.is_stopped() {
                return None;
            }
            match estimate.boxes {
                Some(boxes) => return Some(Proposal { boxes, ..proposal }.measured(self.problem)),
                None => levels = proposal.below_the_core()?,
            }
        }
    }

    /// As [`Prover::assess`], lowering the level further until the proof should take at most `boxes`. It gives up
    /// on a proposal that is too dear and no better than what is proved.
    pub fn afford(&mut self, network: &Network, mut levels: Levels, boxes: f64) -> Option<Proposal> {
        let mut too_dear: Option<(f32, f64)> = None;
        for _ in 0..MOST_CUTS {
            let proposal = self.assess(network, levels)?;
            // The cost goes as a power of the level, which is steepest just below a violation.
            let (c_max, cost) = (proposal.certificate.c_max, proposal.boxes);
            let power = too_dear.map_or(20.0, |(level, last)| (last / cost).ln() / f64::from(level / c_max).ln());
            levels.start = c_max * (0.9 * boxes / cost).powf(1.0 / power.clamp(2.0, 20.0)).max(0.35) as f32;
            if cost <= boxes {
                let has_overshot = too_dear.is_some_and(|(level, _)| levels.start < level) && cost < OVERSHOT * boxes;
                let between = has_overshot.then(|| self.assess(network, levels)).flatten();
                return between
                    .filter(|higher| higher.boxes <= boxes && higher.worth > proposal.worth)
                    .or(Some(proposal));
            }
            self.forgone = self.forgone.max(proposal.worth);
            if proposal.worth <= self.worth() {
                break;
            }
            (levels.start, too_dear) = (levels.start.min(0.99 * c_max), Some((c_max, cost)));
        }
        None
    }

    /// Proves a proposal within `boxes`, and keeps it if it is the best. Tells whether it was proved.
    pub fn prove(&mut self, proposal: Proposal, boxes: f64) -> bool {
        let mut proposal = if proposal.boxes > CHEAP { proposal.cautious(self.problem) } else { proposal };
        if let Err(failure) = self.funnel.fit(self.problem, &mut proposal, self.schedule) {
            self.failure = failure.or(self.failure.take());
            return false;
        }
        let report = self.tighten(&mut proposal, boxes);
        self.note(&mut proposal, &report.setbacks);
        if let Outcome::Refuted(failure) | Outcome::Undecided(failure) = report.outcome {
            self.note(&mut proposal, std::slice::from_ref(&failure));
            if failure.point.is_none() {
                self.schedule.note_a_spent_budget();
            }
            self.failure = Some(failure);
            return false;
        }
        let proved = Proposal { boxes: report.boxes as f64, ..proposal }.measured(self.problem);
        if proved.worth > self.worth() {
            self.schedule.show(Stage::Proved { coverage: self.problem.coverage(proved.volume) });
            self.best = Some(proved);
        }
        true
    }

    /// Runs the proof, and mends the draft where that is all that it needs.
    fn tighten(&self, proposal: &mut Proposal, boxes: f64) -> Report {
        let show = |progress| self.schedule.show(Stage::Proving(progress));
        let budget = Budget { boxes: boxes as u64, progress: Some(&show), ..self.schedule.budget() };
        loop {
            let report = tighten(&mut proposal.certificate, proposal.retreat, &budget);
            let (Outcome::Refuted(failure) | Outcome::Undecided(failure)) = &report.outcome else { return report };
            match (failure.obligation, &failure.point) {
                // This obligation comes first, so little is lost.
                (Obligation::Device, Some(peak)) => proposal.raise_ceiling(&peak.state),
                (Obligation::Defined | Obligation::Faces | Obligation::Constraints, Some(_)) => {
                    let redraft = |levels| {
                        Proposal::draft(self.problem, self.problem.cores(), &proposal.certificate.network, levels)
                    };
                    let Some(smaller) = proposal.below_the_core().and_then(redraft) else { return report };
                    *proposal = smaller;
                }
                _ => return report,
            }
        }
    }

    fn estimate(&mut self, proposal: &mut Proposal) -> Estimate {
        let estimate =
            self.schedule.timed(|budget| estimate_boxes(&mut proposal.certificate, proposal.retreat, budget));
        self.note(proposal, &estimate.setbacks);
        self.failure = estimate.failure.clone().or(self.failure.take());
        self.leads.all.extend(estimate.tight_spots.iter().flat_map(|point| samples(self.problem.plant, point)));
        estimate
    }

    fn note(&mut self, proposal: &mut Proposal, setbacks: &[Failure]) {
        let latest = setbacks.iter().rev().take(COUNTEREXAMPLES).flat_map(|setback| &setback.point);
        let latest = latest.map(|point| samples(self.problem.plant, point));
        self.leads.deepest.extend(latest.clone().take(1).flatten());
        self.leads.all.extend(latest.flatten());
        proposal.obstacle = setbacks.last().cloned().or(proposal.obstacle.take());
    }
}

/// A point of the verifier's as a learner's, under each pattern of the disturbances.
fn samples(plant: &Plant, Point { state, parameters }: &Point) -> Vec<f64> {
    // A face's exact end may be a rounding away from the simulated one.
    let snapped = |(&x, &[low, high]): (&f64, &[f64; 2])| match (x - low) / (high - low) {
        ..1e-9 => low,
        0.999_999_999.. => high,
        _ => x,
    };
    let point = state.iter().chain(parameters).zip(plant.ranges.iter().chain(&plant.parameters)).map(snapped);
    let patterns = plant.patterns().into_iter().filter(|_| state.len() + parameters.len() == plant.dimension());
    patterns.flat_map(|disturbances| point.clone().chain(disturbances)).collect()
}
