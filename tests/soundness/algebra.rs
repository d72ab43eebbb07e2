//! Algebraic proofs: twins, for which the solver does its best to prove the false one too, and forged lemmas.

use super::twins::{Twins, budget, failure, twins};
use crate::common::repository;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::squares::Setting;
use roacert_verifier::Obligation::{self, *};
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Certificate, CertificateFile, Claim, Goal, Lemma, Rule, Subject, Term};
use roacert_verifier::system::System;
use roacert_verifier::{Band, Outcome, verify_bound, verify_crossing, verify_each, verify_handover};

fn lemma(system: &System, certificate: &Certificate, level: f32, is_cubic: bool, goal: Goal) -> Option<Lemma> {
    let setting = Setting::new(system, 1.0, &|| false)?;
    setting.lemma(&Sublevel::of_v(&certificate.network, &setting.closed_loop.ranges, level)?, is_cubic, goal, 0.0)
}

fn falls(floor: f64) -> Goal {
    Goal::Falls { subject: Subject::Set, floor, rate: 0.0 }
}

/// Those that the solver finds.
fn lemmas(certificate: &Certificate, is_cubic: bool) -> Vec<Lemma> {
    let holds = (0..certificate.system.constraints.len() as u32)
        .flat_map(|constraint| [false, true].map(|between_ticks| Goal::Holds { constraint, between_ticks }));
    let goals = [falls(certificate.c_min().map_or(0.01, f64::from))].into_iter().chain(holds);
    goals.filter_map(|goal| lemma(&certificate.system, certificate, 1.0, is_cubic, goal)).collect()
}

fn meets(certificate: &Certificate, obligation: Obligation) -> bool {
    let results = verify_each(&certificate.to_bytes(), &budget());
    results.iter().any(|(each, report)| *each == obligation && report.outcome == Outcome::Proved)
}

/// The sound twin meets `obligation`. The other fails it with that one's lemmas, and with any of its own.
#[track_caller]
fn differ(twins: &Twins, kinds: &[bool], [sound, unsound]: [f64; 2], obligation: Obligation) {
    for &is_cubic in kinds {
        let [mut sound, unsound] = [sound, unsound].map(|k| twins.certificate(k));
        sound.lemmas = lemmas(&sound, is_cubic);
        assert!(
            !sound.lemmas.is_empty() && meets(&sound, obligation),
            "cubic: {is_cubic}; {:?}",
            roacert_verifier::verify(&sound, &budget())
        );
        for lemmas in [lemmas(&unsound, is_cubic), sound.lemmas].into_iter().filter(|lemmas| !lemmas.is_empty()) {
            assert!(!meets(&Certificate { lemmas, ..unsound.clone() }, obligation), "cubic: {is_cubic}");
        }
    }
}

const BOTH: &[bool] = &[false, true];

fn scalar(rate: &str) -> Twins {
    twins("x", &format!("dynamics.x = '{rate}'"))
}

fn planar(rate: &str) -> Twins {
    twins("x y", &format!("dynamics = {{ x = '{rate}', y = '-y' }}"))
}

#[test]
fn smooth_terms_are_proved_up_to_their_limits() {
    differ(&scalar("-x + K*x^3"), BOTH, [0.98, 1.001], Decrease);
    differ(&scalar("-x + K*x^5"), BOTH, [0.98, 1.001], Decrease);
    differ(&scalar("-x + K*x^8"), BOTH, [0.5, 1.001], Decrease);
    differ(&scalar("-sin(K*x)"), &[false], [3.0, 3.15], Decrease);
    differ(&scalar("-x + K*(exp(x) - 1 - x)"), BOTH, [1.33, 1.393], Decrease);
    differ(&scalar("-x + K*x^2/(2 - x)"), BOTH, [0.9, 1.001], Decrease);
    differ(&planar("-x + K*(x^4 - y^4)"), &[true], [0.9, 1.001], Decrease);
    // V falls while K x^2 y is below 1 on the rim, where it peaks at 0.385 K.
    differ(&planar("-x + K*x*y"), &[true], [2.55, 2.6], Decrease);
    differ(&planar("-x + K*x*y"), &[false], [0.95, 2.6], Decrease);
}

