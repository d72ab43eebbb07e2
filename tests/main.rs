//! End-to-end tests. They are modules of one binary, so that it is linked once.

mod common;

mod check;
mod example;
mod files;
mod inspect;
mod plot;
mod runtime;
mod state_log;
mod system_file;
mod system_file_errors;
