//! Parses vectors and matrices in square brackets, as NumPy and MATLAB write and print them.

use super::Parser;
use crate::system_file::error::{Fault, Span, refuse};
use crate::system_file::expression::{Operation, RowKind, Step};
use crate::system_file::tokens::{Gap, Token};

/// What parts the elements of one matrix, with the matrices directly inside it.
#[derive(Default)]
pub(super) struct Separators {
    has_commas: bool,
    /// The first element that only white space parts from the one before.
    spaced: Option<Span>,
    /// The first line that starts with a sign and a space.
    continued: Option<Span>,
}

/// The items of one row.
#[derive(Default)]
struct Row {
    count: usize,
    /// How many are themselves one row in brackets.
    nested: usize,
    is_spaced: bool,
}

impl Parser<'_> {
    /// In a matrix, `a -b` is two elements, as in MATLAB and in what NumPy prints.
    pub(super) fn sign_starts_an_element(&mut self) -> bool {
        let Some(separators) = self.separators.as_mut().filter(|_| self.tokens.gap != Gap::None) else { return false };
        let is_tight = self.tokens.following().gap == Gap::None;
        if is_tight {
            separators.spaced.get_or_insert(self.tokens.span.clone());
        } else if self.tokens.gap == Gap::LineBreak {
            separators.continued.get_or_insert(self.tokens.span.clone());
        }
        is_tight
    }

    /// Parses up to the `]` that closes `open`.
    pub(super) fn matrix(&mut self, open: &Span) -> Result<(), Fault> {
        let is_outermost = self.separators.is_none();
        if self.is_at(&[']']) {
            return refuse(open, "a vector needs at least one element");
        } else if !is_outermost && self.is_at(&['[']) {
            return refuse(open, "an array has at most two dimensions");
        }
        self.separators.get_or_insert_default();
        let mut rows = 0;
        loop {
            let row = self.row(is_outermost)?;
            let has_semicolon = self.eat(&[';']).is_some();
            let is_last = !self.is_at_an_operand();
            let kind = match (row.nested == row.count, row.is_spaced) {
                (true, true) => return refuse(open, "rows in brackets need a `,` or a line break between them"),
                (_, is_spaced) if is_spaced || has_semicolon || rows > 0 || !is_last => RowKind::Blocks,
                (true, _) => RowKind::Nested,
                (false, _) => RowKind::Listed,
            };
            self.emit(Operation::Row(row.count, kind), open);
            rows += 1;
            if is_last {
                break;
            }
        }
        if rows > 1 {
            self.emit(Operation::Rows(rows), open);
        }
        self.close(open, ']')?;
        match self.separators.take_if(|_| is_outermost) {
            Some(Separators { has_commas: true, spaced: Some(span), .. }) => refuse(
                &span,
                "this matrix has commas, and here only white space between two elements; add a `,` or a `;`, \
                 or write a difference as `a - b`, and decimals with a point",
            ),
            Some(Separators { has_commas: false, continued: Some(span), .. }) => refuse(
                &span,
                "this may start a row or continue one; put a `;` before it, or round brackets around the sum",
            ),
            _ => Ok(()),
        }
    }

    /// A line break ends a row, except in inner brackets, where NumPy wraps a long one.
    fn row(&mut self, is_outermost: bool) -> Result<Row, Fault> {
        let mut row = Row::default();
        loop {
            let (starts_with_bracket, start) = (self.is_at(&['[']), self.steps.len());
            self.sum()?;
            let is_one_row = matches!(self.steps[start..], [.., (Step::Operation(Operation::Row(..)), _)]);
            row.count += 1;
            row.nested += usize::from(starts_with_bracket && is_one_row);
            let has_comma = self.eat(&[',']).is_some();
            let goes_on = self.is_at_an_operand();
            let separators = self.separators.get_or_insert_default();
            separators.has_commas |= has_comma;
            match self.tokens.gap {
                _ if has_comma && goes_on => {}
                _ if !goes_on => return Ok(row),
                Gap::None => return self.after_operand(),
                Gap::LineBreak if is_outermost => return Ok(row),
                Gap::Space | Gap::LineBreak => {
                    separators.spaced.get_or_insert(self.tokens.span.clone());
                    row.is_spaced = true;
                }
            }
        }
    }

    fn is_at_an_operand(&self) -> bool {
        matches!(self.tokens.token, Token::Number(_) | Token::Name(_) | Token::Symbol('(' | '[' | '+' | '-'))
    }
}
