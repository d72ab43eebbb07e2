//! Splits an expression into tokens, taking the spellings of Python, MATLAB and typeset text too.

use super::error::Span;
use crate::names::composed;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Name(String),
    /// The first character of a row of [`SYMBOLS`], or any other that starts no number and no name.
    Symbol(char),
    End,
}

/// What stands for `.T`.
pub(super) const DOT_T: char = '⊤';

/// Longer spellings come before their prefixes.
const SYMBOLS: &[(char, &[&str])] = &[
    ('^', &["**", "^", ".^", "ˆ"]),
    ('*', &["*", ".*", "×", "·", "⋅", "∗"]),
    ('/', &["/", "./", "÷", "∕"]),
    ('-', &["-", "−", "–", "‐", "‑"]),
    ('\'', &["'", ".'", "′", "’"]),
    (DOT_T, &[".T"]),
    ('≥', &[">=", "≥", "⩾"]),
    ('≤', &["<=", "≤", "⩽"]),
    ('≠', &["!=", "~=", "≠"]),
    ('&', &["&&", "&"]),
    ('|', &["||", "|"]),
    ('~', &["~", "!"]),
];

/// Python's modules, which may stand before a function or a constant. Longer ones come before their prefixes.
const MODULES: [&str; 9] = ["np.linalg.", "numpy.linalg.", "np.", "numpy.", "math.", "jnp.", "torch.", "sympy.", "sp."];

/// The white space before a token, which parts the elements and the rows of a matrix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gap {
    None,
    Space,
    LineBreak,
}

/// A place in an expression's text, and the token that stands there.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub text: &'a str,
    pub token: Token<'a>,
    pub span: Span,
    pub gap: Gap,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { text, token: Token::End, span: 0..0, gap: Gap::None };
        tokens.advance();
        tokens
    }

    /// The token as it is written.
    pub fn spelling(&self) -> &'a str {
        &self.text[self.span.clone()]
    }

    /// The token after this one.
    pub fn following(&self) -> Self {
        let mut following = self.clone();
        following.advance();
        following
    }

    /// Moves to the next token, and returns the bytes of the one that it passed.
    pub fn advance(&mut self) -> Span {
        let (gap, rest) = skip_gap(&self.text[self.span.end..]);
        let other = || rest.chars().next().map_or((Token::End, 0), |first| (Token::Symbol(first), first.len_utf8()));
        let (token, length) = symbol(rest).or_else(|| number(rest)).or_else(|| name(rest)).unwrap_or_else(other);
        let at = self.text.len() - rest.len();
        (self.token, self.gap) = (token, gap);
        std::mem::replace(&mut self.span, at..at + length)
    }
}

/// MATLAB's `...` at the end of a line joins it to the next. On a line of its own, it is NumPy's mark
/// of rows left out, and stays.
fn skip_gap(mut rest: &str) -> (Gap, &str) {
    let mut gap = Gap::None;
    loop {
        let after = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
        if rest[..rest.len() - after.len()].contains('\n') {
            return (Gap::LineBreak, after);
        } else if after.len() < rest.len() {
            gap = Gap::Space;
        }
        let joined = after.strip_prefix("...").and_then(|end| end.trim_start_matches([' ', '\r']).strip_prefix('\n'));
        let Some(next_line) = joined else { return (gap, after) };
        (gap, rest) = (Gap::Space, next_line);
    }
}

/// Whether an expression could mention `text` as a name.
pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

fn symbol(rest: &str) -> Option<(Token<'_>, usize)> {
    SYMBOLS.iter().find_map(|(symbol, spellings)| {
        spellings.iter().find(|&spelling| rest.starts_with(spelling)).map(|found| (Token::Symbol(*symbol), found.len()))
    })
}

fn number(rest: &str) -> Option<(Token<'_>, usize)> {
    let bytes = rest.as_bytes();
    let after_digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = after_digits(0);
    // In `2.^A` the point belongs to the operator.
    if bytes.get(end) == Some(&b'.') && (symbol(&rest[end..]).is_none() || rest[end..].starts_with(".**")) {
        end = after_digits(end + 1);
    }
    if matches!(&rest[..end], "" | ".") {
        return None;
    }
    if let Some(b'e' | b'E') = bytes.get(end) {
        let digits = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if after_digits(digits) > digits {
            end = after_digits(digits);
        }
    }
    Some((Token::Number(&rest[..end]), end))
}

fn name(rest: &str) -> Option<(Token<'_>, usize)> {
    let qualified = MODULES.iter().find_map(|module| rest.strip_prefix(module));
    // `sp.T` transposes a vector called `sp`.
    let bare = qualified.filter(|bare| !matches!(&bare[..name_length(bare)], "" | "T")).unwrap_or(rest);
    let length = rest.len() - bare.len() + name_length(bare);
    let name = &rest[..length];
    (length > 0).then(|| (Token::Name(composed(name)), length))
}

/// Unicode's identifiers, with subscript digits, and without the two that typeset text uses as operators.
fn name_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    let continues = |c| (unicode_ident::is_xid_continue(c) && !"·ˆ".contains(c)) || ('₀'..='₉').contains(&c);
    text.find(|c| !continues(c)).unwrap_or(text.len())
}

/// The message for a character that can't stand where it does.
pub(super) fn stray(character: char) -> String {
    let mend = match character {
        '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '⁻' => "write a power with `^`, as in `x^2`",
        '>' | '<' => "a constraint is written with `>=` or `<=`, and a condition in a matrix needs round brackets",
        '≠' => "compare with `<`, `<=`, `>` or `>=`",
        '=' => "write only the right-hand side of an equation, and compare with `>=` or `<=`",
        '{' | '}' => "group with round brackets, and write a vector in square ones",
        ':' => "a colon belongs in a slice, as in `x[0:2]`; write a vector's elements out",
        '|' => "write `abs(x)` for an absolute value",
        '√' => "write `sqrt(x)` for a square root",
        '°' => "write an angle in radians, as in `30*pi/180`",
        ';' => "remove it",
        '#' | '%' => "a comment goes after the closing quote and starts with `#`; write a remainder as `mod(x, y)`",
        '\\' => "write plain text, not LaTeX, as in `sin(theta)`; there is no division by a matrix",
        '.' => "a name has no dots, a number has one at most, and no element of a matrix may be left out",
        _ => "the operators are + - * / ^ @",
    };
    format!("unexpected `{}` (U+{:04X}); {mend}", character.escape_debug(), u32::from(character))
}
