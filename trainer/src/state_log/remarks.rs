//! The lines that are not rows. None is skipped unread, since it may change what the rows mean.

use super::cells::{Cells, SEPARATORS, is_comment, is_marked, unmarked};
use super::columns::{Column, Title, Wanted};
use super::header::Table;
use super::numbers::{is_missing, is_number};
use super::{Cause, Doubt, DoubtKind, units};
use std::mem::discriminant;

/// Reads titles, comments, units and repeated headers, and keeps the doubts about the log.
pub(super) struct Remarks {
    pub label: String,
    pub doubts: Vec<Doubt>,
    pub listener: Box<dyn FnMut(&Doubt) + Send>,
    table: Table,
    /// Each state, under the name that the header gives it.
    wanted: Vec<Wanted>,
    /// The header's separator comes first.
    splitters: Vec<Cells>,
}

/// What a line without a state is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remark {
    /// The header again, as in logs joined end to end.
    Header,
    /// A comment, or the states' units.
    Comment,
    BrokenRow,
}

impl Remarks {
    pub fn new(label: &str, table: &Table, wanted: &[Wanted]) -> Self {
        let own = table.header.as_ref().map_or(table.separator, |header| header.separator);
        let others = SEPARATORS.into_iter().filter(|&separator| separator != own);
        let mut remarks = Self {
            label: label.into(),
            doubts: Vec::new(),
            listener: Box::new(|_| {}),
            table: table.clone(),
            wanted: wanted.into(),
            splitters: [own].into_iter().chain(others).map(Cells::new).collect(),
        };
        let Some(header) = &table.header else { return remarks };
        for (at, (wanted, &index)) in wanted.iter().zip(&table.indices).enumerate() {
            let (title, state) = (&header.titles[index], wanted.state.clone());
            // A single letter in another case is often another quantity.
            if !wanted.is_exactly(title) && title.name.chars().count() == 1 {
                remarks.doubt(header.line, DoubtKind::LooseName { column: title.name.clone(), state });
            }
            let unchecked = if wanted.unit.is_empty() { &title.text } else { &title.name };
            remarks.doubt_unit(header.line, unchecked, at);
            if wanted.position().is_some() {
                remarks.wanted[at].column = Column::Named(title.name.clone());
            }
        }
        remarks
    }

    /// Only the first doubt of each kind is kept, so that memory stays constant.
    pub fn doubt(&mut self, line: u64, kind: DoubtKind) {
        if self.doubts.iter().all(|known| discriminant(&known.kind) != discriminant(&kind)) {
            let doubt = Doubt { log: self.label.clone(), line, kind };
            (self.listener)(&doubt);
            self.doubts.push(doubt);
        }
    }

    /// Reads a line above the header.
    pub fn read_above(&mut self, number: u64, line: &[u8]) -> Result<(), Cause> {
        let titles = self.titles(line);
        self.check_units(number, line, &titles)
    }

    /// Reads a line below the header that gave no state.
    pub fn read(&mut self, number: u64, line: &[u8], after_rows: bool, after_header: bool) -> Result<Remark, Cause> {
        let titles = self.titles(line);
        self.check_units(number, line, &titles)?;
        let (is_marked, fits) = (is_marked(line), self.table.width.contains(&titles.len()));
        if let Some(header) = &self.table.header {
            if names(&titles) == names(&header.titles) {
                return Ok(Remark::Header);
            }
            // Rows of another width would be refused, so a comment of another width misleads no one.
            let is_header = !is_marked || self.table.width.contains(&names(&titles).len());
            if is_header && self.wanted.iter().all(|wanted| !wanted.matches(&titles).is_empty()) {
                let agrees = self.columns().all(|(wanted, index)| wanted.matches(&titles) == [index]);
                match (agrees, after_rows) {
                    (true, false) => return Ok(Remark::Header),
                    (true, true) if is_marked && !header.is_marked => {}
                    _ => return Err(Cause::SecondHeader { first: header.line }),
                }
            }
        }

        let text = |index: usize| titles.get(index).map_or("", |title| &title.text);
        let has_numbers = titles.iter().any(|title| is_number(title.text.as_bytes()));
        let is_unit = |(wanted, index): (&Wanted, usize)| match &*wanted.unit {
            "" => units::is_known(text(index)),
            unit => units::is_same(text(index), unit),
        };
        let names_unit = |(_, index)| text(index).contains(char::is_alphabetic) && units::is_known(text(index));
        let has_unit = self.columns().any(names_unit);
        let gives_units = (has_unit || !has_numbers) && self.columns().all(is_unit);
        // Without its space a mark may start a row, as in `#run1` or `#REF!`.
        if is_comment(line) || is_marked && !fits && !has_numbers && !self.starts_with_error(line) {
            let is_full = fits && self.columns().all(|(_, index)| !text(index).is_empty());
            if is_full && !gives_units && (titles.len() > 1 || has_numbers) {
                self.doubt(number, DoubtKind::CommentLikeRow);
            }
            return Ok(Remark::Comment);
        }
        if after_header && !has_numbers && has_unit {
            self.columns().try_for_each(|(wanted, index)| wanted.check_unit(text(index)))?;
        }
        Ok(if gives_units && after_header { Remark::Comment } else { Remark::BrokenRow })
    }

