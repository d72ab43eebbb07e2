//! The check and the supervisor in integers: in the runtime, on each board, and as plain C.

use super::firmware::{BOARDS, binutils, figures, flash_bytes};
use super::{random_state, seeded, shapes, shipped};
use crate::common::{Folder, Run, repository};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use roacert_runtime::LoadError;
use roacert_runtime::integer::arithmetic::TOTAL_BITS;
use roacert_runtime::integer::{Monitor, Place, Supervisor, tanh};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::export::integer::{bytes, words};
use std::process::Command;

const HANDOVER: &str = "examples/handover/pendulum-handover.cert";
/// One layer, two layers and a trap, a quadratic, and a rule.
const VARIED: [&str; 4] = ["certs/van-der-pol.cert", "certs/hopf-link.cert", "certs/tank-pi.cert", HANDOVER];

fn read(path: &str) -> Certificate {
    Certificate::from_bytes(&std::fs::read(repository(path)).unwrap()).unwrap()
}

#[test]
fn tanh_is_within_its_bound_at_every_argument() {
    let unit = f64::from(1 << tanh::BITS);
    for size in (0..=tanh::LARGEST + 1).chain([u32::MAX]) {
        let computed = tanh::of_size(size);
        let errors =
            [0.0, 1.0].map(|more| (f64::from(computed) - ((f64::from(size) + more) / unit).tanh() * unit).abs());
        assert!(computed < 1 << tanh::BITS && errors[0].max(errors[1]) <= tanh::ERROR, "{size}: {errors:?}");
    }
}

/// A state that the monitor calls inside, bisected towards one that it does not, as far as f32 goes.
fn rim(monitor: &Monitor, certificate: &Certificate, least: u8, random: &mut Pcg64Mcg) -> Option<Vec<f32>> {
    let is_inside = |state: &[f32]| monitor.check_f32(state) as u8 >= least;
    let candidates = [random_state(random, certificate), certificate.network.centre.clone()];
    let (mut inner, mut outer) =
        (candidates.into_iter().find(|state| is_inside(state))?, random_state(random, certificate));
    outer.iter_mut().zip(&inner).for_each(|(x, from)| *x += 2.0 * (*x - from));
    for _ in 0..40 {
        let middle = Vec::from_iter(inner.iter().zip(&outer).map(|(a, b)| a.midpoint(*b)));
        let side = if is_inside(&middle) { &mut inner } else { &mut outer };
        *side = middle;
    }
    Some(inner)
}

#[test]
fn inside_is_true_at_the_very_rim() {
    let (random, mut tried) = (&mut seeded(1), 0);
    let stored = shipped().into_iter().map(|(_, bytes)| Certificate::from_bytes(&bytes).unwrap());
    for certificate in stored.chain(shapes(random).into_iter().map(|made| Certificate { c_max: 30.0, ..made })) {
        let (Ok(words), v) = (words(&certificate), certificate.network.function()) else { continue };
        let monitor = Monitor::load(&words).unwrap();
        for (place, level) in [(Place::InBasin, Some(certificate.c_max)), (Place::Reached, certificate.c_min())] {
            for state in (0..200).filter_map(|_| rim(&monitor, &certificate, place as u8, random)) {
                let value = v.value(&Vec::from_iter(state.iter().copied().map(f64::from)));
                let is_in_range =
                    state.iter().zip(&certificate.inner_ranges).all(|(x, [low, high])| low <= x && x <= high);
                assert!(is_in_range && value <= level.unwrap().into(), "{}: {state:?}", certificate.system.name);
                tried += 1;
            }
        }
    }
    assert!(tried > 3000, "{tried}");
}

#[test]
fn integers_cost_little_of_any_shipped_set() {
    for (name, stored) in shipped() {
        let (certificate, random) = (Certificate::from_bytes(&stored).unwrap(), &mut seeded(2));
        let (words, floats) = (words(&certificate).unwrap(), super::load(&stored));
        let monitor = Monitor::load(&words).unwrap();
        let inside = (0..100_000)
            .map(|_| random_state(random, &certificate))
            .filter(|state| floats.check(state).margin().is_some());
        let kept = Vec::from_iter(inside.map(|state| monitor.check_f32(&state) != Place::Outside));
        let lost = kept.iter().filter(|kept| !**kept).count() as f64 / kept.len() as f64;
        println!(
            "{name}: {lost:.4} of the set, and {:.4} of the level",
            1.0 - f64::from(monitor.levels().inside) / f64::from(1 << TOTAL_BITS)
        );
        assert!(lost <= if floats.state_count() == 2 { 0.01 } else { 0.05 }, "{name}: {lost}");
    }
}

