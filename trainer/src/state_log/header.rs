//! Finds where the table starts, and with that its separator and each state's column.

use super::Cause;
use super::cells::{Cells, SEPARATORS, SPACES, is_comment, is_marked, unmarked, unquoted};
use super::columns::{Title, Wanted};
use super::error::{Fault, excerpt};
use super::lines::{Head, Line, MAX_ROW_LINES};
use super::numbers::{is_missing, is_number};
use roacert_model::names::folded;
use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

/// The shape of the table in a log.
#[derive(Clone)]
pub(super) struct Table {
    pub header: Option<Header>,
    /// The number of lines before the first that can be a row.
    pub start: u64,
    pub separator: u8,
    /// How many cells a row may have. A header that ends in a separator allows one more than it names.
    pub width: RangeInclusive<usize>,
    /// The column of each state.
    pub indices: Vec<usize>,
}

/// A line of the head, read as a header.
#[derive(Clone)]
pub(super) struct Header {
    pub line: u64,
    last_line: u64,
    pub separator: u8,
    pub is_marked: bool,
    pub titles: Vec<Title>,
}

impl Header {
    /// The first of `lines`, joined by as many more as its quoted titles are wrapped over.
    fn read(lines: &[Line], cells: &mut Cells) -> Self {
        let is_odd = |line: &Line| line.text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        let first = &lines[0];
        let closing = is_odd(first).then(|| lines[1..].iter().take(MAX_ROW_LINES - 1).position(is_odd)).flatten();
        let more = closing.map_or(&[][..], |at| &lines[1..at + 2]);
        // A quote that runs on into numbers is a stray one.
        let is_stray = more.iter().any(|line| cells.split(&unquoted(&line.text)).count_numbers() > 0);
        let more = if is_stray || !cells.split(&first.text).is_open { &[] } else { more };
        let text = more.iter().fold(unmarked(&first.text), |text, line| [&text, &b"\n"[..], &line.text].concat());
        let last = more.last().unwrap_or(first);
        cells.split(&text);
        let (titles, is_marked) = (Title::all(&cells.texts()), is_marked(&first.text));
        Self { line: first.number, last_line: last.number, separator: cells.separator, is_marked, titles }
    }

    fn width(&self) -> RangeInclusive<usize> {
        let unnamed = self.titles.iter().rev().take_while(|title| title.text.is_empty()).count();
        self.titles.len() - unnamed..=self.titles.len()
    }

    fn count_found(&self, wanted: &[Wanted]) -> usize {
        wanted.iter().filter(|wanted| !wanted.matches(&self.titles).is_empty()).count()
    }
}

impl Table {
    pub fn find(head: &Head, wanted: &[Wanted], header_line: Option<u64>) -> Result<Self, Fault> {
        let (mut search, lines) = (Search { wanted, splitters: SEPARATORS.map(Cells::new) }, &head.lines[..]);
        if lines.iter().all(|line| line.text.trim_ascii().is_empty()) && !head.is_partial {
            return Err((None, Cause::Empty));
        }
        let given =
            |number| lines.iter().position(|line| line.number == number).ok_or((Some(number), Cause::NoHeaderLine));
        let given = header_line.map(given).transpose()?;
        let table = match (wanted.iter().map(Wanted::position).collect(), given) {
            (Some(indices), _) => search.by_position(lines, indices, given)?,
            (None, Some(at)) => search.by_name(head, at..at + 1)?,
            (None, None) => search.by_name(head, 0..lines.len())?,
        };
        for (later, index) in table.indices.iter().enumerate() {
            if let Some(earlier) = table.indices[..later].iter().position(|other| other == index) {
                let states = [earlier, later].map(|state| wanted[state].state.clone());
                return Err((None, Cause::SharedColumn { states, column: index + 1 }));
            }
        }
        Ok(table)
    }
}

struct Search<'a> {
    wanted: &'a [Wanted],
    splitters: [Cells; SEPARATORS.len()],
}

