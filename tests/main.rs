//! End-to-end tests. They are modules of one binary, so that it is linked once.

mod common;

mod example;
