//! Numbers as they stand in cells, each rounded once, to the nearest f32.

use super::error::excerpt;
use super::{Cause, NumberFault, StateLogError};
use roacert_verifier::system::State;

/// What stands for "no value" in spreadsheets, R, pandas and databases.
const MISSING: [&str; 7] = ["", "NA", "N/A", "null", "None", "<NA>", "#N/A"];

/// A log's decimal mark. Once it is known the other is refused, since that may group thousands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Point,
    Comma,
    Unknown { comma_is_decimal: bool },
}

impl Mark {
    /// The mark of a number that has only one reading: not `1,234` or `1.234`.
    pub fn shown_by(cell: &[u8]) -> Option<Self> {
        let text = plain(cell);
        let (whole, fraction) = text.split_once(['.', ','])?;
        let whole_digits = whole.trim_start_matches(['-', '+']);
        let grouped = fraction.len() == 3 && (1..=3).contains(&whole_digits.len()) && !whole_digits.starts_with('0');
        let is_number = format!("{whole}.{fraction}").parse::<f32>().is_ok();
        (is_number && !grouped).then_some(if text.contains('.') { Self::Point } else { Self::Comma })
    }

    /// The cell's value, or NaN for a missing one.
    pub fn parse(&mut self, cell: &[u8]) -> Result<f32, NumberFault> {
        if *self == Self::Point
            && let Ok(value) = fast_float2::parse(cell.trim_ascii())
        {
            return Ok(value);
        }
        let cell = trimmed(cell);
        if is_missing(cell) {
            return Ok(f32::NAN);
        }
        let text = if cell.is_ascii() { cell.to_vec() } else { plain(cell).into_bytes() };
        let (comma, point) = (text.contains(&b','), text.contains(&b'.'));
        let pointed: Vec<u8> = text.into_iter().map(|byte| if byte == b',' { b'.' } else { byte }).collect();
        let value = fast_float2::parse(&pointed).map_err(|_| NumberFault::NotANumber)?;
        match *self {
            Self::Point if comma => return Err(NumberFault::Comma),
            Self::Comma if point => return Err(NumberFault::Point),
            Self::Unknown { comma_is_decimal: false } if comma && Self::shown_by(cell).is_none() => {
                return Err(NumberFault::Ambiguous);
            }
            Self::Unknown { .. } if comma => *self = Self::Comma,
            Self::Unknown { .. } if point => *self = Self::Point,
            _ => {}
        }
        Ok(value)
    }
}

/// A spreadsheet's errors look like `#REF!` or `#NAME?` in every language, and `####` is a value too wide to show.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(cell, [b'#', .., b'!' | b'?'])
        || cell.iter().all(|&byte| byte == b'#')
        || MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing.as_bytes()))
}

/// Whether a cell is a number with either decimal mark.
pub(super) fn is_number(cell: &[u8]) -> bool {
    !is_missing(trimmed(cell)) && Mark::Unknown { comma_is_decimal: true }.parse(cell).is_ok()
}

/// A cell without its padding, nor the quotes that the CSV reader keeps after a space.
pub(super) fn trimmed(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        cell if cell.is_ascii() => cell,
        cell => str::from_utf8(cell).map_or(cell, |text| text.trim().as_bytes()),
    }
}

fn plain(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).replace(['−', '–'], "-")
}

/// One state as typed on a command line, such as `0.1,-0.2` or `[0.1 -0.2]`.
pub fn parse_state(text: &str, states: &[State]) -> Result<Vec<f32>, StateLogError> {
    let bare = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
    let (cells, mut mark): (Vec<_>, _) = match (bare.contains(';'), bare.contains(',')) {
        (true, _) => (bare.split(';').collect(), Mark::Unknown { comma_is_decimal: true }),
        (false, true) => (bare.split(',').collect(), Mark::Point),
        (false, false) => (bare.split_whitespace().collect(), Mark::Point),
    };
    let refuse = |cause| StateLogError { log: None, line: None, cause };
    if cells.len() != states.len() || cells.iter().any(|cell| cell.trim().is_empty()) {
        let states = states.iter().map(|state| state.name.clone()).collect();
        return Err(refuse(Cause::ValueCount { text: excerpt(text.as_bytes()), states }));
    }
    let parse = |(cell, state): (&&str, &State)| {
        let cause = |fault| Cause::Number { state: state.name.clone(), text: excerpt(cell.as_bytes()), fault };
        mark.parse(cell.as_bytes()).map_err(cause).map_err(refuse)
    };
    cells.iter().zip(states).map(parse).collect()
}
