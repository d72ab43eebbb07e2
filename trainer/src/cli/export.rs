//! `roacert export`

use super::{Failure, Outcome, Status, print};
use roacert::{CertificateFile, export, smt, write_atomically};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The certificate
    #[arg(value_name = "FILE.cert")]
    certificate: PathBuf,
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For hex: the flash address of the first byte, such as 0x080E0000
    #[arg(long, value_parser = address)]
    address: Option<u32>,
    /// For c: what every name starts with [default: the system's name]
    #[arg(long)]
    prefix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A C or C++ header with the bytes, the state indices and the parameters
    C,
    /// A Rust module with the same
    Rust,
    /// Intel HEX, for a flash programmer
    Hex,
    /// The exact weights, for NumPy or MATLAB
    Json,
    /// The obligations, for an SMT solver
    Smt2,
}

pub fn run(Arguments { certificate, format, output, address, prefix }: Arguments) -> Outcome {
    if address.is_some() && format != Format::Hex {
        return Err(Failure::bad_input("--address applies only to --format hex"));
    }
    if prefix.is_some() && format != Format::C {
        return Err(Failure::bad_input("--prefix applies only to --format c"));
    }
    let file = CertificateFile::read(&certificate)?;
    let text = match (format, address) {
        (Format::C, _) => export::c(&file, prefix.as_deref())?,
        (Format::Rust, _) => export::rust(&file)?,
        (Format::Hex, Some(address)) => export::hex(&file, address)?,
        // Any default would flash the certificate over someone's program.
        (Format::Hex, None) => {
            return Err(Failure::bad_input(
                "--format hex needs the flash slot's address, such as --address 0x080E0000",
            ));
        }
        (Format::Json, _) => export::json(&file),
        (Format::Smt2, _) => smt::export(&file.certificate)?,
    };
    match output {
        None => print(text)?,
        Some(output) if output.canonicalize().is_ok_and(|output| certificate.canonicalize().ok() == Some(output)) => {
            return Err(Failure::bad_input("the export would overwrite the certificate: choose another file with -o"));
        }
        Some(output) => write_atomically(&output, text.as_bytes())?,
    }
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