#[test]
fn limits_and_jumps_are_proved_up_to_their_limits() {
    differ(&scalar("x + clamp(-3*x, -K, 2)"), BOTH, [1.02, 0.999], Decrease);
    differ(&scalar("x + clamp(-3*x, -2, K)"), BOTH, [1.02, 0.999], Decrease);
    differ(&scalar("x + clamp(2*clamp(-3*x, -K, K), -1.5, 1.5)"), BOTH, [0.52, 0.499], Decrease);
    differ(&scalar("-x + K*x*abs(x)"), BOTH, [0.95, 1.001], Decrease);
    differ(&scalar("-x + K*x*(1 + sign(x - 0.99))/2"), BOTH, [0.9, 1.001], Decrease);
    // On the rim, x^2 (y - 0.5) peaks at 0.11.
    differ(&planar("-x + K*x*max(y - 0.5, 0)"), &[true], [3.0, 9.11], Decrease);
}

#[test]
fn parameters_disturbances_and_setpoints_count_over_their_whole_ranges() {
    differ(&twins("x", "parameters.p.range = [0.5, 2]\ndynamics.x = '-x + K*x/p'"), BOTH, [0.45, 0.501], Decrease);
    differ(
        &twins("x", "disturbances.d.range = [-0.5, 1]\ndynamics.x = '-x + K*d'").trap(0.25),
        BOTH,
        [0.49, 0.501],
        Decrease,
    );
    let following =
        twins("x", "setpoints.r.range = [-1, 1]\ndynamics.x = 'K*r - x'").trap(0.25).edited(|certificate, _| {
            certificate.network.factor = vec![vec![1.0, -1.0], vec![0.0, 0.3]];
        });
    // V is (x - r)^2 + 0.09 r^2, so the inner set holds an error of 0.4.
    differ(&following, BOTH, [1.39, 1.401], Decrease);
}

fn digital(states: &str, period: f64, rest: &str) -> Twins {
    twins(states, &format!("sampling = {{ period = {period}, held = ['u'] }}\n{rest}"))
}

#[test]
fn a_tick_is_enclosed() {
    differ(&digital("x:-9,9", 1.0, "signals.u = '-K*x'\ndynamics.x = 'u'"), BOTH, [1.95, 2.001], Decrease);
    // The multiplier is e - (e - 1) K.
    differ(&digital("x:-9,9", 1.0, "signals.u = '-K*x'\ndynamics.x = 'x + u'"), BOTH, [2.15, 2.165], Decrease);
    differ(&digital("x:-9,9", 0.05, "signals.u = '-x'\ndynamics.x = 'K*x^2 + u'"), BOTH, [0.9, 1.001], Decrease);
    // From 1, this ends at -1 once K is 0.69: the plant speeds up on the way.
    differ(
        &digital("x:-9,9", 1.0, "signals.u = '-1.5*x'\ndynamics.x = 'u - K*(1 - cos(3*x))'"),
        BOTH,
        [0.02, 0.75],
        Decrease,
    );
    // At a tick, y's velocity is -y whatever K is. But x goes from 1 to 0 on the way, and takes y from 0 to -2K/3.
    let gaining = "sampling = { period = 1, held = ['u', 'v'] }\nsignals = { u = '-x', v = '-y - K*x^2' }\ndynamics = { x = 'u', y = 'v + K*x^2' }";
    differ(&twins("x:-9,9 y:-9,9", gaining), BOTH, [0.02, 1.51], Decrease);
    differ(
        &digital("x:-9,9 w:-9,9", 1.0, "signals.u = '-x'\ndynamics.x = 'u'\nupdates.w = 'K*w'"),
        BOTH,
        [0.95, 1.001],
        Decrease,
    );
    let noisy = "states = [{ name = 'x', range = [-9, 9], error = 'K' }]\nsampling = { period = 0.5, held = ['u'] }\nsignals.u = '-x'\ndynamics.x = 'u'";
    differ(&Twins::of_file(noisy).trap(0.25), BOTH, [0.49, 0.501], Settled);
}

#[test]
fn a_disturbance_may_switch_within_a_tick_and_differ_from_what_was_read() {
    // A constant input does nearly nothing over a whole turn, and a square wave in step with it adds about 0.6 K.
    let ringing = "disturbances.d.range = [-1, 1]\nsignals.u = '0*x'\ndynamics = { x = '-x + 6.2832*y + u', y = '-y - 6.2832*x + K*d' }";
    differ(&digital("x y", 1.0, ringing).trap(0.25), &[false], [0.002, 0.85], Decrease);
    let cancelled = "disturbances.d.range = [-1, 1]\nsignals.u = '-x - K*d'\ndynamics.x = 'u + K*d'";
    differ(&digital("x:-9,9", 0.5, cancelled).trap(0.25), BOTH, [0.24, 0.251], Decrease);
}

