//! Seeded random systems go through `certify`, and nothing may escape from the rim of what it proves.

use super::escape::escape;
use super::twins::failure;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::certify::CertifyError;
use roacert::{Method, Options, SystemFile, certify};
use roacert_verifier::Budget;
use roacert_verifier::certificate::Certificate;
use std::fmt::Write;
use std::time::Duration;

/// Terms that vanish at the origin with their slopes, in two states `A` and `B`.
const SMOOTH: [&str; 8] =
    ["A*B", "A^3", "A^2*B", "(sin(2*A) - 2*A)", "A*tanh(B)", "(exp(A) - 1 - A)", "A*B/(1.2 + B)", "A*ln(1 + B/1.5)"];
const CORNERED: [&str; 4] = ["A*abs(B)", "max(A - 0.5, 0)", "min(A*B, 0.2)", "(clamp(A, -0.4, 0.6) - A)"];

/// A stable linear loop with nonlinear terms, in shifted and scaled states. The seed's low digits choose
/// its features, so that consecutive seeds cover their combinations. Tells whether to prove a trap.
fn random_system(seed: u64, n: usize) -> (String, bool) {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let [corners, constrained, ranged, sampled] = [0, 1, 2, 3].map(|bit| seed >> bit & 1 == 1);
    let trap = seed % 7 == 6;
    let mut draw = |low: f64, high: f64| (random.random_range(low..high) * 1e3).round() / 1e3;
    let (mut states, mut signals, mut dynamics) = (Vec::new(), String::new(), String::new());
    let (turn, speed) = (draw(-2.0, 2.0), draw(0.3, 5.0));
    for i in 0..n {
        let (unit, centre) = (10f64.powf(draw(-2.0, 2.0).round()), draw(-2.0, 2.0));
        let ends = [draw(-2.5, -1.0), draw(1.0, 2.5)].map(|end| format!("{unit}*({centre} + {end})"));
        states.push(format!("{{ name = 'x{i}', range = {ends:?}, equilibrium = '{unit}*{centre}' }}"));
        writeln!(signals, "z{i} = 'x{i}/{unit} - {centre}'").unwrap();

        let mut rate = format!("-{}*z{i} + {turn}*(z{} - z{})", draw(0.5, 1.5), (i + 1).min(n - 1), i.max(1) - 1);
        if n > 1 && (i == 0 || i == n - 1) {
            // That cancels the ends' own terms, and leaves the coupling skew-symmetric.
            write!(rate, " {} {turn}*z{i}", if i == 0 { '+' } else { '-' }).unwrap();
        }
        for terms in [&SMOOTH[..], if corners { &CORNERED } else { &SMOOTH }] {
            let [term, a, b] = [terms.len(), n, n].map(|count| draw(0.0, count as f64 - 0.01) as usize);
            let term = terms[term].replace('A', &format!("z{a}")).replace('B', &format!("z{b}"));
            write!(rate, " + {}*{term}", draw(-1.0, 1.0)).unwrap();
        }
        if i == 0 {
            rate += if !ranged {
                " + u"
            } else if trap {
                " + u + 0.2*(p - 1)"
            } else {
                " + p*u"
            };
        }
        writeln!(dynamics, "x{i} = '{unit}*{speed}*({rate})'").unwrap();
    }
    let (gain, limit) = (draw(0.2, 1.0), draw(0.3, 1.0));
    let control = if corners { format!("clamp(-{gain}*z0, -{limit}, {limit})") } else { format!("-{gain}*z0") };

    let mut text = format!("name = 'random {seed}'\nstates = [{}]\n", states.join(", "));
    if constrained {
        let obstacle = format!("(z0 - {})^2 + z{}^2/4 >= 0.2", draw(1.0, 1.5), n - 1);
        writeln!(text, "constraints = ['{obstacle}', 'u*z0 + {}*z{} >= -1']", draw(-1.0, 1.0), n - 1).unwrap();
    }
    if ranged {
        writeln!(text, "parameters.p.range = [{}, {}]", draw(0.7, 0.95), draw(1.05, 1.3)).unwrap();
    }
    if sampled {
        let (period, delay) = (draw(0.05, 0.3), u8::from(n < 3 && seed.is_multiple_of(3)));
        let held = "{ name = 'u', range = [-3, 3] }";
        writeln!(text, "sampling = {{ period = '{period}/{speed}', delay = {delay}, held = [{held}] }}").unwrap();
    }
    (format!("{text}[signals]\n{signals}u = '{control}'\n[dynamics]\n{dynamics}"), trap)
}

