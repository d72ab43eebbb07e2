//! Parses expressions to postfix steps, so that a long sum needs no deep recursion later.

use super::error::{Fault, Span, refuse};
use super::exact::decimals;
use super::tokens::{Token, tokens};
use crate::graph::{Binary, Node, Unary};
use crate::names::suggestion;

/// Most brackets, signs and powers inside one another.
const MAX_NESTING: usize = 100;

/// Each step takes its operands from a stack and leaves its result there.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Constant(Node),
    Name(String),
    Unary(Unary),
    Binary(Binary),
    Power,
    Tan,
    Clamp,
}

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub steps: Vec<(Step, Span)>,
    pub span: Span,
}

/// Each function's names (ours first, then NumPy's and C's), its step and its number of arguments.
const FUNCTIONS: &[(&[&str], Step, usize)] = &[
    (&["sin"], Step::Unary(Unary::Sin), 1),
    (&["cos"], Step::Unary(Unary::Cos), 1),
    (&["tan"], Step::Tan, 1),
    (&["atan", "arctan"], Step::Unary(Unary::Atan), 1),
    (&["tanh"], Step::Unary(Unary::Tanh), 1),
    (&["exp"], Step::Unary(Unary::Exp), 1),
    (&["ln", "log"], Step::Unary(Unary::Ln), 1),
    (&["sqrt"], Step::Unary(Unary::Sqrt), 1),
    (&["abs", "fabs"], Step::Unary(Unary::Abs), 1),
    (&["min", "minimum", "fmin"], Step::Binary(Binary::Min), 2),
    (&["max", "maximum", "fmax"], Step::Binary(Binary::Max), 2),
    (&["clamp", "clip"], Step::Clamp, 3),
    (&["pow", "power"], Step::Power, 2),
];

/// Whether `name` is the constant pi.
pub(super) fn is_pi(name: &str) -> bool {
    matches!(unqualified(name), "pi" | "π")
}

/// Whether `name` is a function's.
pub(super) fn is_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|(names, ..)| names.contains(&unqualified(name)))
}

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl Expression {
    /// Parses one expression. `place` maps bytes of `text` to bytes of the file.
    pub fn parse(text: &str, place: &dyn Fn(Span) -> Span) -> Result<Self, Fault> {
        Parser::run(text, place, |parser| parser.sum().map(|()| parser.take(place(0..text.len()))))
    }

    /// Parses `a >= b`, `b <= a`, or a chain of them, to pairs of the greater and the lesser side.
    pub fn inequalities(text: &str, place: &dyn Fn(Span) -> Span) -> Result<Vec<[Self; 2]>, Fault> {
        Parser::run(text, place, |parser| {
            let mut pairs = Vec::new();
            parser.sum()?;
            let mut left = parser.take(place(0..text.len()));
            while let Some((comparison, _)) = parser.eat(&['≥', '≤']) {
                parser.sum()?;
                let right = parser.take(left.span.clone());
                pairs.push(if comparison == '≥' { [left, right.clone()] } else { [right.clone(), left] });
                left = right;
            }
            if pairs.is_empty() && *parser.peek().0 == Token::End {
                return refuse(&(0..text.len()), "a constraint compares two expressions with `>=` or `<=`");
            }
            Ok(pairs)
        })
    }
}

