//! `roacert example`

use super::{Failure, Outcome, Status, print};
use crate::{EXAMPLES, SystemFile, suggestion};

#[derive(clap::Args)]
pub struct Arguments {
    /// The system to print; leave it out for the list
    name: Option<String>,
}

pub fn run(Arguments { name }: Arguments) -> Outcome {
    let names = || EXAMPLES.iter().map(|&(name, _)| name);
    let Some(wanted) = name else {
        let width = names().map(str::len).max().unwrap_or(0);
        for (name, text) in EXAMPLES {
            print(format!("{name:width$}  {}\n", SystemFile::parse(text)?.description))?;
        }
        return Ok(Status::Yes);
    };
    match EXAMPLES.iter().find(|&&(name, _)| name == wanted.trim_end_matches(".toml")) {
        Some((_, text)) => print(text).map(|()| Status::Yes),
        None => Err(Failure::bad_input(format!("no example is called `{wanted}`{}", suggestion(&wanted, names())))),
    }
}