const FOCUS: &str = "dynamics = { x = '-x - 3*y', y = '3*x - y' }";

#[test]
fn the_set_keeps_ranges_constraints_and_domains() {
    differ(&twins("x:-2,K y", FOCUS), BOTH, [1.001, 0.9], Faces);
    differ(&twins("x:-K,2 y", FOCUS), BOTH, [1.001, 0.9], Faces);
    differ(&twins("x:-2,0.5 y", "dynamics = { x = '-x + K*y', y = '-y' }"), BOTH, [0.45, 0.6], Faces);
    differ(
        &twins("x y", &format!("constraints = ['(x - K)^2 + y^2 >= 0.25']\n{FOCUS}")),
        BOTH,
        [1.55, 1.499],
        Constraints,
    );
    differ(&twins("x y", &format!("constraints = ['x + y <= K']\n{FOCUS}")), BOTH, [1.42, 1.414], Constraints);
    // The set's slice at K reaches to y = sqrt(1 - K^2), so the flow there points inward from K = 0.9487.
    for side in ["x:-2,K y", "x:-K,2 y"] {
        differ(&twins(side, FOCUS), BOTH, [0.95, 0.948], Faces);
    }
    let following =
        twins("x:-2,K y", "setpoints.r.range = [-0.1, 0.1]\ndynamics = { x = 'r - x - 3*y', y = '3*(x - r) - y' }");
    let following = following.trap(0.25).edited(|certificate, _| certificate.network.factor[0][2] = -1.0);
    differ(&following, BOTH, [1.09, 1.04], Faces);
    differ(&scalar("-x + 0*ln(K + x)"), BOTH, [1.1, 0.999], Defined);
    // At a tick the state is at most 1, and at the next it is 0.9 times the other way. Only on the way does u x pass 1.
    let overshoot = "constraints = ['u*x <= K']\nsignals.u = '-1.9*x'\ndynamics.x = 'u'";
    differ(&digital("x:-9,9", 1.0, overshoot), &[true], [6.0, 1.7], Constraints);
    let swing = "signals.u = '0*x'\ndynamics = { x = '-0.1*x + 8*y + u', y = '-0.1*y - 0.125*x' }";
    let lemmas = lemmas(
        &digital("x:-99,99 y", 1.0, "signals.u = '-x'\ndynamics = { x = 'u', y = '-y' }").certificate(0.0),
        false,
    );
    for (reach, is_kept) in [(99.0, true), (5.0, false)] {
        let certificate =
            Certificate { lemmas: lemmas.clone(), ..digital("x:-K,K y:-99,99", 1.0, swing).certificate(reach) };
        assert_eq!(meets(&certificate, Faces), is_kept);
    }
}

fn proved(twins: &Twins) -> Certificate {
    let certificate = twins.certificate(0.0);
    let certificate = Certificate { lemmas: lemmas(&certificate, false), ..certificate };
    assert_eq!(failure(&certificate, &budget()), None);
    certificate
}

#[test]
fn a_path_between_ticks_may_meet_an_end_only_where_it_points_inward() {
    // From x, the path is x (1 - t) + y t, which turns back at an end only if y is short of it.
    let pulled = digital("x:-2,K y", 0.1, "signals.u = 'y - x'\ndynamics = { x = 'u', y = '-y' }");
    differ(&pulled, BOTH, [0.95, 0.7], Faces);
    // The command is held, so at the end it is still that of a state further in.
    let overshooting = digital("x:-K,0.5", 1.0, "signals.u = '-1.6*x'\ndynamics.x = 'u'");
    differ(&overshooting.edited(|certificate, _| certificate.c_max = 0.04), BOTH, [2.0, 0.11], Faces);
    // At the end, y starts below 0.48, but within the tick it grows by about K / 100.
    let rising = digital("x:-2,0.9 y:-9,9", 0.01, "signals.u = 'K*x'\ndynamics = { x = 'y - x', y = 'u' }");
    let lemmas = proved(&twins("x y", FOCUS)).lemmas;
    for (push, is_kept) in [(1.0, true), (200.0, false)] {
        assert_eq!(meets(&Certificate { lemmas: lemmas.clone(), ..rising.certificate(push) }, Faces), is_kept);
    }
}