struct Parser<'a> {
    tokens: &'a [(Token<'a>, Span)],
    place: &'a dyn Fn(Span) -> Span,
    steps: Vec<(Step, Span)>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn run<T>(
        text: &str,
        place: &dyn Fn(Span) -> Span,
        rule: impl FnOnce(&mut Parser) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let parse = |tokens: Vec<_>| {
            let mut parser = Parser { tokens: &tokens, place, steps: Vec::new(), depth: 0 };
            let parsed = rule(&mut parser)?;
            if *parser.peek().0 == Token::End { Ok(parsed) } else { parser.after_operand() }
        };
        tokens(text).and_then(parse).map_err(|fault| fault.moved(place))
    }

    fn take(&mut self, span: Span) -> Expression {
        Expression { steps: std::mem::take(&mut self.steps), span }
    }

    /// The end token is never passed, so there always is one.
    fn peek(&self) -> (&'a Token<'a>, &'a Span) {
        (&self.tokens[0].0, &self.tokens[0].1)
    }

    fn eat(&mut self, symbols: &[char]) -> Option<(char, &'a Span)> {
        let (&Token::Symbol(symbol), span) = self.peek() else { return None };
        symbols.contains(&symbol).then(|| {
            self.tokens = &self.tokens[1..];
            (symbol, span)
        })
    }

    fn emit(&mut self, step: Step, span: &Span) {
        self.steps.push((step, (self.place)(span.clone())));
    }

    fn sum(&mut self) -> Result<(), Fault> {
        self.product()?;
        while let Some((symbol, span)) = self.eat(&['+', '-']) {
            self.product()?;
            self.emit(Step::Binary(if symbol == '+' { Binary::Add } else { Binary::Sub }), span);
        }
        Ok(())
    }

    fn product(&mut self) -> Result<(), Fault> {
        self.factor()?;
        while let Some((symbol, span)) = self.eat(&['*', '/']) {
            self.factor()?;
            self.emit(Step::Binary(if symbol == '*' { Binary::Mul } else { Binary::Div }), span);
        }
        Ok(())
    }

    /// A sign binds less tightly than a power on its right: `-x^2` is `-(x^2)`.
    fn factor(&mut self) -> Result<(), Fault> {
        if self.depth > MAX_NESTING {
            return refuse(self.peek().1, format!("an expression may be nested at most {MAX_NESTING} deep"));
        }
        self.depth += 1;
        if let Some((sign, span)) = self.eat(&['+', '-']) {
            self.factor()?;
            if sign == '-' {
                self.emit(Step::Unary(Unary::Neg), span);
            }
        } else {
            self.operand()?;
            if let Some((_, span)) = self.eat(&['^']) {
                self.factor()?;
                self.emit(Step::Power, span);
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Result<(), Fault> {
        if let Some((_, open)) = self.eat(&['(']) {
            self.sum()?;
            return self.close(open);
        }
        let (token, span) = self.peek();
        match token {
            Token::End => return refuse(span, "the expression ends where a number, a name or `(` is expected"),
            Token::Symbol(symbol) => return refuse(span, format!("expected a number, a name or `(`, not `{symbol}`")),
            Token::Number(text) => {
                self.tokens = &self.tokens[1..];
                let parts = decimals(text).or_else(|message| refuse(span, message))?;
                for (index, part) in parts.into_iter().enumerate() {
                    self.emit(Step::Constant(part), span);
                    if index > 0 {
                        self.emit(Step::Binary(Binary::Add), span);
                    }
                }
            }
            Token::Name(name) => {
                self.tokens = &self.tokens[1..];
                match self.eat(&['(']) {
                    Some((_, open)) => self.call(name, span, open)?,
                    None if is_pi(name) => self.emit(Step::Constant(Node::Pi), span),
                    None if is_function(name) && matches!(self.peek().0, Token::Name(_) | Token::Number(_)) => {
                        return refuse(span, format!("`{name}` needs brackets, as in `{name}(x)`"));
                    }
                    None => self.emit(Step::Name(name.clone()), span),
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, name: &str, span: &Span, open: &Span) -> Result<(), Fault> {
        let Some((_, step, wanted)) = FUNCTIONS.iter().find(|(names, ..)| names.contains(&unqualified(name))) else {
            return refuse(span, unknown_function(unqualified(name)));
        };
        self.sum()?;
        let mut given = 1;
        while self.eat(&[',']).is_some() {
            self.sum()?;
            given += 1;
        }
        self.close(open)?;
        if given != *wanted {
            let plural = if *wanted == 1 { "" } else { "s" };
            return refuse(span, format!("`{name}` takes {wanted} argument{plural}, not {given}"));
        }
        self.emit(step.clone(), span);
        Ok(())
    }

    fn close(&mut self, open: &Span) -> Result<(), Fault> {
        match self.eat(&[')']) {
            Some(_) => Ok(()),
            None if *self.peek().0 == Token::End => refuse(open, "this `(` is never closed"),
            None => self.after_operand(),
        }
    }

    /// Explains a token that can't follow a complete operand.
    fn after_operand<T>(&self) -> Result<T, Fault> {
        let (token, span) = self.peek();
        let message = match token {
            Token::Symbol(')') => "this `)` closes nothing",
            Token::Symbol(',') => "unexpected `,`; write decimals with a point, as in `0.5`",
            Token::Symbol('≥' | '≤') => "a comparison belongs in `constraints`, outside any brackets",
            _ => "an operator is missing here; write a product with `*`, as in `2*x`",
        };
        refuse(span, message)
    }
}

fn unknown_function(name: &str) -> String {
    let mend = match name {
        "sign" | "sgn" | "heaviside" | "where" | "floor" | "ceil" | "round" | "mod" => {
            "the dynamics must be continuous, so write a steep switch such as `tanh(x/0.01)`"
        }
        "sat" | "saturate" => "write `clamp(x, low, high)`",
        "atan2" | "arctan2" => "where x > 0, write `atan(y/x)`",
        "asin" | "arcsin" => "write `atan(x/sqrt(1 - x^2))`",
        "acos" | "arccos" => "write `pi/2 - atan(x/sqrt(1 - x^2))`",
        "sinh" => "write `(exp(x) - exp(-x))/2`",
        "cosh" => "write `(exp(x) + exp(-x))/2`",
        "log10" => "write `ln(x)/ln(10)`",
        "log2" => "write `ln(x)/ln(2)`",
        "deg2rad" | "radians" | "sind" | "cosd" | "tand" => "angles are in radians: multiply degrees by `pi/180`",
        _ => {
            let hint = suggestion(name, FUNCTIONS.iter().map(|(names, ..)| names[0]));
            return format!("unknown function `{name}`{hint} (a product is written `{name}*(...)`)");
        }
    };
    format!("unknown function `{name}`; {mend}")
}
