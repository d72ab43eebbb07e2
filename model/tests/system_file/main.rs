//! The reader of system files, through the library. The modules share one binary, so that it is linked once.

mod arrays;
mod builder;
mod common;
mod differences;
mod errors;
mod expressions;
mod functions;
mod large;
mod networks;
mod numpy;
mod sampling;
mod stored;
mod switches;
mod tables;
