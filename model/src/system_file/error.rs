//! Errors that point at a place in the file.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Bytes of the file.
pub(super) type Span = Range<usize>;

/// Characters of a long line that are shown on each side of a fault.
const CONTEXT: usize = 70;

/// A part of a system, as a [`SystemBuilder`](super::SystemBuilder) was given it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item {
    /// The system's name.
    Name,
    /// The state of this name.
    State(String),
    /// The constraint with this text.
    Constraint(String),
    /// The constant or ranged parameter of this name.
    Parameter(String),
    /// The disturbance of this name.
    Disturbance(String),
    /// The setpoint of this name.
    Setpoint(String),
    /// The signal of this name.
    Signal(String),
    /// The network of this name.
    Network(String),
    /// The derivative of this state.
    Derivative(String),
    /// The update of this state.
    Update(String),
    /// The period or the delay.
    Sampling,
    /// The held signal of this name.
    Held(String),
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name) = match self {
            Self::Name => return f.write_str("the system's name"),
            Self::Sampling => return f.write_str("the sampling"),
            Self::State(name) => ("state", name),
            Self::Constraint(text) => ("constraint", text),
            Self::Parameter(name) => ("parameter", name),
            Self::Disturbance(name) => ("disturbance", name),
            Self::Setpoint(name) => ("setpoint", name),
            Self::Signal(name) => ("signal", name),
            Self::Network(name) => ("network", name),
            Self::Derivative(name) => ("derivative of", name),
            Self::Update(name) => ("update of", name),
            Self::Held(name) => ("held signal", name),
        };
        write!(f, "the {kind} `{name}`")
    }
}

/// Why a system was refused, and where.
#[derive(Clone, Debug)]
pub struct SystemFileError {
    /// The file, if the text came from one.
    pub path: Option<PathBuf>,
    /// The line and column, from 1, if the fault has a place.
    pub position: Option<(usize, usize)>,
    /// The part at fault, if the system came from a builder.
    pub item: Option<Item>,
    /// The cause, and the mend where one is known.
    pub message: String,
    excerpt: Box<str>,
}

impl SystemFileError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { path: None, position: None, item: None, message: message.into(), excerpt: "".into() }
    }

    pub(super) fn in_item(self, item: Option<Item>) -> Self {
        Self { item, ..self }
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }
}

impl fmt::Display for SystemFileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.path, self.position) {
            _ if let Some(item) = &self.item => write!(f, "{item}: ")?,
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
        let position = Some((line, left.len() + 1));
        SystemFileError { position, excerpt: excerpt.into(), ..SystemFileError::new(self.message) }
    }
}

/// Refuses what stands at `span`.
pub(super) fn refuse<T>(span: &Span, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::new(span.clone(), message))
}
