//! Errors that point at a place in the file.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Bytes of the file.
pub(super) type Span = Range<usize>;

/// Characters of a long line that are shown on each side of a fault.
const CONTEXT: usize = 70;

/// Why a system file was refused, and where.
#[derive(Clone, Debug)]
pub struct SystemFileError {
    /// The file, if the text came from one.
    pub path: Option<PathBuf>,
    /// The line and column, from 1, if the fault has a place.
    pub position: Option<(usize, usize)>,
    /// The cause, and the mend where one is known.
    pub message: String,
    excerpt: String,
}

impl SystemFileError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { path: None, position: None, message: message.into(), excerpt: String::new() }
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }
}

impl fmt::Display for SystemFileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.path, self.position) {
            (Some(path), Some((line, column))) => write!(f, "{}:{line}:{column}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some((line, column))) => write!(f, "line {line}, column {column}: ")?,
            (None, None) => {}
        }
        write!(f, "{}{}", self.message, self.excerpt)
    }
}

impl std::error::Error for SystemFileError {}

/// An error before its line has been looked up.
#[derive(Debug)]
pub(super) struct Fault {
    span: Span,
    message: String,
}

impl Fault {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }

    /// The same fault at the place that `move_to` gives.
    pub fn moved(self, move_to: impl FnOnce(Span) -> Span) -> Self {
        Self { span: move_to(self.span), ..self }
    }

    pub fn locate(self, text: &str) -> SystemFileError {
        let (before, after) = text.split_at(text.floor_char_boundary(self.span.start));
        let line = 1 + before.matches('\n').count();
        let left: Vec<char> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
        let right = after.lines().next().unwrap_or_default();
        let width = right.char_indices().take_while(|&(at, _)| at < self.span.len()).count().clamp(1, CONTEXT);
        let indent = left.len().min(CONTEXT);
        let shown = left[left.len() - indent..].iter().copied().chain(right.chars().take(CONTEXT));
        let shown: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
        let excerpt = format!("\n{line:5} | {shown}\n      | {:indent$}{}", "", "^".repeat(width));
        SystemFileError { path: None, position: Some((line, left.len() + 1)), message: self.message, excerpt }
    }
}

/// Refuses what stands at `span`.
pub(super) fn refuse<T>(span: &Span, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::new(span.clone(), message))
}