#[test]
fn lemmas_must_cover_every_level_down_to_the_core() {
    let whole = proved(&twins("x y", FOCUS));
    let with = |levels: &[(f32, f64)]| {
        let lemmas =
            levels.iter().map(|&(level, floor)| lemma(&whole.system, &whole, level, false, falls(floor)).unwrap());
        failure(&Certificate { lemmas: lemmas.collect(), ..whole.clone() }, &budget())
    };
    assert_eq!(with(&[(1.0, 0.5), (0.5, 0.015)]), None);
    for levels in [&[(0.99, 0.01)][..], &[(1.0, 0.5), (0.49, 0.01)], &[(1.0, 0.016)], &[(0.5, 0.01), (1.0, 0.5)]] {
        assert_eq!(with(levels), Some(Decrease), "{levels:?}");
    }
    let trap = proved(&twins("x y", FOCUS).trap(0.25));
    assert_eq!(
        failure(&Certificate { claim: Claim::Trap { c_min: 0.24, witness: vec![0.0; 2] }, ..trap }, &budget()),
        Some(Decrease)
    );
    assert_eq!(failure(&Certificate { c_max: 0.015, ..whole.clone() }, &budget()), Some(Core));
    let mut learned = whole.clone();
    super::twins::add_idle_neuron(&mut learned);
    assert_eq!(failure(&learned, &budget()), Some(Defined));
}

#[test]
fn a_constraint_s_lemma_must_cover_the_whole_set() {
    let whole = twins("x y", &format!("constraints = ['x*y <= K']\n{FOCUS}")).certificate(0.53);
    let whole = Certificate { lemmas: lemmas(&whole, true), ..whole };
    assert!(whole.lemmas.iter().any(|lemma| matches!(lemma.goal, Goal::Holds { .. })));
    // The constraint first fails where V is 1.06.
    assert!(meets(&whole, Constraints) && !meets(&Certificate { c_max: 1.11, ..whole }, Constraints));
}

#[test]
fn a_rate_must_be_from_zero_to_one_in_a_tick() {
    // The goals are positive constants, which need no facts. With these rates they say nothing of a fall.
    let constant = |rate, floor| Lemma {
        level: 1.0,
        is_cubic: false,
        goal: Goal::Falls { subject: Subject::Set, floor, rate },
        terms: vec![Term { facts: Vec::new(), monomials: vec![[0, 0], [1, 0]], squares: Vec::new() }],
    };
    let growing = Certificate { lemmas: vec![constant(-3.0, -1.0)], ..scalar("x").trap(0.25).certificate(0.0) };
    assert_eq!(failure(&growing, &budget()), Some(Decrease));
    assert!(verify_crossing(&growing, &Band { levels: [0.5, 1.0], rates: [1.0; 2] }, &budget()).1.is_infinite());
}

#[test]
fn an_inner_set_must_lead_into_the_core() {
    let with_inner = |level: f32| {
        let mut certificate = proved(&twins("x y", FOCUS));
        let Claim::Basin { inner, .. } = &mut certificate.claim else { panic!() };
        *inner = Some(level);
        certificate
    };
    assert_eq!(failure(&with_inner(0.015), &budget()), None);
    // V's 0.25 is 16 in the core's norm.
    for (level, floor, expected) in
        [(0.0, 1.0, Some(Core)), (15.0, 1.0, Some(Core)), (17.0, 1.1, Some(Core)), (17.0, 1.0, None)]
    {
        let mut certificate = with_inner(0.25);
        let (setting, Claim::Basin { cores, .. }) =
            (Setting::new(&certificate.system, 1.0, &|| false).unwrap(), &certificate.claim)
        else {
            panic!()
        };
        let set = Sublevel::of_core(&roacert_verifier::region::Ellipsoid::of_core(&cores[0], Vec::new()), level);
        certificate.lemmas.extend(setting.lemma(
            &set,
            false,
            Goal::Falls { subject: Subject::Core(0), floor, rate: 0.0 },
            0.0,
        ));
        assert_eq!(failure(&certificate, &budget()), expected, "{level}");
    }
}

#[test]
fn bounds_and_recovery_times_follow_from_lemmas() {
    let mut certificate = proved(&twins("x y", FOCUS).trap(0.25));
    for (sign, bound, is_true) in [(1.0, 0.501, true), (1.0, 0.499, false), (-1.0, -0.501, true), (-1.0, -0.499, false)]
    {
        assert_eq!(verify_bound(&certificate, 0, sign, bound, &budget()).outcome == Outcome::Proved, is_true);
    }
    // dV/dt is -2V.
    let setting = Setting::new(&certificate.system, 1.0, &|| false).unwrap();
    let set = Sublevel::of_v(&certificate.network, &setting.closed_loop.ranges, 1.0).unwrap();
    certificate.lemmas = vec![setting.lemma(&set, false, falls(0.001), 3.0).unwrap()];
    let seconds = |levels, rates| verify_crossing(&certificate, &Band { levels, rates }, &budget()).1;
    assert!((0.34..0.37).contains(&seconds([0.5, 1.0], [0.97, 1.94])));
    for (levels, rates) in [([0.5, 1.0], [1.01, 1.94]), ([0.5, 1.0], [0.97, 2.01]), ([0.5, 1.1], [0.97, 1.94])] {
        assert!(seconds(levels, rates).is_infinite());
    }
}

