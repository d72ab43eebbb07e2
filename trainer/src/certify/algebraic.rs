//! Ellipsoids with an algebraic proof, whose cost is polynomial in the states.

use super::cores::Cores;
use super::problem::Problem;
use super::proposal::{Inner, Levels, Proposal};
use super::prover::Prover;
use super::{Schedule, quadratic};
use crate::simulate::Plant;
use crate::squares::{Setting, Shape, Shaper, furthest};
use crate::tuning::deadline;
use crate::tuning::proving::CORE_ROOM;
use crate::tuning::squares::*;
use nalgebra::{DMatrix, DVector};
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Certificate, Claim, Goal, Lemma, Subject};
use roacert_verifier::network::Network;
use roacert_verifier::region::{Ellipsoid, round_up};
use roacert_verifier::{Band, Budget, verify_crossing};

/// Grows an ellipsoid from the core and proves it: first with every nonlinearity in a sector, which is quick, and then with cubics.
/// If it `is_final`, it may take most of a time limit.
pub fn prove(prover: &mut Prover, is_final: bool) -> Option<()> {
    let Prover { problem, schedule, .. } = *prover;
    let deadline = if is_final { LAST_ROUND } else { schedule.after(deadline::QUADRATIC_LENGTH) };
    let is_stopped = &|| schedule.is_stopped();
    let setting = &Setting::new(problem.system, problem.nominal()?.decay, is_stopped)?;
    let mut shape = first_shape(problem)?;
    let first = Draft::new(problem, setting, &shape, false)?;
    // A round grows the set by only so much, and costs as much as many proofs.
    let level = furthest(FIRST_GROWTH, |level| first.descent(level as f32, level * shape.floor).map(|_| level));
    shape.factor /= level.unwrap_or(1.0).sqrt();
    let centre = first.set(1.0)?;
    let price = if problem.cores().is_some() { PRICE_FOR_A_BASIN } else { INNER_PRICE };
    let mut shaper = Shaper::new(setting, centre, shape, problem.aim.has_inner_set().then_some(price));
    let offer = |prover: &mut Prover, shape: &Shape, is_cubic, is_last| {
        let proposal = Draft::new(problem, setting, shape, is_cubic)
            .and_then(|draft| draft.proposal(shape.floor, is_last, schedule));
        if let Some(proposal) =
            proposal.map(|proposal| proposal.measured(problem)).filter(|one| one.worth > prover.worth())
        {
            prover.prove(proposal, BOXES);
        }
    };
    // So that an early stop has a set to keep.
    if !problem.aim.has_inner_set() || level.is_some() {
        offer(prover, &shaper.shape, false, false);
    }
    for (index, stage) in STAGES.iter().enumerate() {
        let is_promising = shaper.improve(stage, |done| {
            schedule.show(super::Stage::Learning { progress: (index as f64 + done) / STAGES.len() as f64 });
            !schedule.is_past(deadline)
        });
        is_promising.then(|| offer(prover, &shaper.shape, stage.is_cubic, index + 1 == STAGES.len()))?;
    }
    Some(())
}

/// A core, or a set about the attractor, that fits in the ranges.
fn first_shape(problem: &Problem) -> Option<Shape> {
    let axes = quadratic::first_axes(problem, problem.nominal()?)?;
    let shares = axes.row_iter().zip(problem.aim.plant.half_ranges()).map(|(row, half)| row.norm() / half);
    let inverse = axes.clone().try_inverse()? * shares.fold(1.0, f64::max);
    let floor = if problem.aim.has_inner_set() { FIRST_FLOOR } else { CORE_FLOOR };
    Some(Shape { factor: inverse.tr_mul(&inverse).cholesky()?.l().transpose(), floor })
}

/// A quadratic V, for which lemmas are sought.
struct Draft<'a> {
    problem: &'a Problem<'a>,
    setting: &'a Setting<'a>,
    /// V's matrix, for states in half-ranges.
    metric: DMatrix<f64>,
    network: Network,
    is_cubic: bool,
}

/// The lemmas about the whole of a set, and those by which V falls from there, highest first.
struct Descent {
    constraints: Vec<Lemma>,
    falls: Vec<Lemma>,
}

impl<'a> Draft<'a> {
    /// V is 1 on the shape's rim.
    fn new(problem: &'a Problem<'a>, setting: &'a Setting<'a>, shape: &Shape, is_cubic: bool) -> Option<Self> {
        let factor = &shape.factor * DMatrix::from_diagonal(&DVector::from(problem.aim.plant.half_ranges()));
        let metric = factor.tr_mul(&factor);
        Some(Self { problem, setting, network: quadratic::network(problem, &metric)?, metric, is_cubic })
    }