    fn columns(&self) -> impl Iterator<Item = (&Wanted, usize)> {
        self.wanted.iter().zip(self.table.indices.iter().copied())
    }

    /// Remarks are often typed by hand. So a list of the header's names, or of units, counts with any separator.
    fn titles(&mut self, line: &[u8]) -> Vec<Title> {
        let line = unmarked(line);
        let known = self.table.header.as_ref().map_or(&[][..], |header| &header.titles);
        let is_list = |titles: &Vec<Title>| {
            titles.iter().all(|title| units::is_known(&title.text))
                || titles.iter().all(|title| known.iter().any(|known| known.name == title.name))
        };
        let readings = self.splitters.iter_mut().map(|cells| cells.split(&line).texts());
        let mut fitting =
            readings.filter(|texts| self.table.width.contains(&texts.len())).map(|texts| Title::all(&texts));
        fitting.find(is_list).unwrap_or_else(|| Title::all(&self.splitters[0].split(&line).texts()))
    }

    fn starts_with_error(&mut self, line: &[u8]) -> bool {
        self.splitters[0].split(line).iter().next().is_some_and(|first| is_missing(first) && !first.ends_with(b"#"))
    }

    /// Refuses a line that gives a state another unit, and doubts one that only mentions such a unit.
    fn check_units(&mut self, number: u64, line: &[u8], titles: &[Title]) -> Result<(), Cause> {
        let (text, fits) = (String::from_utf8_lossy(line), self.table.width.contains(&titles.len()));
        for (wanted, index) in self.columns() {
            let bracketed = wanted.matches(titles).into_iter().map(|index| &*titles[index].unit);
            let in_column = titles.get(index).filter(|_| fits).map(|title| &*title.text);
            let mut stated = bracketed.chain(in_column).chain(said_of(&text, &wanted.label()));
            stated.find(|unit| units::is_rival(unit, &wanted.unit)).map_or(Ok(()), |unit| wanted.check_unit(unit))?;
        }
        // In a line of names or units, the other columns' cells say nothing about the states.
        let heads = |(wanted, index): (&Wanted, usize)| {
            wanted.matches(titles) == [index] || units::is_known(&titles[index].text)
        };
        let is_tabular =
            fits && self.table.indices.iter().all(|&index| index < titles.len()) && self.columns().all(heads);
        for state in 0..self.wanted.len() {
            self.doubt_unit(number, if is_tabular { &titles[self.table.indices[state]].text } else { &text }, state);
        }
        Ok(())
    }

    fn doubt_unit(&mut self, line: u64, text: &str, state: usize) {
        let Wanted { state, unit, .. } = &self.wanted[state];
        if let Some(word) = units::rival_word(text, unit).filter(|word| !state.contains(word)) {
            self.doubt(line, DoubtKind::OtherUnit { word: word.into(), state: state.clone() });
        }
    }
}

/// The titles' names, up to the last that has one.
fn names(titles: &[Title]) -> Vec<&str> {
    let count = titles.iter().rposition(|title| !title.text.is_empty()).map_or(0, |last| last + 1);
    titles[..count].iter().map(|title| &*title.name).collect()
}

/// What `text` says `name` is in, as in `theta in deg` or `theta: deg`.
fn said_of<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let is_whole = |at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    let mut rests = text.match_indices(name).filter(|&(at, _)| is_whole(at)).map(|(at, _)| &text[at + name.len()..]);
    let rest = rests.find_map(|rest| [" in ", ":", "=", " ="].iter().find_map(|link| rest.strip_prefix(link)))?.trim();
    // A unit of several words, such as `rad per second`, ends only where its clause does.
    rest.split([',', ';', '\t', '|']).next().map(str::trim)
}