#[test]
fn a_rule_allows_for_the_error_and_the_command() {
    let file = "states = [{ name = 'x', range = [-2, 2], error = 0.1 }]\nconstraints = ['x <= K']\nsignals.u = '-x'\ndynamics.x = 'u'\n\
        sampling = { period = 0.1, held = [{ name = 'u', primary = [-2, 2] }] }";
    let twins = Twins::of_file(file).trap(0.25);
    // A command moves the state by 0.2, so from 0.8 it stays in the set, and an estimate may be up to 0.7.
    let is_proved = |limit, estimate: f32, start: f32, floor, end: f32| {
        let mut certificate = twins.certificate(limit);
        let goal = Goal::Falls { subject: Subject::UnderPrimary, floor, rate: 0.0 };
        let Some(lemma) = lemma(&certificate.system.under_primary().system, &certificate, start * start, false, goal)
        else {
            return false;
        };
        let rule = Rule {
            network: certificate.network.clone(),
            ranges: vec![[-end, end]],
            level: estimate * estimate,
            near: 2.0,
        };
        (certificate.lemmas, certificate.rule) = (vec![lemma], Some(rule));
        verify_handover(&certificate, &budget()).outcome == Outcome::Proved
    };
    assert!(is_proved(1.5, 0.68, 0.79, 1.0, 1.89));
    assert!(!is_proved(1.5, 0.701, 0.79, 1.0, 1.89) && !is_proved(1.5, 0.701, 0.802, 1.0, 1.89));
    assert!(
        !is_proved(1.5, 0.701, 0.802, 1.1, 1.89)
            && !is_proved(1.5, 0.68, 0.79, 1.0, 1.91)
            && !is_proved(0.97, 0.68, 0.79, 1.0, 1.89)
    );
}

#[test]
fn no_forgery_of_the_drone_s_lemma_is_proved() {
    let whole = CertificateFile::read(&repository("examples/drone/drone.cert")).unwrap().certificate;
    assert_eq!(failure(&whole, &budget()), None);
    let is_refused = |edit: &dyn Fn(&mut Certificate)| {
        let mut forged = whole.clone();
        edit(&mut forged);
        failure(&forged, &budget()).is_some()
    };
    let terms = |edit: &dyn Fn(&mut Vec<Term>)| is_refused(&|forged| edit(&mut forged.lemmas[0].terms));
    let gram = |edit: &dyn Fn(&mut Term)| terms(&|terms| edit(terms.last_mut().unwrap()));
    assert!(is_refused(&|forged| forged.c_max *= 1.001));
    assert!(is_refused(&|forged| (forged.c_max, forged.lemmas[0].level) = (0.9 * forged.c_max, 2.0)));
    assert!(is_refused(&|forged| forged.network.factor[6][9] *= -1.0));
    assert!(is_refused(&|forged| forged.lemmas[0].is_cubic = false));
    assert!(
        terms(&|terms| terms.clear())
            && terms(&|terms| _ = terms.pop())
            && terms(&|terms| terms.retain(|term| term.facts != [0]))
    );
    assert!(terms(&|terms| terms[0].facts = vec![u16::MAX]) && terms(&|terms| terms[0].facts = vec![0; 3]));
    assert!(
        gram(&|gram| gram.squares.clear())
            && gram(&|gram| gram.squares.reverse())
            && gram(&|gram| gram.monomials[0] = [1, 0])
    );
    assert!(gram(&|gram| gram.monomials[5] = [u16::MAX, 0]));
    for weight in [f64::NAN, f64::INFINITY, 1e200, 1e3] {
        assert!(gram(&|gram| gram.squares[3][2] = weight) && terms(&|terms| terms[0].squares[0][0] = weight));
    }
    let random = &mut Pcg64Mcg::seed_from_u64(0);
    for _ in 0..10 {
        let row = random.random_range(0..100);
        assert!(gram(&|gram| gram.squares[row].iter_mut().for_each(|weight| *weight *= 3.0)), "row {row}");
    }
}
