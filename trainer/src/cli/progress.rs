//! The progress bar of long commands, on stderr when that is a terminal.

use crate::certify::figures::percent;
use crate::verifier::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const STEPS: f64 = 1000.0;
/// How often a line is written where there is no terminal to draw on.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// Shows a task's share done and its time left.
pub struct Bar {
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix:18} {bar:30} {percent:>3} %, {eta} left  {msg}");
        let bar = ProgressBar::new(STEPS as u64).with_style(style.expect("the template is well formed"));
        Self { bar: bar.with_finish(indicatif::ProgressFinish::AndClear), logged: Mutex::new(Instant::now()) }
    }

    pub fn show(&self, task: &str, share: f64) {
        if self.bar.prefix() != task {
            self.bar.set_prefix(task.to_owned());
            self.bar.reset();
        }
        self.bar.set_position((share * STEPS) as u64);
        if let Ok(mut logged) = self.logged.lock()
            && self.bar.is_hidden()
            && logged.elapsed() > LOG_EVERY
        {
            *logged = Instant::now();
            let (left, note) = (self.bar.eta().as_secs(), self.bar.message());
            // Progress that nobody reads is no failure.
            let _ = writeln!(std::io::stderr(), "{task}: {:.0} %, {left} s left  {note}", 100.0 * share);
        }
    }

    pub fn show_proof(&self, progress: Progress) {
        self.show(&format!("proving {}", progress.obligation), progress.boxes as f64 / progress.expected_boxes as f64);
    }

    /// The share is a rough one, so it is never shown as the whole.
    pub fn note_coverage(&self, share: f64) {
        self.bar.set_message(format!("proved so far: {}", percent(share.min(0.999))));
    }
}