    fn set(&self, level: f32) -> Option<Sublevel> {
        Sublevel::of_v(&self.network, &self.setting.closed_loop.ranges, level)
    }

    /// A certificate with all its lemmas, for about the shape's levels.
    fn proposal(&self, floor: f64, is_last: bool, schedule: &Schedule) -> Option<Proposal> {
        let (problem, has_inner_set) = (self.problem, self.problem.aim.has_inner_set());
        // Where the equilibrium moves, its cores take V's shape, so that their norms fall where V does.
        let cores = match problem.cores() {
            Some(cores) if cores.moving => Some(Cores::find(
                &problem.aim.system,
                &problem.aim.plant,
                problem.nominal()?,
                Some(&self.metric),
                schedule,
            )?),
            cores => cores.cloned(),
        };
        let backed_off = |share: f32| {
            let mut levels = (0..RANGE_TRIES).map(|k| share * (1.0 - RANGE_STEP).powi(k * k));
            let level = levels.find(|&level| self.goals(level).is_some())?;
            let floor =
                if has_inner_set { floor / f64::from(share) } else { self.in_the_cores(cores.as_ref()?, level)? };
            self.descent(level, floor)
        };
        let mut descent = BACK_OFFS.into_iter().take_while(|_| !schedule.is_stopped()).find_map(backed_off)?;
        if has_inner_set && is_last {
            self.extend(&mut descent);
        }

        let (start, floor) = (descent.falls[0].level, ABOVE_THE_FLOOR * descent.floor() as f32);
        let inner = has_inner_set.then(|| Inner { start: floor, most: floor.midpoint(start) });
        let mut proposal =
            Proposal::draft(problem, cores.as_ref(), &self.network, Levels { start, least: 0.0, step: 0.0, inner })?;
        proposal.set_ceiling(plain_ceiling(&self.network, &problem.inner_ranges));
        let certificate = &mut proposal.certificate;
        certificate.lemmas = [descent.falls, descent.constraints].concat();
        if let Some(cores) = &cores {
            certificate.claim = self.claim(cores, certificate.c_max, certificate.inner_level())?;
            certificate.lemmas.extend(self.leading_into_cores(&certificate.claim, certificate.inner_level())?);
        }
        Some(proposal)
    }

    /// The constraints that need a lemma at this level. None unless the set keeps the ranges.
    fn goals(&self, level: f32) -> Option<Vec<Goal>> {
        let set = self.set(level)?;
        let closed_loop = &self.setting.closed_loop;
        let is_kept = closed_loop.keeps_ranges(&set, &closed_loop.motion(&set, self.is_cubic)?.paths());
        is_kept.then(|| self.setting.constraint_goals(&set, self.is_cubic))?
    }

    fn descent(&self, level: f32, floor: f64) -> Option<Descent> {
        let (set, goals) = (self.set(level)?, self.goals(level)?);
        let constraints =
            goals.into_iter().map(|goal| self.setting.lemma(&set, self.is_cubic, goal, 0.0)).collect::<Option<_>>()?;
        Some(Descent { constraints, falls: vec![self.falls(level, floor)?] })
    }

    fn falls(&self, level: f32, floor: f64) -> Option<Lemma> {
        let goal = (floor < level.into()).then_some(Goal::Falls { subject: Subject::Set, floor, rate: 0.0 })?;
        self.setting.lemma(&self.set(level)?, self.is_cubic, goal, 0.0)
    }

    /// One lemma's multipliers must suit both rims. So a lemma for each rim alone takes that further.
    fn extend(&self, descent: &mut Descent) {
        let (level, floor) = (descent.falls[0].level, descent.floor());
        if let Some(Descent { constraints, falls }) =
            furthest(EXTENSION, |by| self.descent(level * by as f32, level.into()))
        {
            descent.constraints = constraints;
            descent.falls.splice(..0, falls);
        }
        descent.falls.extend(furthest(EXTENSION.sqrt(), |by| self.falls(round_up(floor), floor / by)));
    }

    /// The claim with the largest cores that lie well within a level. Samples of their rims would miss where they reach furthest.
    fn claim(&self, cores: &Cores, level: f32, inner: Option<f32>) -> Option<Claim> {
        let set = self.set(level)?;
        let reach = |core: &Ellipsoid| Sublevel::of_core(core, 1.0).reach_in(&set, &core.parameters).high();
        let furthest = self.ellipsoids(&cores.claim(1.0, None)).iter().map(reach).fold(0.0, f64::max);
        Some(cores.claim(CORE_ROOM * (set.level.sqrt() / furthest).min(1.0), inner))
    }