/// Tells whether the certificate has a network.
fn check(seed: u64, method: Method, time: Option<Duration>, trajectories: usize) -> Result<bool, CertifyError> {
    check_with([2, 1, 2, 2, 3][seed as usize % 5], seed, method, time, trajectories)
        .map(|certificate| !certificate.network.layers.is_empty())
}

fn check_with(
    states: usize,
    seed: u64,
    method: Method,
    time: Option<Duration>,
    trajectories: usize,
) -> Result<Certificate, CertifyError> {
    let (text, trap) = random_system(seed, states);
    let options = Options { method, trap: trap && method == Method::Default, seed, time, ..Options::default() };
    let file = SystemFile::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let certificate = certify(&file, &options).inspect_err(|error| println!("{error}\n{text}"))?.certificate;
    assert_eq!(escape(&certificate, trajectories), None, "{text}");
    assert_eq!(failure(&certificate, &Budget::default()), None, "{text}");
    Ok(certificate)
}

#[test]
fn nothing_escapes_from_quadratic_certificates() {
    // The classical quadratic depends on the units, and in some it is too ill-suited to prove.
    assert!((0..16).filter(|&seed| check(seed, Method::Quadratic, None, 30).is_ok()).count() >= 10);
}

/// A busy machine may prove nothing in the time, so this asks for no number of proofs.
#[test]
fn nothing_escapes_from_learned_certificates() {
    for seed in [0, 3, 5, 6, 11, 13] {
        let _ = check(seed, Method::Default, Some(Duration::from_secs(1)), 30);
    }
}

#[test]
fn a_setpoint_and_a_load_get_an_algebraic_basin() {
    // Four masses in a row, of which the first is pulled to the setpoint and the last is loaded.
    let states = Vec::from_iter(
        (1..=4).map(|i| format!("{{ name = 'x{i}', range = [-2, 2] }}, {{ name = 'v{i}', range = [-3, 3] }}")),
    );
    let forces = ["clamp(2*(r - x1), -1, 1) + x2 - x1", "x1 + x3 - 2*x2", "sin(x2 - x3) + x4 - x3", "x3 - x4 + load"];
    let dynamics =
        String::from_iter((1..).zip(forces).map(|(i, force)| format!("x{i} = 'v{i}'\nv{i} = '{force} - 2*v{i}'\n")));
    let ranged = "setpoints.r.range = [-0.3, 0.3]\nparameters.load.range = [-0.01, 0.01]";
    let text = format!(
        "name = 'masses'\nstates = [{}, {{ name = 'a', range = [-1, 1] }}, {{ name = 'b', range = [-1, 1] }}]\n{ranged}\n[dynamics]\n{dynamics}a = 'v4 - 5*a'\nb = 'a - 5*b'",
        states.join(", ")
    );
    let certified = certify(&SystemFile::parse(&text).unwrap(), &Options::default()).unwrap();
    let (certificate, reach) = (&certified.certificate, certified.reach.unwrap().0);
    assert!(!certificate.lemmas.is_empty() && certificate.c_min().is_none() && reach[0].1[1] > 0.5, "{reach:?}");
    assert_eq!((escape(certificate, 30), failure(certificate, &Budget::default())), (None, None));
}

#[test]
#[ignore = "takes about six minutes"]
fn nothing_escapes_from_the_certificates_of_large_systems() {
    let is_algebraic = |&seed: &u64| {
        let states = [16, 8, 10, 11, 12, 13, 14, 9][seed as usize % 8];
        let result = check_with(states, seed, Method::Default, Some(Duration::from_secs(20)), 20);
        let result = result.map(|certificate| Vec::from_iter(certificate.lemmas.iter().map(|lemma| lemma.is_cubic)));
        println!("system {seed}: {result:?}");
        result.is_ok_and(|lemmas| !lemmas.is_empty())
    };
    // The odd ones from 9 on have a corner on the equilibrium between ticks, which no core can span.
    let proved = (0..8).chain((8..21).step_by(2)).filter(is_algebraic).count();
    assert!(proved >= 8, "{proved}");
}

#[test]
#[ignore = "takes about eight minutes"]
fn nothing_escapes_from_the_certificates_of_many_systems() {
    let (mut proved, mut learned) = (0, 0);
    for seed in 0..240 {
        // A second try with more time makes up for a busy machine.
        let within = |seconds| check(seed, Method::Default, Some(Duration::from_secs(seconds)), 100);
        let result = within(1).or_else(|_| within(5));
        println!("system {seed}: {result:?}");
        (proved, learned) = (proved + usize::from(result.is_ok()), learned + usize::from(result.unwrap_or(false)));
    }
    println!("{proved} proved, {learned} of them with a network");
    assert!(proved >= 200);
}
