//! Which column holds each state.

use super::{Cause, units};
use roacert_model::names::{composed, folded};
use roacert_verifier::system::State;
use std::num::NonZeroUsize;

/// Names for a column that counts time or rows.
const COUNTERS: [&str; 4] = ["t", "i", "k", "n"];

/// A column of a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its name in the header, with or without its unit.
    Named(String),
    /// By its position, from 1. If every state has a position, the log needs no header.
    Numbered(NonZeroUsize),
}

/// A state, and where to look for it.
#[derive(Clone)]
pub(super) struct Wanted {
    pub state: String,
    pub unit: String,
    pub column: Column,
    /// The column's name without its letter case, where that can mean no other state.
    loose: Option<String>,
}

/// A cell of a header.
#[derive(Clone, PartialEq)]
pub(super) struct Title {
    pub text: String,
    pub name: String,
    pub unit: String,
}

impl Title {
    /// Reads `theta`, `theta (rad)` or `# theta [rad]`. The brackets of `xyz[0]` are part of its name.
    pub fn new(cell: &str) -> Self {
        let text = composed(cell.trim_start_matches(['#', '%']).trim());
        let is_index = |at: usize| {
            let after = text[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
            !text[..at].ends_with(' ') && after.len() + at + 1 < text.len() && after.starts_with([')', ']'])
        };
        let open = text.match_indices(['(', '[']).map(|(at, _)| at).find(|&at| !is_index(at));
        let (name, unit) = match (open, text.strip_suffix([')', ']'])) {
            (Some(at), Some(inner)) => (&inner[..at], &inner[at + 1..]),
            _ => (&*text, ""),
        };
        Self { name: name.trim().into(), unit: unit.trim().into(), text }
    }

    pub fn all(cells: &[String]) -> Vec<Self> {
        cells.iter().map(|cell| Self::new(cell)).collect()
    }
}

impl Wanted {
    /// A state that `mapping` leaves out is looked for under its own name.
    pub fn all(states: &[State], mapping: &[(String, Column)]) -> Result<Vec<Self>, Cause> {
        let names: Vec<_> = states.iter().map(|state| state.name.clone()).collect();
        let mut columns = vec![None; states.len()];
        for (name, column) in mapping {
            let unknown = || Cause::UnknownState { name: name.clone(), states: names.clone() };
            let index = names.iter().position(|known| *known == composed(name)).ok_or_else(unknown)?;
            if columns[index].replace(column.clone()).is_some() {
                return Err(Cause::MappedTwice { state: name.clone() });
            }
        }
        let wanted = |(state, column): (&State, Option<Column>)| {
            let column = column.unwrap_or_else(|| Column::Named(state.name.clone()));
            let loose = if let Column::Named(name) = &column { Some(folded(name)) } else { None };
            Self { state: state.name.clone(), unit: state.unit.clone(), column, loose }
        };
        let mut all: Vec<_> = states.iter().zip(columns).map(wanted).collect();
        let loose: Vec<_> = all.iter().map(|wanted| wanted.loose.clone()).collect();
        for wanted in &mut all {
            wanted.loose.take_if(|name| loose.iter().flatten().filter(|&other| other == name).count() > 1);
        }
        if all.is_empty() { Err(Cause::NoStates) } else { Ok(all) }
    }

    /// The column's index, if it is given by position.
    pub fn position(&self) -> Option<usize> {
        if let Column::Numbered(number) = self.column { Some(number.get() - 1) } else { None }
    }

    /// What a message calls the column that is looked for.
    pub fn label(&self) -> String {
        match &self.column {
            Column::Named(name) => name.clone(),
            Column::Numbered(_) => self.state.clone(),
        }
    }

    /// The indices of the titles that stand for this state. An exact name wins over a loose one.
    pub fn matches(&self, titles: &[Title]) -> Vec<usize> {
        let find = |test: &dyn Fn(&Title) -> bool| (0..titles.len()).filter(|&i| test(&titles[i])).collect::<Vec<_>>();
        let exact = match &self.column {
            Column::Named(_) => find(&|title| self.is_exactly(title)),
            Column::Numbered(_) => self.position().into_iter().filter(|&index| index < titles.len()).collect(),
        };
        match &self.loose {
            Some(name) if exact.is_empty() => find(&|title| folded(&title.name) == *name),
            _ => exact,
        }
    }

    pub fn is_exactly(&self, title: &Title) -> bool {
        match &self.column {
            Column::Named(name) => [&title.text, &title.name].contains(&&composed(name)),
            Column::Numbered(_) => true,
        }
    }

    /// Refuses a unit that the log states for this column, unless it is the state's own.
    pub fn check_unit(&self, written: &str) -> Result<(), Cause> {
        match written.is_empty() || self.unit.is_empty() || units::is_same(written, &self.unit) {
            true => Ok(()),
            false => {
                let written = super::error::excerpt(written.as_bytes());
                Err(Cause::Unit { state: self.state.clone(), written, unit: self.unit.clone() })
            }
        }
    }

    /// The one column of this state, in a header that has at least one.
    pub fn index_in(&self, titles: &[Title]) -> Result<usize, Cause> {
        let index = match self.matches(titles)[..] {
            [index] => index,
            [] => return Err(Cause::MissingColumns { names: vec![self.label()], header: String::new() }),
            [one, other, ..] => {
                return Err(Cause::DuplicateColumn { name: self.label(), columns: [one + 1, other + 1] });
            }
        };
        let title = &titles[index];
        let is_clock = |other: &Title| other != title && (other.name == "t" || folded(&other.name).starts_with("time"));
        if !self.is_exactly(title) && COUNTERS.contains(&&*title.name) && !titles.iter().any(is_clock) {
            return Err(Cause::CounterColumn { column: title.name.clone(), state: self.state.clone() });
        }
        self.check_unit(&title.unit).map(|()| index)
    }
}
