//! Hand-over rules with known answers, and the shipped ones against a primary controller and noise that do their worst.

use super::twins::{Twins, budget, failure};
use crate::common::{Folder, repository};
use rand::{RngExt, SeedableRng};
use roacert::simulate::Plant;
use roacert_runtime::Decision;
use roacert_runtime::integer::{Monitor, Supervisor};
use roacert_verifier::Obligation::Handover;
use roacert_verifier::certificate::{Certificate, Rule};
use roacert_verifier::export::integer::{bytes, words};

/// S is `|x| <= 1`, and an estimate passes up to `|x| = K`. A tick moves x by a tenth of the command.
fn ruled(state: &str, rest: &str, held: &str) -> Twins {
    let sampling = format!("sampling = {{ period = 0.1, held = [{{ name = 'u', {held} }}] }}");
    let text = format!("states = [{{ name = 'x', {state} }}]\nsignals.u = '-2*x'\n{sampling}\n{rest}");
    Twins::of_file(&text).trap(0.25).edited(|certificate, k| {
        let ranges = certificate.inner_ranges.iter().map(|[low, high]| [low.max(-1.5), high.min(1.5)]).collect();
        certificate.rule = Some(Rule { network: certificate.network.clone(), ranges, level: k * k, near: 2.0 });
    })
}

const NOISY: &str = "range = [-2, 2], error = 0.05";

#[test]
fn a_rule_leaves_room_for_the_error_and_either_end_of_the_command() {
    for limits in ["primary = [-1, 0.2]", "primary = [-0.2, 1]"] {
        ruled(NOISY, "dynamics.x = 'u'", limits).differ(0.849, &[0.851], Handover);
    }
    ruled("range = [-2, 2]", "dynamics.x = 'u'", "primary = [-1, 1]").differ(0.899, &[0.901], Handover);
}

#[test]
fn a_rule_leaves_room_for_a_disturbance_and_a_parameter() {
    let rest = "disturbances.w.range = [-0.2, 0.2]\nparameters.gain.range = [1, 1.5]\ndynamics.x = 'gain*u + w'";
    ruled(NOISY, rest, "primary = [-1, 1]").differ(0.77, &[0.781], Handover);
}

#[test]
fn a_command_that_does_harm_only_mid_range() {
    let rest = "dynamics.x = 'u + 3*exp(-1e6*(u - 2.5)^2)'";
    ruled(NOISY, rest, "primary = [-1, 3]").differ(0.39, &[0.41], Handover);
}

#[test]
fn a_constraint_or_a_range_that_only_the_primary_controller_breaks() {
    // The recovery controller's u is never positive where x is.
    ruled(NOISY, "constraints = ['u*x <= 0.5']\ndynamics.x = 'u'", "primary = [-1, 1]").differ(
        0.33,
        &[0.351],
        Handover,
    );
    ruled("range = [-2, 0.6], error = 0.05", "dynamics.x = 'u'", "primary = [-1, 1]").differ(0.449, &[0.451], Handover);
    // The true state may be beyond its range already, although every command brings it back.
    ruled("range = [-2, 0.6], error = 0.05", "dynamics.x = 'u'", "primary = [-1, -0.9]").differ(
        0.549,
        &[0.551],
        Handover,
    );
}

#[test]
fn a_delayed_command_must_leave_the_whole_state_in_the_set() {
    // The next state is (x / 2 + u / 10, command), and the largest of the first is 0.51 K.
    let rest = "signals.u = '0*x'\ndynamics.x = '(ln(0.5))*(x - u/5)'";
    let sampling =
        "sampling = { period = 1, delay = 1, held = [{ name = 'u', range = [-2, 2], primary = [-0.9, 0.1] }] }";
    let text = format!("states = [{{ name = 'x', range = [-2, 2] }}]\n{rest}\n{sampling}");
    let twins = Twins::of_file(&text).trap(0.25).edited(|certificate, k| {
        certificate.rule =
            Some(Rule { network: certificate.network.clone(), ranges: vec![[-1.5, 1.5]; 2], level: k * k, near: 2.0 });
    });
    twins.differ(0.85, &[0.86], Handover);
}

