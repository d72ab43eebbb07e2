//! `roacert export`

use super::output::{Kind, Output};
use super::{Failure, Outcome, Status};
use crate::export::{self, Firmware};
use crate::{CertificateFile, smt};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The certificate
    #[arg(value_name = "FILE.cert")]
    certificate: PathBuf,
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// The file to write; - is stdout
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// For firmware: leave out the dynamics, which serve only dV/dt, predict, signals and parameters
    #[arg(long)]
    no_dynamics: bool,
    /// For firmware: keep dynamics that hold a neural network, which are otherwise left out
    #[arg(long, conflicts_with = "no_dynamics")]
    with_networks: bool,
    /// For hex: the flash address of the first byte, such as 0x080E0000
    #[arg(long, value_parser = address)]
    address: Option<u32>,
    /// For c and plain-c: what every name starts with [default: the system's name]
    #[arg(long)]
    prefix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The bytes for firmware, as for include_bytes!
    Bin,
    /// A C or C++ header with the bytes, the state indices and the parameters
    C,
    /// A Rust module with the same
    Rust,
    /// Intel HEX, for a flash programmer
    Hex,
    /// The check and the hand-over rule in integers, as words for the runtime
    Integer,
    /// The same as one C99 header, which needs no library
    PlainC,
    /// The exact weights, for NumPy or MATLAB
    Json,
    /// The obligations, for an SMT solver
    Smt2,
}

pub fn run(
    Arguments { certificate, format, output, no_dynamics, with_networks, address, prefix }: Arguments,
) -> Outcome {
    if address.is_some() && format != Format::Hex {
        return Err(Failure::bad_input("--address applies only to --format hex"));
    }
    if prefix.is_some() && !matches!(format, Format::C | Format::PlainC) {
        return Err(Failure::bad_input("--prefix applies only to --format c and plain-c"));
    }
    if (no_dynamics || with_networks)
        && matches!(format, Format::Json | Format::Smt2 | Format::Integer | Format::PlainC)
    {
        let option = if no_dynamics { "--no-dynamics" } else { "--with-networks" };
        return Err(Failure::bad_input(format!(
            "{option} applies only to the formats that can hold the dynamics: bin, c, rust and hex"
        )));
    }
    let file = CertificateFile::read(&certificate)?;
    let output = Output::new(output, Kind::Export, [certificate])?;
    let firmware = match (no_dynamics, with_networks) {
        (true, _) => Firmware::without_dynamics(&file),
        (_, true) => Firmware::with_dynamics(&file),
        _ => Firmware::new(&file),
    };
    let text = match (format, address) {
        (Format::Bin, _) => return output.write(firmware.bytes()).map(|()| Status::Yes),
        (Format::Integer, _) => {
            return output
                .write(export::integer::bytes(&export::integer::words(&file.as_read())?))
                .map(|()| Status::Yes);
        }
        (Format::PlainC, _) => export::plain_c(&file, prefix.as_deref())?,
        (Format::C, _) => export::c(firmware, prefix.as_deref())?,
        (Format::Rust, _) => export::rust(firmware)?,
        (Format::Hex, Some(address)) => export::hex(firmware, address)?,
        // Any default would flash the certificate over someone's program.
        (Format::Hex, None) => {
            return Err(Failure::bad_input(
                "--format hex needs the flash slot's address, such as --address 0x080E0000",
            ));
        }
        (Format::Json, _) => export::json(&file),
        (Format::Smt2, _) => smt::export(&file.certificate)?,
    };
    output.write(text)?;
    Ok(Status::Yes)
}

fn address(text: &str) -> Result<u32, String> {
    let digits = text.replace('_', "").to_lowercase();
    let parsed = match digits.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None if digits.len() > 1 && digits.starts_with('0') => {
            return Err("write 0x before a hexadecimal address".into());
        }
        None => digits.parse(),
    };
    parsed.map_err(|error| format!("{error}; an address has 32 bits, in decimal or in hexadecimal after 0x"))
}
