//! Systems near the limits of size, on a small stack, and systems that no file gives.

use crate::common::{SAMPLED, is_refused, system, values, with_rate};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::graph::{Binary, Node, Unary};
use roacert_model::system::{Motion, System};
use roacert_model::system_file::{Printer, differences};

/// Reads `text`, prints all of it, and tells it from its copy with `0.25` changed. Returns its motions at `state`.
fn read_print_and_compare(text: String, state: &[f64]) -> Vec<f64> {
    let work = || {
        let (first, second) = (system(&text), system(&text.replace("0.25", "0.26")));
        assert!(first.graph.nodes().len() >= 100_000, "{}", first.graph.nodes().len());
        let printer = Printer::new(&first);
        let signals = first.signals.iter().map(|signal| printer.text_by_signals(signal.node));
        let motions = first.motions().into_iter().map(|node| printer.text(node));
        assert!(signals.chain(motions).all(|text| (1..=243).contains(&text.len())));
        assert_eq!(differences(&first, &first), [""; 0]);
        assert!((1..=41).contains(&differences(&first, &second).len()));
        values(&first, &first.motions(), state)
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, work).unwrap().join()
    })
    .unwrap()
}

#[test]
fn a_sum_of_fifty_thousand_terms() {
    let terms: String = (1..=50_000).map(|i| format!(" + {i}*x")).collect();
    assert_eq!(read_print_and_compare(with_rate(&format!("'0.25{terms}'")), &[2.0]), [50_000.0 * 50_001.0 + 0.25]);
}

#[test]
fn long_chains_of_parameters_and_signals() {
    let chain = |link: fn(u32) -> String| (0..30_000).map(link).collect::<String>();
    let parameters = chain(|i| format!("p{i} = 'p{} + 1'\n", i + 1));
    let signals = chain(|i| format!("s{i} = 'clamp(s{} + 1, -p{i}, 1e6)'\n", i + 1));
    let head = "name = 'a'\nstates = [{ name = 'x', range = [-1, 'p0'] }]\ndynamics.x = 's0 + p0'";
    let text = format!("{head}\n[parameters]\n{parameters}p30000 = 0.25\n[signals]\n{signals}s30000 = 'x'");
    is_refused(&text.replace("s30000 = 'x'", "s30000 = '§s0'"), "s10 -> s11 -> ... -> s0");
    assert_eq!(read_print_and_compare(text, &[2.0]), [60_002.25]);
}

#[test]
fn thirty_two_states_with_wide_matrices_and_many_constraints() {
    let row = |i: u32| (0..32).map(|j| (32 * i + j + 2).to_string()).collect::<Vec<_>>().join(" ");
    let matrix = (0..800).map(row).collect::<Vec<_>>().join(";");
    let text = format!(
        "name = 'a'\nstates = [{{ name = 'x', size = 32, range = [-1, 1] }}]\nconstraints = ['W*x[0] <= 0.25']
        parameters.W = '[{matrix}]'\ndynamics.x = 'W.T @ relu(W @ x)'"
    );
    let hidden = |i: u32| (0..32).map(|j| f64::from(32 * i + j + 2)).sum::<f64>();
    let expected: Vec<f64> = (0..32).map(|j| (0..800).map(|i| f64::from(32 * i + j + 2) * hidden(i)).sum()).collect();
    assert_eq!(read_print_and_compare(text, &[1.0; 32]), expected);
}

#[test]
fn products_that_add_no_node_are_limited_too() {
    is_refused(&with_rate("'(zeros(400, 400) §@ zeros(400, 400))[0, 0]'"), "the system is too large");
}

fn damage(system: &mut System, random: &mut Pcg64Mcg) {
    let (id, index) = (random.random_range(0..40), random.random_range(0..4));
    let mut pushed = |node| system.graph.push(node);
    let node = match random.random_range(0..8) {
        0 => pushed(Node::State(index)),
        1 => pushed(Node::Ranged(index)),
        2 => pushed(Node::Held(index)),
        3 => pushed(Node::Unary(Unary::Neg, id)),
        4 => pushed(Node::Binary(Binary::Min, id, id / 2 + 12)),
        5 => pushed(Node::Decimal { digits: i64::MIN, exponent: [i16::MIN, -3, 3, i16::MAX][usize::from(index)] }),
        _ => id,
    };
    match (random.random_range(0..8), system.sampling.as_mut()) {
        (0, _) => drop(system.states.pop()),
        (1, _) => system.ranged.clear(),
        (2, _) => system.states.iter_mut().for_each(|state| state.motion = Motion::Rate(node)),
        (3, _) => system.signals[0].node = node,
        (4, _) => system.constraints[0].holding = node,
        (5, Some(sampling)) => sampling.holds = vec![node; index.into()],
        (6, Some(sampling)) => sampling.period = node,
        _ => system.sampling = None,
    }
}

#[test]
fn a_hand_built_system_makes_nothing_panic() {
    let (good, mut random) = (system(SAMPLED), Pcg64Mcg::seed_from_u64(1));
    for _ in 0..2000 {
        let mut built = good.clone();
        (0..random.random_range(1..4)).for_each(|_| damage(&mut built, &mut random));
        let printer = Printer::new(&built);
        assert!((0..40).all(|id| !printer.text(id).is_empty() && !printer.text_by_signals(id).is_empty()));
        assert_eq!(differences(&built, &built).is_empty(), built.validate().is_ok());
        assert_eq!(differences(&built, &good).is_empty(), differences(&good, &built).is_empty());
    }
}
