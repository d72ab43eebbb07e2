//! Intel HEX, for a flash slot of the certificate's own.

use super::{ExportError, Firmware};
use ihex::Record;

const LINE_BYTES: u32 = 16;

/// The firmware's bytes, starting at `address`.
pub fn hex(firmware: impl Into<Firmware>, address: u32) -> Result<String, ExportError> {
    let firmware = firmware.into();
    let length = firmware.bytes().len();
    if u64::from(address) + length as u64 > 1 << 32 {
        return Err(ExportError::Address { address, length });
    }
    let (mut records, mut rest, mut at) = (Vec::new(), firmware.bytes(), address);
    while !rest.is_empty() {
        if at == address || at as u16 == 0 {
            records.push(Record::ExtendedLinearAddress((at >> 16) as u16));
        }
        // Lines end at multiples of their length, so none crosses into the next 64 KiB.
        let line;
        (line, rest) = rest.split_at(rest.len().min((LINE_BYTES - at % LINE_BYTES) as usize));
        records.push(Record::Data { offset: at as u16, value: line.into() });
        at = at.wrapping_add(line.len() as u32);
    }
    records.push(Record::EndOfFile);
    Ok(ihex::create_object_file_representation(&records).expect("the lines are short, and the file ends once"))
}
