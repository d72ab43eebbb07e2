//! Parses comparisons, and the words and signs that join them.

use super::Parser;
use crate::system_file::error::{Fault, Span, refuse};
use crate::system_file::expression::Operation;
use crate::system_file::functions::Function;
use crate::system_file::tokens::Token;

impl Parser<'_> {
    /// The loosest rule: a sum, or conditions joined by `|` or `or`.
    pub(super) fn any(&mut self) -> Result<(), Fault> {
        self.joined('|', "or", Function::Formula("Or(a, b)"), Self::all)
    }

    fn all(&mut self) -> Result<(), Fault> {
        self.joined('&', "and", Function::All, Self::negation)
    }

    fn joined(
        &mut self,
        sign: char,
        word: &str,
        join: Function,
        rule: fn(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        rule(self)?;
        while self.is_at(&[sign]) || self.tokens.spelling() == word {
            let span = self.tokens.advance();
            rule(self)?;
            self.emit(Operation::Call(join, 2), &span);
        }
        Ok(())
    }

    /// Python's `not`, which binds less tightly than a comparison.
    fn negation(&mut self) -> Result<(), Fault> {
        let is_negated = self.tokens.spelling() == "not"
            && matches!(self.tokens.following().token, Token::Name(_) | Token::Number(_) | Token::Symbol('('));
        let word = is_negated.then(|| self.tokens.advance());
        self.comparison()?;
        word.into_iter().for_each(|span| self.emit(Operation::Call(Function::Not, 1), &span));
        Ok(())
    }

    /// A chain such as `0 < x < 1` holds if each link does.
    fn comparison(&mut self) -> Result<(), Fault> {
        self.sum()?;
        let mut middle = None;
        while let Some((sign, span)) = self.eat(&['>', '<', '≥', '≤']) {
            let is_chain = middle.take().map(|range| self.steps.extend_from_within(range)).is_some();
            let start = self.steps.len();
            self.sum()?;
            middle = Some(start..self.steps.len());
            let function = match sign {
                '>' => Function::Above,
                '<' => Function::Formula("b > a"),
                '≥' => Function::Formula("~(b > a)"),
                _ => Function::Formula("~(a > b)"),
            };
            self.emit(Operation::Call(function, 2), &span);
            if is_chain {
                self.emit(Operation::Call(Function::All, 2), &span);
                self.refuse_long_chains(&span)?;
            }
        }
        Ok(())
    }

    /// A chain repeats its middle, so chains within chains would double the steps at each depth.
    fn refuse_long_chains(&self, span: &Span) -> Result<(), Fault> {
        if self.steps.len() > 8 * self.tokens.text.len() {
            return refuse(span, "too many chains of comparisons lie inside one another; name some as signals");
        }
        Ok(())
    }

    /// SymPy's `(value, condition)`.
    pub(super) fn piece(&mut self) -> Result<(), Fault> {
        let shape = "each piece is written `(value, condition)`";
        let Some((_, open)) = self.eat(&['(']) else { return refuse(&self.tokens.span, shape) };
        self.sum()?;
        if self.eat(&[',']).is_none() {
            return refuse(&self.tokens.span, shape);
        } else if self.tokens.spelling() == "True" {
            let span = self.tokens.advance();
            self.number("1", &span)?;
        } else {
            self.any()?;
        }
        self.close(&open, ')')
    }
}
