//! The firmware examples, in QEMU.

#[path = "../../firmware-examples/src/record.rs"]
mod record;

use super::{DIGITAL, bare_metal, load, random_state, seeded, shapes, shipped};
use crate::common::{Folder, Run, repository, unit_ball};
use rand::RngExt;
use rand::seq::IndexedRandom;
use roacert_verifier::certificate::{Certificate, Claim};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

/// Each Rust target, and the QEMU machine that runs it.
pub const BOARDS: [Board; 3] = [
    Board { target: "thumbv7em-none-eabihf", machine: "mps2-an386" },
    Board { target: "thumbv6m-none-eabi", machine: "microbit" },
    Board { target: "riscv32imac-unknown-none-elf", machine: "virt" },
];

pub struct Board {
    pub target: &'static str,
    machine: &'static str,
}

impl Board {
    fn build(&self, more: &[&str]) -> Run {
        let manifest = "--manifest-path=firmware-examples/Cargo.toml";
        bare_metal(&[&["cargo", "build", "--release", "--locked", manifest, "--target", self.target], more].concat())
    }

    pub fn program(&self, name: &str) -> PathBuf {
        static BUILT: Once = Once::new();
        BUILT.call_once(|| BOARDS.iter().for_each(|board| _ = board.build(&[]).exits(0)));
        repository(&format!("target/firmware/{}/release/{name}", self.target))
    }

    pub fn run(&self, folder: &Folder, program: &str, arguments: &[&str]) -> Run {
        qemu(folder, self.machine, self.program(program), arguments)
    }
}

fn qemu(folder: &Folder, machine: &str, program: PathBuf, arguments: &[&str]) -> Run {
    let mut command = Command::new(repository("firmware-examples/qemu"));
    Run::of(command.current_dir(folder.path("")).arg(machine).arg(program).args(arguments))
}

/// The whole numbers on the line that starts with `label`, after it.
pub fn figures(output: &str, label: &str) -> Vec<u32> {
    let line =
        output.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_else(|| panic!("no {label} in {output}"));
    line.split([' ', '\t', ';']).filter_map(|word| word.parse().ok()).collect()
}

#[track_caller]
fn assert_caught_in_time(run: Run) {
    let output = run.exits(0).stdout;
    let [trips, outside, _] = figures(&output, "trips:")[..] else { panic!() };
    assert!(trips >= 2 && outside == 0 && !output.to_lowercase().contains("lost"), "{output}");
}

#[test]
fn the_supervisor_catches_what_would_otherwise_crash() {
    let folder = Folder::new();
    for board in BOARDS {
        for (program, accident) in
            [("pendulum", "the pendulum fell"), ("cart-pole", "the end of the track"), ("drone", "hit the wall")]
        {
            assert_caught_in_time(board.run(&folder, program, &[]));
            assert!(board.run(&folder, program, &["--unsupervised"]).exits(1).stdout.contains(accident));
        }
    }
}

#[test]
fn the_oscillators_watch_sees_it_settle_and_then_fail() {
    for board in BOARDS {
        let output = board.run(&Folder::new(), "oscillator", &[]).exits(0).stdout;
        let news = output.lines().map(|line| line.trim().split_once(" s  ").unwrap());
        let (before, after): (Vec<_>, Vec<_>) = news.partition(|(time, _)| time.parse::<f32>().unwrap() < 8.0);
        let texts = |news: Vec<(_, &str)>| news.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("; ");
        assert_eq!(texts(before), "off the cycle, in the trap; settled on the cycle");
        let after = texts(after);
        assert!(after.contains("disagrees with its model") && after.contains("off the cycle"), "{output}");
    }
}

#[test]
fn the_governor_brings_the_carriage_to_each_command_and_without_it_the_carriage_crashes() {
    for board in BOARDS {
        let output = board.run(&Folder::new(), "governor", &[]).exits(0).stdout;
        assert!(output.contains("now at 0.80") && output.contains("now at -0.80"), "{output}");
        assert!(
            board.run(&Folder::new(), "governor", &["--unsupervised"]).exits(1).stdout.contains("hit the end stop")
        );
    }
}

