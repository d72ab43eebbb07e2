//! What loading refuses, and that nothing it accepts can upset the runtime or the host's decoder.

use super::{DIGITAL, load, seeded, shapes, shipped, with_network};
use crate::common::{FOCUS, unit_ball};
use rand::RngExt;
use rand::seq::IndexedRandom;
use roacert_runtime::format::{Binary, CRC, HEADER_BYTES, Head, MAX_NODES, Motion, Node, Unary};
use roacert_runtime::{Kind, LoadError, Verdict};
use roacert_verifier::certificate::{Certificate, Claim, Core};

fn refusal(bytes: &[u8]) -> Option<LoadError> {
    roacert_runtime::Certificate::load(bytes).err()
}

/// The bytes before a CRC, with their length field and CRC made right.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let length = bytes.len() as u32 + 4;
    bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    bytes.extend(CRC.checksum(&bytes).to_le_bytes());
    bytes
}

#[test]
fn a_certificate_describes_itself_from_any_alignment_in_a_longer_slot() {
    let bytes = unit_ball(DIGITAL, None).to_bytes();
    for offset in 0..4 {
        let slot = [&vec![0; offset], &bytes[..], &[0xFF; 100]].concat();
        let loaded = load(&slot[offset..]);
        assert!(loaded.state_names().eq(["x", "sum", "u"]) && loaded.state_units().take(2).eq(["m", ""]));
        assert_eq!((loaded.name(), loaded.kind(), loaded.state_count()), ("digital", Kind::Basin, 3));
        assert_eq!((loaded.period(), loaded.delay(), loaded.value(&[1.0, 2.0, 0.5])), (Some(0.1), Some(1), Some(5.25)));
    }
}

#[test]
fn the_fingerprint_follows_the_closed_loop_alone() {
    let fingerprint = |text: &str, c_min| load(&unit_ball(text, c_min).to_bytes()).fingerprint();
    let original = fingerprint(DIGITAL, None);
    assert_eq!(original, fingerprint(&DIGITAL.replace("\"digital\"", "\"other\" # renamed"), Some(0.5)));
    for (from, to) in [("1.5,", "1.6,"), ("\"m\"", "\"mm\""), ("period = 0.1", "period = 0.2"), ("[-2, 2]", "[-2, 3]")]
    {
        assert_ne!(original, fingerprint(&DIGITAL.replace(from, to), None), "{to}");
    }
}

#[test]
fn damage_is_refused() {
    let bytes = unit_ball(DIGITAL, None).to_bytes();
    for erased in [&[][..], &[0xFF; 2048], &[0; 2048]] {
        assert_eq!(refusal(erased), Some(LoadError::NotACertificate));
    }
    for length in 4..bytes.len() {
        assert_eq!(refusal(&bytes[..length]), Some(LoadError::Truncated));
        let half_written = [&bytes[..length], &[0xFF; 2048]].concat();
        assert!(refusal(&half_written).is_some() || half_written.starts_with(&bytes));
    }
    for bit in 0..8 * bytes.len() {
        let mut slot = [&bytes[..], &[0xFF; 2048]].concat();
        slot[bit / 8] ^= 1 << (bit % 8);
        let expected: &[_] = match bit / 8 {
            0..4 => &[LoadError::NotACertificate],
            4..6 => &[LoadError::UnknownVersion],
            6..10 => &[LoadError::Truncated, LoadError::Corrupt],
            _ => &[LoadError::Corrupt],
        };
        assert!(refusal(&slot).is_some_and(|error| expected.contains(&error)), "bit {bit}");
    }
}

#[test]
fn only_the_shortest_encoding_loads() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let (header, body) = bytes[..bytes.len() - 4].split_at(HEADER_BYTES);
    assert_eq!(refusal(&sealed([header, body].concat())), None);
    let padded_length = [header, &[body[0] | 0x80, 0], &body[1..]].concat();
    let not_utf_8 = [header, &[body[0], 0xFF], &body[2..]].concat();
    for forged in [[header, body, &[0]].concat(), padded_length, not_utf_8] {
        assert_eq!(refusal(&sealed(forged)), Some(LoadError::Malformed));
    }
}

