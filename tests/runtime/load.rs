//! What loading refuses, and that nothing it accepts can upset the runtime or the host's decoder.

use super::{DIGITAL, load, seeded, shapes, shipped, version_1, with_network};
use crate::common::{FOCUS, unit_ball};
use rand::RngExt;
use rand::seq::IndexedRandom;
use roacert::model::limits::MAX_NODES;
use roacert_runtime::format::{CRC, Frame, HEADER_BYTES, Head};
use roacert_runtime::{Kind, LoadError, Verdict};
use roacert_verifier::certificate::{Certificate, Claim, Core, ReadError};
use roacert_verifier::graph::{Binary, Node, Unary};
use roacert_verifier::system::Motion;
use roacert_verifier::{Budget, Obligation, Outcome, verify};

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

/// The sections of a whole certificate.
fn sections(text: &str) -> [(u8, Vec<u8>); 3] {
    let bytes = unit_ball(text, None).to_bytes();
    let sections: Vec<_> = Frame::open(&bytes).unwrap().sections().map(|(tag, bytes)| (tag, bytes.into())).collect();
    sections.try_into().unwrap()
}

fn of_sections(sections: &[&(u8, Vec<u8>)]) -> Vec<u8> {
    sealed([&b"ROAC\x02\0\0\0\0\0"[..], &roacert::model::encoding::encoded(sections)].concat())
}

#[test]
fn only_the_shortest_encoding_loads() {
    let [device, model, evidence] = &sections(FOCUS);
    assert_eq!(Certificate::from_bytes(&of_sections(&[device, model, evidence])).err(), None);
    let padded = |bytes: &[u8]| [&[bytes[0] | 0x80, 0], &bytes[1..]].concat();
    let longer = |bytes: &[u8]| [bytes, &[0]].concat();
    let not_utf_8 = |bytes: &[u8]| [&[bytes[0], 0xFF], &bytes[2..]].concat();
    for forge in [padded, longer, not_utf_8] {
        assert_eq!(refusal(&of_sections(&[&(0, forge(&device.1)), model, evidence])), Some(LoadError::Malformed));
        assert!(Certificate::from_bytes(&of_sections(&[device, &(1, forge(&model.1)), evidence])).is_err());
        let forged = of_sections(&[device, model, &(2, forge(&evidence.1))]);
        assert_eq!((refusal(&forged), Certificate::from_bytes(&forged).err()), (None, Some(ReadError::Evidence)));
    }
    // The device does not read as far as the model's end.
    for forge in [padded, not_utf_8] {
        assert_eq!(refusal(&of_sections(&[device, &(1, forge(&model.1)), evidence])), Some(LoadError::Malformed));
    }
    let whole = of_sections(&[device, model, evidence]);
    assert_eq!(refusal(&sealed(longer(&whole[..whole.len() - 4]))), Some(LoadError::Malformed));
}

#[test]
fn sections_come_once_and_in_order_and_the_device_skips_those_that_it_does_not_know() {
    let ([device, model, evidence], later) = (&sections(FOCUS), &(9, vec![1, 2, 3]));
    for forged in [&[][..], &[model, evidence], &[model, device], &[device, device], &[device, evidence, model]] {
        assert_eq!(refusal(&of_sections(forged)), Some(LoadError::Malformed));
    }
    let unproved = [
        (&[device][..], ReadError::NoEvidence),
        (&[device, model], ReadError::NoEvidence),
        (&[device, evidence], ReadError::NoEvidence),
        (&[device, model, evidence, later], ReadError::UnknownSection(9)),
    ];
    for (sections, reason) in unproved {
        let bytes = of_sections(sections);
        assert!(load(&bytes).check(&[0.5, 0.5]).in_basin());
        assert_eq!(Certificate::from_bytes(&bytes).err(), Some(reason));
    }
}

