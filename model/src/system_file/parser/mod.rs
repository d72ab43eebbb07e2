//! Parses the operators, names and numbers of an expression.

mod calls;
mod conditions;
mod matrices;

use super::error::{Fault, Span, refuse};
use super::exact::decimals;
use super::expression::{Expression, Mention, Operation, PowerSign, Step};
use super::functions::{Function, is_e, is_function, is_pi};
use super::tokens::{DOT_T, Gap, Token, Tokens, stray};
use crate::graph::{Binary, Node, Unary};
use matrices::Separators;

/// Most brackets, signs and powers inside one another.
const MAX_NESTING: usize = 100;

/// Parses one expression. `place` maps bytes of `text` to bytes of the file.
pub(super) fn expression(text: &str, place: &dyn Fn(Span) -> Span) -> Result<Expression, Fault> {
    Parser::run(text, place, |parser| parser.any().map(|()| parser.take()))
}

/// Parses `a >= b`, `b <= a`, or a chain of them, to pairs of the greater and the lesser side.
pub(super) fn inequalities(text: &str, place: &dyn Fn(Span) -> Span) -> Result<Vec<[Expression; 2]>, Fault> {
    Parser::run(text, place, |parser| {
        let mut pairs = Vec::new();
        parser.sum()?;
        let mut left = parser.take();
        while let Some((comparison, _)) = parser.eat(&['≥', '≤']) {
            parser.sum()?;
            let right = parser.take();
            pairs.push(if comparison == '≥' { [left, right.clone()] } else { [right.clone(), left] });
            left = right;
        }
        if pairs.is_empty() && parser.tokens.token == Token::End {
            return refuse(&(0..text.len()), "a constraint compares two expressions with `>=` or `<=`");
        }
        Ok(pairs)
    })
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    place: &'a dyn Fn(Span) -> Span,
    steps: Vec<(Step, Span)>,
    depth: usize,
    /// Whether the text has one of MATLAB's dotted operators.
    is_matlab: bool,
    /// Present directly inside a matrix, where white space parts the elements.
    separators: Option<Separators>,
}

impl<'a> Parser<'a> {
    fn run<T>(
        text: &'a str,
        place: &'a dyn Fn(Span) -> Span,
        rule: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_matlab = [".^", ".*", "./"].iter().any(|dotted| text.contains(dotted));
        let mut parser =
            Self { tokens: Tokens::new(text), place, steps: Vec::new(), depth: 0, is_matlab, separators: None };
        rule(&mut parser)
            .and_then(|parsed| if parser.tokens.token == Token::End { Ok(parsed) } else { parser.after_operand() })
            .map_err(|fault| fault.moved(place))
    }

    fn take(&mut self) -> Expression {
        Expression { steps: std::mem::take(&mut self.steps), span: (self.place)(0..self.tokens.text.len()) }
    }

    fn is_at(&self, symbols: &[char]) -> bool {
        matches!(self.tokens.token, Token::Symbol(symbol) if symbols.contains(&symbol))
    }

    fn eat(&mut self, symbols: &[char]) -> Option<(char, Span)> {
        let Token::Symbol(symbol) = self.tokens.token else { return None };
        symbols.contains(&symbol).then(|| (symbol, self.tokens.advance()))
    }

    /// A bracket that belongs to the operand before it. In a matrix, `[a (b)]` has two elements.
    fn eat_attached(&mut self, bracket: char) -> Option<Span> {
        let attached = self.separators.is_none() || self.tokens.gap == Gap::None;
        (attached && self.is_at(&[bracket])).then(|| self.tokens.advance())
    }

    fn emit(&mut self, operation: Operation, span: &Span) {
        self.steps.push((Step::Operation(operation), (self.place)(span.clone())));
    }

    fn emit_name(&mut self, name: &str, mention: Mention, span: &Span) {
        self.steps.push((Step::Name(name.into(), mention), (self.place)(span.clone())));
    }

    fn sum(&mut self) -> Result<(), Fault> {
        self.product()?;
        while self.is_at(&['+', '-']) && !self.sign_starts_an_element() {
            let op = if self.is_at(&['+']) { Binary::Add } else { Binary::Sub };
            let span = self.tokens.advance();
            self.product()?;
            self.emit(Operation::Elementwise(op), &span);
        }
        Ok(())
    }

    fn product(&mut self) -> Result<(), Fault> {
        self.factor()?;
        while let Some((symbol, span)) = self.eat(&['*', '/', '@']) {
            self.factor()?;
            let op = if symbol == '*' { Binary::Mul } else { Binary::Div };
            let operation = match &self.tokens.text[span.clone()] {
                "@" => Operation::MatrixProduct,
                ".*" | "./" => Operation::Elementwise(op),
                _ => Operation::Scaling(op),
            };
            self.emit(operation, &span);
        }
        Ok(())
    }