#[test]
fn damaged_words_are_refused_and_resealed_ones_never_panic() {
    let (whole, random) = (words(&read(HANDOVER)).unwrap(), &mut seeded(3));
    assert_eq!(Monitor::load(&[-1; 64]).err(), Some(LoadError::NotACertificate));
    assert_eq!(Monitor::load(&whole[..whole.len() - 1]).err(), Some(LoadError::Truncated));
    for index in 0..whole.len() - 1 {
        let mut changed = whole.clone();
        changed[index] = *[0, 1, 33, -1, i32::MIN, i32::MAX]
            .iter()
            .filter(|&&word| word != whole[index])
            .collect::<Vec<_>>()
            .choose(random)
            .copied()
            .unwrap();
        assert!(Monitor::load(&changed).is_err(), "{index}");
        changed[whole.len() - 1] =
            roacert_runtime::format::CRC.checksum(&bytes(&changed[..whole.len() - 1])).cast_signed();
        if let Some(mut supervisor) = Monitor::load(&changed).ok().and_then(|monitor| Supervisor::new(monitor, 0)) {
            [[0.0; 3], [0.1, -1.0, 0.2], [f32::MAX; 3]].iter().for_each(|estimate| _ = supervisor.update_f32(estimate));
        }
    }
}

/// A walk through and about the set with some odd floats, each state also as integers, and the runtime's answers.
fn cases(certificate: &Certificate, count: usize) -> Vec<(Vec<f32>, Vec<i32>, [u32; 3])> {
    const ODD: [f32; 8] = [0.0, -0.0, 1e-41, -1e-9, 1e30, f32::NEG_INFINITY, f32::NAN, 3.001];
    let (words, random) = (words(certificate).unwrap(), &mut seeded(4));
    let monitor = Monitor::load(&words).unwrap();
    let mut supervisor = Supervisor::new(monitor, 2);
    let case = |index: usize| {
        let (nearness, anywhere) = (((index % 16) as f32 / 14.0).powi(3), random_state(random, certificate));
        let mut state = Vec::from_iter(
            anywhere.iter().zip(&certificate.network.centre).map(|(x, centre)| centre + nearness * (x - centre)),
        );
        if random.random_bool(0.08) {
            state[0] = *ODD.choose(random).unwrap();
        }
        let scaled =
            Vec::from_iter(state.iter().zip(monitor.exponents()).map(|(x, exponent)| (x * 2f32.powi(exponent)) as i32));
        let decision = supervisor.as_mut().map_or(0, |supervisor| supervisor.update_f32(&state) as u32);
        let answers =
            [monitor.check_f32(&state) as u32, decision, monitor.functions().0.at(&scaled).unwrap_or(u32::MAX)];
        (state, scaled, answers)
    };
    (0..count).map(case).collect()
}

#[test]
fn every_board_gives_the_hosts_bits_within_its_budgets() {
    let folder = Folder::new();
    for path in VARIED {
        let (certificate, cases) = (read(path), cases(&read(path), 160));
        folder.write("replay.words", bytes(&words(&certificate).unwrap()));
        folder.write("cases.bin", Vec::from_iter(cases.iter().flat_map(|case| &case.0).flat_map(|x| x.to_le_bytes())));
        for (board, [check, tick]) in BOARDS.iter().zip([[1600, 3500], [3000, 10_000], [1200, 3500]]) {
            let output = board.run(&folder, "integers", &[]).exits(0).stdout;
            println!("{path} on {}:\n{output}", board.target);
            assert!(
                folder.read("answers.bin")
                    == Vec::from_iter(cases.iter().flat_map(|case| case.2).flat_map(u32::to_le_bytes))
            );
            assert!(path != VARIED[0] || figures(&output, "check,")[0] <= check);
            assert!(path != HANDOVER || figures(&output, "tick")[0] <= tick);
            assert!(["check_f32", "tick"].iter().all(|call| figures(&output, call)[1] as usize <= Monitor::STACK));
        }
    }
}

#[test]
fn integers_link_no_float_routine_and_use_no_fpu() {
    let symbols = binutils("nm", BOARDS[1].program("integers-only"));
    assert!(
        symbols.contains("integer")
            && !["__aeabi_f", "__aeabi_d", "sf3", "panic"].iter().any(|name| symbols.contains(name)),
        "{symbols}"
    );
    let code = Run::of(Command::new("arm-none-eabi-objdump").arg("-d").arg(BOARDS[0].program("integers-only")))
        .exits(0)
        .stdout;
    assert!(code.contains("\tldr") && !code.contains("\tv"));
}