/// Firmware picks a certificate by these, so a proof of another model must never vouch for them.
#[test]
fn the_device_section_may_say_only_what_is_true_of_the_model() {
    let [(_, device), model, evidence] = &sections(DIGITAL);
    let place = |bytes: &[u8]| device.windows(bytes.len()).position(|window| window == bytes).unwrap();
    let (fingerprint, name, unit, period) =
        (place(b"digital") + 7, place(b"sum"), place(b"\x01m") + 1, place(&0.1f32.to_le_bytes()));
    for (at, change) in [(fingerprint, 1), (name, 1), (unit, 1), (period, 8), (period + 4, 1)] {
        let mut forged = (0, device.clone());
        forged.1[at] ^= change;
        let bytes = of_sections(&[&forged, model, evidence]);
        assert_eq!(
            (refusal(&bytes), Certificate::from_bytes(&bytes).err()),
            (None, Some(ReadError::Mislabelled)),
            "{at}"
        );
    }
    let trap = unit_ball(DIGITAL, Some(0.5)).to_bytes();
    let witness = Frame::open(&trap).unwrap().sections().last().map(|(tag, bytes)| (tag, bytes.into())).unwrap();
    let crossed = of_sections(&[&(0, device.clone()), model, &witness]);
    assert_eq!(Certificate::from_bytes(&crossed).err(), Some(ReadError::Evidence));
}

type Forgery = (&'static str, fn(&mut Certificate));

/// The host refuses each, and the verifier says that it is malformed.
fn assert_all_malformed(original: &Certificate, forgeries: &[Forgery]) {
    assert_eq!(Certificate::from_bytes(&original.to_bytes()).err(), None);
    for (reason, forge) in forgeries {
        let mut forged = original.clone();
        forge(&mut forged);
        assert!(Certificate::from_bytes(&forged.to_bytes()).is_err(), "{reason}");
        let outcome = verify(&forged, &Budget::default()).outcome;
        assert!(matches!(outcome, Outcome::Refuted(failure) if failure.obligation == Obligation::Form), "{reason}");
    }
}

/// The device refuses each too, since its verdicts rest on what is forged.
fn assert_none_loads(original: &Certificate, forgeries: &[Forgery]) {
    assert_all_malformed(original, forgeries);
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
    let Claim::Basin { epsilon, parts, cores, .. } = &mut certificate.claim else { panic!("a trap") };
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
        ("a short witness", |c| c.claim = Claim::Trap { c_min: 0.5, witness: vec![0.0] }),
        ("a NaN witness", |c| c.claim = Claim::Trap { c_min: 0.5, witness: vec![0.0, f32::NAN] }),
    ];
    assert_all_malformed(&unit_ball(FOCUS, Some(0.5)), forgeries);
}

#[test]
fn an_inconsistent_claim_is_refused() {
    let forgeries: &[Forgery] = &[
        ("an infinite level", |c| c.c_max = f32::INFINITY),
        ("c_min is c_max", |c| c.claim = Claim::Trap { c_min: c.c_max, witness: vec![0.0; 3] }),
        ("c_min is infinite", |c| c.claim = Claim::Trap { c_min: f32::NEG_INFINITY, witness: vec![0.0; 3] }),
        ("a negative error bound", |c| c.error_bound = -1e-9),
        ("an infinite error bound", |c| c.error_bound = f32::INFINITY),
        ("a state without a name", |c| _ = c.system.states.remove(0)),
        ("no period", |c| c.system.sampling.as_mut().unwrap().period = c.system.graph.integer(0)),
        ("a delay of five", |c| c.system.sampling.as_mut().unwrap().delay = 5),
    ];
    assert_none_loads(&unit_ball(DIGITAL, None), forgeries);

    let forgeries: &[Forgery] = &[
        ("a NaN ceiling", |c| c.ceiling = f32::NAN),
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
    assert_none_loads(&with_network(random, 2, &[3, 4], 2), forgeries);

    let forgeries: &[Forgery] =
        &[("no term", |c| c.network.factor.clear()), ("a linear head on nothing", |c| c.network.head = Head::Linear)];
    assert_none_loads(&unit_ball(FOCUS, None), forgeries);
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
    let stored = shipped().into_iter().chain(version_1()).map(|(_, bytes)| bytes).collect();
    let seeds = [small, stored, [&digital[..]; 16].concat()].concat();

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
        // Only the period has a second f32 that passes, and version 1 comes back as version 2.
        if let Ok(decoded) = Certificate::from_bytes(&bytes) {
            let (again, is_newest) = (decoded.to_bytes(), Frame::open(&bytes).unwrap().version == 2);
            assert!(again == bytes || !is_newest || load(&again).period() != loaded.period());
            assert_eq!(decoded.system.fingerprint(), loaded.fingerprint());
        }
    }
    assert!(loads > attempts / 10 && loads < attempts * 9 / 10, "{loads} loaded");
}
