//! x

pub mod device;
