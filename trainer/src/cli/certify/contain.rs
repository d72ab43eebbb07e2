//! The options that name states which the set must contain.

use crate::certify::Required;
use crate::cli::Failure;
use crate::cli::log_options::LogOptions;
use crate::suggestion;
use roacert_verifier::system::State;
use std::path::{Path, PathBuf};

/// The most values in a log, since all are kept in memory.
const MOST_VALUES: usize = 20_000_000;

#[derive(clap::Args)]
#[group(id = "Contain")]
pub struct Arguments {
    /// A box that the set must contain, such as theta=-0.5:0.5,omega=-1:1. Other states are at the equilibrium.
    /// Repeat it for more boxes. The status is 1 if any state is left out
    #[arg(long, value_name = "STATE=LOW:HIGH,...")]
    contain: Vec<String>,
    /// A log of states that the set must contain, read as `check --states` reads it
    #[arg(long, value_name = "FILE.csv")]
    contain_log: Option<PathBuf>,
    #[command(flatten)]
    layout: LogOptions,
}

impl Arguments {
    pub fn log(&self) -> Option<&PathBuf> {
        self.contain_log.as_ref()
    }

    pub fn read(&self, states: &[State]) -> Result<Required, Failure> {
        let read_box = |text: &String| {
            parse_box(text, states).map_err(|cause| Failure::bad_input(format!("--contain {text}: {cause}")))
        };
        let boxes = self.contain.iter().map(read_box).collect::<Result<_, _>>()?;
        Ok(Required { boxes, states: self.log().map_or(Ok(Vec::new()), |path| self.read_log(path, states))? })
    }

    fn read_log(&self, path: &Path, states: &[State]) -> Result<Vec<f32>, Failure> {
        let (mut log, mut values) = (self.layout.open(path, states)?, Vec::new());
        while let Some(line) = log.read(&mut values)? {
            let refuse = |cause: String| Err(Failure::bad_input(format!("{}, line {line}: {cause}", path.display())));
            if let Some(missing) = values[values.len() - states.len()..].iter().position(|x| !x.is_finite()) {
                return refuse(format!("{} has no finite value, so no set can contain this row", states[missing].name));
            }
            if values.len() > MOST_VALUES {
                return refuse(format!("--contain-log takes at most {MOST_VALUES} values. Keep fewer rows"));
            }
        }
        Ok(values)
    }
}

fn parse_box(text: &str, states: &[State]) -> Result<Vec<Option<[f64; 2]>>, String> {
    let mut ends = vec![None; states.len()];
    for part in text.split(',').map(str::trim) {
        let (name, span) = part.split_once('=').ok_or(format!("`{part}` is not STATE=LOW:HIGH or STATE=VALUE"))?;
        let (name, names) = (name.trim(), || states.iter().map(|state| &*state.name));
        let unknown = || format!("there is no state `{name}`{}", suggestion(name, names()));
        let index = names().position(|state| state == name).ok_or_else(unknown)?;
        let number = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|x: &f64| x.is_finite())
                .ok_or(format!("`{}` is not a finite number", text.trim()))
        };
        let (low, high) = span.split_once(':').unwrap_or((span, span));
        let (low, high) = (number(low)?, number(high)?);
        if low > high {
            return Err(format!("the low end of {name} is above its high end"));
        }
        if ends[index].replace([low, high]).is_some() {
            return Err(format!("{name} is named twice. Repeat --contain for another box"));
        }
    }
    Ok(ends)
}
