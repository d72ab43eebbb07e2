//! C and Rust source with the certificate's bytes, its state indices and its parameters.

use super::constants::{Constant, Value, constants, in_capitals};
use super::{ExportError, Firmware};

/// A header for C99 or C++. Its names start with `prefix`, by default the system's name.
pub fn c(firmware: impl Into<Firmware>, prefix: Option<&str>) -> Result<String, ExportError> {
    let firmware = &firmware.into();
    let prefix = c_prefix(firmware, prefix)?;
    let definitions = c_definitions(constants(firmware)?, &prefix);
    let (heading, bytes, array) = (heading(firmware), byte_lines(firmware.bytes(), "    "), prefix.to_lowercase());
    Ok(format!(
        "{heading}
#ifndef {prefix}_CERTIFICATE_H
#define {prefix}_CERTIFICATE_H

#include <stdint.h>

{definitions}
// The bytes for roacert_load.
#ifdef __GNUC__
__attribute__((unused))
#endif
static const uint8_t {array}_certificate[{}] = {{
{bytes}}};

#endif
",
        firmware.bytes().len()
    ))
}

pub(super) fn c_prefix(firmware: &Firmware, prefix: Option<&str>) -> Result<String, ExportError> {
    let is_identifier = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let name = in_capitals(&firmware.system.name);
    Ok(match prefix {
        Some(prefix) if is_identifier(prefix) => prefix.to_uppercase(),
        Some(prefix) => return Err(ExportError::Prefix(prefix.into())),
        None if is_identifier(&name) => name,
        None => format!("SYSTEM_{name}"),
    })
}

pub(super) fn c_definitions(constants: Vec<Constant>, prefix: &str) -> String {
    let definition = |Constant { name, value, note }| {
        let literal = match value {
            Value::Unrepresentable => return format!("// {note}\n"),
            Value::Flag(flag) => u8::from(flag).to_string(),
            Value::Count(count) => count.to_string(),
            Value::Hash(hash) => format!("UINT64_C({hash:#018x})"),
            Value::Number(number) if number.is_sign_negative() => format!("({number:?}f)"),
            Value::Number(number) => format!("{number:?}f"),
        };
        format!("// {note}\n#define {prefix}_{name} {literal}\n")
    };
    constants.into_iter().map(definition).collect()
}

/// A Rust module, for `mod` or `include!`.
pub fn rust(firmware: impl Into<Firmware>) -> Result<String, ExportError> {
    let firmware = &firmware.into();
    let definition = |Constant { name, value, note }| {
        let typed = match value {
            Value::Unrepresentable => return format!("    // {note}\n"),
            Value::Flag(flag) => format!("bool = {flag}"),
            Value::Count(count) => format!("usize = {count}"),
            Value::Hash(hash) => format!("u64 = {hash:#018x}"),
            Value::Number(number) => format!("f32 = {number:?}"),
        };
        format!("    /// {note}\n    pub const {name}: {typed};\n")
    };
    let definitions: String = constants(firmware)?.into_iter().map(definition).collect();
    let (heading, bytes) = (heading(firmware), byte_lines(firmware.bytes(), "        "));
    Ok(format!(
        "{heading}

#[allow(unused_imports)]
pub use exported::*;

#[rustfmt::skip]
#[allow(dead_code, non_upper_case_globals, clippy::approx_constant, clippy::unreadable_literal)]
mod exported {{
{definitions}
    /// The bytes for `Certificate::load`.
    pub static CERTIFICATE: [u8; {}] = [
{bytes}    ];
}}
",
        firmware.bytes().len()
    ))
}

/// Quoting keeps a name on its line, and a backslash from the line's end.
pub(super) fn heading(firmware: &Firmware) -> String {
    format!("// The certificate of {:?}, written by `roacert export`: do not edit.", firmware.system.name)
}

fn byte_lines(bytes: &[u8], indent: &str) -> String {
    let line = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:#04x},")).collect::<Vec<_>>().join(" ");
    bytes.chunks(16).map(|bytes| format!("{indent}{}\n", line(bytes))).collect()
}