#[test]
fn a_bad_upload_leaves_the_old_certificate_in_force() {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    let factory = Certificate::from_bytes(&std::fs::read(repository("certs/pendulum.cert")).unwrap()).unwrap();
    let at_level = |c_max| Certificate { c_max, ..factory.clone() }.to_bytes();
    let mut flipped = at_level(0.125);
    flipped[200] ^= 4;
    folder.write("flipped", flipped);
    folder.write("cut", &at_level(0.125)[..301]);
    folder.write("huge", [at_level(0.125), vec![0; 32 << 10]].concat());
    let claim = Claim::Trap { c_min: 0.0, witness: vec![0.0; 2] };
    folder.write("trap", Certificate { claim, ..factory.clone() }.to_bytes());
    let mut wider = factory.clone();
    wider.network.layers.push(vec![vec![0.0; 17]; 16]);
    folder.write("deep", wider.to_bytes());
    folder.write("half", at_level(0.5));
    folder.write("quarter", at_level(0.25));

    let script = [
        ("flipped", "Corrupt", "the factory's, generation 0"),
        ("half", "accepted", "slot A, generation 1, c_max 0.5"),
        ("cut", "Corrupt", "slot A, generation 1, c_max 0.5"),
        ("van-der-pol.cert", "AnotherSystem", "slot A, generation 1, c_max 0.5"),
        ("quarter", "accepted", "slot B, generation 2, c_max 0.25"),
        ("trap", "AnotherKind", "slot B, generation 2, c_max 0.25"),
        ("deep", "TooDear", "slot B, generation 2, c_max 0.25"),
        ("huge", "Transfer", "slot B, generation 2, c_max 0.25"),
        ("half", "accepted", "slot A, generation 3, c_max 0.5"),
    ];
    for board in BOARDS {
        let output = board.run(&folder, "update", &script.map(|(file, ..)| file)).exits(0).stdout;
        let lines: Vec<_> = output.lines().collect();
        assert_eq!(lines.len(), 2 * script.len(), "{output}");
        for (lines, (_, outcome, in_force)) in lines.chunks(2).zip(script) {
            assert!(lines[0].contains(outcome) && lines[1].contains(in_force), "{output}");
        }
    }
}

#[test]
fn every_target_gives_the_hosts_bits() {
    const ODD: [f32; 6] = [0.0, -0.0, 1e-41, 1e30, f32::NEG_INFINITY, f32::NAN];
    let (folder, random) = (Folder::new(), &mut seeded(10));
    // The widest shapes need more RAM than a micro:bit has.
    let made = shapes(random).into_iter().filter(|certificate| certificate.system.states.len() <= 6);
    let made = made.chain([unit_ball(DIGITAL, Some(0.5))]).map(|made| Certificate { c_max: 30.0, ..made }.to_bytes());
    let mut verdicts = [0; 5];
    for (index, bytes) in shipped().into_iter().map(|(_, bytes)| bytes).chain(made).enumerate() {
        let (certificate, loaded) = (Certificate::from_bytes(&bytes).unwrap(), load(&bytes));
        let (mut cases, mut expected) = (Vec::<u8>::new(), Vec::<u8>::new());
        for case in 0..(40_000 / bytes.len()).clamp(8, 60) {
            let nearness = random.random::<f32>().sqrt();
            let anywhere = random_state(random, &certificate).into_iter().zip(&certificate.network.centre);
            let mut state: Vec<_> = anywhere.map(|(x, centre)| centre + nearness * (x - centre)).collect();
            if case % 7 == 0 {
                state[0] = *ODD.choose(random).unwrap();
            }
            let radii: Vec<_> =
                loaded.state_ranges().map(|[low, high]| (high - low) * random.random_range(0.0..0.014)).collect();
            let record = record::record(&loaded, &state, &radii);
            verdicts[record[3] as usize] += 1;
            expected.extend(record.map(u32::to_le_bytes).as_flattened());
            cases.extend(state.into_iter().chain(radii).flat_map(f32::to_le_bytes));
        }
        folder.write("replay.cert", [&vec![0; index % 4], &bytes[..]].concat());
        folder.write("cases.bin", cases);
        for board in BOARDS {
            folder.write("answers.bin", "");
            board.run(&folder, "replay", &[]).exits(0);
            assert!(folder.read("answers.bin") == expected, "{} on {}", loaded.name(), board.target);
        }
    }
    assert!(verdicts.iter().all(|&count| count > 0), "{verdicts:?}");
}

pub fn binutils(tool: &str, program: PathBuf) -> String {
    Run::of(Command::new(format!("arm-none-eabi-{tool}")).arg(program)).exits(0).stdout
}

pub fn flash_bytes(program: PathBuf) -> u32 {
    figures(binutils("size", program).lines().nth(1).unwrap(), "")[..2].iter().sum()
}

#[test]
fn no_panic_path_and_no_allocator_is_linked() {
    // `program` has built `everything`, which can't link if it can panic.
    for board in BOARDS {
        let symbols = binutils("nm", board.program("everything"));
        assert!(symbols.contains("roacert_runtime") && !symbols.contains("panic") && !symbols.contains("alloc"));
    }
    let panics = BOARDS[0].build(&["--bin", "panics", "--features", "footprint/must-not-link"]);
    panics.exits(101).complains("undefined symbol: a_panic_path_was_linked");
}

