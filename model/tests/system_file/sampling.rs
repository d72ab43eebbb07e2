//! Digital controllers: what is held, and who must read it.

use crate::common::{SAMPLED, fault, is_refused, motions, system, with_rate};
use roacert_model::SystemFile;
use roacert_model::graph::Node;
use roacert_model::system::Motion;
use roacert_model::system_file::expression_text;

#[test]
fn only_rates_and_holding_constraints_see_held_values() {
    let system = system(SAMPLED);
    assert_eq!(motions(&system), ["-(held(u) + x)", "2*x + sum + load + x"]);
    let (text, constraint) = (|node| expression_text(&system, node), system.constraints[0]);
    assert_eq!([text(constraint.fresh), text(constraint.holding)], ["9 - (2*x + sum + load + x)", "9 - (held(u) + x)"]);
    assert_eq!(text(system.sampling.as_ref().unwrap().holds[0]), "2*x + sum + load");
}

#[test]
fn a_held_range_is_a_state_with_a_delay_and_two_constraints_without() {
    let ranged = SAMPLED.replace("\"u\" }", "\"u\", range = [-8, 8] }");
    let prompt = system(&ranged);
    let texts: Vec<_> = prompt.constraints[1..].iter().map(|c| expression_text(&prompt, c.holding)).collect();
    assert_eq!(texts, ["held(u) - -8", "8 - held(u)"]);

    let SystemFile { system, guess, .. } = SystemFile::parse(&(ranged + "delay = 1")).unwrap();
    assert_eq!((guess, system.state_ranges()[2], system.constraints.len()), (vec![1.0, 0.0, 4.0], [-8.0, 8.0], 1));
    assert_eq!(system.states[2].motion, Motion::Update(system.signals[1].node));
    assert_eq!(system.graph.node(system.sampling.unwrap().holds[0]), Node::State(2));
}

#[test]
fn updates_alone_make_a_discrete_time_system() {
    let system = system(&with_rate("'x/2'").replace("dynamics", "updates"));
    assert_eq!(system.period(), Some(1.0));
    assert!(matches!(system.states[0].motion, Motion::Update(_)));
}

/// A plant `x` and a controller's state `z`, where `u` is `raw` after a limit, and `raw` is a gain times `e`.
fn digital(rate: &str, update: &str, sampling: &str) -> String {
    format!(
        "name = 'a'
        states = [{{ name = 'x', range = [-1, 1] }}, {{ name = 'z', range = [-1, 1] }}]
        signals = {{ e = '0.5 - x', raw = 'k*e', k = '3', u = 'clamp(raw, -1, 1)', w = 'z', alias = 'u', v = '[u, w]' }}
        dynamics.x = '{rate}'
        updates.z = '{update}'
        sampling = {{ period = 0.1, {sampling} }}"
    )
}

#[test]
fn a_held_signal_that_the_plant_does_not_read_is_refused() {
    is_refused(&fault("held-unused"), "`u_sat` is held, but [dynamics] never reads it: it reads `u`, which follows");
    let delayed = |name: &str| format!("delay = 1, held = [{{ name = §'{name}', range = [-2, 2] }}");
    let cases = [
        ("raw", "0", "held = [§'u']", "Write `u` there, or hold `raw`"),
        ("raw", "z + u - raw", "held = [§'u']", "Write `u` there, or hold `raw`"),
        ("3*e + w", "0", "held = ['w', §'u']", "or hold `e`"),
        ("u", "0", "held = [§'alias']", "or hold `u`"),
        ("raw", "0", "held = ['raw', §'u']", "or remove it from `held`"),
        ("-x", "0", "held = [{ name = §'u', range = [-2, 2] }]", "or remove it from `held`"),
        ("0.5 - x", "e", "held = [§'e']", "it repeats the expression"),
        ("v[0]", "0", "held = [§'v']", "`v_1` is held"),
        ("z", "u", &(delayed("u") + "]"), "[updates] reads it without the delay"),
        ("u", "0", &(delayed("e") + ", { name = 'u', range = [-2, 2] }]"), "`e` is held"),
    ];
    for (rate, update, sampling, mend) in cases {
        is_refused(&digital(rate, update, sampling), mend);
    }
    is_refused(&format!("constraints = ['u <= 1']\n{}", digital("-x", "0", "held = [§'u']")), "never reads it");
}

#[test]
fn a_held_signal_may_reach_the_plant_by_way_of_others() {
    let cases = [
        ("alias", "0", "held = ['u']", "held(alias)"),
        ("u + raw", "0", "held = ['u']", "held(alias) + 3*(0.5 - x)"),
        ("u", "0", "held = ['e', 'u']", "held(alias)"),
        ("k*z", "u", "held = ['u']", "3*z"),
    ];
    for (rate, update, sampling, lowered) in cases {
        assert_eq!(motions(&system(&digital(rate, update, sampling)))[0], lowered);
    }
}
