//! Splits an expression into tokens, taking the spellings of Python, MATLAB and typeset text too.

use super::error::{Fault, Span, refuse};
use crate::names::composed;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Name(String),
    /// One of `+ - * / ^ ( ) ,` or a comparison: `≥ ≤`.
    Symbol(char),
    End,
}

/// Longer spellings come before their prefixes.
const SYMBOLS: &[(char, &[&str])] = &[
    ('^', &["**", "^", ".^", "ˆ"]),
    ('*', &["*", ".*", "×", "·", "⋅", "∗"]),
    ('/', &["/", "./", "÷", "∕"]),
    ('-', &["-", "−", "–", "‐", "‑"]),
    ('+', &["+"]),
    ('(', &["("]),
    (')', &[")"]),
    (',', &[","]),
    ('≥', &[">=", "≥", "⩾"]),
    ('≤', &["<=", "≤", "⩽"]),
];

/// Python's modules, which may stand before a function or `pi`.
const MODULES: [&str; 7] = ["np.", "numpy.", "math.", "jnp.", "torch.", "sympy.", "sp."];

/// The tokens of `text` with their bytes, ending in [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, Span)>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{200b}');
        let at = text.len() - rest.len();
        let Some(first) = rest.chars().next() else {
            tokens.push((Token::End, at..at));
            return Ok(tokens);
        };
        let Some((token, length)) = symbol(rest).or_else(|| number(rest)).or_else(|| name(rest)) else {
            return refuse(&(at..at + first.len_utf8()), stray(first));
        };
        tokens.push((token, at..at + length));
        rest = &rest[length..];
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
    if bytes.get(end) == Some(&b'.') {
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
    let qualified = MODULES.iter().find_map(|module| rest.strip_prefix(module)).filter(|bare| name_length(bare) > 0);
    let bare = qualified.unwrap_or(rest);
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

fn stray(character: char) -> String {
    let mend = match character {
        '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '⁻' => "write a power with `^`, as in `x^2`",
        '>' | '<' => "a constraint is written with `>=` or `<=`, and a switch with `min`, `max` or `tanh`",
        '=' => "write only the right-hand side of an equation, and a constraint with `>=` or `<=`",
        '[' | ']' | '{' | '}' => "group with round brackets, and call each state by its name, not by an index",
        '|' => "write `abs(x)` for an absolute value",
        '√' => "write `sqrt(x)` for a square root",
        '°' => "write an angle in radians, as in `30*pi/180`",
        ';' => "remove it",
        '#' | '%' => "a comment goes after the closing quote and starts with `#`; there is no remainder operator",
        '\'' | '′' | '’' => "a derivative can't be read; name it as a state or a signal",
        '@' => "there are no matrices; write the product out term by term",
        '\\' => "write plain text, not LaTeX, as in `sin(theta)`",
        '.' => "a name has no dots, and a number has one at most",
        _ => "the operators are + - * / ^",
    };
    format!("unexpected `{}` (U+{:04X}); {mend}", character.escape_debug(), u32::from(character))
}