#[test]
fn a_rule_whose_ranges_pass_the_system_s_is_refused() {
    let mut certificate = ruled(NOISY, "dynamics.x = 'u'", "primary = [-1, 1]").certificate(0.5);
    certificate.rule.as_mut().unwrap().ranges[0][1] = 2.5;
    assert_eq!(failure(&certificate, &budget()), Some(Handover));
}

#[test]
fn the_shipped_rules_hold_against_the_most_harmful_commands_and_noise() {
    for (name, ticks) in [("pendulum", 20_000), ("cart-pole", 40_000)] {
        let read = |end: &str| std::fs::read(repository(&format!("examples/handover/{name}-handover.{end}"))).unwrap();
        let certificate = Certificate::from_bytes(&read("cert")).unwrap();
        let (words, v, system) = (words(&certificate).unwrap(), certificate.network.function(), &certificate.system);
        assert!(bytes(&words) == read("words"), "{name}'s export is out of date");
        let mut supervisor = Supervisor::new(Monitor::load(&words).unwrap(), 1).unwrap();
        let rule = certificate.rule.as_ref().unwrap().network.function();
        let plants = [system, &system.under_primary().system].map(|system| Plant::try_new(system).unwrap());
        let (n, errors) = (system.states.len(), system.parameter_ranges());
        let (mut random, mut x, mut trips, mut highest) = (rand_pcg::Pcg64Mcg::seed_from_u64(0), vec![0.0; n], 0, 0f64);
        let mut before = Decision::Recovery;
        for _ in 0..ticks {
            // The noise makes the state look as safe as it can.
            let estimate = |error: &[f64]| Vec::from_iter((0..n).map(|i| x[i] + error.get(i).unwrap_or(&0.0)));
            let corners = (0..1 << errors.len())
                .map(|bits: usize| Vec::from_iter((0..errors.len()).map(|j| 0.999 * errors[j][bits >> j & 1])));
            let error = corners.min_by(|a, b| rule.value(&estimate(a)).total_cmp(&rule.value(&estimate(b)))).unwrap();
            let decision = supervisor.update_f32(&Vec::from_iter(estimate(&error).iter().map(|&x| x as f32)));
            let limits = system.commands()[0].range.map(|end| vec![system.graph.approximate(end)]);
            let commands = if decision == Decision::Primary { limits.into() } else { vec![Vec::new()] };
            let next = |command: Vec<f64>| {
                let motions = plants[command.len()].motions(&[&x[..], &error, &command].concat());
                assert!(motions.safe[0], "{name} at {x:?}");
                Vec::from_iter(x.iter().zip(motions.values).map(|(x, step)| x + step))
            };
            let mut ahead = Vec::from_iter(commands.into_iter().map(next));
            ahead.sort_by(|a, b| v.value(b).total_cmp(&v.value(a)));
            // A command that is sometimes random takes it to the rim in other places.
            let choice = if random.random_bool(0.3) { random.random_range(0..ahead.len()) } else { 0 };
            x = ahead.swap_remove(choice);
            highest = highest.max(v.value(&x) / f64::from(certificate.c_max));
            assert!(highest <= 1.0 && decision != Decision::Lost, "{name} at {x:?}");
            trips += usize::from(
                std::mem::replace(&mut before, decision) == Decision::Primary && decision != Decision::Primary,
            );
        }
        assert!(trips >= 5 && highest > 0.8, "{name}: {trips} trips, up to {highest}");
    }
}

#[test]
fn certify_proves_a_rule_and_says_so_if_there_is_none() {
    let folder = Folder::new();
    folder.write("a.toml", ruled("range = [-2, 2]", "dynamics.x = 'u'", "primary = [-1, 1]").text(0.0));
    let share = folder.run(&["certify", "a.toml", "--json"]).exits(0).json()["primary_share"].as_f64().unwrap();
    // A tick may move x by 0.1, of the 2 that it has on each side.
    assert!((0.85..=0.96).contains(&share), "{share}");
    folder.run(&["verify", "a.cert", "--system", "a.toml"]).exits(0);
    folder.write("a.toml", ruled("range = [-2, 2]", "dynamics.x = 'u'", "primary = [-30, 30]").text(0.0));
    folder.run(&["verify", "a.cert", "--system", "a.toml"]).exits(1);
    assert!(folder.run(&["certify", "a.toml"]).exits(1).stdout.contains("NO rule"));
}