    fn ellipsoids(&self, claim: &Claim) -> Vec<Ellipsoid> {
        let Claim::Basin { parts, cores, .. } = claim else { return Vec::new() };
        let placed = |(index, core)| Ellipsoid::of_core(core, self.setting.closed_loop.ranges.part(parts, index));
        cores.iter().enumerate().map(placed).collect()
    }

    /// A level whose set lies in each core of a certificate at `level`.
    fn in_the_cores(&self, cores: &Cores, level: f32) -> Option<f64> {
        let (set, cores) = (self.set(level)?, self.ellipsoids(&self.claim(cores, level, None)?));
        let inside = |floor: &f64| {
            self.set(round_up(*floor))
                .is_some_and(|set| cores.iter().all(|core| set.reach_in_core(core).high() < CORE_ROOM))
        };
        (1..100).map(|halvings| set.level * 0.5f64.powi(halvings)).find(inside)
    }

    /// For each core that does not hold all of any inner set, a lemma by which its own norm falls there.
    fn leading_into_cores(&self, claim: &Claim, inner: Option<f32>) -> Option<Vec<Lemma>> {
        let Some(inner) = inner else { return Some(Vec::new()) };
        let (inner, mut lemmas) = (self.set(inner)?, Vec::new());
        for (index, core) in self.ellipsoids(claim).iter().enumerate() {
            let top = inner.reach_in_core(core).power(2).high();
            if top >= 1.0 {
                let set = Sublevel::of_core(core, round_up(top).next_up());
                let goal = Goal::Falls { subject: Subject::Core(index as u32), floor: 1.0, rate: 0.0 };
                lemmas.push(self.setting.lemma(&set, self.is_cubic, goal, 0.0)?);
            }
        }
        Some(lemmas)
    }
}

impl Descent {
    fn floor(&self) -> f64 {
        self.falls
            .last()
            .map_or(f64::NAN, |last| if let Goal::Falls { floor, .. } = last.goal { floor } else { f64::NAN })
    }
}

/// A bound on a quadratic V that one box proves.
fn plain_ceiling(network: &Network, ranges: &[[f32; 2]]) -> f32 {
    let inputs = ranges.iter().zip(&network.centre).zip(&network.scale);
    let farthest =
        Vec::from_iter(inputs.map(|(([low, high], centre), scale)| (high - centre).max(centre - low) * scale));
    let row = |row: &Vec<f32>| row.iter().zip(&farthest).map(|(entry, z)| entry.abs() * z).sum::<f32>().powi(2);
    1.01 * network.factor.iter().map(row).sum::<f32>()
}

/// The most seconds in which V comes down between two levels, by a stored lemma or by one that is found for the purpose.
pub fn crossing(certificate: &Certificate, levels @ [low, high]: [f32; 2], budget: &Budget) -> Option<f64> {
    let (system, centre) =
        (&certificate.system, Vec::from_iter(certificate.network.centre.iter().copied().map(f64::from)));
    let plant = Plant::try_new(&system.with_setpoints_ranged()).ok()?;
    let rest = plant.moved_equilibrium(&centre[..plant.states()], &plant.middle_parameters()).ok()?;
    let is_stopped = &|| budget.is_out_of_time();
    let setting = Setting::new(system, rest.decay, is_stopped)?;
    let (set, is_cubic) = (
        Sublevel::of_v(&certificate.network, &setting.closed_loop.ranges, high)?,
        certificate.lemmas.first()?.is_cubic,
    );
    let goals = FLOORS.map(|share| Goal::Falls { subject: Subject::Set, floor: share * f64::from(low), rate: 0.0 });
    let found = goals.into_iter().find_map(|goal| setting.lemma(&set, is_cubic, goal, RATE_GAIN));
    let time = |lemma: Lemma| {
        let Goal::Falls { floor, rate, .. } = lemma.goal else { return None };
        let band = Band { levels, rates: levels.map(|level| (1.0 - 1e-6) * rate * (f64::from(level) - floor)) };
        Some(verify_crossing(&Certificate { lemmas: vec![lemma], ..certificate.clone() }, &band, budget).1)
    };
    found.into_iter().chain(certificate.lemmas.iter().cloned()).filter_map(time).min_by(f64::total_cmp)
}