type Forgery = (&'static str, fn(&mut Certificate));

fn assert_all_malformed(original: &Certificate, forgeries: &[Forgery]) {
    assert_eq!(refusal(&original.to_bytes()), None);
    for (reason, forge) in forgeries {
        let mut forged = original.clone();
        forge(&mut forged);
        assert_eq!(refusal(&forged.to_bytes()), Some(LoadError::Malformed), "{reason}");
    }
}

fn add(certificate: &mut Certificate, node: Node) -> u32 {
    certificate.system.graph.push(node)
}

fn next_id(certificate: &Certificate) -> u32 {
    certificate.system.graph.nodes().len() as u32
}

fn held(certificate: &mut Certificate) -> u32 {
    let held = add(certificate, Node::Held(0));
    add(certificate, Node::Binary(Binary::Add, 0, held))
}

fn basin(certificate: &mut Certificate) -> (&mut f32, &mut Vec<u8>, &mut Vec<Core>) {
    let Claim::Basin { epsilon, parts, cores } = &mut certificate.claim else { panic!("a trap") };
    (epsilon, parts, cores)
}

fn holds(certificate: &mut Certificate) -> &mut Vec<u32> {
    &mut certificate.system.sampling.as_mut().unwrap().holds
}

#[test]
fn an_inconsistent_system_is_refused() {
    let forgeries: &[Forgery] = &[
        ("a node reads itself", |c| _ = add(c, Node::Unary(Unary::Neg, next_id(c)))),
        ("a node reads ahead", |c| _ = add(c, Node::Binary(Binary::Add, 0, u32::MAX))),
        ("a step", |c| _ = add(c, Node::Unary(Unary::Step, 0))),
        ("no such state", |c| _ = add(c, Node::State(3))),
        ("no such parameter", |c| _ = add(c, Node::Ranged(1))),
        ("no such hold", |c| _ = add(c, Node::Held(1))),
        ("too many nodes", |c| {
            (next_id(c)..=MAX_NODES as u32).for_each(|i| _ = c.system.graph.integer(1000 + i as i64))
        }),
        ("no such rate", |c| c.system.states[0].motion = Motion::Rate(next_id(c))),
        ("an update reads a hold", |c| c.system.states[1].motion = Motion::Update(held(c))),
        ("a low end moves", |c| c.system.states[0].range[0] = add(c, Node::State(0))),
        ("a high end moves", |c| c.system.states[0].range[1] = add(c, Node::Ranged(0))),
        ("a parameter's low end moves", |c| c.system.ranged[0].range[0] = held(c)),
        ("a parameter's high end moves", |c| c.system.ranged[0].range[1] = add(c, Node::Ranged(0))),
        ("a constant moves", |c| c.system.constants[0].node = c.system.signals[0].node),
        ("a signal reads a hold", |c| c.system.signals[0].node = held(c)),
        ("a fresh constraint reads a hold", |c| c.system.constraints[0].fresh = held(c)),
        ("no such constraint", |c| c.system.constraints[0].holding = next_id(c)),
        ("the period moves", |c| c.system.sampling.as_mut().unwrap().period = add(c, Node::State(0))),
        ("a delay of two", |c| c.system.sampling.as_mut().unwrap().delay = 2),
        ("a delayed hold is another state", |c| holds(c)[0] = add(c, Node::State(1))),
        ("a delayed hold is a function", |c| holds(c)[0] = c.system.graph.unary(Unary::Neg, holds(&mut c.clone())[0])),
        ("a delayed hold has a rate", |c| c.system.states[2].motion = Motion::Rate(0)),
        ("more delayed holds than states", |c| *holds(c) = vec![holds(c)[0]; 4]),
        ("holds without sampling", |c| c.system.sampling = None),
    ];
    assert_all_malformed(&unit_ball(DIGITAL, None), forgeries);

    let mut undelayed = unit_ball(DIGITAL, None);
    undelayed.system.sampling.as_mut().unwrap().delay = 0;
    let forgeries: &[Forgery] =
        &[("a hold reads a hold", |c| holds(c)[0] = held(c)), ("too many holds", |c| *holds(c) = vec![0; 9])];
    assert_all_malformed(&undelayed, forgeries);

    let forgeries: &[Forgery] = &[
        ("an update without sampling", |c| c.system.states[0].motion = Motion::Update(0)),
        ("too many parameters", |c| c.system.ranged = vec![unit_ball(DIGITAL, None).system.ranged.remove(0); 7]),
        ("c_min is c_max", |c| c.claim = Claim::Trap { c_min: c.c_max, witness: vec![0.0; 2] }),
        ("c_min is infinite", |c| c.claim = Claim::Trap { c_min: f32::NEG_INFINITY, witness: vec![0.0; 2] }),
        ("a short witness", |c| c.claim = Claim::Trap { c_min: 0.5, witness: vec![0.0] }),
        ("a NaN witness", |c| c.claim = Claim::Trap { c_min: 0.5, witness: vec![0.0, f32::NAN] }),
    ];
    assert_all_malformed(&unit_ball(FOCUS, Some(0.5)), forgeries);
}

#[test]
fn an_inconsistent_claim_is_refused() {
    let forgeries: &[Forgery] = &[
        ("an infinite level", |c| c.c_max = f32::INFINITY),
        ("a NaN ceiling", |c| c.ceiling = f32::NAN),
        ("a negative error bound", |c| c.error_bound = -1e-9),
        ("an infinite error bound", |c| c.error_bound = f32::INFINITY),
        ("no epsilon", |c| *basin(c).0 = 0.0),
        ("an infinite epsilon", |c| *basin(c).0 = f32::INFINITY),
        ("parts of no parameter", |c| basin(c).1.push(1)),
        ("no parts and no cores", |c| (*basin(c).1, *basin(c).2) = (vec![0], Vec::new())),
        ("too few cores", |c| *basin(c).1 = vec![3]),
        ("a second core that doesn't contract", |c| basin(c).2[1].rate = 0.0),
        ("a NaN in a core", |c| basin(c).2[0].shifts[0][1] = f32::NAN),
    ];
    let mut original = unit_ball(DIGITAL, None);
    let (_, parts, cores) = basin(&mut original);
    (*parts, *cores) = (vec![2], vec![cores[0].clone(); 2]);
    assert_all_malformed(&original, forgeries);
}

#[test]
fn an_inconsistent_network_is_refused() {
    let forgeries: &[Forgery] = &[
        ("an empty range", |c| c.inner_ranges[1] = [1.0, 1.0]),
        ("an infinite range", |c| c.inner_ranges[0][1] = f32::INFINITY),
        ("a missing input", |c| _ = c.inner_ranges.pop()),
        ("no scale", |c| c.network.scale[0] = 0.0),
        ("a NaN weight", |c| c.network.layers[0][1][1] = f32::NAN),
        ("a NaN output weight", |c| c.network.output_weights[1][1] = f32::NAN),
        ("a NaN offset", |c| c.network.offsets[0] = f32::NAN),
        ("a NaN factor", |c| c.network.factor = vec![vec![f32::NAN; 2]; 2]),
        ("a short factor", |c| c.network.factor = vec![vec![1.0; 2]]),
        ("a short neuron", |c| _ = c.network.layers[1][0].pop()),
        ("an empty layer", |c| c.network.layers.insert(0, Vec::new())),
        ("an offset too many", |c| c.network.offsets.push(0.0)),
        ("outputs without a layer", |c| c.network.layers.clear()),
        ("a layer without outputs", |c| (c.network.offsets, c.network.output_weights) = Default::default()),
        ("two linear outputs", |c| c.network.head = Head::Linear),
    ];
    let random = &mut seeded(1);
    assert_all_malformed(&with_network(random, 2, &[3, 4], 2), forgeries);

    let forgeries: &[Forgery] =
        &[("no term", |c| c.network.factor.clear()), ("a linear head on nothing", |c| c.network.head = Head::Linear)];
    assert_all_malformed(&unit_ball(FOCUS, None), forgeries);
    for (widths, outputs) in [(&[2, 2, 2, 2][..], 1), (&[65, 2], 1), (&[2, 65, 2], 1), (&[1025], 1), (&[2], 17)] {
        assert_eq!(refusal(&with_network(random, 2, widths, outputs).to_bytes()), Some(LoadError::Malformed));
    }
}

#[test]
fn whatever_loads_can_be_evaluated_and_encodes_to_itself() {
    const NUMBERS: [f32; 10] = [0.0, -0.0, 0.01, -0.5, 1.0, 1e-42, 1e20, f32::MAX, f32::INFINITY, f32::NAN];
    let random = &mut seeded(2);
    let small = shapes(random).iter().map(Certificate::to_bytes).filter(|bytes| bytes.len() < 1000).collect::<Vec<_>>();
    let digital = [None, Some(0.5)].map(|c_min| unit_ball(DIGITAL, c_min).to_bytes());
    let seeds = [small, shipped().into_iter().map(|(_, bytes)| bytes).collect(), [&digital[..]; 8].concat()].concat();

    let (attempts, mut loads) = (150_000, 0);
    for _ in 0..attempts {
        let mut bytes = seeds.choose(random).unwrap().clone();
        bytes.truncate(bytes.len() - 4);
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(HEADER_BYTES..bytes.len() - 4);
            match random.random_range(0..8) {
                0 => _ = bytes.remove(at),
                1 => bytes.insert(at, random.random()),
                2 => bytes[at..at + 4].copy_from_slice(&NUMBERS.choose(random).unwrap().to_le_bytes()),
                3 | 4 => bytes[at] = random.random_range(0..12),
                _ => bytes[at] ^= 1 << random.random_range(0..8),
            }
        }
        let bytes = sealed(bytes);
        let Ok(loaded) = roacert_runtime::Certificate::load(&bytes) else { continue };
        loads += 1;

        let n = loaded.state_count();
        let mut numbers = || {
            let choices = &NUMBERS[..if random.random() { 4 } else { NUMBERS.len() }];
            (0..n).map(|_| *choices.choose(random).unwrap()).collect::<Vec<_>>()
        };
        let (state, mut other) = (numbers(), numbers());
        let (point, whole) = (loaded.check(&state), loaded.check_box(&state, &other));
        assert_eq!(point == Verdict::Invalid, !state.iter().all(|x| x.is_finite()));
        assert!(point.margin().is_none() || loaded.value(&state).is_some_and(|value| value <= loaded.c_max()));
        let values = [point.margin(), whole.margin(), loaded.v_dot(&state), loaded.v_dot_along(&state, &other)];
        let more = [loaded.period(), loaded.signal("u", &state), loaded.gradient(&state, &mut other)];
        assert!(values.into_iter().chain(more).flatten().all(f32::is_finite));
        // The host's decoder also refuses a repeated node.
        if let Ok(decoded) = Certificate::from_bytes(&bytes) {
            assert_eq!(decoded.to_bytes(), bytes);
        }
    }
    assert!(loads > attempts / 10 && loads < attempts * 9 / 10, "{loads} loaded");
}