    /// A sign binds less tightly than a power on its right: `-x^2` is `-(x^2)`. Of a power, returns the
    /// spelling of its operator.
    fn factor(&mut self) -> Result<Option<&'a str>, Fault> {
        if self.depth > MAX_NESTING {
            return refuse(&self.tokens.span, format!("an expression may be nested at most {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let power = if let Some((sign, span)) = self.eat(&['+', '-', '~']) {
            let power = self.factor()?;
            match sign {
                '-' => self.emit(Operation::Negative, &span),
                '~' => self.emit(Operation::Call(Function::Not, 1), &span),
                _ => {}
            }
            power
        } else {
            self.operand()?;
            self.suffixes()?;
            self.eat(&['^']).map(|(_, span)| self.exponent(&span)).transpose()?
        };
        self.depth -= 1;
        Ok(power)
    }

    /// Powers group from the right. MATLAB groups them, and a `'` after one, from the left.
    fn exponent(&mut self, span: &Span) -> Result<&'a str, Fault> {
        let spelling = &self.tokens.text[span.clone()];
        let sign = match (spelling, self.tokens.spelling()) {
            (".^", _) => PowerSign::Dotted,
            ("^" | "ˆ", "T") => PowerSign::PlainT,
            _ => PowerSign::Plain,
        };
        let is_chain = self.factor()?.is_some_and(|inner| [spelling, inner] != ["**"; 2]);
        if is_chain && self.is_matlab {
            let mend = "write `(a^b)^c` for MATLAB's meaning, or `a^(b^c)` for Python's";
            return refuse(span, format!("a chain of powers in a MATLAB expression is ambiguous; {mend}"));
        }
        if matches!(self.steps.last(), Some((Step::Operation(Operation::Prime), _)))
            && !self.tokens.text[..self.tokens.span.start].trim_end().ends_with(')')
        {
            return refuse(span, "a `'` after a power is ambiguous; write `(a.^b)'` or `a.^(b')`");
        }
        self.emit(Operation::Power(sign), span);
        Ok(spelling)
    }

    fn suffixes(&mut self) -> Result<(), Fault> {
        loop {
            if let Some(open) = self.eat_attached('[') {
                let subscripts = self.enclosed(&open, ']', |parser| parser.subscripts(false))?;
                self.emit(Operation::IndexFromZero(subscripts), &open);
            } else if let Some((symbol, span)) = self.eat(&['\'', DOT_T]) {
                self.emit(if symbol == DOT_T { Operation::Transpose } else { Operation::Prime }, &span);
            } else {
                return Ok(());
            }
        }
    }

    fn operand(&mut self) -> Result<(), Fault> {
        let token = self.tokens.token.clone();
        let span = self.tokens.advance();
        match token {
            Token::End => refuse(&span, "the expression ends where a number, a name or `(` is expected"),
            Token::Symbol('(') => self.enclosed(&span, ')', Self::any),
            Token::Symbol('[') => self.matrix(&span),
            Token::Symbol('^' | '*' | '/' | '@' | ')' | ']' | ',' | '\'' | DOT_T | '≥' | '≤') => {
                refuse(&span, format!("expected a number, a name or `(`, not `{}`", &self.tokens.text[span.clone()]))
            }
            Token::Symbol(other) => refuse(&span, stray(other)),
            Token::Number(text) => self.number(text, &span),
            Token::Name(name) => self.name(&name, &span),
        }
    }

    fn number(&mut self, text: &str, span: &Span) -> Result<(), Fault> {
        let parts = decimals(text).or_else(|message| refuse(span, message))?;
        for (index, part) in parts.into_iter().enumerate() {
            self.emit(Operation::Constant(part), span);
            if index > 0 {
                self.emit(Operation::Elementwise(Binary::Add), span);
            }
        }
        Ok(())
    }

    fn name(&mut self, name: &str, span: &Span) -> Result<(), Fault> {
        let before_operand =
            self.separators.is_none() && matches!(self.tokens.token, Token::Name(_) | Token::Number(_));
        if let Some(open) = self.eat_attached('(') {
            self.call(name, span, &open)?;
        } else if is_pi(name) {
            self.emit(Operation::Constant(Node::Pi), span);
        } else if is_e(name) {
            self.number("1", span)?;
            self.emit(Operation::Call(Function::Unary(Unary::Exp), 1), span);
        } else if before_operand && is_function(name) {
            return refuse(span, format!("`{name}` needs brackets, as in `{name}(x)`"));
        } else {
            self.emit_name(name, Mention::Bare, span);
        }
        Ok(())
    }

    /// Parses what stands between the bracket at `open` and its `close`. White space parts nothing there.
    fn enclosed<T>(
        &mut self,
        open: &Span,
        close: char,
        rule: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let outside = self.separators.take();
        let parsed = rule(self)?;
        self.separators = outside;
        self.close(open, close).map(|()| parsed)
    }

    fn close(&mut self, open: &Span, close: char) -> Result<(), Fault> {
        let opening = &self.tokens.text[open.clone()];
        match self.eat(&[close]) {
            Some(_) => Ok(()),
            None if self.tokens.token == Token::End || self.is_at(&[')', ']']) => {
                refuse(open, format!("this `{opening}` is never closed"))
            }
            None => self.after_operand(),
        }
    }

    /// Explains a token that can't follow a complete operand.
    fn after_operand<T>(&self) -> Result<T, Fault> {
        let message = match self.tokens.token {
            Token::Symbol(close @ (')' | ']')) => format!("this `{close}` closes nothing"),
            Token::Symbol(',') => "unexpected `,`; write decimals with a point, as in `0.5`".into(),
            Token::Symbol('≥' | '≤') => "a condition in a matrix or an index needs round brackets".into(),
            Token::Symbol(other) if other != '(' => stray(other),
            _ => "an operator is missing here; write a product with `*`, as in `2*x`".into(),
        };
        refuse(&self.tokens.span, message)
    }
}
