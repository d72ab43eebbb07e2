//! Parses what follows a name in brackets: a function's arguments, or an index.

use super::Parser;
use crate::system_file::error::{Fault, Span, refuse};
use crate::system_file::expression::{Mention, Operation, Subscript};
use crate::system_file::functions::{self, is_function, refusal, takes_a_list};
use crate::system_file::tokens::Token;

impl<'a> Parser<'a> {
    pub(super) fn call(&mut self, name: &str, span: &Span, open: &Span) -> Result<(), Fault> {
        if let Some(message) = refusal(name) {
            return refuse(span, message);
        }
        if name == "applied" && matches!(self.tokens.token, Token::Name(_)) {
            let (signal, span) = (crate::names::composed(self.tokens.spelling()), self.tokens.advance());
            self.emit_name(&signal, Mention::Applied, &span);
            self.close(open, ')')?;
        } else if is_function(name) {
            let (count, options) = self.enclosed(open, ')', |parser| parser.arguments(name))?;
            let function = functions::find(name, count, &options).or_else(|message| refuse(span, message))?;
            self.emit(Operation::Call(function, count), span);
        } else if self.tokens.spelling() == "t" && self.tokens.following().token == Token::Symbol(')') {
            self.tokens.advance();
            self.tokens.advance();
            self.emit_name(name, Mention::OfTime, span);
        } else {
            self.emit_name(name, Mention::Called, span);
            let subscripts = self.enclosed(open, ')', |parser| parser.subscripts(true))?;
            self.emit(Operation::IndexFromOne(name.into(), subscripts.into()), span);
        }
        Ok(())
    }

    /// The number of arguments, and the options in quotes that follow them.
    fn arguments(&mut self, name: &str) -> Result<(usize, Vec<&'a str>), Fault> {
        let list = if takes_a_list(name) { self.eat(&['(', '[']) } else { None };
        let (mut count, mut options) = (0, Vec::new());
        loop {
            if count > 0 && self.is_at(&['\'', '"']) {
                options.push(self.option()?);
            } else if self.tokens.spelling() == "dtype" && self.tokens.following().token == Token::Symbol('=') {
                self.float_type()?;
            } else if name.ends_with("Piecewise") {
                self.piece()?;
                count += 2;
            } else {
                self.any()?;
                count += 1;
            }
            if self.eat(&[',']).is_none() {
                break;
            }
        }
        if let Some((bracket, open)) = list {
            self.close(&open, if bracket == '(' { ')' } else { ']' })?;
        }
        Ok((count, options))
    }

    fn option(&mut self) -> Result<&'a str, Fault> {
        let open = self.tokens.advance();
        let word = self.tokens.spelling();
        self.tokens.advance();
        self.eat(&['\'', '"']).map_or_else(|| refuse(&open, "expected one word in quotes"), |_| Ok(word))
    }

    /// NumPy prints `dtype=float32` after an array. The digits count, as everywhere.
    fn float_type(&mut self) -> Result<(), Fault> {
        self.tokens.advance();
        self.tokens.advance();
        if !self.tokens.spelling().contains("float") {
            return refuse(&self.tokens.span, "every number is real; remove the `dtype`");
        }
        self.tokens.advance();
        Ok(())
    }

    pub(super) fn subscripts(&mut self, is_matlab: bool) -> Result<Vec<Subscript>, Fault> {
        let mut subscripts = vec![self.subscript(is_matlab)?];
        while self.eat(&[',']).is_some() {
            subscripts.push(self.subscript(is_matlab)?);
        }
        Ok(subscripts)
    }

    fn subscript(&mut self, is_matlab: bool) -> Result<Subscript, Fault> {
        if is_matlab && self.eat_end() {
            return Ok(Subscript::Last);
        }
        let from = !self.is_at(&[':']);
        if from {
            self.sum()?;
        }
        if self.eat(&[':']).is_none() {
            return Ok(Subscript::At);
        }
        let to = !(self.is_at(&[':', ',', ')', ']']) || is_matlab && self.eat_end());
        if to {
            self.sum()?;
        }
        match self.eat(&[':']) {
            Some((_, span)) => refuse(&span, "a slice has no step; list the elements, as in `[x[0], x[2]]`"),
            None => Ok(Subscript::Slice { from, to }),
        }
    }

    fn eat_end(&mut self) -> bool {
        let is_end = self.tokens.spelling() == "end" && matches!(self.tokens.following().spelling(), "," | ")");
        if is_end {
            self.tokens.advance();
        }
        is_end
    }
}
