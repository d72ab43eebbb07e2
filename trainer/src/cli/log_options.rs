//! The options of every command that reads a state log.

use super::Failure;
use crate::state_log::{Cause, Column, Layout, StateLog, StateLogError};
use roacert_verifier::system::State;
use std::io::Write;
use std::path::Path;

/// Flatten this into a command's arguments, and open the log with [`open`](Self::open).
#[derive(clap::Args)]
pub struct LogOptions {
    /// The log's column for each state that has another name there, or its number from 1: theta=pitch,omega=3.
    /// Without the states' names, one column for each state, in the certificate's order
    #[arg(long, value_name = "STATE=COLUMN,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// The line of the log's header, from 1; nothing above it is read
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,
}

impl LogOptions {
    /// Opens the log at `path`, or stdin for `-`. Its doubts go to stderr as it is read.
    pub fn open(&self, path: &Path, states: &[State]) -> Result<StateLog, Failure> {
        let layout = Layout { columns: self.mapping(states)?, header_line: self.header_line };
        let log = StateLog::open_with(path, states, &layout).map_err(|error| with_remedy(&error, states))?;
        // With stderr closed, the verdicts are still worth having.
        Ok(log.on_doubt(|doubt| drop(writeln!(std::io::stderr(), "warning: {doubt}"))))
    }

    fn mapping(&self, states: &[State]) -> Result<Vec<(String, Column)>, Failure> {
        let in_order = self.columns.len() == states.len() && !self.columns.iter().any(|text| text.contains('='));
        let pair = |(at, text): (usize, &String)| {
            let named = if in_order { Some((&*states[at].name, &**text)) } else { text.split_once('=') };
            let Some((state, column)) =
                named.map(|(state, column)| (state.trim(), column.trim())).filter(|(_, column)| !column.is_empty())
            else {
                let names = states.iter().map(|state| &*state.name).collect::<Vec<_>>().join(",");
                return Err(Failure::bad_input(format!(
                    "--columns takes STATE=COLUMN pairs, or one column for each of {names}; `{text}` is neither"
                )));
            };
            let column = match column.parse::<usize>().map(TryInto::try_into) {
                Ok(number) => Column::Numbered(number.map_err(|_| Failure::bad_input("--columns counts from 1"))?),
                Err(_) => Column::Named(column.into()),
            };
            Ok((state.into(), column))
        };
        self.columns.iter().enumerate().map(pair).collect()
    }
}

/// Names the option that gets past an error.
fn with_remedy(error: &StateLogError, states: &[State]) -> Failure {
    let remedy = match &error.cause {
        Cause::NoHeader { .. } | Cause::MissingColumns { .. } | Cause::DuplicateColumn { .. } => {
            let example: Vec<_> = states.iter().map(|state| format!("{}=COLUMN", state.name)).collect();
            format!("\nGive the states' columns by name or by number: --columns {}", example.join(","))
        }
        Cause::CounterColumn { column, state } => {
            format!("\nGive that state's column with --columns {state}=NAME, even if it is `{column}`.")
        }
        Cause::SecondHeader { .. } | Cause::RowAboveHeader { .. } => {
            "\nSplit the log there, or skip all that is above a header with --header-line N.".into()
        }
        _ => String::new(),
    };
    Failure::bad_input(format!("{error}{remedy}"))
}