impl Search<'_> {
    fn by_name(&mut self, head: &Head, among: Range<usize>) -> Result<Table, Fault> {
        let lines = &head.lines[..];
        // Any sentence about the states names them between spaces, so those are the last resort.
        let found = [false, true].into_iter().find_map(|spaces| self.header(lines, among.clone(), spaces));
        let Some((header, separator)) = found else { return Err(self.explain_missing(head, among)) };
        let indices = self.indices(&header)?;
        Ok(Table { start: header.last_line, separator, width: header.width(), indices, header: Some(header) })
    }

    fn indices(&self, header: &Header) -> Result<Vec<usize>, Fault> {
        let indices = self.wanted.iter().map(|wanted| wanted.index_in(&header.titles));
        indices.collect::<Result<_, _>>().map_err(|cause| (Some(header.line), cause))
    }

    /// Spares most rows a reading as a header. After a quote, the names may be in the next lines.
    fn may_name(&self, line: &Line) -> bool {
        let text = folded(&String::from_utf8_lossy(&line.text));
        text.contains('"') || self.wanted.iter().any(|wanted| text.contains(&folded(&wanted.label())))
    }

    /// The line at the start of `lines`, split so that it names most states, and then most finely.
    fn best_reading(&mut self, lines: &[Line], spaces: bool) -> Option<(usize, Header)> {
        let splitters = self.splitters.iter_mut().filter(|cells| (cells.separator == SPACES) == spaces);
        let readings = splitters.map(|cells| Header::read(lines, cells));
        // Of equals the last wins, so one column counts as comma-separated.
        let readings = readings.map(|header| (header.count_found(self.wanted), header));
        readings.max_by_key(|(found, header)| (*found, header.titles.len()))
    }

    /// The header, and the separator of its rows. Titles and comments may name the states too: of the lines
    /// that do before the first row, the header is the first that is as wide as that row, and no comment.
    fn header(&mut self, lines: &[Line], among: Range<usize>, spaces: bool) -> Option<(Header, u8)> {
        let (mut candidates, mut row) = (Vec::new(), None);
        for at in among.start..lines.len() {
            let above = candidates.last().filter(|header: &&Header| header.last_line < lines[at].number);
            if above.is_some_and(|header| self.is_row(&lines[at].text, header)) {
                row = Some(&lines[at].text);
                break;
            }
            let reading = (among.contains(&at) && self.may_name(&lines[at]))
                .then(|| self.best_reading(&lines[at..], spaces))
                .flatten();
            candidates.extend(reading.filter(|(found, _)| *found == self.wanted.len()).map(|(_, header)| header));
        }
        let fitted = candidates.into_iter().map(|header| (row.and_then(|row| self.fit(&header, row)), header));
        let (fit, header) = fitted.min_by_key(|(fit, header)| (fit.is_none(), header.is_marked))?;
        let mut below = lines.iter().filter(|line| line.number > header.last_line).peekable();
        let is_spaced = |cells: &Cells| cells.len() > 1 && cells.count_numbers() > 0;
        let is_last = below.peek().is_none();
        let is_sentence =
            spaces && fit.is_none() && !is_last && !below.any(|line| is_spaced(self.split(&line.text, SPACES)));
        let separator = fit.unwrap_or(header.separator);
        (!is_sentence).then_some((header, separator))
    }

    /// Whether `line` has a value, which may be a missing one, for each state.
    fn is_row(&mut self, line: &[u8], header: &Header) -> bool {
        let states = self.wanted.len();
        let has_values = |cells: &Cells| {
            let numbers = cells.count_numbers();
            numbers > 0 && numbers + cells.iter().filter(|cell| is_missing(cell)).count() >= states
        };
        !is_comment(line) && (has_values(self.split(line, header.separator)) || self.retyped(header, line).is_some())
    }

    fn split(&mut self, line: &[u8], separator: u8) -> &Cells {
        let index = SEPARATORS.iter().position(|&known| known == separator).unwrap_or_default();
        self.splitters[index].split(line)
    }

    /// The separator that makes `row` as wide as `header`.
    fn fit(&mut self, header: &Header, row: &[u8]) -> Option<u8> {
        let fits = header.width().contains(&self.split(row, header.separator).len());
        if fits { Some(header.separator) } else { self.retyped(header, row) }
    }

    /// NumPy's header is typed by hand, and so may have commas where its rows have spaces, or the reverse.
    fn retyped(&mut self, header: &Header, row: &[u8]) -> Option<u8> {
        let fits = |cells: &Cells| header.width().contains(&cells.len()) && cells.count_numbers() == cells.len();
        let mut separators =
            SEPARATORS.into_iter().filter(|&separator| [separator, header.separator].contains(&SPACES));
        separators.find(|&separator| fits(self.split(row, separator)))
    }

    /// With no name to look for, the first row with numbers in the states' columns shows the separator.
    fn by_position(&mut self, lines: &[Line], indices: Vec<usize>, header: Option<usize>) -> Result<Table, Fault> {
        let below = header.map_or(0, |at| at + 1);
        let mut rows = (below..lines.len()).filter(|&at| !is_comment(&lines[at].text));
        let shape = |at: usize| {
            let shapes = self.splitters.iter_mut().filter_map(|cells| {
                let cells = cells.split(&lines[at].text);
                let is_used = cells.len() > 1 || cells.separator == b',';
                let shape = (cells.len() - cells.count_numbers(), cells.separator, cells.len(), at);
                (is_used && indices.iter().all(|&index| is_number(cells.get(index)))).then_some(shape)
            });
            shapes.min_by_key(|&(not_numbers, ..)| not_numbers)
        };
        let no_numbers = (None, Cause::NoNumbers { columns: indices.iter().map(|index| index + 1).collect() });
        let (_, separator, width, at) = rows.clone().find_map(shape).ok_or(no_numbers)?;
        if indices == [0] && width == 2 && is_number(&lines[at].text) && at == 0 {
            return Err((Some(lines[at].number), Cause::AmbiguousSeparator { text: excerpt(&lines[at].text) }));
        }

        let is_data = |cells: &Cells| {
            cells.count_numbers() > 0 || cells.len() == width && indices.iter().all(|&i| is_missing(cells.get(i)))
        };
        let first = rows.find(|&at| is_data(self.split(&lines[at].text, separator))).unwrap_or(at);
        let mut cells = Cells::new(separator);
        let above = header.map_or(0..first, |at| at..at + 1).map(|at| Header::read(&lines[at..], &mut cells));
        let fitting = above.filter(|above| header.is_some() || above.width().contains(&width));
        let header = fitting.min_by_key(|header| header.is_marked);
        let Some(header) = header else {
            return Ok(Table { header, start: lines[first].number - 1, separator, width: width..=width, indices });
        };
        let indices = self.indices(&header).map_err(|fault| match fault {
            (line, Cause::MissingColumns { names, .. }) => {
                (line, Cause::MissingColumns { names, header: excerpt(&lines[below.saturating_sub(1)].text) })
            }
            fault => fault,
        })?;
        Ok(Table { start: header.last_line, separator, width: header.width(), indices, header: Some(header) })
    }

    fn explain_missing(&mut self, head: &Head, among: Range<usize>) -> Fault {
        let (lines, is_given, states) = (&head.lines[..], among.len() < head.lines.len(), self.wanted.len());
        let among: Vec<_> = among.filter(|&at| is_given || self.may_name(&lines[at])).collect();
        let readings = among.into_iter().flat_map(|at| [(at, false), (at, true)]);
        let readings = readings.filter_map(|(at, spaces)| Some((at, self.best_reading(&lines[at..], spaces)?)));
        let readings: Vec<_> = readings
            .filter(|(_, (found, _))| (usize::from(!is_given)..states).contains(found))
            .take(MAX_ROW_LINES)
            .collect();
        let missing = |titles: &[Title]| {
            self.wanted.iter().filter(|wanted| wanted.matches(titles).is_empty()).map(Wanted::label).collect()
        };
        let is_text = |line: &[u8]| str::from_utf8(line).is_ok() && !line.contains(&0);
        let start = lines.first().map_or(&[][..], |line| &line.text);
        match readings.into_iter().min_by_key(|(_, (found, _))| Reverse(*found)) {
            Some((at, _)) if !is_text(&lines[at].text) => (Some(lines[at].number), Cause::Encoding),
            Some((at, (_, header))) => {
                let names = missing(&header.titles);
                (Some(header.line), Cause::MissingColumns { names, header: excerpt(&lines[at].text) })
            }
            None if !is_text(start) => (None, Cause::Encoding),
            None => (None, Cause::NoHeader { names: missing(&[]), start: excerpt(start), is_partial: head.is_partial }),
        }
    }
}
