//! Finds the header, and with it the separator and each state's column.

use super::numbers::trimmed;
use super::source::HEAD_BYTES;
use super::{dialect, quoted};
use csv::ByteRecord;
use roacert_model::names::{composed, folded};
use roacert_verifier::system::State;
use std::cmp::Reverse;

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) struct Column {
    pub index: usize,
    pub name: String,
    unit: String,
}

pub(super) struct Header {
    pub separator: u8,
    /// The header's last line, and the byte after it.
    pub line: u64,
    pub end: u64,
    /// One for each state, in the states' order.
    pub columns: Vec<Column>,
    cells: ByteRecord,
    /// The number of cells up to the last that has a name.
    named: usize,
}

/// A row read with one of the separators.
struct Candidate {
    separator: u8,
    line: u64,
    end: u64,
    cells: ByteRecord,
    /// For each state, the cells that name it.
    matches: Vec<Vec<usize>>,
}

impl Candidate {
    fn found(&self) -> usize {
        self.matches.iter().filter(|cells| !cells.is_empty()).count()
    }

    /// The row that names most states is best; then the first; then the finest split of it.
    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.found()), self.line, Reverse(self.cells.len()))
    }
}

impl Header {
    /// The first row of `head` that names every state.
    pub fn find(head: &[u8], states: &[State]) -> Result<Self, String> {
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err("this is a workbook or an archive; save the sheet as CSV".into());
        }
        let loose_names = loose_names(states);
        let mut best: Option<Candidate> = None;
        for separator in SEPARATORS {
            let mut reader = dialect(separator).from_reader(head);
            let mut cells = ByteRecord::new();
            while reader.read_byte_record(&mut cells).is_ok_and(|more| more) {
                let (line, end) = (reader.position().line(), reader.position().byte());
                let line = line - u64::from(head[..end as usize].ends_with(b"\n"));
                if best.as_ref().is_some_and(|best| best.found() == states.len() && best.line < line) {
                    break;
                }
                let matches = matches(&cells, states, &loose_names);
                let candidate = Candidate { separator, line, end, cells: cells.clone(), matches };
                best = best.into_iter().chain([candidate]).min_by_key(Candidate::rank);
            }
        }
        let best = best.filter(|_| !head.trim_ascii().is_empty()).ok_or("the file is empty")?;
        if best.found() < states.len() {
            return Err(explain_missing(&best, head, states));
        }
        let columns = states.iter().zip(&best.matches).map(|(state, found)| column(state, found, &best.cells));
        let columns = columns.collect::<Result<_, _>>().map_err(|cause| format!("line {}: {cause}", best.line))?;
        let Candidate { separator, line, end, cells, .. } = best;
        let named = cells.len() - cells.iter().rev().take_while(|cell| trimmed(cell).is_empty()).count();
        Ok(Self { separator, line, end, columns, cells, named })
    }

    /// A cell too many or too few could shift a state into another column.
    pub fn check_width(&self, record: &ByteRecord) -> Result<(), String> {
        let mend = if record.len() < self.named {
            "the row is cut short, or a separator is missing"
        } else if record.len() <= self.cells.len()
            || record.iter().skip(self.cells.len()).all(|c| trimmed(c).is_empty())
        {
            return Ok(());
        } else if self.separator == b',' {
            "if its numbers have decimal commas, separate the columns with semicolons"
        } else {
            "give every column a name"
        };
        Err(format!("the header has {} columns, and this row has {}; {mend}", self.named, record.len()))
    }

    /// Whether `record` is the header again, as in logs joined end to end.
    pub fn is_repeated_in(&self, record: &ByteRecord) -> bool {
        self.columns
            .iter()
            .all(|column| record.get(column.index).map(trimmed) == Some(trimmed(&self.cells[column.index])))
    }

    /// Whether `record` holds the states' own units.
    pub fn has_units_in(&self, record: &ByteRecord) -> bool {
        let is_unit = |cell, column: &Column| same_unit(&String::from_utf8_lossy(trimmed(cell)), &column.unit);
        self.columns.iter().all(|column| record.get(column.index).is_some_and(|cell| is_unit(cell, column)))
    }
}

/// A header cell's name and unit: `theta`, `theta (rad)` or `# theta [rad]`.
fn name_and_unit(cell: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(trimmed(cell));
    let text = text.trim_start_matches(['#', '%', '\u{feff}']);
    let bracketed = text.strip_suffix([')', ']']).and_then(|open| open.split_once(['(', '[']));
    let (name, unit) = bracketed.unwrap_or((text, ""));
    (composed(name.trim()), unit.trim().into())
}

fn same_unit(written: &str, unit: &str) -> bool {
    let plain = |unit: &str| unit.replace([' ', '(', ')', '[', ']'], "").trim_matches('-').to_owned();
    plain(written) == plain(unit)
}

/// Each state's name without its letter case, where that can mean no other state.
fn loose_names(states: &[State]) -> Vec<Option<String>> {
    let all: Vec<_> = states.iter().map(|state| folded(&state.name)).collect();
    all.iter().map(|name| (all.iter().filter(|&other| other == name).count() == 1).then(|| name.clone())).collect()
}

/// An exact name wins over a loose one.
fn matches(cells: &ByteRecord, states: &[State], loose_names: &[Option<String>]) -> Vec<Vec<usize>> {
    let exact: Vec<_> = cells.iter().map(|cell| name_and_unit(cell).0).collect();
    let loose: Vec<_> = exact.iter().map(|name| folded(name)).collect();
    let find = |names: &[String], wanted: &str| (0..names.len()).filter(|&i| names[i] == wanted).collect::<Vec<_>>();
    let of_state = |(state, loose_name): (&State, &Option<String>)| match (find(&exact, &state.name), loose_name) {
        (found, Some(name)) if found.is_empty() => find(&loose, name),
        (found, _) => found,
    };
    states.iter().zip(loose_names).map(of_state).collect()
}

fn column(State { name, unit, .. }: &State, found: &[usize], cells: &ByteRecord) -> Result<Column, String> {
    if let [first, second, ..] = found {
        return Err(format!("the columns {} and {} are both called `{name}`; rename one", first + 1, second + 1));
    }
    let (_, written) = name_and_unit(&cells[found[0]]);
    if !written.is_empty() && !unit.is_empty() && !same_unit(&written, unit) {
        let mend = format!("convert the values if need be, and call the column `{name}`");
        return Err(format!("the column `{name}` is in {written:?}, and the certificate's unit is {unit:?}; {mend}"));
    }
    Ok(Column { index: found[0], name: name.clone(), unit: unit.clone() })
}

fn explain_missing(best: &Candidate, head: &[u8], states: &[State]) -> String {
    let missing = states.iter().zip(&best.matches).filter(|(_, cells)| cells.is_empty());
    let missing = missing.map(|(state, _)| format!("`{}`", state.name)).collect::<Vec<_>>().join(", ");
    let row = head.split(|&byte| byte == b'\n').nth(best.line as usize - 1).unwrap_or_default();
    let encoding = str::from_utf8(row).is_err() || row.contains(&0);
    let mend = if encoding { "; save the file with the UTF-8 encoding" } else { "" };
    if best.found() > 0 {
        return format!("line {}: the header {} has no column for {missing}{mend}", best.line, quoted(row));
    }
    let within = if head.len() == HEAD_BYTES { format!(" in the first {} KiB", HEAD_BYTES >> 10) } else { "".into() };
    format!(
        "no header{within} names the states {missing}, separated by commas, semicolons or tabs; line {} is {}{mend}",
        best.line,
        quoted(row)
    )
}
