//! What a log's first rows show about all of them.

use super::cells::{Cells, is_comment, is_marked};
use super::error::Fault;
use super::header::Table;
use super::lines::{Head, Line};
use super::numbers::{Mark, is_number};
use super::{Cause, DoubtKind};

/// A doubt with its line, if there is one.
type Finding = Result<Option<(u64, DoubtKind)>, Fault>;

fn rows<'a>(head: &'a Head, table: &Table) -> impl Iterator<Item = &'a Line> + use<'a> {
    let start = table.start;
    head.lines.iter().filter(move |line| line.number > start && !is_comment(&line.text))
}

/// The mark that the states' cells show, or else any other cell.
pub(super) fn decimal_mark(head: &Head, table: &Table) -> Mark {
    let mut cells = Cells::new(table.separator);
    let mut shown = |counts: &dyn Fn(usize) -> bool| {
        rows(head, table).find_map(|row| {
            let counted = cells.split(&row.text).iter().enumerate().filter(|&(index, _)| counts(index));
            counted.map(|(_, cell)| cell).find_map(Mark::shown_by)
        })
    };
    let by_states = shown(&|index| table.indices.contains(&index));
    // A spreadsheet turns to semicolons because its commas are decimal marks.
    by_states.or_else(|| shown(&|_| true)).unwrap_or(Mark::Unknown { comma_is_decimal: table.separator == b';' })
}

/// Refuses rows above the header, as in a capture that began before the logger restarted.
/// Below a header of their own they may be another table, such as one of gains.
pub(super) fn rows_above(head: &Head, table: &Table) -> Finding {
    let Some(header) = &table.header else { return Ok(None) };
    let mut cells = Cells::new(table.separator);
    let mut numbers = |line: &Line| cells.split(&line.text).iter().map(is_number).collect::<Vec<_>>();
    let is_full = |numbers: &Vec<bool>| table.indices.iter().all(|&index| numbers.get(index) == Some(&true));
    let Some(row) = rows(head, table).map(&mut numbers).find(is_full) else { return Ok(None) };
    let mut has_own_header = false;
    for line in head.lines.iter().take_while(|line| line.number < header.line).filter(|line| !is_marked(&line.text)) {
        match numbers(line) {
            other if other != row => has_own_header |= other.len() == row.len() && !other.contains(&true),
            _ if has_own_header => return Ok(Some((line.number, DoubtKind::RowAboveHeader))),
            _ => return Err((Some(line.number), Cause::RowAboveHeader { header: header.line })),
        }
    }
    Ok(None)
}

/// Rows may end in an empty cell that the header lacks. But R and pandas can start each row with a
/// name that the header lacks, which looks the same when the last column is empty.
pub(super) fn row_names(head: &Head, table: &Table) -> Finding {
    let mut cells = Cells::new(table.separator);
    let (mut first, mut whole_numbers) = (None, Vec::new());
    for row in rows(head, table) {
        let cells = cells.split(&row.text);
        if cells.count_numbers() == 0 {
            continue;
        }
        let whole = str::from_utf8(cells.get(0)).ok().and_then(|name| name.trim().parse::<usize>().ok());
        let is_measured = whole.is_none() && is_number(cells.get(0));
        let ends_empty = first.is_some() || cells.iter().last().is_some_and(<[u8]>::is_empty);
        if is_measured || cells.len() != table.width.end() + 1 || !ends_empty {
            return Ok(None);
        }
        first = first.or(Some(row));
        whole_numbers.push(whole);
    }
    let Some(first) = first else { return Ok(None) };
    let counts_rows =
        |start| whole_numbers.len() > 1 && whole_numbers.iter().zip(start..).all(|(&n, row)| n == Some(row));
    let are_ascending_states = table.indices.contains(&0) && whole_numbers.is_sorted_by(|one, next| one < next);
    match first.text.starts_with(b"\"") || counts_rows(0) || counts_rows(1) || are_ascending_states {
        true => Err((Some(first.number), Cause::RowNames)),
        false => Ok(Some((first.number, DoubtKind::ExtraCell))),
    }
}
