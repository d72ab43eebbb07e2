//! Updates the certificate in the field, between two flash slots. Each argument names a file to upload.
//!
//! An upload goes to the slot that is not in force, and is validated there. Only then is the slot's first
//! word, its generation, written. So a corrupt or foreign upload, or a power cut, leaves the old one in force.
//! It reads the slots directly, which can fault on flash with ECC: `docs/firmware.md` says what to do there.
//! The CRC and the fingerprint stop accidents, not attackers: sign uploads as you sign firmware.
#![no_std]
#![no_main]

use firmware_examples::flash::{self, Slot};
use firmware_examples::{arguments, entry};
use roacert_runtime::{Certificate, Cost, LoadError};
use semihosting::{io, println};

/// In force until an upload is, and the reference for what an upload must be about.
static FACTORY: &[u8] = include_bytes!("../../../certs/pendulum.cert");

/// What the control loop has time and stack for: a planar network of 16 neurons, with each box in up to 16 pieces.
const BUDGET: Cost = Cost { products: 128, box_products: 8192, operations: 64, stack: 2560 };

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are printed")]
enum Refusal {
    Transfer(io::Error),
    Damaged(LoadError),
    AnotherSystem,
    AnotherKind,
    TooDear(Cost),
}

struct InForce<'a> {
    certificate: Certificate<'a>,
    slot: Option<usize>,
    generation: u32,
}

fn accept<'a>(slot: &'a Slot, factory: &Certificate) -> Result<Certificate<'a>, Refusal> {
    let certificate = Certificate::load(&slot.bytes()[4..]).map_err(Refusal::Damaged)?;
    if certificate.fingerprint() != factory.fingerprint() {
        return Err(Refusal::AnotherSystem);
    }
    if certificate.kind() != factory.kind() {
        return Err(Refusal::AnotherKind);
    }
    Some(certificate).filter(|new| new.cost().fits(BUDGET)).ok_or(Refusal::TooDear(certificate.cost()))
}

/// A committed slot starts with its generation and the complement of that, which a torn write can't match.
fn generation(slot: &Slot) -> Option<u32> {
    let word = u32::from_le_bytes(*slot.bytes().first_chunk()?);
    (word >> 16 == !word & 0xFFFF).then_some(word & 0xFFFF)
}

/// What start-up finds: it relies on nothing but the flash.
fn in_force<'a>(slots: &'a [Slot; 2], factory: &Certificate<'a>) -> InForce<'a> {
    let committed = slots.iter().enumerate().filter_map(|(index, slot)| {
        Some(InForce { generation: generation(slot)?, certificate: accept(slot, factory).ok()?, slot: Some(index) })
    });
    committed.max_by_key(|found| found.generation).unwrap_or(InForce {
        certificate: *factory,
        slot: None,
        generation: 0,
    })
}

fn upload(slots: &mut [Slot; 2], factory: &Certificate, path: &str) -> Result<(), Refusal> {
    let InForce { slot, generation, .. } = in_force(slots, factory);
    let spare = &mut slots[usize::from(slot == Some(0))];
    spare.receive(path, 1).map_err(Refusal::Transfer)?;
    accept(spare, factory)?;
    // Flash wears out long before 16 bits do.
    let next = generation + 1;
    spare.program(0, !next << 16 | next);
    Ok(())
}

#[entry]
fn main() -> ! {
    let factory = Certificate::load(FACTORY).expect("a valid certificate");
    let mut slots = flash::slots();
    for path in (&arguments()).skip(1).flatten() {
        match upload(&mut slots, &factory, path) {
            Ok(()) => println!("{path}: accepted"),
            Err(refusal) => println!("{path}: refused, {refusal:?}"),
        }
        let InForce { certificate, slot, generation } = in_force(&slots, &factory);
        let place = slot.map_or("the factory's", |index| ["slot A", "slot B"][index]);
        println!("  in force: {place}, generation {generation}, c_max {}", certificate.c_max());
    }
    semihosting::process::exit(0)
}