/// These are counts, not times, so they don't depend on the machine.
#[track_caller]
fn assert_within_budget(benchmark: Run, load_and_check: PathBuf) {
    let output = benchmark.exits(0).stdout;
    assert!(figures(&output, "1000 nops")[0].abs_diff(1000) <= 2, "the meter is wrong: {output}");
    let spent = ["check", "V and dV/dt", "box, 1 %"].map(|label| figures(&output, label)[0]);
    assert!(spent.into_iter().zip([1200, 2500, 4000]).all(|(spent, budget)| spent <= budget), "{output}");
    assert!(figures(&output, "check")[1] <= 512, "{output}");
    let flash = flash_bytes(load_and_check);
    assert!(flash <= 8192, "{flash} bytes of flash");
}

#[test]
fn van_der_pol_keeps_its_budgets_on_a_cortex_m4f() {
    let (folder, [board, ..]) = (Folder::new(), BOARDS);
    folder.copy("certs/van-der-pol.cert");
    assert_within_budget(board.run(&folder, "benchmark", &["van-der-pol.cert"]), board.program("load-and-check"));
}

#[test]
fn the_drone_s_check_keeps_its_budget_on_a_cortex_m4f() {
    let (folder, [board, ..]) = (Folder::new(), BOARDS);
    folder.copy("examples/drone/drone.cert");
    folder.run(&["export", "drone.cert", "--format", "bin", "-o", "drone.bin"]).exits(0);
    let output = board.run(&folder, "benchmark", &["drone.bin"]).exits(0).stdout;
    assert!(figures(&output, "check")[0] <= 1000, "{output}");
}

#[test]
fn no_tick_costs_much_more_than_a_check_and_a_box() {
    let (folder, [board, ..]) = (Folder::new(), BOARDS);
    folder.copy("tests/fixtures/v1/pendulum-digital.cert");
    let [parts, ticks] =
        ["benchmark", "ticks"].map(|program| board.run(&folder, program, &["pendulum-digital.cert"]).exits(0).stdout);
    let [check, whole_box] = ["check", "box, 1 %"].map(|label| figures(&parts, label)[0]);
    for call in ["update", "update_ahead"] {
        let [armed, worst] = ["armed", "worst"].map(|case| figures(&ticks, &format!("{call}, {case}"))[0]);
        assert!(armed > check && armed <= whole_box + 300 && worst <= check + whole_box + 400, "{parts}{ticks}");
    }
}

#[test]
fn no_call_takes_more_stack_than_the_certificate_s_cost_says() {
    let folder = Folder::new();
    for name in ["certs/van-der-pol", "certs/hopf-link", "certs/balancing-robot", "examples/governor/carriage"] {
        let bytes = std::fs::read(repository(&format!("{name}.cert"))).unwrap();
        folder.write("a.cert", &bytes);
        for board in BOARDS {
            let output =
                ["benchmark", "ticks"].map(|program| board.run(&folder, program, &["a.cert"]).exits(0).stdout).concat();
            let stacks = output.lines().filter_map(|line| figures(line, "").pop());
            let (most, stated) = (stacks.max().unwrap() as usize, load(&bytes).cost().stack);
            println!("{name} on {}: {most} of {stated}", board.target);
            assert!(most <= stated && stated <= 3 * most, "{output}");
        }
    }
}

#[test]
fn the_c_programs_run_on_an_stm32f405_with_the_certificate_in_its_own_sector() {
    let folder = Folder::new();
    let (build, roacert) = (folder.path("build"), format!("-DROACERT={}", env!("CARGO_BIN_EXE_roacert")));
    bare_metal(&["cmake", "-S", "firmware-examples/stm32f405", "-B", build.to_str().unwrap(), &roacert]).exits(0);
    bare_metal(&["cmake", "--build", build.to_str().unwrap()]).exits(0);
    folder.copy("certs/van-der-pol.cert");
    folder
        .run(&["export", "van-der-pol.cert", "--format", "hex", "--address", "0x080E0000", "-o", "other.hex"])
        .exits(0);

    let run = |program, flashed: &[&str]| qemu(&folder, "netduinoplus2", build.join(program), flashed);
    assert_caught_in_time(run("supervisor.elf", &[]));
    assert!(run("slot.elf", &["build/certificate.hex"]).exits(0).stdout.contains("loaded pendulum-digital"));
    assert!(run("slot.elf", &[]).exits(2).stdout.contains("no valid certificate"));
    assert!(run("slot.elf", &["other.hex"]).exits(2).stdout.contains("another system"));
    assert_within_budget(run("benchmark.elf", &["other.hex"]), build.join("load-and-check.elf"));

    let symbols = binutils("nm", repository("target/firmware/thumbv7em-none-eabihf/release/libroacert.a"));
    let own = symbols.split("\n\n").find(|object| object.contains("roacert_check")).unwrap();
    assert!(!own.contains("panic") && !own.contains("alloc"), "{own}");
}