fn run(folder: &Folder, command: &str) -> Run {
    let words: Vec<_> = command.split_whitespace().collect();
    Run::of(Command::new(words[0]).args(&words[1..]).current_dir(folder.path(""))).exits(0)
}

fn export(folder: &Folder, path: &str, prefix: &str, header: &str) {
    let source = repository(path);
    folder.run(&["export", source.to_str().unwrap(), "--format", "plain-c", "--prefix", prefix, "-o", header]).exits(0);
}

#[test]
fn plain_c_gives_the_runtimes_bits_with_each_compiler() {
    const STRICT: &str = "-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Werror plain_c.c";
    for path in VARIED {
        let (folder, cases) = (Folder::new(), cases(&read(path), 160));
        folder.copy("tests/runtime/plain_c.c");
        export(&folder, path, "it", "export.h");
        let row = |(state, scaled, _): &(Vec<f32>, Vec<i32>, _)| {
            let words = state.iter().map(|x| x.to_bits().cast_signed()).chain(scaled.iter().copied());
            format!("{{{}}},\n", String::from_iter(words.map(|word| format!("(int32_t){word}LL, "))))
        };
        let (rows, rule) =
            (String::from_iter(cases.iter().map(row)), if path == HANDOVER { "#define HAS_RULE" } else { "" });
        folder.write(
            "cases.h",
            format!("{rule}\nstatic const int32_t cases[][2 * IT_STATES] IT_INNER_FLASH = {{\n{rows}}};\n"),
        );
        let expected = Vec::from_iter(
            cases.iter().map(|(.., [place, decision, value])| format!("{place:x} {decision:x} {value:x}")),
        );
        let answers = |text: String| {
            Vec::from_iter(text.split('<').skip(1).map(|part| part.split('>').next().unwrap().to_owned()))
        };
        for level in ["-O0", "-O1", "-O2", "-O3", "-Os"] {
            for compiler in ["gcc", "clang"] {
                run(
                    &folder,
                    &format!("{compiler} {STRICT} {level} -fsanitize=undefined -fno-sanitize-recover=all -o replay"),
                );
                assert_eq!(
                    answers(run(&folder, folder.path("replay").to_str().unwrap()).stdout),
                    expected,
                    "{path} by {compiler} {level}"
                );
            }
        }
        run(&folder, &format!("avr-gcc {STRICT} -Os -mmcu=atmega328p -o replay.elf"));
        let simulated = run(&folder, "simavr -m atmega328p -f 16000000 replay.elf");
        assert_eq!(answers(simulated.stdout + &simulated.stderr), expected, "{path} on an AVR");
    }
}

#[test]
fn van_der_pol_in_plain_c_takes_under_3_kib() {
    let folder = Folder::new();
    export(&folder, VARIED[0], "it", "export.h");
    folder.write("check.c", "#include \"export.h\"\nint check(const float *state) { return it_check_f32(state); }\n");
    for cpu in ["cortex-m0", "cortex-m4"] {
        run(&folder, &format!("arm-none-eabi-gcc -std=c99 -Os -mthumb -mcpu={cpu} -c check.c"));
        let flash = flash_bytes(folder.path("check.o"));
        println!("{cpu}: {flash} bytes");
        assert!((1000..=3072).contains(&flash), "{flash}");
    }
}

#[test]
fn the_arduino_sketch_compiles() {
    const CORE: &str = "/usr/share/arduino/hardware/arduino/avr";
    let folder = Folder::new();
    folder.copy("firmware-examples/arduino/pendulum/pendulum.ino");
    export(&folder, HANDOVER, "pendulum", "pendulum.h");
    let board =
        format!("-mmcu=atmega328p -DF_CPU=16000000L -DDECIMAL_DIG=9 -I{CORE}/cores/arduino -I{CORE}/variants/standard");
    run(&folder, &format!("avr-g++ -std=gnu++11 -Os {board} -include Arduino.h -x c++ -c pendulum.ino"));
}

#[test]
fn verify_confirms_both_exports_and_notices_a_changed_one() {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    for (format, name) in [("integer", "a.words"), ("plain-c", "a.h")] {
        folder.run(&["export", "van-der-pol.cert", "--format", format, "-o", name]).exits(0);
        folder.run(&["export", "van-der-pol.cert", "--format", format, "-o", name]).exits(0);
        folder.run(&["verify", "van-der-pol.cert", "--export", name]).exits(0);
        let mut changed = folder.read(name);
        let middle = changed.len() / 2;
        changed[middle] ^= 1;
        folder.write(name, changed);
        folder.run(&["verify", "van-der-pol.cert", "--export", name]).exits(1);
    }
}
